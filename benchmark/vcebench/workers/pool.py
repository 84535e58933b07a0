"""Sharing cells among the workers of one machine."""

import signal
import threading
from collections import Counter, deque
from collections.abc import Iterator
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from typing import Self

from filelock import FileLock, Timeout

from vcebench.errors import RunStopped, refuse
from vcebench.messages import say
from vcebench.planning.cells import Cell
from vcebench.workers.display import Display
from vcebench.workers.messages import Outcome, Slot, Train, Vet, Workplace
from vcebench.workers.process import Worker


class Pool:
    def __init__(
        self, workplace: Workplace, slots: list[Slot], handles_signals: bool = True
    ) -> None:
        self._handles_signals = handles_signals
        self._out = workplace.out
        self._workers = [Worker(workplace, slot) for slot in slots]
        self._stopping = threading.Event()
        self._reason = RunStopped("")
        self._serving: list[Future[None]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for worker in self._workers:
            worker.close()

    def vet(self, cells: list[Cell]) -> None:
        """Build each pair of model and strategy once, in a worker, where a crash does no harm."""
        for worker in self._workers[: len(cells)]:
            worker.start()  # So that all import torch at the same time.
        problems = []
        for cell in {cell.compilation: cell for cell in cells}.values():
            outcome = self._workers[0].ask(Vet(cell), lambda _: None)
            if outcome.status == "refused":
                pair = f"'{cell.strategy.label}' ({cell.strategy.place})"
                problems.append(
                    f"{cell.model.place}: '{cell.model.label}' cannot run with {pair}: "
                    f"{outcome.message}"
                )
            elif outcome.status == "ok" and outcome.message:
                say(f"{cell.model.label} / {cell.strategy.label}: {outcome.message}", "yellow")
        refuse(problems)

    def train(self, cells: list[Cell]) -> None:
        """Raises RunStopped after a signal or a fatal error, once checkpoints are saved."""
        steps: Counter[str] = Counter()
        for cell in cells:
            steps[cell.compilation] += cell.train.steps
        order = {compilation: position for position, compilation in enumerate(steps)}
        waiting = deque(
            Train(cell, max(cell.train.steps, steps[cell.compilation] // len(self._workers)))
            for cell in sorted(cells, key=lambda cell: order[cell.compilation])
        )
        with (
            Display(cells, self._out) as display,
            self._stopping_on_signals(),
            ThreadPoolExecutor(len(self._workers)) as threads,
        ):
            self._serving = [
                threads.submit(self._serve, w, waiting, display) for w in self._workers
            ]
            try:
                # With a timeout, since a signal that lands on another thread wakes no wait.
                while (state := wait(self._serving, 0.2, FIRST_EXCEPTION)).not_done:
                    for future in state.done:
                        future.result()
            except BaseException:
                self.stop(RunStopped("The run failed."))
                raise
        for future in self._serving:
            future.result()
        if self._stopping.is_set():
            raise self._reason

    def stop(self, reason: RunStopped) -> None:
        if not self._stopping.is_set():
            self._reason = reason
            self._stopping.set()
            for worker in self._workers:
                worker.ask_to_stop()

    def wait_until_idle(self) -> None:
        wait(self._serving)

    def _serve(self, worker: Worker, waiting: deque[Train], display: Display) -> None:
        while not self._stopping.is_set():
            try:
                task = waiting.popleft()
            except IndexError:
                return
            with display.running(task.cell, worker.slot.device) as on_progress:
                outcome = worker.ask(task, on_progress)
            if outcome.status == "fatal":
                self.stop(RunStopped(outcome.message))
            elif outcome.status in ("busy", "stopped"):
                waiting.append(task)
                self._stopping.wait(1 / (1 + len(waiting)))
            elif outcome.status != "crashed":
                display.finished(task.cell)
            elif not self._stopping.is_set():
                self._record_crash(task.cell, outcome)
                display.finished(task.cell)

    def _record_crash(self, cell: Cell, outcome: Outcome) -> None:
        folder = cell.folder(self._out)
        with suppress(Timeout), FileLock(folder.lock, timeout=0):
            if not folder.is_done():
                folder.fail(cell.record(), outcome.message, outcome.message + "\n")

    @contextmanager
    def _stopping_on_signals(self) -> Iterator[None]:
        def on_signal(number: int, _: object) -> None:
            if self._stopping.is_set() and number == signal.SIGINT:
                for worker in self._workers:
                    worker.kill()
                return
            say("Stopping: saving checkpoints. Ctrl-C again stops at once.")
            self.stop(RunStopped("Stopped. Run the same command to resume.", 128 + number))

        on_main_thread = threading.current_thread() is threading.main_thread()
        numbers = (
            (signal.SIGINT, signal.SIGTERM) if on_main_thread and self._handles_signals else ()
        )
        before = {number: signal.signal(number, on_signal) for number in numbers}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)
