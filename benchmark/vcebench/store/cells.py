"""One cell's folder. `cell.json` is written last, so a cell that has one is whole."""

import json
import math
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
from numpy.typing import NDArray

from vcebench.digests import digest
from vcebench.errors import InputError
from vcebench.files import write_file, write_json
from vcebench.media.images import Pixels
from vcebench.media.masks import mask_png
from vcebench.scoring.aggregate import FRAME_COLUMNS, aggregate, as_columns
from vcebench.sheets import csv_text, read_columns

FORMAT = 1
_CURVE_POINTS = 100


def read_versioned(path: Path) -> dict[str, Any]:
    try:
        stored = json.loads(path.read_bytes())
        version = int(stored["format"])
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path}: is damaged ({error!r}). Delete it and run again.") from error
    if version > FORMAT:
        raise InputError(
            f"{path}: has format {version}, from a newer vcebench. Upgrade to read it."
        )
    return dict(stored)


@dataclass(frozen=True)
class CellFolder:
    path: Path

    @property
    def weights(self) -> Path:
        return self.path / "weights.safetensors"

    @property
    def checkpoint(self) -> Path:
        return self.path / "checkpoint.safetensors"

    @property
    def curve(self) -> Path:
        return self.path / "curve.csv"

    @property
    def lock(self) -> Path:
        return self.path.parent / ".locks" / self.path.name

    def mask(self, frame_id: str) -> Path:
        name = quote(frame_id, safe=" (),+=@")
        short = name if len(name) <= 200 else f"{name[:180]}-{digest(frame_id)}"
        return self.path / "masks" / f"{short}.png"

    def record(self) -> dict[str, Any]:
        try:
            return read_versioned(self.path / "cell.json")
        except FileNotFoundError:
            return {"status": "unfinished"}

    def is_done(self) -> bool:
        return bool(self.record()["status"] == "ok")

    def frame_scores(self) -> dict[str, NDArray[Any]]:
        return _as_arrays(read_columns(self.path / "frames.csv"), text=("id", "group"))

    def curve_values(self) -> dict[str, NDArray[Any]]:
        return _as_arrays(read_columns(self.curve), text=()) if self.curve.exists() else {}

    def write_mask(self, frame_id: str, mask: Pixels) -> None:
        write_file(self.mask(frame_id), mask_png(mask))

    def write_curve(self, curve: dict[str, NDArray[Any]]) -> None:
        """Each value's mean over the steps since the line before. NaN marks a step without it."""
        steps = len(curve["loss"])
        starts = np.arange(0, steps, math.ceil(steps / _CURVE_POINTS))
        lines: list[dict[str, Any]] = [{"step": end} for end in [*starts[1:], steps]]
        for name, values in curve.items():
            for line, window in zip(lines, np.split(values, starts[1:]), strict=True):
                if len(logged := window[~np.isnan(window)]):
                    line[name] = float(f"{logged.mean():.6g}")
        write_file(self.curve, csv_text(["step", *curve], lines))

    def reset(self, keep_checkpoint: bool) -> None:
        """Remove what an earlier attempt left, starting with its claim to be whole."""
        (self.path / "cell.json").unlink(missing_ok=True)
        for child in self.path.glob("*"):
            if child.is_dir():
                shutil.rmtree(child)
            elif child != self.checkpoint or not keep_checkpoint:
                child.unlink()

    def finish(
        self, record: dict[str, Any], ids: dict[str, list[str]], rows: list[dict[str, Any]]
    ) -> None:
        scores = aggregate(as_columns(rows))
        write_file(self.path / "frames.csv", csv_text(FRAME_COLUMNS, rows))
        write_json(self.path / "ids.json", ids)
        self._commit("ok", record | {"scores": without_nan(scores)})
        self.checkpoint.unlink(missing_ok=True)

    def fail(self, record: dict[str, Any], error: str, details: str) -> None:
        write_file(self.path / "error.txt", details)
        self._commit("failed", record | {"error": error})

    def _commit(self, status: str, record: dict[str, Any]) -> None:
        write_json(self.path / "cell.json", record | {"format": FORMAT, "status": status})


def without_nan(scores: dict[str, float]) -> dict[str, float | None]:
    """JSON has no NaN."""
    return {name: None if np.isnan(value) else value for name, value in scores.items()}


def _as_arrays(columns: dict[str, list[str]], text: tuple[str, ...]) -> dict[str, NDArray[Any]]:
    return {
        name: np.array(fields) if name in text else np.array([f or "nan" for f in fields], float)
        for name, fields in columns.items()
    }
