"""Mean Teacher, as in Li et al."""

from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor

import vcebench
from vcebench_plugins.strategies._shared import StudentAndTeacher, Weight, log_foreground, together


class MeanTeacher(StudentAndTeacher):
    """The paper's method: the student agrees with its own moving average under noise."""

    def __init__(
        self,
        setup: vcebench.Setup,
        weight: Weight = 1.0,
        ramp: Annotated[float, Field(gt=0, le=1)] = 0.4,
        noise: Weight = 0.1,
    ) -> None:
        super().__init__(setup)
        self.weight, self.ramp, self.noise = weight, ramp, noise

    def loss(self, batch: vcebench.Batch) -> Tensor:
        (frames,) = batch.unlabelled
        target = self.teacher(vcebench.add_noise(frames, self.noise))
        noisy = vcebench.add_noise(frames, self.noise)
        labelled, unlabelled = together(self.student, batch.images, noisy)
        consistency: Tensor = (unlabelled.softmax(dim=1) - target).square().mean()
        weight = self.weight * vcebench.ramp(batch.progress, self.ramp)
        log_foreground(batch, target)
        batch.log.update(consistency=consistency, weight=weight)
        return vcebench.supervised_loss(labelled, batch.masks) + weight * consistency

    def horizon(self, batch: vcebench.Batch) -> Tensor:
        """A decay of 0.99 during the ramp, and 0.999 after it."""
        return torch.where(batch.progress < self.ramp, 100.0, 1000.0)

    def scored_network(self) -> vcebench.Network:
        return self.teacher.network


@vcebench.hookimpl
def vcebench_strategies() -> list[vcebench.StrategySpec]:
    citation = "Mean Teacher: Tarvainen and Valpola, arXiv 1703.01780"
    return [vcebench.StrategySpec("mean-teacher", MeanTeacher, capturable=True, citation=citation)]
