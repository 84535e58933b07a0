"""Following one training: its curve, its validations, and whether its pseudo-labels collapse."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vcebench.messages import say
from vcebench.planning.cells import Cell
from vcebench.running.tracking import Trackers
from vcebench.running.validation import Validator
from vcebench.store.trainings import Curve, TrainingFolder, thinned
from vcebench.training.modes import Mode
from vcebench.training.trainer import Trainer
from vcebench.workers.tasks import Progress

_SECONDS_BETWEEN_WRITES = 2
_COLLAPSE_STEPS = 30
_GRACE = 0.1
"""The share of a run in which a young network may still predict one class everywhere."""
_COLLAPSED = 0.1
"""Of the share that foreground, or background, has in the labelled masks."""


class Watcher:
    def __init__(
        self,
        cell: Cell,
        folder: TrainingFolder,
        trackers: Trackers,
        reply: Callable[[Progress], None],
    ) -> None:
        self._cell, self._folder, self._trackers, self._reply = cell, folder, trackers, reply
        self.validator = Validator(cell, folder)
        self.curve: Curve = {}
        self.collapse = ""
        self._mode: Mode | None = None
        self._told, self._written = folder.resumes_at(), time.monotonic()
        self._foreground = cell.data.frames.index["share"].iloc[cell.selection.labelled].mean()

    def __call__(self, trainer: Trainer, done: int) -> None:
        validator, steps = self.validator, self._cell.train.steps
        if trainer.mode != (self._mode or trainer.mode):
            validator.start_again()
        self._mode = trainer.mode
        if done in validator.due:
            validator.validate(trainer, done)
        values = {name: logged[:done].cpu().numpy() for name, logged in trainer.step.curve.items()}
        scores = {step: dice for step, dice in validator.scores.items() if step <= done}
        if validator.due:
            values["val_dice"] = np.full(done, np.nan)
            values["val_dice"][[step - 1 for step in scores]] = list(scores.values())
        self.curve = thinned(values, steps)
        self._reply(Progress(done, float(values["loss"][-1]), tuple(scores.values())))
        self._tell_trackers(done)
        if done in validator.due or done == steps:
            self._trackers.pictures(done, lambda: validator.segmenter(trainer))
        if done < steps and time.monotonic() - self._written > _SECONDS_BETWEEN_WRITES:
            self._folder.show_curve(self.curve)
            self._written = time.monotonic()
        if not self.collapse and "pseudo_foreground" in values:
            self.collapse = collapse_in(values["pseudo_foreground"], self._foreground, steps)
            if self.collapse:
                say(f"{self._cell}: {self.collapse}", "yellow")

    def _tell_trackers(self, done: int) -> None:
        """The curve's last point is still moving, unless the training has ended."""
        whole = len(self.curve["step"]) - (done < self._cell.train.steps)
        for point in range(whole):
            values = {k: v for k, line in self.curve.items() if (v := line[point]) is not None}
            if (step := int(values.pop("step"))) > self._told:
                self._trackers.scalars(step, values)
                self._told = step


def collapse_in(shares: NDArray[Any], foreground: float, steps: int) -> str:
    """`shares` is the pseudo-labels' foreground at each step so far. NaN marks a step without."""
    logged = np.flatnonzero(~np.isnan(shares))
    logged = logged[logged >= max(_GRACE * steps, _COLLAPSE_STEPS)]
    if len(logged) < _COLLAPSE_STEPS:
        return ""
    means = np.convolve(shares[logged], np.full(_COLLAPSE_STEPS, 1 / _COLLAPSE_STEPS), "valid")
    collapsed = (means < _COLLAPSED * foreground) | (1 - means < _COLLAPSED * (1 - foreground))
    if not collapsed.any():
        return ""
    first = int(collapsed.argmax())
    return (
        f"The pseudo-labels collapsed by step {logged[first + _COLLAPSE_STEPS - 1] + 1}: they mark "
        f"{means[first]:.1%} of the pixels, and the labelled masks {foreground:.1%}."
    )
