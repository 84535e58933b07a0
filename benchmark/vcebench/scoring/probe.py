"""A network's answer to one fixed picture, which shows whether edited code still computes it."""

import torch
from torch.nn import functional

from vcebench.methods.network import Network

_TOLERANCE = 1e-3


@torch.no_grad()
def answer_of(network: Network, size: int) -> list[float]:
    """For a network that is still on the CPU, in float32."""
    picture = torch.rand(1, 3, size, size, generator=torch.Generator().manual_seed(0))
    with network.mode(training=False):
        return functional.adaptive_avg_pool2d(network(picture), 2).flatten().tolist()


def still_answers(network: Network, size: int, stored: list[float]) -> bool:
    now, then = torch.tensor(answer_of(network, size)), torch.tensor(stored)
    return now.shape == then.shape and bool((now - then).norm() <= _TOLERANCE * then.norm())
