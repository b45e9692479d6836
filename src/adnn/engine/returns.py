"""When a flow's orbit comes back to where it has been, although its samples never repeat.

The *arc* is the curve that an orbit follows in one step, interpolated from the steps around it.
Each later trip round a cycle has exactly one sample on it. The *lead* is the entry of the state
that moves most along the arc. Whenever its value lies within the arc's, the orbit makes a *pass*.
The lead then tells the place on the arc, and the pass is a *return* if all other entries agree.
"""

import math
from typing import NamedTuple

import numpy as np

from adnn.engine import interpolation, workspace
from adnn.engine.interpolation import BEFORE, SAMPLES
from adnn.engine.jit import helper, kernel, larger, lowest_bit
from adnn.engine.numba_internals import refer_to
from adnn.engine.packing import Packed, Prepared
from adnn.engine.recurrence import RECURS
from adnn.engine.sizes import ONLY_ROUNDING
from adnn.engine.stepping import in_calls, state_places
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
        ("ends", np.float64),  # its value at the arc's end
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


class _Leads(NamedTuple):
    """(lane,) each. Every step reads these, for all lanes at once."""

    begins: np.ndarray  # the lead's value at the arc's beginning; NaN without an arc
    along: np.ndarray  # its change along the arc
    value: np.ndarray
    previous: np.ndarray  # its value one step ago
    swing: np.ndarray  # its greatest distance from the arc so far
    stride: np.ndarray  # its greatest change in one step so far


class _Search(NamedTuple):
    cells: np.ndarray  # (run, entry): where each lies in a state of the trail
    scale: np.ndarray  # (run, entry)
    step_error: np.ndarray  # (run,): of the state
    rounding: np.ndarray  # (run,): a swing that may come from that of the largest variable
    half_way: int  # A run that has not returned by this step is given up: no two trips would fit.
    has_kinks: bool
    is_driven: bool
    lanes: np.ndarray  # (lane,) of _LANE
    leads: _Leads
    lead_cells: np.ndarray  # (lane,)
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
        half_way=steps // 2 + 2 * SAMPLES,
        has_kinks=not prepared.equations.smooth,
        is_driven=not prepared.equations.autonomous,
        lanes=np.zeros(lanes, _LANE),
        leads=_Leads(*np.empty((len(_Leads._fields), lanes))),
        lead_cells=np.zeros(lanes, np.int64),
        arcs=np.empty((lanes, scale.shape[1], SAMPLES + 1)),
    )
    made, passes = np.zeros((2, len(every)), np.int64)
    found = Returns(made, passes, *np.full((3, len(every), KEPT), np.nan))
    for part in in_calls(space, every, steps):
        for first in range(0, steps, space.steps_per_call):
            stop = min(steps, first + space.steps_per_call)
            _follow(space, prepared.packed, part, first, stop, search, found)
    return found


@kernel
def _follow(
    given: Workspace,
    given_packed: Packed,
    chosen: np.ndarray,
    first: int,
    stop: int,
    given_search: _Search,
    given_returns: Returns,
) -> None:
    """From the step `first` to `stop`. Unless that is 0, the runs are still in their lanes."""
    space, packed = refer_to(given), refer_to(given_packed)
    search, found = refer_to(given_search), refer_to(given_returns)
    lanes = len(search.lanes)
    for start in range(0, len(chosen), lanes):
        group = chosen[start : start + lanes]
        if first == 0:
            workspace.load_group(space, packed, group)
            _forget_arcs(search)
        done = first
        while done < stop and (done < search.half_way or _any_has_returned(group, found)):
            steps = workspace.lay_trail(space, stop - done)
            _read_trail(space.trail[:steps], group, done + 1, search, found)
            done += steps
        for lane, run in enumerate(group):
            workspace.unload(space, lane, packed, run)


@helper
def _forget_arcs(search: _Search) -> None:
    for lane in range(len(search.lanes)):
        own = search.lanes[lane]
        own.arc_at, own.lead, own.roughness, own.passes = -1, 0, 0.0, 0
        search.leads.begins[lane] = math.nan


@helper
def _any_has_returned(group: np.ndarray, found: Returns) -> bool:
    returns = 0
    for run in group:
        returns += found.made[run]
    return returns > 0


@helper
def _read_trail(
    trail: np.ndarray, group: np.ndarray, first_time: int, search: _Search, found: Returns
) -> None:
    """Follow the group's runs through these states."""
    any_seeks = True
    for step in range(len(trail)):
        state, time = trail[step], first_time + step
        passing = _follow_leads(state, search.lead_cells, search.leads)
        while passing:
            lane = lowest_bit(passing)
            passing -= 1 << lane
            _try_pass(state, lane, group[lane], time, search, found)
        if any_seeks:
            any_seeks = False
            for lane, run in enumerate(group):
                if search.lanes[lane].arc_at < 0:
                    _seek_arc(state, lane, run, time, search)
                    any_seeks = True


@helper
def _follow_leads(state: np.ndarray, cells: np.ndarray, leads: _Leads) -> int:
    """Take in a step, and return a bit for each lane that makes a pass in it."""
    for lane in range(len(cells)):
        leads.previous[lane], leads.value[lane] = leads.value[lane], state[cells[lane], lane]
    passing = 0
    for lane in range(len(cells)):
        value, previous, begins = leads.value[lane], leads.previous[lane], leads.begins[lane]
        leads.swing[lane] = larger(abs(value - begins), leads.swing[lane])
        leads.stride[lane] = larger(abs(value - previous), leads.stride[lane])
        rises = leads.along[lane] > 0
        passes = ((value >= begins) == rises) & ((previous >= begins) != rises)
        passing |= int(passes) << lane
    return passing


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
    search.lead_cells[lane], leads = search.cells[run, own.lead], search.leads
    leads.begins[lane], leads.value[lane] = arc[own.lead, BEFORE], arc[own.lead, SAMPLES]
    leads.swing[lane] = leads.stride[lane] = 0
    for entry in range(len(arc)):
        samples = arc[entry]
        sixth = 0.0
        for index, weight in enumerate((1, -6, 15, -20, 15, -6, 1)):
            sixth += weight * samples[index]
        if scale[entry] > 0:
            own.roughness = max(own.roughness, _PER_SIXTH_DIFFERENCE * abs(sixth) / scale[entry])
        interpolation.fit(samples[:SAMPLES], samples)
    own.ends = interpolation.evaluate(arc[own.lead], BEFORE + 1.0)[0]
    leads.along[lane] = own.ends - leads.begins[lane]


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
    if time > search.half_way and found.made[run] == 0:
        return  # It is still followed only for the sake of its neighbours.
    own, arc, scale = search.lanes[lane], search.arcs[lane], search.scale[run]
    value, previous = search.leads.value[lane], search.leads.previous[lane]
    own.passes += 1
    # Rounding and the step's error may carry the sample of a cycle just beyond the arc's end.
    is_beyond = (value > own.ends) == (value > previous)
    position = interpolation.passage(arc[own.lead], np.int64(BEFORE + is_beyond), value)
    allowed = _allowance(lane, run, search, found.made[run])
    if search.is_driven and not _has_same_speed(lane, run, search, position, allowed):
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
def _has_same_speed(lane: int, run: int, search: _Search, position: float, allowed: float) -> bool:
    """Whether the lead has come at the arc's speed. Under a drive, the state does not tell that."""
    own, leads = search.lanes[lane], search.leads
    expected = interpolation.evaluate(search.arcs[lane, own.lead], position - 1)[0]
    in_one_step = _SAFETY * (allowed * leads.stride[lane] / leads.swing[lane] + own.roughness)
    return abs(leads.previous[lane] - expected) <= NEAR * in_one_step * search.scale[run, own.lead]


@helper
def _allowance(lane: int, run: int, search: _Search, returns: int) -> float:
    """By what share of its scale an entry may miss the arc, at this pass of a run on a cycle.

    If every pass has been a return, the step's error may add up from trip to trip, as it does on
    the closed orbits of a conservative flow. At a kink the method has only the second order, and
    its error differs in each trip with the place of the kink within a step.
    """
    own, leads = search.lanes[lane], search.leads
    scale = search.scale[run, own.lead]
    swing, stride = leads.swing[lane] / scale, leads.stride[lane] / scale
    if not (swing > RECURS and leads.swing[lane] > search.rounding[run]):
        return -math.inf  # Rounding can keep a dying spiral going.
    drifts = own.passes if own.passes == returns + 1 else 0
    of_method = _SAFETY * (own.roughness + drifts * search.step_error[run])
    if search.has_kinks:
        of_method += stride * stride / swing
    return _ON_CYCLE * swing + min(of_method, _MOST_ALLOWED * swing)
