"""One training step. It reads fixed buffers, and reads nothing back from the device."""

import functools
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from vcebench.methods.strategy import Batch, Strategy
from vcebench.methods.supervision import Supervision
from vcebench.suite.settings import TrainSettings
from vcebench.training.augment import augment
from vcebench.training.feed import Inputs
from vcebench.training.modes import Mode
from vcebench.training.optimisers import LearningRates, rate_factor, suite_optimiser
from vcebench.training.parts import further_augmented

SUITE_LOSS = "suite_loss"
"""The name under which a strategy holds the suite's loss, if there is one."""
Further = Callable[[Sequence[Tensor], Tensor], tuple[list[Tensor], Tensor]]


class Step:
    """Calling it trains on whatever `inputs` hold."""

    def __init__(
        self,
        strategy: Strategy,
        inputs: Inputs,
        train: TrainSettings,
        mode: Mode,
        augmentations: Sequence[nn.Module] = (),
    ) -> None:
        self.strategy, self.inputs, self.train, self.mode = strategy, inputs, train, mode
        own = strategy.optimiser()
        self.optimiser = own or suite_optimiser(strategy, train)
        self.has_own_optimiser = own is not None
        self.rates = LearningRates(self.optimiser, mode)
        self.scaler = torch.amp.GradScaler(mode.device_type, enabled=mode.precision == "float16")
        self.curve: dict[str, Tensor] = {}
        """Each logged value at every step; NaN where it was not logged."""
        self.supervision = Supervision(getattr(strategy, SUITE_LOSS, None))
        self._further: Further | None = None
        if augmentations:
            self._further = functools.partial(further_augmented, augmentations)
            if mode.compiled:  # Compiled code draws in a way that depends on the strategy.
                self._further = torch.compiler.disable(self._further)
        # Compiled code is cached per function, not per strategy, so later cells reuse it.
        self._forward = torch.compile(forward, dynamic=False) if mode.compiled else forward

    def __call__(self, phase: Hashable) -> None:
        with self.supervision.current():
            loss, batch = self._forward(
                self.strategy, self.inputs, phase, self.train, self.mode, self._further
            )
        self.scaler.scale(loss).backward()
        with torch.no_grad():
            self.rates.scale(rate_factor(self.strategy, self.train, batch))
            self.scaler.step(self.optimiser)
            self.scaler.update()
            self.optimiser.zero_grad()
            self.strategy.after_step(batch)
            position = self.inputs.step.long()[None]
            for name, value in {"loss": loss, **batch.log}.items():
                if name not in self.curve:
                    self.curve[name] = self.inputs.step.new_full((self.train.steps,), torch.nan)
                self.curve[name].index_copy_(0, position, value.float().reshape(1))

    def state(self) -> dict[str, list[Tensor]]:
        """Every tensor that a step changes, by kind, since the kinds differ in scale."""
        weights, buffers = list(self.strategy.parameters()), list(self.strategy.buffers())
        kept = [
            v
            for state in self.optimiser.state.values()
            for v in state.values()
            if torch.is_tensor(v)
        ]
        kinds: dict[str, list[Any]] = {
            "weights": [weight for weight in weights if weight.requires_grad],
            "averaged weights": [weight for weight in weights if not weight.requires_grad],
            "buffers": [buffer for buffer in buffers if buffer.is_floating_point()],
            "counters": [buffer for buffer in buffers if not buffer.is_floating_point()],
            "momentum": [value for value in kept if value.dim()],
            "optimiser counters": [value for value in kept if not value.dim()],
            "learning rates": [group["lr"] for group in self.optimiser.param_groups],
            "loss scale": [
                getattr(self.scaler, name, None) for name in ("_scale", "_growth_tracker")
            ],
            "logged values": list(self.curve.values()),
        }
        tensors = {
            kind: [v.detach() for v in found if torch.is_tensor(v)] for kind, found in kinds.items()
        }
        return {kind: found for kind, found in tensors.items() if found}


def forward(
    strategy: Strategy,
    inputs: Inputs,
    phase: Hashable,
    train: TrainSettings,
    mode: Mode,
    further: Further | None = None,
) -> tuple[Tensor, Batch]:
    """From a step's inputs to its loss: the part that can be compiled."""
    images, masks = augment(inputs.frames, inputs.masks, inputs.draws, train)
    sizes = [train.labelled_batch] + [train.unlabelled_batch] * strategy.unlabelled_batches
    labelled, *unlabelled = images.split(sizes)
    if further:
        (labelled, *unlabelled), masks = further([labelled, *unlabelled], masks)
    batch = Batch(labelled, masks, tuple(unlabelled), inputs.step, inputs.step / train.steps, phase)
    with mode.autocast():
        return strategy.loss(batch), batch
