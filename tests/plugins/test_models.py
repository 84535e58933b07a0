import pytest
import torch
from torch.nn import functional

import vcebench
from vcebench_plugins.models._upsample import double
from vcebench_plugins.models.colour import Colour
from vcebench_plugins.models.enet import ENet
from vcebench_plugins.models.segnet import SegNet
from vcebench_plugins.models.smp import Smp, linknet
from vcebench_plugins.models.unet import SCSE, scse_unet, unet


@pytest.mark.parametrize(
    ("build", "classes", "millions"),
    # The sizes usually quoted from the models' papers, and that of SSL4MIS's U-Net.
    [(ENet, 19, 0.37), (SegNet, 19, 29.46), (linknet, 19, 11.5), (unet, 2, 1.81)],
)
def test_models_have_their_published_sizes(build, classes, millions):
    count = sum(weight.numel() for weight in build(3, classes).parameters())
    assert count / 1e6 == pytest.approx(millions, rel=0.02)


def test_scse_is_the_sum_of_two_gated_maps_after_all_nine_stages():
    block, x = SCSE(6), torch.randn(2, 6, 5, 7)
    by_channel = block.channel(x.mean(dim=(2, 3))).sigmoid()[..., None, None]
    torch.testing.assert_close(block(x), x * block.spatial(x).sigmoid() + x * by_channel)
    assert sum(isinstance(module, SCSE) for module in scse_unet(3, 2).modules()) == 9


@pytest.mark.parametrize("sides", [(1, 1), (3, 5)])
def test_doubling_has_torchs_own_values_and_gradient(sides):
    x = torch.randn(2, 3, *sides, requires_grad=True)
    ours, theirs = double(x), functional.interpolate(x, scale_factor=2, mode="bilinear")
    seed = torch.randn_like(ours)
    torch.testing.assert_close(
        (ours, torch.autograd.grad(ours, x, seed)), (theirs, torch.autograd.grad(theirs, x, seed))
    )


def test_colour_sees_no_neighbour():
    model, images = Colour(3, 2).eval(), torch.rand(1, 3, 4, 4)
    torch.testing.assert_close(model(images)[..., :1, :1], model(images[..., :1, :1]))


@pytest.mark.parametrize("architecture", ["fpn", "deeplabv3plus", "segformer"])
def test_smp_takes_other_architectures_at_the_papers_size(architecture):
    network = vcebench.Network(
        Smp(3, 2, architecture, "mobilenetv3_small_050", False), 2, 32
    ).eval()
    assert network(torch.rand(1, 3, 336, 336)).shape == (1, 2, 336, 336)


def test_a_pretrained_encoder_brings_its_normalisation():
    try:
        model = Smp(3, 2)
    except vcebench.InputError as error:
        pytest.skip(f"the weights could not be fetched: {error}")
    assert model.normalise.mean.flatten().tolist() == pytest.approx([0.485, 0.456, 0.406])
    assert 0 < len(model.pretrained_parameters()) < len(list(model.parameters()))


def test_an_unknown_encoder_is_bad_input():
    with pytest.raises(vcebench.InputError, match="'unet on resnut' could not be built"):
        Smp(3, 2, encoder="resnut", pretrained=False)
