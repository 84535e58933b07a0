"""DINOv2 with a light decoder."""

from pathlib import Path
from typing import Literal

from pydantic import PositiveInt
from torch import nn

import vcebench
from vcebench_plugins.models.vit import Vit


def dinov2(
    in_channels: int,
    classes: int,
    size: Literal["small", "base", "large"] = "small",
    width: PositiveInt = 64,
    pretrained: bool = True,
    freeze: bool = False,
    checkpoint: Path | None = None,
) -> nn.Module:
    """A DINOv2 vision transformer, with a light decoder over four of its layers."""
    encoder = f"vit_{size}_patch14_dinov2.lvd142m"
    return Vit(in_channels, classes, encoder, width, pretrained, freeze, checkpoint)


@vcebench.hookimpl
def vcebench_models() -> list[vcebench.ModelSpec]:
    citation = "DINOv2: Oquab et al., arXiv 2304.07193"
    return [vcebench.ModelSpec("dinov2", dinov2, multiple=14, capturable=True, citation=citation)]
