"""Running a user's Python file, with faults told in one line that names the place."""

import linecache
import sys
import tokenize
import traceback
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from adnn.errors import InputError, suggest
from adnn.fingerprint import digest

LARGEST_FILE = 2**20  # bytes


class Definition(NamedTuple):
    value: Any
    path: str  # as it was typed
    text: str  # of the whole file


def load_definition(reference: str) -> Definition:
    """What `file.py:name` refers to."""
    path, _, name = reference.rpartition(":")
    if not path.endswith(".py") or not name.isidentifier():
        raise InputError(f"'{reference}' should name a file and what it defines: models.py:Mine")
    text = _read(path)
    return Definition(defined_in(run_file(path, text), name), path, text)


def defined_in(module: ModuleType, name: str) -> Any:
    if name not in vars(module):
        own = [
            n for n, v in vars(module).items() if getattr(v, "__module__", "") == module.__name__
        ]
        fix = suggest(name, own) if own else "add it there"
        raise InputError(f"{module.__file__} does not define '{name}'; {fix}")
    return vars(module)[name]


def run_file(path: str, text: str) -> ModuleType:
    """Run `text` as the file at `path`, which may have changed or gone since it was read."""
    module = ModuleType(f"adnn_user_file_{digest(path, text)}")
    module.__file__ = filename = str(Path(path).expanduser())
    sys.modules[module.__name__] = module
    # Without a time, the entry is never refreshed from the disk.
    linecache.cache[filename] = (len(text), None, text.splitlines(keepends=True), filename)
    folder = str(Path(filename).absolute().parent)
    sys.path.insert(0, folder)  # As for a script, so that it can import its neighbours.
    try:
        exec(compile(text, filename, "exec", dont_inherit=True), vars(module))
    except SyntaxError as error:
        place = f"{error.filename or path}:{error.lineno or 1}"
        raise InputError(f"{place}: {error.msg}; mend this syntax error") from None
    except (Exception, SystemExit) as error:
        raise InputError(explain(error, filename)) from None
    finally:
        sys.path.remove(folder)
    return module


def explain(error: BaseException, filename: str) -> str:
    """An error in one line, with the last line of that file through which it passed."""
    lines = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == filename]
    place = f"{filename}:{lines[-1]}" if lines else filename
    return f"{place}: {type(error).__name__}: {' '.join(str(error).split()):.300}"


def _read(path: str) -> str:
    try:
        file = Path(path).expanduser()
        if not file.is_file():
            hint = suggest(path, [str(other) for other in file.parent.glob("*.py")])
            hint = hint if hint.endswith("?") else f"paths start at {Path.cwd()}"
            raise InputError(f"{path}: no such file; {hint}")
        if file.stat().st_size > LARGEST_FILE:
            raise InputError(f"{path}: it is over the limit of 1 MiB; keep data in other files")
        with tokenize.open(file) as opened:  # It honours a byte-order mark and a coding line.
            return opened.read()
    except (SyntaxError, UnicodeError):
        raise InputError(f"{path}: it is not UTF-8 text; save it as UTF-8") from None
    except (OSError, RuntimeError) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', error)}") from None
