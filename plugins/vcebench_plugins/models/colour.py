"""The floor: how far colour alone goes."""

from pydantic import PositiveInt
from torch import Tensor, nn

import vcebench
from vcebench_plugins.models._shared import EncoderDecoder, conv_norm


class Colour(EncoderDecoder):
    """Classifies each pixel from its own colour, and sees no neighbour."""

    def __init__(self, in_channels: int, classes: int, width: PositiveInt = 16) -> None:
        super().__init__()
        self.hidden = nn.Sequential(
            *conv_norm(in_channels, width, 1), nn.ReLU(), *conv_norm(width, width, 1), nn.ReLU()
        )
        self.head = nn.Conv2d(width, classes, 1)

    def encode(self, images: Tensor) -> tuple[list[Tensor], None]:
        return [self.hidden(images)], None

    def decode(self, features: list[Tensor], context: None) -> Tensor:
        logits: Tensor = self.head(features[0])
        return logits


@vcebench.hookimpl
def vcebench_models() -> list[vcebench.ModelSpec]:
    return [vcebench.ModelSpec("colour", Colour, capturable=True)]
