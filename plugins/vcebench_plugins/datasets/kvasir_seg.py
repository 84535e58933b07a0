"""Kvasir-SEG's polyps, in its authors' split."""

from pathlib import Path

import vcebench
from vcebench_plugins.datasets._archives import unpacked

URL = "https://datasets.simula.no/downloads/kvasir-seg.zip"
SHA256 = "03b30e21d584e04facf49397a2576738fd626815771afbbf788f74a7153478f7"
FRAMES = 1000
# The official split holds out these runs of the sorted names.
HELD_OUT = range(6, 34), range(343, 360), range(751, 766), range(846, 865), range(959, 1000)


def kvasir_seg() -> vcebench.Dataset:
    """1,000 polyp frames: the official 880 train, and its 120 are the test split."""
    root = unpacked("Kvasir-SEG", URL, _images, SHA256)
    if len(images := _images(root)) != FRAMES:
        raise vcebench.InputError(
            f"{root}: has {len(images)} images, not {FRAMES}. "
            f"Replace the folder with the contents of {URL}"
        )
    records = [
        vcebench.Record(
            image.stem,
            image,
            image.parents[1] / "masks" / image.name,
            split="test" if any(place in run for run in HELD_OUT) else "train",
        )
        for place, image in enumerate(images)
    ]
    return vcebench.Dataset(
        records,
        classes=["polyp"],
        citation="Kvasir-SEG: Jha et al., arXiv 1911.07069",
        licence="For research and education only.",
        published_fingerprint="f5ec3f9adddd5c3f",
    )


def _images(root: Path) -> list[Path]:
    """The archive puts a folder of its own around the data."""
    found = (sorted(root.glob(f"{folder}images/[!.]*.jpg")) for folder in ("", "*/"))
    return next(filter(None, found), [])


@vcebench.hookimpl
def vcebench_datasets() -> list[vcebench.DatasetSpec]:
    return [vcebench.DatasetSpec("kvasir-seg", kvasir_seg)]
