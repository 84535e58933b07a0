import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

import vcebench
from support import LEARNS, noise, save, stored, stored_mask, write_spots, write_suite
from vcebench.scoring.detection import detection_scores
from vcebench.scoring.segment import Segmenter, peaks_of
from vcebench.training.modes import Mode


def test_flips_average_the_four_views():
    torch.manual_seed(0)
    network, frame = nn.Conv2d(3, 2, 3, padding=1).eval(), noise(0, 8, 8)
    plain = Segmenter(network, Mode("cpu"), 8)
    views = [
        plain.probabilities([frame[::y, ::x]])[0].numpy()[:, ::y, ::x]
        for y in (1, -1)
        for x in (1, -1)
    ]
    found = Segmenter(network, Mode("cpu"), 8, flips=True).probabilities([frame])[0]
    assert np.allclose(found, np.mean(views, axis=0), atol=1e-6)
    assert not np.allclose(found, views[0], atol=1e-3)


def test_flips_and_size_retrain_nothing_and_predict_follows_them(tmp_path):
    data = write_spots(tmp_path / "data", [f"p{n}/0" for n in range(8)])
    model = {"name": "unet", "width": 2}
    suite = write_suite(tmp_path, datasets=[data], models=[model], budgets=["all"], train=LEARNS)
    run, cells, masks = tmp_path / "run", [], set()
    for how in ({}, {"size": 16}, {"flips": True}, {"flips": True, "size": 32}):
        (cell,) = vcebench.run(suite, run, overrides={"evaluate": how})["cell"]
        name = stored(run, cell, "ids.json")["test"][0]
        mask = vcebench.load_model(run / cell)(tmp_path / f"data/images/{name}.png")
        assert np.array_equal(mask, stored_mask(run, cell, name))
        assert stored(run, cell, "frames.csv")["group"][0] == name.partition("/")[0]
        cells, masks = [*cells, cell], masks | {mask.tobytes()}
    assert (cells[0] == cells[1], len(masks), len(list(run.glob("trainings/*")))) == (True, 3, 1)
    text = vcebench.report(run, format="md")
    assert "scored at 32 px, averaged over flips" in text
    assert "its three flips" in text


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 9)), max_size=60))
def test_detection_agrees_with_its_definitions(frames):
    shows, peaks = map(np.array, zip(*frames, (True, 5), (False, 5), strict=True))
    # Two classes, of which only the second is ever present.
    columns = {"id": np.arange(len(shows)).repeat(2), "peak": peaks.repeat(2) / 9}
    found = detection_scores(columns | {"true": np.outer(shows, [0, 7]).ravel()})
    yes, no = peaks[shows], peaks[~shows]
    assert found == pytest.approx(
        {
            "roc_auc": np.mean(np.sign(yes[:, None] - no)) / 2 + 0.5,
            "average_precision": np.mean([shows[peaks >= peak].mean() for peak in yes]),
            "frame_sensitivity": np.mean([(no >= peak).mean() <= 0.05 for peak in yes]),
        }
    )


def test_ignored_pixels_raise_no_alarm():
    foreground = torch.tensor([[0.9, 0.25]])
    probabilities = torch.stack([1 - foreground, foreground])[None]
    assert peaks_of(probabilities, np.array([[[False, True]]])) == [0.25]


def test_negatives_bring_a_table_of_detection(tmp_path, finished_run):
    data = write_spots(tmp_path / "data", [f"p{n}/0" for n in range(6)])
    for number in range(6):
        save(tmp_path / f"clear/q{number}/0.png", noise(number, 32, 40) // 2)
    data |= {"negatives": tmp_path / "clear", "folds": 2}
    suite = write_suite(tmp_path, datasets=[data], budgets=["all"], train=LEARNS)
    results = vcebench.run(suite, tmp_path / "run")
    assert results[["roc_auc", "frame_sensitivity"]].to_numpy().tolist() == [[1, 1]] * 2
    assert "ROC AUC" in vcebench.report(tmp_path / "run")
    assert "ROC AUC" not in vcebench.report(finished_run)
