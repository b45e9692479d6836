"""An axis: a quantity that a study can sweep, with its labels, its bounds and its effect."""

import math
import operator
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, Literal, NamedTuple

import numpy as np

from adnn.base.errors import InputError, suggest
from adnn.base.parsing import as_number, expand

# A number, or a function of the numbers of neurons and of stored patterns.
Sized = float | Callable[[int, int], float]
# In the order of a table's columns. `set` covers the sizes and statistics of what is stored.
# A `label` is text that names listed points, and has no effect on a run.
ROLES = ("variant", "label", "connection", "parameter", "start", "set", "cue")
LARGEST = 1e12  # No axis takes a value of a greater size.


class _Comparison(NamedTuple):
    holds: Callable[[Any, Any], bool]  # of a value and a bound
    words: str


BOUNDS = {
    "ge": _Comparison(operator.ge, "at least"),
    "gt": _Comparison(operator.gt, "above"),
    "le": _Comparison(operator.le, "at most"),
    "lt": _Comparison(operator.lt, "below"),
}


@dataclass(frozen=True)
class Axis:
    default: Any
    long_name: str = ""
    symbol: str = ""
    ge: Sized | None = None  # This and the next three are its bounds.
    gt: Sized | None = None
    le: Sized | None = None
    lt: Sized | None = None
    kind: Literal["real", "whole", "choice"] = "real"
    choices: tuple[str, ...] = ()  # the names that a choice takes
    role: str = "parameter"  # one of ROLES
    # The axis has an effect only where these other axes take one of these values.
    acts_under: Mapping[str, Sequence[str]] = field(default_factory=dict)

    def __get__(self, instance: object, owner: type) -> Any:
        """On a model's class it reads as its default, just as a plain `k_c: float = 0.5` does."""
        return self.default

    def acts(self, values: Mapping[str, Any]) -> bool:
        """Whether it has an effect, given one value of each of the other axes."""
        return all(values.get(other) in needed for other, needed in self.acts_under.items())

    def default_for(self, neurons: int, patterns: int) -> Any:
        value = _sized(self.default, neurons, patterns)
        # A default such as 1 / N is rounded like a typed value, so that `sel` finds it.
        return float(f"{value:.12g}") if self.kind == "real" and _is_number(value) else value

    def read(self, given: Any, neurons: int = 1, patterns: int = 1) -> Any:
        """One checked value, or a list of them, from a value, a list or a range as typed."""
        convert = str if self.kind == "choice" else as_number
        return expand(given, lambda value: self.checked(convert(value), neurons, patterns))

    def checked(self, value: Any, neurons: int, patterns: int) -> Any:
        """The value as a float, an int or a name, or else an InputError."""
        if self.kind == "choice":
            if not isinstance(value, str) or value not in self.choices:
                raise InputError(f"unknown name '{value}'; {suggest(value, self.choices)}")
            return str(value)
        if not _is_number(value) or not math.isfinite(value):
            raise InputError(f"should be a finite number, not {value!r:.60}")
        if self.kind == "whole" and value != int(value):
            raise InputError(f"should be a whole number, not {value:.12g}")
        self._check_bounds(value, neurons, patterns)
        if abs(value) > LARGEST:
            raise InputError(f"{value:.12g} is out of range; use {-LARGEST:g} to {LARGEST:g}")
        return int(value) if self.kind == "whole" else float(value)

    def _check_bounds(self, value: float, neurons: int, patterns: int) -> None:
        bounds = {name: _sized(getattr(self, name), neurons, patterns) for name in BOUNDS}
        bounds = {name: bound for name, bound in bounds.items() if bound is not None}
        if all(BOUNDS[name].holds(value, bound) for name, bound in bounds.items()):
            return
        needs = [f"{BOUNDS[name].words} {bound:g}" for name, bound in bounds.items()]
        if bounds.keys() == {"ge", "le"}:
            fix = f"use {bounds['ge']:g} to {bounds['le']:g}"
        else:
            fix = "it must be " + " and ".join(needs)
        if self.long_name.startswith("share") and value > 1:
            fix += ", and write 0.15 for 15%"
        raise InputError(f"{value:.12g} is out of range; {fix}")


def in_effect(axes: Mapping[str, Axis], values: Mapping[str, Any]) -> dict[str, Any]:
    """The values, with each of `axes` that has no effect here set to its default."""
    idle = {name: axis.default for name, axis in axes.items() if not axis.acts(values)}
    return {name: idle.get(name, value) for name, value in values.items()}


def reference_index(values: Sequence[Any], default: Any, preferred: Collection[str] = ()) -> int:
    """Where a figure holds an axis that it does not show: at the value nearest the default.

    Of names it takes a `preferred` one if there is any, such as a graph under which the axes on
    show have an effect.
    """
    if not isinstance(values[0], str):
        return 0 if default is None else int(np.argmin(np.abs(np.asarray(values) - default)))
    names = [name for name in values if name in preferred] or list(values)
    return list(values).index(default if default in names else names[0])


def _sized(value: Any, neurons: int, patterns: int) -> Any:
    return value(neurons, patterns) if callable(value) else value


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)
