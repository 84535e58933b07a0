"""The weak augmentation that every strategy shares: per frame, in batch, on the device."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from vcebench.methods.colour import jitter
from vcebench.suite.settings import Recipe

DRAWS = 9
"""Uniform numbers that one frame's augmentation uses."""


def as_images(frames: Tensor) -> Tensor:
    """N x H x W x 3 bytes to N x 3 x H x W in [0, 1]."""
    return frames.permute(0, 3, 1, 2).contiguous() / 255


def augment(frames: Tensor, masks: Tensor, draws: Tensor, recipe: Recipe) -> tuple[Tensor, Tensor]:
    """`masks` belong to the first frames. `draws` is N x DRAWS."""
    grid = _sampling_grid(draws, frames.shape[1], recipe)
    images = as_images(frames)
    if recipe.colour:
        images = jitter(images, recipe.colour * (2 * draws[:, 6:].T - 1))
    images = functional.grid_sample(images, grid, align_corners=False)
    moved = functional.grid_sample(
        masks[:, None].float(), grid[: len(masks)], mode="nearest", align_corners=False
    )
    return images, moved[:, 0].long()


def _sampling_grid(draws: Tensor, size: int, recipe: Recipe) -> Tensor:
    turn, flip, tilt, zoom, across, down = draws[:, :6, None, None].unbind(dim=1)
    angle = math.radians(recipe.rotation) * (2 * tilt - 1)
    x = (2 * torch.arange(size, device=draws.device) + 1) / size - 1
    y = x[:, None]
    if recipe.flips:
        angle = angle + (4 * turn).floor() * math.pi / 2
        x = x * torch.where(flip < 0.5, -1, 1)
    extent = recipe.zoom ** (1 - 2 * zoom)
    slack = (1 - extent).abs()
    cos, sin = extent * angle.cos(), extent * angle.sin()
    return torch.stack(
        [
            cos * x + (slack * (2 * across - 1) - sin * y),
            sin * x + (slack * (2 * down - 1) + cos * y),
        ],
        dim=-1,
    )
