"""What each cell still needs, and why."""

from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from vcebench.planning.cells import Cell
from vcebench.store.evaluations import EvaluationFolder
from vcebench.store.leaderboards import RunFolder
from vcebench.store.reading import Damaged
from vcebench.store.records import Entry, Training


@dataclass(frozen=True)
class State:
    needs: Literal["nothing", "measuring", "scoring", "training"]
    """Measuring takes only the stored masks, and scoring the stored weights."""
    reason: str
    damaged: Path | None = None
    step: int = 0
    """From which a training resumes."""


def state_of(cell: Cell, out: Path, forced: str = "") -> State:
    """`forced` names the attempt that a forced run makes. No other attempt satisfies it."""
    folder, training = cell.evaluation(out), usable_training(cell, out, forced)
    if forced and not training:
        return _untrained(cell, out, "forced", None)
    damaged, reason = None, "new"
    try:
        record = folder.record()
        if record.status != "ok":
            reason = "failed before" if record.status == "failed" else "new"
        elif not training or training.attempt == record.attempt:
            folder.check(record, cell.scored_data.frames.ids(cell.scored))
            if folder.lacks(record, cell.metrics):
                return State("measuring", "scored, but for a new metric")
            return State("nothing", "cached")
    except Damaged as fault:
        damaged, reason = fault.path, "damaged"
    if training:
        return State("scoring", "trained, to be scored", damaged)
    return _untrained(cell, out, reason, damaged)


def usable_training(cell: Cell, out: Path, forced: str) -> Training | None:
    record = cell.training(out).record()
    return record if record and forced in ("", record.attempt) else None


def _untrained(cell: Cell, out: Path, reason: str, damaged: Path | None) -> State:
    step = cell.training(out).resumes_at()
    return State("training", "resumes" if step else reason, damaged, step)


def explained(states: list[State], cells: list[Cell], entries: list[Entry], out: Path) -> list[str]:
    """A new cell that has a namesake in an earlier leaderboard says what has changed."""
    reasons = [state.reason for state in states]
    earlier = reversed(RunFolder(out).leaderboards()) if "new" in reasons else []
    namesakes = {_names(entry): entry for one in earlier for entry in one.entries}
    for index, (cell, entry) in enumerate(zip(cells, entries, strict=True)):
        if reasons[index] == "new" and (namesake := namesakes.get(_names(entry))):
            with suppress(Damaged):
                before = EvaluationFolder(out / namesake.cell).record().causes
                changed = [c for c, now in cell.causes.items() if before and before.get(c) != now]
                if before and not namesake.training:
                    changed = ["the stored format"]
                reasons[index] = f"{' and '.join(changed)} changed" if changed else "new"
    return reasons


def record_failure(
    cells: list[Cell], out: Path, forced: str, error: str, details: str = ""
) -> None:
    """In each of these cells that still needs something."""
    for cell in cells:
        if state_of(cell, out, forced).needs != "nothing":
            cell.evaluation(out).fail(cell.description(), error, details)


def refresh_names(cell: Cell, out: Path) -> None:
    """Names decide no number, so a cached cell simply takes the new ones."""
    folder, now = cell.evaluation(out), cell.description()
    record = folder.record()
    names = {key: getattr(now, key) for key in ("classes", "data_fingerprint", "ids_fingerprint")}
    if (renamed := record.model_copy(update=names)) != record:
        folder.commit(renamed, cell.ids())


def _names(entry: Entry) -> Hashable:
    labels = entry.dataset, entry.model, entry.strategy, entry.variant, entry.tested_on
    return labels, entry.budget, entry.fold, entry.seed
