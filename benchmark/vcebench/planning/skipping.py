"""Leaving out of a plan what a published board already has."""

from dataclasses import replace

from vcebench.messages import say
from vcebench.planning.cells import Cell
from vcebench.planning.plan import Plan
from vcebench.planning.winners import families
from vcebench.published.condensing import key_of
from vcebench.published.joining import require_same_basis
from vcebench.published.record import PublishedBoard

_ADVICE = "If its data needs paths or text options, give them with --set datasets.0.KEY=VALUE."


def require_fit(plan: Plan, board: PublishedBoard) -> None:
    leaderboard = plan.leaderboard(plan.planned)
    cells = ((entry, leaderboard.datasets[entry.data], None) for entry in leaderboard.entries)
    require_same_basis(board, cells, _ADVICE)
    for key, facts in leaderboard.datasets.items():
        own, theirs = (
            one.folds[0].get("pool", {}).get("frames")
            for one in (facts, board.datasets.get(key, facts))
        )
        if own != theirs:
            say(
                f"'{facts.name}' has {own} frames without masks here, and had {theirs} on the "
                f"board. Strategies that read them do not train as they did there. {_ADVICE}",
                "yellow",
            )


def without_published(plan: Plan, board: PublishedBoard) -> Plan:
    """A cell is known by its key, so one whose plugin, settings or rules have changed stays."""
    labels = {column.key: column.label for column in board.metrics}
    wanted = [labels.get(column.key) for column in plan.planned[0].metrics if column.key]
    keys = {
        (row.entry.row, cell.key)
        for row in board.rows
        for seed in row.seeds
        if not seed.failed and all(label in seed.scores for label in wanted)
        for cell in seed.cells
    }

    def is_published(cell: Cell) -> bool:
        """On every test set. Only building its strategy would tell which form it has."""
        own = replace(cell, tested_on=None)
        return any(
            all((one.row, key_of(one.name)) in keys for one in _evaluations(form))
            for form in (own, replace(own, reads_unlabelled=False))
        )

    missing = {id(cell) for cell in plan.planned if not is_published(cell)}
    for family in families(plan.planned):  # A sweep is decided among all of its cells.
        untested = {c.variant for c in family if not is_published(replace(c, split="test"))}
        lacks_winner = plan.suite.split == "test" and untested == {c.variant for c in family}
        if lacks_winner or missing & set(map(id, family)):
            missing |= set(map(id, family))
    return replace(plan, planned=[cell for cell in plan.planned if id(cell) in missing])


def _evaluations(cell: Cell) -> list[Cell]:
    return [cell] if cell.variant and cell.split == "val" else cell.on_every_test_set()
