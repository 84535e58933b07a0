"""Replaying a step as a CUDA graph, one per phase, once it has proved itself on this device."""

import functools
from collections import Counter
from collections.abc import Callable, Hashable
from typing import Protocol

import torch
from torch import Tensor

from vcebench.training.step import Step

Action = Callable[[], None]
WARM_UP_STEPS = 3
CHECKED_STEPS = 3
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
        self._stream.wait_stream(torch.cuda.current_stream())
        # A read by the host is found here, since a capture that fails half-way is hard to undo.
        torch.cuda.set_sync_debug_mode("error" if last else "default")
        try:
            with torch.cuda.stream(self._stream):
                action()
        finally:
            torch.cuda.set_sync_debug_mode("default")
            torch.cuda.current_stream().wait_stream(self._stream)

    def record(self, action: Action) -> Action:
        graph = torch.cuda.CUDAGraph()
        # The prefetcher's thread may pin memory meanwhile.
        with torch.cuda.graph(graph, stream=self._stream, capture_error_mode="thread_local"):
            action()
        return graph.replay


class Replayer:
    """Warm-up steps are real steps, so a run takes the same steps with or without graphs."""

    def __init__(self, step: Step, graphs: Graphs) -> None:
        self._step, self._graphs = step, graphs
        self._taken: Counter[Hashable] = Counter()
        self._replays: dict[Hashable, Action] = {}

    def __call__(self, phase: Hashable, reseed: Action) -> None:
        if not self._step.rates.on_device:
            raise RuntimeError("the strategy's optimiser is not fused")
        self._taken[phase] += 1
        replayed = self._taken[phase] - WARM_UP_STEPS
        if replayed <= 0:
            self._graphs.warm_up(lambda: self._step(phase), last=replayed == 0)
            return
        if replayed == 1:
            self._replays[phase] = self._graphs.record(lambda: self._step(phase))
        if replayed <= CHECKED_STEPS:
            self._check(phase, reseed)
        else:
            self._replays[phase]()

    def _check(self, phase: Hashable, reseed: Action) -> None:
        """Take the step both ways from one state, and compare the changes."""
        state = self._step.state()
        before = [tensor.clone() for tensor in state]
        outcomes = []
        for action in (functools.partial(self._step, phase), self._replays[phase]):
            for tensor, saved in zip(state, before, strict=True):
                tensor.copy_(saved)
            reseed()
            action()
            changes = [
                (new.float() - old.float()).flatten()
                for new, old in zip(state, before, strict=True)
            ]
            position = self._step.inputs.step.long()
            logged = torch.stack([curve[position] for curve in self._step.curve.values()])
            outcomes.append((torch.cat(changes), logged))
        (expected, expected_log), (replayed, replayed_log) = outcomes
        logs_agree = torch.allclose(replayed_log, expected_log, 1e-2, 1e-4, equal_nan=True)
        if not logs_agree or _differs(replayed, expected):
            raise RuntimeError("a replayed step differed from the same step run directly")


def _differs(replayed: Tensor, expected: Tensor) -> bool:
    return bool((replayed - expected).norm() > _TOLERANCE * expected.norm())
