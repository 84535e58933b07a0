"""How a suite's loss, and a model's further outputs, reach a strategy that knows of neither.

The harness makes a `Supervision` current while a strategy computes its loss. `supervised_loss` then
answers with the suite's loss, on every output of the pass that its logits came from.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor

from vcebench.media.classes import IGNORE
from vcebench.methods.losses import cross_entropy, frame_dice

Loss = Callable[[Tensor, Tensor], Tensor]
_FURTHER_WEIGHT = 0.5
_current: list["Supervision"] = []


def supervised_loss(logits: Tensor, masks: Tensor, keep: Tensor | None = None) -> Tensor:
    """The suite's `train.loss`, which by default is (cross-entropy + soft Dice) / 2.

    `logits` are a network's, or a slice of their frames. If the model has further outputs, half of
    their mean loss is added. `keep` is an N x H x W mask of the only pixels that count.
    """
    if not _current or _current[-1].is_inside:
        return _default_loss(logits, masks, keep)
    return _current[-1].loss_of(logits, masks, keep)


def note_further_outputs(logits: Tensor, further: list[Tensor]) -> None:
    """Remember which outputs came with these logits, until the step's loss is known."""
    if _current:
        _current[-1].passes.append((logits, further))
        _current[-1].saw_further = True


class Supervision:
    """One training's supervised loss, and whether its strategy has made use of it."""

    def __init__(self, loss: Loss | None = None) -> None:
        self.loss = loss
        self.passes: list[tuple[Tensor, list[Tensor]]] = []
        self.is_inside = self.was_used = self.saw_further = self.used_further = False

    @contextmanager
    def current(self) -> Iterator[None]:
        """Answer the calls of `supervised_loss` meanwhile."""
        _current.append(self)
        try:
            yield
        finally:
            _current.pop()
            self.passes.clear()
            self.is_inside = False

    def loss_of(self, logits: Tensor, masks: Tensor, keep: Tensor | None) -> Tensor:
        """See `supervised_loss`."""
        self.was_used = self.is_inside = True  # A plugin's loss may build on the default.
        main, *further = (self._of_one(each, masks, keep) for each in self.outputs(logits))
        self.is_inside = False
        return main + _FURTHER_WEIGHT * torch.stack(further).mean() if further else main

    def unreached(self) -> str:
        """What the steps so far have silently left out, and how to mend that; or nothing."""
        if self.loss is not None and not self.was_used:
            return (
                "train.loss would have no effect, since the strategy never calls "
                "vcebench.supervised_loss. Call that on its labelled frames, or remove train.loss."
            )
        if self.saw_further and not self.used_further:
            return (
                "the model's further outputs would never be trained. The strategy must give "
                "vcebench.supervised_loss the network's own logits, or a slice of their frames."
            )
        return ""

    def _of_one(self, logits: Tensor, masks: Tensor, keep: Tensor | None) -> Tensor:
        if self.loss is None:
            return _default_loss(logits, masks, keep)
        return self.loss(logits, masks if keep is None else masks.where(keep, IGNORE))

    def outputs(self, logits: Tensor) -> list[Tensor]:
        """These logits, and the model's further outputs for the same frames."""
        # A slice shares its memory with the whole, and starts where its first frame does.
        for whole, further in self.passes:
            same_frames = logits.shape[1:] == whole.shape[1:] and logits.stride() == whole.stride()
            if same_frames and logits.untyped_storage() is whole.untyped_storage():
                first = int(logits.storage_offset() - whole.storage_offset()) // whole.stride(0)
                self.used_further = True
                return [logits, *(each[first : first + len(logits)] for each in further)]
        return [logits]


def _default_loss(logits: Tensor, masks: Tensor, keep: Tensor | None) -> Tensor:
    """Dice per frame, since pooled Dice would let large bleeds drown small ones."""
    entropy = cross_entropy(logits, masks, keep)
    if keep is not None:
        counted = masks != IGNORE
        entropy = entropy / ((keep & counted).sum().clamp(min=1) / counted.sum().clamp(min=1))
    return (entropy + frame_dice(logits, masks, keep)) / 2
