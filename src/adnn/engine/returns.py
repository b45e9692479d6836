"""When a flow's orbit comes back to where it has been, although its samples never repeat.

The *arc* is the curve that an orbit follows in one step, interpolated from the steps around it.
Each later trip round a cycle has exactly one sample on it. The *lead* is the entry of the state
that moves most along the arc. Whenever its value lies within the arc's, the orbit makes a *pass*.
The lead then tells the place on the arc, and the pass is a *return* if all other entries agree.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from adnn.engine import interpolation, workspace
from adnn.engine.interpolation import BEFORE, SAMPLES
from adnn.engine.jit import helper, kernel, larger
from adnn.engine.numba_internals import refer_to
from adnn.engine.packing import Packed, Prepared
from adnn.engine.recurrence import RECURS
from adnn.engine.sizes import ONLY_ROUNDING
from adnn.engine.stepping import load_groups, state_places
from adnn.engine.window import Window
from adnn.engine.workspace import Workspace, new_workspace

KEPT = 24  # of each run's returns: the latest
NEAR = 10  # A return may miss by so many times what `_allowance` gives.
# These two are shares of the lead's swing. A dying spiral would pass as a share of its size.
_ON_CYCLE = 1e-6
_MOST_ALLOWED = 1e-3
_ROUNDING = 1e-11
_SAFETY = 10  # times the errors of interpolation and of the step
_PER_SIXTH_DIFFERENCE = 0.005  # the error of interpolation in the middle of six samples

_LANE = np.dtype(
    [
        ("arc_at", np.int64),  # the time at which the arc begins, or -1 while there is none
        ("lead", np.int64),
        ("lead_cell", np.int64),
        ("begins", np.float64),  # its value at the arc's beginning
        ("ends", np.float64),  # and at its end
        ("previous", np.float64),  # the lead's value one step ago
        ("swing", np.float64),  # its greatest distance from the arc so far
        ("stride", np.float64),  # its greatest change in one step so far
        ("roughness", np.float64),  # the error of interpolation, as a share of the scale
        ("passes", np.int64),
    ]
)


class Returns(NamedTuple):
    """For each run. Its j-th return is kept at j % KEPT."""

    made: np.ndarray  # how many returns it has made
    passes: np.ndarray  # up to the last of them
    time: np.ndarray  # (run, KEPT): the steps from the arc's beginning until it is there again
    miss: np.ndarray  # (run, KEPT): the largest of any entry, as a share of its scale
    allowed: np.ndarray  # (run, KEPT): the miss that a run on a cycle may have

    def take(self, chosen: np.ndarray) -> "Returns":
        return Returns(*(one[chosen] for one in self))


class _Search(NamedTuple):
    cells: np.ndarray  # (run, entry): where each lies in a state of the trail
    scale: np.ndarray  # (run, entry)
    step_error: np.ndarray  # (run,): of the state
    rounding: np.ndarray  # (run,): a swing that may come from that of the largest variable
    has_kinks: bool
    is_driven: bool
    lanes: np.ndarray  # (lane,) of _LANE
    # (lane, entry, SAMPLES + 1): the latest steps, and once there is an arc its polynomials
    arcs: np.ndarray


def entry_scales(window: Window, runs: np.ndarray) -> np.ndarray:
    """(run, entry): what a miss is compared with. It is infinite for a variable that vanishes."""
    least = ONLY_ROUNDING * window.scale[runs].max(axis=1, keepdims=True)
    return window.prepared.equations.state.per_entry(np.maximum(window.excusing_scale[runs], least))


def find_returns(
    prepared: Prepared, steps: int, scale: np.ndarray, step_error: np.ndarray
) -> Returns:
    """Take an arc from each run's next steps, and follow the run for `steps` in all.

    `scale` is (run, entry). The pool is left with the last states of the runs that have returned.
    """
    every = np.arange(len(scale))
    space = new_workspace(prepared, 0, every)
    lanes = space.memory.shape[1]
    search = _Search(
        cells=state_places(space, prepared.packed.label),
        scale=np.ascontiguousarray(scale),
        step_error=np.ascontiguousarray(step_error),
        rounding=_ROUNDING * scale.max(axis=1, initial=0, where=scale < np.inf),
        has_kinks=not prepared.equations.smooth,
        is_driven=not prepared.equations.autonomous,
        lanes=np.zeros(lanes, _LANE),
        arcs=np.empty((lanes, scale.shape[1], SAMPLES + 1)),
    )
    made, passes = np.zeros((2, len(every)), np.int64)
    found = Returns(made, passes, *np.full((3, len(every), KEPT), np.nan))
    at_once = min(space.steps_per_call, steps // 2 + 2 * SAMPLES)
    for group in load_groups(prepared, space, every):
        search.lanes[:] = 0
        search.lanes["arc_at"] = -1
        for first in range(0, steps, at_once):
            if 2 * first > steps and not found.made[group].any():
                break  # None of them can return twice.
            _follow(
                space, prepared.packed, group, first, min(steps, first + at_once), search, found
            )
    return found


@kernel
def _follow(
    given: Workspace,
    packed: Packed,
    group: np.ndarray,
    first: int,
    stop: int,
    given_search: _Search,
    given_returns: Returns,
) -> None:
    space, search, found = refer_to(given), refer_to(given_search), refer_to(given_returns)
    while first < stop:
        steps = workspace.lay_trail(space, stop - first)
        for lane, run in enumerate(group):
            _read_trail(space.trail[:steps], lane, run, first + 1, search, found)
        first += steps
    for lane, run in enumerate(group):
        workspace.unload(space, lane, packed, run)


@helper
def _read_trail(
    trail: np.ndarray, lane: int, run: int, time: int, search: _Search, found: Returns
) -> None:
    """Follow one lane through these states, the first of which is that at `time`."""
    own, step = search.lanes[lane], np.int64(0)
    while step < len(trail) and own.arc_at < 0:
        _seek_arc(trail[step], lane, run, time + step, search)
        step += 1
    leads = trail[:, own.lead_cell, lane]
    step = _until_pass(own, leads, step)
    while step < len(trail):
        _try_pass(trail[step], lane, run, time + step, search, found)
        own.previous = leads[step]
        step = _until_pass(own, leads, step + 1)


@helper
def _until_pass(own: Any, leads: np.ndarray, first: int) -> int:
    """Follow the lead from that step, and return the one at which it makes a pass."""
    begins, previous, swing, stride = own.begins, own.previous, own.swing, own.stride
    rises, step = own.ends > begins, first
    while step < len(leads):
        value = leads[step]
        swing, stride = larger(abs(value - begins), swing), larger(abs(value - previous), stride)
        if ((value >= begins) == rises) & ((previous >= begins) != rises):
            break
        previous = value
        step += 1
    own.previous, own.swing, own.stride = previous, swing, stride
    return step


@helper
def _seek_arc(state: np.ndarray, lane: int, run: int, time: int, search: _Search) -> None:
    """Keep this step, and make the arc if the latest ones lend themselves to it."""
    own, arc, scale = search.lanes[lane], search.arcs[lane], search.scale[run]
    fastest = 0.0
    for entry in range(len(arc)):
        samples = arc[entry]
        for index in range(SAMPLES):
            samples[index] = samples[index + 1]
        samples[SAMPLES] = state[search.cells[run, entry], lane]
        speed = abs(samples[BEFORE + 1] - samples[BEFORE]) / scale[entry]
        if speed > fastest:
            fastest, own.lead = speed, entry
    if time <= SAMPLES or not fastest > 0 or not _moves_evenly(arc[own.lead]):
        return
    own.arc_at = time - SAMPLES + BEFORE
    own.lead_cell = search.cells[run, own.lead]
    own.begins, own.previous = arc[own.lead, BEFORE], arc[own.lead, SAMPLES]
    for entry in range(len(arc)):
        samples = arc[entry]
        sixth = 0.0
        for index, weight in enumerate((1, -6, 15, -20, 15, -6, 1)):
            sixth += weight * samples[index]
        if scale[entry] > 0:
            own.roughness = max(own.roughness, _PER_SIXTH_DIFFERENCE * abs(sixth) / scale[entry])
        interpolation.fit(samples[:SAMPLES], samples)
    own.ends = interpolation.evaluate(arc[own.lead], BEFORE + 1.0)[0]


@helper
def _moves_evenly(samples: np.ndarray) -> bool:
    """Near a turning point, a value would tell the place on the arc badly."""
    along = samples[BEFORE + 1] - samples[BEFORE]
    before, after = samples[BEFORE] - samples[BEFORE - 1], samples[BEFORE + 2] - samples[BEFORE + 1]
    return abs(after - before) < abs(along)


@helper
def _try_pass(
    state: np.ndarray, lane: int, run: int, time: int, search: _Search, found: Returns
) -> None:
    """For a lead that has just gone past its value at the arc's beginning, as the arc does."""
    own, arc, scale = search.lanes[lane], search.arcs[lane], search.scale[run]
    value = state[own.lead_cell, lane]
    own.passes += 1
    # Rounding and the step's error may carry the sample of a cycle just beyond the arc's end.
    is_beyond = (value > own.ends) == (value > own.previous)
    position = interpolation.passage(arc[own.lead], np.int64(BEFORE + is_beyond), value)
    allowed = _allowance(own, run, search, found.made[run])
    if search.is_driven and not _has_same_speed(own, arc, scale, position, allowed):
        return
    miss = 0.0
    for entry in range(len(arc)):
        expected = interpolation.evaluate(arc[entry], position)[0]
        gap = abs(state[search.cells[run, entry], lane] - expected)
        if not gap <= NEAR * allowed * scale[entry]:
            return
        miss = max(miss, gap / scale[entry] if gap > 0 else 0.0)
    slot = found.made[run] % KEPT
    found.time[run, slot] = (time - own.arc_at) - (position - BEFORE)
    found.miss[run, slot], found.allowed[run, slot] = miss, allowed
    found.made[run] += 1
    found.passes[run] = own.passes


@helper
def _has_same_speed(
    own: Any, arc: np.ndarray, scale: np.ndarray, position: float, allowed: float
) -> bool:
    """Whether the lead has come at the arc's speed. Under a drive, the state does not tell that."""
    expected = interpolation.evaluate(arc[own.lead], position - 1)[0]
    in_one_step = _SAFETY * (allowed * own.stride / own.swing + own.roughness)
    return abs(own.previous - expected) <= NEAR * in_one_step * scale[own.lead]


@helper
def _allowance(own: Any, run: int, search: _Search, returns: int) -> float:
    """By what share of its scale an entry may miss the arc, at this pass of a run on a cycle.

    If every pass has been a return, the step's error may add up from trip to trip, as it does on
    the closed orbits of a conservative flow. At a kink the method has only the second order, and
    its error differs in each trip with the place of the kink within a step.
    """
    scale = search.scale[run, own.lead]
    swing, stride = own.swing / scale, own.stride / scale
    if not (swing > RECURS and own.swing > search.rounding[run]):
        return -math.inf  # Rounding can keep a dying spiral going.
    drifts = own.passes if own.passes == returns + 1 else 0
    of_method = _SAFETY * (own.roughness + drifts * search.step_error[run])
    if search.has_kinks:
        of_method += stride * stride / swing
    return _ON_CYCLE * swing + min(of_method, _MOST_ALLOWED * swing)
