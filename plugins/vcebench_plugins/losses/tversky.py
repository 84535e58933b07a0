"""The focal Tversky loss."""

from pydantic import NonNegativeFloat, PositiveFloat
from torch import Tensor

import vcebench
from vcebench_plugins.losses._shared import Loss, foreground_and_counted


def tversky(
    alpha: NonNegativeFloat = 0.7, beta: NonNegativeFloat = 0.3, gamma: PositiveFloat = 4 / 3
) -> Loss:
    """Focal Tversky: alpha weighs missed pixels, and beta false ones."""

    def loss(logits: Tensor, masks: Tensor) -> Tensor:
        truth, counted = foreground_and_counted(masks, logits.shape[1])
        predicted = logits.softmax(dim=1)[:, 1:] * counted
        found, true, marked = (x.sum(dim=(0, 2, 3)) for x in (predicted * truth, truth, predicted))
        errors = alpha * (true - found) + beta * (marked - found)
        # The root's slope is infinite at zero.
        return (errors / (found + errors + 1)).clamp(min=1e-7).pow(1 / gamma).mean()

    return loss


@vcebench.hookimpl
def vcebench_losses() -> list[vcebench.LossSpec]:
    citation = "Focal Tversky loss: Abraham and Khan, arXiv 1810.07842"
    return [
        vcebench.LossSpec(
            "tversky", tversky, handles_ignore=True, capturable=True, citation=citation
        )
    ]
