"""ACDC's cardiac MRI, in the split and with the labelled sets of the semi-supervised literature."""

from dataclasses import replace
from pathlib import Path

import vcebench
from vcebench_plugins.datasets._archives import data_folder
from vcebench_plugins.datasets.ssl4mis import ssl4mis

CLASSES = ["right ventricle", "myocardium", "left ventricle"]
# The labelled sets are the first lines of train_slices.list.
SLICES = {"1 patient": 32, "3 patients": 68, "7 patients": 136}


def acdc(root: Path | None = None) -> vcebench.Dataset:
    """100 patients' cardiac MRI, with the budgets '1 patient', '3 patients' and '7 patients'."""
    if not (root := root or data_folder() / "ACDC").is_dir():
        raise vcebench.InputError(
            f"{root}: there is no such folder, and vcebench does not download ACDC. The README of "
            "UniMatch's medical scenario (github.com/LiheYoung/UniMatch) links to an archive. Put "
            "its data folder there, beside the lists in data/ACDC of github.com/HiLab-git/SSL4MIS."
        )
    dataset = ssl4mis(root, CLASSES)
    training = [record for record in dataset.records if record.split == "train"]
    return replace(
        dataset,
        budgets={
            name: [record.id for record in training[:count]]
            for name, count in SLICES.items()
            if len(training) >= count
            and len({record.group for record in training[:count]}) == int(name.split()[0])
        },
        citation="ACDC: Bernard et al., doi 10.1109/TMI.2018.2837502",
        licence="See the ACDC challenge's terms.",
        published_fingerprint="fec9d566e68d15a9",
    )


@vcebench.hookimpl
def vcebench_datasets() -> list[vcebench.DatasetSpec]:
    return [vcebench.DatasetSpec("acdc", acdc)]
