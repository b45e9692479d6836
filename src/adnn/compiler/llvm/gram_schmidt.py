"""Advancing the tangent vectors by QR (modified Gram-Schmidt), and recording their growth.

A vector is kept as it comes out, beside its `scale`: 1 / its length, or 0 once it collapses.
The SIMD lanes hold either several runs or a block of one run's vectors. Each vector goes through
the same operations in the same order either way, and so gets the same bits.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager

from llvmlite import ir

from adnn.compiler.llvm import memory_map as at
from adnn.compiler.llvm.elementary import binary_exponent, mantissa
from adnn.compiler.llvm.function import BlockFunction, Function
from adnn.compiler.llvm.team import Task, share
from adnn.compiler.llvm.vectors import (
    INTEGER,
    POINTER,
    Cells,
    Register,
    Repeated,
    Vector,
    entry_at,
    least,
    loop,
)
from adnn.compiler.tracing.graph import MEMBERS
from adnn.compiler.tracing.programs import COLLAPSED, UNRESOLVED, Program


def _vector(function: Function, number: ir.Value) -> Cells:
    return function.tangent + function.code.mul(number, INTEGER(function.layout.used["tangent"]))


def _if_alive(vector: Cells) -> AbstractContextManager[None]:
    return vector.code.if_then(((vector + at.SCALE).load() > 0.0).any())


def _square(function: Function, vector: Cells, tangent: Program) -> Vector:
    """Of the length of a vector that the `tangent` program has just advanced."""
    if "tangent.net.square" in tangent:
        return (vector + at.SQUARE).load()
    return function.dot(vector, vector)


def _renew(
    function: Function, number: ir.Value, longest: Register, advance: Callable[[Cells], Vector]
) -> None:
    """Give a vector its new scale and growth.

    `advance` maps and orthogonalises it, and returns its square from between those two steps.
    """
    code, this = function.code, _vector(function, number)
    growth = function.record + int(function.layout.numbers["lengths"]) + number
    alive = (this + at.SCALE).load() > 0.0
    growth.store(function.number(0))
    with code.if_then(alive.any()):
        square = Register(advance(this))
        longer = alive & (square.load() > longest.load())
        longest.store(longer.choose(square.load(), longest.load()))
        with code.if_then(code.icmp_signed(">", number, INTEGER(0))):
            square.store(function.dot(this, this))
        # A length that is not a number stays one, so that the exponent says so.
        lost = ~alive | (square.load() <= longest.load().fma(UNRESOLVED, COLLAPSED))
        finite = square.load() < float("inf")
        length = finite.choose(square.load().call("sqrt"), float("nan"))
        growth.store((~alive | (lost & finite)).choose(0.0, length))
        (this + at.SCALE).store((lost | ~finite).choose(0.0, 1.0 / length))
    product = (this + at.MANTISSA).load() * growth.load()
    (this + at.MANTISSA).store(mantissa(product))
    (this + at.POWER).store((this + at.POWER).load() + binary_exponent(product))


def one_by_one(function: Function, tangent: Program) -> None:
    """With a run in each lane."""
    code, longest = function.code, Register(function.number(0))

    def advance(this: Cells) -> Vector:
        function.call("tangent", this, function.record)
        square = _square(function, this, tangent)
        with loop(code, 0, number) as earlier:
            _take_out(function, _vector(function, earlier), this)
        return square

    with loop(code, 0, function.setting(at.TANGENTS)) as number:
        _renew(function, number, longest, advance)


def _take_out(function: Function, direction: Cells, vector: Cells) -> None:
    scale, together = (direction + at.SCALE).load(), function.layout.together
    with _if_alive(direction):
        part = -(function.dot(direction, vector) * scale * scale)
        with function.each_entry() as (cell, _):
            entries = (direction + cell).load(together)
            (vector + cell).store(entries.fma(part.tiled(together), (vector + cell).load(together)))


def in_blocks(function: Function, tangent: Program) -> None:
    """For a single run. Each block of its vectors is a task, which any thread may take."""
    code, layout = function.code, function.layout
    size = INTEGER(layout.sizes.block)
    blocks = code.sdiv(code.add(function.setting(at.TANGENTS), code.sub(size, INTEGER(1))), size)
    arrays = [function.memory, function.tangent, function.record]
    share(
        code,
        entry_at(code, function.settings, at.BOARD, POINTER),
        blocks,
        [*(cells.pointer for cells in arrays), function.settings],
        lambda task: _Block(task, layout, tangent).emit(),
    )


class _Block:
    """Copies some vectors into the lanes, advances them there, and copies them back one by one."""

    def __init__(self, task: Task, layout: at.MemoryMap, tangent: Program) -> None:
        self.task, self.code, self.tangent, self.size = task, task.code, tangent, layout.sizes.block
        self.run = Function(task.code, task.pointers, layout)
        self.lanes = BlockFunction(self.run, task.scratch)
        self.first = task.code.mul(task.number, INTEGER(self.size))
        following = task.code.add(self.first, INTEGER(self.size))
        self.stop = least(task.code, following, self.run.setting(at.TANGENTS))

    def emit(self) -> None:
        code, run, lanes, block = self.code, self.run, self.lanes, self.lanes.tangent
        (block + at.SCALE).store(lanes.number(0))
        with loop(code, self.first, self.stop) as number:
            vector = _vector(run, number)
            self._in_lane(number, INTEGER(at.SCALE)).store((vector + at.SCALE).load())
            with _if_alive(vector), run.each_entry() as (cell, _):
                for offset, entry in enumerate((vector + cell).load(2).split(1)):
                    self._in_lane(number, code.add(cell, INTEGER(offset))).store(entry)
        has_earlier = code.icmp_signed(">", self.first, INTEGER(0))
        with _if_alive(block):
            lanes.run(self.tangent)
            (block + at.SQUARE).store(_square(lanes, block, self.tangent))
            with code.if_then(has_earlier):
                self._take_out_earlier_blocks()

        self.task.wait_for(self.task.number)
        longest = Register(run.number(0))
        with code.if_then(has_earlier):  # Each finished vector holds the longest square so far.
            longest.store((_vector(run, code.sub(self.first, INTEGER(1))) + at.SQUARE).load())
        with loop(code, self.first, self.stop) as number:
            _renew(run, number, longest, lambda vector: self._copy_back(number, vector))
            vector = _vector(run, number)
            (vector + at.SQUARE).store(longest.load())
            with _if_alive(self._in_lane(number, INTEGER(0))):  # as it was before this step
                self._weigh(vector)
            with _if_alive(vector):
                self._sweep(remove=(number, self._sweep(measure=number)))

    def _in_lane(self, number: ir.Value, cell: ir.Value) -> Cells:
        pointer = (self.lanes.tangent + cell).pointer
        return Cells(self.code, pointer, 1) + self.code.sub(number, self.first)

    def _copy_back(self, number: ir.Value, vector: Cells) -> Vector:
        with self.run.each_entry() as (cell, _):
            for place in (cell, self.code.add(cell, INTEGER(1))):
                (vector + place).store(self._in_lane(number, place).load())
        return self._in_lane(number, INTEGER(at.SQUARE)).load()

    def _weigh(self, vector: Cells) -> None:
        """Note its entries times their members. A collapsed one becomes 0, and so has no effect."""
        alive = ((vector + at.SCALE).load() > 0.0).tiled(2)
        with self.run.each_entry() as (cell, index):
            entries = alive.choose((vector + cell).load(2), 0.0)
            (vector + cell).store(entries)
            mass = entries * (self.run.place(MEMBERS) + index).load(2)
            (vector + self.run.layout.weighed + cell).store(mass)

    def _take_out_earlier_blocks(self) -> None:
        """One pass takes out a vector and measures the next, as soon as that one is finished."""
        code, last = self.code, self.code.sub(self.first, INTEGER(1))
        self.task.wait_for(INTEGER(1))
        part = Register(self._sweep(measure=INTEGER(0)))
        with loop(code, 0, last) as number:
            following = code.add(number, INTEGER(1))
            self.task.wait_for(code.add(code.sdiv(following, INTEGER(self.size)), INTEGER(1)))
            part.store(self._sweep(remove=(number, part.load()), measure=following))
        self._sweep(remove=(last, part.load()))

    def _sweep(
        self, remove: tuple[ir.Value, Vector] | None = None, measure: ir.Value | None = None
    ) -> Vector:
        """Add to each lane its multiple of one vector, and return those that cancel another."""
        lanes, block = self.lanes, self.lanes.tangent
        total = Register(lanes.number(0).tiled(2))

        def repeated(number: ir.Value) -> Cells:
            return Repeated(self.code, _vector(self.run, number).pointer, self.size)

        with lanes.each_entry() as (cell, _):
            entries = (block + cell).load(2)
            if remove is not None:
                entries = (repeated(remove[0]) + cell).load(2).fma(remove[1].tiled(2), entries)
                (block + cell).store(entries)
            if measure is not None:
                mass = (repeated(measure) + lanes.layout.weighed + cell).load(2)
                total.store(mass.fma(entries, total.load()))
        if measure is None:
            return lanes.number(0)
        (even, odd), scale = total.load().split(self.size), (repeated(measure) + at.SCALE).load()
        return -((even + odd) * scale * scale)
