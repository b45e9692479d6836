"""Calling a model's `connect` and `initial`, which run on plain NumPy, and checking the results."""

from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np

from adnn.base.errors import InputError, suggest, under_key
from adnn.compiler.tracing.call_lock import ONE_CALL_AT_A_TIME
from adnn.compiler.tracing.faults import call, place_of
from adnn.compiler.tracing.plain_net import PlainNet
from adnn.inputs.connections.forms import Dense, Sparse
from adnn.inputs.connections.storage import as_weights
from adnn.models.base import Model

# Through these, as in `vars(self)` or a copy of `self`, code reads all parameters and names none.
_READ_EVERYTHING = {"vars", "__dict__", "__getstate__", "__reduce_ex__", "__getattribute__"}


def run_connect(model: Model, net: PlainNet) -> tuple[Dense | Sparse, set[str]]:
    """The weights that `connect` returns, and the names of the attributes that it has read."""
    with ONE_CALL_AT_A_TIME:
        returned, read = call_watched(model, "connect", net)
        with under_key(f"{place_of(model.connect, returning=True)}: the result of connect"):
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


def run_initial(model: Model, net: PlainNet) -> np.ndarray:
    """The state (variable, neuron) that the method `initial` returns, by name or in order."""
    state = np.zeros((len(model.state), net.neurons))
    with ONE_CALL_AT_A_TIME:
        returned = call(model.initial, net)
        try:
            for name, value in _by_name(returned, model.state).items():
                state[model.state.index(name)] = per_neuron(name, value, net.neurons)
        except InputError as error:
            raise InputError(f"{place_of(model.initial, returning=True)}: {error}") from None
    return state


def _by_name(returned: Any, names: tuple[str, ...]) -> Mapping[str, Any]:
    if isinstance(returned, Mapping):
        if unknown := returned.keys() - set(names):
            name = unknown.pop()
            raise InputError(f"unknown state variable '{name}'; {suggest(name, names)}")
        return returned
    # For a model with one variable, a list holds that variable's value for each neuron.
    in_order = isinstance(returned, tuple) or (isinstance(returned, list) and len(names) > 1)
    values = returned if in_order else [returned]
    if len(values) != len(names) or returned is None:
        raise InputError(f"initial must return a number or an array for {' and '.join(names)}")
    return dict(zip(names, values, strict=True))


def per_neuron(name: str, given: Any, neurons: int) -> np.ndarray:
    """A state variable's values, from one number or an array with one for each neuron."""
    try:
        values = np.asarray(given).astype(np.float64, casting="same_kind")
    except (TypeError, ValueError):
        raise InputError(f"{name} should hold numbers, not {given!r:.40}") from None
    if values.ndim and values.size != neurons:
        raise InputError(
            f"{name} has the shape {values.shape}; give one number, or one for each of the "
            f"{neurons} neurons"
        )
    if not np.isfinite(values).all():
        raise InputError(f"{name} is not finite everywhere; start from a state of plain numbers")
    return np.broadcast_to(values.ravel(), neurons)
