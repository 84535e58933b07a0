"""`check-plugin`: the conformance checks that apply to each kind of plugin."""

import functools
import os
import tempfile
import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from vcebench.checking import conformance, observers, parts
from vcebench.checking.bench import CLASSES, probe_job, probe_network
from vcebench.checking.findings import Status, attempt
from vcebench.data.prepare import prepare
from vcebench.errors import InputError, refuse, suggest
from vcebench.files import PathLike
from vcebench.plugin.registry import Plugin, Registry
from vcebench.plugin.specs import (
    AugmentationSpec,
    DatasetSpec,
    LossSpec,
    MetricSpec,
    ModelSpec,
    Spec,
    StrategySpec,
    TrackerSpec,
)
from vcebench.suite.choices import Choice, lone_choice
from vcebench.suite.settings import TrainSettings
from vcebench.training.building import build_augmentation, build_loss, build_network, build_strategy
from vcebench.training.trainer import Job

Checks = dict[str, Callable[[Job], None]]
# For each kind of plugin that takes part in a step. The rest depend on the first.
_CHECKS: dict[type[Spec], Checks] = {
    ModelSpec: {
        "shapes": conformance.shapes,
        "more than two classes": conformance.many_classes,
        "logits": conformance.logits,
        "odd sizes": conformance.odd_sizes,
        "gradients": conformance.gradients,
        "encode and decode": conformance.features,
        "save and load": conformance.save_and_load,
        "determinism": conformance.determinism,
    },
    StrategySpec: {
        "trains": conformance.trains,
        "save and load": conformance.save_and_load,
        "determinism": conformance.determinism,
        "exact resume": conformance.resume,
        "takes train.loss": conformance.takes_the_suites_loss,
    },
    LossSpec: {
        "trains": conformance.trains,
        "more than two classes": conformance.many_classes,
        "rewards the truth": parts.rewards_the_truth,
        "empty masks": parts.survives_empty_masks,
        "ignored pixels": parts.leaves_out_ignored_pixels,
        "exact resume": conformance.resume,
    },
    AugmentationSpec: {
        "shapes and values": parts.keeps_frames_valid,
        "depends on seed and step alone": parts.is_pure,
        "trains": conformance.trains,
    },
}
_SPEED_CHECKS: Checks = {
    "fast path, bfloat16 and channels-last": conformance.low_precision,
    "fast path, compiles as one graph": conformance.one_graph,
}
_REPLAY = "fast path, replays as a CUDA graph would"
_MODEL_TRAINING = TrainSettings(steps=6, size=32, labelled_batch=2)
_STRATEGY_TRAINING = TrainSettings(steps=32, size=16, labelled_batch=4, unlabelled_batch=4)


@dataclass(frozen=True)
class Finding:
    """The outcome of one check of a plugin."""

    plugin: str
    check: str
    status: Status
    """`slow`: it runs, but not on the fastest path. `absent`: an optional part is missing."""
    detail: str = ""


def check_plugin(
    target: PathLike | Spec, *, options: Mapping[str, object] | None = None
) -> list[Finding]:
    """Check every plugin in a file, the installed plugin of this name, or a spec."""
    registry = Registry()
    if not isinstance(target, str | os.PathLike):
        plugins, target = [registry.add_spec(target)], target.name
    elif Path(target).suffix == ".py":
        plugins = registry.add_file(Path(target))
    else:
        plugins = [plugin for (_, name), plugin in registry.plugins.items() if name == target]
    if not plugins:
        known = suggest(target, {name for _, name in registry.plugins})
        raise InputError("\n".join([f"No plugin is called '{target}'. {known}", *registry.broken]))
    findings = []
    for plugin in plugins:
        spec = plugin.spec
        choice = lone_choice(type(spec), {"name": spec.name}, options or {}, registry, str(target))
        with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
            for check, (status, detail) in _outcomes(plugin, choice, Path(scratch)):
                findings.append(Finding(f"{spec.kind} {spec.name}", check, status, detail))
    return findings


def job_for(plugin: Plugin[Any], choice: Choice, scratch: Path) -> Job:
    """The plugin among probes. A model or a loss gets two classes if it cannot take more."""
    job = _job_with(CLASSES, plugin, choice, scratch)
    first_check = next(iter(_CHECKS[type(plugin.spec)].values()))
    if isinstance(plugin.spec, ModelSpec | LossSpec) and attempt(lambda: first_check(job))[1]:
        binary = _job_with(2, plugin, choice, scratch)
        return job if attempt(lambda: first_check(binary))[1] else binary
    return job


def _job_with(classes: int, plugin: Plugin[Any], choice: Choice, scratch: Path) -> Job:
    (folder := scratch / str(classes)).mkdir(parents=True)
    train = _STRATEGY_TRAINING if isinstance(plugin.spec, StrategySpec) else _MODEL_TRAINING
    job = probe_job(folder, train, functools.partial(probe_network, classes), classes=classes)
    given = plugin, choice.options
    match plugin.spec:
        case ModelSpec():
            return replace(job, build_network=functools.partial(build_network, *given, classes))
        case StrategySpec():
            return replace(job, build_strategy=functools.partial(build_strategy, *given))
        case LossSpec():
            return replace(job, build_loss=functools.partial(build_loss, *given))
    return replace(job, build_augmentations=(functools.partial(build_augmentation, *given),))


def _outcomes(
    plugin: Plugin[Any], choice: Choice, scratch: Path
) -> Iterator[tuple[str, tuple[Status, str]]]:
    if isinstance(plugin.spec, DatasetSpec):
        yield from _dataset_outcomes(plugin, choice)
        return
    if isinstance(plugin.spec, MetricSpec | TrackerSpec):
        for name, observed in observers.checks_of(plugin, choice, scratch).items():
            yield name, attempt(observed)
        return
    job = job_for(plugin, choice, scratch)
    for position, (name, check) in enumerate(_CHECKS[type(plugin.spec)].items()):
        yield name, (outcome := attempt(functools.partial(check, job), "failed"))
        if position == 0 and outcome[0] == "failed":
            return  # The rest would only repeat it.
    for name, check in _SPEED_CHECKS.items():
        if not job.build_augmentations:  # They run in float32, and are never compiled.
            yield name, attempt(functools.partial(check, job), "slow")
    # A false promise of being safe to replay would give wrong numbers.
    outcome = attempt(
        lambda: conformance.replay(job), "failed" if plugin.spec.capturable else "slow"
    )
    if outcome[0] == "passed" and not plugin.spec.capturable:
        outcome = "slow", "it passes, but is captured only if its spec says capturable=True"
    yield _REPLAY, outcome


def _dataset_outcomes(
    plugin: Plugin[Any], choice: Choice
) -> Iterator[tuple[str, tuple[Status, str]]]:
    @functools.cache
    def load(size: int) -> Any:
        """Each size is decoded anew, so two of them are two readings."""
        return prepare(plugin, choice, size)

    yield (
        "frames and masks",
        (outcome := attempt(lambda: refuse(load(16).dataset.problems), "failed")),
    )
    if outcome[0] == "passed":
        first, second = load(16), load(8)
        yield "splits", ("failed", first.unsplittable) if first.unsplittable else ("passed", "")
        same = (first.fingerprint, first.split_fingerprint) == (
            second.fingerprint,
            second.split_fingerprint,
        )
        yield "determinism", ("passed", "") if same else ("failed", "two readings differ")
