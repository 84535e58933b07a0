"""Models from segmentation-models-pytorch."""

from pathlib import Path
from typing import Any

from torch import Tensor, nn

import vcebench
from vcebench_plugins.models._shared import Normalise
from vcebench_plugins.models._timm import OnTimm, resized


class Smp(OnTimm):
    """Any architecture of segmentation-models-pytorch, on any timm encoder."""

    def __init__(
        self,
        in_channels: int,
        classes: int,
        architecture: str = "unet",
        encoder: str = "resnet18.a1_in1k",
        pretrained: bool = True,
        freeze: bool = False,
        checkpoint: Path | None = None,
    ) -> None:
        import segmentation_models_pytorch as smp  # Takes seconds, so only when it is used.

        super().__init__(encoder.removeprefix("tu-"), pretrained, freeze, checkpoint)
        arguments = architecture, f"tu-{self.name}", pretrained or None, in_channels, classes
        # DPT's scales meet only for patches of a power of two. timm resamples the weights to fit.
        patch = {"patch_size": 16} if architecture.lower() == "dpt" and "patch14" in encoder else {}
        self.net = self.create(
            lambda **options: smp.create_model(*arguments, **patch, **options),
            lambda net: net.encoder,
        )
        self.normalise = Normalise(self.net.encoder.model.pretrained_cfg if pretrained else None)

    def backbone(self) -> nn.Module:
        encoder: nn.Module = self.net.encoder
        return encoder

    def encode(self, images: Tensor) -> tuple[list[Tensor], Any]:
        sides = images.shape[2:]
        encoded = self.net.encoder(self.normalise(resized(images, self.only_size or sides)))
        # DPT's encoder also returns prefix tokens.
        features, *tokens = encoded if isinstance(encoded, tuple) else (encoded,)
        return list(features), (tokens, sides)

    def decode(self, features: list[Tensor], context: Any) -> Tensor:
        tokens, sides = context
        return resized(self.net.segmentation_head(self.net.decoder(features, *tokens)), sides)


def linknet(in_channels: int, classes: int) -> nn.Module:
    """LinkNet on ResNet-18, with no pretraining."""
    return Smp(in_channels, classes, "linknet", "resnet18", pretrained=False)


@vcebench.hookimpl
def vcebench_models() -> list[vcebench.ModelSpec]:
    return [
        vcebench.ModelSpec(name, build, multiple=32, capturable=True, citation=citation)
        for name, build, citation in [
            ("linknet", linknet, "LinkNet: Chaurasia and Culurciello, arXiv 1707.03718"),
            ("smp", Smp, "segmentation-models-pytorch: Iakubovskii; encoders from timm: Wightman"),
        ]
    ]
