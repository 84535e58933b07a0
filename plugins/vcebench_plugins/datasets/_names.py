"""What a frame's name says."""

import re
import unicodedata
from pathlib import Path
from typing import Literal

Split = Literal["train", "val", "test"]
IMAGE_FOLDERS = r"(images?|imgs?|frames?|originals?|jpegimages)"
_SPLITS: dict[Split, str] = {
    "train": "train(ing)?",
    "val": "val(id(ation)?)?",
    "test": "test(ing)?",
}
_SPLIT_END = r"(([_ -]?data)?([_ -]?set)?|[_ -]?folder|\d{4})"


def plain(text: object) -> str:
    """The form in which names are compared: `P1`, `p1` and a pasted `p1` are one patient."""
    spaced = " ".join(unicodedata.normalize("NFKC", str(text)).casefold().split())
    return "".join(filter(str.isprintable, spaced))


def loose(name: str) -> str:
    """Without separators, leading zeros or a spreadsheet's `.0`, so that `Pat-04` is `p4`."""
    name = re.sub(r"^(patient|pat|pt)(?=[\W_]*\d)", "p", name)
    words = re.findall(r"\d+|[^\W\d_]+", re.sub(r"^(\d+)\.0$", r"\1", name))
    return "".join(f"<{word.lstrip('0')}>" if word.isdecimal() else word for word in words)


def split_named(word: str) -> Split | None:
    matches = (s for s, name in _SPLITS.items() if re.fullmatch(name + _SPLIT_END, word.lower()))
    return next(matches, None)


def split_in(name: str) -> Split | None:
    """The split that one of a name's folders is called after."""
    return next(filter(None, map(split_named, name.split("/")[:-1])), None)


def name_within(path: Path, folder: Path) -> str:
    return path.relative_to(folder).with_suffix("").as_posix()
