"""UniMatch V2."""

import torch
from torch import Tensor

import vcebench
from vcebench_plugins.strategies._shared import Hue, PseudoLabelled, Share, StudentAndTeacher
from vcebench_plugins.strategies._weak_to_strong import StrongViews


def complementary_dropout(features: list[Tensor]) -> list[Tensor]:
    """Each channel goes, doubled, to one of a frame's two views. Half the frames skip this."""
    frames, device = len(features[0]) // 2, features[0].device
    skipped = (torch.rand(frames, device=device).argsort() < frames // 2).repeat(2)[:, None]
    masks = {}
    for level in features:
        if (width := level.shape[1]) not in masks:  # Levels of one width share a mask.
            to_first = torch.rand(frames, width, device=device) < 0.5
            masks[width] = torch.where(skipped, 1, 2 * torch.cat([to_first, ~to_first]))
    return [level * masks[level.shape[1]][:, :, None, None] for level in features]


class UniMatchV2(StudentAndTeacher):
    """An EMA teacher labels two strong views, which share out the feature channels."""

    def __init__(
        self,
        setup: vcebench.Setup,
        threshold: Share = 0.95,
        jitter: Share = 0.5,
        hue: Hue = 0.25,
        greyscale: Share = 0.2,
    ) -> None:
        super().__init__(setup)
        self.student.require_features()
        self.threshold, self.views = threshold, StrongViews(jitter, hue, greyscale)

    def loss(self, batch: vcebench.Batch) -> Tensor:
        (frames,) = batch.unlabelled
        weak = PseudoLabelled.by(self.teacher(frames), frames, self.threshold)
        backwards = torch.arange(len(frames) - 1, -1, -1, device=frames.device)
        first, second = (
            view.pasted(view.rows(backwards), vcebench.cutmix_box(frames))
            for view in (self.views.of(weak), self.views.of(weak))
        )
        features, context = self.student.encode(torch.cat([first.images, second.images]))
        on_first, on_second = self.student.decode(complementary_dropout(features), context).chunk(2)
        weak.log(batch)
        return (
            vcebench.supervised_loss(self.student(batch.images), batch.masks)
            + vcebench.cross_entropy(on_first, first.labels, first.confident) / 2
            + vcebench.cross_entropy(on_second, second.labels, second.confident) / 2
        ) / 2

    def horizon(self, batch: vcebench.Batch) -> float:
        return 250.0  # A decay of 0.996.

    def scored_network(self) -> vcebench.Network:
        return self.teacher.network


@vcebench.hookimpl
def vcebench_strategies() -> list[vcebench.StrategySpec]:
    citation = "UniMatch V2: Yang et al., arXiv 2410.10777"
    return [vcebench.StrategySpec("unimatch-v2", UniMatchV2, capturable=True, citation=citation)]
