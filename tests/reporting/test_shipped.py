"""The project's own boards, and the tables that the docs take from them."""

import re
import runpy
from pathlib import Path

import pandas as pd
import pytest

import vcebench

ROOT = Path(__file__).parents[2]
SCRIPT = runpy.run_path(str(ROOT / "scripts/regenerate_reports.py"))


def test_every_summary_and_marked_table_follows_from_the_records():
    files = SCRIPT["regenerated"]()
    assert {ROOT / "reports/quick/leaderboard.md", ROOT / "reports/quick/results.csv"} < set(files)
    for path, text in files.items():
        assert path.read_text("utf-8") == text, "Run scripts/regenerate_reports.py"


@pytest.mark.parametrize("page", ["README.md", "docs/leaderboards.md", "docs/paper.md"])
def test_no_results_table_is_typed_by_hand(page):
    unmarked = SCRIPT["MARKED"].sub("", (ROOT / page).read_text("utf-8"))
    assert not re.search(r"^\|.*0\.\d\d", unmarked, re.M)


@pytest.mark.parametrize(
    ("board", "cells"), [("quick", 6), ("table2", 12), ("methods", 50), ("best", 45)]
)
def test_todays_split_and_labelled_frames_are_still_the_boards(board, cells, real_data, tmp_path):
    """Otherwise nobody could rank a new row with it."""
    cheap = {"models": "colour", "strategies": "supervised", "train.size": 32}
    cheap |= {"exclude": [], "comparisons": []}
    plan = vcebench.plan(board, tmp_path, overrides=cheap, board=board, force=True)
    assert len(plan) == cells
    published = pd.read_csv(ROOT / "reports" / board / "results.csv")
    assert set(plan["dataset"]) == set(published["dataset"])  # Only these are compared.
