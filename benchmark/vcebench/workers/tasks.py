"""What a run and its workers say to each other."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from vcebench.planning.cells import Cell
    from vcebench.suite.choices import Choice

STOP = "stop"
END_OF_PRINTS = b"\0end of prints\0\n"


@dataclass(frozen=True)
class Workplace:
    out: Path
    checkpoint_seconds: float
    rules: tuple[int, ...]
    """The versions of training, scoring and storing by which the cells were planned."""
    plugin_files: tuple[Path, ...] = ()
    given_specs: bytes = b""
    """Specs that have no file, with their digests, as cloudpickle writes them."""
    trackers: "tuple[Choice, ...]" = ()
    debugging: bool = False


@dataclass(frozen=True)
class Slot:
    device: str
    threads: int


@dataclass(frozen=True)
class Vet:
    """Ask whether the cell's model and strategy work together."""

    cell: "Cell"


@dataclass(frozen=True)
class Time:
    """Ask how long the cell's steps and scoring take."""

    cell: "Cell"


@dataclass(frozen=True)
class Pace:
    step_seconds: float
    frame_seconds: float
    """To score one frame."""
    other_seconds: float
    """To build a cell's networks, and warm up."""


@dataclass(frozen=True)
class Work:
    """The missing cells that share one training."""

    cells: "list[Cell]"
    steps: int
    """Still to train: 0 if the cells only have to be scored."""
    forced: str = ""
    shared_steps: int = 0
    """The steps that this worker will take with the same compilation."""

    def seconds(self, pace: Pace) -> float:
        frames = sum(len(cell.scored) for cell in self.cells)
        return self.steps * pace.step_seconds + frames * pace.frame_seconds + pace.other_seconds


@dataclass(frozen=True)
class Progress:
    step: int
    loss: float
    validations: tuple[float, ...] = ()
    """Dice on the validation split, so far."""


@dataclass(frozen=True)
class Outcome:
    status: Literal["ok", "failed", "refused", "busy", "stopped", "crashed", "fatal"]
    """`busy`: another run holds the training. `fatal`: no cell can succeed, as on a full disk."""
    message: str = ""
    reads_unlabelled: bool | None = None
    pace: Pace | None = None


Task = Vet | Time | Work
