"""What a dataset plugin returns."""

import enum
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Any, Final, Literal

from numpy.typing import NDArray

from vcebench.media.classes import MaskValues


class Negative(enum.Enum):
    NO_FOREGROUND = enum.auto()


NO_FOREGROUND: Final = Negative.NO_FOREGROUND
"""The mask of a frame that is known to show nothing. A mask of None means unlabelled."""


@dataclass(frozen=True)
class Lazy:
    """Pixels made from `source` when they are needed. Images are asked for in record order."""

    read: Callable[[], NDArray[Any]]
    source: Path


@dataclass(frozen=True)
class Record:
    """One frame. As arrays, an image is H x W x 3 uint8, and a mask H x W class indices."""

    id: str
    image: Path | NDArray[Any] | Lazy
    mask: Path | NDArray[Any] | Lazy | Negative | None = None
    group: str | None = None
    split: Literal["train", "val", "test"] | None = None
    fold: int | None = None
    """The fold, from 0, that tests this frame when a suite asks for the dataset's own folds."""

    def __post_init__(self) -> None:
        for name in ("image", "mask"):
            if isinstance(value := getattr(self, name), str):
                object.__setattr__(self, name, Path(value))
        object.__setattr__(self, "id", str(self.id))
        object.__setattr__(self, "group", None if self.group is None else str(self.group))


@dataclass(frozen=True)
class Dataset:
    records: Sequence[Record]
    _: KW_ONLY
    classes: Sequence[str] = ("foreground",)
    """The foreground classes, which take the indices from 1."""
    mask_values: MaskValues | None = None
    """For mask files: each class's grey values, palette indices or '#rrggbb' colours."""
    citation: str = ""
    licence: str = ""
    caveats: Sequence[str] = ()
    synthetic: bool = False
    published_fingerprint: str = ""
    """Users are told when their copy of the data has another fingerprint than this."""
    problems: Sequence[str] = ()
    """Faults found while listing the files, reported together with the harness's own."""
