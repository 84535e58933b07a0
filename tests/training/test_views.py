"""Strong views keep the colour of blood, and blur in proportion to the frame."""

import pytest
import torch

import vcebench


def test_by_default_red_stays_red():
    torch.manual_seed(0)
    blood = torch.tensor([0.6, 0.2, 0.2]).reshape(1, 3, 1, 1).expand(200, 3, 4, 4)
    red, green, blue = vcebench.strong_view(blood).unbind(dim=1)
    assert torch.allclose(green, blue)
    assert (red - green).min() > 0.4 * 0.75**3
    red, green, blue = vcebench.strong_view(blood, 0.5, 0.25, 0.2).unbind(dim=1)
    assert (red == green).any()
    assert (green - blue).max() > 0.2


@pytest.mark.parametrize(
    ("side", "blur_sigma", "widest"), [(128, None, 1), (256, None, 2), (512, None, 4), (32, 2, 2)]
)
def test_blur_is_the_references_at_256_px_and_scales_with_the_frame(
    monkeypatch, side, blur_sigma, widest
):
    monkeypatch.setattr(torch, "rand", lambda *shape, **_: torch.full(shape, 1 - 1e-6))
    dot, middle = torch.zeros(1, 3, side, side), side // 2
    dot[..., middle, middle] = 1
    row = vcebench.strong_view(dot, blur=1, blur_sigma=blur_sigma)[0, 0].sum(dim=0)
    assert row.sum() == pytest.approx(1, abs=1e-4)
    assert (row[middle + widest] / row[middle]).log() == pytest.approx(-0.5, abs=1e-3)
