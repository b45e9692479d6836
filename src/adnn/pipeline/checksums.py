"""Hashes of files, which show whether a file has changed."""

import ast
import hashlib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from adnn.base.fingerprint import code_digest


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def content_digest(path: Path) -> str:
    """A file's checksum, or for Python source a hash that leaves out comments and docstrings."""
    with suppress(SyntaxError, ValueError, RecursionError):
        if path.suffix == ".py":
            return code_digest(ast.parse(path.read_bytes()))
    return checksum(path)


class Checksums(dict[str, str | None]):
    """Each file's `content_digest` by its path, computed once. It is None if the file is gone."""

    def __missing__(self, path: str) -> str | None:
        self[path] = content_digest(Path(path)) if Path(path).is_file() else None
        return self[path]

    def changed(self, earlier: Mapping[str, str | None]) -> list[str]:
        """Those of the paths whose file no longer has the hash that is given for it."""
        return [path for path, known in earlier.items() if self[path] != known]
