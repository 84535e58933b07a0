"""A run's folder: every leaderboard that was made in it, and the outside rows that join them."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import BaseFileLock, FileLock

from vcebench.errors import InputError
from vcebench.files import PathLike
from vcebench.messages import say
from vcebench.store import format_1
from vcebench.store.evaluations import EvaluationFolder
from vcebench.store.reading import Damaged, read_record, write_record
from vcebench.store.records import DataFacts, Entry, Leaderboard, OutsideRow

if TYPE_CHECKING:
    from vcebench.data.frames import Frames

SUMMARIES = "results.csv", "leaderboard.md"
_RESTORE = "Restore it from a copy, or move it away and run the suite again."


@dataclass(frozen=True)
class Run:
    """A leaderboard, with the folder that holds its evaluations."""

    folder: Path
    leaderboard: Leaderboard
    entries: list[Entry]
    """Its own, and then the outside rows on its data."""

    @classmethod
    def open(cls, source: PathLike) -> "Run":
        """A folder's latest leaderboard, or the one in this file."""
        path = Path(source).expanduser()
        if path.is_file() and path.parent.name == "leaderboards":
            return RunFolder(path.parents[1]).with_outside_rows(_read_leaderboard(path))
        return RunFolder(path).runs()[0]

    def evaluation(self, entry: Entry) -> EvaluationFolder:
        return EvaluationFolder(self.folder / entry.cell)

    def facts(self, entry: Entry) -> DataFacts:
        return self.leaderboard.datasets[entry.data]

    @property
    def file(self) -> Path:
        return RunFolder(self.folder).file_of(self.leaderboard)


@dataclass(frozen=True)
class RunFolder:
    path: Path

    def lock(self, name: str = "leaderboards", timeout: float = -1) -> BaseFileLock:
        return FileLock(self.path / ".locks" / name, timeout=timeout)

    def holds(self, path: Path) -> bool:
        """Whether results are stored under this name."""
        names = "run.json", "results.csv", "leaderboards", "cells", "trainings", "outside"
        return any(path.resolve().is_relative_to((self.path / name).resolve()) for name in names)

    def file_of(self, leaderboard: Leaderboard) -> Path:
        name = re.sub(r"[^A-Za-z0-9]", "-", leaderboard.name[:40]).lstrip("-")
        return self.path / "leaderboards" / f"{name}-{leaderboard.key[:8]}.json"

    def leaderboards(self, damaged: list[Damaged] | None = None) -> list[Leaderboard]:
        """The latest first. One that has not finished never comes before one that has."""
        found: dict[str, Leaderboard] = {}
        faults = []
        # run.json is a copy of the latest. In format 1 it is the only one.
        for path in [*self.path.glob("leaderboards/[!.]*.json"), *self.path.glob("run.json")]:
            try:
                leaderboard = _read_leaderboard(path)
                if leaderboard.key not in found or path == self.file_of(leaderboard):  # Not a copy.
                    found[leaderboard.key] = leaderboard
            except Damaged as fault:
                faults += [] if found and path.name == "run.json" else [fault]
        copied = [self.file_of(leaderboard) for leaderboard in found.values()]
        if damaged is not None:
            damaged += [fault for fault in faults if fault.path not in copied]
        return sorted(found.values(), key=lambda one: (one.finished, one.saved_at), reverse=True)

    def runs(self) -> list[Run]:
        damaged: list[Damaged] = []
        found = self.leaderboards(damaged)
        if not found:
            advice = f"{self.path}: holds no run.json. Give the folder that a run wrote."
            raise damaged[0] if damaged else InputError(advice)
        for fault in damaged:
            say(str(fault), style="red")
        return list(map(self.with_outside_rows, found))

    def with_outside_rows(self, leaderboard: Leaderboard) -> Run:
        entries = {entry.cell: entry for entry in leaderboard.entries if entry.outside}
        own = [entry for entry in leaderboard.entries if not entry.outside]
        homes = {entry.dataset: entry.data for entry in own if not entry.tested_on}
        labels = {
            (homes.get(e.dataset), e.data): {"dataset": e.dataset, "tested_on": e.tested_on}
            for e in reversed(own)
        }
        for path in sorted(self.path.glob("outside/[!.]*/row.json")):
            try:
                row = read_record(OutsideRow, path)
            except Damaged:
                say(str(Damaged(path, "Add that row's masks again.")), style="red")
                continue
            if row and (names := labels.get((row.trained_on or row.entry.data, row.entry.data))):
                entries[row.entry.cell] = row.entry.model_copy(update=names)
        outside = sorted(entries.values(), key=lambda e: (e.model, e.labels, e.fold, e.seed))
        return Run(self.path, leaderboard, own + outside)

    def save(self, leaderboard: Leaderboard | None = None) -> None:
        """Store a leaderboard, and bring run.json up to date. Hold `lock()` meanwhile."""
        damaged: list[Damaged] = []
        known = self.leaderboards(damaged)
        if faults := [fault for fault in damaged if fault.path.name == "run.json"]:
            raise faults[0]  # It may be all that names the results of format 1.
        if known:  # run.json may be its only copy.
            write_record(self.file_of(known[0]), known[0])
            for entry in known[0].entries:
                if entry.outside and not (self.path / entry.cell / "row.json").exists():
                    self.add_outside_row(entry)
        finished = {one.key for one in known if one.finished}
        if leaderboard and (leaderboard.finished or leaderboard.key not in finished):
            write_record(self.file_of(leaderboard), leaderboard)
            known = self.leaderboards()
        if known:
            write_record(self.path / "run.json", known[0])

    def add_outside_row(self, entry: Entry, trained_on: str = "") -> None:
        row = OutsideRow(entry=entry, trained_on=trained_on)
        write_record(self.path / entry.cell / "row.json", row)


def cached_frames_of(facts: DataFacts) -> "Frames":
    from vcebench.data.frames import Frames  # It brings pandas, which reports do without.

    folder = Path(facts.frames_cache)
    if (folder / "index.json").exists():
        frames = Frames(folder)
        if frames.fingerprint(labelled_only=True) == facts.fingerprint:
            return frames
    raise InputError(
        f"The frames of '{facts.name}' are not in this machine's cache. "
        "Run the suite here once more: it decodes them and retrains nothing."
    )


def _read_leaderboard(path: Path) -> Leaderboard:
    try:
        if leaderboard := read_record(Leaderboard, path, format_1.leaderboard):
            return leaderboard
    except Damaged:
        pass
    raise Damaged(path, _RESTORE)
