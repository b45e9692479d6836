"""The shapes of a graph's nodes. They name the network's sizes, so one graph serves every size."""

import math
from typing import ClassVar, NamedTuple

from adnn.compiler.tracing.faults import UntraceableError

MOST_ENTRIES = 2**24  # of a whole state, and of any one array in traced code
Dimension = str | int  # "neurons", "patterns" or a length


class Shape:
    """Up to two dimensions. Equal shapes are one object, so `is` compares them."""

    ONE: ClassVar["Shape"]  # one number
    NEURON: ClassVar["Shape"]  # a value per neuron
    PATTERN: ClassVar["Shape"]  # a value per pattern
    _known: ClassVar[dict[tuple[Dimension, ...], "Shape"]] = {}

    dims: tuple[Dimension, ...]

    def __new__(cls, *dims: Dimension) -> "Shape":
        shape = super().__new__(cls)
        shape.dims = dims
        return cls._known.setdefault(dims, shape)

    def __reduce__(self) -> tuple[type, tuple[Dimension, ...]]:
        """A copy is the same object again. By default its `dims` would overwrite those of ONE."""
        return Shape, self.dims

    def __repr__(self) -> str:
        """Stored results hold a hash of this text."""
        names = {Shape.ONE: "ONE", Shape.NEURON: "NEURON", Shape.PATTERN: "PATTERN"}
        return names.get(self, repr(self.dims))

    @property
    def is_matrix(self) -> bool:
        return len(self.dims) == 2

    def along(self, axis: int) -> "Shape":
        """That of a matrix's column for the axis 0, and of its row for the axis 1."""
        return Shape(self.dims[axis])


Shape.ONE, Shape.NEURON, Shape.PATTERN = Shape(), Shape("neurons"), Shape("patterns")


class Lengths(NamedTuple):
    """The sizes that shapes name."""

    neurons: int
    patterns: int  # 0 without stored patterns

    def of(self, shape: Shape) -> tuple[int, ...]:
        """The shape as NumPy has it."""
        return tuple(getattr(self, dim) if isinstance(dim, str) else dim for dim in shape.dims)

    def size(self, shape: Shape) -> int:
        return math.prod(self.of(shape))

    def shape(self, lengths: tuple[int, ...]) -> Shape:
        """A length that equals one of the network's sizes counts as that size."""
        if len(lengths) > 2 or 0 in lengths:
            raise UntraceableError(
                f"an array of the shape {lengths} cannot be compiled; use one or two dimensions, "
                "and at least one entry"
            )
        names: dict[int, Dimension] = {self.patterns: "patterns", self.neurons: "neurons"}
        return Shape(*(names.get(length, int(length)) for length in lengths))

    def in_words(self, shape: Shape) -> str:
        if shape is Shape.ONE:
            return "one number"
        if shape is Shape.NEURON or shape is Shape.PATTERN:
            each = "neuron" if shape is Shape.NEURON else "pattern"
            return f"a value per {each}, of the shape {self.of(shape)}"
        return f"an array of the shape {self.of(shape)}"

    def check_size(self, shape: Shape) -> None:
        if self.size(shape) > MOST_ENTRIES:
            raise UntraceableError(
                f"an array of the shape {self.of(shape)} is over the limit of {MOST_ENTRIES:,} "
                "numbers; use smaller arrays, and large weights only in products with a vector"
            )
