"""E-Net, after Table 1 of its paper."""

import torch
from torch import Tensor, nn
from torch.nn import functional

import vcebench
from vcebench_plugins.models._shared import EncoderDecoder, conv_norm


def branch(
    entry: list[nn.Module], middle: list[nn.Module], width: int, dropout: float
) -> nn.Module:
    """A bottleneck's residual branch, which works at a quarter of the width."""
    inner = width // 4
    return nn.Sequential(
        *entry,
        nn.PReLU(inner),
        *middle,
        nn.PReLU(inner),
        *conv_norm(inner, width, 1),
        nn.Dropout2d(dropout),
    )


class Bottleneck(nn.Module):
    def __init__(
        self, width: int, dropout: float, dilation: int = 1, asymmetric: bool = False
    ) -> None:
        super().__init__()
        inner = width // 4
        middle = conv_norm(inner, inner, padding=dilation, dilation=dilation)
        if asymmetric:
            tall = nn.Conv2d(inner, inner, (5, 1), padding=(2, 0), bias=False)
            middle = [tall, *conv_norm(inner, inner, (1, 5), padding=(0, 2))]
        self.branch = branch(conv_norm(width, inner, 1), middle, width, dropout)
        self.activation = nn.PReLU(width)

    def forward(self, x: Tensor) -> Tensor:
        activated: Tensor = self.activation(x + self.branch(x))
        return activated


class Downsample(nn.Module):
    def __init__(self, inputs: int, width: int, dropout: float) -> None:
        super().__init__()
        inner = width // 4
        entry = conv_norm(inputs, inner, 2, stride=2)
        self.branch = branch(entry, conv_norm(inner, inner), width, dropout)
        self.activation = nn.PReLU(width)
        self.added = width - inputs

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        pooled, indices = functional.max_pool2d(x, 2, return_indices=True)
        widened = functional.pad(pooled, (0, 0, 0, 0, 0, self.added))
        return self.activation(self.branch(x) + widened), indices


class Upsample(nn.Module):
    def __init__(self, inputs: int, width: int, dropout: float) -> None:
        super().__init__()
        inner = width // 4
        double = nn.ConvTranspose2d(inner, inner, 3, 2, padding=1, output_padding=1, bias=False)
        middle = [double, nn.BatchNorm2d(inner)]
        self.branch = branch(conv_norm(inputs, inner, 1), middle, width, dropout)
        self.narrow = nn.Sequential(*conv_norm(inputs, width, 1))
        self.activation = nn.PReLU(width)

    def forward(self, x: Tensor, indices: Tensor) -> Tensor:
        unpooled = functional.max_unpool2d(self.narrow(x), indices, (2, 2))
        activated: Tensor = self.activation(self.branch(x) + unpooled)
        return activated


def context_stage() -> list[nn.Module]:
    """Regular, dilated 2, asymmetric, dilated 4; then the same with 8 and 16."""
    return [
        block
        for dilation in (2, 8)
        for block in (
            Bottleneck(128, 0.1),
            Bottleneck(128, 0.1, dilation),
            Bottleneck(128, 0.1, asymmetric=True),
            Bottleneck(128, 0.1, 2 * dilation),
        )
    ]


class ENet(EncoderDecoder):
    """E-Net in full: a small network of bottlenecks, built for speed."""

    def __init__(self, in_channels: int, classes: int) -> None:
        super().__init__()
        self.initial = nn.Conv2d(in_channels, 16 - in_channels, 3, 2, padding=1, bias=False)
        self.initial_norm = nn.Sequential(nn.BatchNorm2d(16), nn.PReLU(16))
        self.down1 = Downsample(16, 64, 0.01)
        self.stage1 = nn.Sequential(*(Bottleneck(64, 0.01) for _ in range(4)))
        self.down2 = Downsample(64, 128, 0.1)
        self.stages2and3 = nn.Sequential(*context_stage(), *context_stage())
        self.up4 = Upsample(128, 64, 0.1)
        self.stage4 = nn.Sequential(Bottleneck(64, 0.1), Bottleneck(64, 0.1))
        self.up5 = Upsample(64, 16, 0.1)
        self.stage5 = nn.Sequential(Bottleneck(16, 0.1), nn.ConvTranspose2d(16, classes, 2, 2))

    def encode(self, images: Tensor) -> tuple[list[Tensor], list[Tensor]]:
        x = self.initial(images)
        x = torch.cat([x, functional.max_pool2d(images, 2).to(x.dtype)], dim=1)
        x, fine = self.down1(self.initial_norm(x))
        x, coarse = self.down2(self.stage1(x))
        return [self.stages2and3(x)], [fine, coarse]

    def decode(self, features: list[Tensor], context: list[Tensor]) -> Tensor:
        fine, coarse = context
        logits: Tensor = self.stage5(self.up5(self.stage4(self.up4(features[0], coarse)), fine))
        return logits


@vcebench.hookimpl
def vcebench_models() -> list[vcebench.ModelSpec]:
    citation = "E-Net: Paszke et al., arXiv 1606.02147"
    return [vcebench.ModelSpec("enet", ENet, multiple=8, capturable=True, citation=citation)]
