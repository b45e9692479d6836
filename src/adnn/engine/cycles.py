"""Measures that take another look at a run once its period is known."""

import math

import numpy as np

from adnn.compiler.llvm import memory_map as at
from adnn.engine import workspace
from adnn.engine.jit import bits, kernel
from adnn.engine.orbit import groups
from adnn.engine.packing import Prepared
from adnn.engine.projections import FEWEST, Projector
from adnn.engine.recurrence import NEARLY_RECURS, RECURS
from adnn.engine.sizes import FADED
from adnn.engine.workspace import Workspace, new_workspace

_SLOW, _SLOWEST = 1e-3, 1e-9  # The contraction per step assumed of unstable and neutral cycles.
_PHASES = 4  # of a cycle, at which the change per lap is taken
_STEPS_AT_ONCE = 2**14


def signatures(
    prepared: Prepared, period: np.ndarray, exponent: np.ndarray, earlier: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The signature (run, 8) of each cycle on which a run has ended, and its error; else NaN.

    It holds the mean and the deviation, over one period, of four projections. The means ignore
    the phase, and the deviations tell cycles apart that differ only in relative phases. The error
    is how far the run may still be from its cycle, by the change per lap and the largest exponent,
    plus the rounding that each variable's `earlier` size (run, variable) may have left in it.
    """
    packed, chosen = prepared.packed._replace(gives_output=False), np.flatnonzero(period)
    if not prepared.equations.autonomous:  # What drives it may change after the window.
        packed.runs["time"] -= 2 * period
    projector = Projector(prepared._replace(packed=packed), chosen)
    mean, deviation, change = found = np.full((3, len(period), len(projector.variables)), np.nan)
    chosen = chosen[np.argsort(period[chosen], kind="stable")]
    octave = np.frexp(period[chosen])[1]  # Runs with like periods step together.
    for alike in np.split(chosen, 1 + np.flatnonzero(np.diff(octave))):
        for group in projector.groups(alike, int(period[alike].max(initial=0)) + _PHASES):
            values = projector.record(group, int(period[group[-1]]) + _PHASES)
            _summarise_laps(values, group, period, found)
    # An unstable cycle is reached along directions of which the exponent tells nothing.
    rate = np.where(exponent < 0, -exponent, np.minimum(exponent, _SLOW))
    contraction = -np.expm1(-np.maximum(rate, _SLOWEST) * np.maximum(period, 1))
    error = 10 * change / contraction[:, None] + RECURS * FADED * earlier[:, projector.variables]

    def folded(values: np.ndarray) -> np.ndarray:
        return np.stack([values[:, index::FEWEST].sum(axis=1) for index in range(FEWEST)], axis=1)

    return np.hstack([folded(mean), folded(deviation)]), np.tile(folded(error), 2)


@kernel
def _summarise_laps(
    values: np.ndarray, group: np.ndarray, period: np.ndarray, found: np.ndarray
) -> None:
    """Each projection's mean and deviation over the first lap, and its change in the second."""
    for index, run in enumerate(group):
        for projection in range(values.shape[2]):
            series, lap = values[index, :, projection], period[run]
            shifted = squares = change = 0.0
            for time in range(lap):
                shifted += (series[time] - series[0]) / lap
            mean = series[0] + shifted
            for time in range(lap):
                squares += (series[time] - mean) * (series[time] - mean)
            for time in range(min(lap, _PHASES)):
                change = max(change, abs(series[time + lap] - series[time]))
            found[0, run, projection], found[1, run, projection] = mean, math.sqrt(squares / lap)
            found[2, run, projection] = change


def state_transients(
    prepared: Prepared, period: np.ndarray, horizon: int, scale: np.ndarray
) -> np.ndarray:
    """For runs taken from their start: the first step from which the state nearly repeats."""
    projector, lengths = Projector(prepared, np.arange(len(period))), np.ones(len(period))
    for length in np.unique(period):
        at_once = min(horizon, max(length, _STEPS_AT_ONCE))
        for group in projector.groups(np.flatnonzero(period == length), at_once):
            near = NEARLY_RECURS * scale[group][:, None, projector.variables]
            values = projector.record(group, length)[:, 1:]
            for done in range(length, horizon, at_once):
                following = projector.record(group, min(at_once, horizon - done))[:, 1:]
                values = np.concatenate([values[:, -length:], following], axis=1)
                unlike = (np.abs(values[:, length:] - values[:, :-length]) > near).any(axis=2)
                after = done - length + 1 + unlike.shape[1] - unlike[:, ::-1].argmax(axis=1)
                lengths[group] = np.where(unlike.any(axis=1), after, lengths[group])
    return lengths


def output_transients(prepared: Prepared, period: np.ndarray, horizon: int) -> np.ndarray:
    """For runs taken from their start: the first step from which the frames repeat."""
    every = np.arange(len(period))
    space, lengths = new_workspace(prepared, 0, every), np.ones(len(period))
    for group in groups(prepared, space, every):
        words = -(-space.settings[at.WIDTH] // 64)
        past = np.empty((len(group), period[group].max(), words), np.int64)
        for done in range(0, horizon, space.steps_per_call):
            stop = min(horizon, done + space.steps_per_call)
            _compare_frames(space, group, period, done, stop, past, lengths)
    return lengths


@kernel
def _compare_frames(
    space: Workspace,
    group: np.ndarray,
    period: np.ndarray,
    time: int,
    stop: int,
    past: np.ndarray,
    lengths: np.ndarray,
) -> None:
    """Compare each output with the one a period earlier, which `past` keeps in a ring."""
    while time < stop:
        steps = workspace.step(
            space, min(len(space.tape), stop - time), np.int64(at.FRAME), np.int64(0)
        )
        for lane in range(len(group)):
            run = group[lane]
            for step in range(steps):
                earlier = time + step - period[run]  # counted from 0
                slot = (time + step) % period[run]
                for word in range(past.shape[2]):
                    frame = bits(space.tape[step, at.FRAME_CELLS + word, lane])
                    if earlier >= 0 and frame != past[lane, slot, word]:
                        lengths[run] = earlier + 2
                    past[lane, slot, word] = frame
        time += steps
