"""What every reader of a user's own data shares: groups, splits, negatives and the pool."""

import functools
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import AfterValidator

import vcebench

Split = Literal["train", "val", "test"]
IMAGE_FOLDERS = r"(images?|imgs?|frames?|originals?|jpegimages)"
_SPLITS: dict[Split, str] = {
    "train": "train(ing)?",
    "val": "val(id(ation)?)?",
    "test": "test(ing)?",
}


def _valid_rule(rule: str) -> str:
    try:
        re.compile(rule)
    except re.error as error:
        raise ValueError(f"Write 'subfolder', 'none' or a regular expression ({error})") from None
    return rule


GroupRule = Annotated[str, AfterValidator(_valid_rule)]
Classes = Annotated[dict[str, Any] | None, AfterValidator(vcebench.parse_classes)]


def plain(text: object) -> str:
    """The form in which names are compared: `P1`, `p1` and a pasted `p1` are one patient."""
    spaced = " ".join(unicodedata.normalize("NFKC", str(text)).casefold().split())
    return "".join(filter(str.isprintable, spaced))


def split_named(word: str) -> Split | None:
    matches = (
        s
        for s, name in _SPLITS.items()
        if re.fullmatch(rf"{name}([_ -]?set|\d{{4}})?", word.lower())
    )
    return next(matches, None)


def split_in(name: str) -> Split | None:
    """The split that one of a name's folders is called after."""
    return next(filter(None, map(split_named, name.split("/")[:-1])), None)


def name_within(path: Path, folder: Path) -> str:
    return path.relative_to(folder).with_suffix("").as_posix()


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
        return [replace(r, id=f"{role}/{r.id}", group=_named_group(r, known)) for r in records]

    def _video(self, file: Path, name: str) -> Iterator[vcebench.Record]:
        video = vcebench.Video(file)
        by_pattern = self.group not in ("subfolder", "none")
        # A video is one examination, whatever the rule makes of its name.
        named = name if not by_pattern or self._match(name) else f"{name}_0"
        group = self.group_of(named) if not by_pattern or self._match(named) else None
        for index in range(video.count()):
            pixels = vcebench.Lazy(functools.partial(video.frame, index), file)
            yield self.record(f"{name}_{index:06}", pixels, group=group or plain(file.stem))


def _named_group(record: vcebench.Record, known: set[str | None]) -> str | None:
    """Wherever it lies, `P6_extra.png` belongs with the labelled frames of the group `p6`."""
    if record.group and record.group in known:
        return record.group
    name = plain(record.id)
    starts = [match.end() for match in re.finditer(r"^|[\W_]", name)]
    ends = [match.start() for match in re.finditer(r"[\W_]|$", name)]
    # A bare number counts only at the start, since elsewhere it may be a frame's number.
    parts = (
        name[a:b] for a in starts for b in ends if a < b and (a == 0 or not name[a:b].isdecimal())
    )
    return max((part for part in parts if part in known), key=len, default=record.group)


def _has_frames(path: Path) -> bool:
    return vcebench.is_image(path) or vcebench.is_video(path)


def _evenly(count: int, most: int | None) -> list[int]:
    kept = count if most is None else min(most, count)
    return list(np.arange(kept) * count // max(kept, 1))
