"""Sorting the cells of one or more runs into boards, within which rows may be ranked."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from vcebench.analysis.rows import Row
from vcebench.digests import digest
from vcebench.scoring.aggregate import SCORING_RULES
from vcebench.store.evaluations import SCORES
from vcebench.store.records import DataFacts, Evaluation, Scoring
from vcebench.store.results import Result
from vcebench.suite.sweeps import describe

Cells = dict[tuple[int, int], Result]
"""By seed and fold."""


class Basis(NamedTuple):
    """What rows must share to be ranked together."""

    data: str
    split: tuple[str, str]
    scoring: tuple[int, Scoring]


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
        best = ", best checkpoint on validation" * (self.basis.scoring[1].checkpoint == "best")
        return f"{names}{mark}, {split} split{best}"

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


def gather_boards(runs: Sequence[list[Result]]) -> list[Board]:
    """The order of the runs changes no number."""
    found: dict[Basis, dict[Any, list[Cells]]] = defaultdict(lambda: defaultdict(list))
    facts = {}
    for results in runs:
        own: dict[tuple[Basis, Any], Cells] = defaultdict(dict)
        for result in results:
            entry, data, rules = result.entry, result.facts, result.record.scoring_rules
            split = data.split_fingerprint, entry.split
            basis = Basis(
                data.fingerprint, split, (SCORING_RULES if rules is None else rules, entry.scoring)
            )
            facts[basis] = data
            names = entry.dataset, entry.model, entry.strategy, entry.variant, entry.row
            own[basis, names][entry.seed, entry.fold] = result
        for (basis, names), cells in own.items():
            found[basis][names].append(cells)
    boards = []
    for basis, by_row in found.items():
        merged = (cells for versions in by_row.values() for cells in _merged(versions))
        rows = [_row(cells, len(facts[basis].folds)) for cells in merged]
        _tell_apart(rows)
        boards.append(Board(basis, facts[basis], sorted(rows, key=_place)))
    return sorted(boards, key=lambda board: board.basis.split[1] == "val")


def _merged(versions: list[Cells]) -> list[Cells]:
    """A cell that two runs share counts once. Outside masks that differ are another row."""
    merged: list[Cells] = []
    for cells in sorted(versions, key=_content):
        if (target := next((one for one in merged if not _clash(one, cells)), None)) is None:
            merged.append(dict(cells))
        else:
            target |= {k: c for k, c in cells.items() if k not in target or not target[k].is_ok}
    return merged


def _clash(first: Cells, second: Cells) -> bool:
    pairs = ((first[key], second[key]) for key in first.keys() & second.keys())
    return any(
        a.entry.outside and a.is_ok and b.is_ok and a.scores_file != b.scores_file for a, b in pairs
    )


def _content(cells: Cells) -> str:
    """An order that favours neither the first run nor the better score."""
    return digest([dict(cells[key].record.files.get(SCORES) or {}) for key in sorted(cells)])


def _row(cells: Cells, folds: int) -> Row:
    """A seed that lacks a fold is unfinished. Outside predictions arrive a fold at a time."""
    some = next(iter(cells.values()))
    whole = [
        cells.get((seed, fold))
        or replace(
            some,
            entry=some.entry.model_copy(update={"seed": seed, "fold": fold}),
            record=Evaluation(),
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
        same.sort(key=lambda row: row.entry.row)
        settings = [dict(_settings(row)) for row in same]
        keys = [k for k in settings[0] if any(other.get(k) != settings[0][k] for other in settings)]
        shown = [describe({key: own.get(key) for key in keys}) for own in settings]
        for number, (row, text) in enumerate(zip(same, shown, strict=True), 1):
            version = f"version {number}" if shown.count(text) > 1 else ""
            row.variant = ", ".join(filter(None, (row.variant, text, version)))


def _settings(row: Row) -> Iterator[tuple[str, Any]]:
    yield "dataset", row.entry.dataset
    if settings := row.record.settings:
        for options in (settings.train, settings.model.options, settings.strategy.options):
            yield from options.items()
