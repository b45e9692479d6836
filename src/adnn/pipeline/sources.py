"""The code behind a stage, found from its import statements, and hashed without its prose."""

import ast
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from adnn.fingerprint import PACKAGE, digest
from adnn.pipeline.files import checksum


class Module(NamedTuple):
    digest: str
    imports: list[str]


def _file_of(module: str) -> Path | None:
    place = PACKAGE.parent.joinpath(*module.split("."))
    return next((p for p in (place / "__init__.py", place.with_suffix(".py")) if p.is_file()), None)


def _never_runs(node: Any) -> bool:
    """A docstring, or a block of imports for the type checker."""
    if isinstance(node, ast.Expr):
        return isinstance(node.value, ast.Constant)
    return isinstance(node, ast.If) and getattr(node.test, "id", "") == "TYPE_CHECKING"


@cache
def _read(path: Path) -> Module:
    """Empty fields are left out, since they are all that differs between versions of Python."""
    words: list[str] = []
    imports: list[str] = []

    def visit(node: Any) -> None:
        if isinstance(node, ast.Import):
            imports.extend(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            imports.extend(f"{node.module}.{alias.name}" for alias in node.names)
        words.append(type(node).__name__)
        for field in node._fields:
            value = getattr(node, field, None)
            if isinstance(value, list):
                items = [item for item in value if not _never_runs(item)]
            else:
                items = [] if value is None else [value]
            for item in items:
                words.append(field)
                if isinstance(item, ast.AST):
                    visit(item)
                else:
                    words.append(repr(item))
        words.append(")")

    visit(ast.parse(path.read_bytes(), path))
    return Module(digest(" ".join(words)), imports)


@cache
def imported_files(stage: str) -> dict[str, Path]:
    """The package's modules that a stage imports, however indirectly, also inside functions."""
    found: dict[str, Path] = {}
    waiting, seen = [f"adnn.pipeline.stages.{stage}"], set()
    while waiting:
        name = waiting.pop()
        if name in seen or name.partition(".")[0] != "adnn":
            continue
        seen.add(name)
        waiting.append(name.rpartition(".")[0])
        if path := _file_of(name):
            found[name] = path
            waiting += _read(path).imports
    return found


def _assets(folder: Path) -> Iterator[Path]:
    """Templates, scripts and styles that lie beside a package's modules."""
    for path in sorted(folder.iterdir()):
        if path.is_file() and path.suffix in (".jinja", ".js", ".css", ".mplstyle"):
            yield path
        elif path.is_dir() and not (path / "__init__.py").exists():
            yield from _assets(path)


@cache
def stage_digest(stage: str) -> str:
    """Changes with the code that a stage can run, but not with comments, layout or docstrings."""
    modules = imported_files(stage)
    folders = sorted({path.parent for path in modules.values()} - {PACKAGE})
    assets = [checksum(path) for folder in folders for path in _assets(folder)]
    return digest({name: _read(path).digest for name, path in modules.items()}, assets)
