"""The table of intervals and paired gains."""

import math

from vcebench.analysis.boards import Board
from vcebench.analysis.comparisons import Verdicts
from vcebench.analysis.rows import Row
from vcebench.analysis.statistics import LEVEL, Estimate
from vcebench.reporting.document import Table, Value
from vcebench.reporting.tables import MISSING, named_table, number


def differences_table(board: Board, verdicts: Verdicts) -> Table:
    header, note = ["Dice 95% CI"], "Intervals count both seeds and groups."
    if verdicts.gains:
        header += ["Gain", "Gain 95% CI"]
        note += f" Gain is Dice minus that of {_baseline_name(verdicts)}, paired by seed and group."
    if any(not math.isnan(gain.p) for gain in verdicts.gains.values()):
        header += ["p"]
        note += " p is Holm-corrected; the intervals are not."

    def values(row: Row) -> list[Value]:
        own, gain = verdicts.intervals[row], verdicts.gains.get(row, Estimate(math.nan))
        p = "<0.001" if gain.p < 0.001 else number(gain.p, ".3f").text
        return [
            _interval(max(own.low, 0), min(own.high, 1), ".2f"),
            number(gain.mean, "+.3f"),
            _interval(max(gain.low, -1), min(gain.high, 1), "+.3f"),
            Value(p, gain.p, bold=gain.p < LEVEL),
        ][: len(header)]

    return named_table("Uncertainty", board.ranked, header, values, note)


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
