"""What a model may return, and how that becomes logits with a channel for each class."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves

from vcebench.errors import InputError

_MAIN_KEYS = ("out", "logits")


def main_and_further(returned: Any, classes: int) -> tuple[Tensor, list[Tensor]]:
    """Further outputs have the main one's frames and channels. Others, such as features, go."""
    rest: Any = []
    if isinstance(returned, Mapping):
        keys = [key for key in _MAIN_KEYS if key in returned]
        if not keys:
            raise InputError(
                f"The model returns a dict with the keys {list(returned)}. "
                "Its main output must be under 'out' or 'logits'."
            )
        returned, rest = returned[keys[0]], [v for key, v in returned.items() if key != keys[0]]
    elif isinstance(returned, list | tuple) and returned:
        returned, *rest = returned
    if not isinstance(returned, Tensor) or returned.dim() != 4:
        found = tuple(returned.shape) if isinstance(returned, Tensor) else type(returned).__name__
        raise InputError(f"The model's main output must be N x C x H x W logits, not {found}.")
    if returned.shape[1] != classes and (returned.shape[1], classes) != (1, 2):
        raise InputError(
            f"The model was built for classes={classes}, background included, but returns "
            f"{returned.shape[1]} channels."
        )
    maps = [each for each in tree_leaves(rest) if isinstance(each, Tensor) and each.dim() == 4]
    further = [each for each in maps if each.shape[:2] == returned.shape[:2]]
    return _per_class(returned), [_per_class(each) for each in further]


def _per_class(logits: Tensor) -> Tensor:
    """The softmax of (0, z) is the sigmoid of z."""
    return torch.cat([torch.zeros_like(logits), logits], dim=1) if logits.shape[1] == 1 else logits
