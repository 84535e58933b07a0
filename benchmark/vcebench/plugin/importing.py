"""Running plugin files, each with the modules that lie beside it."""

import ast
import importlib
import importlib.util
import sys
from pathlib import Path
from types import ModuleType

from vcebench.digests import digest
from vcebench.plugin.sources import is_own

ADDED_TO_PATH: list[str] = []
"""The folders that are on `sys.path` only for the sake of a plugin file."""


class PluginFiles:
    """One suite's. Its first file makes this process forget the helpers of an earlier suite."""

    def __init__(self) -> None:
        self._is_first = True

    def run(self, file: Path) -> ModuleType:
        """From source: cached bytecode misses an edit made within the same second."""
        if self._is_first:
            self._is_first = False
            _forget_helpers()
        if str(file.parent) not in sys.path:
            sys.path.append(str(file.parent))
            ADDED_TO_PATH.append(str(file.parent))
        tree = ast.parse(file.read_bytes(), file)
        _require_own_helpers(tree, file.parent)
        module = ModuleType(f"vcebench_file_{digest(file)}")
        module.__file__ = str(file)
        sys.modules[module.__name__] = module
        exec(compile(tree, file, "exec"), vars(module))
        return module


def _forget_helpers() -> None:
    for folder in (Path(entry) for entry in ADDED_TO_PATH if entry in sys.path):
        tops = {
            name for name, m in sys.modules.copy().items() if "." not in name and _is_in(m, folder)
        }
        for name in [name for name in sys.modules if name.partition(".")[0] in tops]:
            del sys.modules[name]
        sys.path.remove(str(folder))
    ADDED_TO_PATH.clear()
    importlib.invalidate_caches()


def _is_in(module: object, folder: Path) -> bool:
    spec = vars(module).get("__spec__") if isinstance(module, ModuleType) else None
    places = spec and (spec.submodule_search_locations or [spec.origin or ""])
    return any(Path(place).parent == folder for place in places or [])


def _require_own_helpers(tree: ast.AST, folder: Path) -> None:
    """Python holds one module of each name, so another folder's would be taken without a word."""
    for node in ast.walk(tree):
        names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        names += [node.module] if isinstance(node, ast.ImportFrom) and node.module else []
        for top in (name.partition(".")[0] for name in names):
            beside = [p for p in (folder / f"{top}.py", folder / top / "__init__.py") if p.exists()]
            spec = importlib.util.find_spec(top) if beside else None
            found = Path(spec.origin).resolve() if spec and spec.origin else None
            if found and is_own(found) and not any(map(found.samefile, beside)):
                raise ImportError(f"'{top}' would be {found}, not {beside[0]}. Rename one.")
