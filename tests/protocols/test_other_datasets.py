import shutil

import numpy as np
import pytest
from PIL import Image

import vcebench
from support import LEARNS, TINY, save, stored, stored_mask, write_spots, write_suite
from vcebench.data.test_sets import matched_classes


@pytest.fixture
def home(tmp_path):
    return write_spots(tmp_path / "home", [f"p{n}/0" for n in range(10)])


@pytest.fixture
def clinic(tmp_path):
    return write_spots(tmp_path / "clinic", ["q1/0", "q1/1", "q2/0"], seed=1) | {"label": "Clinic"}


def suite_on(tmp_path, home, **keys):
    return write_suite(tmp_path, **{"datasets": [home], "budgets": [4], "train": LEARNS} | keys)


def roles(suite):
    return vcebench.split_ids(suite).groupby("role")["id"].agg(list)


def test_a_further_set_is_scored_by_the_same_training(tmp_path, home, clinic):
    before = vcebench.run(suite_on(tmp_path, home), run := tmp_path / "run")
    suite = suite_on(tmp_path, home, test_on=[clinic], metrics=["dice", "surface-dice"])
    assert vcebench.plan(suite, run)["state"][1] == "trained, to be scored"
    results = vcebench.run(suite, run)
    assert (list(results["tested_on"]), results["cell"][0]) == (["", "Clinic"], before["cell"][0])
    assert len(list(run.glob("trainings/*"))) == 1
    assert roles(suite)["test on Clinic"] == ["q1/0", "q1/1", "q2/0"]
    model = vcebench.load_model(run / results["cell"][0])
    vcebench.predict(model, tmp_path / "clinic/images", tmp_path / "out")
    expected = vcebench.score(tmp_path / "out/masks", tmp_path / "clinic/masks")["dice"]
    assert 0.5 < expected == pytest.approx(results["dice"][1])
    assert results["surface-dice"].notna().all()

    vcebench.add_predictions(run, tmp_path / "clinic/masks", label="oracle", tested_on="Clinic")
    added = vcebench.load_results(run).iloc[-1]
    assert (added["tested_on"], added["dice"]) == ("Clinic", 1)
    text = vcebench.report(run, format="html", overlays=True)
    assert "Clinic, 3 frames in 2 groups" in text
    assert str(tmp_path) not in text
    only_val = vcebench.run(suite, run, overrides={"split": "val"})
    assert list(only_val["tested_on"]) == [""]


def test_only_a_sweeps_winner_meets_further_sets(tmp_path, home, clinic):
    train = TINY | {"lr": {"sweep": [0.01, 0.1]}}
    results = vcebench.run(suite_on(tmp_path, home, test_on=[clinic], train=train), tmp_path / "r")
    found = sorted(zip(results["split"], results["tested_on"], strict=True))
    assert found == [("test", ""), ("test", "Clinic"), ("val", ""), ("val", "")]


def test_classes_are_matched_by_name(tmp_path, home, clinic):
    home |= {"classes": {"clot": 7, "blood": 255}}
    clinic |= {"classes": {"Blood": 255}}
    results = vcebench.run(suite_on(tmp_path, home, test_on=[clinic]), run := tmp_path / "run")
    marked = vcebench.load_model(run / results["cell"][0])(tmp_path / "clinic/images/q2/0.png")
    assert (marked == 2).any()
    assert np.array_equal(stored_mask(run, results["cell"][1], "q2/0"), marked == 2)
    assert matched_classes(["background", "foreground"], ["background", "polyp"]) == (0, 1)
    with pytest.raises(vcebench.InputError, match="'polyp' is not one that is trained: blood"):
        matched_classes(["background", "blood"], ["background", "polyp"])


def test_a_further_set_may_not_hold_what_training_sees(tmp_path, home, clinic):
    hidden = roles(suite_on(tmp_path, home))
    suite = suite_on(tmp_path, home, test_on=[clinic])
    seen = Image.open(tmp_path / f"home/images/{hidden['unlabelled'][0]}.png")
    save(tmp_path / "clinic/images/q2/0.png", seen.transpose(Image.Transpose.FLIP_TOP_BOTTOM))
    with pytest.raises(vcebench.InputError, match=r"Leak: 'q2/0' and the training's .* duplicates"):
        roles(suite)
    write_spots(tmp_path / "clinic", ["q2/0", hidden["labelled"][0]], seed=2)
    with pytest.raises(vcebench.InputError, match="Leak: the training has a group 'p"):
        roles(suite)
    distinct = suite_on(tmp_path, home, test_on=[clinic | {"distinct_groups": True}])
    assert len(roles(distinct)["test on Clinic"]) == 4
    for wrong in ({"folds": 2}, {"label": "folder"}, {"pool": {"sweep": [1, 2]}}):
        with pytest.raises(vcebench.InputError, match=r"takes no|label too"):
            roles(suite_on(tmp_path, home, test_on=[clinic | wrong]))


def test_another_dataset_joins_the_pool_without_what_is_held_out(tmp_path, home, clinic):
    strategies, run = ["supervised", "mean-teacher"], tmp_path / "run"
    alone = roles(suite := suite_on(tmp_path, home, strategies=strategies, train=TINY))
    before = vcebench.run(suite, run)
    write_spots(tmp_path / "clinic", ["test/q3/0", alone["val"][0], "q4/0", "q4/1"], seed=3)
    shutil.copy(
        tmp_path / f"home/images/{alone['test'][0]}.png", tmp_path / "clinic/images/q4/1.png"
    )
    suite_on(tmp_path, home, strategies=strategies, train=TINY, pool_from=[clinic])
    after = vcebench.run(suite, run)
    assert list(before["cell"] == after["cell"]) == [True, False]
    lent = [f"pool_from 1/{name}" for name in ("q1/0", "q1/1", "q2/0")]
    assert stored(run, after["cell"][1], "ids.json")["unlabelled"] == alone["unlabelled"] + lent
    assert roles(suite).drop("unlabelled").equals(alone.drop("unlabelled"))
    assert "also holds 3 of 6 frames from Clinic" in vcebench.report(run, format="md")
