import json
import math

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis.extra.numpy import arrays
from medpy.metric import binary

import vcebench
from support import cli, save, square
from vcebench.scoring.aggregate import aggregate, as_columns
from vcebench.scoring.metrics import binary_scores, frame_scores

TRUTH, MOVED, EMPTY = square(336, 50, 50), square(336, 53, 54), square(336, value=0)


def test_a_moved_square():
    scores = binary_scores(MOVED > 0, TRUTH > 0)
    found = [scores[name] for name in ("dice", "iou", "hd", "hd95", "assd")]
    assert found == pytest.approx([0.42, 0.26582, 5.0, 4.3459, 2.9335], abs=1e-4)


def test_a_miss_scores_the_diagonal():
    scores = binary_scores(EMPTY > 0, TRUTH > 0)
    assert [scores[name] for name in ("dice", "iou", "sensitivity", "precision")] == [0] * 4
    assert (scores["miou"], scores["hd"], scores["assd"]) == pytest.approx(
        (0.49956, 473.76, 473.76), rel=2e-5
    )


@given(arrays(bool, (9, 12)), arrays(bool, (9, 12)))
def test_values_are_medpys(predicted, truth):
    assume(predicted.any() and truth.any())
    predicted, truth = np.pad(predicted, (0, 3)), np.pad(truth, (0, 3))
    scores = binary_scores(predicted, truth)
    theirs = {"dice": "dc", "iou": "jc"}
    for name in ("dice", "iou", "sensitivity", "precision", "hd", "hd95", "assd"):
        assert scores[name] == getattr(binary, theirs.get(name, name))(predicted, truth)


def test_each_class_counts_equally_over_the_frames_that_show_it():
    one, both = square(value=1), square(value=1) + square(top=20, value=2)
    rows = frame_scores(one, one, 3) + frame_scores(one, both, 3) + frame_scores(both, one, 3)
    scores = aggregate(as_columns(rows))
    assert (scores["dice"], scores["missed"], scores["false_alarm_rate"]) == pytest.approx(
        (0.5, 1, 0.5)
    )


def test_score_counts_misses_and_keeps_negatives_out_of_the_means(tmp_path):
    pairs = [(MOVED, TRUTH), (EMPTY, TRUTH), (MOVED, EMPTY), (EMPTY, EMPTY)]
    for number, (predicted, truth) in enumerate(pairs):
        save(tmp_path / f"p/{number}_pred.png", predicted // 255)
        save(tmp_path / f"t/{number}.bmp", truth)
    scores = json.loads(cli("score", tmp_path / "p", tmp_path / "t", "--json").stdout)
    assert [
        scores[name] for name in ("dice", "hd", "missed", "false_alarm_rate", "pooled_dice")
    ] == pytest.approx([0.21, (5 + math.hypot(335, 335)) / 2, 1, 0.5, 2 * 42 / 400])
    save(tmp_path / "p/0_pred.png", square())
    with pytest.raises(vcebench.InputError, match="never resized"):
        vcebench.score(tmp_path / "p", tmp_path / "t")
    (tmp_path / "p/0_pred.png").unlink()
    with pytest.raises(vcebench.InputError, match="no prediction for '0'"):
        vcebench.score(tmp_path / "p", tmp_path / "t")
