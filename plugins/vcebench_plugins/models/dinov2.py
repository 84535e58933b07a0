"""DINOv2 with a light decoder."""

from collections.abc import Iterable
from typing import Literal

import torch
from pydantic import PositiveInt
from torch import Tensor, nn
from torch.nn import functional

import vcebench
from vcebench_plugins.models._shared import EncoderDecoder, Normalise, conv_norm, fetching

LEVELS = 4


class Dinov2(EncoderDecoder):
    """A DINOv2 vision transformer, with a light decoder over four of its layers."""

    def __init__(
        self,
        in_channels: int,
        classes: int,
        size: Literal["small", "base", "large"] = "small",
        width: PositiveInt = 64,
        pretrained: bool = True,
    ) -> None:
        import timm  # Takes seconds, so only when it is used.

        super().__init__()
        name = f"vit_{size}_patch14_dinov2.lvd142m"
        self.pretrained = pretrained
        self.vit = fetching(
            name, lambda: timm.create_model(name, pretrained, dynamic_img_size=True)
        )
        # The positions were learned on a 37 x 37 grid. Resampling them needs no gradient.
        self.vit.pos_embed.requires_grad_(False)
        depth = len(self.vit.blocks)
        self.layers = [depth * level // LEVELS - 1 for level in range(1, LEVELS + 1)]
        self.normalise = Normalise(self.vit.pretrained_cfg)
        self.fuse = nn.Sequential(*conv_norm(LEVELS * self.vit.embed_dim, width, 1), nn.ReLU())
        self.refine = nn.Sequential(*conv_norm(width + in_channels, width), nn.ReLU())
        self.head = nn.Conv2d(width, classes, 1)

    def encode(self, images: Tensor) -> tuple[list[Tensor], Tensor]:
        images = self.normalise(images)
        options = {"indices": self.layers, "norm": True, "intermediates_only": True}
        return self.vit.forward_intermediates(images, **options), images

    def decode(self, features: list[Tensor], context: Tensor) -> Tensor:
        x = self.fuse(torch.cat(features, dim=1))
        x = functional.interpolate(x, scale_factor=4, mode="bilinear")
        # Patches are 14 pixels wide. The frame's own colours put the edges back.
        colours = functional.interpolate(context, x.shape[2:], mode="bilinear")
        logits = self.head(self.refine(torch.cat([x, colours.to(x.dtype)], dim=1)))
        return functional.interpolate(logits, context.shape[2:], mode="bilinear")

    def pretrained_parameters(self) -> Iterable[nn.Parameter]:
        return list(self.vit.parameters()) if self.pretrained else []


@vcebench.hookimpl
def vcebench_models() -> list[vcebench.ModelSpec]:
    citation = "DINOv2: Oquab et al., arXiv 2304.07193"
    return [vcebench.ModelSpec("dinov2", Dinov2, multiple=14, capturable=True, citation=citation)]
