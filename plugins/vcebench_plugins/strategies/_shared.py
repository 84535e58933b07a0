"""Parts that several strategies use."""

from dataclasses import dataclass
from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor

import vcebench

Share = Annotated[float, Field(ge=0, le=1)]
Weight = Annotated[float, Field(ge=0)]

REFERENCE_STEPS = 30_000
"""The length of the references' runs. Horizons and turns shrink in proportion in a shorter one."""


class OneStudent(vcebench.Strategy):
    """Trains one network on labelled and unlabelled frames, and scores it."""

    unlabelled_batches = 1

    def __init__(self, setup: vcebench.Setup) -> None:
        super().__init__()
        self.student = setup.new_network()

    def scored_network(self) -> vcebench.Network:
        return self.student


class StudentAndTeacher(OneStudent):
    """Adds a teacher that follows the student."""

    def __init__(self, setup: vcebench.Setup, reference_steps: int) -> None:
        super().__init__(setup)
        self.teacher = vcebench.Teacher(self.student)
        self.steps, self.reference_steps = setup.train.steps, reference_steps

    def horizon(self, batch: vcebench.Batch) -> float | Tensor:
        """Steps that the teacher averages over in the reference's run: 100 is a decay of 0.99."""
        return 100.0

    def after_step(self, batch: vcebench.Batch) -> None:
        decay = vcebench.ema_decay(
            batch.step, self.steps, self.horizon(batch), self.reference_steps
        )
        self.teacher.update(self.student, decay)


@dataclass(frozen=True)
class PseudoLabelled:
    """Unlabelled frames with their pseudo-labels, and which of those are confident."""

    images: Tensor
    labels: Tensor
    confident: Tensor

    @classmethod
    def by(cls, probabilities: Tensor, images: Tensor, threshold: float = 0.0) -> "PseudoLabelled":
        confidence, labels = probabilities.detach().max(dim=1)
        return cls(images, labels, confidence >= threshold)

    def seen_as(self, images: Tensor) -> "PseudoLabelled":
        return PseudoLabelled(images, self.labels, self.confident)

    def rows(self, order: Tensor) -> "PseudoLabelled":
        return PseudoLabelled(self.images[order], self.labels[order], self.confident[order])

    def pasted(self, donor: "PseudoLabelled", boxes: Tensor) -> "PseudoLabelled":
        return PseudoLabelled(
            vcebench.paste(self.images, donor.images, boxes),
            vcebench.paste(self.labels, donor.labels, boxes),
            vcebench.paste(self.confident, donor.confident, boxes),
        )

    def log(self, batch: vcebench.Batch) -> None:
        batch.log["pseudo_foreground"] = (self.labels > 0).float().mean()
        batch.log["confident"] = self.confident.float().mean()


def log_foreground(batch: vcebench.Batch, probabilities: Tensor) -> None:
    """A share that runs to 0 or 1 is a collapse."""
    foreground = probabilities[:, 1:].amax(dim=1) > probabilities[:, 0]
    batch.log["pseudo_foreground"] = foreground.float().mean()


def together(network: vcebench.Network, *batches: Tensor) -> list[Tensor]:
    """The logits of each batch, from one pass, so that they share batch statistics."""
    return list(network(torch.cat(batches)).split([len(batch) for batch in batches]))


def require_even(setup: vcebench.Setup, key: str) -> None:
    if getattr(setup.train, key) % 2:
        raise vcebench.InputError(f"the strategy pairs frames, so train.{key} must be even.")
