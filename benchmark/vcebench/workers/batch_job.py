"""What runs on a Slurm compute node."""

from dataclasses import dataclass
from typing import Any, ClassVar

from vcebench.errors import RunStopped, require_extra
from vcebench.planning.cells import Cell
from vcebench.workers.messages import Workplace
from vcebench.workers.pool import Pool
from vcebench.workers.slots import find_slots


@dataclass
class BatchJob:
    """The same pool of workers as on one machine."""

    workplace: Workplace
    cells: list[Cell]
    device: str | None
    workers: int | None
    _pool: ClassVar[Pool | None] = None
    """On the class, so that it is not pickled with the job."""

    def __call__(self) -> None:
        # submitit outlasts SIGTERM on purpose, so that a pre-empted job can still be requeued.
        slots = find_slots(self.device, self.workers)
        with Pool(self.workplace, slots, handles_signals=False) as pool:
            BatchJob._pool = pool
            pool.train(self.cells)

    def checkpoint(self) -> Any:
        """submitit calls this on pre-emption or near the time limit, and then requeues the job."""
        if pool := self._pool:
            pool.stop(RunStopped("Slurm is taking the node back."))
            pool.wait_until_idle()
        return require_extra("submitit", "slurm").helpers.DelayedSubmission(self)
