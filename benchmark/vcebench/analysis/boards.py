"""Sorting the cells of one or more runs into boards, within which rows may be ranked."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from vcebench.analysis.merging import Cells, merged_rows
from vcebench.analysis.namesakes import tell_apart
from vcebench.analysis.rows import Row
from vcebench.digests import digest
from vcebench.scoring.aggregate import SCORING_RULES
from vcebench.store.records import DataFacts, Entry, Scoring
from vcebench.store.results import Result

LabelledDigests = dict[tuple[str, int, int], str]
"""A digest of the labelled frames at each budget, fold and seed."""


class Basis(NamedTuple):
    """What rows must share to be ranked together, besides the frames that score them."""

    data: str
    split: tuple[str, str]
    scoring: tuple[int, Scoring]
    labelled_frames: int = 0
    """Tells apart the runs that labelled other frames at the same budget, fold and seed."""

    @classmethod
    def of(cls, entry: Entry, trained_on: DataFacts, rules: int | None = None) -> "Basis":
        split = trained_on.split_fingerprint, entry.split
        scoring = SCORING_RULES if rules is None else rules, entry.scoring
        return cls(trained_on.fingerprint, split, scoring)

    def differences_from(self, other: "Basis") -> list[str]:
        pairs = zip(self._fields, self, other, strict=True)
        return [field.replace("_", " ") for field, own, theirs in pairs if own != theirs]


@dataclass(frozen=True)
class Board:
    """The rows of one basis on one test set."""

    basis: Basis
    trained_on: DataFacts
    facts: DataFacts
    """Of the test set, which is `trained_on` unless it is a further one."""
    rows: list[Row]
    """By budget, and within one by Dice."""

    @property
    def title(self) -> str:
        names = " + ".join(dict.fromkeys(row.entry.dataset for row in self.rows))
        split = "validation" if self.basis.split[1] == "val" else "test"
        mark = " (synthetic data)" if self.trained_on.synthetic else ""
        scoring = self.basis.scoring[1]
        best = ", best checkpoint on validation" * (scoring.checkpoint == "best")
        size = f", scored at {scoring.size} px" * bool(scoring.size)
        return f"{names}{mark}, {split} split{best}{size}{', averaged over flips' * scoring.flips}"

    @property
    def test_set(self) -> str:
        return self.rows[0].entry.tested_on or self.rows[0].entry.dataset

    @property
    def ranked(self) -> list[Row]:
        return [row for row in self.rows if not row.trouble]

    def ranked_by_budget(self) -> list[list[Row]]:
        budgets = defaultdict(list)
        for row in self.ranked:
            budgets[row.entry.budget].append(row)
        return list(budgets.values())

    def on_reserved_groups(self) -> "Board":
        """Its rows in the same order, scored on the groups of the dataset's own test split."""
        rows = [replace(row, only_groups=self.facts.reserved) for row in self.rows]
        return replace(self, rows=rows)


def gather_boards(runs: Sequence[list[Result]]) -> list[list[Board]]:
    """For each basis, a board per test set. The order of the runs changes no number."""
    found: dict[Basis, list[list[Result]]] = defaultdict(list)
    trained_on = {}
    for results in runs:
        homes = {r.entry.dataset: r.facts for r in results if not r.entry.tested_on}
        own = defaultdict(list)
        for result in results:
            home = homes.get(result.entry.dataset, result.facts)
            own[basis := Basis.of(result.entry, home, result.record.scoring_rules)].append(result)
            trained_on[basis] = home
        for basis, part in own.items():
            found[basis].append(part)
    gathered = [
        _boards(basis._replace(labelled_frames=number), trained_on[basis], alike)
        for basis, parts in found.items()
        for number, alike in enumerate(_labelled_alike(parts))
    ]
    return sorted(gathered, key=lambda boards: boards[0].basis.split[1] == "val")


def labelled_in(entries: Iterable[Entry]) -> LabelledDigests:
    return {(e.budget, e.fold, e.seed): e.labelled for e in entries if e.labelled}


def agree(first: LabelledDigests, second: LabelledDigests) -> bool:
    return all(first[key] == second[key] for key in first.keys() & second.keys())


def _labelled_alike(parts: list[list[Result]]) -> list[list[list[Result]]]:
    labelled = [labelled_in(result.entry for result in part) for part in parts]
    sets: list[list[int]] = []
    for index in sorted(range(len(parts)), key=lambda i: digest(sorted(labelled[i].items()))):
        fitting = [s for s in sets if all(agree(labelled[index], labelled[other]) for other in s)]
        fitting[0].append(index) if fitting else sets.append([index])
    return [[parts[index] for index in one] for one in sorted(map(sorted, sets))]


def _boards(basis: Basis, trained_on: DataFacts, parts: list[list[Result]]) -> list[Board]:
    versions: dict[Any, dict[int, Cells]] = defaultdict(lambda: defaultdict(dict))
    for number, part in enumerate(parts):
        for result in part:
            e = result.entry
            names = e.data, e.dataset, e.model, e.strategy, e.variant, e.row
            versions[names][number][e.seed, e.fold] = result
    rows = [
        replace(row, place=place)
        for place, found in enumerate(versions.values())
        for row in merged_rows(found.values(), len(trained_on.folds))
    ]
    tell_apart(rows)
    by_test_set = defaultdict(list)
    for row in rows:
        by_test_set[row.entry.data].append(row)
    return [
        Board(basis, trained_on, same[0].cells[0].facts, sorted(same, key=_rank))
        for same in by_test_set.values()
    ]


def budget_order(row: Row) -> tuple[Any, ...]:
    """Not by the mean number of labels, which for a budget in groups depends on the seeds."""
    budget = row.entry.budget
    groups = re.fullmatch(r"(\d+) groups?", budget)
    return budget == "all", bool(groups), int(groups[1]) if groups else row.entry.labels, budget


def _rank(row: Row) -> tuple[Any, ...]:
    return budget_order(row), bool(row.trouble), -row.mean("dice") if row.by_seed else 0
