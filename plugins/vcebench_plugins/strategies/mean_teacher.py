"""Mean Teacher, as in Li et al. and as in SSL4MIS."""

from typing import Annotated

import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor

import vcebench
from vcebench_plugins.strategies._shared import (
    REFERENCE_STEPS,
    StudentAndTeacher,
    Weight,
    log_foreground,
    together,
)

PAPER_STEPS = 3000


class MeanTeacher(StudentAndTeacher):
    """The paper's method: the student agrees with its own moving average under noise."""

    def __init__(
        self,
        setup: vcebench.Setup,
        weight: Weight = 1.0,
        ramp: Annotated[float, Field(gt=0, le=1)] = 0.4,
        noise: Weight = 0.02,
        stochastic_teacher: bool = True,
        reference_steps: PositiveInt = PAPER_STEPS,
        late_horizon: PositiveFloat | None = None,
    ) -> None:
        super().__init__(setup, reference_steps)
        self.weight, self.ramp, self.noise = weight, ramp, noise
        self.stochastic_teacher = stochastic_teacher
        # 1,000 steps are a third of the paper's run. A shorter run is still learning fast in its
        # last third, so such an average would lag far behind it.
        self.late_horizon = late_horizon or 100 + 900 * min(1, self.steps / reference_steps)

    def loss(self, batch: vcebench.Batch) -> Tensor:
        (frames,) = batch.unlabelled
        # In eval mode, a young teacher's statistics lag so far that it predicts a constant.
        target = self.teacher(
            vcebench.add_noise(frames, self.noise), stochastic=self.stochastic_teacher
        )
        noisy = vcebench.add_noise(frames, self.noise)
        labelled, unlabelled = together(self.student, batch.images, noisy)
        consistency: Tensor = (unlabelled.softmax(dim=1) - target).square().mean()
        weight = self.weight * vcebench.ramp(batch.progress, self.ramp)
        log_foreground(batch, target)
        batch.log.update(consistency=consistency, weight=weight)
        return vcebench.supervised_loss(labelled, batch.masks) + weight * consistency

    def horizon(self, batch: vcebench.Batch) -> Tensor:
        """A decay of 0.99 during the ramp, and in the paper's run 0.999 after it."""
        return torch.where(batch.progress < self.ramp, 100.0, float(self.late_horizon))

    def scored_network(self) -> vcebench.Network:
        return self.teacher.network


class Ssl4misMeanTeacher(StudentAndTeacher):
    """SSL4MIS's Mean Teacher: only the teacher sees noise, and the student is scored."""

    def __init__(
        self,
        setup: vcebench.Setup,
        weight: Weight = 0.1,
        noise: Weight = 0.1,
        reference_steps: PositiveInt = REFERENCE_STEPS,
    ) -> None:
        super().__init__(setup, reference_steps)
        self.weight, self.noise = weight, noise

    def loss(self, batch: vcebench.Batch) -> Tensor:
        (frames,) = batch.unlabelled
        target = self.teacher(vcebench.add_noise(frames, self.noise), stochastic=True)
        labelled, unlabelled = together(self.student, batch.images, frames)
        consistency: Tensor = (unlabelled.softmax(dim=1) - target).square().mean()
        started = 30 * batch.step >= self.steps  # SSL4MIS waits for 1,000 of its 30,000 steps.
        weight = self.weight * vcebench.ramp(batch.progress) * started
        log_foreground(batch, target)
        batch.log.update(consistency=consistency, weight=weight)
        return vcebench.supervised_loss(labelled, batch.masks) + weight * consistency


@vcebench.hookimpl
def vcebench_strategies() -> list[vcebench.StrategySpec]:
    citation = "Mean Teacher: Tarvainen and Valpola, arXiv 1703.01780"
    return [
        vcebench.StrategySpec(name, build, capturable=True, citation=citation)
        for name, build in [
            ("mean-teacher", MeanTeacher),
            ("mean-teacher-ssl4mis", Ssl4misMeanTeacher),
        ]
    ]
