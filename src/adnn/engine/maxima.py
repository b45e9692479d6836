"""Counting the maxima in one trip round a flow's cycle, which is what its `period` says."""

import math
from typing import NamedTuple

import numpy as np

from adnn.engine import workspace
from adnn.engine.following import in_calls
from adnn.engine.jit import helper, kernel
from adnn.engine.packing import Packed, Prepared
from adnn.engine.stepping import state_places
from adnn.engine.workspace import FIRST_RECORD, NO_EXTRAS, ONE_STEP, Workspace, new_workspace

_RIPPLE = 1e-6  # A maximum stands out from both sides by this share of its entry's range.

_EXTENT = np.dtype([("least", np.float64), ("most", np.float64), ("least_at", np.int64)])
_COUNTER = np.dtype(
    [
        ("entry", np.int64),  # whose maxima are counted
        ("rising", np.bool_),
        ("turn", np.float64),  # its highest value in this rise, or its lowest in this fall
    ],
    align=True,
)


class _Trips(NamedTuple):
    steps: np.ndarray  # (run,): of one trip, rounded up
    cells: np.ndarray  # (run, entry): where each lies in the memory
    varies_from: np.ndarray  # (run, entry): the range from which it counts as varying
    extents: np.ndarray  # (lane, entry) of _EXTENT
    counters: np.ndarray  # (lane,) of _COUNTER


def count_maxima(prepared: Prepared, trip: np.ndarray, varies_from: np.ndarray) -> np.ndarray:
    """Those of the first entry that varies, for runs on cycles that take `trip` steps.

    A first trip finds that entry and its least value. The count goes from that value to its next
    occurrence, so that no maximum lies near either end. The pool stays as it is.
    """
    order = np.argsort(trip, kind="stable")
    space = new_workspace(prepared, 0, order)
    lanes = space.memory.shape[1]
    trips = _Trips(
        steps=np.ceil(trip).astype(np.int64),
        cells=space.layout["state_at"] + state_places(space, prepared.packed.label),
        varies_from=np.ascontiguousarray(varies_from),
        extents=np.empty((lanes, varies_from.shape[1]), _EXTENT),
        counters=np.empty(lanes, _COUNTER),
    )
    counts = np.zeros(len(trip), np.int64)
    for part in in_calls(space, order, 3 * trips.steps):
        _count(space, prepared.packed, part, trips, counts)
    return counts


@kernel
def _count(
    space: Workspace, packed: Packed, chosen: np.ndarray, trips: _Trips, counts: np.ndarray
) -> None:
    lanes = space.memory.shape[1]
    for first in range(0, len(chosen), lanes):
        group = chosen[first : first + lanes]
        longest = trips.steps[group[-1]]
        workspace.load_group(space, packed, group)
        _find_extents(space, group, longest, trips)
        for lane, run in enumerate(group):
            counter = trips.counters[lane]
            counter.entry = _first_that_varies(trips.extents[lane], trips.varies_from[run])
            counter.rising, counter.turn = True, -math.inf
        workspace.load_group(space, packed, group)
        for time in range(2 * longest):
            workspace.step(space, ONE_STEP, NO_EXTRAS, FIRST_RECORD)
            for lane, run in enumerate(group):
                begins = trips.extents[lane, trips.counters[lane].entry].least_at
                if begins <= time <= begins + trips.steps[run]:
                    counts[run] += _has_peaked(space, lane, run, trips)


@helper
def _find_extents(space: Workspace, group: np.ndarray, steps: int, trips: _Trips) -> None:
    for time in range(steps):
        workspace.step(space, ONE_STEP, NO_EXTRAS, FIRST_RECORD)
        for lane, run in enumerate(group):
            for entry in range(trips.cells.shape[1] if time < trips.steps[run] else 0):
                extent = trips.extents[lane, entry]
                value = space.memory[trips.cells[run, entry], lane]
                if time == 0 or value < extent.least:
                    extent.least, extent.least_at = value, time
                if time == 0 or value > extent.most:
                    extent.most = value


@helper
def _first_that_varies(extents: np.ndarray, varies_from: np.ndarray) -> int:
    """If none does clearly, it is the one that comes nearest."""
    best, best_ratio = 0, 0.0
    for entry in range(len(extents)):
        ratio = (extents[entry].most - extents[entry].least) / varies_from[entry]
        if ratio > 1:
            return entry
        if ratio > best_ratio:
            best, best_ratio = entry, ratio
    return best


@helper
def _has_peaked(space: Workspace, lane: int, run: int, trips: _Trips) -> bool:
    """Take in the present step, and say whether it shows that a rise has ended."""
    counter = trips.counters[lane]
    extent = trips.extents[lane, counter.entry]
    value = space.memory[trips.cells[run, counter.entry], lane]
    back = counter.turn - value if counter.rising else value - counter.turn
    turns = back > _RIPPLE * (extent.most - extent.least)
    if turns or back < 0:
        counter.turn = value
    if turns:
        counter.rising = not counter.rising
    return turns and not counter.rising
