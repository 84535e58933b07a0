"""Finding WCEBleedGen on disk, or fetching it."""

import re
from collections.abc import Iterable
from pathlib import Path

import vcebench
from vcebench_plugins.datasets._archives import unpacked

URL = "https://zenodo.org/record/7548320/files/WCEBleedGen.zip"
NAME = "WCEBleedGen"
CITATION = "WCEBleedGen: Handa et al., arXiv 2408.12466"
LICENCE = "See Zenodo record 7548320."


def frame_files(kind: str, numbers: Iterable[int]) -> dict[int, tuple[Path, Path]]:
    """The image and the mask of each numbered frame of a kind: bleeding or non-bleeding."""
    root = unpacked(NAME, URL, lambda folder: _kind_folders(folder, "bleeding"))
    found = {
        (match[1], int(match[2])): file
        for folder in _kind_folders(root, kind)[:1]
        for file in folder.glob("*/*")
        if file.parent.name.lower().startswith(("image", "annotation"))
        and (match := re.fullmatch(r"(img|ann)- ?\((\d+)\)\.png", file.name.lower()))
    }
    wanted = list(numbers)
    if missing := [
        f"{p}- ({n}).png" for n in wanted for p in ("img", "ann") if (p, n) not in found
    ]:
        raise vcebench.InputError(
            f"{root}: lacks {len(missing)} {kind} files, such as '{missing[0]}'. "
            f"Replace the folder with the contents of {URL}"
        )
    return {n: (found["img", n], found["ann", n]) for n in wanted}


def _kind_folders(root: Path, kind: str) -> list[Path]:
    """Archives put one or two folders of their own around the data."""
    return [
        folder
        for pattern in ("*/", "*/*/", "*/*/*/")
        for folder in sorted(root.glob(pattern))
        if re.sub(r"[ _]", "-", folder.name.lower()) == kind and "__MACOSX" not in folder.parts
    ]
