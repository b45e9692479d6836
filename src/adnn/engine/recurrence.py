"""Periods: has a lane's state come back to where it was?"""

import math
from typing import Any, NamedTuple

import numpy as np

from adnn.compiler.llvm import memory_map as at
from adnn.engine.jit import helper
from adnn.engine.sizes import SizeLog, scale_of
from adnn.engine.workspace import Workspace

# A distance is the largest difference in any state variable, as a share of that variable's size.
RECURS = 1e-9
NEARLY_RECURS = 1e-5  # Close enough to be the true period of an orbit that is still converging.
# To skip ahead, every difference must also be within this share of the whole state's size.
ON_CYCLE = 1e-12
_NEGLIGIBLE = 1e-17  # A change by this share of a variable's earlier size prevents no skipping.
_CONTRACTS = -1e-6  # The window's log growth, below which it is more than rounding.

# FIXED stays at the start of the window or of a lap, and finds periods as long as that. MOVING
# follows the orbit, and finds cycles that are reached later.
FIXED, MOVING = np.int64(0), np.int64(1)
_NEAR_MISSES = 32
_ANCHOR = np.dtype(
    [
        ("time", np.int64),
        ("size", np.float64),  # of the whole state
        ("misses", np.int64),
        ("miss_lag", np.int64, _NEAR_MISSES),
        ("miss_distance", np.float64, _NEAR_MISSES),
    ]
)


class Anchors(NamedTuple):
    """Earlier states of each lane."""

    about: np.ndarray  # (lane, anchor) records
    state: np.ndarray  # (lane, anchor, variable, class)
    sizes: np.ndarray  # (lane, variable): those of the anchor that was dropped last


def new_anchors(space: Workspace, classes: int) -> Anchors:
    lanes, variables = space.memory.shape[1], space.numbers["variables"]
    return Anchors(
        about=np.zeros((lanes, 2), _ANCHOR),
        state=np.empty((lanes, 2, variables, classes)),
        sizes=np.empty((lanes, variables)),
    )


@helper
def drop(
    anchors: Anchors, anchor: int, space: Workspace, lane: int, classes: int, time: int
) -> None:
    """Keep the present state, to compare later ones with."""
    numbers, about = space.numbers, anchors.about[lane, anchor]
    about.time, about.size = time, 0.0
    for row in range(numbers.variables):
        column = space.memory[numbers.state + row * numbers.row :, lane]
        kept, size = anchors.state[lane, anchor, row], 0.0
        for c in range(classes):
            kept[c] = column[c]
        for c in range(classes):
            size = abs(kept[c]) if abs(kept[c]) > size else size
        anchors.sizes[lane, row], about.size = size, max(about.size, size)
    space.memory[at.SOUGHT + anchor, lane] = space.memory[at.SIGNATURE, lane]


@helper
def listen(
    anchors: Anchors, anchor: int, space: Workspace, lane: int, tolerance: float, size: float
) -> None:
    """Have the kernel stop when the state may be this near an anchor; never if it is negative.

    The tolerance is a share of the anchor's size, or of `size` if that is larger.
    """
    reach = tolerance * (space.numbers.neurons * space.numbers.declared)
    size = max(anchors.about[lane, anchor].size, size)
    space.memory[at.REACH + anchor, lane] = reach * size if tolerance >= 0 else -1


@helper
def compare(
    anchors: Anchors, anchor: int, space: Workspace, sizes: SizeLog, place: int, lane: Any
) -> tuple[float, float, bool, bool]:
    """The largest difference to an anchor and the distance, or infinity if it is not near.

    Then whether every variable has settled, and whether each recurs even at its present size.
    """
    numbers, whole = space.numbers, anchors.about[place, anchor].size
    gap, distance, settled, sharp = 0.0, 0.0, True, True
    for row in range(numbers.variables):
        scale, largest, present = scale_of(sizes, place, lane.run, row), 0.0, 0.0
        near = NEARLY_RECURS * max(whole, scale)
        for c in range(lane.classes):
            value = space.memory[numbers.state + row * numbers.row + c, place]
            difference = abs(value - anchors.state[place, anchor, row, c])
            if not difference <= near:
                return math.inf, math.inf, False, False
            largest, present = max(largest, difference), max(present, abs(value))
        if largest > 0:
            gap, distance = max(gap, largest), max(distance, largest / scale)
        negligible = _NEGLIGIBLE * sizes.earlier[lane.run, row]
        settled &= largest <= max(RECURS * sizes.largest[place, row], negligible)
        sharp &= largest <= RECURS * present
    return gap, distance, settled, sharp


@helper
def allowed_miss(lag: int, distance: float, growth: float, steps: int) -> float:
    """How far the state may miss at a divisor of `lag`, and yet have that divisor as its period.

    An orbit that spirals in recurs first at a multiple of its period. It is then still about
    distance / (1 - contraction) from its cycle, which explains a miss of that size at a divisor.
    `growth` is a tangent vector's over the window of `steps`.
    """
    if not growth < _CONTRACTS:
        return 0.0
    return min(NEARLY_RECURS, 10 * distance / -math.expm1(growth / steps * lag))


@helper
def least_period(about: np.void, lag: int, allowed: float) -> int:
    """The period behind a recurrence after `lag` steps, which may be a divisor of it."""
    for miss in range(about["misses"]):
        divisor = about["miss_lag"][miss]
        if lag % divisor == 0 and about["miss_distance"][miss] <= allowed:
            return divisor
    return lag


@helper
def note_miss(about: np.void, lag: int, distance: float) -> None:
    miss = about["misses"]
    if miss < _NEAR_MISSES:
        about["miss_lag"][miss], about["miss_distance"][miss] = lag, distance
        about["misses"] = miss + 1
