"""Sums and maxima, which a loop works out as it goes.

The order of a sum's terms follows from the shape alone, so that its bits are the same however many
cells a turn takes.
"""

import math
import operator
from collections.abc import Iterator
from contextlib import contextmanager
from functools import reduce
from typing import Any

from adnn.compiler.llvm.environment import MOST_UNROLLED_PATTERNS, STRANDS, Environment, Turn
from adnn.compiler.llvm.vectors import (
    Cells,
    Register,
    Vector,
    in_turns,
    integer,
    times,
)
from adnn.compiler.tracing.graph import QUICK, Node
from adnn.compiler.tracing.operations.piecewise import maximum
from adnn.compiler.tracing.shapes import Shape


class NetworkTotal:
    """A `sum`, `largest` or `project` over the neurons or the patterns, in registers if it fits.

    A `project` has a result for each pattern, and the others have one. Each consists of `strands`
    partial results, which are joined at the end.
    """

    def __init__(self, env: Environment, node: Node) -> None:
        over_neurons = node.args[0].shape is Shape.NEURON
        # Even and odd neurons are summed apart, however many are taken together.
        strands = min(2, env.together) if over_neurons else 1
        self.env, self.node, self.strands = env, node, strands
        self.members = env.members if over_neurons else None
        self.size = strands * env.sizes.lanes
        zero = -0.0 if node.value == QUICK else 0.0  # LLVM knows that adding -0 changes nothing.
        first = Vector.of(env.code, -math.inf if node.op == "largest" else zero, self.size)
        count = env.sizes.patterns if node.op == "project" else 1
        if count <= MOST_UNROLLED_PATTERNS:
            self.registers = [Register(first) for _ in range(count)]
        else:
            self.memory = env.scratch(count * self.strands)
            for pattern in env.each_pattern():
                self._place(pattern).store(first)

    def _place(self, pattern: Any) -> Cells:
        return self.memory + times(self.env.code, pattern, self.strands)

    @contextmanager
    def _running(self, pattern: Any) -> Iterator[Register]:
        """One result as a register. In a loop over patterns it is loaded, and stored afterwards."""
        if isinstance(pattern, int):
            yield self.registers[pattern]
        else:
            register = Register(self._place(pattern).load(self.strands))
            yield register
            self._place(pattern).store(register.load())

    def _add_products(self, pattern: Any, values: Vector, factors: Vector) -> None:
        with self._running(pattern) as total:
            for value, factor in zip(
                values.split(self.size), factors.split(self.size), strict=True
            ):
                total.store(value.fma(factor, total.load()))

    def add(self, values: Vector, turn: Turn) -> None:
        """Take in the values of one turn. Each counts as often as its class has members."""
        env = self.env
        if self.node.op == "largest":  # Padding repeats a neuron, and so changes nothing.
            for value in values.split(self.size):
                self.registers[0].store(maximum(self.registers[0].load(), value))
            return
        members = None if self.members is None else (self.members + turn.at).load(turn.cells)
        if self.node.op == "sum":
            self._add_products(0, values, values.like(1.0) if members is None else members)
            return
        weighted = values if members is None else values * members
        matrix = env.matrix_in_turn(self.node.value, turn.at)
        for pattern in env.each_pattern():
            row = (matrix + times(env.code, pattern, env.together)).load(env.together)
            self._add_products(pattern, weighted, row)

    def single(self, pattern: Any = 0) -> Vector:
        with self._running(pattern) as total:
            parts = total.load().split(self.env.sizes.lanes)
        return reduce(maximum if self.node.op == "largest" else operator.add, parts)

    def row(self) -> Cells:
        row = self.env.scratch(Shape.PATTERN)
        for pattern in self.env.each_pattern():
            (row + integer(pattern)).store(self.single(pattern))
        return row


class ArrayTotal:
    """A `sum` or `largest` over a vector of any other length, or along one axis of a matrix.

    Down the columns, each row in turn is added to the result. Along a row, entry j is added to the
    partial result j % STRANDS, and those are joined at the row's end.
    """

    def __init__(self, env: Environment, node: Node) -> None:
        self.env, self.node, self.down_columns = env, node, node.value == 0
        self.join = maximum if node.op == "largest" else operator.add
        self.result = env.scratch(node.shape)
        if self.down_columns:
            for at, cells in in_turns(
                env.code, env.sizes.lengths.size(node.shape), env.cells_per_turn
            ):
                (self.result + at).store(self._nothing(cells))
        else:
            self.strands = Register(self._nothing(STRANDS))

    def _nothing(self, cells: int) -> Vector:
        neutral = -math.inf if self.node.op == "largest" else 0.0
        return Vector.of(self.env.code, neutral, cells * self.env.sizes.lanes)

    def add(self, values: Vector, turn: Turn) -> None:
        if self.down_columns:
            place = self.result + turn.column
            place.store(self.join(place.load(turn.cells), values))
            return
        # The strands take turns: those in front take these values, and then go to the back.
        strands = self.strands.load()
        joined = self.join(strands.first(len(values)), values)
        if len(values) < len(strands):
            joined = strands.last(len(strands) - len(values)).followed_by(joined)
        self.strands.store(joined)

    def end_row(self, row: Any) -> None:
        if self.down_columns:
            return
        total = self.strands.load()
        while len(total) > self.env.sizes.lanes:
            total = self.join(*total.split(len(total) // 2))
        (self.result + row).store(total)
        self.strands.store(self._nothing(STRANDS))

    def single(self) -> Vector:
        return self.result.load()

    def row(self) -> Cells:
        self.env.pad(self.result, self.node.shape)
        return self.result
