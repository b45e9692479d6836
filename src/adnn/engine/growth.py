"""Summing the growth of a lane's directions, and picking the leading exponents from it.

The directions are the tangent vectors over the classes, and the differences within each class.
A class of n neurons has n - 1 copies of each of those.
"""

import math
from typing import NamedTuple

import numpy as np

from adnn.compiler.layout import MANTISSA, POWER
from adnn.engine.block import Block
from adnn.engine.jit import helper

# Its factor's cell in a record; those of its growth so far in the memory, unless it is a tangent
# vector, which holds its own; and how many exponents it stands for.
_DIRECTION = np.dtype([(name, np.int64) for name in ("factor", "mantissa", "power", "copies")])


class Growth(NamedTuple):
    directions: np.ndarray  # (lane, direction) records, the tangent vectors first
    history: np.ndarray  # (lane, mark, direction): the logarithm of the growth


def new_growth(block: Block, classes: int, marks: int) -> Growth:
    # A class that has differences within has two members or more.
    shared = min(classes, block.numbers["neurons"] // 2)
    most = len(block.tangents) + int(np.where(block.kinds[:, 3], shared, 1).sum())
    lanes = block.memory.shape[1]
    return Growth(np.zeros((lanes, most), _DIRECTION), np.empty((lanes, marks, most)))


@helper
def begin(growth: Growth, block: Block, lane: int, classes: int) -> int:
    """List a lane's directions with no growth so far, and return how many there are."""
    numbers, directions, kinds = block.numbers, growth.directions[lane], block.kinds
    count = min(len(block.tangents), numbers.variables * classes)
    for vector in range(count):
        direction = directions[vector]
        direction.factor, direction.mantissa, direction.copies = numbers.lengths + vector, -1, 1
        block.tangents[vector, MANTISSA, lane], block.tangents[vector, POWER, lane] = 1, 0
    for kind in range(len(kinds) if classes < numbers.neurons else 0):
        for c in range(classes if kinds[kind, 3] else 1):
            copies = int(block.memory[numbers.members + c, lane]) - 1
            if not kinds[kind, 3]:
                copies = numbers.neurons - classes
            if copies > 0:
                direction = directions[count]
                direction.factor, direction.copies = kinds[kind, 0] + c, copies
                direction.mantissa, direction.power = kinds[kind, 1] + c, kinds[kind, 2] + c
                block.memory[direction.mantissa, lane], block.memory[direction.power, lane] = 1, 0
                count += 1
    return count


@helper
def drop_collapsed(growth: Growth, block: Block, lane: int, count: int) -> int:
    """Take the collapsed differences within classes off the list, and return how many are left."""
    directions, kept = growth.directions[lane], 0
    for index in range(count):
        if directions[index].mantissa < 0 or block.memory[directions[index].mantissa, lane] != 0:
            directions[kept], kept = directions[index], kept + 1
    return kept


@helper
def logarithm(growth: Growth, block: Block, lane: int, index: int) -> float:
    """Of a direction's growth so far."""
    direction = growth.directions[lane, index]
    if direction.mantissa < 0:
        mantissa, power = block.tangents[index, MANTISSA, lane], block.tangents[index, POWER, lane]
    else:
        mantissa, power = (
            block.memory[direction.mantissa, lane],
            block.memory[direction.power, lane],
        )
    if mantissa == 0:
        return -math.inf
    return math.log(mantissa) + math.log(2.0) * power


@helper
def alive_within(growth: Growth, block: Block, lane: int, count: int) -> bool:
    """Whether any difference within a class has not collapsed."""
    for index in range(count):
        cell = growth.directions[lane, index].mantissa
        if cell >= 0 and block.memory[cell, lane] > 0:
            return True
    return False


@helper
def write_leading(growth: Growth, lane: int, count: int, out: np.ndarray) -> None:
    """Fill out[mark, exponent], largest first by the last mark. It is left NaN if one is."""
    directions, history = growth.directions[lane], growth.history[lane]
    last = len(history) - 1
    for index in range(count):
        if math.isnan(history[last, index]):
            return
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
