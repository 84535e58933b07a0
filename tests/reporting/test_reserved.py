"""The table of a dataset's own test groups, in a run over folds."""

import json

import numpy as np
import pandas as pd
import pytest

import vcebench
from support import TINY, noise, save, stored, write_suite

RESERVED = {"10": 3, "7": 1}  # Frames of each patient. As text, '10' comes before '2'.
PATIENTS = {"1": 2, "2": 1, "3": 2, "4": 1} | RESERVED


def suite_in(folder, **options):
    lines = []
    for number, patient in enumerate(p for p, frames in PATIENTS.items() for _ in range(frames)):
        image, mask = noise(number), np.zeros(noise(0).shape[:2], np.uint8)
        mask[: 10 + number] = 255
        image[:10, :, 1] //= 4  # Each frame hides more of its mask than the last.
        save(folder / f"{number}.png", image)
        save(folder / f"{number}-mask.png", mask)
        split = "test" if patient in RESERVED else "train"
        lines.append([f"{number}.png", f"{number}-mask.png", patient, split])
    manifest = pd.DataFrame(lines, columns=["image", "mask", "patient", "split"])
    manifest.to_csv(folder / "frames.csv", index=False)
    data = {"name": "manifest", "root": folder / "frames.csv"} | options
    train = TINY | {"steps": 40, "lr": 0.5}
    return write_suite(folder, datasets=[data], budgets=["all"], train=train)


def test_folds_also_give_the_dice_of_the_test_splits_groups_alone(tmp_path):
    run, board = tmp_path / "run", tmp_path / "board"
    results = vcebench.run(suite_in(tmp_path, folds=2), run)
    frames = pd.concat(stored(run, cell, "frames.csv") for cell in results["cell"])
    expected = frames["dice"][frames["group"].astype(str).isin(RESERVED)].mean()
    assert abs(expected - frames["dice"].mean()) > 0.01
    vcebench.publish(run, board)
    for source in (run, board):
        text = vcebench.report(source, format="md", table="reserved")
        assert f"| all | colour | supervised | {expected:.3f} |" in text
        assert "Only the 2 groups of the dataset's own test split" in text

    record = json.loads((board / "board.json").read_text())
    next(iter(record["datasets"].values()))["reserved"] = [len(PATIENTS)]
    (board / "board.json").write_text(json.dumps(record))
    with pytest.raises(vcebench.InputError, match="reserved group"):
        vcebench.report(board)


def test_a_fixed_split_needs_no_such_table(tmp_path):
    vcebench.run(suite_in(tmp_path), tmp_path / "run")
    with pytest.raises(vcebench.InputError, match="no such table"):
        vcebench.report(tmp_path / "run", table="reserved")
