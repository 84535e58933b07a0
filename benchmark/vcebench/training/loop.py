"""The training loop."""

import functools
import gc
import time
from collections.abc import Callable, Container
from dataclasses import dataclass, replace
from pathlib import Path

import torch

from vcebench.errors import InputError, first_line
from vcebench.training.checkpoint import Position, load_checkpoint, read_position, save_checkpoint
from vcebench.training.fallback import plainer_mode, released
from vcebench.training.modes import Mode
from vcebench.training.timing import repays_compiling, seconds_per_step
from vcebench.training.trainer import Job, Trainer

_SECONDS_BETWEEN_READS = 0.5
_FEWEST_STEPS_TO_COMPILE = 1000


class Stopped(BaseException):
    """Training was asked to stop, and has saved its checkpoint."""


class _ModeFailed(Exception):
    """A step that was on trial raised, so a plainer mode may work."""

    def __init__(self, number: int, error: Exception) -> None:
        self.number, self.error = number, error


@dataclass(frozen=True)
class Controls:
    """How the caller follows a training, and stops it."""

    checkpoint: Path
    checkpoint_seconds: float
    should_stop: Callable[[], bool]
    watch: Callable[[Trainer, int], None]
    """Told how many steps are done: twice a second, at each of `pauses`, and at the end."""
    pauses: Container[int] = ()
    falls_back: bool = True
    """False lets a step's error through untouched, for a debugger."""


@dataclass(frozen=True)
class Trained:
    """A finished training, and what it cost."""

    trainer: Trainer
    seconds: float
    warm_up_seconds: float
    """Spent choosing the mode, compiling and capturing, and not counted in `seconds`."""
    resumed_at: int
    fallback: str = ""
    """Why a plainer mode was used than the one asked for."""


def train(job: Job, mode: Mode, controls: Controls, compile_for: int = 0) -> Trained:
    """Train in `mode`, less whichever of its features do not work.

    `compile_for` counts the steps that one compilation would serve, this job's among them. The step
    is compiled if, timed in `mode`, it is slow enough to repay that.
    """
    if controls.checkpoint.exists():
        saved = read_position(controls.checkpoint)
        if saved.device_type == mode.device_type == "cpu":
            torch.set_num_threads(saved.threads)
            mode = replace(mode, precision=saved.precision, channels_last=saved.channels_last)
    asked, reasons, started = mode, [], time.monotonic()
    while True:
        try:
            if compile_for >= _FEWEST_STEPS_TO_COMPILE and _is_worth_compiling(
                job, mode, compile_for
            ):
                asked, mode = replace(asked, compiled=True), replace(mode, compiled=True)
            compile_for, settling = 0, time.monotonic() - started
            trained = _train_in(job, mode, controls)
            break
        except _ModeFailed as failure:
            number, error = failure.number, failure.error
            released(failure)
        mode = plainer_mode(job, mode, number, released(error))
        reasons.append(first_line(error))
        gc.collect()  # The failed attempts' networks and graphs.
    fallback = f"Ran without {mode.lacks(asked)}: {'; '.join(reasons)}" if reasons else ""
    return replace(trained, fallback=fallback, warm_up_seconds=trained.warm_up_seconds + settling)


def _is_worth_compiling(job: Job, mode: Mode, steps: int) -> bool:
    trainer = Trainer(job, mode)
    seconds = seconds_per_step(trainer, functools.partial(_take_step, trainer))
    return repays_compiling(trainer, seconds, steps)


def _train_in(job: Job, mode: Mode, controls: Controls) -> Trained:
    trainer = Trainer(job, mode)
    first, seconds, warm_up_seconds = 0, 0.0, 0.0
    if controls.checkpoint.exists():
        load_checkpoint(controls.checkpoint, trainer.step)
        saved = read_position(controls.checkpoint)
        first, seconds = saved.step, saved.seconds
    take_step = functools.partial(_take_step, trainer) if controls.falls_back else trainer.take_step
    last_read = last_saved = time.monotonic()
    for done in range(first + 1, job.train.steps + 1):
        started = time.monotonic()
        take_step(done - 1)
        now, stopping = time.monotonic(), controls.should_stop()
        if trainer.on_trial and (mode.compiled or mode.captured):
            warm_up_seconds += now - started
        saving = stopping or now - last_saved >= controls.checkpoint_seconds
        is_due = now - last_read >= _SECONDS_BETWEEN_READS or done in controls.pauses
        if watched := saving or is_due or done == job.train.steps:
            _require_finite_losses(trainer, done)
        seconds += time.monotonic() - started
        if watched:
            controls.watch(trainer, done)
            last_read = time.monotonic()
        if saving and done < job.train.steps:
            position = Position.at(done, seconds - warm_up_seconds, mode)
            save_checkpoint(controls.checkpoint, trainer.step, position)
            last_saved = time.monotonic()
            if stopping:
                raise Stopped
    if not first and (reason := trainer.step.supervision.unreached()):
        raise InputError(reason)  # Vetting refuses this sooner, unless its own step has failed.
    return Trained(trainer, seconds - warm_up_seconds, warm_up_seconds, first)


def _take_step(trainer: Trainer, number: int) -> None:
    try:
        trainer.take_step(number)
    except Exception as error:
        if trainer.on_trial:
            raise _ModeFailed(number, error) from error
        raise


def _require_finite_losses(trainer: Trainer, done: int) -> None:
    """Reading them waits for the device, so the clock is right too."""
    losses = trainer.step.curve["loss"][:done].cpu()
    if not (finite := losses.isfinite()).all():
        step = int(finite.logical_not().nonzero()[0])
        raise FloatingPointError(f"The loss became {losses[step]} at step {step}.")
