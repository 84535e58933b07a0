"""A model plugin as strategies see it: any size in, float32 logits out."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.modules.batchnorm import _BatchNorm

from vcebench.errors import InputError


class Network(nn.Module):
    def __init__(self, model: nn.Module, classes: int, multiple: int = 1) -> None:
        super().__init__()
        self.model: Any = model
        self.classes = classes
        self.multiple = multiple
        self.layout = torch.contiguous_format

    def forward(self, images: Tensor) -> Tensor:
        return self._cropped(self.model(self._padded(images)), *images.shape[2:])

    def encode(self, images: Tensor) -> tuple[list[Tensor], Any]:
        """Feature maps that a strategy may perturb, and a context to hand back unchanged."""
        features, context = self.model.encode(self._padded(images))
        return list(features), (context, *images.shape[2:])

    def decode(self, features: list[Tensor], context: Any) -> Tensor:
        return self._cropped(self.model.decode(features, context[0]), *context[1:])

    def require_features(self) -> None:
        """Call this in a strategy's constructor, so that a suite is refused before it trains."""
        if not (hasattr(self.model, "encode") and hasattr(self.model, "decode")):
            raise InputError("the strategy perturbs features, but the model has no encode/decode.")

    def pretrained_parameters(self) -> list[nn.Parameter]:
        return list(getattr(self.model, "pretrained_parameters", list)())

    @contextmanager
    def mode(self, *, training: bool) -> Iterator[None]:
        """Switch dropout and batch statistics for a moment."""
        before = self.training
        self.train(training)
        try:
            yield
        finally:
            self.train(before)

    @contextmanager
    def statistics_kept(self) -> Iterator[None]:
        """Keep perturbed passes out of batch norm's running statistics, which scoring uses."""
        norms = [m for m in self.modules() if isinstance(m, _BatchNorm) and m.track_running_stats]
        for norm in norms:
            norm.track_running_stats = False
        try:
            yield
        finally:
            for norm in norms:
                norm.track_running_stats = True

    def _padded(self, images: Tensor) -> Tensor:
        height, width = images.shape[2:]
        if height % self.multiple or width % self.multiple:
            images = functional.pad(images, (0, -width % self.multiple, 0, -height % self.multiple))
        return images.contiguous(memory_format=self.layout)

    def _cropped(self, logits: Tensor, height: int, width: int) -> Tensor:
        sides = height + -height % self.multiple, width + -width % self.multiple
        if not isinstance(logits, Tensor):
            raise InputError(f"The model must return one tensor, not a {type(logits).__name__}.")
        if logits.shape[1] != self.classes:
            raise InputError(
                f"The model was built for classes={self.classes}, background included, but returns "
                f"{logits.shape[1]} channels."
            )
        if logits.shape[2:] != sides:
            raise InputError(
                f"The model turns sides of {sides} into {tuple(logits.shape[2:])}. If they must "
                "divide by some number, say so in ModelSpec(multiple=...)."
            )
        # Losses reduce over pixels, which is slow when two channels are interleaved.
        return logits[..., :height, :width].contiguous().float()
