import math

import numpy as np
import pytest
from scipy import stats

from vcebench.analysis.statistics import estimate, holm

GROUP_SIZES = {
    "seven clips": [22, 78, 215, 47, 30, 24, 27],
    "twelve scenes": [27, 4, 2, 22, 24, 27, 1, 28, 56, 25, 8, 24],
    "forty alike": [5] * 40,
}
TRIALS = 1000


def simulate(rng, sizes, by_seed, by_group, by_both, mean=0.0):
    groups = len(sizes)
    scores = mean + rng.normal(0, by_seed, (3, 1)) + rng.normal(0, by_group, groups)
    return estimate(scores + rng.normal(0, by_both, (3, groups)), np.divide(sizes, sum(sizes)))


@pytest.mark.parametrize("sizes", GROUP_SIZES)
@pytest.mark.parametrize("spreads", [(0.03, 0.15, 0.05), (0.05, 0.05, 0.05), (0.0, 0.1, 0.01)])
def test_intervals_cover(sizes, spreads):
    rng = np.random.default_rng(0)
    found = [simulate(rng, GROUP_SIZES[sizes], *spreads, mean=0.5) for _ in range(TRIALS)]
    assert 0.935 <= np.mean([e.low <= 0.5 <= e.high for e in found]) < 1


@pytest.mark.parametrize("sizes", ["twelve scenes", "forty alike"])
@pytest.mark.parametrize("by_seed", [0.0, 0.02, 0.1])
def test_identical_methods_are_rarely_told_apart(sizes, by_seed):
    rng = np.random.default_rng(1)
    found = [simulate(rng, GROUP_SIZES[sizes], by_seed, 0, 0.05) for _ in range(TRIALS)]
    assert np.mean([e.p < 0.05 for e in found]) <= 0.07


def test_a_real_gain_is_found():
    rng = np.random.default_rng(2)
    found = [
        simulate(rng, GROUP_SIZES["twelve scenes"], 0.01, 0.03, 0.03, 0.08) for _ in range(200)
    ]
    assert np.mean([e.p < 0.05 for e in found]) > 0.9


def test_with_equal_groups_it_is_the_t_test_over_seeds():
    by_seed = np.array([0.02, 0.05, 0.11])
    found, expected = (
        estimate(by_seed[:, None] * np.ones(10), np.full(10, 0.1)),
        stats.ttest_1samp(by_seed, 0),
    )
    assert (found.low, found.high, found.p) == pytest.approx(
        (*expected.confidence_interval(), expected.pvalue), rel=1e-3
    )


def test_one_seed_gives_no_interval():
    assert math.isnan(estimate(np.array([[0.1, 0.9]]), np.array([0.5, 0.5])).low)


def test_holm():
    assert holm([0.04, 0.01, 0.03]) == pytest.approx([0.06, 0.03, 0.06])
    assert holm([0.01, 0.5], family=3) == pytest.approx([0.03, 1.0])
