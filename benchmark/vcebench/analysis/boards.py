"""Sorting the cells of one or more runs into boards, within which rows may be ranked."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from vcebench.analysis.rows import Row, StoredCell
from vcebench.scoring.aggregate import SCORING_RULES
from vcebench.store.runs import DataFacts, Run
from vcebench.suite.sweeps import describe


class Basis(NamedTuple):
    """What rows must share to be ranked together."""

    data: str
    split: tuple[str, str]
    scoring: int


@dataclass(frozen=True)
class Board:
    basis: Basis
    facts: DataFacts
    rows: list[Row]
    """By budget, and within one by Dice."""

    @property
    def title(self) -> str:
        names = " + ".join(dict.fromkeys(row.entry.dataset for row in self.rows))
        split = "validation" if self.basis.split[1] == "val" else "test"
        mark = " (synthetic data)" if self.facts.synthetic else ""
        return f"{names}{mark}, {split} split"

    @property
    def ranked(self) -> list[Row]:
        return [row for row in self.rows if not row.trouble]

    def ranked_by_budget(self) -> list[list[Row]]:
        budgets = defaultdict(list)
        for row in self.ranked:
            budgets[row.entry.budget].append(row)
        return list(budgets.values())

    def differences_from(self, other: "Board") -> list[str]:
        pairs = zip(Basis._fields, self.basis, other.basis, strict=True)
        return [field for field, own, theirs in pairs if own != theirs]


def gather_boards(runs: Sequence[Run]) -> list[Board]:
    found: dict[Basis, dict[Any, dict[Any, StoredCell]]] = defaultdict(lambda: defaultdict(dict))
    facts = {}
    for run in runs:
        for entry in run.entries:
            cell = StoredCell(entry, run.cell(entry), run.cell(entry).record())
            data, rules = run.datasets[entry.data], cell.record.get("scoring_rules", SCORING_RULES)
            basis = Basis(data.fingerprint, (data.split_fingerprint, entry.split), rules)
            facts[basis] = data
            cells = found[basis][
                entry.dataset, entry.model, entry.strategy, entry.variant, entry.recipe
            ]
            # A cell that two runs share counts once.
            if not (first := cells.get((entry.seed, entry.fold))) or not first.is_ok:
                cells[entry.seed, entry.fold] = cell
    boards = []
    for basis, by_row in found.items():
        rows = [_row(cells, len(facts[basis].folds)) for cells in by_row.values()]
        _tell_apart(rows)
        boards.append(Board(basis, facts[basis], sorted(rows, key=_place)))
    return sorted(boards, key=lambda board: board.basis.split[1] == "val")


def _row(cells: dict[tuple[int, int], StoredCell], folds: int) -> Row:
    """A seed that lacks a fold is unfinished. Outside predictions arrive a fold at a time."""
    some = next(iter(cells.values()))
    whole = [
        cells.get((seed, fold))
        or StoredCell(
            replace(some.entry, seed=seed, fold=fold), some.folder, {"status": "unfinished"}
        )
        for seed in sorted({seed for seed, _ in cells})
        for fold in range(folds)
    ]
    return Row(whole, some.entry.variant)


def _place(row: Row) -> tuple[Any, ...]:
    budget = row.entry.budget
    dice = -row.mean("dice") if row.by_seed else 0
    return budget == "all", "group" in budget, _amount(row), budget, bool(row.trouble), dice


def _amount(row: Row) -> float:
    """Not the mean number of labels, which for a budget in groups depends on the seeds."""
    return (
        int(row.entry.budget.split()[0])
        if "group" in row.entry.budget
        else row.cells[0].entry.labels
    )


def _tell_apart(rows: list[Row]) -> None:
    """Where runs gave one name to different things, add what differs to the rows' variants."""
    namesakes = defaultdict(list)
    for row in rows:
        namesakes[row.method, row.entry.budget].append(row)
    for same in (rows for rows in namesakes.values() if len(rows) > 1):
        settings = [dict(_settings(row)) for row in same]
        keys = [k for k in settings[0] if any(other.get(k) != settings[0][k] for other in settings)]
        shown = [describe({key: own.get(key) for key in keys}) for own in settings]
        for number, (row, text) in enumerate(zip(same, shown, strict=True), 1):
            version = f"version {number}" if shown.count(text) > 1 else ""
            row.variant = ", ".join(filter(None, (row.variant, text, version)))


def _settings(row: Row) -> Iterator[tuple[str, Any]]:
    settings = row.record.get("settings", {})
    yield "dataset", row.entry.dataset
    yield from settings.get("train", {}).items()
    for kind in ("model", "strategy"):
        yield from settings.get(kind, {}).get("options", {}).items()
