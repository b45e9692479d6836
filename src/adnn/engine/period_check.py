"""Stepping through a window again, to find a period that the scheduler cannot propose.

That is so for a model that reads time or noise, where a state that comes back may not do so again,
and for a cycle that a vanishing variable has hidden. The states are followed by `projections.py`,
so that the whole window can be kept and compared with itself at every lag.
"""

import math

import numpy as np

from adnn.engine.jit import helper, kernel
from adnn.engine.packing import Prepared
from adnn.engine.projections import Projector
from adnn.engine.recurrence import NEARLY_RECURS, RECURS

_MOST_NUMBERS = 2**20  # per run. Of a longer window, only the end is kept.
_SHORTEST_PROOF = 32  # The last steps, in which the state must recur and not only nearly so.
_CONTRACTS = -1e-6  # The window's log growth, below which it is more than rounding.


def lasting_periods(
    prepared: Prepared,
    transient: int,
    steps: int,
    scale: np.ndarray,
    leading: np.ndarray,
) -> np.ndarray:
    """The periods with which runs, taken from their start, repeat up to the end of the window.

    The state must repeat through the window's second half, or from when it first reaches its last
    value if that is later. `scale` is each variable's (run, variable), and `leading` is a tangent
    vector's log growth over the window.
    """
    every = np.arange(len(scale))
    projector = Projector(prepared, every)
    periods = np.zeros(len(scale), np.int64)
    kept = min(steps, _MOST_NUMBERS // len(projector.variables))
    for group in projector.groups(every, transient + steps):
        projector.pass_steps(group, transient + steps - kept)
        values = projector.record(group, kept)
        scales = np.ascontiguousarray(scale[group][:, projector.variables])
        _find_periods(values, scales, group, leading * (kept / steps), periods)
    return periods


@kernel
def _find_periods(
    values: np.ndarray,
    scales: np.ndarray,
    group: np.ndarray,
    leading: np.ndarray,
    periods: np.ndarray,
) -> None:
    """Fill in each run's period from its projections, `values[index in group, time]`."""
    steps = values.shape[1] - 1
    for index in range(len(group)):
        run = group[index]
        series = values[index]
        scale = scales[index]
        arrival = np.int64(0)  # when the state first reaches its last value
        while arrival < steps and not _distance(series, scale, arrival, steps) <= RECURS:
            arrival += 1
        suspect = steps  # A step at which one lag has failed rules out most others at once.
        for lag in range(1, steps // 2 + 1):
            # From `first` on the state must nearly repeat, as an orbit does that is still
            # converging, and from `proof` on it must repeat.
            first = max(steps // 2 + 1, arrival + lag)
            proof = steps + 1 - max(lag, min(_SHORTEST_PROOF, steps // 2))
            if first > proof:
                break
            if suspect >= first and _misfit(series, scale, lag, suspect, suspect, NEARLY_RECURS):
                continue
            if _misfit(series, scale, lag, proof, steps, RECURS):
                continue
            failed = _misfit(series, scale, lag, first, proof, NEARLY_RECURS)
            if failed:
                suspect = failed
                continue
            # The state repeats with this lag. Its period is the least divisor that nearly does.
            distance = _distance(series, scale, steps - lag, steps)
            allowed = _allowed_miss(lag, distance, leading[run], steps)
            periods[run] = lag
            for period in range(1, lag):
                if lag % period == 0 and not _misfit(series, scale, period, proof, steps, allowed):
                    periods[run] = period
                    break
            break


@helper
def _allowed_miss(lag: int, distance: float, growth: float, steps: int) -> float:
    """How far the state may miss at a divisor of `lag`, and yet have that divisor as its period.

    An orbit that spirals in recurs first at a multiple of its period. It is then still about
    distance / (1 - contraction) from its cycle, which explains a miss of that size at a divisor.
    `growth` is a tangent vector's log growth over the window of `steps`.
    """
    if not growth < _CONTRACTS:
        return 0.0
    return min(NEARLY_RECURS, 10 * distance / -math.expm1(growth / steps * lag))


@helper
def _distance(series: np.ndarray, scale: np.ndarray, one: int, other: int) -> float:
    """The largest difference between two steps, as a share of its projection's scale."""
    distance = 0.0
    for index in range(len(scale)):
        difference = abs(series[one, index] - series[other, index])
        if difference > 0:
            distance = max(distance, difference / scale[index])
    return distance


@helper
def _misfit(
    series: np.ndarray, scale: np.ndarray, lag: int, first: int, last: int, tolerance: float
) -> int:
    """The latest step from `first` to `last` that is unlike the one `lag` before it, or 0."""
    for time in range(last, first - 1, -1):
        if _distance(series, scale, time - lag, time) > tolerance:
            return time
    return 0
