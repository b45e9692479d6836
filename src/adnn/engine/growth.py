"""Summing the growth of a lane's directions, and picking the leading exponents from it.

The directions are the tangent vectors over the classes, and the differences within each class.
A class of n neurons has n - 1 copies of each of those.
"""

import math
from typing import NamedTuple

import numpy as np

from adnn.engine.block import Block
from adnn.engine.jit import helper

_DIRECTION = np.dtype(
    [
        ("cell", np.int64),  # where a record has its factor
        ("copies", np.int64),
        # The growth since the window's start is exp(total) * product.
        ("product", np.float64),
        ("total", np.float64),
    ]
)


class Growth(NamedTuple):
    factors: np.ndarray  # as in Layout
    directions: np.ndarray  # (lane, direction) records
    history: np.ndarray  # (lane, mark, direction): the logarithm of the growth


def new_growth(block: Block, factors: np.ndarray, classes: int, marks: int) -> Growth:
    # A class that has differences within has two members or more.
    shared = min(classes, block.numbers["neurons"] // 2)
    most = len(block.tangents) + int(np.where(factors[:, 1], shared, 1).sum())
    lanes = block.memory.shape[1]
    return Growth(factors, np.zeros((lanes, most), _DIRECTION), np.empty((lanes, marks, most)))


@helper
def begin(growth: Growth, block: Block, lane: int, classes: int) -> int:
    """List a lane's directions with no growth so far, and return how many there are."""
    numbers, directions = block.numbers, growth.directions[lane]
    count = min(len(block.tangents), numbers.variables * classes)
    for vector in range(count):
        directions[vector].cell, directions[vector].copies = numbers.lengths + vector, 1
    for kind in range(len(growth.factors) if classes < numbers.neurons else 0):
        cell, per_class = growth.factors[kind, 0], growth.factors[kind, 1]
        for c in range(classes if per_class else 1):
            copies = int(block.memory[numbers.members + c, lane]) - 1
            if not per_class:
                copies = numbers.neurons - classes
            if copies > 0:
                directions[count].cell, directions[count].copies = cell + c, copies
                count += 1
    for index in range(count):
        directions[index].product, directions[index].total = 1.0, 0.0
    return count


@helper
def multiply(direction: np.void, factors: np.ndarray) -> None:
    """Take in the factors of some steps. A logarithm is taken only to stay within range."""
    product = direction["product"]
    for step in range(len(factors)):
        product *= factors[step]
        if not 1e-100 < product < 1e100:
            direction["total"] += math.log(product)
            product = 1.0
            if not direction["total"] > -math.inf:
                break
    direction["product"] = product


@helper
def logarithm(direction: np.void) -> float:
    return direction["total"] + math.log(direction["product"])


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
        directions[best].copies -= 1
        for mark in range(len(history)):
            out[mark, exponent] = history[mark, best]
