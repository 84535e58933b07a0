"""Generated clips that look a little like capsule video. Nothing is downloaded."""

from collections.abc import Iterator
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from pydantic import Field

import vcebench

MUCOSA = np.array([0.78, 0.47, 0.33])
BLOOD = np.array([0.60, 0.12, 0.10])
DEBRIS = np.array([0.55, 0.33, 0.10])
MAX_TOTAL_PIXELS = 500_000_000


def smooth_noise(rng: np.random.Generator, cells: int, side: int) -> NDArray[Any]:
    coarse = Image.fromarray(rng.standard_normal((cells, cells), np.float32))
    return np.asarray(coarse.resize((side, side), Image.Resampling.BICUBIC))


def clip(
    rng: np.random.Generator, frames: int, size: int
) -> Iterator[tuple[NDArray[Any], NDArray[Any]]]:
    """A camera drifts over a wall with a tint of its own, bleeds, and debris that mimics them."""
    side = 2 * size
    wall = (MUCOSA + rng.normal(0, 0.07, 3)) * (1 + 0.12 * smooth_noise(rng, 14, side))[..., None]
    debris = np.clip(3 * smooth_noise(rng, 10, side) - 2.5, 0, 0.9)[..., None]
    wall += debris * (DEBRIS + rng.normal(0, 0.04, 3) - wall)
    depth = smooth_noise(rng, 9, side) + 0.25 * smooth_noise(rng, 24, side)
    depth = depth - np.quantile(depth, rng.uniform(0.72, 0.88))
    opacity = rng.uniform(0.35, 0.9) * np.clip(0.5 + 3 * depth, 0, 1)[..., None]
    wall += opacity * (BLOOD + rng.normal(0, 0.04, 3) - wall)
    wall *= rng.uniform(0.75, 1.2, 3)  # Each camera has its own colour cast.
    y, x = np.mgrid[-1 : 1 : size * 1j, -1 : 1 : size * 1j]
    lens = x**2 + y**2 < 1.15
    start, end = rng.integers(0, size, (2, 2))
    for top, left in np.linspace(start, end, frames).astype(int):
        view = np.s_[top : top + size, left : left + size]
        lamp_x, lamp_y = rng.uniform(-0.7, 0.7, 2)
        light = rng.uniform(0.7, 1.2) * np.exp(-0.35 * ((x - lamp_x) ** 2 + (y - lamp_y) ** 2))
        image = (wall[view] * light[..., None] + rng.normal(0, 0.02, (size, size, 3))).clip(0, 1)
        yield (255 * image * lens[..., None]).astype(np.uint8), (depth[view] > 0) & lens


def synthetic(
    clips: Annotated[int, Field(ge=2, le=10_000)] = 80,
    frames: Annotated[int, Field(ge=1, le=10_000)] = 6,
    size: Annotated[int, Field(ge=16, le=1024)] = 64,
    seed: Annotated[int, Field(ge=0)] = 0,
) -> vcebench.Dataset:
    """Generated capsule-like clips, for trying things out."""
    if clips * frames * size**2 > MAX_TOTAL_PIXELS:
        raise vcebench.InputError(
            f"That is over {MAX_TOTAL_PIXELS:,} pixels. Ask for fewer frames."
        )
    records = [
        vcebench.Record(f"clip{number:03}_{index:03}", image, mask, group=f"clip{number:03}")
        for number in range(clips)
        for index, (image, mask) in enumerate(
            clip(np.random.default_rng([seed, number]), frames, size)
        )
    ]
    return vcebench.Dataset(records, classes=["blood"], licence="MIT", synthetic=True)


@vcebench.hookimpl
def vcebench_datasets() -> list[vcebench.DatasetSpec]:
    return [vcebench.DatasetSpec("synthetic", synthetic)]
