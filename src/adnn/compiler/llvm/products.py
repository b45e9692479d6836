"""Products with a matrix that all lanes share.

Each row's sum runs over its columns in a fixed order. So the bits are the same whether the SIMD
lanes hold several vectors or, for a single lane, several rows, and whichever thread takes a row.

A dense matrix is stored in *panels* of a few rows, each column by column, which is the order in
which it is read. A *tile* is the rows whose sums are worked out at once, in registers.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir

from adnn.compiler.llvm import memory_map as at
from adnn.compiler.llvm.machine import NATIVE_LANES
from adnn.compiler.llvm.memory_map import Sizes
from adnn.compiler.llvm.team import Task, share
from adnn.compiler.llvm.vectors import (
    INTEGER,
    POINTER,
    Cells,
    Register,
    Vector,
    entry_at,
    least,
    loop,
)
from adnn.compiler.tracing.graph import Node, SharedMatrix, matrix_of

Pairs = list[tuple[Cells, Cells]]  # each vector, and the place for its product

# The rows of a panel, of a tile with several lanes, and of one with a single lane. A tile's sums
# fill 16 of AVX-512's 32 registers or 12 of AVX2's 16, so that none waits for itself.
if NATIVE_LANES == 8:
    _PANEL, _TILE, _SINGLE_LANE_TILE = 8, 8, 32
else:
    _PANEL, _TILE, _SINGLE_LANE_TILE = 12, 6, 24
_TASK_ENTRIES = 2**16  # of a dense matrix. Less work would not pay for handing it to a thread.
_TASK_SPARSE_ROWS = 1024
_INDEX = ir.IntType(32)


def in_panels(matrix: np.ndarray) -> np.ndarray:
    """A dense matrix as an array (panel, column, row of the panel)."""
    rows, columns = matrix.shape
    panels = at.aligned_zeros(math.ceil(rows / _PANEL), columns, _PANEL)
    for row in range(_PANEL):
        panels[: len(matrix[row::_PANEL]), :, row] = matrix[row::_PANEL]
    return panels


def _code(pairs: Pairs) -> ir.IRBuilder:
    vector, _ = pairs[0]
    return vector.code


def _lanes(pairs: Pairs) -> int:
    vector, _ = pairs[0]
    return vector.lanes


class Product(NamedTuple):
    """The product with one matrix."""

    rows: int
    columns: int
    entry: int  # of the settings, which holds the address of its values
    is_sparse: bool = False  # Its COLUMNS and ROW_ENDS then follow that entry.
    # These two give a dense product the bits that `emit.py` gets from each lane's own matrix.
    strands: int = 1  # With 2, even and odd columns are summed apart.
    zero: float = 0.0  # with which each sum begins

    @classmethod
    def of(cls, sizes: Sizes, node: Node) -> "Product":
        """For a node `weights`, whose matrix is one of `sizes.matrices` or of PANELS."""
        rows, columns = map(sizes.lengths.size, (node.shape, node.args[0].shape))
        matrix = matrix_of(node)
        if isinstance(matrix, SharedMatrix):
            index = [shared for shared, _ in sizes.matrices].index(matrix)
            _, is_sparse = sizes.matrices[index]
            return cls(rows, columns, at.FIRST_MATRIX + at.PER_MATRIX * index, is_sparse)
        operation, _ = matrix
        if operation == "project":
            return cls(rows, columns, at.PANELS[matrix], strands=2)
        # Adding a product to -0 gives just that product, with which an expansion begins.
        return cls(rows, columns, at.PANELS[matrix], zero=-0.0)

    def emit(self, settings: ir.Value, pairs: Pairs, on_threads: bool) -> None:
        """A single lane takes two vectors in one pass over the matrix."""
        at_once = 2 if _lanes(pairs) == 1 else 1
        for first in range(0, len(pairs), at_once):
            self._pass(settings, pairs[first : first + at_once], on_threads)

    def _rows_per_task(self, lanes: int) -> int:
        if self.is_sparse:
            return _TASK_SPARSE_ROWS
        entries = _TASK_ENTRIES // max(1, lanes // 4)  # With more lanes, an entry is more work.
        return _SINGLE_LANE_TILE * math.ceil(entries / (_SINGLE_LANE_TILE * self.columns))

    def _pass(self, settings: ir.Value, pairs: Pairs, on_threads: bool) -> None:
        lanes = _lanes(pairs)
        multiply = self._sparse if self.is_sparse else self._dense
        rows = self._rows_per_task(lanes)
        if not on_threads or self.rows < 2 * rows:
            multiply(settings, pairs, INTEGER(0), INTEGER(self.rows))
            return
        tasks = math.ceil(self.rows / rows)

        def some_rows(task: Task) -> None:
            code = task.code
            its_settings, *pointers = task.pointers
            cells = [Cells(code, pointer, lanes) for pointer in pointers]
            its_pairs = list(zip(cells[::2], cells[1::2], strict=True))
            # The rows that were read last are still in the cache, so they come first.
            first = code.mul(task.back_and_forth(tasks), INTEGER(rows))
            stop = least(code, code.add(first, INTEGER(rows)), self.rows)
            multiply(its_settings, its_pairs, first, stop)

        pointers = [settings, *(cells.pointer for pair in pairs for cells in pair)]
        code = _code(pairs)
        board = entry_at(code, settings, at.BOARD, POINTER)
        share(code, board, tasks, pointers, some_rows)

    def _dense(self, settings: ir.Value, pairs: Pairs, first: ir.Value, stop: ir.Value) -> None:
        """Tile by tile, so that each load of the vectors serves several rows."""
        code = _code(pairs)
        height = _SINGLE_LANE_TILE if _lanes(pairs) == 1 else _TILE
        values = Cells(code, entry_at(code, settings, self.entry, POINTER), 1)
        rest = self.rows % height
        with loop(code, first, least(code, stop, self.rows - rest), height) as top:
            self._tile(values, pairs, top, height)
        if rest:
            with code.if_then(code.icmp_signed("==", stop, INTEGER(self.rows))):
                self._tile(values, pairs, INTEGER(self.rows - rest), rest)

    def _tile(self, values: Cells, pairs: Pairs, top: ir.Value, height: int) -> None:
        """The products' rows `top` .. `top` + `height` - 1."""
        code, lanes = values.code, _lanes(pairs)
        row_in_panel = code.urem(top, INTEGER(_PANEL))
        panel = values + code.mul(code.sub(top, row_in_panel), INTEGER(self.columns))
        corner = panel + row_in_panel
        # Each sum is a SIMD vector: of one row in all lanes, or of several rows in a single lane.
        rows_per_sum = NATIVE_LANES if lanes == 1 else 1
        rows = range(0, height, rows_per_sum)
        zero = Vector.of(code, self.zero, rows_per_sum * lanes)
        for strand in range(self.strands):
            totals = [[Register(zero) for _ in rows] for _ in pairs]
            with loop(code, strand, self.columns, self.strands) as column:
                entries = corner + code.mul(column, INTEGER(_PANEL))
                for (source, _), sums in zip(pairs, totals, strict=True):
                    vector = (source + column).load().tiled(rows_per_sum)
                    for row, total in zip(rows, sums, strict=True):
                        place = entries + (row - row % _PANEL) * self.columns + row % _PANEL
                        weights = place.load(rows_per_sum).tiled(lanes)
                        total.store(weights.fma(vector, total.load()))
            for (_, result), sums in zip(pairs, totals, strict=True):
                for row, total in zip(rows, sums, strict=True):
                    cells = min(rows_per_sum, height - row)
                    found = total.load().first(cells * lanes)
                    place = result + top + row
                    place.store(found if strand == 0 else place.load(cells) + found)

    def _sparse(self, settings: ir.Value, pairs: Pairs, first: ir.Value, stop: ir.Value) -> None:
        """Compressed rows. Even and odd links are summed apart, so that neither waits."""
        code = _code(pairs)
        lanes = _lanes(pairs)
        values, columns, ends = (
            entry_at(code, settings, self.entry + part, POINTER)
            for part in (at.VALUES, at.COLUMNS, at.ROW_ENDS)
        )

        def index(array: ir.Value, place: Any) -> ir.Value:
            return code.zext(entry_at(code, array, place, _INDEX), INTEGER)

        def add(totals: list[Register], link: ir.Value) -> None:
            weight = Vector.loaded(code, values, [link]).tiled(lanes)
            column = index(columns, link)
            for (source, _), total in zip(pairs, totals, strict=True):
                total.store(weight.fma((source + column).load(), total.load()))

        with loop(code, first, stop) as row:
            begin = index(ends, row)
            end = index(ends, code.add(row, INTEGER(1)))
            left_over = code.and_(code.sub(end, begin), INTEGER(1))  # 1 if the links are odd
            paired = code.sub(end, left_over)
            even = [Register(Vector.of(code, 0.0, lanes)) for _ in pairs]
            odd = [Register(Vector.of(code, 0.0, lanes)) for _ in pairs]
            with loop(code, begin, paired, 2) as link:
                add(even, link)
                add(odd, code.add(link, INTEGER(1)))
            with loop(code, paired, end) as link:
                add(even, link)
            for (_, result), one, other in zip(pairs, even, odd, strict=True):
                (result + row).store(one.load() + other.load())
