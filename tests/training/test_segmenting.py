import random

import numpy as np
import pytest
import torch
from torch import nn

import vcebench
from vcebench.checking.recording import Recordings
from vcebench.scoring.folding import folded
from vcebench.scoring.segment import Segmenter
from vcebench.training.graphs import ReplayedFunction
from vcebench.training.modes import Mode
from vcebench_plugins.models.enet import ENet
from vcebench_plugins.models.smp import linknet
from vcebench_plugins.models.unet import scse_unet


def with_statistics(model):
    torch.manual_seed(0)
    for norm in (module for module in model.modules() if isinstance(module, nn.BatchNorm2d)):
        for tensor in (norm.weight, norm.bias, norm.running_mean, norm.running_var):
            tensor.data.uniform_(0.5, 1.5)
    return vcebench.Network(model, 3, 32).eval()


def norms_run(network):
    with torch.profiler.profile() as profile:
        network(torch.rand(1, 3, 32, 32))
    return sum(event.name == "aten::batch_norm" for event in profile.events())


@pytest.mark.parametrize(("build", "left"), [(scse_unet, 0), (linknet, 5), (ENet, 3)])
def test_folding_leaves_only_the_norms_that_follow_no_plain_convolution(build, left):
    network, images = with_statistics(build(3, 3)), torch.rand(2, 3, 32, 32)
    expected, twin = network(images), folded(network, images[:1])
    assert norms_run(twin) == left
    assert (twin(images) - expected).abs().median() < 1e-4 * expected.std()
    assert torch.equal(network(images), expected)


@pytest.mark.parametrize(
    "forward",
    [
        lambda m, x: m.norm(y := m.conv(x)) + 1e-4 * y,
        lambda m, x: m.norm(m.conv(x).add_(1e-4)),
        lambda m, x: m.norm(m.conv(x)) + 1e-4 * m.norm(x),
        lambda m, x: m.norm(m.conv(x)) + 1e-4 * m.conv.weight.sum(),
        lambda m, x: m.norm(m.conv(x)) if x.mean() > 0.1 else m.conv(x),
    ],
)
def test_a_pair_is_left_alone_if_anything_else_could_see_the_change(forward):
    model = type("Mine", (nn.Module,), {"forward": forward})()
    model.conv, model.norm = nn.Conv2d(3, 3, 1), nn.BatchNorm2d(3)
    network = with_statistics(model)
    assert folded(network, torch.rand(1, 3, 32, 32)) is network


def test_a_batch_holds_no_more_pixels_as_frames_grow():
    batches = [Segmenter(None, Mode("cuda:0"), size).batch for size in (16, 336, 1024, 2048)]
    assert batches == [64, 32, 3, 1]


def test_a_frames_probabilities_do_not_depend_on_its_batch():
    segmenter = Segmenter(with_statistics(scse_unet(3, 3, 4)), Mode("cpu"), 32)
    frames = np.random.default_rng(0).integers(256, size=(3, 32, 32, 3), dtype=np.uint8)
    assert torch.equal(segmenter.probabilities(frames)[2], segmenter.probabilities([frames[2]])[0])


@pytest.mark.parametrize(
    ("function", "replayed"),
    [
        (lambda x: x.sin(), True),
        (lambda x: x.sin() + 0 * x.max().item(), False),
        (lambda x: x.sin() + random.random(), False),
    ],
)
def test_a_forward_pass_is_replayed_only_if_that_is_right(function, replayed):
    random.seed(0)
    wrapped, inputs = ReplayedFunction(function, Recordings(dict)), torch.rand(6, 4)
    outputs = torch.stack([wrapped(row) for row in inputs])
    assert wrapped.is_replayed == replayed
    assert not replayed or torch.equal(outputs, inputs.sin())
