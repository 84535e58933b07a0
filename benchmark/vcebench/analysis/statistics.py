"""Intervals and tests that count both sources of variance: seeds, and groups of frames."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import special

Floats = NDArray[np.float64]
LEVEL = 0.05
FEWEST_SEEDS = 3
FEWEST_GROUPS = 10
MOST_SEEDS = 100
_RESAMPLES = 2000
_P_GRID = np.r_[np.geomspace(1, LEVEL, 40), np.geomspace(0.8 * LEVEL, 1e-9, 60)]


@dataclass(frozen=True)
class Spread:
    """The variance of a mean over seeds and groups, by source."""

    seeds: int
    groups: float
    """Their effective number: a few large groups say little, however many small ones join them."""
    over_seeds: float
    over_groups: float
    shared: float
    """Seed-by-group noise, which lies in both variances."""

    def margin(self, level: Floats | float, seeds: Floats | None = None) -> Floats:
        """Half the two-sided interval's width, with this run's seeds or with `seeds` of them."""
        count = self.seeds if seeds is None else seeds
        # Each variance gets its own t quantile (Banerjee): Welch's pooled one covers too seldom.
        # So does taking the shared noise from the seeds' variance, which has too few degrees.
        of_seeds = special.stdtrit(count - 1, level / 2) ** 2 * self.over_seeds * self.seeds / count
        of_groups = special.stdtrit(max(self.groups - 1, 1), level / 2) ** 2
        return np.asarray(np.sqrt(of_seeds + of_groups * max(self.over_groups - self.shared, 0)))


@dataclass(frozen=True)
class Estimate:
    """With a single seed or a single group there is no spread, and the interval and p are NaN."""

    mean: float
    low: float = math.nan
    high: float = math.nan
    p: float = math.nan
    """Two-sided, against a true mean of zero."""
    spread: Spread | None = None

    @classmethod
    def within(cls, mean: float, spread: Spread) -> "Estimate":
        """p is the level at which the interval just reaches zero."""
        margin, *margins = spread.margin(np.r_[LEVEL, _P_GRID]).tolist()
        p = math.exp(np.interp(abs(mean), margins, np.log(_P_GRID))) if abs(mean) > 1e-12 else 1.0
        return cls(mean, mean - margin, mean + margin, p, spread)


def estimate(scores: Floats, shares: Floats) -> Estimate:
    """`scores` is seeds x groups, of means or paired differences. The groups' shares sum to 1."""
    by_seed = scores @ shares
    mean, seeds = float(by_seed.mean()), len(by_seed)
    if min(scores.shape) < 2:
        return Estimate(mean)
    groups, by_group = 1 / np.square(shares).sum(), scores.mean(axis=0)
    deviations = np.vstack([by_group, scores - by_group]) @ _resamples(
        shares.astype(float).tobytes()
    )
    over_groups, *residuals = np.square(deviations).sum(axis=1) * groups / (groups - 1)
    shared = sum(residuals) / (seeds * (seeds - 1))
    spread = Spread(seeds, groups, by_seed.var(ddof=1) / seeds, over_groups, shared)
    return Estimate.within(mean, spread)


def trails(gap: Estimate, rivals: int) -> bool:
    """Whether a row is worse than the best. `gap` is the row minus the best.

    The true best is lost only if a rival seems to beat it, so the test is one-sided, and is
    corrected for the rivals rather than for every pair.
    """
    return gap.mean < 0 and gap.p / 2 < LEVEL / rivals


def seeds_to_settle(gain: float, spread: Spread, family: int) -> float:
    """The seeds, in all, that would make this gain significant among `family` comparisons.

    That is if gain and spread stay as measured. Infinite if only more groups can do it, and
    `MOST_SEEDS + 1` for any number above `MOST_SEEDS`.
    """
    counts = np.r_[max(spread.seeds, FEWEST_SEEDS) : MOST_SEEDS + 1, 1e12]
    enough = counts[spread.margin(LEVEL / family, counts) < abs(gain)]
    return min(float(enough[0]), MOST_SEEDS + 1) if len(enough) else math.inf


def holm(p_values: Sequence[float], family: int = 0) -> list[float]:
    """Adjusted p-values. `family` counts the comparisons, if it has more than those given."""
    order = np.argsort(p_values)
    factors = max(family, len(order)) - np.arange(len(order))
    adjusted = np.maximum.accumulate(np.asarray(p_values)[order] * factors).clip(max=1)
    return list(adjusted[np.argsort(order)].tolist())


def too_little_evidence(seeds: int, groups: int) -> str:
    """Why no winner may be claimed, or an empty string."""
    lacks = []
    if seeds < FEWEST_SEEDS:
        lacks.append(f"{FEWEST_SEEDS} seeds (here {seeds})")
    if groups < FEWEST_GROUPS:
        lacks.append(f"{FEWEST_GROUPS} groups of scored frames (here {groups})")
    return f"that takes at least {' and '.join(lacks)}" if lacks else ""


@functools.lru_cache(maxsize=2)
def _resamples(packed_shares: bytes) -> Floats:
    """A matrix that turns scores by group into numbers whose squares add up to the variance of
    their mean over bootstrap resamples. QR makes it no wider than there are groups."""
    shares, rng = np.frombuffer(packed_shares), np.random.default_rng(0)
    groups = len(shares)
    draws = (
        np.bincount(rng.integers(groups, size=groups), minlength=groups) for _ in range(_RESAMPLES)
    )
    weights = np.array(list(draws)) * shares
    weights /= weights.sum(axis=1, keepdims=True)
    weights = (weights - weights.mean(axis=0)) / math.sqrt(_RESAMPLES)
    return np.asarray(np.linalg.qr(weights, "r") if groups < _RESAMPLES // 4 else weights).T
