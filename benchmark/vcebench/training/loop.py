"""The training loop."""

import time
from collections import Counter
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from pathlib import Path

import torch

from vcebench.training.checkpoint import Position, load_checkpoint, read_position, save_checkpoint
from vcebench.training.modes import Mode
from vcebench.training.replay import CHECKED_STEPS, WARM_UP_STEPS
from vcebench.training.trainer import Job, Trainer

_SECONDS_BETWEEN_READS = 0.5


class Stopped(BaseException):
    """Training was asked to stop, and has saved its checkpoint."""


class _ModeFailed(Exception):
    """One of a phase's first steps raised, so a plainer mode may work."""


@dataclass(frozen=True)
class Supervision:
    checkpoint: Path
    checkpoint_seconds: float
    should_stop: Callable[[], bool]
    on_progress: Callable[[int, float], None]


@dataclass(frozen=True)
class Trained:
    trainer: Trainer
    seconds: float
    resumed_at: int
    fallback: str = ""
    """Why a plainer mode was used than the one asked for."""


def train(job: Job, mode: Mode, supervision: Supervision) -> Trained:
    """Train in `mode`, or in the first plainer mode that works."""
    if supervision.checkpoint.exists():
        saved = read_position(supervision.checkpoint)
        if saved.device_type == mode.device_type == "cpu":
            torch.set_num_threads(saved.threads)
            mode = replace(mode, precision=saved.precision, channels_last=saved.channels_last)
    given_up: list[str] = []
    while True:
        try:
            trained = _train_in(job, mode, supervision)
        except _ModeFailed as failure:
            cause, plainer = failure.__cause__, mode.plainer()
            if plainer is None or plainer[1] == job.train.precision:
                raise cause or failure from None
            mode = plainer[0]
            given_up.append(plainer[1])
            reason = str(failure).strip().partition("\n")[0][:200]
        else:
            note = f"Ran without {' or '.join(given_up)}: {reason}" if given_up else ""
            return replace(trained, fallback=note)


def _train_in(job: Job, mode: Mode, supervision: Supervision) -> Trained:
    trainer = Trainer(job, mode)
    first, earlier_seconds = 0, 0.0
    if supervision.checkpoint.exists():
        load_checkpoint(supervision.checkpoint, trainer.step)
        saved = read_position(supervision.checkpoint)
        first, earlier_seconds = saved.step, saved.seconds
    started = last_read = last_saved = time.monotonic()
    taken: Counter[Hashable] = Counter()
    on_trial = WARM_UP_STEPS + CHECKED_STEPS if mode.captured else 1
    for number in range(first, job.train.steps):
        phase = trainer.strategy.phase(number)
        taken[phase] += 1
        try:
            trainer.take_step(number)
        except Exception as error:
            if taken[phase] > on_trial or isinstance(error, torch.OutOfMemoryError | MemoryError):
                raise
            raise _ModeFailed(error) from error
        now, done, stopping = time.monotonic(), number + 1, supervision.should_stop()
        saving = stopping or now - last_saved >= supervision.checkpoint_seconds
        if saving or now - last_read >= _SECONDS_BETWEEN_READS or done == job.train.steps:
            supervision.on_progress(done, _latest_loss(trainer, done))
            last_read = time.monotonic()
        if saving and done < job.train.steps:
            arithmetic = (
                mode.device_type,
                torch.get_num_threads(),
                mode.precision,
                mode.channels_last,
            )
            position = Position(done, earlier_seconds + last_read - started, *arithmetic)
            save_checkpoint(supervision.checkpoint, trainer.step, position)
            last_saved = time.monotonic()
            if stopping:
                raise Stopped
    return Trained(trainer, earlier_seconds + last_read - started, first)


def _latest_loss(trainer: Trainer, done: int) -> float:
    """The loop's only read from the device."""
    losses = trainer.step.curve["loss"][:done].cpu()
    if not (finite := losses.isfinite()).all():
        step = int(finite.logical_not().nonzero()[0])
        raise FloatingPointError(f"The loss became {losses[step]} at step {step}.")
    return float(losses[-1])
