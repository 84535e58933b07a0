"""Which differences on a board are real."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from vcebench.analysis.boards import Board
from vcebench.analysis.rows import Row
from vcebench.analysis.statistics import (
    FEWEST_GROUPS,
    FEWEST_SEEDS,
    LEVEL,
    Estimate,
    estimate,
    holm,
    seeds_to_settle,
    too_little_evidence,
    trails,
)
from vcebench.store.records import Entry, MetricColumn
from vcebench.suite.planned import Comparison

Pair = tuple[Row, Row]
"""A row, and the row that it is compared with."""


@dataclass(frozen=True)
class Verdicts:
    """What the statistics say of one metric on a board."""

    intervals: dict[Row, Estimate]
    baselines: dict[Row, Row]
    gains: dict[Row, Estimate]
    """Positive where better than the baseline. Holm's p is NaN where no test is made."""
    planned: dict[Pair, Estimate]
    """If the suite planned any comparison on this board, only these have a p."""
    seeds_needed: dict[Pair, float]
    """For each tested gain that is not significant. Infinite if it takes more groups."""
    tied: set[Row]
    """The rows that are not significantly worse than their budget's best, and the best itself."""
    no_winner: str
    """Why none is claimed."""


def judge(
    board: Board,
    metric: MetricColumn,
    baseline: Mapping[str, str],
    comparisons: Sequence[Comparison],
) -> Verdicts:
    """Test the planned `comparisons` or, if there are none, every row against its baseline."""
    rows = [row for row in board.ranked if not math.isnan(row.mean(metric.label))]
    intervals = {row: _interval(row, metric) for row in rows}
    candidates = [row for row in board.ranked if can_be_baseline(row.entry, baseline)]
    baselines = {row: base for row in rows if (base := _baseline_of(row, candidates, baseline))}
    planned = _planned_pairs(board.rows, comparisons)
    found = {pair: _gain(*pair, metric) for pair in planned or baselines.items()}
    # A planned comparison counts even if its row has failed.
    family = len(planned) or sum(not math.isnan(gain.p) for gain in found.values()) or len(found)
    tested = _corrected(found, family)
    gains = {
        row: tested.get((row, base)) or replace(_gain(row, base, metric), p=math.nan)
        for row, base in baselines.items()
    }
    seeds = max((len(row.by_seed) for row in rows), default=0)
    groups = len(rows[0].shares) if rows else 0
    needed = {
        pair: seeds_to_settle(gain.mean, gain.spread, family)
        if groups >= FEWEST_GROUPS
        else math.inf
        for pair, gain in tested.items()
        if gain.spread and gain.mean and not gain.p < LEVEL
    }
    no_winner = too_little_evidence(seeds, groups) if rows else ""
    budgets = ([row for row in same if row in intervals] for same in board.ranked_by_budget())
    tied = set() if no_winner else {row for same in budgets for row in _tied(same, metric)}
    return Verdicts(intervals, baselines, gains, tested if planned else {}, needed, tied, no_winner)


def _tied(rivals: list[Row], metric: MetricColumn) -> list[Row]:
    """Empty if the best stands alone."""
    rows = [
        row
        for row in rivals
        if len(row.by_seed) >= FEWEST_SEEDS and row.by_group(metric.label, row.by_seed) is not None
    ]
    rows.sort(key=lambda row: row.mean(metric.label), reverse=metric.higher_is_better)
    close = [row for row in rows[1:] if not trails(_gain(row, rows[0], metric), len(rows) - 1)]
    return [rows[0], *close] if close else []


def _planned_pairs(rows: list[Row], comparisons: Sequence[Comparison]) -> list[Pair]:
    pairs = (
        (
            row,
            _fairest(row, [other for other in rows if comparison.opposes(row.entry, other.entry)]),
        )
        for row in rows
        for comparison in comparisons
        if comparison.includes(row.entry)
    )
    return list(dict.fromkeys((row, other) for row, other in pairs if other))


def _interval(row: Row, metric: MetricColumn) -> Estimate:
    scores = row.by_group(metric.label, row.by_seed)
    return Estimate(row.mean(metric.label)) if scores is None else estimate(scores, row.shares)


def _gain(row: Row, other: Row, metric: MetricColumn) -> Estimate:
    """Paired over the seeds that both have."""
    sign = 1 if metric.higher_is_better else -1
    gap = sign * (row.mean(metric.label) - other.mean(metric.label))
    if row.trouble or other.trouble or math.isnan(gap):
        return Estimate(math.nan)
    seeds = sorted(row.by_seed.keys() & other.by_seed.keys())
    own, theirs = row.by_group(metric.label, seeds), other.by_group(metric.label, seeds)
    if own is None or theirs is None or own.shape != theirs.shape:
        return Estimate(gap)
    found = estimate(sign * (own - theirs), row.shares)
    return replace(found, p=math.nan) if too_little_evidence(*own.shape) else found


def _corrected(found: dict[Pair, Estimate], family: int) -> dict[Pair, Estimate]:
    tested = [pair for pair, difference in found.items() if not math.isnan(difference.p)]
    adjusted = holm([found[pair].p for pair in tested], family) if tested else []
    return found | {
        pair: replace(found[pair], p=p) for pair, p in zip(tested, adjusted, strict=True)
    }


def can_be_baseline(row: Entry, wanted: Mapping[str, str]) -> bool:
    named = all(getattr(row, axis) == value for axis, value in wanted.items())
    return named and ("strategy" in wanted or row.baseline or (row.outside and "model" in wanted))


def _baseline_of(row: Row, candidates: list[Row], wanted: Mapping[str, str]) -> Row | None:
    """An axis that the user did not name must match. An outside tool matches any model."""
    free = {"budget"} if row.entry.outside else {"model", "budget"}
    axes = free - wanted.keys()
    fitting = [
        c for c in candidates if all(getattr(c.entry, a) == getattr(row.entry, a) for a in axes)
    ]
    return None if row in fitting else _fairest(row, fitting)


def _fairest(row: Row, rivals: list[Row]) -> Row | None:
    """Of namesakes, the one that was trained in the same way; otherwise the strongest."""
    return max(rivals, key=lambda rival: rival.train == row.train, default=None)
