"""What all readers share: their limits, and one line for whatever is wrong with a file."""

import math
import os
import stat
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from adnn.base.errors import InputError

FILE_BYTES = 512 * 2**20
FILE_VALUES = 2**26

TEXT = (".txt", ".csv", ".tsv", ".dat", ".data", ".tra", ".tes", ".pat")
ARRAYS = (".npy", ".npz", ".mat")


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Start every fault with the file's name, and word the libraries' complaints in one line."""
    name = f"{shown(path):.500}"
    try:
        if (status := status_of(path)) is None:
            raise InputError(f"there is no such file; paths start at {shown(Path.cwd())}")
        if not stat.S_ISREG(status.st_mode):
            raise InputError("it is not a file; name one")
        if status.st_size > FILE_BYTES:
            raise InputError(f"it is over the limit of {FILE_BYTES >> 20} MiB; split it")
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    except UnicodeDecodeError:
        raise InputError(f"{name}: it is not UTF-8 text; save it as UTF-8") from None
    except PermissionError:
        raise InputError(f"{name}: you may not read it; change its permissions") from None
    except Exception as error:  # Damaged files make the libraries raise nearly anything.
        cause = " ".join(str(error).split())[:120] or type(error).__name__
        raise InputError(f"{name}: it cannot be read ({cause}); save it again") from error


def status_of(path: Path) -> os.stat_result | None:
    """None if there is no such file or folder."""
    try:
        return path.expanduser().stat()
    except (FileNotFoundError, NotADirectoryError):
        return None
    except RuntimeError:
        raise InputError("it cannot be opened (no such user); write the path in full") from None
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise InputError(f"it cannot be opened ({cause}); check the path") from None


def is_text_file(path: Path) -> bool:
    return path.suffix.casefold() in (*TEXT, "")


def read_text(path: Path) -> str:
    text = path.expanduser().read_text(encoding="utf-8-sig")
    if "\0" in text:
        raise InputError("it is not UTF-8 text; save it as UTF-8")
    return text


def path_as_text(given: object) -> object:
    """Lets a key that names a file take a Path too."""
    return os.fsdecode(given) if isinstance(given, os.PathLike) else given


def shown(path: Path | str) -> str:
    """A path as one printable line, whatever bytes it has."""
    text = os.fsencode(path).decode(errors="backslashreplace")
    return text.replace("\n", "\\n").replace("\r", "\\r")


def sized(shape: Sequence[int]) -> str:
    """A shape as messages give it, such as "3 x 4"."""
    return " x ".join(map(str, shape))


def check_values(shape: Sequence[int], most: int = FILE_VALUES) -> None:
    if math.prod(shape) > most:
        raise InputError(f"it has {sized(shape)} values, over the limit of {most:,}; use fewer")
