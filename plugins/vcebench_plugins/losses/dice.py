"""Cross-entropy with soft Dice, per frame or pooled."""

from typing import Annotated

from pydantic import Field

import vcebench
from vcebench_plugins.losses._shared import Loss

Share = Annotated[float, Field(ge=0, le=1)]


def ce_dice(dice: Share = 0.5) -> Loss:
    """The default: cross-entropy, and soft Dice per frame as it is scored."""
    return _with_cross_entropy(vcebench.frame_dice, dice)


def pooled_dice(dice: Share = 0.5) -> Loss:
    """SSL4MIS's: cross-entropy, and soft Dice over the whole batch and every class."""
    return _with_cross_entropy(vcebench.pooled_dice, dice)


def _with_cross_entropy(overlap: Loss, share: float) -> Loss:
    return lambda logits, masks: (
        (1 - share) * vcebench.cross_entropy(logits, masks) + share * overlap(logits, masks)
    )


@vcebench.hookimpl
def vcebench_losses() -> list[vcebench.LossSpec]:
    return [
        vcebench.LossSpec(name, build, handles_ignore=True, capturable=True)
        for name, build in [("ce-dice", ce_dice), ("pooled-dice", pooled_dice)]
    ]
