"""Replaying a step as a CUDA graph, one per phase, once it has proved itself on this device."""

import functools
import warnings
from collections.abc import Hashable

import torch
from torch import Tensor

from vcebench.training.graphs import Action, Graphs
from vcebench.training.step import Step

_WARM_UP_STEPS = 3
TRIAL_STEPS = _WARM_UP_STEPS + 3
"""Of each phase. Those after the warm-up are replays that are checked."""
# Atomic additions make two runs of one step differ a little. A frozen input differs wholly.
_TOLERANCE = 0.1


class Replayer:
    """Warm-up steps are real steps, so a run takes the same steps with or without graphs."""

    def __init__(self, step: Step, graphs: Graphs) -> None:
        self._step, self._graphs = step, graphs
        self._replays: dict[Hashable, Action] = {}

    def __call__(self, phase: Hashable, visit: int, reseed: Action) -> None:
        """`visit` counts this phase's steps, from 1."""
        direct = functools.partial(self._step, phase)
        if not self._step.rates.on_device:
            raise RuntimeError("the strategy's optimiser is not fused")
        if visit > TRIAL_STEPS:
            self._replays[phase]()
            return
        with warnings.catch_warnings():
            # An optimiser that is about to be captured has to take these steps directly.
            warnings.filterwarnings("ignore", "This instance was constructed with capturable=True")
            if visit <= _WARM_UP_STEPS:
                self._graphs.warm_up(direct, last=visit == _WARM_UP_STEPS)
                return
            if phase not in self._replays:
                self._replays[phase] = self._graphs.record(direct)
            self._check(direct, self._replays[phase], reseed)
        torch.cuda.empty_cache()  # The direct step's memory, which replays never use.

    def _check(self, direct: Action, replay: Action, reseed: Action) -> None:
        """Take the step both ways from one state. Each kind of state must change alike."""
        state = self._step.state()
        before = {kind: [tensor.clone() for tensor in tensors] for kind, tensors in state.items()}
        changes = []
        for action in (direct, replay):
            for kind, tensors in state.items():
                for tensor, saved in zip(tensors, before[kind], strict=True):
                    tensor.copy_(saved)
            reseed()
            action()
            changes.append({kind: _flat(state[kind]) - _flat(before[kind]) for kind in state})
        for kind in state:
            expected, replayed = (change[kind] for change in changes)
            if (replayed - expected).norm() > _TOLERANCE * expected.norm():
                raise RuntimeError(f"a replayed step differed from a direct one in its {kind}")


def _flat(tensors: list[Tensor]) -> Tensor:
    """NaN, as in the curve's steps to come, counts as zero."""
    return torch.cat([tensor.float().flatten() for tensor in tensors]).nan_to_num()
