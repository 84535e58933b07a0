"""The command that runs a suite, as reports show it."""

import os
import re
import shlex
from collections.abc import Mapping
from pathlib import Path

from vcebench.files import PathLike
from vcebench.suite.sweeps import shown


def command_line(suite: PathLike, overrides: Mapping[str, object]) -> str:
    sets = [
        word
        for key, value in overrides.items()
        for word in ("--set", f"{key}={shown(_without_paths(value))}")
    ]
    return shlex.join(["vcebench", "run", Path(suite).name, *sets])


def _without_paths(value: object) -> object:
    if isinstance(value, dict):
        return {key: _without_paths(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_without_paths, value))
    is_path = isinstance(value, str) and (re.search(r"[/\\]", value) or os.path.lexists(value))
    return "PATH" if is_path or isinstance(value, Path) else value
