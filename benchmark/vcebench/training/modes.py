"""How a step is run: the fastest way that the hardware offers, and the plainer ways behind it."""

import ctypes
import logging
import platform
import warnings
from dataclasses import dataclass
from typing import TypeVar

import torch
from torch import nn

from vcebench.methods.network import Network
from vcebench.suite.settings import Precision, TrainSettings

M = TypeVar("M", bound=nn.Module)


@dataclass(frozen=True)
class Mode:
    """Where a step runs, and with which features of the fast path."""

    device: str
    precision: Precision = "float32"
    channels_last: bool = True
    compiled: bool = False
    captured: bool = False

    @property
    def device_type(self) -> str:
        """`cpu` or `cuda`."""
        return torch.device(self.device).type

    def autocast(self) -> torch.autocast:
        """The context for forward passes."""
        # The cast cache would outlive a graph capture, and hides weights from autograd when a
        # network is first used without gradients.
        low = self.precision != "float32"
        dtype = getattr(torch, self.precision) if low else None
        return torch.autocast(self.device_type, dtype, enabled=low, cache_enabled=False)

    def place(self, module: M) -> M:
        """Move the module to the device, in this memory layout."""
        layout = torch.channels_last if self.channels_last else torch.contiguous_format
        module.to(self.device)
        for weight in module.parameters():
            if weight.dim() == 4:
                weight.data = weight.data.to(memory_format=layout)
        for network in module.modules():
            if isinstance(network, Network):
                network.layout = layout
        return module

    def __str__(self) -> str:
        features = {
            "channels-last": self.channels_last,
            "compiled": self.compiled,
            "CUDA graph": self.captured,
        }
        return " + ".join([self.precision, *(name for name, on in features.items() if on)])

    def lacks(self, other: "Mode") -> str:
        """The features that `other` has and this mode has not, in words."""
        names = {
            "captured": "a CUDA graph",
            "compiled": "compilation",
            "channels_last": "channels-last memory",
            "precision": other.precision,
        }
        return " or ".join(
            name for key, name in names.items() if vars(self)[key] != vars(other)[key]
        )


def fastest_mode(device: str, train: TrainSettings, undeclared: list[str]) -> tuple[Mode, str]:
    """The mode to try first, and why it has no graph. `undeclared` plugins are not capturable."""
    on_gpu = device.startswith("cuda")
    mode = Mode(
        device,
        best_precision(device) if train.precision == "auto" else train.precision,
        compiled=train.compile is True,
        captured=on_gpu and train.capture and not undeclared,
    )
    why = f"Ran without a CUDA graph: capturable=True is not set on {' or '.join(undeclared)}."
    return mode, why if on_gpu and train.capture and undeclared else ""


def best_precision(device: str) -> Precision:
    """The fastest that the device does in hardware."""
    if device.startswith("cuda"):
        generation = torch.cuda.get_device_capability(device)[0]
        return "bfloat16" if generation >= 8 else "float16" if generation == 7 else "float32"
    # Without these instructions bfloat16 is emulated, and slower than float32.
    return "bfloat16" if torch.cpu._is_avx512_bf16_supported() else "float32"


def scoring_precision(trained_in: Precision, device: str) -> Precision:
    """Low precision only for weights that were trained in it, and as this device offers it."""
    return "float32" if trained_in == "float32" else best_precision(device)


def tune_process(device: str) -> None:
    """Process-wide settings, for a process that is ours."""
    # The compiler's advice on healthy runs, about features that are left off on purpose.
    warnings.filterwarnings("ignore", "TensorFloat32 tensor cores")
    for name in ("torch._inductor.utils", "torch.utils.cpp_extension"):
        logging.getLogger(name).setLevel(logging.ERROR)
    if platform.libc_ver()[0] == "glibc":
        # By default each activation goes back to the kernel, and is faulted in again next step.
        trim_threshold, mmap_max = -1, -4
        libc = ctypes.CDLL(None)
        libc.mallopt(trim_threshold, 2**31 - 1)
        libc.mallopt(mmap_max, 0)
    if device.startswith("cuda"):
        torch.cuda.set_device(device)
        torch.backends.cudnn.benchmark = True
