"""Weighted Birkhoff averages over two stretches of an orbit, and how well they agree.

The method is that of Das, Sander, Saiki and Yorke (2017). A weight that fades smoothly to 0 at both
ends makes the average of a smooth quantity converge faster than any power of the length on a
quasiperiodic orbit. On a chaotic orbit, or on one that still drifts, it gains nothing.
"""

import math
from typing import NamedTuple

import numpy as np

from adnn.compiler.llvm import memory_map as at
from adnn.compiler.llvm.memory_map import aligned_zeros
from adnn.compiler.llvm.moments import (
    FIRST,
    FIXED_VECTOR,
    LEAST_DISTANCE,
    MEAN,
    OF_SLOPES,
    OF_STATE,
    PARTS,
    SHARE,
    SQUARE,
)
from adnn.engine import tangents, workspace
from adnn.engine.jit import call, helper, kernel
from adnn.engine.numba_internals import refer_to
from adnn.engine.packing import Packed, Prepared
from adnn.engine.recurrence import RECURS
from adnn.engine.sizes import FADED
from adnn.engine.stepping import in_calls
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


def compare_halves(prepared: Prepared, steps: int, size: np.ndarray) -> Agreement:
    """Average over the two halves of each run's next `steps`. The pool stays as it is.

    `size` (run, variable) tells what is rounding. The slopes are averaged only if the state
    `may_wrap`, and otherwise their result is NaN.
    """
    # Halves of one length would agree on any cycle whose period divides it.
    weights = _weights(steps // 2 + 1), _weights(steps // 2 + 2)
    order = np.argsort(-prepared.packed.runs["classes"], kind="stable")
    space = new_workspace(prepared, int(prepared.equations.may_wrap), order)
    # (half, part, cell, lane), as in `adnn.compiler.llvm.moments`
    sums = aligned_zeros(2, PARTS, *space.trail.shape[1:])
    found = Agreement(*np.full((3, len(order)), np.nan))
    for part in in_calls(space, order, steps):
        _average(space, prepared.packed, part, weights, size, sums, found)
    return found


def _weights(steps: int) -> np.ndarray:
    time = (np.arange(steps) + 0.5) / steps
    weights = np.exp(-1 / (time * (1 - time)))
    return weights / weights.sum()


@kernel
def _average(
    given: Workspace,
    given_packed: Packed,
    chosen: np.ndarray,
    weights: tuple[np.ndarray, np.ndarray],
    size: np.ndarray,
    sums: np.ndarray,
    found: Agreement,
) -> None:
    space, packed = refer_to(given), refer_to(given_packed)
    lanes, with_slopes = space.memory.shape[1], len(space.tangents) > 0
    for first in range(0, len(chosen), lanes):
        group = chosen[first : first + lanes]
        workspace.load_group(space, packed, group)
        for lane, run in enumerate(group):
            if with_slopes:
                tangents.set_generic(space, lane, packed.runs[run].classes, np.int64(0))
        _take_first_step(space, sums)
        for lane, run in enumerate(group):
            _set_shares(space, lane, size[run], sums)
        for half in range(2):
            own = weights[half][1 - half :]  # The first step adds nothing.
            space.settings[at.STEPS], space.settings[at.STEP_WEIGHTS] = len(own), own.ctypes.data
            call(space.average, space.memory, space.tangents, sums[half], space.settings)

        for lane, run in enumerate(group):
            classes = packed.runs[run].classes
            of_state, of_slopes = sums[:, OF_STATE:, :, lane], sums[:, OF_SLOPES:, :, lane]
            found.of_state[run] = _disagreement(space, of_state, classes, size[run])
            least = min(sums[0, LEAST_DISTANCE, 0, lane], sums[1, LEAST_DISTANCE, 0, lane])
            found.closest_return[run] = math.sqrt(least / _variance(space, of_state, classes))
            if with_slopes:
                found.of_slopes[run] = _disagreement(space, of_slopes, classes, size[run, :0])


@helper
def _take_first_step(space: Workspace, sums: np.ndarray) -> None:
    """Begin both halves' sums with the values after it. Any tangent vector stays as it is."""
    with_slopes = len(space.tangents) > 0
    for cell, lane in np.ndindex(sums.shape[2:] if with_slopes else (0, 0)):
        entry = space.tangents[0, at.TANGENT_ROWS + cell, lane]
        sums[0, FIXED_VECTOR, cell, lane] = sums[1, FIXED_VECTOR, cell, lane] = entry
    workspace.step(space, ONE_STEP, NO_EXTRAS, FIRST_RECORD)
    for cell, lane in np.ndindex(sums.shape[2:]):
        for half in sums[:, :, cell, lane]:
            half[OF_STATE + FIRST] = space.memory[space.layout.state_at + cell, lane]
            if with_slopes:
                half[OF_SLOPES + FIRST] = space.tangents[0, at.TANGENT_ROWS + cell, lane]
            half[OF_STATE + MEAN] = half[OF_STATE + SQUARE] = half[SHARE] = 0
            half[OF_SLOPES + MEAN] = half[OF_SLOPES + SQUARE] = 0
            half[LEAST_DISTANCE] = math.inf
        if with_slopes:
            space.tangents[0, at.TANGENT_ROWS + cell, lane] = sums[0, FIXED_VECTOR, cell, lane]
            space.tangents[0, at.SCALE, lane] = 1


@helper
def _set_shares(space: Workspace, lane: int, size: np.ndarray, sums: np.ndarray) -> None:
    """An entry counts by its members, over its variable's squared size."""
    for variable in range(space.layout.variables):
        unit = size[variable] if size[variable] > 0 else 1.0
        for c, cell in enumerate(workspace.cells_of(space, variable, space.settings[at.WIDTH])):
            share = workspace.members(space, lane, variable, c) / unit / unit
            sums[0, SHARE, cell, lane] = sums[1, SHARE, cell, lane] = share


@helper
def _deviation(half: np.ndarray, cell: int) -> float:
    return math.sqrt(max(0.0, half[SQUARE, cell] - half[MEAN, cell] * half[MEAN, cell]))


@helper
def _variance(space: Workspace, sums: np.ndarray, classes: int) -> float:
    """The mean squared distance from the mean state, from one lane's sums."""
    total = 0.0
    for variable in range(space.layout.variables):
        for cell in workspace.cells_of(space, variable, classes):
            total += sums[0, SHARE, cell] * _deviation(sums[0], cell) ** 2
    return total


@helper
def _disagreement(space: Workspace, sums: np.ndarray, classes: int, size: np.ndarray) -> float:
    """As in `Agreement`, from one lane's sums. `size` is empty, or has one for each variable."""
    worst = -1.0  # until a variable moves
    for variable in range(space.layout.variables):
        largest = size[variable] if len(size) > 0 else 0.0
        spread = gap = 0.0
        for cell in workspace.cells_of(space, variable, classes):
            if not sums[0, SQUARE, cell] + sums[1, SQUARE, cell] < math.inf:
                return math.inf
            one, other = _deviation(sums[0], cell), _deviation(sums[1], cell)
            largest = max(largest, abs(sums[0, FIRST, cell]))
            spread = max(spread, one, other)
            gap = max(gap, abs(sums[0, MEAN, cell] - sums[1, MEAN, cell]), abs(one - other))
        rounding = _ROUNDING * largest
        if max(spread, gap) > rounding:
            worst = max(worst, max(0.0, gap - rounding) / spread)
    return worst if worst >= 0 else math.nan
