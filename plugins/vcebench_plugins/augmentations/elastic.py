"""Elastic deformation, as in the U-Net paper."""

from collections.abc import Callable
from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor
from torch.nn import functional

import vcebench


def elastic(
    strength: Annotated[float, Field(ge=0, le=0.25)] = 0.03,
    points: Annotated[int, Field(ge=2, le=64)] = 4,
    probability: Annotated[float, Field(ge=0, le=1)] = 0.5,
) -> Callable[[Tensor, Tensor], tuple[Tensor, Tensor]]:
    """A smooth warp: a grid of points moves at random, by `strength` of the frame's side."""

    def augment(images: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        (frames, _, height, width), device = images.shape, images.device
        applied = torch.rand(frames, 1, 1, 1, device=device) < probability
        # The sampling grid runs from -1 to 1, so a side is 2 long.
        moves = 2 * strength * applied * torch.randn(frames, 2, points, points, device=device)
        field = functional.interpolate(moves, (height, width), mode="bicubic", align_corners=True)
        y, x = ((2 * torch.arange(side, device=device) + 1) / side - 1 for side in (height, width))
        grid = torch.stack([x + field[:, 0], y[:, None] + field[:, 1]], dim=-1)

        def sampled(maps: Tensor, mode: str) -> Tensor:
            return functional.grid_sample(maps, grid, mode, "border", align_corners=False)

        return sampled(images, "bilinear"), sampled(masks[:, None].float(), "nearest")[:, 0].long()

    return augment


@vcebench.hookimpl
def vcebench_augmentations() -> list[vcebench.AugmentationSpec]:
    citation = "Elastic deformation: Ronneberger et al., arXiv 1505.04597"
    return [vcebench.AugmentationSpec("elastic", elastic, capturable=True, citation=citation)]
