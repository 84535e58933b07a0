"""Perturbed views for consistency training. No pixel moves, so labels stay aligned."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from vcebench.methods.colour import grey, jitter, per_frame, turn_hue

_BLUR_SHARE = 2 / 256  # The medical references blur by up to 2 px, on frames of 256.


def add_noise(images: Tensor, sigma: float = 0.1) -> Tensor:
    """Gaussian noise, clipped at two sigma."""
    return images + sigma * torch.randn(images.shape, device=images.device).clamp(-2, 2)


def strong_view(
    images: Tensor,
    strength: float = 0.25,
    hue: float = 0.0,
    greyscale: float = 0.0,
    blur: float = 0.5,
    blur_sigma: float | None = None,
) -> Tensor:
    """Colour jitter on 80% of the frames. By default it keeps the hue, by which blood is known.

    `strength` is the largest change of brightness, contrast and saturation, and `hue` the largest
    share of a turn. `greyscale` and `blur` are probabilities. `blur_sigma` is the widest blur in
    pixels, by default 1/128 of the frame's side.
    """
    draws = torch.rand(8, len(images), device=images.device)
    changes = (2 * draws[:4] - 1) * (draws[4] < 0.8)
    images = jitter(images, strength * changes[:3])
    if hue:
        images = turn_hue(images, hue * changes[3])
    if greyscale:
        images = torch.where(per_frame(draws[5] < greyscale), grey(images), images)
    widest = _BLUR_SHARE * min(images.shape[2:]) if blur_sigma is None else blur_sigma
    if blur and widest:
        blurred = _blurred(images, widest * (0.05 + 0.95 * draws[6]), math.ceil(2 * widest))
        images = torch.where(per_frame(draws[7] < blur), blurred, images)
    return images


def _blurred(images: Tensor, sigma: Tensor, radius: int) -> Tensor:
    offsets = torch.arange(-radius, radius + 1, device=images.device)
    taps = (-0.5 * (offsets[:, None] / sigma).square()).softmax(dim=0).unbind()
    blurred = functional.pad(images, (radius,) * 4, mode="replicate")
    for axis in (2, 3):
        side = images.shape[axis]
        shifted = (per_frame(tap) * blurred.narrow(axis, i, side) for i, tap in enumerate(taps))
        blurred = sum(shifted, next(shifted))
    return blurred
