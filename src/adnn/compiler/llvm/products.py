"""Products with a matrix that all lanes share.

Each row's sum runs over its columns in a fixed order. So the bits are the same whether the SIMD
lanes hold several vectors or, for a single lane, several rows, and whichever thread takes a row.
"""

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
from adnn.compiler.tracing.rewrite import Form

Pairs = list[tuple[Cells, Cells]]  # each vector, and the place for its product

# The rows of a panel, and those that several lanes and a single one take at once. Their sums fill
# 16 of AVX-512's 32 registers or 12 of AVX2's 16, so that none waits for itself.
_PANEL, _ROWS, _TILE = (8, 8, 32) if NATIVE_LANES == 8 else (12, 6, 24)
_TASK_ENTRIES = 2**16  # of a dense matrix. Less work would not pay for handing it to a thread.
_TASK_SPARSE_ROWS = 1024
_INDEX = ir.IntType(32)


def in_panels(matrix: np.ndarray) -> np.ndarray:
    """A dense matrix in the order in which it is read: (panel of a few rows, column, row)."""
    rows, columns = matrix.shape
    panels = at.aligned_zeros(-(-rows // _PANEL), columns, _PANEL)
    for row in range(_PANEL):
        panels[: len(matrix[row::_PANEL]), :, row] = matrix[row::_PANEL]
    return panels


class Product(NamedTuple):
    """The product with one matrix."""

    is_sparse: bool
    rows: int
    columns: int
    strands: int  # With 2, even and odd columns are summed apart.
    entry: int  # of the settings, which holds the address of its values

    @classmethod
    def of(cls, sizes: Sizes, matrix: tuple[str, str] | None) -> "Product":
        """With the weights, or else with one of PANELS."""
        if matrix is None:
            is_sparse = sizes.form is Form.SPARSE
            return cls(is_sparse, sizes.neurons, sizes.neurons, 1 + is_sparse, at.VALUES)
        if matrix[0] == "project":
            return cls(False, sizes.patterns, sizes.neurons, 2, at.PANELS[matrix])
        return cls(False, sizes.neurons, sizes.patterns, 1, at.PANELS[matrix])

    def emit(self, settings: ir.Value, pairs: Pairs, on_threads: bool) -> None:
        """A single lane takes two vectors in one pass over the matrix."""
        at_once = 2 if pairs[0][0].lanes == 1 else 1
        for first in range(0, len(pairs), at_once):
            self._pass(settings, pairs[first : first + at_once], on_threads)

    def _pass(self, settings: ir.Value, pairs: Pairs, on_threads: bool) -> None:
        code, lanes = pairs[0][0].code, pairs[0][0].lanes
        multiply = self._sparse if self.is_sparse else self._dense
        entries = _TASK_ENTRIES // max(1, lanes // 4)
        rows = (
            _TASK_SPARSE_ROWS if self.is_sparse else _TILE * -(-entries // (_TILE * self.columns))
        )
        tasks = -(-self.rows // rows)
        if not on_threads or self.rows < 2 * rows:
            multiply(settings, pairs, INTEGER(0), INTEGER(self.rows))
            return

        def some_rows(task: Task) -> None:
            code, (its_settings, *pointers) = task.code, task.pointers
            cells = [Cells(code, pointer, lanes) for pointer in pointers]
            # The rows that were read last are still in the cache, so they come first.
            first = code.mul(task.back_and_forth(tasks), INTEGER(rows))
            stop = least(code, code.add(first, INTEGER(rows)), self.rows)
            multiply(its_settings, list(zip(cells[::2], cells[1::2], strict=True)), first, stop)

        pointers = [settings, *(cells.pointer for pair in pairs for cells in pair)]
        board = entry_at(code, settings, at.BOARD, POINTER)
        share(code, board, tasks, pointers, some_rows)

    def _dense(self, settings: ir.Value, pairs: Pairs, first: ir.Value, stop: ir.Value) -> None:
        """A few rows at a time, so that each load of the vectors serves them all."""
        code, height = pairs[0][0].code, _TILE if pairs[0][0].lanes == 1 else _ROWS
        values = Cells(code, entry_at(code, settings, self.entry, POINTER), 1)
        rest = self.rows % height
        with loop(code, first, least(code, stop, self.rows - rest), height) as top:
            self._tile(values, pairs, top, height)
        if rest:
            with code.if_then(code.icmp_signed("==", stop, INTEGER(self.rows))):
                self._tile(values, pairs, INTEGER(self.rows - rest), rest)

    def _tile(self, values: Cells, pairs: Pairs, top: ir.Value, height: int) -> None:
        code, lanes = values.code, pairs[0][0].lanes
        within = code.urem(top, INTEGER(_PANEL))
        corner = values + code.mul(code.sub(top, within), INTEGER(self.columns)) + within
        # The rows of one sum, which is a SIMD vector.
        rows = range(0, height, NATIVE_LANES if lanes == 1 else 1)
        width = rows.step * lanes
        # Adding a product to -0 gives just that product, with which an expansion begins.
        zero = Vector.of(
            code, -0.0 if self.entry != at.VALUES and self.strands == 1 else 0.0, width
        )
        for strand in range(self.strands):
            totals = [[Register(zero) for _ in rows] for _ in pairs]
            with loop(code, strand, self.columns, self.strands) as column:
                entries = corner + code.mul(column, INTEGER(_PANEL))
                for (source, _), sums in zip(pairs, totals, strict=True):
                    vector = (source + column).load().tiled(rows.step)
                    for row, total in zip(rows, sums, strict=True):
                        place = entries + (row - row % _PANEL) * self.columns + row % _PANEL
                        weights = place.load(rows.step).tiled(lanes)
                        total.store(weights.fma(vector, total.load()))
            for (_, result), sums in zip(pairs, totals, strict=True):
                for row, total in zip(rows, sums, strict=True):
                    cells = min(rows.step, height - row)
                    found, place = total.load().first(cells * lanes), result + top + row
                    place.store(place.load(cells) + found if strand else found)

    def _sparse(self, settings: ir.Value, pairs: Pairs, first: ir.Value, stop: ir.Value) -> None:
        """Compressed rows. Even and odd links are summed apart, so that neither waits."""
        code, lanes = pairs[0][0].code, pairs[0][0].lanes
        values, columns, ends = (
            entry_at(code, settings, entry, POINTER)
            for entry in (at.VALUES, at.COLUMNS, at.ROW_ENDS)
        )

        def index(array: ir.Value, place: Any) -> ir.Value:
            return code.zext(entry_at(code, array, place, _INDEX), INTEGER)

        def add(totals: list[Register], link: ir.Value) -> None:
            weight, column = Vector.loaded(code, values, [link]).tiled(lanes), index(columns, link)
            for (source, _), total in zip(pairs, totals, strict=True):
                total.store(weight.fma((source + column).load(), total.load()))

        with loop(code, first, stop) as row:
            begin, end = index(ends, row), index(ends, code.add(row, INTEGER(1)))
            paired = code.sub(end, code.and_(code.sub(end, begin), INTEGER(1)))
            even, odd = ([Register(Vector.of(code, 0.0, lanes)) for _ in pairs] for _ in range(2))
            with loop(code, begin, paired, 2) as link:
                add(even, link)
                add(odd, code.add(link, INTEGER(1)))
            with loop(code, paired, end) as link:
                add(even, link)
            for (_, result), one, other in zip(pairs, even, odd, strict=True):
                (result + row).store(one.load() + other.load())
