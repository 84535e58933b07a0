"""Ignored pixels leave every loss and every metric."""

import numpy as np
import pytest
import torch

import vcebench
from support import noise, square
from vcebench.media.overlays import outlined
from vcebench.scoring.metrics import frame_scores
from vcebench.suite.settings import Recipe
from vcebench.training.augment import DRAWS, augment


def left_columns_loss(logits, masks):
    return vcebench.supervised_loss(
        logits, masks, (torch.arange(masks.shape[2]) < 3).expand(1, 6, -1)
    )


@pytest.mark.parametrize(
    "loss", [vcebench.cross_entropy, vcebench.frame_dice, vcebench.pooled_dice, left_columns_loss]
)
def test_a_loss_is_what_it_would_be_without_the_ignored_pixels(loss):
    torch.manual_seed(0)
    logits, masks = torch.randn(2, 3, 6, 8, requires_grad=True), torch.randint(3, (2, 6, 8))
    masks[..., 5:] = vcebench.IGNORE
    found = loss(logits, masks)
    assert found.item() == pytest.approx(loss(logits[..., :5], masks[..., :5]).item())
    found.backward()
    assert not logits.grad[..., 5:].any()
    assert loss(logits, torch.full_like(masks, vcebench.IGNORE)) == 0


def test_scores_are_what_they_would_be_without_the_ignored_pixels():
    truth, predicted = square(value=1), square(top=10, value=1)
    expected = frame_scores(predicted[:, :24], truth[:, :24], 2)
    truth[:, 24:], predicted[:, 26:] = vcebench.IGNORE, 1
    assert frame_scores(predicted, truth, 2) == expected


def test_augmentation_moves_ignored_pixels_and_blends_none():
    torch.manual_seed(0)
    masks = torch.from_numpy(square(value=1) + square(top=18, side=6, value=255)).expand(8, -1, -1)
    frames = torch.zeros(8, 32, 32, 3, dtype=torch.uint8)
    moved = augment(frames, masks, torch.rand(8, DRAWS), Recipe())[1]
    assert moved.unique().tolist() == [0, 1, vcebench.IGNORE]
    assert (moved == vcebench.IGNORE).sum().item() == pytest.approx(8 * 36, rel=0.1)


def test_an_overlay_greys_ignored_pixels_and_traces_no_lesion_there():
    drawn = outlined(noise(0), square(value=vcebench.IGNORE))
    assert np.array_equal((abs(drawn.astype(int) - 128) <= 32)[8:18, 8:18], np.ones((10, 10, 3)))
    assert np.array_equal(drawn[:8], noise(0)[:8])
