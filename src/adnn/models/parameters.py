"""A model's parameters, declared once. Axes, checks, the config's schema and labels follow."""

import inspect
import math
import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Annotated, Any, ClassVar, Final, Literal, get_args, get_origin

from adnn.errors import InputError, suggest

Sized = float | Callable[[int, int], float]  # a number, or a function of N and p

LARGEST = 1e12
_BOUNDS = {
    "ge": (operator.ge, "at least"),
    "gt": (operator.gt, "above"),
    "le": (operator.le, "at most"),
    "lt": (operator.lt, "below"),
}


@dataclass(frozen=True)
class Parameter:
    default: Any
    long_name: str = ""
    symbol: str = ""
    ge: Sized | None = None
    gt: Sized | None = None
    le: Sized | None = None
    lt: Sized | None = None
    kind: Literal["real", "whole", "choice"] = "real"
    choices: tuple[str, ...] = ()

    def __get__(self, instance: object, owner: type) -> Any:
        """On a class it reads as its default, just as a plain `k_c: float = 0.5` does."""
        return self.default

    def default_for(self, neurons: int, patterns: int) -> Any:
        value = _sized(self.default, neurons, patterns)
        # A default such as 1 / N is rounded like a typed value, so that `sel` finds it.
        return float(f"{value:.12g}") if self.kind == "real" and _is_number(value) else value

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
        bounds = {n: _sized(getattr(self, n), neurons, patterns) for n in _BOUNDS}
        bounds = {name: bound for name, bound in bounds.items() if bound is not None}
        if not all(_BOUNDS[name][0](value, bound) for name, bound in bounds.items()):
            fix = "it must be " + " and ".join(f"{_BOUNDS[n][1]} {b:g}" for n, b in bounds.items())
            if bounds.keys() == {"ge", "le"}:
                fix = f"use {bounds['ge']:g} to {bounds['le']:g}"
            if self.long_name.startswith("share") and value > 1:
                fix += ", and write 0.15 for 15%"
            raise InputError(f"{value:.12g} is out of range; {fix}")
        if abs(value) > LARGEST:
            raise InputError(f"{value:.12g} is out of range; use {-LARGEST:g} to {LARGEST:g}")
        return int(value) if self.kind == "whole" else float(value)


def parameter(
    default: Any,
    long_name: str = "",
    symbol: str = "",
    *,
    ge: Sized | None = None,
    gt: Sized | None = None,
    le: Sized | None = None,
    lt: Sized | None = None,
) -> Any:
    """A default with labels and bounds, as in `k_c: float = parameter(0.5, "control", ge=0)`.

    The default and each bound may be a function of the numbers of neurons and of stored patterns.
    The bounds are named as in pydantic. In `symbol`, an underscore starts a subscript.
    """
    return Parameter(default, long_name, symbol, ge, gt, le, lt)


def declared_in(cls: type, name: str, inherited: Parameter | None) -> Parameter | None:
    """The parameter that a class's own body makes of a name; None if it is no parameter.

    A plain new default keeps the inherited kind, labels and bounds. None drops the parameter, and
    so does a property, which works it out from others.
    """
    hint, extras = _annotation(cls, name)
    form = _form(hint)
    if name not in vars(cls):
        if form and not inherited:
            raise InputError("it has no default; give one after '='")
        return inherited and replace(inherited, **form)
    value = vars(cls)[name]
    if not form and (value is None or isinstance(value, property | cached_property)):
        return None
    if not form and not inherited:
        constant = hint is None or (get_origin(hint) or hint) in (ClassVar, Final)
        if isinstance(value, Parameter) or (isinstance(value, Real | str) and not constant):
            raise InputError("annotate it as float, int, or a Literal of names")
        return None
    declared = inherited or Parameter(None, long_name=name, symbol=name)
    if isinstance(value, Parameter):
        labels = {n: getattr(value, n) for n in ("long_name", "symbol") if getattr(value, n)}
        declared, extras, value = replace(declared, **labels), [*extras, value], value.default
    elif hasattr(value, "is_required"):  # pydantic's Field(default, ge=...)
        extras, value = [*extras, value], value.default
    return replace(declared, default=value, **form, **_bounds_in(extras))


def _annotation(cls: type, name: str) -> tuple[Any, list[Any]]:
    hint = inspect.get_annotations(cls).get(name)
    if isinstance(hint, str):  # `from __future__ import annotations`
        scope = {"Annotated": Annotated, "ClassVar": ClassVar, "Literal": Literal}
        try:
            hint = eval(hint, scope | getattr(inspect.getmodule(cls), "__dict__", {}))
        except Exception as error:
            raise InputError(f"its annotation cannot be read: {error}") from None
    if get_origin(hint) is Annotated:
        return get_args(hint)[0], list(get_args(hint)[1:])
    return hint, []


def _form(hint: Any) -> dict[str, Any]:
    if get_origin(hint) is Literal:
        if not all(isinstance(choice, str) and choice for choice in get_args(hint)):
            raise InputError("a Literal takes names in quotes; for numbers use int or float")
        return {"kind": "choice", "choices": get_args(hint)}
    if hint is float or hint is int:
        return {"kind": "real" if hint is float else "whole", "choices": ()}
    return {}


def _bounds_in(extras: list[Any]) -> dict[str, Any]:
    """Bounds from `parameter`, or from pydantic's Field and annotated_types in an Annotated."""
    flat = [part for extra in extras for part in getattr(extra, "metadata", [extra])]
    return {
        n: bound for part in flat for n in _BOUNDS if (bound := getattr(part, n, None)) is not None
    }


def _sized(value: Any, neurons: int, patterns: int) -> Any:
    return value(neurons, patterns) if callable(value) else value


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)
