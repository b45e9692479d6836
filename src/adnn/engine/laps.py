"""The log of one lap, and the growth that is read off it for the laps that are skipped.

`skipping.py` says when that may be done. The frames of the lap are kept in `frames.py`.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from adnn.engine.growth import Growth, logarithm
from adnn.engine.jit import helper
from adnn.engine.workspace import Workspace

SHORTEST_LAP = 8  # A shorter cycle is taken several times, so that the lanes stop less often.
SHORTEST_LAP_OF_A_FLOW = 256  # Its steps are small, and in a few its equilibrium hardly attracts.
_HEAD_START = 24  # steps in which new tangent vectors may find their directions
_STEADY_RATE = 2e-8  # The most by which the log growth per step may differ between two laps.
_LOG_NUMBERS = 2**21  # per lane; a cycle that needs a longer log is stepped through


class Laps(NamedTuple):
    # (phase, lane, direction): the growth in each step. So a short lap touches little of it.
    factors: np.ndarray
    tangents: np.ndarray  # (lane, entry): the unit vectors at the lap's start
    rates: np.ndarray  # (lane, direction): the log growth per step in the last whole lap
    observed: np.ndarray  # (lane, phase, observable)


def longest_lap(growth: Growth, classes: int, observables: int, horizon: int) -> int:
    """The most steps that the log needs to hold and may hold, in a run of `horizon` steps."""
    frame_words = classes // 64 + 1
    per_step = growth.directions.shape[1] + frame_words + max(1, observables)
    return min(horizon, _LOG_NUMBERS // per_step)


def new_laps(growth: Growth, steps: int, entries: int, observables: int) -> Laps:
    lanes, directions = growth.directions.shape
    return Laps(
        factors=np.empty((steps, lanes, directions)),
        tangents=np.zeros((lanes, entries)),
        rates=np.empty((lanes, directions)),
        observed=np.empty((lanes, steps, observables)),
    )


@helper
def next_lap_at(status: Any) -> int:
    """When a lane that is lapping begins its next lap, which is usually when this one ends.

    But new tangent vectors cannot repeat, so a long lap with them begins again after a head start.
    """
    has_new_vectors = status.lap_start == status.seeded_at
    if has_new_vectors and status.lap > _HEAD_START:
        return status.lap_start + _HEAD_START
    return status.lap_start + status.lap


@helper
def log_records(
    laps: Laps,
    growth: Growth,
    space: Workspace,
    lane: int,
    count: int,
    records: np.ndarray,
    first: int,
) -> None:
    """Copy these records' factors and observables into the log, from the phase `first` on."""
    directions = growth.directions[lane]
    for step in range(len(records)):
        record = records[step, :, lane]
        factors = laps.factors[first + step, lane]
        for index in range(count):
            factors[index] = record[directions[index].factor_at]
        for index in range(space.layout.observables):
            laps.observed[lane, first + step, index] = record[space.layout.observed_at + index]


@helper
def _log_growth(laps: Laps, lane: int, direction: int, phase: int, steps: int, lap: int) -> float:
    """The log growth in up to one lap's steps, from that phase on and round the lap's end."""
    factors = laps.factors[:, lane, direction]
    total, product = 0.0, 1.0
    for _ in range(steps):
        product *= factors[phase]
        if not 1e-100 < product < 1e100:  # Only then is the costly logarithm needed.
            if product == 0:
                return -math.inf
            total += math.log(product)
            product = 1.0
        phase = phase + 1 if phase + 1 < lap else 0
    return total + math.log(product)


@helper
def rates_repeat(
    laps: Laps, growth: Growth, space: Workspace, lane: int, count: int, lap: int
) -> bool:
    """Whether the vectors grew as in the lap before. Their rates are noted anew.

    A vector can seem settled while a part too small to notice still steers its length.
    """
    same = True
    for index in range(count):
        if not growth.directions[lane, index].is_vector and space.layout.within_rows == 0:
            break  # The remaining directions have no vector, so they repeat with the state.
        rate = -math.inf
        if logarithm(growth, space, lane, index) != -math.inf:
            rate = _log_growth(laps, lane, index, np.int64(0), lap, lap) / lap
        before = laps.rates[lane, index]
        if not (rate == before or abs(rate - before) < _STEADY_RATE):
            same = False
        laps.rates[lane, index] = rate
    return same


@helper
def extend_growth(
    laps: Laps,
    growth: Growth,
    space: Workspace,
    lane: int,
    count: int,
    lap: int,
    phase: int,
    done: int,
    marks: np.ndarray,
) -> float:
    """Fill the history at the marks after `done` steps of the window. The next step is `phase`.

    Return the largest log growth of any direction in one lap.
    """
    history = growth.history[lane]
    largest = -math.inf
    for index in range(count):
        so_far = logarithm(growth, space, lane, index) if done > 0 else 0.0
        collapsed = so_far == -math.inf
        per_lap = -math.inf if collapsed else _log_growth(laps, lane, index, phase, lap, lap)
        largest = max(largest, per_lap)
        known_rest, in_rest = 0, 0.0  # Marks mostly fall on the same phase.
        for mark in range(len(marks)):
            steps = marks[mark] - done
            if steps <= 0:
                continue
            if collapsed or (per_lap == -math.inf and steps >= lap):
                history[mark, index] = -math.inf
            else:
                whole_laps, rest = divmod(steps, lap)
                in_whole_laps = whole_laps * per_lap if whole_laps > 0 else 0.0  # not 0 * -inf
                if rest != known_rest:
                    known_rest, in_rest = rest, _log_growth(laps, lane, index, phase, rest, lap)
                history[mark, index] = so_far + in_whole_laps + in_rest
    return largest
