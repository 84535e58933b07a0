"""`check-plugin`: the conformance checks that apply to each kind of plugin."""

import functools
import tempfile
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from vcebench.checking import conformance
from vcebench.checking.bench import CLASSES, probe_job
from vcebench.checking.findings import Status, attempt
from vcebench.data.prepare import prepare
from vcebench.errors import InputError, refuse, suggest
from vcebench.files import PathLike
from vcebench.plugin.registry import Plugin, Registry
from vcebench.plugin.specs import DatasetSpec, ModelSpec
from vcebench.suite.choices import Choice, lone_choice
from vcebench.suite.settings import TrainSettings
from vcebench.training.building import build_network, build_strategy
from vcebench.training.trainer import Job

_MODEL_CHECKS = {
    "shapes": conformance.shapes,
    "logits": conformance.logits,
    "odd sizes": conformance.odd_sizes,
    "gradients": conformance.gradients,
    "encode and decode": conformance.features,
    "save and load": conformance.save_and_load,
    "determinism": conformance.determinism,
}
_STRATEGY_CHECKS = {
    "trains": conformance.trains,
    "save and load": conformance.save_and_load,
    "determinism": conformance.determinism,
    "exact resume": conformance.resume,
}
_SPEED_CHECKS = {
    "fast path, bfloat16 and channels-last": conformance.low_precision,
    "fast path, compiles as one graph": conformance.one_graph,
}
_REPLAY = "fast path, replays as a CUDA graph would"
_MODEL_TRAINING = TrainSettings(steps=6, size=32, labelled_batch=2)
_STRATEGY_TRAINING = TrainSettings(steps=32, size=16, labelled_batch=4, unlabelled_batch=4)


@dataclass(frozen=True)
class Finding:
    plugin: str
    check: str
    status: Status
    """`slow`: it runs, but not on the fastest path. `absent`: an optional part is missing."""
    detail: str = ""


def check_plugin(target: PathLike, *, options: Mapping[str, object] | None = None) -> list[Finding]:
    """Check every plugin in a file, or the installed plugin of this name."""
    registry = Registry()
    if Path(target).suffix == ".py":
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
    """A model under the probe strategy, or a strategy on the probe model."""
    if isinstance(plugin.spec, ModelSpec):
        network = functools.partial(build_network, plugin, choice.options, CLASSES)
        return probe_job(scratch, _MODEL_TRAINING, network=network)
    strategy = functools.partial(build_strategy, plugin, choice.options)
    return probe_job(scratch, _STRATEGY_TRAINING, strategy=strategy)


def _outcomes(
    plugin: Plugin[Any], choice: Choice, scratch: Path
) -> Iterator[tuple[str, tuple[Status, str]]]:
    if isinstance(plugin.spec, DatasetSpec):
        yield from _dataset_outcomes(plugin, choice)
        return
    job = job_for(plugin, choice, scratch)
    checks = _MODEL_CHECKS if isinstance(plugin.spec, ModelSpec) else _STRATEGY_CHECKS
    for position, (name, check) in enumerate(checks.items()):
        yield name, (outcome := attempt(functools.partial(check, job), "failed"))
        if position == 0 and outcome[0] == "failed":
            return  # The rest would only repeat it.
    for name, check in _SPEED_CHECKS.items():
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
