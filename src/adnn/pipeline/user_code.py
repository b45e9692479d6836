"""The source files behind a user's file: all of the user's own that it can import."""

import ast
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib import metadata
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from adnn.base.fingerprint import code_digest, digest
from adnn.base.imports import imports_in
from adnn.base.paths import portable
from adnn.models.user_files import UserFile, is_installed
from adnn.pipeline.checksums import content_digest


class Sources(NamedTuple):
    digest: str  # of the code of all the files, and of the versions of the libraries
    main: str  # the file's own path; jobs are given its text, so it may change meanwhile
    others: dict[str, str]  # the hash of each file of the user's that it can import, by its path

    @property
    def paths(self) -> list[str]:
        return [self.main, *self.others]


@cache
def sources_of(file: UserFile) -> Sources:
    """Imports count wherever they stand, even if they never run, and a package counts whole."""
    tree = ast.parse(file.text)
    waiting = [*imports_in(tree), *file.imported_on_loading]
    seen = set()
    others: dict[str, str] = {}
    hashes = []  # with paths from the top of each package, so that moving it changes nothing
    versions = {}
    while waiting:
        name = waiting.pop().partition(".")[0]
        if name in seen or name in sys.stdlib_module_names:
            continue
        seen.add(name)
        places = _places_of(name, file)
        version = _library_version(name) if any(map(is_installed, places)) else None
        if version is not None:
            versions[name] = version
            continue
        for place in places:
            for path in _files_of(place):
                known = content_digest(path)
                others[portable(path)] = known
                hashes.append((path.relative_to(place.parent).as_posix(), known))
                if path.suffix == ".py":
                    with suppress(SyntaxError, ValueError):  # Then nothing can import it.
                        waiting += imports_in(ast.parse(path.read_bytes()))
    whole = digest(code_digest(tree), sorted(hashes), versions)
    return Sources(whole, portable(file.filename), others)


def _places_of(name: str, file: UserFile) -> list[Path]:
    """The folders of a package, or the file of a module. Empty if it cannot be imported."""
    spec = _find(name, file)
    if spec and spec.submodule_search_locations:
        return [Path(folder) for folder in spec.submodule_search_locations]
    return [Path(spec.origin)] if spec and spec.origin else []


def _find(name: str, file: UserFile) -> ModuleSpec | None:
    if name in file.modules:
        return file.modules[name].__spec__
    beside = PathFinder.find_spec(name, [str(file.folder)])
    if beside and beside.origin:
        return beside
    with suppress(ImportError, ValueError):
        # A folder without __init__.py gives way to an installed package of its name.
        return find_spec(name) or beside
    return None


def _files_of(place: Path) -> Iterator[Path]:
    if place.is_file():
        yield place
    for pattern in ("*.py", "*.so"):
        yield from place.rglob(pattern)


def _library_version(name: str) -> str | None:
    """None for an installed package that is the user's own, and came from no package index.

    The libraries that adnn itself needs count by name alone, as they do in its own code.
    """
    if name == "adnn" or name.lower() in _needed_by_adnn():
        return ""
    found = [metadata.distribution(provider) for provider in _distributions().get(name, [])]
    if any(map(_is_from_no_index, found)):
        return None
    return " ".join(sorted(distribution.version for distribution in found)) or None


def _is_from_no_index(distribution: metadata.Distribution) -> bool:
    """Installers note a folder or a URL in direct_url.json. Conda's packages may have one too."""
    is_from_conda = "conda" in (distribution.read_text("INSTALLER") or "")
    return bool(distribution.read_text("direct_url.json")) and not is_from_conda


@cache
def _needed_by_adnn() -> set[str]:
    required = (line for line in metadata.requires("adnn") or [] if "extra ==" not in line)
    return {re.split(r"[^\w-]", line)[0].lower() for line in required}


_distributions = cache(metadata.packages_distributions)
