"""Reading `--device`."""

import functools
import platform
import re
from pathlib import Path

import torch

from vcebench.errors import InputError


def gpu_numbers(written: str) -> list[int] | None:
    """None for the CPU, and an empty list for every GPU."""
    text = written.lower().replace(" ", "")
    if not re.fullmatch(r"cpu|cuda(:\d+(,(cuda:)?\d+)*)?", text):
        raise InputError(f"--device {written}: write cpu, cuda, or GPUs as in cuda:0,1.")
    return None if text == "cpu" else list(dict.fromkeys(map(int, re.findall(r"\d+", text))))


def find_devices(written: str | None) -> list[str]:
    """By default every visible GPU, or else the CPU."""
    numbers = gpu_numbers(written or ("cuda" if torch.cuda.is_available() else "cpu"))
    if numbers is None:
        return ["cpu"]
    gpus = torch.cuda.device_count()
    if max(numbers, default=0) >= gpus:
        fix = f"Choose from cuda:0 to cuda:{gpus - 1}" if gpus else "Use --device cpu"
        raise InputError(f"--device {written}: torch sees {gpus or 'no'} CUDA GPUs here. {fix}.")
    return [f"cuda:{number}" for number in numbers or range(gpus)]


@functools.cache
def device_name(device: str) -> str:
    """The product's name."""
    if device.startswith("cuda"):
        return torch.cuda.get_device_name(device)
    return f"CPU ({proc_field('cpuinfo', 'model name') or platform.machine()})"


def proc_field(file: str, name: str) -> str:
    """A value from Linux's /proc, or nothing on another system."""
    path = Path("/proc", file)
    match = re.search(rf"^{name}\s*:\s*(.+)$", path.read_text(), re.M) if path.exists() else None
    return match[1] if match else ""
