"""Sharing work among the devices and cores of one machine."""

import signal
import threading
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Self

import torch
from filelock import Timeout

from vcebench.devices import device_name, find_devices
from vcebench.errors import InputError, RunStopped
from vcebench.files import write_file
from vcebench.messages import counted, say
from vcebench.planning.states import record_failure
from vcebench.store.trainings import LOG
from vcebench.suite.settings import TrainSettings
from vcebench.training.modes import best_precision
from vcebench.workers.display import Display
from vcebench.workers.process import Worker
from vcebench.workers.tasks import Outcome, Pace, Slot, Time, Vet, Work, Workplace

MAX_WORKERS = 256


def find_slots(device: str | None, workers: int | None) -> list[Slot]:
    """One worker per device unless more are asked for."""
    devices = find_devices(device)
    count = len(devices) if workers is None else workers
    if not 1 <= count <= MAX_WORKERS:
        raise InputError(f"--workers {workers}: choose from 1 to {MAX_WORKERS}.")
    # Workers that compete for the same cores run many times slower.
    threads = max(1, torch.get_num_threads() // count)
    return [Slot(devices[index % len(devices)], threads) for index in range(count)]


def describe_slots(slots: list[Slot], trains: Iterable[TrainSettings]) -> str:
    asked = {train.precision for train in trains}
    parts = []
    for device, count in Counter(slot.device for slot in slots).items():
        precisions = sorted({best_precision(device) if one == "auto" else one for one in asked})
        precision = " and ".join(precisions)
        each = f"of {counted(slots[0].threads, 'thread')}" if device == "cpu" else f"on {device}"
        parts.append(f"{device_name(device)} in {precision}, {counted(count, 'worker')} {each}")
    return f"Device: {'; '.join(parts)}."


class LocalWorkers:
    def __init__(
        self, workplace: Workplace, slots: list[Slot], first: Worker, handles_signals: bool = True
    ) -> None:
        self.slots, self._workplace, self._handles_signals = slots, workplace, handles_signals
        self._workers = [first, *(Worker() for _ in slots[1:])]
        self._stopping = threading.Event()
        self._reason = RunStopped("")
        self._serving: list[Future[None]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for worker in self._workers:
            worker.close()

    def start(self, count: int) -> None:
        """So that they all import torch at the same time."""
        for worker in self._workers[:count]:
            worker.start()

    def ask(self, task: Vet | Time) -> Outcome:
        """In a worker, where a crash does no harm."""
        return self._workers[0].ask(task, self._workplace, self.slots[0])

    def do(self, work: list[Work], paces: Mapping[str, Pace]) -> None:
        """Raises RunStopped after a signal or a fatal error, once checkpoints are saved."""
        steps: Counter[str] = Counter()
        for one in work:
            steps[one.cells[0].compilation] += one.steps
        order = {compilation: position for position, compilation in enumerate(steps)}
        shares = {key: total // len(self._workers) for key, total in steps.items()}
        waiting = deque(
            replace(one, shared_steps=max(one.steps, shares[one.cells[0].compilation]))
            for one in sorted(work, key=lambda one: order[one.cells[0].compilation])
        )
        with (
            Display(work, self._workplace.out, paces, len(self._workers)) as display,
            self._stopping_on_signals(),
            ThreadPoolExecutor(len(self._workers)) as threads,
        ):
            self._serving = [
                threads.submit(self._serve, number, waiting, display)
                for number in range(len(self._workers))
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

    def checkpoint(self) -> None:
        """Each worker saves and ends. Unless the run is stopping, a new one goes on from there."""
        for worker in self._workers:
            worker.ask_to_stop()

    def stop(self, reason: RunStopped) -> None:
        if not self._stopping.is_set():
            self._reason = reason
            self._stopping.set()
            self.checkpoint()

    def wait_until_idle(self) -> None:
        wait(self._serving)

    def _serve(self, number: int, waiting: deque[Work], display: Display) -> None:
        worker, slot = self._workers[number], self.slots[number]
        while not self._stopping.is_set():
            try:
                work = waiting.popleft()
            except IndexError:
                return
            with display.running(work, number, slot.device) as on_progress:
                log = work.cells[0].training(self._workplace.out).log
                outcome = worker.ask(work, self._workplace, slot, on_progress, log)
            if outcome.status == "fatal":
                self.stop(RunStopped(outcome.message))
            elif outcome.status in ("busy", "stopped"):
                waiting.append(work)
                self._stopping.wait(1 / (1 + len(waiting)))
            elif outcome.status != "crashed" or not self._stopping.is_set():
                self._conclude(work, outcome)
                display.finished(work)

    def _conclude(self, work: Work, outcome: Outcome) -> None:
        out = self._workplace.out
        training = work.cells[0].training(out)
        if outcome.status == "crashed":
            with suppress(Timeout), training.lock():
                record_failure(work.cells, out, work.forced, outcome.message)
        for cell in work.cells if (training.path / LOG).exists() else []:
            write_file(cell.evaluation(out).path / LOG, (training.path / LOG).read_bytes())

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
