"""Parts that several models use."""

from typing import Any

import torch
from torch import Tensor, nn


class EncoderDecoder(nn.Module):
    """A network whose features a strategy may perturb."""

    def encode(self, images: Tensor) -> tuple[list[Tensor], Any]:
        raise NotImplementedError

    def decode(self, features: list[Tensor], context: Any) -> Tensor:
        raise NotImplementedError

    def forward(self, images: Tensor) -> Tensor:
        return self.decode(*self.encode(images))


class Normalise(nn.Module):
    """Its statistics are buffers, so they travel with the weights."""

    mean: Tensor
    std: Tensor

    def __init__(self, config: dict[str, Any] | None) -> None:
        super().__init__()
        for name, plain in (("mean", 0.0), ("std", 1.0)):
            values = config[name] if config else [plain] * 3
            self.register_buffer(name, torch.tensor(values).reshape(3, 1, 1))

    def forward(self, images: Tensor) -> Tensor:
        return (images - self.mean) / self.std


def conv_norm(
    inputs: int, outputs: int, kernel: int | tuple[int, int] = 3, **more: Any
) -> list[nn.Module]:
    more.setdefault("padding", 1 if kernel == 3 else 0)
    return [nn.Conv2d(inputs, outputs, kernel, bias=False, **more), nn.BatchNorm2d(outputs)]
