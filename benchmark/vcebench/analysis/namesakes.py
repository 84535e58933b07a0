"""Where runs gave one name to different things, adding what differs to the rows' variants."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from typing import Any

from vcebench.analysis.rows import Row
from vcebench.digests import digest
from vcebench.suite.settings import SPEED_ONLY
from vcebench.suite.sweeps import describe

_SHARED = "steps", "size", "labelled_batch", "loss"
"""A reader takes these to be the same in every row."""


def tell_apart(rows: list[Row]) -> None:
    """Across budgets and test sets too, since a method's rows share a line of the leaderboard."""
    named: dict[Row, list[str]] = {}
    for same in _namesakes((row for row in rows if row.record.settings), lambda row: row.method):
        settings = list(map(_settings, same))
        names = dict.fromkeys(key for own in settings for key in own)
        keys = [k for k in names if any(own.get(k) != settings[0].get(k) for own in settings)]
        if keys not in ([], ["validations"]):
            for row, own in zip(same, settings, strict=True):
                _extend(row, describe({key: own[key] for key in keys if key in own}))
                named[row] = keys
    for same in _namesakes((row for row in rows if row.record.causes), lambda row: row.method):
        # Not numbered, since a number would read as an order and change from report to report.
        for row in same if len(set(map(_code, same))) > 1 else []:
            _extend(row, f"code {_code(row)[:6]}")
    unswept = [row for row in rows if row.record.settings and not row.entry.variant]
    unequal = [key for key in _SHARED if len({digest(row.train.get(key)) for row in unswept}) > 1]
    for row in unswept:
        told = {key: row.train.get(key) for key in unequal if key not in named.get(row, ())}
        _extend(row, describe({key: value for key, value in told.items() if value}))
    for same in _namesakes(rows, lambda row: (row.method, row.entry.budget, row.entry.data)):
        for number, row in enumerate(same, 1):
            _extend(row, f"version {number}")


def _namesakes(rows: Iterable[Row], name: Callable[[Row], Hashable]) -> list[list[Row]]:
    found = defaultdict(list)
    for row in rows:
        found[name(row)].append(row)
    return [
        sorted(same, key=lambda row: (not row.published, row.entry.row))
        for same in found.values()
        if len(same) > 1
    ]


def _extend(row: Row, text: str) -> None:
    row.variant = ", ".join(filter(None, (row.variant, text)))


def _code(row: Row) -> str:
    causes = row.record.causes.items()
    return digest({c: key for c, key in causes if c not in ("the data", "the validations")})


def _settings(row: Row) -> dict[str, Any]:
    used = row.record.settings
    found = used.train | used.model.options | used.strategy.options if used else {}
    found["crop"] = str(row.crop or "none")
    return {"dataset": row.entry.dataset} | {k: v for k, v in found.items() if k not in SPEED_ONLY}
