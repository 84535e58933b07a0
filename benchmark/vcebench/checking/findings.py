"""What a check comes to."""

from collections.abc import Callable
from typing import Literal

from vcebench.errors import InputError, first_line

Status = Literal["passed", "failed", "slow", "absent"]


class NotApplicable(Exception):
    """The plugin or the device does not offer what this check is about."""


class Slow(Exception):
    """It works, but not on the fastest path."""


def attempt(check: Callable[[], str | None], otherwise: Status = "failed") -> tuple[Status, str]:
    """The status, and a line of detail: what the check returned, or why it did not pass."""
    try:
        return "passed", check() or ""
    except NotApplicable as reason:
        return "absent", str(reason)
    except Slow as reason:
        return "slow", str(reason)
    except Exception as error:
        kind = "" if isinstance(error, AssertionError | InputError) else f"{type(error).__name__}: "
        return otherwise, kind + first_line(error)
