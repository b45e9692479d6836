"""From named variables, in a dict or in an orbit's Dataset, to the state vectors of a System."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from adnn.base.errors import InputError, suggest
from adnn.base.limits import check_memory

DELAYED = "delayed_values"  # the variable of an orbit that has them at each step


def to_vectors(given: Any, names: tuple[str, ...], declared: int, neurons: int) -> np.ndarray:
    """(..., variable and neuron). The first `declared` of the names are the model's own."""
    if not isinstance(given, Mapping):
        raise InputError(
            f"pack takes an orbit or a dict of {', '.join(names[:declared])}, not a "
            f"{type(given).__name__}"
        )
    if missing := [name for name in names[:declared] if name not in given]:
        raise InputError(f"'{missing[0]}' is missing; give {' and '.join(names[:declared])}")
    if hasattr(given, "data_vars"):
        given = _of_orbit(given, names, declared)
    elif unknown := given.keys() - {*names, "x"}:
        name = min(map(str, unknown))
        raise InputError(f"unknown state variable '{name}'; {suggest(name, names)}")

    parts = [_per_neuron(name, given.get(name, 0), neurons) for name in names]
    try:
        shape = np.broadcast_shapes((neurons,), *(part.shape for part in parts))
    except ValueError:
        shapes = ", ".join(f"{n} {part.shape}" for n, part in zip(names, parts, strict=True))
        raise InputError(f"the variables' shapes do not fit together: {shapes:.200}") from None
    check_memory(8 * len(names) * int(np.prod(shape)), "pack fewer states at a time")
    return np.concatenate([np.broadcast_to(part, shape) for part in parts], axis=-1)


def _per_neuron(name: str, given: Any, neurons: int) -> np.ndarray:
    """An array whose last axis is the neurons, or has the length 1 if all are alike."""
    values = np.array(_neurons_last(given) if hasattr(given, "dims") else given, ndmin=1)
    if values.dtype.kind not in "biuf":
        raise InputError(f"{name}: should be real numbers, not {values.dtype}")
    if neurons == 1 and values.shape[-1] != 1:  # A lone neuron needs no axis.
        values = values[..., None]
    if values.shape[-1] not in (1, neurons):
        raise InputError(
            f"{name}: should have a value for each of the {neurons:,} neurons along its last axis, "
            f"and has the shape {values.shape}"
        )
    return values.astype(np.float64)


def _neurons_last(variable: Any) -> Any:
    if "neuron" in variable.indexes:
        variable = variable.sortby("neuron")
    return variable.transpose(..., "neuron") if "neuron" in variable.dims else variable


def _of_orbit(orbit: Any, names: tuple[str, ...], declared: int) -> dict[str, Any]:
    found = {name: orbit[name] for name in names[:declared]}
    for name in names[declared:]:
        if DELAYED not in orbit or name not in orbit["delayed_name"].values:
            raise InputError(
                f"the state has the delayed value {name}, which this Dataset lacks; take the orbit "
                "from run or replay, which record the delayed values of all but very long orbits"
            )
        found[name] = orbit[DELAYED].sel(delayed_name=name)
    return found
