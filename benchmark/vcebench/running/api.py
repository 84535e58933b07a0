"""`plan` and `run`. Each starts a worker first, so that both sides import torch at once."""

from collections.abc import Mapping
from contextlib import closing
from typing import TYPE_CHECKING, Any

from vcebench.files import PathLike
from vcebench.workers.process import Worker

if TYPE_CHECKING:
    import pandas as pd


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
) -> "pd.DataFrame":
    """Check a suite and list its cells. `state` is 'cached', or why the cell has to run.

    With `timed`, a few steps are taken, and `attrs["seconds"]` says how long `run` would take.
    With `prune`, `attrs["pruned"]` lists what `run` would delete.
    """
    with closing(_started_worker()) as first:
        from vcebench.running.suite import SuiteRun

        with SuiteRun.open(suite, out, overrides, first, device=device, workers=workers) as job:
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
) -> "pd.DataFrame":
    """Train and score the cells that `out` lacks, and return a row per cell.

    The suite is a file, a shipped suite's name, or a dict, in which a spec may stand for a name.
    `debug` trains one cell in this process, and lets its errors through.

    `overrides` maps dotted keys to values, as in `{"train.steps": 200}`. The result's `attrs` hold
    the folder that was used (`out`), and the number of cells that failed this time (`failures`).
    """
    if debug:
        from vcebench.running.debugging import debug_one_cell

        return debug_one_cell(suite, out, overrides or {}, device)
    with closing(_started_worker()) as first:
        from vcebench.running.suite import SuiteRun

        with SuiteRun.open(
            suite, out, overrides, first, device, workers, slurm, checkpoint_seconds
        ) as job:
            return job.carry_out(force, prune)


def _started_worker() -> Worker:
    worker = Worker()
    worker.start()
    return worker
