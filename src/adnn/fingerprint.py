"""Short content hashes, by which results and compiled kernels are tied to what made them."""

import hashlib
import json
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).parent


def digest(*parts: object) -> str:
    """Hash JSON-compatible values. The order of a mapping's keys does not matter."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:20]


def source_files(*entries: str) -> list[Path]:
    """The files behind the given files and folders of the package."""
    found: list[Path] = []
    for entry in entries:
        path = PACKAGE / entry
        found += path.rglob("*") if path.is_dir() else [path]
    kept = (".py", ".txt", ".jinja")
    return sorted(path for path in found if path.suffix in kept and not path.name.startswith("."))


@cache
def source_digest(*entries: str) -> str:
    """Hash source code by content, so that neither its place nor its age matters."""
    return digest([path.read_text(encoding="utf-8") for path in source_files(*entries)])
