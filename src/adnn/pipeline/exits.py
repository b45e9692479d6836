"""What a command says as it works, and how it ends when it cannot go on."""

import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from adnn.base.disk import NO_ROOM, lack_of_room_in
from adnn.base.errors import InputError

INTERRUPTED = "Interrupted."
DONE = ": done in "  # in the last line of a job that has succeeded


def log_line(line: str) -> None:
    """Add a line to a job's log. The job's work must not fail because its log has no room."""
    try:
        print(line, flush=True)
    except OSError:
        # Python would try the line again as it exits, and then report a failure.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@contextmanager
def plain_errors() -> Iterator[None]:
    """End on bad input, a fault of the system or Ctrl-C, with one line.

    The statuses 141 and 130 are those that a shell gives for SIGPIPE and SIGINT.
    """
    try:
        yield
    except InputError as error:
        sys.exit(f"error: {error}")
    except BrokenPipeError:  # as after `| head`
        sys.exit(141)
    except OSError as error:
        place = f"{error.filename!s:.200}: " if error.filename else ""
        cause = NO_ROOM.get(error.errno or 0) or error.strerror or error
        sys.exit(f"error: {place}{cause}")
    except KeyboardInterrupt:
        print(INTERRUPTED, file=sys.stderr)
        sys.exit(130)
    except Exception:
        # A library that cleans up after a failed write may fail again, as matplotlib's PDF does.
        if cause := lack_of_room_in(traceback.format_exc()):
            sys.exit(f"error: {cause}")
        raise
