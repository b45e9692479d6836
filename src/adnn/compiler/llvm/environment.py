"""Where the code of a program finds its data."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from llvmlite import ir

from adnn.compiler.llvm.memory_map import Sizes
from adnn.compiler.llvm.vectors import Cells, loop, times
from adnn.compiler.tracing.shapes import Shape

MOST_UNROLLED_PATTERNS = 8
# A sum along a row of any other shape than the neurons' and the patterns' has so many partial sums.
STRANDS = 8


class Turn(NamedTuple):
    """Where a loop is. A vector counts as a matrix with one row."""

    row: Any
    column: Any
    at: Any  # the first of its entries, in C order
    cells: int  # how many it takes


@dataclass
class Environment:
    code: ir.IRBuilder
    settings: ir.Value
    sizes: Sizes
    # Neurons that one turn of a loop takes, so that the CPU has other work while it waits for one.
    # A matrix is laid out as (turn, pattern, neuron of the turn).
    together: int
    width: Any  # the neurons or classes in use: a multiple of `together`
    place: Callable[[str], Cells]  # of an input, a variable or `net.<matrix>`
    scratch: Callable[[int | Shape], Cells]  # fresh memory: that many cells, or a row
    members: Cells | None  # how many neurons each class stands for; None for one each
    on_threads: bool  # whether other threads may share in large products

    @property
    def cells_per_turn(self) -> int:
        """In a loop over any other shape than the neurons' and the patterns'."""
        return min(self.together, STRANDS)

    def rows_and_columns(self, shape: Shape) -> tuple[int, int]:
        rows, columns = (1, *self.sizes.lengths.of(shape))[-2:]
        return rows, columns

    def pad(self, row: Cells, shape: Shape) -> None:
        """Fill up a row over the neurons. The padding repeats the first of them."""
        if shape is Shape.NEURON:
            with loop(self.code, self.sizes.neurons, self.width) as padding:
                (row + padding).store(row.load())

    def matrix_in_turn(self, matrix: str, at: ir.Value) -> Cells:
        """The part of a matrix for the turn that begins at that neuron."""
        return self.place(f"net.{matrix}") + times(self.code, at, self.sizes.patterns)

    def each_pattern(self, first: int = 0) -> Iterator[Any]:
        """A few patterns one by one. For many it yields once, inside an emitted loop, its index."""
        if self.sizes.patterns <= MOST_UNROLLED_PATTERNS:
            yield from range(first, self.sizes.patterns)
        else:
            with loop(self.code, first, self.sizes.patterns) as pattern:
                yield pattern
