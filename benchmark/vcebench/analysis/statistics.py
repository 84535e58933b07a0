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
_RESAMPLES = 2000
_P_GRID = np.r_[np.geomspace(1, LEVEL, 40), np.geomspace(0.8 * LEVEL, 1e-9, 60)]


@dataclass(frozen=True)
class Estimate:
    """The interval and p are NaN with a single seed or a single group."""

    mean: float
    low: float = math.nan
    high: float = math.nan
    p: float = math.nan
    """Two-sided, against a true mean of zero."""


def estimate(scores: Floats, shares: Floats) -> Estimate:
    """`scores` is seeds x groups, of means or paired differences. The groups' shares sum to 1."""
    by_seed = scores @ shares
    mean, seeds = float(by_seed.mean()), len(by_seed)
    if min(scores.shape) < 2:
        return Estimate(mean)
    # A few large groups say as little as a few groups, however many small ones lie beside them.
    groups = 1 / np.square(shares).sum()
    counts = _resamples(len(shares))
    resampled = counts @ (scores.mean(axis=0) * shares) / (counts @ shares)
    variances = np.array([by_seed.var(ddof=1) / seeds, resampled.var() * groups / (groups - 1)])
    freedoms = np.array([seeds - 1, max(groups - 1, 1)])
    # Each variance gets its own t quantile (Banerjee). Welch's pooled one covers only 91% here.
    quantiles = special.stdtrit(freedoms[:, None], np.r_[LEVEL, _P_GRID] / 2)
    margin, *margins = np.sqrt(variances @ np.square(quantiles))
    # p is the level at which the interval just reaches zero.
    p = math.exp(np.interp(abs(mean), margins, np.log(_P_GRID))) if abs(mean) > 1e-12 else 1.0
    return Estimate(mean, mean - margin, mean + margin, p)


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
def _resamples(groups: int) -> NDArray[np.float32]:
    """How often each bootstrap resample draws each group."""
    rng = np.random.default_rng(0)
    draws = (
        np.bincount(rng.integers(groups, size=groups), minlength=groups) for _ in range(_RESAMPLES)
    )
    return np.array(list(draws), np.float32)
