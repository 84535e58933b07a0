"""What a run and its workers say to each other."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from vcebench.planning.cells import Cell

STOP = "stop"


@dataclass(frozen=True)
class Workplace:
    out: Path
    plugin_files: tuple[Path, ...]
    checkpoint_seconds: float
    harness: str
    """The digest of the harness that planned the cells."""


@dataclass(frozen=True)
class Slot:
    device: str
    threads: int


@dataclass(frozen=True)
class Vet:
    """Ask whether the cell's model and strategy can be built together."""

    cell: Cell


@dataclass(frozen=True)
class Train:
    cell: Cell
    shared_steps: int


@dataclass(frozen=True)
class Progress:
    step: int
    loss: float


@dataclass(frozen=True)
class Outcome:
    status: Literal["ok", "failed", "refused", "busy", "stopped", "crashed", "fatal"]
    """`busy`: another run holds the cell. `fatal`: no cell can succeed, as on a full disk."""
    message: str = ""
