"""A hash of the code of adnn behind a stage, which is found from its import statements."""

import ast
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from adnn.base.fingerprint import PACKAGE, code_digest, digest
from adnn.base.imports import follow_imports, imports_in, statements
from adnn.pipeline.checksums import checksum

_READERS = ("inputs.reading", "inputs.connections.readers")
_PATTERN_READERS = tuple(
    f"inputs.patterns.{name}" for name in ("folders", "single_files", "images", "stacks", "texts")
)
_OUR_NETWORKS = ("models.gate", "models.higher_order")
_NETWORKS = ("models.networks", "models.neurons", *_OUR_NETWORKS)
# Modules that a stage imports, but that play no part in its results. Its key has what they gave
# instead: the values that were read, and the traced equations of the network in use.
_LEFT_OUT = {
    "simulate": _READERS + _NETWORKS,
    "orbits": _READERS + _NETWORKS,
    "units": _READERS + _NETWORKS,
    "search": _READERS + _NETWORKS,
    "paper_experiments": (*_READERS, *_PATTERN_READERS, *_OUR_NETWORKS, "figures"),
}


class Module(NamedTuple):
    digest: str
    imports: list[str]


@cache
def _read(path: Path) -> Module:
    """Without what can change no result: imports for the type checker, and errors' wording."""
    tree = ast.parse(path.read_bytes(), path)
    for node in statements(tree):
        if isinstance(node, ast.If) and getattr(node.test, "id", "") == "TYPE_CHECKING":
            node.body = []
        elif isinstance(node, ast.Raise) and isinstance(node.exc, ast.Call):
            node.exc = node.exc.func  # `raise InputError("...")` becomes `raise InputError`.
    return Module(code_digest(tree), list(imports_in(tree)))


def imported_files(stage: str, package: Path = PACKAGE) -> dict[str, Path]:
    """The modules that a stage imports, however indirectly, but for those that are left out."""
    left_out = tuple(f"adnn.{name}." for name in _LEFT_OUT.get(stage, ()))

    def followed(path: Path) -> list[str]:
        return [name for name in _read(path).imports if not f"{name}.".startswith(left_out)]

    # No import statement names a built-in measure, but every stage loads them all.
    files = package.glob("measures/built_in/[!_]*.py")
    measures = [f"adnn.measures.built_in.{file.stem}" for file in files]
    return follow_imports([f"adnn.pipeline.stages.{stage}", *measures], followed, package)


def _assets(folder: Path) -> Iterator[Path]:
    """Templates, scripts and styles that lie beside a package's modules."""
    for path in sorted(folder.iterdir()):
        if path.is_file() and path.suffix in (".jinja", ".js", ".css", ".mplstyle"):
            yield path
        elif path.is_dir() and not (path / "__init__.py").exists():
            yield from _assets(path)


@cache
def stage_digest(stage: str, package: Path = PACKAGE) -> str:
    """Changes with the code that a stage can run, but not with comments, layout or docstrings."""
    modules = imported_files(stage, package)
    folders = sorted({path.parent for path in modules.values()} - {package})
    assets = [checksum(path) for folder in folders for path in _assets(folder)]
    return digest({name: _read(path).digest for name, path in modules.items()}, assets)
