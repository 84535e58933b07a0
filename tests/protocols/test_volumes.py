import math
import shutil

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from medpy.metric import binary

import vcebench
from support import LEARNS, TINY, save, stored, stored_mask, write_spots, write_suite
from vcebench.scoring.metrics import binary_scores

SLICES = 11  # So that slice 10 sorts before slice 2 as text.


def volume(seed):
    rng = np.random.default_rng(seed)
    label = np.zeros((SLICES, 24, 28), np.uint8)
    for index in range(1, SLICES - 2):
        label[index, 2 + index : 12 + index, 6:18] = 1
    image = (0.55 * rng.random(label.shape) + 0.45 * label).astype(np.float32)
    image[-1, :8, :8] = 1  # A decoy, in a slice whose truth is empty.
    return image, label


def write_h5(path, image, label):
    path.parent.mkdir(parents=True, exist_ok=True)
    with h5py.File(path, "w") as file:
        file["image"], file["label"] = image, label


def write_ssl4mis(root, slices="data/slices"):
    names = []
    for patient in range(3):
        for index, pair in enumerate(zip(*volume(patient), strict=True)):
            names.append(f"patient{patient}_frame01_slice_{index}")
            write_h5(root / slices / f"{names[-1]}.h5", *pair)
    (root / "train_slices.list").write_text("\n".join(names))
    for side, patient in (("val", 3), ("test", 4)):
        for frame in (1, 2):
            write_h5(
                root / f"data/patient{patient}_frame0{frame}.h5", *volume(10 * patient + frame)
            )
        (root / f"{side}.list").write_text(f"patient{patient}_frame01\r\npatient{patient}_frame02")
    return root


@given(st.integers(0, 10**6), st.integers(1, 6))
def test_a_volumes_scores_are_medpys(seed, depth):
    rng = np.random.default_rng(seed)
    marked, true = np.pad(rng.random((2, depth, 7, 9)) < 0.85, [(0, 0), (0, 1), (2, 0), (1, 1)])
    found = binary_scores(marked, true)
    expected = [f(marked, true) for f in (binary.dc, binary.hd, binary.hd95, binary.assd)]
    assert [found[name] for name in ("dice", "hd", "hd95", "assd")] == pytest.approx(expected)
    assert binary_scores(marked & False, true)["hd"] == math.hypot(depth, 8, 10)


def test_a_run_scores_whole_volumes_and_so_does_add(tmp_path):
    data = {"name": "ssl4mis", "root": write_ssl4mis(tmp_path / "data")}
    train, metrics = LEARNS | {"validations": 1}, ["dice", "hd95", "lesion-recall"]
    suite = write_suite(tmp_path, datasets=[data], train=train, metrics=metrics, budgets=["all"])
    (cell,) = vcebench.run(suite, run := tmp_path / "run")["cell"]
    lines = stored(run, cell, "frames.csv")
    assert list(lines["id"]) == ["patient4_frame01", "patient4_frame02"]
    for line, seed in zip(lines.itertuples(), (41, 42), strict=True):
        names = [f"{line.id}_slice_{n}" for n in range(1, SLICES + 1)]
        marked, true = np.stack([stored_mask(run, cell, n) for n in names]), volume(seed)[1]
        assert marked[-1].any()
        assert (line.group, line.dice) == ("patient4", pytest.approx(binary.dc(marked, true)))
        assert line.hd95 == pytest.approx(binary.hd95(marked, true))
    (values,) = (run / cell / "metrics").iterdir()
    assert stored(run, cell, f"metrics/{values.name}")["values"] == [1, 1]

    vcebench.add_predictions(run, run / cell / "masks", label="copy")
    assert list(vcebench.load_results(run)["dice"]) == pytest.approx([lines["dice"].mean()] * 2)
    page = vcebench.report(run, format="html", overlays=True)
    assert "2 volumes in 1 group" in page
    assert "in voxels" in page
    ids = vcebench.split_ids(suite)
    assert ids[ids["role"] == "test"].groupby("volume").size().tolist() == [SLICES] * 2
    on_val = vcebench.run(suite, run, overrides={"split": "val"})
    last = stored(run, cell, "curve.csv")["val_dice"].iloc[-1]
    assert last == pytest.approx(on_val["dice"][0], abs=1e-5)


def test_slices_are_found_in_either_place_and_faults_are_named(tmp_path):
    first, second = (write_ssl4mis(tmp_path / n, n) / "" for n in ("data/slices", "data"))
    found = [vcebench.check_data(root) for root in (first, second)]
    assert (found[0].fingerprint, found[0].problems) == (found[1].fingerprint, [])
    assert found[0].splits[0]["test"] == {"frames": 22, "groups": 1, "volumes": 2}
    (first / "data/patient3_frame01.h5").unlink()
    (first / "data/patient3_frame02.h5").write_text("cut off")
    write_h5(first / "data/patient4_frame01.h5", 900 * volume(0)[0], volume(0)[1])
    shutil.copy(second / "data/patient4_frame02.h5", first / "data/patient0_frame02.h5")
    (first / "test.list").write_text("patient4_frame01\npatient0_frame02")
    problems = "\n".join(vcebench.check_data(first).problems)
    for cause in ("no such file", "frame02.h5: cannot be read", "between 0 and 1", "'patient0'"):
        assert cause in problems


def test_any_readers_frames_may_be_slices_and_a_list_may_name_volumes(tmp_path):
    write_spots(root := tmp_path / "data", [f"v{v}_z{z}" for v in range(4) for z in range(3)])
    (tmp_path / "held.txt").write_text("v2\nv3.nii\n")
    options = {"volume": r"(v\d)_z", "lists": {"test": str(tmp_path / "held.txt")}}
    found = vcebench.check_data(root, options=options)
    assert found.splits[0]["test"] == {"frames": 6, "groups": 2, "volumes": 2}
    (tmp_path / "held.txt").write_text("v2_z0\n")
    save(root / "images/v0_z0.png", np.zeros((8, 8), np.uint8))
    save(root / "masks/v0_z0.png", np.zeros((8, 8), np.uint8))
    problems = "\n".join(vcebench.check_data(root, options=options).problems)
    assert "share the volume 'v2'" in problems
    assert "'v0' differ in size" in problems


def test_acdc_offers_the_literatures_budgets_or_says_where_it_is(tmp_path, samples, monkeypatch):
    root = shutil.copytree(samples / "ACDC", tmp_path / "ACDC", copy_function=shutil.copyfile)
    monkeypatch.setenv("VCEBENCH_DATA", str(tmp_path))
    monkeypatch.setattr("vcebench_plugins.datasets.acdc.SLICES", {"1 patient": 16})
    ids = vcebench.split_ids(write_suite(tmp_path, datasets=["acdc"], budgets=["1 Patient"]))
    first = (root / "train_slices.list").read_text().split()[:16]
    assert sorted(ids["id"][ids["role"] == "labelled"]) == sorted(first)
    assert set(ids["budget"]) == {"1 patient"}
    with pytest.raises(vcebench.InputError, match=r"budget '1 patients'. Did you mean '1 pat"):
        vcebench.plan("acdc", overrides={"budgets": ["1 patients"], "train": TINY, "evaluate": {}})
    monkeypatch.setenv("VCEBENCH_DATA", str(tmp_path / "elsewhere"))
    with pytest.raises(vcebench.InputError, match="does not download ACDC"):
        vcebench.check_data("acdc")
