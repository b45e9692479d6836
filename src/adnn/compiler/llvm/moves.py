"""The operations that move entries of rows in memory. Most fill a row by a loop of their own."""

import math
from collections.abc import Callable
from functools import reduce

from llvmlite import ir

from adnn.compiler.llvm.environment import Environment, Turn
from adnn.compiler.llvm.vectors import INTEGER, Cells, Register, Vector, in_turns, loop, times
from adnn.compiler.tracing.graph import Node


def gather(env: Environment, node: Node, result: Cells, source: Cells, indices: Cells) -> None:
    size = env.sizes.lengths.size
    with loop(env.code, 0, size(node.shape)) as at:
        value = _gathered(source, (indices + at).load(), size(node.args[0].shape), node.value)
        (result + at).store(value)


def _gathered(source: Cells, indices: Vector, size: int, shared: bool) -> Vector:
    """source[index] in each lane. Indices that are `shared` by the lanes take a single load."""
    code, lanes = source.code, source.lanes
    indices = (indices < 0.0).choose(indices + size, indices)  # counted from the end
    inside = (indices > -1.0) & (indices < size)
    cells = inside.choose(indices, 0.0).integers(1 if shared else lanes)
    if shared:  # The first lane is never empty while another is in use.
        return (source + cells[0]).load()
    stride = INTEGER(source.stride)
    places = [code.add(code.mul(cell, stride), INTEGER(lane)) for lane, cell in enumerate(cells)]
    return inside.choose(Vector.loaded(code, source.pointer, places), math.nan)


def rolled(env: Environment, source: Cells, first: int, turn: Turn) -> Vector:
    """One turn's cells of a row that begins with the source's entry `first`."""
    code, neurons = env.code, INTEGER(env.sizes.neurons)

    def place_of(cell: ir.Value) -> ir.Value:
        is_padding = code.icmp_signed(">=", cell, neurons)
        place = code.add(code.select(is_padding, INTEGER(0), cell), INTEGER(first))
        return code.select(code.icmp_signed("<", place, neurons), place, code.sub(place, neurons))

    begins = place_of(turn.at)
    last_start = INTEGER(env.sizes.neurons - turn.cells)
    is_whole = code.and_(*(code.icmp_signed("<=", one, last_start) for one in (begins, turn.at)))
    values = Register(Vector.of(code, 0.0, turn.cells * source.lanes))
    with code.if_else(is_whole, likely=True) as (whole, broken):
        with whole:
            values.store((source + begins).load(turn.cells))
        with broken:  # at the seam, or by the padding
            places = [place_of(code.add(turn.at, INTEGER(cell))) for cell in range(turn.cells)]
            values.store(reduce(Vector.followed_by, ((source + one).load() for one in places)))
    return values.load()


def take(env: Environment, node: Node, result: Cells, source: Cells) -> None:
    code = env.code
    rows, columns = env.rows_and_columns(node.shape)
    row_stride, column_stride = (0, *node.value.strides)[-2:]
    together = env.cells_per_turn if column_stride == 1 else 1
    with loop(code, 0, rows) as row:
        old = source + node.value.first + times(code, row, row_stride)
        new = result + times(code, row, columns)
        for column, cells in in_turns(code, columns, together):
            (new + column).store((old + times(code, column, column_stride)).load(cells))


def concatenate(env: Environment, node: Node, result: Cells, *sources: Cells) -> None:
    for part, source in zip(node.args, sources, strict=True):
        size = env.sizes.lengths.size(part.shape)
        for at, cells in in_turns(env.code, size, env.cells_per_turn):
            (result + at).store((source + at).load(cells))
        result += size


def matmul(env: Environment, node: Node, result: Cells, left: Cells, right: Cells) -> None:
    """Each row of the result is a sum of the right matrix's rows, in their order."""
    code = env.code
    rows, columns = env.rows_and_columns(node.shape)
    _, terms = env.rows_and_columns(node.args[0].shape)
    with loop(code, 0, rows) as row:
        totals = result + times(code, row, columns)
        for column, cells in in_turns(code, columns, env.cells_per_turn):
            (totals + column).store(Vector.of(code, 0.0, cells * env.sizes.lanes))
        with loop(code, 0, terms) as term:
            factor = (left + times(code, row, terms) + term).load()
            for column, cells in in_turns(code, columns, env.cells_per_turn):
                values = (right + times(code, term, columns) + column).load(cells)
                (totals + column).store(
                    values.fma(factor.tiled(cells), (totals + column).load(cells))
                )


BY_NAME: dict[str, Callable[..., None]] = {
    "gather": gather,
    "take": take,
    "concatenate": concatenate,
    "matmul": matmul,
}
