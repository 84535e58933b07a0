"""The built-in losses, and how a suite's loss reaches a strategy."""

import functools
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from torch import nn
from torch.nn import functional

import vcebench
from vcebench.checking.bench import ProbeStrategy, probe_job
from vcebench.checking.parts import require_sound_parts
from vcebench.plugin.registry import Registry
from vcebench.suite.settings import TrainSettings
from vcebench.training.modes import Mode
from vcebench.training.parts import SuiteLoss
from vcebench.training.trainer import Trainer
from vcebench_plugins.losses.dice import ce_dice, pooled_dice
from vcebench_plugins.losses.structure import structure
from vcebench_plugins.losses.tversky import tversky

STRATEGIES = [p.spec for (kind, _), p in Registry().plugins.items() if kind == "strategy"]
SETTINGS = TrainSettings(steps=4, size=8, labelled_batch=2, unlabelled_batch=2)
PREDICTED = torch.tensor([[[[0.2, 0.6]], [[0.8, 0.4]]], [[[0.9, 0.7]], [[0.1, 0.3]]]]).log()
MASKS = torch.tensor([[[1, 0]], [[0, 0]]])


def test_values_by_hand():
    entropy = -np.log(0.8 * 0.6 * 0.9 * 0.7) / 4
    assert ce_dice()(PREDICTED, MASKS) == vcebench.supervised_loss(PREDICTED, MASKS)
    pooled = 1 - (1.6 / 1.9 + 4.4 / 4.7) / 2
    assert pooled_dice()(PREDICTED, MASKS) == pytest.approx((entropy + pooled) / 2, abs=1e-5)
    index = (0.8 + 1) / (0.8 + 0.7 * 0.2 + 0.3 * 0.8 + 1)
    assert tversky()(PREDICTED, MASKS) == pytest.approx((1 - index) ** 0.75)


def test_the_structure_loss_follows_its_formula():
    truth, odds = np.zeros((40, 50)), np.random.default_rng(0).normal(size=(40, 50))
    truth[3:25, 20:44] = 1
    weight = 1 + 5 * abs(ndimage.uniform_filter(truth, 31, mode="constant") - truth)
    p = 1 / (1 + np.exp(-odds))
    entropy = np.average(-np.log(np.where(truth, p, 1 - p)), weights=weight)
    iou = (np.sum(weight * p * truth) + 1) / (np.sum(weight * (p + truth - p * truth)) + 1)
    logits = torch.tensor(np.stack([odds, 2 * odds])[None]).float()
    assert structure()(logits, torch.tensor(truth)[None].long()) == pytest.approx(
        entropy + 1 - iou, rel=1e-5
    )


@given(st.integers(0, 999), st.sampled_from([ce_dice, pooled_dice, tversky, structure]))
def test_ignored_pixels_change_no_built_in_loss_or_gradient(seed, build):
    torch.manual_seed(seed)
    logits, masks = torch.randn(1, 3, 6, 8, requires_grad=True), torch.randint(3, (1, 6, 8))
    masks[..., 5:] = vcebench.IGNORE
    loss = build(edge_weight=0) if build is structure else build()
    assert loss(logits, masks).item() == pytest.approx(
        loss(logits[..., :5], masks[..., :5]).item(), rel=1e-5
    )
    assert not torch.autograd.grad(build()(logits, masks), logits)[0][..., 5:].any()


def test_a_loss_that_knows_nothing_of_ignored_pixels_is_charged_nothing_for_them():
    loss = SuiteLoss(functools.partial(functional.cross_entropy, reduction="sum"), False)
    masks = torch.tensor([[[1, vcebench.IGNORE]], [[vcebench.IGNORE, 0]]])
    assert loss(PREDICTED, masks) == pytest.approx(-np.log(0.8 * 0.7))


@pytest.mark.parametrize("spec", STRATEGIES, ids=lambda spec: spec.name)
def test_the_suites_loss_replaces_the_default_in_every_phase(tmp_path, spec):
    def plus_100(logits, masks):
        return vcebench.supervised_loss(logits, masks) + 100

    job = probe_job(tmp_path, SETTINGS, strategy=spec.build)
    for number in (0, 3):
        plain = Trainer(job, Mode("cpu"))
        other = Trainer(replace(job, build_loss=lambda: SuiteLoss(plus_100, True)), Mode("cpu"))
        plain.take_step(number), other.take_step(number)
        added = other.step.curve["loss"][number] - plain.step.curve["loss"][number]
        assert min(abs(added - weight * 100) for weight in (0.5, 1, 2, 3)) < 1e-3


def test_a_loss_that_would_not_reach_the_strategy_is_refused(tmp_path):
    class Own(ProbeStrategy):
        def loss(self, batch):
            return vcebench.cross_entropy(self.network(batch.images), batch.masks)

    job = probe_job(tmp_path, SETTINGS, strategy=Own)
    require_sound_parts(job, False, "cpu")
    with pytest.raises(vcebench.InputError, match="loss would have no effect"):
        require_sound_parts(
            replace(job, build_loss=lambda: SuiteLoss(tversky(), True)), False, "cpu"
        )


def test_the_weights_of_a_loss_are_trained_and_saved(tmp_path):
    class Tempered(nn.Module):
        def __init__(self):
            super().__init__()
            self.scale = nn.Parameter(torch.ones(()))

        def forward(self, logits, masks):
            return functional.cross_entropy(logits * self.scale, masks)

    job = replace(probe_job(tmp_path, SETTINGS), build_loss=lambda: SuiteLoss(Tempered(), False))
    (trainer := Trainer(job, Mode("cpu"))).take_step(0)
    assert trainer.strategy.state_dict()["suite_loss.loss.scale"] < 1
