"""Safe access to open netCDF files, in any order and from any thread.

The HDF5 library under netCDF has three weaknesses, and this module keeps clear of each:

- It is not thread-safe. All calls to it are made under a lock from locks.py.
- It crashes if a file with variable-length strings is open twice and one handle closes
  (https://github.com/HDFGroup/hdf5/issues/5359). So all Datasets of a file share one handle.
- It locks files, which fails on some network file systems. Results need no locks, since they are
  renamed into place and never changed.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from weakref import WeakSet

from xarray.backends import FileManager

from adnn.base.errors import InputError
from adnn.study.store.locks import LIBRARY_LOCK

# HDF5 reads this variable once, as it is loaded.
_LOCKING = "HDF5_USE_FILE_LOCKING"
_SET_TOO_LATE = "netCDF4" in sys.modules and _LOCKING not in os.environ
os.environ.setdefault(_LOCKING, "FALSE")

import netCDF4  # noqa: E402

CHUNK_CACHE = 8 * 2**20  # Per variable. The library's default adds up to most of a gigabyte.
_MOST_HANDLES = 128  # Well below the number of files that a process may have open.


class _Version(NamedTuple):
    """Which file a path leads to, and when that was last written."""

    inode: tuple[int, int]
    size: int
    modified: int

    @classmethod
    def of(cls, path: Path) -> "_Version":
        status = path.stat()
        return cls((status.st_dev, status.st_ino), status.st_size, status.st_mtime_ns)


class _Handle(NamedTuple):
    """An open file, which is closed once none of its users is left."""

    version: _Version
    file: netCDF4.Dataset
    users: WeakSet["ResultFile"]


_HANDLES: dict[tuple[int, int], _Handle] = {}  # by inode, the oldest first


class ResultFile(FileManager):
    """One Dataset's access to a file, as that file was when the Dataset was opened.

    xarray reads values lazily, also after `close`. By then the path may lead to a newer file, whose
    values would appear under the old coordinates. Such a read is refused.
    """

    def __init__(self, path: Path) -> None:
        self.path, self.version = path, _Version.of(path)

    def acquire(self, needs_lock: bool = True) -> netCDF4.Dataset:
        with LIBRARY_LOCK:
            handle = _HANDLES.get(self.version.inode)
            if handle is not None:
                handle.users.add(self)
            if handle is None or handle.version != self.version:
                return self._open()
            # An open handle goes on reading its file after a newer one has taken the name.
            now = self._version_now()
            if now is not None and now.inode == self.version.inode:
                self._check_unchanged(now)
            return handle.file

    @contextmanager
    def acquire_context(self, needs_lock: bool = True) -> Iterator[netCDF4.Dataset]:
        with LIBRARY_LOCK:
            yield self.acquire()

    def close(self, needs_lock: bool = True) -> None:
        with LIBRARY_LOCK:
            for inode, handle in list(_HANDLES.items()):
                handle.users.discard(self)
                if not handle.users:
                    _close_handle(inode)

    def __del__(self) -> None:
        # The garbage collector must not wait for another thread. The next `close` tidies up.
        if LIBRARY_LOCK.acquire(blocking=False):
            try:
                self.close()
            finally:
                LIBRARY_LOCK.release()

    def __deepcopy__(self, memo: Any) -> "ResultFile":
        return self

    def _open(self) -> netCDF4.Dataset:
        self._check_unchanged(self._version_now())
        _close_handle(self.version.inode)  # It is of an earlier version, if there is one.
        if len(_HANDLES) >= _MOST_HANDLES:
            _close_handle(next(iter(_HANDLES)))
        file = _open_with_small_cache(self.path)
        _HANDLES[self.version.inode] = _Handle(self.version, file, WeakSet([self]))
        if (now := self._version_now()) != self.version:  # It was replaced just as it opened.
            _close_handle(self.version.inode)
            self._check_unchanged(now)
        return file

    def _version_now(self) -> _Version | None:
        try:
            return _Version.of(self.path)
        except FileNotFoundError:
            return None

    def _check_unchanged(self, now: _Version | None) -> None:
        if now != self.version:
            raise InputError(
                f"{self.path} has changed or gone since it was opened; open it again. To keep "
                "results while the workflow reruns, call .load() on them first"
            )


def _open_with_small_cache(path: Path) -> netCDF4.Dataset:
    """A file keeps the cache size that is set as it opens. The setting is the whole process's."""
    before = netCDF4.get_chunk_cache()
    netCDF4.set_chunk_cache(CHUNK_CACHE)
    try:
        return netCDF4.Dataset(path)
    finally:
        netCDF4.set_chunk_cache(*before)


def _close_handle(inode: tuple[int, int]) -> None:
    if (handle := _HANDLES.pop(inode, None)) is not None:
        handle.file.close()


def check_can_lock(path: Path) -> None:
    """Name the cause if HDF5 still uses locks, and the file system refuses them."""
    locks_are_off = os.environ.get(_LOCKING) == "FALSE" and not _SET_TOO_LATE
    if locks_are_off or os.name != "posix" or not path.is_file():
        return
    import fcntl

    with path.open("rb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except OSError as error:
            raise InputError(
                f"{path} cannot be locked ({error.strerror}); set the environment variable "
                f"{_LOCKING}=FALSE before Python starts"
            ) from None
