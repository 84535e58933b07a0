"""Saving a half-trained cell, without pickles."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from safetensors.torch import load_file, save
from torch import Tensor

from vcebench.files import write_file
from vcebench.suite.settings import Precision
from vcebench.training.modes import Mode
from vcebench.training.step import Step


@dataclass(frozen=True)
class Position:
    """With the seed, the step fixes all random state. The rest decides the exact arithmetic."""

    step: int
    seconds: float
    device_type: str
    threads: int
    precision: Precision
    channels_last: bool

    @classmethod
    def at(cls, step: int, seconds: float, mode: Mode) -> "Position":
        """With this process's threads."""
        threads = torch.get_num_threads()
        return cls(step, seconds, mode.device_type, threads, mode.precision, mode.channels_last)


def as_safetensors(tensors: dict[str, Tensor], header: object = None) -> bytes:
    """A file's content, with `header` as JSON in its metadata."""
    # Copies, since safetensors refuses tied weights and channels-last strides.
    plain = {
        name: tensor.detach().to("cpu", copy=True).contiguous() for name, tensor in tensors.items()
    }
    return save(plain, {"header": json.dumps(header)})


def save_checkpoint(path: Path, step: Step, position: Position) -> None:
    """The strategy, the optimiser, the loss scale and the curve, in one file."""
    values: dict[str, Any] = {f"strategy/{k}": v for k, v in step.strategy.state_dict().items()}
    values |= {f"curve/{name}": curve for name, curve in step.curve.items()}
    for index, weight in enumerate(_weights(step)):
        values |= {f"{index}/{k}": v for k, v in step.optimiser.state.get(weight, {}).items()}
    tensors = {name: value for name, value in values.items() if isinstance(value, Tensor)}
    others = {name: value for name, value in values.items() if name not in tensors}
    header = {"position": asdict(position), "scaler": step.scaler.state_dict(), "others": others}
    write_file(path, as_safetensors(tensors, header))


def read_position(path: Path) -> Position:
    """Without loading any tensor."""
    return Position(**_header(path)["position"])


def load_checkpoint(path: Path, step: Step) -> None:
    """Into a step that was built for the same job."""
    header = _header(path)
    sections: dict[str, dict[str, Any]] = {}
    for name, value in (load_file(path) | header["others"]).items():
        section, _, key = name.partition("/")
        sections.setdefault(section, {})[key] = value
    step.strategy.load_state_dict(sections["strategy"])
    step.curve |= {k: v.to(step.mode.device, copy=True) for k, v in sections["curve"].items()}
    saved = step.optimiser.state_dict()
    for index, weight in enumerate(_weights(step)):
        state = sections.get(str(index), {})
        saved["state"][index] = {key: _laid_out_like(weight, v) for key, v in state.items()}
    groups = step.optimiser.param_groups
    step.optimiser.load_state_dict(saved)
    step.optimiser.param_groups = groups  # Loading replaces them, and the schedule holds these.
    if header["scaler"]:
        step.scaler.load_state_dict(header["scaler"])


def _header(path: Path) -> Any:
    with safe_open(path, "pt") as file:
        return json.loads(file.metadata()["header"])


def _weights(step: Step) -> list[Tensor]:
    return [weight for group in step.optimiser.param_groups for weight in group["params"]]


def _laid_out_like(weight: Tensor, value: object) -> object:
    """Fused optimisers walk a weight and its state as flat memory, so their strides must agree."""
    if isinstance(value, Tensor) and value.shape == weight.shape:
        return torch.empty_like(weight, dtype=value.dtype).copy_(value)
    return value
