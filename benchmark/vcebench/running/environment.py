"""The machine and the software that a cell ran on."""

import contextlib
import functools
import platform
from importlib import metadata
from pathlib import Path

import torch

from vcebench.devices import device_name, proc_field
from vcebench.store.records import Environment
from vcebench.training.modes import Mode

_PACKAGES = ("vcebench", "torch", "numpy", "pillow", "medpy", "timm", "segmentation-models-pytorch")


def environment(mode: Mode) -> Environment:
    how = vars(mode) | {"device": device_name(mode.device), "threads": torch.get_num_threads()}
    return Environment.model_validate(how | {"versions": _versions()})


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
    kibibytes = proc_field("self/status", "VmHWM").removesuffix(" kB")
    return round(int(kibibytes) * 1024 / 1e6) if kibibytes else None


@functools.cache
def _versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {p: metadata.version(p) for p in _PACKAGES}
