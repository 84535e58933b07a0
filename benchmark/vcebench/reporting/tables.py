"""The tables of a board."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from vcebench.reporting.boards import Board
from vcebench.reporting.comparisons import Verdicts
from vcebench.reporting.document import Table, Value
from vcebench.reporting.efficiency import NEARLY, all_labels_row, by_method, smallest_sufficient
from vcebench.reporting.rows import Row
from vcebench.scoring.statistics import FEWEST_SEEDS, LEVEL, Estimate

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
    names = ["Labels", "Model", "Strategy"] + ["Variant"] * any(row.variant for row in rows)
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

    def values(row: Row) -> list[Value]:
        status = [Value(f"{row.trouble}; unranked" if row.trouble else "ok")] * troubled
        return status + [
            Value(
                number(row.mean(metric), style := f".{_METRICS[metric][1]}f").text,
                row.mean(metric),
                spread=format(row.spread(metric), style) if len(row.by_seed) > 1 else "",
                mark="≈" if metric == "dice" and row in verdicts.tied else "",
                bold=(row, metric) in best,
            )
            for metric in metrics
        ]

    header = ["Status"] * troubled + [_METRICS[metric][0] for metric in metrics]
    return named_table("Leaderboard", board.rows, header, values, _legend(board, verdicts))


def differences_table(board: Board, verdicts: Verdicts) -> Table:
    tested = any(not math.isnan(gain.p) for gain in verdicts.gains.values())

    def values(row: Row) -> list[Value]:
        own, gain = verdicts.intervals[row], verdicts.gains.get(row, Estimate(math.nan))
        p = Value(
            "<0.001" if gain.p < 0.001 else number(gain.p, ".3f").text, gain.p, bold=gain.p < LEVEL
        )
        interval = _interval(max(own.low, 0), min(own.high, 1), ".2f")
        change = [
            number(gain.mean, "+.3f"),
            _interval(max(gain.low, -1), min(gain.high, 1), "+.3f"),
        ]
        return [interval] + change * bool(verdicts.gains) + [p] * tested

    header = ["Dice 95% CI"] + ["Gain", "Gain 95% CI"] * bool(verdicts.gains) + ["p"] * tested
    note = "Intervals count both seeds and groups."
    if verdicts.gains:
        note += f" Gain is Dice minus that of {_baseline_name(verdicts)}, paired by seed and group."
    note += " p is Holm-corrected; the intervals are not." * tested
    return named_table("Uncertainty", board.ranked, header, values, note)


def efficiency_table(board: Board) -> Table:
    lines = []
    for method, rows in by_method(board).items():
        reference = all_labels_row(board, rows[0])
        if reference and rows[0].entry.budget != "all":
            enough = smallest_sufficient(rows, reference)
            needed = Value(enough.entry.budget, enough.labels) if enough else Value("not reached")
            lines.append([Value(method), number(reference.mean("dice"), ".3f"), needed])
    note = f"The smallest budget whose mean Dice reaches {NEARLY:.0%} of the all-labels score."
    return Table("Labels needed", ["Method", "All-labels Dice", "Labels needed"], lines, 1, note)


def cost_table(board: Board) -> Table:
    columns = {
        "Params (M)": ("parameters", 1e6, ".2f"),
        "Training (s)": ("train_seconds", 1, ".0f"),
        "Memory (MB)": ("peak_memory_mb", 1, ".0f"),
        "Frames/s": ("frames_per_second", 1, ".0f"),
    }
    lines = [
        [Value(method)]
        + [
            number(float(np.mean([r.cost(k) for r in rows])) / unit, f)
            for k, unit, f in columns.values()
        ]
        for method, rows in by_method(board).items()
        if not rows[0].entry.outside
    ]
    note = "Means per cell. Memory is the peak in training; frames a second is for inference."
    return Table("Cost", ["Method", *columns], lines, 1, note)


def _names(row: Row) -> list[Value]:
    mark = "‡" if row.entry.outside else "†" if row.pretrained else ""
    model, strategy = Value(row.entry.model, mark=mark), Value(row.entry.strategy or MISSING)
    return [Value(row.entry.budget, row.labels), model, strategy, Value(row.variant)]


def _best_of(rows: list[Row], metric: str) -> list[Row]:
    """No row is best if all are equal, or if there is only one."""
    top = (max if _METRICS[metric][2] else min)(row.mean(metric) for row in rows)
    found = [row for row in rows if row.mean(metric) == top]
    return found if len(found) < len(rows) else []


def _interval(low: float, high: float, style: str) -> Value:
    text = f"[{number(low, style)}, {number(high, style)}]"
    return Value(MISSING if math.isnan(low) else text, low)


def _baseline_name(verdicts: Verdicts) -> str:
    bases = list(verdicts.baselines.values())
    if len(set(bases)) == 1:
        return f"{bases[0].method} with {bases[0].entry.budget} labels"
    pairs = [(row.entry, base.entry) for row, base in verdicts.baselines.items()]
    model = (
        "the same model"
        if all(a.model == b.model or a.outside for a, b in pairs)
        else bases[0].entry.model
    )
    same_budget = all(a.budget == b.budget for a, b in pairs)
    budget = "the same budget" if same_budget else f"{bases[0].entry.budget} labels"
    return f"{bases[0].entry.strategy or 'the baseline'} with {model} and {budget}"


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
