"""A suite's loss and augmentations, held to their contracts."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from vcebench.errors import InputError
from vcebench.media.classes import IGNORE
from vcebench.methods.supervision import Loss

Augmentation = Callable[[Tensor, Tensor], tuple[Tensor, Tensor]]
_CERTAIN = 30.0


class SuiteLoss(nn.Module):
    """A plugin's loss, in float32. It is a module so that the loss's own tensors travel with it."""

    def __init__(self, loss: Loss, handles_ignore: bool) -> None:
        super().__init__()
        self.loss, self.handles_ignore = loss, handles_ignore

    def forward(self, logits: Tensor, masks: Tensor) -> Tensor:
        """A loss that knows nothing of `IGNORE` sees background there, predicted perfectly."""
        if not self.handles_ignore:
            ignored = masks == IGNORE
            foreground = torch.arange(logits.shape[1], device=logits.device)[:, None, None] > 0
            logits = torch.where(ignored[:, None], _CERTAIN * (0.5 - foreground.float()), logits)
            masks = masks.masked_fill(ignored, 0)
        with torch.autocast(logits.device.type, enabled=False):
            value = self.loss(logits, masks)
        if not isinstance(value, Tensor) or value.numel() != 1:
            raise InputError("the loss must return one number, as a tensor.")
        return value.reshape(())


class SuiteAugmentation(nn.Module):
    """A plugin's augmentation, which may change anything but the shapes."""

    def __init__(self, augmentation: Augmentation) -> None:
        super().__init__()
        self.augmentation = augmentation

    def forward(self, images: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        """Float32 images and int64 masks, on the device that they came from."""
        result = self.augmentation(images, masks)
        shapes = [part.shape for part in result if isinstance(part, Tensor)]
        if shapes != [images.shape, masks.shape]:
            raise InputError(
                "an augmentation must return (images, masks), as tensors of the same shapes."
            )
        return result[0].to(images), result[1].to(masks)


def further_augmented(
    augmentations: Sequence[nn.Module], batches: Sequence[Tensor], masks: Tensor
) -> tuple[list[Tensor], Tensor]:
    """The labelled batch goes first and alone, so that it draws alike under every strategy."""
    done = []
    for number, images in enumerate(batches):
        own = masks.new_zeros(len(images), *masks.shape[1:]) if number else masks
        for augmentation in augmentations:
            images, own = augmentation(images, own)
        done.append((images, own))
    return [images for images, _ in done], done[0][1]
