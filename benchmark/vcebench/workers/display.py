"""One live display for all workers; plain lines when stderr is not a terminal."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from rich import progress
from rich.table import Column

from vcebench.messages import console, duration, printable, say
from vcebench.planning.cells import Cell
from vcebench.workers.tasks import Pace, Progress, Work

_SECONDS_BETWEEN_LINES = 30
_UNTIMED = Pace(1e-3, 1e-3, 1e-3)


class Display:
    """Its lines and columns are fixed, so that nothing jumps as cells come and go."""

    def __init__(
        self, work: list[Work], out: Path, paces: Mapping[str, Pace], workers: int
    ) -> None:
        self._out, self._cells, self._finished = out, sum(len(one.cells) for one in work), 0
        self._notes: set[str] = set()
        self._expected = {
            _name(one): one.seconds(paces.get(one.cells[0].compilation, _UNTIMED)) for one in work
        }
        self._total, self._workers = sum(self._expected.values()), min(workers, len(work))
        self._shares: dict[str, float] = {}
        self._done, self._is_timed, self._started = 0.0, bool(paces), time.monotonic()
        status_width = 46 if any(one.cells[0].train.validations for one in work) else 26
        self._bars = progress.Progress(
            progress.TextColumn(
                "{task.description}", markup=False, table_column=Column(ratio=3, no_wrap=True)
            ),
            progress.BarColumn(None, table_column=Column(ratio=1)),
            progress.TextColumn(
                "{task.fields[status]}", table_column=Column(width=status_width, no_wrap=True)
            ),
            console=console,
            disable=not console.is_terminal,
            transient=True,
            expand=True,
            refresh_per_second=2,
        )
        self._suite = self._bars.add_task("Suite", total=self._total, status="")
        self._lines = [self._bars.add_task("", total=1, status="") for _ in range(workers)]

    def __enter__(self) -> Self:
        self._bars.start()
        return self

    def __exit__(self, *_: object) -> None:
        if console.is_terminal:
            self._bars.stop()

    @contextmanager
    def running(self, work: Work, worker: int, device: str) -> Iterator[Callable[[Progress], None]]:
        cell, line, last_said = work.cells[0], self._lines[worker], time.monotonic()
        chosen, validations_said = cell.selection, 0
        name = f"{device}: {cell.strategy.label}, {chosen.budget}, seed {chosen.seed}"
        self._bars.update(line, description=printable(name), completed=0, status="")

        def on_progress(now: Progress) -> None:
            nonlocal last_said, validations_said
            status = f"step {now.step}, loss {now.loss:.3f}"
            if now.validations:
                status += f", val {now.validations[-1]:.3f} {_sparkline(now.validations[-8:])}"
            self._bars.update(line, completed=now.step / cell.train.steps, status=status)
            self._advance(work, max(0, 1 - (cell.train.steps - now.step) / max(work.steps, 1)))
            is_due = time.monotonic() - last_said > _SECONDS_BETWEEN_LINES
            if not console.is_terminal and (is_due or len(now.validations) > validations_said):
                last_said, validations_said = time.monotonic(), len(now.validations)
                say(f"{cell}: {status}; {self._left()}")

        try:
            yield on_progress
        finally:
            self._bars.update(line, description="", completed=0, status="")

    def finished(self, work: Work) -> None:
        for cell in work.cells:
            self._finished += 1
            self._announce(cell, trained=work.steps > 0)
        self._advance(work, 1)

    def _announce(self, cell: Cell, trained: bool) -> None:
        folder, start = cell.evaluation(self._out), f"[{self._finished}/{self._cells}] {cell}:"
        if (failure := folder.failure()) is not None:
            say(f"{start} failed. {failure} See {folder.path / 'error.txt'}", style="red")
        elif (record := folder.record()).training:
            cost = f"{record.training.train_seconds:.1f} s" if trained else "without training"
            say(f"{start} Dice {record.scores['dice']:.3f}, {cost}")
            note = f"{cell.model.label} / {cell.strategy.label}: {record.note}"
            if trained and record.note and note not in self._notes:
                self._notes.add(note)
                say(note, style="yellow")

    def _advance(self, work: Work, share: float) -> None:
        self._done += (share - self._shares.get(_name(work), 0)) * self._expected[_name(work)]
        self._shares[_name(work)] = share
        status = f"{self._finished}/{self._cells}, {self._left()}"
        self._bars.update(self._suite, completed=self._done, status=status)

    def _left(self) -> str:
        """The timed steps give the first guess, and count as ten seconds of the run itself."""
        guess = 10 * self._is_timed
        rate = (time.monotonic() - self._started + guess) / (
            self._done + guess * self._workers + 1e-9
        )
        return f"about {duration(max(0, self._total - self._done) * rate)} left"


def _name(work: Work) -> str:
    return work.cells[0].name


def _sparkline(scores: tuple[float, ...]) -> str:
    bars = "▁▂▃▄▅▆▇█" if console.encoding.startswith("utf") else "_.,:-=+#"
    return "".join(bars[min(7, int(8 * score))] for score in scores)
