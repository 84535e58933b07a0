"""After a step has failed: finding the feature at fault, so that the others are kept."""

import gc
import traceback
from dataclasses import replace

import torch

from vcebench.training.modes import Mode
from vcebench.training.trainer import Job, Trainer

_OUT_OF_MEMORY = torch.OutOfMemoryError | MemoryError


def plainer_mode(job: Job, mode: Mode, number: int, error: Exception) -> Mode:
    """The mode to try after step `number` has raised `error` in `mode`.

    An error that the plainest step raises too is a plugin's own, and is raised from here.
    """
    if isinstance(error, _OUT_OF_MEMORY):
        if not mode.captured:
            raise error
        return replace(mode, captured=False)  # A graph keeps memory of its own.
    eager = replace(mode, compiled=False, captured=False)
    precision = "float32" if job.train.precision == "auto" else mode.precision
    plainest = replace(eager, channels_last=False, precision=precision)
    outcomes: dict[Mode, Exception | None] = {mode: error}

    def works(trial: Mode) -> bool:
        if trial not in outcomes:
            outcomes[trial] = _error_of_one_step(job, trial, number)
        return outcomes[trial] is None

    if not works(plainest) and not isinstance(own := outcomes[plainest], _OUT_OF_MEMORY):
        raise own or error
    if works(eager):
        uncaptured = replace(mode, captured=False)
        if type(error).__module__.startswith(("torch._dynamo", "torch._inductor")):
            outcomes[uncaptured] = error  # Compiling again would take minutes to say the same.
        if mode.compiled and works(uncaptured):
            return uncaptured
        return replace(mode, compiled=False) if mode.compiled else eager
    for settled in (
        replace(eager, channels_last=False),
        replace(eager, precision=precision),
        plainest,
    ):
        if works(settled):
            return replace(settled, compiled=mode.compiled, captured=mode.captured)
    raise error


def released(error: Exception) -> Exception:
    """The error with its traceback, but no longer holding the failed attempt's tensors."""
    traceback.clear_frames(error.__traceback__)
    return error


def _error_of_one_step(job: Job, mode: Mode, number: int) -> Exception | None:
    gc.collect()  # The last attempt's networks and graphs.
    try:
        Trainer(job, mode).take_step(number)
    except Exception as error:
        return released(error)
    return None
