"""`check-device`: the paper's model, trained in each mode that a device offers."""

import functools
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import torch

from vcebench.checking import agreement
from vcebench.checking.bench import probe_job
from vcebench.checking.findings import Status, attempt
from vcebench.devices import device_name, find_devices
from vcebench.plugin.registry import Registry
from vcebench.plugin.specs import ModelSpec, StrategySpec
from vcebench.suite.settings import TrainSettings
from vcebench.training.building import build_network, build_strategy
from vcebench.training.loop import Trained
from vcebench.training.machine import peak_memory_mb, reset_peak_memory, versions
from vcebench.training.modes import Mode, best_precision
from vcebench.training.timing import seconds_per_step
from vcebench.training.trainer import Job, Trainer

Check = tuple[str, Callable[[], str]]
_MODEL = "scse-unet"
_STRATEGIES = {"mean-teacher": "one phase", "bcp": "two phases", "cps": "two networks"}
# On a GPU, enough steps for each of two phases to be replayed unchecked. At the usual rate,
# rounding would send two right runs apart.
COMPARED = {
    kind: TrainSettings(steps=steps, size=size, labelled_batch=4, unlabelled_batch=4, lr=0.002)
    for kind, steps, size in [("cuda", 28, 64), ("cpu", 6, 32)]
}
_TIMED = {"cuda": TrainSettings(), "cpu": TrainSettings(size=96)}


@dataclass(frozen=True)
class DeviceFinding:
    """The outcome of one check of a device."""

    device: str
    check: str
    status: Status
    """`slow`: results are right, but a feature of the fast path had to be given up."""
    detail: str


@dataclass(frozen=True)
class DeviceReport:
    """What `check_device` found. Printed, it is fit for a bug report."""

    devices: dict[str, str]
    """Each device's product name."""
    versions: dict[str, str]
    findings: list[DeviceFinding]

    @property
    def passed(self) -> bool:
        """Whether every result was right, on the fast path or off it."""
        return all(finding.status != "failed" for finding in self.findings)

    def __str__(self) -> str:
        slow = any(finding.status == "slow" for finding in self.findings)
        verdict = "right, but not on the fastest path" if slow else "right, on the fastest path"
        return "\n".join(
            [
                *(f"{device}: {name}" for device, name in self.devices.items()),
                ", ".join(f"{name} {version}" for name, version in self.versions.items()),
                *(f"{f.status:6} {f.device}: {f.check}: {f.detail}" for f in self.findings),
                f"Verdict: passed. Training is {verdict}."
                if self.passed
                else "Verdict: failed. Please put this output in a bug report.",
            ]
        )


def check_device(device: str | None = None) -> DeviceReport:
    """Prove that training, resuming, streaming and scoring are right on a device, and time a step.

    `device` is written as for `run`. By default it is the first GPU, or else the CPU.
    """
    devices, findings = find_devices(device)[: None if device else 1], []
    for each in devices:
        gpu = torch.cuda.device(each if each != "cpu" else -1)
        with tempfile.TemporaryDirectory() as scratch, gpu:
            for name, check in _checks(each, Path(scratch)):
                findings.append(DeviceFinding(each, name, *attempt(check)))
    return DeviceReport({each: device_name(each) for each in devices}, versions(), findings)


def offered_modes(device: str) -> list[Mode]:
    """Each adds a feature to the one before. The last is the fastest that needs no compiler."""
    low = Mode(device, best_precision(device))
    return list(dict.fromkeys([Mode(device), low, replace(low, captured=device != "cpu")]))


def built_in_job(folder: Path, model: str, strategy: str, train: TrainSettings) -> Job:
    """Installed plugins on random frames, with no pretrained weights to download."""
    registry = Registry()
    plugin = registry.find(ModelSpec, model)
    options = {"pretrained": False} if "pretrained" in plugin.options.model_fields else {}
    return probe_job(
        Path(tempfile.mkdtemp(dir=folder)),
        train,
        functools.partial(build_network, plugin, options, 2),
        functools.partial(build_strategy, registry.find(StrategySpec, strategy), {}),
        classes=2,
    )


def _checks(device: str, scratch: Path) -> Iterator[Check]:
    modes, kind = offered_modes(device), torch.device(device).type

    @functools.cache
    def trained(model: str, strategy: str, mode: Mode) -> Trained:
        job = built_in_job(scratch, model, strategy, COMPARED[kind])
        return agreement.trained(agreement.without_dropout(job), mode)

    def compare(model: str, strategy: str, mode: Mode) -> str:
        expected = trained(model, strategy, agreement.plainest(device))
        return agreement.follows(trained(model, strategy, mode), expected)

    for strategy, sort in _STRATEGIES.items():
        for mode in modes:
            yield f"{strategy} ({sort}), {mode}", functools.partial(compare, _MODEL, strategy, mode)
    fastest = functools.partial(trained, _MODEL, "mean-teacher", modes[-1])
    yield "resume", lambda: agreement.resumes(fastest())
    yield "streaming", lambda: agreement.streams(fastest())
    yield "scoring", lambda: agreement.scores(fastest())
    # Compiling the paper's model takes minutes, so the smallest model stands in for it.
    compiled = replace(modes[-1], compiled=True)
    yield f"colour, {compiled}", lambda: compare("colour", "supervised", compiled)
    trained.cache_clear()
    timed = _TIMED[kind]
    for strategy in ("supervised", "mean-teacher"):
        job = built_in_job(scratch, _MODEL, strategy, timed)
        name = f"{strategy} step at {timed.size} px, {modes[-1]}"
        yield name, functools.partial(_cost, job, modes[-1])


def _cost(job: Job, mode: Mode) -> str:
    reset_peak_memory(mode.device)
    benchmark, torch.backends.cudnn.benchmark = torch.backends.cudnn.benchmark, True  # As in a run.
    try:
        trainer = Trainer(job, mode)
        return f"{1000 * seconds_per_step(trainer):.1f} ms, {peak_memory_mb(trainer)} MB"
    finally:
        torch.backends.cudnn.benchmark = benchmark
