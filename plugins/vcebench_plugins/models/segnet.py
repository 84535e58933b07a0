"""SegNet: VGG-16's thirteen convolutions, mirrored, upsampling by pooling indices."""

from itertools import pairwise

from torch import Tensor, nn
from torch.nn import functional

import vcebench
from vcebench_plugins.models._shared import EncoderDecoder, conv_norm

VGG16 = ((64, 64), (128, 128), (256, 256, 256), (512, 512, 512), (512, 512, 512))


def stage(*widths: int) -> nn.Sequential:
    layers = ([*conv_norm(*pair), nn.ReLU(inplace=True)] for pair in pairwise(widths))
    return nn.Sequential(*(module for layer in layers for module in layer))


class SegNet(EncoderDecoder):
    """SegNet in full, with VGG-16's shape and no pretraining."""

    def __init__(self, in_channels: int, classes: int) -> None:
        super().__init__()
        inputs = [in_channels] + [widths[-1] for widths in VGG16[:-1]]
        stages = [(first, *widths) for first, widths in zip(inputs, VGG16, strict=True)]
        self.down = nn.ModuleList(stage(*widths) for widths in stages)
        self.up = nn.ModuleList(stage(*widths[::-1]) for widths in stages[:0:-1])
        self.up.append(nn.Sequential(stage(64, 64), nn.Conv2d(64, classes, 3, padding=1)))

    def encode(self, images: Tensor) -> tuple[list[Tensor], list[Tensor]]:
        x, indices = images, []
        for down in self.down:
            x, chosen = functional.max_pool2d(down(x), 2, return_indices=True)
            indices.append(chosen)
        return [x], indices

    def decode(self, features: list[Tensor], context: list[Tensor]) -> Tensor:
        (x,) = features
        for up, indices in zip(self.up, context[::-1], strict=True):
            x = up(functional.max_unpool2d(x, indices, (2, 2)))
        return x


@vcebench.hookimpl
def vcebench_models() -> list[vcebench.ModelSpec]:
    citation = "SegNet: Badrinarayanan et al., arXiv 1511.00561"
    return [vcebench.ModelSpec("segnet", SegNet, multiple=32, capturable=True, citation=citation)]
