"""A user's own measure: a function from an orbit, as `replay` returns it, to numbers."""

import inspect
import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from threading import RLock
from typing import Any

import numpy as np

from adnn.base.errors import InputError
from adnn.models.user_files import UserFile, explain, load_definition

_ONE_AT_A_TIME = RLock()  # Users' functions need not be safe on threads.


@dataclass(frozen=True, eq=False)
class UserMeasure:
    name: str
    function: Callable[[Any], Any] = field(repr=False)
    file: UserFile | None = None  # if it was named by one
    # What it returns, by name. Each variable has a `shape`, which is [] or [length]. It is a `rate`
    # if its values are True or False, so that tables give the share of True.
    variables: dict[str, dict[str, Any]] = field(default_factory=dict)
    token: str = field(default_factory=lambda: uuid.uuid4().hex)  # tells apart each loading

    @property
    def _place(self) -> tuple[str, int]:
        code = getattr(inspect.unwrap(self.function), "__code__", None)
        return (code.co_filename, code.co_firstlineno) if code else (self.name, 1)

    def refuse(self, fault: str) -> InputError:
        file, line = self._place
        return InputError(f"{file}:{line}: the measure {self.name} {fault}")

    def learn(self, orbit: Any) -> dict[str, dict[str, Any]]:
        """Its `variables`, widened by what it returns for this orbit."""
        variables = dict(self.variables)
        for name, value in self._returned(orbit).items():
            before = variables.get(name, {"shape": [], "rate": False})
            is_rate = value.dtype == bool and not value.ndim
            variables[name] = {
                "shape": max(list(value.shape), before["shape"]),
                "rate": is_rate or before["rate"],
            }
        return variables

    def __call__(self, orbit: Any) -> dict[str, np.ndarray]:
        """The values of its variables. An array that is shorter than its variable ends in NaN."""
        found = self._returned(orbit)
        for name, value in found.items():
            if name not in self.variables:
                raise self.refuse(
                    f"returned '{name}' for some runs only; return NaN for the others"
                )
            shape = self.variables[name]["shape"]
            is_too_long = list(value.shape) > shape
            is_number_for_array = shape and not value.ndim and not np.isnan(value)
            if is_too_long or is_number_for_array:
                raise self.refuse(
                    f"returned '{name}' with the shape {value.shape} after {tuple(shape)}; give it "
                    "one length, and fill it up with NaN"
                )
            if self.variables[name]["rate"] and value not in (0, 1) and not np.isnan(value):
                raise self.refuse(f"returned {value} for '{name}', which was True or False before")
            if value.ndim:
                found[name] = np.append(value, np.full(shape[0] - len(value), np.nan))
        return found

    def _returned(self, orbit: Any) -> dict[str, np.ndarray]:
        """Call the function, and check that it gave one number, or a dict of them or of arrays."""
        try:
            with _ONE_AT_A_TIME:
                returned = self.function(orbit)
                is_dict = isinstance(returned, Mapping)
                named = returned if is_dict else {self.name: returned}
                found = {name: np.array(value) for name, value in named.items()}
        except (Exception, SystemExit) as error:
            place = explain(error, self._place[0])
            raise InputError(f"{place}; mend the measure {self.name}") from error
        if not is_dict and found[self.name].size == 1:
            found[self.name] = found[self.name].reshape(())
        most_dims = 1 if is_dict else 0
        for name, value in found.items():
            if not (isinstance(name, str) and name.isidentifier() and name[0] != "_"):
                raise self.refuse(f"returned the key {name!r:.40}; use plain Python names")
            if value.ndim > most_dims or value.dtype.kind not in "biuf":
                what = f"shape {value.shape}" if value.ndim else f"{named[name]!r:.40}"
                raise self.refuse(
                    f"returned {' '.join(what.split())}; return one number, NaN, or a dict of "
                    "numbers and 1-D arrays"
                )
        if not found:
            raise self.refuse(
                "returned an empty dict; give every key, with NaN where it has no value"
            )
        return found

    def to_json(self) -> dict[str, Any]:
        """For jobs, which run the file's text as it was read."""
        _BY_TOKEN[self.token] = self
        fields: dict[str, Any] = {
            "name": self.name,
            "token": self.token,
            "variables": self.variables,
        }
        if self.file:
            fields |= self.file.to_json()
        return fields

    @staticmethod
    def from_json(fields: Mapping[str, Any]) -> "UserMeasure":
        name, token = fields["name"], fields["token"]
        if token not in _BY_TOKEN:
            file = UserFile.from_json(fields)
            if file is None:
                raise InputError(f"the measure {name} is in no file; name it as mine.py:{name}")
            _BY_TOKEN[token] = _checked(file.definition(name), name, file)
        return replace(_BY_TOKEN[token], variables=fields["variables"])


# The measures that this process has written as JSON or read from it, so that it runs no file twice.
_BY_TOKEN: dict[str, UserMeasure] = {}


def load_measure(given: Any) -> UserMeasure:
    """A function, or `file.py:function`."""
    if isinstance(given, str):
        function, file = load_definition(given)
        return _checked(function, given.rpartition(":")[2], file)
    name = getattr(given, "__name__", "")
    if not name.isidentifier():
        raise InputError(f"{given!r:.60} has no name for its variable; define it with def")
    return _checked(given, name)


def _checked(function: Any, name: str, file: UserFile | None = None) -> UserMeasure:
    if not callable(function) or isinstance(function, type):
        place = file.path if file else "measures"
        raise InputError(f"{place}: {name} is no function; write def {name}(orbit)")
    measure = UserMeasure(name, function, file)
    try:
        inspect.signature(function).bind("orbit")
    except (TypeError, ValueError):
        raise measure.refuse(f"must take one argument; write def {name}(orbit)") from None
    return measure
