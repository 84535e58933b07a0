"""FixMatch for segmentation, as in UniMatch's repository."""

from torch import Tensor

import vcebench
from vcebench_plugins.strategies._shared import OneStudent, PseudoLabelled, Share, together
from vcebench_plugins.strategies._weak_to_strong import (
    BlurSigma,
    Hue,
    StrongViews,
    Views,
    label_donors,
)


class FixMatch(OneStudent):
    """Confident labels from a weak view supervise a strong view with CutMix."""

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
        self.threshold = threshold
        self.views = StrongViews().chosen(
            views, jitter=jitter, hue=hue, greyscale=greyscale, blur_sigma=blur_sigma
        )

    def loss(self, batch: vcebench.Batch) -> Tensor:
        frames, donor_frames = batch.unlabelled
        donors = label_donors(self.student, donor_frames, self.threshold)
        labelled, unlabelled = together(self.student, batch.images, frames)
        weak = PseudoLabelled.by(unlabelled.softmax(dim=1), frames, self.threshold)
        strong = self.views.mixed(weak, donors)
        with self.student.statistics_kept():
            on_strong = self.student(strong.images)
        taught = vcebench.pooled_dice(on_strong, strong.labels, strong.confident)
        weak.log(batch)
        return (vcebench.supervised_loss(labelled, batch.masks) + taught) / 2


@vcebench.hookimpl
def vcebench_strategies() -> list[vcebench.StrategySpec]:
    citation = "FixMatch: Sohn et al., arXiv 2001.07685"
    return [vcebench.StrategySpec("fixmatch", FixMatch, capturable=True, citation=citation)]
