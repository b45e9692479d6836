"""One workflow run at a time in a folder. Unlike Snakemake's lock, this ends with its process."""

import atexit
import sys
from pathlib import Path
from typing import IO

from adnn.base.errors import InputError

_held: list[IO[str]] = []  # A lock lasts as long as its file stays open.


def check_platform() -> None:
    if sys.platform == "win32":
        raise InputError(
            "the workflow needs Linux or macOS; on Windows, run it in WSL, which "
            "`wsl --install` sets up"
        )


def lock_results(results: Path) -> bool:
    """Hold results/ until this process ends. False if the lock would outlive a `kill -9`."""
    check_platform()
    import fcntl

    results.mkdir(parents=True, exist_ok=True)
    file = (results / ".lock").open("a")
    _held.append(file)
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise InputError(
            f"another run is already working in {Path.cwd()}; wait for it to end, or stop it"
        ) from None
    except OSError:  # Some network file systems have no flock.
        _lock_without_flock(results)
        return False
    return True


def _lock_without_flock(results: Path) -> None:
    """A marker file serves as the lock, until the process ends normally or `unlock` is called."""
    try:
        (results / ".locked").touch(exist_ok=False)
    except FileExistsError:
        raise InputError(
            f"this file system has no flock, and {results}/ is marked as in use; if no other run "
            "is working here, run `snakemake --unlock`"
        ) from None
    atexit.register(unlock, results.absolute())


def unlock(results: Path) -> None:
    (results / ".locked").unlink(missing_ok=True)
