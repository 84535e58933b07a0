"""Entropy minimisation."""

import math

import torch
from torch import Tensor

import vcebench
from vcebench_plugins.strategies._shared import OneStudent, Weight, log_foreground


class EntropyMin(OneStudent):
    """Rewards confident predictions on every frame."""

    def __init__(self, setup: vcebench.Setup, weight: Weight = 0.1) -> None:
        super().__init__(setup)
        self.weight = weight

    def loss(self, batch: vcebench.Batch) -> Tensor:
        logits = self.student(torch.cat([batch.images, *batch.unlabelled]))
        probabilities, labelled = logits.softmax(dim=1), len(batch.images)
        entropy = vcebench.entropy(probabilities).mean() / math.log(logits.shape[1])
        log_foreground(batch, probabilities[labelled:])
        supervised = vcebench.supervised_loss(logits[:labelled], batch.masks)
        return supervised + self.weight * vcebench.ramp(batch.progress) * entropy


@vcebench.hookimpl
def vcebench_strategies() -> list[vcebench.StrategySpec]:
    citation = "Entropy minimisation: Vu et al., arXiv 1811.12833"
    return [vcebench.StrategySpec("entropy-min", EntropyMin, capturable=True, citation=citation)]
