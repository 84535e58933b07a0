import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

import vcebench
from vcebench.methods.colour import jitter, turn_hue
from vcebench.suite.settings import Recipe
from vcebench.training.augment import DRAWS, augment
from vcebench.training.sampling import BLOCK_STEPS, draw_block


def logits(*frames):
    """Two classes, from each frame's row of foreground probabilities."""
    foreground = torch.tensor(frames)[:, None, None]
    return torch.cat([1 - foreground, foreground], dim=1).log()


def test_losses_by_hand():
    predicted, masks = logits([0.8, 0.4], [0.1, 0.3]), torch.tensor([[[1, 0]], [[0, 0]]])
    entropy = -math.log(0.8 * 0.6 * 0.9 * 0.7) / 4
    assert vcebench.cross_entropy(predicted, masks) == pytest.approx(entropy)
    assert vcebench.frame_dice(predicted, masks) == pytest.approx(
        1 - 1.6 / 2.2
    )  # One frame has any.
    assert vcebench.supervised_loss(predicted, masks) == pytest.approx(
        (entropy + 1 - 1.6 / 2.2) / 2
    )
    assert vcebench.pooled_dice(predicted, masks) == pytest.approx(
        1 - (1.6 / 1.9 + 4.4 / 4.7) / 2, abs=1e-5
    )


def test_masked_losses_by_hand():
    predicted, masks, keep = (
        logits([0.8, 0.4]),
        torch.tensor([[[1, 0]]]),
        torch.tensor([[[True, False]]]),
    )
    assert vcebench.cross_entropy(predicted, masks, keep) == pytest.approx(-math.log(0.8) / 2)
    assert vcebench.frame_dice(predicted, masks, keep) == pytest.approx(1 - 1.6 / 1.8)
    assert vcebench.pooled_dice(predicted, masks, keep) == pytest.approx(
        1 - 1.6 / 1.64 / 2, abs=1e-3
    )
    for loss in (vcebench.cross_entropy, vcebench.frame_dice, vcebench.pooled_dice):
        assert loss(predicted, masks, keep & False) == 0


def test_schedules_by_hand():
    ramp = vcebench.ramp(torch.tensor([0, 0.2, 0.4, 0.9]), 0.4)
    assert ramp.tolist() == pytest.approx([math.exp(-5), math.exp(-1.25), 1, 1])
    steps = torch.tensor([0.0, 9, 500])
    assert vcebench.ema_decay(steps, 3000).tolist() == pytest.approx([0, 0.9, 0.99])
    assert vcebench.ema_decay(steps, 600).tolist() == pytest.approx([0, 0.9, 0.95])
    assert vcebench.ema_decay(steps, 10).tolist() == [0, 0, 0]
    assert vcebench.Strategy().lr_factor(torch.tensor(0.75)) == pytest.approx(0.25**0.9)


def test_the_teacher_averages_weights_and_buffers_and_stays_in_eval_mode():
    student = vcebench.Network(nn.BatchNorm2d(3), classes=3)
    teacher = vcebench.Teacher(student)
    nn.Sequential(teacher).train()
    student.model.weight.data.fill_(3)
    student.model.running_mean.fill_(10)
    teacher.update(student, torch.tensor(0.9))
    own = teacher.network.model
    assert (own.weight[0].item(), own.running_mean[0].item()) == pytest.approx((1.2, 1.0))
    assert not teacher(torch.rand(2, 3, 4, 4), stochastic=True).requires_grad
    assert not own.training


@given(st.integers(1, 700), st.integers(1, 9), st.integers(0, 99))
def test_each_pass_uses_each_frame_once_across_blocks(frames, batch, seed):
    rows = 3 * np.arange(frames)
    used = np.concatenate(
        [draw_block(rows, batch, seed, 0, block)[0].ravel() for block in range(3)]
    )
    passes = used[: len(used) // frames * frames].reshape(-1, frames)
    assert len(used) == 3 * BLOCK_STEPS * batch
    assert (np.sort(passes) == rows).all()


def test_streams_and_seeds_draw_independently():
    drawn = [draw_block(np.arange(99), 4, seed, stream, 0) for seed in (0, 1) for stream in (0, 1)]
    assert (
        len({rows.tobytes() for rows, _ in drawn})
        == len({draws.tobytes() for _, draws in drawn})
        == 4
    )


def test_flips_and_turns_give_all_eight_symmetries_within_one_batch():
    mask = torch.arange(16, dtype=torch.uint8).reshape(4, 4)
    frames, draws = (
        mask[None, ..., None].repeat(200, 1, 1, 3),
        torch.rand(200, DRAWS, generator=torch.manual_seed(0)),
    )
    images, masks = augment(frames, frames[..., 0], draws, Recipe(rotation=0))
    expected = {tuple(m.rot90(k).flatten().tolist()) for m in (mask, mask.T) for k in range(4)}
    assert {tuple(m.flatten().tolist()) for m in masks} == expected
    assert torch.allclose(255 * images[:, 0], masks.float(), atol=1e-3)


@given(st.integers(0, 999), st.floats(1, 2))
def test_masks_move_with_their_images_and_gain_no_new_class(seed, zoom):
    masks = torch.zeros(4, 32, 32, dtype=torch.uint8)
    masks[:, 6:20, 10:18] = 2
    draws = torch.rand(4, DRAWS, generator=torch.manual_seed(seed))
    images, moved = augment(
        127 * masks[..., None].repeat(1, 1, 1, 3), masks, draws, Recipe(zoom=zoom)
    )
    assert set(moved.unique().tolist()) == {0, 2}
    assert (images[:, 0][moved == 2] > 0.24).all()
    assert (images[:, 0][moved == 0] < 0.76).all()


def test_cutmix_boxes_have_the_stated_areas():
    torch.manual_seed(0)
    areas = vcebench.cutmix_box(torch.empty(400, 1, 100, 100)).float().mean(dim=(1, 2))
    assert (areas > 0).float().mean() == pytest.approx(0.5, abs=0.08)
    assert (areas[areas > 0].min(), areas.max()) == pytest.approx((0.02, 0.4), abs=0.015)


def test_beta_has_its_variance_and_noise_is_clipped():
    torch.manual_seed(0)
    assert vcebench.beta(torch.empty(20_000), 0.2).var() == pytest.approx(1 / (4 * 1.4), rel=0.03)
    assert vcebench.add_noise(torch.zeros(999)).abs().max() == pytest.approx(0.2)


def test_colour_changes_by_hand():
    red = torch.tensor([0.5, 0, 0]).reshape(1, 3, 1, 1)
    assert turn_hue(red, torch.tensor([1 / 3])).flatten().tolist() == pytest.approx(
        [0, 0.5, 0], abs=1e-6
    )
    brighter_and_grey = jitter(red, torch.tensor([[0.2], [0.0], [-1.0]]))
    assert brighter_and_grey.flatten().tolist() == pytest.approx([0.299 * 0.6] * 3)


def test_a_strong_view_changes_frames_but_moves_no_pixel():
    torch.manual_seed(0)
    images = torch.zeros(50, 3, 15, 15)
    images[:, 0, 4, 9] = 1
    views = vcebench.strong_view(images, hue=0.25, blur_sigma=2)
    assert (views.sum(dim=1).flatten(1).argmax(dim=1) == 4 * 15 + 9).all()
    assert len(views.flatten(1).unique(dim=0)) > 35
