"""The suite's optimiser, and a learning rate that can change inside a replayed step."""

import inspect
import math

import torch
from torch import Tensor
from torch.optim import AdamW, Optimizer

from vcebench.methods.network import Network
from vcebench.methods.strategy import Batch, Strategy
from vcebench.suite.settings import Recipe, TrainSettings
from vcebench.training.modes import Mode

_ADAMW_DECAY = 0.01
_SGD_KEYS = ["lr", "momentum", "weight_decay"]
_ADAMW_KEYS = ["adamw_lr", "pretrained_lr"]


class SGD(torch.optim.SGD):
    """torch's own, less the guards against being compiled, which no optimiser here ever is.

    They import the compiler, which is a third of the time before a first step.
    """

    add_param_group = inspect.unwrap(torch.optim.SGD.add_param_group)
    zero_grad = inspect.unwrap(torch.optim.SGD.zero_grad)
    step = torch.no_grad()(inspect.unwrap(torch.optim.SGD.step))


def suite_optimiser(strategy: Strategy, recipe: Recipe) -> Optimizer:
    """Fused SGD or AdamW, over the weights that are not frozen."""
    pretrained = _pretrained(strategy)
    weights = [weight for weight in strategy.parameters() if weight.requires_grad]
    if _uses_sgd(strategy, recipe):
        sgd = SGD(weights, recipe.lr, recipe.momentum, weight_decay=recipe.weight_decay, fused=True)
        # Fused SGD leaves its momentum uninitialised if float16 overflows in the first step, and
        # cannot start a weight's momentum late.
        for weight in weights:
            sgd.state[weight]["momentum_buffer"] = torch.zeros_like(weight)
        return sgd
    groups = [
        {"params": [w for w in weights if w not in pretrained], "lr": recipe.adamw_lr},
        {"params": [w for w in weights if w in pretrained], "lr": recipe.pretrained_lr},
    ]
    return AdamW([g for g in groups if g["params"]], weight_decay=_ADAMW_DECAY, fused=True)


def unread_settings(strategy: Strategy, recipe: Recipe) -> tuple[list[str], str]:
    """The settings that were changed but that this strategy's optimiser ignores, and why."""
    if strategy.optimiser():
        keys, reason = [*_SGD_KEYS, *_ADAMW_KEYS], "the strategy brings its own optimiser."
    elif _uses_sgd(strategy, recipe):
        keys, reason = _ADAMW_KEYS, "it trains with SGD, whose rate is train.lr."
    else:
        keys, reason = _SGD_KEYS, "it trains with AdamW, whose rate is train.adamw_lr."
        if not any(weight.requires_grad for weight in _pretrained(strategy)):
            keys, reason = [*keys, "pretrained_lr"], f"{reason} No pretrained weight is trained."
    return [key for key in keys if getattr(recipe, key) != getattr(Recipe(), key)], reason


def _uses_sgd(strategy: Strategy, recipe: Recipe) -> bool:
    return recipe.optimiser == "sgd" or (recipe.optimiser == "auto" and not _pretrained(strategy))


def _pretrained(strategy: Strategy) -> set[Tensor]:
    networks = [module for module in strategy.modules() if isinstance(module, Network)]
    return {weight for network in networks for weight in network.pretrained_parameters()}


def rate_factor(strategy: Strategy, train: TrainSettings, batch: Batch) -> Tensor:
    """A linear warm-up, and then the decay over the steps that are left."""
    rising = min(math.ceil(round(train.warm_up * train.steps, 6)), train.steps - 1)
    if not rising:
        return _decay(strategy, train, batch.progress)
    progress = ((batch.step - rising) / (train.steps - rising)).clamp(min=0)
    return ((batch.step + 1) / rising).clamp(max=1) * _decay(strategy, train, progress)


def _decay(strategy: Strategy, train: TrainSettings, progress: Tensor) -> Tensor:
    match train.schedule:
        case "auto":
            return strategy.lr_factor(progress)
        case "poly":
            return Strategy.lr_factor(strategy, progress)
        case "cosine":
            return (1 + (math.pi * progress).cos()) / 2
        case "constant":
            return torch.ones_like(progress)


class LearningRates:
    """An optimiser's rates, as multiples of those that it started with."""

    def __init__(self, optimiser: Optimizer, mode: Mode) -> None:
        self._groups = optimiser.param_groups
        self._initial = [float(group["lr"]) for group in self._groups]
        self.on_device = all(group.get("fused") for group in self._groups)
        """Only a fused optimiser reads its rate from a tensor without the host's help."""
        for group, rate in zip(self._groups, self._initial, strict=True):
            if self.on_device:
                group["lr"] = torch.tensor(rate, device=mode.device)
                if "capturable" in group:
                    group["capturable"] = mode.captured and mode.device_type == "cuda"

    def scale(self, factor: Tensor) -> None:
        """Set the rates for the coming step."""
        for group, rate in zip(self._groups, self._initial, strict=True):
            if self.on_device:
                group["lr"].copy_(rate * factor)
            else:
                group["lr"] = rate * float(factor)
