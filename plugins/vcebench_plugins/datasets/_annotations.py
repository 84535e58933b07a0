"""What the readers of annotation files share: text and JSON, labels, and finding the images."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import vcebench
from vcebench_plugins.datasets._names import IMAGE_FOLDERS, plain, split_named

MAX_JSON_BYTES = 500 * 2**20
_SPECIAL = {"_background_": 0, "background": 0} | dict.fromkeys(
    ["__ignore__", "ignore"], vcebench.IGNORE
)
_FURTHEST = 10
_PLAIN_FOLDERS = rf"{IMAGE_FOLDERS}|annotations?|ann|jsons?|labels?|labelme"


def json_files(source: Path) -> list[Path]:
    found = [source] if source.is_file() else vcebench.find_files(source, lambda path: True)
    return [path for path in found if path.suffix.lower() == ".json" and path.name[0] != "."]


def read_json(path: Path) -> dict[str, Any]:
    """Anything but an object reads as an empty one."""
    if path.stat().st_size > MAX_JSON_BYTES:
        raise vcebench.InputError(f"{path}: is over the limit of {MAX_JSON_BYTES >> 20} MiB.")
    try:
        content = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise vcebench.InputError(f"{path}: is not valid JSON ({error}). Save it again.") from error
    return content if isinstance(content, dict) else {}


def read_lines(path: Path, strip: bool = True) -> list[str]:
    """The lines that are not blank."""
    if path.stat().st_size > MAX_JSON_BYTES:
        raise vcebench.InputError(f"{path}: is over the limit of {MAX_JSON_BYTES >> 20} MiB.")
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError as error:
        raise vcebench.InputError(f"{path}: is not UTF-8 text. Save it as UTF-8.") from error
    return [line.strip() if strip else line for line in lines if line.strip()]


def any_json_has(source: Path, key: str) -> bool:
    """A quick look, so that one damaged file does not hide what kind of data this is."""
    small = (path for path in json_files(source) if path.stat().st_size <= MAX_JSON_BYTES)
    return any(f'"{key}"'.encode() in path.read_bytes().replace(b"\0", b"") for path in small)


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Turn whatever a malformed annotation raises into a message that names its file."""
    try:
        yield
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        reason = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        raise vcebench.InputError(reason if str(path) in reason else f"{path}: {reason}") from error


def checked_points(points: Any, width: int, height: int) -> NDArray[np.float64]:
    """N x 2. Drawing takes time and memory by the distance, so far points are refused."""
    found = np.asarray(points, np.float64).reshape(-1, 2)
    if not (abs(found) <= _FURTHEST * max(width, height)).all():
        raise ValueError("a shape has a point that is no number, or far outside the image.")
    return found


def label_key(label: object) -> str:
    if label is None or not plain(label):
        raise ValueError("a label or a group is blank. Fill it in.")
    return plain(label)


def class_indices(
    labels: Mapping[str, Path],
    classes: Mapping[str, Sequence[int | str]] | None,
    problems: list[str],
) -> tuple[list[str], dict[str, int]]:
    """Class names, and the index of each label that is drawn. `labels` says where each was seen.

    A label that `classes` lists under `background` is dropped, and erases nothing.
    """
    own: dict[str, Sequence[int | str]] = {k: [k] for k in sorted(labels) if k not in _SPECIAL}
    listed = classes or own
    names = vcebench.class_names(listed)
    meanings = {name: index for index, name in enumerate(names, 1)} | {"ignore": vcebench.IGNORE}
    given = {label_key(label): meanings.get(name) for name in listed for label in listed[name]}
    problems += [
        f"{path}: the label '{label}' is not in 'classes:'. List it under a class, or 'background'."
        for label, path in labels.items()
        if label not in given and label not in _SPECIAL
    ]
    indices = _SPECIAL | given
    return names, {label: index for label, index in indices.items() if index is not None}


def telling_folders(path: Path, base: Path) -> list[str]:
    """The folders between the two, without those such as `images` that only say what is inside."""
    parts = path.parent.relative_to(base).parts
    return [part for part in map(plain, parts) if not re.fullmatch(_PLAIN_FOLDERS, part)]


class ImageFinder:
    """Paths in annotation files go stale when folders move, so their ends are matched too."""

    def __init__(self, images: Iterable[Path], home: Path) -> None:
        self._home = home
        self._by_name = defaultdict(list)
        self._folders: dict[Path, list[str]] = {}
        for path in images:
            self._by_name[plain(path.stem)].append(path)
            if path.parent not in self._folders:
                self._folders[path.parent] = telling_folders(path, home)
        self._owners = {f for its in self._folders.values() for f in its if not split_named(f)}

    def find(self, written: str, annotation: Path, folders: Sequence[str] = ()) -> Path:
        """`folders` are those that the annotation lies in: one patient's never fits another's."""
        relative = Path(written.replace("\\", "/"))
        direct = Path(os.path.normpath(annotation.parent / relative))
        if vcebench.is_image(direct) and direct.is_file():
            return direct
        found = self._by_name[plain(relative.stem)]
        if folders:
            found = [p for p in found if self._folders[p.parent] in (list(folders), [])]
        around = telling_folders(annotation, self._home) if self._home in annotation.parents else []
        named = self._owners & {*around, *map(plain, relative.parts[:-1])}
        found = [p for p in found if named <= set(self._folders[p.parent] or named)]
        for folder in (
            relative.parent.name,
            annotation.parent.name,
            annotation.stem.split("_")[-1],
        ):
            found = [path for path in found if plain(path.parent.name) == plain(folder)] or found
        if len(found) != 1:
            cause = f"could be {found[0]} or {found[1]}" if found else "was not found"
            raise ValueError(f"its image '{written}' {cause}. Point 'images:' at its folder.")
        return found[0]
