"""Refusing a model whose outputs are not logits of the right shape."""

import torch
from torch import Tensor

from vcebench.errors import InputError
from vcebench.methods.network import Network
from vcebench.methods.supervision import Supervision

_RESHAPING = (
    "Clone",
    "Slice",
    "Alias",
    "ToCopy",
    "Upsample",
    "View",
    "Permute",
    "Cat",
    "Unsqueeze",
)


def require_logits(network: Network, size: int, device: str = "cpu") -> int:
    """In both modes, since they may differ. Returns the number of outputs that it trains with."""
    images = torch.rand(2, 3, size, size, device=device)
    with network.mode(training=False), torch.no_grad():
        resting = network(images)
    with (supervision := Supervision()).current(), network.mode(training=True):
        # With a gradient, so that a teacher or a frozen network leaves a graph too.
        training = supervision.outputs(network(images.requires_grad_().clone()))
    for output in (*training, resting):
        if output.min() >= 0 and (output.sum(dim=1) - 1).abs().max() < 1e-3:
            raise InputError(
                "the model's outputs sum to 1. Return logits: remove the final softmax."
            )
        if _ends_in_a_sigmoid(output):
            raise InputError("the model ends in a sigmoid. Return logits: remove it.")
    return len(training)


def _ends_in_a_sigmoid(output: Tensor) -> bool:
    """From the graph, since a young network's logits may well lie between 0 and 1."""
    node = output.grad_fn
    while node and node.name().startswith(_RESHAPING):
        node = next((source for source, _ in node.next_functions if source), None)
    return bool(node and node.name().startswith("Sigmoid"))
