"""Which files a user's code reads, as Python's audit events tell."""

import os
import sys
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from types import FrameType
from typing import Any, Self

from adnn.base.paths import portable
from adnn.models.user_files import is_installed
from adnn.pipeline.checksums import content_digest

# What these open on behalf of the user's code is no input of it, but a cache or a traceback's text.
_HOUSEKEEPING = ("linecache", "numba", "adnn.engine", __name__)
_IMPORTERS = ("importlib", "_frozen_importlib")
_NO_FILES = ("/proc/", "/sys/", "/dev/")
_active: list["OpenedFiles"] = []


class OpenedFiles:
    """Within a `with` block, notes what the code in some source files reads, with its hash.

    A file that a C library opens by itself is not seen, and one that the code writes is no input.
    """

    def __init__(self, sources: Iterable[str]) -> None:
        self._read: dict[str, dict[str, str]] = {source: {} for source in sources}
        self._written: set[str] = set()

    def __enter__(self) -> Self:
        if self._read:
            _add_hook()
        _active.append(self)
        return self

    def __exit__(self, *_: object) -> None:
        _active.remove(self)

    def by(self, sources: Iterable[str]) -> dict[str, str]:
        pairs = (pair for source in sources for pair in self._read[source].items())
        return {path: known for path, known in pairs if path not in self._written}

    def note(self, file: str, writes: bool, frame: FrameType | None) -> None:
        # A library that is imported is no input, but a module of the user's is.
        is_users_module = file.endswith(".py") and not is_installed(file)
        ignored = _HOUSEKEEPING if is_users_module else _HOUSEKEEPING + _IMPORTERS
        while frame and not frame.f_globals.get("__name__", "").startswith(ignored):
            read = self._read.get(portable(frame.f_code.co_filename))
            if read is not None:
                path = portable(file)
                if writes:
                    self._written.add(path)
                elif path not in read and Path(path).is_file() and os.access(path, os.R_OK):
                    read[path] = content_digest(Path(path))
                return
            frame = frame.f_back


@cache
def _add_hook() -> None:
    """A hook cannot be removed, so one serves the whole process."""

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and _active and not isinstance(arguments[0], int):
            file, writes = os.fsdecode(arguments[0]), arguments[2] & (os.O_WRONLY | os.O_TRUNC)
            for watch in _active if not file.startswith(_NO_FILES) else []:
                watch.note(file, bool(writes), sys._getframe(1))

    sys.addaudithook(hook)
