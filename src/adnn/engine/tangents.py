"""Tangent vectors in one lane: how they begin, and whether they repeat after a lap of a cycle.

A vector's entries are not normalised. They must be multiplied by its SCALE, which is 0 once it has
collapsed. A run with few classes has room for only as many vectors as it has entries.
"""

import math

import numpy as np

from adnn.compiler.llvm.memory_map import SCALE, TANGENT_ROWS, WIDTH
from adnn.engine.jit import helper
from adnn.engine.workspace import Workspace, cells_in_use, entries, entries_before, members

# How the unit vectors have changed in a lap.
SAME = 0  # Each entry is as it was, to within _AT_REST of its own size for each step of the lap.
NEAR = 1  # The same for _SETTLED, but for entries that have shrunk by no more than that in all.
CHANGED = 2
# Where two directions are nearly parallel, the growth changes far more than a vector does.
_AT_REST = 1e-9
_SETTLED = 1e-7
_FLOOR_NOISE = 1e-140  # Smaller changes come from the FLOOR that the kernel adds to every entry.
ROUNDING = 1e-16  # A part of a unit vector that changes its length by nothing.


@helper
def generic_entry(vector: int, variable: int, c: int) -> float:
    """An entry of a fixed vector: a hash of its indices in (-1, 1), unrelated to the others."""
    word = ((vector << 40) + (variable << 24) + c + 1) * 0x2545F4914F6CDD1D
    for _ in range(2):
        word = (word ^ ((word >> 29) & 0x7FFFFFFFF)) * 0x14057B7EF767814F
    return (word >> 11) / 2.0**52


@helper
def _cell(space: Workspace, variable: int, c: int) -> int:
    """The cell of an entry in a tangent vector."""
    return TANGENT_ROWS + space.variables[variable].at + c


@helper
def vectors_in_use(space: Workspace, classes: int) -> int:
    return min(len(space.tangents), entries_before(space, space.layout.variables, classes))


@helper
def _plain_dot(these: np.ndarray, those: np.ndarray, count: int) -> float:
    """Even and odd entries are summed apart, so that neither sum waits for the other."""
    even = odd = 0.0
    for c in range(0, count - 1, 2):
        even += these[c] * those[c]
        odd += these[c + 1] * those[c + 1]
    if count % 2 == 1:
        even += these[count - 1] * those[count - 1]
    return even + odd


@helper
def _dot(space: Workspace, lane: int, classes: int, one: int, other: int) -> float:
    """The inner product of two vectors' entries, in which a class counts as all its members."""
    total = 0.0
    for variable in range(space.layout.variables):
        first = _cell(space, variable, np.int64(0))
        count = entries(space, variable, classes)
        these, those = space.tangents[one, first:, lane], space.tangents[other, first:, lane]
        if space.variables[variable].length > 0 or classes == space.layout.neurons:
            total += _plain_dot(these, those, count)
        else:
            weights = space.memory[space.layout.members_at :, lane]
            for c in range(count):
                total += weights[c] * these[c] * those[c]
    return total


@helper
def set_generic(space: Workspace, lane: int, classes: int, vector: int) -> None:
    """Give a vector its fixed generic entries, at the scale 1."""
    for variable in range(space.layout.variables):
        count, place = entries(space, variable, classes), space.variables[variable]
        for c in range(cells_in_use(space, variable)):
            entry = generic_entry(vector, variable, c if c < count else 0)
            space.tangents[vector, _cell(space, variable, c), lane] = entry
        for c in range(place.length, place.cells if place.length > 0 else 0):
            space.tangents[vector, _cell(space, variable, c), lane] = 0  # It may have become NaN.
    space.tangents[vector, SCALE, lane] = 1


@helper
def seed(space: Workspace, lane: int, classes: int, all_anew: bool) -> None:
    """Replace the collapsed vectors, or all, by generic ones that are orthogonal to the others."""
    variables, tangents = space.layout.variables, space.tangents
    count = vectors_in_use(space, classes)
    if all_anew:
        for vector in range(count):
            tangents[vector, SCALE, lane] = 0
        _seed_within(space, lane)
    for vector in range(count):
        if tangents[vector, SCALE, lane] > 0:
            continue
        set_generic(space, lane, classes, vector)
        for other in range(count):
            scale = tangents[other, SCALE, lane]
            if scale > 0 and other != vector:
                share = _dot(space, lane, classes, other, vector) * scale * scale
                for variable in range(variables):
                    first = _cell(space, variable, np.int64(0))
                    own, others = tangents[vector, first:, lane], tangents[other, first:, lane]
                    for c in range(cells_in_use(space, variable)):
                        own[c] -= share * others[c]
        tangents[vector, SCALE, lane] = 1 / math.sqrt(_dot(space, lane, classes, vector, vector))


@helper
def _seed_within(space: Workspace, lane: int) -> None:
    """Give the differences within each class their first unit vectors, if they have any.

    They are the rows of the reflection I - 2 u u' / u'u with u[i] = i + pi, which are orthonormal.
    """
    layout = space.layout
    if layout.within_rows == 0:
        return
    square = 0.0
    for variable in range(layout.variables):
        square += (variable + math.pi) * (variable + math.pi)
    for row in range(layout.within_rows):
        vector, variable = divmod(row, layout.variables)
        identity = 1.0 if vector == variable else 0.0
        entry = identity - 2 * (vector + math.pi) * (variable + math.pi) / square
        for c in range(space.settings[WIDTH]):
            space.memory[layout.within_at + row * layout.row_length + c, lane] = entry


@helper
def revive(space: Workspace, lane: int, classes: int, part: float, sizes: np.ndarray) -> None:
    """Add a generic vector of about that length to each unit vector that is alive.

    A direction that has long been shrinking is then no further behind than that, should it begin
    to grow. Each variable's share follows its size, which may be that of its unit. One without a
    size counts as the smallest of the others.
    """
    layout, tangents = space.layout, space.tangents
    smallest, largest = math.inf, 0.0
    for size in sizes:
        if 0 < size < math.inf:
            smallest, largest = min(smallest, size), max(largest, size)
    for variable in range(layout.variables):
        size = sizes[variable] if 0 < sizes[variable] < math.inf else smallest
        share = part * (size / largest) if largest > 0 else part
        for c in range(cells_in_use(space, variable)):
            own = c if c < entries(space, variable, classes) else 0
            for vector in range(vectors_in_use(space, classes)):
                scale = tangents[vector, SCALE, lane]
                if scale > 0:
                    entry = share * generic_entry(vector, variable, own)
                    tangents[vector, _cell(space, variable, c), lane] += entry / scale
            for row in range(variable, layout.within_rows, layout.variables):
                cell = layout.within_at + row * layout.row_length + c
                space.memory[cell, lane] += share * generic_entry(row, variable, own)


@helper
def is_generic(space: Workspace, lane: int, classes: int) -> bool:
    """Whether the first vector has a part in every entry that would show if it were to grow."""
    scale = space.tangents[0, SCALE, lane]
    for variable in range(space.layout.variables):
        for c in range(entries(space, variable, classes)):
            if not abs(space.tangents[0, _cell(space, variable, c), lane]) * scale > ROUNDING:
                return False
    return True


@helper
def keep(space: Workspace, lane: int, classes: int, kept: np.ndarray) -> None:
    """Copy the first unit vector, and any first one within classes, to kept[0] and kept[1]."""
    layout = space.layout
    scale = space.tangents[0, SCALE, lane]
    for variable in range(layout.variables if scale > 0 else 0):
        first = entries_before(space, variable, classes)
        for c in range(entries(space, variable, classes)):
            kept[0, first + c] = space.tangents[0, _cell(space, variable, c), lane] * scale
            if layout.within_rows > 0:
                cell = layout.within_at + variable * layout.row_length + c
                kept[1, first + c] = space.memory[cell, lane]


@helper
def resume(space: Workspace, lane: int, classes: int, kept: np.ndarray) -> None:
    """Go on with what `keep` has kept, if that is anything but zeros."""
    layout = space.layout
    square = 0.0
    for entry in kept[0]:
        square += entry * entry
    if not square > 0:
        return
    space.tangents[0, SCALE, lane] = 1
    for variable in range(layout.variables):
        first, count = entries_before(space, variable, classes), entries(space, variable, classes)
        for c in range(cells_in_use(space, variable)):
            own = first + c if c < count else first
            space.tangents[0, _cell(space, variable, c), lane] = kept[0, own]
            if layout.within_rows > 0:
                cell = layout.within_at + variable * layout.row_length + c
                space.memory[cell, lane] = kept[1, own]


@helper
def any_collapsed(space: Workspace, lane: int, classes: int) -> bool:
    for vector in range(vectors_in_use(space, classes)):
        if not space.tangents[vector, SCALE, lane] > 0:
            return True
    return False


@helper
def compare(space: Workspace, lane: int, classes: int, lap: int, before: np.ndarray) -> int:
    """Whether the unit vectors are the SAME as `before` up to signs, are NEAR, or have CHANGED.

    It notes them there anew: the rows of the tangent vectors, and then those within classes.
    """
    layout = space.layout
    old = before
    vector_rows = len(space.tangents) * layout.variables
    verdict = SAME
    for row in range(vector_rows + layout.within_rows):
        is_vector = row < vector_rows
        vector, variable = divmod(row, layout.variables)
        if is_vector:
            cells = space.tangents[vector, TANGENT_ROWS + space.variables[variable].at :, lane]
            scale = space.tangents[vector, SCALE, lane]
        else:
            first = layout.within_at + (row - vector_rows) * layout.row_length
            cells = space.memory[first:, lane]
            scale = 1.0
        count = entries(space, variable, classes)
        for c in range(count):
            exists = scale > 0 and (is_vector or members(space, lane, variable, c) > 1)
            new = abs(cells[c]) * scale if exists else 0.0
            change = abs(new - old[c]) - _FLOOR_NOISE
            if not change <= _AT_REST * lap * new:
                # However small, a part that still grows may take over later.
                is_near = change <= _SETTLED * lap * new or 0 < old[c] - new <= _SETTLED
                verdict = max(verdict, NEAR if is_near else CHANGED)
            old[c] = new
        old = old[count:]
    return verdict
