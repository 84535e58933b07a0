"""The leaderboard's shape, its metrics and its marks."""

import io
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

import vcebench
from support import TINY, fake_run, write_suite
from vcebench.reporting import curves
from vcebench.reporting.document import Table, Value
from vcebench.reporting.formats.fitting import drawn
from vcebench.store.records import MetricColumn

SEEDS = np.array([[-0.01], [0.0], [0.01]]) * np.ones(12)
ROWS = {
    ("unet", "supervised", "10"): 0.4 + 0 * SEEDS,
    ("unet", "supervised", "50"): 0.6 + 0 * SEEDS,
    ("unet", "worse", "10"): 0.2 + SEEDS,
    ("unet", "ours", "10"): 0.7 + SEEDS,
    ("unet", "ours", "50"): 0.601 + SEEDS,
}
DICE = MetricColumn(label="dice", higher_is_better=True)
ERROR = MetricColumn(label="error", higher_is_better=False, key="a" * 16)


def sheet(*folders, **options):
    text = vcebench.report(*folders, format="csv", **options)
    return pd.read_csv(io.StringIO(text), dtype={"budget": str}).set_index(["strategy", "budget"])


def cells(*folders, table="leaderboard", **options):
    text = vcebench.report(*folders, format="md", table=table, **options).replace("\\", "")
    header, _, *rows = (line[2:-2].split(" | ") for line in text.splitlines() if line[:1] == "|")
    return [header, *rows]


def test_a_line_per_method_in_the_suites_order_with_gains_starred(tmp_path):
    assert cells(fake_run(tmp_path, ROWS), metrics=["dice"], percent=True) == [
        ["Model", "Strategy", "Dice (%), 10 labels", "Dice (%), 50 labels"],
        ["unet", "supervised", "40.0 ± 0.0", "60.0 ± 0.0 ≈"],
        ["unet", "worse", "20.0 ± 1.0", ""],
        ["unet", "ours", "**70.0* ± 1.0**", "**60.1 ± 1.0 ≈**"],
    ]
    ranking = [row[2] for row in cells(tmp_path, table="long")[1:]]
    assert ranking == ["ours", "supervised", "worse", "ours", "supervised"]
    one_budget = fake_run(tmp_path / "one", {k: v for k, v in ROWS.items() if k[2] == "10"})
    assert [row[2] for row in cells(one_budget)[1:]] == ["supervised", "worse", "ours"]
    assert [name for name in cells(one_budget)[0] if "IoU" in name] == ["Fg IoU", "Fg+bg IoU"]


def test_each_test_set_has_its_own_columns_and_statistics(tmp_path):
    rows = {key: scores for key, scores in ROWS.items() if key[2] == "10"}
    rows |= {(*key, "Clinic"): 0.9 - scores[:, :11] for key, scores in rows.items()}
    header, _, worse, ours = cells(fake_run(tmp_path, rows), metrics=["dice"])
    assert header[2:] == ["Dice, set", "Dice, Clinic"]
    assert worse[2:] == ["0.200 ± 0.010", "**0.700* ± 0.010**"]
    assert ours[2:] == ["**0.700* ± 0.010**", "0.200 ± 0.010"]
    assert list(vcebench.load_results(tmp_path)["tested_on"]) == [""] * 9 + ["Clinic"] * 9


def test_one_name_with_other_settings_at_another_budget_is_another_line(tmp_path):
    first = fake_run(tmp_path / "a", {("unet", "ours", "10"): 0.5 + SEEDS})
    second = fake_run(tmp_path / "b", {("unet", "ours", "50"): 0.5 + SEEDS}, steps=200)
    assert [row[2] for row in cells(first, second)[1:]] == ["steps=100", "steps=200"]


def test_a_plugins_metric_is_judged_as_dice_is_in_its_own_direction(tmp_path):
    noise = np.random.default_rng(0)
    rows = {key: scores + noise.normal(0, 0.02, scores.shape) for key, scores in ROWS.items()}
    table = sheet(fake_run(tmp_path, rows, metrics=[DICE, ERROR]))  # It is 1000 (1 - Dice).
    for own, expected in {
        "error": 1000 * (1 - table["dice"]),
        "error_sd": 1000 * table["dice_sd"],
        "error_low": 1000 * (1 - table["dice_high"]),
        "error_gain": 1000 * table["gain"],
        "error_gain_high": 1000 * table["gain_high"],
        "error_gain_p": table["gain_p"],
    }.items():
        assert list(table[own]) == pytest.approx(list(expected), rel=1e-4, nan_ok=True), own
    assert (list(table["error_tied"]), "hd95" in table) == (list(table["tied"]), False)
    assert re.fullmatch(r"\*\*\d{3}\* ± \d+\*\*", cells(tmp_path)[3][3])
    _, ours, *_ = cells(tmp_path, table="uncertainty", metrics=["error"])
    assert re.fullmatch(r"\[2\d\d\.\d, 3\d\d\.\d\]", ours[3])


def test_one_label_with_other_code_is_another_column(tmp_path):
    first = fake_run(tmp_path / "a", ROWS, metrics=[ERROR])
    edited = ERROR.model_copy(update={"key": "b" * 16})
    second = fake_run(tmp_path / "b", {("new", "ours", "10"): 0.5 + SEEDS}, metrics=[edited])
    for order in ((first, second), (second, first)):
        table = sheet(*order).set_index("model")
        assert table.loc["new", "error (version 2)"] == pytest.approx(500)
        assert (table["error (version 1)"].count(), table["error (version 2)"].count()) == (5, 1)
    assert "measured by other code" in vcebench.report(first, second, format="md")


def test_a_metrics_label_never_takes_another_columns_place(tmp_path):
    table = sheet(
        fake_run(tmp_path, ROWS, metrics=[ERROR.model_copy(update={"label": "gain"}), DICE])
    )
    assert list(table.loc[("ours", "10"), ["gain", "metric_gain"]]) == pytest.approx([0.3, 300])


def test_a_validated_run_shows_its_curve_checkpoint_and_sources(tmp_path, monkeypatch):
    metric = vcebench.MetricSpec("area", lambda: lambda p, t: p.sum(), citation="Areas, 1999")
    keys = {"train": TINY | {"validations": 2}, "evaluate": {"checkpoint": "best"}}
    vcebench.run(write_suite(tmp_path, **keys), tmp_path / "run", overrides={"metrics": [metric]})
    figures = []
    monkeypatch.setattr(curves, "add_legend", lambda figure, _: figures.append(figure))
    page = vcebench.report(tmp_path / "run", format="html")
    (axes,) = [axes for axes in figures[0].axes if axes.get_ylabel() == "Validation Dice"]
    assert list(axes.lines[0].get_xdata()) == [2, 4]
    assert re.search(r"best checkpoint on validation was scored, from step [24]\.", page)
    assert ("final weights" in page, "Areas, 1999" in page) == (False, True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metrics": ["hd96"]}, "Did you mean 'hd95'"),
        ({"table": "planned"}, "no such table"),
        ({"baseline": "unet"}, "write model=NAME"),
        (
            {"baseline": {"strategy": "worse", "budget": "50"}},
            "no row has the strategy 'worse' and",
        ),
        ({"format": "latex", "cite": {"our": "a"}}, "Did you mean 'ours'"),
        ({"format": "latex", "cite": {"ours": r"a}\input{b"}}, "a key may hold only"),
        ({"format": "latex", "label": "a%"}, "a key may hold only"),
        ({"label": "a"}, "are for LaTeX"),
    ],
)
def test_a_choice_that_cannot_be_met_is_refused(tmp_path, options, message):
    rows = {key: scores[:1] for key, scores in ROWS.items()}
    with pytest.raises(vcebench.InputError, match=message):
        vcebench.report(fake_run(tmp_path, rows), **options)


def test_the_leaderboard_comes_last_and_fits_the_screen(tmp_path, monkeypatch):
    rows = {(f"model {n}", "ours", b): 0.5 + SEEDS[:1] for n in range(30) for b in ("10", "50")}
    assert "Cost" not in vcebench.report(fake_run(tmp_path, rows)).partition("Leaderboard")[2]
    for name, value in {"FORCE_COLOR": "1", "TERM": "xterm", "LINES": "24"}.items():
        monkeypatch.setenv(name, value)
    screen = vcebench.report(tmp_path, table="leaderboard")
    assert (len(screen.splitlines()), "model 0" in screen, "model 29" in screen) == (23, True, True)


@given(st.integers(50, 140), st.integers(2, 12), st.integers(1, 4), st.text("ab 血", max_size=70))
def test_a_wide_table_fits_any_width_and_keeps_each_groups_first_score(width, spans, each, name):
    scores = [Value(f"0.{100 + n}", spread="0.010", starred=True) for n in range(spans * each)]
    header, titles = ["Model", "Strategy", *["Dice"] * len(scores)], ["100 labels"] * spans
    row = [Value(name), Value("mean-teacher"), *scores]
    lines = [
        line.plain
        for line in drawn(Table("", header, [row], 2, "", "leaderboard", titles), width)[0]
    ]
    assert max(map(cell_len, lines)) <= width
    assert all(score.text in "".join(lines) for score in scores[::each])
