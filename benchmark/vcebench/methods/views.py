"""Perturbed views for consistency training. No pixel moves, so labels stay aligned."""

import torch
from torch import Tensor
from torch.nn import functional

from vcebench.methods.colour import grey, jitter, per_frame, turn_hue

_BLUR_RADIUS = 4


def add_noise(images: Tensor, sigma: float = 0.1) -> Tensor:
    """Gaussian noise, clipped at two sigma."""
    return images + sigma * torch.randn(images.shape, device=images.device).clamp(-2, 2)


def strong_view(
    images: Tensor,
    strength: float = 0.5,
    hue: float = 0.25,
    greyscale: float = 0.2,
    blur: float = 0.5,
) -> Tensor:
    """Colour jitter on 80% of the frames; `greyscale` and `blur` are probabilities."""
    draws = torch.rand(8, len(images), device=images.device)
    changes = (2 * draws[:4] - 1) * (draws[4] < 0.8)
    images = jitter(images, strength * changes[:3])
    if hue:
        images = turn_hue(images, hue * changes[3])
    if greyscale:
        images = torch.where(per_frame(draws[5] < greyscale), grey(images), images)
    if blur:
        blurred = _blurred(images, sigma=0.1 + 1.9 * draws[6])
        images = torch.where(per_frame(draws[7] < blur), blurred, images)
    return images


def _blurred(images: Tensor, sigma: Tensor) -> Tensor:
    offsets = torch.arange(-_BLUR_RADIUS, _BLUR_RADIUS + 1, device=images.device)
    taps = (-0.5 * (offsets[:, None] / sigma).square()).softmax(dim=0).unbind()
    blurred = functional.pad(images, (_BLUR_RADIUS,) * 4, mode="replicate")
    for axis in (2, 3):
        side = images.shape[axis]
        shifted = [per_frame(tap) * blurred.narrow(axis, i, side) for i, tap in enumerate(taps)]
        blurred = sum(shifted[1:], shifted[0])
    return blurred
