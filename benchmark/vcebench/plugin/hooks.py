"""The hooks. A plugin is a module that implements any of them."""

from collections.abc import Sequence

import pluggy

from vcebench.plugin.specs import (
    AugmentationSpec,
    DatasetSpec,
    LossSpec,
    MetricSpec,
    ModelSpec,
    StrategySpec,
    TrackerSpec,
)

hookspec = pluggy.HookspecMarker("vcebench")
hookimpl = pluggy.HookimplMarker("vcebench")
"""Marks a plugin's function as one of the hooks, such as `vcebench_models`."""


@hookspec
def vcebench_datasets() -> Sequence[DatasetSpec]:
    """Return the datasets that this plugin supplies."""
    raise NotImplementedError


@hookspec
def vcebench_models() -> Sequence[ModelSpec]:
    """Return the models that this plugin supplies."""
    raise NotImplementedError


@hookspec
def vcebench_strategies() -> Sequence[StrategySpec]:
    """Return the strategies that this plugin supplies."""
    raise NotImplementedError


@hookspec
def vcebench_losses() -> Sequence[LossSpec]:
    """Return the supervised losses that this plugin supplies."""
    raise NotImplementedError


@hookspec
def vcebench_augmentations() -> Sequence[AugmentationSpec]:
    """Return the augmentations that this plugin supplies."""
    raise NotImplementedError


@hookspec
def vcebench_metrics() -> Sequence[MetricSpec]:
    """Return the metrics that this plugin supplies."""
    raise NotImplementedError


@hookspec
def vcebench_trackers() -> Sequence[TrackerSpec]:
    """Return the trackers that this plugin supplies."""
    raise NotImplementedError
