"""Decoded frames, read from their folder in the cache."""

import functools
import io
import json
import mmap
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from vcebench.data.duplicates import THUMBNAIL, near_duplicate_sets
from vcebench.digests import digest
from vcebench.files import write_file
from vcebench.media.images import Pixels

Rows = NDArray[np.int64]


@dataclass(frozen=True)
class Frames:
    """Frames are addressed by their row in `index`."""

    folder: Path

    def __reduce__(self) -> tuple[Any, ...]:
        return open_frames, (self.folder,)

    @functools.cached_property
    def _header(self) -> dict[str, Any]:
        return dict(json.loads((self.folder / "index.json").read_bytes()))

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
        with (self.folder / "truth").open("rb") as file:
            file.seek(facts["truth_start"][row])
            pixels = zlib.decompress(file.read(facts["truth_bytes"][row]))
        return np.frombuffer(pixels, np.uint8).reshape(facts["height"][row], facts["width"][row])

    def lookalikes(self, correlation: float) -> Rows:
        """A label per frame, shared by frames that a chain of near-duplicates connects."""
        path = self.folder / f"lookalikes-{correlation}.npy"
        if not path.exists():
            thumbnails = np.fromfile(self.folder / "thumbnails", np.uint8)
            saved = io.BytesIO()
            np.save(saved, near_duplicate_sets(thumbnails.reshape(-1, THUMBNAIL**2), correlation))
            write_file(path, saved.getvalue())
        return np.asarray(np.load(path))

    def _gather(self, name: str, rows: Rows, shape: tuple[int, ...]) -> Pixels:
        # Mapped anew each time, so that memory holds a batch and never the whole set.
        with (self.folder / name).open("rb") as file:
            mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        return np.frombuffer(mapped, np.uint8).reshape(-1, *shape)[rows]


@functools.lru_cache(maxsize=2)
def open_frames(folder: Path) -> Frames:
    """A worker reads an index once, however many cells use it."""
    return Frames(folder)
