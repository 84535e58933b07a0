"""Benchmarks of the published protocols, on the whole of ACDC and of Kvasir-SEG."""

import json
import os

import vcebench
from timing import command
from vcebench_plugins.datasets.wcebleedgen import wcebleedgen

# The smallest model and two steps leave what the harness itself costs.
BRIEF = {"models": ["colour"], "strategies": ["supervised"], "seeds": [0], "train.steps": 2}
BRIEF |= {"train.validations": 0, "evaluate": {}}


def processor_seconds(action, *arguments, **options):
    """Of this process and its workers together."""
    before = sum(os.times()[:4])
    action(*arguments, **options)
    return sum(os.times()[:4]) - before


def through_both(scratch, options, suite, stages):
    """Each stage adds to the overrides, and runs in the folder that the last one left."""
    overrides = dict(BRIEF)
    for measure, changes in stages.items():
        overrides |= changes
        words = [
            word
            for k, v in overrides.items()
            for word in ("--set", f"{k}={json.dumps(v, default=str)}")
        ]
        os.environ["VCEBENCH_CACHE"] = f"{scratch}/cli-cache"
        words += ["--out", scratch / "cli", "--device", options.device]
        cli = processor_seconds(command, "run", suite, *words)
        os.environ["VCEBENCH_CACHE"] = f"{scratch}/python-cache"
        given = {"overrides": overrides, "device": options.device}
        python = processor_seconds(vcebench.run, suite, scratch / "python", **given)
        yield f"`{suite}`: {measure}", f"{cli:.0f} s as a command; {python:.0f} s in Python"


def acdc(scratch, options):
    stages = {
        "decoding, and a first cell": {"budgets": ["3 patients"]},
        "the same, cached": {},
        "a second cell": {"budgets": ["3 patients", "7 patients"]},
        "one of them again, over flips": {"budgets": ["3 patients"], "evaluate": {"flips": True}},
    }
    yield from through_both(scratch, options, "acdc", stages)


def kvasir_seg(scratch, options):
    for number, record in enumerate(wcebleedgen().records[:360]):
        for kind, file in (("images", record.image), ("masks", record.mask)):
            (link := scratch / f"set{number % 3}" / kind / f"{number}.png").parent.mkdir(
                parents=True, exist_ok=True
            )
            link.symlink_to(file)
    further = [
        {"name": "folder", "root": scratch / f"set{n}", "label": f"set {n}"} for n in range(3)
    ]
    stages = {
        "decoding, and a first cell": {},
        "the same, cached": {},
        "scoring it again at 352 px": {"evaluate": {"size": 352}},
        "decoding and scoring three further sets of 120 frames": {"test_on": further},
    }
    yield from through_both(scratch, options, "kvasir-seg", stages)


SECTIONS = {section.__name__: section for section in (acdc, kvasir_seg)}
