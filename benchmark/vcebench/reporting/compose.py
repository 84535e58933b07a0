"""Putting boards, tables and figures together as one document."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from vcebench.errors import InputError, suggest
from vcebench.reporting import tables
from vcebench.reporting.boards import Board, gather_boards
from vcebench.reporting.breakdowns import breakdowns
from vcebench.reporting.comparisons import Verdicts, judge
from vcebench.reporting.document import Document, Picture, Section, Table
from vcebench.reporting.examples import example_picture
from vcebench.reporting.methods import lead, methods_paragraph, settings_notes
from vcebench.reporting.plots import curve_pictures, score_picture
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
    return Document(
        title=" + ".join(dict.fromkeys(run.name for run in runs)),
        commands=list(dict.fromkeys(run.command for run in runs)),
        sections=[_section(board, verdicts, boards, contents) for board, verdicts in judged],
        methods=methods_paragraph(boards),
    )


def _section(board: Board, verdicts: Verdicts, boards: list[Board], contents: Contents) -> Section:
    blocks: list[Table | Picture] = [tables.scores_table(board, verdicts)]
    if board.ranked:
        blocks.append(score_picture(board, verdicts))
        if verdicts.gains or any(len(row.by_seed) > 1 for row in board.ranked):
            blocks.append(tables.differences_table(board, verdicts))
        blocks += [t for t in (tables.efficiency_table(board), tables.cost_table(board)) if t.rows]
        if contents.details:
            blocks += [*curve_pictures(board), *breakdowns(board, contents.ids)]
        if contents.overlays:
            blocks.append(example_picture(board, contents.ids))
    facts = board.facts
    notes = ["The data is synthetic: these scores say nothing about real frames."] * facts.synthetic
    notes += [*facts.caveats, *settings_notes(board)]
    notes += [
        f"Data fingerprint {facts.fingerprint}."
        + f" Licence: {facts.licence}" * bool(facts.licence)
    ]
    return Section(board.title, lead(board) + _why_apart(board, boards), blocks, notes)


def _why_apart(board: Board, boards: list[Board]) -> str:
    earlier = boards[: boards.index(board)]
    if not earlier:
        return ""
    nearest = min(earlier, key=lambda other: len(board.differences_from(other)))
    fields = " and ".join(board.differences_from(nearest))
    return f" Not ranked with “{nearest.title}” above: they differ in {fields}."
