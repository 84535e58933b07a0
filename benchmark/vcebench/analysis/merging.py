"""One row from the cells that several runs have of it."""

from collections.abc import Iterable
from dataclasses import replace

from vcebench.analysis.pooling import PublishedResult
from vcebench.analysis.rows import Row
from vcebench.digests import digest
from vcebench.store.evaluations import SCORES
from vcebench.store.records import Evaluation
from vcebench.store.results import Result

Cells = dict[tuple[int, int], Result]
"""By seed and fold."""


def merged_rows(versions: Iterable[Cells], folds: int) -> list[Row]:
    """A cell that two runs share counts once. Outside masks that differ are another row."""
    merged: list[Cells] = []
    versions = list(versions)
    for cells in sorted(versions, key=_precedence) if len(versions) > 1 else versions:
        if (target := next((one for one in merged if not _clash(one, cells)), None)) is None:
            merged.append(dict(cells))
        else:
            target |= {k: c for k, c in cells.items() if k not in target or not target[k].is_ok}
    return [_row(cells, folds) for cells in merged]


def _clash(first: Cells, second: Cells) -> bool:
    pairs = ((first[key], second[key]) for key in first.keys() & second.keys())
    return any(a.entry.outside and a.is_ok and b.is_ok and _stamp(a) != _stamp(b) for a, b in pairs)


def _stamp(cell: Result) -> dict[str, object]:
    return dict(cell.record.files.get(SCORES) or {})


def _precedence(cells: Cells) -> tuple[int, bool, str]:
    """Those that hold more come first. It favours neither the first run nor the better score."""
    some = next(iter(cells.values()))
    measured = sum(score is not None and score == score for score in some.scores.values())
    content = [(_stamp(cells[key]), cells[key].record.scores) for key in sorted(cells)]
    return -measured, isinstance(some, PublishedResult), digest(content)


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
