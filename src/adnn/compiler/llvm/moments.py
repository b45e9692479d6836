"""Adding one step to the weighted sums from which `adnn.engine.averages` makes its averages.

The sums take the place of the record. They are an array (part, cell, lane), in which the cells of
each part lie as those of the state do.
"""

import operator
from functools import reduce

from llvmlite import ir

from adnn.compiler.llvm import memory_map as at
from adnn.compiler.llvm.function import Function
from adnn.compiler.llvm.vectors import Cells, Register, Vector

# The parts for the state, and then again for the slopes: the Jacobian times a fixed vector.
FIRST = 0  # the first values. They are subtracted from all others, so that no digits are lost.
MEAN = 1  # the weighted sum of what is left
SQUARE = 2  # that of its square
OF_STATE, OF_SLOPES = 0, 3  # where those three begin
SHARE = 6  # each entry's share in a squared distance
FIXED_VECTOR = 7
LEAST_DISTANCE = 8  # Its first cell is the square of that from the first state.
PARTS = 9


def _part(function: Function, part: int) -> Cells:
    return function.record + part * function.layout.state_cells


def add_state(function: Function, weight: Vector) -> None:
    """As in `Function.dot`, even and odd classes are summed apart for the distance."""
    together = function.layout.together
    distance = Register(function.number(0).tiled(min(2, together)))
    for cell in function.each_turn():
        values = (function.memory + function.layout.state_at + cell).load(together)
        square = _add(function, OF_STATE, values, cell, weight)
        terms = (_part(function, SHARE) + cell).load(together) * square
        distance.store(reduce(operator.add, terms.split(len(distance.load())), distance.load()))
    total = reduce(operator.add, distance.load().split(function.lanes))
    least = _part(function, LEAST_DISTANCE)
    least.store((total < least.load()).choose(total, least.load()))


def add_slopes(function: Function, weight: Vector) -> None:
    """Add what the step has made of the tangent vector, and put the fixed one back."""
    together = function.layout.together
    for cell in function.each_turn():
        entries = function.tangent + at.TANGENT_ROWS + cell
        _add(function, OF_SLOPES, entries.load(together), cell, weight)
        entries.store((_part(function, FIXED_VECTOR) + cell).load(together))


def _add(function: Function, parts: int, values: Vector, cell: ir.Value, weight: Vector) -> Vector:
    """Add one turn's values, and return the squares of their differences from the first ones."""
    together = function.layout.together
    first, mean, squares = (_part(function, parts + part) + cell for part in (FIRST, MEAN, SQUARE))
    shifted = values - first.load(together)
    square = shifted * shifted
    mean.store(mean.load(together) + weight.tiled(together) * shifted)
    squares.store(squares.load(together) + weight.tiled(together) * square)
    return square
