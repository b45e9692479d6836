"""How large each state variable is, and how its size changes through the window.

A variable's size at one step is the largest absolute value among its entries. Each is judged by
its own size, so that no result depends on the units of a model's variables.
"""

import math
from typing import NamedTuple

import numpy as np

from adnn.engine.jit import helper, larger

FIRST_STEPS = 4  # All of these count among the earlier sizes, and later steps only now and then.
BLOCKS = 10  # The window is cut into so many, to see how a size changes through it.
_EARLY, _MIDDLE, _LATE = 1, 5, 9  # three of them, evenly spaced
_SPACING = (_LATE - _MIDDLE) / BLOCKS  # as a share of the window
# A variable that has died away is judged as if it still had this share of its earlier size, since
# what remains of it is rounding.
FADED = 1e-4
# In a flow's checks, a variable counts as at least this share of the largest, lest it be rounding.
ONLY_ROUNDING = 1e-8
_NEAR_ZERO = 0.02  # A size vanishes if it heads for less than this share of its middle value.
_FAR_BEYOND = 100  # times the earlier sizes
_ROUNDING = 1e-15  # of the whole state's size, in one step


class SizeLog(NamedTuple):
    # (run, variable) each:
    of_past: np.ndarray  # its `earlier` sizes, while it has no lane
    scale: np.ndarray  # `scale_of` at its end
    vanishing: np.ndarray  # whether it counts as recurring, though it does not
    # These end with the lane, for SIMD's sake.
    earlier: np.ndarray  # (variable, lane): the largest size seen in the first half of the run
    largest: np.ndarray  # (variable, lane): in the window so far, or before it in the present lap
    blocks: np.ndarray  # (block, variable, lane): the largest size in each block of the window


@helper
def scale_of(sizes: SizeLog, lane: int, variable: int) -> float:
    """The size that a difference in this variable is compared with."""
    return larger(FADED * sizes.earlier[variable, lane], sizes.largest[variable, lane])


@helper
def begin(sizes: SizeLog, lane: int, in_window: bool) -> None:
    """Forget the lane's sizes, as a lap or the window begins."""
    for variable in range(sizes.largest.shape[0]):
        sizes.largest[variable, lane] = 0
        if in_window:
            for block in range(BLOCKS):
                sizes.blocks[block, variable, lane] = 0


@helper
def raise_to(sizes: np.ndarray, seen: np.ndarray, first: int, stop: int) -> None:
    """Raise these lanes' sizes (variable, lane) to those that have been seen."""
    for variable in range(len(sizes)):
        for lane in range(first, stop):
            sizes[variable, lane] = larger(seen[variable, lane], sizes[variable, lane])


@helper
def _largest(sizes: np.ndarray) -> float:
    largest = 0.0
    for size in sizes:
        largest = max(largest, size)
    return largest


@helper
def _changes_steadily(blocks: np.ndarray) -> bool:
    """Whether a size's logarithm moves one way, in each block by 1/4 of its mean move or more."""
    mean = math.log(blocks[-1] / blocks[0]) / (BLOCKS - 1)
    for block in range(1, BLOCKS):
        if not math.log(blocks[block] / blocks[block - 1]) / mean >= 0.25:
            return False
    return True


@helper
def steady_growth(sizes: SizeLog, lane: int) -> tuple[bool, bool]:
    """Whether a variable grows exponentially, and whether to far beyond all the earlier sizes."""
    earlier = _largest(sizes.earlier[:, lane])
    grows = runs_away = False
    for variable in range(sizes.blocks.shape[1]):
        blocks = sizes.blocks[:, variable, lane]
        first, middle, last = blocks[_EARLY], blocks[_MIDDLE], blocks[_LATE]
        quickens = last - middle > 1.2 * (middle - first) > 0  # unlike a linear drift
        if quickens and _changes_steadily(blocks):
            grows = True
            runs_away = runs_away or last > _FAR_BEYOND * earlier
    return grows, runs_away


@helper
def vanishes(sizes: SizeLog, lane: int, variable: int) -> bool:
    """Whether a variable shrinks steadily, and toward zero rather than some other limit."""
    blocks = sizes.blocks[:, variable, lane]
    first, middle, last = blocks[_EARLY], blocks[_MIDDLE], blocks[_LATE]
    if not last < middle < first:
        return False
    # Aitken's extrapolation gives the limit of a geometric approach.
    limit = last - (middle - last) * ((middle - last) / (first - 2 * middle + last))
    return abs(limit) < _NEAR_ZERO * middle and _changes_steadily(blocks)


@helper
def only_gathers_rounding(sizes: SizeLog, lane: int, variable: int, steps: int) -> bool:
    """Whether a tiny variable drifts evenly, and by less than the rounding of the largest one.

    So does y in a rotation of (1, 0) by pi, whose sine is not quite 0 in floating point.
    """
    blocks = sizes.blocks[:, variable, lane]
    before = blocks[_MIDDLE] - blocks[_EARLY]
    after = blocks[_LATE] - blocks[_MIDDLE]
    largest = _largest(sizes.largest[:, lane])
    # On a torus, too, a size can creep so slowly from block to block, though its variable swings.
    tiny = blocks[_LATE] < FADED * largest
    slow = after < _ROUNDING * largest * (_SPACING * steps)
    return tiny and slow and abs(after - before) < 0.1 * before and _changes_steadily(blocks)
