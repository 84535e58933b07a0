"""Ties, planned comparisons, and what would settle a gain."""

import io
import math
import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import vcebench
from support import TINY, fake_run, write_suite
from vcebench.planning.plan import Plan
from vcebench.suite.load import load_suite

SEEDS = np.array([[-0.01], [0.0], [0.01]]) * np.ones(12)


def rows(**t_values):
    """Each strategy's gain over supervised training has this t, with two degrees of freedom."""
    gains = {name: t * 0.01 / math.sqrt(3) + SEEDS for name, t in t_values.items()}
    found = {"supervised": 0 * SEEDS} | gains
    return {("unet", name, "10"): 0.5 + gain for name, gain in found.items()}


def p_of(t):
    return 2 * stats.t.sf(t, 2)


def near(value):
    return pytest.approx(value, rel=0.01)


def board(*folders, **options):
    text = vcebench.report(*folders, format="csv", **options)
    return pd.read_csv(io.StringIO(text)).set_index("strategy")


def section(folder, title):
    return vcebench.report(folder, format="md").partition(title)[2].partition("Cost")[0]


def test_ties_are_one_sided_and_corrected_for_the_rivals(tmp_path):
    # One-sided at 0.05 / 3, the limit is t = 5.34. Two-sided over all six pairs it would be 10.9.
    table = board(fake_run(tmp_path, rows(a=-5.2, b=-5.5, c=-20)))
    assert list(table.index[table["tied"]]) == ["supervised", "a"]


def test_only_planned_comparisons_are_corrected_for(tmp_path):
    found = rows(a=7, b=1, c=2, d=3)
    assert board(fake_run(tmp_path / "all", found))["gain_p"]["a"] == near(4 * p_of(7))
    table = board(fake_run(tmp_path / "two", found, comparisons=[{"strategy": ["a", "b"]}]))
    assert table["gain_p"].dropna().to_dict() == {"a": near(2 * p_of(7)), "b": near(p_of(1))}
    assert table["gain"].count() == 4
    # A run that planned nothing brings all of its gains into the family.
    assert board(tmp_path / "two", tmp_path / "all")["gain_p"]["a"] == near(4 * p_of(7))


def test_a_planned_comparison_counts_once_and_even_if_its_row_failed(tmp_path):
    planned = [{"strategy": ["a", "b"]}, {"strategy": "a", "against": {"strategy": "supervised"}}]
    fake_run(tmp_path, rows(a=7, b=1), failed=[("b", 0)], comparisons=planned)
    assert board(tmp_path)["gain_p"]["a"] == near(2 * p_of(7))
    assert "| b | supervised | – | – | – |" in section(tmp_path, "Planned comparisons")


def test_a_row_may_be_planned_against_several_others(tmp_path):
    found = rows(a=7) | {("unet", "supervised", "all"): 0.6 + 0 * SEEDS}
    planned = [
        {"strategy": "a"},
        {"strategy": "a", "against": {"strategy": "supervised", "budget": "all"}},
    ]
    text = section(fake_run(tmp_path, found, comparisons=planned), "Planned comparisons")
    assert "| a | supervised | +0.040 | **0.020** |" in text
    assert "| a | supervised, all labels | −0.060 | **0.019** |" in text
    assert re.search(r"supervised, all labels +−0.060 +0.019", vcebench.report(tmp_path))


def test_the_report_says_what_would_settle_each_gain(tmp_path):
    found = rows(clear=30, near=3, tiny=0.01)
    found["unet", "uneven", "10"] = 0.52 + 0.1 * SEEDS + np.linspace(-0.2, 0.2, 12)
    # t would be 3 sqrt(n / 3). At 0.05 / 4, it passes 3.81 with six seeds, but not 4.31 with five.
    needed = board(fake_run(tmp_path, found))["seeds_needed"].dropna().to_dict()
    assert needed == {"near": 6, "tiny": 101, "uneven": math.inf}
    for line in (
        r"near +\+0\.\d+ +about 6 seeds",
        r"tiny +\S+ +over 100 seeds",
        r"uneven +\S+ +more test groups",
    ):
        assert re.search(line, vcebench.report(tmp_path))
    assert "clear" not in section(tmp_path, "Unsettled gains")


def test_no_number_of_seeds_makes_up_for_too_few_groups(tmp_path):
    fake_run(tmp_path, {key: scores[:, :7] for key, scores in rows(a=30).items()})
    assert board(tmp_path)["seeds_needed"]["a"] == math.inf


def plan(folder, comparisons, overrides=()):
    keys = {"strategies": ["supervised", "mean-teacher"], "budgets": [8, "50%"], "train": TINY}
    suite = write_suite(folder, **keys, comparisons=comparisons)
    return Plan.of(load_suite(suite, dict(overrides)), folder / "run")


def test_the_plan_is_stored_with_a_leaderboard_of_its_own_and_changes_no_cell(tmp_path):
    planned, plain = plan(tmp_path, {"budget": "50.0 %"}), plan(tmp_path, [])
    planned.folder.save(planned.leaderboard(planned.planned))
    assert [one.budget for one in planned.folder.leaderboards()[0].comparisons] == [["50%"]]
    assert [cell.name for cell in planned.planned] == [cell.name for cell in plain.planned]
    assert planned.key != plain.key


@pytest.mark.parametrize(
    ("comparison", "message"),
    [
        ({"strategy": "mean-techer"}, "no strategy is called 'mean-techer'. Did you mean"),
        ({"against": {"budget": "all"}}, "no budget is called 'all'"),
        ({"against": {"modle": "colour"}}, "unknown key 'modle'. Did you mean 'model'"),
        ({"against": "supervised", "strategy": "supervised"}, "pairs no row"),
        ({"strategy": "supervised"}, "pairs no row of the suite with a supervised baseline"),
    ],
)
def test_a_comparison_that_cannot_be_made_is_refused_before_training(tmp_path, comparison, message):
    with pytest.raises(vcebench.InputError, match=rf"suite.yaml:\d+: .*{message}"):
        plan(tmp_path, [comparison])


def test_an_override_may_remove_a_planned_row(tmp_path):
    narrowed = plan(tmp_path, {"strategy": "mean-teacher"}, {"strategies": ["supervised"]})
    assert len(narrowed.planned) == 2
