"""Saying where in a user's model something went wrong."""

import dis
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

from adnn.base.errors import InputError, suggest

# An error is placed at the innermost frame that lies in none of these.
_MACHINERY = ("adnn.compiler", "adnn.models.base")
_LIBRARIES = {"numpy", "scipy", "functools"}


class UntraceableError(Exception):
    """The model's code cannot be compiled. The message names the fix, but not yet the place."""


def _place(file: str, line: int | None) -> str:
    path = Path(file)
    if path.is_relative_to(Path.cwd()):
        path = path.relative_to(Path.cwd())
    return f"{path}:{line}"


def place_of(method: Callable[..., Any], returning: bool = False) -> str:
    """The file and line of a method's head, or of its last `return`."""
    code = getattr(method, "__code__", None)
    if code is None:
        return repr(method)
    line: int | None = code.co_firstlineno
    if returning:
        for instruction in dis.get_instructions(code):
            if instruction.opname.startswith("RETURN") and instruction.positions:
                line = instruction.positions.lineno
    return _place(code.co_filename, line)


def is_flow(model: Any) -> bool:
    """Of a model or its class. A map may well have helpers named `derivative` and `dt`."""
    return getattr(model, "_is_flow", False)


def place_of_equations(model: Any) -> str:
    """That of a model's or a class's `step`, or of a flow's `derivative`."""
    return place_of(model.derivative if is_flow(model) else model.step)


def call(method: Callable[..., Any], *arguments: Any) -> Any:
    """Call a model's method. Whatever it raises becomes one line that names the user's line."""
    try:
        return method(*arguments)
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        place = place_of(method)
        for frame, line in traceback.walk_tb(error.__traceback__):
            module = frame.f_globals.get("__name__", "")
            if not module.startswith(_MACHINERY) and module.split(".")[0] not in _LIBRARIES:
                place = _place(frame.f_code.co_filename, line)
        raise InputError(f"{place}: {_wording(error)}") from None


def _wording(error: BaseException) -> str:
    if isinstance(error, UntraceableError):
        return str(error)
    if isinstance(error, AttributeError) and error.name:
        known = [name for name in dir(error.obj) if not name.startswith("_")]
        return f"unknown attribute '{error.name}'; {suggest(error.name, known)}"
    return f"{type(error).__name__}: {' '.join(str(error).split())}"
