"""Schedules, as tensors computed from the step on the device."""

from torch import Tensor


def ramp(progress: Tensor, end: float = 1.0) -> Tensor:
    """exp(-5 (1 - x)^2), which reaches 1 when `progress` reaches `end`, and stays there."""
    return (-5 * (1 - (progress / end).clamp(max=1)).square()).exp()


def ema_decay(
    step: Tensor, steps: int, horizon: float | Tensor = 100.0, reference_steps: int = 3000
) -> Tensor:
    """1 - 1/horizon for a run of `reference_steps`. The horizon scales with the run's length.

    It never exceeds the steps taken, so a young teacher is the plain mean of its student.
    """
    return 1 - (step + 1).clamp(max=horizon * steps / reference_steps).clamp(min=1).reciprocal()
