"""The working memory of the runs that step together, and how a run gets into a lane and out.

A lane with fewer classes than its neighbours is padded with copies of class 0 that have no
members. They add exact zeros to every sum, so a run never feels its neighbours.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from adnn.compiler import layout as at
from adnn.compiler.kernel import compiled
from adnn.compiler.machine import NATIVE_LANES
from adnn.compiler.rewrite import Form
from adnn.engine.batch import FEWEST_LANES, Batch, Prepared
from adnn.engine.jit import call, helper

LONGEST_TAPE = 64  # steps
_CACHED_CELLS = 750  # of one vector each
_TAPE_CELLS = 2**16
_WORK_PER_CALL = 3e8  # Operations between returns to Python, which can then see Ctrl-C.


class Block(NamedTuple):
    """The arrays end in a lane axis. `adnn.compiler.layout` says what lies where."""

    numbers: Any
    kinds: np.ndarray  # as in Layout
    memory: np.ndarray
    tangents: np.ndarray
    tape: np.ndarray
    settings: np.ndarray
    # The addresses of the kernel's functions; `escaped` is 0 if the model cannot tell.
    stretch: int
    refresh: int
    escaped: int


def _aligned_zeros(*shape: int) -> np.ndarray:
    """Starting on a cache line, so that no vector straddles two."""
    size = math.prod(shape)
    flat = np.zeros(size + 8)
    first = -flat.ctypes.data % 64 // 8
    return flat[first : first + size].reshape(shape)


def _lanes(prepared: Prepared, tangents: int, runs: int, classes: int) -> int:
    """More lanes hide more waiting, as long as their numbers stay in the nearest cache."""
    sizes = prepared.kernels[0].layout.sizes
    if prepared.held and "weights" in prepared.equations.reads:  # All lanes share one reading.
        lanes = 8 if sizes.form is Form.SPARSE and classes > 4096 else 2 * NATIVE_LANES
    else:
        variables = len(prepared.equations.step)
        cells = classes * (sizes.patterns + 3 + variables * (1 + tangents))
        lanes = FEWEST_LANES if cells > _CACHED_CELLS else NATIVE_LANES
    while lanes > FEWEST_LANES and runs <= lanes // 2:
        lanes //= 2
    return lanes


def new_block(prepared: Prepared, tangents: int, chosen: np.ndarray) -> Block:
    """A block for these runs. How many lanes it has changes no result."""
    classes = int(prepared.batch.runs["classes"][chosen].max(initial=1))
    lanes = _lanes(prepared, tangents, len(chosen), classes)
    kernel = compiled(prepared.equations, prepared.kernels[0].layout.sizes._replace(lanes=lanes))
    prepared.kernels.append(kernel)
    layout, code = kernel.layout, kernel.code
    record = layout.used["record"] + tangents
    block = Block(
        numbers=layout.numbers,
        kinds=layout.kinds,
        memory=_aligned_zeros(layout.used["memory"], lanes),
        tangents=_aligned_zeros(tangents, layout.used["tangent"], lanes),
        tape=_aligned_zeros(max(1, min(LONGEST_TAPE, _TAPE_CELLS // record)), record, lanes),
        settings=prepared.settings.copy(),
        stretch=code.address("stretch"),
        refresh=code.address("refresh"),
        escaped=code.address("escaped") if kernel.can_escape else 0,
    )
    block.settings[at.TANGENTS] = tangents
    block.memory[at.REACH : at.REACH + 2] = -1
    return block


def steps_per_call(prepared: Prepared, tangents: int) -> int:
    classes, equations = int(prepared.batch.runs["classes"].max()), prepared.equations
    product = prepared.held[0].size if prepared.held else classes * prepared.batch.stored.shape[1]
    one_vector = classes * equations.operations + 2 * product
    work = (1 + tangents) * one_vector + tangents**2 * classes * len(equations.step)
    return 1 + int(_WORK_PER_CALL / (work + 100))


@helper
def padded(block: Block, classes: int) -> int:
    return -(-classes // block.numbers.together) * block.numbers.together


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
def load(block: Block, lane: int, batch: Batch, run: int, time: int) -> None:
    """Put a run into a lane, up to the block's width. `refresh` and `keep_given_outputs` follow."""
    numbers, about, width = block.numbers, batch.runs[run], block.settings[at.WIDTH]
    classes, flat, column = about.classes, numbers.flat_constants, block.memory[:, lane]
    column[at.TIME] = time
    _put(column[numbers.constants :], batch.pool[about.first :], flat, flat)
    for row in range(-numbers.row_constants, numbers.variables + 2):
        values = batch.pool[_row(numbers, about, row) :]
        _put(column[numbers.state + row * numbers.row :], values, classes, width)
    for place in range(classes, width):
        column[numbers.members + place] = 0

    patterns, together = numbers.patterns, numbers.together
    for matrix in range(len(batch.matrices)):
        first = numbers.matrices + matrix * numbers.row * patterns
        entries = batch.matrices[matrix, about.set]
        for place in range(width):
            neuron = batch.leader[run, place if place < classes else 0]
            within_turn = place & (together - 1)
            cells = column[first + (place - within_turn) * patterns + within_turn :]
            for pattern in range(patterns):
                cells[np.uint64(pattern * together)] = entries[neuron, pattern]
    for vector in range(len(block.tangents)):
        block.tangents[vector, at.SCALE, lane] = 0


@helper
def keep_given_outputs(block: Block, lane: int, batch: Batch, run: int) -> None:
    """Put back the x of a start that gives its own, after `refresh` has worked it out anew."""
    numbers, about = block.numbers, batch.runs[run]
    if batch.has_output and about.time == 0:
        column = block.memory[numbers.state + numbers.variables * numbers.row :, lane]
        given = batch.pool[_row(numbers, about, numbers.variables) :]
        _put(column, given, about.classes, block.settings[at.WIDTH])


@helper
def refresh(block: Block) -> None:
    call(block.refresh, block.memory, block.tangents, block.tape, block.settings)


@helper
def step(block: Block, steps: int, watch: int, record: int) -> int:
    """Take up to that many steps in all lanes, and return how many.

    With FRAME they go on the tape from that record on, and must fit. Otherwise all share it.
    """
    settings, size = block.settings, block.tape.shape[1]
    settings[at.STEPS], settings[at.WATCH], settings[at.RECORD] = steps, watch, record * size
    settings[at.RECORD_SIZE] = size if watch & at.FRAME else 0
    return call(block.stretch, block.memory, block.tangents, block.tape, settings)


@helper
def unload(block: Block, lane: int, batch: Batch, run: int) -> None:
    numbers = block.numbers
    for row in range(numbers.variables):
        values = batch.pool[_row(numbers, batch.runs[run], row) :]
        column = block.memory[numbers.state + row * numbers.row :, lane]
        for c in range(batch.runs[run].classes):
            values[c] = column[c]


@helper
def has_escaped(block: Block, lane: int, classes: int) -> bool:
    """Whether an output is not finite, or the model says that its state is gone for good."""
    outputs = block.numbers.state + block.numbers.variables * block.numbers.row
    for c in range(classes):
        if not abs(block.memory[outputs + c, lane]) < math.inf:
            return True
    if block.escaped == 0:
        return False
    call(block.escaped, block.memory, block.tangents, block.tape, block.settings)
    return block.tape[0, at.ESCAPED_CELL, lane] > 0
