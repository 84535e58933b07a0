"""Digests of source code, which comments, docstrings and layout do not change."""

import ast
import functools
import importlib.util
import sysconfig
from collections.abc import Iterable, Iterator
from pathlib import Path

from vcebench.digests import content_digest, digest

HARNESS = Path(__file__).parents[1]
_STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib")).resolve()


@functools.cache
def harness_digest(parts: tuple[str, ...]) -> str:
    """For caches that are cheap to rebuild. No training depends on it."""
    files = sorted(file for part in parts for file in (HARNESS / part).glob("*.py"))
    return digest(list(map(content_digest, files)))


def plugin_digest(files: Iterable[Path]) -> str:
    """Digest these files and the author's own modules that they import, however indirectly."""
    digests: dict[Path, str] = {}
    waiting = list(files)
    while waiting:
        if (file := waiting.pop()) not in digests:
            try:
                tree = ast.parse(file.read_bytes())
            except (SyntaxError, ValueError):  # Compiled, or behind an import that never runs.
                digests[file] = content_digest(file)
            else:
                digests[file] = syntax_digest(tree)
                waiting.extend(_own_imports(tree, file))
    return digest(sorted(digests.values()))


def syntax_digest(tree: ast.AST) -> str:
    return digest(_plain(tree))


def _plain(node: object) -> object:
    """Empty fields are left out, since each Python adds some."""
    if isinstance(node, list):
        return [_plain(child) for child in node if not _does_nothing(child)]
    if isinstance(node, ast.AST):
        fields = ((name, _plain(value)) for name, value in ast.iter_fields(node))
        return type(node).__name__, {name: v for name, v in fields if v not in ([], "None")}
    return repr(node)


def _does_nothing(node: object) -> bool:
    is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return is_docstring or isinstance(node, ast.Pass)


def _own_imports(tree: ast.AST, file: Path) -> Iterator[Path]:
    """Found on disk, not in `sys.modules`, so an import inside a function counts too."""
    package = file.parent
    while (package.parent / "__init__.py").exists():
        package = package.parent
    for node in ast.walk(tree):
        match node:
            case ast.Call(func, [ast.Constant(str(name)), *_]) if name[:1] not in ".":
                if ast.unparse(func).endswith("import_module"):
                    node = ast.Import([ast.alias(name)])
        if not isinstance(node, ast.Import | ast.ImportFrom):
            continue
        names = [alias.name for alias in node.names]
        if isinstance(node, ast.ImportFrom):
            names = [f"{node.module or ''}.{name}".strip(".") for name in names]
        for first, *rest in (name.split(".") for name in names):
            if isinstance(node, ast.ImportFrom) and node.level:
                yield from _modules_along(file.parents[node.level - 1], [first, *rest])
            elif first == package.name and (package / "__init__.py").exists():
                yield from _modules_along(package.parent, [first, *rest])
            elif first != "vcebench":
                yield from _unless_a_library(first, rest)


def _unless_a_library(top: str, rest: list[str]) -> Iterator[Path]:
    """Through the import system, which alone knows where `pip install -e` left a package."""
    try:
        spec = importlib.util.find_spec(top)
    except (ImportError, ValueError):
        return
    if spec and spec.origin and spec.has_location and is_own(Path(spec.origin)):
        yield Path(spec.origin)
    for folder in map(Path, (spec and spec.submodule_search_locations) or []):
        if is_own(folder):
            yield from _modules_along(folder, rest)


def is_own(path: Path) -> bool:
    """Whether it is the author's code, and not a library's."""
    path = path.resolve()
    installed = {"site-packages", "dist-packages"} & set(path.parts)
    return path.exists() and not installed and not path.is_relative_to(_STANDARD_LIBRARY)


def _modules_along(folder: Path, parts: list[str]) -> Iterator[Path]:
    for part in parts:
        candidates = (folder / f"{part}.py", folder / part / "__init__.py")
        yield from (file for file in candidates if file.is_file())
        folder /= part
        if not folder.is_dir():
            return
