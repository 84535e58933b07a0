"""Clocks that the benchmarks share."""

import statistics
import subprocess
import sys
import time
from pathlib import Path

import torch


def seconds(action, repeats=1):
    """The median over `repeats` calls."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        action()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def seconds_per_step(step, device):
    """The median of five blocks of steps, after a warm-up that covers compilation and capture."""
    warm_up, block = (20, 40) if device.startswith("cuda") else (2, 1)

    def steps(count):
        for _ in range(count):
            step()
        if device.startswith("cuda"):
            torch.cuda.synchronize(device)

    steps(warm_up)
    return seconds(lambda: steps(block), 5) / block


def in_own_process(script, *arguments, python=sys.executable):
    """The numbers on a script's last line. No side inherits another's allocator or caches."""
    command = [python, Path(__file__).with_name(script), *map(str, arguments)]
    output = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    return list(map(float, output.splitlines()[-1].split()))


def command(*arguments, python=sys.executable):
    """Seconds of a vcebench command, and the peak memory in MB of its largest process."""
    line = [python, "-m", "vcebench", *map(str, arguments)]
    wall, kibibytes = in_own_process("measure_command.py", *line)
    return wall, kibibytes * 1024 / 1e6
