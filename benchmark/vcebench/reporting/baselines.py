"""Reading `--baseline`."""

from collections.abc import Mapping, Sequence

from vcebench.analysis.comparisons import can_be_baseline
from vcebench.errors import InputError, suggest
from vcebench.store.records import Entry

_AXES = ("model", "strategy", "budget")


def chosen_baseline(given: str | Mapping[str, str] | None, rows: Sequence[Entry]) -> dict[str, str]:
    """A bare name is a strategy's, or else an outside row's."""
    if isinstance(given, str):
        axes = {row.model: "model" for row in rows if row.outside}
        axes |= {row.strategy: "strategy" for row in rows if not row.outside}
        if given not in axes:
            raise InputError(
                f"--baseline: no strategy or outside row is called '{given}'. "
                f"{suggest(given, axes)} For a model, write model=NAME."
            )
        return {axes[given]: given}
    wanted = {axis: str(name) for axis, name in (given or {}).items()}
    for axis, name in wanted.items():
        if axis not in _AXES:
            raise InputError(f"--baseline: unknown key '{axis}'. {suggest(axis, _AXES)}")
        if name not in (known := {getattr(row, axis) for row in rows}):
            raise InputError(f"--baseline: no {axis} is called '{name}'. {suggest(name, known)}")
    if wanted and not any(can_be_baseline(row, wanted) for row in rows):
        named = " and ".join(f"the {axis} '{name}'" for axis, name in wanted.items())
        if "strategy" in wanted:
            raise InputError(f"--baseline: no row has {named}.")
        raise InputError(f"--baseline: no supervised row has {named}. Add strategy=NAME.")
    return wanted
