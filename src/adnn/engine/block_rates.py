"""How a vector's rate of growth varies between the blocks of a window."""

import math
from typing import NamedTuple

import numpy as np

from adnn.engine.jit import kernel


class BlockRates(NamedTuple):
    """Of each run's growth per step in its blocks."""

    mean: np.ndarray
    squares: np.ndarray  # the sum of the squared deviations from that
    least: np.ndarray


def block_rates(growth: np.ndarray, marks: np.ndarray) -> BlockRates:
    """From the log growth (run, mark) up to each mark. Columns beyond the marks are left out."""
    found = np.empty((len(BlockRates._fields), len(growth)))
    steps = np.diff(marks, prepend=0).astype(np.float64)
    _sum_up(np.ascontiguousarray(growth, np.float64), steps, np.empty_like(steps), found)
    return BlockRates(*found)


@kernel
def _sum_up(growth: np.ndarray, steps: np.ndarray, rates: np.ndarray, found: np.ndarray) -> None:
    for run in range(len(growth)):
        before = total = squares = 0.0
        least = math.inf
        for block in range(len(steps)):
            rates[block] = (growth[run, block] - before) / steps[block]
            before = growth[run, block]
            total += rates[block]
            least = rates[block] if rates[block] < least else least
        mean = total / len(steps)
        for rate in rates:
            squares += (rate - mean) * (rate - mean)
        found[0, run], found[1, run], found[2, run] = mean, squares, least
