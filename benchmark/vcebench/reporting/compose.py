"""Putting boards, tables and figures together as one document."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from vcebench.analysis.boards import Board
from vcebench.analysis.columns import DICE, built_in
from vcebench.errors import InputError
from vcebench.reporting.breakdowns import breakdowns
from vcebench.reporting.curves import curve_pictures
from vcebench.reporting.detection import detection_table
from vcebench.reporting.document import Document, Picture, Section, Table
from vcebench.reporting.examples import Examples, example_picture
from vcebench.reporting.gathering import Source
from vcebench.reporting.leaderboard import is_wide, long_table, wide_table
from vcebench.reporting.methods import lead, methods_paragraph, notes
from vcebench.reporting.numbers import Shown
from vcebench.reporting.plots import score_picture
from vcebench.reporting.reserved import reserved_table
from vcebench.reporting.scores import Judged
from vcebench.reporting.summaries import cost_table, efficiency_table
from vcebench.reporting.uncertainty import uncertainty_tables
from vcebench.store.records import MetricColumn

TABLES = (
    "leaderboard",
    "long",
    "detection",
    "uncertainty",
    "planned",
    "unsettled",
    "reserved",
    "efficiency",
    "cost",
    "classes",
)
_WIDE = "dice", "hd95"
_LONG = "dice", "iou", "miou", "sensitivity", "precision", "hd", "hd95", "missed"


@dataclass(frozen=True)
class Contents:
    baseline: Mapping[str, str] = field(default_factory=dict)
    percent: bool = False
    table: str | None = None
    """The one kind of table to show, without the rest of the report."""
    details: bool = False
    """Training curves, and scores by group and by size."""
    examples: Examples | None = None
    ids: bool = False


def compose(sources: Sequence[Source], contents: Contents) -> Document:
    sections, every_board = [], []
    for source in sources:
        resized, earlier = all(one.resized for one in source.leaderboards), list[Board]()
        for judged in source.judged(contents.baseline):
            boards = [one.board for one in judged]
            blocks = [
                block
                for block in _blocks(judged, source.metrics, contents)
                if (block.rows if isinstance(block, Table) else not contents.table)
                and (isinstance(block, Picture) or contents.table in (None, block.kind))
            ]
            title = ": ".join(filter(None, (source.title, boards[0].title)))
            text = lead(boards, resized) + _why_apart(boards[0], earlier)
            sections += [Section(title, text, blocks, notes(boards))] if blocks else []
            earlier.append(boards[0])
            every_board += boards
    if not sections:
        raise InputError(f"--table {contents.table}: these results give no such table.")
    leaderboards = [leaderboard for source in sources for leaderboard in source.leaderboards]
    title = " + ".join(dict.fromkeys(one.name for one in leaderboards))
    if contents.table:
        return Document(title, [], [replace(one, notes=[]) for one in sections], "", alone=True)
    commands = list(dict.fromkeys(one.command for one in leaderboards if one.command))
    metrics = [column for source in sources for column in source.metrics]
    return Document(title, commands, sections, methods_paragraph(every_board, metrics))


def _blocks(
    judged: list[Judged], chosen: list[MetricColumn], contents: Contents
) -> Iterator[Table | Picture]:
    rows = [row for one in judged for row in one.board.rows]

    def shown(*default: str) -> list[Shown]:
        return [Shown.of(c, rows, contents.percent) for c in chosen or map(built_in, default)]

    negatives = any(not math.isnan(row.mean("false_alarm_rate")) for row in rows)
    metrics, wide = shown(*_LONG, *["false_alarm_rate"] * negatives), is_wide(judged)
    if wide:
        yield wide_table(judged, shown(*_WIDE))
    for one in judged:
        long = long_table(one, metrics, as_leaderboard=not wide and contents.table != "long")
        for block in (long, *(_further(one, metrics, contents) if one.board.ranked else ())):
            named = f"{block.title} on {one.board.test_set}" if len(judged) > 1 else block.title
            yield replace(block, title=named)


def _further(judged: Judged, metrics: list[Shown], contents: Contents) -> Iterator[Table | Picture]:
    board, dice = judged.board, Shown.of(DICE, [], contents.percent)
    is_home = board.facts.key == board.trained_on.key
    yield from detection_table(judged, metrics, contents.percent)
    yield score_picture(board, judged.verdicts["dice"])
    for metric in metrics:
        if verdicts := judged.verdicts.get(metric.label):
            yield from uncertainty_tables(board, verdicts, metric)
    if judged.reserved:
        yield reserved_table(judged.reserved, dice)
    yield efficiency_table(board, dice)
    if is_home:
        yield cost_table(board)
    if contents.details:
        yield from curve_pictures(board) if is_home else ()
    if contents.details or contents.table == "classes":
        yield from breakdowns(board, contents.ids, dice)
    if contents.examples:
        yield from example_picture(board, contents.examples, contents.ids)


def _why_apart(board: Board, earlier: list[Board]) -> str:
    if not earlier:
        return ""
    nearest = min(earlier, key=lambda other: len(board.basis.differences_from(other.basis)))
    fields = " and ".join(board.basis.differences_from(nearest.basis))
    return f" Not ranked with “{nearest.title}”: they differ in {fields}."
