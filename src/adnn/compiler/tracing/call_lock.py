"""The lock under which users' plain methods are called."""

from threading import RLock, local


class _OneCallAtATime:
    """Held from the call of a plain method until its result is copied.

    A method may fill the same array at every call, and so need not be safe on threads.
    """

    def __init__(self) -> None:
        self._lock = RLock()
        self._thread = local()

    def __enter__(self) -> None:
        self._lock.acquire()
        self._thread.depth = getattr(self._thread, "depth", 0) + 1

    def __exit__(self, *_: object) -> None:
        self._thread.depth -= 1
        self._lock.release()

    @property
    def is_held_here(self) -> bool:
        return getattr(self._thread, "depth", 0) > 0


ONE_CALL_AT_A_TIME = _OneCallAtATime()
