"""The tables of intervals and paired gains, and of what would settle them."""

import math
from collections.abc import Mapping
from dataclasses import replace

from vcebench.analysis.boards import Board
from vcebench.analysis.comparisons import Pair, Verdicts
from vcebench.analysis.rows import Row
from vcebench.analysis.statistics import LEVEL, MOST_SEEDS, Estimate
from vcebench.reporting.document import Table, Value
from vcebench.reporting.numbers import MISSING, Shown, number
from vcebench.reporting.tables import named_table
from vcebench.suite.budget import in_words


def uncertainty_tables(board: Board, verdicts: Verdicts, metric: Shown) -> list[Table]:
    tables = [_planned_table(verdicts, metric), _unsettled_table(verdicts, metric)]
    if verdicts.gains or any(len(row.by_seed) > 1 for row in verdicts.intervals):
        tables.insert(0, differences_table(board, verdicts, metric))
    suffix = "" if metric.label == "dice" else f": {metric.name}"
    return [replace(table, title=table.title + suffix) for table in tables]


def differences_table(board: Board, verdicts: Verdicts, metric: Shown) -> Table:
    """Each row's interval, and its gain over its baseline."""
    header, note = [f"{metric.heading} 95% CI"], "Intervals count both seeds and groups."
    if verdicts.gains:
        header += ["Gain", "Gain 95% CI"]
        how = "{} minus that of {}" if metric.column.higher_is_better else "how far {} is below {}"
        note += f" Gain is {how.format(metric.name, baseline_name(verdicts))},"
        note += " paired by seed and group."
    if not verdicts.planned and any(not math.isnan(gain.p) for gain in verdicts.gains.values()):
        header += ["p"]
        note += " p is Holm-corrected; the intervals are not."

    def values(row: Row) -> list[Value]:
        own, gain = (of.get(row, Estimate(math.nan)) for of in (verdicts.intervals, verdicts.gains))
        return [
            _interval(own, replace(metric, decimals=max(metric.decimals - 1, 1))),
            metric.value(gain.mean, "+"),
            _gain_interval(gain, metric),
            _p(gain),
        ][: len(header)]

    return named_table("Uncertainty", board.ranked, header, values, note, "uncertainty")


def _planned_table(verdicts: Verdicts, metric: Shown) -> Table:
    """The comparisons that the suite named."""
    lines = {
        pair: [
            _against(*pair),
            metric.value(gain.mean, "+"),
            _p(gain),
            _gain_interval(gain, metric),
        ]
        for pair, gain in verdicts.planned.items()
    }
    note = "p is Holm-corrected for these alone; the intervals are not. No other gain is tested."
    note += " A gain is a fall, since lower is better." * (not metric.column.higher_is_better)
    header = ["Against", "Gain", "p", "Gain 95% CI"]
    return _pairs_table("Planned comparisons", header, lines, note, "planned")


def _unsettled_table(verdicts: Verdicts, metric: Shown) -> Table:
    """What it would take to settle each gain that is not significant."""
    header = ["Against"] * bool(verdicts.planned) + ["Gain", "Needs"]
    lines = {}
    for pair, seeds in verdicts.seeds_needed.items():
        gain = verdicts.planned.get(pair) or verdicts.gains[pair[0]]
        lines[pair] = [_against(*pair), metric.value(gain.mean, "+"), _needs(seeds)][-len(header) :]
    note = "These gains are not significant. Seeds are in all, if gain and spread stay as measured."
    if math.inf in verdicts.seeds_needed.values():
        note += " Where it needs more test groups, no number of seeds would do."
    return _pairs_table("Unsettled gains", header, lines, note, "unsettled")


def _pairs_table(
    title: str, header: list[str], lines: Mapping[Pair, list[Value]], note: str, kind: str
) -> Table:
    values = iter(lines.values())  # A row may be in several pairs.
    rows = [row for row, _ in lines]
    table = named_table(title, rows, header, lambda _: next(values), note, kind)
    return replace(table, names=table.names + header.count("Against"))


def _against(row: Row, other: Row) -> Value:
    """Names only what differs."""
    own, theirs = (
        (r.entry.model, r.entry.strategy, r.variant, in_words(r.entry.budget)) for r in (row, other)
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


def _gain_interval(gain: Estimate, metric: Shown) -> Value:
    reach = metric.limits[1] - metric.limits[0]
    return _interval(gain, replace(metric, limits=(-reach, reach)), "+")


def _interval(found: Estimate, metric: Shown, sign: str = "") -> Value:
    low, high = max(found.low, metric.limits[0]), min(found.high, metric.limits[1])
    text = f"[{metric.value(low, sign)}, {metric.value(high, sign)}]"
    return Value(MISSING if math.isnan(low) else text, low)


def baseline_name(verdicts: Verdicts) -> str:
    bases = list(verdicts.baselines.values())
    if len(set(bases)) == 1:
        return f"{bases[0].method} with {in_words(bases[0].entry.budget)}"
    pairs = [(row.entry, base.entry) for row, base in verdicts.baselines.items()]
    first = bases[0].entry
    model = (
        "the same model" if all(a.model == b.model or a.outside for a, b in pairs) else first.model
    )
    same_budget = all(a.budget == b.budget for a, b in pairs)
    budget = "the same budget" if same_budget else in_words(first.budget)
    if first.outside:
        return f"{first.model} with {budget}"
    return f"{first.strategy} with {model} and {budget}"
