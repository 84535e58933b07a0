"""Deal WCEBleedGen's groups into five folds, by their sizes and their masks. No model is run.

python scripts/balance_wcebleedgen_folds.py "$VCEBENCH_DATA/WCEBleedGen" \\
    plugins/vcebench_plugins/datasets/wcebleedgen_groups.csv
"""

import itertools
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from PIL import Image

FOLDS = 5
STARTS = 20
SMALL_BLEED = 0.05


def amounts(table: pd.DataFrame, root: Path) -> pd.DataFrame:
    """For each group, what every fold should hold a fifth of."""
    lines = []
    for run in table.itertuples():
        for number in range(run.first, run.last + 1):
            line = {"group": run.group, "negatives": run.kind != "bleeding"}
            if run.kind == "bleeding":
                mask = Image.open(root / "bleeding" / "Annotations" / f"ann- ({number}).png")
                share = (np.asarray(mask.convert("L")) > 0).mean()
                line |= {"frames": 1, "foreground": share, "small": share < SMALL_BLEED}
            lines.append(line)
    sums = pd.DataFrame(lines).set_index("group").astype(float).groupby("group").sum()
    return sums.assign(groups=sums["frames"] > 0, negative_groups=sums["negatives"] > 0)


def balanced(shares: NDArray[np.float64]) -> NDArray[np.int64]:
    """From seeded starts, move or swap groups for as long as that evens the folds out."""
    rng = np.random.default_rng(0)

    def cost(folds: NDArray[np.int64]) -> float:
        return float(np.square(np.eye(FOLDS)[folds].T @ shares - 1 / FOLDS).sum())

    def improved(folds: NDArray[np.int64]) -> NDArray[np.int64]:
        before = np.inf
        while (now := cost(folds)) < before:
            before, places = now, np.arange(len(folds))
            for group, fold in itertools.product(places, range(FOLDS)):
                folds = min(folds, np.where(places == group, fold, folds), key=cost)
            for first, second in itertools.combinations(places, 2):
                swapped = folds.copy()
                swapped[[first, second]] = folds[[second, first]]
                folds = min(folds, swapped, key=cost)
        return folds

    return min((improved(rng.integers(FOLDS, size=len(shares))) for _ in range(STARTS)), key=cost)


def main(root: Path, file: Path) -> None:
    table = pd.read_csv(file)
    found = amounts(table, root).astype(float)
    folds = pd.Series(balanced((found / found.sum()).to_numpy()), found.index)
    table.assign(fold=table["group"].map(folds)).to_csv(file, index=False)
    print(found.groupby(folds).sum().round())


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
