"""Alternate diverse teaching."""

import math
import random

import torch
from pydantic import PositiveInt
from torch import Tensor

import vcebench
from vcebench_plugins.strategies._shared import (
    REFERENCE_STEPS,
    OneStudent,
    PseudoLabelled,
    Share,
    Weight,
    together,
)
from vcebench_plugins.strategies._weak_to_strong import BlurSigma, Hue, StrongViews, Views

COLOUR, CUTMIX = 0, 1
COPYING_SHARE = 1 / 300


def combined_target(first: Tensor, second: Tensor, student: Tensor) -> Tensor:
    """The teachers' blend, except where they conflict and the student is surer of another class."""
    bits = torch.stack([vcebench.entropy(first), vcebench.entropy(second)]) / math.log(2)
    blend = second.lerp(first, (-bits).softmax(dim=0)[0][:, None])
    conflict = first.max(dim=1).indices != second.max(dim=1).indices
    blended, own = blend.max(dim=1), student.max(dim=1)
    overrules = conflict & (own.indices != blended.indices) & (own.values > blended.values)
    return torch.where(overrules[:, None], student, blend)


class AdMt(OneStudent):
    """Two teachers take random turns, one with colour changes and one with CutMix."""

    def __init__(
        self,
        setup: vcebench.Setup,
        weight: Weight = 2.0,
        threshold: Share = 0.95,
        longest_turn: PositiveInt = 50,
        jitter: Share | None = None,
        hue: Hue | None = None,
        views: Views = "mild",
        blur_sigma: BlurSigma | None = None,
        reference_steps: PositiveInt = REFERENCE_STEPS,
    ) -> None:
        super().__init__(setup)
        self.colour_teacher = vcebench.Teacher(self.student)
        self.cutmix_teacher = vcebench.Teacher(self.student)
        self.weight, self.threshold = weight, threshold
        self.views = StrongViews(greyscale=0.0, blur=0.2).chosen(
            views, jitter=jitter, hue=hue, blur_sigma=blur_sigma
        )
        self.steps, self.reference_steps = setup.train.steps, reference_steps
        longest = max(1, round(longest_turn * self.steps / reference_steps))
        # Drawn from the seed, so that a resumed run takes the same turns.
        rng = random.Random(setup.seed)
        self.turns: list[int] = []
        while len(self.turns) < self.steps:
            self.turns += [COLOUR] * rng.randint(1, longest) + [CUTMIX] * rng.randint(1, longest)

    def phase(self, step: int) -> int:
        return self.turns[step]

    def loss(self, batch: vcebench.Batch) -> Tensor:
        (frames,) = batch.unlabelled
        if batch.phase == COLOUR:
            view = self.views(frames)
        else:
            side = (1 - vcebench.beta(frames, 4.0)).sqrt()
            y, x, order = torch.rand(3, len(frames), device=frames.device)
            boxes, donors = (
                vcebench.box(frames, y - side / 2, x - side / 2, side, side),
                order.argsort(),
            )
            view = vcebench.paste(frames, frames[donors], boxes)
        labelled, on_weak, on_strong = together(self.student, batch.images, frames, view)
        target = combined_target(
            self.colour_teacher(frames, stochastic=batch.phase == COLOUR),
            self.cutmix_teacher(frames, stochastic=batch.phase == CUTMIX),
            on_weak.detach().softmax(dim=1),
        )
        weak = PseudoLabelled.by(target, frames, self.threshold)
        strong = weak if batch.phase == COLOUR else weak.pasted(weak.rows(donors), boxes)
        taught = vcebench.pooled_dice(on_strong, strong.labels, strong.confident)
        weak.log(batch)
        weight = self.weight * vcebench.ramp(batch.progress, 0.25)
        return vcebench.supervised_loss(labelled, batch.masks) + weight * taught

    def after_step(self, batch: vcebench.Batch) -> None:
        active = self.colour_teacher if batch.phase == COLOUR else self.cutmix_teacher
        decay = vcebench.ema_decay(batch.step, self.steps, reference_steps=self.reference_steps)
        active.update(self.student, decay * (batch.progress >= COPYING_SHARE))


@vcebench.hookimpl
def vcebench_strategies() -> list[vcebench.StrategySpec]:
    citation = "AD-MT: Zhao et al., arXiv 2311.17325"
    return [vcebench.StrategySpec("ad-mt", AdMt, capturable=True, citation=citation)]
