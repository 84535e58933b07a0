"""Decoded frames, read from their folder in the cache."""

import functools
import io
import json
import mmap
import zipfile
import zlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from vcebench.data.duplicates import THUMBNAIL, near_duplicate_sets
from vcebench.digests import digest
from vcebench.errors import InputError
from vcebench.files import write_file
from vcebench.media.images import Pixels

Rows = NDArray[np.int64]
FILES = ("images", "masks", "truth", "thumbnails")
_SPOT_CHECKS = 16


class DamagedCache(InputError):
    """A file of the cache no longer holds what was written."""


@dataclass(frozen=True)
class Frames:
    """Frames are addressed by their row in `index`. Each is checked when it is first read."""

    folder: Path

    def __reduce__(self) -> tuple[Any, ...]:
        return open_frames, (self.folder,)

    @functools.cached_property
    def _header(self) -> dict[str, Any]:
        try:
            return dict(json.loads((self.folder / "index.json").read_bytes()))
        except (OSError, ValueError) as error:
            raise self._damaged("index.json") from error

    @functools.cached_property
    def _checked(self) -> set[tuple[str, int]]:
        return set()

    def is_intact(self) -> bool:
        """Quick at any size: no file has been touched, and a few frames read back as written."""
        with suppress(DamagedCache, OSError):
            if self._header["stamp"] == stamp_of(self.folder):
                count = len(self._header["frames"]["id"])
                for row in np.linspace(0, count - 1, _SPOT_CHECKS).astype(int):
                    self.images(row[None]), self.masks(row[None]), self._packed_truth(row)
                    self._gather("thumbnails", row[None], (THUMBNAIL**2,))
                return not (self.folder / "damaged").exists()
        return False

    @functools.cached_property
    def index(self) -> pd.DataFrame:
        """A row per frame: the fields of `decode.Facts`."""
        return pd.DataFrame(self._header["frames"])

    @property
    def size(self) -> int:
        return int(self._header["size"])

    @property
    def classes(self) -> list[str]:
        """Every class's name, background first."""
        return ["background", *self._header["classes"]]

    @property
    def problems(self) -> list[str]:
        return [problem for found in self.index["problems"] for problem in found]

    def fingerprint(self, labelled_only: bool = False) -> str:
        """A digest of the ids and decoded pixels, whatever the files' order, format or place."""
        index = self.index[self.index["labelled"]] if labelled_only else self.index
        return digest(sorted(index[["id", "image", "mask"]].to_numpy().tolist()))

    def content(self, rows: Rows, *, masks: bool) -> str:
        """A digest of what a network or a metric would be given for these rows, in this order."""
        facts = self._header["frames"]
        kinds = ("image", "mask") if masks else ("image",)
        return digest([[facts[kind][row] for row in rows] for kind in kinds])

    def ids(self, rows: Rows) -> list[str]:
        return list(self.index["id"].iloc[rows])

    def rows(self, ids: list[str]) -> Rows:
        return np.asarray(pd.Index(self.index["id"]).get_indexer(ids))

    def images(self, rows: Rows) -> Pixels:
        """N x size x size x 3."""
        return self._gather("images", rows, (self.size, self.size, 3))

    def masks(self, rows: Rows) -> Pixels:
        """N x size x size, for training."""
        return self._gather("masks", rows, (self.size, self.size))

    def truth(self, row: int) -> Pixels:
        """A mask at its own resolution, for scoring."""
        facts = self._header["frames"]
        pixels = zlib.decompress(self._packed_truth(row))
        return np.frombuffer(pixels, np.uint8).reshape(facts["height"][row], facts["width"][row])

    def lookalikes(self, correlation: float) -> Rows:
        """A label per frame, shared by frames that a chain of near-duplicates connects."""
        path = self.folder / f"lookalikes-{correlation}.npz"  # A zip file checks its own content.
        with suppress(OSError, ValueError, EOFError, zipfile.BadZipFile), np.load(path) as stored:
            return np.asarray(stored["labels"])
        thumbnails = self._gather("thumbnails", np.arange(len(self.index)), (THUMBNAIL**2,))
        labels, saved = near_duplicate_sets(thumbnails, correlation), io.BytesIO()
        np.savez(saved, labels=labels)
        write_file(path, saved.getvalue())
        return labels

    def _gather(self, name: str, rows: Rows, shape: tuple[int, ...]) -> Pixels:
        try:
            found = np.frombuffer(self._mapped(name), np.uint8).reshape(-1, *shape)[rows]
        except (ValueError, IndexError) as error:
            raise self._damaged(name) from error
        for row, content in zip(np.asarray(rows).tolist(), found, strict=True):
            self._check(name, row, content)
        return found

    def _packed_truth(self, row: int) -> bytes:
        start, length = (self._header["frames"][key][row] for key in ("truth_start", "truth_bytes"))
        content = self._mapped("truth")[start : start + length] if length else b""
        self._check("truth", row, content)
        return content

    def _mapped(self, name: str) -> mmap.mmap:
        """Mapped anew each time, so that memory holds a batch and never the whole set."""
        try:
            with (self.folder / name).open("rb") as file:
                return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        except (FileNotFoundError, ValueError) as error:
            raise self._damaged(name) from error

    def _check(self, name: str, row: int, content: Any) -> None:
        checksums = self._header["frames"].get("checksums")  # The frames of format 1 have none.
        if checksums and (name, row) not in self._checked:
            if zlib.crc32(content) != checksums[row][FILES.index(name)]:
                raise self._damaged(name)
            self._checked.add((name, row))

    def _damaged(self, name: str) -> DamagedCache:
        with suppress(OSError):
            (self.folder / "damaged").touch()
        return DamagedCache(
            f"{self.folder / name}: this file of the frame cache is missing or damaged. "
            "Run the suite again, which rebuilds it."
        )


def stamp_of(folder: Path) -> list[list[int]]:
    """Changes whenever a file of pixels is written to, cut or replaced."""
    found = [(folder / name).stat() for name in FILES]
    return [[status.st_size, status.st_mtime_ns] for status in found]


@functools.lru_cache(maxsize=2)
def open_frames(folder: Path) -> Frames:
    """A worker reads an index once, however many cells use it."""
    return Frames(folder)
