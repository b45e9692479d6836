"""Searching for a system's cycles, stable or not."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import xarray as xr
from scipy.spatial import KDTree

from adnn.base.errors import InputError
from adnn.engine.system import System
from adnn.measures.bifurcations import shooting
from adnn.measures.bifurcations.datasets import cycles_dataset, read_states
from adnn.measures.bifurcations.spectra import Spectrum, spectrum_of

_MOST_ATTEMPTS = 2000  # for one period, by default
_FEWEST_ATTEMPTS = 4
_WORK = 1e8  # The attempts times the period times the size cubed stay below this, by default.
_ENTRIES_AT_ONCE = 2**21  # of Jacobians
_ITERATIONS = 100
_PATIENCE = 8  # iterations in which an attempt's squared defects must fall by a quarter
_MOST_DEFECT = 1e-9
# The following are shares of a variable's size.
_SOLVED = 1e-11  # the largest defect, if that is less than _MOST_DEFECT
_ROUNDING = 1e-14
_SAME = 1e-7  # Cycles that are this near are one.
_SAME_IF_DEGENERATE = 1e-3  # With a multiplier at 1, a cycle may be known no better than this.


def periodic_orbits(
    system: System, periods: int | Iterable[int] = 1, *, seeds: Any, attempts: int | None = None
) -> xr.Dataset:
    """Search for the cycles of a map, or for the equilibria of a flow.

    Each attempt begins with the steps that follow a seed. The Levenberg-Marquardt method then moves
    all of those states at once, until each is mapped onto the next to 1e-9 (Crofts and Davidchack,
    Chaos 19, 033138, 2009, here with multiple shooting). Half of the attempts use the seeds that
    come back most closely, and the others are spread evenly over the rest.

    A search can miss cycles. If more seeds and attempts find no new ones, that is evidence and no
    proof.

    Args:
        system: An autonomous System of up to 1,024 numbers.
        periods: The periods to search for. A flow has only 1.
        seeds: An orbit, or an array of states.
        attempts: The most seeds to try for each period. By default it is 2,000, and falls to 4 as
            the state and the period grow.

    Returns:
        A Dataset over `cycle`, sorted by `period` and then by `distance` from the seeds. Each cycle
        appears once, under its least period. It has `state` (cycle, phase, component),
        `multipliers` (the moduli, largest first), `multiplier_angles` and `stable`.

    Examples:
        >>> network = adnn.Network(adnn.models.AiharaNeuron, initial={"y": 0})
        >>> cycles = adnn.periodic_orbits(network.system(), [1, 2], seeds=network.run(steps=500))
        >>> cycles.period.values.tolist(), bool(cycles.stable.any())
        ([1, 2], False)
    """
    wanted = _checked_periods(system, periods)
    if attempts is not None and (not isinstance(attempts, int | np.integer) or attempts < 1):
        raise InputError(f"attempts: should be a whole number of 1 or more, not {attempts!r:.40}")
    states = read_states(system, seeds, "seeds")
    states = states[np.isfinite(states).all(axis=1)]
    if len(states) == 0:
        raise InputError("seeds: none of them is finite; take an orbit that does not diverge")
    with np.errstate(all="ignore"):  # Attempts that overflow are dropped.
        sizes = _typical_sizes(system, states)
        found = _Collection(system, sizes)
        for period in wanted:
            by_size = np.clip(_WORK / period / system.size**3, _FEWEST_ATTEMPTS, _MOST_ATTEMPTS)
            chosen = _best_seeds(system, states, period, attempts or int(by_size), sizes)
            at_once = max(1, _ENTRIES_AT_ONCE // (period * system.size**2))
            for first in range(0, len(chosen), at_once):
                guesses = _steps_from(system, chosen[first : first + at_once], period)
                found.add(_solved(system, guesses, sizes), wanted)

    nearest_seed = KDTree(states)
    distances = np.array([nearest_seed.query(cycle)[0].max() for cycle in found.cycles])
    order = np.lexsort(np.array([distances, [len(cycle) for cycle in found.cycles]]))
    cycles = cycles_dataset(
        system, "cycle", [found.cycles[i] for i in order], [found.spectra[i] for i in order]
    )
    meaning = {"long_name": "largest distance of any of its states from the nearest seed"}
    return cycles.assign(distance=("cycle", distances[order], meaning))


def _checked_periods(system: System, periods: Any) -> list[int]:
    wanted = set()
    for period in periods if np.iterable(periods) else [periods]:
        if not isinstance(period, int | np.integer) or period < 1:
            raise InputError(f"periods: should be whole numbers of 1 or more, not {period!r:.40}")
        shooting.check_system(system, int(period))
        wanted.add(int(period))
    if not wanted:
        raise InputError("periods: give at least one")
    return sorted(wanted)


def _typical_sizes(system: System, states: np.ndarray) -> np.ndarray:
    """(component,). They leave out the few huge states with which an orbit may escape."""
    usual = np.quantile(np.abs(states), 0.75, axis=0)
    return shooting.variable_sizes(system, usual, states[len(states) // 2])


def _best_seeds(
    system: System, states: np.ndarray, period: int, count: int, sizes: np.ndarray
) -> np.ndarray:
    misses = np.linalg.norm((system.step(states, period) - states) / sizes, axis=1)
    order = np.argsort(misses, kind="stable")
    if len(order) <= count:
        return states
    closest, rest = np.split(order, [(count + 1) // 2])
    spread = rest[np.linspace(0, len(rest), count // 2, endpoint=False).astype(int)]
    return states[np.append(closest, spread)]


def _steps_from(system: System, states: np.ndarray, period: int) -> np.ndarray:
    """(state, phase, component)"""
    steps = [states]
    for _ in range(period - 1):
        steps.append(system.step(steps[-1]))
    return np.stack(steps, axis=1)


def _solved(system: System, guesses: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The cycles to which some of the guesses (guess, phase, component) converge."""
    cycles = guesses.copy()
    # A flow's rates count by what they change in one step.
    units = sizes / (system.dt or 1.0)

    def scaled_defects(of: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        values = shooting.defects(system, of) / units
        return values, (values**2).sum(axis=(1, 2))

    defects, squares = scaled_defects(cycles)
    damping = np.full(len(cycles), 0.1)
    earlier = np.full(len(cycles), np.inf)
    active = np.isfinite(squares)
    for iteration in range(_ITERATIONS):
        if iteration % _PATIENCE == 0:
            active &= squares < 0.75 * earlier
            earlier = squares.copy()
        chosen = np.flatnonzero(active)
        blocks = shooting.jacobians(system, cycles[chosen]) * sizes / units[:, None]
        active[chosen] = usable = np.abs(blocks).max(axis=(1, 2, 3), initial=0) < 1e100
        chosen, blocks = chosen[usable], blocks[usable]
        if len(chosen) == 0:
            break
        # The damping fades with the defects, so that the last steps are Newton's.
        shift = damping[chosen] * squares[chosen]
        steps = _damped_steps(blocks, shooting.closing_factor(system), defects[chosen], shift)
        tried = cycles[chosen] + steps * sizes
        new_defects, new_squares = scaled_defects(tried)
        better = new_squares < squares[chosen]
        active[chosen] = (better | (squares[chosen] > _ROUNDING**2)) & (new_squares != 0)
        damping[chosen] *= np.where(better, 0.3, 10)
        moved = chosen[better]
        cycles[moved], defects[moved] = tried[better], new_defects[better]
        squares[moved] = new_squares[better]

    cycles[np.abs(cycles) < _ROUNDING**2 * sizes] = 0  # Newton's steps only ever approach 0.
    own_units = np.maximum(units, np.abs(cycles))
    allowed = np.clip(_MOST_DEFECT, _ROUNDING * own_units, _SOLVED * own_units)
    is_solved = np.isfinite(cycles) & (np.abs(shooting.defects(system, cycles)) <= allowed)
    return cycles[is_solved.all(axis=(1, 2))]


def _damped_steps(
    blocks: np.ndarray, closing: float, defects: np.ndarray, shift: np.ndarray
) -> np.ndarray:
    """-Aᵀ (A Aᵀ + shift)⁻¹ defects, where A is the `cyclic_matrix` of each guess's blocks."""
    _, phases, size, _ = blocks.shape
    if phases == 1:
        blocks, closing = blocks - closing * np.eye(size), 0
    own = blocks @ blocks.mT + closing * np.eye(size)
    diagonal = np.einsum("gpii->gpi", own)
    diagonal += 1e-12 * diagonal + shift[:, None, None] + 1e-300  # Rounding must leave it positive.
    by_phase = (part.swapaxes(0, 1) for part in (own, -blocks, defects[..., None].copy()))
    weights = _solve_ring(*by_phase).swapaxes(0, 1)
    return (closing * np.roll(weights, 1, axis=1) - blocks.mT @ weights)[..., 0]


def _solve_ring(own: np.ndarray, to_previous: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Solve positive definite systems in which each phase is coupled to its two neighbours.

    All arrays are (phase, guess, row, column), and `own` and `right` are overwritten. Gaussian
    elimination removes one phase after another, which couples the next one to the last.
    """
    last, size = len(own) - 1, own.shape[-1]
    to_last, eliminated = to_previous[0], []
    for phase in range(last):
        to_next = to_previous[phase + 1].mT
        if phase + 1 == last:
            to_last, to_next = to_last + to_next, np.zeros_like(to_next)
        solved = np.linalg.solve(own[phase], np.concatenate([to_next, to_last, right[phase]], -1))
        by_next, by_last, rest = np.split(solved, [size, 2 * size], axis=-1)
        eliminated.append((by_next, by_last, rest))
        own[last] -= to_last.mT @ by_last
        right[last] -= to_last.mT @ rest
        own[phase + 1] -= to_next.mT @ by_next
        right[phase + 1] -= to_next.mT @ rest
        to_last = -to_next.mT @ by_last
    right[last] = np.linalg.solve(own[last], right[last])
    for phase, (by_next, by_last, rest) in reversed(list(enumerate(eliminated))):
        right[phase] = rest - by_next @ right[phase + 1] - by_last @ right[last]
    return right


class _Collection:
    """Distinct cycles, each with its least period, and beginning at its least state."""

    def __init__(self, system: System, sizes: np.ndarray) -> None:
        self._system, self._sizes = system, sizes
        self.cycles: list[np.ndarray] = []
        self.spectra: list[Spectrum] = []
        self._tolerances: list[np.ndarray] = []

    def add(self, cycles: np.ndarray, wanted: list[int]) -> None:
        """Keep the cycles (cycle, phase, component) that are new and of a wanted period."""
        for known, tolerance in zip(self.cycles, self._tolerances, strict=True):
            cycles = _without(cycles, known, tolerance)
        while len(cycles) > 0:
            cycle, spectrum = cycles[0], spectrum_of(self._system, cycles[0])
            tolerance = self._uncertainty(cycle, spectrum) * self._sizes
            period = shooting.least_period(cycle, tolerance)
            if period == len(cycle):
                self.cycles.append(np.roll(cycle, -np.lexsort(cycle.T[::-1])[0], axis=0))
                self.spectra.append(spectrum)
                self._tolerances.append(tolerance)
            elif period in wanted:
                self.add(_solved(self._system, cycles[:1, :period], self._sizes), wanted)
            cycles = _without(cycles[1:], cycle, tolerance)

    def _uncertainty(self, cycle: np.ndarray, spectrum: Spectrum) -> float:
        """A defect moves a cycle the further, the nearer a multiplier is to 1."""
        defects = shooting.defects(self._system, cycle) * (self._system.dt or 1.0)
        defect = max(_ROUNDING, np.abs(defects / self._sizes).max())
        gap = np.hypot(spectrum.growth, spectrum.angle).min()
        return float(
            np.clip(np.nan_to_num(10 * len(cycle) * defect / gap), _SAME, _SAME_IF_DEGENERATE)
        )


def _without(cycles: np.ndarray, known: np.ndarray, tolerance: np.ndarray) -> np.ndarray:
    """Those of the cycles that are not the known one, in any phase and however often repeated."""
    period = cycles.shape[1]
    if period % len(known) != 0:
        return cycles
    repeated = np.resize(known, cycles.shape[1:])
    is_known = np.zeros(len(cycles), bool)
    begins_there = (np.abs(cycles[:, :1] - known) <= tolerance).all(axis=2)
    for phase in np.flatnonzero(begins_there.any(axis=0)):
        chosen = begins_there[:, phase]
        gaps = np.abs(cycles[chosen] - np.roll(repeated, -phase, axis=0))
        is_known[chosen] |= (gaps <= tolerance).all(axis=(1, 2))
    return cycles[~is_known]
