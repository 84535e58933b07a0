"""Random state as a function of seed and purpose, so that none of it needs saving."""

import random

import numpy as np
import torch

from vcebench.digests import seed_from


def reseed(device: str, *purpose: object) -> None:
    """Covers Python's and numpy's global generators too, since plugins may use them."""
    seed = seed_from(*purpose)
    random.seed(seed)
    np.random.seed(seed % 2**32)
    torch.default_generator.manual_seed(seed)
    if device.startswith("cuda"):
        torch.cuda.manual_seed(seed)
