"""The figures of how a board's rows trained."""

import functools
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from vcebench.analysis.boards import Board
from vcebench.analysis.rows import Row
from vcebench.reporting.document import Picture
from vcebench.reporting.plots import COLOURS, add_legend, render
from vcebench.suite.budget import in_words

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_TITLES = {
    "loss": "Loss",
    "val_dice": "Validation Dice",
    "pseudo_foreground": "Foreground share of pseudo-labels",
}


def curve_pictures(board: Board) -> Iterator[Picture]:
    """For the fewest labels, and for every other budget that was validated."""
    trained = (
        [row for row in same if row.record.training and row.has_frames]
        for same in board.ranked_by_budget()
    )
    for index, rows in enumerate(filter(None, trained)):
        if index and not any(row.train.get("validations") for row in rows):
            continue
        caption = (
            f"Means over seeds, with {in_words(rows[0].entry.budget)}. Losses differ by strategy, "
            "so compare shapes. A foreground share that runs to 0 or 1 is a collapse."
        )
        caption += f" The best {len(COLOURS)} rows are drawn." * (len(rows) > len(COLOURS))
        draw = functools.partial(_draw, rows[: len(COLOURS)])
        yield Picture("Training curves", caption, functools.partial(render, draw))


def _draw(rows: list[Row], figure: "Figure") -> None:
    curves = [[cell.folder.curve(cell.record) for cell in row.cells] for row in rows]
    logged = [name for name in _TITLES if any(name in cell for cells in curves for cell in cells)]
    legend = {}
    for name, axes in zip(logged, figure.subplots(1, len(logged), squeeze=False)[0], strict=True):
        axes.set(xlabel="Step", ylabel=_TITLES[name])
        for row, cells, colour in zip(rows, curves, COLOURS, strict=False):
            if values := [cell[name] for cell in cells if name in cell]:
                mean = np.mean(values, axis=0)
                points = cells[0]["step"][~np.isnan(mean)], mean[~np.isnan(mean)]
                marker = "." if name == "val_dice" else ""
                (legend[row.method],) = axes.plot(*points, color=colour, lw=1.2, marker=marker)
    add_legend(figure, legend)
