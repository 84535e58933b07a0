"""WCEBleedGen, with the groups, the split and the folds that the two scripts in scripts/ made."""

import csv
from pathlib import Path
from typing import Any

import vcebench
from vcebench_plugins.datasets._wcebleedgen_files import CITATION, LICENCE, frame_files

FRAMES = range(1, 1310)


def wcebleedgen(non_bleeding: bool = False) -> vcebench.Dataset:
    """1,309 bleeding frames in inferred groups, with a fixed split, or fixed `folds: 5`."""
    kinds = ["bleeding", "non-bleeding"] if non_bleeding else ["bleeding"]
    files = {kind: frame_files(kind, FRAMES) for kind in kinds}
    with Path(__file__).with_name("wcebleedgen_groups.csv").open(encoding="utf-8") as table:
        runs: list[dict[str, Any]] = [run for run in csv.DictReader(table) if run["kind"] in kinds]
    records = [
        vcebench.Record(
            f"img- ({number})" if run["kind"] == "bleeding" else f"non-bleeding/img- ({number})",
            *files[run["kind"]][number],
            group=run["group"],
            split=run["split"],
            fold=int(run["fold"]),
        )
        for run in runs
        for number in range(int(run["first"]), int(run["last"]) + 1)
    ]
    return vcebench.Dataset(
        records,
        classes=["blood"],
        citation=CITATION,
        licence=LICENCE,
        caveats=[
            "Groups are scenes inferred from frame order and near-duplicates. There are no patient "
            "ids, and one video may give both training and test scenes. Labels are noisy: two "
            "masks of the same frame agree at about 0.71 Dice.",
            "vcebench's defaults were chosen on 34 of the 46 groups. The other 12 are reserved: "
            "they are the fixed test split.",
        ],
        published_fingerprint="35b4e15572e4160a" if non_bleeding else "9d836471e2bbaf9d",
    )


@vcebench.hookimpl
def vcebench_datasets() -> list[vcebench.DatasetSpec]:
    return [vcebench.DatasetSpec("wcebleedgen", wcebleedgen)]
