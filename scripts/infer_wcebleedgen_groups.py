"""Infer WCEBleedGen's groups and fix its split, from the frames alone. No mask is read.

python scripts/infer_wcebleedgen_groups.py "$VCEBENCH_DATA/WCEBleedGen" \
    > plugins/vcebench_plugins/datasets/wcebleedgen_groups.csv
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from PIL import Image
from scipy import sparse
from sklearn.cluster import AgglomerativeClustering

FRAMES = 1309
FOLDERS = {"bleeding": "Images", "non-bleeding": "images"}
SCENES = 80
NEAR_DUPLICATE = 0.95
KVASIR_CLIP_STARTS = [208, 230, 308, 523, 570, 600, 624, 651]
# Where the camera or the video visibly changes among the bleeding frames.
SOURCE_STARTS = [1, 153, 208, 670, 695, 831, 953, 998, 1223]
SHARES = {"train": 0.7, "val": 0.1, "test": 0.2}
FEWEST_GROUPS = {"train": 10, "val": 6, "test": 12}


def scenes(frames: list[Image.Image]) -> NDArray[np.int64]:
    """Cut a run of frames where its colour histogram changes most."""
    bins = [(np.asarray(frame) // 32) @ np.array([64, 8, 1]) for frame in frames]
    histograms = np.sqrt([np.bincount(pixels.ravel(), minlength=512) for pixels in bins])
    in_order = sparse.eye_array(len(frames), k=1) + sparse.eye_array(len(frames), k=-1)
    clustering = AgglomerativeClustering(SCENES, connectivity=in_order)
    return np.asarray(clustering.fit_predict(histograms))


def near_duplicates(frames: list[Image.Image]) -> NDArray[np.bool_]:
    thumbnails = [frame.convert("L").resize((32, 32), Image.Resampling.BOX) for frame in frames]
    return np.corrcoef([np.asarray(small).ravel() for small in thumbnails]) > NEAR_DUPLICATE


def choose_split(group: NDArray[np.int64], source: NDArray[np.int64]) -> NDArray[np.int64]:
    """Of many seeded draws, keep the one whose every source comes closest to 70/10/20."""
    sizes = pd.crosstab(group, source).to_numpy()
    shares = np.array(list(SHARES.values()))
    rng = np.random.default_rng(0)

    def cost(side: NDArray[np.int64]) -> float:
        members = np.eye(3)[side].T
        counts = members @ sizes
        bleeding_groups = members @ sizes[:, :-1].any(axis=1)
        by_source = np.square(counts / counts.sum(axis=0) - shares[:, None]).mean(axis=1)
        overall = np.square(counts[:, :-1].sum(axis=1) / FRAMES - shares)
        too_few = np.maximum(np.array(list(FEWEST_GROUPS.values())) - bleeding_groups, 0)
        return float(by_source.sum() + 5 * overall.sum() + too_few.sum())

    return min((rng.choice(3, len(sizes), p=shares) for _ in range(100_000)), key=cost)[group]


def main(root: Path) -> None:
    number = np.arange(1, FRAMES + 1)
    bleeding, healthy = (
        [Image.open(root / kind / folder / f"img- ({n}).png").convert("RGB") for n in number]
        for kind, folder in FOLDERS.items()
    )
    clip = np.searchsorted(KVASIR_CLIP_STARTS, number, side="right")
    in_kvasir = (clip > 0) & (clip < len(KVASIR_CLIP_STARTS))
    scene = np.r_[np.where(in_kvasir, -clip, scenes(bleeding)), SCENES + scenes(healthy)]
    linked = (scene[:, None] == scene) | near_duplicates(bleeding + healthy)
    group = sparse.csgraph.connected_components(linked)[1].astype(np.int64)
    source = np.r_[np.searchsorted(SOURCE_STARTS, number, side="right"), np.full(FRAMES, 99)]
    table = pd.DataFrame(
        {
            "kind": np.repeat(list(FOLDERS), FRAMES),
            "number": np.tile(number, 2),
            "group": [f"scene {index + 1}" for index in group],
            "split": np.array(list(SHARES))[choose_split(group, source)],
        }
    )
    run = (table[["kind", "group"]] != table[["kind", "group"]].shift()).any(axis=1).cumsum()
    table.groupby(run).agg(
        kind=("kind", "first"),
        first=("number", "min"),
        last=("number", "max"),
        group=("group", "first"),
        split=("split", "first"),
    ).to_csv(sys.stdout, index=False)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
