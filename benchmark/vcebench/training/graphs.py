"""CUDA graphs: recording what the GPU is asked to do, to replay it without running Python."""

import functools
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Protocol

import torch
from torch import Tensor

Action = Callable[[], None]
_DIRECT_CALLS = 3


class Graphs(Protocol):
    """Records actions, so that they can be replayed without Python."""

    def warm_up(self, action: Action, last: bool) -> None:
        """Take the action directly, as is needed a few times before recording it."""

    def record(self, action: Action) -> Action:
        """Return the replay. Recording itself changes no tensor."""


class CudaGraphs:
    """Graphs that never run at once and keep no outputs from each other, so share their memory."""

    def __init__(self, device: str) -> None:
        self._stream, self._pool = _capture_stream(device), torch.cuda.graph_pool_handle()

    def warm_up(self, action: Action, last: bool) -> None:
        """On the capture's stream, so that libraries set up their workspaces there."""
        with self._on_own_stream():
            # A read by the host is found here, since a capture that fails is hard to undo.
            with warnings.catch_warnings(action="ignore"):  # torch calls this mode a prototype.
                torch.cuda.set_sync_debug_mode("error" if last else "default")
            try:
                action()
            finally:
                torch.cuda.set_sync_debug_mode("default")

    def record(self, action: Action) -> Action:
        """Capture a CUDA graph."""
        graph = torch.cuda.CUDAGraph()
        # The prefetcher's thread may pin memory meanwhile.
        capture = torch.cuda.graph(
            graph, self._pool, self._stream, capture_error_mode="thread_local"
        )
        with self._on_own_stream(), capture:  # A capture that fails does not restore the stream.
            action()
        return graph.replay

    @contextmanager
    def _on_own_stream(self) -> Iterator[None]:
        usual = torch.cuda.current_stream(self._stream.device)
        self._stream.wait_stream(usual)
        try:
            with torch.cuda.stream(self._stream):
                yield
        finally:
            usual.wait_stream(self._stream)


@functools.cache
def _capture_stream(device: str) -> torch.cuda.Stream:
    """One for all cells, since cuBLAS keeps a workspace for each stream that it has seen."""
    return torch.cuda.Stream(device)


class ReplayedFunction:
    """A function of one tensor of fixed shape, replayed once a replay has matched a direct call."""

    def __init__(self, function: Callable[[Tensor], Tensor], graphs: Graphs) -> None:
        self._function, self._graphs = function, graphs
        self._calls, self._lock = 0, threading.Lock()
        self._replay: Action | None = None

    @property
    def is_replayed(self) -> bool:
        """False during the warm-up, and for good if the function cannot be replayed."""
        return self._replay is not None

    def __call__(self, argument: Tensor) -> Tensor:
        with self._lock:
            self._calls += 1
            if self._replay:
                self._input.copy_(argument)
                self._replay()
                return self._output.clone()
            result = self._function(argument)
            if self._calls == _DIRECT_CALLS:  # Fewer calls would not repay it.
                with suppress(RuntimeError):
                    self._record(argument, result)
            return result

    def _record(self, argument: Tensor, expected: Tensor) -> None:
        self._input, self._output = torch.zeros_like(argument), torch.empty_like(expected)

        def call() -> None:
            self._output.copy_(self._function(self._input))

        self._graphs.warm_up(call, last=False)
        self._graphs.warm_up(call, last=True)
        replay = self._graphs.record(call)
        self._input.copy_(argument)
        replay()
        if torch.allclose(self._output, expected, atol=1e-3):
            self._replay = replay
