"""Cross pseudo supervision."""

from torch import Tensor

import vcebench
from vcebench_plugins.strategies._shared import OneStudent, Weight, log_foreground, together


class Cps(OneStudent):
    """Two networks, initialised differently, label frames for each other. The first is scored."""

    def __init__(self, setup: vcebench.Setup, weight: Weight = 0.1) -> None:
        super().__init__(setup)
        self.peer = setup.new_network()
        self.weight = weight

    def loss(self, batch: vcebench.Batch) -> Tensor:
        labelled, unlabelled = together(self.student, batch.images, *batch.unlabelled)
        peer_labelled, peer_unlabelled = together(self.peer, batch.images, *batch.unlabelled)
        supervised = vcebench.supervised_loss(labelled, batch.masks)
        supervised = supervised + vcebench.supervised_loss(peer_labelled, batch.masks)
        crossed = vcebench.cross_entropy(unlabelled, peer_unlabelled.max(dim=1).indices)
        crossed = crossed + vcebench.cross_entropy(peer_unlabelled, unlabelled.max(dim=1).indices)
        log_foreground(batch, peer_unlabelled)
        return supervised + self.weight * vcebench.ramp(batch.progress) * crossed


@vcebench.hookimpl
def vcebench_strategies() -> list[vcebench.StrategySpec]:
    citation = "CPS: Chen et al., arXiv 2106.01226"
    return [vcebench.StrategySpec("cps", Cps, capturable=True, citation=citation)]
