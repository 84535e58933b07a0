"""Reading the frame cache's files, each frame checked against what was written."""

import functools
import json
import mmap
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vcebench.data.duplicates import THUMBNAIL
from vcebench.errors import InputError
from vcebench.media.images import Pixels

FILES = ("images", "masks", "truth", "thumbnails")
_SPOT_CHECKS = 16


class CacheFiles:
    """A frame is checked the first time that it is read. Damage raises InputError."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._checked: set[tuple[str, int]] = set()

    @functools.cached_property
    def header(self) -> dict[str, Any]:
        try:
            return dict(json.loads((self._folder / "index.json").read_bytes()))
        except (OSError, ValueError) as error:
            raise self._damaged("index.json") from error

    def are_intact(self) -> bool:
        """Quick at any size: no file has been touched, and a few frames read back as written."""
        with suppress(InputError, OSError):
            if self.header["stamp"] == stamp_of(self._folder):
                last = len(self.header["frames"]["id"]) - 1
                rows = np.linspace(0, last, _SPOT_CHECKS).astype(int)
                for name in ("images", "masks", "thumbnails"):
                    self.gather(name, rows)
                for row in rows:
                    self.truth(row)
                return not (self._folder / "damaged").exists()
        return False

    def gather(self, name: str, rows: NDArray[np.int64]) -> Pixels:
        size = self.header["size"]
        shapes = {"images": (size, size, 3), "masks": (size, size), "thumbnails": (THUMBNAIL**2,)}
        try:
            found = np.frombuffer(self._mapped(name), np.uint8).reshape(-1, *shapes[name])[rows]
        except (ValueError, IndexError) as error:
            raise self._damaged(name) from error
        for row, content in zip(np.asarray(rows).tolist(), found, strict=True):
            self._check(name, row, content)
        return found

    def truth(self, row: int) -> bytes:
        start, length = (self.header["frames"][key][row] for key in ("truth_start", "truth_bytes"))
        if not length:
            return b""
        content = self._mapped("truth")[start : start + length]
        self._check("truth", row, content)
        return zlib.decompress(content)

    def _mapped(self, name: str) -> mmap.mmap:
        """Mapped anew each time, so that memory holds a batch and never the whole set."""
        try:
            with (self._folder / name).open("rb") as file:
                return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        except (FileNotFoundError, ValueError) as error:
            raise self._damaged(name) from error

    def _check(self, name: str, row: int, content: Any) -> None:
        checksums = self.header["frames"].get("checksums")  # The frames of format 1 have none.
        if checksums and (name, row) not in self._checked:
            if zlib.crc32(content) != checksums[row][FILES.index(name)]:
                raise self._damaged(name)
            self._checked.add((name, row))

    def _damaged(self, name: str) -> InputError:
        with suppress(OSError):
            (self._folder / "damaged").touch()
        return InputError(
            f"{self._folder / name}: this file of the frame cache is missing or damaged. "
            "Run the suite again, which rebuilds it."
        )


def stamp_of(folder: Path) -> list[list[int]]:
    """Changes whenever a file of pixels is written to, cut or replaced."""
    found = [(folder / name).stat() for name in FILES]
    return [[status.st_size, status.st_mtime_ns] for status in found]
