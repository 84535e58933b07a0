"""Running one cell in a worker: claim its training, train if need be, score, or record why not."""

import functools
import traceback
import uuid
from collections.abc import Callable
from pathlib import Path

import torch
from filelock import Timeout

from vcebench.files import cannot_write, is_full_disk
from vcebench.messages import say
from vcebench.planning.cells import RULES
from vcebench.planning.states import state_of
from vcebench.plugin.registry import Registry
from vcebench.running.evaluation import evaluate
from vcebench.running.training import CellTrainer
from vcebench.running.vetting import pace_of, vet
from vcebench.store.reading import Damaged, read_stamped
from vcebench.store.records import Training
from vcebench.training.loop import Controls, Stopped
from vcebench.training.modes import tune_process
from vcebench.workers.local import record_failure
from vcebench.workers.messages import Outcome, Progress, Slot, Task, Time, Vet, Work, Workplace

_OUT_OF_MEMORY = "Out of memory. Lower train.size, train.labelled_batch or train.unlabelled_batch."


class CellRunner:
    def __init__(
        self,
        workplace: Workplace,
        slot: Slot,
        should_stop: Callable[[], bool],
        reply: Callable[[Progress], None],
    ) -> None:
        self._workplace, self._slot = workplace, slot
        self._should_stop, self._reply = should_stop, reply

    @functools.cached_property
    def _trainer(self) -> CellTrainer:
        tune_process(self._slot.device)
        return CellTrainer(Registry(self._workplace.plugin_files), self._slot.device)

    def handle(self, task: Task) -> Outcome:
        if self._workplace.rules != RULES:
            return Outcome("fatal", "vcebench changed after this run began. Run the suite again.")
        if self._should_stop():
            return Outcome("stopped")
        torch.set_num_threads(self._slot.threads)
        if isinstance(task, Vet | Time):
            try:
                return (vet if isinstance(task, Vet) else pace_of)(task.cell, self._trainer)
            except (Exception, SystemExit):
                return Outcome("failed")  # Its cells will fail too, and keep the traceback.
        try:
            with task.cells[0].training(self._workplace.out).lock():
                return self._attempt(task, self._workplace.out)
        except Timeout:
            return Outcome("busy")
        except Stopped:
            return Outcome("stopped")
        except OSError as error:
            return Outcome("fatal", cannot_write(self._workplace.out, error))

    def _attempt(self, work: Work, out: Path) -> Outcome:
        # Another run may have done some of them meanwhile.
        cells = [c for c in work.cells if state_of(c, out, work.forced).needs != "nothing"]
        for cell in work.cells:
            cell.evaluation(out).forget_failure()
        try:
            if cells:
                training = self._stored(work, out) or self._train(work, out)
                for cell in cells:
                    evaluate(cell, training, self._trainer, out)
        except (Exception, SystemExit) as error:
            if is_full_disk(error):
                raise
            record_failure(work, out, _summary(error), traceback.format_exc())
            return Outcome("failed")
        return Outcome("ok")

    def _stored(self, work: Work, out: Path) -> Training | None:
        folder = work.cells[0].training(out)
        if not (record := folder.record()) or work.forced not in ("", record.attempt):
            return None
        try:
            read_stamped(folder.weights, record.weights, fix="It is trained again.")
        except Damaged as fault:
            say(str(fault), "yellow")
            return None
        return record

    def _train(self, work: Work, out: Path) -> Training:
        folder = work.cells[0].training(out)
        folder.begin()
        controls = Controls(
            folder.checkpoint,
            self._workplace.checkpoint_seconds,
            self._should_stop,
            lambda step, loss: self._reply(Progress(step, loss)),
        )
        attempt = work.forced or uuid.uuid4().hex
        return self._trainer.train(work.cells[0], folder, controls, work.shared_steps, attempt)


def _summary(error: BaseException) -> str:
    if isinstance(error, torch.OutOfMemoryError | MemoryError) or "allocate memory" in str(error):
        return _OUT_OF_MEMORY
    return f"{type(error).__name__}: {error}".strip().partition("\n")[0][:300]
