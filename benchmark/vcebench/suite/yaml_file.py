"""A YAML file as plain data that remembers where each value was written."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, events, nodes
from ruamel.yaml.error import YAMLError

from vcebench.errors import InputError
from vcebench.plugin.options import Keys
from vcebench.suite.command import is_within_the_working_folder

MAX_BYTES = 256 * 1024
MAX_DEPTH = 20
MAX_VALUES = 50_000
IN_PYTHON = Path("suite")
"""Stands for the file of a suite that was given as a dict."""
_TEXT_KEYS = ("name", "label")


@dataclass
class YamlFile:
    path: Path
    data: dict[str, Any]
    lines: dict[Keys, int]
    overridden: set[Keys] = field(default_factory=set)
    private: set[Path] = field(default_factory=set)
    """The paths, as they were written, that a report must not show."""

    def place(self, *keys: str | int) -> str:
        """Where the user wrote this value, or the nearest thing that holds it."""
        if override := self._override_of(keys):
            return f"--set {'.'.join(map(str, override))}"
        if not self.lines and self.path == IN_PYTHON:
            return "suite" + "".join(f"[{key!r}]" for key in keys)
        while keys and keys not in self.lines:
            keys = keys[:-1]
        return f"{self.path}:{self.lines.get(keys, 1)}" if self.lines else str(self.path)

    def resolve(self, path: Path, *keys: str | int, private: bool = False) -> Path:
        """Paths in the file are relative to it; those in an override, to the working folder."""
        if private or not is_within_the_working_folder(path):
            self.private.add(path)
        base = Path.cwd() if self._override_of(keys) else self.path.parent
        return (base / path.expanduser()).resolve()

    def override(self, dotted: str, value: object) -> None:
        keys = tuple(int(key) if key.isdecimal() else key for key in dotted.split("."))
        self.data = _with_value(self.data, keys, value, dotted)
        self.overridden.add(keys)

    def _override_of(self, keys: Keys) -> Keys | None:
        return next((start for start in self.overridden if keys[: len(start)] == start), None)


def read_yaml_file(path: Path) -> YamlFile:
    with path.open("rb") as file:
        data, lines = parse_yaml(file.read(MAX_BYTES + 1), str(path))
    if not isinstance(data, dict):
        raise InputError(f"{path}:1: a suite is a mapping with keys such as 'datasets:'.")
    return YamlFile(path, data, lines)


def parse_yaml(text: bytes, source: str) -> tuple[Any, dict[Keys, int]]:
    if len(text) > MAX_BYTES:
        raise InputError(f"{source}: a suite may hold at most {MAX_BYTES // 1024} KiB.")
    try:
        _check_size(text, source)
        yaml = YAML(typ="safe", pure=True)
        root = yaml.compose(text)
        lines: dict[Keys, int] = {}
        if root is None:
            return None, lines
        _note_lines(root, (), lines, source)
        return yaml.constructor.construct_document(root), lines
    except InputError:
        raise
    except (YAMLError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        problem = getattr(error, "problem", None) or str(error).partition("\n")[0]
        hint = "Indent with spaces, not tabs." if "'\\t'" in problem else "Write UTF-8 YAML."
        raise InputError(f"{source}:{mark.line + 1 if mark else 1}: {problem}. {hint}") from error


def _check_size(text: bytes, source: str) -> None:
    """Measure the document as if its aliases were written out, without building it."""
    anchors: dict[str | None, tuple[int, int]] = {}
    open_collections: list[tuple[str | None, int]] = []
    deepest = [0]
    total = 0
    for event in YAML(typ="safe", pure=True).parse(text):
        if isinstance(event, events.CollectionStartEvent):
            open_collections.append((event.anchor, total))
            anchors[event.anchor] = (MAX_VALUES + 1, 0)  # An alias inside itself never ends.
            deepest.append(0)
            total += 1
        elif isinstance(event, events.CollectionEndEvent):
            anchor, before = open_collections.pop()
            depth = deepest.pop() + 1
            anchors[anchor] = (total - before, depth)
            deepest[-1] = max(deepest[-1], depth)
        elif isinstance(event, events.AliasEvent):
            size, depth = anchors.get(event.anchor, (1, 0))
            deepest[-1] = max(deepest[-1], depth)
            total += size
        elif isinstance(event, events.ScalarEvent):
            total += 1
        if total > MAX_VALUES or len(open_collections) + deepest[-1] > MAX_DEPTH:
            raise InputError(
                f"{source}:{event.start_mark.line + 1}: with its aliases written out, this passes "
                f"the limit of {MAX_VALUES:,} values or {MAX_DEPTH} levels. Nest less."
            )


def _note_lines(node: nodes.Node, keys: Keys, lines: dict[Keys, int], source: str) -> None:
    if isinstance(node, nodes.SequenceNode):
        for index, item in enumerate(node.value):
            lines[*keys, index] = item.start_mark.line + 1
            _note_lines(item, (*keys, index), lines, source)
    elif isinstance(node, nodes.MappingNode):
        for key, value in node.value:
            line = key.start_mark.line + 1
            if not isinstance(key, nodes.ScalarNode):
                raise InputError(f"{source}:{line}: a key must be a plain word.")
            if (*keys, key.value) in lines:
                raise InputError(
                    f"{source}:{line}: the key '{key.value}' is repeated from line "
                    f"{lines[*keys, key.value]}. Keep one."
                )
            lines[*keys, key.value] = line
            if key.value in _TEXT_KEYS and isinstance(value, nodes.ScalarNode):
                value.tag = "tag:yaml.org,2002:str"  # `label: 1.10` is not the number 1.1.
            _note_lines(value, (*keys, key.value), lines, source)


def _with_value(holder: Any, keys: Keys, value: object, dotted: str) -> Any:
    """Copy along the way, since an alias may share what is being changed."""
    if not keys:
        return value
    key = keys[0]
    if isinstance(holder, list) and isinstance(key, int) and key < len(holder):
        item = holder[key]
        item = {"name": item} if isinstance(item, str) and keys[1:] else item
        return [*holder[:key], _with_value(item, keys[1:], value, dotted), *holder[key + 1 :]]
    if holder is None or isinstance(holder, dict):
        holder = holder or {}
        return {**holder, key: _with_value(holder.get(key), keys[1:], value, dotted)}
    raise InputError(
        f"--set {dotted}: the suite has no '{key}' there. "
        "Pick from a list by number, as in models.0.width=32."
    )
