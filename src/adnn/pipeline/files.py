"""Checksums, and how a file gets its final name: only once it is whole and on disk."""

import ast
import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from adnn.base.disk import NO_ROOM
from adnn.base.fingerprint import code_digest

RESULTS = Path("results")
SEARCHES = "_searches"  # in results/, with the checkpoints of searches that have not ended
# Requests hold the config and users' files whole, so they stay out of results/, which people share.
REQUESTS = Path(".snakemake/adnn/requests")
PARTIAL = ".*.partial"


@contextmanager
def replacing(paths: Sequence[Path]) -> Iterator[list[Path]]:
    """Hidden places to write files of one folder to. They take their names as the block ends."""
    hidden = paths[0].with_name(PARTIAL.replace("*", uuid.uuid4().hex))
    drafts = [hidden / path.name for path in paths]
    try:
        hidden.mkdir(parents=True)
        yield drafts
        for draft, path in zip(drafts, paths, strict=True):
            with draft.open("r+b") as file:
                os.fsync(file.fileno())
            draft.replace(path)
    except OSError as error:
        if error.errno in NO_ROOM:  # A failed write names no file, or one that is about to go.
            error.filename = os.fspath(hidden.parent)
        raise
    finally:
        shutil.rmtree(hidden, ignore_errors=True)


def write_json(path: Path, value: Any) -> None:
    with replacing([path]) as (draft,):
        draft.write_text(json.dumps(value), encoding="utf-8")


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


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
        return [path for path, known in earlier.items() if self[path] != known]
