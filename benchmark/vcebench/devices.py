"""Reading `--device`."""

import re

import torch

from vcebench.errors import InputError


def find_devices(written: str | None) -> list[str]:
    """By default every visible GPU, or else the CPU."""
    gpus = 0 if written == "cpu" else torch.cuda.device_count()
    text = (written or ("cuda" if gpus else "cpu")).lower().replace(" ", "")
    if text == "cpu":
        return ["cpu"]
    if not re.fullmatch(r"cuda(:\d+(,(cuda:)?\d+)*)?", text):
        raise InputError(f"--device {written}: write cpu, cuda, or GPUs as in cuda:0,1.")
    numbers = list(dict.fromkeys(map(int, re.findall(r"\d+", text)))) or list(range(gpus))
    if not gpus or max(numbers) >= gpus:
        fix = f"Choose from cuda:0 to cuda:{gpus - 1}" if gpus else "Use --device cpu"
        raise InputError(f"--device {written}: torch sees {gpus or 'no'} CUDA GPUs here. {fix}.")
    return [f"cuda:{number}" for number in numbers]
