"""Which frames a step uses and how they are augmented: a pure function of seed and step."""

import numpy as np
from numpy.typing import NDArray

from vcebench.data.frames import Rows
from vcebench.digests import seed_from
from vcebench.training.augment import DRAWS

BLOCK_STEPS = 256


def draw_block(
    rows: Rows, batch: int, seed: int, stream: int, block: int
) -> tuple[Rows, NDArray[np.float32]]:
    """A block of steps from one stream of shuffled passes over `rows`.

    Stream 0 is the labelled one. Streams share nothing, so every strategy sees the same labelled
    frames, augmented in the same way.
    """
    count = BLOCK_STEPS * batch
    first_pass, offset = divmod(block * count, len(rows))
    passes = range(first_pass, first_pass + (offset + count - 1) // len(rows) + 1)
    order = np.concatenate([_rng("pass", seed, stream, n).permutation(rows) for n in passes])
    draws = _rng("draws", seed, stream, block).random((BLOCK_STEPS, batch, DRAWS), np.float32)
    return order[offset : offset + count].reshape(BLOCK_STEPS, batch), draws


def _rng(*purpose: object) -> np.random.Generator:
    return np.random.default_rng(seed_from(*purpose))
