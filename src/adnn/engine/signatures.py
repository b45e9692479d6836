"""The signature of a cycle: a few numbers by which runs that end on the same cycle are matched."""

import math

import numpy as np

from adnn.engine.jit import kernel
from adnn.engine.packing import Prepared
from adnn.engine.projections import FEWEST_PROJECTIONS, Projector
from adnn.engine.recurrence import RECURS
from adnn.engine.sizes import FADED

# The contraction per step that is assumed.
_SLOW = 1e-3  # at most, of an unstable cycle
_SLOWEST = 1e-9  # at least, as of a neutral one
_PHASES = 4  # of a cycle, at which the change in one period is taken


def signatures(
    prepared: Prepared, period: np.ndarray, exponent: np.ndarray, earlier: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The signature (run, 8) of each cycle on which a run has ended, and its error; else NaN.

    It holds the mean and the deviation, over one period, of four projections. The means ignore
    the phase, and the deviations tell cycles apart that differ only in relative phases. The error
    is how far the run may still be from its cycle, by its change in one period and its exponent,
    plus the rounding that each variable's `earlier` size (run, variable) may have left in it.
    """
    chosen = np.flatnonzero(period)
    packed = prepared.packed._replace(gives_output=False)  # The runs go on from their last states.
    if not prepared.equations.autonomous:  # What drives it may change after the window.
        packed.runs["time"] -= 2 * period
    projector = Projector(prepared._replace(packed=packed), chosen)
    mean, deviation, change = np.full((3, len(period), len(projector.variables)), np.nan)
    for alike in _by_like_periods(chosen, period):
        for group in projector.groups(alike, int(period[alike].max(initial=0)) + _PHASES):
            values = projector.record(group, int(period[group].max()) + _PHASES)
            _summarise_cycles(values, group, period, mean, deviation, change)

    # An unstable cycle is reached along directions of which the exponent tells nothing.
    rate = np.where(exponent < 0, -exponent, np.minimum(exponent, _SLOW))
    contraction = -np.expm1(-np.maximum(rate, _SLOWEST) * np.maximum(period, 1))
    rounding = RECURS * FADED * earlier[:, projector.variables]
    error = 10 * change / contraction[:, None] + rounding
    return np.hstack([_folded(mean), _folded(deviation)]), np.tile(_folded(error), 2)


def _by_like_periods(chosen: np.ndarray, period: np.ndarray) -> list[np.ndarray]:
    """The chosen runs in groups whose periods are within a factor of two, to step together."""
    chosen = chosen[np.argsort(period[chosen], kind="stable")]
    _, octave = np.frexp(period[chosen])
    return np.split(chosen, 1 + np.flatnonzero(np.diff(octave)))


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
