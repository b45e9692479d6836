"""Emitting a program as vector code. Its lanes hold different runs or tangent vectors.

loops.py plans the loops, and this file writes them. A node that is one number becomes a `Vector`,
with an entry per lane. A row is computed a few neurons at a time, in the *turns* of a loop, and
goes to memory only if a variable or a later loop needs it.
"""

import math
import operator
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple

from llvmlite import ir

from adnn.compiler.llvm import memory_map as entries
from adnn.compiler.llvm.loops import OWN_LOOP, Loop, Phase, plan_loops
from adnn.compiler.llvm.products import Product
from adnn.compiler.llvm.vectors import (
    INTEGER,
    POINTER,
    Cells,
    Register,
    Vector,
    barrier,
    entry_at,
    integer,
    loop,
)
from adnn.compiler.tracing.graph import Node, Shape, ancestors
from adnn.compiler.tracing.operations.piecewise import maximum
from adnn.compiler.tracing.operations.table import OPERATIONS
from adnn.compiler.tracing.programs import Program

_MOST_UNROLLED_PATTERNS = 8
_STORES_PER_BARRIER = 16


@dataclass
class Environment:
    """Where a program finds its data."""

    code: ir.IRBuilder
    settings: ir.Value
    sizes: entries.Sizes
    # Neurons that one turn of a loop takes, so that the CPU has other work while it waits for one.
    # A matrix is laid out as (turn, pattern, neuron of the turn).
    together: int
    width: Any  # the neurons or classes in use: a multiple of `together`
    place: Callable[[str], Cells]  # of an input, a variable or `net.<matrix>`
    scratch: Callable[[int | Shape], Cells]  # fresh memory: that many cells, or a row
    members: Cells | None  # how many neurons each class stands for; None for one each
    on_threads: bool  # whether other threads may share in large products


def emit(program: Program, env: Environment) -> None:
    _Emitter(env).run(program)


class _Store(NamedTuple):
    place: Cells
    node: Node
    variable: str | None  # the one that lies there, or None in scratch memory


class _Emitter:
    def __init__(self, env: Environment) -> None:
        self.env, self.code = env, env.code
        # What has been computed so far.
        self.singles: dict[Node, Vector] = {}
        self.rows: dict[Node, Cells] = {}

    def run(self, program: Program) -> None:
        for phase in plan_loops(program):
            self._before_loops(phase)
            for plan in phase.loops.values():
                if plan.stores or plan.totals:
                    self._loop(plan)
        for name, node in program.items():
            if node.shape is Shape.ONE:
                self.env.place(name).store(self.singles[node])

    def _before_loops(self, phase: Phase) -> None:
        products = [node for node in phase.before_loops if node.op == "weights"]
        for matrix in dict.fromkeys(node.value for node in products):
            self._multiply([node for node in products if node.value == matrix])
        for node in phase.before_loops:
            if node.op in ("weights", "sum", "largest"):
                continue  # It was done just above, or by a loop of the phase before.
            if node.op in OWN_LOOP and node.shape is not Shape.ONE:
                self.rows[node] = self._filled_row(node)
            else:
                self.singles[node] = self._single(node)

    def _row(self, node: Node) -> Cells:
        """Where an input, a variable or a stored row lies."""
        return self.rows[node] if node.args else self.env.place(node.value)

    def _multiply(self, nodes: list[Node]) -> None:
        """Some products with one matrix."""
        env = self.env
        self.rows |= {node: env.scratch(node.shape) for node in nodes}
        pairs = [(self._row(node.args[0]), self.rows[node]) for node in nodes]
        Product.of(env.sizes, nodes[0].value).emit(env.settings, pairs, env.on_threads)
        if nodes[0].shape is Shape.NEURON:
            for _, result in pairs:
                with loop(self.code, env.sizes.neurons, env.width) as padding:
                    (result + padding).store(result.load())  # Padding repeats the first neuron.

    def _filled_row(self, node: Node) -> Cells:
        """The row of a `series` or a `gather`."""
        env, code = self.env, self.code
        result = env.scratch(node.shape)
        over_neurons = node.shape is Shape.NEURON
        size = env.sizes.neurons if over_neurons else env.sizes.patterns
        starts = self._starts_of_rows(node, size) if node.op == "series" else None
        with loop(code, 0, env.width if over_neurons else size) as at:
            if starts is not None:
                is_neuron = code.icmp_signed("<", at, INTEGER(size))  # and not padding
                column = code.select(is_neuron, at, INTEGER(0))
                value = self._from_series(node, starts, column)
            else:
                source, indices = map(self._row, node.args)
                value = _gathered(source, (indices + at).load(), size, shared=node.value)
            (result + at).store(value)
        return result

    def _starts_of_rows(self, node: Node, columns: int) -> Vector:
        """Where each lane's present row of a series begins, or -1 outside the series."""
        time, series = self.singles[node.args[0]], node.value
        row = time % series.rows if series.repeats else time
        return ((row > -1.0) & (row < series.rows)).choose(row * columns, -1.0)

    def _from_series(self, node: Node, starts: Vector, column: Any) -> Vector:
        """That column of each lane's present row, or NaN outside the series."""
        tables = entry_at(self.code, self.env.settings, entries.TABLES, POINTER)
        inside = starts > -1.0
        table = entry_at(self.code, tables, node.value.table, POINTER)
        safe_starts = inside.choose(starts, 0.0).integers()
        places = [self.code.add(start, integer(column)) for start in safe_starts]
        return inside.choose(Vector.loaded(self.code, table, places), math.nan)

    def _single(self, node: Node) -> Vector:
        """The value of a node that is one number."""
        if node.op == "number":
            return Vector.of(self.code, node.value, self.env.sizes.lanes)
        if not node.args:
            return self._row(node).load()
        if node.op == "series":
            return self._from_series(node, self._starts_of_rows(node, 1), 0)
        if node.op == "pick":
            position = node.value
            if node.args[0].shape is Shape.NEURON:
                position = entry_at(self.code, self.env.settings, entries.FIRST_PICK + position)
            return (self._row(node.args[0]) + position).load()
        return _operate(node, [self.singles[arg] for arg in node.args])

    def _loop(self, plan: Loop) -> None:
        env = self.env
        if plan.shape is Shape.NEURON:
            length, together, members = env.width, env.together, env.members
        else:
            length, together, members = env.sizes.patterns, 1, None
        # Even and odd neurons are summed apart, however many are taken together.
        strands = min(2, together)
        totals = {node: _Totals(env, node, strands) for node in plan.totals}
        stores = self._stores(plan)
        old_values = {node.value: node for node in plan.reads if node.op == "variable"}

        with loop(self.code, 0, length, together) as at:
            value = self._values_in_turn(plan, at, together)
            # Last first, so that a chain of delays moves along without all being held at once.
            for number, store in reversed(list(enumerate(stores))):
                if store.variable in old_values:
                    value(old_values[store.variable])  # Load it before it is overwritten.
                (store.place + at).store(value(store.node))
                if (number + 1) % _STORES_PER_BARRIER == 0:
                    barrier(self.code)
            counts = None
            if members is not None and totals:
                counts = (members + at).load(together)
            for node, total in totals.items():
                total.add(value(node.args[0]), counts, at)

        self.rows |= {store.node: store.place for store in stores if store.node.args}
        for node, total in totals.items():
            if node.shape is Shape.ONE:
                self.singles[node] = total.single()
            else:
                self.rows[node] = total.row()

    def _stores(self, plan: Loop) -> list[_Store]:
        """The variables that a loop sets, and then the other rows that later loops need."""
        env = self.env
        stores = [_Store(env.place(name), node, name) for name, node in plan.stores if name]
        stored = {store.node for store in stores}
        for _, node in plan.stores:
            if node not in stored:
                stored.add(node)
                stores.append(_Store(env.scratch(plan.shape), node, None))
        return stores

    def _values_in_turn(self, plan: Loop, at: ir.Value, together: int) -> Callable[[Node], Vector]:
        """A function that gives a node's value in one turn, and emits what that still needs."""
        computed = set(plan.computes)
        values: dict[Node, Vector] = {}

        def is_ready(node: Node) -> bool:
            return node in values or node not in computed

        def value(root: Node) -> Vector:
            for node in ancestors([root], stop=is_ready):
                if node in values or node.shape not in (plan.shape, Shape.ONE):
                    continue
                if node.shape is Shape.ONE:
                    values[node] = self.singles[node].tiled(together)
                elif node not in computed:
                    values[node] = (self._row(node) + at).load(together)
                elif node.op == "expand":
                    values[node] = self._expand(node, at)
                else:
                    values[node] = _operate(node, [values[arg] for arg in node.args])
            return values[root]

        return value

    def _expand(self, node: Node, at: ir.Value) -> Vector:
        """This turn's part of factors @ matrix."""
        env, factors = self.env, self._row(node.args[0])
        matrix = _matrix_in_turn(env, node.value, at)
        total = Register(matrix.load(env.together) * factors.load().tiled(env.together))
        for pattern in _each_pattern(env, first=1):
            row = (matrix + _times(env, pattern, env.together)).load(env.together)
            factor = (factors + pattern).load().tiled(env.together)
            total.store(row.fma(factor, total.load()))
        return total.load()


def _operate(node: Node, values: list[Vector]) -> Vector:
    """The code of a node that works element by element, given that of its arguments."""
    if node.op == "fill":
        return values[0]
    code = OPERATIONS[node.op].code
    assert code is not None, f"the operation {node.op} has no code"
    if node.op == "noise":
        return code(*values, draw=node.value)
    return code(*values)


def _gathered(source: Cells, indices: Vector, size: int, shared: bool) -> Vector:
    """source[index] in each lane. Indices that are `shared` by the lanes take a single load."""
    code, lanes = source.code, source.lanes
    indices = (indices < 0.0).choose(indices + size, indices)  # counted from the end
    inside = (indices > -1.0) & (indices < size)
    cells = inside.choose(indices, 0.0).integers(1 if shared else lanes)
    if shared:  # The first lane is never empty while another is in use.
        return (source + cells[0]).load()
    places = [
        code.add(code.mul(cell, INTEGER(lanes)), INTEGER(lane)) for lane, cell in enumerate(cells)
    ]
    return inside.choose(Vector.loaded(code, source.pointer, places), math.nan)


def _times(env: Environment, index: Any, factor: int) -> Any:
    return index * factor if isinstance(index, int) else env.code.mul(index, INTEGER(factor))


def _matrix_in_turn(env: Environment, matrix: str, at: ir.Value) -> Cells:
    """The part of a matrix for the turn that begins at that neuron."""
    return env.place(f"net.{matrix}") + _times(env, at, env.sizes.patterns)


def _each_pattern(env: Environment, first: int = 0) -> Iterator[Any]:
    """A few patterns one by one. For many it yields once, inside an emitted loop, its index."""
    if env.sizes.patterns <= _MOST_UNROLLED_PATTERNS:
        yield from range(first, env.sizes.patterns)
    else:
        with loop(env.code, first, env.sizes.patterns) as pattern:
            yield pattern


class _Totals:
    """The running results of a `sum`, `largest` or `project`: in registers if they are few.

    A `project` has one for each pattern, and the others have one. Each consists of `strands`
    partial results, which are joined at the end.
    """

    def __init__(self, env: Environment, node: Node, strands: int) -> None:
        self.env, self.node, self.strands = env, node, strands
        self.size = strands * env.sizes.lanes
        first = Vector.of(env.code, -math.inf if node.op == "largest" else 0.0, self.size)
        count = env.sizes.patterns if node.op == "project" else 1
        if count <= _MOST_UNROLLED_PATTERNS:
            self.registers = [Register(first) for _ in range(count)]
        else:
            self.memory = env.scratch(count * self.strands)
            for pattern in _each_pattern(env):
                self._place(pattern).store(first)

    def _place(self, pattern: Any) -> Cells:
        return self.memory + _times(self.env, pattern, self.strands)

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

    def add(self, values: Vector, members: Vector | None, at: ir.Value) -> None:
        """Take in the values of one turn. Each counts as often as its class has members."""
        env = self.env
        if self.node.op == "largest":  # Padding repeats a neuron, and so changes nothing.
            for value in values.split(self.size):
                self.registers[0].store(maximum(self.registers[0].load(), value))
            return
        if self.node.op == "sum":
            self._add_products(0, values, values.like(1.0) if members is None else members)
            return
        weighted = values if members is None else values * members
        matrix = _matrix_in_turn(env, self.node.value, at)
        for pattern in _each_pattern(env):
            row = (matrix + _times(env, pattern, env.together)).load(env.together)
            self._add_products(pattern, weighted, row)

    def single(self, pattern: Any = 0) -> Vector:
        with self._running(pattern) as total:
            parts = total.load().split(self.env.sizes.lanes)
        return reduce(maximum if self.node.op == "largest" else operator.add, parts)

    def row(self) -> Cells:
        row = self.env.scratch(Shape.PATTERN)
        for pattern in _each_pattern(self.env):
            (row + integer(pattern)).store(self.single(pattern))
        return row
