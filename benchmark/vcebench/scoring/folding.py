"""Folding batch norm into the convolution before it, which saves a pass over each feature map."""

import copy
from collections import Counter
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_weights
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

from vcebench.methods.network import Network

_HOST_READS = {"__bool__", "__float__", "__index__", "__int__", "item", "numpy", "tolist"}
_TOLERANCE = 0.01  # A GPU rounds convolutions to ten bits.


@torch.no_grad()
def folded(network: Network, images: Tensor) -> Network:
    """A copy with each pair folded that a pass over `images` shows to be safe, or the network."""
    try:
        expected, pairs = _followed(network, images)
        twin = copy.deepcopy(network) if pairs else network
        for names in pairs:
            _fold(*map(twin.get_submodule, names))
        agrees = pairs and (twin(images) - expected).abs().mean() <= _TOLERANCE * expected.std()
    except Exception:  # Any model may come here, and folding is only a saving.
        return network
    return twin if agrees else network


class _Uses(TorchFunctionMode):
    """Counts the operations that compute with each tensor."""

    def __init__(self) -> None:
        super().__init__()
        self.of: Counter[Tensor] = Counter()
        self.may_branch = False

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **kwargs or {})
        self.may_branch |= func.__name__ in _HOST_READS
        if result is None or any(map(torch.is_tensor, tree_leaves(result))):
            self.of.update(filter(torch.is_tensor, tree_leaves((args, kwargs))))
        return result


def _followed(network: Network, images: Tensor) -> tuple[Tensor, list[tuple[str, str]]]:
    """The logits, and the names of each convolution and the batch norm that alone follows it."""
    names = {module: name for name, module in network.named_modules() if _is_foldable(module)}
    makers: dict[Tensor, Any] = {}
    readers: dict[Tensor, Any] = {}

    def note(module: nn.Module, inputs: tuple[Tensor, ...], output: Tensor) -> None:
        if isinstance(module, nn.Conv2d):
            makers[output] = module
        else:
            readers[inputs[0]] = module

    hooks = [module.register_forward_hook(note) for module in names]
    try:
        with _Uses() as uses:
            logits = network(images)
    finally:
        for hook in hooks:
            hook.remove()
    return logits, [
        (names[conv], names[norm])
        for between, norm in readers.items()
        if (conv := makers.get(between)) and not uses.may_branch
        if uses.of[conv.weight] == uses.of[between] == uses.of[norm.running_mean] == 1
    ]


def _is_foldable(module: nn.Module) -> bool:
    """Subclasses and hooks may standardise the weights, or add an activation."""
    plain = not (module._forward_hooks or module._forward_pre_hooks or module.training)
    return plain and type(module) in (nn.Conv2d, nn.BatchNorm2d)


def _fold(conv: Any, norm: Any) -> None:
    statistics = norm.running_mean, norm.running_var, norm.eps, norm.weight, norm.bias
    conv.weight, conv.bias = fuse_conv_bn_weights(conv.weight, conv.bias, *statistics)
    norm.forward = nn.Identity().forward
