"""The stored results that a report is made from, and what the statistics say of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from vcebench.analysis.boards import Board, gather_boards
from vcebench.analysis.columns import DICE, joined, picked
from vcebench.analysis.comparisons import judge
from vcebench.analysis.pooling import is_a_mean
from vcebench.files import PathLike
from vcebench.published.expanding import published_leaderboard, published_results
from vcebench.published.opening import find_board, open_board
from vcebench.published.record import PublishedBoard
from vcebench.reporting.scores import Judged
from vcebench.store.leaderboards import Run, RunFolder
from vcebench.store.records import Leaderboard, MetricColumn
from vcebench.store.results import Result, read_results
from vcebench.suite.planned import Comparison

RunOrBoard = Run | PublishedBoard


@dataclass(frozen=True)
class Source:
    """Leaderboards whose rows may be ranked together."""

    leaderboards: Sequence[Leaderboard]
    results: list[list[Result]]
    metrics: list[MetricColumn]
    """Empty if nobody chose any."""
    title: str = ""
    """Given if the report holds other sources too."""

    @classmethod
    def read(
        cls, runs: Sequence[RunOrBoard], metrics: Sequence[str] = (), title: str = ""
    ) -> "Source":
        leaderboards = list(map(leaderboard_in, runs))
        columns = joined([leaderboard.metrics for leaderboard in leaderboards])
        columns = picked(metrics, columns) if metrics else columns
        return cls(leaderboards, [results_in(run, columns) for run in runs], columns, title)

    def judged(self, baseline: Mapping[str, str]) -> list[list[Judged]]:
        """For each basis, its test sets."""
        plans = [leaderboard.comparisons for leaderboard in self.leaderboards]
        # Beside a run that planned some, one that planned none has planned every gain.
        planned = [one for plan in plans for one in plan or [Comparison()]] if any(plans) else []
        tested = {column.label: column for column in (DICE, *self.metrics) if is_a_mean(column)}

        def judged(board: Board, metrics: Mapping[str, MetricColumn]) -> Judged:
            verdicts = {k: judge(board, column, baseline, planned) for k, column in metrics.items()}
            return Judged(board, verdicts)

        def with_reserved(board: Board) -> Judged:
            apart = board.facts.reserved and judged(board.on_reserved_groups(), {"dice": DICE})
            return replace(judged(board, tested), reserved=apart or None)

        return [list(map(with_reserved, boards)) for boards in gather_boards(self.results)]


def stored_in(source: PathLike) -> Sequence[RunOrBoard]:
    """A published board, or a run's leaderboards with the latest first."""
    if find_board(source):
        return [open_board(source)]
    path = Path(source).expanduser()
    return [Run.open(path)] if path.is_file() else RunFolder(path).runs()


def leaderboard_in(stored: RunOrBoard) -> Leaderboard:
    return stored.leaderboard if isinstance(stored, Run) else published_leaderboard(stored)


def results_in(stored: RunOrBoard, columns: list[MetricColumn]) -> list[Result]:
    if isinstance(stored, PublishedBoard):
        return published_results(stored, columns)
    leaderboard = stored.leaderboard.model_copy(update={"metrics": columns})
    return read_results(replace(stored, leaderboard=leaderboard))
