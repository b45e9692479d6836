"""A user's own measure: a function from an orbit, as `replay` returns it, to a number."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from threading import RLock
from typing import Any

import numpy as np

from adnn.errors import InputError
from adnn.models.code_digest import code_digest
from adnn.models.user_files import defined_in, explain, load_definition, run_file

_ONE_AT_A_TIME = RLock()  # Users' functions need not be safe on threads.


@dataclass(frozen=True)
class UserMeasure:
    name: str
    digest: str  # of its code, helpers and constants, without comments and docstrings
    function: Callable[[Any], Any] = field(compare=False, repr=False)
    path: str = ""  # of its file, if it was named by one
    text: str = field(default="", repr=False)

    @property
    def _place(self) -> tuple[str, int]:
        code = getattr(inspect.unwrap(self.function), "__code__", None)
        return (code.co_filename, code.co_firstlineno) if code else (self.path or self.name, 1)

    def refuse(self, fault: str) -> InputError:
        file, line = self._place
        return InputError(f"{file}:{line}: the measure {self.name} {fault}")

    def __call__(self, orbit: Any) -> float:
        try:
            with _ONE_AT_A_TIME:
                returned = self.function(orbit)
                value = np.asarray(returned)
        except (Exception, SystemExit) as error:
            place = explain(error, self._place[0])
            raise InputError(f"{place}; mend the measure {self.name}") from error
        if value.size != 1 or value.dtype.kind not in "biuf":
            what = f"shape {value.shape}" if value.size != 1 else f"{returned!r:.40}"
            raise self.refuse(f"returned {' '.join(what.split())}; return one number, or NaN")
        return float(value.item())

    def to_json(self) -> dict[str, str]:
        """For jobs, which run the file's text as it was read."""
        if not self.path:
            _IN_THIS_PROCESS[self.name, self.digest] = self
        return {key: getattr(self, key) for key in ("name", "digest", "path", "text")}

    @staticmethod
    def from_json(fields: Mapping[str, str]) -> "UserMeasure":
        name, path, text = fields["name"], fields["path"], fields["text"]
        if not path:
            return _IN_THIS_PROCESS[name, fields["digest"]]
        measure = _checked(defined_in(run_file(path, text), name), name, path, text)
        if measure.digest != fields["digest"]:
            raise measure.refuse(
                "uses a file or value that has changed since the study was planned; run again, "
                "and give any random numbers in it a seed"
            )
        return measure


_IN_THIS_PROCESS: dict[tuple[str, str], UserMeasure] = {}


def load_measure(given: Any) -> UserMeasure:
    """A function, or `file.py:function`."""
    if isinstance(given, str):
        function, path, text = load_definition(given)
        return _checked(function, given.rpartition(":")[2], path, text)
    name = getattr(given, "__name__", "")
    if not name.isidentifier():
        raise InputError(f"{given!r:.60} has no name for its variable; define it with def")
    return _checked(given, name)


def _checked(function: Any, name: str, path: str = "", text: str = "") -> UserMeasure:
    if not callable(function) or isinstance(function, type):
        raise InputError(f"{path or 'measures'}: {name} is no function; write def {name}(orbit)")
    measure = UserMeasure(name, code_digest(function), function, path, text)
    try:
        inspect.signature(function).bind("orbit")
    except (TypeError, ValueError):
        raise measure.refuse(f"must take one argument; write def {name}(orbit)") from None
    return measure
