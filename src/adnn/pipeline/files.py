"""Where the workflow keeps things, and how a file gets its final name."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

RESULTS = Path("results")
SHARDS = RESULTS / "_shards"
STATE = RESULTS / ".state"
PLAN, LAUNCH, LOCK, STAMPS = (STATE / name for name in ("plan.json", "launch", "lock", "stamps"))
PARTIAL = ".*.partial"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A private name to write to, which becomes `path` only once the file is whole and on disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(PARTIAL.replace("*", uuid.uuid4().hex))
    try:
        yield partial
        with partial.open("r+b") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as partial:
        partial.write_text(text, encoding="utf-8")
