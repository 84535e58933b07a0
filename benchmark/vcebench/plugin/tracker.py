"""The contract between the harness and an experiment tracker."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from vcebench.media.images import Pixels


@dataclass(frozen=True)
class TrackedCell:
    """What a tracker is told about a cell. It holds no frame id, and no path to data."""

    name: str
    """Unique, safe as a file's name, and the same when the cell resumes."""
    label: str
    """For people, as in `kvasir-blood / unet / supervised / budget 50 / seed 0`."""
    settings: Mapping[str, Any]
    """Flat, as in `{"model": "unet", "model.width": 16, "train.lr": 0.01}`."""
    out: Path
    """The run's folder."""


class Tracker:
    """Hears of one cell, in the worker that trains it. Override what you need.

    One that raises is told no more about that cell, which goes on without it.
    """

    def start(self, cell: TrackedCell) -> None:
        """Comes first, and again in a new tracker if the cell resumes."""

    def scalars(self, step: int, values: Mapping[str, float]) -> None:
        """A point of the training curve: means over the steps since the last."""

    def pictures(self, step: int, pictures: Mapping[str, "Pixels"]) -> None:
        """RGB frames with masks drawn on them. Only if the suite says `frames: true`."""

    def end(self, status: str, scores: Mapping[str, float]) -> None:
        """`status` is `ok`, `failed` or `stopped`. Only the first has scores."""
