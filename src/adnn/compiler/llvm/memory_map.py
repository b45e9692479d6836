"""Where everything lies in the four arrays that a kernel works on.

- `settings` are integers, which hold for all lanes.
- `memory` holds the orbit: the named cells below, and then what `MemoryMap` places.
- `tangents` has one part for each tangent vector.
- `tape` has one record for each step.

The last three are counted in cells of one float per lane.
"""

import math
from typing import NamedTuple

import numpy as np

from adnn.compiler.llvm.machine import NATIVE_LANES
from adnn.compiler.tracing.equations import Equations
from adnn.compiler.tracing.graph import SharedMatrix, ancestors
from adnn.compiler.tracing.programs import Program, Programs
from adnn.compiler.tracing.rewrite import Form
from adnn.compiler.tracing.shapes import Lengths, Shape

# The entries of `settings`.
WIDTH = 0  # the cells of each row that are in use, padding included
STEPS = 1  # the most steps that this call is to take
TANGENTS = 2  # the number of tangent vectors
EXTRAS = 3  # what else each step does, as the bits of `extras.py`
RECORD = 4  # the cell of the tape at which the first step's record begins
RECORD_STRIDE = 5  # the cells from one step's record to the next, or 0 if all share one
# The following entries hold addresses.
TABLES = 6  # of `Prepared.table_addresses`
BOARD = 7  # of the threads' board, as in `team.py`
PANELS = {  # of the matrices with a row per pattern, if the lanes share them
    ("project", "basis"): 8,
    ("expand", "basis"): 9,
    ("project", "patterns"): 10,
    ("expand", "patterns"): 11,
}
STEP_WEIGHTS = 12  # of a weight for each step, in the function `average`
FIRST_MATRIX = 13  # From here on, each of `Sizes.matrices` has these addresses:
VALUES = 0  # of its entries
COLUMNS = 1  # of their columns, if it is sparse
ROW_ENDS = 2  # of the places at which its sparse rows begin and end
PER_MATRIX = 3
# After them, from `Sizes.first_pick` on, comes the place in a row of each neuron that the model
# picks by index.

# The first cells of `memory`. A stretch of steps ends early if an active lane's STATE_SUM is not
# finite, or comes within one of its two REACHes of the matching SOUGHT value.
TIME = 0  # net.time. It stands still if nothing reads it.
STATE_SUM = 1  # the sum of the declared variables over all neurons: a cheap test for recurrence
ACTIVE = 2  # 1 if the lane holds a run, else 0
ALARM = 3  # 1 if the lane has ended the stretch, else 0
SOUGHT = 4  # ANCHORS cells: the STATE_SUMs of earlier states
REACH = 6  # ANCHORS cells. One that is negative raises no alarm.
ANCHORS = 2  # the earlier states that each lane can look out for
FIXED, MOVING = 0, 1  # The first of them may be ignored in steps that do not note SIZES.
_NAMED_CELLS = 8

# The first cells of a tangent vector.
SCALE = 0  # 1 / its length, or 0 once it has collapsed
SQUARE = 1  # its squared length after the Jacobian, before it is orthogonalised
# Its growth so far is MANTISSA * 2 ** POWER, which can neither overflow nor underflow.
MANTISSA = 2
POWER = 3
OVERLAPS = 4  # 3 cells, if vectors are taken out in groups: its products with those before it.
FACTOR = 4  # In their place a single vector has its SCALE, rounded up to a power of two.
VITAL = 5  # It also has a cell that tells whether it is alive, as in `single_vector.py`.
FIRST_SCALE = 7  # its SCALE when its growth was 1
TANGENT_ROWS = 8  # The state variables follow, from the start of a cache line.

# Each observable's cells, from `statistics_at` on. Its deviation is summed about its first value,
# so that a large mean costs no digits.
COUNT = 0  # the number of its values
TOTAL = 1  # their sum
FIRST = 2  # the first of them
SHIFTED = 3  # the sum of (value - FIRST)
SQUARES = 4  # the sum of (value - FIRST) ** 2
LEAST = 5
MOST = 6
STATISTICS_CELLS = 7

# The first cells of a record.
CLOSE_CALLS = 0  # how many values are so near a threshold or a jump that they may cross it
ESCAPED = 1  # positive if the model's `escaped` holds
FRAME_WORDS = 2  # From here on the frame, with one bit per class and 64 bits to a cell.

# A difference between two neurons of a class has one or more exponents. Each is one of these.
_WITHIN_KIND = np.dtype(
    [
        ("factor_at", np.int64),  # in a record: the factor by which it has grown in that step
        ("mantissa_at", np.int64),  # in `memory`: its growth so far, as for a tangent vector
        ("power_at", np.int64),
        ("per_class", np.bool_),  # whether those three are rows, or one cell serves all classes
    ],
    align=True,
)

# Where a variable lies. Its entries are either one for each class, or a fixed number.
_VARIABLE = np.dtype(
    [
        ("at", np.int64),  # its first cell, counted from `state_at` or from TANGENT_ROWS
        ("length", np.int64),  # that fixed number, or 0 if it has a row
        ("cells", np.int64),  # that are set aside for it. Those beyond a fixed number hold 0.
        # In a state without gaps, so many rows and so many other entries come before it.
        ("rows_before", np.int64),
        ("others_before", np.int64),
    ]
)

# The attributes of a MemoryMap that the engine's compiled loops read.
_FOR_THE_ENGINE = (
    "neurons patterns variables declared outputs observables together row_length flat_constants "
    "row_constants within_rows own_matrices observed_at lengths_at constants_at state_at output_at "
    "members_at matrices_at within_at sizes_at statistics_at"
)
_AS_RECORD = np.dtype([(name, np.int64) for name in _FOR_THE_ENGINE.split()])

_STATE_IN_REGISTERS = 8 * NATIVE_LANES  # numbers. The step's own values need the other registers.
_SHORT = 120  # The most operations per neuron and step of a program that counts as short.
_CACHE_LINE = 8  # floats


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
    in_groups: bool = False  # whether those of earlier blocks are taken out several at a time
    shared: bool = False  # whether all lanes have the same stored patterns, and are `unlike`
    unlike: bool = False  # whether all lanes have a class for each neuron
    one_vector: bool = True  # whether there is at most one tangent vector
    in_units: bool = False  # whether tangent vectors count each variable in a unit of its own
    matrices: tuple[tuple[SharedMatrix, bool], ...] = ()  # each with whether it is sparse
    shifts: tuple[tuple[str, int], ...] = ()  # as `rewrite.cyclic_shifts` gives them

    @property
    def lengths(self) -> Lengths:
        return Lengths(self.neurons, self.patterns)

    @property
    def first_pick(self) -> int:
        return FIRST_MATRIX + PER_MATRIX * len(self.matrices)


def aligned_zeros(*shape: int) -> np.ndarray:
    """An array that starts on a cache line, so that no SIMD vector straddles two."""
    size = math.prod(shape)
    flat = np.zeros(size + _CACHE_LINE)
    bytes_to_next_line = -flat.ctypes.data % (_CACHE_LINE * flat.itemsize)
    first = bytes_to_next_line // flat.itemsize
    return flat[first : first + size].reshape(shape)


class MemoryMap:
    """The places of all that depends on the model. A name with `_at` is the first cell of a part.

    `places` gives the array and the cell of each name that a program reads or writes. `used` gives
    the cells of the "memory", of a "tangent" vector, of a "record" and of a thread's "block" of
    vectors. It grows while the kernel is emitted, as its functions take scratch memory.
    """

    def __init__(self, programs: Programs, equations: Equations, sizes: Sizes) -> None:
        self.sizes, self.neurons, self.patterns = sizes, sizes.neurons, sizes.patterns
        self.variables = len(equations.step)  # of the state, with those that delays add
        self.declared = len(equations.declared)  # the first of them, which the model names
        self.outputs = len(programs.output)  # 1 if the model has an x, else 0
        self.observables = len(sizes.observed)

        self.is_short = equations.operations <= _SHORT
        self.is_small = equations.is_small
        self.together = self._cells_per_turn()
        self.lanes_at_once = self._lanes_at_once(equations.state.size)
        # Whether each cell of a row is one neuron, so that there are neither classes nor padding.
        has_no_classes = sizes.unlike or not programs.within
        self.has_single_members = has_no_classes and sizes.neurons % self.together == 0
        # An odd number of turns, so that the rows do not compete for the same cache lines.
        turns = math.ceil(sizes.neurons / self.together) | 1
        self.row_length = self.together * turns
        shapes = {name: node.shape for name, node in (equations.step | programs.output).items()}
        # The state variables, then any x, and last the members.
        self.variable_places = self._variable_places([*shapes.values(), Shape.NEURON])
        self.state_cells = int(self.variable_places["at"][self.variables])
        cells = dict(zip(equations.step, self.variable_places["cells"].tolist(), strict=False))

        frame_words = math.ceil(self.row_length / 64) * self.outputs
        self.used = {
            "memory": _NAMED_CELLS,
            "tangent": TANGENT_ROWS,
            "record": FRAME_WORDS + frame_words,
            "block": 0,
        }
        self.places: dict[str, tuple[str, int]] = {
            "net.time": ("memory", TIME),
            "net.state_sum": ("memory", STATE_SUM),
            "tangent.net.scale": ("tangent", FACTOR if sizes.one_vector else SCALE),
            "tangent.net.square": ("tangent", SQUARE),
            "record.close_calls": ("record", CLOSE_CALLS),
            "record.escaped": ("record", ESCAPED),
        }
        self._place_tangent(cells)
        self._place_record(programs)
        self._place_memory(programs, cells)
        self.within_kinds = self._within_kinds(programs.within_logs)
        # numba cannot read a Python object, but reads the fields of a record by the same names.
        values = tuple(getattr(self, name) for name in _FOR_THE_ENGINE.split())
        self.as_record = np.array([values], _AS_RECORD)[0]

    def cells(self, shape: Shape) -> int:
        return self.row_length if shape is Shape.NEURON else self.sizes.lengths.size(shape)

    def aligned(self, cell: int) -> int:
        """The next place for a row. One that straddles cache lines takes a third longer."""
        cells_per_line = max(1, _CACHE_LINE // self.sizes.lanes)
        return cell + -cell % min(self.together, cells_per_line)

    def _cells_per_turn(self) -> int:
        """Taking more neurons at once hides latency, but long programs run out of registers."""
        if self.sizes.block > 1:
            return 2
        if self.is_small:
            return 1 << (self.neurons - 1).bit_length()  # the next power of two
        if self.sizes.lanes == 1:  # A lone run fills the SIMD vectors with its neurons.
            return 2 * NATIVE_LANES
        return 4 if self.is_short and self.sizes.lanes <= NATIVE_LANES else 2

    def _lanes_at_once(self, numbers: int) -> int:
        """A small state is stepped a few lanes at a time, if all would overflow the registers."""
        lanes = self.sizes.lanes
        while self.is_small and lanes > NATIVE_LANES and numbers * lanes > _STATE_IN_REGISTERS:
            lanes //= 2
        return lanes

    def _variable_places(self, shapes: list[Shape]) -> np.ndarray:
        places = np.zeros(len(shapes), _VARIABLE)
        has_row = np.array([shape is Shape.NEURON for shape in shapes])
        used = np.array([self.cells(shape) for shape in shapes])
        places["length"] = np.where(has_row, 0, used)
        places["cells"] = used + -used % self.together  # whole turns
        for name, counts in (
            ("at", places["cells"]),
            ("rows_before", has_row),
            ("others_before", places["length"]),
        ):
            places[name] = np.cumsum(counts) - counts
        return places

    def _place_tangent(self, variables: dict[str, int]) -> None:
        self._add("tangent", {f"tangent.{name}": cells for name, cells in variables.items()})
        # Vectors that step in blocks have a second copy of their entries, this many cells further
        # on, with each entry times its class's members, unless those are all 1.
        self.to_weighted = 0 if self.has_single_members else sum(variables.values())
        if self.sizes.block > 1:
            self.used["tangent"] += self.to_weighted

    def _place_record(self, programs: Programs) -> None:
        observed = {f"record.observable.{name}": 1 for name in self.sizes.observed}
        self.observed_at = self._add("record", observed)
        self._add("record", self._cells_of(programs.within_logs))
        # A record ends with the factor by which each tangent vector has grown in its step. A single
        # vector has it only in a step that is taken alone, or with the extra LAP.
        self.lengths_at = self.used["record"]

    def _place_memory(self, programs: Programs, variables: dict[str, int]) -> None:
        # The differences within classes have their growth so far, and may have unit vectors.
        unit_vectors = [name for name in programs.within if name.startswith("within")]
        self.within_rows = len(unit_vectors)  # 0 if their Jacobian is triangular
        for name, cells in self._cells_of(programs.within).items():
            if name not in unit_vectors:
                self._add("memory", {name: cells})

        # The constants, the state, any x and the members follow one another. The engine copies
        # the `flat` constants in one go, and then those that are rows over the neurons.
        rows = {n: c for n, c in programs.constants.items() if c.shape is Shape.NEURON}
        flat = {n: c for n, c in programs.constants.items() if c.shape is not Shape.NEURON}
        self.constants = flat | rows
        self.flat_constants = sum(self._cells_of(flat).values())  # cells
        self.row_constants = len(rows)
        self.observers_rows = len(rows.keys() & programs.observers_constants)  # They come last.
        self.constants_at = self._add(
            "memory", self._cells_of(self.constants), before_rows=self.flat_constants
        )
        self.state_at = self._add("memory", variables)
        self.output_at = self._add("memory", dict.fromkeys(programs.output, self.row_length))
        self.members_at = self._add("memory", {"net.members": self.row_length})

        self.matrices = _matrices_read_by(programs)
        own = [] if self.sizes.shared else self.matrices
        self.own_matrices = len(own)  # of which each lane has its own copy
        matrix_cells = self.row_length * self.patterns
        self.matrices_at = self._add("memory", {f"net.{name}": matrix_cells for name in own})

        self.within_at = self._add("memory", dict.fromkeys(unit_vectors, self.row_length))
        self.sizes_at = self._add("memory", {"net.sizes": self.variables})
        statistics = STATISTICS_CELLS * self.observables
        self.statistics_at = self._add("memory", {"net.statistics": statistics})
        for name, cells in self._cells_of(programs.update_keeps | programs.output_keeps).items():
            self._add("memory", {name: cells})
        self.scratch_at = self.used["memory"]

    def _within_kinds(self, factors: Program) -> np.ndarray:
        kinds = np.zeros(len(factors), _WITHIN_KIND)
        for kind, factor in enumerate(factors.values()):
            cells = [self.places[f"{part}.{kind}"][1] for part in ("record", "mantissa", "power")]
            kinds[kind] = *cells, factor.shape is Shape.NEURON
        return kinds

    def _cells_of(self, program: Program) -> dict[str, int]:
        return {name: self.cells(node.shape) for name, node in program.items()}

    def _add(self, array: str, cells: dict[str, int], before_rows: int = 0) -> int:
        """Place these names one after another, and return where they begin.

        In the memory, what follows their first `before_rows` cells is aligned for a row.
        """
        if array == "memory":
            self.used[array] = self.aligned(self.used[array] + before_rows) - before_rows
        first = self.used[array]
        for name, count in cells.items():
            self.places[name] = array, self.used[array]
            self.used[array] += count
        return first


def _matrices_read_by(programs: Programs) -> list[str]:
    """Which of the two matrices with a row per pattern they read: "basis" and "patterns"."""
    readers = [programs.update, programs.output, programs.observables, programs.escaped]
    nodes = ancestors(node for program in readers for node in program.values())
    return sorted({node.value for node in nodes if node.op in ("project", "expand")})
