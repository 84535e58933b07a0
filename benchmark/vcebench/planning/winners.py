"""Sweeps: variants compete on the validation split, and only the winner meets the test split."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from vcebench.planning.cells import Cell


def families(cells: list[Cell]) -> list[list[Cell]]:
    """The swept cells, in sets that compete with each other."""
    found = defaultdict(list)
    for cell in cells:
        if cell.variant:
            labels = cell.dataset.label, cell.model.label, cell.strategy.label
            found[labels, cell.budget].append(cell)
    return list(found.values())


def winners_on_test(cells: list[Cell], out: Path) -> list[Cell]:
    """For each finished family, the test cells of the variant with the best mean Dice."""
    chosen = []
    for family in families(cells):
        records = defaultdict(list)
        for cell in family:
            records[cell.variant].append(cell.folder(out).record())
        statuses = {name: {r["status"] for r in found} for name, found in records.items()}
        whole = [name for name in sorted(records) if statuses[name] == {"ok"}]
        if whole and not any("unfinished" in found for found in statuses.values()):
            best = max(whole, key=lambda name: fmean(r["scores"]["dice"] for r in records[name]))
            chosen += [replace(cell, split="test") for cell in family if cell.variant == best]
    return chosen
