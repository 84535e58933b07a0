"""Putting boards, tables and figures together as one document."""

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
from vcebench.reporting.uncertainty import differences_table, planned_table, unsettled_table
from vcebench.store.leaderboards import Run
from vcebench.store.results import Result, read_results
from vcebench.suite.planned import Comparison

_BASELINE_AXES = ("model", "strategy", "budget")


@dataclass(frozen=True)
class Contents:
    baseline: Mapping[str, str] = field(default_factory=dict)
    details: bool = False
    """Training curves, and scores by group and by size."""
    overlays: bool = False
    ids: bool = False


@dataclass(frozen=True)
class Source:
    """Runs whose rows may be ranked together."""

    runs: Sequence[Run]
    results: list[list[Result]]
    title: str = ""
    """Given if the report holds other sources too."""

    @classmethod
    def read(cls, runs: Sequence[Run], title: str = "") -> "Source":
        return cls(runs, list(map(read_results, runs)), title)


def check_baseline(sources: Sequence[Source], baseline: Mapping[str, str]) -> None:
    entries = [entry for source in sources for run in source.runs for entry in run.entries]
    for axis, name in baseline.items():
        if axis not in _BASELINE_AXES:
            raise InputError(f"--baseline: unknown key '{axis}'. {suggest(axis, _BASELINE_AXES)}")
        if name not in (known := {getattr(entry, axis) for entry in entries}):
            raise InputError(f"--baseline: no {axis} is called '{name}'. {suggest(name, known)}")


def judged_boards(source: Source, baseline: Mapping[str, str]) -> list[tuple[Board, Verdicts]]:
    plans = [run.leaderboard.comparisons for run in source.runs]
    # Beside a run that planned some, one that planned none has planned every gain.
    comparisons = [one for plan in plans for one in plan or [Comparison()]] if any(plans) else []
    return [(board, judge(board, baseline, comparisons)) for board in gather_boards(source.results)]


def compose(sources: Sequence[Source], contents: Contents) -> Document:
    sections, every_board = [], []
    for source in sources:
        judged = judged_boards(source, contents.baseline)
        every_board += (boards := [board for board, _ in judged])
        resized = all(run.leaderboard.resized for run in source.runs)
        sections += [
            Section(
                ": ".join(filter(None, (source.title, board.title))),
                lead(board, resized) + _why_apart(board, boards),
                _blocks(board, verdicts, contents),
                notes(board),
            )
            for board, verdicts in judged
        ]
    leaderboards = [run.leaderboard for source in sources for run in source.runs]
    return Document(
        title=" + ".join(dict.fromkeys(one.name for one in leaderboards)),
        commands=list(dict.fromkeys(one.command for one in leaderboards)),
        sections=sections,
        methods=methods_paragraph(every_board),
    )


def _blocks(board: Board, verdicts: Verdicts, contents: Contents) -> list[Table | Picture]:
    blocks: list[Table | Picture] = [scores_table(board, verdicts)]
    if board.ranked:
        blocks.append(score_picture(board, verdicts))
        if verdicts.gains or any(len(row.by_seed) > 1 for row in board.ranked):
            blocks.append(differences_table(board, verdicts))
        blocks += [t for t in (planned_table(verdicts), unsettled_table(verdicts)) if t.rows]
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
