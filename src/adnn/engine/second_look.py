"""Stepping through a window again, for the few runs whose period or spectrum is left in doubt."""

import math

import numpy as np

from adnn.compiler.llvm import memory_map as at
from adnn.compiler.tracing.programs import UNRESOLVED
from adnn.engine import growth, tangents, workspace
from adnn.engine.growth import Growth, new_growth
from adnn.engine.jit import helper, kernel
from adnn.engine.orbit import groups, skip, take_steps
from adnn.engine.packing import Prepared
from adnn.engine.projections import Projector
from adnn.engine.recurrence import NEARLY_RECURS, RECURS, allowed_miss
from adnn.engine.workspace import Workspace, new_workspace

_LONGEST_LOOK = 2**20  # numbers per run. Of a longer window, only the end is looked at.
_SHORTEST_PROOF = 32  # steps
# The share of the longest vector's growth that a collapsed one is credited with: the share at
# which it collapses, and a margin for the steps in which its successor finds its direction.
_AT_MOST = 100 * math.sqrt(UNRESOLVED)


def lasting_periods(
    prepared: Prepared,
    transient: int,
    steps: int,
    scale: np.ndarray,
    leading: np.ndarray,
    throughout: np.ndarray,
) -> np.ndarray:
    """The periods with which runs, taken from their start, repeat up to the end of the window.

    The state must repeat through the window's second half, or from when it first reaches its last
    value if that is later; or through the whole window, where `throughout`. `scale` is each
    variable's (run, variable), and `leading` is a tangent vector's log growth over the window.
    """
    every = np.arange(len(scale))
    projector, periods = Projector(prepared, every), np.zeros(len(scale), np.int64)
    looked = min(steps, _LONGEST_LOOK // len(projector.variables))
    for group in projector.groups(every, transient + steps):
        projector.skip(group, transient + steps - looked)
        values = projector.record(group, looked)
        sizes = np.ascontiguousarray(scale[group][:, projector.variables])
        _find_periods(values, sizes, group, leading * (looked / steps), throughout, periods)
    return periods


@kernel
def _find_periods(
    values: np.ndarray,
    sizes: np.ndarray,
    group: np.ndarray,
    leading: np.ndarray,
    throughout: np.ndarray,
    periods: np.ndarray,
) -> None:
    steps = values.shape[1] - 1
    for index in range(len(group)):
        run, series, scale = group[index], values[index], sizes[index]
        arrival = np.int64(0)
        while arrival < steps and not _distance(series, scale, arrival, steps) <= RECURS:
            arrival += 1
        misfit = steps  # A step at which one lag has failed rules out most others at once.
        for lag in range(1, steps // 2 + 1):
            first = lag if throughout[run] else max(steps // 2 + 1, arrival + lag)
            # Before the last steps, an orbit that is still converging need only nearly repeat.
            last = steps + 1 - max(lag, min(_SHORTEST_PROOF, steps // 2))
            if first > last:
                break
            if misfit >= first and _misfit(series, scale, lag, misfit, misfit, NEARLY_RECURS):
                continue
            if _misfit(series, scale, lag, last, steps, RECURS):
                continue
            failed = _misfit(series, scale, lag, first, last, NEARLY_RECURS)
            if failed:
                misfit = failed
                continue
            distance = _distance(series, scale, steps - lag, steps)
            allowed, period = allowed_miss(lag, distance, leading[run], steps), np.int64(1)
            while period < lag and (
                lag % period or _misfit(series, scale, period, last, steps, allowed)
            ):
                period += 1
            periods[run] = period
            break


@helper
def _distance(series: np.ndarray, scale: np.ndarray, one: int, other: int) -> float:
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


def unresolved_bounds(
    prepared: Prepared, vectors: int, warm_up_at: int, transient: int, steps: int
) -> np.ndarray:
    """For runs taken from their start: the most that a direction which collapses may grow.

    That is the logarithm over the window, and -inf if none collapses. The direction is revived
    after each collapse, and credited there with the largest growth that could have gone unseen.
    """
    classes = prepared.packed.runs["classes"]
    every, bounds = np.arange(len(classes)), np.empty(len(classes))
    space = new_workspace(prepared, vectors, every)
    directions = new_growth(space, int(classes.max()), 2)
    totals, collapses = directions.history[:, 0], directions.history[:, 1]
    counts = np.zeros(len(totals), np.int64)
    for group in groups(prepared, space, every):
        space.settings[at.TANGENTS] = 0
        skip(space, warm_up_at)
        space.settings[at.TANGENTS], anew = vectors, True
        take_steps(space, 0, refresh=warm_up_at > 0)  # for the output's slopes
        for length in (transient - warm_up_at, steps):
            totals[:], collapses[:] = 0, 0
            for done in range(0, length, space.steps_per_call):
                some = min(space.steps_per_call, length - done)
                _sum_growth(space, directions, classes[group], counts, some, anew)
                anew = False
        bounds[group] = np.where(collapses > 0, totals, -np.inf).max(axis=1)[: len(group)]
    return bounds


@kernel
def _sum_growth(
    space: Workspace,
    summed: Growth,
    classes: np.ndarray,
    counts: np.ndarray,
    steps: int,
    anew: bool,
) -> None:
    """Add each direction's log growth to its first mark, and its collapses to the second."""
    for step in range(steps):
        for lane in range(len(classes)):
            tangents.seed(space, lane, classes[lane], anew and step == 0)
            if step == 0:
                counts[lane] = growth.begin(summed, space, lane, classes[lane])
        workspace.step(space, np.int64(1), np.int64(at.WITHIN | at.LAP), np.int64(0))
        for lane in range(len(classes)):
            directions, longest = summed.directions[lane], 0.0
            for index in range(counts[lane]):
                factor = space.tape[0, directions[index].factor, lane]
                longest = max(longest, factor)
                # Without vectors within classes, their factors are exact, and 0 means 0.
                exact = directions[index].mantissa >= 0 and space.numbers.within_rows == 0
                if factor == 0 and not exact:
                    factor = _AT_MOST * longest
                    summed.history[lane, 1, index] += 1
                summed.history[lane, 0, index] += math.log(factor)
