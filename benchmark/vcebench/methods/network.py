"""A model plugin as strategies see it: any size in, float32 logits out."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.modules.batchnorm import _BatchNorm

from vcebench.errors import InputError
from vcebench.methods.named_layers import NamedLayers
from vcebench.methods.outputs import main_and_further
from vcebench.methods.supervision import note_further_outputs


class Network(nn.Module):
    """A model as strategies see it: N x 3 x H x W in [0, 1] to float32 N x classes x H x W logits.

    It pads frames to `multiple` and crops the logits back, and picks the main output from whatever
    `model` returns. Strategies get theirs from `Setup.new_network`.
    """

    def __init__(
        self, model: nn.Module, classes: int, multiple: int = 1, perturb: Sequence[str] = ()
    ) -> None:
        super().__init__()
        self.model: Any = model
        self.classes = classes
        self.multiple = multiple
        self.layout = torch.contiguous_format
        self._named_layers = NamedLayers(model, perturb) if perturb else None

    def forward(self, images: Tensor) -> Tensor:
        """The logits, background first, for frames of any size."""
        return self._logits(self.model(self._padded(images)), *images.shape[2:])

    def encode(self, images: Tensor) -> tuple[list[Tensor], Any]:
        """Feature maps that a strategy may perturb, and a context to hand back unchanged."""
        features, context = (self._named_layers or self.model).encode(self._padded(images))
        return list(features), (context, *images.shape[2:])

    def decode(self, features: list[Tensor], context: Any) -> Tensor:
        """The logits for what `encode` gave. The features may change, but not their shapes."""
        returned = (self._named_layers or self.model).decode(features, context[0])
        return self._logits(returned, *context[1:])

    def require_features(self) -> None:
        """Call this in a strategy's constructor, so that a suite is refused before it trains."""
        halves = self._named_layers or self.model
        if not (hasattr(halves, "encode") and hasattr(halves, "decode")):
            raise InputError(
                "the strategy perturbs features, but the model has no encode/decode. "
                "Add them, or name the layers to perturb in ModelSpec(perturb=[...])."
            )

    def pretrained_parameters(self) -> list[nn.Parameter]:
        """The weights that the model says are pretrained."""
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

    def _logits(self, returned: Any, height: int, width: int) -> Tensor:
        sides = height + -height % self.multiple, width + -width % self.multiple
        main, further = main_and_further(returned, self.classes)
        if main.shape[2:] != sides:
            raise InputError(
                f"The model turns sides of {sides} into {tuple(main.shape[2:])}. If they must "
                "divide by some number, say so in ModelSpec(multiple=...)."
            )
        # Losses reduce over pixels, which is slow when two channels are interleaved.
        logits = main[..., :height, :width].contiguous().float()
        if further and logits.requires_grad:
            grown = (functional.interpolate(x.float(), sides, mode="bilinear") for x in further)
            note_further_outputs(logits, [x[..., :height, :width].contiguous() for x in grown])
        return logits
