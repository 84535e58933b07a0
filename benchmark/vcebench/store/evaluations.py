"""One evaluation's folder. `cell.json` is written last, so a folder that has one is whole."""

import json
import math
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
from numpy.typing import NDArray

from vcebench.digests import digest
from vcebench.files import link_or_copy, remove_files, write_file
from vcebench.media.images import Pixels
from vcebench.media.masks import mask_png
from vcebench.scoring.aggregate import Columns, aggregate, as_columns, means_of
from vcebench.scoring.detection import detection_scores
from vcebench.sheets import csv_text, read_columns
from vcebench.store import format_1
from vcebench.store.reading import (
    Damaged,
    read_record,
    read_stamped,
    size_of,
    stamp_of,
    write_record,
)
from vcebench.store.records import Evaluation, MetricColumn, MetricValues, Stamp
from vcebench.store.trainings import CURVE, LOG, WEIGHTS

SCORES, IDS, MASKS, ERROR = "frames.csv", "ids.json", "masks", "error.txt"
_KEY = "[0-9a-f]" * 16
Ids = dict[str, list[str]]


@dataclass(frozen=True)
class EvaluationFolder:
    path: Path

    def mask(self, frame_id: str) -> Path:
        name = quote(frame_id, safe=" (),+=@")
        short = name if len(name) <= 200 else f"{name[:180]}-{digest(frame_id)}"
        return self.path.joinpath(MASKS, f"{short}.png")

    def kept_file(self, content: str, original: Path) -> Path:
        """The copy of a file that the model's builder reads."""
        return self.path / f"option-{content}{original.suffix}"

    def record(self) -> Evaluation:
        found = read_record(Evaluation, self.path / "cell.json", format_1.evaluation)
        return found or Evaluation()

    def read(self, name: str, record: Evaluation, **advice: str) -> bytes:
        return read_stamped(self.path / name, record.files.get(name), **advice)

    def frame_scores(
        self, record: Evaluation, columns: Iterable[MetricColumn], content: bytes = b""
    ) -> dict[str, NDArray[Any]]:
        """Plugins' metrics join by their labels, as NaN if they have not been measured here."""
        scores = read_columns(content or self.read(SCORES, record), text=("id", "group"))
        for column in (column for column in columns if column.key):
            values = self.metric(record, column)
            scores[column.label] = np.full(len(scores["id"]), np.nan) if values is None else values
        return scores

    def scored_ids(self, record: Evaluation) -> list[str]:
        """The frames that it holds masks of."""
        return list(json.loads(self.read(IDS, record))["test"])

    def curve(self, record: Evaluation) -> dict[str, NDArray[Any]]:
        return read_columns(self.read(CURVE, record))

    def metric(self, record: Evaluation, column: MetricColumn) -> NDArray[Any] | None:
        """None unless it has been measured on these very masks."""
        with suppress(Damaged):
            found = read_record(MetricValues, self.path / "metrics" / f"{column.key}.json")
            if found and found.masks == _masks_digest(record):
                return np.array(found.values, float)
        return None

    def lacks(self, record: Evaluation, columns: Iterable[MetricColumn]) -> list[MetricColumn]:
        return [column for column in columns if column.key and self.metric(record, column) is None]

    def write_metric(
        self, record: Evaluation, column: MetricColumn, values: list[float | None]
    ) -> None:
        stored = MetricValues(masks=_masks_digest(record), values=values)
        write_record(self.path / "metrics" / f"{column.key}.json", stored)

    def check(self, record: Evaluation, scored: Iterable[str]) -> None:
        """Raise Damaged for a file that has changed. Of the large ones, only sizes are read."""
        for name, stamp in record.files.items():
            if name in (SCORES, IDS, CURVE):
                self.read(name, record)
            elif stamp.size != (self.mask_bytes(scored) if name == MASKS else self._size(name)):
                raise Damaged(self.path / name)

    def mask_bytes(self, scored: Iterable[str]) -> int:
        return sum(size_of(self.mask(frame_id)) for frame_id in scored)

    @contextmanager
    def drafting(self) -> Iterator["Draft"]:
        """What the folder holds stays as it is until the draft is finished."""
        draft = Draft(EvaluationFolder(self.path.with_name(f".{self.path.name}.part")), self, {})
        shutil.rmtree(draft.scratch.path, ignore_errors=True)
        (draft.scratch.path / MASKS).mkdir(parents=True)
        try:
            yield draft
        finally:
            shutil.rmtree(draft.scratch.path, ignore_errors=True)

    def commit(self, record: Evaluation, ids: Ids) -> None:
        write_file(self.path / IDS, content := json.dumps(ids, indent=1).encode())
        files = record.files | {IDS: stamp_of(content)}
        write_record(self.path / "cell.json", record.model_copy(update={"files": files}))

    def fail(self, record: Evaluation, error: str, details: str = "") -> None:
        """A failure never takes the place of a result."""
        write_file(self.path / ERROR, f"{error}\n\n{details}")
        with suppress(Damaged):
            if self.record().status == "ok":
                return
        failed = record.model_copy(update={"status": "failed", "error": error})
        write_record(self.path / "cell.json", failed)

    def failure(self) -> str | None:
        """Why the latest attempt failed, if it did."""
        path = self.path / ERROR
        return path.read_text("utf-8", "replace").partition("\n")[0] if path.exists() else None

    def forget_failure(self) -> None:
        if self.failure() is not None:
            with suppress(Damaged):
                if self.record().status == "failed":
                    (self.path / "cell.json").unlink()
            (self.path / ERROR).unlink()

    def is_ours(self) -> bool:
        """Whether it was written under this name, and is not a user's copy."""
        with suppress(Damaged):
            return self.record().name == self.path.name
        return False

    def delete(self) -> None:
        """Files that others put here stay."""
        with suppress(OSError, ValueError, KeyError):
            for frame_id in json.loads((self.path / IDS).read_bytes())["test"]:
                self.mask(frame_id).unlink(missing_ok=True)
        remove_files(self.path / MASKS, folder_too=True)
        remove_files(self.path / "metrics", f"{_KEY}.json", folder_too=True)
        ours = SCORES, IDS, ERROR, WEIGHTS, CURVE, LOG, f"option-{_KEY}*"
        remove_files(self.path, *ours, "cell.json", folder_too=True)

    def _size(self, name: str) -> int:
        return size_of(self.path / name)


@dataclass(frozen=True)
class Draft:
    """An evaluation that is being written, beside the place that it will take."""

    scratch: EvaluationFolder
    final: EvaluationFolder
    stamps: dict[str, Stamp]

    def write_mask(self, frame_id: str, mask: Pixels) -> None:
        self.scratch.mask(frame_id).write_bytes(mask_png(mask))

    def write(self, name: str, text: str) -> None:
        (self.scratch.path / name).write_bytes(content := text.encode())
        self.stamps[name] = stamp_of(content)

    def share(self, source: Path, name: str, stamp: Stamp | None = None) -> None:
        """Hold a file that is stored elsewhere too, without taking its room twice."""
        link_or_copy(source, self.scratch.path / name)
        if stamp:
            self.stamps[name] = stamp

    def finish(self, record: Evaluation, ids: Ids, lines: list[dict[str, Any]]) -> None:
        self.write(SCORES, csv_text(list(lines[0]), lines))
        self.stamps[MASKS] = Stamp(size=self.scratch.mask_bytes(ids["test"]))
        (self.final.path / MASKS).mkdir(parents=True, exist_ok=True)
        for file in [path for path in self.scratch.path.rglob("*") if path.is_file()]:
            file.replace(self.final.path / file.relative_to(self.scratch.path))
        found = aggregate(columns := as_columns(lines)) | detection_scores(columns)
        scores = {name: None if math.isnan(value) else value for name, value in found.items()}
        outcome = {"status": "ok", "scores": scores, "files": self.stamps}
        self.final.commit(record.model_copy(update=outcome), ids)
        (self.final.path / ERROR).unlink(missing_ok=True)


def added_means(scores: Columns, columns: Iterable[MetricColumn]) -> dict[str, float]:
    return means_of([column.label for column in columns if column.key], scores)


def _masks_digest(record: Evaluation) -> str:
    return digest(record.attempt, [dict(record.files.get(name, {})) for name in (SCORES, MASKS)])
