"""From named variables, in a dict or in an orbit's Dataset, to the state vectors of a System."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from adnn.base.errors import InputError, suggest
from adnn.base.limits import check_memory
from adnn.compiler.tracing.state import StateShapes

DELAYED = "delayed_values"  # the variable of an orbit that has them at each step


class StateVariables(NamedTuple):
    """A state's variables, as an orbit's Dataset has them."""

    shapes: StateShapes
    dims: Mapping[str, tuple[str, ...]]  # of the declared variables
    patterns: list[str]  # the labels along `pattern`, in the model's order

    @property
    def declared(self) -> list[str]:
        return list(self.dims)

    @property
    def delayed(self) -> list[str]:
        return list(self.shapes)[len(self.dims) :]

    def check_complete(self, given: Any) -> None:
        if missing := [name for name in self.declared if name not in given]:
            raise InputError(f"'{missing[0]}' is missing; give {' and '.join(self.declared)}")

    def in_order(self, name: str, values: Any) -> Any:
        """Undo any sorting or transposing of a DataArray. Its own dimensions then come last."""
        if not hasattr(values, "dims"):
            return values
        own = [dim for dim in self.dims.get(name, ("neuron",)) if dim in values.dims]
        for dim in set(own) & set(values.indexes):
            is_named = dim == "pattern" and set(values[dim].values) >= set(self.patterns)
            values = values.sel(pattern=self.patterns) if is_named else values.sortby(dim)
        return values.transpose(..., *own)


def to_vectors(given: Any, variables: StateVariables) -> np.ndarray:
    """(..., entry)"""
    shapes = variables.shapes
    if not isinstance(given, Mapping):
        raise InputError(
            f"pack takes an orbit or a dict of {', '.join(variables.declared)}, not a "
            f"{type(given).__name__}"
        )
    variables.check_complete(given)
    if hasattr(given, "data_vars"):
        given = _of_orbit(given, variables)
    elif unknown := given.keys() - {*shapes, "x"}:
        name = min(map(str, unknown))
        raise InputError(f"unknown state variable '{name}'; {suggest(name, shapes)}")

    parts = {
        name: _with_own_axes(name, variables.in_order(name, given.get(name, 0)), shape)
        for name, shape in shapes.items()
    }
    try:
        leading = np.broadcast_shapes(
            *(part.shape[: part.ndim - len(shapes[name])] for name, part in parts.items())
        )
    except ValueError:
        listed = ", ".join(f"{name} {part.shape}" for name, part in parts.items())
        raise InputError(f"the variables' shapes do not fit together: {listed:.200}") from None
    check_memory(8 * shapes.size * int(np.prod(leading)), "pack fewer states at a time")
    return shapes.joined(parts, leading)


def _with_own_axes(name: str, given: Any, shape: tuple[int, ...]) -> np.ndarray:
    """An array whose last axes are the variable's own, or have the length 1 if all are alike."""
    values = np.asarray(given)
    if values.dtype.kind not in "biuf":
        raise InputError(f"{name}: should be real numbers, not {values.dtype}")
    alike = (1,) * len(shape)
    own = values.shape[max(0, values.ndim - len(shape)) :]
    if values.ndim == 0 or (shape == alike and own != alike):  # A lone entry needs no axis.
        return values.reshape(values.shape + alike)
    if own not in (shape, alike):
        raise InputError(
            f"{name}: should have the shape {shape} along its last axes, and has the shape "
            f"{values.shape}"
        )
    return values


def _of_orbit(orbit: Any, variables: StateVariables) -> dict[str, Any]:
    found = {name: orbit[name] for name in variables.declared}
    for name in variables.delayed:
        if DELAYED not in orbit or name not in orbit["delayed_name"].values:
            raise InputError(
                f"the state has the delayed value {name}, which this Dataset lacks; take the orbit "
                "from run or replay, which record the delayed values of all but very long orbits"
            )
        found[name] = orbit[DELAYED].sel(delayed_name=name)
    return found
