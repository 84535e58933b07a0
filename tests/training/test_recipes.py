"""`train.loss`, `train.augmentations` and the rate's schedule, from the suite to the step."""

import functools
import math
from dataclasses import replace

import pytest
import torch

import vcebench
from support import TINY, write_suite
from vcebench.checking.bench import ProbeStrategy, probe_job
from vcebench.planning.crossing import plan_cells
from vcebench.running.training import CellTrainer
from vcebench.running.vetting import vet
from vcebench.suite.load import load_suite
from vcebench.suite.settings import TrainSettings
from vcebench.training.modes import Mode
from vcebench.training.parts import SuiteAugmentation
from vcebench.training.trainer import Trainer
from vcebench_plugins.augmentations.elastic import elastic
from vcebench_plugins.strategies.bcp import Bcp

SETTINGS = TrainSettings(steps=6, size=16, labelled_batch=2, unlabelled_batch=2)
PLUGIN = """
import numpy as np, torch, vcebench
from torch.nn import functional as F

def loss(scale: float = 1.0):
    return lambda logits, masks: {loss}

def augmentation():
    own = np.random.default_rng(0)
    return lambda images, masks: {augmentation}

@vcebench.hookimpl
def vcebench_losses():
    return [vcebench.LossSpec("mine", loss, handles_ignore={handles_ignore})]

@vcebench.hookimpl
def vcebench_augmentations():
    return [vcebench.AugmentationSpec("mine", augmentation)]
"""
SOUND = {
    "loss": "scale * F.cross_entropy(logits, masks)",
    "augmentation": "(images * np.random.rand(), masks)",
    "handles_ignore": False,
}


def planned(folder, plugin=None, models="colour", **train):
    (folder / "mine.py").write_text(PLUGIN.format(**SOUND | (plugin or {})))
    path = write_suite(folder, plugins="mine.py", models=models, train=TINY | train)
    suite = load_suite(path, {})
    return plan_cells(suite), CellTrainer(suite.registry, "cpu")


@pytest.mark.parametrize(
    ("settings", "factors"),
    [
        ({}, [1] * 6),  # BCP's own.
        ({"schedule": "poly"}, [(1 - n / 6) ** 0.9 for n in range(6)]),
        ({"schedule": "constant", "warm_up": 0.5}, [1 / 3, 2 / 3, 1, 1, 1, 1]),
        (
            {"schedule": "cosine", "warm_up": 0.3},
            [0.5, 1, 1, 0.5 + math.sqrt(1 / 8), 0.5, 0.5 - math.sqrt(1 / 8)],
        ),
    ],
)
def test_rates_by_hand(tmp_path, settings, factors):
    constant = functools.partial(Bcp, constant_rate=True)
    job = probe_job(tmp_path, SETTINGS.model_copy(update=settings), strategy=constant)
    trainer = Trainer(job, Mode("cpu"))
    for number, factor in enumerate(factors):
        trainer.take_step(number)
        assert trainer.step.optimiser.param_groups[0]["lr"] == pytest.approx(
            0.01 * factor, rel=1e-5
        )


def test_every_strategy_sees_the_same_augmented_frames(tmp_path):
    def batch_of(streams, augmentations):
        class Noting(ProbeStrategy):
            unlabelled_batches = streams

            def loss(self, batch):
                seen.append(batch)
                return super().loss(batch)

        seen = []
        changed = replace(job, build_strategy=Noting, build_augmentations=augmentations)
        Trainer(changed, Mode("cpu")).take_step(3)
        return seen[0]

    job, warp = probe_job(tmp_path, SETTINGS), (lambda: SuiteAugmentation(elastic(0.1, 4, 1)),)
    none, one, two, plain = batch_of(0, warp), batch_of(1, warp), batch_of(2, warp), batch_of(1, ())
    assert torch.equal(none.images, two.images)
    assert torch.equal(none.masks, two.masks)
    assert torch.equal(one.unlabelled[0], two.unlabelled[0])
    assert not torch.equal(one.masks, plain.masks)
    assert not torch.equal(one.unlabelled[0], plain.unlabelled[0])


def test_elastic_moves_pixels_as_far_as_stated_and_masks_with_them():
    torch.manual_seed(0)
    columns = torch.arange(100).expand(300, 50, 100)
    images, masks = elastic(0.02, 3, 0.5)(columns[:, None] / 100, columns)
    assert (100 * images[:, 0] - masks).abs().max() <= 0.501
    moved = (masks != columns).flatten(1).any(dim=1)
    assert moved.float().mean() == pytest.approx(0.5, abs=0.08)
    assert (100 * images[moved, 0, 25, 50] - 50).std() == pytest.approx(2, rel=0.15)


def test_options_and_source_are_in_the_key_and_spelling_is_not(tmp_path):
    def key(plugin=None, **train):
        return planned(tmp_path, plugin, **train)[0][0].training_name

    edited = {"handles_ignore": True}
    assert key(loss="mine") == key(loss={"name": "mine", "scale": 1})
    assert key() == key(edited, augmentations=[])
    keys = [
        key(),
        key(loss="mine"),
        key(edited, loss="mine"),
        key(loss={"name": "mine", "scale": 2}),
    ]
    keys += [key(augmentations="mine"), key(edited, augmentations="mine"), key(warm_up=0.1)]
    keys += [key(augmentations=order) for order in (["mine", "elastic"], ["elastic", "mine"])]
    assert len(set(keys)) == len(keys)


def test_they_can_be_swept_and_set_for_one_model(tmp_path):
    augmentations = [{"name": "elastic", "strength": {"sweep": [0.01, 0.1]}}]
    cells, _ = planned(tmp_path, loss={"sweep": ["mine", "tversky"]}, augmentations=augmentations)
    last = cells[-1].recipe_plugins
    assert (len(cells), cells[-1].variant) == (4, "loss=tversky, strength=0.1")
    assert (last.loss.name, last.augmentations[0].options["strength"]) == ("tversky", 0.1)
    models = ["unet", {"name": "colour", "train": {"loss": {"name": "mine", "scale": 0}}}]
    cells, trainer = planned(tmp_path, models=models, loss="tversky")
    assert [cell.recipe_plugins.loss.name for cell in cells] == ["tversky", "mine"]
    (training := Trainer(trainer.job(cells[1]), Mode("cpu"))).take_step(0)
    assert training.step.curve["loss"][0] == 0


@pytest.mark.parametrize(
    ("train", "message"),
    [
        ({"loss": "tverski"}, r"suite.yaml:\d+: unknown loss 'tverski'. Did you mean 'tversky'"),
        ({"augmentations": [{"name": "elastic", "strenght": 1}]}, "Did you mean 'strength'"),
        ({"warm_up": 500}, "less than 1"),
    ],
)
def test_a_mistake_is_named(tmp_path, train, message):
    with pytest.raises(vcebench.InputError, match=message):
        planned(tmp_path, **train)


@pytest.mark.parametrize(
    ("plugin", "message"),
    [
        ({}, ""),
        ({"augmentation": "(images * own.random(), masks)"}, "seed and step alone"),
        ({"augmentation": "(images * 255, masks)"}, "in [0, 1]"),
        ({"augmentation": "(images, masks // 2)"}, "new classes"),
        ({"augmentation": "images"}, "must return (images, masks)"),
        (
            {"loss": "F.cross_entropy(logits, (masks > 0).long())", "handles_ignore": True},
            "ignored",
        ),
    ],
)
def test_what_would_go_wrong_silently_is_refused_before_training(tmp_path, plugin, message):
    (cell,), trainer = planned(tmp_path, plugin, loss="mine", augmentations="mine")
    outcome = vet(cell, trainer, [])
    assert (outcome.status, message in outcome.message) == ("refused" if message else "ok", True)


def test_a_gpu_replays_no_step_with_an_undeclared_loss_or_augmentation(tmp_path):
    for train in ({"loss": "mine"}, {"augmentations": "mine"}, {"loss": "tversky"}):
        (cell,), trainer = planned(tmp_path, precision="float32", **train)
        trainer.device = "cuda:0"
        assert trainer.first_mode(cell)[0].captured == ("mine" not in train.values())


@pytest.mark.parametrize(
    ("loss", "check"),
    [
        ("-F.cross_entropy(logits, masks)", "rewards the truth"),
        ("F.cross_entropy(logits, masks) / (masks > 0).sum()", "empty masks"),
    ],
)
def test_check_plugin_catches_a_faulty_loss(tmp_path, monkeypatch, loss, check):
    monkeypatch.setattr("vcebench.checking.plugins._SPEED_CHECKS", {})
    (tmp_path / "mine.py").write_text(PLUGIN.format(**SOUND | {"loss": loss}))
    findings = vcebench.check_plugin(tmp_path / "mine.py")
    assert [(f.plugin, f.check) for f in findings if f.status == "failed"] == [("loss mine", check)]
