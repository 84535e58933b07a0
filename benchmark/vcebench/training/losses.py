"""Segmentation losses. `keep` is an N x H x W mask of the pixels that count."""

import torch
from torch import Tensor


def cross_entropy(logits: Tensor, target: Tensor, keep: Tensor | None = None) -> Tensor:
    """Summed over the kept pixels, and divided by all pixels."""
    per_pixel = -(logits.log_softmax(dim=1) * _one_hot(target, logits)).sum(dim=1)
    return (per_pixel if keep is None else per_pixel * keep).mean()


def soft_dice(logits: Tensor, target: Tensor, keep: Tensor | None = None) -> Tensor:
    """1 - Dice, pooled over the batch, with squared terms, and averaged over every class."""
    predicted, truth = logits.softmax(dim=1), _one_hot(target, logits)
    if keep is not None:
        predicted, truth = predicted * keep[:, None], truth * keep[:, None]
    overlap = (predicted * truth).sum(dim=(0, 2, 3))
    total = (predicted.square() + truth).sum(dim=(0, 2, 3))
    return 1 - ((2 * overlap + 1e-5) / (total + 1e-5)).mean()


def supervised_loss(logits: Tensor, masks: Tensor) -> Tensor:
    """(cross-entropy + soft Dice) / 2."""
    return (cross_entropy(logits, masks) + soft_dice(logits, masks)) / 2


def entropy(probabilities: Tensor) -> Tensor:
    """Per pixel, in nats."""
    return -(probabilities * (probabilities + 1e-6).log()).sum(dim=1)


def _one_hot(target: Tensor, logits: Tensor) -> Tensor:
    classes = torch.arange(logits.shape[1], device=target.device)
    return (target[:, None] == classes[:, None, None]).to(logits.dtype)
