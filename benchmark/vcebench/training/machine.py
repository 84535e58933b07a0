"""The software that a training ran on, and the memory that it needed."""

import contextlib
import functools
import platform
from importlib import metadata
from pathlib import Path

import torch

from vcebench.devices import proc_field
from vcebench.training.trainer import Trainer

_PACKAGES = ("vcebench", "torch", "numpy", "pillow", "medpy", "timm", "segmentation-models-pytorch")


@functools.cache
def versions() -> dict[str, str]:
    """Of Python and the libraries that decide the numbers; with a GPU, of CUDA's too."""
    found = {"python": platform.python_version()} | {p: metadata.version(p) for p in _PACKAGES}
    if torch.cuda.is_initialized():
        found |= {"cuda": str(torch.version.cuda), "cudnn": str(torch.backends.cudnn.version())}
    return found


def reset_peak_memory(device: str) -> None:
    """Forget what earlier work in this process needed."""
    if device.startswith("cuda"):
        torch.cuda.empty_cache()
    else:
        with contextlib.suppress(OSError):
            Path("/proc/self/clear_refs").write_text("5")


def peak_memory_mb(trainer: Trainer) -> int | None:
    """On a GPU, the tensors that a step holds at once. On a Linux CPU, the whole process."""
    if trainer.gpu_bytes:
        return round(max(trainer.gpu_bytes.values()) / 1e6)
    kibibytes = proc_field("self/status", "VmHWM").removesuffix(" kB")
    return round(int(kibibytes) * 1024 / 1e6) if kibibytes else None
