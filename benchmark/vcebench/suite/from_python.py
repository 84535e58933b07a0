"""A suite that is given as a dict, in which a spec may stand wherever a name does."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from vcebench.errors import InputError
from vcebench.plugin.specs import KINDS, Spec
from vcebench.suite.yaml_file import MAX_DEPTH


def as_written(value: object, specs: list[Spec], depth: int = 0) -> Any:
    """What a YAML file would hold. Each spec joins `specs`, and leaves its name."""
    if depth > MAX_DEPTH:
        raise InputError(f"A suite may have at most {MAX_DEPTH} levels. Nest less.")
    if isinstance(value, KINDS):
        specs += [] if any(value is spec for spec in specs) else [value]
        return value.name
    if isinstance(value, Mapping):
        return {key: as_written(inner, specs, depth + 1) for key, inner in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, list | tuple | range):
        return [as_written(inner, specs, depth + 1) for inner in value]
    return str(value) if isinstance(value, Path) else value
