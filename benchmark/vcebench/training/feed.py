"""Filling a step's fixed buffers, from frames on the device or from disk."""

import functools
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from vcebench.data.frames import Frames, Rows
from vcebench.suite.settings import TrainSettings
from vcebench.training.augment import DRAWS
from vcebench.training.sampling import BLOCK_STEPS, draw_block

RESIDENT_BYTES = 2**30
"""On a CPU; a GPU gives an eighth of its memory. Larger sets stream from the cache on disk."""
_CHUNK = 128


@dataclass(frozen=True)
class TrainingFrames:
    """The frames that one training may read."""

    frames: Frames
    labelled: Rows
    unlabelled: Rows
    streamed: bool = False
    """Read them from disk, even if they would fit on the device."""


@dataclass(frozen=True)
class Inputs:
    """Labelled frames come first, and only they have masks."""

    frames: Tensor
    masks: Tensor
    draws: Tensor
    step: Tensor


class Feed:
    """Keeps `inputs` at one address, so that a replayed step finds each new batch there."""

    def __init__(
        self, data: TrainingFrames, train: TrainSettings, streams: int, seed: int, device: str
    ) -> None:
        self._frames, self._seed, self._device = data.frames, seed, torch.device(device)
        self._streams = [(data.labelled, train.labelled_batch)]
        self._streams += [(data.unlabelled, train.unlabelled_batch)] * streams
        self._blocks: dict[int, tuple[Rows, Tensor, Tensor]] = {}
        self._ahead: dict[int, Future[list[Tensor]]] = {}
        self._reader = ThreadPoolExecutor(1)
        count, size = sum(batch for _, batch in self._streams), data.frames.size
        fits = len(data.frames.index) * size * size * 4 <= _room(device)
        self._resident = _resident(data.frames, device) if fits and not data.streamed else None
        self.inputs = Inputs(
            frames=torch.zeros(count, size, size, 3, dtype=torch.uint8, device=device),
            masks=torch.zeros(train.labelled_batch, size, size, dtype=torch.uint8, device=device),
            draws=torch.zeros(count, DRAWS, device=device),
            step=torch.zeros((), device=device),
        )

    def fill(self, step: int) -> None:
        """Put this step's frames, masks and draws into `inputs`."""
        _, rows, draws = self._block_of(step)
        buffers = (self.inputs.frames, self.inputs.masks)
        if self._resident:
            for buffer, source in zip(buffers, self._resident, strict=True):
                torch.index_select(source, 0, rows[step % BLOCK_STEPS, : len(buffer)], out=buffer)
        else:
            self._ahead = {s: self._ahead.get(s) or self._read(s) for s in range(step, step + 4)}
            for buffer, source in zip(buffers, self._ahead[step].result(), strict=True):
                buffer.copy_(source, non_blocking=True)
        self.inputs.draws.copy_(draws[step % BLOCK_STEPS])
        self.inputs.step.fill_(step)

    def _block_of(self, step: int) -> tuple[Rows, Tensor, Tensor]:
        block = step // BLOCK_STEPS
        if block not in self._blocks:
            drawn = [
                draw_block(rows, batch, self._seed, stream, block)
                for stream, (rows, batch) in enumerate(self._streams)
            ]
            rows, draws = (np.concatenate(parts, axis=1) for parts in zip(*drawn, strict=True))
            on_device = [torch.from_numpy(table).to(self._device) for table in (rows, draws)]
            self._blocks[block] = (rows, on_device[0], on_device[1])
            self._blocks.pop(block - 2, None)
        return self._blocks[block]

    def _read(self, step: int) -> Future[list[Tensor]]:
        rows = self._block_of(step)[0][step % BLOCK_STEPS]

        def read() -> list[Tensor]:
            arrays = self._frames.images(rows), self._frames.masks(rows[: len(self.inputs.masks)])
            tensors = [torch.from_numpy(array) for array in arrays]
            if self._device.type == "cpu":
                return tensors
            with torch.cuda.device(self._device):  # A new thread starts on the first GPU.
                return [tensor.pin_memory() for tensor in tensors]

        return self._reader.submit(read)


def _room(device: str) -> int:
    on_gpu = device.startswith("cuda")
    return torch.cuda.get_device_properties(device).total_memory // 8 if on_gpu else RESIDENT_BYTES


@functools.lru_cache(maxsize=1)
def _resident(frames: Frames, device: str) -> list[Tensor]:
    count, size = len(frames.index), frames.size
    images = torch.empty(count, size, size, 3, dtype=torch.uint8, device=device)
    masks = torch.empty(count, size, size, dtype=torch.uint8, device=device)
    for start in range(0, count, _CHUNK):
        rows = np.arange(start, min(start + _CHUNK, count))
        images[start : start + _CHUNK] = torch.from_numpy(frames.images(rows))
        masks[start : start + _CHUNK] = torch.from_numpy(frames.masks(rows))
    return [images, masks]
