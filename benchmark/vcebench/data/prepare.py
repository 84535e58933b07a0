"""A suite's dataset entry, taken all the way to checked frames and splits."""

import functools
from dataclasses import dataclass, replace

import numpy as np

from vcebench.data import checks
from vcebench.data.building import build_dataset, settings_of
from vcebench.data.cache import cached_frames
from vcebench.data.frames import Frames, Rows
from vcebench.data.groups import merged_groups
from vcebench.data.records import Dataset
from vcebench.data.splits import Names, Split, is_fixed, sides_by_fold, split_from
from vcebench.digests import digest
from vcebench.errors import InputError, refuse
from vcebench.plugin.registry import Plugin
from vcebench.plugin.specs import DatasetSpec
from vcebench.suite.choices import Choice


@dataclass(frozen=True)
class PreparedData:
    dataset: Dataset
    """Without its records, and with the harness's classes, caveats, notes and problems."""
    frames: Frames
    groups: Names
    folds: list[Split]
    unsplittable: str
    """Why there are no folds, though the frames are sound."""

    @property
    def notes(self) -> list[str]:
        """What `data check` and `run` tell the user."""
        return [*self.dataset.caveats, *self.dataset.notes]

    @functools.cached_property
    def fingerprint(self) -> str:
        return self.frames.fingerprint()

    @functools.cached_property
    def labelled_fingerprint(self) -> str:
        return self.frames.fingerprint(labelled_only=True)

    @functools.cached_property
    def split_fingerprint(self) -> str:
        """Covers the side and the group of each labelled frame, in each fold."""
        return digest(
            [
                self.names(rows)
                for split in self.folds
                for rows in (split.train, split.val, split.test)
            ]
        )

    @functools.cached_property
    def pool_fingerprint(self) -> str:
        return digest([self.frames.ids(split.pool) for split in self.folds])

    def names(self, rows: Rows) -> list[list[str]]:
        """What the scores of these rows are stored under."""
        volumes = [list(self.frames.index["volume"].iloc[rows])] if self.frames.has_volumes else []
        return [self.frames.ids(rows), list(self.groups[rows]), *volumes]

    def counts(self) -> list[dict[str, dict[str, int]]]:
        """For each fold and side, its numbers of frames, of groups and of any volumes."""
        return [
            {
                side: {"frames": len(rows), "groups": len(set(self.groups[rows]))}
                | ({"volumes": len(self.frames.units(rows))} if self.frames.has_volumes else {})
                for side, rows in vars(split).items()
                if side != "train_classes"
            }
            for split in self.folds
        ]

    def reserved_groups(self) -> list[int]:
        """Of the groups that folds score, in order of name, those in the dataset's own test split.

        With several classes, a mean over some groups would no longer weigh the classes equally.
        """
        if len(self.folds) < 2 or len(self.frames.classes) > 2:
            return []
        index = self.frames.index
        shown = (index["foreground"] > 0).to_numpy()
        is_reserved = (index["split"][shown] == "test").groupby(self.groups[shown]).all()
        return [] if is_reserved.all() else np.flatnonzero(is_reserved).tolist()


def prepare(plugin: Plugin[DatasetSpec], choice: Choice, size: int) -> PreparedData:
    return prepare_records(build_dataset(plugin, choice), choice, size)


def prepare_records(dataset: Dataset, choice: Choice, size: int) -> PreparedData:
    settings = settings_of(choice)
    frames = cached_frames(dataset, size, digest(choice.identity, choice.source), settings.crop)
    index = frames.index
    groups = merged_groups(frames, settings.near_duplicate)
    problems = [*dataset.problems, *frames.problems, *checks.content_problems(index, dataset)]
    problems += checks.volume_problems(index)
    caveats, unsplittable = list(dataset.caveats), ""
    try:
        sides = sides_by_fold(index, groups, settings) if index["foreground"].any() else []
    except InputError as error:
        sides, unsplittable = [], str(error)
    if is_fixed(index, settings):
        problems += [leak for fold in sides for leak in checks.leaks(frames, fold)]
        near = settings.near_duplicate
        if close := sum(checks.lookalikes_across(frames, fold, near) for fold in sides):
            caveats.append(
                f"{close} held-out frames have a near-duplicate in training, so scores may be high."
            )
    caveats += checks.group_caveats(index)
    if dataset.published_fingerprint not in ("", frames.fingerprint()):
        caveats.append("This copy of the data differs from the one in the published leaderboards.")
    folds = [split_from(index, fold) for fold in sides]
    if any(not len(split.train) or not len(split.test) + len(split.val) for split in folds):
        unsplittable = "The split needs frames with masks both in train and in test or val."
    facts = replace(
        dataset,
        records=(),
        classes=frames.classes[1:],
        caveats=caveats,
        notes=[*dataset.notes, *checks.content_notes(index, dataset, folds)],
        problems=list(dict.fromkeys(problems)),
    )
    return PreparedData(facts, frames, groups, folds, unsplittable)


def held_out_at(size: int, data: PreparedData, dataset: Dataset, choice: Choice) -> PreparedData:
    """Only its held-out frames, decoded again at another size."""
    # Where classes go by their index, the frame with the highest one says how many there are.
    highest = data.frames.index["classes"].map(lambda found: max(found, default=0)).argmax()
    rows = np.unique(np.concatenate([[highest], *(np.r_[s.val, s.test] for s in data.folds)]))
    part = replace(dataset, records=[dataset.records[row] for row in rows])
    frames = cached_frames(part, size, digest(choice.identity, choice.source), data.frames.crop)
    refuse(frames.problems)
    folds = [
        Split(rows[:0], rows.searchsorted(s.val), rows.searchsorted(s.test), rows[:0], [])
        for s in data.folds
    ]
    return replace(data, frames=frames, groups=data.groups[rows], folds=folds)
