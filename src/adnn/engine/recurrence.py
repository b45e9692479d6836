"""Whether a lane's state has come back to one of its two anchors.

To compare whole states at every step would be slow. So the kernel compares only their sums, and
raises an alarm when those are near (`watch`). Only then are the states compared (`compare`).

Each variable's difference is judged against one of its sizes, which `sizes.py` keeps:

- Its *present* size is that in this step.
- Its *largest* size is over the window so far, or before the window over the present lap.
- Its *earlier* size is the largest that was seen in the first half of the run.
- Its *scale* is its largest size, or a small share of its earlier one if it has died away.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from adnn.compiler.llvm import memory_map as at
from adnn.engine.jit import helper, larger
from adnn.engine.sizes import SizeLog, scale_of
from adnn.engine.workspace import Workspace, cells_of, entries_before

# A distance is the largest difference in any state variable, as a share of that variable's size.
RECURS = 1e-9
NEARLY_RECURS = 1e-5  # Close enough to be the true period of an orbit that is still converging.
NEVER = -1.0  # The tolerance that no state meets.
_NEGLIGIBLE = 1e-17  # A change by this share of a variable's earlier size prevents no skipping.

# The two anchors.
FIXED = np.int64(at.FIXED)  # stays at the start of the window or a lap, and finds periods that long
MOVING = np.int64(at.MOVING)  # follows the orbit, and finds cycles that are reached later


class Anchors(NamedTuple):
    """Earlier states of each lane."""

    time: np.ndarray  # (anchor, lane): when it was set; -1 for a MOVING one that has not been
    size: np.ndarray  # (anchor, lane): of its whole state
    state: np.ndarray  # (anchor, cell, lane)
    sizes: np.ndarray  # (variable, lane): those of the anchor that was set last


class AnchorComparison(NamedTuple):
    """How a state differs from an anchor. If it is not even near, both numbers are infinite."""

    gap: float  # the largest difference in any entry
    distance: float  # the largest as a share of its variable's scale
    settled: bool  # whether each variable RECURS by its largest size, or changes negligibly
    sharp: bool  # whether each RECURS even by its present size


def new_anchors(space: Workspace) -> Anchors:
    cells, lanes = space.trail.shape[1:]
    return Anchors(
        time=np.zeros((at.ANCHORS, lanes), np.int64),
        size=np.zeros((at.ANCHORS, lanes)),
        state=np.empty((at.ANCHORS, cells, lanes)),
        sizes=np.empty((space.layout["variables"], lanes)),
    )


@helper
def set_anchor(
    anchors: Anchors, anchor: int, space: Workspace, first: int, stop: int, status: Any
) -> None:
    """Keep the present states of a cohort's lanes, to compare later ones with."""
    state, kept = space.memory[space.layout.state_at :], anchors.state[anchor]
    for lane in range(first, stop):
        anchors.time[anchor, lane], anchors.size[anchor, lane] = status.time, 0.0
        space.memory[at.SOUGHT + anchor, lane] = space.memory[at.STATE_SUM, lane]
    for variable in range(space.layout.variables):
        cells, size = cells_of(space, variable, status.classes), anchors.sizes[variable]
        for lane in range(first, stop):
            largest = 0.0
            for cell in cells:
                kept[cell, lane] = state[cell, lane]
                largest = larger(abs(state[cell, lane]), largest)
            size[lane] = largest
            anchors.size[anchor, lane] = larger(largest, anchors.size[anchor, lane])


@helper
def watch(
    anchors: Anchors,
    anchor: int,
    space: Workspace,
    sizes: SizeLog,
    first: int,
    stop: int,
    tolerance: float,
    by_scales: bool,
) -> None:
    """Have the kernel raise an alarm whenever a state may be this near its anchor, or NEVER.

    The tolerance is a share of the anchor's size, or `by_scales` of any variable's scale that is
    larger. The sums of two states can differ by that much for each of their terms.
    """
    reach = space.memory[at.REACH + anchor]
    if tolerance == NEVER:
        for lane in range(first, stop):
            reach[lane] = NEVER
        return
    of_sum = tolerance * entries_before(space, space.layout.declared, space.layout.neurons)
    for lane in range(first, stop):
        reach[lane] = of_sum * anchors.size[anchor, lane]
    for variable in range(space.layout.variables if by_scales else 0):
        for lane in range(first, stop):
            reach[lane] = larger(of_sum * scale_of(sizes, lane, variable), reach[lane])


@helper
def compare(
    anchors: Anchors, anchor: int, space: Workspace, sizes: SizeLog, lane: int, status: Any
) -> AnchorComparison:
    layout = space.layout
    anchor_size = anchors.size[anchor, lane]
    gap = distance = 0.0
    settled = sharp = True
    for variable in range(layout.variables):
        scale = scale_of(sizes, lane, variable)
        near = NEARLY_RECURS * max(anchor_size, scale)
        own_gap = present_size = 0.0
        for cell in cells_of(space, variable, status.classes):
            value = space.memory[layout.state_at + cell, lane]
            difference = abs(value - anchors.state[anchor, cell, lane])
            if not difference <= near:
                return AnchorComparison(math.inf, math.inf, False, False)
            own_gap = max(own_gap, difference)
            present_size = max(present_size, abs(value))
        if own_gap > 0:
            gap = max(gap, own_gap)
            distance = max(distance, own_gap / scale)
        negligible = _NEGLIGIBLE * sizes.earlier[variable, lane]
        if not own_gap <= max(RECURS * sizes.largest[variable, lane], negligible):
            settled = False
        if not own_gap <= RECURS * present_size:
            sharp = False
    return AnchorComparison(gap, distance, settled, sharp)
