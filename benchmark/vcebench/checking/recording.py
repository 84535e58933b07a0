"""CUDA graphs' rules on a CPU: record a step's operations, and replay them on the same memory."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from vcebench.training.graphs import Action

_HOST_READS = (torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape)


class Recordings:
    """Like a CUDA graph, a replay runs no Python, so whatever Python decided stays frozen."""

    def __init__(self, state: Callable[[], dict[str, list[Tensor]]]) -> None:
        self._state = state

    def warm_up(self, action: Action, last: bool) -> None:
        action()

    def record(self, action: Action) -> Action:
        state = tree_leaves(self._state())
        before = [tensor.clone() for tensor in state]
        tape = _Tape()
        with tape:
            action()
        for tensor, saved in zip(state, before, strict=True):
            tensor.copy_(saved)
        return tape.replay


class _Tape(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._calls: list[tuple[Any, Any, Any, Any]] = []

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if any(tag in func.tags for tag in _HOST_READS) and not _indexes_by_position(func, args):
            raise RuntimeError(f"the step reads a tensor's values on the host, in {func.__name__}")
        result = func(*args, **kwargs or {})
        if func.namespace == "aten" and not func.is_view:
            # Aliases keep the shapes of this moment, which `squeeze_` and the like may change.
            aliases = tree_map_only(Tensor, Tensor.detach, (args, kwargs or {}, result))
            if torch.Tag.inplace_view not in func.tags:
                self._calls.append((func, *aliases))
        return result

    @torch.no_grad()
    def replay(self) -> None:
        for func, args, kwargs, result in self._calls:
            fresh = tree_leaves(func(*args, **kwargs))
            for old, new in zip(tree_leaves(result), fresh, strict=True):
                if isinstance(old, Tensor) and old.data_ptr() != new.data_ptr():
                    old.copy_(new)


def _indexes_by_position(func: Any, args: Any) -> bool:
    """Only indexing by a mask gives a shape that depends on values."""
    return func is torch.ops.aten.index.Tensor and all(
        index is None or index.dtype != torch.bool for index in args[1]
    )
