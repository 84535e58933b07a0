"""Running one cell in a worker: claim its training, train if need be, score, or record why not."""

import functools
import pickle
import traceback
import uuid
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import torch
from filelock import Timeout

from vcebench.errors import first_line
from vcebench.files import cannot_write, is_full_disk
from vcebench.messages import say
from vcebench.planning.cells import RULES, Cell
from vcebench.planning.states import record_failure, state_of, usable_training
from vcebench.plugin.registry import Registry
from vcebench.running.evaluation import evaluate
from vcebench.running.measuring import measure
from vcebench.running.pacing import pace_of
from vcebench.running.tracking import Trackers
from vcebench.running.training import CellTrainer
from vcebench.running.vetting import vet
from vcebench.running.watching import Watcher
from vcebench.store.evaluations import added_means
from vcebench.store.reading import Damaged
from vcebench.training.loop import Controls, Stopped
from vcebench.workers.tasks import Outcome, Progress, Slot, Task, Time, Vet, Work, Workplace

_OUT_OF_MEMORY = "Out of memory. Lower train.size, train.labelled_batch or train.unlabelled_batch."


class CellRunner:
    def __init__(
        self,
        workplace: Workplace,
        slot: Slot,
        should_stop: Callable[[], bool],
        reply: Callable[[Progress], None],
        registry: Registry | None = None,
    ) -> None:
        self.workplace, self.slot, self._registry = workplace, slot, registry
        self._should_stop, self._reply = should_stop, reply

    @functools.cached_property
    def _trainer(self) -> CellTrainer:
        """Plugins load on first use, where an error of theirs fails only a cell."""
        registry = self._registry or Registry(self.workplace.plugin_files)
        if not self._registry and self.workplace.given_specs:
            for portable in pickle.loads(self.workplace.given_specs):
                registry.add_spec(*portable)
        return CellTrainer(registry, self.slot.device)

    def handle(self, task: Task) -> Outcome:
        if self.workplace.rules != RULES:
            return Outcome("fatal", "vcebench changed after this run began. Run the suite again.")
        if self._should_stop():
            return Outcome("stopped")
        torch.set_num_threads(self.slot.threads)
        out = self.workplace.out
        if isinstance(task, Vet | Time):
            try:
                if isinstance(task, Time):
                    return pace_of(task.cell, self._trainer)
                return vet(task.cell, self._trainer, self.workplace.trackers)
            except (Exception, SystemExit):
                return Outcome("failed")  # Its cells will fail too, and keep the traceback.
        try:
            with task.cells[0].training(out).lock():
                try:
                    self.do(task)
                except (Exception, SystemExit) as error:
                    if is_full_disk(error):
                        raise
                    record_failure(
                        task.cells, out, task.forced, _summary(error), traceback.format_exc()
                    )
                    return Outcome("failed")
        except Timeout:
            return Outcome("busy")
        except Stopped:
            return Outcome("stopped")
        except OSError as error:
            return Outcome("fatal", cannot_write(out, error))
        return Outcome("ok")

    def do(self, work: Work) -> None:
        """Only what is still missing, since another run may have done some of it meanwhile."""
        out, first = self.workplace.out, work.cells[0]
        for cell in work.cells:
            cell.evaluation(out).forget_failure()
        if usable_training(first, out, work.forced) or not work.steps:
            try:
                self._score(work)
                return
            except Damaged as fault:
                say(str(fault), "yellow")
        trackers = Trackers(self.workplace.trackers, self._trainer.registry, first, out)
        try:
            self._train(work, trackers)
            self._score(work)
        except BaseException as error:
            trackers.end("stopped" if isinstance(error, Stopped) else "failed", {})
            raise
        trackers.end("ok", _scores(first, out))

    def _train(self, work: Work, trackers: Trackers) -> None:
        cell, folder = work.cells[0], work.cells[0].training(self.workplace.out)
        folder.begin()
        if folder.checkpoint.exists() and not folder.resumes_at():
            say(f"{folder.checkpoint}: is damaged, so this training starts again.", "yellow")
            folder.checkpoint.unlink()
        watcher = Watcher(cell, folder, trackers, self._reply)
        seconds, pauses = self.workplace.checkpoint_seconds, watcher.validator.due
        controls = Controls(
            folder.checkpoint,
            seconds,
            self._should_stop,
            watcher,
            pauses,
            not self.workplace.debugging,
        )
        attempt = work.forced or uuid.uuid4().hex
        self._trainer.train(cell, folder, controls, watcher, work.shared_steps, attempt)

    def _score(self, work: Work) -> None:
        """Raises Damaged if the weights are needed, and are not whole."""
        out, faults = self.workplace.out, []
        for cell in work.cells:
            frames, registry = cell.scored_data.frames, self._trainer.registry
            measured = functools.partial(
                measure, cell.evaluation(out), frames, cell.metrics, registry
            )
            if state_of(cell, out, work.forced).needs in ("nothing", "measuring"):
                with suppress(Damaged):  # A mask, which the weights can give again.
                    faults += measured()
                    continue
            if not (training := usable_training(cell, out, work.forced)):
                raise Damaged(cell.training(out).weights, "It is trained again.")
            evaluate(cell, training, self._trainer, out)
            faults += measured()
        if faults:
            raise faults[0]


def _scores(cell: Cell, out: Path) -> dict[str, float]:
    folder = cell.evaluation(out)
    record = folder.record()
    scores = record.scores | added_means(folder.frame_scores(record, cell.metrics), cell.metrics)
    return {name: value for name, value in scores.items() if value is not None}


def _summary(error: BaseException) -> str:
    if isinstance(error, torch.OutOfMemoryError | MemoryError) or "allocate memory" in str(error):
        return _OUT_OF_MEMORY
    return f"{type(error).__name__}: {first_line(error)}"
