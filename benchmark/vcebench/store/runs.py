"""A run's `run.json`: which cells belong to the suite now, and what they are called."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from vcebench.errors import InputError
from vcebench.files import PathLike, write_json
from vcebench.store.cells import FORMAT, CellFolder, read_versioned

if TYPE_CHECKING:
    from vcebench.data.frames import Frames


@dataclass(frozen=True)
class DataFacts:
    """A dataset, split in one way."""

    name: str
    fingerprint: str
    """Of the frames that have masks."""
    split_fingerprint: str
    classes: list[str]
    folds: list[dict[str, dict[str, int]]]
    """For each fold and side, its numbers of frames and of groups."""
    citation: str
    licence: str
    caveats: list[str]
    synthetic: bool
    frames_cache: str
    """Where the decoded frames were, for overlays and for scoring outside predictions."""

    def open_frames(self) -> "Frames":
        from vcebench.data.frames import Frames  # It brings pandas, which reports do without.

        folder = Path(self.frames_cache)
        if (folder / "index.json").exists():
            frames = Frames(folder)
            if frames.fingerprint(labelled_only=True) == self.fingerprint:
                return frames
        raise InputError(
            f"The frames of '{self.name}' are not in this machine's cache. "
            "Run the suite here once more: it decodes them and retrains nothing."
        )


@dataclass(frozen=True)
class Entry:
    """Names live here and not in the cell, so that renaming retrains nothing."""

    dataset: str
    model: str
    strategy: str
    variant: str
    budget: str
    fold: int
    seed: int
    split: str
    cell: str
    """Its folder, relative to the run's."""
    data: str
    """A key of `Run.datasets`."""
    recipe: str
    """Shared by the cells that differ only in fold and seed."""
    labels: int
    baseline: bool = False
    outside: bool = False


@dataclass(frozen=True)
class Run:
    folder: Path
    name: str
    command: str
    datasets: dict[str, DataFacts]
    entries: list[Entry]

    @classmethod
    def open(cls, folder: PathLike) -> "Run":
        path = Path(folder) / "run.json"
        if not path.is_file():
            raise InputError(f"{folder}: holds no run.json. Give the folder that a run wrote.")
        stored = read_versioned(path)
        datasets = {key: DataFacts(**facts) for key, facts in stored["datasets"].items()}
        entries = [Entry(**entry) for entry in stored["entries"]]
        return cls(path.parent, stored["name"], stored["command"], datasets, entries)

    def save(self) -> None:
        stored = {name: value for name, value in asdict(self).items() if name != "folder"}
        write_json(self.folder / "run.json", {"format": FORMAT, **stored})

    def cell(self, entry: Entry) -> CellFolder:
        return CellFolder(self.folder / entry.cell)
