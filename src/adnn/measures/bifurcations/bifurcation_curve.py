"""Following a fold, a flip or a Neimark-Sacker point through a plane of two parameters."""

from functools import partial
from typing import Any

import numpy as np
import xarray as xr
from scipy import sparse
from scipy.sparse.linalg import splu

from adnn.base.errors import InputError
from adnn.engine.system import System
from adnn.measures.bifurcations import arclength, shooting
from adnn.measures.bifurcations.arclength import Bound, Curve, Point, Walk
from adnn.measures.bifurcations.coordinates import Coordinates
from adnn.measures.bifurcations.datasets import cycles_dataset, read_cycle
from adnn.measures.bifurcations.spectra import spectrum_of

REAL_MULTIPLIERS = "the complex pair turns real"  # a further reason for which a curve ends
_ROTATING = ("neimark-sacker", "hopf")
# A curve ends this near to a real pair. Its parameters are then as near to theirs as the square.
_LEAST_ANGLE = 1e-4
_NUDGE = 1e-6  # as a share of the state's size, for the second derivatives
_NEAR = 1e-4  # the furthest that the given point may be from the curve


def bifurcation_curve(
    system: System, point: xr.Dataset, /, **parameters: tuple[float, float]
) -> xr.Dataset:
    """Follow a bifurcation as two parameters change together.

    The equations of the cycle are extended by those of an eigenvector whose multiplier is 1, -1 or
    on the unit circle (Kuznetsov, Elements of Applied Bifurcation Theory, section 10.3). Their
    solutions are followed both ways, as in `continuation`. Each place where the curve turns back in
    a parameter, such as a cusp, is one of its points.

    Args:
        system: The System that was given to `continuation`.
        point: One point of that branch, at which there is a fold, a flip, or a Neimark-Sacker or
            Hopf bifurcation.
        **parameters: Two real-valued parameters, each with the ends of its range.

    Returns:
        A Dataset over `point`, with both parameters and the variables of a cycle. Its attribute
        `bifurcation` gives the kind, and `first_end` and `last_end` say why the curve ends there.

    Examples:
        >>> system = adnn.Network(adnn.models.AiharaNeuron, initial={"y": 0}, a=0.5).system()
        >>> branch = adnn.continuation(system, [0.0], epsilon=(0.01, 0.3))
        >>> flip = branch.sel(point=branch.bifurcation == "flip")
        >>> curve = adnn.bifurcation_curve(system, flip, a=(0, 1), epsilon=(0.01, 0.3))
        >>> round(curve.epsilon.max().item(), 8)
        0.16666667
    """
    shooting.check_system(system, 1)
    kind = _kind_of(point)
    cycle = read_cycle(system, point)
    shooting.check_system(system, len(cycle))
    if len(parameters) != 2:
        raise InputError("give two parameters with their ranges, as in a=(0, 1.4), b=(0, 0.5)")
    own = {str(name): point[name].item() for name in point.variables if name in system.parameters}
    system = system.replace(**own)
    with np.errstate(all="ignore"):  # A step that overflows is taken again, shorter.
        coordinates = Coordinates(system, cycle, parameters)
        extended = _ExtendedEquations(coordinates, kind)
        start = extended.start()
        points, ends = arclength.both_ways(partial(_follow, extended.curve), start, start.unknowns)
        cycles = [coordinates.cycle(one) for one in points]
        spectra = list(map(spectrum_of, map(coordinates.system, points), cycles))
    # On the curve itself, the multipliers do not decide whether the cycle is stable.
    found = cycles_dataset(system, "point", cycles, spectra).drop_vars("stable")
    found.attrs = {"bifurcation": kind, "parameters": " ".join(parameters), **ends}
    return found.assign_coords(coordinates.as_coordinates(points))


def _kind_of(point: Any) -> str:
    if not isinstance(point, xr.Dataset) or "bifurcation" not in point:
        raise InputError("point: should be one point of what adnn.continuation returns")
    if point["bifurcation"].size != 1:
        raise InputError(
            f"point: this has {point['bifurcation'].size:,} points; choose one bifurcation, as "
            "with branch.sel(point=branch.bifurcation == 'flip').isel(point=0)"
        )
    kind = str(point["bifurcation"].item())
    if kind == "branch":
        raise InputError(
            "point: a branch point cannot be followed, since only a symmetry lets it persist; "
            "where a cycle is born in a doubling, follow the flip of half its period"
        )
    if kind not in ("fold", "flip", *_ROTATING):
        raise InputError("point: there is no bifurcation at it")
    return kind


def _follow(curve: Curve, start: Point) -> tuple[list[np.ndarray], str]:
    """The points after the start in the direction of its tangent, and why they end."""
    walk, points, before = Walk(curve, start), [], start
    for point in walk:
        turns = (arclength.turning_point(curve, before, point, index) for index in range(2))
        between = [turn for turn in turns if turn is not None]
        points += sorted(between, key=lambda turn: curve.length(turn - before.unknowns))
        points.append(point.unknowns)
        before = point
    return points, walk.reason


class _ExtendedEquations:
    """A cycle, with vectors that its Jacobians take each to the next, and back to the first.

    The first comes back multiplied by the critical multiplier. If that is complex, so are the
    vectors, and its angle is an unknown too. The unknowns are those of the `Coordinates`, then any
    angle, and then the vectors' real parts and any imaginary ones, in units of the state's sizes.
    A flow has its eigenvalue in place of the multiplier, and a frequency in place of the angle.
    """

    def __init__(self, coordinates: Coordinates, kind: str) -> None:
        self._coordinates, self._kind = coordinates, kind
        self._rotates = kind in _ROTATING
        system = coordinates.system(coordinates.start)
        cycle = coordinates.cycle(coordinates.start)
        self._is_flow = system.dt is not None
        self._vectors_at = coordinates.count + self._rotates

        growth, angles = spectrum_of(system, cycle)
        complex_ones = np.flatnonzero((angles > 0) & (angles < np.pi))
        angle = 0.0
        if self._rotates and len(complex_ones) > 0:
            angle = angles[complex_ones[np.abs(growth[complex_ones]).argmin()]]
        self._frequency = angle / (system.dt or 1.0)  # A flow's unknown is a multiple of it.
        self._first_angle = 1.0 if self._is_flow else angle

        counts = np.zeros(self._vectors_at + (1 + self._rotates) * cycle.size)
        counts[: self._vectors_at] = 1
        bounds = list(coordinates.bounds)
        if self._rotates:
            largest = np.inf if self._is_flow else np.pi - _LEAST_ANGLE
            bounds.append(Bound(coordinates.count, _LEAST_ANGLE, largest, REAL_MULTIPLIERS))
        self.curve = Curve(self._linearise, counts, bounds, coordinates.is_unbounded)

    def _multiplier(self, angle: float) -> tuple[complex, complex]:
        """With its derivative by the unknown angle."""
        if not self._rotates:
            return -1 if self._kind == "flip" else 1 - self._is_flow, 0
        if self._is_flow:
            return 1j * self._frequency * angle, 1j * self._frequency
        return np.exp(1j * angle), 1j * np.exp(1j * angle)

    def _in_sizes(self, blocks: np.ndarray) -> np.ndarray:
        sizes = self._coordinates.sizes
        return blocks * sizes / sizes[:, None]

    def _real(self, values: Any) -> list[Any]:
        """The real part, and the imaginary one if there can be one."""
        return [values.real, values.imag] if self._rotates else [values.real]

    def _vectors(self, unknowns: np.ndarray) -> np.ndarray:
        parts = unknowns[self._vectors_at :].reshape(1 + self._rotates, -1)
        return parts[0] + 1j * parts[1] if self._rotates else parts[0]

    def start(self) -> Point:
        coordinates = self._coordinates
        system, cycle = coordinates.system(coordinates.start), coordinates.cycle(coordinates.start)
        blocks = self._in_sizes(shooting.jacobians(system, cycle))
        # Inverse iteration. The small shift keeps the matrix from being exactly singular.
        multiplier, _ = self._multiplier(self._first_angle)
        shift = 1e-9 * (np.abs(blocks).max() if self._is_flow else 1) or 1e-9
        factors = splu(shooting.cyclic_matrix(blocks, multiplier + shift).tocsc())
        vectors = np.random.default_rng(0).normal(size=cycle.size)
        for _ in range(2):
            vectors = factors.solve(vectors)
            vectors /= np.linalg.norm(vectors)
        angle = [self._first_angle] if self._rotates else []
        guess = np.concatenate([coordinates.start, angle, *self._real(vectors)])

        # Any plane will do that the curve crosses, which it does to a generic one.
        normal = np.random.default_rng(0).normal(size=len(guess))
        start = arclength.corrected(self.curve, guess, normal, 30)
        if start is None or self.curve.length(start.unknowns - guess) > _NEAR:
            raise InputError(
                f"point: the system has no simple {self._kind} there; give the System that its "
                "branch was followed in, and two parameters that move the bifurcation"
            )
        return Point(start.unknowns, start.tangent * np.copysign(1, start.tangent[0]))

    def _linearise(
        self, unknowns: np.ndarray, near: np.ndarray
    ) -> tuple[np.ndarray, sparse.sparray]:
        coordinates = self._coordinates
        system, cycle = coordinates.system(unknowns), coordinates.cycle(unknowns)
        vectors, reference = self._vectors(unknowns), self._vectors(near).conj()
        multiplier, by_angle = self._multiplier(unknowns[coordinates.count])

        def by_vectors(of: System) -> sparse.csr_array:
            return shooting.cyclic_matrix(self._in_sizes(shooting.jacobians(of, cycle)), multiplier)

        def defects(of: System) -> np.ndarray:
            of_vectors = by_vectors(of) @ vectors
            return np.concatenate([shooting.defects(of, cycle).ravel(), *self._real(of_vectors)])

        # The columns for the parameters, the cycle, any angle, and each part of the vectors.
        blocks = shooting.jacobians(system, cycle)
        by_cycle = [shooting.cyclic_matrix(blocks, shooting.closing_factor(system))]
        by_cycle += [self._curvature(system, cycle, part) for part in self._real(vectors)]
        by_parameters = coordinates.by_parameters(unknowns, defects)
        columns = [by_parameters, sparse.vstack(by_cycle) @ coordinates.by_states(cycle)]
        if self._rotates:
            turned = np.zeros_like(vectors)
            turned[-system.size :] = -by_angle * vectors[: system.size]
            columns.append(np.concatenate([np.zeros(cycle.size), *self._real(turned)])[:, None])
        units, matrix = (1, 1j)[: 1 + self._rotates], by_vectors(system)
        nothing = sparse.coo_array((cycle.size, cycle.size))
        columns += [sparse.vstack([nothing, *self._real(matrix * unit)]) for unit in units]

        # The last equations fix the vectors' length and phase, by those of the point nearby.
        by_length = np.zeros((len(units), len(unknowns)))
        by_length[:, self._vectors_at :] = self._real(np.outer(units, reference).ravel())
        of_length = self._real(np.array([reference @ vectors - 1]))
        found = defects(system) + by_parameters @ coordinates.beyond_ranges(unknowns)
        derivatives = sparse.vstack([sparse.hstack(columns), by_length])
        return np.concatenate([found, *of_length]), derivatives

    def _curvature(self, system: System, cycle: np.ndarray, part: np.ndarray) -> sparse.sparray:
        """The derivative of the Jacobians times these vectors by the states.

        Second derivatives are symmetric, so that is the Jacobians' change along the vectors. It is
        a difference, which only steers Newton's method.
        """
        sizes = self._coordinates.sizes
        vectors = part.reshape(cycle.shape)
        lengths = np.maximum(np.abs(vectors).max(axis=1, keepdims=True), 1e-100)
        nudges = _NUDGE * sizes * vectors / lengths
        above, below = shooting.jacobians(system, np.array([cycle + nudges, cycle - nudges]))
        changes = (above - below) / (2 * _NUDGE) * lengths[..., None] / sizes[:, None]
        return shooting.block_diagonal(changes)
