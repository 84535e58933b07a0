"""From frames to masks. Scoring and `predict` both come through here."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from vcebench.media.images import Pixels
from vcebench.methods.network import Network
from vcebench.scoring.folding import folded
from vcebench.suite.crop import Crop
from vcebench.training.augment import as_images
from vcebench.training.graphs import CudaGraphs, ReplayedFunction
from vcebench.training.modes import Mode

# A batch holds as many pixels as this many of the paper's frames, up to twice as many frames.
_BATCH = {"cuda": 32, "cpu": 4}
_PAPERS_PIXELS = 336**2
_FLIPS = (1,), (2,), (1, 2)


@dataclass(frozen=True)
class Segmenter:
    """A trained network, in eval mode and placed by `mode`, for frames of one size."""

    network: Network
    mode: Mode
    size: int
    flips: bool = False
    """Whether to average over the frame and its three flips."""

    @property
    def batch(self) -> int:
        """Frames at a time: fewer as they grow, so that memory does not."""
        usual = _BATCH[self.mode.device_type]
        return max(1, min(2 * usual, usual * _PAPERS_PIXELS // self.size**2))

    @property
    def is_replayed(self) -> bool:
        """Whether batches have come to run as a CUDA graph."""
        return isinstance(self._segment, ReplayedFunction) and self._segment.is_replayed

    @torch.no_grad()
    def probabilities(self, frames: Pixels | Sequence[Pixels]) -> Tensor:
        """N x classes x size x size, for at most one batch of frames."""
        # Always a full batch: another shape may pick other kernels, which round differently.
        shape, on_gpu = (self.batch, *frames[0].shape), self.mode.device_type == "cuda"
        full = torch.empty(shape, dtype=torch.uint8, pin_memory=on_gpu)
        np.stack(list(frames), out=full.numpy()[: len(frames)])
        full[len(frames) :] = 0
        placed = full.to(self.mode.device, non_blocking=True)
        probabilities = self._segment(placed)[: len(frames)]
        if self.flips:
            for axes in _FLIPS:
                flipped = self._segment(placed.flip(axes))[: len(frames)]
                probabilities = probabilities + flipped.flip([axis + 1 for axis in axes])
            probabilities /= 1 + len(_FLIPS)
        if not probabilities.sum().isfinite():
            raise FloatingPointError("The network's predictions are not finite.")
        return probabilities

    @functools.cached_property
    def _segment(self) -> Callable[[Tensor], Tensor]:
        # Not a user's frame, so that scoring and `predict` come to the same network.
        probe = torch.rand(1, 3, self.size, self.size, generator=torch.Generator().manual_seed(0))
        network, mode = folded(self.network, probe.to(self.mode.device)), self.mode

        def segment(frames: Tensor) -> Tensor:
            with mode.autocast():
                logits = network(as_images(frames))
            return torch.softmax(logits, dim=1)

        return ReplayedFunction(segment, CudaGraphs(mode.device)) if mode.captured else segment


def mask_at(probabilities: Tensor, height: int, width: int, crop: Crop | None = None) -> Pixels:
    """One frame's likeliest classes, at the frame's own size. A crop's margins are background."""
    if crop:
        kept = (side.stop - side.start for side in crop.box(height, width))
        return crop.padded(mask_at(probabilities, next(kept), next(kept)), height, width)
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


def peaks_of(probabilities: Tensor, counted: NDArray[np.bool_]) -> list[float]:
    """Each frame's highest probability of foreground, among the pixels that count."""
    background = probabilities[:, 0].masked_fill(
        ~torch.from_numpy(counted).to(probabilities.device), 1
    )
    # In double precision, so that confident frames do not all tie at 1.
    return (1 - background.amin(dim=(1, 2)).double()).tolist()
