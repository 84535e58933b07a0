"""Segmentation losses. `keep` is an N x H x W mask of the pixels that count.

A pixel whose target is `IGNORE` never counts: each loss is what it would be without that pixel.
"""

import torch
from torch import Tensor

from vcebench.media.classes import IGNORE


def cross_entropy(logits: Tensor, target: Tensor, keep: Tensor | None = None) -> Tensor:
    """Summed over the kept pixels, and divided by all pixels that are not ignored."""
    per_pixel = -(logits.log_softmax(dim=1) * _one_hot(target, logits)).sum(dim=1)
    counted = (1 - (target == IGNORE).float().mean()).clamp(min=1e-9)
    return (per_pixel if keep is None else per_pixel * keep).mean() / counted


def frame_dice(logits: Tensor, target: Tensor, keep: Tensor | None = None) -> Tensor:
    """1 - soft Dice as it is scored: per frame, over the foreground classes that are present."""
    predicted, truth = (part[:, 1:] for part in _kept(logits, target, keep))
    true = truth.sum(dim=(2, 3))
    dice = 2 * (predicted * truth).sum(dim=(2, 3)) / (predicted.sum(dim=(2, 3)) + true).clamp(min=1)
    return ((true > 0) * (1 - dice)).sum() / (true > 0).sum().clamp(min=1)


def pooled_dice(logits: Tensor, target: Tensor, keep: Tensor | None = None) -> Tensor:
    """1 - soft Dice as in SSL4MIS: over the whole batch and every class, with squared terms."""
    predicted, truth = _kept(logits, target, keep)
    overlap = (predicted * truth).sum(dim=(0, 2, 3))
    total = (predicted.square() + truth).sum(dim=(0, 2, 3))
    return 1 - ((2 * overlap + 1e-5) / (total + 1e-5)).mean()


def entropy(probabilities: Tensor) -> Tensor:
    """Per pixel, in nats."""
    return -(probabilities * (probabilities + 1e-6).log()).sum(dim=1)


def _kept(logits: Tensor, target: Tensor, keep: Tensor | None) -> tuple[Tensor, Tensor]:
    counted = (target != IGNORE if keep is None else keep * (target != IGNORE))[:, None]
    return logits.softmax(dim=1) * counted, _one_hot(target, logits) * counted


def _one_hot(target: Tensor, logits: Tensor) -> Tensor:
    classes = torch.arange(logits.shape[1], device=target.device)
    return (target[:, None] == classes[:, None, None]).to(logits.dtype)
