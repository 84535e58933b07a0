"""Boxes and blends that mix two frames. Every draw is made on the device."""

import torch
from torch import Tensor


def box(images: Tensor, top: Tensor, left: Tensor, height: Tensor, width: Tensor) -> Tensor:
    """N x H x W masks of rectangles, each measure a share of the frame's side, one per frame."""

    def span(pixels: int, start: Tensor, length: Tensor) -> Tensor:
        centres = (torch.arange(pixels, device=images.device) + 0.5) / pixels
        return (centres >= start[:, None]) & (centres < (start + length)[:, None])

    rows, columns = span(images.shape[-2], top, height), span(images.shape[-1], left, width)
    return rows[:, :, None] & columns[:, None, :]


def cutmix_box(images: Tensor, probability: float = 0.5) -> Tensor:
    """Per frame, a box of 2% to 40% of its area and aspect 0.3 to 1/0.3, wholly inside it."""
    applied, size, shape, top, left = torch.rand(5, len(images), device=images.device)
    area = 0.02 + 0.38 * size
    lowest, highest = area.clamp(min=0.3), area.reciprocal().clamp(max=1 / 0.3)
    aspect = lowest + (highest - lowest) * shape
    height, width = (area * aspect).sqrt(), (area / aspect).sqrt()
    return box(
        images, top * (1 - height), left * (1 - width), height, width * (applied < probability)
    )


def paste(base: Tensor, donor: Tensor, boxes: Tensor) -> Tensor:
    """`donor` inside the boxes and `base` outside, for images, labels or confidences."""
    return torch.where(boxes[:, None] if base.dim() == 4 else boxes, donor, base)


def beta(images: Tensor, concentration: float) -> Tensor:
    """One draw per frame from the symmetric Beta distribution."""
    # torch.distributions checks its arguments on the host.
    gamma = torch._standard_gamma(torch.full((2, len(images)), concentration, device=images.device))
    return gamma[0] / gamma.sum(dim=0)
