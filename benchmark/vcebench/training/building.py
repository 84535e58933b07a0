"""From plugins and their options to the things that train."""

from collections.abc import Mapping
from typing import Any

from vcebench.methods.network import Network
from vcebench.methods.strategy import Setup, Strategy
from vcebench.plugin.registry import Plugin
from vcebench.plugin.specs import ModelSpec, StrategySpec

_RGB = 3


def build_network(plugin: Plugin[ModelSpec], options: Mapping[str, Any], classes: int) -> Network:
    model = plugin.spec.build(_RGB, classes, **plugin.arguments(options))
    return Network(model, classes, plugin.spec.multiple)


def build_strategy(
    plugin: Plugin[StrategySpec], options: Mapping[str, Any], setup: Setup
) -> Strategy:
    strategy = plugin.spec.build(setup, **plugin.arguments(options))
    if not isinstance(strategy, Strategy):
        raise TypeError(f"The builder of '{plugin.spec.name}' must return a vcebench.Strategy.")
    return strategy
