"""Vision transformers with a light decoder."""

from pathlib import Path
from typing import Any

import torch
from pydantic import PositiveInt
from torch import Tensor, nn
from torch.nn import functional

import vcebench
from vcebench_plugins.models._shared import Normalise, conv_norm
from vcebench_plugins.models._timm import OnTimm, resized

LEVELS = 4


class Vit(OnTimm):
    """Any vision transformer from timm, with a light decoder over four of its layers."""

    def __init__(
        self,
        in_channels: int,
        classes: int,
        encoder: str = "vit_small_patch14_dinov2.lvd142m",
        width: PositiveInt = 64,
        pretrained: bool = True,
        freeze: bool = False,
        checkpoint: Path | None = None,
    ) -> None:
        import timm  # Takes seconds, so only when it is used.

        super().__init__(encoder, pretrained, freeze, checkpoint)
        self.vit = self.create(
            lambda **options: _trunk(
                timm.create_model(encoder, pretrained, num_classes=0, **options)
            ),
            lambda vit: vit,
        )
        depth, last = len(self.vit.blocks), self.vit.feature_info[-1]
        self.layers = [depth * level // LEVELS - 1 for level in range(1, LEVELS + 1)]
        self.patch: int = last["reduction"]
        self.normalise = Normalise(self.vit.pretrained_cfg)
        self.fuse = nn.Sequential(*conv_norm(LEVELS * last["num_chs"], width, 1), nn.ReLU())
        self.refine = nn.Sequential(*conv_norm(width + in_channels, width), nn.ReLU())
        self.head = nn.Conv2d(width, classes, 1)

    def backbone(self) -> nn.Module:
        vit: nn.Module = self.vit
        return vit

    def encode(self, images: Tensor) -> tuple[list[Tensor], Tensor]:
        images = self.normalise(images)
        sides = self.only_size or [side + -side % self.patch for side in images.shape[2:]]
        options = {"indices": self.layers, "norm": True, "intermediates_only": True}
        return self.vit.forward_intermediates(resized(images, sides), **options), images

    def decode(self, features: list[Tensor], context: Tensor) -> Tensor:
        x = self.fuse(torch.cat(features, dim=1))
        x = functional.interpolate(x, scale_factor=4, mode="bilinear")
        # Patches are 14 or 16 pixels wide. The frame's own colours put the edges back.
        colours = functional.interpolate(context, x.shape[2:], mode="bilinear")
        logits = self.head(self.refine(torch.cat([x, colours.to(x.dtype)], dim=1)))
        return functional.interpolate(logits, context.shape[2:], mode="bilinear")


def _trunk(vit: Any) -> Any:
    """Without the parts that only classify, which a checkpoint need not hold."""
    if len({stage["reduction"] for stage in vit.feature_info}) > 1:
        raise ValueError("it is not a plain vision transformer, so use the model 'smp'")
    vit.prune_intermediate_layers(1, prune_head=True)
    # Positions were learned on another grid. Resampling them needs no gradient.
    if getattr(vit, "pos_embed", None) is not None:
        vit.pos_embed.requires_grad_(False)
    return vit


@vcebench.hookimpl
def vcebench_models() -> list[vcebench.ModelSpec]:
    citation = "ViT: Dosovitskiy et al., arXiv 2010.11929; encoders from timm: Wightman"
    return [vcebench.ModelSpec("vit", Vit, capturable=True, citation=citation)]
