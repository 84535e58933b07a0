"""What every reader of a user's own data shares: groups, splits, negatives and the pool."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

import vcebench
from vcebench_plugins.datasets._inventory import every_file, split_lists, unread_files
from vcebench_plugins.datasets._names import IMAGE_FOLDERS, loose, plain, split_in, split_named
from vcebench_plugins.datasets._options import DrawnOn
from vcebench_plugins.datasets._pool import KnownGroups, frames_in

# CVAT calls its only subset `default`.
_NOBODY = re.compile(rf"{IMAGE_FOLDERS}|default|(un)?labell?ed")
_PATIENT_FOLDER = re.compile(r"/(patient|pat|subject|case)[ _-]?\d+(?=/)")
_ONLY_COPIES = "No patients were given, so one may be both trained on and tested."
_RESPELT = "Names that are spelt alike"
_ROBOFLOW_NAME = re.compile(r"(.+)\.rf\.[0-9a-f]{32}")


@dataclass
class Reader:
    root: Path
    group: str
    """'subfolder', 'none', or a pattern whose first bracket is the group."""
    negatives: Path | None
    unlabelled: Path | None
    pool: int | None
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    aliases: dict[str, str] = field(default_factory=dict)
    """Further names by which the pool may mention a group."""
    homes: set[Path] = field(default_factory=set)
    """Folders of frames or masks, in which nothing may stay unread."""
    lists: dict[str, list[Path]] = field(init=False)
    _seen: dict[Path, None] = field(default_factory=dict)
    _used: set[Path] = field(default_factory=set)
    _spellings: dict[tuple[str, str], str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.lists = split_lists(self.root)

    def files(self, folder: Path) -> list[Path]:
        """A folder's files, apart from the negatives and the pool. Each must be accounted for."""
        if not folder.is_dir():
            raise vcebench.InputError(f"{folder} is not a folder.")
        apart = [place for place in (self.negatives, self.unlabelled) if place]
        found = [path for path in every_file(folder) if not any(map(path.is_relative_to, apart))]
        self._seen |= dict.fromkeys(found)
        return found

    def used(self, files: Iterable[Path]) -> None:
        self._used.update(files)

    def record(
        self, name: str, image: Any, mask: Any = None, group: str | None = None
    ) -> vcebench.Record:
        """The name's folders give the split, and the group unless that is given."""
        group, split = group or self.group_of(name), split_in(name)
        return vcebench.Record(name, image, mask, group and self.spelt(group, split), split)

    def spelt(self, group: str, split: str | None, column: str = "") -> str:
        """A group's first spelling, so that `P-04` and `p4` part only where the user parts them."""
        first = self._spellings.setdefault((column, loose(group) or group), group)
        if first != group and not any(note.startswith(_RESPELT) for note in self.notes):
            self.notes.append(f"{_RESPELT} may be one patient: '{first}' and '{group}'.")
        return group if split else first

    def group_of(self, name: str) -> str | None:
        if self.group in ("subfolder", "none"):
            parts = PurePosixPath(plain(name)).parent.parts
            folders = [part for part in parts if not (split_named(part) or _NOBODY.fullmatch(part))]
            return folders[0] if folders and self.group == "subfolder" else None
        if match := self._match(name):
            return plain(match[1 if match.lastindex else 0] or "")
        self.problems.append(f"The name '{name}' does not match the group pattern '{self.group}'.")
        return None

    def dataset(
        self,
        records: list[vcebench.Record],
        classes: Sequence[str],
        mask_values: Any = None,
        threshold: float | None = None,
        drawn_on: DrawnOn = None,
    ) -> vcebench.Dataset:
        self._account_for(records)
        self._ask_about_deeper_patients(records)
        groups = {record.group: record.group for record in records if record.group}
        known, grouped = KnownGroups((self.aliases | groups).items()), bool(groups)
        copies = _with_roboflow_groups(records) if self.group == "subfolder" else records
        negatives = self._frames_in(self.negatives, "negatives", known, grouped)
        labelled = [record for record in copies if record.mask is not None]
        labelled += [replace(record, mask=vcebench.NO_FOREGROUND) for record in negatives]
        pool = [record for record in copies if record.mask is None]
        pool += self._frames_in(self.unlabelled, "unlabelled", known, grouped)
        return vcebench.Dataset(
            labelled + [pool[index] for index in _evenly(len(pool), self.pool)],
            classes=classes,
            mask_values=mask_values,
            threshold=threshold,
            drawn_on=drawn_on,
            lists=self.lists,
            caveats=[] if grouped or not any(r.group for r in copies) else [_ONLY_COPIES],
            notes=self.notes,
            problems=self.problems,
        )

    def _account_for(self, records: list[vcebench.Record]) -> None:
        frames = [record.image for record in records if isinstance(record.image, Path)]
        self._used.update(frames, *self.lists.values())
        unread = (path for path in self._seen if path not in self._used)
        homes = self.homes | {path.parent for path in frames}
        problems, notes = unread_files(unread, homes, {self.root, self.root.parent})
        self.problems += problems
        self.notes += notes

    def _ask_about_deeper_patients(self, records: list[vcebench.Record]) -> None:
        """The outer folders may be findings, which share patients, or hospitals, which do not."""
        firsts: dict[str, vcebench.Record] = {}
        for record in records if self.group == "subfolder" else ():
            found = _PATIENT_FOLDER.search(f"/{record.id.lower()}")
            if found and record.group and record.group == self.group_of(record.id):
                first = firsts.setdefault(loose(found[0]), record)
                if first.group != record.group:
                    self.problems.append(
                        f"Do '{first.id}' and '{record.id}' show one patient? If so, set group: "
                        f"'(?i)({found[1]}[^/]*)/'. If not, set group: '(?i)([^/]+)/{found[1]}'"
                    )
                    return

    def _match(self, name: str) -> re.Match[str] | None:
        return re.search(self.group, name.rpartition("/")[2]) or re.search(self.group, name)

    def _frames_in(
        self, source: Path | None, role: str, known: KnownGroups, grouped: bool
    ) -> Iterator[vcebench.Record]:
        """The frames of a video, or of a folder of images and videos."""
        found = list(frames_in(source, self.problems)) if source else []
        if source and not found:
            self.problems.append(f"{source}: holds no images or videos for '{role}:'.")
        strangers = set()
        for name, frames in found:
            own = self.group_of(name) if isinstance(frames, Path) else self._video_group(name)
            try:
                group = known.named_in(name, own)
            except vcebench.InputError as error:
                self.problems.append(f"{source}: {error}")
                continue
            strangers |= {own} if own and not group and grouped else set()
            numbered = {"": frames} if isinstance(frames, Path) else _numbered(frames)
            for end, image in numbered.items():
                yield vcebench.Record(
                    f"{role}/{name}{end}", image, None, group or own, split_in(name)
                )
        if strangers:
            self.notes.append(
                f"Groups in '{role}:' that match no labelled group, and count as other patients: "
                f"{len(strangers)}, such as '{min(strangers)}'."
            )

    def _video_group(self, name: str) -> str:
        """A pattern may be written for the video's name, or for those of its frames."""
        plainly = self.group in ("subfolder", "none")
        fitting = (n for n in (name, f"{name}_0") if plainly or self._match(n))
        return next(map(self.group_of, fitting), None) or plain(name.rpartition("/")[2])


def _numbered(frames: list[vcebench.Lazy]) -> dict[str, Any]:
    return {f"_{index:06}": frame for index, frame in enumerate(frames)}


def _with_roboflow_groups(records: list[vcebench.Record]) -> list[vcebench.Record]:
    """Roboflow names each augmented copy after its source frame, however little they look alike."""
    sources = [None if r.group else _ROBOFLOW_NAME.fullmatch(r.id) for r in records]
    copies = Counter(match[1] for match in sources if match)
    return [
        replace(record, group=match[1]) if match and copies[match[1]] > 1 else record
        for record, match in zip(records, sources, strict=True)
    ]


def _evenly(count: int, most: int | None) -> list[int]:
    kept = count if most is None else min(most, count)
    return list(np.arange(kept) * count // max(kept, 1))
