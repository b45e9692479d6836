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
_OPEN_NO_INPUTS = ("linecache", "numba", "adnn.engine", __name__)
_IMPORTERS = ("importlib", "_frozen_importlib")
_NO_FILES = ("/proc/", "/sys/", "/dev/")
_active: list["OpenedFiles"] = []  # those whose `with` block has not ended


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
        """The hash of each file that the code in these source files has read, by its path."""
        return {
            path: known
            for source in sources
            for path, known in self._read[source].items()
            if path not in self._written
        }

    def note(self, file: str, writes: bool, frame: FrameType | None) -> None:
        """Take note of a file that is being opened in that frame of the call stack."""
        source = self._source_behind(file, frame)
        if source is None:
            return
        path = portable(file)
        if writes:
            self._written.add(path)
        elif path not in self._read[source] and Path(path).is_file() and os.access(path, os.R_OK):
            self._read[source][path] = content_digest(Path(path))

    def _source_behind(self, file: str, frame: FrameType | None) -> str | None:
        """The nearest watched source among the callers, unless an ignored module is nearer."""
        # A library that is imported is no input, but a module of the user's is.
        is_users_module = file.endswith(".py") and not is_installed(file)
        ignored = _OPEN_NO_INPUTS if is_users_module else _OPEN_NO_INPUTS + _IMPORTERS
        while frame and not frame.f_globals.get("__name__", "").startswith(ignored):
            source = portable(frame.f_code.co_filename)
            if source in self._read:
                return source
            frame = frame.f_back
        return None


@cache
def _add_hook() -> None:
    """A hook cannot be removed, so one serves the whole process."""

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event != "open" or not _active:
            return
        opened, _mode, flags = arguments
        if isinstance(opened, int):  # a file descriptor
            return
        file = os.fsdecode(opened)
        if not file.startswith(_NO_FILES):
            writes = bool(flags & (os.O_WRONLY | os.O_TRUNC))
            for watcher in _active:
                watcher.note(file, writes, sys._getframe(1))

    sys.addaudithook(hook)
