"""Whether a flow's step is fine enough, and which would be if it is not."""

from decimal import ROUND_DOWN, Context
from typing import NamedTuple

import numpy as np

from adnn.engine.escapes import BLOCK, find_escapes
from adnn.engine.graph_inputs import GraphInputs
from adnn.engine.packing import parts, prepare, states_of
from adnn.engine.runs import COARSE, Runs
from adnn.engine.step_errors import StepErrors, step_errors
from adnn.engine.window import Window

_FEWEST_STEPS = 128  # In fewer, a variable that starts at 0 would not show its size.
_FINER = 64  # parts of a step, with which a blow-up is confirmed
_TRIAL_STEPS = 2**17  # A finer step is tried for so many, or twice the run's own.


class StepCheck(NamedTuple):
    """For each run."""

    error: np.ndarray  # NaN if it truly diverges, and infinite if only its step has made it
    of_state: np.ndarray  # the error of the state alone
    sufficient_dt: np.ndarray  # NaN unless the step is too coarse, and 0 if none was found

    @property
    def too_coarse(self) -> np.ndarray:
        return self.error > COARSE


def check_step(
    inputs: GraphInputs, transient: int, steps: int, window: Window | None = None
) -> StepCheck:
    """Compare one step with two half steps, over the `steps` after the `transient`.

    A `window` that has measured these runs spares the transient.
    """
    steps = max(steps, _FEWEST_STEPS)
    errors = _errors(inputs, transient, steps, window)
    sufficient = np.full(len(inputs.runs), np.nan)
    coarse = np.flatnonzero(errors.larger > COARSE)
    if len(coarse) > 0:
        sufficient[coarse] = _sufficient_dt(inputs.take(coarse), transient + steps)
    return StepCheck(errors.larger, errors.state, sufficient)


def _errors(
    inputs: GraphInputs, transient: int, steps: int, window: Window | None = None
) -> StepErrors:
    """The state's error is NaN where a run truly diverges."""
    begun, passed = inputs, 0
    if window is not None:
        at_start = window.at_start(np.arange(len(inputs.runs)))
        begun, passed = inputs.restarted(states_of(at_start)), transient
    time = np.full(len(inputs.runs), inputs.runs.time - begun.runs.time + passed)
    errors = step_errors(begun, time, transient - passed, steps)
    if window is not None:
        errors.state[window.outcome["diverged"]] = np.inf
    diverged = np.flatnonzero(errors.state == np.inf)
    errors.state[diverged[~diverges_by_its_step(inputs.take(diverged), transient + steps)]] = np.nan
    return errors


def sufficient_dt(runs: Runs, transient: int, steps: int) -> np.ndarray:
    """`StepCheck.sufficient_dt`, for runs that are only recorded."""
    checks = (check_step(part, transient, steps) for _, part in parts(runs))
    return np.concatenate([check.sufficient_dt for check in checks])


def diverges_by_its_step(inputs: GraphInputs, steps: int) -> np.ndarray:
    """Whether each run diverges within these steps, but may do so only because they are coarse.

    A true blow-up has a fine enough step shortly before, and from there comes about as soon with a
    far smaller one. From the start it need not, since chaos may come first.
    """
    by_step = np.zeros(len(inputs.runs), bool)
    if len(by_step) == 0:
        return by_step
    escapes = find_escapes(prepare(inputs), steps)
    chosen = np.flatnonzero(escapes.diverges)
    if len(chosen) > 0:
        before = inputs.take(chosen).restarted(escapes.state[chosen])
        time = inputs.runs.time + escapes.steps[chosen]
        error = step_errors(before, time, 0, 1).tangent
        finer = prepare(before.with_finer_step(_FINER))
        finer.packed.runs["time"] = _FINER * time
        comes_again = find_escapes(finer, 4 * BLOCK * _FINER).diverges
        # The error is infinite only for a run that is gone at once, as outside the flow's domain.
        is_coarse = (error > COARSE) & (error < np.inf)
        by_step[chosen] = is_coarse | ~comes_again
    return by_step


def _sufficient_dt(inputs: GraphInputs, steps: int) -> np.ndarray:
    """Halve the step until a trial from the start has half the error that is allowed.

    A trial has a limited number of steps, and counts only if it gets as far as the run did before
    it diverged. One that shows a true divergence will do too.
    """
    escapes = find_escapes(prepare(inputs), steps)
    least_steps = 2 * BLOCK + np.where(escapes.diverges, escapes.steps, 0)
    found = np.zeros(len(inputs.runs))
    going, pieces = np.arange(len(found)), 2
    longest = max(2 * steps, _TRIAL_STEPS)
    while len(going := going[least_steps[going] * pieces <= longest]) > 0:
        finer = inputs.take(going).with_finer_step(pieces)
        fails = _errors(finer, 0, min(steps * pieces, longest)).larger > COARSE / 2
        found[going[~fails]] = Context(2, ROUND_DOWN).create_decimal(repr(finer.runs.dt))
        going, pieces = going[fails], 2 * pieces
    return found
