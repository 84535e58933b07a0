"""Sweeps: variants compete on the validation split, and only the winner meets the test split."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

from vcebench.analysis.rows import Row
from vcebench.planning.cells import Cell
from vcebench.store.results import Result


def families(cells: list[Cell]) -> list[list[Cell]]:
    """The swept cells, in sets that compete with each other."""
    found = defaultdict(list)
    for cell in cells:
        if cell.variant:
            labels = cell.dataset.label, cell.model.label, cell.strategy.label
            found[labels, cell.selection.budget].append(cell)
    return list(found.values())


def winners_on_test(cells: list[Cell], results: Mapping[str, Result]) -> list[Cell]:
    """For each finished family, the test cells of the variant with the best mean Dice."""
    chosen = []
    for family in families(cells):
        if any(results[cell.name].record.status not in ("ok", "failed") for cell in family):
            continue
        variants = defaultdict(list)
        for cell in family:
            variants[cell.variant].append(results[cell.name])
        rows = [Row(variants[variant], variant) for variant in sorted(variants)]
        if whole := [row for row in rows if not row.trouble]:
            best = max(whole, key=lambda row: row.mean("dice")).variant
            for cell in (cell for cell in family if cell.variant == best):
                chosen += replace(cell, split="test").on_every_test_set()
    return chosen
