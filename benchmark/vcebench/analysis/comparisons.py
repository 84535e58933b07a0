"""Which differences on a board are real."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

from vcebench.analysis.boards import Board
from vcebench.analysis.rows import Row
from vcebench.analysis.statistics import (
    FEWEST_SEEDS,
    LEVEL,
    Estimate,
    estimate,
    holm,
    too_little_evidence,
)


@dataclass(frozen=True)
class Verdicts:
    intervals: dict[Row, Estimate]
    baselines: dict[Row, Row]
    gains: dict[Row, Estimate]
    """Dice minus the baseline's, with Holm's p. It is NaN where there is too little evidence."""
    tied: set[Row]
    """The rows that cannot be told from their budget's best, which is among them."""
    no_winner: str
    """Why none is claimed."""


def judge(board: Board, baseline: Mapping[str, str]) -> Verdicts:
    rows = board.ranked
    intervals = {row: estimate(row.by_group[2], row.by_group[1]) for row in rows}
    candidates = [row for row in rows if _can_be_baseline(row, baseline)]
    baselines = {row: base for row in rows if (base := _baseline_of(row, candidates, baseline))}
    gains = _corrected({row: _difference(row, base) for row, base in baselines.items()})
    seeds = max((len(row.by_seed) for row in rows), default=0)
    no_winner = too_little_evidence(seeds, len(rows[0].by_group[0])) if rows else ""
    tested = [
        [r for r in same if len(r.by_seed) >= FEWEST_SEEDS] for same in board.ranked_by_budget()
    ]
    tied: set[Row] = set()
    for best, *others in [] if no_winner else filter(None, tested):
        # The best was picked after the fact, so every pair counts as a comparison.
        pairs = math.comb(len(others) + 1, 2)
        gaps = _corrected({row: _difference(row, best) for row in others}, pairs)
        close = [row for row, gap in gaps.items() if not gap.p < LEVEL]
        tied.update([best, *close] if close else [])
    return Verdicts(intervals, baselines, gains, tied, no_winner)


def _difference(row: Row, other: Row) -> Estimate:
    """Paired over the seeds that both have."""
    seeds = sorted(row.by_seed.keys() & other.by_seed.keys())
    if not seeds:
        return Estimate(row.mean("dice") - other.mean("dice"))
    own, theirs = (r.by_group[2][[list(r.by_seed).index(s) for s in seeds]] for r in (row, other))
    found = estimate(own - theirs, row.by_group[1])
    return replace(found, p=math.nan) if too_little_evidence(*own.shape) else found


def _corrected(found: dict[Row, Estimate], family: int = 0) -> dict[Row, Estimate]:
    tested = [row for row, difference in found.items() if not math.isnan(difference.p)]
    adjusted = holm([found[row].p for row in tested], family) if tested else []
    return found | {row: replace(found[row], p=p) for row, p in zip(tested, adjusted, strict=True)}


def _can_be_baseline(row: Row, wanted: Mapping[str, str]) -> bool:
    named = all(getattr(row.entry, axis) == value for axis, value in wanted.items())
    return named and ("strategy" in wanted or row.entry.baseline)


def _baseline_of(row: Row, candidates: list[Row], wanted: Mapping[str, str]) -> Row | None:
    """An axis that the user did not name must match. An outside tool matches any model."""
    free = {"budget"} if row.entry.outside else {"model", "budget"}
    axes = free - wanted.keys()
    fitting = [
        c for c in candidates if all(getattr(c.entry, a) == getattr(row.entry, a) for a in axes)
    ]
    if row in fitting:
        return None
    # From combined runs, the one that was trained in the same way; otherwise the strongest.
    return max(fitting, key=lambda candidate: candidate.train == row.train, default=None)
