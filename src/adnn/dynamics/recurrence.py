"""Periods: has a lane's state come back to where it was?"""

from typing import NamedTuple

import numpy as np

from adnn.dynamics.block import Block
from adnn.dynamics.jit import helper, inline
from adnn.dynamics.simd import LANES, Vector, any_lane, lane_zeros, load, magnitude

# Distances are the largest difference in eta or xi, as a share of the state's largest entry.
RECURS = 1e-9
NEARLY_RECURS = 1e-5  # Close enough to be the true period of an orbit that is still converging.
ON_CYCLE = 1e-12  # Close enough to skip ahead.

# FIXED stays at the window's start, and finds periods as long as the window. MOVING follows the
# orbit, and finds cycles reached later. LAP marks the start of one turn round a suspected cycle.
FIXED, MOVING, LAP = range(3)
_NEAR_MISSES = 32


class Anchors(NamedTuple):
    """Earlier states of each lane."""

    state: np.ndarray  # (lane, anchor, class, 2)
    time: np.ndarray  # (lane, anchor)
    size: np.ndarray  # (lane, anchor)
    signature: np.ndarray  # (anchor, lane): the sum of xi
    alarm: np.ndarray  # (anchor, lane): signatures this close deserve a look; negative for never
    misses: np.ndarray  # (lane, anchor): how many near misses there were
    miss_lag: np.ndarray  # (lane, anchor, miss)
    miss_distance: np.ndarray


def new_anchors(block: Block) -> Anchors:
    return Anchors(
        state=np.zeros((LANES, 3, len(block.members), 2)),
        time=np.zeros((LANES, 3), np.int64),
        size=np.zeros((LANES, 3)),
        signature=lane_zeros(3),
        alarm=lane_zeros(3),
        misses=np.zeros((LANES, 3), np.int64),
        miss_lag=np.zeros((LANES, 3, _NEAR_MISSES), np.int64),
        miss_distance=np.zeros((LANES, 3, _NEAR_MISSES)),
    )


@helper
def drop_anchor(
    anchors: Anchors, anchor: int, block: Block, lane: int, classes: int, time: int
) -> None:
    size = signature = 0.0
    for c in range(classes):
        eta, xi = block.eta[0, c, lane], block.xi[0, c, lane]
        anchors.state[lane, anchor, c, 0], anchors.state[lane, anchor, c, 1] = eta, xi
        size = max(size, abs(eta), abs(xi))
        signature += block.members[c, lane] * xi
    anchors.time[lane, anchor], anchors.size[lane, anchor] = time, size
    anchors.signature[anchor, lane] = signature
    anchors.misses[lane, anchor] = 0


@helper
def distance_to(anchors: Anchors, anchor: int, block: Block, lane: int, classes: int) -> float:
    """The distance to an anchor, or infinity if it is beyond NEARLY_RECURS."""
    size, largest = anchors.size[lane, anchor], 0.0
    for c in range(classes):
        of_eta = abs(block.eta[0, c, lane] - anchors.state[lane, anchor, c, 0])
        of_xi = abs(block.xi[0, c, lane] - anchors.state[lane, anchor, c, 1])
        if not (of_eta <= NEARLY_RECURS * size and of_xi <= NEARLY_RECURS * size):
            return np.inf
        largest = max(largest, of_eta, of_xi)
    return largest / size if largest > 0 else 0.0


@inline
def alarmed(anchors: Anchors, signature: Vector) -> bool:
    fixed = magnitude(signature - load(anchors.signature, FIXED)) <= load(anchors.alarm, FIXED)
    moving = magnitude(signature - load(anchors.signature, MOVING)) <= load(anchors.alarm, MOVING)
    return any_lane(fixed | moving)


@helper
def note_miss(anchors: Anchors, anchor: int, lane: int, lag: int, distance: float) -> None:
    miss = anchors.misses[lane, anchor]
    if miss < _NEAR_MISSES:
        anchors.miss_lag[lane, anchor, miss] = lag
        anchors.miss_distance[lane, anchor, miss] = distance
        anchors.misses[lane, anchor] += 1


@helper
def least_period(
    anchors: Anchors, anchor: int, lane: int, lag: int, distance: float, growth: float, steps: int
) -> int:
    """The period behind a recurrence after `lag` steps, which may be a divisor of it.

    An orbit that spirals in recurs first at a multiple of its period. It is then still about
    distance / (1 - contraction) from its cycle, which explains a miss of that size at a divisor.
    An orbit whose `growth` over the window blows up any gap only passed by an unstable cycle.
    """
    if distance > 0 and growth > -np.log(RECURS):
        return 0
    if growth < 0:
        residual = distance / -np.expm1(growth / steps * lag)
        for miss in range(anchors.misses[lane, anchor]):
            divisor = anchors.miss_lag[lane, anchor, miss]
            if lag % divisor == 0 and anchors.miss_distance[lane, anchor, miss] <= 10 * residual:
                return divisor
    return lag
