"""Weighted Birkhoff averages over two stretches of an orbit, and how well they agree.

The method is that of Das, Sander, Saiki and Yorke (2017). A weight that fades smoothly to 0 at both
ends makes the average of a smooth quantity converge faster than any power of the length on a
quasiperiodic orbit. On a chaotic orbit, or on one that still drifts, it gains nothing.
"""

import math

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
# What is summed for each entry. The first value is subtracted, so that no digits are lost.
_FIRST, _MEAN, _SQUARE = 0, 1, 3  # The last two have a place for each half.
_SUMS = 5


def disagreements(
    prepared: Prepared, steps: int, size: np.ndarray, of_slopes: bool = False
) -> np.ndarray:
    """By how much each run's averages differ between the two halves of its next `steps`.

    Each entry of the state has a mean and a deviation. The result is their largest difference, as a
    share of that variable's deviation, and is NaN if no variable moves. `size` (run, variable)
    tells what is rounding. `of_slopes` averages the Jacobian times a fixed vector in place of the
    state, which is smooth even where an angle wraps. The states in the pool stay as they are.
    """
    # Halves of one length would agree on any cycle whose period divides it.
    weights = _weights(steps // 2 + 1), _weights(steps // 2 + 2)
    classes = prepared.packed.runs["classes"]
    order = np.argsort(-classes, kind="stable")
    space = new_workspace(prepared, int(of_slopes), order)
    sums = np.empty((len(prepared.equations.step), classes.max(), _SUMS, space.memory.shape[1]))
    found = np.empty(len(order))
    for part in in_calls(space, order, np.array(steps)):
        _compare_halves(space, prepared.packed, part, weights, size, sums, found)
    return found


def _weights(steps: int) -> np.ndarray:
    time = (np.arange(steps) + 0.5) / steps
    weights = np.exp(-1 / (time * (1 - time)))
    return weights / weights.sum()


@kernel
def _compare_halves(
    space: Workspace,
    packed: Packed,
    chosen: np.ndarray,
    weights: tuple[np.ndarray, np.ndarray],
    size: np.ndarray,
    sums: np.ndarray,
    found: np.ndarray,
) -> None:
    layout, lanes = space.layout, space.memory.shape[1]
    of_slopes = len(space.tangents) > 0
    rows = space.tangents[0, at.TANGENT_ROWS :] if of_slopes else space.memory[layout.state_at :]
    for first in range(0, len(chosen), lanes):
        group = chosen[first : first + lanes]
        widest = packed.runs[group[0]].classes
        workspace.load_group(space, packed, group)
        for half in range(2):
            for step in range(len(weights[half])):
                for lane in range(len(group) if of_slopes else 0):
                    tangents.set_generic(space, lane, packed.runs[group[lane]].classes, np.int64(0))
                workspace.step(space, ONE_STEP, NO_EXTRAS, FIRST_RECORD)
                for variable in range(layout.variables):
                    for c in range(widest):
                        values, own = rows[variable * layout.row_length + c], sums[variable, c]
                        if half == 0 and step == 0:
                            _begin(own, values)
                        _add(own, values, half, weights[half][step])
        for lane, run in enumerate(group):
            found[run] = _disagreement(sums, lane, packed.runs[run].classes, size[run])


@helper
def _begin(sums: np.ndarray, values: np.ndarray) -> None:
    for lane in range(len(values)):
        for place in range(_SUMS):
            sums[place, lane] = 0
        sums[_FIRST, lane] = values[lane]


@helper
def _add(sums: np.ndarray, values: np.ndarray, half: int, weight: float) -> None:
    first, mean, square = sums[_FIRST], sums[_MEAN + half], sums[_SQUARE + half]
    for lane in range(len(values)):
        shifted = values[lane] - first[lane]
        mean[lane] += weight * shifted
        square[lane] += weight * shifted * shifted


@helper
def _deviation(sums: np.ndarray, half: int) -> float:
    return math.sqrt(max(0.0, sums[_SQUARE + half] - sums[_MEAN + half] * sums[_MEAN + half]))


@helper
def _disagreement(sums: np.ndarray, lane: int, classes: int, size: np.ndarray) -> float:
    worst = -1.0  # until a variable moves
    for variable in range(len(size)):
        largest, spread, gap = size[variable], 0.0, 0.0
        for c in range(classes):
            own = sums[variable, c, :, lane]
            if not own[_SQUARE] + own[_SQUARE + 1] < math.inf:
                return math.inf
            one, other = _deviation(own, np.int64(0)), _deviation(own, np.int64(1))
            largest = max(largest, abs(own[_FIRST]))
            spread = max(spread, one, other)
            gap = max(gap, abs(own[_MEAN] - own[_MEAN + 1]), abs(one - other))
        rounding = _ROUNDING * largest
        if max(spread, gap) > rounding:
            worst = max(worst, max(0.0, gap - rounding) / spread)
    return worst if worst >= 0 else math.nan
