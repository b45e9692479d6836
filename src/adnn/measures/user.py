"""A user's own measure: a function from an orbit, and perhaps its System, to numbers."""

import inspect
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from threading import RLock
from typing import Any, ClassVar

import numpy as np

from adnn.base.errors import InputError
from adnn.measures.record import Measure
from adnn.measures.returned import (
    MisfitError,
    OrbitLabels,
    Returned,
    fitted,
    is_plain_name,
    read_labelled,
    read_plain,
    widened,
)
from adnn.measures.variables import ORBIT_DIMS, MeasuredVariable
from adnn.models.user_files import UserFile, explain, load_definition

_ONE_AT_A_TIME = RLock()  # Users' functions need not be safe on threads.


@dataclass(frozen=True, eq=False)
class UserMeasure:
    name: str
    function: Callable[..., Any] = field(repr=False)
    file: UserFile | None = None  # if it was named by one
    # What it returns, by name, as trial runs have shown.
    variables: dict[str, MeasuredVariable] = field(default_factory=dict)
    with_values: frozenset[str] = frozenset()  # those that were more than NaN in a trial run
    token: str = field(default_factory=lambda: uuid.uuid4().hex)  # tells apart each loading

    # For planning, it is taken to cost what a built-in measure does by default.
    seconds_per_value: ClassVar[float] = Measure.seconds_per_value
    orbit_copies: ClassVar[int] = Measure.orbit_copies

    @property
    def _place(self) -> tuple[str, int]:
        code = getattr(inspect.unwrap(self.function), "__code__", None)
        return (code.co_filename, code.co_firstlineno) if code else (self.name, 1)

    @cached_property
    def _parameters(self) -> list[str]:
        return list(inspect.signature(self.function).parameters)

    @property
    def takes_system(self) -> bool:
        return "system" in self._parameters

    def arguments(self, orbit: Any, system: Any) -> tuple[list[Any], dict[str, Any]]:
        """What the function is called with. The parameter `system` may come first, or alone."""
        if self._parameters[:1] == ["system"]:
            return [system, orbit][: len(self._parameters)], {}
        return [orbit], {"system": system} if self.takes_system else {}

    def refuse(self, fault: str) -> InputError:
        file, line = self._place
        return InputError(f"{file}:{line}: the measure {self.name} {fault}")

    def learn(self, orbit: Any, system: Any) -> "UserMeasure":
        """The measure with its `variables` widened by what it returns for this orbit."""
        variables, labels = dict(self.variables), _labels_in(orbit)
        with self._refusing():
            returned = self._returned(orbit, system, labels)
            for found in returned:
                before = variables.get(found.name, {"dims": [], "attrs": {}, "rate": False})
                variables[found.name] = widened(before, found, labels)
                fitted(variables[found.name], found, labels)  # It refuses what a job would.
        with_values = {found.name for found in returned if not found.is_missing}
        return replace(self, variables=variables, with_values=self.with_values | with_values)

    def __call__(self, orbit: Any, system: Any) -> dict[str, np.ndarray]:
        """The values of its variables. An array has NaN at the labels that it did not return."""
        values, labels = {}, _labels_in(orbit)
        with self._refusing():
            for found in self._returned(orbit, system, labels):
                if found.name not in self.variables:
                    raise MisfitError(
                        f"returned '{found.name}' for some runs only; return NaN for the others"
                    )
                values[found.name] = fitted(self.variables[found.name], found, labels)
        return values

    @contextmanager
    def _refusing(self) -> Iterator[None]:
        try:
            yield
        except MisfitError as error:
            raise self.refuse(str(error)) from None

    def _returned(self, orbit: Any, system: Any, labels: OrbitLabels) -> list[Returned]:
        """Call the function, and check that it gave a number, a DataArray or a dict."""
        import xarray as xr  # Planning imports this file, and mostly does without xarray.

        positional, by_name = self.arguments(orbit, system)
        try:
            with _ONE_AT_A_TIME:
                returned = self.function(*positional, **by_name)
                is_dict = isinstance(returned, Mapping)
                named = dict(returned) if is_dict else {self.name: returned}
                arrays = {name: np.array(value) for name, value in named.items()}
        except (Exception, SystemExit) as error:
            place = explain(error, self._place[0])
            raise InputError(f"{place}; mend the measure {self.name}") from error
        if not named:
            raise MisfitError(
                "returned an empty dict; give every key, with NaN where it has no value"
            )
        found = []
        for name, values in arrays.items():
            if not is_plain_name(name):
                raise MisfitError(f"returned the key {name!r:.40}; use plain Python names")
            given = named[name]
            is_numeric = values.dtype.kind in "biuf"
            has_dims = isinstance(given, xr.DataArray) and values.ndim > 0
            if is_numeric and not is_dict and self._is_one_number(given, values, labels):
                found.append(read_plain(name, values.reshape(())))
            elif is_numeric and has_dims:
                found.append(read_labelled(name, values, given, labels))
            elif is_numeric and is_dict and values.ndim <= 1:
                found.append(read_plain(name, values))
            else:
                what = f"shape {values.shape}" if values.ndim else f"{given!r:.40}"
                if values.ndim and not is_numeric:
                    what = f"an array of {values.dtype}"
                raise MisfitError(
                    f"returned {' '.join(what.split())}; return one number, NaN, a DataArray of "
                    "real numbers, or a dict of these and of 1-D arrays"
                )
        return found

    def _is_one_number(self, given: Any, values: np.ndarray, labels: OrbitLabels) -> bool:
        """Whether a value that is in no dict is a number, as the mean of a single neuron is."""
        dims = set(getattr(given, "dims", ()))
        is_array_elsewhere = self.name in self.variables and self.variables[self.name]["dims"]
        return values.size == 1 and dims <= labels.keys() and not (dims and is_array_elsewhere)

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


def _labels_in(orbit: Any) -> OrbitLabels:
    """They are read before the call, since a function may change what it is given."""
    return {dim: orbit.variables[dim].values.copy() for dim in ORBIT_DIMS if dim in orbit.variables}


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
        positional, by_name = measure.arguments("orbit", "system")
        inspect.signature(function).bind(*positional, **by_name)
    except (TypeError, ValueError):
        raise measure.refuse(
            f"must take one argument, or also the system; write def {name}(orbit) or "
            f"def {name}(orbit, system)"
        ) from None
    return measure
