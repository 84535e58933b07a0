"""Listing a folder's files."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from vcebench.errors import InputError
from vcebench.media.images import is_image

_LITTER = re.compile(r"\.|~\$|(eh)?thumbs\.db$|desktop\.ini$|icon\r$|.*zone\.identifier$", re.I)


def find_files(folder: Path, wanted: Callable[[Path], bool] = is_image) -> list[Path]:
    """Images by default, at any depth, with frame_2 before frame_10. System litter is skipped."""
    return sorted(filter(wanted, _walk(folder)), key=_natural_order)


def _walk(folder: Path) -> Iterator[Path]:
    for parent, children, files in os.walk(folder, onerror=_refuse, followlinks=True):
        here = Path(parent)
        above = [path.resolve() for path in (here, *here.parents)] if children else []
        children[:] = [
            child
            for child in children
            if not child.startswith((".", "__MACOSX", "@eaDir"))
            and (here / child).resolve() not in above  # A link that leads back up never ends.
        ]
        yield from (here / file for file in files if not _LITTER.match(file))


def _refuse(error: OSError) -> None:
    if not isinstance(error, FileNotFoundError | NotADirectoryError):
        raise InputError(f"{error.filename}: cannot be listed ({error.strerror}).") from error


def _natural_order(path: Path) -> list[str | int]:
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"(\d+)", str(path)))]
