"""Suite options, validated from a builder's signature."""

import contextlib
import dataclasses
import inspect
import os
import typing
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path, PurePath
from typing import Any

import pydantic
from pydantic_core import ErrorDetails, PydanticSerializationError, to_jsonable_python

from vcebench.errors import suggest
from vcebench.plugin.specs import Spec

Keys = tuple[str | int, ...]
STRICT = pydantic.ConfigDict(
    extra="forbid",
    frozen=True,
    allow_inf_nan=False,
    coerce_numbers_to_str=True,
    protected_namespaces=(),
)


def options_model(spec: Spec, types: Mapping[str, Any] | None = None) -> type[pydantic.BaseModel]:
    """A pydantic model of the builder's parameters, after those that the harness fills."""
    parameters = list(inspect.signature(spec.build).parameters.values())
    if len(parameters) < spec.harness_arguments:
        raise TypeError(f"the builder of '{spec.name}' takes too few parameters. {spec.__doc__}")
    fields: dict[str, Any] = {}
    for parameter in parameters[spec.harness_arguments :]:
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            default = ... if parameter.default is parameter.empty else parameter.default
            annotation = (types or {}).get(parameter.name, parameter.annotation)
            if annotation is parameter.empty:
                annotation = type(default) if isinstance(default, bool | str) else typing.Any
                annotation = Path if isinstance(default, Path) else annotation
            fields[parameter.name] = (annotation, default)
    # Annotations written as text are looked up in the builder's module, and only for options.
    module = getattr(spec.build, "func", spec.build).__module__
    config = STRICT | pydantic.ConfigDict(arbitrary_types_allowed=True)
    model = pydantic.create_model(spec.name, __config__=config, __module__=module, **fields)
    model.model_rebuild()
    return model


def as_stored(options: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """As JSON. A default that has no such form, such as a layer's class, is left to the builder."""
    stored = {}
    for key, value in options:
        with contextlib.suppress(PydanticSerializationError):
            stored[key] = to_jsonable_python(value)
    return stored


def map_paths(
    value: Any, change: Callable[[Path], object], is_path: Callable[[str], bool] = lambda _: False
) -> Any:
    """Apply `change` to each path in an option's value, however deep. `is_path` judges text."""
    if isinstance(value, PurePath) or (isinstance(value, str) and value and is_path(value)):
        return change(Path(value))
    if dataclasses.is_dataclass(type(value)):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, dict | pydantic.BaseModel):
        return {key: map_paths(inner, change, is_path) for key, inner in dict(value).items()}
    if isinstance(value, set | frozenset):
        value = sorted(value, key=repr)  # Their order differs from one process to the next.
    if isinstance(value, list | tuple):
        return [map_paths(inner, change, is_path) for inner in value]
    return value


def allows_paths(annotation: Any) -> bool:
    """Whether text in such an option may be a path: under `str | Path`, or as a default."""
    kind, inner = typing.get_origin(annotation) or annotation, typing.get_args(annotation)
    if kind in (Path, PurePath, os.PathLike):
        return True
    if kind is tuple and str in inner:
        return False
    return any(map(allows_paths, inner))


def explain(error: ErrorDetails, known: Iterable[str]) -> str:
    """One of pydantic's findings, in a user's words."""
    key = next((part for part in reversed(error["loc"]) if isinstance(part, str)), "")
    if error["type"] in ("extra_forbidden", "invalid_key"):
        return f"unknown key '{error['loc'][-1]}'. {suggest(error['loc'][-1], known)}"
    if error["type"] == "missing":
        return f"'{key}' is missing. Add it."
    reason = error["msg"].removeprefix("Value error, ").replace("Input should", "It should")
    given = "empty" if error["input"] is None else repr(error["input"])[:80]
    return f"'{error['loc'][0] if error['loc'] else key}' cannot be {given}. {reason}."


def option_problems(
    model: type[pydantic.BaseModel], given: dict[str, Any]
) -> Iterator[tuple[Keys, str]]:
    """Yield the keys and the explanation of everything that `model` finds wrong."""
    try:
        checked = model.model_validate(given)
    except pydantic.ValidationError as invalid:
        # A union reports once per member; the first says enough.
        first = {error["loc"][:2] if _indexed(error) else error["loc"][:1]: error
                 for error in reversed(invalid.errors())}  # fmt: skip
        for keys, error in reversed(first.items()):
            yield keys, explain(error, model.model_fields)
        return
    for key, value in given.items():
        if isinstance(value, bool) and not isinstance(getattr(checked, key), bool):
            yield (key,), f"'{key}' cannot be {str(value).lower()}. It should be a number."


def _indexed(error: ErrorDetails) -> bool:
    return len(error["loc"]) > 1 and isinstance(error["loc"][1], int)
