import math

import numpy as np
import pytest
from scipy import stats

from scoring import simulation
from scoring.simulation import GROUP_SIZES, NOISES
from vcebench.analysis.statistics import Estimate, Spread, estimate, holm, seeds_to_settle, trails

TWELVE = GROUP_SIZES["twelve scenes"]
SETTINGS = [
    (GROUP_SIZES[sizes], seeds, NOISES[noise])
    for sizes, seeds, noise in [
        ("twelve scenes", 3, "mixed"),
        ("twelve scenes", 10, "groups"),
        ("one large", 5, "both at once"),
        ("forty alike", 3, "seeds"),
    ]
]


@pytest.mark.parametrize("setting", [*SETTINGS, (GROUP_SIZES["seven clips"], 3, NOISES["groups"])])
def test_intervals_cover(setting):
    assert 0.935 <= simulation.coverage(2000, *setting) < 1


@pytest.mark.parametrize("rows", [2, 8])
@pytest.mark.parametrize("setting", SETTINGS)
def test_the_tied_rows_hold_the_true_best(setting, rows):
    assert simulation.best_kept(600, *setting, rows=rows) >= 0.93


def test_counting_shared_noise_once_finds_more_gains():
    once, twice = simulation.gain_found(300, TWELVE, 10, NOISES["both at once"])
    assert once > twice + 0.1


def test_one_sided_ties_drop_more_of_the_worse_rows():
    one_sided, every_pair = simulation.worse_dropped(40, TWELVE, 5, NOISES["mixed"])
    assert one_sided > every_pair + 0.2


def test_the_three_variances_are_those_of_a_two_way_anova():
    scores = np.random.default_rng(0).normal(size=(4, 200)) + np.linspace(0, 3, 200)
    by_seed, by_group = scores.mean(axis=1), scores.mean(axis=0)
    residuals = scores - by_seed[:, None] - by_group + scores.mean()
    spread = estimate(scores, np.full(200, 1 / 200)).spread
    assert (spread.over_seeds, spread.over_groups, spread.shared) == pytest.approx(
        (
            by_seed.var(ddof=1) / 4,
            by_group.var(ddof=1) / 200,
            (residuals**2).sum() / (3 * 199 * 800),
        ),
        rel=0.06,
    )


@pytest.mark.parametrize(
    ("mean", "p", "rivals", "worse"),
    [(-1, 0.09, 1, True), (-1, 0.11, 1, False), (-1, 0.019, 5, True), (-1, 0.021, 5, False),
     (1, 0.001, 1, False), (-1, math.nan, 1, False)],
)  # fmt: skip
def test_a_row_trails_by_a_one_sided_test_against_its_rivals(mean, p, rivals, worse):
    assert trails(Estimate(mean, p=p), rivals) is worse


@pytest.mark.parametrize(
    ("gain", "by_groups", "family", "seeds"),
    [
        (0.03, 0, 1, 7),  # From t tables: 2.447 / sqrt(7) < 1 < 2.571 / sqrt(6).
        (-0.03, 0, 5, 11),  # 3.169 / sqrt(11) < 1 < 3.250 / sqrt(10).
        (0.05, 0.04 / 2.228, 1, 7),  # The groups take 0.04 of the margin, and leave 0.03.
        (0.03, 0.04 / 2.228, 1, math.inf),
        (0.001, 0, 1, 101),
    ],
)
def test_seeds_to_settle(gain, by_groups, family, seeds):
    spread = Spread(3, 11, 0.03**2 / 3, over_groups=by_groups**2 + 1e-4, shared=1e-4)
    assert seeds_to_settle(gain, spread, family) == seeds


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
