"""Following runs round the cycles that they seem to be on, without tangent vectors.

Both functions go on from the states in the pool. A tolerance is given for each run and variable,
and a state is within it if every entry of every variable is.
"""

import numpy as np

from adnn.compiler.llvm import memory_map as at
from adnn.engine import workspace
from adnn.engine.jit import helper, kernel
from adnn.engine.numba_internals import refer_to
from adnn.engine.packing import Packed, Prepared
from adnn.engine.stepping import in_calls
from adnn.engine.workspace import FIRST_RECORD, NO_EXTRAS, ONE_STEP, Workspace, new_workspace

# How far a run has come.
UNDER_WAY = 0
ARRIVED = 1
LEFT = 2

_SHORTEST_LAP = 32  # A shorter cycle is taken several times between two comparisons.


def follow_laps(
    prepared: Prepared, period: np.ndarray, near: np.ndarray, far: np.ndarray, steps: int
) -> np.ndarray:
    """Step each run lap after lap, for about that many steps at most, and say how far it has come.

    It has ARRIVED once a lap brings it back to within `near`, and has LEFT once one does not bring
    it back to within `far`. The pool is left with the state at that moment.
    """
    lap = period * -(-_SHORTEST_LAP // period)
    laps_left = np.maximum(1, steps // lap)
    course = np.full(len(period), UNDER_WAY)
    going = np.argsort(lap, kind="stable")
    space = new_workspace(prepared, 0, going)
    # Most runs need few laps. Those that need more are gathered anew, so that no lane stays idle.
    laps_at_once = 2
    while len(going) > 0:
        for part in in_calls(space, going, laps_at_once * lap[going]):
            laps = np.minimum(laps_left, laps_at_once)
            _follow(space, prepared.packed, part, lap, laps, near, far, course)
        laps_left -= laps_at_once
        going = going[(course[going] == UNDER_WAY) & (laps_left[going] > 0)]
        if laps_at_once * lap.max() < space.steps_per_call:
            laps_at_once *= 4
    return course


def least_periods(prepared: Prepared, period: np.ndarray, near: np.ndarray) -> np.ndarray:
    """The least divisor of each period after whose every multiple the state is within `near`.

    It is 0 if there is none. One return would not do, since an orbit may close in on a shorter
    cycle for many steps, and then be thrown off by a jump.
    """
    least = np.zeros(len(period), np.int64)
    order = np.argsort(period, kind="stable")
    space = new_workspace(prepared, 0, order)
    for part in in_calls(space, order, period[order]):
        _find_divisors(space, prepared.packed, part, period, near, least)
    return least


@helper
def _is_back(space: Workspace, lane: int, packed: Packed, run: int, within: np.ndarray) -> bool:
    """Whether a lane's state is that near to its run's state in the pool."""
    for variable in range(space.layout.variables):
        before = packed.pool[workspace.in_pool(space, packed, run, variable) :]
        now = space.memory[workspace.first_cell(space, variable) :, lane]
        for c in range(workspace.entries(space, variable, packed.runs[run].classes)):
            if not abs(now[c] - before[c]) <= within[variable]:
                return False
    return True


@kernel
def _follow(
    given: Workspace,
    given_packed: Packed,
    chosen: np.ndarray,
    lap: np.ndarray,
    laps: np.ndarray,
    near: np.ndarray,
    far: np.ndarray,
    course: np.ndarray,
) -> None:
    """Take up to `laps` more laps of each chosen run."""
    space, packed = refer_to(given), refer_to(given_packed)
    lanes = space.memory.shape[1]
    for first in range(0, len(chosen), lanes):
        group = chosen[first : first + lanes]
        workspace.load_group(space, packed, group)
        time = 0
        while True:
            steps = 0  # until the next lap ends
            for run in group:
                if course[run] == UNDER_WAY and time < laps[run] * lap[run]:
                    own = lap[run] - time % lap[run]
                    steps = own if steps == 0 else min(steps, own)
            if steps == 0:
                break
            time += workspace.step(space, steps, NO_EXTRAS, FIRST_RECORD)
            for lane, run in enumerate(group):
                is_followed = course[run] == UNDER_WAY and time <= laps[run] * lap[run]
                if is_followed and time % lap[run] == 0:
                    if not _is_back(space, lane, packed, run, far[run]):
                        course[run] = LEFT
                    elif _is_back(space, lane, packed, run, near[run]):
                        course[run] = ARRIVED
                    workspace.unload(space, lane, packed, run)
                    packed.runs[run].state_sum = space.memory[at.STATE_SUM, lane]


@kernel
def _find_divisors(
    given: Workspace,
    given_packed: Packed,
    chosen: np.ndarray,
    period: np.ndarray,
    near: np.ndarray,
    least: np.ndarray,
) -> None:
    space, packed = refer_to(given), refer_to(given_packed)
    lanes = space.memory.shape[1]
    for first in range(0, len(chosen), lanes):
        group = chosen[first : first + lanes]
        workspace.load_group(space, packed, group)
        for time in range(1, period[group[-1]] + 1):  # The last has the longest period.
            workspace.step(space, ONE_STEP, NO_EXTRAS, FIRST_RECORD)
            for lane, run in enumerate(group):
                if least[run] == 0:
                    if period[run] % time == 0 and _is_back(space, lane, packed, run, near[run]):
                        least[run] = time
                else:
                    is_due = time <= period[run] and time % least[run] == 0
                    if is_due and not _is_back(space, lane, packed, run, near[run]):
                        least[run] = 0
