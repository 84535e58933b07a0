import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

import vcebench
from vcebench_plugins.metrics.lesion_recall import lesion_recall
from vcebench_plugins.metrics.surface_dice import surface_dice

PAIRS = array_shapes(min_dims=2, max_dims=3, max_side=6).flatmap(
    lambda shape: arrays(bool, (2, *shape), fill=st.nothing())
)


def points(mask):
    return set(map(tuple, np.argwhere(mask)))


@given(PAIRS, st.sampled_from([0, 1, 1.5, 2]))
def test_surface_dice_equals_a_count_over_all_pairs(pair, tolerance):
    assume(pair[0].any() and pair[1].any())
    steps = [*np.eye(pair.ndim - 1, dtype=int), *-np.eye(pair.ndim - 1, dtype=int)]
    first, second = (
        [p for p in inside if any(tuple(p + step) not in inside for step in steps)]
        for inside in map(points, pair)
    )
    near = np.linalg.norm(np.array(first)[:, None] - np.array(second), axis=2) <= tolerance
    expected = (near.any(axis=0).sum() + near.any(axis=1).sum()) / sum(near.shape)
    assert surface_dice(tolerance)(*pair) == pytest.approx(expected)


@given(PAIRS, st.sampled_from([0, 0.5]))
def test_lesion_recall_equals_a_flood_fill(pair, overlap):
    assume(pair[1].any())
    marked, left, found = points(pair[0]), points(pair[1]), []
    while left:
        lesion = [left.pop()]
        for point in lesion:
            touching = {other for other in left if abs(np.subtract(other, point)).max() == 1}
            lesion += touching
            left -= touching
        found.append(len(marked.intersection(lesion)) > overlap * len(lesion))
    assert lesion_recall(overlap)(*pair) == pytest.approx(np.mean(found))


def test_a_new_metric_takes_only_the_stored_masks(finished_run, tmp_path):
    out, suite = shutil.copytree(finished_run, tmp_path / "run"), finished_run.parent / "suite.yaml"
    before = vcebench.load_results(out)
    vcebench.add_predictions(out, out / before["cell"][0] / "masks", label="tool", seed=0)
    shutil.rmtree(out / "trainings")

    def with_metric(metric, *more):
        spec = vcebench.MetricSpec("mine", lambda: metric)
        return vcebench.run(suite, out, overrides={"metrics": ["dice", spec, *more]})

    swept = {"name": "surface-dice", "tolerance": {"sweep": [0, 99]}}
    after = with_metric(lambda marked, true: (marked & true).sum() / true.sum(), swept)
    assert list(after["mine"]) == pytest.approx(list(after["sensitivity"]))
    assert (after["surface-dice (tolerance=0)"] < after["surface-dice (tolerance=99)"]).all()
    assert list(pd.read_csv(out / "results.csv")["mine"]) == pytest.approx(list(after["mine"]))
    assert list(with_metric(lambda marked, true: 7)["mine"]) == pytest.approx([7] * 5)
    broken = with_metric(lambda marked, true: np.nan, "lesion-recall")
    assert broken["lesion-recall"].notna().all()
    assert (broken.attrs["failures"], broken["mine"].isna().all()) == (4, True)
    assert list(broken["dice"][:4]) == list(before["dice"])
    assert not (out / "trainings").exists()


@pytest.mark.parametrize(
    ("metric", "message"),
    [
        ("hd96", "Did you mean 'hd95'"),
        ({"name": "dice", "smooth": 1}, "takes no options"),
        ({"name": "lesion-recall", "label": "seed"}, "another column"),
    ],
)
def test_a_mistaken_metric_is_refused(finished_run, metric, message):
    with pytest.raises(vcebench.InputError, match=message):
        vcebench.plan(finished_run.parent / "suite.yaml", overrides={"metrics": [metric]})


@pytest.mark.parametrize(
    ("metric", "failed"),
    [
        (lambda marked, true: (marked & true).sum() / marked.sum(), ["empty prediction"]),
        (lambda marked, true: (marked ^ true).mean(), ["direction"]),
        (lambda marked, true: (marked == true).mean(), []),
    ],
)
def test_check_plugin_finds_a_metrics_usual_faults(metric, failed):
    findings = vcebench.check_plugin(vcebench.MetricSpec("mine", lambda: metric))
    assert [finding.check for finding in findings if finding.status == "failed"] == failed
