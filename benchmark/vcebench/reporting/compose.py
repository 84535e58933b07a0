"""Putting boards, tables and figures together as one document."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from vcebench.analysis.boards import Board, gather_boards
from vcebench.analysis.comparisons import Verdicts, judge
from vcebench.errors import InputError, suggest
from vcebench.reporting.breakdowns import breakdowns
from vcebench.reporting.document import Document, Picture, Section, Table
from vcebench.reporting.examples import example_picture
from vcebench.reporting.methods import lead, methods_paragraph, notes
from vcebench.reporting.plots import curve_pictures, score_picture
from vcebench.reporting.summaries import cost_table, efficiency_table
from vcebench.reporting.tables import scores_table
from vcebench.reporting.uncertainty import differences_table
from vcebench.store.runs import Run

_BASELINE_AXES = ("model", "strategy", "budget")


@dataclass(frozen=True)
class Contents:
    baseline: Mapping[str, str] = field(default_factory=dict)
    details: bool = False
    """Training curves, and scores by group and by size."""
    overlays: bool = False
    ids: bool = False


def judged_boards(runs: Sequence[Run], baseline: Mapping[str, str]) -> list[tuple[Board, Verdicts]]:
    for axis, name in baseline.items():
        if axis not in _BASELINE_AXES:
            raise InputError(f"--baseline: unknown key '{axis}'. {suggest(axis, _BASELINE_AXES)}")
        known = {getattr(entry, axis) for run in runs for entry in run.entries}
        if name not in known:
            raise InputError(f"--baseline: no {axis} is called '{name}'. {suggest(name, known)}")
    return [(board, judge(board, baseline)) for board in gather_boards(runs)]


def compose(runs: Sequence[Run], contents: Contents) -> Document:
    judged = judged_boards(runs, contents.baseline)
    boards = [board for board, _ in judged]
    overridden = all(re.search(r"--set '?train\.(steps|size)=", run.command) for run in runs)
    leads = [lead(board, overridden) + _why_apart(board, boards) for board in boards]
    return Document(
        title=" + ".join(dict.fromkeys(run.name for run in runs)),
        commands=list(dict.fromkeys(run.command for run in runs)),
        sections=[
            Section(board.title, text, _blocks(board, verdicts, contents), notes(board))
            for (board, verdicts), text in zip(judged, leads, strict=True)
        ],
        methods=methods_paragraph(boards),
    )


def _blocks(board: Board, verdicts: Verdicts, contents: Contents) -> list[Table | Picture]:
    blocks: list[Table | Picture] = [scores_table(board, verdicts)]
    if board.ranked:
        blocks.append(score_picture(board, verdicts))
        if verdicts.gains or any(len(row.by_seed) > 1 for row in board.ranked):
            blocks.append(differences_table(board, verdicts))
        blocks += [t for t in (efficiency_table(board), cost_table(board)) if t.rows]
        if contents.details:
            blocks += [*curve_pictures(board), *breakdowns(board, contents.ids)]
        if contents.overlays:
            blocks.append(example_picture(board, contents.ids))
    return blocks


def _why_apart(board: Board, boards: list[Board]) -> str:
    earlier = boards[: boards.index(board)]
    if not earlier:
        return ""
    nearest = min(earlier, key=lambda other: len(board.differences_from(other)))
    fields = " and ".join(board.differences_from(nearest))
    return f" Not ranked with “{nearest.title}” above: they differ in {fields}."
