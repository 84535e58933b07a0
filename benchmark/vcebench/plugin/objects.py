"""Digests of live objects, for plugins that were defined in a notebook and have no file."""

import copyreg
import dis
import hashlib
import sys
import weakref
from collections.abc import Iterator
from pathlib import Path
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType
from typing import Any

import torch

from vcebench.digests import content_digest, digest
from vcebench.plugin.sources import is_own, plugin_digest

_WORDING = {"__doc__", "__module__", "__qualname__", "__firstlineno__", "__annotations__"}
_BOOKKEEPING = {"__dict__", "__weakref__", "__slotnames__", "_abc_impl", "__dataclass_fields__"}


def object_digest(value: object) -> str:
    """Covers its code, and every function, class and value of the notebook that the code names."""
    return digest(_Describer().of(value))


class _Describer:
    def __init__(self) -> None:
        self._seen: dict[int, tuple[int, object]] = {}

    def of(self, value: Any) -> object:
        if isinstance(value, str | bool | int | float | complex | None):
            return repr(value)
        if isinstance(value, tuple):
            return [self.of(item) for item in value]
        if isinstance(value, set | frozenset):
            return sorted(map(object_digest, value))
        if isinstance(value, bytes | bytearray):
            return hashlib.sha256(value).hexdigest()
        if isinstance(value, ModuleType | type | FunctionType) and (name := _imported(value)):
            return name
        if id(value) in self._seen:
            return self._seen[id(value)][0]
        self._seen[id(value)] = len(self._seen), value  # Held, so that its id is not used again.
        return self._parts(value)

    def _parts(self, value: Any) -> object:
        if isinstance(value, FunctionType):
            names = sorted(set(_names_in(value.__code__)) & value.__globals__.keys())
            used = {name: value.__globals__[name] for name in names}
            closure = [cell.cell_contents for cell in value.__closure__ or ()]
            return self.of(
                (value.__code__, value.__defaults__, value.__kwdefaults__, closure, used)
            )
        if isinstance(value, CodeType):
            steps = (step for step in dis.get_instructions(value) if step.opname != "NOP")
            return [value.co_varnames, [(step.opname, self.of(step.argval)) for step in steps]]
        if isinstance(value, type):
            members = {k: v for k, v in vars(value).items() if k not in _WORDING | _BOOKKEEPING}
            return self.of((value.__bases__, members))
        if isinstance(value, list | dict):
            return self.of(tuple(value.items() if isinstance(value, dict) else value))
        if isinstance(value, property):
            return self.of(value.fget)
        if hasattr(value, "__wrapped__"):
            return self.of(value.__wrapped__)
        if isinstance(value, torch.Tensor):
            return self.of((value.shape, value.detach().cpu().double().numpy().tobytes()))
        if isinstance(value, Path):
            return content_digest(value) if value.is_file() else str(value)
        if isinstance(value, BuiltinFunctionType | weakref.ref):
            return getattr(value, "__qualname__", "")
        try:  # As pickle takes it apart.
            reduce = copyreg.dispatch_table.get(type(value))
            parts = reduce(value) if reduce else value.__reduce_ex__(4)
        except TypeError:
            return type(value).__qualname__
        return self.of(tuple(list(p) if isinstance(p, Iterator) else p for p in parts))


def _imported(value: Any) -> object:
    """For what a worker imports by name: that name, and its source if it is the author's own."""
    module = value if isinstance(value, ModuleType) else sys.modules.get(value.__module__)
    name = getattr(value, "__qualname__", "")
    if module is None or "<" in name:
        return None
    if module.__name__ == "__main__":
        return isinstance(value, ModuleType) and "__main__"
    file = getattr(module, "__file__", None)
    if file and is_own(Path(file)) and module.__name__.partition(".")[0] != "vcebench":
        # Through a package, code can reach any module in it.
        within = Path(file).parent.rglob("*.py") if hasattr(value, "__path__") else []
        return name, plugin_digest([Path(file), *within])
    return module.__name__, name


def _names_in(code: CodeType) -> Iterator[str]:
    for step in dis.get_instructions(code):
        if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            yield step.argval
        elif isinstance(step.argval, CodeType):
            yield from _names_in(step.argval)
