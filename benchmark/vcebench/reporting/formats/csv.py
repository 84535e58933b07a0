"""The leaderboard as CSV, with unrounded numbers."""

from collections.abc import Sequence
from typing import Any

from vcebench.analysis.columns import built_in
from vcebench.analysis.comparisons import Verdicts
from vcebench.analysis.rows import Row, by_hardware, mean_cost
from vcebench.reporting.scores import Judged
from vcebench.sheets import csv_text
from vcebench.store.records import MetricColumn
from vcebench.suite.metrics import METRICS

_COSTS = ("parameters", "train_seconds", "peak_memory_mb", "frames_per_second")


def as_sheet(boards: Sequence[tuple[Judged, Sequence[MetricColumn]]]) -> str:
    lines = [
        _line(number, row, judged, chosen or [*map(built_in, METRICS)])
        for number, (judged, chosen) in enumerate(boards, 1)
        for row in judged.board.rows
    ]
    return csv_text(list(dict.fromkeys(name for line in lines for name in line)), lines)


def _line(number: int, row: Row, judged: Judged, metrics: Sequence[MetricColumn]) -> dict[str, Any]:
    line = {
        "board": number,
        **{name: getattr(row.entry, name) for name in ("dataset", "model", "strategy")},
        "variant": row.variant,
        **{name: getattr(row.entry, name) for name in ("budget", "split", "tested_on")},
        "seeds": len(row.by_seed),
        "status": row.trouble or "ok",
        "baseline": getattr(judged.verdicts["dice"].baselines.get(row), "method", None),
    }
    facts = {
        **{name: mean_cost(row.cells, name) for name in _COSTS},
        "hardware": " or ".join(by_hardware([row])),
        "pretrained": row.pretrained,
        "outside": row.entry.outside,
        "published": row.published,
        "synthetic": judged.board.facts.synthetic,
    }
    for metric in sorted(metrics, key=lambda metric: bool(metric.key)):
        found = _scores(row, metric.label, judged.verdicts.get(metric.label))
        while found.keys() & (line | facts).keys():  # A plugin's label may be any text.
            found = {f"metric_{name}": value for name, value in found.items()}
        line |= found
    return line | facts


def _scores(row: Row, label: str, verdicts: Verdicts | None) -> dict[str, Any]:
    found: dict[str, Any] = {label: row.mean(label), f"{label}_sd": row.spread(label)}
    if verdicts is None:
        return found
    own, gain = verdicts.intervals.get(row), verdicts.gains.get(row)
    base, prefix = verdicts.baselines.get(row), "" if label == "dice" else f"{label}_"
    return found | {
        **{f"{label}_{end}": getattr(own, end, None) for end in ("low", "high")},
        f"{prefix}gain": getattr(gain, "mean", None),
        **{f"{prefix}gain_{part}": getattr(gain, part, None) for part in ("low", "high", "p")},
        f"{prefix}seeds_needed": verdicts.seeds_needed.get((row, base)) if base else None,
        f"{prefix}tied": None if verdicts.no_winner or not own else row in verdicts.tied,
    }
