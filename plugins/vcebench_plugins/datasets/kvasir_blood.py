"""The paper's frames, as they appear inside WCEBleedGen."""

import vcebench
from vcebench_plugins.datasets._wcebleedgen_files import CITATION, LICENCE, frame_files

# Clip: its frame numbers in WCEBleedGen, and the fold that tests it.
CLIPS = {
    1: (range(208, 230), 0),
    2: (range(230, 308), 1),
    3: (range(308, 523), 2),
    4: (range(523, 570), 0),
    5: (range(570, 600), 1),
    6: (range(600, 624), 0),
    7: (range(624, 651), 1),
}
TEST_CLIPS = (5, 7)


def kvasir_blood() -> vcebench.Dataset:
    """443 of Kvasir-Capsule's fresh-blood frames: the paper's split, or `folds: 3`."""
    files = frame_files("bleeding", range(208, 651))
    records = [
        vcebench.Record(
            f"img- ({number})",
            *files[number],
            group=f"clip {clip}",
            split="test" if clip in TEST_CLIPS else "train",
            fold=fold,
        )
        for clip, (numbers, fold) in CLIPS.items()
        for number in numbers
    ]
    return vcebench.Dataset(
        records,
        classes=["blood"],
        citation=f"Kvasir-Capsule: Smedsrud et al., doi 10.1038/s41597-021-00920-z; {CITATION}",
        licence=LICENCE,
        caveats=[
            "The frames are seven clips from two videos, so splits are clip-disjoint, not "
            "patient-disjoint. The masks are WCEBleedGen's and the split is inferred, so scores "
            "cannot be compared with those of Li et al."
        ],
        published_fingerprint="14765e178825173e",
    )


@vcebench.hookimpl
def vcebench_datasets() -> list[vcebench.DatasetSpec]:
    return [vcebench.DatasetSpec("kvasir-blood", kvasir_blood)]
