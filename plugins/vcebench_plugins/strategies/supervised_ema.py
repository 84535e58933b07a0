"""The control that shows how much of a teacher's gain is mere weight averaging."""

from pydantic import PositiveFloat, PositiveInt
from torch import Tensor

import vcebench
from vcebench_plugins.strategies.mean_teacher import PAPER_STEPS, MeanTeacher


class SupervisedEma(MeanTeacher):
    """Mean Teacher's weight averaging, with no unlabelled frames."""

    unlabelled_batches = 0

    def __init__(
        self,
        setup: vcebench.Setup,
        reference_steps: PositiveInt = PAPER_STEPS,
        late_horizon: PositiveFloat | None = None,
    ) -> None:
        super().__init__(setup, reference_steps=reference_steps, late_horizon=late_horizon)

    def loss(self, batch: vcebench.Batch) -> Tensor:
        return vcebench.supervised_loss(self.student(batch.images), batch.masks)


@vcebench.hookimpl
def vcebench_strategies() -> list[vcebench.StrategySpec]:
    return [vcebench.StrategySpec("supervised-ema", SupervisedEma, capturable=True)]
