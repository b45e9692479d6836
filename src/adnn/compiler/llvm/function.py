"""A function of a kernel while it is being written: where its data are, and loops over them."""

from collections.abc import Iterator
from contextlib import contextmanager

from llvmlite import ir

from adnn.compiler.llvm import memory_map as at
from adnn.compiler.llvm.emit import Environment, emit
from adnn.compiler.llvm.memory_map import MemoryMap
from adnn.compiler.llvm.vectors import Cells, Register, Repeated, Vector, entry_at, loop
from adnn.compiler.tracing.graph import MEMBERS, Shape
from adnn.compiler.tracing.programs import Program
from adnn.compiler.tracing.rewrite import with_shared_matrices


class Function:
    """A function of (memory, a tangent vector or all of them, a record or the tape, settings)."""

    def __init__(self, code: ir.IRBuilder, pointers: list[ir.Value], layout: MemoryMap) -> None:
        self.code, self.layout, self.lanes = code, layout, layout.sizes.lanes
        *arrays, self.settings = pointers
        self.memory, self.tangent, self.record = (Cells(code, a, self.lanes) for a in arrays)
        self.width = self.setting(at.WIDTH)
        self._spare, self._used = "memory", layout.first_scratch

    def setting(self, entry: int) -> ir.Value:
        return entry_at(self.code, self.settings, entry)

    def number(self, number: float) -> Vector:
        return Vector.of(self.code, number, self.lanes)

    def place(self, name: str) -> Cells:
        array, offset = self.layout.places[name]
        return getattr(self, array) + offset

    def scratch(self, size: int | Shape) -> Cells:
        first, used = self.layout.aligned(self._used), self.layout.used
        self._used = first + (size if isinstance(size, int) else self.layout.cells[size])
        used[self._spare] = max(used[self._spare], self._used)
        return getattr(self, self._spare) + first

    def run(self, program: Program) -> None:
        sizes = self.layout.sizes
        env = Environment(
            code=self.code,
            settings=self.settings,
            sizes=sizes._replace(lanes=self.lanes),
            together=self.layout.together,
            width=self.width,
            place=self.place,
            scratch=self.scratch,
            members=self.place(MEMBERS),
            on_threads=self._spare == "memory",
        )
        emit(with_shared_matrices(program) if sizes.shared else program, env)

    def call(self, name: str, tangent: Cells, record: Cells) -> None:
        arguments = [self.memory.pointer, tangent.pointer, record.pointer, self.settings]
        self.code.call(self.code.module.globals[name], arguments)

    @contextmanager
    def each_entry(self) -> Iterator[tuple[ir.Value, ir.Value]]:
        """Loop over a tangent vector: (the cell within it, the class)."""
        layout, rows = self.layout, int(self.layout.numbers["variables"])
        stop = at.TANGENT_ROWS + rows * layout.row
        with (
            loop(self.code, at.TANGENT_ROWS, stop, layout.row) as row,
            loop(self.code, 0, self.width, layout.together) as index,
        ):
            yield self.code.add(row, index), index

    def dot(self, one: Cells, other: Cells) -> Vector:
        together = self.layout.together
        total = Register(self.number(0).tiled(2))
        with self.each_entry() as (cell, index):
            mass = (one + cell).load(together) * (self.place(MEMBERS) + index).load(together)
            entries = (other + cell).load(together)
            for a, b in zip(mass.split(2 * self.lanes), entries.split(2 * self.lanes), strict=True):
                total.store(a.fma(b, total.load()))
        even, odd = total.load().split(self.lanes)
        return even + odd


class BlockFunction(Function):
    """Sees a block of one run's tangent vectors as if each were a run of its own, in a lane.

    The block lies at the start of a thread's scratch memory.
    """

    def __init__(self, run: Function, scratch: ir.Value) -> None:
        self.code, self.layout, self.lanes = run.code, run.layout, run.layout.sizes.block
        self.settings, self.width = run.settings, run.width
        self.memory = Repeated(run.code, run.memory.pointer, self.lanes)
        self.tangent = self.block = Cells(run.code, scratch, self.lanes)
        self._spare, self._used = "block", 0
        self.scratch(run.layout.used["tangent"])
