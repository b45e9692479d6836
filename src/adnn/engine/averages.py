"""Weighted Birkhoff averages over two stretches of an orbit, and how well they agree.

The method is that of Das, Sander, Saiki and Yorke (2017). A weight that fades smoothly to 0 at both
ends makes the average of a smooth quantity converge faster than any power of the length on a
quasiperiodic orbit. On a chaotic orbit, or on one that still drifts, it gains nothing.
"""

import math
from typing import NamedTuple

import numpy as np

from adnn.compiler.llvm import memory_map as at
from adnn.engine import tangents, workspace
from adnn.engine.following import in_calls
from adnn.engine.jit import helper, kernel
from adnn.engine.numba_internals import refer_to
from adnn.engine.packing import Packed, Prepared
from adnn.engine.recurrence import RECURS
from adnn.engine.sizes import FADED
from adnn.engine.workspace import FIRST_RECORD, NO_EXTRAS, ONE_STEP, Workspace, new_workspace

_ROUNDING = RECURS * FADED  # A change by this share of a variable's size may be rounding.


class Agreement(NamedTuple):
    """For each run. Each entry of the state has a mean and a deviation in each half."""

    # Their largest difference, as a share of that variable's deviation; NaN if no variable moves.
    of_state: np.ndarray
    # The same for the Jacobian times a fixed vector, which is smooth even where an angle wraps.
    of_slopes: np.ndarray
    # The least distance from the first state, as a share of the deviation of the whole state.
    closest_return: np.ndarray


class _Moments(NamedTuple):
    """Of the cells of a state or a tangent vector. They lie as the kernel's do, for SIMD's sake."""

    values: np.ndarray  # (cell, lane): the kernel's own
    first: np.ndarray  # the same. It is subtracted from all values, so that no digits are lost.
    mean: np.ndarray  # (half, cell, lane)
    square: np.ndarray  # the same: the mean square


class _Sums(NamedTuple):
    """What is kept while a group of runs is stepped."""

    state: _Moments
    slopes: _Moments  # without cells, if the workspace has no tangent vector
    classes: np.ndarray  # (lane,): how many its run has
    # (cell, lane): an entry's share in a squared distance, its members over its squared size
    share: np.ndarray
    distance: np.ndarray  # (lane,): the square of that from the first state
    least_distance: np.ndarray
    fixed_vector: np.ndarray  # (cell, lane): what any tangent vector is before each step


def compare_halves(prepared: Prepared, steps: int, size: np.ndarray, slopes: bool) -> Agreement:
    """Average over the two halves of each run's next `steps`. The pool stays as it is.

    `size` (run, variable) tells what is rounding. Without `slopes`, their result is NaN.
    """
    # Halves of one length would agree on any cycle whose period divides it.
    weights = _weights(steps // 2 + 1), _weights(steps // 2 + 2)
    order = np.argsort(-prepared.packed.runs["classes"], kind="stable")
    space = new_workspace(prepared, int(slopes), order)
    lanes = space.memory.shape[1]
    cells = space.variables["at"][space.layout["variables"]]  # up to the end of the state
    state = space.memory[space.layout["state_at"] :][:cells]
    vector = space.tangents[0, at.TANGENT_ROWS :][:cells] if slopes else state[:0]
    sums = _Sums(
        state=_new_moments(state),
        slopes=_new_moments(vector),
        classes=np.empty(lanes, np.int64),
        share=np.empty_like(state),
        distance=np.empty(lanes),
        least_distance=np.empty(lanes),
        fixed_vector=np.empty_like(vector),
    )
    found = Agreement(*np.full((3, len(order)), np.nan))
    for part in in_calls(space, order, np.array(steps)):
        _average(space, prepared.packed, part, weights, size, sums, found)
    return found


def _new_moments(values: np.ndarray) -> _Moments:
    mean, square = np.empty((2, 2, *values.shape))
    return _Moments(values, np.empty_like(values), mean, square)


def _weights(steps: int) -> np.ndarray:
    time = (np.arange(steps) + 0.5) / steps
    weights = np.exp(-1 / (time * (1 - time)))
    return weights / weights.sum()


@kernel
def _average(
    given: Workspace,
    packed: Packed,
    chosen: np.ndarray,
    weights: tuple[np.ndarray, np.ndarray],
    size: np.ndarray,
    given_sums: _Sums,
    found: Agreement,
) -> None:
    space, sums = refer_to(given), refer_to(given_sums)
    lanes, with_slopes = space.memory.shape[1], len(space.tangents) > 0
    for first in range(0, len(chosen), lanes):
        group = chosen[first : first + lanes]
        workspace.load_group(space, packed, group)
        for lane, run in enumerate(group):
            sums.classes[lane] = packed.runs[run].classes
            _set_shares(space, lane, size[run], sums)
            if with_slopes:
                tangents.set_generic(space, lane, sums.classes[lane], np.int64(0))
        for lane in range(lanes):
            sums.least_distance[lane] = math.inf if lane < len(group) else 0
        _step_through(space, weights, sums)
        for lane, run in enumerate(group):
            classes = sums.classes[lane]
            found.of_state[run] = _disagreement(space, sums.state, lane, classes, size[run])
            variance = _variance(space, lane, sums)
            found.closest_return[run] = math.sqrt(sums.least_distance[lane] / variance)
            if with_slopes:
                no_sizes = size[run, :0]
                found.of_slopes[run] = _disagreement(space, sums.slopes, lane, classes, no_sizes)


@helper
def _set_shares(space: Workspace, lane: int, size: np.ndarray, sums: _Sums) -> None:
    for variable in range(space.layout.variables):
        unit = size[variable] if size[variable] > 0 else 1.0
        # The padding has no members.
        for c, cell in enumerate(workspace.cells_of(space, variable, sums.classes[0])):
            sums.share[cell, lane] = workspace.members(space, lane, variable, c) / unit / unit


@helper
def _step_through(space: Workspace, weights: tuple[np.ndarray, np.ndarray], sums: _Sums) -> None:
    """Fill the sums in all lanes."""
    widest = sums.classes[0]  # The runs come in that order.
    with_slopes = len(space.tangents) > 0
    _copy(sums.slopes.values, sums.fixed_vector)
    for half in range(2):
        for step, weight in enumerate(weights[half]):
            if with_slopes:
                _copy(sums.fixed_vector, sums.slopes.values)
                workspace.step_unscaled(space, ONE_STEP)
            else:
                workspace.step(space, ONE_STEP, NO_EXTRAS, FIRST_RECORD)
            if half == 0 and step == 0:
                _begin(sums.state)
                _begin(sums.slopes)
            else:
                _note_returns(space, widest, sums)
            _add(space, sums.state, widest, half, weight)
            if with_slopes:
                _add(space, sums.slopes, widest, half, weight)


@helper
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    for index in range(np.uint64(source.size)):
        target.flat[index] = source.flat[index]


@helper
def _begin(moments: _Moments) -> None:
    for cell, lane in np.ndindex(moments.values.shape):
        moments.first[cell, lane] = moments.values[cell, lane]
        for half in range(2):
            moments.mean[half, cell, lane] = moments.square[half, cell, lane] = 0


@helper
def _add(space: Workspace, moments: _Moments, classes: int, half: int, weight: float) -> None:
    """Add one step's values, in all lanes."""
    lanes = space.memory.shape[1]
    values, first = moments.values.flat, moments.first.flat
    mean, square = moments.mean[half].flat, moments.square[half].flat
    for variable in range(space.layout.variables):
        cells = workspace.cells_of(space, variable, classes)
        for index in range(np.uint64(cells.start * lanes), np.uint64(cells.stop * lanes)):
            shifted = values[index] - first[index]
            mean[index] += weight * shifted
            square[index] += weight * (shifted * shifted)


@helper
def _note_returns(space: Workspace, classes: int, sums: _Sums) -> None:
    values, first, share = sums.state.values, sums.state.first, sums.share
    lanes, distance, least = np.uint64(len(sums.distance)), sums.distance, sums.least_distance
    for lane in range(lanes):
        distance[lane] = 0
    for variable in range(space.layout.variables):
        cells = workspace.cells_of(space, variable, classes)
        for cell in range(np.uint64(cells.start), np.uint64(cells.stop)):
            may_be_least = False
            for lane in range(lanes):
                shifted = values[cell, lane] - first[cell, lane]
                distance[lane] += share[cell, lane] * (shifted * shifted)
                may_be_least |= distance[lane] < least[lane]
            if not may_be_least:
                return  # Mostly the first entries show that.
    for lane in range(lanes):
        least[lane] = distance[lane] if distance[lane] < least[lane] else least[lane]


@helper
def _deviation(moments: _Moments, half: int, cell: int, lane: int) -> float:
    mean = moments.mean[half, cell, lane]
    return math.sqrt(max(0.0, moments.square[half, cell, lane] - mean * mean))


@helper
def _variance(space: Workspace, lane: int, sums: _Sums) -> float:
    """The mean squared distance from the mean state."""
    total = 0.0
    for variable in range(space.layout.variables):
        for cell in workspace.cells_of(space, variable, sums.classes[lane]):
            total += sums.share[cell, lane] * _deviation(sums.state, np.int64(0), cell, lane) ** 2
    return total


@helper
def _disagreement(
    space: Workspace, moments: _Moments, lane: int, classes: int, size: np.ndarray
) -> float:
    """As in `Agreement`. `size` is empty, or has one for each variable."""
    worst = -1.0  # until a variable moves
    for variable in range(space.layout.variables):
        largest = size[variable] if len(size) > 0 else 0.0
        spread = gap = 0.0
        for cell in workspace.cells_of(space, variable, classes):
            mean, square = moments.mean[:, cell, lane], moments.square[:, cell, lane]
            if not square[0] + square[1] < math.inf:
                return math.inf
            one = _deviation(moments, np.int64(0), cell, lane)
            other = _deviation(moments, np.int64(1), cell, lane)
            largest = max(largest, abs(moments.first[cell, lane]))
            spread = max(spread, one, other)
            gap = max(gap, abs(mean[0] - mean[1]), abs(one - other))
        rounding = _ROUNDING * largest
        if max(spread, gap) > rounding:
            worst = max(worst, max(0.0, gap - rounding) / spread)
    return worst if worst >= 0 else math.nan
