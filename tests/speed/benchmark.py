"""Print vcebench's speed table for this machine: python tests/speed/benchmark.py [SECTION...]

Needs WCEBleedGen, ACDC, Kvasir-SEG, the test extra and plugins/example. Run it on an idle machine.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

import torch

sys.path.insert(0, str(Path(__file__).parents[1]))

import sections_harness
import sections_protocols
import sections_runs
import sections_training
from vcebench.devices import device_name, find_devices
from vcebench.training.modes import best_precision

SECTIONS = sections_training.SECTIONS | sections_harness.SECTIONS | sections_runs.SECTIONS
SECTIONS |= sections_protocols.SECTIONS


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"default: all of {', '.join(SECTIONS)}")
    parser.add_argument("--device")
    parser.add_argument("--pymic", metavar="PYTHON", help="an interpreter that has PyMIC")
    parser.add_argument("--earlier", metavar="PYTHON", help="an interpreter with another vcebench")
    options = parser.parse_args()
    options.device = device = find_devices(options.device)[0]
    print(
        f"{device_name(device)}, {os.cpu_count()} cores, {best_precision(device)}, "
        f"torch {torch.__version__}\n"
    )
    print("| Measure | Result |\n|:--|:--|")
    for name in options.sections or SECTIONS:
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["VCEBENCH_CACHE"] = f"{scratch}/cache"
            for measure, result in SECTIONS[name](Path(scratch), options):
                print(f"| {measure} | {result} |", flush=True)


if __name__ == "__main__":
    main()
