"""Ignored pixels leave every loss and every metric."""

import pytest
import torch

import vcebench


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
