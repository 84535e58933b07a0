"""Listing a folder's files."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from vcebench.media.images import is_image


def find_files(folder: Path, wanted: Callable[[Path], bool] = is_image) -> list[Path]:
    """Images by default, at any depth, with frame_2 before frame_10. Hidden folders are skipped."""
    return sorted(filter(wanted, _walk(folder)), key=_natural_order)


def _walk(folder: Path) -> Iterator[Path]:
    for parent, children, files in os.walk(folder, followlinks=True):
        here = Path(parent)
        above = [path.resolve() for path in (here, *here.parents)] if children else []
        children[:] = [
            child
            for child in children
            if not child.startswith((".", "__MACOSX", "@eaDir"))
            and (here / child).resolve() not in above  # A link that leads back up never ends.
        ]
        yield from (here / file for file in files)


def _natural_order(path: Path) -> list[str | int]:
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"(\d+)", str(path)))]
