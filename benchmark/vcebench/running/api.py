"""`plan` and `run`. Each starts a worker first, so that both sides import torch at once."""

from collections.abc import Callable, Mapping
from contextlib import closing
from typing import TYPE_CHECKING, Any

from vcebench.files import PathLike
from vcebench.workers.process import Worker

if TYPE_CHECKING:
    import pandas as pd

    from vcebench.published.record import PublishedBoard
    from vcebench.suite.load import Suite


def plan(
    suite: PathLike | Mapping[str, Any],
    out: PathLike | None = None,
    *,
    overrides: Mapping[str, object] | None = None,
    device: str | None = None,
    workers: int | None = None,
    force: bool = False,
    prune: bool = False,
    timed: bool = False,
    board: PathLike | None = None,
) -> "pd.DataFrame":
    """Check a suite and list its cells. `state` is 'cached', or why the cell has to run.

    With `timed`, a few steps are taken, and `attrs["seconds"]` says how long `run` would take.
    With `prune`, `attrs["pruned"]` lists what `run` would delete.
    """
    with closing(_started_worker()) as first:
        from vcebench.running.suite import SuiteRun

        with SuiteRun.open(_loader(suite, overrides), out, first, device, workers) as job:
            if published := _opened(board):
                job.join(published, force)
            return job.preview(force, prune, timed)


def run(
    suite: PathLike | Mapping[str, Any],
    out: PathLike | None = None,
    *,
    overrides: Mapping[str, object] | None = None,
    device: str | None = None,
    workers: int | None = None,
    slurm: Mapping[str, str] | None = None,
    force: bool = False,
    prune: bool = False,
    checkpoint_seconds: float = 60,
    debug: bool = False,
    board: PathLike | None = None,
) -> "pd.DataFrame":
    """Train and score the cells that `out` lacks, and return a row per cell.

    The suite is a file, a shipped suite's name, or a dict, in which a spec may stand for a name.
    `debug` trains one cell in this process, and lets its errors through. The cells that a
    published `board` has are skipped, and have no row.

    `overrides` maps dotted keys to values, as in `{"train.steps": 200}`. The result's `attrs` hold
    the folder that was used (`out`), and the number of cells that failed this time (`failures`).
    """
    if debug:
        from vcebench.running.debugging import debug_one_cell

        return debug_one_cell(suite, out, overrides or {}, device)
    load, published = _loader(suite, overrides), _opened(board)
    return run_suite(load, out, published, device, workers, slurm, force, prune, checkpoint_seconds)


def run_suite(
    load: Callable[[], "Suite"],
    out: PathLike | None,
    board: "PublishedBoard | None",
    device: str | None,
    workers: int | None = None,
    slurm: Mapping[str, str] | None = None,
    force: bool = False,
    prune: bool = False,
    checkpoint_seconds: float = 60,
) -> "pd.DataFrame":
    with closing(_started_worker()) as first:
        from vcebench.running.suite import SuiteRun

        with SuiteRun.open(load, out, first, device, workers, slurm, checkpoint_seconds) as job:
            if board:
                job.join(board, force)
            return job.carry_out(force, prune)


def _loader(
    suite: PathLike | Mapping[str, Any], overrides: Mapping[str, object] | None
) -> Callable[[], "Suite"]:
    def load() -> "Suite":
        from vcebench.suite.load import load_suite

        return load_suite(suite, overrides or {})

    return load


def _opened(board: PathLike | None) -> "PublishedBoard | None":
    if board is None:
        return None
    from vcebench.published.opening import open_board

    return open_board(board)


def _started_worker() -> Worker:
    worker = Worker()
    worker.start()
    return worker
