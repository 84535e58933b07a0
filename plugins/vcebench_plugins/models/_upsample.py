"""Bilinear doubling with a quick backward pass."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional


class _Double(torch.autograd.Function):
    """torch's own backward scatters: slow on a CPU, and by atomic additions on a GPU.

    The same gradient is one strided convolution.
    """

    @staticmethod
    def forward(context: Any, x: Tensor) -> Tensor:
        # Autocast would make this float32 on a GPU, which doubles the traffic.
        with torch.autocast(x.device.type, enabled=False):
            return functional.interpolate(x, scale_factor=2, mode="bilinear")

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:
        channels = gradient.shape[1]
        offsets = torch.arange(4, device=gradient.device, dtype=gradient.dtype)
        taps = 1 - (offsets - 1.5).abs() / 2
        kernel = (taps[:, None] * taps).repeat(channels, 1, 1, 1)
        padded = functional.pad(gradient, (1, 1, 1, 1), mode="replicate")
        return functional.conv2d(padded, kernel, stride=2, groups=channels)


def double(x: Tensor) -> Tensor:
    doubled: Tensor = _Double.apply(x)
    return doubled
