"""The leaderboard, and the naming of rows that other tables share."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

from vcebench.analysis.boards import Board
from vcebench.analysis.comparisons import Verdicts
from vcebench.analysis.rows import Row
from vcebench.analysis.statistics import FEWEST_SEEDS
from vcebench.reporting.document import Table, Value

MISSING = "–"
# Metric: its heading, its decimals, and whether the best is the highest.
_METRICS = {
    "dice": ("Dice", 3, True),
    "miou": ("mIoU", 3, True),
    "sensitivity": ("Sens.", 3, True),
    "precision": ("Prec.", 3, True),
    "hd": ("HD", 1, False),
    "hd95": ("HD95", 1, False),
    "missed": ("Missed", 1, False),
    "false_alarm_rate": ("False alarms", 3, False),
}


def number(value: float, style: str) -> Value:
    return Value(MISSING if math.isnan(value) else format(value, style).replace("-", "−"), value)


def named_table(
    title: str,
    rows: Sequence[Row],
    header: list[str],
    values: Callable[[Row], list[Value]],
    note: str = "",
) -> Table:
    """A table whose lines begin with each row's budget and method."""
    names = ["Labels", "Model", "Strategy"]
    if any(row.variant for row in rows):
        names.append("Variant")
    lines = [[*_names(row)[: len(names)], *values(row)] for row in rows]
    return Table(title, names + header, lines, len(names), note)


def scores_table(board: Board, verdicts: Verdicts) -> Table:
    negatives = any(not math.isnan(row.mean("false_alarm_rate")) for row in board.rows)
    metrics = [name for name in _METRICS if negatives or name != "false_alarm_rate"]
    best = {
        (row, metric)
        for rows in board.ranked_by_budget()
        for metric in metrics
        for row in _best_of(rows, metric)
    }
    troubled = any(row.trouble for row in board.rows)

    def score(row: Row, metric: str) -> Value:
        style = f".{_METRICS[metric][1]}f"
        return replace(
            number(row.mean(metric), style),
            spread=format(row.spread(metric), style) if len(row.by_seed) > 1 else "",
            mark="≈" if metric == "dice" and row in verdicts.tied else "",
            bold=(row, metric) in best,
        )

    def values(row: Row) -> list[Value]:
        scores = [score(row, metric) for metric in metrics]
        return (
            [Value(f"{row.trouble}; unranked" if row.trouble else "ok"), *scores]
            if troubled
            else scores
        )

    headings = [_METRICS[metric][0] for metric in metrics]
    header = ["Status", *headings] if troubled else headings
    return named_table("Leaderboard", board.rows, header, values, _legend(board, verdicts))


def _names(row: Row) -> list[Value]:
    mark = "‡" if row.entry.outside else "†" if row.pretrained else ""
    model, strategy = Value(row.entry.model, mark=mark), Value(row.entry.strategy or MISSING)
    return [Value(row.entry.budget, row.labels), model, strategy, Value(row.variant)]


def _best_of(rows: list[Row], metric: str) -> list[Row]:
    """No row is best if all are equal, or if there is only one."""
    top = (max if _METRICS[metric][2] else min)(row.mean(metric) for row in rows)
    found = [row for row in rows if row.mean(metric) == top]
    return found if len(found) < len(rows) else []


def _legend(board: Board, verdicts: Verdicts) -> str:
    seeds = sorted({len(row.by_seed) for row in board.ranked})
    span = " to ".join(map(str, dict.fromkeys(seeds[:1] + seeds[-1:])))
    some_untested = not verdicts.no_winner and min(seeds, default=FEWEST_SEEDS) < FEWEST_SEEDS
    applies = {
        "One seed, so no spread.": seeds == [1],
        f"Mean ± SD over {span} seeds.": max(seeds, default=0) > 1,
        "Bold is the best mean at each budget. Distances are in pixels.": True,
        f"No winner is claimed: {verdicts.no_winner}.": verdicts.no_winner,
        f"No claim is made for rows with under {FEWEST_SEEDS} seeds.": some_untested,
        "≈ Tied: cannot be told from the best at that budget.": verdicts.tied,
        "† Pretrained.": any(row.pretrained for row in board.rows),
        "‡ Outside predictions: the training was not checked.": any(
            r.entry.outside for r in board.rows
        ),
    }
    return " ".join(sentence for sentence, shown in applies.items() if shown)
