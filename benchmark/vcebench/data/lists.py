"""Text files that list frames, as people publish them, and the split that they fix."""

import itertools
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from vcebench.data.records import Dataset, Negative, file_of
from vcebench.errors import InputError, refuse
from vcebench.messages import counted

MAX_LIST_BYTES = 50 * 2**20
_EXTENSION = r"\.[a-z][a-z0-9]{1,3}"
_HEADING = re.compile(r"\"?(id|image|img|file|frame|name|path)s?[ _]?(id|name|path)?\"?([,;\t]|$)")

Parts = tuple[str, ...]


def listed_rows(
    path: Path, ids: Sequence[str], files: Sequence[str], volumes: Sequence[str] = ()
) -> list[int]:
    """The frames that a file lists, as places in `ids`. `files` are their images, or blank.

    A line is an id, a file name, a path or an "image mask" pair, and must fit exactly one frame.
    A volume's name stands for all its slices.
    """
    frames, slices = _FrameNames(ids, files), defaultdict(list)
    for row, volume in enumerate(volumes):
        slices[_parts(volume)].append(row)
    slices.pop((), None)
    rows: list[int] = []
    problems = []
    for number, line in _lines(path):
        found = next(filter(None, map(frames.named, _readings(line))), [])
        whole = next(filter(None, (slices.get(_parts(text)) for text in _readings(line))), [])
        if found[1:] and volumes and found == slices.get(_parts(volumes[found[0]])):
            whole = found  # The path of a file that holds a volume.
        if whole or len(found) == 1:
            rows += whole or found
        elif found:
            problems.append(
                f"{path}:{number}: '{line}' could be '{ids[found[0]]}' or '{ids[found[1]]}'. "
                "Write its folder too."
            )
        elif rows or problems or not _HEADING.match(line.casefold()):
            problems.append(f"{path}:{number}: '{line}' matches no frame. One id is '{ids[0]}'.")
    refuse(problems if problems or rows else [f"{path}: lists no frames."])
    return list(dict.fromkeys(rows))


def with_lists(dataset: Dataset, lists: Mapping[str, Path]) -> Dataset:
    """Give each listed frame its side. Others keep their own, or train, if that has no list."""
    records, problems, notes = dataset.records, list(dataset.problems), list(dataset.notes)
    names = [record.id for record in records], [str(file_of(r.image) or "") for r in records]
    sides: dict[int, str] = {}
    for side, path in lists.items():
        try:
            rows = listed_rows(path, *names, [record.volume or "" for record in records])
        except InputError as error:
            problems.append(f"{path}: does not fit the frames. To use no list, set lists: {{}}")
            problems += str(error).splitlines()
            continue
        problems += [
            f"{path}: '{records[row].id}' is in the {sides[row]} list too. Keep it in one."
            for row in rows
            if sides.setdefault(row, side) != side
        ]
    if len(problems) > len(dataset.problems):
        return replace(dataset, problems=problems)
    unlisted: dict[int, str] = {
        row: record.split or "train"
        for row, record in enumerate(records)
        if row not in sides and record.mask is not None and not isinstance(record.mask, Negative)
    }
    left_out = {row for row, side in unlisted.items() if side in lists}
    sides = unlisted | sides
    notes.append(f"The split follows {', '.join(path.name for path in lists.values())}.")
    if left_out:
        notes.append(
            f"No list names {counted(len(left_out), 'frame')} with masks, such as "
            f"'{records[min(left_out)].id}'. They are left out."
        )
    placed = [
        replace(record, split=sides.get(row, record.split))  # type: ignore[arg-type]
        for row, record in enumerate(records)
        if row not in left_out
    ]
    return replace(dataset, records=placed, notes=notes)


class _FrameNames:
    """A line fits a frame if it ends the frame's id or path, or if one of those ends the line."""

    def __init__(self, ids: Sequence[str], files: Sequence[str]) -> None:
        self._ids = {_parts(name): row for row, name in enumerate(ids)}
        self._ends: dict[Parts, list[int]] = defaultdict(list)
        self._within: dict[Parts, list[int]] = defaultdict(list)
        paths = [_parts(_bare(file)) for file in files]
        levels = zip(*(path[:-1] for path in paths if path), strict=False)
        shared = sum(1 for _ in itertools.takewhile(lambda names: len(set(names)) == 1, levels))
        for row, (name, path) in enumerate(zip(map(_parts, ids), paths, strict=True)):
            for end in {whole[i:] for whole in (name, path) for i in range(len(whole))}:
                self._ends[end].append(row)
            for whole in {name, path[shared:]}:
                self._within[whole].append(row)

    def named(self, text: str) -> list[int]:
        parts = _parts(text)
        if parts in self._ids:
            return [self._ids[parts]]
        longer = (self._within.get(parts[i:]) for i in range(1, len(parts)))
        return self._ends.get(parts) or next(filter(None, longer), [])


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    if not path.is_file() or path.stat().st_size > MAX_LIST_BYTES:
        raise InputError(f"{path}: a list is a text file of at most {MAX_LIST_BYTES >> 20} MiB.")
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: is not UTF-8 text. Save it as UTF-8.") from error
    stripped = enumerate(map(str.strip, lines), 1)
    return ((number, line) for number, line in stripped if line and not line.startswith("#"))


def _readings(line: str) -> Iterator[str]:
    """Names may hold spaces and dots, so a pair is split after its first extension."""
    pair = re.match(rf"(.+?{_EXTENSION})\"?[\s,;]", line, re.I)
    for text in (pair[1],) if pair else (line, re.split(r"[\t,;]", line)[0]):
        yield text.strip("\"' ")
        yield _bare(text.strip("\"' "))
    yield line


def _bare(name: str) -> str:
    return re.sub(f"{_EXTENSION}$", "", name, flags=re.I)


def _parts(name: str) -> Parts:
    text = unicodedata.normalize("NFC", name).casefold()
    return tuple(part for part in re.split(r"[\\/]", text) if part not in ("", ".", ".."))
