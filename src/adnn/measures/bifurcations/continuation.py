"""Following a cycle along one parameter, and locating its bifurcations."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from scipy import sparse

from adnn.base.errors import InputError
from adnn.engine.system import System
from adnn.measures.bifurcations import arclength, shooting
from adnn.measures.bifurcations.arclength import Curve, Point, Walk
from adnn.measures.bifurcations.coordinates import Coordinates
from adnn.measures.bifurcations.datasets import cycles_dataset, read_cycle
from adnn.measures.bifurcations.spectra import NEUTRAL, Spectrum, spectrum_of

HALF_THE_PERIOD = "cycle of half the period"  # a further reason for which a branch ends
_PARAMETER = 0  # its index among the unknowns
_REAL = 1e-4  # A multiplier's angle may be this far from 0 or pi, where two of them meet.
_KINK = 1e-3  # A multiplier's growth that differs by this across a point has jumped there.
_ONE_PLACE = 1e-9
_NEAR = 0.1  # the furthest that the given cycle may be from the system's


class _Entry(NamedTuple):
    unknowns: np.ndarray
    bifurcation: str = ""


def continuation(system: System, cycle: Any, /, **parameter: tuple[float, float]) -> xr.Dataset:
    """Follow a cycle, or a flow's equilibrium, as one parameter changes.

    The method is pseudo-arclength continuation (Keller, 1977) of the equations of multiple
    shooting, so it passes folds, and follows unstable cycles as well as stable ones. It starts at
    the system's own value and goes both ways. A bifurcation is where a multiplier crosses the unit
    circle (Kuznetsov, Elements of Applied Bifurcation Theory, chapter 10). It is located to 1e-8.

    Args:
        system: An autonomous System of up to 1,024 numbers.
        cycle: One cycle of `periodic_orbits`, or its states as an array (phase, component).
        **parameter: A real-valued parameter and the ends of its range, as in `a=(0, 1.4)`.

    Returns:
        A Dataset over `point`, with the parameter, the variables of a cycle, and `bifurcation`.
        That is empty, "fold", "flip", "neimark-sacker" (for a flow "hopf") or "branch". The
        attributes `first_end` and `last_end` say why the branch ends there.

    Examples:
        >>> system = adnn.Network(adnn.models.AiharaNeuron, initial={"y": 0}, a=0.5).system()
        >>> branch = adnn.continuation(system, [0.0], epsilon=(0.01, 0.3))
        >>> branch.epsilon[branch.bifurcation == "flip"].values.round(8)
        array([0.16666667])
    """
    shooting.check_system(system, 1)
    states = read_cycle(system, cycle)
    shooting.check_system(system, len(states))
    if len(parameter) != 1:
        raise InputError("give one parameter with the ends of its range, as in a=(0, 1.4)")
    with np.errstate(all="ignore"):  # A step that overflows is taken again, shorter.
        branch = _Branch(Coordinates(system, states, parameter))
        start = branch.start()
        entries, ends = arclength.both_ways(branch.follow, start, _Entry(start.unknowns))
        entries = branch.without_repeats(entries)
        points = [entry.unknowns for entry in entries]
        cycles = [branch.coordinates.cycle(point) for point in points]
        found = cycles_dataset(system, "point", cycles, list(map(branch.spectrum, points)))
    found["bifurcation"] = "point", [entry.bifurcation for entry in entries]
    found.attrs = {"parameters": next(iter(parameter)), **ends}
    return found.assign_coords(branch.coordinates.as_coordinates(points))


class _Branch:
    def __init__(self, coordinates: Coordinates) -> None:
        self.coordinates = coordinates
        self._is_flow = coordinates.system(coordinates.start).dt is not None
        self._spectra: dict[bytes, Spectrum] = {}
        self.curve = Curve(
            self._linearise,
            np.ones(coordinates.count),
            coordinates.bounds,
            coordinates.is_unbounded,
            self._watched,
        )

    def _linearise(self, unknowns: np.ndarray, _: np.ndarray) -> tuple[np.ndarray, sparse.sparray]:
        coordinates = self.coordinates
        system, cycle = coordinates.system(unknowns), coordinates.cycle(unknowns)

        def defects(of: System) -> np.ndarray:
            return shooting.defects(of, cycle).ravel()

        blocks = shooting.jacobians(system, cycle)
        by_states = shooting.cyclic_matrix(blocks, shooting.closing_factor(system))
        by_parameter = coordinates.by_parameters(unknowns, defects)
        return (
            defects(system) + by_parameter @ coordinates.beyond_ranges(unknowns),
            sparse.hstack([by_parameter, by_states @ coordinates.by_states(cycle)]),
        )

    def spectrum(self, unknowns: np.ndarray) -> Spectrum:
        key, coordinates = unknowns.tobytes(), self.coordinates
        if key not in self._spectra:
            system, cycle = coordinates.system(unknowns), coordinates.cycle(unknowns)
            self._spectra[key] = spectrum_of(system, cycle)
        return self._spectra[key]

    def _watched(self, unknowns: np.ndarray) -> np.ndarray:
        """The multipliers' moduli and real parts, squeezed so that those near 1 count most."""
        growth, angle = self.spectrum(unknowns)
        squeezed = 1 / (1 + np.exp(-growth))
        return np.append(squeezed, np.sort(squeezed * np.cos(angle)))

    def start(self) -> Point:
        """The system's own cycle, heading toward larger values of the parameter."""
        coordinates, curve = self.coordinates, self.curve
        guess = coordinates.start
        start = arclength.corrected(curve, guess, np.eye(1, len(guess), _PARAMETER)[0], 30)
        if start is None or curve.length(start.unknowns - guess) > _NEAR:
            ((name, value),) = coordinates.values(guess).items()
            raise InputError(
                f"cycle: the system has no isolated cycle near it at {name} = {value:g}; take one "
                "from periodic_orbits of this very system, and not at a bifurcation"
            )
        cycle = coordinates.cycle(start.unknowns)
        period = shooting.least_period(cycle, _ONE_PLACE * coordinates.sizes)
        if period < len(cycle):
            raise InputError(f"cycle: its period is {period}, so give only that many states")
        return start

    def follow(self, start: Point) -> tuple[list[_Entry], str]:
        """The entries after the start in the direction of its tangent, and why they end."""
        walk, before = Walk(self.curve, start), start
        entries: list[_Entry] = []
        for point in walk:
            turn = arclength.turning_point(self.curve, before, point, _PARAMETER)
            if turn is not None and self._halves_meet(before, point):
                # Beyond it lie the same cycles again, begun half a period later.
                return [*entries, _Entry(turn, "branch")], HALF_THE_PERIOD
            entries += [*self._bifurcations(before, point, turn), _Entry(point.unknowns)]
            before = point
        return entries, walk.reason

    def _halves_meet(self, one: Point, other: Point) -> bool:
        cycles = np.array([self.coordinates.cycle(point.unknowns) for point in (one, other)])
        if cycles.shape[1] % 2:
            return False
        before, after = np.subtract(*np.split(cycles / self.coordinates.sizes, 2, axis=1))
        return bool(np.vdot(before, after) < 0)

    def _bifurcations(self, one: Point, other: Point, turn: np.ndarray | None) -> list[_Entry]:
        """Those between two points, in their order. `turn` is where the parameter turns back."""
        before, after = self.spectrum(one.unknowns), self.spectrum(other.unknowns)
        found: list[_Entry] = []
        for rank in range(*sorted([before.unstable_directions, after.unstable_directions])):
            # One that lies on the unit circle at either point, as in a conservative map, leaves it.
            is_neutral = min(abs(before.growth[rank]), abs(after.growth[rank])) <= NEUTRAL
            test = partial(self._growth, rank, NEUTRAL if is_neutral else 0)
            if any(self._is_critical(entry.unknowns, rank, before, after) for entry in found):
                continue  # It crosses together with another, as in a complex pair.
            place, gap = arclength.locate(self.curve, one, other, test)
            if gap < _KINK:
                found.append(_Entry(place, self._kind(self.spectrum(place).angle[rank], turn)))
        if turn is not None and not any(entry.bifurcation == "fold" for entry in found):
            # In a pitchfork's side branch a multiplier only touches 1. At a kink none need do so.
            touches = np.hypot(*self.spectrum(turn)).min() < _KINK
            found.append(_Entry(turn, "branch" if touches else ""))
        return sorted(found, key=lambda entry: self.curve.length(entry.unknowns - one.unknowns))

    def _growth(self, rank: int, level: float, point: Point) -> float:
        return float(self.spectrum(point.unknowns).growth[rank] - level)

    def _is_critical(self, unknowns: np.ndarray, rank: int, one: Spectrum, other: Spectrum) -> bool:
        change = abs(other.growth[rank] - one.growth[rank])
        return bool(abs(self.spectrum(unknowns).growth[rank]) <= 1e-7 * change)

    def _kind(self, angle: float, turn: np.ndarray | None) -> str:
        if self._is_flow and angle != 0:
            return "hopf"
        if abs(angle) < _REAL:
            return "branch" if turn is None else "fold"
        return "flip" if abs(angle) > np.pi - _REAL else "neimark-sacker"

    def without_repeats(self, entries: list[_Entry]) -> list[_Entry]:
        """Of two entries at one place, a bifurcation stays."""
        kept = entries[:1]
        for entry in entries[1:]:
            if self.curve.length(entry.unknowns - kept[-1].unknowns) > _ONE_PLACE:
                kept.append(entry)
            elif not kept[-1].bifurcation:
                kept[-1] = entry
        return kept
