"""Where models go wrong: Dice by group, by lesion size and by class."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vcebench.analysis.boards import Board
from vcebench.analysis.pooling import frames_of
from vcebench.analysis.rows import Row
from vcebench.reporting.document import Table, Value
from vcebench.reporting.numbers import Shown, number
from vcebench.reporting.tables import named_table
from vcebench.scoring.aggregate import Columns

_MOST_GROUPS = 16
_SIZE_EDGES = (0.01, 0.05, 0.2)
_SIZE_NAMES = ("under 1%", "1–5%", "5–20%", "over 20%")


def breakdowns(board: Board, show_ids: bool, dice: Shown) -> Iterator[Table]:
    rows = {
        row: list(map(frames_of, row.cells_by_seed.values()))
        for row in board.ranked
        if row.has_frames
    }
    if not rows:
        return
    row, (frames, *_) = next(iter(rows.items()))
    names, shares = np.unique(frames["group"][frames["true"] > 0]), row.shares
    largest = np.argsort(-shares, kind="stable")[:_MOST_GROUPS]
    groups = {names[i]: names[i] if show_ids else f"G{rank}" for rank, i in enumerate(largest, 1)}
    unit = board.facts.unit
    counts = f"{unit.capitalize()}s are counted in brackets."
    note = f"The {len(groups)} largest of {len(names)} groups. " if len(groups) < len(names) else ""
    yield _table("Dice by group", rows, groups, lambda scores: scores["group"], note + counts)
    sizes = dict(enumerate(_SIZE_NAMES))
    note = f"Size is the lesion's share of its {unit}. {counts}"
    yield _table("Dice by lesion size", rows, sizes, _size_class, note)
    if len(board.facts.classes) > 2:
        classes = dict(enumerate(board.facts.classes))
        table = _table(
            "Dice by class", rows, classes, lambda scores: scores["class"], counts, dice.value
        )
        yield replace(table, kind="classes", shaded=False)


def _size_class(scores: Columns) -> NDArray[Any]:
    return np.digitize(scores["true"] / scores["pixels"], _SIZE_EDGES)


def _table(
    title: str,
    rows: dict[Row, list[Columns]],
    headings: dict[Any, str],
    key: Callable[[Columns], NDArray[Any]],
    note: str,
    written: Callable[[float], Value] = lambda dice: number(dice, ".2f"),
) -> Table:
    def dice(row: Row) -> dict[Any, NDArray[Any]]:
        """For each heading, Dice as seeds x frames."""
        seeds = rows[row]
        keys, present = key(seeds[0]), seeds[0]["true"] > 0
        values = np.array([scores["dice"] for scores in seeds])
        return {wanted: values[:, present & (keys == wanted)] for wanted in headings}

    counts = {k: found.shape[1] for k, found in dice(next(iter(rows))).items() if found.size}

    def values(row: Row) -> list[Value]:
        found = dice(row)
        return [written(float(found[wanted].mean())) for wanted in counts]

    header = [f"{headings[wanted]} ({count})" for wanted, count in counts.items()]
    table = named_table(title, list(rows), header, values, note)
    return replace(table, shaded=True)
