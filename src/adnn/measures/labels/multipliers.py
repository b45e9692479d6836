"""What the dense Jacobian says of a cycle: whether it is one, and whether it repels."""

from collections.abc import Iterator

import numpy as np

from adnn.engine.graph_inputs import GraphInputs
from adnn.engine.recurrence import NEARLY_RECURS
from adnn.engine.stepper import Stepper

OUTSIDE = 1e-6  # A multiplier is outside the unit circle if its modulus exceeds 1 by this much.
# Newton's method is singular on a neutral cycle, so its matrix is shifted by this much for each
# step. A drift of up to 1e-11 per step then passes, such as a parameter's rounding causes.
_SHIFT = 1e-6
# Any rotation is that near to some fraction with a large denominator, so a longer cycle than this
# may drift only as much as one step may.
_LONGEST_DRIFTING = 2000
# A state that misses by this share of its scale is not within NEARLY_RECURS of a cycle, and is
# spared its Jacobian. A thousandfold stretch would be needed, for which no linear step holds.
_FAR = 1e3 * NEARLY_RECURS
_NUMBERS_AT_ONCE = 2**22


class Linearised:
    """Autonomous runs at given states (run, entry)."""

    def __init__(self, inputs: GraphInputs, states: np.ndarray) -> None:
        self._stepper = Stepper(inputs)
        self._states = states

    def after(self, steps: np.ndarray) -> np.ndarray:
        """(run, entry): how far each state moves in its number of steps."""
        moved, every = self._states.copy(), np.arange(len(steps))
        self._stepper.step(every, np.zeros_like(every), steps, moved)
        return moved - self._states

    def largest_multipliers(self, period: np.ndarray) -> np.ndarray:
        """Their moduli. One is infinite if the Jacobian overflows, or does not exist."""
        largest = np.full(len(period), np.inf)
        for runs, jacobians in self._jacobians(np.argsort(period, kind="stable"), period):
            largest[runs] = np.abs(np.linalg.eigvals(jacobians)).max(axis=1)
        return largest

    def newton_periods(self, period: np.ndarray, scale: np.ndarray) -> np.ndarray:
        """The period of the cycle that each state is converging to, or 0 if it is near none.

        A Newton step on the period-fold map estimates the way to the cycle, which must be tiny by
        each entry's `scale`. If the step for a divisor is no longer, it leads to the same cycle.
        """
        way = self._newton_steps(np.arange(len(period)), period, scale)
        found = np.where(way <= NEARLY_RECURS, period, 0)
        candidates = np.arange(1, period.max() // 2 + 1)
        divides_any = (np.unique(period)[:, None] % candidates == 0).any(axis=0)
        for divisor in candidates[divides_any]:
            runs = np.flatnonzero((found == period) & (period > divisor) & (period % divisor == 0))
            own_way = self._newton_steps(runs, np.full_like(period, divisor), scale)
            found[runs[own_way[runs] <= 2 * way[runs]]] = divisor
        return found

    def _newton_steps(self, chosen: np.ndarray, steps: np.ndarray, scale: np.ndarray) -> np.ndarray:
        """Each chosen run's largest entry of the step, as a share of its scale; else infinity."""
        lengths = np.full(len(steps), np.inf)
        misses = self.after(steps) if len(chosen) > 0 else self._states
        identity = np.eye(self._stepper.size)
        is_near = (np.abs(misses[chosen]) <= _FAR * scale[chosen]).all(axis=1)
        for runs, jacobians in self._jacobians(chosen[is_near], steps):
            shifts = _SHIFT * np.where(steps[runs] <= _LONGEST_DRIFTING, steps[runs], 1)
            matrices = (1 + shifts[:, None, None]) * identity - jacobians
            solvable = np.linalg.slogdet(matrices).sign != 0
            runs = runs[solvable]
            way = np.abs(np.linalg.solve(matrices[solvable], misses[runs, :, None])[..., 0])
            with np.errstate(divide="ignore", invalid="ignore"):
                lengths[runs] = np.where(way == 0, 0, way / scale[runs]).max(axis=1)
        return lengths

    def _jacobians(
        self, chosen: np.ndarray, steps: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The chosen runs whose Jacobian is finite, a few at a time, with those Jacobians."""
        at_once = max(1, _NUMBERS_AT_ONCE // self._stepper.size**2)
        for first in range(0, len(chosen), at_once):
            runs = chosen[first : first + at_once]
            times = np.zeros_like(runs)
            jacobians = self._stepper.jacobians(runs, times, steps[runs], self._states[runs])
            finite = np.isfinite(jacobians).all(axis=(1, 2))
            yield runs[finite], jacobians[finite]
