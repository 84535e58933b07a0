"""Refusing a planned comparison that the suite's rows cannot make, before anything trains."""

from collections.abc import Iterator

from vcebench.errors import refuse, suggest
from vcebench.store.records import Entry
from vcebench.suite.load import Suite
from vcebench.suite.planned import Comparison

_AXES = "dataset", "model", "strategy", "budget"


def check_comparisons(suite: Suite, entries: list[Entry]) -> None:
    """An override may well remove the rows that a comparison names, so then none is refused."""
    overridden = {keys[0] for keys in suite.document.overridden}
    narrowed = overridden & {"datasets", "models", "strategies", "budgets", "exclude"}
    if narrowed and "comparisons" not in overridden:
        return
    rows = list(
        {tuple(getattr(entry, axis) for axis in _AXES): entry for entry in entries}.values()
    )
    refuse(
        [
            f"{suite.document.place('comparisons', index)}: {problem}"
            for index, comparison in enumerate(suite.comparisons)
            for problem in list(_unknown_labels(comparison, rows)) or _unpaired(comparison, rows)
        ]
    )


def _unknown_labels(comparison: Comparison, rows: list[Entry]) -> Iterator[str]:
    for axis in _AXES:
        known = {getattr(row, axis) for row in rows}
        for label in (*getattr(comparison, axis), getattr(comparison.against, axis, None)):
            if label and label not in known:
                yield f"no {axis} is called '{label}'. {suggest(label, known)}"


def _unpaired(comparison: Comparison, rows: list[Entry]) -> list[str]:
    pairs = (
        row.dataset == other.dataset and comparison.opposes(row, other)
        for row in filter(comparison.includes, rows)
        for other in rows
    )
    rival = "the row under 'against'" if comparison.against else "a supervised baseline"
    advice = "Add the missing row, or name another with 'against'."
    return [] if any(pairs) else [f"this pairs no row of the suite with {rival}. {advice}"]
