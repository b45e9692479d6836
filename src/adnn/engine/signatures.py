"""The signature of a cycle: a few numbers by which runs that end on the same cycle are matched."""

import math
from typing import NamedTuple

import numpy as np

from adnn.engine.jit import helper, kernel
from adnn.engine.packing import Prepared
from adnn.engine.projections import FEWEST_PROJECTIONS, Projector
from adnn.engine.recurrence import RECURS
from adnn.engine.sizes import FADED

# The contraction per step that is assumed.
_SLOW = 1e-3  # at most, of an unstable cycle
_SLOWEST = 1e-9  # at least, as of a neutral one
_PHASES = 4  # of a cycle, at which the change in one period is taken
_FADE = 16  # The steps from the middle of a weight's rise to its end, where it is flat to rounding.
_STEPS_AT_ONCE = 2**13


class Signatures(NamedTuple):
    """Both are (run, 8): first for the means of four projections, and then for their deviations."""

    values: np.ndarray
    error: np.ndarray

    @staticmethod
    def unknown(runs: int) -> "Signatures":
        return Signatures(*np.full((2, runs, 2 * FEWEST_PROJECTIONS), np.nan))


def signatures(
    prepared: Prepared, period: np.ndarray, exponent: np.ndarray, earlier: np.ndarray
) -> Signatures:
    """The signature of the cycle on which each run has ended, and its error.

    It holds the mean and the deviation, over one period, of four projections. The means ignore
    the phase, and the deviations tell cycles apart that differ only in relative phases. The error
    is how far the run may still be from its cycle, by its change in one period and its exponent,
    plus the rounding that each variable's `earlier` size (run, variable) may have left in it.
    """
    every = np.arange(len(period))
    packed = prepared.packed._replace(gives_output=False)  # The runs go on from their last states.
    if not prepared.equations.autonomous:  # What drives it may change after the window.
        packed.runs["time"] -= 2 * period
    projector = Projector(prepared._replace(packed=packed), every)
    mean, deviation, change = np.empty((3, len(period), len(projector.variables)))
    for alike in _by_like_periods(every, period):
        for group in projector.groups(alike, int(period[alike].max()) + _PHASES):
            values = projector.record(group, int(period[group].max()) + _PHASES)
            _summarise_cycles(values, group, period, mean, deviation, change)

    # An unstable cycle is reached along directions of which the exponent tells nothing.
    rate = np.where(exponent < 0, -exponent, np.minimum(exponent, _SLOW))
    contraction = -np.expm1(-np.maximum(rate, _SLOWEST) * period)
    rounding = RECURS * FADED * earlier[:, projector.variables]
    error = 10 * change / contraction[:, None] + rounding
    return _of_projections(mean, deviation, error)


def flow_signatures(
    prepared: Prepared, trip: np.ndarray, distance: np.ndarray, scale: np.ndarray
) -> Signatures:
    """As `signatures`, for runs of a flow that are on limit cycles which take `trip` steps.

    That is no whole number, so the steps get weights that fade in and out, exactly one trip apart.
    A run may be `distance` from its cycle, as a share of each variable's `scale` (run, variable).
    """
    every = np.arange(len(trip))
    projector = Projector(prepared, every)
    first, shifted, squares = np.zeros((3, len(trip), len(projector.variables)))
    for alike in _by_like_periods(every, trip):
        steps = int(trip[alike].max()) + 2 * _FADE
        for group in projector.groups(alike, min(steps, _STEPS_AT_ONCE)):
            for done in range(0, steps, _STEPS_AT_ONCE):
                values = projector.record(group, min(_STEPS_AT_ONCE, steps - done))
                if done == 0:
                    first[group] = values[:, 0]
                _add_faded(values, group, done, trip, first, shifted, squares)
    deviation = np.sqrt(np.maximum(squares - shifted**2, 0))
    error = distance[:, None] * scale[:, projector.variables]
    return _of_projections(first + shifted, deviation, error)


def _by_like_periods(chosen: np.ndarray, period: np.ndarray) -> list[np.ndarray]:
    """The chosen runs in groups whose periods are within a factor of two, to step together."""
    chosen = chosen[np.argsort(period[chosen], kind="stable")]
    _, octave = np.frexp(period[chosen])
    return np.split(chosen, 1 + np.flatnonzero(np.diff(octave)))


def _of_projections(mean: np.ndarray, deviation: np.ndarray, error: np.ndarray) -> Signatures:
    return Signatures(np.hstack([_folded(mean), _folded(deviation)]), np.tile(_folded(error), 2))


def _folded(values: np.ndarray) -> np.ndarray:
    """From (run, projection) to (run, 4): the fifth projection is added to the first, and so on."""
    sums = [values[:, first::FEWEST_PROJECTIONS].sum(axis=1) for first in range(FEWEST_PROJECTIONS)]
    return np.stack(sums, axis=1)


@kernel
def _summarise_cycles(
    values: np.ndarray,
    group: np.ndarray,
    period: np.ndarray,
    means: np.ndarray,
    deviations: np.ndarray,
    changes: np.ndarray,
) -> None:
    """Each projection's mean and deviation over the first period, and its change in the second."""
    for index, run in enumerate(group):
        steps = period[run]
        for projection in range(values.shape[2]):
            series = values[index, :, projection]
            shifted = squares = change = 0.0
            for time in range(steps):
                shifted += (series[time] - series[0]) / steps
            mean = series[0] + shifted
            for time in range(steps):
                squares += (series[time] - mean) * (series[time] - mean)
            for time in range(min(steps, _PHASES)):
                change = max(change, abs(series[time + steps] - series[time]))
            means[run, projection] = mean
            deviations[run, projection] = math.sqrt(squares / steps)
            changes[run, projection] = change


@kernel
def _add_faded(
    values: np.ndarray,
    group: np.ndarray,
    done: int,
    trip: np.ndarray,
    first: np.ndarray,
    shifted: np.ndarray,
    squares: np.ndarray,
) -> None:
    """Add all but the last step of `values` to the weighted means about the `first` values."""
    for index, run in enumerate(group):
        for step in range(values.shape[1] - 1):
            time = float(done + step - _FADE)
            weight = (_risen(time) - _risen(time - trip[run])) / trip[run]
            for projection in range(values.shape[2]):
                value = values[index, step, projection] - first[run, projection]
                shifted[run, projection] += weight * value
                squares[run, projection] += weight * value * value


@helper
def _risen(time: float) -> float:
    """A smooth step from 0 to 1 at the time 0."""
    if abs(time) >= _FADE:
        return 1.0 if time > 0 else 0.0
    return (1 + math.erf(6 * time / _FADE)) / 2
