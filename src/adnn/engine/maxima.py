"""Counting the maxima in one trip round a flow's cycle, which is what its `period` says."""

import math
from typing import Any, NamedTuple

import numpy as np

from adnn.engine import interpolation, workspace
from adnn.engine.interpolation import BEFORE, SAMPLES
from adnn.engine.jit import helper, kernel, larger
from adnn.engine.numba_internals import refer_to
from adnn.engine.packing import Packed, Prepared
from adnn.engine.stepping import in_calls, state_places
from adnn.engine.workspace import Workspace, new_workspace

_RIPPLE = 1e-6  # A maximum stands out from both sides by this share of its entry's range.
# The values that are interpolated in each step. The steps alone would show a narrow maximum in some
# trips only. Interpolation across a kink would add ripples of its own.
_PER_STEP = 16
_DELAY = SAMPLES - 1 - BEFORE  # from the step that is interpolated to the latest sample

_EXTENT = np.dtype([("least", np.float64), ("most", np.float64), ("least_at", np.int64)])
_COUNTER = np.dtype(
    [
        ("entry", np.int64),  # whose maxima are counted
        ("rising", np.bool_),
        ("turn", np.float64),  # its highest value in this rise, or its lowest in this fall
        ("latest", np.float64, SAMPLES),  # its values at the latest steps
    ],
    align=True,
)


class _Trips(NamedTuple):
    steps: np.ndarray  # (run,): of one trip, rounded up
    weights: np.ndarray  # (sample, position): as `interpolation.weights` gives them
    within_step: np.ndarray  # (position,): room for the values there
    cells: np.ndarray  # (run, entry): where each lies in a state of the trail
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
    per_step = _PER_STEP if prepared.equations.smooth else 1
    trips = _Trips(
        steps=np.ceil(trip).astype(np.int64),
        weights=interpolation.weights(BEFORE + np.arange(per_step) / per_step),
        within_step=np.empty(per_step),
        cells=state_places(space, prepared.packed.label),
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
    given: Workspace,
    given_packed: Packed,
    chosen: np.ndarray,
    given_trips: _Trips,
    counts: np.ndarray,
) -> None:
    space, packed, trips = refer_to(given), refer_to(given_packed), refer_to(given_trips)
    lanes = space.memory.shape[1]
    for first in range(0, len(chosen), lanes):
        group = chosen[first : first + lanes]
        longest = trips.steps[group[-1]]
        workspace.load_group(space, packed, group)
        _find_extents(space, group, longest, trips)
        for lane, run in enumerate(group):
            counter = trips.counters[lane]
            counter.entry = _first_that_varies(trips.extents[lane], trips.varies_from[run])
            counter.rising, counter.turn = False, math.inf
        workspace.load_group(space, packed, group)
        done = 0
        while done < 2 * longest + SAMPLES:
            steps = workspace.lay_trail(space, 2 * longest + SAMPLES - done)
            for lane, run in enumerate(group):
                counter = trips.counters[lane]
                values = space.trail[:steps, trips.cells[run, counter.entry], lane]
                extent = trips.extents[lane, counter.entry]
                begins = max(extent.least_at, BEFORE) + _DELAY - done  # the count, in this trail
                stop = min(steps, begins + trips.steps[run])
                counts[run] += _peaks_in_trail(counter, extent, values, begins, stop, trips)
            done += steps


@helper
def _find_extents(space: Workspace, group: np.ndarray, longest: int, trips: _Trips) -> None:
    done = 0
    while done < longest:
        steps = workspace.lay_trail(space, longest - done)
        for lane, run in enumerate(group):
            for entry, cell in enumerate(trips.cells[run]):
                extent, values = trips.extents[lane, entry], space.trail[:, cell, lane]
                if done == 0:
                    extent.least, extent.most, extent.least_at = values[0], values[0], 0
                least, most, least_at = extent.least, extent.most, extent.least_at
                for step in range(min(steps, trips.steps[run] - done)):
                    value = values[step]
                    if value < least:
                        least, least_at = value, done + step
                    most = larger(value, most)
                extent.least, extent.most, extent.least_at = least, most, least_at
        done += steps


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
def _peaks_in_trail(
    counter: Any, extent: Any, values: np.ndarray, begins: int, stop: int, trips: _Trips
) -> int:
    """How many rises are seen to have ended, at the steps from `begins` to `stop`."""
    ripple, peaks = _RIPPLE * (extent.most - extent.least), 0
    kept, within = counter.latest, trips.within_step
    latest = kept[0], kept[1], kept[2], kept[3], kept[4], kept[5]  # A tuple stays in registers.
    for step in range(max(0, begins - SAMPLES), stop):
        latest = latest[1], latest[2], latest[3], latest[4], latest[5], values[step]
        if step < begins:
            continue
        if len(within) == 1 or _moves_one_way(latest):
            peaks += _ends_a_rise(counter, latest[BEFORE], ripple)
            continue
        for position in range(len(within)):
            within[position] = 0
        for index in range(SAMPLES):
            change = latest[index] - latest[BEFORE]  # So a large mean costs no digits.
            for position in range(len(within)):
                within[position] += trips.weights[index, position] * change
        for change in within:
            peaks += _ends_a_rise(counter, latest[BEFORE] + change, ripple)
    for index in range(SAMPLES):
        kept[index] = latest[index]
    return peaks


@helper
def _ends_a_rise(counter: Any, value: float, ripple: float) -> bool:
    """Follow the entry to this value, and say whether it has now fallen from a maximum."""
    back = counter.turn - value if counter.rising else value - counter.turn
    if back > ripple:
        counter.rising, counter.turn = not counter.rising, value
        return not counter.rising
    if back < 0:
        counter.turn = value
    return False


@helper
def _moves_one_way(samples: tuple[float, ...]) -> bool:
    """Whether their steps are so alike that the polynomial cannot turn in the middle one."""
    middle = samples[BEFORE + 1] - samples[BEFORE]
    alike = True
    for index in range(SAMPLES - 1):
        alike &= abs(samples[index + 1] - samples[index] - middle) < abs(middle)
    return alike
