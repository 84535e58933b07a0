"""Digests of the source code that decides a cell's numbers."""

import ast
import functools
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from pathlib import Path

from vcebench.digests import content_digest, digest

HARNESS = Path(__file__).parents[1]
# These read finished scores or other tools' masks, so no cell depends on them.
_AFTER_SCORING = {"statistics.py", "folders.py"}
_LIBRARIES = [Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib")]


@functools.cache
def harness_digest(
    parts: tuple[str, ...] = ("media", "data", "methods", "training", "scoring"),
) -> str:
    files = sorted(file for part in parts for file in (HARNESS / part).glob("*.py"))
    files.append(HARNESS / "digests.py")  # Every seed comes from it.
    return digest([content_digest(file) for file in files if file.name not in _AFTER_SCORING])


def plugin_digest(files: Iterable[Path]) -> str:
    """Digest these files and the author's own modules that they import, however indirectly."""
    seen: set[Path] = set()
    waiting = list(files)
    while waiting:
        if (file := waiting.pop()) not in seen:
            seen.add(file)
            waiting.extend(_own_imports(file))
    return digest(sorted(map(content_digest, seen)))


def _own_imports(file: Path) -> Iterator[Path]:
    """Found on disk, not in `sys.modules`, so an import inside a function counts too."""
    package = file.parent
    while (package.parent / "__init__.py").exists():
        package = package.parent
    for node in ast.walk(ast.parse(file.read_bytes())):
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
                for root in _own_roots():
                    yield from _modules_along(root, [first, *rest])


def _own_roots() -> list[Path]:
    roots = [Path(entry).resolve() for entry in sys.path]
    return [
        root
        for root in roots
        if not {"site-packages", "dist-packages"} & set(root.parts)
        and not any(root.is_relative_to(library) for library in _LIBRARIES)
    ]


def _modules_along(folder: Path, parts: list[str]) -> Iterator[Path]:
    for part in parts:
        candidates = (folder / f"{part}.py", folder / part / "__init__.py")
        yield from (file for file in candidates if file.is_file())
        folder /= part
        if not folder.is_dir():
            return
