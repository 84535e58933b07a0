import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components

from vcebench.data.budgets import labelled_rows, unlabelled_rows
from vcebench.data.duplicates import near_duplicate_sets
from vcebench.data.splits import Split, sides_by_fold, split_from
from vcebench.suite.budget import Budget
from vcebench.suite.schema import SplitSettings

group_sizes = st.lists(st.integers(1, 40), min_size=5, max_size=30)


def splits(sizes, folds=None, order=slice(None)):
    groups = np.repeat([f"g{i}" for i in range(len(sizes))], sizes).astype(object)[order]
    ids = np.arange(len(groups)).astype(str)[order]
    index = pd.DataFrame({"id": ids, "labelled": True, "foreground": 1, "split": "", "fold": -1})
    index["classes"] = [[1]] * len(index)
    return (
        ids,
        groups,
        [split_from(index, s) for s in sides_by_fold(index, groups, SplitSettings(folds=folds))],
    )


@given(group_sizes)
def test_each_group_lies_on_one_side_and_no_side_is_empty(sizes):
    _, groups, (split,) = splits(sizes)
    sides = [set(groups[rows]) for rows in (split.train, split.val, split.test)]
    assert all(sides)
    assert sum(map(len, sides)) == len(set().union(*sides)) == len(sizes)


@given(group_sizes, st.integers(2, 5))
def test_folds_test_each_frame_once(sizes, count):
    _, groups, folds = splits(sizes, count)
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(sum(sizes)))
    assert all(len(f.test) and not set(groups[f.test]) & set(groups[f.train]) for f in folds)


@given(group_sizes)
def test_the_order_of_records_does_not_matter(sizes):
    (ids, _, (one,)), (backwards, _, (other,)) = (
        splits(sizes),
        splits(sizes, order=slice(None, None, -1)),
    )
    assert list(ids[one.train]) == list(backwards[other.train])


@given(
    group_sizes, st.integers(0, 99), st.sampled_from(["1 2 3", "10% 50% 100%", "1groups 2groups"])
)
def test_budgets_nest_and_the_rest_is_unlabelled(sizes, seed, written):
    _, groups, (split,) = splits([*sizes, 9, 9])
    smaller = set()
    for budget in map(Budget.parse, written.split()):
        rows = labelled_rows(split, groups, budget, 0, seed)
        assert smaller <= set(rows) <= set(split.train)
        assert set(unlabelled_rows(split, rows)) == (set(split.train) - set(rows) or set(rows))
        if budget.unit != "%":
            assert len(set(groups[rows] if budget.unit == "groups" else rows)) == budget.amount
        smaller = set(rows)


def test_shares_are_met_and_seeds_draw_other_frames():
    _, groups, (split,) = splits([1] * 100)
    assert [len(split.train), len(split.val), len(split.test)] == [70, 10, 20]
    drawn = {tuple(labelled_rows(split, groups, Budget.parse(10), 0, seed)) for seed in range(5)}
    assert len(drawn) == 5


@pytest.mark.parametrize("count", [300, 2600])
def test_the_duplicate_search_equals_comparing_every_pair(count):
    rng = np.random.default_rng(0)
    scenes = rng.integers(60, 200, (count // 3, 1024))
    thumbnails = scenes[rng.integers(len(scenes), size=count)] + rng.normal(0, 9.2, (count, 1024))
    thumbnails = thumbnails.clip(0, 255).astype(np.uint8)
    sets, expected = connected_components(np.corrcoef(thumbnails) > 0.95)
    found = near_duplicate_sets(thumbnails, 0.95)
    assert len(scenes) < sets < count
    assert len(set(found)) == len(set(zip(found, expected, strict=True))) == sets


@given(st.integers(0, 99), st.sampled_from(["2 5 10", "2groups 5groups 10groups"]))
def test_a_budget_counts_drawn_masks_and_holds_every_class(seed, written):
    shown = [[1]] * 19 + [[2]] + [[]] * 60
    rows, none = np.arange(80), np.arange(0)
    smaller = set()
    for budget in map(Budget.parse, written.split()):
        kept = labelled_rows(
            Split(rows, none, none, none, shown), rows.astype(str), budget, 0, seed
        )
        assert ((kept < 20).sum(), (kept >= 20).sum()) == (budget.amount, 3 * budget.amount)
        assert smaller | {19} <= set(kept)
        smaller = set(kept)
