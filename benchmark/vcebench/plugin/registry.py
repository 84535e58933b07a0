"""Plugin discovery and name lookup."""

import functools
import inspect
import sys
import traceback
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from types import ModuleType
from typing import Any, Generic, TypeVar

import pluggy
import pydantic

from vcebench.digests import digest
from vcebench.errors import InputError, suggest
from vcebench.plugin import hooks
from vcebench.plugin.options import as_stored, options_model
from vcebench.plugin.sources import plugin_digest
from vcebench.plugin.specs import KINDS, Spec

S = TypeVar("S", bound=Spec, covariant=True)


@dataclass(frozen=True)
class Plugin(Generic[S]):
    spec: S
    origin: str
    """The package or the file that supplied it."""
    module: ModuleType
    options: type[pydantic.BaseModel]

    @property
    def summary(self) -> str:
        builder = getattr(self.spec.build, "func", self.spec.build)
        return inspect.cleandoc(builder.__doc__ or "").partition("\n")[0]

    @functools.cached_property
    def source(self) -> str:
        return plugin_digest([Path(self.module.__file__)] if self.module.__file__ else [])

    def arguments(self, options: Mapping[str, Any]) -> dict[str, Any]:
        """Stored options as the builder's own types."""
        defaults = as_stored((k, field.default) for k, field in self.options.model_fields.items())
        # A default need not fit its annotation, as in `width: int = None`.
        changed = {k: v for k, v in options.items() if k not in defaults or v != defaults[k]}
        return dict(self.options.model_validate(changed))


class Registry:
    """Every installed plugin, and those in the given files, on one pluggy manager."""

    def __init__(self, files: Iterable[Path] = ()) -> None:
        self.manager = pluggy.PluginManager("vcebench")
        self.manager.add_hookspecs(hooks)
        self.plugins: dict[tuple[str, str], Plugin[Any]] = {}
        self.broken: list[str] = []
        # One at a time, so that a broken package does not hide the others.
        for entry in metadata.entry_points(group="vcebench"):
            origin = entry.dist.name if entry.dist else entry.module
            try:
                found = self._register(entry.load(), origin)
            except Exception as error:
                self.broken.append(
                    f"The plugin {entry.value} of the package {origin} is broken: "
                    f"{_reason(error)}. Repair or uninstall it."
                )
            else:
                self._add(found)
        for file in files:
            self.add_file(file)

    def add_file(self, file: Path) -> list[Plugin[Any]]:
        if not file.is_file():
            raise InputError(f"There is no plugin file {file}.")
        try:
            found = self._register(_import_file(file.resolve()), str(file))
        except (Exception, SystemExit) as error:
            frames = traceback.extract_tb(error.__traceback__)
            lines = [frame.lineno for frame in frames if Path(frame.filename) == file.resolve()]
            line = lines[-1] if lines else getattr(error, "lineno", None)
            place = f"{file}:{line}" if line else file
            raise InputError(f"{place}: this plugin is broken: {_reason(error)}") from error
        self._add(found)
        return found

    def find(self, kind: type[S], name: str) -> Plugin[S]:
        if (kind.kind, name) not in self.plugins:
            known = [known for its_kind, known in self.plugins if its_kind == kind.kind]
            message = f"unknown {kind.kind} '{name}'. {suggest(name, known)}"
            raise InputError("\n".join([message, *self.broken]))
        return self.plugins[kind.kind, name]

    def _register(self, module: ModuleType, origin: str) -> list[Plugin[Any]]:
        """A module that turns out to be broken leaves nothing behind on the manager."""
        earlier = self.manager.get_plugins()
        try:
            self.manager.register(module, f"{origin} ({len(earlier)})")
            self.manager.check_pending()
            specs = [spec for kind in KINDS for spec in self._ask(kind, without=earlier)]
            if not specs:
                names = ", ".join(f"vcebench_{kind.plural}" for kind in KINDS)
                raise TypeError(f"it supplies nothing. Put @vcebench.hookimpl on one of {names}")
            return [Plugin(spec, origin, module, options_model(spec)) for spec in specs]
        except BaseException:
            if module in self.manager.get_plugins() - earlier:
                self.manager.unregister(module)
            raise

    def _ask(self, kind: type[Spec], without: Iterable[object]) -> Iterator[Spec]:
        hook = f"vcebench_{kind.plural}"
        for specs in self.manager.subset_hook_caller(hook, without)():
            if not isinstance(specs, list | tuple) or not all(isinstance(s, kind) for s in specs):
                raise TypeError(f"{hook} must return a list of vcebench.{kind.__name__}")
            yield from specs

    def _add(self, plugins: Iterable[Plugin[Any]]) -> None:
        for plugin in plugins:
            first = self.plugins.setdefault((plugin.spec.kind, plugin.spec.name), plugin)
            if first is not plugin:
                raise InputError(
                    f"Both {first.origin} and {plugin.origin} supply a {plugin.spec.kind} "
                    f"named '{plugin.spec.name}'. Rename one."
                )


def _import_file(file: Path) -> ModuleType:
    """Run from source: cached bytecode misses an edit made within the same second."""
    if str(file.parent) not in sys.path:
        sys.path.append(str(file.parent))
    module = ModuleType(f"vcebench_file_{digest(file)}")
    module.__file__ = str(file)
    sys.modules[module.__name__] = module
    exec(compile(file.read_bytes(), file, "exec"), vars(module))
    return module


def _reason(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"
