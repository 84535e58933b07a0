"""How a step is run: the fastest way that the hardware offers, and the plainer ways behind it."""

import ctypes
import platform
from dataclasses import dataclass, replace
from typing import TypeVar

import torch
from torch import nn

from vcebench.suite.settings import Precision
from vcebench.training.network import Network

M = TypeVar("M", bound=nn.Module)


@dataclass(frozen=True)
class Mode:
    device: str
    precision: Precision = "float32"
    channels_last: bool = True
    compiled: bool = False
    captured: bool = False

    @property
    def device_type(self) -> str:
        return torch.device(self.device).type

    def autocast(self) -> torch.autocast:
        # The cast cache would outlive a graph capture, and hides weights from autograd when a
        # network is first used without gradients.
        low = self.precision != "float32"
        dtype = getattr(torch, self.precision) if low else None
        return torch.autocast(self.device_type, dtype, enabled=low, cache_enabled=False)

    def place(self, module: M) -> M:
        layout = torch.channels_last if self.channels_last else torch.contiguous_format
        module.to(self.device)
        for weight in module.parameters():
            if weight.dim() == 4:
                weight.data = weight.data.to(memory_format=layout)
        for network in module.modules():
            if isinstance(network, Network):
                network.layout = layout
        return module

    def plainer(self) -> tuple["Mode", str] | None:
        """The next mode to try when this one fails, and what it gives up."""
        if self.captured:
            return replace(self, captured=False), "a CUDA graph"
        if self.compiled:
            return replace(self, compiled=False), "compilation"
        if self.channels_last:
            return replace(self, channels_last=False), "channels-last memory"
        if self.precision != "float32":
            return replace(self, precision="float32"), self.precision
        return None


def best_precision(device: str) -> Precision:
    if device.startswith("cuda"):
        generation = torch.cuda.get_device_capability(device)[0]
        return "bfloat16" if generation >= 8 else "float16" if generation == 7 else "float32"
    # Without these instructions bfloat16 is emulated, and slower than float32.
    return "bfloat16" if torch.cpu._is_avx512_bf16_supported() else "float32"


def tune_process(device: str) -> None:
    """Process-wide settings, for a process that is ours."""
    if platform.libc_ver()[0] == "glibc":
        # By default each activation goes back to the kernel, and is faulted in again next step.
        trim_threshold, mmap_max = -1, -4
        libc = ctypes.CDLL(None)
        libc.mallopt(trim_threshold, 2**31 - 1)
        libc.mallopt(mmap_max, 0)
    if device.startswith("cuda"):
        torch.cuda.set_device(device)
        torch.backends.cudnn.benchmark = True
