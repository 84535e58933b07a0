"""The machine and the software that a cell ran on."""

import contextlib
import functools
import platform
import re
from importlib import metadata
from pathlib import Path
from typing import Any

import torch

from vcebench.training.modes import Mode

_PACKAGES = ("vcebench", "torch", "numpy", "pillow", "medpy", "timm", "segmentation-models-pytorch")


def environment(mode: Mode) -> dict[str, Any]:
    how = vars(mode) | {"device": device_name(mode.device), "threads": torch.get_num_threads()}
    return how | {"versions": _versions()}


@functools.cache
def device_name(device: str) -> str:
    if device.startswith("cuda"):
        return torch.cuda.get_device_name(device)
    return f"CPU ({_proc_field('cpuinfo', 'model name') or platform.machine()})"


def reset_peak_memory(device: str) -> None:
    if device.startswith("cuda"):
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats(device)
    else:
        with contextlib.suppress(OSError):
            Path("/proc/self/clear_refs").write_text("5")


def peak_memory_mb(device: str) -> int | None:
    """On a GPU, what torch reserved. On a Linux CPU, the whole worker's resident memory."""
    if device.startswith("cuda"):
        return round(torch.cuda.max_memory_reserved(device) / 1e6)
    kibibytes = _proc_field("self/status", "VmHWM").removesuffix(" kB")
    return round(int(kibibytes) * 1024 / 1e6) if kibibytes else None


@functools.cache
def _versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {p: metadata.version(p) for p in _PACKAGES}


def _proc_field(file: str, name: str) -> str:
    path = Path("/proc", file)
    match = re.search(rf"^{name}\s*:\s*(.+)$", path.read_text(), re.M) if path.exists() else None
    return match[1] if match else ""
