"""Options written `{sweep: [a, b]}`."""

import itertools
import math
from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

MAX_VARIANTS = 1000


def variants(options: dict[Any, Any], private: bool) -> list[tuple[dict[Any, Any], str]]:
    """Each combination of the swept values, with a name for it such as `width=32`.

    `private` text may name a patient, so it goes by its place in the sweep: `unlabelled=#2`.
    """
    sweeps = dict(_sweeps(options, ()))
    if math.prod(map(len, sweeps.values())) > MAX_VARIANTS:
        raise ValueError(f"this sweep has over {MAX_VARIANTS:,} variants. Sweep fewer values.")

    def named(keys: tuple[str, ...], value: object) -> object:
        hidden = private and not isinstance(value, int | float | None)
        return f"#{sweeps[keys].index(value) + 1}" if hidden else value

    chosen = (dict(zip(sweeps, row, strict=True)) for row in itertools.product(*sweeps.values()))
    return [
        (
            _filled(options, (), values),
            describe({keys[-1]: named(keys, v) for keys, v in values.items()}),
        )
        for values in chosen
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
            if len(set(map(shown, values))) < len(values):
                raise ValueError(f"two values in the sweep of '{key}' read the same. Remove one.")
            yield (*keys, key), values
        elif isinstance(value, dict):
            yield from _sweeps(value, (*keys, key))


def _filled(value: Any, keys: tuple[str, ...], chosen: dict[Any, Any]) -> Any:
    if keys in chosen:
        return chosen[keys]
    if isinstance(value, dict):
        return {key: _filled(inner, (*keys, key), chosen) for key, inner in value.items()}
    return value
