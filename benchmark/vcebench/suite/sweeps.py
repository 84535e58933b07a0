"""Options written `{sweep: [a, b]}`."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

MAX_VARIANTS = 1000


@dataclass(frozen=True)
class Variant:
    options: dict[Any, Any]
    name: str
    """Such as `width=32`. Empty if nothing is swept."""
    swept: tuple[tuple[str, ...], ...]
    """The keys that lead to each swept option."""


def variants(options: dict[Any, Any], private: bool) -> list[Variant]:
    """Each combination of the swept values.

    `private` text may name a patient, so it goes by its place in the sweep: `unlabelled=#2`.
    """
    sweeps = dict(_sweeps(options, ()))
    if math.prod(map(len, sweeps.values())) > MAX_VARIANTS:
        raise ValueError(f"this sweep has over {MAX_VARIANTS:,} variants. Sweep fewer values.")
    uses = Counter(keys[-1] for keys in sweeps)
    axes = [
        [
            (f"{keys[-1] if uses[keys[-1]] == 1 else '.'.join(keys)}={name}", value)
            for name, value in zip(_names(values, private), values, strict=True)
        ]
        for keys, values in sweeps.items()
    ]
    return [
        Variant(
            _filled(options, (), dict(zip(sweeps, (value for _, value in row), strict=True))),
            ", ".join(name for name, _ in row),
            tuple(sweeps),
        )
        for row in itertools.product(*axes)
    ]


def as_sweeps(found: list[dict[str, Any]]) -> dict[str, Any]:
    """The options whose variants these are."""
    keys = dict.fromkeys(key for options in found for key in options)
    values = {k: list({repr(o[k]): o[k] for o in found if k in o}.values()) for k in keys}
    return {key: own[0] if len(own) == 1 else {"sweep": own} for key, own in values.items()}


def _names(values: list[Any], private: bool) -> list[str]:
    """Values that read the same, such as r1/best.pt and r2/best.pt, are numbered."""
    texts = ["" if private and not isinstance(v, int | float | None) else shown(v) for v in values]
    uses = Counter(texts)
    return [
        text if text and uses[text] == 1 else f"{text} #{place}".lstrip()
        for place, text in enumerate(texts, 1)
    ]


def describe(options: dict[str, Any]) -> str:
    return ", ".join(f"{key}={shown(value)}" for key, value in options.items())


def shown(value: object) -> str:
    """A value as reports show it: YAML, but of a path only its last part."""
    if isinstance(value, str | PurePath):
        return PurePath(value).name
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {shown(inner)}" for key, inner in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(shown, value))}]"
    return f"{value:g}" if isinstance(value, float) else str(value).lower()


def _sweeps(options: dict[Any, Any], keys: tuple[str, ...]) -> Iterator[tuple[Any, list[Any]]]:
    for key, value in options.items():
        if isinstance(value, dict) and "sweep" in value:
            values = value["sweep"]
            if len(value) > 1 or not isinstance(values, list) or not values:
                raise ValueError(f"write the sweep of '{key}' as {{sweep: [a, b]}}.")
            if len(set(map(repr, values))) < len(values):
                raise ValueError(f"two values in the sweep of '{key}' are the same. Remove one.")
            yield (*keys, key), values
        elif isinstance(value, dict):
            yield from _sweeps(value, (*keys, key))
        elif isinstance(value, list):
            yield from _sweeps({str(n): inner for n, inner in enumerate(value)}, (*keys, key))


def _filled(value: Any, keys: tuple[str, ...], chosen: dict[Any, Any]) -> Any:
    if keys in chosen:
        return chosen[keys]
    if isinstance(value, dict):
        return {key: _filled(inner, (*keys, key), chosen) for key, inner in value.items()}
    if isinstance(value, list):
        return [_filled(inner, (*keys, str(n)), chosen) for n, inner in enumerate(value)]
    return value
