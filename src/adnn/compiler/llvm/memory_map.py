"""Where everything lies in a kernel's memory, which is counted in cells of one float per lane.

A kernel works on four arrays: `memory` for the orbit, `tangents` with one part per tangent
vector, `tape` with one record per step, and `settings`, which are integers.
"""

import math
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from adnn.compiler.llvm.machine import NATIVE_LANES
from adnn.compiler.tracing.equations import Equations
from adnn.compiler.tracing.graph import Shape, ancestors
from adnn.compiler.tracing.programs import Programs
from adnn.compiler.tracing.rewrite import Form

# The entries of `settings`. From FIRST_PICK on come the rows of the picked neurons.
WIDTH, STEPS, TANGENTS, TASKS, RECORD, RECORD_SIZE = range(6)
# These hold addresses: of a dense or sparse matrix's arrays, of `Equations.table_addresses`, of the
# threads' board, and of the matrices with a row per pattern, if the lanes share them.
VALUES, COLUMNS, ROW_ENDS, TABLES, BOARD = range(6, 11)
PANELS = {
    ("project", "basis"): 11,
    ("expand", "basis"): 12,
    ("project", "patterns"): 13,
    ("expand", "patterns"): 14,
}
FIRST_PICK = 15
# The bits of settings[TASKS]: what else each step does. LAP is for what only a lap's log needs.
# SIZES raises each variable's cell from `numbers.sizes` on to its largest absolute value.
FRAME, OBSERVE, LAP, WITHIN, SIZES = 1, 2, 4, 8, 16
RECORDED = FRAME | LAP  # With either of these, each step has a record of its own.
# The first cells of `memory`. A stretch of steps ends early, with ALARM set, if an active lane's
# signature is not finite, or comes within one of its two REACHes of the matching SOUGHT one.
TIME, SIGNATURE, ACTIVE, ALARM, SOUGHT, REACH, _NAMED_CELLS = 0, 1, 2, 3, 4, 6, 8
# The first cells of a tangent vector; a row per state variable follows. Its growth so far is
# MANTISSA * 2 ** POWER, which can neither overflow nor underflow.
SCALE, SQUARE, MANTISSA, POWER = range(4)
TANGENT_ROWS = 8  # the start of a cache line, even with one lane
# Each observable's cells, from `numbers.statistics` on. Its deviation is summed about its FIRST
# value, so that a large mean costs no digits.
COUNT, TOTAL, FIRST, SHIFTED, SQUARES, LEAST, MOST, STATISTICS = range(8)
# The first cells of a record. The frame has one bit per class, and the observables follow it.
CLOSE_CALLS_CELL, ESCAPED_CELL, FRAME_CELLS = range(3)

# A layout's numbers, for compiled code. Those from `constants` on are places in `memory`.
_NUMBERS = (
    "neurons patterns together row variables declared outputs flat_constants row_constants "
    "within_rows own_matrices observables observed lengths constants state members matrices "
    "within sizes statistics"
)
NUMBERS = np.dtype([(name, np.int64) for name in _NUMBERS.split()])


_SHORT = 120  # operations per neuron and step


class Sizes(NamedTuple):
    """What a kernel is compiled for, besides the equations."""

    neurons: int
    patterns: int
    form: Form
    lanes: int
    exponents: int  # the most that are wanted of a difference within a class
    observed: tuple[str, ...] = ()  # the observables that are wanted
    # With a single lane: how many tangent vectors step side by side. At 1 there is only one.
    block: int = 1
    # Whether all lanes have the same stored patterns, and a class for each neuron.
    shared: bool = False


def aligned_zeros(*shape: int) -> np.ndarray:
    """Starting on a cache line, so that no vector straddles two."""
    size = math.prod(shape)
    flat = np.zeros(size + 8)
    first = -flat.ctypes.data % 64 // 8
    return flat[first : first + size].reshape(shape)


class MemoryMap:
    def __init__(self, programs: Programs, equations: Equations, sizes: Sizes) -> None:
        variables = list(equations.step)
        self.sizes = sizes
        # Taking more neurons at once hides latency, but long programs would run out of registers.
        self.is_short = equations.operations <= _SHORT
        self.together = 4 if self.is_short and sizes.lanes <= NATIVE_LANES else 2
        if sizes.lanes == 1:
            self.together = 2 if sizes.block > 1 else 2 * NATIVE_LANES
        # An odd number of turns, so that the rows do not compete for the same cache lines.
        self.row = self.together * (-(-sizes.neurons // self.together) | 1)
        self.cells = {Shape.ONE: 1, Shape.PATTERN: sizes.patterns, Shape.NEURON: self.row}
        outputs = list(programs.output)
        self.words = -(-self.row // 64) * len(outputs)
        self.used = defaultdict(int, memory=_NAMED_CELLS, record=FRAME_CELLS + self.words)
        self.places: dict[str, tuple[str, int]] = {
            "net.time": ("memory", TIME),
            "net.signature": ("memory", SIGNATURE),
            "tangent.net.scale": ("tangent", SCALE),
            "tangent.net.square": ("tangent", SQUARE),
            "record.close_calls": ("record", CLOSE_CALLS_CELL),
            "record.escaped": ("record", ESCAPED_CELL),
        }
        self.used["tangent"] = TANGENT_ROWS
        # Those with a row per neuron come last, so that all before them can be copied in one go.
        self.constants = dict(
            sorted(programs.constants.items(), key=lambda pair: pair[1].shape is Shape.NEURON)
        )
        everything = [programs.update, programs.output, programs.observables, programs.escaped]
        nodes = ancestors(node for program in everything for node in program.values())
        self.matrices = sorted({node.value for node in nodes if node.op in ("project", "expand")})
        own = [] if sizes.shared else self.matrices
        vectors = [name for name in programs.within if name.startswith("within")]
        sizes_of = {name: self.cells[node.shape] for name, node in programs.within.items()}
        factors = programs.within_logs

        self._add("tangent", {f"tangent.{name}": self.row for name in variables})
        if sizes.block > 1:  # A second copy of a vector's entries, each times its class's members.
            self.weighed = len(variables) * self.row
            self.used["tangent"] += self.weighed
        observed = self._add("record", {f"record.observable.{name}": 1 for name in sizes.observed})
        self._add("record", {name: self.cells[node.shape] for name, node in factors.items()})
        for name in (name for name in sizes_of if name not in vectors):
            self._add("memory", {name: sizes_of[name]})
        # Per kind of difference within a class: three places, and 1 if those have a cell per class.
        self.kinds = np.zeros((len(factors), 4), np.int64)
        for kind, factor in enumerate(factors.values()):
            places = [self.places[f"{part}.{kind}"][1] for part in ("record", "mantissa", "power")]
            self.kinds[kind] = *places, factor.shape is Shape.NEURON
        shapes = [node.shape for node in self.constants.values()]
        flat = sum(self.cells[shape] for shape in shapes if shape is not Shape.NEURON)
        numbers = {
            "neurons": sizes.neurons,
            "patterns": sizes.patterns,
            "together": self.together,
            "row": self.row,
            "variables": len(variables),
            "declared": len(equations.declared),
            "outputs": len(outputs),
            "observables": len(sizes.observed),
            "observed": observed,
            "flat_constants": flat,
            "row_constants": shapes.count(Shape.NEURON),
            "within_rows": len(vectors),
            "own_matrices": len(own),
            "lengths": self.used["record"],  # The growth of each tangent vector ends a record.
            # The rows of constants, of the state and of the members follow one another.
            "constants": self._add(
                "memory",
                {name: self.cells[node.shape] for name, node in self.constants.items()},
                flat,
            ),
            "state": self._add("memory", dict.fromkeys([*variables, *outputs], self.row)),
            "members": self._add("memory", {"net.members": self.row}),
            "matrices": self._add(
                "memory", {f"net.{name}": self.row * sizes.patterns for name in own}
            ),
            "within": self._add("memory", dict.fromkeys(vectors, self.row)),
            "sizes": self._add("memory", {"net.sizes": len(variables)}),
            "statistics": self._add("memory", {"net.statistics": STATISTICS * len(sizes.observed)}),
        }
        self.numbers = np.array([tuple(numbers[name] for name in _NUMBERS.split())], NUMBERS)[0]
        for name, node in (programs.update_keeps | programs.output_keeps).items():
            self._add("memory", {name: self.cells[node.shape]})
        self.first_scratch = self.used["memory"]

    def aligned(self, cell: int) -> int:
        """The next place for a row. One that straddles cache lines takes a third longer."""
        return cell + -cell % min(self.together, max(1, 8 // self.sizes.lanes))

    def _add(self, array: str, sizes: dict[str, int], before_rows: int = 0) -> int:
        """Place these one after another, and return where they begin."""
        if array == "memory":
            self.used[array] = self.aligned(self.used[array] + before_rows) - before_rows
        first = self.used[array]
        for name, size in sizes.items():
            self.places[name] = array, self.used[array]
            self.used[array] += size
        return first
