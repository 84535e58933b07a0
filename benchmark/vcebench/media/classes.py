"""The `classes:` mapping, from each class's name to what stands for it in the annotations."""

from collections import Counter
from collections.abc import Mapping, Sequence

from vcebench.errors import InputError

IGNORE = 255
"""In a true mask, a pixel that no loss and no metric counts."""

MaskValues = Mapping[str, Sequence[int | str]]
_NOT_FOREGROUND = {"background", "ignore"}
_EXAMPLE = "classes: {blood: 255, clot: [64, 128], ulcer: '#00ff00'}"


def parse_classes(written: object) -> MaskValues | None:
    """Check a `classes:` mapping, and give each name a list of values."""
    if written is None:
        return None
    values: dict[str, list[int | str]] = {}
    for name, given in written.items() if isinstance(written, Mapping) else ():
        listed = given if isinstance(given, list) else [given]
        if str(name).isdecimal() or not all(isinstance(value, int | str) for value in listed):
            raise InputError(f"'{name}: {given}' is not a class. Write {_EXAMPLE}")
        lower = str(name).lower()
        values.setdefault(lower if lower in _NOT_FOREGROUND else name, []).extend(listed)
    if not values.keys() - _NOT_FOREGROUND:
        raise InputError(f"Write the classes as in {_EXAMPLE}")
    for value, uses in Counter(value for listed in values.values() for value in listed).items():
        if uses > 1:
            raise InputError(f"'classes:' lists {value} twice. Write a colour as '#rrggbb'.")
    return values


def class_names(values: MaskValues | None) -> list[str]:
    """The foreground classes, in the order of their indices."""
    return [name for name in values if name not in _NOT_FOREGROUND] if values else ["foreground"]
