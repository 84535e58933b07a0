"""Plugin discovery and name lookup."""

import functools
import inspect
import os
import traceback
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from importlib import metadata
from pathlib import Path
from types import ModuleType
from typing import Any, Generic, TypeVar

import pluggy
import pydantic

from vcebench.errors import InputError, suggest
from vcebench.files import PathLike
from vcebench.plugin import hooks
from vcebench.plugin.importing import PluginFiles
from vcebench.plugin.options import as_stored, options_model
from vcebench.plugin.sources import plugin_digest
from vcebench.plugin.specs import KINDS, Spec

S = TypeVar("S", bound=Spec, covariant=True)


@dataclass(frozen=True)
class Plugin(Generic[S]):
    """One spec, with where it came from and the options that it takes."""

    spec: S
    origin: str
    """The package or the file that supplied it."""
    module: ModuleType
    options: type[pydantic.BaseModel]
    given_source: str = ""
    """The digest of a spec that has no file."""

    @property
    def summary(self) -> str:
        """The first line of the builder's docstring."""
        builder = getattr(self.spec.build, "func", self.spec.build)
        return inspect.cleandoc(builder.__doc__ or "").partition("\n")[0]

    @functools.cached_property
    def source(self) -> str:
        """A digest of its code, for the keys of results."""
        return self.given_source or plugin_digest([Path(inspect.getfile(self.module))])

    @property
    def portable(self) -> tuple[S, str, dict[str, Any]]:
        """With its options' types, since a worker cannot look up those that are written as text."""
        return (
            self.spec,
            self.source,
            {k: f.annotation for k, f in self.options.model_fields.items()},
        )

    def arguments(self, options: Mapping[str, Any]) -> dict[str, Any]:
        """Stored options as the builder's own types."""
        defaults = as_stored((k, field.default) for k, field in self.options.model_fields.items())
        # A default need not fit its annotation, as in `width: int = None`.
        changed = {k: v for k, v in options.items() if k not in defaults or v != defaults[k]}
        return dict(self.options.model_validate(changed))

    def build(self, options: Mapping[str, Any], *given: object) -> Any:
        """Call its builder with what the harness gives that kind, and with stored options."""
        return self.spec.build(*given, **self.arguments(options))


class Registry:
    """Every installed plugin, and the given files and specs, on one pluggy manager."""

    def __init__(self, more: Iterable[PathLike | Spec] = ()) -> None:
        self.manager = pluggy.PluginManager("vcebench")
        self.manager.add_hookspecs(hooks)
        self.plugins: dict[tuple[str, str], Plugin[Any]] = {}
        self.broken: list[str] = []
        self._files = PluginFiles()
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
        for plugin in more:
            if isinstance(plugin, str | os.PathLike):
                self.add_file(Path(plugin))
            else:
                self.add_spec(plugin)

    def add_spec(
        self, spec: Spec, source: str = "", types: Mapping[str, Any] | None = None
    ) -> Plugin[Any]:
        """A spec from a notebook or a script. A worker is given the rest by `Plugin.portable`."""
        from vcebench.plugin.objects import object_digest  # It brings torch.

        module = ModuleType("vcebench_given")
        setattr(module, f"vcebench_{spec.plural}", hooks.hookimpl(lambda: [spec]))
        try:
            (plugin,) = self._register(module, "Python", types)
        except (TypeError, pydantic.PydanticUserError) as error:
            raise InputError(
                f"The {spec.kind} '{spec.name}' is broken: {_reason(error)}"
            ) from error
        plugin = replace(plugin, given_source=source or object_digest(spec))
        self._add([plugin])
        return plugin

    def add_file(self, file: Path) -> list[Plugin[Any]]:
        """Run a Python file, and take in what its hooks supply."""
        if not file.is_file():
            raise InputError(f"There is no plugin file {file}.")
        try:
            found = self._register(self._files.run(file.resolve()), str(file))
        except (Exception, SystemExit) as error:
            frames = traceback.extract_tb(error.__traceback__)
            lines = [frame.lineno for frame in frames if Path(frame.filename) == file.resolve()]
            line = lines[-1] if lines else getattr(error, "lineno", None)
            place = f"{file}:{line}" if line else file
            raise InputError(f"{place}: this plugin is broken: {_reason(error)}") from error
        self._add(found)
        return found

    def find(self, kind: type[S], name: str, also_known: Iterable[str] = ()) -> Plugin[S]:
        """An unknown name is bad input, and the message offers the nearest."""
        if (kind.kind, name) not in self.plugins:
            known = [known for its_kind, known in self.plugins if its_kind == kind.kind]
            message = f"unknown {kind.kind} '{name}'. {suggest(name, [*known, *also_known])}"
            raise InputError("\n".join([message, *self.broken]))
        return self.plugins[kind.kind, name]

    def _register(
        self, module: ModuleType, origin: str, types: Mapping[str, Any] | None = None
    ) -> list[Plugin[Any]]:
        """A module that turns out to be broken leaves nothing behind on the manager."""
        earlier = self.manager.get_plugins()
        try:
            self.manager.register(module, f"{origin} ({len(earlier)})")
            self.manager.check_pending()
            specs = [spec for kind in KINDS for spec in self._ask(kind, without=earlier)]
            if not specs:
                names = ", ".join(f"vcebench_{kind.plural}" for kind in KINDS)
                raise TypeError(f"it supplies nothing. Put @vcebench.hookimpl on one of {names}")
            return [Plugin(spec, origin, module, options_model(spec, types)) for spec in specs]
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


def _reason(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"
