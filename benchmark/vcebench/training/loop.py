"""The training loop."""

import gc
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import torch

from vcebench.training.checkpoint import Position, load_checkpoint, read_position, save_checkpoint
from vcebench.training.modes import Mode
from vcebench.training.trainer import Job, Trainer

_SECONDS_BETWEEN_READS = 0.5


class Stopped(BaseException):
    """Training was asked to stop, and has saved its checkpoint."""


class _ModeFailed(Exception):
    """A step that was on trial raised, so a plainer mode may work."""

    def __init__(self, error: Exception) -> None:
        self.error = error


@dataclass(frozen=True)
class Controls:
    checkpoint: Path
    checkpoint_seconds: float
    should_stop: Callable[[], bool]
    on_progress: Callable[[int, float], None]


@dataclass(frozen=True)
class Trained:
    trainer: Trainer
    seconds: float
    warm_up_seconds: float
    """Spent compiling and capturing, and not counted in `seconds`."""
    resumed_at: int
    fallback: str = ""
    """Why a plainer mode was used than the one asked for."""


def train(job: Job, mode: Mode, controls: Controls) -> Trained:
    """Train in `mode`, or in the first plainer mode that works."""
    if controls.checkpoint.exists():
        saved = read_position(controls.checkpoint)
        if saved.device_type == mode.device_type == "cpu":
            torch.set_num_threads(saved.threads)
            mode = replace(mode, precision=saved.precision, channels_last=saved.channels_last)
    asked, fallback = mode, ""
    while True:
        try:
            return replace(_train_in(job, mode, controls), fallback=fallback)
        except _ModeFailed as failure:
            plainer = mode.plainer(failure.error, keep_precision=job.train.precision != "auto")
            if plainer is None:
                raise failure.error from None
            reason = str(failure.error).strip().partition("\n")[0][:200]
            mode, fallback = plainer, f"Ran without {plainer.lacks(asked)}: {reason}"
        gc.collect()  # The failed attempt's networks and graphs.


def _train_in(job: Job, mode: Mode, controls: Controls) -> Trained:
    trainer = Trainer(job, mode)
    first, seconds, warm_up_seconds = 0, 0.0, 0.0
    if controls.checkpoint.exists():
        load_checkpoint(controls.checkpoint, trainer.step)
        saved = read_position(controls.checkpoint)
        first, seconds = saved.step, saved.seconds
    last_read = last_saved = time.monotonic()
    for done in range(first + 1, job.train.steps + 1):
        started = time.monotonic()
        try:
            trainer.take_step(done - 1)
        except Exception as error:
            if trainer.on_trial:
                raise _ModeFailed(error) from error
            raise
        now, stopping = time.monotonic(), controls.should_stop()
        if trainer.on_trial and (mode.compiled or mode.captured):
            warm_up_seconds += now - started
        saving = stopping or now - last_saved >= controls.checkpoint_seconds
        if saving or now - last_read >= _SECONDS_BETWEEN_READS or done == job.train.steps:
            controls.on_progress(done, _latest_loss(trainer, done))
            last_read = time.monotonic()
        seconds += time.monotonic() - started
        if saving and done < job.train.steps:
            position = Position.at(done, seconds - warm_up_seconds, mode)
            save_checkpoint(controls.checkpoint, trainer.step, position)
            last_saved = time.monotonic()
            if stopping:
                raise Stopped
    return Trained(trainer, seconds - warm_up_seconds, warm_up_seconds, first)


def _latest_loss(trainer: Trainer, done: int) -> float:
    """The loop's only read from the device."""
    losses = trainer.step.curve["loss"][:done].cpu()
    if not (finite := losses.isfinite()).all():
        step = int(finite.logical_not().nonzero()[0])
        raise FloatingPointError(f"The loss became {losses[step]} at step {step}.")
    return float(losses[-1])
