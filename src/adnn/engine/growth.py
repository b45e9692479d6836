"""Summing the growth of a lane's directions, and picking the leading exponents from it.

The directions are the tangent vectors over the classes, and the differences within each class.
A difference between like neurons sums to zero, so no other neuron sees it, and it has exponents of
its own. A class of n neurons has n - 1 independent differences, and so n - 1 copies of each.

The kernel multiplies up each direction's growth as it steps. `count` is always the number of
directions that the lane has.
"""

import math
from typing import NamedTuple

import numpy as np

from adnn.compiler.llvm.memory_map import FIRST_SCALE, MANTISSA, POWER, SCALE
from adnn.engine.jit import helper
from adnn.engine.tangents import vectors_in_use
from adnn.engine.workspace import Workspace

_DIRECTION = np.dtype(
    [
        ("factor_at", np.int64),  # the cell of a record that holds its growth in that step
        # The cells of the memory that hold its growth so far. A tangent vector holds its own.
        ("mantissa_at", np.int64),
        ("power_at", np.int64),
        ("copies", np.int64),  # how many exponents it stands for
        ("is_vector", np.bool_),  # If not, it is a difference within a class.
    ],
    align=True,
)


class Growth(NamedTuple):
    directions: np.ndarray  # (lane, direction) of _DIRECTION, the tangent vectors first
    history: np.ndarray  # (lane, mark, direction): the logarithm of the growth


def new_growth(space: Workspace, classes: int, marks: int) -> Growth:
    # Only a class of two members or more has differences within.
    large_classes = min(classes, space.layout["neurons"] // 2)
    differences = int(np.where(space.within_kinds["per_class"], large_classes, 1).sum())
    most = len(space.tangents) + differences
    lanes = space.memory.shape[1]
    return Growth(np.zeros((lanes, most), _DIRECTION), np.empty((lanes, marks, most)))


@helper
def begin(growth: Growth, space: Workspace, lane: int, classes: int) -> int:
    """List a lane's directions with no growth so far, and return how many there are."""
    layout = space.layout
    directions = growth.directions[lane]
    count = vectors_in_use(space, classes)
    for vector in range(count):
        direction = directions[vector]
        direction.is_vector, direction.copies = True, 1
        direction.factor_at = layout.lengths_at + vector
        space.tangents[vector, MANTISSA, lane] = 1
        space.tangents[vector, POWER, lane] = 0
        space.tangents[vector, FIRST_SCALE, lane] = space.tangents[vector, SCALE, lane]
    if classes == layout.neurons:
        return count
    for index in range(len(space.within_kinds)):
        kind = space.within_kinds[index]
        for c in range(classes if kind.per_class else 1):
            if kind.per_class:
                copies = np.int64(space.memory[layout.members_at + c, lane]) - 1
            else:  # One direction stands for the differences within all classes.
                copies = layout.neurons - classes
            if copies > 0:
                direction = directions[count]
                direction.is_vector, direction.copies = False, copies
                direction.factor_at = kind.factor_at + c
                direction.mantissa_at = kind.mantissa_at + c
                direction.power_at = kind.power_at + c
                space.memory[direction.mantissa_at, lane] = 1
                space.memory[direction.power_at, lane] = 0
                count += 1
    return count


@helper
def drop_collapsed(growth: Growth, space: Workspace, lane: int, count: int) -> int:
    """Take the collapsed differences within classes off the list, and return how many are left."""
    directions = growth.directions[lane]
    kept = 0
    for index in range(count):
        direction = directions[index]
        if direction.is_vector or space.memory[direction.mantissa_at, lane] != 0:
            directions[kept] = direction
            kept += 1
    return kept


@helper
def logarithm(growth: Growth, space: Workspace, lane: int, index: int) -> float:
    """The logarithm of a direction's growth so far, which is -inf if it has collapsed."""
    direction = growth.directions[lane, index]
    if direction.is_vector:
        mantissa = space.tangents[index, MANTISSA, lane]
        power = space.tangents[index, POWER, lane]
    else:
        mantissa = space.memory[direction.mantissa_at, lane]
        power = space.memory[direction.power_at, lane]
    if mantissa == 0:
        return -math.inf
    return math.log(mantissa) + math.log(2.0) * power


@helper
def note(growth: Growth, space: Workspace, lane: int, count: int, mark: int) -> None:
    """Write each direction's growth so far into the history."""
    for index in range(count):
        growth.history[lane, mark, index] = logarithm(growth, space, lane, index)


@helper
def any_undefined(growth: Growth, space: Workspace, lane: int, count: int) -> bool:
    """Whether a direction has met a derivative that does not exist.

    A vector then looks collapsed, but its exponent is NaN rather than -inf.
    """
    for index in range(count):
        direction = growth.directions[lane, index]
        if direction.is_vector:
            mantissa = space.tangents[index, MANTISSA, lane]
        else:
            mantissa = space.memory[direction.mantissa_at, lane]
        if math.isnan(mantissa):
            return True
    return False


@helper
def alive_within(growth: Growth, space: Workspace, lane: int, count: int) -> bool:
    """Whether any difference within a class has not collapsed."""
    for index in range(count):
        direction = growth.directions[lane, index]
        if not direction.is_vector and space.memory[direction.mantissa_at, lane] > 0:
            return True
    return False


@helper
def transverse(growth: Growth, space: Workspace, lane: int, count: int, classes: int) -> float:
    """The window's largest log growth of a difference within a class; NaN if all are single."""
    largest = -math.inf if classes < space.layout.neurons else math.nan
    for index in range(count):
        if not growth.directions[lane, index].is_vector:
            total = growth.history[lane, -1, index]
            if total > largest or math.isnan(total):
                largest = total
    return largest


@helper
def vectors_in_doubt(growth: Growth, space: Workspace, lane: int, count: int, least: float) -> int:
    """The tangent vectors to follow again, if a collapsed direction may outrank `least`; else 0.

    A direction that collapses beside a longer one may have a finite exponent, too small to
    resolve. All that is known of it is that it lies below the directions before it. The vectors to
    follow are those before the first that has collapsed, and one more.
    """
    # A difference within a class is beside a longer one only if each class has several vectors.
    several_within = space.layout.within_rows > space.layout.variables
    ceiling = math.inf  # the least growth of the vectors so far
    unbroken = 0  # how many vectors come before the first that has collapsed
    for index in range(count):
        total = growth.history[lane, -1, index]
        collapsed = total == -math.inf
        if not growth.directions[lane, index].is_vector:
            if collapsed and several_within:
                return unbroken + 1
        elif not collapsed:
            ceiling = min(ceiling, total)
            if unbroken == index:
                unbroken += 1
        elif index > 0 and least < ceiling:
            return unbroken + 1
    return 0


@helper
def write_leading(growth: Growth, lane: int, count: int, out: np.ndarray) -> float:
    """Fill out[mark, exponent] with the directions that have grown most by the last mark.

    It is left NaN if any direction's growth is. This uses up the directions' copies. Return the
    least finite total after the first, or infinity if there is none.
    """
    directions = growth.directions[lane]
    history = growth.history[lane]
    last = len(history) - 1
    least = math.inf
    for index in range(count):
        if math.isnan(history[last, index]):
            return least
    for exponent in range(out.shape[1]):
        best = -1  # It stays so if no direction is left.
        for index in range(count):
            leads = best < 0 or history[last, index] > history[last, best]
            if directions[index].copies > 0 and leads:
                best = index
        if best >= 0:
            directions[best].copies -= 1
        for mark in range(len(history)):
            out[mark, exponent] = history[mark, best] if best >= 0 else -math.inf
        if exponent > 0 and out[last, exponent] > -math.inf:
            least = out[last, exponent]
    return least
