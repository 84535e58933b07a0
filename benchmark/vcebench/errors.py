"""The errors that users see as a message, without a traceback."""

import difflib
import importlib
from collections.abc import Iterable, Sequence
from types import ModuleType


class InputError(ValueError):
    """Something the user gave is wrong. The message names the place and the fix."""


class RunStopped(RuntimeError):
    """A run ended early, after a signal or on a full disk. The same call resumes it."""

    def __init__(self, message: str, exit_status: int = 1) -> None:
        super().__init__(message)
        self.exit_status = exit_status


def first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0][:300]


def suggest(name: object, known: Iterable[str]) -> str:
    """Offer the nearest known name, or all of them."""
    choices = sorted(known)
    nearest = difflib.get_close_matches(str(name).lower(), choices, n=1)
    if nearest:
        return f"Did you mean '{nearest[0]}'?"
    return f"Choose from: {', '.join(choices)}." if choices else "Remove it."


def refuse(problems: Sequence[str], shown: int = 20) -> None:
    """Raise the problems as one error, if there are any."""
    distinct = list(dict.fromkeys(problems))
    more = [f"... and {len(distinct) - shown} more."] if len(distinct) > shown else []
    if distinct:
        raise InputError("\n".join(distinct[:shown] + more))


def require_extra(module: str, extra: str) -> ModuleType:
    """Import a module, or say which of vcebench's extras brings it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InputError(
            f"This needs the '{extra}' extra ({error}). "
            f"In vcebench's folder, run: pip install '.[{extra}]'"
        ) from error
