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
    """A function of four pointers: to the memory, a tangent vector, a record and the settings.

    One that goes over all vectors or over many steps is given the first vector or record.
    """

    uses_threads = True  # whether other threads may share in its large products

    def __init__(self, code: ir.IRBuilder, pointers: list[ir.Value], layout: MemoryMap) -> None:
        self.code, self.layout, self.lanes = code, layout, layout.sizes.lanes
        *arrays, self.settings = pointers
        self.memory, self.tangent, self.record = (Cells(code, a, self.lanes) for a in arrays)
        self.width = self.setting(at.WIDTH)
        self._scratch_array, self._scratch_end = "memory", layout.scratch_at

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
        self._scratch_end = first + (size if isinstance(size, int) else layout.cells[size])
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
            members=self.place(MEMBERS),
            on_threads=self.uses_threads,
        )
        emit(with_shared_matrices(program) if sizes.shared else program, env)

    def call(self, name: str, tangent: Cells, record: Cells) -> None:
        arguments = [self.memory.pointer, tangent.pointer, record.pointer, self.settings]
        self.code.call(self.code.module.globals[name], arguments)

    @contextmanager
    def each_entry(self) -> Iterator[tuple[ir.Value, ir.Value]]:
        """Loop over a tangent vector. Each turn gets its first cell, and that cell's class."""
        layout = self.layout
        stop = at.TANGENT_ROWS + layout.variables * layout.row_length
        with (
            loop(self.code, at.TANGENT_ROWS, stop, layout.row_length) as row,
            loop(self.code, 0, self.width, layout.together) as index,
        ):
            yield self.code.add(row, index), index

    def dot(self, one: Cells, other: Cells) -> Vector:
        """The inner product of two tangent vectors, in which a class counts as all its members.

        Even and odd classes are summed apart, so that the bits do not depend on `together`.
        """
        together, pair = self.layout.together, 2 * self.lanes
        total = Register(self.number(0).tiled(2))
        with self.each_entry() as (cell, index):
            weighted = (one + cell).load(together) * (self.place(MEMBERS) + index).load(together)
            entries = (other + cell).load(together)
            for a, b in zip(weighted.split(pair), entries.split(pair), strict=True):
                total.store(a.fma(b, total.load()))
        even, odd = total.load().split(self.lanes)
        return even + odd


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
