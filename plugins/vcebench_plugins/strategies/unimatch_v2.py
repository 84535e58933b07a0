"""UniMatch V2."""

from typing import Literal

import torch
from pydantic import PositiveInt
from torch import Tensor

import vcebench
from vcebench_plugins.strategies._shared import (
    REFERENCE_STEPS,
    PseudoLabelled,
    Share,
    StudentAndTeacher,
)
from vcebench_plugins.strategies._weak_to_strong import BlurSigma, Hue, StrongViews, Views


def complementary_dropout(features: list[Tensor], scales: int) -> list[Tensor]:
    """Each channel goes, doubled, to one of a frame's two views. Half the frames skip this.

    Only the coarsest `scales` take part. A transformer has one scale; a U-Net's finer ones are
    narrow skips, without which it cannot place an edge.
    """
    deep = sorted({level.shape[-1] for level in features})[:scales]
    frames, device = len(features[0]) // 2, features[0].device
    skipped = (torch.rand(frames, device=device).argsort() < frames // 2).repeat(2)[:, None]
    masks = {}
    for level in features:
        if (width := level.shape[1]) not in masks:  # Levels of one width share a mask.
            to_first = torch.rand(frames, width, device=device) < 0.5
            masks[width] = torch.where(skipped, 1, 2 * torch.cat([to_first, ~to_first]))
    return [
        level * masks[level.shape[1]][:, :, None, None] if level.shape[-1] in deep else level
        for level in features
    ]


class UniMatchV2(StudentAndTeacher):
    """An EMA teacher labels two strong views, which share out the feature channels."""

    def __init__(
        self,
        setup: vcebench.Setup,
        threshold: Share = 0.95,
        jitter: Share | None = None,
        hue: Hue | None = None,
        greyscale: Share | None = None,
        views: Views = "mild",
        blur_sigma: BlurSigma | None = None,
        dropped_scales: PositiveInt = 2,
        reference_steps: PositiveInt = REFERENCE_STEPS,
        pseudo_loss: Literal["cross-entropy", "supervised"] = "cross-entropy",
    ) -> None:
        super().__init__(setup, reference_steps)
        self.student.require_features()
        self.threshold, self.dropped_scales = threshold, dropped_scales
        self.pseudo_loss = pseudo_loss
        self.views = StrongViews().chosen(
            views, jitter=jitter, hue=hue, greyscale=greyscale, blur_sigma=blur_sigma
        )

    def loss(self, batch: vcebench.Batch) -> Tensor:
        (frames,) = batch.unlabelled
        weak = PseudoLabelled.by(self.teacher(frames), frames, self.threshold)
        backwards = torch.arange(len(frames) - 1, -1, -1, device=frames.device)
        first, second = (
            view.pasted(view.rows(backwards), vcebench.cutmix_box(frames))
            for view in (self.views.of(weak), self.views.of(weak))
        )
        with self.student.statistics_kept():
            features, context = self.student.encode(torch.cat([first.images, second.images]))
            features = complementary_dropout(features, self.dropped_scales)
            on_first, on_second = self.student.decode(features, context).chunk(2)
        weak.log(batch)
        # Cross-entropy counts pixels, so it hardly minds when a small lesion is erased.
        as_supervised = self.pseudo_loss == "supervised"
        taught = vcebench.supervised_loss if as_supervised else vcebench.cross_entropy
        return (
            vcebench.supervised_loss(self.student(batch.images), batch.masks)
            + taught(on_first, first.labels, first.confident) / 2
            + taught(on_second, second.labels, second.confident) / 2
        ) / 2

    def horizon(self, batch: vcebench.Batch) -> float:
        return 250.0  # A decay of 0.996.

    def scored_network(self) -> vcebench.Network:
        return self.teacher.network


@vcebench.hookimpl
def vcebench_strategies() -> list[vcebench.StrategySpec]:
    citation = "UniMatch V2: Yang et al., arXiv 2410.10777"
    return [vcebench.StrategySpec("unimatch-v2", UniMatchV2, capturable=True, citation=citation)]
