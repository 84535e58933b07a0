"""An exponential moving average of a network."""

import copy
from typing import Self

import torch
from torch import Tensor, nn

from vcebench.methods.network import Network


class Teacher(nn.Module):
    """Starts as the student's copy, takes no gradients, and rests in eval mode."""

    def __init__(self, student: Network) -> None:
        super().__init__()
        self.network = copy.deepcopy(student).requires_grad_(False).eval()

    def train(self, mode: bool = True) -> Self:
        """Does nothing: only `stochastic` takes a teacher out of eval mode."""
        return self

    @torch.no_grad()
    def forward(self, images: Tensor, *, stochastic: bool = False) -> Tensor:
        """Class probabilities. `stochastic` turns on dropout and the batch's own statistics."""
        if not stochastic:
            return torch.softmax(self.network(images), dim=1)
        with self.network.mode(training=True):
            return torch.softmax(self.network(images), dim=1)

    @torch.no_grad()
    def update(self, student: Network, decay: Tensor) -> None:
        """Buffers are averaged too, so that the teacher has valid batch-norm statistics."""
        own, followed = _floats(self.network), _floats(student)
        # Not _foreach_lerp_, which would read the decay back to the host.
        torch._foreach_mul_(own, decay)
        torch._foreach_add_(own, torch._foreach_mul(followed, 1 - decay))


def _floats(network: Network) -> list[Tensor]:
    return [t for t in (*network.parameters(), *network.buffers()) if t.is_floating_point()]
