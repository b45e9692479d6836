"""Atomic writes: a file gets its final name only once it is whole and on disk."""

import json
import os
import shutil
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from adnn.base.disk import NO_ROOM

_DRAFT_FOLDER = ".*.partial"  # The star stands for a random name.


@contextmanager
def replacing(paths: Sequence[Path]) -> Iterator[list[Path]]:
    """Yield a hidden draft to write for each of the paths, which must lie in one folder.

    The drafts replace the files as the block ends. If it raises, the files stay as they were.
    """
    hidden = paths[0].with_name(_DRAFT_FOLDER.replace("*", uuid.uuid4().hex))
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


def remove_drafts(folder: Path) -> None:
    """Clear away what killed processes left half written in a folder."""
    for hidden in folder.glob(_DRAFT_FOLDER):
        shutil.rmtree(hidden, ignore_errors=True)


def write_json(path: Path, value: Any) -> None:
    with replacing([path]) as (draft,):
        draft.write_text(json.dumps(value), encoding="utf-8")


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())
