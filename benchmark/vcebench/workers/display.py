"""One live display for all workers; plain lines when stderr is not a terminal."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Self

from rich import progress
from rich.table import Column

from vcebench.messages import console, printable, say
from vcebench.planning.cells import Cell
from vcebench.workers.messages import Progress

_SECONDS_BETWEEN_LINES = 30


class Display:
    def __init__(self, cells: list[Cell], out: Path) -> None:
        self._out, self._cells, self._finished = out, len(cells), 0
        self._notes: set[str] = set()
        self._bars = progress.Progress(
            progress.TextColumn(
                "{task.description}", markup=False, table_column=Column(ratio=5, no_wrap=True)
            ),
            progress.BarColumn(None, table_column=Column(ratio=1)),
            progress.TextColumn("{task.fields[status]}"),
            progress.TimeRemainingColumn(),
            console=console,
            disable=not console.is_terminal,
            transient=True,
            expand=True,
            refresh_per_second=2,
            speed_estimate_period=3600,
        )
        steps = sum(cell.train.steps for cell in cells)
        self._suite = self._bars.add_task("Suite", total=steps, status=f"0/{len(cells)} cells")
        self._steps_shown: dict[str, int] = {}

    def __enter__(self) -> Self:
        self._bars.start()
        return self

    def __exit__(self, *_: object) -> None:
        if console.is_terminal:
            self._bars.stop()

    @contextmanager
    def running(self, cell: Cell, device: str) -> Iterator[Callable[[Progress], None]]:
        name = f"{device}: {cell.strategy.label}, {cell.budget}, seed {cell.seed}"
        bar = self._bars.add_task(
            printable(name),
            total=cell.train.steps,
            status="",
        )
        last_line = time.monotonic()

        def on_progress(now: Progress) -> None:
            nonlocal last_line
            self._advance(cell, now.step)
            self._bars.update(
                bar, completed=now.step, status=f"step {now.step}, loss {now.loss:.3f}"
            )
            if not console.is_terminal and time.monotonic() - last_line > _SECONDS_BETWEEN_LINES:
                last_line = time.monotonic()
                left = timedelta(seconds=self._bars.tasks[0].time_remaining or 0)
                say(f"{cell}: step {now.step}, loss {now.loss:.3f}; suite has {left} left")

        try:
            yield on_progress
        finally:
            self._bars.remove_task(bar)

    def finished(self, cell: Cell) -> None:
        self._advance(cell, cell.train.steps)
        self._finished += 1
        count = f"{self._finished}/{self._cells}"
        self._bars.update(self._suite, status=f"{count} cells")
        folder = cell.folder(self._out)
        record = folder.record()
        if record["status"] == "ok":
            seconds = record["training"]["train_seconds"]
            say(f"[{count}] {cell}: Dice {record['scores']['dice']:.3f}, {seconds:.1f} s")
        else:
            details = folder.path / "error.txt"
            say(f"[{count}] {cell}: failed. {record.get('error', '')} See {details}", style="red")
        note = f"{cell.model.label} / {cell.strategy.label}: {record.get('note')}"
        if record.get("note") and note not in self._notes:
            self._notes.add(note)
            say(note, style="yellow")

    def _advance(self, cell: Cell, step: int) -> None:
        self._bars.advance(self._suite, step - self._steps_shown.get(cell.name, 0))
        self._steps_shown[cell.name] = step
