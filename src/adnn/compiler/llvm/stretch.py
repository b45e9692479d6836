"""Emitting the functions that the engine calls. The main one takes a stretch of steps.

All of them take the four arrays of `memory_map.py`.

- `stretch` takes steps, and returns how many it took.
- `refresh` computes x from the state, with the slopes that the tangent vectors need of it.
- `escaped` writes the model's verdict into the tape's first record.
- `observe` writes the observables of the present state there.

The other functions here are the parts of a step, which `stretch` calls.
"""

import operator
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

from llvmlite import ir

from adnn.compiler.llvm import extras, gram_schmidt
from adnn.compiler.llvm import memory_map as at
from adnn.compiler.llvm.function import Function
from adnn.compiler.llvm.machine import NATIVE_LANES
from adnn.compiler.llvm.memory_map import MemoryMap
from adnn.compiler.llvm.vectors import INTEGER, Register, Vector, integer, least, loop, new_function
from adnn.compiler.tracing.graph import OUTPUT
from adnn.compiler.tracing.programs import Program, Programs

# The numbers of tangent vectors and the extras of a transient, a warm-up and a window.
_COMMONEST = ((0, 0), (1, 0), (1, extras.SIZES))


def emit_kernel(programs: Programs, layout: MemoryMap, threshold: float | None) -> ir.Module:
    module = ir.Module()

    def begin(name: str) -> Function:
        code = new_function(module, name, 4)
        return Function(code, list(code.function.args), layout)

    def define(name: str, body: Program | Callable[[Function], None]) -> None:
        function = begin(name)
        function.code.function.attributes.add("alwaysinline" if layout.is_short else "noinline")
        if name not in ("refresh", "escaped", "observe"):
            function.code.function.linkage = "internal"
        if isinstance(body, dict):
            function.run(body)
        else:
            body(function)
        function.code.ret(INTEGER(0))

    # Apart, since the CPU overlaps the turns of two short loops better than those of a long one.
    define("update", programs.update)
    define("output", programs.output)

    # With tangent vectors, these two take their place, and also keep what the Jacobian needs.
    # A lone run with one vector advances it in the update, so that a matrix is read once for both.
    in_blocks = layout.sizes.block > 1
    tangent_in_update = layout.sizes.lanes == 1 and not in_blocks
    if tangent_in_update:
        define("update and keep", programs.update_and_tangent)
    elif programs.update_keeps:
        define("update and keep", programs.update | programs.update_keeps)
    define("refresh", programs.output | programs.output_keeps)

    # The Jacobian times one vector. A block of vectors has that program written into its task.
    define("tangent", {} if tangent_in_update or in_blocks else programs.tangent)
    define("within", programs.within)
    define("within and log", programs.within | programs.within_logs)
    define("close_calls", programs.close_calls)
    define("sizes", _sizes)
    define("statistics", _statistics)
    define("escaped", programs.escaped)
    observed = [f"record.observable.{name}" for name in layout.sizes.observed]
    define("observe", {name: programs.observables[name] for name in observed})
    define("frame", {} if threshold is None else partial(_frame, threshold=threshold))
    method = gram_schmidt.in_blocks if in_blocks else gram_schmidt.one_by_one
    define("tangents", partial(method, tangent=programs.tangent))
    if _has_tight_loops(layout):
        define("one tangent", partial(gram_schmidt.one_by_one, tangent=programs.tangent, count=1))
    _stretch(begin("stretch"))
    return module


def _frame(function: Function, threshold: float) -> None:
    """Write a bit for each class into the record, which is set if its x exceeds the threshold."""
    code, together = function.code, function.layout.together
    x = function.place(OUTPUT)
    with loop(code, 0, function.width, 64) as first:
        bits = Register(Vector.of(code, 0, function.lanes, INTEGER))
        bit = Register(Vector.of(code, 1, function.lanes, INTEGER))
        end = least(code, code.add(first, INTEGER(64)), function.width)
        with loop(code, first, end, together) as index:
            for output in (x + index).load(together).split(function.lanes):
                bits.store(bits.load() | (output > threshold).choose(bit.load(), 0))
                bit.store(bit.load() + bit.load())
        word = function.record + at.FRAME_WORDS + code.lshr(first, INTEGER(6))  # first // 64
        word.store(bits.load().reinterpreted())


def _statistics(function: Function) -> None:
    """Add the observables in this step's record to their sums."""
    for index in range(function.layout.observables):
        cells = function.place("net.statistics") + at.STATISTICS_CELLS * index
        value = (function.record + function.layout.observed_at + index).load()
        old = [(cells + cell).load() for cell in range(at.STATISTICS_CELLS)]
        # Before there is any value, this one is the first, the least and the largest.
        first, least, most = (
            (old[at.COUNT] > 0.0).choose(old[cell], value) for cell in (at.FIRST, at.LEAST, at.MOST)
        )
        shifted = value - first
        new = {
            at.COUNT: old[at.COUNT] + 1.0,
            at.TOTAL: old[at.TOTAL] + value,
            at.FIRST: first,
            at.SHIFTED: old[at.SHIFTED] + shifted,
            at.SQUARES: shifted.fma(shifted, old[at.SQUARES]),
            at.LEAST: (value < least).choose(value, least),
            at.MOST: _larger(value, most),
        }
        for cell, vector in new.items():
            (cells + cell).store(vector)


def _larger(one: Vector, other: Vector) -> Vector:
    return (one > other).choose(one, other)


def _sizes(function: Function) -> None:
    """Raise each state variable's noted size to its largest absolute value in this step."""
    code, layout = function.code, function.layout
    for variable, first, cells, _ in function.each_variable():
        row = function.memory + layout.state_at + first
        cell = function.place("net.sizes") + variable
        largest = Register(cell.load().tiled(layout.together))
        with loop(code, 0, cells, layout.together) as index:
            largest.store(_larger(abs((row + index).load(layout.together)), largest.load()))
        cell.store(reduce(_larger, largest.load().split(function.lanes)))


def _has_tight_loops(layout: MemoryMap) -> bool:
    """Whether the step is so quick that testing what it is to do would take much of its time."""
    return layout.is_small and layout.is_short


def _stretch(function: Function) -> None:
    """Take `settings[STEPS]` steps, or fewer if a lane raises an alarm."""
    code = function.code
    vectors, asked = function.setting(at.TANGENTS), function.setting(at.EXTRAS)
    if _has_tight_loops(function.layout):
        # In a loop that knows what it is to do, LLVM keeps the state in registers.
        for own_vectors, own_extras in _COMMONEST:
            has_vectors = code.icmp_signed("==", vectors, INTEGER(own_vectors))
            has_extras = code.icmp_signed("==", asked, INTEGER(own_extras))
            with code.if_then(code.and_(has_vectors, has_extras)):
                _steps(function, INTEGER(own_vectors), INTEGER(own_extras), "one tangent", 0)
    _steps(function, vectors, asked, "tangents", function.setting(at.RECORD_STRIDE))


def _steps(
    function: Function, vectors: ir.Value, asked: ir.Value, of_vectors: str, stride: Any
) -> None:
    """Emit the loop, and return from it. The part `of_vectors` advances the tangent vectors."""
    code = function.code
    steps = function.setting(at.STEPS)
    has_keeps = "update and keep" in code.module.globals

    with loop(code, 0, steps) as step:
        record = function.record + function.setting(at.RECORD) + code.mul(step, integer(stride))

        def call(name: str, if_asked: int = 0, unless: int = 0) -> None:
            """Call a part of the step, if all extras of `if_asked` are set and none of `unless`."""
            relevant = code.and_(asked, INTEGER(if_asked | unless))
            with code.if_then(code.icmp_signed("==", relevant, INTEGER(if_asked))):
                function.call(name, function.tangent, record)

        with code.if_else(code.icmp_signed(">", vectors, INTEGER(0))) as (linearised, plain):
            with linearised:
                call("update and keep" if has_keeps else "update")
                call(of_vectors)
                call("within", extras.WITHIN, unless=extras.LAP)
                call("within and log", extras.WITHIN | extras.LAP)
                call("refresh")
            with plain:
                call("update")
                call("output")
        call("frame", extras.FRAME)
        call("close_calls", extras.LAP)
        call("observe", extras.OBSERVE)
        call("statistics", extras.OBSERVE)
        call("sizes", extras.SIZES)

        alarms = _alarms(function)
        with code.if_then(reduce(operator.or_, alarms).any(), likely=False):
            flags = reduce(Vector.followed_by, (part.choose(1.0, 0.0) for part in alarms))
            (function.memory + at.ALARM).store(flags)
            code.ret(code.add(step, INTEGER(1)))
    (function.memory + at.ALARM).store(function.number(0))
    code.ret(steps)


def _alarms(function: Function) -> list[Vector]:
    """The active lanes whose state is not finite, or may be near an earlier one.

    They come a SIMD register at a time, since LLVM is slow to combine wider truth values.
    """

    def alarm(state_sum: Vector, active: Vector, *sought_and_reach: Vector) -> Vector:
        is_calm = abs(state_sum) < float("inf")
        for anchor in range(at.ANCHORS):
            sought, reach = sought_and_reach[anchor :: at.ANCHORS]
            is_calm = is_calm & ~(abs(state_sum - sought) <= reach)
        return ~is_calm & (active > 0.0)

    cells = [at.STATE_SUM, at.ACTIVE, *range(at.SOUGHT, at.REACH + at.ANCHORS)]
    size = min(function.lanes, NATIVE_LANES)
    return list(map(alarm, *((function.memory + cell).load().split(size) for cell in cells)))
