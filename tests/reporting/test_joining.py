"""Training beside a published board: `compare`, `run --board` and `verify`."""

import io
import json
import re
import shutil

import pandas as pd
import pytest
from typer.testing import CliRunner

import vcebench
from support import SYNTHETIC, TINY, write_folder, write_model, write_suite
from vcebench.cli import app


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("joining")
    suite = write_suite(
        folder,
        plugins=[write_model(folder / "theirs.py", "x = 10 * (x - 0.5)", "theirs")],
        datasets=[SYNTHETIC | {"folds": 2, "crop": 2}],
        models=[{"name": "theirs", "flag": True, "train": {"zoom": 1.5}}],
        seeds=[0, 1],
        train=TINY | {"lr": 0.5, "steps": 40},
        metrics=["dice", "lesion-recall"],
    )
    vcebench.run(suite, folder / "run")
    vcebench.publish(folder / "run", folder / "board")
    return folder


def altered(made, tmp_path, change):
    stored = json.loads((made / "board/board.json").read_text())
    change(stored)
    (tmp_path / "board.json").write_text(json.dumps(stored))
    return tmp_path / "board.json"


def sheet(*folders):
    return pd.read_csv(io.StringIO(vcebench.report(*folders, format="csv")))


def test_compare_trains_only_my_model_under_the_boards_settings(made, tmp_path):
    mine = write_model(tmp_path / "mine.py")
    line = (
        "compare",
        made / "board",
        "--model={name: mine}",
        "--plugin",
        mine,
        "--out",
        tmp_path / "run",
    )
    done = CliRunner().invoke(app, list(map(str, line)), catch_exceptions=False)
    assert (done.exit_code, bool(re.search(r"theirs § .*\n.* mine ", done.stdout))) == (0, True)
    command = "vcebench compare suite --model '{name: mine}' --plugin mine.py\n"
    assert command in (tmp_path / "run/leaderboard.md").read_text()
    results = vcebench.load_results(tmp_path / "run")
    assert (list(results["model"]), list(results["seed"])) == (["mine"] * 4, [0, 1] * 2)
    train = json.loads((tmp_path / "run" / results["cell"][0] / "cell.json").read_text())[
        "settings"
    ]["train"]
    assert (train["lr"], train["steps"], train["zoom"]) == (0.5, 40, 1)
    table, expected = sheet(made / "board", tmp_path / "run"), sheet(made / "run", tmp_path / "run")
    assert (list(table["board"]), table["lesion-recall_low"].count()) == ([1, 1], 2)
    pd.testing.assert_frame_equal(table, expected.assign(published=table["published"]), atol=1e-4)


def test_compare_gives_my_strategy_the_boards_models(made, tmp_path):
    own = {"strategies": ["entropy-min"], "plugins": [made / "theirs.py"]}
    results = vcebench.compare(made / "board", tmp_path, **own, overrides={"seeds": [0]})
    used = json.loads((tmp_path / results["cell"][0] / "cell.json").read_text())["settings"]
    assert (used["model"]["options"], used["train"]["zoom"]) == ({"flag": True}, 1.5)
    assert sheet(made / "board", tmp_path)["gain"].count() == 1


def test_other_data_is_refused_before_training(made, tmp_path):
    with pytest.raises(vcebench.InputError, match="differs from that of the board 'suite' in data"):
        vcebench.compare(
            made / "board", tmp_path, models=["colour"], overrides={"datasets.0.clips": 11}
        )
    assert not any(tmp_path.iterdir())


def test_a_run_skips_only_what_the_board_has_under_todays_code(made, tmp_path, monkeypatch):
    def left(overrides=None):
        plan = vcebench.plan(
            made / "suite.yaml", tmp_path, overrides=overrides, board=made / "board"
        )
        return list(plan["seed"])

    assert (left(), left({"seeds": [0, 1, 2]})) == ([], [2, 2])
    assert vcebench.run(made / "suite.yaml", tmp_path, board=made / "board").empty
    edited = write_model(tmp_path / "edited.py", "x = 2 * x", name="theirs")
    assert len(left({"plugins": [edited]})) == len(left({"metrics": ["surface-dice"]})) == 4
    vcebench.run(
        made / "suite.yaml", tmp_path, overrides={"plugins": [edited]}, board=made / "board"
    )
    table = sheet(made / "board", tmp_path)
    assert (list(table["board"]), sorted(table["published"])) == ([1, 1], [False, True])
    assert table["variant"].str.fullmatch("code [0-9a-f]{6}").all()
    monkeypatch.setattr("vcebench.planning.cells.TRAINING_RULES", -1)
    assert len(left()) == 4


def test_a_sweep_is_skipped_whole_or_not_at_all_and_is_mine_too(tmp_path):
    suite = write_suite(tmp_path, train=TINY | {"lr": {"sweep": [0.1, 0.2]}})
    vcebench.run(suite, tmp_path / "run")
    vcebench.publish(tmp_path / "run", board := tmp_path / "board")
    assert vcebench.plan(suite, tmp_path / "new", board=board).empty
    assert (
        len(vcebench.plan(suite, tmp_path / "new", overrides={"seeds": [0, 1]}, board=board)) == 4
    )
    mine = vcebench.compare(board, tmp_path / "new", strategies=["entropy-min"])
    assert list(mine["split"]) == ["val", "val", "test"]


def test_a_boards_further_test_sets_and_pool_are_mine_too(tmp_path, capsys):
    other = [SYNTHETIC | {"seed": seed, "clips": 2, "distinct_groups": True} for seed in (1, 2)]
    suite = write_suite(tmp_path, test_on=[other[0] | {"label": "far"}], pool_from=[other[1]])
    vcebench.run(suite, tmp_path / "run", overrides={"test_on": []})
    vcebench.publish(tmp_path / "run", board := tmp_path / "board")
    assert list(vcebench.run(suite, tmp_path / "run", board=board)["tested_on"]) == ["", "far"]
    assert vcebench.publish(tmp_path / "run", board) == 1
    assert vcebench.plan(suite, tmp_path / "new", board=board).empty
    vcebench.compare(board, tmp_path / "new", strategies=["entropy-min"])
    assert sheet(board, tmp_path / "new")["gain"].count() == 2
    assert "without masks here" not in capsys.readouterr().err
    vcebench.plan(suite, tmp_path / "new", overrides={"pool_from": []}, board=board)
    assert "has 0 frames without masks here, and had 6" in capsys.readouterr().err


def test_verify_says_whether_a_cell_agrees(made, tmp_path):
    own = {"out": tmp_path / "run", "seed": 1, "plugins": [made / "theirs.py"]}
    same = vcebench.verify(made / "board", **own)
    assert (same.agrees, same.changes, same.retrained) == (True, [], pytest.approx(same.published))

    assert same.published > 0.1

    def flatter(stored):
        stored["rows"][0]["causes"]["the model's source"] = "other"
        for seed in stored["rows"][0]["seeds"]:
            seed["scores"]["dice"] += 0.5

    line = altered(made, tmp_path, flatter), "--plugin", made / "theirs.py", "--out", own["out"]
    done = CliRunner().invoke(app, ["verify", *map(str, line)], catch_exceptions=False)
    assert (done.exit_code, "(-0.5000).\nIt does not agree" in done.stdout) == (1, True)
    assert "Changed since: the model's source." in done.stdout


def test_a_record_holds_no_path_id_or_group_and_can_name_no_file(tmp_path):
    root = write_folder(tmp_path / "ward", [f"patient{n}/exam" for n in range(10)])
    (tmp_path / "secret.dat").write_text("x")
    plugin = write_model(tmp_path / "private.py")
    plugin.write_text(
        plugin.read_text().replace("flag: bool = False", "flag: __import__('pathlib').Path")
    )
    model = {"name": "mine", "flag": "secret.dat"}
    suite = write_suite(
        tmp_path,
        plugins=[plugin],
        datasets=[{"name": "folder", "root": root}],
        models=[model],
        budgets=[4],
    )
    results = vcebench.run(suite, tmp_path / "run")
    masks = shutil.copytree(tmp_path / "run" / results["cell"][0] / "masks", tmp_path / "masks")
    vcebench.add_predictions(tmp_path / "run", masks, label="tool")
    vcebench.publish(tmp_path / "run", board := tmp_path / "board")
    assert list(sheet(board, tmp_path / "run")["model"]) == ["mine", "tool"]
    text = "".join(path.read_text() for path in board.iterdir())
    private = (
        "patient0",
        "exam",
        "ward",
        "secret",
        "private",
        ".yaml",
        "cells/",
        tmp_path.parent.name,
    )
    assert [word for word in private if word in text.replace("No patient", "")] == []

    record = board / "board.json"
    record.write_text(
        record.read_text().replace('"PATH"', json.dumps(str(tmp_path / "secret.dat")))
    )
    own = {"out": tmp_path / "again", "plugins": [plugin], "overrides": {"datasets.0.root": root}}
    with pytest.raises(vcebench.InputError, match=r"Add --set models\.0\.flag=PATH"):
        vcebench.verify(board, **own)
    own["overrides"]["models.0.flag"] = tmp_path / "secret.dat"
    assert vcebench.verify(board, **own).agrees
