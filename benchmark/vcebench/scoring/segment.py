"""From frames to masks. Scoring and `predict` both come through here."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from vcebench.media.images import Pixels
from vcebench.methods.network import Network
from vcebench.training.augment import as_images
from vcebench.training.modes import Mode


@dataclass(frozen=True)
class Segmenter:
    network: Network
    mode: Mode

    @property
    def batch(self) -> int:
        return 32 if self.mode.device_type == "cuda" else 4

    @torch.no_grad()
    def probabilities(self, frames: Pixels) -> Tensor:
        """N x classes x size x size, for at most one batch of frames at the training size."""
        # Always a full batch: another shape may pick other kernels, which round differently.
        full = np.zeros((self.batch, *frames.shape[1:]), np.uint8)
        full[: len(frames)] = frames
        with self.mode.autocast():
            logits = self.network(as_images(torch.from_numpy(full).to(self.mode.device)))
        probabilities = torch.softmax(logits[: len(frames)], dim=1)
        if not probabilities.sum().isfinite():
            raise FloatingPointError("The network's predictions are not finite.")
        return probabilities


def mask_at(probabilities: Tensor, height: int, width: int) -> Pixels:
    """One frame's likeliest classes, at the frame's own size."""
    if probabilities.shape[1:] != (height, width):
        probabilities = functional.interpolate(
            probabilities[None], (height, width), mode="bilinear"
        )[0]
    # A pass per class is many times quicker than argmax on a CPU.
    best = probabilities[0]
    mask = torch.zeros_like(best, dtype=torch.uint8)
    for index in range(1, len(probabilities)):
        mask = torch.maximum(mask, (probabilities[index] > best).to(torch.uint8) * index)
        best = torch.maximum(best, probabilities[index])
    return mask.cpu().numpy()
