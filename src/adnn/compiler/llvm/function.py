"""A function of a kernel while it is being written: where its data are, and loops over them."""

import operator
from collections.abc import Callable, Iterator
from copy import copy
from functools import partial, reduce
from itertools import groupby
from typing import Any

from llvmlite import ir

from adnn.compiler.llvm import memory_map as at
from adnn.compiler.llvm.emit import emit
from adnn.compiler.llvm.environment import Environment
from adnn.compiler.llvm.memory_map import MemoryMap
from adnn.compiler.llvm.vectors import (
    INTEGER,
    Cells,
    Register,
    Repeated,
    SomeLanes,
    Vector,
    entry_at,
    integer,
    loop,
    times,
)
from adnn.compiler.tracing.graph import MEMBERS
from adnn.compiler.tracing.programs import Program
from adnn.compiler.tracing.rewrite import with_shared_matrices
from adnn.compiler.tracing.shapes import Shape

_WIDE = 16  # cells


class Function:
    """A function of four pointers: to the memory, a tangent vector, a record and the settings.

    One that goes over all vectors or over many steps is given the first vector or record. It sees
    the layout's `lanes_at_once`, from the lane that the pointers point to.
    """

    uses_threads = True  # whether other threads may share in its large products

    def __init__(self, code: ir.IRBuilder, pointers: list[ir.Value], layout: MemoryMap) -> None:
        self.code, self.layout, self.lanes = code, layout, layout.lanes_at_once
        *arrays, self.settings = pointers
        self.memory, self.tangent, self.record = map(self._cells, arrays)
        self.width: Any = layout.row_length if layout.is_small else self.setting(at.WIDTH)
        self._scratch_array, self._scratch_end = "memory", layout.scratch_at

    def _cells(self, pointer: ir.Value) -> Cells:
        all_lanes = self.layout.sizes.lanes
        if self.lanes == all_lanes:
            return Cells(self.code, pointer, all_lanes)
        return SomeLanes(self.code, pointer, self.lanes, all_lanes)

    def through_lanes(self) -> Iterator["Function"]:
        """Loop over all lanes. A turn gets this function, as it sees that turn's lanes."""
        with loop(self.code, 0, self.layout.sizes.lanes, self.lanes) as first:
            some = copy(self)
            some.memory, some.tangent, some.record = (
                self._cells((Cells(self.code, array.pointer, 1) + first).pointer)
                for array in (self.memory, self.tangent, self.record)
            )
            yield some

    def setting(self, entry: int) -> ir.Value:
        return entry_at(self.code, self.settings, entry)

    def number(self, number: float) -> Vector:
        return Vector.of(self.code, number, self.lanes)

    def place(self, name: str) -> Cells:
        array, offset = self.layout.places[name]
        return getattr(self, array) + offset

    def scratch(self, size: int | Shape) -> Cells:
        """That many cells, or a row, which hold their values until this function returns."""
        layout, array = self.layout, self._scratch_array
        first = layout.aligned(self._scratch_end)
        self._scratch_end = first + (size if isinstance(size, int) else layout.cells(size))
        layout.used[array] = max(layout.used[array], self._scratch_end)
        return getattr(self, array) + first

    def run(self, program: Program) -> None:
        """Emit the code that computes a program, and stores its results."""
        sizes = self.layout.sizes
        env = Environment(
            code=self.code,
            settings=self.settings,
            sizes=sizes._replace(lanes=self.lanes),
            together=self.layout.together,
            width=self.width,
            place=self.place,
            scratch=self.scratch,
            members=None if self.layout.has_single_members else self.place(MEMBERS),
            on_threads=self.uses_threads,
        )
        emit(with_shared_matrices(program) if sizes.shared else program, env)

    def call(self, name: str, tangent: Cells, record: Cells) -> None:
        arguments = [self.memory.pointer, tangent.pointer, record.pointer, self.settings]
        self.code.call(self.code.module.globals[name], arguments)

    def each_variable(self) -> Iterator[tuple[Any, Any, Any, bool]]:
        """Each state variable's index, first cell and cells in use, and whether it has a row.

        Neighbours with rows share an emitted loop, since delays can add a thousand of them.
        """
        code, layout = self.code, self.layout
        places = enumerate(layout.variable_places[: layout.variables])
        for has_row, group in groupby(places, lambda item: bool(item[1]["length"] == 0)):
            variables = [(index, int(place["at"]), int(place["cells"])) for index, place in group]
            if layout.is_small or not has_row:
                yield from ((*variable, has_row) for variable in variables)
                continue
            index, first, _ = variables[0]
            with loop(code, 0, len(variables)) as number:
                cell = code.add(INTEGER(first), times(code, number, layout.row_length))
                yield code.add(INTEGER(index), number), cell, self.width, True

    def each_turn(self) -> Iterator[ir.Value]:
        """Loop over the state. A turn gets its first cell."""
        for _, first, cells, _ in self.each_variable():
            with loop(self.code, 0, cells, self.layout.together) as index:
                yield self.code.add(integer(first), index)

    def each_entry(self) -> Iterator[tuple[ir.Value, Callable[[], Vector]]]:
        """Loop over a tangent vector. A turn gets its first cell, and a loader of its members."""
        code, together = self.code, self.layout.together
        for _, first, cells, has_row in self.each_variable():
            start = code.add(integer(first), INTEGER(at.TANGENT_ROWS))
            with loop(code, 0, cells, together) as index:
                yield code.add(start, index), partial(self._members, has_row, index, together)

    def _members(self, has_row: bool, index: ir.Value, cells: int) -> Vector:
        if has_row and not self.layout.has_single_members:
            return (self.place(MEMBERS) + index).load(cells)
        return self.number(1).tiled(cells)

    def dot(self, one: Cells, other: Cells) -> Vector:
        """The inner product of two tangent vectors, in which a class counts as all its members.

        Even and odd classes are summed apart, so that the bits do not depend on `together`.
        """
        if self.layout.sizes.in_groups and self.lanes == 1:
            return self._wide_dot(one, other)
        together = self.layout.together
        strands = min(2, together)
        total = Register(self.number(0).tiled(strands))
        for cell, members in self.each_entry():
            weighted = ((one + cell).load(together) * members()).split(strands * self.lanes)
            entries = (other + cell).load(together).split(strands * self.lanes)
            for a, b in zip(weighted, entries, strict=True):
                total.store(a.fma(b, total.load()))
        return reduce(operator.add, total.load().split(self.lanes))

    def _wide_dot(self, one: Cells, other: Cells) -> Vector:
        """The same in many sums at once, for vectors that never step beside another run's."""
        code, widths = self.code, (_WIDE, self.layout.together)
        totals = [Register(self.number(0).tiled(width)) for width in widths]
        for _, first, cells, has_row in self.each_variable():
            whole = code.and_(integer(cells), INTEGER(-_WIDE))
            for width, total, ends in zip(
                widths, totals, ((0, whole), (whole, cells)), strict=True
            ):
                with loop(code, *ends, width) as index:
                    a, b = ((v + at.TANGENT_ROWS + first + index).load(width) for v in (one, other))
                    total.store((a * self._members(has_row, index, width)).fma(b, total.load()))
        return reduce(operator.add, (part for total in totals for part in total.load().split(1)))


class BlockFunction(Function):
    """Sees a block of one run's tangent vectors as if each were a run of its own, in a lane.

    The block lies at the start of a thread's scratch memory.
    """

    uses_threads = False  # It is one thread's task already.

    def __init__(self, run: Function, scratch: ir.Value) -> None:
        self.code, self.layout, self.lanes = run.code, run.layout, run.layout.sizes.block
        self.settings, self.width = run.settings, run.width
        self.memory = Repeated(run.code, run.memory.pointer, self.lanes)
        self.tangent = self.block = Cells(run.code, scratch, self.lanes)
        self._scratch_array, self._scratch_end = "block", 0
        self.scratch(run.layout.used["tangent"])  # This sets the block's own cells aside.
