"""PraNet's structure loss."""

import torch
from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor
from torch.nn import functional

import vcebench
from vcebench_plugins.losses._shared import Loss, foreground_and_counted


def structure(edge_weight: NonNegativeFloat = 5.0, radius: PositiveInt = 15) -> Loss:
    """PraNet's: cross-entropy and IoU per frame, with more weight near the mask's edges."""

    def nearby(maps: Tensor) -> Tensor:
        rows = functional.avg_pool2d(maps, (1, 2 * radius + 1), 1, (0, radius))
        return functional.avg_pool2d(rows, (2 * radius + 1, 1), 1, (radius, 0))

    def loss(logits: Tensor, masks: Tensor) -> Tensor:
        truth, counted = foreground_and_counted(masks, logits.shape[1])
        # Of the known neighbours, so that an ignored region makes no edge.
        share = nearby(truth) / (1 - nearby(1 - counted)).clamp(min=1e-6)
        weight = (1 + edge_weight * (share - truth).abs()) * counted

        def total(values: Tensor | float) -> Tensor:
            return (weight * values).sum(dim=(2, 3))

        odds = _against_the_rest(logits)
        entropy = functional.binary_cross_entropy_with_logits(odds, truth, reduction="none")
        predicted = odds.sigmoid()
        overlap = total(predicted * truth)
        iou = (overlap + 1) / (total(predicted + truth) - overlap + 1)
        return (total(entropy) / total(1).clamp(min=1) + 1 - iou).mean()

    return loss


def _against_the_rest(logits: Tensor) -> Tensor:
    """The log odds of each foreground class."""
    classes = range(1, logits.shape[1])
    rests = [
        torch.cat([logits[:, :c], logits[:, c + 1 :]], dim=1).logsumexp(dim=1) for c in classes
    ]
    return logits[:, 1:] - torch.stack(rests, dim=1)


@vcebench.hookimpl
def vcebench_losses() -> list[vcebench.LossSpec]:
    citation = "Structure loss: Fan et al., arXiv 2006.11392"
    return [
        vcebench.LossSpec(
            "structure", structure, handles_ignore=True, capturable=True, citation=citation
        )
    ]
