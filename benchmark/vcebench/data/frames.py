"""Decoded frames, read from their folder in the cache."""

import functools
import io
import re
import zipfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from PIL import Image

from vcebench.data.cache_files import CacheFiles
from vcebench.data.decode import pixel_digest
from vcebench.data.duplicates import near_duplicate_sets
from vcebench.digests import digest
from vcebench.errors import InputError
from vcebench.files import write_file
from vcebench.media.images import Pixels, read_frame
from vcebench.suite.crop import Crop

Rows = NDArray[np.int64]


@dataclass(frozen=True)
class Frames:
    """Frames are addressed by their row in `index`."""

    folder: Path

    def __reduce__(self) -> tuple[Any, ...]:
        return open_frames, (self.folder,)

    @functools.cached_property
    def files(self) -> CacheFiles:
        return CacheFiles(self.folder)

    @functools.cached_property
    def index(self) -> pd.DataFrame:
        """A row per frame: the fields of `decode.Facts`."""
        return pd.DataFrame(self.files.header["frames"])

    @property
    def size(self) -> int:
        return int(self.files.header["size"])

    @property
    def classes(self) -> list[str]:
        """Every class's name, background first."""
        return ["background", *self.files.header["classes"]]

    @functools.cached_property
    def crop(self) -> Crop | None:
        """What `images` and `masks` lack, and `truth` has."""
        stored = self.files.header.get("crop")
        return Crop(**stored) if stored and any(stored.values()) else None

    @property
    def has_volumes(self) -> bool:
        return any(self.files.header["frames"].get("volume", ()))

    def units(self, rows: Rows) -> dict[str, list[int]]:
        """What is scored as one, by name: each volume's slices in order, or else each frame."""
        facts = self.files.header["frames"]
        found: dict[str, list[int]] = {}
        for row in np.asarray(rows).tolist():
            found.setdefault(self._unit_names[row], []).append(row)
        for slices in (slices for slices in found.values() if slices[1:]):
            slices.sort(key=lambda row: _natural(facts["id"][row]))
        return found

    def slices(self, unit: str) -> list[int]:
        """The rows with masks that a line of `frames.csv` stands for."""
        rows = np.flatnonzero((np.array(self._unit_names) == unit) & self.index["labelled"])
        return self.units(rows)[unit]

    @functools.cached_property
    def _unit_names(self) -> list[str]:
        facts = self.files.header["frames"]
        volumes = facts.get("volume", facts["id"])
        return [volume or name for volume, name in zip(volumes, facts["id"], strict=True)]

    @property
    def problems(self) -> list[str]:
        return [problem for found in self.index["problems"] for problem in found]

    def fingerprint(self, labelled_only: bool = False) -> str:
        """A digest of the ids and decoded pixels, whatever the files' order, format or place."""
        index = self.index[self.index["labelled"]] if labelled_only else self.index
        return digest(sorted(index[["id", "image", "mask"]].to_numpy().tolist()))

    def content(self, rows: Rows, *, masks: bool, cropped: bool = True) -> str:
        """A digest of what a network or a metric would be given for these rows, in this order."""
        facts = self.files.header["frames"]
        kinds = ("image", "mask") if masks else ("image",)
        crop = [dict(self.crop)] if cropped and self.crop else []
        return digest([[facts[kind][row] for row in rows] for kind in kinds], *crop)

    def ids(self, rows: Rows) -> list[str]:
        return list(self.index["id"].iloc[rows])

    def rows(self, ids: list[str]) -> Rows:
        return np.asarray(pd.Index(self.index["id"]).get_indexer(ids))

    def images(self, rows: Rows) -> Pixels:
        """N x size x size x 3."""
        return self.files.gather("images", rows)

    def original(self, row: int) -> Pixels | None:
        """A frame at its own resolution, if it came from an image file that still holds it."""
        facts = self.index.iloc[row]
        with suppress(InputError, OSError):
            if facts.get("file"):
                frame = read_frame(Path(facts["file"]))
                return frame if pixel_digest(frame) == facts["image"] else None
        return None

    def enlarged(self, row: int) -> Pixels:
        """A stored frame, back at its own size. A crop's margins are black."""
        height, width = self.index[["height", "width"]].iloc[row]
        rows, columns = (crop := self.crop or Crop()).box(height, width)
        stored = Image.fromarray(self.images(np.array([row]))[0])
        part = stored.resize((columns.stop - columns.start, rows.stop - rows.start))
        return crop.padded(np.asarray(part), height, width)

    def masks(self, rows: Rows) -> Pixels:
        """N x size x size, for training."""
        return self.files.gather("masks", rows)

    def truth(self, row: int) -> Pixels:
        """A mask at its own resolution, for scoring."""
        facts = self.files.header["frames"]
        pixels = self.files.truth(row)
        return np.frombuffer(pixels, np.uint8).reshape(facts["height"][row], facts["width"][row])

    def lookalikes(self, correlation: float, *others: "Frames") -> Rows:
        """A label per frame, shared by frames that a chain of near-duplicates connects.

        The labels of the `others`' frames follow its own.
        """
        name = "-".join(["lookalikes", str(correlation), *(other.folder.name for other in others)])
        path = self.folder / f"{name}.npz"  # A zip file checks its own content.
        with suppress(OSError, ValueError, EOFError, zipfile.BadZipFile), np.load(path) as stored:
            return np.asarray(stored["labels"])
        thumbnails = np.concatenate(
            [one.files.gather("thumbnails", np.arange(len(one.index))) for one in (self, *others)]
        )
        labels, saved = near_duplicate_sets(thumbnails, correlation), io.BytesIO()
        np.savez(saved, labels=labels)
        write_file(path, saved.getvalue())
        return labels


def _natural(name: str) -> list[str | int]:
    """So that slice 2 comes before slice 10."""
    return [int(part) if n % 2 else part for n, part in enumerate(re.split(r"(\d+)", name))]


@functools.lru_cache(maxsize=8)
def open_frames(folder: Path) -> Frames:
    """A worker reads an index once, however many cells use it."""
    return Frames(folder)
