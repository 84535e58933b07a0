"""The suite that trains under a published board's settings."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from vcebench.errors import InputError
from vcebench.published.record import PublishedBoard, PublishedRow
from vcebench.store.records import Settings
from vcebench.suite.settings import SPEED_ONLY, Recipe
from vcebench.suite.sweeps import as_sweeps
from vcebench.suite.yaml_file import YamlFile


class BoardSuite(YamlFile):
    """A record may name installed plugins and their options, but never a file to open."""

    def resolve(self, path: Path, *keys: str | int, private: bool = False) -> Path:
        if not self._override_of(keys):
            dotted = ".".join(map(str, keys))
            raise InputError(f"{self.path}: a board names no file. Add --set {dotted}=PATH.")
        return super().resolve(path, *keys, private=private)


def suite_of(board: PublishedBoard, rows: Sequence[PublishedRow], name: str) -> BoardSuite:
    """It crosses what these rows have. Each is one that was trained, and not an outside one."""
    first, seeds = rows[0].entry, sorted({seed.seed for row in rows for seed in row.seeds})
    data = {
        "name": name[:100],
        "datasets": _datasets(board, ((r.entry.dataset, r) for r in rows if not r.entry.tested_on)),
        "test_on": _datasets(board, ((r.entry.tested_on, r) for r in rows if r.entry.tested_on)),
        "pool_from": [entry | {"label": f"#{n}"} for n, entry in enumerate(board.pool_from, 1)],
        "models": _plugins(board, rows, "model"),
        "strategies": _plugins(board, rows, "strategy"),
        "budgets": list(dict.fromkeys(row.entry.budget for row in rows)),
        "seeds": seeds,
        "split": "test" if any(row.entry.split == "test" for row in rows) else "val",
        "train": portable(board.train),
        "evaluate": first.scoring.model_dump(exclude_defaults=True),
    }
    return BoardSuite(Path(f"the board '{board.name}'"), data, {})


def portable(train: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in train.items() if key not in SPEED_ONLY}


def _datasets(
    board: PublishedBoard, rows: Iterable[tuple[str, PublishedRow]]
) -> list[dict[str, Any]]:
    entries: dict[str, dict[str, Any]] = {}
    for label, row in rows:
        facts, crop = board.datasets[row.entry.data], row.settings and row.settings.crop
        cropped = {"crop": crop.model_dump()} if crop else {}
        entries.setdefault(label, facts.options | cropped | {"name": facts.name, "label": label})
    return list(entries.values())


def _plugins(board: PublishedBoard, rows: Sequence[PublishedRow], axis: str) -> list[Any]:
    """An entry for each label: its first row's, or a sweep over its variants'."""
    labels: dict[str, list[PublishedRow]] = {}
    for row in rows:
        labels.setdefault(getattr(row.entry, axis), []).append(row)
    entries = []
    for label, own in labels.items():
        swept = [row for row in own if row.entry.variant] or own[:1]
        used = [row.settings for row in swept if row.settings]
        entry = as_sweeps([getattr(one, axis).options for one in used])
        if axis == "model" and (recipe := as_sweeps([_recipe(board, one) for one in used])):
            entry["train"] = recipe
        entries.append(entry | {"name": getattr(used[0], axis).name, "label": label})
    return entries


def _recipe(board: PublishedBoard, used: Settings) -> dict[str, Any]:
    """What a model sets for itself. A row also holds its value of what the board sweeps."""
    swept = {k for k, value in board.train.items() if isinstance(value, dict) and "sweep" in value}
    return {k: v for k, v in used.train.items() if k in Recipe.model_fields and k not in swept}
