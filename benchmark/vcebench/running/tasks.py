"""What a worker does with a task: claim the cell, run it, and record any failure."""

import errno
import functools
import traceback
from collections.abc import Callable
from pathlib import Path

import torch
from filelock import FileLock, Timeout

from vcebench.plugin.registry import Registry
from vcebench.plugin.sources import harness_digest
from vcebench.running.runner import CellRunner
from vcebench.running.vetting import vet
from vcebench.training.loop import Controls, Stopped
from vcebench.training.modes import tune_process
from vcebench.workers.messages import Outcome, Progress, Slot, Train, Vet, Workplace

_DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_OUT_OF_MEMORY = "Out of memory. Lower train.size, train.labelled_batch or train.unlabelled_batch."


class TaskHandler:
    def __init__(
        self,
        workplace: Workplace,
        slot: Slot,
        should_stop: Callable[[], bool],
        reply: Callable[[object], None],
    ) -> None:
        self._workplace, self._slot = workplace, slot
        self._should_stop, self._reply = should_stop, reply

    @functools.cached_property
    def _runner(self) -> CellRunner:
        tune_process(self._slot.device)
        return CellRunner(Registry(self._workplace.plugin_files), self._slot.device)

    def handle(self, task: Vet | Train) -> Outcome:
        if harness_digest() != self._workplace.harness:
            return Outcome("fatal", "vcebench changed after this run began. Run the suite again.")
        if self._should_stop():
            return Outcome("stopped")
        torch.set_num_threads(self._slot.threads)
        if isinstance(task, Vet):
            return vet(task.cell, self._runner)
        try:
            # The system releases this lock if the worker dies.
            with FileLock(task.cell.folder(self._workplace.out).lock, timeout=0):
                return self._train(task)
        except Timeout:
            return Outcome("busy")
        except Stopped:
            return Outcome("stopped")
        except OSError as error:
            return Outcome("fatal", cannot_write(self._workplace.out, error))

    def _train(self, task: Train) -> Outcome:
        folder = task.cell.folder(self._workplace.out)
        if folder.is_done():
            return Outcome("ok")
        folder.reset(keep_checkpoint=True)
        controls = Controls(
            folder.checkpoint,
            self._workplace.checkpoint_seconds,
            self._should_stop,
            lambda step, loss: self._reply(Progress(step, loss)),
        )
        try:
            self._runner.run(task.cell, self._workplace.out, controls, task.shared_steps)
        except (Exception, SystemExit) as error:
            if isinstance(error, OSError) and error.errno in _DISK_FULL:
                folder.reset(keep_checkpoint=True)
                raise
            folder.fail(task.cell.record(), _summary(error), traceback.format_exc())
            return Outcome("failed", _summary(error))
        return Outcome("ok")


def cannot_write(out: Path, error: OSError) -> str:
    cause = "the disk is full" if error.errno in _DISK_FULL else error.strerror
    return (
        f"Cannot write to {out}: {cause}. Finished cells are kept. "
        "Make room, then run the same command again."
    )


def _summary(error: BaseException) -> str:
    if isinstance(error, torch.OutOfMemoryError | MemoryError) or "allocate memory" in str(error):
        return _OUT_OF_MEMORY
    return f"{type(error).__name__}: {error}".strip().partition("\n")[0][:300]
