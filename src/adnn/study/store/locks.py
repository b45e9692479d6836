"""The locks that let only one thread at a time into HDF5, which is not thread-safe.

xarray guards the library with locks of its own, and dask's threads take those when they write a
Dataset. So a reader of results must hold them too.
"""

import threading
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

from xarray.backends.locks import HDF5_LOCK, NETCDFC_LOCK

# It keeps out only adnn's other threads. Hold it alone around code that may use xarray's files,
# such as `to_netcdf`: before xarray 2026.12, a thread that takes xarray's locks twice hangs.
ADNN_LOCK = threading.RLock()


def _take_all(locks: Sequence[Any], blocking: bool) -> ExitStack | None:
    """Take all of the locks and return what releases them, or take none and return None.

    It never waits for one lock while it holds another. So it cannot deadlock with xarray, whose
    order of taking them differs between versions and between files.
    """
    awaited = locks[0]
    while awaited.acquire(blocking):
        with ExitStack() as taken:
            taken.callback(awaited.release)
            for other in [lock for lock in locks if lock is not awaited]:
                if not other.acquire(False):
                    awaited = other
                    break
                taken.callback(other.release)
            else:
                return taken.pop_all()
    return None


class _LibraryLock(threading.local):
    """ADNN_LOCK and xarray's locks as one reentrant lock. Each thread has its own attributes."""

    def __init__(self) -> None:
        self.depth = 0
        self.taken = ExitStack()

    def acquire(self, blocking: bool = True) -> bool:
        if self.depth == 0:
            taken = _take_all([ADNN_LOCK, NETCDFC_LOCK, HDF5_LOCK], blocking)
            if taken is None:
                return False
            self.depth, self.taken = 1, taken
        else:
            self.depth += 1
        return True

    def release(self) -> None:
        taken = self.taken  # Once the depth is 0, the garbage collector may take the lock anew.
        self.depth -= 1
        if self.depth == 0:
            taken.close()

    def __enter__(self) -> None:
        self.acquire()

    def __exit__(self, *_: object) -> None:
        self.release()

    def __reduce__(self) -> str:
        """A Dataset that is pickled or copied goes on using the one lock of its process."""
        return "LIBRARY_LOCK"


LIBRARY_LOCK = _LibraryLock()
