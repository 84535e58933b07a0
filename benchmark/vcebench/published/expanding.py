"""A published board as the leaderboard and the results that a run would give."""

import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np

from vcebench.analysis.pooling import Pooled, PublishedResult
from vcebench.published.record import PublishedBoard, PublishedRow, shares_key
from vcebench.store.evaluations import SCORES, EvaluationFolder
from vcebench.store.records import Evaluation, Leaderboard, MetricColumn
from vcebench.store.results import Result
from vcebench.suite.metrics import METRICS

T = TypeVar("T")


def published_leaderboard(board: PublishedBoard) -> Leaderboard:
    """Without its entries, which `published_results` has."""
    return Leaderboard(
        key="",
        name=board.name,
        command="",
        saved_at=0,
        finished=True,
        train=board.train,
        pool_from=board.pool_from,
        metrics=board.metrics,
        datasets=board.datasets,
        entries=[],
        comparisons=board.comparisons,
    )


def published_results(board: PublishedBoard, columns: Sequence[MetricColumn]) -> list[Result]:
    """A plugin's metric goes by its label in `columns`, and only if its code is the same."""
    own = {column.key: column.label for column in board.metrics}
    labels = {own[c.key]: c.label for c in columns if c.key and c.key in own}
    labels |= {name: name for name in METRICS}
    return [result for row in board.rows for result in _results(board, row, columns, labels)]


def _results(
    board: PublishedBoard,
    row: PublishedRow,
    columns: Sequence[MetricColumn],
    labels: Mapping[str, str],
) -> Iterator[Result]:
    def renamed(values: Mapping[str, T]) -> dict[str, T]:
        return {labels[name]: value for name, value in values.items() if name in labels}

    facts = board.datasets[row.entry.data].model_copy(update={"frames_cache": ""})
    shares = np.array(board.shares.get(shares_key(row.entry), []))
    used = row.settings and row.settings.model_copy(update={"train": board.train_of(row.settings)})
    for seed in row.seeds:
        pooled = Pooled(
            {name: math.nan if v is None else v for name, v in renamed(seed.scores).items()},
            shares / shares.sum() if len(shares) else shares,
            {name: np.array(values) for name, values in renamed(seed.by_group).items()},
        )
        for fold, cell in enumerate(seed.cells):
            place = {"fold": fold, "seed": seed.seed, "cell": "", "training": ""}
            entry = row.entry.model_copy(
                update=place | {"labels": cell.labels, "labelled": cell.labelled}
            )
            how = None if cell.environment is None else board.environments[cell.environment]
            record = Evaluation(
                name=cell.key,
                status="failed" if seed.failed else "ok",
                settings=used,
                causes=row.causes,
                scoring_rules=row.scoring_rules,
                scored_step=cell.scored_step,
                environment=how,
                training=cell.cost,
                citations=row.citations,
                scores=dict(renamed(cell.scores or seed.scores)),
                files={SCORES: cell.masks} if cell.masks else {},
            )
            nowhere = EvaluationFolder(Path())
            yield PublishedResult(entry, facts, nowhere, record, b"", columns, pooled=pooled)
