"""Telling that a disk is full, where the program that met it could not say so."""

import errno
import os
import tempfile
from pathlib import Path

# What to tell the user, by the number of the system's error.
NO_ROOM = {
    errno.ENOSPC: "the disk is full; make room, and run the same command again",
    errno.EDQUOT: "the disk is full, by your quota; make room, and run the same command again",
}


def try_writing(folder: Path, size: int, offset: int = 0) -> None:
    """Write so many bytes to a temporary file, to raise whatever OSError that meets."""
    with tempfile.TemporaryFile(dir=folder) as file:
        file.seek(offset)
        file.write(os.urandom(size))  # Zeros would take no room where files are compressed.
        file.flush()
        os.fsync(file.fileno())  # A network's file system reports a quota only now.


def lack_of_room(*folders: Path) -> str:
    """A message on the first of these folders whose disk is full, or "" if there is none."""
    for folder in folders:
        try:
            try_writing(folder, size=2**16)
        except OSError as error:
            if error.errno in NO_ROOM:
                return f"{folder}: {NO_ROOM[error.errno]}"
    return ""


def lack_of_room_in(text: str) -> str:
    """The message for a full disk if the text has it, or the system's words for it, or else ""."""
    for number, message in NO_ROOM.items():
        if message in text or os.strerror(number) in text:
            return message
    return ""
