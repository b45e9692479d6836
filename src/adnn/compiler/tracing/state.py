"""The variables of a state: their shapes, and their places in one vector of numbers."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from adnn.compiler.tracing.faults import UntraceableError
from adnn.compiler.tracing.plain_net import needs_stored
from adnn.compiler.tracing.shapes import Dimension, Lengths, Shape

_PER_NEURON = ("neurons",)


def declared_dimensions(model: Any, variable: str) -> tuple[Dimension, ...]:
    """As the `shapes` of a model or of its class has them."""
    shapes = getattr(model, "shapes", None)  # A parameter or a helper may have this name too.
    return tuple(shapes.get(variable, _PER_NEURON)) if isinstance(shapes, Mapping) else _PER_NEURON


def declared_shape(model: Any, variable: str, lengths: Lengths) -> Shape:
    """With the value of each parameter that it names."""
    dims: list[Dimension] = []
    for dim in declared_dimensions(model, variable):
        if dim == "patterns" and not lengths.patterns:
            raise needs_stored(f"the shape of {variable}")
        if dim in Lengths._fields:
            dims.append(dim)
            continue
        length = getattr(model, dim) if isinstance(dim, str) else dim
        if length < 1:
            raise UntraceableError(f"{dim} is a length of {variable}, and so must be 1 or more")
        dims += lengths.shape((length,)).dims
    return Shape(*dims)


def is_per_neuron(model: Any, variable: str) -> bool:
    return declared_dimensions(model, variable) == _PER_NEURON


def dimension_names(model: Any, variable: str) -> tuple[str, ...]:
    """The names of a variable's own dimensions in a Dataset, such as `neuron` and `neuron_2`."""
    names: list[str] = []
    for dim in declared_dimensions(model, variable):
        if dim in Lengths._fields:
            name = str(dim).removesuffix("s")
        else:  # A parameter's own name is taken by its coordinate.
            name = f"{dim if isinstance(dim, str) else variable}_index"
        names.append(f"{name}_2" if name in names else name)
    return tuple(names)


@dataclass(frozen=True)
class StateShapes(Mapping[str, tuple[int, ...]]):
    """Each variable's shape, by name.

    A *state* is one vector: the variables in this order, each flattened in C order. The methods
    take any leading dimensions, such as the run.
    """

    shapes: dict[str, tuple[int, ...]]

    def __getitem__(self, name: str) -> tuple[int, ...]:
        return self.shapes[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.shapes)

    def __len__(self) -> int:
        return len(self.shapes)

    @cached_property
    def sizes(self) -> np.ndarray:
        """How many entries each variable has."""
        return np.array([math.prod(shape) for shape in self.values()])

    @cached_property
    def starts(self) -> np.ndarray:
        """Where each variable begins."""
        return np.cumsum(self.sizes) - self.sizes

    @cached_property
    def size(self) -> int:
        return sum(math.prod(shape) for shape in self.values())

    def first(self, count: int) -> "StateShapes":
        """Those of the first variables, such as the declared ones."""
        return StateShapes(dict(list(self.items())[:count]))

    @cached_property
    def _places(self) -> dict[str, slice]:
        ends = zip(self, self.starts.tolist(), self.sizes.tolist(), strict=True)
        return {name: slice(start, start + size) for name, start, size in ends}

    def place_of(self, name: str) -> slice:
        return self._places[name]

    def split(self, states: np.ndarray) -> dict[str, np.ndarray]:
        """From (..., entry) to a view of each variable in its shape."""
        return {
            name: states[..., place].reshape((*states.shape[:-1], *self[name]))
            for name, place in self._places.items()
        }

    def split_series(self, series: np.ndarray, steps: int) -> dict[str, np.ndarray]:
        """Views (run, time, ...), of rows that have all steps of one variable, then of the next."""
        return {
            name: series[:, place.start * steps : place.stop * steps].reshape(
                len(series), steps, *self[name]
            )
            for name, place in self._places.items()
        }

    def joined(self, variables: Mapping[str, Any], leading: tuple[int, ...] = ()) -> np.ndarray:
        """The reverse of `split`. Values are broadcast, and variables that are left out are 0."""
        states = np.zeros((*leading, self.size))
        for name, view in self.split(states).items():
            view[...] = variables.get(name, 0)
        return states

    def per_entry(self, values: np.ndarray) -> np.ndarray:
        """From (..., variable) to (..., entry)."""
        return np.repeat(values, self.sizes, axis=-1)

    def largest(self, values: np.ndarray) -> np.ndarray:
        """From (..., entry) to the largest in each (..., variable)."""
        return np.maximum.reduceat(values, self.starts, axis=-1)
