"""The tables of intervals and paired gains, and of what would settle them."""

import math
from collections.abc import Mapping
from dataclasses import replace

from vcebench.analysis.boards import Board
from vcebench.analysis.comparisons import Pair, Verdicts
from vcebench.analysis.rows import Row
from vcebench.analysis.statistics import LEVEL, MOST_SEEDS, Estimate
from vcebench.reporting.document import Table, Value
from vcebench.reporting.tables import MISSING, named_table, number


def differences_table(board: Board, verdicts: Verdicts) -> Table:
    header, note = ["Dice 95% CI"], "Intervals count both seeds and groups."
    if verdicts.gains:
        header += ["Gain", "Gain 95% CI"]
        note += f" Gain is Dice minus that of {_baseline_name(verdicts)}, paired by seed and group."
    if not verdicts.planned and any(not math.isnan(gain.p) for gain in verdicts.gains.values()):
        header += ["p"]
        note += " p is Holm-corrected; the intervals are not."

    def values(row: Row) -> list[Value]:
        own, gain = verdicts.intervals[row], verdicts.gains.get(row, Estimate(math.nan))
        return [
            _interval(max(own.low, 0), min(own.high, 1), ".2f"),
            number(gain.mean, "+.3f"),
            _gain_interval(gain),
            _p(gain),
        ][: len(header)]

    return named_table("Uncertainty", board.ranked, header, values, note)


def planned_table(verdicts: Verdicts) -> Table:
    """The comparisons that the suite named."""
    lines = {
        pair: [_against(*pair), number(gain.mean, "+.3f"), _p(gain), _gain_interval(gain)]
        for pair, gain in verdicts.planned.items()
    }
    note = "p is Holm-corrected for these alone; the intervals are not. No other gain is tested."
    return _pairs_table("Planned comparisons", ["Against", "Gain", "p", "Gain 95% CI"], lines, note)


def unsettled_table(verdicts: Verdicts) -> Table:
    """What it would take to settle each gain that is not significant."""
    header = ["Against", "Needs"] if verdicts.planned else ["Needs"]
    lines = {
        pair: [_against(*pair), _needs(seeds)][-len(header) :]
        for pair, seeds in verdicts.seeds_needed.items()
    }
    note = "These gains are not significant. Seeds are in all, if gain and spread stay as measured."
    if math.inf in verdicts.seeds_needed.values():
        note += " Where it needs more test groups, no number of seeds would do."
    return _pairs_table("Unsettled gains", header, lines, note)


def _pairs_table(
    title: str, header: list[str], lines: Mapping[Pair, list[Value]], note: str
) -> Table:
    values = iter(lines.values())  # A row may be in several pairs.
    table = named_table(title, [row for row, _ in lines], header, lambda _: next(values), note)
    return replace(table, names=table.names + header.count("Against"))


def _against(row: Row, other: Row) -> Value:
    """Names only what differs."""
    own, theirs = (
        (r.entry.model, r.entry.strategy, r.variant, f"{r.entry.budget} labels")
        for r in (row, other)
    )
    return Value(", ".join(b for a, b in zip(own, theirs, strict=True) if b and a != b))


def _needs(seeds: float) -> Value:
    if math.isinf(seeds):
        return Value("more test groups", 2 * MOST_SEEDS)
    return Value(
        f"over {MOST_SEEDS} seeds" if seeds > MOST_SEEDS else f"about {seeds:g} seeds", seeds
    )


def _p(gain: Estimate) -> Value:
    text = "<0.001" if gain.p < 0.001 else number(gain.p, ".3f").text
    return Value(text, gain.p, bold=gain.p < LEVEL)


def _gain_interval(gain: Estimate) -> Value:
    return _interval(max(gain.low, -1), min(gain.high, 1), "+.3f")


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
