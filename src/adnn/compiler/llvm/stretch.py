"""Emitting the functions that the engine calls. The main one takes a stretch of steps."""

from collections.abc import Callable
from functools import partial, reduce

from llvmlite import ir

from adnn.compiler.llvm import gram_schmidt
from adnn.compiler.llvm import memory_map as at
from adnn.compiler.llvm.function import Function
from adnn.compiler.llvm.memory_map import MemoryMap
from adnn.compiler.llvm.vectors import INTEGER, Register, Vector, least, loop, new_function
from adnn.compiler.tracing.graph import OUTPUT
from adnn.compiler.tracing.programs import Program, Programs


def emit_kernel(programs: Programs, layout: MemoryMap, threshold: float | None) -> ir.Module:
    """`stretch` steps and returns how often; `refresh` sets x; `escaped` writes its cell."""
    module = ir.Module()

    def begin(name: str) -> Function:
        code = new_function(module, name, 4)
        return Function(code, list(code.function.args), layout)

    def define(name: str, body: Program | Callable[[Function], None]) -> None:
        function = begin(name)
        function.code.function.attributes.add("alwaysinline" if layout.is_short else "noinline")
        if name not in ("refresh", "escaped"):
            function.code.function.linkage = "internal"
        function.run(body) if isinstance(body, dict) else body(function)
        function.code.ret(INTEGER(0))

    # Apart, since the CPU overlaps the turns of two short loops better than those of a long one.
    define("update", programs.update)
    define("output", programs.output)
    in_blocks = layout.sizes.block > 1
    at_once = layout.sizes.lanes == 1 and not in_blocks
    if at_once:
        define("update and keep", programs.update_and_tangent)
    elif programs.update_keeps:
        define("update and keep", programs.update | programs.update_keeps)
    define("refresh", programs.output | programs.output_keeps)
    define("tangent", {} if at_once or in_blocks else programs.tangent)
    define("within", programs.within)
    define("within and log", programs.within | programs.within_logs)
    define("close_calls", programs.close_calls)
    define("sizes", _sizes)
    define("statistics", _statistics)
    define("escaped", programs.escaped)
    observed = [f"record.observable.{name}" for name in layout.sizes.observed]
    define("observe", {name: programs.observables[name] for name in observed})
    define("frame", {} if threshold is None else lambda function: _frame(function, threshold))
    method = gram_schmidt.in_blocks if in_blocks else gram_schmidt.one_by_one
    define("tangents", partial(method, tangent=programs.tangent))
    _stretch(begin("stretch"))
    return module


def _frame(function: Function, threshold: float) -> None:
    code, x, together = function.code, function.place(OUTPUT), function.layout.together
    with loop(code, 0, function.width, 64) as first:
        bits, bit = (Register(Vector.of(code, start, function.lanes, INTEGER)) for start in (0, 1))
        end = least(code, code.add(first, INTEGER(64)), function.width)
        with loop(code, first, end, together) as index:
            for output in (x + index).load(together).split(function.lanes):
                bits.store(bits.load() | (output > threshold).choose(bit.load(), 0))
                bit.store(bit.load() + bit.load())
        word = function.record + at.FRAME_CELLS + code.lshr(first, INTEGER(6))
        word.store(bits.load().reinterpreted())


def _statistics(function: Function) -> None:
    """Add the observables in this step's record to their sums."""
    numbers = function.layout.numbers
    for index in range(numbers["observables"]):
        cells = function.place("net.statistics") + at.STATISTICS * index
        value = (function.record + int(numbers["observed"]) + index).load()
        old = [(cells + cell).load() for cell in range(at.STATISTICS)]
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
    code, layout = function.code, function.layout
    with loop(code, 0, int(layout.numbers["variables"])) as variable:
        row = (
            function.memory + int(layout.numbers["state"]) + code.mul(variable, INTEGER(layout.row))
        )
        cell = function.place("net.sizes") + variable
        largest = Register(cell.load().tiled(layout.together))
        with loop(code, 0, function.width, layout.together) as index:
            largest.store(_larger(abs((row + index).load(layout.together)), largest.load()))
        cell.store(reduce(_larger, largest.load().split(function.lanes)))


def _stretch(function: Function) -> None:
    code, memory = function.code, function.memory
    known, steps = code.module.globals, function.setting(at.STEPS)
    with_tangents = code.icmp_signed(">", function.setting(at.TANGENTS), INTEGER(0))

    with loop(code, 0, steps) as step:
        later = code.mul(step, function.setting(at.RECORD_SIZE))
        record = function.record + function.setting(at.RECORD) + later

        def call(name: str, if_asked: int = 0, unless: int = 0) -> None:
            asked = code.and_(function.setting(at.TASKS), INTEGER(if_asked | unless))
            with code.if_then(code.icmp_signed("==", asked, INTEGER(if_asked))):
                function.call(name, function.tangent, record)

        with code.if_else(with_tangents) as (linearised, plain):
            with linearised:
                call("update and keep" if "update and keep" in known else "update")
                call("tangents")
                call("within", at.WITHIN, unless=at.LAP)
                call("within and log", at.WITHIN | at.LAP)
                call("refresh")
            with plain:
                call("update")
                call("output")
        call("frame", at.FRAME)
        call("close_calls", at.LAP)
        call("observe", at.OBSERVE)
        call("statistics", at.OBSERVE)
        call("sizes", at.SIZES)

        signature = (memory + at.SIGNATURE).load()
        alarm = ~(abs(signature) < float("inf"))
        for anchor in range(2):
            gap = abs(signature - (memory + at.SOUGHT + anchor).load())
            alarm |= gap <= (memory + at.REACH + anchor).load()
        alarm &= (memory + at.ACTIVE).load() > 0.0
        (memory + at.ALARM).store(alarm.choose(1.0, 0.0))
        with code.if_then(alarm.any(), likely=False):
            code.ret(code.add(step, INTEGER(1)))
    code.ret(steps)
