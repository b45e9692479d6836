"""Finding the limit cycles of a flow, and whether they repel.

A run is on one if it keeps returning to an arc of its own orbit (`adnn.engine.returns`), at
intervals that repeat, for as long as its window. `find_limit_cycles` is the outline.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from adnn.engine.maxima import count_maxima
from adnn.engine.measurement import Measurement
from adnn.engine.packing import Prepared
from adnn.engine.projections import Projector
from adnn.engine.returns import KEPT, Returns, entry_scales, find_returns
from adnn.engine.signatures import flow_signatures
from adnn.engine.sizes import ONLY_ROUNDING
from adnn.measures.exponent_error import ERROR_BLOCKS, Estimate, even_marks
from adnn.measures.labels import DOUBLINGS

_SAME_INTERVAL = 2e-3  # the share by which two intervals of a cycle may differ
# The more passes a trip has, the more chances a torus has had to come near. So a cycle must last
# for as many trips as each has passes, or else for so many.
_ENOUGH_TRIPS = 64
_SHARES_OF_THE_WINDOW = (0.5, 0.4871, 0.4613)  # at its end, in which a driven run is searched
_MOST_RETURNS = KEPT // 3  # in one trip
_SAFETY = 10  # times a run's miss and its step's error, for what cannot be told from its cycle


class LimitCycles(NamedTuple):
    """For each run. One without a cycle has NaN, 0 or False."""

    trip: np.ndarray  # the steps that it takes, which are no whole number
    maxima: np.ndarray
    repels: np.ndarray
    # (run, 8), if the measure `attractor` is wanted
    signature: np.ndarray
    signature_error: np.ndarray


def find_limit_cycles(
    measurement: Measurement, tried: np.ndarray, step_error: np.ndarray
) -> LimitCycles:
    """Among the runs with the indices `tried`. `step_error` is that of each run's state."""
    count, window = len(step_error), measurement.window
    found = LimitCycles(
        np.full(count, np.nan),
        np.zeros(count, np.int64),
        np.zeros(count, bool),
        *np.full((2, count, 8), np.nan),
    )
    if len(tried) == 0:
        return found
    scale = entry_scales(window, tried)
    search = _after_window if measurement.inputs.equations.autonomous else _within_window
    prepared, trip, miss = search(measurement, tried, scale, step_error[tried])

    closed = np.flatnonzero(trip > 0)
    if len(closed) == 0:
        return found
    runs, on_cycle, trip = tried[closed], prepared.take(closed), trip[closed]
    # How far each run may be from its cycle, as a share of its size.
    distance = np.maximum(_SAFETY * (miss[closed] + step_error[runs]), ONLY_ROUNDING)
    found.trip[runs] = trip
    found.maxima[runs] = count_maxima(on_cycle, trip, distance[:, None] * scale[closed])
    found.repels[runs] = _repel(measurement, runs)
    if "attractor" in measurement.request.optional:
        # A variable that vanishes may be off by all that is left of it.
        sizes = np.where(window.vanishing[runs], 1 / distance[:, None], 1) * window.scale[runs]
        signatures = flow_signatures(on_cycle, trip, distance, sizes)
        found.signature[runs], found.signature_error[runs] = signatures
    return found


def _after_window(
    measurement: Measurement, tried: np.ndarray, scale: np.ndarray, step_error: np.ndarray
) -> tuple[Prepared, np.ndarray, np.ndarray]:
    """The runs in states on their cycles, their trips and their misses.

    One that nearly returns is still converging, and is tried again for twice as long.
    """
    prepared = measurement.window.at_end(tried).copy()
    trip, miss = np.full((2, len(tried)), np.nan)
    going = np.arange(len(tried))
    for doubling in range(DOUBLINGS):
        steps = measurement.request.steps * 2**doubling
        returns = find_returns(prepared.take(going), steps, scale[going], step_error[going])
        going, returns = going[returns.made > 1], returns.take(returns.made > 1)
        trip[going], miss[going] = _trips(returns, steps)
        going = going[np.isnan(trip[going])]
        if len(going) == 0:
            break
    return prepared, trip, miss


def _within_window(
    measurement: Measurement, tried: np.ndarray, scale: np.ndarray, step_error: np.ndarray
) -> tuple[Prepared, np.ndarray, np.ndarray]:
    """The same from the window's second half, since what drives a run may change after it.

    A driven orbit can cross itself. One that nearly returns is tried again with a later arc, in
    case the first lay on such a crossing.
    """
    request = measurement.request
    prepared = measurement.window.at_start(tried).copy()
    projector = Projector(prepared, np.arange(len(tried)))
    trip, miss = np.full((2, len(tried)), np.nan)
    going, left = np.arange(len(tried)), request.steps
    for share in _SHARES_OF_THE_WINDOW:
        steps = math.ceil(share * request.steps)
        for group in projector.groups(going, left - steps):
            projector.pass_steps(group, left - steps)
        returns = find_returns(prepared.take(going).copy(), steps, scale[going], step_error[going])
        going, returns = going[returns.made > 1], returns.take(returns.made > 1)
        trip[going], miss[going] = _trips(returns, steps)
        going, left = going[np.isnan(trip[going])], steps
        if len(going) == 0:
            break
    return prepared, trip, miss


def _trips(returns: Returns, steps: int) -> tuple[np.ndarray, np.ndarray]:
    """The steps of each run's trip and its last miss, or NaN if it is not shown to be on a cycle.

    A trip may have several returns, where its loops run together for a while. It has the fewest
    after which the intervals repeat.
    """
    count = returns.made[:, None]
    number = count - KEPT + np.arange(KEPT)  # of the latest returns, in their order

    def in_order(kept: np.ndarray) -> np.ndarray:
        return np.where(number >= 0, np.take_along_axis(kept, number % KEPT, axis=1), np.nan)

    time, miss, allowed = in_order(returns.time), in_order(returns.miss), in_order(returns.allowed)
    time[number == -1] = 0  # the arc itself
    intervals = np.diff(time)
    trip, last_miss = np.full((2, len(count)), np.nan)
    has_pattern = np.zeros(len(count), bool)
    for own in range(1, _MOST_RETURNS + 1):  # the returns in a trip
        differences = np.abs(intervals[:, own:] / intervals[:, :-own] - 1)
        repeats = (count[:, 0] >= 2 * own) & ~(differences > _SAME_INTERVAL).any(axis=1)
        runs = np.flatnonzero(repeats & ~has_pattern)
        has_pattern |= repeats
        trips = np.minimum(count[runs, 0], KEPT - 1) // own
        length = (time[runs, -1] - time[runs, -1 - trips * own]) / trips
        # The arc is taken a few steps after the start, or in a driven flow up to a trip later.
        lasts = time[runs, -1] + 2 * length > steps
        made = count[runs, 0] / own
        lasts &= made >= np.minimum(returns.passes[runs] / made, _ENOUGH_TRIPS)
        # Each of the latest trips has a return that closes it.
        closing = sliding_window_view(~(miss[runs] > allowed[runs]), own, axis=1)
        closes = np.all(closing.any(axis=2), axis=1)
        trip[runs] = np.where(lasts & closes, length, np.nan)
        last_miss[runs] = miss[runs, -own:].min(axis=1)
        if (has_pattern | (count[:, 0] < 2 * (own + 1))).all():  # No run can have a longer trip.
            break
    return trip, last_miss


def _repel(measurement: Measurement, runs: np.ndarray) -> np.ndarray:
    """Whether a tangent vector grows on each cycle. Along the orbit its length only swings.

    The multipliers of one trip would not do. Those of a long cycle are ill-conditioned, and a kink
    changes them from trip to trip.
    """
    window, equations = measurement.window, measurement.inputs.equations

    def grows(exponent: Estimate) -> np.ndarray:
        if not equations.smooth:  # The errors at kinks act like noise, and add a little growth.
            return exponent.sign > 0
        return (exponent.total > 0) & ~exponent.may_be_zero

    exponent = Estimate.of_window(window, runs)
    repels = grows(exponent)
    if not equations.autonomous:
        return repels & (exponent.last_block > 0)
    if repels.any():  # It may have grown on the way to the cycle.
        marks = even_marks(measurement.request.steps, ERROR_BLOCKS)
        repels[repels] = grows(Estimate.of_window(window.try_again(runs[repels], marks)))
    return repels
