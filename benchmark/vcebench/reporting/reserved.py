"""Scores on a dataset's own test groups, when folds score them among those that were tuned on."""

from dataclasses import replace

from vcebench.messages import counted
from vcebench.reporting.document import Table
from vcebench.reporting.numbers import Shown
from vcebench.reporting.scores import Judged, legend
from vcebench.reporting.uncertainty import differences_table


def reserved_table(judged: Judged, dice: Shown) -> Table:
    """`judged` is on the reserved groups alone."""
    board = judged.board
    table = differences_table(board, judged.verdicts["dice"], dice)
    names = table.names
    lines = [
        [*line[:names], judged.score(row, dice), *line[names:]]
        for row, line in zip(board.ranked, table.rows, strict=True)
    ]
    groups = counted(len(board.facts.reserved), "group")
    note = f"Only the {groups} of the dataset's own test split, each scored in its fold."
    return replace(
        table,
        title="Reserved groups",
        header=[*table.header[:names], dice.heading, *table.header[names:]],
        rows=lines,
        note=f"{note} {legend([judged], [dice], lines)} {table.note}",
        kind="reserved",
    )
