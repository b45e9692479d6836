"""Advancing several tangent vectors by QR (modified Gram-Schmidt), and recording their growth.

In each step, every vector in turn is multiplied by the Jacobian, and loses its parts along the
vectors before it. Its length is then the factor by which it has grown. It is kept as it comes out,
beside its SCALE of 1 / length, and is scaled as the next step reads it. A vector *collapses* when
nothing but rounding is left of it. Its SCALE and its growth are then 0; until then it is *alive*.

The SIMD lanes hold either several runs (`one_by_one`) or a block of one run's vectors
(`in_blocks`). Each vector goes through the same operations in the same order either way, and so
gets the same bits. Only very many vectors, which always step in blocks, are taken out `in_groups`.
"""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext

from llvmlite import ir

from adnn.compiler.llvm import memory_map as at
from adnn.compiler.llvm.function import BlockFunction, Function
from adnn.compiler.llvm.machine import NATIVE_LANES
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
from adnn.compiler.tracing.operations.floats import binary_exponent, leading_digits
from adnn.compiler.tracing.programs import COLLAPSED, UNRESOLVED, Program

_PAIR = 2  # the cells that a turn takes together, in a kernel that steps blocks of vectors
_GROUP = 4  # finished vectors that one pass over a block takes out
_SUMS_AT_ONCE = NATIVE_LANES // 2  # More would not fit into the CPU's registers.
# Groups go up to the last multiple of this before a vector, so that no CPU's size of block matters.
_WIDEST_BLOCK = 16


def _vector(function: Function, number: ir.Value) -> Cells:
    return function.tangent + function.code.mul(number, INTEGER(function.layout.used["tangent"]))


def _if_alive(function: Function, vector: Cells) -> AbstractContextManager[None]:
    """Emit a branch that is taken if the vector is alive in any lane. It only saves time."""
    if function.layout.is_small:  # A branch would keep the vector out of the registers.
        return nullcontext()
    return vector.code.if_then(((vector + at.SCALE).load() > 0.0).any())


def squared_length(function: Function, vector: Cells, tangent: Program) -> Vector:
    """The squared length of a vector that the `tangent` program has just advanced."""
    if "tangent.net.square" in tangent:
        return (vector + at.SQUARE).load()
    return function.dot(vector, vector)


def _renew(
    function: Function, number: ir.Value, longest: Register, advance: Callable[[Cells], Vector]
) -> None:
    """Advance the vector with this number, and give it its new scale and growth.

    `advance` maps and orthogonalises it, and returns its squared length from between those two
    steps. `longest` is the largest of those among the vectors so far, and tells what is rounding.
    """
    code = function.code
    this = _vector(function, number)
    growth = function.record + function.layout.lengths_at + number
    alive = (this + at.SCALE).load() > 0.0
    growth.store(function.number(0))
    with _if_alive(function, this):
        square, rounding = Register(advance(this)), Register(function.number(COLLAPSED))
        own = alive.choose(square.load(), 0.0)
        longest.store((own > longest.load()).choose(own, longest.load()))
        with code.if_then(code.icmp_signed(">", number, INTEGER(0))):  # It was orthogonalised.
            square.store(function.dot(this, this))
            rounding.store(longest.load().fma(UNRESOLVED, COLLAPSED))
        # What is left is 0 after a collapse, and NaN if it is not finite, so that the exponent says
        # so. These are worked out beside the root and the division, which take longest.
        left = alive.choose(square.load().fma(0.0, square.load()), 0.0)
        left = (left <= rounding.load()).choose(0.0, left)
        length = square.load().sqrt()
        growth.store((left > 0.0).choose(length, left))
        (this + at.SCALE).store((left > 0.0).choose(1.0 / length, 0.0))
    product = (this + at.MANTISSA).load() * growth.load()
    (this + at.MANTISSA).store((product > 0.0).choose(leading_digits(product), product))
    (this + at.POWER).store((this + at.POWER).load() + binary_exponent(product))


def one_by_one(function: Function, tangent: Program) -> None:
    """Advance the vectors one after another, with a run in each lane."""
    code = function.code
    longest = Register(function.number(0))

    def advance(this: Cells) -> Vector:
        function.call("tangent", this, function.record)
        square = squared_length(function, this, tangent)
        with loop(code, 0, number) as earlier:
            _take_out(function, _vector(function, earlier), this)
        return square

    with loop(code, 0, function.setting(at.TANGENTS)) as number:
        _renew(function, number, longest, advance)


def _take_out(function: Function, direction: Cells, vector: Cells) -> None:
    """Subtract from a vector its part along a direction."""
    together = function.layout.together
    scale = (direction + at.SCALE).load()
    with _if_alive(function, direction):
        part = -(function.dot(direction, vector) * scale * scale)
        for cell, _ in function.each_entry():
            entries = (direction + cell).load(together)
            (vector + cell).store(entries.fma(part.tiled(together), (vector + cell).load(together)))


def in_blocks(function: Function, tangent: Program) -> None:
    """Advance a single run's vectors. Each block of them is a task, which any thread may take."""
    code, layout = function.code, function.layout
    size = INTEGER(layout.sizes.block)
    # The number of vectors over the size, rounded up.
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
    """The task of advancing the vectors `first` .. `stop` - 1.

    They are copied into the lanes, where all of them at once are multiplied by the Jacobian and
    lose their parts along the vectors of earlier blocks. Then they are finished one by one: each
    is copied back, and is taken out of those that are still in the lanes.
    """

    def __init__(self, task: Task, layout: at.MemoryMap, tangent: Program) -> None:
        self.task, self.code, self.tangent, self.size = task, task.code, tangent, layout.sizes.block
        self.run = Function(task.code, task.pointers, layout)  # sees the vectors where they lie
        self.lanes = BlockFunction(self.run, task.scratch)  # sees their copies in the lanes
        self.first = task.code.mul(task.number, INTEGER(self.size))
        following = task.code.add(self.first, INTEGER(self.size))
        self.stop = least(task.code, following, self.run.setting(at.TANGENTS))

    def emit(self) -> None:
        code, lanes, block = self.code, self.lanes, self.lanes.tangent
        self._copy_into_lanes()
        has_earlier = code.icmp_signed(">", self.first, INTEGER(0))
        with _if_alive(lanes, block):
            lanes.run(self.tangent)
            (block + at.SQUARE).store(squared_length(lanes, block, self.tangent))
            with code.if_then(has_earlier):
                self._take_out_earlier_blocks()
        self.task.wait_for(self.task.number)  # that is, for all earlier blocks
        self._finish_vectors(has_earlier)

    def _copy_into_lanes(self) -> None:
        code, run = self.code, self.run
        (self.lanes.tangent + at.SCALE).store(self.lanes.number(0))  # for lanes that stay empty
        with loop(code, self.first, self.stop) as number:
            vector = _vector(run, number)
            self._in_lane(number, INTEGER(at.SCALE)).store((vector + at.SCALE).load())
            with _if_alive(run, vector):
                for cell, _ in run.each_entry():
                    for offset, entry in enumerate((vector + cell).load(_PAIR).split(1)):
                        self._in_lane(number, code.add(cell, INTEGER(offset))).store(entry)

    def _take_out_earlier_blocks(self) -> None:
        code, grouped = self.code, INTEGER(0)
        if self.run.layout.sizes.in_groups:
            grouped = code.and_(self.first, INTEGER(-_WIDEST_BLOCK))
            self._take_out_groups(INTEGER(0), grouped, size=_GROUP)
        self._take_out_groups(grouped, self.first, size=1)

    def _take_out_groups(self, first: ir.Value, stop: ir.Value, size: int) -> None:
        """Go through these vectors, `size` at a time, each as soon as its own block is finished."""
        code = self.code

        def group(begins: ir.Value) -> list[ir.Value]:
            return [code.add(begins, INTEGER(index)) for index in range(size)]

        def when_finished(begins: ir.Value) -> list[ir.Value]:
            self.task.wait_for(code.add(code.sdiv(begins, INTEGER(self.size)), INTEGER(1)))
            return group(begins)

        with code.if_then(code.icmp_signed("<", first, stop)):
            last = code.sub(stop, INTEGER(size))
            multiples = [Register(one) for one in self._pass(project_on=when_finished(first))]

            def due(begins: ir.Value) -> list[tuple[ir.Value, Vector]]:
                return list(zip(group(begins), (one.load() for one in multiples), strict=True))

            with loop(code, first, last, size) as number:
                following = when_finished(code.add(number, INTEGER(size)))
                found = self._pass(due(number), following)
                for register, one in zip(multiples, found, strict=True):
                    register.store(one)
            self._pass(add=due(last))

    def _finish_vectors(self, has_earlier: ir.Value) -> None:
        code, run = self.code, self.run
        # A finished vector's SQUARE holds the longest so far, which the next block takes over.
        longest = Register(run.number(0))
        with code.if_then(has_earlier):
            longest.store((_vector(run, code.sub(self.first, INTEGER(1))) + at.SQUARE).load())
        with loop(code, self.first, self.stop) as number:
            _renew(run, number, longest, lambda vector: self._copy_back(number, vector))
            vector = _vector(run, number)
            (vector + at.SQUARE).store(longest.load())
            with _if_alive(run, self._in_lane(number, INTEGER(0))):  # as it was before this step
                self._write_weighted(vector)
            has_later = code.icmp_signed("<", code.add(number, INTEGER(1)), self.stop)
            with code.if_then(has_later), _if_alive(run, vector):
                (multiples,) = self._pass(project_on=[number])
                self._pass(add=[(number, multiples)])
            if run.layout.sizes.in_groups:
                self._note_overlaps(number)

    def _note_overlaps(self, number: ir.Value) -> None:
        code, run = self.code, self.run
        first, this = code.and_(number, INTEGER(-_GROUP)), _vector(run, number)
        with loop(code, first, number) as earlier:
            cell = this + at.OVERLAPS + code.sub(earlier, first)
            cell.store(run.dot(_vector(run, earlier), this))

    def _in_lane(self, number: ir.Value, cell: ir.Value) -> Cells:
        """The single float of that cell which belongs to the vector with this number."""
        pointer = (self.lanes.tangent + cell).pointer
        return Cells(self.code, pointer, 1) + self.code.sub(number, self.first)

    def _copy_back(self, number: ir.Value, vector: Cells) -> Vector:
        """Copy a vector out of its lane, and return its SQUARE."""
        for cell, _ in self.run.each_entry():
            for place in (cell, self.code.add(cell, INTEGER(1))):
                (vector + place).store(self._in_lane(number, place).load())
        return self._in_lane(number, INTEGER(at.SQUARE)).load()

    def _write_weighted(self, vector: Cells) -> None:
        """Note its entries times their members. A collapsed one becomes 0, and so has no effect."""
        alive, to_weighted = (vector + at.SCALE).load() > 0.0, self.run.layout.to_weighted
        with nullcontext() if to_weighted else self.code.if_then((~alive).any()):
            for cell, members in self.run.each_entry():
                entries = alive.tiled(_PAIR).choose((vector + cell).load(_PAIR), 0.0)
                (vector + cell).store(entries)
                (vector + to_weighted + cell).store(entries * members())

    def _pass(
        self, add: Sequence[tuple[ir.Value, Vector]] = (), project_on: Sequence[ir.Value] = ()
    ) -> list[Vector]:
        """Do one or both halves of taking finished vectors out of the block.

        `add` has vectors' numbers, each with the multiple of it that is added to each lane. The
        result is the multiples of the vectors `project_on` that would then cancel each lane's parts
        along them. Each allows for what those before it will add along its vector, so that a group
        is as stable as one after the other (Świrydowicz and others, 2021).
        """
        parts = self._add_and_project(add, project_on[:_SUMS_AT_ONCE])
        if rest := project_on[_SUMS_AT_ONCE:]:
            parts += self._add_and_project((), rest)
        found: list[Vector] = []
        for number, part in zip(project_on, parts, strict=True):
            vector = self._in_every_lane(number)
            for earlier, multiple in enumerate(found):
                part = multiple.fma((vector + at.OVERLAPS + earlier).load(), part)
            scale = (vector + at.SCALE).load()
            found.append(-(part * scale * scale))
        return found

    def _add_and_project(
        self, add: Sequence[tuple[ir.Value, Vector]], project_on: Sequence[ir.Value]
    ) -> list[Vector]:
        """Go over the block once, and return each lane's inner products with `project_on`."""
        lanes, block = self.lanes, self.lanes.tangent
        totals = [Register(lanes.number(0).tiled(_PAIR)) for _ in project_on]
        for cell, _ in lanes.each_entry():
            entries = (block + cell).load(_PAIR)
            for number, multiples in add:
                added = (self._in_every_lane(number) + cell).load(_PAIR)
                entries = added.fma(multiples.tiled(_PAIR), entries)
            if add:
                (block + cell).store(entries)
            for number, total in zip(project_on, totals, strict=True):
                weighted = self._in_every_lane(number) + lanes.layout.to_weighted + cell
                total.store(weighted.load(_PAIR).fma(entries, total.load()))
        return [even + odd for even, odd in (total.load().split(self.size) for total in totals)]

    def _in_every_lane(self, number: ir.Value) -> Cells:
        return Repeated(self.code, _vector(self.run, number).pointer, self.size)
