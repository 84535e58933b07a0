"""What several strategies share: labels from a weak view, taught on a strong one."""

from dataclasses import dataclass
from typing import Annotated, Literal

import torch
from pydantic import Field
from torch import Tensor

import vcebench
from vcebench_plugins.strategies._shared import PseudoLabelled

Views = Literal["mild", "reference"]
Hue = Annotated[float, Field(ge=0, le=0.5)]
BlurSigma = Annotated[float, Field(ge=0, le=32)]


@dataclass(frozen=True)
class StrongViews:
    """The arguments of `strong_view`. The defaults are the references'."""

    jitter: float = 0.5
    hue: float = 0.25
    greyscale: float = 0.2
    blur: float = 0.5
    blur_sigma: float | None = None

    def chosen(self, views: Views, **options: float | None) -> "StrongViews":
        """These views or their mild form, and on top of either, the options that a suite set."""
        mild = {"jitter": 0.25, "hue": 0.0, "greyscale": 0.0} if views == "mild" else {}
        given = {name: value for name, value in options.items() if value is not None}
        return StrongViews(**vars(self) | mild | given)

    def __call__(self, images: Tensor) -> Tensor:
        return vcebench.strong_view(
            images, self.jitter, self.hue, self.greyscale, self.blur, self.blur_sigma
        )

    def of(self, weak: PseudoLabelled) -> PseudoLabelled:
        return weak.seen_as(self(weak.images))

    def mixed(self, weak: PseudoLabelled, donor: PseudoLabelled) -> PseudoLabelled:
        return self.of(weak).pasted(self.of(donor), vcebench.cutmix_box(weak.images))


def label_donors(student: vcebench.Network, frames: Tensor, threshold: float) -> PseudoLabelled:
    with torch.no_grad(), student.mode(training=False):
        return PseudoLabelled.by(student(frames).softmax(dim=1), frames, threshold)
