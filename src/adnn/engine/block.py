"""The working memory of the runs that step together, and how a run gets into a lane and out.

A lane with fewer classes than its neighbours is padded with copies of class 0 that have no
members. They add exact zeros to every sum, so a run never feels its neighbours.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from adnn.compiler import layout as at
from adnn.engine.batch import Batch, Prepared
from adnn.engine.jit import call, helper

LONGEST_TAPE = 32  # Steps. A longer one would push the orbit out of the nearest cache.
_TAPE_CELLS = 2**16
_WORK_PER_CALL = 3e8  # Operations between returns to Python, which can then see Ctrl-C.


class Block(NamedTuple):
    """The arrays end in a lane axis. `adnn.compiler.layout` says what lies where."""

    numbers: Any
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


def new_block(prepared: Prepared, tangents: int) -> Block:
    layout, code = prepared.kernel.layout, prepared.kernel.code
    lanes, record = layout.sizes.lanes, layout.used["record"] + tangents
    block = Block(
        numbers=layout.numbers,
        memory=_aligned_zeros(layout.used["memory"], lanes),
        tangents=_aligned_zeros(tangents, layout.used["tangent"], lanes),
        tape=_aligned_zeros(max(1, min(LONGEST_TAPE, _TAPE_CELLS // record)), record, lanes),
        settings=prepared.settings.copy(),
        stretch=code.address("stretch"),
        refresh=code.address("refresh"),
        escaped=code.address("escaped") if prepared.kernel.can_escape else 0,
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
def load(block: Block, lane: int, batch: Batch, run: int, time: int) -> None:
    """Put a run into a lane, up to the block's width. `refresh` and `keep_given_outputs` follow."""
    numbers, memory, classes = block.numbers, block.memory, batch.runs[run].classes
    memory[at.TIME, lane] = time
    for cell in range(numbers.flat_constants):
        memory[numbers.constants + cell, lane] = batch.constants[run, cell]
    for place in range(block.settings[at.WIDTH]):
        c = place if place < classes else 0
        neuron = batch.leader[run, c]
        memory[numbers.members + place, lane] = batch.members[run, c] if place < classes else 0
        for row in range(numbers.variables):
            memory[numbers.state + row * numbers.row + place, lane] = batch.state[run, row, c]
        cell, source = numbers.constants + numbers.flat_constants, numbers.flat_constants
        for row in range(numbers.row_constants):
            value = batch.constants[run, source + row * numbers.neurons + neuron]
            memory[cell + row * numbers.row + place, lane] = value
        within_turn = place & (numbers.together - 1)
        cell = numbers.matrices + (place - within_turn) * numbers.patterns + within_turn
        for matrix in range(len(batch.matrices)):
            for pattern in range(numbers.patterns):
                value = batch.matrices[matrix, batch.runs[run].set, neuron, pattern]
                memory[cell + pattern * numbers.together, lane] = value
            cell += numbers.row * numbers.patterns
    for vector in range(len(block.tangents)):
        block.tangents[vector, at.SCALE, lane] = 0


@helper
def keep_given_outputs(block: Block, lane: int, batch: Batch, run: int) -> None:
    """Put back the x of a start that gives its own, after `refresh` has worked it out anew."""
    numbers, classes = block.numbers, batch.runs[run].classes
    if batch.has_output and batch.runs[run].time == 0:
        for place in range(block.settings[at.WIDTH]):
            given = batch.state[run, numbers.variables, place if place < classes else 0]
            block.memory[numbers.state + numbers.variables * numbers.row + place, lane] = given


@helper
def refresh(block: Block) -> None:
    call(block.refresh, block.memory, block.tangents, block.tape, block.settings)


@helper
def step(block: Block, steps: int, watch: int) -> int:
    """Take up to that many steps in all lanes, and return how many. Frames must fit the tape."""
    settings = block.settings
    settings[at.STEPS], settings[at.WATCH] = steps, watch
    settings[at.RECORD_SIZE] = block.tape.shape[1] if watch & at.FRAME else 0
    return call(block.stretch, block.memory, block.tangents, block.tape, settings)


@helper
def unload(block: Block, lane: int, batch: Batch, run: int) -> None:
    numbers = block.numbers
    for row in range(numbers.variables + 1):
        for c in range(batch.runs[run].classes):
            batch.state[run, row, c] = block.memory[numbers.state + row * numbers.row + c, lane]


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
