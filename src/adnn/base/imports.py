"""Which of adnn's files some modules depend on, found from their import statements."""

import ast
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path

# An unindented import of adnn's own code: on one line, or with its names in brackets.
_AT_TOP_LEVEL = re.compile(rb"^(?:from adnn\S* import \([^)]*\)|(?:from|import) adnn\b.*)", re.M)


def statements(node: ast.AST) -> Iterator[ast.AST]:
    """Like `ast.walk`, but several times as quick, since it enters no expression."""
    for field in ("body", "orelse", "finalbody", "handlers", "cases"):
        for child in getattr(node, field, ()):
            yield child
            yield from statements(child)


def imports_in(tree: ast.AST) -> Iterator[str]:
    """All that a module may import by its full name, also inside functions. Some are no modules."""
    for node in statements(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@cache
def top_level_imports(path: Path) -> list[str]:
    """What a file imports from adnn outside any block, which is all that can reach its globals.

    Only those lines are parsed, since every simulation asks this of many files as it starts.
    """
    lines = _AT_TOP_LEVEL.findall(path.read_bytes())
    return list(imports_in(ast.parse(b"\n".join(lines))))


@cache
def _file_of(module: str, package: Path) -> Path | None:
    place = package.parent.joinpath(*module.split("."))
    return next((p for p in (place / "__init__.py", place.with_suffix(".py")) if p.is_file()), None)


def follow_imports(
    modules: Iterable[str], imports_of: Callable[[Path], Iterable[str]], package: Path
) -> dict[str, Path]:
    """The files of these modules, of their packages, and of all that any of them imports.

    `imports_of` gives the names that a file imports. Only those within adnn are followed, and
    `package` is adnn's own folder.
    """
    found: dict[str, Path] = {}
    waiting = list(modules)
    seen = set()
    while waiting:
        name = waiting.pop()
        if name in seen or name.partition(".")[0] != "adnn":
            continue
        seen.add(name)
        waiting.append(name.rpartition(".")[0])  # its package, or the module that defines it
        if path := _file_of(name, package):
            found[name] = path
            waiting += imports_of(path)
    return found
