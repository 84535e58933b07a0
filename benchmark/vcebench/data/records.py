"""What a dataset plugin returns."""

import enum
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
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
    mask: Path | tuple[Path, ...] | NDArray[Any] | Lazy | Negative | None = None
    """Several files give their union."""
    group: str | None = None
    split: Literal["train", "val", "test"] | None = None
    fold: int | None = None
    """The fold, from 0, that tests this frame when a suite asks for the dataset's own folds."""
    volume: str | None = None
    """Slices that share this are scored as one, stacked by the numbers in their ids."""

    def __post_init__(self) -> None:
        for name in ("image", "mask"):
            if isinstance(value := getattr(self, name), str):
                object.__setattr__(self, name, Path(value))
        object.__setattr__(self, "id", str(self.id))
        for name in ("group", "volume"):
            if (value := getattr(self, name)) is not None:
                object.__setattr__(self, name, str(value))


@dataclass(frozen=True)
class Dataset:
    """What a dataset's builder returns: its frames, and what their masks mean."""

    records: Sequence[Record]
    _: KW_ONLY
    classes: Sequence[str] = ("foreground",)
    """The foreground classes, which take the indices from 1.

    With none, mask files hold class indices and 255 is ignored, as in mmsegmentation.
    """
    mask_values: MaskValues | None = None
    """For mask files: each class's grey values, palette indices or '#rrggbb' colours."""
    threshold: float | None = None
    """For mask files: foreground lies above this share of their full scale."""
    drawn_on: Literal["upright", "stored"] | None = None
    """Whether masks fit a photo as its EXIF tag turns it. Needed where the sizes cannot tell."""
    lists: Mapping[str, Sequence[Path]] = field(default_factory=dict)
    """Split lists that came with the data, by side. A suite's `lists:` replaces them."""
    budgets: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The literature's labelled sets, as ids. Each name is a number and a word: '3 patients'."""
    citation: str = ""
    licence: str = ""
    caveats: Sequence[str] = ()
    """Limits of the data, which reports print."""
    notes: Sequence[str] = ()
    """How the files were read. These may name files, so they are shown but never reported."""
    synthetic: bool = False
    published_fingerprint: str = ""
    """Users are told when their copy of the data has another fingerprint than this."""
    problems: Sequence[str] = ()
    """Faults found while listing the files, reported together with the harness's own."""


def file_of(source: object) -> Path | None:
    """The file that a record's image or mask comes from."""
    path = source.source if isinstance(source, Lazy) else source
    return path if isinstance(path, Path) else None
