"""Simulated leaderboards. Run this file for the figures in docs/protocol.md."""

import itertools
import math
from dataclasses import replace

import numpy as np

from vcebench.analysis.statistics import LEVEL, Estimate, estimate, holm, trails

GROUP_SIZES = {
    "twelve scenes": [27, 4, 2, 22, 24, 27, 1, 28, 56, 25, 8, 24],
    "one large": [300] + [20] * 10 + [5] * 20,
    "forty alike": [5] * 40,
    "seven clips": [22, 78, 215, 47, 30, 24, 27],
}
NOISES = {  # One row's standard deviations: by seed, by group, and by both.
    "mixed": (0.01, 0.03, 0.05),
    "seeds": (0.03, 0.0, 0.05),
    "groups": (0.0, 0.06, 0.01),
    "both at once": (0.0, 0.0, 0.1),
}
ROWS = 8


def boards(trials, sizes, seeds, noise, rows=ROWS):
    """Trials x rows x seeds x groups of pure noise, and the groups' shares."""
    rng, groups = np.random.default_rng([seeds, *sizes]), len(sizes)
    shapes = (seeds, 1), (1, groups), (seeds, groups)
    parts = [rng.normal(0, sd, (trials, rows, *to)) for sd, to in zip(noise, shapes, strict=True)]
    return sum(parts), np.divide(sizes, sum(sizes))


def counted_twice(found):
    """The estimate if the two variances were simply added."""
    return Estimate.within(found.mean, replace(found.spread, shared=0))


def coverage(trials, *setting):
    scores, shares = boards(trials, *setting, rows=1)
    return np.mean([(found := estimate(row, shares)).low <= 0 <= found.high for (row,) in scores])


def gain_found(trials, *setting, gain=0.06):
    """How often one planned gain is significant: as reported, and with the noise counted twice."""
    scores, shares = boards(trials, *setting, rows=2)
    gains = [estimate(first - second + gain, shares) for first, second in scores]
    return np.mean([(found.p < LEVEL, counted_twice(found).p < LEVEL) for found in gains], axis=0)


def gaps_to_best(board, shares):
    best = (board @ shares).mean(axis=1).argmax()
    return {n: estimate(row - board[best], shares) for n, row in enumerate(board) if n != best}


def best_kept(trials, *setting, rows=ROWS):
    """All rows are equal, which is the hardest case. The first stands for the true best."""
    scores, shares = boards(trials, *setting, rows=rows)
    best = scores[np.arange(trials), (scores @ shares).mean(axis=2).argmax(axis=1)]
    return np.mean([not trails(estimate(gap, shares), rows - 1) for gap in scores[:, 0] - best])


def worse_dropped(trials, *setting, lead=0.1):
    """The share of worse rows that are not tied: as reported, and by a test of every pair."""
    scores, shares = boards(trials, *setting)
    scores[:, 0] += lead
    dropped = []
    for board in scores:
        gaps = gaps_to_best(board, shares)
        of_pairs = holm([counted_twice(gap).p for gap in gaps.values()], math.comb(ROWS, 2))
        tests = zip(gaps.items(), of_pairs, strict=True)
        dropped += [(trails(gap, ROWS - 1), p < LEVEL) for (row, gap), p in tests if row]
    return np.sum(dropped, axis=0) / (trials * (ROWS - 1))


if __name__ == "__main__":
    for seeds in (3, 5, 10):
        settings = list(itertools.product(GROUP_SIZES.values(), [seeds], NOISES.values()))
        covered = [coverage(4000, *setting) for setting in settings]
        # No winner is claimed from the seven clips.
        settings = [setting for setting in settings if len(setting[0]) >= 10]
        kept = [best_kept(4000, *setting, rows=k) for setting in settings for k in (2, ROWS)]
        print(f"{seeds} seeds")
        print(f"  intervals cover: mean {np.mean(covered):.3f}, least {min(covered):.3f}")
        print(f"  the best is tied: mean {np.mean(kept):.3f}, least {min(kept):.3f}")
        for power, trials in ((gain_found, 2000), (worse_dropped, 300)):
            found = np.mean([power(trials, *setting) for setting in settings], axis=0)
            print(f"  {power.__name__}: {found[0]:.3f}, against {found[1]:.3f}")
