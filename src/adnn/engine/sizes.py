"""How large each state variable is, and how its size changes through the window.

A variable's size at one step is the largest absolute value among its entries. Each is judged by
its own size, so that no result depends on the units of a model's variables.
"""

import math
from typing import NamedTuple

import numpy as np

from adnn.engine.jit import helper
from adnn.engine.workspace import Workspace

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
    earlier: np.ndarray  # (run, variable): the largest size seen in the first half of the run
    scale: np.ndarray  # (run, variable): `scale_of` at its end
    vanishing: np.ndarray  # (run, variable): whether it counts as recurring, though it does not
    largest: np.ndarray  # (lane, variable): in the window so far, or before it in the present lap
    blocks: np.ndarray  # (lane, block, variable): the largest size in each block of the window


@helper
def scale_of(sizes: SizeLog, lane: int, run: int, variable: int) -> float:
    """The size that a difference in this variable is compared with."""
    return max(sizes.largest[lane, variable], FADED * sizes.earlier[run, variable])


@helper
def begin(sizes: SizeLog, lane: int, in_window: bool) -> None:
    """Forget the lane's sizes, as a lap or the window begins."""
    for variable in range(sizes.largest.shape[1]):
        sizes.largest[lane, variable] = 0
        if in_window:
            for block in range(BLOCKS):
                sizes.blocks[lane, block, variable] = 0


@helper
def collect(sizes: SizeLog, space: Workspace, lane: int, run: int, time: int, block: int) -> None:
    """Take in the sizes that the kernel has noted up to `time`, in that block or before all."""
    for variable in range(space.layout.variables):
        size = space.memory[space.layout.sizes_at + variable, lane]
        sizes.largest[lane, variable] = max(sizes.largest[lane, variable], size)
        if time <= FIRST_STEPS:
            sizes.earlier[run, variable] = max(sizes.earlier[run, variable], size)
        if block >= 0:
            sizes.blocks[lane, block, variable] = max(sizes.blocks[lane, block, variable], size)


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
def steady_growth(sizes: SizeLog, lane: int, run: int) -> tuple[bool, bool]:
    """Whether a variable grows exponentially, and whether to far beyond all the earlier sizes."""
    earlier = _largest(sizes.earlier[run])
    grows = runs_away = False
    for variable in range(sizes.blocks.shape[2]):
        blocks = sizes.blocks[lane, :, variable]
        first, middle, last = blocks[_EARLY], blocks[_MIDDLE], blocks[_LATE]
        quickens = last - middle > 1.2 * (middle - first) > 0  # unlike a linear drift
        if quickens and _changes_steadily(blocks):
            grows = True
            runs_away = runs_away or last > _FAR_BEYOND * earlier
    return grows, runs_away


@helper
def vanishes(sizes: SizeLog, lane: int, variable: int) -> bool:
    """Whether a variable shrinks steadily, and toward zero rather than some other limit."""
    blocks = sizes.blocks[lane, :, variable]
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
    blocks = sizes.blocks[lane, :, variable]
    before = blocks[_MIDDLE] - blocks[_EARLY]
    after = blocks[_LATE] - blocks[_MIDDLE]
    largest = _largest(sizes.largest[lane])
    # On a torus, too, a size can creep so slowly from block to block, though its variable swings.
    tiny = blocks[_LATE] < FADED * largest
    slow = after < _ROUNDING * largest * (_SPACING * steps)
    return tiny and slow and abs(after - before) < 0.1 * before and _changes_steadily(blocks)
