"""Parts that several losses use."""

from collections.abc import Callable

import torch
from torch import Tensor

import vcebench

Loss = Callable[[Tensor, Tensor], Tensor]


def foreground_and_counted(masks: Tensor, classes: int) -> tuple[Tensor, Tensor]:
    """As floats: N x (classes - 1) x H x W truth, and N x 1 x H x W of the pixels not ignored."""
    foreground = torch.arange(1, classes, device=masks.device)[:, None, None]
    return (masks[:, None] == foreground).float(), (masks[:, None] != vcebench.IGNORE).float()
