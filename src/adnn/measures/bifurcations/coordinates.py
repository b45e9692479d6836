"""A cycle and some parameters as one vector of unknowns, in which lengths have no unit.

The parameters come first, each from 0 to 1 over its range. A state's entry x follows as
asinh(x / size), so that the steps along a branch grow with the state when that runs off.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from scipy import sparse

from adnn.base.errors import InputError, suggest
from adnn.engine.system import System
from adnn.measures.bifurcations import shooting
from adnn.measures.bifurcations.arclength import RANGE, Bound
from adnn.measures.bifurcations.datasets import OWN_NAMES

_UNBOUNDED = 1e8  # times a variable's size at the start
_LEAST_SIZE = 0.05  # as a share of how far it may move, since it may start near 0 by chance
# Derivatives by a parameter are differences over this share of its range. They only steer Newton's
# method, so their error does not reach the solutions.
_DIFFERENCE = 1e-7


class Coordinates:
    def __init__(self, system: System, cycle: np.ndarray, ranges: Mapping[str, Any]) -> None:
        self._system, self._shape = system, cycle.shape
        self.names = list(ranges)
        ends = np.array([_checked_range(system, name, given) for name, given in ranges.items()])
        self._low, self._high = ends.T
        self._root = np.sqrt(cycle.size)  # so that a long cycle counts like a single number
        self.count = len(ranges) + cycle.size
        self.bounds = [Bound(index, 0, 1, RANGE) for index in range(len(ranges))]

        values = np.array([system.parameters[name] for name in ranges])
        shares = (values - self._low) / (self._high - self._low)
        least = _LEAST_SIZE * self._moves(system, cycle, shares)
        self.sizes = shooting.variable_sizes(system, np.maximum(np.abs(cycle), least), cycle[0])
        self.start = np.append(shares, np.arcsinh(cycle / self.sizes) / self._root)

    def _moves(self, system: System, cycle: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """Roughly how far each entry of the cycle would move over the parameters' ranges."""
        pushes = self.by_parameters(shares, lambda near: shooting.defects(near, cycle).ravel())
        stiffness = np.abs(shooting.jacobians(system, cycle)).max()
        moves = np.abs(pushes).max(axis=1) / (stiffness + shooting.closing_factor(system))
        return np.nan_to_num(moves, posinf=0).reshape(cycle.shape)

    def values(self, unknowns: np.ndarray) -> dict[str, float]:
        """The parameters stay in their ranges, beyond which a model may be undefined."""
        shares = np.clip(unknowns[: len(self.names)], 0, 1)
        values = np.clip((1 - shares) * self._low + shares * self._high, self._low, self._high)
        return dict(zip(self.names, values.tolist(), strict=True))

    def system(self, unknowns: np.ndarray) -> System:
        return self._system.replace(**self.values(unknowns))

    def cycle(self, unknowns: np.ndarray) -> np.ndarray:
        entries = unknowns[len(self.names) : self.count].reshape(self._shape)
        return self.sizes * np.sinh(entries * self._root)

    def is_unbounded(self, unknowns: np.ndarray) -> bool:
        return bool((np.abs(self.cycle(unknowns)) > _UNBOUNDED * self.sizes).any())

    def by_states(self, cycle: np.ndarray) -> sparse.dia_array:
        """The derivative of the cycle's entries by their unknowns."""
        return sparse.diags_array((np.hypot(cycle, self.sizes) * self._root).ravel())

    def by_parameters(
        self, unknowns: np.ndarray, function: Callable[[System], np.ndarray]
    ) -> np.ndarray:
        """(entry, parameter): the derivatives of a function by the parameters' unknowns."""
        shares = np.clip(unknowns[: len(self.names)], 0, 1)
        columns = []
        for nudge in _DIFFERENCE * np.eye(len(shares)):
            below, above = np.maximum(shares - nudge, 0), np.minimum(shares + nudge, 1)
            change = function(self.system(above)) - function(self.system(below))
            columns.append(change / (above - below).sum())
        return np.stack(columns, axis=1)

    def beyond_ranges(self, unknowns: np.ndarray) -> np.ndarray:
        """How far the parameters' unknowns are outside, where equations go on as straight lines."""
        shares = unknowns[: len(self.names)]
        return shares - np.clip(shares, 0, 1)

    def as_coordinates(self, points: list[np.ndarray]) -> dict[str, Any]:
        """Each parameter's value at these points, for a Dataset."""
        values = [self.values(point) for point in points]
        return {name: ("point", [one[name] for one in values]) for name in self.names}


def _checked_range(system: System, name: str, given: Any) -> tuple[float, float]:
    if name not in system.parameters:
        raise InputError(f"unknown parameter '{name}'; {suggest(name, system.parameters)}")
    value = system.parameters[name]
    if not isinstance(value, float):
        raise InputError(f"{name}: only a real-valued parameter can change continuously")
    if name in OWN_NAMES:
        raise InputError(f"{name}: the result has a variable of this name; rename the parameter")
    ends = np.asarray(given if isinstance(given, tuple | list | np.ndarray) else ())
    if ends.shape != (2,) or ends.dtype.kind not in "iuf" or not 0 < np.ptp(ends) < np.inf:
        raise InputError(f"{name}: should be the two ends of a range, as in {name}=(0, 1)")
    low, high = sorted(ends.astype(float).tolist())
    for end in (low, high):
        system.replace(**{name: end})  # It refuses a value that the model does not allow.
    if not low <= value <= high:
        raise InputError(
            f"{name}: the range from {low:g} to {high:g} should hold the start, {name} = {value:g}"
        )
    return low, high
