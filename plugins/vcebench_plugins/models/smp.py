"""Models from segmentation-models-pytorch."""

from collections.abc import Iterable

from torch import Tensor, nn

import vcebench
from vcebench_plugins.models._shared import EncoderDecoder, Normalise, fetching


class Smp(EncoderDecoder):
    """Any architecture of segmentation-models-pytorch, on any timm encoder."""

    def __init__(
        self,
        in_channels: int,
        classes: int,
        architecture: str = "unet",
        encoder: str = "resnet18.a1_in1k",
        pretrained: bool = True,
    ) -> None:
        import segmentation_models_pytorch as smp  # Takes seconds, so only when it is used.

        super().__init__()
        name = f"tu-{encoder.removeprefix('tu-')}"
        weights = pretrained or None
        self.pretrained = pretrained
        self.net = fetching(
            f"{architecture} on {encoder}",
            lambda: smp.create_model(architecture, name, weights, in_channels, classes),
        )
        self.normalise = Normalise(self.net.encoder.model.pretrained_cfg if pretrained else None)

    def encode(self, images: Tensor) -> tuple[list[Tensor], list[list[Tensor]]]:
        encoded = self.net.encoder(self.normalise(images))
        # DPT's encoder also returns prefix tokens.
        features, *tokens = encoded if isinstance(encoded, tuple) else (encoded,)
        return list(features), tokens

    def decode(self, features: list[Tensor], context: list[list[Tensor]]) -> Tensor:
        logits: Tensor = self.net.segmentation_head(self.net.decoder(features, *context))
        return logits

    def pretrained_parameters(self) -> Iterable[nn.Parameter]:
        return list(self.net.encoder.parameters()) if self.pretrained else []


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
