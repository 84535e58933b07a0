"""The baseline."""

from torch import Tensor

import vcebench


class Supervised(vcebench.Strategy):
    """Trains on the labelled frames alone."""

    def __init__(self, setup: vcebench.Setup) -> None:
        super().__init__()
        self.network = setup.new_network()

    def loss(self, batch: vcebench.Batch) -> Tensor:
        return vcebench.supervised_loss(self.network(batch.images), batch.masks)

    def scored_network(self) -> vcebench.Network:
        return self.network


@vcebench.hookimpl
def vcebench_strategies() -> list[vcebench.StrategySpec]:
    return [vcebench.StrategySpec("supervised", Supervised, capturable=True, baseline=True)]
