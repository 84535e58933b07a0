"""Published boards: what they hold, how they combine, and what is refused."""

import io
import json
import re
import shutil
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import vcebench
from support import fake_run
from vcebench.store.records import MetricColumn

DICE = MetricColumn(label="dice", higher_is_better=True)
ERROR = MetricColumn(label="error", higher_is_better=False, key="a" * 16)
NOISE = np.random.default_rng(0).normal(0, 0.02, (3, 3, 12)) + np.linspace(-0.2, 0.2, 12)
THEIRS = {("unet", "supervised", "10"): 0.4 + NOISE[0], ("unet", "rival", "10"): 0.5 + NOISE[1]}
MINE = {("unet", "ours", "10"): 0.52 + NOISE[2]}


def sheet(*folders, **options):
    text = vcebench.report(*folders, format="csv", **options)
    return pd.read_csv(io.StringIO(text)).set_index("strategy")


def published(folder, rows, **options):
    run = fake_run(folder.with_name("run"), rows, **options)
    added = vcebench.publish(run, folder)
    shutil.rmtree(run)
    return added


def test_a_board_gives_the_statistics_of_its_run(tmp_path):
    rows = THEIRS | {(*key, "Clinic"): scores[:, :10] for key, scores in THEIRS.items()}
    run = fake_run(tmp_path / "theirs", rows, metrics=[DICE, ERROR], comparisons=[{}])
    mine = fake_run(tmp_path / "mine", MINE, metrics=[ERROR.model_copy(update={"label": "mine"})])
    assert vcebench.publish(run, tmp_path / "board") == 12
    both, expected = sheet(tmp_path / "board", mine), sheet(run, mine)
    assert list(both.pop("published")) == [False, True, True, True, True]
    assert both["error_gain_p"].count() == 3
    pd.testing.assert_frame_equal(both, expected.drop(columns="published"), rtol=1e-3)
    text = vcebench.report(tmp_path / "board", mine, format="md", table="leaderboard")
    assert [line[:21] for line in text.splitlines()[2:5]] == [
        "| unet § | supervised",
        "| unet § | rival | 0.",
        "| unet | ours | **0.5",
    ]


@pytest.mark.parametrize(
    ("change", "field"),
    [
        ({"fingerprint": "x"}, "data"),
        ({"split": "x"}, "split"),
        ({"labelled": "x"}, "labelled frames"),
    ],
)
def test_what_differs_from_a_board_is_named(tmp_path, change, field):
    published(tmp_path / "board", THEIRS, labelled="some")
    mine = fake_run(tmp_path / "mine", MINE, **change)
    assert f"they differ in {field}." in vcebench.report(tmp_path / "board", mine, format="md")
    with pytest.raises(vcebench.InputError, match=f"in {field}, so"):
        vcebench.publish(mine, tmp_path / "board")


def test_publishing_again_adds_cells_and_replaces_only_failures(tmp_path):
    board = tmp_path / "board"
    first = {key: scores[:2] for key, scores in THEIRS.items()}
    assert published(board, first, failed=[("rival", 1)]) == 4
    assert sheet(board)["status"].to_dict() == {"supervised": "ok", "rival": "1 failed"}
    (board / ".vcebench-files").unlink()  # As in a clone.
    assert published(board, {key: scores + 0.3 for key, scores in THEIRS.items()} | MINE) == 6
    means = np.array([scores.mean() for scores in (THEIRS | MINE).values()])
    assert list(sheet(board)["dice"][["supervised", "rival", "ours"]]) == pytest.approx(
        means + np.array([0.1, 0.2, 0])
    )
    before = (board / "board.json").read_text()
    assert (published(board, MINE), (board / "board.json").read_text()) == (0, before)
    assert [path.name for path in sorted(board.glob("[!.]*"))] == [
        "board.json",
        "leaderboard.md",
        "results.csv",
    ]


def test_a_new_board_replaces_no_file_of_the_users(tmp_path):
    (tmp_path / "board").mkdir()
    (tmp_path / "board/results.csv").write_text("mine")
    with pytest.raises(vcebench.InputError, match="did not write this file"):
        published(tmp_path / "board", MINE)
    assert not (tmp_path / "board/board.json").exists()


def test_100_cells_of_200_groups_take_under_300_kb(tmp_path):
    rng = np.random.default_rng(0)
    published(tmp_path / "board", {(f"m{n}", "a", "10"): rng.random((4, 200)) for n in range(25)})
    assert sum(path.stat().st_size for path in (tmp_path / "board").iterdir()) < 300_000


@pytest.fixture(scope="module")
def record(finished_run, tmp_path_factory):
    vcebench.publish(finished_run, board := tmp_path_factory.mktemp("board"))
    return (board / "board.json").read_text()


def test_costs_from_different_hardware_are_kept_apart(finished_run, tmp_path):
    assert "Hardware" not in vcebench.report(finished_run, format="md", table="cost")
    run = shutil.copytree(finished_run, tmp_path / "run")
    results = vcebench.load_results(run)
    for cell, seed in zip(results["cell"], results["seed"], strict=True):
        stored = json.loads((run / cell / "cell.json").read_text())
        stored["environment"] |= {"device": f"Card {seed}", "precision": "float16"}
        stored["training"]["train_seconds"] = 10 + 80 * seed
        (run / cell / "cell.json").write_text(json.dumps(stored))
    vcebench.publish(run, tmp_path / "board")
    text = vcebench.report(tmp_path / "board", format="md", table="cost")
    assert set(re.findall(r"\| (Card \d) in float16 \| [\d,]+ \| ([\d.]+) ", text)) == {
        ("Card 0", "10.0"),
        ("Card 1", "90.0"),
    }
    assert set(sheet(run)["hardware"]) == {"Card 0 in float16 or Card 1 in float16"}


def places(value, keys=()):
    inner = (
        value.items()
        if isinstance(value, dict)
        else enumerate(value)
        if isinstance(value, list)
        else ()
    )
    return [place for key, own in inner for place in [(*keys, key), *places(own, (*keys, key))]]


@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.data(), st.sampled_from([None, -1, 0, 1e17, "", "\x1b<b>", [], {}, [{}], ...]))
def test_an_altered_record_is_reported_or_refused_with_a_message(record, tmp_path, data, value):
    holder = stored = json.loads(record)
    *keys, last = data.draw(st.sampled_from(places(stored)))
    for key in keys:
        holder = holder[key]
    holder.pop(last) if value is ... else holder.__setitem__(last, value)
    (tmp_path / "board.json").write_text(json.dumps(stored))
    with suppress(vcebench.InputError):
        text = vcebench.report(tmp_path, format="md")
        assert ("<b>" in text, "\x1b" in text) == (False, False)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"format": 2}', "Upgrade vcebench"),
        ("[" * 100_000, "recursion limit"),
        (json.dumps({"name": "x" * 2001}), "at most 2,000 characters"),
        (" " * (2**24 + 1), "at most 16 MiB"),
    ],
    ids=["newer", "deep", "long", "large"],
)
def test_a_record_past_a_limit_is_refused(tmp_path, text, message):
    (tmp_path / "board.json").write_text(text)
    with pytest.raises(vcebench.InputError, match=message):
        vcebench.report(tmp_path)
