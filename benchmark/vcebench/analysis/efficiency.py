"""Label efficiency: how each method's Dice grows with its budget."""

from collections import defaultdict

from vcebench.analysis.boards import Board
from vcebench.analysis.rows import Row

NEARLY = 0.95


def by_method(board: Board) -> dict[str, list[Row]]:
    """Each method's rows, from the fewest labels. A sweep's winners count as one method."""
    methods = defaultdict(list)
    for row in sorted(board.ranked, key=lambda row: row.labels):
        methods[row.family].append(row)
    return dict(sorted(methods.items(), key=lambda item: -item[1][0].mean("dice")))


def all_labels_row(board: Board, like: Row) -> Row | None:
    """The baseline with all labels, with the same model if there is one; else the method itself."""
    full = [row for row in board.ranked if row.entry.budget == "all"]
    fitting = [row for row in full if row.entry.baseline or row.method == like.method]
    return max(
        fitting, key=lambda r: (r.entry.model == like.entry.model, r.entry.baseline), default=None
    )


def smallest_sufficient(rows: list[Row], reference: Row) -> Row | None:
    return next((row for row in rows if row.mean("dice") >= NEARLY * reference.mean("dice")), None)
