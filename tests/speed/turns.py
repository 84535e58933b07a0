"""Timing several processes in turns, so that a busy moment slows them all."""

import statistics
import subprocess
import sys
import time
from pathlib import Path

import torch


def serve(step, device, also=lambda: 0):
    """Warm up. Then, for each line of input, print a step's seconds and whatever `also` gives."""
    warm_up, block = (20, 40) if device.startswith("cuda") else (2, 1)
    # One thread's processor time does not count the moments in which others had its core.
    clock = (
        time.process_time if device == "cpu" and torch.get_num_threads() == 1 else time.perf_counter
    )

    def steps(count):
        started = clock()
        for _ in range(count):
            step()
        if device.startswith("cuda"):
            torch.cuda.synchronize(device)
        return (clock() - started) / count

    steps(warm_up)
    print("turn: ready", flush=True)
    for _ in sys.stdin:
        print("turn:", steps(block), also(), flush=True)


def in_turns(sides, rounds=5):
    """For each named (python, script, *arguments) that calls `serve`, its numbers' medians."""
    processes, found = {}, {name: [] for name in sides}
    for name, (python, script, *arguments) in sides.items():
        command = [python, Path(__file__).with_name(script), *map(str, arguments)]
        processes[name] = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        _answer(processes[name])
    for _ in range(rounds):
        for name, process in processes.items():
            print(file=process.stdin, flush=True)
            found[name].append(list(map(float, _answer(process))))
    for process in processes.values():
        process.communicate()
    return {
        name: list(map(statistics.median, zip(*rows, strict=True))) for name, rows in found.items()
    }


def _answer(process):
    return next(line for line in process.stdout if line.startswith("turn:")).split()[1:]
