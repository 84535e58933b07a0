"""What FixMatch and both UniMatches share: labels from a weak view, taught on a strong one."""

from dataclasses import dataclass

import torch
from torch import Tensor

import vcebench
from vcebench_plugins.strategies._shared import PseudoLabelled


@dataclass(frozen=True)
class StrongViews:
    strength: float
    hue: float
    greyscale: float

    def of(self, weak: PseudoLabelled) -> PseudoLabelled:
        view = vcebench.strong_view(weak.images, self.strength, self.hue, self.greyscale)
        return weak.seen_as(view)

    def mixed(self, weak: PseudoLabelled, donor: PseudoLabelled) -> PseudoLabelled:
        return self.of(weak).pasted(self.of(donor), vcebench.cutmix_box(weak.images))


def label_donors(student: vcebench.Network, frames: Tensor, threshold: float) -> PseudoLabelled:
    with torch.no_grad(), student.mode(training=False):
        return PseudoLabelled.by(student(frames).softmax(dim=1), frames, threshold)
