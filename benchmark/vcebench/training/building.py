"""From plugins and their options to the things that train."""

from collections.abc import Mapping
from typing import Any

from vcebench.methods.network import Network
from vcebench.methods.strategy import Setup, Strategy
from vcebench.plugin.registry import Plugin
from vcebench.plugin.specs import AugmentationSpec, LossSpec, ModelSpec, StrategySpec
from vcebench.training.parts import SuiteAugmentation, SuiteLoss

_RGB = 3


def build_network(plugin: Plugin[ModelSpec], options: Mapping[str, Any], classes: int) -> Network:
    """`options` are as a suite stores them, here and below."""
    model = plugin.build(options, _RGB, classes)
    return Network(model, classes, plugin.spec.multiple, plugin.spec.perturb)


def build_strategy(
    plugin: Plugin[StrategySpec], options: Mapping[str, Any], setup: Setup
) -> Strategy:
    """It makes its own networks, through `setup`."""
    strategy = plugin.build(options, setup)
    if not isinstance(strategy, Strategy):
        raise TypeError(f"The builder of '{plugin.spec.name}' must return a vcebench.Strategy.")
    return strategy


def build_loss(plugin: Plugin[LossSpec], options: Mapping[str, Any]) -> SuiteLoss:
    """Safe on ignored pixels, whoever wrote it."""
    return SuiteLoss(plugin.build(options), plugin.spec.handles_ignore)


def build_augmentation(
    plugin: Plugin[AugmentationSpec], options: Mapping[str, Any]
) -> SuiteAugmentation:
    """One of `train.augmentations`."""
    return SuiteAugmentation(plugin.build(options))
