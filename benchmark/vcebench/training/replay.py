"""Replaying a step as a CUDA graph, one per phase, once it has proved itself on this device."""

import functools
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from typing import Protocol

import torch
from torch import Tensor

from vcebench.training.step import Step

Action = Callable[[], None]
_WARM_UP_STEPS = 3
TRIAL_STEPS = _WARM_UP_STEPS + 3
"""Of each phase. Those after the warm-up are replays that are checked."""
# Atomic additions make two runs of one step differ a little. A frozen input differs wholly.
_TOLERANCE = 0.1


class Graphs(Protocol):
    def warm_up(self, action: Action, last: bool) -> None:
        """Take one of the steps that come before recording."""

    def record(self, action: Action) -> Action:
        """Return the replay. Recording itself changes no tensor."""


class CudaGraphs:
    def __init__(self) -> None:
        self._stream = torch.cuda.Stream()

    def warm_up(self, action: Action, last: bool) -> None:
        """On the capture's stream, so that libraries set up their workspaces there."""
        with self._on_own_stream():
            # A read by the host is found here, since a capture that fails is hard to undo.
            torch.cuda.set_sync_debug_mode("error" if last else "default")
            try:
                action()
            finally:
                torch.cuda.set_sync_debug_mode("default")

    def record(self, action: Action) -> Action:
        graph = torch.cuda.CUDAGraph()
        # The prefetcher's thread may pin memory meanwhile.
        capture = torch.cuda.graph(graph, stream=self._stream, capture_error_mode="thread_local")
        with self._on_own_stream(), capture:  # A capture that fails does not restore the stream.
            action()
        return graph.replay

    @contextmanager
    def _on_own_stream(self) -> Iterator[None]:
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream):
            yield
        torch.cuda.current_stream().wait_stream(self._stream)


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
        if visit <= _WARM_UP_STEPS:
            self._graphs.warm_up(direct, last=visit == _WARM_UP_STEPS)
        elif visit <= TRIAL_STEPS:
            if phase not in self._replays:
                self._replays[phase] = self._graphs.record(direct)
            self._check(direct, self._replays[phase], reseed)
        else:
            self._replays[phase]()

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
