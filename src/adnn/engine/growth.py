"""Summing the growth of a lane's directions, and picking the leading exponents from it.

The directions are the tangent vectors over the classes, and the differences within each class.
A class of n neurons has n - 1 copies of each of those.
"""

import math
from typing import NamedTuple

import numpy as np

from adnn.compiler.llvm.memory_map import MANTISSA, POWER
from adnn.engine.jit import helper
from adnn.engine.workspace import Workspace

# Its factor's cell in a record; those of its growth so far in the memory, unless it is a tangent
# vector, which holds its own; and how many exponents it stands for.
_DIRECTION = np.dtype([(name, np.int64) for name in ("factor", "mantissa", "power", "copies")])


class Growth(NamedTuple):
    directions: np.ndarray  # (lane, direction) records, the tangent vectors first
    history: np.ndarray  # (lane, mark, direction): the logarithm of the growth


def new_growth(space: Workspace, classes: int, marks: int) -> Growth:
    # A class that has differences within has two members or more.
    shared = min(classes, space.numbers["neurons"] // 2)
    most = len(space.tangents) + int(np.where(space.kinds[:, 3], shared, 1).sum())
    lanes = space.memory.shape[1]
    return Growth(np.zeros((lanes, most), _DIRECTION), np.empty((lanes, marks, most)))


@helper
def begin(growth: Growth, space: Workspace, lane: int, classes: int) -> int:
    """List a lane's directions with no growth so far, and return how many there are."""
    numbers, directions, kinds = space.numbers, growth.directions[lane], space.kinds
    count = min(len(space.tangents), numbers.variables * classes)
    for vector in range(count):
        direction = directions[vector]
        direction.factor, direction.mantissa, direction.copies = numbers.lengths + vector, -1, 1
        space.tangents[vector, MANTISSA, lane], space.tangents[vector, POWER, lane] = 1, 0
    for kind in range(len(kinds) if classes < numbers.neurons else 0):
        for c in range(classes if kinds[kind, 3] else 1):
            copies = int(space.memory[numbers.members + c, lane]) - 1
            if not kinds[kind, 3]:
                copies = numbers.neurons - classes
            if copies > 0:
                direction = directions[count]
                direction.factor, direction.copies = kinds[kind, 0] + c, copies
                direction.mantissa, direction.power = kinds[kind, 1] + c, kinds[kind, 2] + c
                space.memory[direction.mantissa, lane], space.memory[direction.power, lane] = 1, 0
                count += 1
    return count


@helper
def drop_collapsed(growth: Growth, space: Workspace, lane: int, count: int) -> int:
    """Take the collapsed differences within classes off the list, and return how many are left."""
    directions, kept = growth.directions[lane], 0
    for index in range(count):
        if directions[index].mantissa < 0 or space.memory[directions[index].mantissa, lane] != 0:
            directions[kept], kept = directions[index], kept + 1
    return kept


@helper
def logarithm(growth: Growth, space: Workspace, lane: int, index: int) -> float:
    """Of a direction's growth so far."""
    direction = growth.directions[lane, index]
    if direction.mantissa < 0:
        mantissa, power = space.tangents[index, MANTISSA, lane], space.tangents[index, POWER, lane]
    else:
        mantissa, power = (
            space.memory[direction.mantissa, lane],
            space.memory[direction.power, lane],
        )
    if mantissa == 0:
        return -math.inf
    return math.log(mantissa) + math.log(2.0) * power


@helper
def any_undefined(growth: Growth, space: Workspace, lane: int, count: int) -> bool:
    """Whether a direction has met a derivative that does not exist."""
    for index in range(count):
        cell = growth.directions[lane, index].mantissa
        if math.isnan(
            space.memory[cell, lane] if cell >= 0 else space.tangents[index, MANTISSA, lane]
        ):
            return True
    return False


@helper
def alive_within(growth: Growth, space: Workspace, lane: int, count: int) -> bool:
    """Whether any difference within a class has not collapsed."""
    for index in range(count):
        cell = growth.directions[lane, index].mantissa
        if cell >= 0 and space.memory[cell, lane] > 0:
            return True
    return False


@helper
def transverse(growth: Growth, space: Workspace, lane: int, count: int, classes: int) -> float:
    """The window's largest log growth of a difference within a class; NaN if all are single."""
    largest = -math.inf if classes < space.numbers.neurons else math.nan
    for index in range(count):
        if growth.directions[lane, index].mantissa >= 0:
            total = growth.history[lane, -1, index]
            largest = total if total > largest or math.isnan(total) else largest
    return largest


@helper
def vectors_in_doubt(growth: Growth, space: Workspace, lane: int, count: int, least: float) -> int:
    """The tangent vectors to follow again, if a collapsed direction may outrank `least`; else 0.

    A direction that collapses beside a longer one may have a finite exponent, too small to
    resolve. All that is known of it is that it lies below the directions before it.
    """
    directions, totals = growth.directions[lane], growth.history[lane, -1]
    ceiling, vectors = math.inf, 0
    for index in range(count):
        is_vector, collapsed = directions[index].mantissa < 0, totals[index] == -math.inf
        if is_vector and not collapsed:
            ceiling = min(ceiling, totals[index])
            vectors += vectors == index
        elif (is_vector and collapsed and index > 0 and least < ceiling) or (
            not is_vector and collapsed and space.numbers.within_rows > space.numbers.variables
        ):
            return vectors + 1
    return 0


@helper
def write_leading(growth: Growth, lane: int, count: int, out: np.ndarray) -> float:
    """Fill out[mark, exponent], largest first by the last mark. It is left NaN if one is.

    Return the least finite total after the first, or infinity if there is none.
    """
    directions, history = growth.directions[lane], growth.history[lane]
    last, least = len(history) - 1, math.inf
    for index in range(count):
        if math.isnan(history[last, index]):
            return least
    for exponent in range(out.shape[1]):
        best = -1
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
