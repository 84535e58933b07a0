"""The paper's U-Net, with and without scSE blocks."""

from itertools import pairwise

import torch
from pydantic import PositiveInt
from torch import Tensor, nn
from torch.nn import functional

import vcebench
from vcebench_plugins.models._shared import EncoderDecoder, conv_norm
from vcebench_plugins.models._upsample import double

ENCODER_DROPOUT = (0.05, 0.1, 0.2, 0.3, 0.5)


class SCSE(nn.Module):
    """Concurrent spatial and channel squeeze and excitation."""

    def __init__(self, width: int) -> None:
        super().__init__()
        # The usual reduction of 16 leaves one hidden unit at width 16, which is often dead.
        hidden = max(1, width // 2)
        self.spatial = nn.Conv2d(width, 1, 1)
        self.channel = nn.Sequential(nn.Linear(width, hidden), nn.ReLU(), nn.Linear(hidden, width))

    def forward(self, features: Tensor) -> Tensor:
        # Channels go last and sums go a row at a time, forwards and backwards. That is the order
        # in memory; summing whole planes is several times slower on a CPU.
        pixels = features.permute(0, 2, 3, 1)
        height, width = pixels.shape[1:3]
        channel = self.channel((pixels.sum(dim=1) / height).mean(dim=1)).sigmoid()
        one_row = channel[:, None, None].expand(-1, 1, width, -1).contiguous()
        spatial: Tensor = self.spatial(features).sigmoid().permute(0, 2, 3, 1)
        gated: Tensor = pixels * (spatial + one_row)
        return gated.permute(0, 3, 1, 2)


def stage(inputs: int, outputs: int, dropout: float, scse: bool) -> nn.Sequential:
    return nn.Sequential(
        *conv_norm(inputs, outputs),
        nn.LeakyReLU(inplace=True),
        nn.Dropout(dropout),
        *conv_norm(outputs, outputs),
        nn.LeakyReLU(inplace=True),
        SCSE(outputs) if scse else nn.Identity(),
    )


class UNet(EncoderDecoder):
    def __init__(self, in_channels: int, classes: int, width: int, scse: bool) -> None:
        super().__init__()
        widths = [width * 2**level for level in range(len(ENCODER_DROPOUT))]
        downward = zip(pairwise([in_channels, *widths]), ENCODER_DROPOUT, strict=True)
        self.down = nn.ModuleList(stage(*pair, dropout, scse) for pair, dropout in downward)
        self.narrow = nn.ModuleList(nn.Conv2d(2 * w, w, 1) for w in widths[-2::-1])
        self.up = nn.ModuleList(stage(2 * w, w, 0.0, scse) for w in widths[-2::-1])
        self.head = nn.Conv2d(width, classes, 3, padding=1)

    def encode(self, images: Tensor) -> tuple[list[Tensor], None]:
        features: list[Tensor] = []
        for down in self.down:
            features.append(down(functional.max_pool2d(features[-1], 2) if features else images))
        return features, None

    def decode(self, features: list[Tensor], context: None) -> Tensor:
        x = features[-1]
        for narrow, up, skip in zip(self.narrow, self.up, features[-2::-1], strict=True):
            x = up(torch.cat([skip, double(narrow(x))], dim=1))
        logits: Tensor = self.head(x)
        return logits


def unet(in_channels: int, classes: int, width: PositiveInt = 16) -> nn.Module:
    """A five-stage U-Net."""
    return UNet(in_channels, classes, width, scse=False)


def scse_unet(in_channels: int, classes: int, width: PositiveInt = 16) -> nn.Module:
    """The paper's model: U-Net with an scSE block after every stage."""
    return UNet(in_channels, classes, width, scse=True)


@vcebench.hookimpl
def vcebench_models() -> list[vcebench.ModelSpec]:
    return [
        vcebench.ModelSpec(name, build, multiple=16, capturable=True, citation=citation)
        for name, build, citation in [
            ("unet", unet, "U-Net: Ronneberger et al., arXiv 1505.04597"),
            ("scse-unet", scse_unet, "scSE U-Net: Li et al., arXiv 2308.02869"),
        ]
    ]
