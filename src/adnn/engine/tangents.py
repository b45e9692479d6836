"""Tangent vectors in one lane: how they begin, and whether they repeat after a lap of a cycle."""

import math

import numpy as np

from adnn.compiler.llvm.memory_map import SCALE, TANGENT_ROWS, WIDTH
from adnn.engine.jit import helper
from adnn.engine.workspace import Workspace

# After a lap, an entry of a unit vector may differ by this much, or by this share per step.
_SETTLED = 1e-7
SAME, FADING, CHANGED = range(3)  # FADING: only parts that are tiny already still shrink.


@helper
def _scatter(vector: int, row: int, place: int) -> float:
    """An entry of a fixed generic vector: in (-1, 1), and with no relation to the other entries."""
    word = ((vector << 40) + (row << 24) + place + 1) * 0x2545F4914F6CDD1D
    for _ in range(2):
        word = (word ^ ((word >> 29) & 0x7FFFFFFFF)) * 0x14057B7EF767814F
    return (word >> 11) / 2.0**52


@helper
def _cell(space: Workspace, row: int, place: int) -> np.uint64:
    """Unsigned, which spares each access the test for a negative index."""
    return np.uint64(TANGENT_ROWS + row * space.numbers.row + place)


@helper
def _dot(space: Workspace, lane: int, classes: int, one: int, other: int) -> float:
    members, total = space.memory[space.numbers.members :, lane], 0.0
    for row in range(space.numbers.variables):
        for c in range(classes):
            cell = _cell(space, row, c)
            total += (
                members[c] * space.tangents[one, cell, lane] * space.tangents[other, cell, lane]
            )
    return total


@helper
def seed(space: Workspace, lane: int, classes: int, anew: bool) -> None:
    """Replace the collapsed vectors, or all, by generic ones that are orthogonal to the others."""
    numbers, tangents, width = space.numbers, space.tangents, space.settings[WIDTH]
    count = min(len(tangents), numbers.variables * classes)
    if anew:
        for vector in range(count):
            tangents[vector, SCALE, lane] = 0
        _seed_within(space, lane)
    for vector in range(count):
        if tangents[vector, SCALE, lane] > 0:
            continue
        for row in range(numbers.variables):
            for place in range(width):
                entry = _scatter(vector, row, place if place < classes else 0)
                tangents[vector, _cell(space, row, place), lane] = entry
        for other in range(count):
            scale = tangents[other, SCALE, lane]
            if scale > 0:
                share = _dot(space, lane, classes, other, vector) * scale * scale
                for row in range(numbers.variables):
                    for place in range(width):
                        cell = _cell(space, row, place)
                        tangents[vector, cell, lane] -= share * tangents[other, cell, lane]
        tangents[vector, SCALE, lane] = 1 / math.sqrt(_dot(space, lane, classes, vector, vector))


@helper
def _seed_within(space: Workspace, lane: int) -> None:
    """The rows of a generic reflection, which are orthonormal."""
    numbers, square = space.numbers, 0.0
    if numbers.within_rows == 0:
        return
    for row in range(numbers.variables):
        square += (row + math.pi) ** 2
    for index in range(numbers.within_rows):
        vector, row = index // numbers.variables, index % numbers.variables
        entry = (1.0 if vector == row else 0.0) - 2 * (vector + math.pi) * (row + math.pi) / square
        for place in range(space.settings[WIDTH]):
            space.memory[numbers.within + index * numbers.row + place, lane] = entry


@helper
def any_collapsed(space: Workspace, lane: int, classes: int) -> bool:
    for vector in range(min(len(space.tangents), space.numbers.variables * classes)):
        if not space.tangents[vector, SCALE, lane] > 0:
            return True
    return False


@helper
def compare(space: Workspace, lane: int, classes: int, lap: int, before: np.ndarray) -> int:
    """How the unit vectors differ from those `before`, up to signs. It notes them there anew."""
    numbers, verdict = space.numbers, SAME
    vector_rows = len(space.tangents) * numbers.variables
    for row in range(vector_rows + numbers.within_rows):
        vector, variable = divmod(row, numbers.variables)
        if row < vector_rows:
            entries = space.tangents[vector, TANGENT_ROWS + variable * numbers.row :, lane]
            scale = space.tangents[vector, SCALE, lane]
        else:
            entries, scale = (
                space.memory[numbers.within + (row - vector_rows) * numbers.row :, lane],
                1.0,
            )
        members, old = space.memory[numbers.members :, lane], before[row * classes :]
        for c in range(classes):
            counts = scale > 0 and (row < vector_rows or members[c] > 1)
            new = abs(entries[c]) * scale if counts else 0.0
            if not abs(new - old[c]) <= _SETTLED * lap * new + 1e-140:
                # However small, a part that still grows may take over later.
                verdict = max(verdict, FADING if 0 < old[c] - new <= _SETTLED else CHANGED)
            old[c] = new
    return verdict
