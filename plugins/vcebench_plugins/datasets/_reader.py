"""What every reader of a user's own data shares: groups, splits, negatives and the pool."""

import functools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator

import vcebench
from vcebench_plugins.datasets._names import (
    IMAGE_FOLDERS,
    name_within,
    named_group,
    plain,
    split_in,
    split_named,
)


def _valid_rule(rule: str) -> str:
    try:
        re.compile(rule)
    except re.error as error:
        raise ValueError(f"Write 'subfolder', 'none' or a regular expression ({error})") from None
    return rule


GroupRule = Annotated[str, AfterValidator(_valid_rule)]
Classes = Annotated[dict[str, Any] | None, AfterValidator(vcebench.parse_classes)]


@dataclass
class Reader:
    group: str
    """'subfolder', 'none', or a pattern whose first bracket is the group."""
    negatives: Path | None
    unlabelled: Path | None
    pool: int | None
    problems: list[str] = field(default_factory=list)

    def files(self, folder: Path) -> list[Path]:
        """A folder's images, apart from the negatives and the pool."""
        if not folder.is_dir():
            raise vcebench.InputError(f"{folder} is not a folder.")
        apart = [place for place in (self.negatives, self.unlabelled) if place]
        return [p for p in vcebench.find_files(folder) if not any(map(p.is_relative_to, apart))]

    def record(
        self, name: str, image: Any, mask: Any = None, group: str | None = None
    ) -> vcebench.Record:
        """The name's folders give the split, and the group unless that is given."""
        return vcebench.Record(name, image, mask, group or self.group_of(name), split_in(name))

    def group_of(self, name: str) -> str | None:
        path = PurePosixPath(plain(name))
        if self.group in ("subfolder", "none"):
            parts = (part for part in path.parent.parts if not split_named(part))
            folders = [part for part in parts if not re.fullmatch(IMAGE_FOLDERS, part)]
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
        caveats: Sequence[str] = (),
    ) -> vcebench.Dataset:
        fixed, known = any(r.split for r in records), {r.group for r in records}
        for record in self._frames_in(self.negatives, "negatives", known):
            split = record.split or ("train" if fixed else None)
            records.append(replace(record, mask=vcebench.NO_FOREGROUND, split=split))
        labelled = [record for record in records if record.mask is not None]
        pool = [record for record in records if record.mask is None]
        pool += self._frames_in(self.unlabelled, "unlabelled", known)
        return vcebench.Dataset(
            labelled + [pool[index] for index in _evenly(len(pool), self.pool)],
            classes=classes,
            mask_values=mask_values,
            caveats=caveats,
            problems=self.problems,
        )

    def _match(self, name: str) -> re.Match[str] | None:
        return re.search(self.group, name.rpartition("/")[2]) or re.search(self.group, name)

    def _frames_in(
        self, source: Path | None, role: str, known: set[str | None]
    ) -> list[vcebench.Record]:
        """The frames of a video, or of a folder of images and videos."""
        if source is None:
            return []
        folder = source if source.is_dir() else source.parent
        files = vcebench.find_files(source, _has_frames) if source.is_dir() else [source]
        if not any(map(_has_frames, files)):
            self.problems.append(f"{source}: holds no images or videos for '{role}:'.")
        records: list[vcebench.Record] = []
        for file in filter(_has_frames, files):
            name = name_within(file, folder)
            try:
                is_video = vcebench.is_video(file)
                records += self._video(file, name) if is_video else [self.record(name, file)]
            except vcebench.InputError as error:
                self.problems.append(str(error))
        return [replace(r, id=f"{role}/{r.id}", group=named_group(r, known)) for r in records]

    def _video(self, file: Path, name: str) -> Iterator[vcebench.Record]:
        video = vcebench.Video(file)
        if self.group in ("subfolder", "none"):
            group = self.group_of(name)
        else:  # A pattern may be written for the video's name, or for those of its frames.
            group = next((self.group_of(n) for n in (name, f"{name}_0") if self._match(n)), None)
        for index in range(video.count()):
            pixels = vcebench.Lazy(functools.partial(video.frame, index), file)
            yield self.record(f"{name}_{index:06}", pixels, group=group or plain(file.stem))


def _has_frames(path: Path) -> bool:
    return vcebench.is_image(path) or vcebench.is_video(path)


def _evenly(count: int, most: int | None) -> list[int]:
    kept = count if most is None else min(most, count)
    return list(np.arange(kept) * count // max(kept, 1))
