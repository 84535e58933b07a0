"""Scoring other tools' masks and probability maps."""

import shutil

import numpy as np
import pytest

import vcebench
from support import save, square
from vcebench.media.masks import read_indices

RAMP = np.tile(8 * np.arange(32, dtype=np.uint8), (32, 1))
RIGHT_HALF = np.where(RAMP > 127, 255, 0).astype(np.uint8)


def dice(folder, predicted, truth, **options):
    for side, masks in {"p": predicted, "t": truth}.items():
        for number, mask in enumerate(masks):
            save(folder / f"{side}/{number}.png", mask)
    return vcebench.score(folder / "p", folder / "t", **options)["dice"]


@pytest.mark.parametrize(
    ("predicted", "threshold", "expected"),
    [
        ([RAMP], None, 1),
        ([RAMP // 3], None, 0),
        ([RAMP.astype(np.uint16) * 257], None, 1),
        ([RAMP], 0.75, 2 * 8 / (8 + 16)),
        ([RAMP, RIGHT_HALF // 255], None, 0.5),
        ([RIGHT_HALF // 255], 0.5, 1),
    ],
)
def test_maps_are_cut_on_the_full_scale(tmp_path, predicted, threshold, expected):
    found = dice(tmp_path, predicted, [RIGHT_HALF] * len(predicted), threshold=threshold)
    assert found == pytest.approx(expected)


def test_swapped_classes_are_asked_about_and_then_score_nothing(tmp_path):
    one, two = square(value=1), square(value=2)
    with pytest.raises(vcebench.InputError, match=r"--classes '\{blood: \d, class2: \d\}'"):
        dice(tmp_path, [two, one], [one, two])
    assert dice(tmp_path, [two, one], [one, two], classes={"a": 1, "b": 2}) == 0


@pytest.mark.parametrize("ink", [1, 255])
def test_a_void_border_takes_any_prediction(tmp_path, ink):
    truth = square(top=6, left=6, side=14) - square(value=254)
    predicted = square(top=7, left=7, side=12, value=ink)
    assert dice(tmp_path, [predicted], [truth], classes={"blood": 1, "ignore": 255}) == 1


def test_inverted_truth_is_asked_about(tmp_path):
    with pytest.raises(vcebench.InputError, match="Are they inverted"):
        dice(tmp_path, [square()], [255 - square()])


def test_a_subset_is_scored_only_when_asked_and_only_under_its_own_names(tmp_path):
    with pytest.raises(vcebench.InputError, match="no prediction for '1'"):
        dice(tmp_path, [square(top=13)], [square()] * 3)
    assert dice(tmp_path, [], [], only_predicted=True) == 0.5
    save(tmp_path / "p/7.png", square())
    with pytest.raises(vcebench.InputError, match=r"7\.png: matches no true mask"):
        dice(tmp_path, [], [], only_predicted=True)


def test_add_cuts_maps_where_it_is_told_to(finished_run, tmp_path):
    run = shutil.copytree(finished_run, tmp_path / "run")
    own = vcebench.load_results(run).iloc[0]
    for file in (run / own["cell"] / "masks").iterdir():
        save(tmp_path / "maps" / file.name, RAMP // 8 + 50 * read_indices(file))
    for label, threshold in {"low": 0.15, "half": None}.items():
        vcebench.add_predictions(
            run, tmp_path / "maps", label=label, seed=own["seed"], threshold=threshold
        )
    scores = vcebench.load_results(run).groupby("model")["dice"].first()
    assert own["dice"] > 0
    assert (scores["low"], scores["half"]) == (pytest.approx(own["dice"]), 0)


def test_pranets_maps_reach_their_published_score(real_data, samples):
    predictions, truth = samples / "PraNet-predictions", real_data / "Kvasir-SEG/masks"
    scores = vcebench.score(predictions, truth, only_predicted=True)
    assert (scores["frames"], round(scores["dice"], 3)) == (100, 0.899)
