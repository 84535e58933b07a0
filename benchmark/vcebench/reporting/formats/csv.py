"""The leaderboard as CSV, with unrounded numbers."""

from typing import Any

from vcebench.analysis.boards import Board
from vcebench.analysis.comparisons import Verdicts
from vcebench.analysis.rows import Row
from vcebench.sheets import csv_text
from vcebench.suite.metrics import METRICS

_COSTS = ("parameters", "train_seconds", "peak_memory_mb", "frames_per_second")


def as_sheet(judged: list[tuple[Board, Verdicts]]) -> str:
    lines = [
        {"board": number, **_line(row, verdicts), "synthetic": board.facts.synthetic}
        for number, (board, verdicts) in enumerate(judged, 1)
        for row in board.rows
    ]
    return csv_text(list(lines[0]), lines)


def _line(row: Row, verdicts: Verdicts) -> dict[str, Any]:
    own, gain = verdicts.intervals.get(row), verdicts.gains.get(row)
    base = verdicts.baselines.get(row)
    return {
        **{name: getattr(row.entry, name) for name in ("dataset", "model", "strategy")},
        "variant": row.variant,
        "budget": row.entry.budget,
        "split": row.entry.split,
        "seeds": len(row.by_seed),
        "status": row.trouble or "ok",
        **{metric: row.mean(metric) for metric in METRICS},
        **{f"{metric}_sd": row.spread(metric) for metric in METRICS},
        **{f"dice_{end}": getattr(own, end, None) for end in ("low", "high")},
        "baseline": getattr(base, "method", None),
        "gain": getattr(gain, "mean", None),
        **{f"gain_{part}": getattr(gain, part, None) for part in ("low", "high", "p")},
        "seeds_needed": verdicts.seeds_needed.get((row, base)) if base else None,
        "tied": None if verdicts.no_winner or row.trouble else row in verdicts.tied,
        **{name: row.cost(name) for name in _COSTS},
        "pretrained": row.pretrained,
        "outside": row.entry.outside,
    }
