"""Emitting a program as vector code. Its lanes hold different runs or tangent vectors.

loops.py plans the loops, and this file writes them. A node that is one number becomes a `Vector`,
with an entry per lane. A row is computed a few entries at a time, in the *turns* of a loop, and
goes to memory only if a variable or a later loop needs it.
"""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from llvmlite import ir

from adnn.compiler.llvm import memory_map as entries
from adnn.compiler.llvm import moves
from adnn.compiler.llvm.environment import Environment, Turn
from adnn.compiler.llvm.loops import OWN_LOOP, Loop, Phase, plan_loops
from adnn.compiler.llvm.products import Product
from adnn.compiler.llvm.totals import ArrayTotal, NetworkTotal
from adnn.compiler.llvm.vectors import (
    INTEGER,
    POINTER,
    Cells,
    Register,
    Vector,
    barrier,
    entry_at,
    in_turns,
    integer,
    loop,
    times,
)
from adnn.compiler.tracing.graph import TIME, Node, ancestors
from adnn.compiler.tracing.operations.table import OPERATIONS
from adnn.compiler.tracing.programs import Program
from adnn.compiler.tracing.shapes import Shape

_STORES_PER_BARRIER = 16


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
        self.rows |= {node: self.env.scratch(node.shape) for node in products}
        matrices = dict.fromkeys(node.value for node in products)
        for matrix in self._back_and_forth(list(matrices)):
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

    def _back_and_forth(self, matrices: list[Any]) -> Iterator[Any]:
        """Each matrix. At odd times they come backwards, since the last is still in the cache."""
        env, code = self.env, self.code
        if len(matrices) < 2 or not env.on_threads:  # Only a step's own thread has the time.
            yield from matrices
            return
        (time,) = env.place(TIME).load().integers(1)
        is_odd = code.trunc(time, ir.IntType(1))
        with loop(code, 0, len(matrices)) as turn:
            due = code.select(is_odd, code.sub(INTEGER(len(matrices) - 1), turn), turn)
            for index, matrix in enumerate(matrices):
                with code.if_then(code.icmp_signed("==", due, INTEGER(index))):
                    yield matrix

    def _multiply(self, nodes: list[Node]) -> None:
        """Some products with one matrix."""
        env = self.env
        pairs = [(self._row(node.args[0]), self.rows[node]) for node in nodes]
        Product.of(env.sizes, nodes[0]).emit(env.settings, pairs, env.on_threads)
        for _, result in pairs:
            env.pad(result, nodes[0].shape)

    def _filled_row(self, node: Node) -> Cells:
        """The row of a node that has a loop of its own."""
        env = self.env
        result = env.scratch(node.shape)
        if node.op == "series":
            starts = self._starts_of_rows(node, env.sizes.neurons)
            with loop(env.code, 0, env.sizes.neurons) as neuron:
                (result + neuron).store(self._from_series(node, starts, neuron))
        else:
            moves.BY_NAME[node.op](env, node, result, *map(self._row, node.args))
        env.pad(result, node.shape)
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
                position = entry_at(
                    self.code, self.env.settings, self.env.sizes.first_pick + position
                )
            return (self._row(node.args[0]) + position).load()
        return _operate(node, [self.singles[arg] for arg in node.args])

    def _loop(self, plan: Loop) -> None:
        over_network = plan.shape in (Shape.NEURON, Shape.PATTERN)
        new_total = NetworkTotal if over_network else ArrayTotal
        totals: dict[Node, Any] = {node: new_total(self.env, node) for node in plan.totals}
        stores = self._stores(plan)
        old_values = {node.value: node for node in plan.reads if node.op == "variable"}

        for turn in self._turns(plan.shape, list(totals.values())):
            value = self._values_in_turn(plan, turn)
            # Last first, so that a chain of delays moves along without all being held at once.
            for number, store in reversed(list(enumerate(stores))):
                if store.variable in old_values:
                    value(old_values[store.variable])  # Load it before it is overwritten.
                (store.place + turn.at).store(value(store.node))
                if (number + 1) % _STORES_PER_BARRIER == 0:
                    barrier(self.code)
            for node, total in totals.items():
                total.add(value(node.args[0]), turn)

        self.rows |= {store.node: store.place for store in stores if store.node.args}
        for node, total in totals.items():
            if node.shape is Shape.ONE:
                self.singles[node] = total.single()
            else:
                self.rows[node] = total.row()

    def _turns(self, shape: Shape, totals: list[Any]) -> Iterator[Turn]:
        """Emit the loops over a shape, and yield within them."""
        env, code = self.env, self.code
        if shape is Shape.NEURON:
            with loop(code, 0, env.width, env.together) as at:
                yield Turn(0, at, at, env.together)
        elif shape is Shape.PATTERN:
            with loop(code, 0, env.sizes.patterns) as at:
                yield Turn(0, at, at, 1)
        else:
            rows, columns = env.rows_and_columns(shape)
            with loop(code, 0, rows) as row:
                for column, cells in in_turns(code, columns, env.cells_per_turn):
                    at = code.add(times(code, row, columns), integer(column))
                    yield Turn(row, column, at, cells)
                for total in totals:
                    total.end_row(row)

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

    def _values_in_turn(self, plan: Loop, turn: Turn) -> Callable[[Node], Vector]:
        """A function that gives a node's value in one turn, and emits what that still needs."""
        computed = set(plan.computes)
        values: dict[Node, Vector] = {}

        def is_ready(node: Node) -> bool:
            return node in values or node not in computed or node.op == "roll"

        def value(root: Node) -> Vector:
            for node in ancestors([root], stop=is_ready):
                if node in values or node.shape not in (plan.shape, Shape.ONE):
                    continue
                if node.shape is Shape.ONE:
                    values[node] = self.singles[node].tiled(turn.cells)
                elif node not in computed:
                    values[node] = (self._row(node) + turn.at).load(turn.cells)
                elif node.op == "expand":
                    values[node] = self._expand(node, turn.at)
                elif node.op == "roll":
                    values[node] = moves.rolled(self.env, self._row(node.args[0]), node.value, turn)
                elif node.op == "spread":
                    values[node] = self._spread(node, turn)
                else:
                    values[node] = _operate(node, [values[arg] for arg in node.args])
            return values[root]

        return value

    def _spread(self, node: Node, turn: Turn) -> Vector:
        vector = self._row(node.args[0])
        if node.value == 0:
            return (vector + turn.row).load().tiled(turn.cells)
        return (vector + turn.column).load(turn.cells)

    def _expand(self, node: Node, at: ir.Value) -> Vector:
        """This turn's part of factors @ matrix."""
        env, factors = self.env, self._row(node.args[0])
        matrix = env.matrix_in_turn(node.value, at)
        total = Register(matrix.load(env.together) * factors.load().tiled(env.together))
        for pattern in env.each_pattern(first=1):
            row = (matrix + times(env.code, pattern, env.together)).load(env.together)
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
