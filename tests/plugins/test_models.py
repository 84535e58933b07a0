import pytest
import timm
import torch
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import LocalEntryNotFoundError
from safetensors.torch import load_file, save_file
from torch.nn import functional

import vcebench
from vcebench_plugins.models._upsample import double
from vcebench_plugins.models.colour import Colour
from vcebench_plugins.models.dinov2 import dinov2
from vcebench_plugins.models.enet import ENet
from vcebench_plugins.models.segnet import SegNet
from vcebench_plugins.models.smp import Smp, linknet
from vcebench_plugins.models.unet import SCSE, scse_unet, unet
from vcebench_plugins.models.vit import Vit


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


@pytest.mark.parametrize(
    ("build", "repository", "layer"),
    [
        (Smp, "timm/resnet18.a1_in1k", "layer4.1.conv2.weight"),
        (dinov2, "timm/vit_small_patch14_dinov2.lvd142m", "blocks.11.mlp.fc2.weight"),
    ],
)
def test_a_pretrained_encoder_brings_its_weights_and_normalisation(build, repository, layer):
    try:
        published = load_file(hf_hub_download(repository, "model.safetensors"))
    except LocalEntryNotFoundError:  # Only the lack of a network is excused, and no fault of ours.
        pytest.skip("huggingface.co cannot be reached")
    model = build(3, 2)
    (found,) = (value for name, value in model.state_dict().items() if name.endswith(layer))
    assert torch.equal(found, published[layer])
    assert model.normalise.mean.flatten().tolist() == pytest.approx([0.485, 0.456, 0.406])
    assert 0 < len(model.pretrained_parameters()) < len(list(model.parameters()))


def test_an_unknown_encoder_is_bad_input():
    with pytest.raises(vcebench.InputError, match="'resnut' could not be built"):
        Smp(3, 2, encoder="resnut", pretrained=False)


@pytest.mark.parametrize(
    ("build", "options"),
    [
        (Smp, ("unet", "swin_tiny_patch4_window7_224")),
        (Smp, ("dpt", "vit_tiny_patch16_224")),
        (Smp, ("dpt", "vit_small_patch14_dinov2")),
        (Vit, ("vit_small_patch16_dinov3",)),
        (Vit, ("beit_base_patch16_224",)),  # It has one size only, so frames are resized for it.
    ],
)
def test_transformers_take_any_size(build, options):
    with torch.device("meta"):
        network = vcebench.Network(build(3, 2, *options, pretrained=False), 2, 32).eval()
        assert network(torch.empty(1, 3, 100, 336)).shape == (1, 2, 100, 336)


@pytest.mark.parametrize(("build", "encoder"), [(Smp, "test_resnet"), (Vit, "test_vit")])
def test_a_local_checkpoint_is_loaded_whole_or_refused_and_can_be_frozen(tmp_path, build, encoder):
    saved, path = timm.create_model(encoder).state_dict(), tmp_path / "own.safetensors"
    save_file(saved, path)
    model = build(3, 2, encoder=encoder, checkpoint=path, freeze=True).train()
    model(torch.rand(2, 3, 64, 64)).sum().backward()
    for name, value in model.backbone().state_dict().items():  # Batch statistics too.
        assert torch.equal(value, saved[name.removeprefix("model.")])
    ungraded = {weight for weight in model.parameters() if weight.grad is None}
    assert ungraded == set(model.pretrained_parameters()) != set(model.parameters())
    save_file({f"backbone.{name}": value for name, value in saved.items()}, path)
    with pytest.raises(vcebench.InputError, match=r"the checkpoint lacks.*own\.safetensors"):
        build(3, 2, encoder=encoder, checkpoint=path)
