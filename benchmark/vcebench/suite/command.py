"""The command that runs a suite, as reports show it."""

import json
import re
import shlex
from collections.abc import Collection, Mapping
from pathlib import Path

_KEYWORDS = ("true", "false", "null")


def command_line(suite: str, overrides: Mapping[str, object], private: Collection[Path]) -> str:
    """It runs as it stands, but for each `private` path, which becomes PATH."""
    words = ["vcebench", "run", suite]
    for key, value in overrides.items():
        words += ["--set", f"{key}={as_yaml(value, private)}"]
    return shlex.join(words)


def is_within_the_working_folder(path: Path) -> bool:
    """Any other path would tell a reader how the author's disks are laid out."""
    return not path.is_absolute() and not {"..", "~"} & set(path.parts)


def as_yaml(value: object, private: Collection[Path]) -> str:
    if isinstance(value, dict):
        pairs = (f"{as_yaml(key, ())}: {as_yaml(v, private)}" for key, v in value.items())
        return "{" + ", ".join(pairs) + "}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(as_yaml(item, private) for item in value)}]"
    if isinstance(value, int | float | None):
        return json.dumps(value)
    if Path(text := str(value)) in private or Path(text).is_absolute():
        return "PATH"
    is_plain = re.fullmatch(r"[A-Za-z][\w./-]*", text) and text.lower() not in _KEYWORDS
    return text if is_plain else json.dumps(text, ensure_ascii=False)
