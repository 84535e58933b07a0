"""Adding other datasets' frames to the unlabelled pool, without moving the split."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from vcebench.data.building import settings_of
from vcebench.data.cache import cached_frames
from vcebench.data.groups import merged_groups
from vcebench.data.prepare import PreparedData
from vcebench.data.records import Dataset, Record
from vcebench.digests import digest
from vcebench.errors import refuse
from vcebench.messages import counted
from vcebench.suite.choices import Choice


def with_pool(
    data: PreparedData, own: tuple[Choice, Dataset], others: Sequence[tuple[Choice, Dataset]]
) -> PreparedData:
    """Frames that share a group or a look with held-out ones stay out, as do repeats."""
    (choice, dataset), settings = own, settings_of(own[0])
    lent = [record for place, other in enumerate(others, 1) for record in _lent(place, *other)]
    reader = digest([(one.identity, one.source) for one in (choice, *(c for c, _ in others))])
    both = replace(dataset, records=[*dataset.records, *lent])
    frames = cached_frames(both, data.frames.size, reader, settings.crop)
    refuse([*(problem for _, other in others for problem in other.problems), *frames.problems])
    groups = merged_groups(frames, settings.near_duplicate)
    new = np.arange(len(dataset.records), len(both.records))
    new = new[~frames.index["image"].duplicated().to_numpy()[new]]
    new = new[np.argsort(frames.ids(new), kind="stable")]
    folds = []
    for split in data.folds:
        held_out = set(groups[np.concatenate([split.val, split.test])])
        safe = new[[group not in held_out for group in groups[new]]] if len(new) else new
        folds.append(replace(split, pool=np.concatenate([split.pool, safe])))
    fewest = min(len(a.pool) - len(b.pool) for a, b in zip(folds, data.folds, strict=True))
    names = ", ".join(other.label for other, _ in others)
    caveat = (
        f"The unlabelled pool also holds {'at least ' * (len(folds) > 1)}{fewest} of "
        f"{counted(len(lent), 'frame')} from {names}."
    ) + " The rest are repeats, or share a group or a look with held-out frames." * (
        fewest < len(lent)
    )
    citations = data.dataset.citation, *(other.citation for _, other in others)
    facts = replace(
        data.dataset,
        caveats=[*data.dataset.caveats, caveat],
        citation="; ".join(dict.fromkeys(filter(None, citations))),
    )
    groups = np.concatenate([data.groups, groups[len(data.groups) :]])
    return replace(data, dataset=facts, frames=frames, groups=groups, folds=folds)


def _lent(place: int, choice: Choice, dataset: Dataset) -> list[Record]:
    """Without their masks. A dataset's own held-out frames are left for testing."""
    prefix = f"pool_from {place}/"  # Not its label, which must decide nothing.
    group_prefix = prefix * settings_of(choice).distinct_groups
    return [
        Record(prefix + record.id, record.image, group=record.group and group_prefix + record.group)
        for record in dataset.records
        if record.split not in ("val", "test")
    ]
