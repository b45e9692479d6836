"""Checking the periods that the fast pass proposes, and whether their cycles repel.

`_Cycles.check` is the outline. A run whose laps the engine has skipped before the window, as most
periodic runs' are, needs none of its steps.
"""

import numpy as np

from adnn.engine.following import LEFT, UNDER_WAY, follow_laps, least_periods
from adnn.engine.measurement import Measurement
from adnn.engine.packing import states_of
from adnn.engine.recurrence import NEARLY_RECURS, RECURS
from adnn.measures.exponent_error import ERROR_BLOCKS, Estimate, even_marks
from adnn.measures.labels import DOUBLINGS
from adnn.measures.labels.multipliers import OUTSIDE, Linearised

_ROUNDING = 1e-13  # A state that is back to within this share of its scale has converged.
_NUDGE = 1e-12  # of a step
# The numbers of a state. Up to the first size, multipliers cost less than a further window.
_SMALL = 16
_LARGEST = 512  # Beyond this, no dense Jacobian is formed.


def check_cycles(measurement: Measurement) -> tuple[np.ndarray, np.ndarray]:
    """Each run's period, or 0 if it has none, and whether its cycle repels."""
    period = measurement.proposed_periods()
    if measurement.inputs.equations.autonomous:
        period, repels = _Cycles(measurement, period).check()
    else:
        # A state can repeat while its Jacobian does not, so a driven cycle has no multipliers.
        exponent = Estimate.of_window(measurement.window)
        repels = (exponent.total > 0) & ~exponent.may_be_zero & (exponent.last_block > 0)
    period[period > measurement.request.steps] = 0
    return period, repels & (period > 0)


class _Cycles:
    """Autonomous runs, at the states in which their window has ended."""

    def __init__(self, measurement: Measurement, proposed: np.ndarray) -> None:
        self.inputs, self.window = measurement.inputs, measurement.window
        self.state = self.inputs.equations.state
        self.further_steps = (2**DOUBLINGS - 1) * measurement.request.steps
        self.period = proposed
        # The logarithm of the largest multiplier, or only its sign. It is NaN until it is known.
        self.growth = np.full(len(proposed), np.nan)

    def check(self) -> tuple[np.ndarray, np.ndarray]:
        outcome = self.window.outcome
        # First, the periods.
        under_way = self._follow(self._among(~outcome["proved"]), self._converged(), NEARLY_RECURS)
        self._try_limits(self._among(np.any(self.window.vanishing, axis=1)))
        self._apply_newton(self._among(under_way))

        # Then the multipliers, by the cheapest evidence that is sure.
        skipped = outcome["generic"] & ~np.isnan(outcome["cycle_rate"])
        chosen = self._among(skipped)
        self.growth[chosen] = outcome["cycle_rate"][chosen] * self.period[chosen]
        if self.state.size > _SMALL:
            self._read_window(self._among(np.isnan(self.growth) & outcome["generic"]))
            self._measure_again(self._among(np.isnan(self.growth)))
        self._find_multipliers(self._among(np.isnan(self.growth)))
        repels = self.growth > OUTSIDE

        # An orbit only passes a cycle that repels, unless it is exactly on it or a symmetry holds
        # it there.
        may_pass = (repels | np.isnan(self.growth)) & np.isnan(outcome["cycle_rate"])
        self._follow(self._among(may_pass), 0, RECURS)
        self._nudge(self._among(repels))
        return self.period, repels

    def _among(self, runs: np.ndarray) -> np.ndarray:
        """The indices of those of these runs that still have a period."""
        return np.flatnonzero(runs & (self.period > 0))

    def _converged(self) -> float:
        """An orbit can converge on a jump of the map, and cross it only with the last digit."""
        return _ROUNDING if self.inputs.equations.continuous else 0

    def _linearised(self, chosen: np.ndarray) -> Linearised:
        return Linearised(self.inputs.take(chosen), states_of(self.window.at_end(chosen)))

    def _follow(self, chosen: np.ndarray, near: float, far: float) -> np.ndarray:
        """Go round until the state is back to `near`, and take the least period that it then has.

        A run loses its period if a lap misses by more than `far`. Both are shares of each
        variable's scale. Return which runs were still on their way when the steps ran out.
        """
        under_way = np.zeros(len(self.period), bool)
        if len(chosen) == 0:
            return under_way
        prepared, period = self.window.at_end(chosen), self.period[chosen]
        scale, vanishing = self.window.scale[chosen], self.window.vanishing[chosen]
        # A variable that vanishes may change by all that is left of it.
        too_far = np.where(vanishing, 2 * scale, far * scale)
        course = follow_laps(prepared, period, near * scale, too_far, self.further_steps)
        least = least_periods(prepared, period, RECURS * self.window.excusing_scale[chosen])
        self.period[chosen] = np.where(course == LEFT, 0, least)
        under_way[chosen] = course == UNDER_WAY
        return under_way

    def _try_limits(self, chosen: np.ndarray) -> None:
        """The state must also recur once its vanishing variables are 0. A jump may prevent that."""
        if len(chosen) == 0 or self.inputs.equations.continuous:
            return
        states = states_of(self.window.at_end(chosen))
        states[self.state.per_entry(self.window.vanishing[chosen])] = 0
        self._must_recur(chosen, states, NEARLY_RECURS)

    def _apply_newton(self, chosen: np.ndarray) -> None:
        """For runs that converge too slowly to be followed to their cycles, or only drift."""
        if len(chosen) > 0 and self.state.size <= _LARGEST:
            scale = self.state.per_entry(self.window.excusing_scale[chosen])
            self.period[chosen] = self._linearised(chosen).newton_periods(
                self.period[chosen], scale
            )

    def _nudge(self, chosen: np.ndarray) -> None:
        """Chaos repeats too in the end, since there are only so many floating-point numbers.

        Where one trip magnifies rounding beyond RECURS, the return is such a coincidence, unless a
        symmetry holds the orbit. A nudge toward the next state keeps the symmetry, and so tells.
        """
        exponent = self.window.growth[chosen, -1, 0] / self.window.request.steps
        chosen = chosen[exponent * self.period[chosen] > -np.log(RECURS)]
        if len(chosen) > 0:
            states = states_of(self.window.at_end(chosen))
            way = self._linearised(chosen).after(np.ones_like(chosen))
            self._must_recur(chosen, states + _NUDGE * way, RECURS)

    def _must_recur(self, chosen: np.ndarray, states: np.ndarray, near: float) -> None:
        """Take away the period of each run that does not return that near to this state of it."""
        misses = Linearised(self.inputs.take(chosen), states).after(self.period[chosen])
        too_far = near * self.state.per_entry(self.window.scale[chosen])
        self.period[chosen[(np.abs(misses) > too_far).any(axis=1)]] = 0

    def _read_window(self, chosen: np.ndarray) -> None:
        """A cycle attracts if the window's generic vector has clearly shrunk, up to its end."""
        exponent = Estimate.of_window(self.window, chosen)
        self.growth[chosen[(exponent.sign < 0) & (exponent.last_block < 0)]] = -1

    def _measure_again(self, chosen: np.ndarray) -> None:
        """Follow a new tangent vector round each cycle, for longer and longer."""
        for doubling in range(DOUBLINGS):
            if len(chosen) == 0:
                return
            marks = even_marks(self.window.request.steps * 2**doubling, ERROR_BLOCKS)
            later = self.window.try_again(chosen, marks)
            sign = Estimate.of_window(later).sign
            by_laps = later.outcome["cycle_rate"] * self.period[chosen]
            self.growth[chosen] = np.where(np.isnan(by_laps), np.where(sign, sign, np.nan), by_laps)
            chosen = chosen[np.isnan(self.growth[chosen])]

    def _find_multipliers(self, chosen: np.ndarray) -> None:
        # A run without an exponent has no derivative, and nothing shows that its cycle repels.
        chosen = chosen[~np.isnan(self.window.growth[chosen, -1, 0])]
        if len(chosen) > 0 and self.state.size <= _LARGEST:
            largest = self._linearised(chosen).largest_multipliers(self.period[chosen])
            self.growth[chosen] = largest - 1  # Near 1, that is its logarithm.
