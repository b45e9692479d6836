"""Putting a reduced run's exponents together into the leading ones of the whole network."""

import numpy as np

from adnn.dynamics.block import ALPHA, GROUP, K_F, K_R, Block, take_growth
from adnn.dynamics.jit import helper


@helper
def collect_growth(
    block: Block, lane: int, classes: int, window: np.ndarray, lap: np.ndarray
) -> None:
    """Move the running products of a lane into two sums of logarithms."""
    tangents = len(block.eta) - 1
    for row in range(tangents + classes):
        lone = row >= tangents and block.members[row - tangents, lane] < 2
        growth = -np.inf if lone else take_growth(block, row, lane)
        window[row] += growth
        lap[row] += growth


@helper
def write_leading(
    block: Block,
    lane: int,
    classes: int,
    history: np.ndarray,
    marks: np.ndarray,
    left: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fill out[mark, exponent] from history[mark, row], largest first by the last mark.

    A class of n neurons adds n - 1 copies of its own exponent, and n - 1 of log k_f (minus
    infinity under a global neuron), for which the last row stands.
    """
    tangents = len(block.eta) - 1
    last = tangents + classes
    left[:tangents] = 1
    left[last] = 0
    for c in range(classes):
        left[tangents + c] = int(block.members[c, lane]) - 1
        left[last] += left[tangents + c]
    k_f = 0.0 if block.shared else abs(block.constants[K_F, lane])
    for mark in range(len(marks)):
        history[mark, last] = marks[mark] * np.log(k_f)
    for exponent in range(out.shape[1]):
        best = -1
        for row in range(last + 1):
            if left[row] > 0 and (best < 0 or history[-1, row] > history[-1, best]):
                best = row
        left[best] -= 1
        for mark in range(len(marks)):
            out[mark, exponent] = history[mark, best]


@helper
def escapes(block: Block, lane: int, classes: int) -> bool:
    """Whether the state has left the floating-point range, or is too far out ever to return."""
    k_f, k_r = abs(block.constants[K_F, lane]), abs(block.constants[K_R, lane])
    largest_feedback = 0.0
    if k_f > 1:
        for s in range(len(block.coupling)):
            total = largest = 0.0
            for c in range(classes):
                entry = abs(block.basis[s // GROUP, GROUP * c + s % GROUP, lane])
                total += block.members[c, lane] * entry
                largest = max(largest, entry)
            field = abs(block.coupling[s, lane]) * total + abs(block.offset[s, lane])
            largest_feedback += largest * field
    for c in range(classes):
        eta, xi = abs(block.eta[0, c, lane]), abs(block.xi[0, c, lane])
        if not eta + xi < np.inf:
            return True
        largest_input = abs(block.constants[ALPHA, lane]) + abs(block.drive[c, lane])
        runs_away = eta * (k_f - 1) > largest_feedback or xi * (k_r - 1) > largest_input
        if runs_away and (c == 0 or not block.shared):
            return True
    return False
