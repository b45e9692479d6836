"""The working memory of the runs that step together, and how a run gets into a lane and out.

A lane with fewer classes than its neighbours is padded with copies of class 0 that have no
members. They add exact zeros to every sum, so a run never feels its neighbours.
"""

import ctypes
import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Thread
from typing import Any, NamedTuple

import numpy as np

from adnn.compiler.llvm import memory_map as at
from adnn.compiler.llvm import team
from adnn.compiler.llvm.kernel import compiled
from adnn.compiler.llvm.machine import NATIVE_LANES
from adnn.compiler.llvm.memory_map import Sizes, aligned_zeros
from adnn.compiler.llvm.products import in_panels
from adnn.compiler.tracing.rewrite import Form
from adnn.engine.jit import call, helper
from adnn.engine.packing import FEWEST_LANES, Packed, Prepared
from adnn.engine.runs import MANY_EXPONENTS

LONGEST_TAPE = 64  # steps
_CACHED_CELLS = 750  # of one vector each
# Entries of a matrix, or of a run's tangent vectors. Below the first two, another kernel would take
# longer to compile than it saves.
_ALONE_FROM, _SHARED_FROM, _BLOCKS_FROM, _CACHED_ENTRIES = 2**11, 2**14, 2**13, 2**18
_TAPE_CELLS = 2**16
_WORK_PER_CALL = 3e8  # Operations between returns to Python, which can then see Ctrl-C.


class Workspace(NamedTuple):
    """The arrays end in a lane axis. `adnn.compiler.llvm.memory_map` says what lies where."""

    numbers: Any
    kinds: np.ndarray  # as in MemoryMap
    memory: np.ndarray
    tangents: np.ndarray
    tape: np.ndarray
    settings: np.ndarray
    board: np.ndarray  # as in `adnn.compiler.llvm.team`
    panels: np.ndarray  # the matrices with a row per pattern, if the lanes share them
    # The addresses of the kernel's functions. `escaped` is 0 if the model cannot tell, and `assist`
    # if there is nothing for other threads to do.
    stretch: int
    refresh: int
    escaped: int
    assist: int
    steps_per_call: int  # between returns to Python


def sharing_groups(prepared: Prepared, chosen: np.ndarray) -> np.ndarray:
    """A number for each run. Those with the same one can share their patterns, unless it is -1."""
    runs, (matrices, _, neurons, patterns) = (
        prepared.packed.runs[chosen],
        prepared.packed.matrices.shape,
    )
    pays = matrices > 0 and patterns > 8 and neurons * patterns >= _SHARED_FROM
    return np.where(pays & (runs["classes"] == neurons), runs["set"], -1)


def _arrangement(prepared: Prepared, tangents: int, chosen: np.ndarray, classes: int) -> Sizes:
    """What the SIMD lanes are to hold: runs, one run's tangent vectors, or one run's neurons."""
    sizes, runs, groups = (
        prepared.kernel.layout.sizes,
        len(chosen),
        sharing_groups(prepared, chosen),
    )
    shared = bool(runs and 0 <= groups.min() == groups.max())
    sizes, variables = sizes._replace(shared=shared), len(prepared.equations.step)
    entries = sizes.neurons * sizes.patterns * shared  # of the matrices that all lanes share
    if prepared.held and "weights" in prepared.equations.reads:
        entries += prepared.held[0].size

    # A block of one run's vectors fills idle lanes, and is in the cache when several runs' are not.
    numbers = tangents * variables * classes
    large = entries >= _ALONE_FROM or (runs == 1 and numbers >= _ALONE_FROM)
    fills = large and runs < min(tangents, FEWEST_LANES)
    if fills or (tangents > MANY_EXPONENTS and numbers >= _BLOCKS_FROM):
        return sizes._replace(lanes=1, block=NATIVE_LANES * (1 + (tangents > NATIVE_LANES)))
    # A run alone reads the whole matrix for itself, which costs little while that is in the cache.
    few = 4 if entries <= _CACHED_ENTRIES and sizes.form is not Form.SPARSE else 1
    if entries >= _ALONE_FROM and tangents <= 1 and runs <= few:
        return sizes._replace(lanes=1)

    # More lanes hide more waiting, as long as their numbers stay in the nearest cache.
    if entries:
        lanes = 8 if sizes.form is Form.SPARSE and classes > 4096 else 2 * NATIVE_LANES
    else:
        cells = classes * (sizes.patterns + 3 + variables * (1 + tangents))
        lanes = FEWEST_LANES if cells > _CACHED_CELLS else NATIVE_LANES
    while lanes > FEWEST_LANES and runs <= lanes // 2:
        lanes //= 2
    return sizes._replace(lanes=lanes)


def new_workspace(
    prepared: Prepared, tangents: int, chosen: np.ndarray, side_by_side: bool = False
) -> Workspace:
    """A workspace for these runs, with FEWEST_LANES if they must step `side_by_side`.

    How it is arranged changes no bit of a result.
    """
    classes = int(prepared.packed.runs["classes"][chosen].max(initial=1))
    kernel = prepared.kernel
    if not side_by_side:
        kernel = compiled(prepared.equations, _arrangement(prepared, tangents, chosen, classes))
    layout, code, sizes = kernel.layout, kernel.code, kernel.layout.sizes
    record, lanes = layout.used["record"] + tangents, sizes.lanes
    settings = prepared.settings.copy()
    space = Workspace(
        numbers=layout.numbers,
        kinds=layout.kinds,
        memory=aligned_zeros(layout.used["memory"], lanes),
        tangents=aligned_zeros(tangents, layout.used["tangent"], lanes),
        tape=aligned_zeros(max(1, min(LONGEST_TAPE, _TAPE_CELLS // record)), record, lanes),
        settings=settings,
        board=aligned_zeros(team.BOARD_SIZE + layout.used["block"] * sizes.block).view(np.int64),
        panels=_shared_panels(prepared, chosen, settings) if sizes.shared else np.empty(0),
        stretch=code.address("stretch"),
        refresh=code.address("refresh"),
        escaped=code.address("escaped") if kernel.can_escape else 0,
        assist=code.address("assist") if kernel.takes_assistants else 0,
        steps_per_call=_steps_per_call(prepared, tangents, classes),
    )
    space.settings[at.TANGENTS], space.settings[at.BOARD] = tangents, space.board.ctypes.data
    space.memory[at.REACH : at.REACH + 2] = -1
    prepared.kept.append(kernel)
    return space


def _shared_panels(prepared: Prepared, chosen: np.ndarray, settings: np.ndarray) -> np.ndarray:
    """All in one array. Their addresses go into the settings."""
    packed, run = prepared.packed, chosen[0]
    parts: dict[tuple[str, str], np.ndarray] = {}
    for index, name in enumerate(prepared.kernel.layout.matrices):
        matrix = packed.matrices[index, packed.runs[run]["set"], packed.leader[run]]
        parts |= {("project", name): in_panels(matrix.T), ("expand", name): in_panels(matrix)}
    panels, first = aligned_zeros(sum(part.size for part in parts.values())), 0
    for use, part in parts.items():
        panels[first : first + part.size] = part.ravel()
        settings[at.PANELS[use]], first = panels[first:].ctypes.data, first + part.size
    return panels


@contextmanager
def assisted(space: Workspace, threads: int) -> Iterator[None]:
    """Within the block, up to that many threads in all share the large parts of each step."""
    assistants = []
    if space.assist and threads > 1 and os.name == "posix":
        library, space.board[team.NEWS] = ctypes.CDLL(None), 0
        for entry, function in ((team.YIELD, library.sched_yield), (team.SLEEP, library.usleep)):
            space.board[entry] = ctypes.cast(function, ctypes.c_void_p).value
        assistants = [Thread(target=_assist, args=[space], daemon=True) for _ in range(threads - 1)]
    try:
        for thread in assistants:
            thread.start()
        yield
    finally:
        space.board[team.NEWS] = team.DISMISSED
        for thread in filter(Thread.is_alive, assistants):
            thread.join()


def _assist(space: Workspace) -> None:
    own = aligned_zeros(len(space.board))
    function = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_void_p, ctypes.c_void_p)(space.assist)
    function(space.board.ctypes.data, own.ctypes.data)


def _steps_per_call(prepared: Prepared, tangents: int, classes: int) -> int:
    equations = prepared.equations
    product = prepared.held[0].size if prepared.held else classes * prepared.packed.stored.shape[1]
    one_vector = classes * equations.operations + 2 * product
    work = (1 + tangents) * one_vector + tangents**2 * classes * len(equations.step)
    return 1 + int(_WORK_PER_CALL / (work + 100))


@helper
def padded(space: Workspace, classes: int) -> int:
    return -(-classes // space.numbers.together) * space.numbers.together


@helper
def _row(numbers: Any, about: Any, row: int) -> int:
    """Where a run's row begins in the pool. They are counted from the first of its state."""
    return about.first + numbers.flat_constants + (numbers.row_constants + row) * about.classes


@helper
def _put(column: np.ndarray, values: np.ndarray, classes: int, width: int) -> None:
    for c in range(classes):
        column[c] = values[c]
    for place in range(classes, width):
        column[place] = values[0]


@helper
def load(space: Workspace, lane: int, packed: Packed, run: int) -> None:
    """Put a run into a lane, up to the WIDTH. `refresh` and `keep_given_outputs` follow."""
    numbers, about, width = space.numbers, packed.runs[run], space.settings[at.WIDTH]
    classes, flat, column = about.classes, numbers.flat_constants, space.memory[:, lane]
    column[at.TIME] = packed.start_time + about.time
    _put(column[numbers.constants :], packed.pool[about.first :], flat, flat)
    for row in range(-numbers.row_constants, numbers.variables + numbers.outputs + 1):
        values = packed.pool[_row(numbers, about, row) :]
        _put(column[numbers.state + row * numbers.row :], values, classes, width)
    for place in range(classes, width):
        column[numbers.members + place] = 0

    patterns, together = numbers.patterns, numbers.together
    for matrix in range(numbers.own_matrices):
        first = numbers.matrices + matrix * numbers.row * patterns
        entries = packed.matrices[matrix, about.set]
        for place in range(width):
            neuron = packed.leader[run, place if place < classes else 0]
            within_turn = place & (together - 1)
            cells = column[first + (place - within_turn) * patterns + within_turn :]
            for pattern in range(patterns):
                cells[np.uint64(pattern * together)] = entries[neuron, pattern]
    for vector in range(len(space.tangents)):
        space.tangents[vector, at.SCALE, lane] = 0


@helper
def keep_given_outputs(space: Workspace, lane: int, packed: Packed, run: int) -> None:
    """Put back the x of a start that gives its own, after `refresh` has worked it out anew."""
    numbers, about = space.numbers, packed.runs[run]
    if packed.gives_output and about.time == 0:
        column = space.memory[numbers.state + numbers.variables * numbers.row :, lane]
        given = packed.pool[_row(numbers, about, numbers.variables) :]
        _put(column, given, about.classes, space.settings[at.WIDTH])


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
    call(space.refresh, space.memory, space.tangents, space.tape, space.settings)


@helper
def step(space: Workspace, steps: int, tasks: int, record: int) -> int:
    """Take up to that many steps in all lanes, and return how many.

    If a task is RECORDED they go on the tape from that record on, and must fit.
    Otherwise they all share that record.
    """
    settings, size = space.settings, space.tape.shape[1]
    settings[at.STEPS], settings[at.TASKS], settings[at.RECORD] = steps, tasks, record * size
    settings[at.RECORD_SIZE] = size if tasks & at.RECORDED else 0
    return call(space.stretch, space.memory, space.tangents, space.tape, settings)


@helper
def unload(space: Workspace, lane: int, packed: Packed, run: int) -> None:
    numbers = space.numbers
    for row in range(numbers.variables):
        values = packed.pool[_row(numbers, packed.runs[run], row) :]
        column = space.memory[numbers.state + row * numbers.row :, lane]
        for c in range(packed.runs[run].classes):
            values[c] = column[c]


@helper
def has_escaped(space: Workspace, lane: int, classes: int) -> bool:
    """Whether an output is not finite, or the model says that its state is gone for good."""
    outputs = space.numbers.state + space.numbers.variables * space.numbers.row
    for c in range(classes * space.numbers.outputs):
        if not abs(space.memory[outputs + c, lane]) < math.inf:
            return True
    if space.escaped == 0:
        return False
    call(space.escaped, space.memory, space.tangents, space.tape, space.settings)
    return space.tape[0, at.ESCAPED_CELL, lane] > 0
