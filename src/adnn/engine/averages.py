"""Weighted Birkhoff averages over two stretches of an orbit, and how well they agree.

The method is that of Das, Sander, Saiki and Yorke (2017). A weight that fades smoothly to 0 at both
ends makes the average of a smooth quantity converge faster than any power of the length on a
quasiperiodic orbit. On a chaotic orbit, or on one that still drifts, it gains nothing.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from adnn.compiler.llvm import memory_map as at
from adnn.engine import tangents, workspace
from adnn.engine.following import in_calls
from adnn.engine.jit import helper, kernel
from adnn.engine.packing import Packed, Prepared
from adnn.engine.recurrence import RECURS
from adnn.engine.sizes import FADED
from adnn.engine.workspace import FIRST_RECORD, NO_EXTRAS, ONE_STEP, Workspace, new_workspace

_ROUNDING = RECURS * FADED  # A change by this share of a variable's size may be rounding.
# What is kept for each entry of a run's state or slopes.
_ENTRY = np.dtype(
    [
        ("cell", np.uint64),  # where it is
        ("share", np.float64),  # in a squared distance: its members, over its squared size
        ("first", np.float64),  # This value is subtracted from all, so that no digits are lost.
        ("mean", np.float64, 2),  # in each half
        ("square", np.float64, 2),  # the mean square
    ]
)


class Agreement(NamedTuple):
    """For each run. Each entry of the state has a mean and a deviation in each half."""

    # Their largest difference, as a share of that variable's deviation; NaN if no variable moves.
    of_state: np.ndarray
    # The same for the Jacobian times a fixed vector, which is smooth even where an angle wraps.
    of_slopes: np.ndarray
    # The least distance from the first state, as a share of the deviation of the whole state.
    closest_return: np.ndarray


class _Sums(NamedTuple):
    """What is kept while a group of runs is stepped."""

    state: np.ndarray  # (lane, entry) of _ENTRY
    slopes: np.ndarray  # the same
    entries: np.ndarray  # (lane,): how many its run has
    least_distance: np.ndarray  # (lane,): the square of that from the first state
    vector: np.ndarray  # the workspace's tangent vector as one row, if it has one
    fixed_vector: np.ndarray  # what that row is before each step


def compare_halves(prepared: Prepared, steps: int, size: np.ndarray, slopes: bool) -> Agreement:
    """Average over the two halves of each run's next `steps`. The pool stays as it is.

    `size` (run, variable) tells what is rounding. Without `slopes`, their result is NaN.
    """
    # Halves of one length would agree on any cycle whose period divides it.
    weights = _weights(steps // 2 + 1), _weights(steps // 2 + 2)
    classes = prepared.packed.runs["classes"]
    order = np.argsort(-classes, kind="stable")
    space = new_workspace(prepared, int(slopes), order)
    lanes, entries = space.memory.shape[1], prepared.entries(classes.max())
    sums = _Sums(
        state=np.empty((lanes, entries), _ENTRY),
        slopes=np.empty((lanes, entries if slopes else 0), _ENTRY),
        entries=np.empty(lanes, np.int64),
        least_distance=np.empty(lanes),
        vector=space.tangents.reshape(-1),
        fixed_vector=np.empty(space.tangents.size),
    )
    found = Agreement(*np.full((3, len(order)), np.nan))
    for part in in_calls(space, order, np.array(steps)):
        _average(space, prepared.packed, part, weights, size, sums, found)
    return found


def _weights(steps: int) -> np.ndarray:
    time = (np.arange(steps) + 0.5) / steps
    weights = np.exp(-1 / (time * (1 - time)))
    return weights / weights.sum()


@kernel
def _average(
    space: Workspace,
    packed: Packed,
    chosen: np.ndarray,
    weights: tuple[np.ndarray, np.ndarray],
    size: np.ndarray,
    sums: _Sums,
    found: Agreement,
) -> None:
    lanes, with_slopes = space.memory.shape[1], len(space.tangents) > 0
    for first in range(0, len(chosen), lanes):
        group = chosen[first : first + lanes]
        workspace.load_group(space, packed, group)
        for lane, run in enumerate(group):
            classes = packed.runs[run].classes
            sums.entries[lane] = workspace.entries_before(space, space.layout.variables, classes)
            sums.least_distance[lane] = math.inf
            _list_entries(space, lane, classes, size[run], space.layout.state_at, sums.state[lane])
            if with_slopes:
                rows_at = np.int64(at.TANGENT_ROWS)
                _list_entries(space, lane, classes, size[run], rows_at, sums.slopes[lane])
                tangents.set_generic(space, lane, classes, np.int64(0))
        _step_through(space, len(group), weights, sums)
        for lane, run in enumerate(group):
            classes, state = packed.runs[run].classes, sums.state[lane, : sums.entries[lane]]
            found.of_state[run] = _disagreement(space, state, classes, size[run])
            found.closest_return[run] = math.sqrt(sums.least_distance[lane] / _variance(state))
            if with_slopes:  # They have no known sizes.
                slopes = sums.slopes[lane, : len(state)]
                found.of_slopes[run] = _disagreement(space, slopes, classes, size[run, :0])


@helper
def _list_entries(
    space: Workspace, lane: int, classes: int, size: np.ndarray, rows_at: int, entries: np.ndarray
) -> None:
    for variable in range(space.layout.variables):
        unit = size[variable] if size[variable] > 0 else 1.0
        first = workspace.entries_before(space, variable, classes)
        for c in range(workspace.entries(space, variable, classes)):
            entry = entries[first + c]
            entry.cell = rows_at + space.variables[variable].at + c
            entry.share = workspace.members(space, lane, variable, c) / unit / unit
            for half in range(2):
                entry.mean[half] = entry.square[half] = 0


@helper
def _step_through(
    space: Workspace, runs: int, weights: tuple[np.ndarray, np.ndarray], sums: _Sums
) -> None:
    """Fill the sums for the runs in the first lanes."""
    with_slopes = len(space.tangents) > 0
    for index in range(len(sums.vector)):
        sums.fixed_vector[index] = sums.vector[index]
    for half in range(2):
        for step, weight in enumerate(weights[half]):
            workspace.step(space, ONE_STEP, NO_EXTRAS, FIRST_RECORD)
            begins = half == 0 and step == 0
            for lane in range(runs):
                count = sums.entries[lane]
                state = sums.state[lane, :count]
                distance = _add(state, space.memory[:, lane], half, weight, begins)
                if not begins:
                    sums.least_distance[lane] = min(sums.least_distance[lane], distance)
                if with_slopes:
                    slopes = sums.slopes[lane, :count]
                    _add(slopes, space.tangents[0, :, lane], half, weight, begins)
            for index in range(len(sums.vector)):
                sums.vector[index] = sums.fixed_vector[index]


@helper
def _add(entries: np.ndarray, cells: np.ndarray, half: int, weight: float, begins: bool) -> float:
    """Add one step's values, and return the square of their distance from the first ones."""
    distance = 0.0
    for index in range(len(entries)):
        entry = entries[index]
        if begins:
            entry.first = cells[entry.cell]
        shifted = cells[entry.cell] - entry.first
        square = shifted * shifted
        entry.mean[half] += weight * shifted
        entry.square[half] += weight * square
        distance += entry.share * square
    return distance


@helper
def _deviation(entry: Any, half: int) -> float:
    return math.sqrt(max(0.0, entry.square[half] - entry.mean[half] * entry.mean[half]))


@helper
def _variance(entries: np.ndarray) -> float:
    """The mean squared distance from the mean state."""
    total = 0.0
    for index in range(len(entries)):
        total += entries[index].share * _deviation(entries[index], np.int64(0)) ** 2
    return total


@helper
def _disagreement(space: Workspace, entries: np.ndarray, classes: int, size: np.ndarray) -> float:
    """As in `Agreement`. `size` is empty, or has one for each variable."""
    worst = -1.0  # until a variable moves
    for variable in range(space.layout.variables):
        largest = size[variable] if len(size) > 0 else 0.0
        spread = gap = 0.0
        first = workspace.entries_before(space, variable, classes)
        for c in range(workspace.entries(space, variable, classes)):
            entry = entries[first + c]
            if not entry.square[0] + entry.square[1] < math.inf:
                return math.inf
            one, other = _deviation(entry, np.int64(0)), _deviation(entry, np.int64(1))
            largest = max(largest, abs(entry.first))
            spread = max(spread, one, other)
            gap = max(gap, abs(entry.mean[0] - entry.mean[1]), abs(one - other))
        rounding = _ROUNDING * largest
        if max(spread, gap) > rounding:
            worst = max(worst, max(0.0, gap - rounding) / spread)
    return worst if worst >= 0 else math.nan
