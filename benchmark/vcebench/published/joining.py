"""Whether a run's cells can join a published board."""

from collections import defaultdict
from collections.abc import Iterable

from vcebench.analysis.boards import Basis, agree, labelled_in
from vcebench.errors import InputError
from vcebench.published.expanding import published_results
from vcebench.published.record import PublishedBoard
from vcebench.store.records import DataFacts, Entry

Scored = tuple[Entry, DataFacts, int | None]
"""A cell, its test set, and the rules of its scoring if they are not today's."""


def require_same_basis(board: PublishedBoard, cells: Iterable[Scored], advice: str) -> None:
    """A test set that has its label on the board must be the same. Any other is a new table."""
    published = published_results(board, [])
    theirs = _by_test_set((r.entry, r.facts, r.record.scoring_rules) for r in published)
    for key, own in _by_test_set(cells).items():
        if key not in theirs:
            continue
        first, second = (Basis.of(*side[0]) for side in (own, theirs[key]))
        fields = first.differences_from(second)
        labelled = (labelled_in(entry for entry, _, _ in side) for side in (own, theirs[key]))
        if fields or not agree(*labelled):
            raise InputError(
                f"'{key[1] or key[0]}' differs from that of the board '{board.name}' in "
                f"{' and '.join(fields or ['labelled frames'])}, so their rows cannot be ranked "
                f"together. {advice}"
            )


def _by_test_set(cells: Iterable[Scored]) -> dict[tuple[str, str, str], list[Scored]]:
    found = defaultdict(list)
    for cell in cells:
        found[cell[0].dataset, cell[0].tested_on, cell[0].split].append(cell)
    return found
