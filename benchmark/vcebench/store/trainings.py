"""One training's folder. `training.json` is written last, so a folder that has one is whole."""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from filelock import BaseFileLock, FileLock
from numpy.typing import NDArray
from safetensors import SafetensorError

from vcebench.files import remove_files, write_file
from vcebench.sheets import csv_text
from vcebench.store.reading import Damaged, read_record, size_of, write_record
from vcebench.store.records import Training

Curve = dict[str, list[float | None]]
WEIGHTS, CURVE, LOG = "weights.safetensors", "curve.csv", "log.txt"
_CURVE_POINTS = 100


@dataclass(frozen=True)
class TrainingFolder:
    path: Path

    @property
    def weights(self) -> Path:
        return self.path / WEIGHTS

    @property
    def checkpoint(self) -> Path:
        return self.path / "checkpoint.safetensors"

    @property
    def best(self) -> Path:
        return self.path / "best.safetensors"

    @property
    def best_so_far(self) -> Path:
        return self.path / "best-so-far.safetensors"

    def lock(self) -> BaseFileLock:
        """Guards its evaluations too. The system releases it if its holder dies."""
        return FileLock(self.path.parents[1] / ".locks" / self.path.name, timeout=0)

    def record(self) -> Training | None:
        """None unless it has finished, and its weights are there."""
        with suppress(Damaged):
            record = read_record(Training, self.path / "training.json")
            files = {self.weights: record.weights, self.best: record.best} if record else {}
            if all(size_of(file) == stamp.size for file, stamp in files.items() if stamp):
                return record
        return None

    def resumes_at(self) -> int:
        """The step of its checkpoint, or 0 if it has none that can be read."""
        from vcebench.training.checkpoint import read_position  # It brings torch.

        with suppress(OSError, SafetensorError):
            return read_position(self.checkpoint).step
        return 0

    def is_ours(self) -> bool:
        """Whether it was written under this name, and is not a user's copy."""
        return (self.path / f".{self.path.name}").exists()

    def begin(self) -> None:
        self.path.mkdir(parents=True, exist_ok=True)
        (self.path / f".{self.path.name}").touch()
        remove_files(self.path, ".*.part")

    def log(self, line: str) -> None:
        with (self.path / LOG).open("a", encoding="utf-8") as file:
            print(line, file=file)

    def show_curve(self, curve: Curve) -> None:
        write_file(self.path / CURVE, curve_csv(curve))

    def finish(self, record: Training, weights: bytes, best: bytes | None) -> None:
        """Only now does an earlier attempt give way."""
        write_file(self.weights, weights)
        if best:
            write_file(self.best, best)
        self.show_curve(record.curve)
        write_record(self.path / "training.json", record)
        remove_files(self.path, self.checkpoint.name, self.best_so_far.name)

    def delete(self) -> None:
        """Files that others put here stay."""
        tensors = (
            file.name for file in (self.weights, self.best, self.best_so_far, self.checkpoint)
        )
        ours = "training.json", *tensors, CURVE, LOG, ".*.part"
        remove_files(self.path, *ours, f".{self.path.name}", folder_too=True)


def thinned(values: Mapping[str, NDArray[Any]], steps: int) -> Curve:
    """Each value's mean over the steps since the point before. NaN marks a step without it."""
    starts = np.arange(0, len(values["loss"]), math.ceil(steps / _CURVE_POINTS))
    curve: Curve = {"step": [*starts[1:].tolist(), len(values["loss"])]}
    for name, logged in values.items():
        known = ~np.isnan(logged)
        sums = np.add.reduceat(np.where(known, logged, 0), starts, dtype=float)
        counts = np.add.reduceat(known, starts, dtype=int)
        curve[name] = [
            float(f"{s / n:.6g}") if n else None for s, n in zip(sums, counts, strict=True)
        ]
    return curve


def curve_csv(curve: Curve) -> str:
    lines = (dict(zip(curve, line, strict=True)) for line in zip(*curve.values(), strict=True))
    return csv_text(list(curve), (line | {"step": int(line["step"] or 0)} for line in lines))
