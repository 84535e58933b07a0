"""One training step. It reads fixed buffers, and reads nothing back from the device."""

from collections.abc import Hashable

import torch
from torch import Tensor

from vcebench.suite.settings import TrainSettings
from vcebench.training.augment import augment
from vcebench.training.feed import Inputs
from vcebench.training.modes import Mode
from vcebench.training.optimisers import LearningRates, suite_optimiser
from vcebench.training.strategy import Batch, Strategy


class Step:
    def __init__(
        self, strategy: Strategy, inputs: Inputs, train: TrainSettings, mode: Mode
    ) -> None:
        self.strategy, self.inputs, self.train, self.mode = strategy, inputs, train, mode
        self.optimiser = strategy.optimiser() or suite_optimiser(strategy, train)
        self.rates = LearningRates(self.optimiser, mode.device)
        self.scaler = torch.amp.GradScaler(mode.device_type, enabled=mode.precision == "float16")
        self.curve: dict[str, Tensor] = {}
        """Each logged value at every step; NaN where it was not logged."""
        # Compiled code is cached per function, not per strategy, so later cells reuse it.
        self._forward = torch.compile(forward, dynamic=False) if mode.compiled else forward

    def __call__(self, phase: Hashable) -> None:
        loss, batch = self._forward(self.strategy, self.inputs, phase, self.train, self.mode)
        self.scaler.scale(loss).backward()
        with torch.no_grad():
            self.rates.scale(self.strategy.lr_factor(batch.progress))
            self.scaler.step(self.optimiser)
            self.scaler.update()
            self.optimiser.zero_grad()
            self.strategy.after_step(batch)
            position = self.inputs.step.long()[None]
            for name, value in {"loss": loss, **batch.log}.items():
                if name not in self.curve:
                    self.curve[name] = self.inputs.step.new_full((self.train.steps,), torch.nan)
                self.curve[name].index_copy_(0, position, value.float().reshape(1))

    def state(self) -> list[Tensor]:
        """Every tensor that a step changes and a later step reads."""
        kept = [value for state in self.optimiser.state.values() for value in state.values()]
        kept += [getattr(self.scaler, name, None) for name in ("_scale", "_growth_tracker")]
        kept += [*self.strategy.parameters(), *self.strategy.buffers()]
        return [value.detach() for value in kept if isinstance(value, Tensor)]


def forward(
    strategy: Strategy, inputs: Inputs, phase: Hashable, train: TrainSettings, mode: Mode
) -> tuple[Tensor, Batch]:
    images, masks = augment(inputs.frames, inputs.masks, inputs.draws, train)
    sizes = [train.labelled_batch] + [train.unlabelled_batch] * strategy.unlabelled_batches
    labelled, *unlabelled = images.split(sizes)
    batch = Batch(labelled, masks, tuple(unlabelled), inputs.step, inputs.step / train.steps, phase)
    with mode.autocast():
        return strategy.loss(batch), batch
