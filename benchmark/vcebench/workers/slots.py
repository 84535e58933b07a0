"""Sharing a machine's devices and threads among workers."""

import torch

from vcebench.devices import find_devices
from vcebench.errors import InputError
from vcebench.workers.messages import Slot

MAX_WORKERS = 256


def find_slots(device: str | None, workers: int | None) -> list[Slot]:
    """One worker per device unless more are asked for."""
    devices = find_devices(device)
    count = len(devices) if workers is None else workers
    if not 1 <= count <= MAX_WORKERS:
        raise InputError(f"--workers {workers}: choose from 1 to {MAX_WORKERS}.")
    # Workers that compete for the same cores run many times slower.
    threads = max(1, torch.get_num_threads() // count)
    return [Slot(devices[index % len(devices)], threads) for index in range(count)]
