"""Starting each value of a carried diagram from the state in which the one before it ended."""

from dataclasses import replace

import numpy as np

from adnn.compiler.tracing.state import StateShapes
from adnn.engine.orbit import advance, outputs
from adnn.engine.runs import Runs

NUDGE = 1e-6  # the share of the way to its own initial state by which a carried state moves
_TRIED_STEPS = 16  # of a fresh run, which show whether a variable keeps to whole numbers


class Chain:
    """The state that some runs take from one value to the next.

    State variables are matched by name, since a longer delay adds some. Those start at 0.
    """

    def __init__(self, steps_per_value: int) -> None:
        self._steps_per_value = steps_per_value
        self._time = 0
        self._state: dict[str, np.ndarray] = {}  # (run, ...), in each variable's shape
        self._is_real: dict[str, np.ndarray] = {}  # (run,): whether it has ever had a fraction

    def keep(self, shapes: StateShapes, end: np.ndarray) -> None:
        """Take the state (run, entry) in which a value has ended."""
        self._state = shapes.split(end)
        self._time += self._steps_per_value

    def continued(self, fresh: Runs, shapes: StateShapes) -> Runs:
        """The next value's runs, which go on from the kept state after a nudge.

        A run that overflowed starts afresh, or it would blank the rest of its chain.
        """
        if not self._state:
            return fresh
        state = shapes.joined(self._state, (len(fresh),))
        overflowed = ~np.isfinite(state).all(axis=1)
        start = np.zeros_like(state)
        start[:, : fresh.start.shape[1]] = fresh.start
        # A start that gives its own x, such as a pattern, shows in the state only after a step.
        target = start if fresh.start_output is None else advance(fresh, 0, transient=1).end
        state = _nudged(state, target, shapes.per_entry(self._real_variables(fresh, shapes, state)))
        state[overflowed] = start[overflowed]
        runs = fresh.continued(state, self._time)
        if not overflowed.any() or fresh.start_output is None:
            return runs
        output = outputs(runs)
        output[overflowed] = fresh.take(overflowed).start_output
        return replace(runs, start_output=output)

    def _real_variables(self, fresh: Runs, shapes: StateShapes, state: np.ndarray) -> np.ndarray:
        """(run, variable): which are no spins or counts, and so can take a nudge.

        A variable that has died out is a whole number too, so the first steps of a fresh run are
        asked as well. Its start is not, since a spin may begin as any number.
        """
        never = np.zeros(len(fresh), bool)
        is_real = np.stack([self._is_real.get(name, never) for name in shapes], axis=1)
        is_real |= shapes.largest(_has_fraction(state))
        declared = len(fresh.model.state)
        if not is_real[:, :declared].all():
            tried = advance(fresh, min(_TRIED_STEPS, self._steps_per_value)).states
            for index, name in enumerate(fresh.model.state):
                is_real[:, index] |= _has_fraction(tried[name]).reshape(len(fresh), -1).any(axis=1)
        self._is_real = dict(zip(shapes, is_real.T, strict=True))
        return is_real


def _has_fraction(values: np.ndarray) -> np.ndarray:
    return np.isfinite(values) & (values != np.floor(values))


def _nudged(state: np.ndarray, target: np.ndarray, is_real: np.ndarray) -> np.ndarray:
    """The state, moved a little toward the target, so that it can leave a point that now repels.

    A random direction could leave the model's domain. All real variables of a run move by one share
    of the way, which keeps any interval and any sum that both ends have.
    """
    with np.errstate(invalid="ignore", over="ignore"):
        way = target - state
    moves = is_real & np.isfinite(way)
    way = np.where(moves, way, 0)
    # An angle that is never wrapped gets ever further from its start, but must not move further.
    size = np.abs(target).max(axis=1, keepdims=True, where=moves, initial=1)
    distance = np.abs(way).max(axis=1, keepdims=True)
    return state + NUDGE * (size / np.maximum(size, distance)) * way
