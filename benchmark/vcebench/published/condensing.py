"""From rows to a record: scores by group in place of frames, and nothing private."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path, PureWindowsPath
from typing import Any

from vcebench.analysis.pooling import Pooled
from vcebench.analysis.rows import Row
from vcebench.published.record import (
    PRIVATE,
    PublishedBoard,
    PublishedCell,
    PublishedRow,
    PublishedSeed,
    shares_key,
)
from vcebench.scoring.aggregate import SCORING_RULES
from vcebench.store.evaluations import SCORES
from vcebench.store.records import Environment, Leaderboard, PluginUse, Settings
from vcebench.store.results import Result
from vcebench.suite.metrics import MEANS

_FEW_NUMBERS = 150
"""A seed with no more scores by group than this keeps every metric's, and more digits."""


def condensed(leaderboard: Leaderboard, rows: Sequence[Row]) -> PublishedBoard:
    """Not yet checked: that is done on its text, as a reader would."""
    cells = [cell for row in rows for cell in row.cells if cell.is_ok]
    environments = list({repr(how): how for c in cells if (how := c.record.environment)}.values())
    train = _public(leaderboard.train or next((row.train for row in rows if row.train), {}))
    wanted = {"dice", *(column.label for column in leaderboard.metrics)}
    return PublishedBoard.model_construct(
        format=1,
        name=leaderboard.name,
        train=train,
        pool_from=leaderboard.pool_from,
        metrics=[c.model_copy(update={"options": _public(c.options)}) for c in leaderboard.metrics],
        comparisons=leaderboard.comparisons,
        datasets={
            row.entry.data: row.cells[0].facts.model_copy(update={"frames_cache": ""})
            for row in reversed(rows)
        },
        shares={shares_key(r.entry): _rounded(r.shares, 6) for r in reversed(rows) if r.by_seed},
        environments=environments,
        rows=[
            PublishedRow(
                entry=row.entry.model_copy(update={"cell": "", "training": "", "labelled": ""}),
                settings=row.record.settings and _settings(row.record.settings, train),
                causes={
                    cause: key for cause, key in row.record.causes.items() if cause != "the data"
                },
                scoring_rules=SCORING_RULES if (n := row.record.scoring_rules) is None else n,
                citations=row.record.citations,
                seeds=list(_seeds(row, wanted, environments)),
            )
            for row in rows
        ],
    )


def key_of(name: str) -> str:
    return name.rpartition("_")[2]


def _seeds(row: Row, wanted: set[str], environments: list[Environment]) -> Iterator[PublishedSeed]:
    folds = defaultdict(list)
    for cell in row.cells:
        folds[cell.entry.seed].append(cell)
    for seed, own in folds.items():
        cells = [_cell(cell, environments, own_scores=len(own) > 1) for cell in own]
        if pooled := row.by_seed.get(seed):
            scores, by_group = _scores(pooled.scores), _by_group(pooled, wanted)
            yield PublishedSeed(seed=seed, scores=scores, by_group=by_group, cells=cells)
        else:
            yield PublishedSeed(seed=seed, failed=True, cells=cells)


def _cell(cell: Result, environments: list[Environment], own_scores: bool) -> PublishedCell:
    record = cell.record
    return PublishedCell(
        key=key_of(record.name),
        labels=cell.entry.labels,
        labelled=cell.entry.labelled,
        scores=_scores(cell.scores) if own_scores else {},
        scored_step=record.scored_step,
        cost=record.training,
        environment=environments.index(record.environment) if record.environment else None,
        masks=record.files.get(SCORES) if cell.entry.outside else None,
    )


def _scores(scores: Mapping[str, float | None]) -> dict[str, float | None]:
    return {k: float(f"{v:.8g}") for k, v in scores.items() if v is not None and math.isfinite(v)}


def _by_group(pooled: Pooled, wanted: set[str]) -> dict[str, list[float]]:
    are_few = len(wanted | set(MEANS)) * len(pooled.shares) <= _FEW_NUMBERS
    return {
        name: _rounded(values, 6 if are_few else 4)
        for name, values in sorted(pooled.by_group.items())
        if (are_few or name in wanted) and all(map(math.isfinite, values))
    }


def _rounded(values: Collection[float], digits: int) -> list[float]:
    return [float(f"{value:.{digits}g}") for value in values]


def _settings(used: Settings, shared: Mapping[str, Any]) -> Settings:
    model, strategy = (
        PluginUse(
            name=plugin.name,
            options=_public(plugin.options, plugin.files),
            origin="a file" if plugin.origin.endswith(".py") else plugin.origin,
        )
        for plugin in (used.model, used.strategy)
    )
    train = {k: v for k, v in _public(used.train).items() if k not in shared or shared[k] != v}
    dataset = {"crop": used.dataset["crop"]} if used.dataset.get("crop") else {}
    public = {"dataset": dataset, "model": model, "strategy": strategy, "train": train}
    return used.model_copy(update=public)


def _public(value: Any, files: Collection[str] = ()) -> Any:
    """A name such as timm/resnet18 is kept, unless a folder here makes it a path."""
    if isinstance(value, dict):
        return {_public(key, files): _public(inner, files) for key, inner in value.items()}
    if isinstance(value, list):
        return [_public(inner, files) for inner in value]
    if not isinstance(value, str):
        return value
    parts = PureWindowsPath(value).parts
    is_rooted = re.match(r"([\w-]+:)?[/\\~]|\.\.?[/\\]", value)
    is_a_file = re.search(r"\.(pt|pth|ckpt|bin|safetensors|npy|npz|txt|csv|json|ya?ml)$", value)
    is_here = len(parts) > 1 and len(parts[0]) < 200 and Path(parts[0]).exists()
    return PRIVATE if value in files or is_rooted or is_a_file or is_here else value
