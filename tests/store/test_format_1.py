"""Folders that release 0.1.0 wrote, with the `results.csv` and `board.csv` that it gave."""

import io
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import vcebench

STORED = Path(__file__).parent / "format-1"
TEXT = {"dtype": {"budget": str}}


def assert_holds(found, file):
    expected = pd.read_csv(file, **TEXT).dropna(axis="columns", how="all")
    pd.testing.assert_frame_equal(
        found[list(expected)].replace("", np.nan).fillna(np.nan), expected, check_dtype=False
    )


def board(folder, **options):
    return pd.read_csv(io.StringIO(vcebench.report(folder, format="csv", **options)), **TEXT)


@pytest.mark.parametrize("kind", ["plain", "sweep", "folds", "outside"])
def test_it_opens_whole_and_is_left_as_it_was(kind):
    folder = STORED / kind
    before = sorted(folder.rglob("*"))
    found = vcebench.load_results(folder)
    assert_holds(found, folder / "results.csv")
    if kind != "plain":
        assert_holds(board(folder), folder / "board.csv")
    assert f"{board(folder)['dice'][0]:.3f}" in vcebench.report(folder, format="html")
    model = vcebench.load_model(folder / found["cell"][0])
    assert (model(np.zeros((9, 7, 3), np.uint8)).shape, model.classes[1]) == ((9, 7), "blood")
    assert sorted(folder.rglob("*")) == before


@pytest.mark.xdist_group("export")
def test_its_model_exports(tmp_path):
    assert vcebench.export(next(STORED.glob("sweep/cells/*")), tmp_path / "model.onnx") < 1e-4


def test_running_a_suite_there_keeps_its_leaderboard_and_its_outside_rows(tmp_path):
    out = shutil.copytree(STORED / "outside", tmp_path / "run")
    stale = shutil.copytree(old := next(STORED.glob("folds/cells/*")), out / "cells" / old.name)
    new = vcebench.run(out / "suite.yaml", out, overrides={"name": "new"}, prune=True)
    assert (list(new["model"]), stale.exists()) == (["colour", "other tool"], False)
    (earlier,) = out.glob("leaderboards/outside-*")
    assert_holds(vcebench.load_results(earlier), STORED / "outside/results.csv")


@pytest.mark.parametrize("cut", [1, 20])
def test_a_cut_table_of_scores_gives_no_mean(tmp_path, capsys, cut):
    out = shutil.copytree(STORED / "folds", tmp_path / "run")
    file = next(out.glob("cells/*/frames.csv"))
    file.write_text("".join(file.read_text().splitlines(True)[:-1])[: 1 - cut or None])
    assert (list(board(out)["status"]), board(out)["dice"].isna().all()) == (["1 damaged"], True)
    assert f"{file}: is damaged" in capsys.readouterr().err


def test_a_newer_format_is_refused(tmp_path):
    (tmp_path / "run.json").write_text('{"format": 3}')
    with pytest.raises(vcebench.InputError, match="newer vcebench"):
        vcebench.load_results(tmp_path)
