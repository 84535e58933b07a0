"""Schedules, as tensors computed from the step on the device."""

from torch import Tensor

_REFERENCE_STEPS = 3000


def ramp(progress: Tensor, end: float = 1.0) -> Tensor:
    """exp(-5 (1 - x)^2), which reaches 1 when `progress` reaches `end`, and stays there."""
    return (-5 * (1 - (progress / end).clamp(max=1)).square()).exp()


def ema_decay(step: Tensor, steps: int, horizon: float | Tensor = 100.0) -> Tensor:
    """1 - 1/horizon for a run of 3,000 steps. The horizon scales with the run's length.

    It never exceeds the steps taken, so a young teacher is the plain mean of its student.
    """
    return 1 - (step + 1).clamp(max=horizon * steps / _REFERENCE_STEPS).clamp(min=1).reciprocal()
