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
from adnn.engine.jit import helper
from adnn.engine.sizes import SizeLog, scale_of
from adnn.engine.workspace import Workspace, entries, entries_before, first_cell

# A distance is the largest difference in any state variable, as a share of that variable's size.
RECURS = 1e-9
NEARLY_RECURS = 1e-5  # Close enough to be the true period of an orbit that is still converging.
NEVER = -1.0  # The tolerance that no state meets.
_NEGLIGIBLE = 1e-17  # A change by this share of a variable's earlier size prevents no skipping.

# The two anchors.
FIXED = np.int64(at.FIXED)  # stays at the start of the window or a lap, and finds periods that long
MOVING = np.int64(at.MOVING)  # follows the orbit, and finds cycles that are reached later

_NOTES = np.dtype(
    [
        ("time", np.int64),  # when the anchor was set; -1 for a MOVING one that has not been
        ("size", np.float64),  # of its whole state
    ]
)


class Anchors(NamedTuple):
    """Earlier states of each lane."""

    notes: np.ndarray  # (lane, anchor) of _NOTES
    state: np.ndarray  # (lane, anchor, entry)
    sizes: np.ndarray  # (lane, variable): those of the anchor that was set last


class AnchorComparison(NamedTuple):
    """How a state differs from an anchor. If it is not even near, both numbers are infinite."""

    gap: float  # the largest difference in any entry
    distance: float  # the largest as a share of its variable's scale
    settled: bool  # whether each variable RECURS by its largest size, or changes negligibly
    sharp: bool  # whether each RECURS even by its present size


def new_anchors(space: Workspace, state_entries: int) -> Anchors:
    lanes = space.memory.shape[1]
    variables = space.layout["variables"]
    return Anchors(
        notes=np.zeros((lanes, at.ANCHORS), _NOTES),
        state=np.empty((lanes, at.ANCHORS, state_entries)),
        sizes=np.empty((lanes, variables)),
    )


@helper
def set_anchor(
    anchors: Anchors, anchor: int, space: Workspace, lane: int, classes: int, time: int
) -> None:
    """Keep the present state, to compare later ones with."""
    layout = space.layout
    notes = anchors.notes[lane, anchor]
    notes.time, notes.size = time, 0.0
    for variable in range(layout.variables):
        cells = space.memory[first_cell(space, variable) :, lane]
        count = entries(space, variable, classes)
        kept = anchors.state[lane, anchor, entries_before(space, variable, classes) :]
        for c in range(count):
            kept[c] = cells[c]
        size = 0.0
        for c in range(count):
            size = abs(kept[c]) if abs(kept[c]) > size else size
        anchors.sizes[lane, variable] = size
        notes.size = max(notes.size, size)
    space.memory[at.SOUGHT + anchor, lane] = space.memory[at.STATE_SUM, lane]


@helper
def watch(
    anchors: Anchors, anchor: int, space: Workspace, lane: int, tolerance: float, size: float
) -> None:
    """Have the kernel raise an alarm whenever the state may be this near an anchor, or NEVER.

    The tolerance is a share of the anchor's size, or of `size` if that is larger. The sums of two
    states can differ by that much for each of their terms.
    """
    terms = entries_before(space, space.layout.declared, space.layout.neurons)
    size = max(anchors.notes[lane, anchor].size, size)
    space.memory[at.REACH + anchor, lane] = -1 if tolerance == NEVER else tolerance * terms * size


@helper
def compare(
    anchors: Anchors, anchor: int, space: Workspace, sizes: SizeLog, lane: int, status: Any
) -> AnchorComparison:
    layout = space.layout
    anchor_size = anchors.notes[lane, anchor].size
    gap = distance = 0.0
    settled = sharp = True
    for variable in range(layout.variables):
        scale = scale_of(sizes, lane, status.run, variable)
        near = NEARLY_RECURS * max(anchor_size, scale)
        own_gap = present_size = 0.0
        cells = space.memory[first_cell(space, variable) :, lane]
        kept = anchors.state[lane, anchor, entries_before(space, variable, status.classes) :]
        for c in range(entries(space, variable, status.classes)):
            value = cells[c]
            difference = abs(value - kept[c])
            if not difference <= near:
                return AnchorComparison(math.inf, math.inf, False, False)
            own_gap = max(own_gap, difference)
            present_size = max(present_size, abs(value))
        if own_gap > 0:
            gap = max(gap, own_gap)
            distance = max(distance, own_gap / scale)
        negligible = _NEGLIGIBLE * sizes.earlier[status.run, variable]
        if not own_gap <= max(RECURS * sizes.largest[lane, variable], negligible):
            settled = False
        if not own_gap <= RECURS * present_size:
            sharp = False
    return AnchorComparison(gap, distance, settled, sharp)
