"""Stored results are reused while the rules' numbers stand, so these values must not move.

If one moves on purpose, raise the number beside it, and say so in the changelog.
"""

import numpy as np
import pytest
import torch
from torch import nn

import vcebench
from vcebench.checking.bench import probe_job
from vcebench.media.images import resize_frame, resize_mask
from vcebench.scoring.aggregate import SCORING_RULES, aggregate, as_columns
from vcebench.scoring.metrics import frame_scores
from vcebench.scoring.segment import mask_at
from vcebench.suite.settings import TrainSettings
from vcebench.training.modes import Mode
from vcebench.training.rules import TRAINING_RULES
from vcebench.training.trainer import Trainer

DEFAULTS = {
    "optimiser": "auto",
    "lr": 0.01,
    "momentum": 0.9,
    "weight_decay": 0.0001,
    "adamw_lr": 0.001,
    "pretrained_lr": 2e-05,
    "flips": True,
    "rotation": 20.0,
    "zoom": 1.0,
    "colour": 0.0,
    "steps": 3000,
    "size": 336,
    "labelled_batch": 8,
    "unlabelled_batch": 8,
    "precision": "auto",
}


class EveryHelper(vcebench.Strategy):
    unlabelled_batches = 1

    def __init__(self, setup):
        super().__init__()
        self.student = setup.new_network()
        self.teacher = vcebench.Teacher(self.student)

    def loss(self, batch):
        (frames,) = batch.unlabelled
        target = self.teacher(vcebench.add_noise(frames), stochastic=True)
        mixed = vcebench.paste(
            vcebench.strong_view(frames), frames.flip(0), vcebench.cutmix_box(frames)
        )
        logits = self.student(mixed.lerp(frames, vcebench.beta(frames, 2.0)[:, None, None, None]))
        taught = (logits.softmax(dim=1) - target).square().mean() + vcebench.entropy(target).mean()
        taught = taught + vcebench.pooled_dice(logits, batch.masks)
        supervised = vcebench.supervised_loss(self.student(batch.images), batch.masks)
        return supervised + vcebench.ramp(batch.progress, 0.5) * taught

    def after_step(self, batch):
        self.teacher.update(self.student, vcebench.ema_decay(batch.step, 300))

    def scored_network(self):
        return self.teacher.network


@pytest.mark.parametrize(
    ("recipe", "losses"),
    [
        ({}, [0.99482, 2.2621, 2.2555]),
        ({"optimiser": "adamw", "zoom": 1.5, "colour": 0.3}, [1.18369, 2.41715, 2.40949]),
    ],
)
def test_seeded_losses(tmp_path, recipe, losses):
    def network():
        return vcebench.Network(nn.Sequential(nn.Conv2d(3, 3, 3, padding=1), nn.BatchNorm2d(3)), 3)

    job = probe_job(tmp_path, TrainSettings(steps=20, size=16, **recipe), network, EveryHelper)
    trainer = Trainer(job, Mode("cpu"))
    for number in range(20):
        trainer.take_step(number)
    found = trainer.step.curve["loss"][[0, 9, 19]].tolist()
    assert (TRAINING_RULES, found) == (1, pytest.approx(losses, abs=1e-4))


def test_defaults_and_resizing():
    """A key holds only the settings that differ from these, and the pixels before resizing."""
    defaults = TrainSettings().model_dump(exclude={"compile", "capture"})
    assert (TRAINING_RULES, DEFAULTS.items() <= defaults.items()) == (1, True)
    frame = (np.arange(48).reshape(4, 4, 3) ** 2 % 256).astype(np.uint8)
    assert resize_frame(frame, 3)[..., 0].tolist() == [
        [52, 60, 93],
        [139, 161, 118],
        [91, 217, 188],
    ]
    assert resize_mask(frame[..., 0], 3).tolist() == frame[[0, 2, 3]][:, [0, 2, 3], 0].tolist()


def test_seeded_scores():
    generator, lines = torch.Generator().manual_seed(0), []
    for frame in range(6):
        predicted, truth = (mask_at(torch.rand(3, 4, 4, generator=generator), 21, 30) for _ in "ab")
        lines += frame_scores(predicted * (frame != 0), truth * (frame != 1), 3)
    assert (SCORING_RULES, aggregate(as_columns(lines))) == (
        1,
        pytest.approx(
            {
                "dice": 0.18849,
                "iou": 0.10891,
                "miou": 0.26964,
                "sensitivity": 0.21887,
                "precision": 0.18805,
                "hd": 15.77605,
                "hd95": 14.12287,
                "assd": 9.91241,
                "missed": 2,
                "false_alarm_rate": 1.0,
                "pooled_dice": 0.19271,
            },
            abs=1e-4,
        ),
    )
