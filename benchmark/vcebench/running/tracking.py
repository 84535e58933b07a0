"""Telling a suite's trackers about a cell. None of them can cost it anything."""

import functools
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from vcebench.media.images import Pixels
from vcebench.media.overlays import SKY, YELLOW, outlined
from vcebench.messages import say
from vcebench.planning.cells import Cell
from vcebench.plugin.registry import Registry
from vcebench.plugin.specs import TrackerSpec
from vcebench.plugin.tracker import TrackedCell, Tracker
from vcebench.scoring.segment import Segmenter, mask_at
from vcebench.suite.choices import Choice
from vcebench.suite.sweeps import shown

_PICTURES = 4


def build_tracker(choice: Choice, registry: Registry) -> Tracker:
    plugin = registry.find(TrackerSpec, choice.name)
    tracker: Tracker = plugin.build(choice.options)
    return tracker


class Trackers:
    def __init__(
        self, choices: Iterable[Choice], registry: Registry, cell: Cell, out: Path
    ) -> None:
        self._cell = cell
        self._listening: list[tuple[Choice, Tracker]] = []
        for choice in choices:
            with self._guarding(choice):
                tracker = build_tracker(choice, registry)
                tracker.start(
                    TrackedCell(cell.training_name, str(cell), dict(_settings(cell)), out)
                )
                self._listening.append((choice, tracker))

    def scalars(self, step: int, values: Mapping[str, float]) -> None:
        for choice, tracker in self._listening:
            with self._guarding(choice):
                tracker.scalars(step, dict(values))

    def pictures(self, step: int, segmenter: Callable[[], Segmenter]) -> None:
        drawn = functools.cache(lambda: _drawn(self._cell, segmenter()))
        for choice, tracker in self._listening:
            if choice.harness_options["frames"]:
                with self._guarding(choice):
                    tracker.pictures(step, dict(drawn()))

    def end(self, status: str, scores: Mapping[str, float]) -> None:
        for choice, tracker in self._listening:
            with self._guarding(choice):
                tracker.end(status, dict(scores))

    @contextmanager
    def _guarding(self, choice: Choice) -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit) as error:
            self._listening = [pair for pair in self._listening if pair[0] is not choice]
            say(f"{self._cell}: goes on without '{choice.label}', which raised {error!r}", "yellow")


def _settings(cell: Cell) -> Iterator[tuple[str, Any]]:
    chosen = cell.selection
    yield from {"dataset": cell.dataset.label, "budget": str(chosen.budget)}.items()
    yield from {"fold": chosen.fold, "seed": chosen.seed}.items()
    yield from {"model": cell.model.label, "strategy": cell.strategy.label}.items()
    sections = {"model": cell.model.options, "strategy": cell.strategy.options}
    for section, options in (sections | {"train": cell.train.model_dump()}).items():
        for key, value in options.items():
            yield f"{section}.{key}", value if isinstance(value, int | float) else shown(value)


def _drawn(cell: Cell, segmenter: Segmenter) -> dict[str, Pixels]:
    """Validation frames, or else labelled ones. The truth is yellow, and the prediction blue."""
    frames, chosen = cell.data.frames, cell.selection
    rows = chosen.held_out("val") if len(chosen.held_out("val")) else chosen.labelled
    rows = rows[np.unique(np.linspace(0, len(rows) - 1, _PICTURES).astype(int))]
    drawn = {}
    for number, (image, truth) in enumerate(
        zip(frames.images(rows), frames.masks(rows), strict=True)
    ):
        predicted = mask_at(segmenter.probabilities(image[None])[0], *truth.shape)
        drawn[f"frame {number + 1}"] = outlined(outlined(image, truth, YELLOW), predicted, SKY)
    return drawn
