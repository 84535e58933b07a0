"""The frames of `unlabelled:` and `negatives:`, and whose they are."""

import functools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import vcebench
from vcebench_plugins.datasets._inventory import every_file
from vcebench_plugins.datasets._names import loose, name_within, plain

_WORD = re.compile(r"\d+|[^\W\d_]+")
_BEFORE_A_NUMBER = {"patient", "pat", "pt", "p", "case", "subject", "video", "clip", "exam"}


def frames_in(
    source: Path, problems: list[str]
) -> Iterator[tuple[str, Path | list[vcebench.Lazy]]]:
    """Each image or video by name. As in `predict`, what is no image is opened as a video."""
    for file in every_file(source) if source.is_dir() else [source]:
        name = name_within(file, source if source.is_dir() else source.parent)
        if vcebench.is_image(file):
            yield name, file
            continue
        try:
            video = vcebench.Video(file)
            frames = (functools.partial(video.frame, index) for index in range(video.count()))
            yield name, [vcebench.Lazy(read, file) for read in frames]
        except vcebench.InputError as error:
            other = f"{file}: is neither an image nor a video. Convert it or move it."
            problems.append(str(error) if vcebench.is_video(file) else other)


class KnownGroups:
    """Wherever it lies, `Patient 04_b.mp4` belongs with the labelled frames of `patient4`."""

    def __init__(self, aliases: Iterable[tuple[str, str]]) -> None:
        """Each name by which a group goes, with that group."""
        self._exact = dict(aliases)
        self._loose = defaultdict(set)
        for alias, group in self._exact.items():
            bare = Path(alias).stem if vcebench.is_video(Path(alias)) else alias
            self._loose[loose(bare)].add(group)

    def named_in(self, name: str, own: str | None) -> str | None:
        """The group with the longest name within this one. `own` is the file's by the rule."""
        if own in self._exact:
            return self._exact[own]
        text = plain(name)
        found = list(_WORD.finditer(text))
        words = [match[0] for match in found]
        spans = [
            " ".join(words[start:end])
            for start, match in enumerate(found)
            for end in range(start + 1, len(words) + 1)
            if _may_start(text[: match.start()], words[start:end])
        ]
        keys = [key for key in map(loose, [own or "", *spans]) if key and key in self._loose]
        longest = max(map(len, keys), default=0)
        groups = {group for key in keys if len(key) == longest for group in self._loose[key]}
        exact = {self._exact[part] for part in re.split(r"[\W_]", text) if part in self._exact}
        if len(groups := groups & exact or groups) > 1:
            raise vcebench.InputError(
                f"'{name}' could belong to {' or '.join(map(repr, sorted(groups)))}. "
                "Put it in a subfolder named exactly as its group."
            )
        return next(iter(groups), None)


def _may_start(before: str, words: list[str]) -> bool:
    """A bare number counts at the start or after a word like `patient`: it may be a frame's."""
    if not all(map(str.isdecimal, words)):
        return not before[-1:].isalnum()
    return before[-1:] in "/" or not _BEFORE_A_NUMBER.isdisjoint(_WORD.findall(before)[-1:])
