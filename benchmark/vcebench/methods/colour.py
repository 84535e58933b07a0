"""Colour changes with a strength of its own for each frame."""

import math

from torch import Tensor


def per_frame(values: Tensor) -> Tensor:
    return values[:, None, None, None]


def grey(images: Tensor) -> Tensor:
    return 0.299 * images[:, 0:1] + 0.587 * images[:, 1:2] + 0.114 * images[:, 2:3]


def jitter(images: Tensor, changes: Tensor) -> Tensor:
    """`changes` is 3 x N: the shares by which brightness, contrast and saturation change."""
    brightness, contrast, saturation = (per_frame(1 + change) for change in changes.unbind())
    images = (images * brightness).clamp(0, 1)
    mean = grey(images).mean(dim=(2, 3), keepdim=True)
    images = (images * contrast + mean * (1 - contrast)).clamp(0, 1)
    return (images * saturation + grey(images) * (1 - saturation)).clamp(0, 1)


def turn_hue(images: Tensor, turns: Tensor) -> Tensor:
    """Rotate colours about the grey axis: a third of a turn takes red to green."""
    angle = per_frame(turns * 2 * math.pi)
    across = (images.roll(1, dims=1) - images.roll(-1, dims=1)) / math.sqrt(3)
    along = images.mean(dim=1, keepdim=True)
    return (images * angle.cos() + across * angle.sin() + along * (1 - angle.cos())).clamp(0, 1)
