"""A model's parameters, declared once. Axes, checks, the config's schema and labels follow."""

import inspect
from dataclasses import replace
from functools import cached_property
from numbers import Real
from typing import Annotated, Any, ClassVar, Final, Literal, get_args, get_origin

from adnn.base.axes import BOUNDS, Axis, Sized
from adnn.base.errors import InputError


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
    """Declare a model's parameter with labels and bounds.

    Args:
        default: The value that a study takes if it does not set the parameter.
        long_name: Its name in words, for tables and the report.
        symbol: Its symbol in figures. An underscore starts a subscript.
        ge: The least value allowed. Any bound, and the default, may be a function of the numbers
            of neurons and of stored patterns.
        gt: A bound that the value must exceed.
        le: The greatest value allowed.
        lt: A bound that the value must stay below.

    Returns:
        The declaration, to be assigned to an annotated attribute of the class.

    Examples:
        >>> class Controlled(adnn.models.AdNN):
        ...     k_c: float = adnn.parameter(0.5, "control gain", "k_c", ge=0, lt=2)
    """
    return Axis(default, long_name, symbol, ge, gt, le, lt)


def declared_in(cls: type, name: str, inherited: Axis | None) -> Axis | None:
    """The parameter that a class's own body makes of a name; None if it is no parameter.

    A plain new default keeps the inherited kind, labels and bounds. None drops the parameter, and
    so does a property, which works it out from others.
    """
    hint, constraints = _annotation(cls, name)
    kind = _kind_of(hint)
    if name not in vars(cls):  # It has an annotation, but no value.
        if kind and not inherited:
            raise InputError("it has no default; give one after '='")
        return replace(inherited, **kind) if inherited else None
    value = vars(cls)[name]
    if not kind and (value is None or isinstance(value, property | cached_property)):
        return None
    if not kind and not inherited:
        is_constant = hint is None or (get_origin(hint) or hint) in (ClassVar, Final)
        if isinstance(value, Axis) or (isinstance(value, Real | str) and not is_constant):
            raise InputError("annotate it as float, int, or a Literal of names")
        return None
    declared = inherited or Axis(None, long_name=name, symbol=name)
    if isinstance(value, Axis):  # adnn.parameter(default, ...)
        declared = replace(
            declared,
            long_name=value.long_name or declared.long_name,
            symbol=value.symbol or declared.symbol,
        )
    is_pydantic_field = hasattr(value, "is_required")  # Field(default, ge=...)
    if isinstance(value, Axis) or is_pydantic_field:
        constraints.append(value)
        value = value.default
    return replace(declared, default=value, **kind, **_bounds_in(constraints))


def _annotation(cls: type, name: str) -> tuple[Any, list[Any]]:
    """A name's type in a class's own body, and whatever an `Annotated` adds to it."""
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


def _kind_of(hint: Any) -> dict[str, Any]:
    """An Axis's `kind` and `choices` for a type; empty if no parameter can have that type."""
    if get_origin(hint) is Literal:
        if not all(isinstance(choice, str) and choice for choice in get_args(hint)):
            raise InputError("a Literal takes names in quotes; for numbers use int or float")
        return {"kind": "choice", "choices": get_args(hint)}
    if hint is float or hint is int:
        return {"kind": "real" if hint is float else "whole", "choices": ()}
    return {}


def _bounds_in(constraints: list[Any]) -> dict[str, Any]:
    """Bounds from `parameter`, or from pydantic's Field and annotated_types in an Annotated."""
    bounds = {}
    for constraint in constraints:
        for part in getattr(constraint, "metadata", [constraint]):  # A Field lists its bounds.
            for name in BOUNDS:
                if (bound := getattr(part, name, None)) is not None:
                    bounds[name] = bound
    return bounds
