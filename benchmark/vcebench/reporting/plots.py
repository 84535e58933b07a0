"""The figures of a board."""

import functools
import io
import math
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from vcebench.analysis.boards import Board
from vcebench.analysis.comparisons import Verdicts
from vcebench.analysis.efficiency import all_labels_row, by_method
from vcebench.analysis.rows import Row
from vcebench.reporting.document import Picture

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Okabe and Ito's colours, safe for colour-blind readers. Markers repeat the distinction.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_MARKERS = "os^DvPX"
_MOST_DOTS = 24
_ALL_LABELS_LINE: dict[str, Any] = {"color": "#555555", "linestyle": "--", "linewidth": 1}
_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "text.parse_math": False,
    "text.usetex": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e8e8e8",
    "legend.frameon": False,
    "pdf.fonttype": 42,
    "svg.hashsalt": "vcebench",
}


def render(draw: Callable[["Figure"], None], file_format: str) -> bytes:
    import matplotlib  # Slow to import, and most reports draw nothing.
    from matplotlib.figure import Figure

    file = io.BytesIO()
    undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(file_format)
    with (
        matplotlib.rc_context(_STYLE),
        warnings.catch_warnings(action="ignore", category=UserWarning),
    ):
        figure = Figure(figsize=(6.8, 3.3), layout="constrained")
        draw(figure)
        figure.savefig(file, format=file_format, dpi=150, metadata=undated)
    return file.getvalue()


def score_picture(board: Board, verdicts: Verdicts) -> Picture:
    """Dice against budget where methods share several budgets, and otherwise a dot per row."""
    methods = by_method(board)
    # One method at several budgets among many at one is still a comparison of methods.
    if 2 * sum(len(rows) > 1 for rows in methods.values()) >= len(methods):
        shown = dict(list(methods.items())[: len(COLOURS)])
        caption = "Mean Dice against the number of labelled frames. Bands are ± SD over seeds."
        if len(shown) < len(methods):
            caption += f" The best {len(shown)} methods are drawn."
        draw = functools.partial(_draw_efficiency, board, shown)
        return Picture("Label efficiency", caption, functools.partial(render, draw))
    caption = "Mean Dice with its 95% interval. Ticks are single seeds."
    if verdicts.gains:
        caption += " Baselines are orange."
    first = board.ranked[0]
    reference = all_labels_row(board, first) if first.entry.budget != "all" else None
    if reference:
        caption += " The dashed line is the score with all labels."
    if len(board.ranked) > _MOST_DOTS:
        caption += f" The first {_MOST_DOTS} rows are drawn."
    draw = functools.partial(_draw_dots, board.ranked[:_MOST_DOTS], verdicts, reference)
    return Picture("Dice", caption, functools.partial(render, draw))


def _draw_efficiency(board: Board, methods: dict[str, list[Row]], figure: "Figure") -> None:
    axes = figure.subplots()
    legend = {}
    for (name, rows), colour, marker in zip(methods.items(), COLOURS, _MARKERS, strict=False):
        labels = [row.labels for row in rows]
        dice, spread = np.array([(row.mean("dice"), row.spread("dice")) for row in rows]).T
        (legend[name],) = axes.plot(labels, dice, color=colour, marker=marker, markersize=5)
        axes.fill_between(
            labels, dice - spread, dice + spread, color=colour, alpha=0.13, linewidth=0
        )
    if reference := all_labels_row(board, next(iter(methods.values()))[0]):
        line = axes.axhline(reference.mean("dice"), **_ALL_LABELS_LINE)
        legend[f"all labels: {reference.method}"] = line
    ticks = {rows[0].labels: rows[0].entry.budget for rows in board.ranked_by_budget()}
    axes.set(xscale="log", xlabel="Labelled frames", ylabel="Dice")
    axes.set_xticks(
        list(ticks), [t if t.isdecimal() else f"{t} ({x:.0f})" for x, t in ticks.items()]
    )
    axes.minorticks_off()
    add_legend(figure, legend)


def _draw_dots(
    rows: list[Row], verdicts: Verdicts, reference: Row | None, figure: "Figure"
) -> None:
    figure.set_figheight(0.8 + 0.27 * len(rows))
    axes = figure.subplots()
    for place, row in enumerate(rows):
        found, seeds = verdicts.intervals[row], row.scores("dice")
        colour = COLOURS[1] if row.entry.baseline and verdicts.gains else COLOURS[0]
        if not math.isnan(found.low):
            axes.hlines(
                place, max(found.low, 0), min(found.high, 1), color=colour, alpha=0.25, lw=5
            )
        axes.plot(seeds, [place] * len(seeds), "|", color=colour, markersize=9)
        axes.plot(found.mean, place, "o", color=colour, markersize=5)
    if reference:
        axes.axvline(reference.mean("dice"), **_ALL_LABELS_LINE)
    names = [f"{_short(row.method)} ({row.entry.budget})" for row in rows]
    axes.set_yticks(range(len(rows)), names)
    axes.set(xlabel="Dice", ylim=(len(rows) - 0.4, -0.6))


def add_legend(figure: "Figure", lines: dict[str, Any]) -> None:
    figure.legend(lines.values(), map(_short, lines), loc="outside lower center", ncols=2)


def _short(name: str) -> str:
    return name if len(name) <= 50 else f"{name[:49]}…"
