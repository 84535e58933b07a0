"""Timing a few steps, and deciding from that whether compiling would repay itself."""

import statistics
import time
from collections import defaultdict
from collections.abc import Callable, Hashable

import torch

from vcebench.training.trainer import Trainer

_TIMED_STEPS = 5
_ENOUGH_SECONDS = 1
_SAMPLED_STEPS = 1000
_MOST_PHASES = 4
# Compiling the paper's step takes about this long on one core. What it saves is an estimate.
_SECONDS_TO_COMPILE = 170
_SHARE_SAVED = 1 / 3


def seconds_per_step(trainer: Trainer, take_step: Callable[[int], None] | None = None) -> float:
    """The mean over a whole run, without the warm-up. It leaves the trainer unfit for training."""
    take_step, phases, seconds = take_step or trainer.take_step, steps_by_phase(trainer), 0.0
    for numbers in phases:
        times: list[float] = []
        while len(times) < _TIMED_STEPS and sum(times) < _ENOUGH_SECONDS:
            started = time.perf_counter()
            take_step(numbers[0])
            if trainer.mode.device_type == "cuda":
                torch.cuda.synchronize(trainer.mode.device)
            if not trainer.on_trial:
                times.append(time.perf_counter() - started)
        seconds += statistics.median(times) * len(numbers)
    return seconds / sum(map(len, phases))


def repays_compiling(trainer: Trainer, seconds: float, steps_left: int) -> bool:
    """Each phase is compiled apart."""
    return seconds * steps_left * _SHARE_SAVED > _SECONDS_TO_COMPILE * len(steps_by_phase(trainer))


def steps_by_phase(trainer: Trainer) -> list[list[int]]:
    """For each of the commonest phases, its steps among an even sample of the run."""
    steps = trainer.job.train.steps
    found: dict[Hashable, list[int]] = defaultdict(list)
    for number in range(0, steps, max(1, steps // _SAMPLED_STEPS)):
        found[trainer.strategy.phase(number)].append(number)
    return sorted(found.values(), key=len, reverse=True)[:_MOST_PHASES]
