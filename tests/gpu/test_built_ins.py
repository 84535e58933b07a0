"""check-device's comparisons, for every built-in. Run this folder alone: pytest tests/gpu"""

from dataclasses import replace

import pytest
import torch

import vcebench
from vcebench.checking import agreement
from vcebench.checking.device import COMPARED, built_in_job, offered_modes
from vcebench.plugin.registry import Registry
from vcebench.training.building import build_augmentation, build_loss

GPU = "cuda:0"
BUILT_IN = [key for key, plugin in Registry().plugins.items() if plugin.origin == "vcebench"]
PAIRS = [(name, "mean-teacher") for kind, name in BUILT_IN if kind == "model"]
PAIRS += [("unet", name) for kind, name in BUILT_IN if kind == "strategy"]


@pytest.fixture(autouse=True)
def needs_cuda():
    if not torch.cuda.is_available():
        pytest.skip("needs a CUDA GPU, and tests/gpu to be run alone")


def test_check_device_finds_the_fastest_path():
    report = vcebench.check_device(GPU)
    assert {finding.status for finding in report.findings} == {"passed"}, str(report)


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize(("model", "strategy"), dict.fromkeys(PAIRS))
def test_every_mode_follows_eager_float32(tmp_path, model, strategy):
    job = agreement.without_dropout(built_in_job(tmp_path, model, strategy, COMPARED["cuda"]))
    expected = agreement.trained(job, agreement.plainest(GPU))
    for mode in offered_modes(GPU):
        agreement.follows(found := agreement.trained(job, mode), expected)
    agreement.resumes(found)
    agreement.streams(found)
    agreement.scores(found)


@pytest.mark.parametrize(
    ("kind", "name"), [k for k in BUILT_IN if k[0] in ("loss", "augmentation")]
)
def test_losses_and_augmentations_follow_eager_float32(tmp_path, kind, name):
    job = agreement.without_dropout(built_in_job(tmp_path, "unet", "bcp", COMPARED["cuda"]))
    plugin = Registry().plugins[kind, name]
    if kind == "loss":
        job = replace(job, build_loss=lambda: build_loss(plugin, {}))
    else:
        job = replace(job, build_augmentations=(lambda: build_augmentation(plugin, {}),))
    modes = offered_modes(GPU)[-1], agreement.plainest(GPU)
    agreement.follows(*(agreement.trained(job, mode) for mode in modes))


def test_the_papers_step_follows_eager_float32_when_compiled(tmp_path):
    job = built_in_job(tmp_path, "scse-unet", "mean-teacher", COMPARED["cuda"])
    job, compiled = agreement.without_dropout(job), replace(offered_modes(GPU)[-1], compiled=True)
    agreement.follows(*(agreement.trained(job, m) for m in (compiled, agreement.plainest(GPU))))
