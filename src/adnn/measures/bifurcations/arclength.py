"""Walking along a curve of solutions, by pseudo-arclength continuation (Keller, 1977).

There is one more unknown than there are equations. Each step goes a little way along the curve's
tangent, and Newton's method then returns to the curve at right angles to that. No unknown is
special, so the walk passes the places where the curve turns back in one of them.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

# Why a walk ends.
RANGE = "end of the range"
CLOSED = "closed curve"
UNBOUNDED = "unbounded"
JUMP = "jump of the map"
NO_CONVERGENCE = "no convergence"
TOO_LONG = "too many points"

# Lengths are in the unknowns' own measure, in which a parameter's range is 1.
_FIRST_STEP = 1e-4
_LONGEST_STEP = 0.02
_SHORTEST_STEP = 1e-11
_CORNER = 1e-9  # So short a step may pass a kink of the map, where the tangent jumps.
_CONVERGED = 1e-11  # Newton's last step
_LOCATED = 1e-11  # the error of a special point
_MOST_TURN = 0.15  # of the tangent in one step, in radians
_MOST_CHANGE = 0.1  # of any watched number in one step
_ITERATIONS = 8
_MOST_POINTS = 10_000  # in each direction

Entry = TypeVar("Entry")


class Bound(NamedTuple):
    """The walk ends where an unknown leaves this interval."""

    unknown: int  # its index
    low: float
    high: float
    reason: str


@dataclass(frozen=True)
class Curve:
    """The solutions of some equations.

    `linearise(unknowns, near)` gives their defects and the derivatives of those. An equation that
    only picks one of equivalent solutions may refer to the point `near`.
    """

    linearise: Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, sparse.sparray]]
    counts: np.ndarray  # For each unknown 1 if it counts in lengths, and 0 if it is auxiliary.
    bounds: list[Bound]
    is_unbounded: Callable[[np.ndarray], bool]
    # Further numbers that a step may change only a little, so that it passes over nothing.
    watched: Callable[[np.ndarray], np.ndarray] = lambda _: np.zeros(1)

    def length(self, vector: np.ndarray) -> float:
        return float(np.linalg.norm(vector * self.counts))


class Point(NamedTuple):
    unknowns: np.ndarray
    tangent: np.ndarray  # of length 1, in the direction of the walk


def corrected(
    curve: Curve, guess: np.ndarray, normal: np.ndarray, iterations: int = _ITERATIONS
) -> Point | None:
    """The solution in the plane through the guess that has this normal, if Newton finds one."""
    unknowns, border = guess, sparse.coo_array((normal * curve.counts)[None])
    last = np.eye(1, len(guess), len(guess) - 1)[0]
    for _ in range(iterations):
        defects, matrix = curve.linearise(unknowns, guess)
        try:
            factors = splu(sparse.vstack([matrix, border], "csc"))
        except RuntimeError:  # The matrix is singular, or has a NaN.
            return None
        step, tangent = factors.solve(np.append(defects, 0)), factors.solve(last)
        if not np.isfinite([step, tangent]).all() or np.abs(step).max() > 10:
            return None
        unknowns = unknowns - step
        if curve.length(step) <= _CONVERGED:
            return Point(unknowns, tangent / curve.length(tangent))
    return None


class Walk:
    """Iterate over it for the points after `start`. Its `reason` then says why it has ended."""

    def __init__(self, curve: Curve, start: Point) -> None:
        self.curve, self.start, self.reason = curve, start, ""

    def __iter__(self) -> Iterator[Point]:
        curve, point, size = self.curve, self.start, _FIRST_STEP
        watched = curve.watched(point.unknowns)
        for _ in range(_MOST_POINTS):
            while True:
                size, normal, self.reason = self._aim(point, size)
                if self.reason and size < _SHORTEST_STEP:
                    return  # It is at its end already.
                guess = point.unknowns + size * point.tangent
                if self.reason == CLOSED:
                    guess = np.where(curve.counts > 0, self.start.unknowns, guess)
                following = corrected(curve, guess, normal)
                if following is not None and self._follows(point, following, size):
                    now = curve.watched(following.unknowns)
                    strain = max(
                        curve.length(following.tangent - point.tangent) / _MOST_TURN,
                        np.abs(now - watched).max() / _MOST_CHANGE,
                    )
                    if strain <= 1 or size <= _CORNER:
                        break
                size /= 2
                if size < _SHORTEST_STEP:
                    self.reason = JUMP if self._meets_jump(point) else NO_CONVERGENCE
                    return
            point, watched = following, now
            yield point
            if curve.is_unbounded(point.unknowns):
                self.reason = UNBOUNDED
            if self.reason:
                return
            size = min(self._longest_step(point), size * (2 if strain < 0.4 else 1))
        self.reason = TOO_LONG

    def _longest_step(self, point: Point) -> float:
        """It grows as a state runs off, as long as the bounded unknowns move little."""
        way = self.curve.length(point.unknowns - self.start.unknowns)
        speed = max(abs(point.tangent[bound.unknown]) for bound in self.curve.bounds)
        return _LONGEST_STEP / max(speed, 1 / (1 + way))

    def _aim(self, point: Point, size: float) -> tuple[float, np.ndarray, str]:
        """Shorten a step that would pass an end. Return it, its plane's normal, and that end."""
        curve, normal, reason = self.curve, point.tangent, ""
        for index, low, high, why in curve.bounds:
            speed = point.tangent[index]
            if speed == 0:
                continue
            room = ((high if speed > 0 else low) - point.unknowns[index]) / speed
            if room <= 1.1 * size:  # A step must not end just short of it, and be pushed beyond.
                size, reason = room, why
                normal = np.sign(speed) * np.eye(1, len(normal), index)[0]
        to_start = (self.start.unknowns - point.unknowns) * curve.counts
        ahead = float(to_start @ point.tangent)
        lies_ahead = curve.length(to_start - ahead * point.tangent) < _MOST_TURN * ahead
        if lies_ahead and ahead <= 1.1 * size and self._passes_start(point):
            return ahead, point.tangent, CLOSED
        return size, normal, reason

    def _passes_start(self, point: Point) -> bool:
        """Whether it is the start that lies ahead, and not a neighbouring part of the curve."""
        curve, start = self.curve, self.start
        ahead = (start.unknowns - point.unknowns) * curve.counts @ point.tangent
        reached = corrected(curve, point.unknowns + ahead * point.tangent, point.tangent)
        return reached is not None and curve.length(reached.unknowns - start.unknowns) < 1e-7

    def _follows(self, point: Point, following: Point, size: float) -> bool:
        """A solution far from the tangent belongs to another curve."""
        aside = self.curve.length(following.unknowns - point.unknowns - size * point.tangent)
        return aside <= (_MOST_TURN * size if size > _CORNER else 1e3 * _CORNER)

    def _meets_jump(self, point: Point) -> bool:
        """Just ahead, the defects of a continuous map grow in proportion to the distance."""

        def defect(size: float) -> float:
            ahead = point.unknowns + size * point.tangent
            return float(np.abs(self.curve.linearise(ahead, ahead)[0]).max())

        near, far = defect(_CORNER), defect(100 * _CORNER)
        return near > 0.5 * far and near > 1e3 * defect(0)


def both_ways(
    follow: Callable[[Point], tuple[list[Entry], str]], start: Point, middle: Entry
) -> tuple[list[Entry], dict[str, str]]:
    """What `follow` lists on either side of the start, as one list, and why it ends at each end."""
    onward, last_end = follow(start)
    if last_end == CLOSED:
        return [middle, *onward], {"first_end": CLOSED, "last_end": CLOSED}
    back, first_end = follow(Point(start.unknowns, -start.tangent))
    return [*reversed(back), middle, *onward], {"first_end": first_end, "last_end": last_end}


class Located(NamedTuple):
    unknowns: np.ndarray
    gap: float  # by how much the test differs between the two sides. It is large at a kink.


def locate(curve: Curve, one: Point, other: Point, test: Callable[[Point], float]) -> Located:
    """The place between two points where a test passes through 0.

    It halves the interval until the curve and the test are straight there, and then interpolates.
    That keeps Newton's method away from the place itself, where it may be singular.
    """
    low, high = test(one), test(other)
    while (length := curve.length(other.unknowns - one.unknowns)) > _LOCATED:
        guess = (one.unknowns + other.unknowns) / 2
        middle = corrected(curve, guess, other.unknowns - one.unknowns)
        if middle is None:  # It may have hit that place.
            middle = corrected(curve, (guess + one.unknowns) / 2, other.unknowns - one.unknowns)
        if middle is None:
            break
        value = test(middle)
        bend = abs(value - (low + high) / 2) / abs(high - low) * length
        if (value > 0) == (low > 0):
            one, low = middle, value
        else:
            other, high = middle, value
        if max(bend, curve.length(middle.unknowns - guess)) <= _LOCATED:
            break
    share = low / (low - high) if np.isfinite(low - high) else 0.5
    return Located(one.unknowns + share * (other.unknowns - one.unknowns), abs(high - low))


def turning_point(curve: Curve, one: Point, other: Point, index: int) -> np.ndarray | None:
    """Where the curve turns back in that unknown, if it does so between the two points."""
    before, after = one.tangent[index], other.tangent[index]
    if before * after >= 0 or max(abs(before), abs(after)) < 1e-7:  # The last is rounding.
        return None
    return locate(curve, one, other, lambda point: point.tangent[index]).unknowns
