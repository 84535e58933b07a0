"""Bidirectional copy-paste."""

import numpy as np
import torch
from pydantic import PositiveInt
from torch import Tensor

import vcebench
from vcebench_plugins.strategies._shared import (
    REFERENCE_STEPS,
    Share,
    StudentAndTeacher,
    Weight,
    log_foreground,
    require_even,
)

BOX_SIDE = 2 / 3


def largest_components(labels: Tensor) -> Tensor:
    """Keep each class's largest blob in each frame. It runs on the host, so it is not captured."""
    from scipy import ndimage

    kept = labels.cpu().numpy().copy()
    for frame in kept:
        for value in np.unique(frame[frame > 0]):
            blobs, _ = ndimage.label(frame == value, structure=np.ones((3, 3)))
            frame[(blobs > 0) & (blobs != np.bincount(blobs[blobs > 0]).argmax())] = 0
    return torch.from_numpy(kept).to(labels.device)


class Bcp(StudentAndTeacher):
    """Pastes a box from labelled into unlabelled frames, and the reverse."""

    def __init__(
        self,
        setup: vcebench.Setup,
        warm_up: Share = 0.25,
        pseudo_weight: Weight = 0.5,
        largest_component: bool = False,
        reference_steps: PositiveInt = REFERENCE_STEPS,
        constant_rate: bool = False,
    ) -> None:
        super().__init__(setup, reference_steps)
        require_even(setup, "labelled_batch")
        if setup.train.labelled_batch != setup.train.unlabelled_batch:
            raise vcebench.InputError("train.labelled_batch and unlabelled_batch must be equal.")
        self.warm_up, self.pseudo_weight = warm_up, pseudo_weight
        self.largest_component, self.constant_rate = largest_component, constant_rate

    def phase(self, step: int) -> str:
        return "labelled" if step < self.warm_up * self.steps else "both"

    def loss(self, batch: vcebench.Batch) -> Tensor:
        supervised = vcebench.supervised_loss
        (images_a, images_b), (masks_a, masks_b) = batch.images.chunk(2), batch.masks.chunk(2)
        top, left = (1 - BOX_SIDE) * torch.rand(2, 1, device=images_a.device)
        side = torch.full_like(top, BOX_SIDE)
        inside = vcebench.box(images_a, top, left, side, side)
        if batch.phase == "labelled":
            logits = self.student(vcebench.paste(images_a, images_b, inside))
            return supervised(logits, masks_a, ~inside) + supervised(logits, masks_b, inside)
        frames_a, frames_b = batch.unlabelled[0].chunk(2)
        target = torch.cat([self.teacher(half, stochastic=True) for half in (frames_a, frames_b)])
        labels = target.max(dim=1).indices
        pseudo_a, pseudo_b = (
            largest_components(labels) if self.largest_component else labels
        ).chunk(2)
        # Two passes, as in the reference, so each mix has batch statistics of its own.
        inward = self.student(vcebench.paste(frames_a, images_a, inside))
        outward = self.student(vcebench.paste(images_b, frames_b, inside))
        log_foreground(batch, target)
        true = supervised(inward, masks_a, inside) + supervised(outward, masks_b, ~inside)
        pseudo = supervised(inward, pseudo_a, ~inside) + supervised(outward, pseudo_b, inside)
        return true + self.pseudo_weight * pseudo

    def horizon(self, batch: vcebench.Batch) -> float:
        """The teacher is the student's copy until the second phase begins."""
        return 0.0 if batch.phase == "labelled" else 100.0

    def lr_factor(self, progress: Tensor) -> Tensor:
        """The reference's constant rate suits a best checkpoint, but leaves the last one noisy."""
        return torch.ones_like(progress) if self.constant_rate else super().lr_factor(progress)


@vcebench.hookimpl
def vcebench_strategies() -> list[vcebench.StrategySpec]:
    citation = "BCP: Bai et al., arXiv 2305.00673"
    return [vcebench.StrategySpec("bcp", Bcp, capturable=True, citation=citation)]
