"""Reading `--device`, and refusing a GPU that the installed torch cannot use."""

import functools
import platform
import re
import warnings
from pathlib import Path

import torch

from vcebench.errors import InputError

_INSTALL = (
    "pip install --force-reinstall torch torchvision --index-url https://download.pytorch.org/whl/"
)


def gpu_numbers(written: str) -> list[int] | None:
    """None for the CPU, and an empty list for every GPU."""
    text = written.lower().replace(" ", "")
    if not re.fullmatch(r"cpu|cuda(:\d+(,(cuda:)?\d+)*)?", text):
        raise InputError(f"--device {written}: write cpu, cuda, or GPUs as in cuda:0,1.")
    return None if text == "cpu" else list(dict.fromkeys(map(int, re.findall(r"\d+", text))))


def find_devices(written: str | None) -> list[str]:
    """By default every visible GPU, or else the CPU. An unusable GPU is never passed over."""
    numbers = gpu_numbers(written or "cuda")
    if numbers is None:
        return ["cpu"]
    with warnings.catch_warnings(record=True, action="always") as complaints:
        # The count comes from the driver alone, so it includes GPUs on which CUDA cannot start.
        gpus = torch.cuda.device_count()
        if gpus and not torch.cuda.is_available():
            raise InputError(_cannot_start(" ".join(str(c.message) for c in complaints)))
        if not gpus and not written:
            return ["cpu"]
        if max(numbers, default=0) >= gpus:
            raise InputError(f"--device {written}: {_not_among(gpus)}")
        for number in numbers or range(gpus):
            _require_kernels(number, others=gpus > 1)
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


def _not_among(gpus: int) -> str:
    if gpus:
        return f"torch sees {gpus} CUDA GPUs here. Choose from cuda:0 to cuda:{gpus - 1}."
    if torch.backends.cuda.is_built():
        return "torch sees no CUDA GPUs here. Use --device cpu."
    return f"torch {torch.__version__} is built without CUDA. Use --device cpu, or: {_INSTALL}cu126"


def _cannot_start(complaint: str) -> str:
    said = f" ({complaint.partition('. ')[0]})" if complaint else ""
    return (
        f"There is a GPU here, but torch {torch.__version__} cannot start CUDA on it{said}. "
        "Builds for CUDA 13 need NVIDIA driver 580 or later, and those for CUDA 12 need 525. "
        f"Update the driver, pass --device cpu, or install the build for CUDA 12:\n{_INSTALL}cu126"
    )


def _require_kernels(number: int, others: bool) -> None:
    """Machine code runs within its generation, and PTX on any later GPU too."""
    built = re.findall(r"(sm|compute)_(\d+)(\d)", " ".join(torch.cuda.get_arch_list()))
    targets = [(form, (int(major), int(minor))) for form, major, minor in built]
    own = torch.cuda.get_device_capability(number)
    if not targets or any(
        t <= own and (form == "compute" or t[0] == own[0]) for form, t in targets
    ):
        return
    build = "cu126" if own < max(target for _, target in targets) else "cu130"
    raise InputError(
        f"torch {torch.__version__} has no kernels for cuda:{number}, "
        f"{torch.cuda.get_device_name(number)} (compute capability {own[0]}.{own[1]}). "
        f"Pass --device cpu{' or name the other GPUs' if others else ''}, "
        f"or install a build that has them:\n{_INSTALL}{build}"
    )
