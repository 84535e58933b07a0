"""Uncertainty-aware Mean Teacher."""

import math

import torch
from pydantic import PositiveInt
from torch import Tensor

import vcebench
from vcebench_plugins.strategies._shared import (
    REFERENCE_STEPS,
    StudentAndTeacher,
    Weight,
    log_foreground,
    together,
)


class UaMt(StudentAndTeacher):
    """Mean Teacher on only the pixels where the teacher's noisy passes agree."""

    def __init__(
        self,
        setup: vcebench.Setup,
        weight: Weight = 0.1,
        passes: PositiveInt = 8,
        noise: Weight = 0.1,
        reference_steps: PositiveInt = REFERENCE_STEPS,
    ) -> None:
        super().__init__(setup, reference_steps)
        self.weight, self.passes, self.noise = weight, passes, noise

    def loss(self, batch: vcebench.Batch) -> Tensor:
        (frames,) = batch.unlabelled
        target, *samples = (
            self.teacher(vcebench.add_noise(frames, self.noise), stochastic=True)
            for _ in range(1 + self.passes)
        )
        ramp, classes = vcebench.ramp(batch.progress), target.shape[1]
        uncertainty = vcebench.entropy(torch.stack(samples).mean(dim=0))
        certain = uncertainty < (0.75 + 0.25 * ramp) * math.log(classes)
        labelled, unlabelled = together(self.student, batch.images, frames)
        error: Tensor = (unlabelled.softmax(dim=1) - target).square().mean(dim=1)
        consistency = (error * certain).sum() / certain.sum().clamp(min=1)
        log_foreground(batch, target)
        batch.log["confident"] = certain.float().mean()
        return vcebench.supervised_loss(labelled, batch.masks) + self.weight * ramp * consistency


@vcebench.hookimpl
def vcebench_strategies() -> list[vcebench.StrategySpec]:
    citation = "UA-MT: Yu et al., arXiv 1907.07034"
    return [vcebench.StrategySpec("ua-mt", UaMt, capturable=True, citation=citation)]
