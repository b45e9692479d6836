"""Emitting the functions that the engine calls. The main one takes a stretch of steps.

All of them take the four arrays of `memory_map.py`.

- `stretch` takes steps, and returns how many it took.
- `refresh lanes` computes x from the state, with the slopes that the tangent vectors need of it.
- `escaped lanes` writes the model's verdict into the tape's first record.
- `observe lanes` writes the observables of the present state there.
- `average` takes steps, and adds each to the sums of `moments.py`.

The other functions here are the parts of a step, which these call for some or all lanes.
"""

import operator
from collections.abc import Callable
from functools import partial, reduce
from typing import Any, NamedTuple

from llvmlite import ir

from adnn.compiler.llvm import extras, gram_schmidt, moments, single_vector
from adnn.compiler.llvm import memory_map as at
from adnn.compiler.llvm.function import Function
from adnn.compiler.llvm.machine import NATIVE_LANES
from adnn.compiler.llvm.memory_map import MemoryMap
from adnn.compiler.llvm.vectors import (
    INTEGER,
    POINTER,
    Cells,
    Register,
    Vector,
    entry_at,
    integer,
    least,
    loop,
    new_function,
)
from adnn.compiler.tracing.equations import Equations
from adnn.compiler.tracing.graph import OUTPUT
from adnn.compiler.tracing.programs import Program, Programs


def emit_kernel(programs: Programs, layout: MemoryMap, equations: Equations) -> ir.Module:
    module, threshold = ir.Module(), equations.threshold

    def begin(name: str) -> Function:
        code = new_function(module, name, 4)
        return Function(code, list(code.function.args), layout)

    def begin_part(name: str, inline: bool) -> Function:
        function = begin(name)
        function.code.function.attributes.add("alwaysinline" if inline else "noinline")
        function.code.function.linkage = "internal"
        return function

    def define(name: str, body: Program | Callable[[Function], None]) -> None:
        function = begin_part(name, inline=layout.is_short)
        if isinstance(body, dict):
            function.run(body)
        else:
            body(function)
        function.code.ret(INTEGER(0))

    # Apart, since the CPU overlaps the turns of two short loops better than those of a long one.
    define("update", programs.update)
    define("output", programs.output)

    # With tangent vectors, these two take their place, and also keep what the Jacobian needs.
    # A single vector is advanced in the update, so that rows and matrices are read once for both.
    in_blocks, tangent_in_update = layout.sizes.block > 1, layout.sizes.one_vector
    if tangent_in_update:
        define("update and keep", programs.update_and_tangent(not layout.sizes.unlike))
    elif programs.update_keeps:
        define("update and keep", programs.update | programs.update_keeps)
    define("refresh", programs.output | programs.output_keeps)

    # The Jacobian times one vector. A block of vectors has that program written into its task.
    define("tangent", {} if tangent_in_update or in_blocks else programs.tangent)
    define("within", programs.within)
    define("within and log", programs.within | programs.within_logs)
    define("close_calls", programs.close_calls)
    define("sizes", _sizes)
    define("copy state", _copy_state if layout.is_small else {})
    define("statistics", _statistics)
    define("escaped", programs.escaped)
    observed = [f"record.observable.{name}" for name in layout.sizes.observed]
    define("observe", {name: programs.observables[name] for name in observed})
    define("frame", {} if threshold is None else partial(_frame, threshold=threshold))
    if tangent_in_update:
        define("take up", single_vector.take_up)
        define("tangents", partial(single_vector.rescale, tangent=programs.tangent))
        define("measure", partial(single_vector.measure, tangent=programs.tangent))
    else:
        method = gram_schmidt.in_blocks if in_blocks else gram_schmidt.one_by_one
        define("tangents", partial(method, tangent=programs.tangent))
    for name in ("refresh", "escaped", "observe"):
        function = begin(f"{name} lanes")
        _in_all_lanes(function, name)
        function.code.ret(INTEGER(0))
    _choose_loop(begin_part("steps", inline=False))
    _stretch(begin("stretch"))
    if layout.sizes.one_vector:
        _average(begin("average"), with_slopes=equations.may_wrap)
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


def _copy_state(function: Function) -> None:
    for _, first, cells, _ in function.each_variable():
        values = (function.memory + function.layout.state_at + first).load(cells)
        (function.record + first).store(values)


def _has_tight_loops(layout: MemoryMap) -> bool:
    """Whether the step is so quick that testing what it is to do would take much of its time."""
    return layout.is_small and layout.is_short and layout.sizes.one_vector


class _Loop(NamedTuple):
    """What a loop over steps is to do. Each number is Python's own, or is known only as it runs."""

    vectors: Any
    asked: Any  # the extras
    stride: Any  # from one record to the next
    anchors: tuple[int, ...]  # that it looks out for


def _in_all_lanes(function: Function, name: str, record_at: ir.Value | int = 0) -> None:
    for lanes in function.through_lanes():
        lanes.call(name, lanes.tangent, lanes.record + record_at)


def _stretch(function: Function) -> None:
    """Take `settings[STEPS]` steps, or fewer if a lane raises an alarm."""
    code = function.code
    take_steps = partial(code.call, code.module.globals["steps"], code.function.args)
    if function.layout.sizes.one_vector:
        counts = (function.setting(entry) for entry in (at.STEPS, at.TANGENTS))
        with code.if_then(code.and_(*(code.icmp_signed(">", n, INTEGER(0)) for n in counts))):
            _in_all_lanes(function, "take up")
            taken = take_steps()
            lap = code.and_(function.setting(at.EXTRAS), INTEGER(extras.LAP))
            with code.if_then(code.icmp_signed("==", lap, INTEGER(0))):  # Else each step did.
                _in_all_lanes(function, "measure", function.setting(at.RECORD))
            code.ret(taken)
    code.ret(take_steps())


def _choose_loop(function: Function) -> None:
    code = function.code
    vectors, asked = function.setting(at.TANGENTS), function.setting(at.EXTRAS)
    stride = function.setting(at.RECORD_STRIDE)
    if _has_tight_loops(function.layout):
        # In a loop that knows what it is to do, LLVM keeps the state in registers.
        transient = _Loop(0, 0, 0, (at.MOVING,))
        warm_up = _Loop(1, 0, 0, (at.MOVING,))
        window = _Loop(1, extras.SIZES, 0, (at.MOVING, at.FIXED))
        trail = _Loop(0, extras.STATE, stride, ())
        for tight in (transient, warm_up, window, trail):
            has_vectors = code.icmp_signed("==", vectors, INTEGER(tight.vectors))
            has_extras = code.icmp_signed("==", asked, INTEGER(tight.asked))
            with code.if_then(code.and_(has_vectors, has_extras)):
                _steps(function, tight)
    _steps(function, _Loop(vectors, asked, stride, (at.MOVING, at.FIXED)))


def _steps(function: Function, plan: _Loop) -> None:
    """Emit the loop, and return from it."""
    code, steps = function.code, function.setting(at.STEPS)
    no_alarm = Vector.of(code, 0, min(function.lanes, NATIVE_LANES), ir.IntType(1))
    with loop(code, 0, steps) as step:
        record_at = code.add(function.setting(at.RECORD), code.mul(step, integer(plan.stride)))
        raised = Register(no_alarm)
        for lanes in function.through_lanes():
            _step(lanes, plan, lanes.record + record_at)
            raised.store(reduce(operator.or_, _alarms(lanes, plan.anchors), raised.load()))
        if plan.anchors:
            with code.if_then(raised.load().any(), likely=False):
                for lanes in function.through_lanes():
                    flags = (part.choose(1.0, 0.0) for part in _alarms(lanes, plan.anchors))
                    (lanes.memory + at.ALARM).store(reduce(Vector.followed_by, flags))
                code.ret(code.add(step, INTEGER(1)))
    for lanes in function.through_lanes():
        (lanes.memory + at.ALARM).store(lanes.number(0))
    code.ret(steps)


def _step(function: Function, plan: _Loop, record: Cells) -> None:
    code = function.code

    def call(name: str, if_asked: int = 0, unless: int = 0) -> None:
        """Call a part of the step, if all extras of `if_asked` are set and none of `unless`."""
        if isinstance(plan.asked, int) and plan.asked & (if_asked | unless) != if_asked:
            return
        asked = code.and_(integer(plan.asked), INTEGER(if_asked | unless))
        with code.if_then(code.icmp_signed("==", asked, INTEGER(if_asked))):
            function.call(name, function.tangent, record)

    with_vectors = code.icmp_signed(">", integer(plan.vectors), INTEGER(0))
    with code.if_else(with_vectors) as (linearised, plain):
        with linearised:
            call(_update_with_vectors(code))
            call("tangents")
            if function.layout.sizes.one_vector:
                call("measure", extras.LAP)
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
    call("copy state", extras.STATE)


def _average(function: Function, with_slopes: bool) -> None:
    code = function.code
    weights = entry_at(code, function.settings, at.STEP_WEIGHTS, POINTER)
    parts = [_update_with_vectors(code), "refresh"] if with_slopes else ["update", "output"]
    if with_slopes:
        _in_all_lanes(function, "take up")
    with loop(code, 0, function.setting(at.STEPS)) as step:
        weight = Vector.loaded(code, weights, [step]).tiled(function.lanes)
        for lanes in function.through_lanes():
            for name in parts:
                lanes.call(name, lanes.tangent, lanes.record)
            moments.add_state(lanes, weight)
            if with_slopes:
                moments.add_slopes(lanes, weight)
    code.ret(INTEGER(0))


def _update_with_vectors(code: ir.IRBuilder) -> str:
    return "update and keep" if "update and keep" in code.module.globals else "update"


def _alarms(function: Function, anchors: tuple[int, ...]) -> list[Vector]:
    """The active lanes whose state is not finite, or may be near one of these anchors.

    They come a SIMD register at a time, since LLVM is slow to combine wider truth values.
    """

    def in_parts(cell: int) -> list[Vector]:
        return (function.memory + cell).load().split(min(function.lanes, NATIVE_LANES))

    alarms: list[Vector] = []
    if not anchors:
        return alarms
    for part, state_sum in enumerate(in_parts(at.STATE_SUM)):
        gaps = [abs(state_sum - in_parts(at.SOUGHT + anchor)[part]) for anchor in anchors]
        gaps[0] = state_sum.fma(0.0, gaps[0])  # It becomes NaN unless the sum is finite.
        reaches = [in_parts(at.REACH + anchor)[part] for anchor in anchors]
        is_far = reduce(operator.and_, map(operator.gt, gaps, reaches))
        alarms.append(~is_far & (in_parts(at.ACTIVE)[part] > 0.0))
    return alarms
