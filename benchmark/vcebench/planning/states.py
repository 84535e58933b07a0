"""What each cell still needs, and why."""

from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from safetensors import SafetensorError

from vcebench.planning.cells import Cell
from vcebench.store.evaluations import EvaluationFolder
from vcebench.store.leaderboards import RunFolder
from vcebench.store.reading import Damaged
from vcebench.store.records import Entry
from vcebench.training.checkpoint import read_position


@dataclass(frozen=True)
class State:
    needs: Literal["nothing", "scoring", "training"]
    reason: str
    damaged: Path | None = None
    step: int = 0
    """From which a training resumes."""


def state_of(cell: Cell, out: Path, forced: str = "") -> State:
    """`forced` names the attempt that a forced run makes. No other attempt satisfies it."""
    folder, training = cell.evaluation(out), cell.training(out).record()
    if forced and not (training and training.attempt == forced):
        return _untrained(cell, out, "forced", None)
    damaged, status = None, "unfinished"
    try:
        record = folder.record()
        status = record.status
        if status == "ok" and (not training or training.attempt == record.attempt):
            folder.check(record, cell.data.frames.ids(cell.scored))
            return State("nothing", "cached")
    except Damaged as fault:
        damaged = fault.path
    if training:
        return State("scoring", "trained, to be scored", damaged)
    reason = "damaged" if damaged else "failed before" if status == "failed" else "new"
    return _untrained(cell, out, reason, damaged)


def _untrained(cell: Cell, out: Path, reason: str, damaged: Path | None) -> State:
    with suppress(OSError, SafetensorError):
        return State(
            "training", "resumes", damaged, read_position(cell.training(out).checkpoint).step
        )
    return State("training", reason, damaged)


def explained(states: list[State], cells: list[Cell], entries: list[Entry], out: Path) -> list[str]:
    """A new cell that has a namesake in an earlier leaderboard says what has changed."""
    reasons = [state.reason for state in states]
    earlier = reversed(RunFolder(out).leaderboards()) if "new" in reasons else []
    namesakes = {_names(entry): entry for one in earlier for entry in one.entries}
    for index, (cell, entry) in enumerate(zip(cells, entries, strict=True)):
        if reasons[index] == "new" and (namesake := namesakes.get(_names(entry))):
            with suppress(Damaged):
                before = EvaluationFolder(out / namesake.cell).record().causes
                changed = [c for c, now in cell.causes.items() if before.get(c, now) != now]
                if before and not namesake.training:
                    changed = ["the stored format"]
                reasons[index] = f"{' and '.join(changed)} changed" if changed else "new"
    return reasons


def refresh_names(cell: Cell, out: Path) -> None:
    """Names decide no number, so a cached cell simply takes the new ones."""
    folder, now = cell.evaluation(out), cell.description()
    record = folder.record()
    names = {key: getattr(now, key) for key in ("classes", "data_fingerprint", "ids_fingerprint")}
    if (renamed := record.model_copy(update=names)) != record:
        folder.commit(renamed, cell.ids())


def _names(entry: Entry) -> Hashable:
    labels = entry.dataset, entry.model, entry.strategy, entry.variant
    return labels, entry.budget, entry.fold, entry.seed
