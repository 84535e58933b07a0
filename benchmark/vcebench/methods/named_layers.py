"""`encode` and `decode` for a model that has neither, from the names of some of its layers."""

from collections.abc import Sequence
from typing import Any

from torch import Tensor, nn

from vcebench.errors import InputError, suggest


class NamedLayers:
    """Both run the whole model: one to read the layers' outputs, and one to replace them."""

    def __init__(self, model: nn.Module, names: Sequence[str]) -> None:
        layers = {name: layer for name, layer in model.named_modules() if name}
        for name in names:
            if name not in layers:
                raise InputError(f"the model has no layer '{name}'. {suggest(name, layers)[:300]}")
        self._model, self._taps = model, [_Tap(name) for name in names]
        for tap in self._taps:
            layers[tap.name].register_forward_hook(tap)

    def encode(self, images: Tensor) -> tuple[list[Tensor], Tensor]:
        """The named layers' outputs, with the images as the context."""
        seen: list[list[Any]] = [[] for _ in self._taps]
        self._run(images, seen, [None] * len(seen))
        for tap, outputs in zip(self._taps, seen, strict=True):
            if len(outputs) != 1 or not isinstance(outputs[0], Tensor) or outputs[0].dim() != 4:
                raise InputError(
                    f"the layer '{tap.name}' must run once a pass, and give one N x C x H x W map."
                )
        return [outputs[0] for outputs in seen], images

    def decode(self, features: list[Tensor], context: Tensor) -> Any:
        """What the model returns when the named layers give these features."""
        return self._run(context, [None] * len(features), features)

    def _run(self, images: Tensor, seen: Sequence[Any], replacements: Sequence[Any]) -> Any:
        for tap, outputs, replacement in zip(self._taps, seen, replacements, strict=True):
            tap.seen, tap.replacement = outputs, replacement
        try:
            return self._model(images)
        finally:
            for tap in self._taps:
                tap.seen = tap.replacement = None


class _Tap:
    """A forward hook. It hands on copies, since the next layer may work in place."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.seen: list[Any] | None = None
        self.replacement: Tensor | None = None

    def __call__(self, layer: nn.Module, inputs: Any, output: Any) -> Any:
        if self.seen is not None:
            self.seen.append(output.clone() if isinstance(output, Tensor) else output)
        return output if self.replacement is None else self.replacement.to(output.dtype, copy=True)
