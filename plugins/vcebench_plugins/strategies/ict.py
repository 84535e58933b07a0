"""Interpolation consistency training."""

from pydantic import PositiveFloat, PositiveInt
from torch import Tensor

import vcebench
from vcebench_plugins.strategies._shared import (
    REFERENCE_STEPS,
    StudentAndTeacher,
    Weight,
    log_foreground,
    require_even,
    together,
)


class Ict(StudentAndTeacher):
    """A blend of two frames should get the same blend of the teacher's predictions."""

    def __init__(
        self,
        setup: vcebench.Setup,
        weight: Weight = 0.1,
        alpha: PositiveFloat = 0.2,
        reference_steps: PositiveInt = REFERENCE_STEPS,
    ) -> None:
        super().__init__(setup, reference_steps)
        require_even(setup, "unlabelled_batch")
        self.weight, self.alpha = weight, alpha

    def loss(self, batch: vcebench.Batch) -> Tensor:
        first, second = batch.unlabelled[0].chunk(2)
        share = vcebench.beta(first, self.alpha)[:, None, None, None]
        on_first, on_second = (self.teacher(half, stochastic=True) for half in (first, second))
        target = on_first.lerp(on_second, share)
        labelled, blended = together(self.student, batch.images, first.lerp(second, share))
        consistency: Tensor = (blended.softmax(dim=1) - target).square().mean()
        log_foreground(batch, target)
        weight = self.weight * vcebench.ramp(batch.progress)
        return vcebench.supervised_loss(labelled, batch.masks) + weight * consistency


@vcebench.hookimpl
def vcebench_strategies() -> list[vcebench.StrategySpec]:
    citation = "ICT: Verma et al., arXiv 1903.03825"
    return [vcebench.StrategySpec("ict", Ict, capturable=True, citation=citation)]
