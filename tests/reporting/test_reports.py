import html
import io
import json
import os
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

import vcebench
from support import fake_run
from vcebench.store.records import MetricColumn

NASTY = (
    r'=1+1 <img src=x onerror="document.title=7"> | *a* [b] \input{x} $%&#_^~ é λ 血 ' + "\x1b[2J"
)


def dice(mean, seeds=3, groups=12, salt=0):
    by_group = np.linspace(-0.2, 0.2, groups)
    return mean + by_group + np.random.default_rng(salt).normal(0, 0.02, (seeds, groups))


ROWS = {
    ("unet", "supervised", "10"): dice(0.40),
    ("unet", "strong", "10"): dice(0.58, salt=1),
    ("unet", "rival", "10"): dice(0.578, salt=2),
    ("unet", "supervised", "50"): dice(0.55, salt=3),
    ("unet", "supervised", "all"): dice(0.60, salt=4),
}


def board(*folders, **options):
    table = pd.read_csv(
        io.StringIO(vcebench.report(*folders, format="csv", **options)), dtype={"budget": str}
    )
    return table.set_index(["strategy", "budget"])


def test_means_spreads_gains_and_ties(tmp_path):
    table, strong = board(fake_run(tmp_path, ROWS)), ROWS["unet", "strong", "10"]
    row = table.loc["strong", "10"]
    assert (row["dice"], row["dice_sd"]) == pytest.approx(
        (strong.mean(), strong.mean(axis=1).std(ddof=1))
    )
    assert row["gain"] == pytest.approx(strong.mean() - ROWS["unet", "supervised", "10"].mean())
    assert row["gain_p"] < 0.01
    assert (
        row["gain_high"] - row["gain_low"] < (row["dice_high"] - row["dice_low"]) / 2
    )  # Pairing pays.
    assert set(table.index[table["tied"]]) == {("strong", "10"), ("rival", "10")}


def test_another_baseline(tmp_path):
    table = board(fake_run(tmp_path, ROWS), baseline={"strategy": "supervised", "budget": "all"})
    assert table["gain"]["strong", "10"] == pytest.approx(
        table["dice"]["strong", "10"] - table["dice"]["supervised", "all"]
    )
    with pytest.raises(vcebench.InputError, match="Did you mean 'rival'"):
        board(tmp_path, baseline="rivel")


def test_the_smallest_budget_that_nearly_matches_all_labels(tmp_path):
    text = vcebench.report(fake_run(tmp_path, ROWS), format="md")
    assert re.search(r"\| unet, strong \| 0\.\d+ \| 10 \|", text)
    assert re.search(r"\| unet, supervised \| 0\.\d+ \| all \|", text)


@pytest.mark.parametrize(
    ("seeds", "groups", "reason"),
    [(2, 12, "3 seeds (here 2)"), (3, 7, "10 groups"), (1, 12, "One seed")],
)
def test_little_evidence_claims_no_winner(tmp_path, seeds, groups, reason):
    fake_run(tmp_path, {key: scores[:seeds, :groups] for key, scores in ROWS.items()})
    text = vcebench.report(tmp_path, format="md")
    assert ("No winner is claimed" in text, reason in text, "±" in text, "≈" in text) == (
        True,
        True,
        seeds > 1,
        False,
    )
    assert board(tmp_path)["gain_p"].isna().all()


def test_a_row_with_a_failed_cell_is_shown_and_never_ranked(tmp_path):
    text = vcebench.report(fake_run(tmp_path, ROWS, failed=[("strong", 1)]), format="md")
    lines = [line for line in text.splitlines() if "strong" in line]
    assert [("1 failed" in line, "**" in line) for line in lines] == [(True, False)] * 2
    assert re.search(r"rival \| ok \| \*\*0\.5", text)


@pytest.mark.parametrize(
    ("change", "field"),
    [
        ({"fingerprint": "other"}, "data"),
        ({"split": "other"}, "split"),
        ({"labelled": "other"}, "labelled frames"),
        ({}, "scoring"),
    ],
)
def test_runs_that_differ_are_not_ranked_together(tmp_path, change, field):
    first = fake_run(tmp_path / "a", ROWS, labelled="some")
    second = fake_run(tmp_path / "b", ROWS, **change)
    for path in second.glob("cells/*/cell.json") if field == "scoring" else []:
        path.write_text(json.dumps(json.loads(path.read_text()) | {"scoring_rules": 0}))
    assert f"they differ in {field}." in vcebench.report(first, second, format="md")
    assert list(board(first, second)["board"]) == [1] * 5 + [2] * 5


def test_like_runs_merge_without_counting_a_cell_twice_or_mixing_settings(tmp_path):
    first = fake_run(tmp_path / "a", ROWS)
    pd.testing.assert_frame_equal(board(first, fake_run(tmp_path / "b", ROWS)), board(first))
    merged = board(first, fake_run(tmp_path / "c", ROWS, steps=200))
    assert (len(merged), set(merged["board"]), set(merged["variant"])) == (
        10,
        {1},
        {"steps=100", "steps=200"},
    )


def test_the_terminal_fits_80_columns(tmp_path):
    text = vcebench.report(
        fake_run(tmp_path, ROWS | {("scse-unet", "mean-teacher", "50"): dice(0.5)})
    )
    assert max(map(len, text.splitlines())) <= 80
    assert re.search(r"Too\s+narrow\s+here\s+for\s.*Missed", text, re.S)
    assert re.search(r"50 +scse-unet +mean-teacher +0\.\d{3} ± 0\.\d{3}", text)


def test_the_terminal_drops_an_interval_before_it_breaks_a_name():
    text = vcebench.report("methods", table="reserved")
    assert max(map(len, text.splitlines())) <= 80
    assert re.search(r"20 +scse-unet +mean-teacher-ssl4mis +0\.\d{3} ± 0\.\d{3}", text)
    assert re.search(r"Too\s+narrow\s+here\s+for\s+Gain\s+95%\s+CI", text)


def test_the_terminal_wraps_a_long_name_between_its_words(tmp_path):
    name = "residual encoder, deep supervision, attention gates, atrous pyramid pooling"
    run = fake_run(tmp_path, ROWS | {(name, "supervised", "50"): dice(0.5)})
    assert set(name.split()) < set(vcebench.report(run, table="leaderboard").split())


def test_reports_hold_no_ids_paths_or_frames_unless_asked(finished_run):
    for form in ("terminal", "md", "html", "latex", "csv"):
        text = vcebench.report(finished_run, format=form)
        assert not re.search(r"clip\d\d\d[ _<]|image/png", text)
        assert finished_run.parent.parent.name not in text
    assert re.search(r"clip\d\d\d \(3\)", vcebench.report(finished_run, format="html", ids=True))
    assert "image/png" in vcebench.report(finished_run, format="html", overlays=True)


@pytest.fixture
def nasty_run(tmp_path):
    metrics = [
        MetricColumn(label="dice", higher_is_better=True),
        MetricColumn(label=f"[/b] {NASTY}", higher_is_better=False, key="0" * 16),
    ]
    rows = ROWS | {(NASTY, "supervised", "10"): dice(0.3)}
    rows["unet", "supervised", "10", NASTY] = dice(0.2)
    return fake_run(tmp_path / "run", rows, metrics=metrics)


def test_labels_stay_text_in_markdown_csv_and_the_terminal(nasty_run):
    from markdown_it import MarkdownIt

    page = MarkdownIt("commonmark").enable("table").render(vcebench.report(nasty_run, format="md"))
    assert html.escape(NASTY.partition(" \x1b")[0]) in page
    assert ("<img" in page, "<em>" in page) == (False, False)
    assert f"'{NASTY}" in list(board(nasty_run)["model"])
    assert "\x1b" not in vcebench.report(nasty_run)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.parametrize("main", ["report.tex", "paper.tex"])
def test_latex_compiles_alone_and_inside_a_paper(nasty_run, tmp_path, main):
    options = {"caption": NASTY, "cite": {NASTY: "li_2023,b:2"}}
    alone = {"table": "leaderboard", "label": "tab:main"} if main == "paper.tex" else {}
    vcebench.report(nasty_run, out=tmp_path / "report.tex", **options, **alone)
    paper = r"\documentclass{article}\usepackage{booktabs,graphicx}"
    paper += r"\begin{document}\input{report}\typeout{went on}\end{document}"
    (tmp_path / "paper.tex").write_text(paper)
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", main],
        cwd=tmp_path,
        capture_output=True,
    )
    assert done.returncode == 0, done.stdout[-2000:]
    assert (b"went on" in done.stdout) == (main == "paper.tex")
    noted = (tmp_path / main).with_suffix(".aux").read_text()
    assert rf"\newlabel{{{alone.get('label', 'tab:fake-leaderboard')}}}{{{{1}}" in noted
    assert "li_2023" in noted
    assert "multiply defined" not in done.stdout.decode(errors="replace")


DRIVER = """<script>
const table = document.querySelectorAll("table")[1];
const shown = () => [...table.tBodies[0].rows]
  .filter(r => !r.hidden).map(r => r.cells[0].textContent + r.cells[2].textContent);
window.onload = () => {
  const seen = {title: document.title, fetched: performance.getEntriesByType("resource").length};
  seen.drawn = [...document.images].map(image => image.naturalWidth > 0);
  table.querySelectorAll("th button")[3].click();
  seen.sorted = shown();
  const filter = document.querySelector("#filter");
  filter.value = "RIV";
  filter.dispatchEvent(new Event("input"));
  seen.filtered = shown();
  document.body.textContent = JSON.stringify(seen);
};
</script>"""


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_the_page_works_offline_sorts_and_filters(nasty_run, tmp_path):
    page = tmp_path / "page.html"
    page.write_text(vcebench.report(nasty_run, format="html") + DRIVER)
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync"
    command = [
        "chromium",
        *(f"--{flag}" for flag in flags.split()),
        f"--user-data-dir={tmp_path / 'profile'}",
    ]
    command += ["--no-sandbox"] * (os.geteuid() == 0)
    dom = subprocess.run(
        [*command, "--dump-dom", page.as_uri()], capture_output=True, text=True, timeout=120
    ).stdout
    seen = json.loads(re.search(r"<body>(.*)</body>", dom, re.S)[1])
    assert (seen["title"], seen["fetched"], seen["drawn"], seen["filtered"]) == (
        "fake",
        0,
        [True, True],
        ["10rival"],
    )
    assert (seen["sorted"][0], seen["sorted"][-3:]) == (
        "allsupervised",
        ["50supervised", "10supervised", "10supervised"],
    )


def test_a_row_with_one_seed_leaves_the_other_verdicts_standing(tmp_path):
    fake_run(tmp_path, ROWS | {("unet", "lone", "10"): dice(0.9, seeds=1)})
    assert board(tmp_path)["tied"].eq(True).sum() == 2
    assert "No claim is made for rows with under 3 seeds" in vcebench.report(tmp_path, format="md")


def test_a_row_that_trained_for_another_length_says_so_under_any_name(tmp_path):
    short = fake_run(tmp_path / "b", {("mine", "new", "10"): dice(0.3)}, steps=30)
    variants = board(fake_run(tmp_path / "a", ROWS), short)["variant"]
    assert (variants["new", "10"], variants["strong", "10"]) == ("steps=30", "steps=100")
