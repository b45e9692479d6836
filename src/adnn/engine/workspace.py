"""The working memory of the runs that step together, and how a run gets into a lane and out.

A lane with fewer classes than its neighbours is padded with copies of class 0 that have no
members. They add exact zeros to every sum, so a run never feels its neighbours.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from adnn.compiler.llvm import extras, team
from adnn.compiler.llvm import memory_map as at
from adnn.compiler.llvm.kernel import compiled
from adnn.compiler.llvm.memory_map import MemoryMap, aligned_zeros
from adnn.compiler.llvm.products import in_panels
from adnn.engine.arrangement import choose_arrangement
from adnn.engine.jit import call, helper
from adnn.engine.packing import Packed, Prepared

LONGEST_TAPE = 64  # records
_TAPE_CELLS = 2**16  # A tape of large records has fewer of them.
_TRAIL_NUMBERS = 2**12  # So many stay in the nearest cache.
_WORK_PER_CALL = 3e8  # Operations between returns to Python, which can then see Ctrl-C.
_WORK_OF_STOPS = 4e5  # operations that take as long as the stops of a run that starts by itself

# Arguments of `step`.
NO_EXTRAS = np.int64(0)
FIRST_RECORD = np.int64(0)
ONE_STEP = np.int64(1)


class Workspace(NamedTuple):
    """A kernel and its arrays. `adnn.compiler.llvm.memory_map` says what lies where in them."""

    layout: Any  # MemoryMap.as_record
    variables: np.ndarray  # MemoryMap.variable_places
    within_kinds: np.ndarray  # as in MemoryMap
    memory: np.ndarray  # (cell, lane)
    tangents: np.ndarray  # (vector, cell, lane)
    tape: np.ndarray  # (record, cell, lane)
    # (step, cell, lane): the states in the latest steps. For a large one it is the state itself.
    trail: np.ndarray
    settings: np.ndarray
    board: np.ndarray  # as in `adnn.compiler.llvm.team`
    panels: np.ndarray  # the matrices with a row per pattern, if the lanes share them
    # The addresses of the kernel's functions.
    stretch: int
    refresh: int
    observe: int
    average: int  # 0 with several tangent vectors
    escaped: int  # 0 if the model cannot tell
    assist: int  # 0 if there is nothing for other threads to do
    steps_per_call: int  # between returns to Python
    patience: int  # the steps that lanes may idle in all, for the sake of starting together


def new_workspace(
    prepared: Prepared, vectors: int, chosen: np.ndarray, side_by_side: bool = False
) -> Workspace:
    """A workspace for the chosen runs, each with that many tangent vectors.

    It is arranged as is fastest for them, or has FEWEST_LANES if they must step `side_by_side`.
    """
    classes = int(prepared.packed.runs["classes"][chosen].max(initial=1))
    kernel = prepared.kernel
    if not side_by_side:
        sizes = choose_arrangement(prepared, vectors, chosen, classes)
        kernel = compiled(prepared.equations, sizes)
    prepared.kernels_in_use.append(kernel)
    layout, code, lanes = kernel.layout, kernel.code, kernel.layout.sizes.lanes

    memory = aligned_zeros(layout.used["memory"], lanes)
    memory[at.REACH : at.REACH + at.ANCHORS] = -1
    record_cells = layout.used["record"] + vectors
    records = max(1, min(LONGEST_TAPE, _TAPE_CELLS // record_cells))
    block_scratch = layout.used["block"] * layout.sizes.block
    board = aligned_zeros(team.BOARD_SIZE + block_scratch).view(np.int64)
    settings = prepared.settings.copy()
    settings[at.TANGENTS] = vectors
    settings[at.BOARD] = board.ctypes.data
    panels = _shared_panels(prepared, chosen[0], settings) if layout.sizes.shared else np.empty(0)
    work = _work_per_step(prepared, vectors, classes)
    return Workspace(
        layout=layout.as_record,
        variables=layout.variable_places,
        within_kinds=layout.within_kinds,
        memory=memory,
        tangents=aligned_zeros(vectors, layout.used["tangent"], lanes),
        tape=aligned_zeros(records, record_cells, lanes),
        trail=_new_trail(layout, memory),
        settings=settings,
        board=board,
        panels=panels,
        stretch=code.address("stretch"),
        refresh=code.address("refresh lanes"),
        observe=code.address("observe lanes"),
        average=code.address("average") if layout.sizes.one_vector else 0,
        escaped=code.address("escaped lanes") if kernel.can_escape else 0,
        assist=code.address("assist") if kernel.takes_assistants else 0,
        steps_per_call=1 + int(_WORK_PER_CALL / (work + 100)),
        patience=int(_WORK_OF_STOPS / work) if layout.is_small else 0,
    )


def _new_trail(layout: MemoryMap, memory: np.ndarray) -> np.ndarray:
    state = memory[layout.state_at :][: layout.state_cells]
    if not layout.is_small:
        return state[None]
    return aligned_zeros(max(2, _TRAIL_NUMBERS // state.size), *state.shape)


def _shared_panels(prepared: Prepared, run: int, settings: np.ndarray) -> np.ndarray:
    """This run's matrices and their transposes in one array. Their addresses go into `settings`."""
    packed = prepared.packed
    parts: dict[tuple[str, str], np.ndarray] = {}
    for index, name in enumerate(prepared.kernel.layout.matrices):
        matrix = packed.matrices[index, packed.runs[run]["stored_set"], packed.leader[run]]
        parts["project", name] = in_panels(matrix.T)
        parts["expand", name] = in_panels(matrix)
    panels = aligned_zeros(sum(part.size for part in parts.values()))
    first = 0
    for use, part in parts.items():
        panels[first : first + part.size] = part.ravel()
        settings[at.PANELS[use]] = panels[first:].ctypes.data
        first += part.size
    return panels


def _work_per_step(prepared: Prepared, vectors: int, classes: int) -> int:
    """Roughly the operations of one run."""
    equations = prepared.equations
    matrix_entries = prepared.shared_entries or classes * prepared.kernel.layout.patterns
    per_vector = classes * equations.operations + equations.array_operations + 2 * matrix_entries
    orthogonalising = vectors**2 * prepared.entries(classes)
    return (1 + vectors) * per_vector + orthogonalising


@helper
def padded(space: Workspace, classes: int) -> int:
    """The WIDTH that so many classes need, which is a whole number of the kernel's turns."""
    together = space.layout.together
    return (classes + together - 1) // together * together


@helper
def entries(space: Workspace, variable: int, classes: int) -> int:
    """How many a variable has, in a run with that many classes."""
    length = space.variables[variable].length
    return length if length > 0 else classes


@helper
def entries_before(space: Workspace, variable: int, classes: int) -> int:
    """In a state without gaps. Those before the index `layout.variables` are all of the state's."""
    place = space.variables[variable]
    return place.rows_before * classes + place.others_before


@helper
def cells_in_use(space: Workspace, variable: int) -> int:
    """A variable's entries, with the padding of a row."""
    return entries(space, variable, space.settings[at.WIDTH])


@helper
def cells_of(space: Workspace, variable: int, classes: int) -> range:
    """Those of its entries, counted from the state's or a tangent vector's first."""
    first = space.variables[variable].at
    return range(first, first + entries(space, variable, classes))


@helper
def members(space: Workspace, lane: int, variable: int, c: int) -> float:
    """How many numbers of the state an entry stands for."""
    if space.variables[variable].length > 0:
        return 1.0
    return space.memory[space.layout.members_at + c, lane]


@helper
def first_cell(space: Workspace, variable: int) -> int:
    """Where a variable begins in the memory."""
    return space.layout.state_at + space.variables[variable].at


@helper
def in_pool(space: Workspace, packed: Packed, run: int, variable: int) -> int:
    """Where a run's variable begins in the pool."""
    layout, packed_run = space.layout, packed.runs[run]
    constants = layout.flat_constants + layout.row_constants * packed_run.classes
    before = entries_before(space, variable, packed_run.classes)
    return packed_run.pool_at + constants + before


@helper
def _put(cells: np.ndarray, values: np.ndarray, classes: int, width: int) -> None:
    """Copy a row, and pad it with its first value."""
    for c in range(classes):
        cells[c] = values[c]
    for c in range(classes, width):
        cells[c] = values[0]


@helper
def load(space: Workspace, lane: int, packed: Packed, run: int) -> None:
    """Put a run into a lane, up to the WIDTH. `refresh` and `keep_given_outputs` must follow."""
    layout = space.layout
    packed_run = packed.runs[run]
    classes, flat = packed_run.classes, layout.flat_constants
    width = space.settings[at.WIDTH]
    memory = space.memory[:, lane]

    memory[at.TIME] = packed.start_time + packed_run.time
    _put(memory[layout.constants_at :], packed.pool[packed_run.pool_at :], flat, flat)
    for row in range(layout.row_constants):
        values = packed.pool[packed_run.pool_at + flat + row * classes :]
        _put(memory[layout.constants_at + flat + row * layout.row_length :], values, classes, width)
    for variable in range(len(space.variables)):  # with any x, and the members
        values = packed.pool[in_pool(space, packed, run, variable) :]
        count = entries(space, variable, classes)
        _put(
            space.memory[first_cell(space, variable) :, lane],
            values,
            count,
            cells_in_use(space, variable),
        )
    for c in range(classes, width):
        memory[layout.members_at + c] = 0

    # The kernel reads a matrix in the order (turn, pattern, class within the turn).
    patterns, together = layout.patterns, layout.together
    for matrix in range(layout.own_matrices):
        first = layout.matrices_at + matrix * layout.row_length * patterns
        values = packed.matrices[matrix, packed_run.stored_set]
        for c in range(width):
            neuron = packed.leader[run, c if c < classes else 0]
            within_turn = c & (together - 1)  # c % together, for a power of two
            cells = memory[first + (c - within_turn) * patterns + within_turn :]
            for pattern in range(patterns):
                cells[pattern * together] = values[neuron, pattern]
    for vector in range(len(space.tangents)):
        space.tangents[vector, at.SCALE, lane] = 0


@helper
def keep_given_outputs(space: Workspace, lane: int, packed: Packed, run: int) -> None:
    """Put back the x of a start that gives its own, after `refresh` has worked it out anew."""
    layout = space.layout
    packed_run = packed.runs[run]
    if packed.gives_output and packed_run.time == 0:
        given = packed.pool[in_pool(space, packed, run, layout.variables) :]
        cells = space.memory[layout.output_at :, lane]
        _put(cells, given, packed_run.classes, space.settings[at.WIDTH])


@helper
def load_group(space: Workspace, packed: Packed, group: np.ndarray) -> None:
    """Put these runs into the first lanes, ready to step."""
    widest = 0
    for run in group:
        widest = max(widest, packed.runs[run].classes)
    space.settings[at.WIDTH] = padded(space, widest)
    for lane in range(len(group)):
        load(space, lane, packed, group[lane])
    refresh(space)
    for lane in range(len(group)):
        keep_given_outputs(space, lane, packed, group[lane])


@helper
def refresh(space: Workspace) -> None:
    """Compute x from the state in all lanes, with the slopes that tangent vectors need of it."""
    call(space.refresh, space.memory, space.tangents, space.tape, space.settings)


@helper
def step(space: Workspace, steps: int, asked: int, record: int) -> int:
    """Take up to that many steps in all lanes, with the extras `asked`, and return how many.

    If an extra is RECORDED, the steps go on the tape from that record on, and must fit.
    Otherwise they all share that record.
    """
    settings = space.settings
    record_cells = space.tape.shape[1]
    settings[at.STEPS] = steps
    settings[at.EXTRAS] = asked
    settings[at.RECORD] = record * record_cells
    settings[at.RECORD_STRIDE] = record_cells if asked & extras.RECORDED else 0
    return call(space.stretch, space.memory, space.tangents, space.tape, settings)


@helper
def lay_trail(space: Workspace, steps: int) -> int:
    """Take as many of these steps as the `trail` holds, and return how many. It has their states.

    For a small state that is several times as fast as a call for each step.
    """
    if len(space.trail) == 1:
        return step(space, ONE_STEP, NO_EXTRAS, FIRST_RECORD)
    settings = space.settings
    settings[at.STEPS] = min(steps, len(space.trail))
    settings[at.EXTRAS] = extras.STATE
    settings[at.RECORD], settings[at.RECORD_STRIDE] = 0, space.trail.shape[1]
    return call(space.stretch, space.memory, space.tangents, space.trail, settings)


@helper
def step_unscaled(space: Workspace, steps: int) -> None:
    """Step with the first vector at the scale 1, so that it becomes its plain product."""
    for _ in range(steps):
        for lane in range(space.memory.shape[1]):
            space.tangents[0, at.SCALE, lane] = 1
        step(space, ONE_STEP, NO_EXTRAS, FIRST_RECORD)


@helper
def unload(space: Workspace, lane: int, packed: Packed, run: int) -> None:
    """Copy a lane's state back into the pool, from where its run can go on later."""
    copy_state(space, lane, packed, run, packed.pool)


@helper
def copy_state(space: Workspace, lane: int, packed: Packed, run: int, pool: np.ndarray) -> None:
    """Write a lane's state into the pool, or into a copy of that."""
    for variable in range(space.layout.variables):
        values = pool[in_pool(space, packed, run, variable) :]
        cells = space.memory[first_cell(space, variable) :, lane]
        for c in range(entries(space, variable, packed.runs[run].classes)):
            values[c] = cells[c]


@helper
def has_escaped(space: Workspace, lane: int, classes: int) -> bool:
    """Whether an output is not finite, or the model says that its state is gone for good."""
    if space.layout.outputs > 0:
        for c in range(classes):
            if not abs(space.memory[space.layout.output_at + c, lane]) < math.inf:
                return True
    if space.escaped == 0:
        return False
    call(space.escaped, space.memory, space.tangents, space.tape, space.settings)
    return space.tape[0, at.ESCAPED, lane] > 0


@helper
def has_diverged(space: Workspace, lane: int, classes: int) -> bool:
    """After a step: whether the state is no longer finite, or `has_escaped`."""
    is_finite = abs(space.memory[at.STATE_SUM, lane]) < math.inf
    return not is_finite or has_escaped(space, lane, classes)
