"""A disk that fills at a chosen moment, without the privileges that a real one would take.

Tests install this file as `sitecustomize`, so that Snakemake and each of its jobs run it. Once any
of them opens a file whose path contains FILLS_AT for writing, nothing more can be written in the
working directory. The file MARK tells the other processes of that.
"""

import os
import sys
from pathlib import Path

FILLS_AT = os.environ["DISK_FILLS_AT"]
MARK = Path(os.environ["DISK_MARK"])
ERROR = int(os.environ["DISK_ERROR"])
FOLDER = Path.cwd()


def block_log():
    """A job's log was opened by its shell, so it has to be replaced."""
    if Path("/proc/self/fd/1").resolve().is_relative_to(FOLDER):
        for stream in (1, 2):
            os.dup2(os.open("/dev/full", os.O_WRONLY), stream)


def on_event(event, arguments):
    if event != "open" or isinstance(arguments[0], int):
        return
    file, _mode, flags = arguments
    path = Path(os.fsdecode(file)).absolute()
    if not flags & (os.O_WRONLY | os.O_RDWR) or not path.is_relative_to(FOLDER):
        return
    if FILLS_AT in str(path.relative_to(FOLDER)):
        MARK.touch()
    if MARK.exists():
        block_log()
        raise OSError(ERROR, os.strerror(ERROR))


sys.addaudithook(on_event)
