"""UniMatch, in its medical form."""

import torch
from torch import Tensor
from torch.nn import functional

import vcebench
from vcebench_plugins.strategies._shared import OneStudent, PseudoLabelled, Share, together
from vcebench_plugins.strategies._weak_to_strong import (
    BlurSigma,
    Hue,
    StrongViews,
    Views,
    label_donors,
)


class UniMatch(OneStudent):
    """FixMatch with two strong views, and a third stream with dropped feature channels."""

    unlabelled_batches = 2

    def __init__(
        self,
        setup: vcebench.Setup,
        threshold: Share = 0.95,
        jitter: Share | None = None,
        hue: Hue | None = None,
        greyscale: Share | None = None,
        views: Views = "mild",
        blur_sigma: BlurSigma | None = None,
    ) -> None:
        super().__init__(setup)
        self.student.require_features()
        self.threshold = threshold
        self.views = StrongViews(greyscale=0.0).chosen(
            views, jitter=jitter, hue=hue, greyscale=greyscale, blur_sigma=blur_sigma
        )

    def loss(self, batch: vcebench.Batch) -> Tensor:
        (frames, donor_frames), labelled = batch.unlabelled, len(batch.images)
        donors = label_donors(self.student, donor_frames, self.threshold)
        features, context = self.student.encode(torch.cat([batch.images, frames]))
        clean = self.student.decode(features, context)
        weak = PseudoLabelled.by(clean[labelled:].softmax(dim=1), frames, self.threshold)
        first, second = self.views.mixed(weak, donors), self.views.mixed(weak, donors)
        with self.student.statistics_kept():
            dropped = self.student.decode([functional.dropout2d(f, 0.5) for f in features], context)
            on_first, on_second = together(self.student, first.images, second.images)
        weak.log(batch)
        return (
            vcebench.supervised_loss(clean[:labelled], batch.masks)
            + 0.25 * vcebench.pooled_dice(on_first, first.labels, first.confident)
            + 0.25 * vcebench.pooled_dice(on_second, second.labels, second.confident)
            + 0.5 * vcebench.pooled_dice(dropped[labelled:], weak.labels, weak.confident)
        ) / 2


@vcebench.hookimpl
def vcebench_strategies() -> list[vcebench.StrategySpec]:
    citation = "UniMatch: Yang et al., arXiv 2208.09910"
    return [vcebench.StrategySpec("unimatch", UniMatch, capturable=True, citation=citation)]
