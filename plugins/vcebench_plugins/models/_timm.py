"""Encoders from timm: at any size, from a local checkpoint, and frozen."""

import inspect
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn import functional

import vcebench
from vcebench_plugins.models._shared import EncoderDecoder


class OnTimm(EncoderDecoder):
    """A decoder on an encoder from timm, which a subclass makes with `create`."""

    def __init__(self, name: str, pretrained: bool, freeze: bool, checkpoint: Path | None) -> None:
        super().__init__()
        if checkpoint and not pretrained:
            raise vcebench.InputError("a checkpoint holds pretrained weights. Remove one option.")
        self.name, self.pretrained = name, pretrained
        self.freeze, self.checkpoint = freeze, checkpoint
        self.only_size: tuple[int, int] | None = None
        """Of the frames that the encoder takes, if it cannot adapt to others."""

    def backbone(self) -> nn.Module:
        """The part that came from timm."""
        raise NotImplementedError

    def create(self, build: Callable[..., Any], backbone_of: Callable[[Any], nn.Module]) -> Any:
        """Call `build` with timm's options. A bad name, download or file becomes a message."""
        try:
            options = self._size_options()
            if self.checkpoint:
                source = {"file": self.checkpoint, "custom_load": self.checkpoint.suffix == ".npz"}
                options["pretrained_cfg_overlay"] = source
            built = build(**options)
            if self.checkpoint:
                _require_all_loaded(backbone_of(built), backbone_of(build(**options)))
        except Exception as error:
            reason = " ".join(str(error).split())[:300]
            fix = (
                f"Check that {self.checkpoint.name} holds that encoder's weights."
                if self.checkpoint
                else "Check its name. A plain ViT needs architecture 'dpt', or the model 'vit'. "
                "Weights are downloaded from huggingface.co unless 'checkpoint:' names a file."
            )
            raise vcebench.InputError(
                f"'{self.name}' could not be built ({reason}). {fix}"
            ) from error
        if self.freeze:
            backbone_of(built).requires_grad_(False).eval()
        return built

    def train(self, mode: bool = True) -> Self:
        """A frozen encoder keeps its batch statistics too."""
        super().train(mode)
        self.backbone().train(mode and not self.freeze)
        return self

    def pretrained_parameters(self) -> Iterable[nn.Parameter]:
        """The encoder's, unless it starts from scratch."""
        return list(self.backbone().parameters()) if self.pretrained else []

    def _size_options(self) -> dict[str, Any]:
        import timm  # Takes seconds, so only when it is used.

        config = timm.models.get_pretrained_cfg(self.name) if timm.is_model(self.name) else None
        if not (config and config.fixed_input_size):
            return {}
        with torch.device("meta"):
            family = type(timm.create_model(self.name))
        accepted = {key for base in family.__mro__ for key in inspect.signature(base).parameters}
        for key, value in (("strict_img_size", False), ("dynamic_img_size", True)):
            if key in accepted:
                return {key: value}
        self.only_size = config.input_size[1:]
        return {}


def resized(images: Tensor, sides: Iterable[int]) -> Tensor:
    """Bilinear, and free where the sides are already right."""
    size = tuple(sides)
    same = images.shape[2:] == size
    return images if same else functional.interpolate(images, size, mode="bilinear")


def _require_all_loaded(first: nn.Module, second: nn.Module) -> None:
    """timm passes over weights that a file lacks. They stay random, so two builds differ there."""
    for (name, own), other in zip(first.named_parameters(), second.parameters(), strict=True):
        if not torch.equal(own, other):
            raise ValueError(f"the checkpoint lacks '{name}'")
