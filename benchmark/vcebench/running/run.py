"""`plan` and `run`."""

from collections.abc import Mapping

import pandas as pd

from vcebench.files import PathLike
from vcebench.running.plan import Plan
from vcebench.store.results import load_results
from vcebench.workers.pool import Pool
from vcebench.workers.slots import find_slots
from vcebench.workers.slurm import Cluster


def plan(
    suite: PathLike, out: PathLike | None = None, *, overrides: Mapping[str, object] | None = None
) -> pd.DataFrame:
    """Check a suite and list its cells. `state` is 'cached', or why the cell has to run."""
    return Plan.of(suite, out, overrides).table()


def run(
    suite: PathLike,
    out: PathLike | None = None,
    *,
    overrides: Mapping[str, object] | None = None,
    device: str | None = None,
    workers: int | None = None,
    slurm: Mapping[str, str] | None = None,
    force: bool = False,
    prune: bool = False,
    checkpoint_seconds: float = 60,
) -> pd.DataFrame:
    """Train the cells that `out` lacks, and return a row per cell.

    `overrides` maps dotted keys to values, as in `{"train.steps": 200}`. The folder that was
    used is in the result's `attrs["out"]`.
    """
    slots = find_slots("cpu", 1) if slurm is not None else find_slots(device, workers)
    planned = Plan.of(suite, out, overrides)
    workplace = planned.workplace(checkpoint_seconds)
    with Pool(workplace, slots) as pool:
        trainer = pool if slurm is None else Cluster(workplace, slurm, device, workers, pool)
        planned.carry_out(trainer, force, prune)
    results = load_results(planned.out)
    results.attrs["out"] = planned.out
    return results
