"""A model's `setup`, which runs on plain NumPy before each run."""

from collections.abc import Mapping
from contextlib import suppress
from copy import copy
from functools import cached_property
from typing import Any

import numpy as np

from adnn.base.errors import InputError
from adnn.compiler.tracing.call_lock import ONE_CALL_AT_A_TIME
from adnn.compiler.tracing.faults import call, place_of
from adnn.compiler.tracing.plain_net import PlainNet


def with_attributes(model: Any, attributes: Mapping[str, Any]) -> Any:
    """A copy of the model on which these are set."""
    changed = copy(model)
    vars(changed).update(attributes)
    return changed


def newly_assigned(model: Any, before: Mapping[str, Any]) -> str | None:
    """An attribute that a method has set on the model, other than by caching a property."""
    for name, value in vars(model).items():
        cached = isinstance(getattr(type(model), name, None), cached_property)
        if value is not before.get(name) and not cached:
            return name
    return None


def run_setup(model: Any, net: PlainNet) -> dict[str, Any]:
    """The constants that a model's `setup` gives, by name."""
    if getattr(model, "setup", None) is None:
        return {}
    own = copy(model)
    # A constant that is not finite makes its run diverge, and needs no warning.
    with ONE_CALL_AT_A_TIME, np.errstate(all="ignore"):
        constants = call(own.setup, net)
        _check_constants(model, own, constants)
        return {name: np.array(value) for name, value in constants.items()}


def _check_constants(model: Any, called: Any, constants: Any) -> None:
    """`called` is the copy of the model whose `setup` returned these constants."""
    if not isinstance(constants, Mapping) or newly_assigned(called, vars(model)):
        raise InputError(
            f"{place_of(model.setup, returning=True)}: setup must return its constants by name, "
            "as in {'drive': drive}, and assign none; the other methods read self.drive"
        )
    for name, value in constants.items():
        if fault := _fault_in(model, name, value):
            raise InputError(f"{place_of(model.setup, returning=True)}: {fault}")


def _fault_in(model: Any, name: Any, value: Any) -> str | None:
    if not isinstance(name, str) or callable(getattr(type(model), name, None)):
        return f"{name!r} cannot name a constant; use text that names no method"
    with suppress(ValueError):  # rows of unequal lengths
        if np.asarray(value).dtype.kind in "biuf":
            return None
    return f"{name}: {type(value).__name__} is not a number or an array of numbers"


def stacked(model: Any, found: list[dict[str, Any]], other: PlainNet | None) -> dict[str, Any]:
    """Several runs' constants, with the run as their first dimension.

    `setup` may give one number in some runs and an array in others, such as 0 at rest. The number
    then becomes an array. That must not depend on which runs share a batch, so `other` is a network
    of the kind that the batch lacks: one at rest if no run is, or one with a cue if all are.
    """
    of_other: dict[str, Any] = {}
    if other is not None:
        with suppress(InputError):  # The study may have no such run, so setup may fail for it.
            of_other = run_setup(model, other)
    names = dict.fromkeys(name for constants in found for name in constants)
    try:
        return {name: _stack(name, found, of_other) for name in names}
    except (KeyError, ValueError):
        place = place_of(model.setup, returning=True)
        raise InputError(
            f"{place}: setup must give the same names and shapes in every run"
        ) from None


def _stack(name: str, found: list[dict[str, Any]], of_other: dict[str, Any]) -> np.ndarray:
    """One constant of all runs. That of the other network has a say in its shape and type only."""
    values = [constants[name] for constants in found]
    values.append(of_other.get(name, values[0]))
    shape = np.broadcast_shapes(*{np.shape(value) for value in values})
    rows = [v if np.shape(v) == shape else np.broadcast_to(v, shape) for v in values]
    return np.array(rows)[:-1]
