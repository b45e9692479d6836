"""Calling a model's `connect` and `initial`, which run on plain NumPy, and checking the results."""

import math
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np

from adnn.base.errors import InputError, suggest, under_key
from adnn.compiler.tracing.call_lock import ONE_CALL_AT_A_TIME
from adnn.compiler.tracing.faults import call, place_of
from adnn.compiler.tracing.plain_net import PlainNet
from adnn.compiler.tracing.state import StateShapes
from adnn.inputs.connections.forms import Dense, Several, Sparse
from adnn.inputs.connections.storage import as_several, as_weights
from adnn.models.base import Model

# Through these, as in `vars(self)` or a copy of `self`, code reads all parameters and names none.
_READ_EVERYTHING = {"vars", "__dict__", "__getstate__", "__reduce_ex__", "__getattribute__"}


def run_connect(model: Model, net: PlainNet) -> tuple[Dense | Sparse | Several, set[str]]:
    """The weights that `connect` returns, and the names of the attributes that it has read."""
    with ONE_CALL_AT_A_TIME:
        returned, read = call_watched(model, "connect", net)
        with under_key(f"{place_of(model.connect, returning=True)}: the result of connect"):
            if isinstance(returned, Mapping) and not hasattr(returned, "tocsr"):
                return as_several(returned), read
            return as_weights(returned, net.neurons), read


def call_watched(model: Model, method: str, net: PlainNet) -> tuple[Any, set[str]]:
    """What a plain method returns, and the names of the model's attributes that it has read."""
    cls: Any = type(model)
    watched = _watched(cls)()
    vars(watched).update(vars(model))
    bound = getattr(watched, method)
    read: set[str] = set()
    watched._read = read  # The watch begins here.
    returned = call(bound, net)
    return returned, _with_implied_reads(read, model)


@cache
def _watched(cls: Any) -> Any:
    """A subclass that notes each attribute that is read. A slot keeps the notes out of `vars`."""

    def note(self: Any, name: str) -> Any:
        with suppress(AttributeError):  # The watch has not begun.
            object.__getattribute__(self, "_read").add(name)
        return cls.__getattribute__(self, name)

    return type(cls.__name__, (cls,), {"__getattribute__": note, "__slots__": ("_read",)})


def names_in(model: Model, method: str) -> set[str]:
    """The attributes and globals that a method's own code names, on any of its branches."""
    code = getattr(getattr(model, method), "__code__", None)
    return _with_implied_reads(set(getattr(code, "co_names", ())), model)


def _with_implied_reads(names: set[str], model: Model) -> set[str]:
    if names & _READ_EVERYTHING:
        return names | vars(model).keys()
    return names


def run_initial(model: Model, net: PlainNet, shapes: StateShapes) -> np.ndarray:
    """The state that the method `initial` returns, by name or in order, as one vector."""
    with ONE_CALL_AT_A_TIME:
        returned = call(model.initial, net)
        try:
            given = _by_name(returned, model.state)
            return shapes.joined({n: in_shape(n, value, shapes[n]) for n, value in given.items()})
        except InputError as error:
            raise InputError(f"{place_of(model.initial, returning=True)}: {error}") from None


def _by_name(returned: Any, names: tuple[str, ...]) -> Mapping[str, Any]:
    if isinstance(returned, Mapping):
        if unknown := returned.keys() - set(names):
            name = unknown.pop()
            raise InputError(f"unknown state variable '{name}'; {suggest(name, names)}")
        return returned
    # For a model with one variable, a list holds that variable's entries.
    in_order = isinstance(returned, tuple) or (isinstance(returned, list) and len(names) > 1)
    values = returned if in_order else [returned]
    if len(values) != len(names) or returned is None:
        raise InputError(f"initial must return a number or an array for {' and '.join(names)}")
    return dict(zip(names, values, strict=True))


def in_shape(name: str, given: Any, shape: tuple[int, ...]) -> np.ndarray:
    """A state variable's values, from one number or an array. A vector may come as a sheet."""
    try:
        values = np.asarray(given).astype(np.float64, casting="same_kind")
    except (TypeError, ValueError):
        raise InputError(f"{name} should hold numbers, not {given!r:.40}") from None
    fits = values.shape == shape if len(shape) == 2 else values.size == math.prod(shape)
    if values.ndim and not fits:
        other = f", or an array of the shape {shape}" if shape else ""
        raise InputError(f"{name} has the shape {values.shape}; give one number{other}")
    if not np.isfinite(values).all():
        raise InputError(f"{name} is not finite everywhere; start from a state of plain numbers")
    return values.reshape(shape) if values.ndim else values
