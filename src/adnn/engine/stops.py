"""One run's way from its start to its end: what is done whenever its lane stops.

A lane stops when its run has just been loaded, when the kernel raises an alarm for it, and at the
time that `alarms.py` has set for it. `handle_stop` is the outline of this file. It takes the lanes
from `first` to `stop`, which are one alone or a whole cohort, as in `cohorts.py`.
"""

import math

import numpy as np

from adnn.compiler.llvm import extras
from adnn.compiler.llvm import memory_map as at
from adnn.engine import (
    alarms,
    cohorts,
    frames,
    growth,
    laps,
    observables,
    periods,
    recurrence,
    sizes,
    skipping,
    tangents,
)
from adnn.engine.jit import helper
from adnn.engine.lanes import LAPPING, RESTING, SEARCHING, Scheduler
from adnn.engine.recurrence import FIXED, MOVING, NEARLY_RECURS, RECURS
from adnn.engine.workspace import copy_state, has_escaped

_FIRST_ESCAPE_TEST = 1000  # Before this step, asking the model costs more than it can save.
_PRESENT_STATE = np.int64(-1)  # as the step before the window, in place of a phase of the lap


@helper
def handle_stop(first: int, stop: int, scheduler: Scheduler) -> bool:
    """Do whatever is due in a cohort. Return whether its runs have come to the end of this pass."""
    job, space = scheduler.job, scheduler.space
    status = scheduler.status[first]
    _take_in_sizes(first, stop, scheduler)
    if status.just_loaded:
        on_cycle = status.lap > 0  # The first pass may have found one.
        skips_rest = False
    else:
        on_cycle, skips_rest = _compare_with_anchors(first, scheduler)

    is_first_pass = len(space.tangents) == 0
    if is_first_pass:
        if on_cycle or status.time == job.warm_up_at:
            return True
    else:
        if status.time == job.transient + scheduler.marks[status.mark]:
            for lane in range(first, stop):
                growth.note(scheduler.growth, space, lane, status.directions, status.mark)
            status.mark += 1
        if skips_rest or status.time == job.end:
            for lane in cohorts.one_by_one(first, stop, scheduler):
                _finish(lane, scheduler)
            return True
        is_due = status.time == job.warm_up_at or status.time == job.transient
        if is_due or on_cycle or status.just_loaded:
            for lane in cohorts.one_by_one(first, stop, scheduler):
                _begin_what_is_due(lane, scheduler, on_cycle)
    status.just_loaded = False
    alarms.move_anchors(first, stop, scheduler)
    alarms.set_alarms(first, stop, scheduler)
    return False


@helper
def first_diverged(first: int, stop: int, scheduler: Scheduler) -> int:
    """The first lane of a cohort whose run has diverged, or else `stop`.

    The model itself is asked only now and then: when the MOVING anchor moves, and at the end.
    """
    status = scheduler.status[first]
    if not abs(scheduler.space.memory[at.STATE_SUM, first]) < math.inf:
        return first  # That has raised an alarm, so the lane is alone.
    anchor_moves = status.mode == SEARCHING and status.time >= status.anchor_moves_at
    is_due = anchor_moves and not status.just_loaded and status.time >= _FIRST_ESCAPE_TEST
    if is_due or status.time == scheduler.job.end:
        for lane in range(first, stop):
            if has_escaped(scheduler.space, lane, status.classes):
                return lane
    return stop


@helper
def _take_in_sizes(first: int, stop: int, scheduler: Scheduler) -> None:
    """Those that the kernel has noted since the last stop."""
    space, log, status = scheduler.space, scheduler.sizes, scheduler.status[first]
    noted = space.memory[space.layout.sizes_at :]
    if status.extras & extras.SIZES:
        sizes.raise_to(log.largest, noted, first, stop)
        if status.time <= sizes.FIRST_STEPS:
            sizes.raise_to(log.earlier, noted, first, stop)
        if status.block >= 0:
            sizes.raise_to(log.blocks[status.block], noted, first, stop)
    # The kernel also notes a lane's sizes whenever another lane asks for its own.
    for variable in range(space.layout.variables):
        for lane in range(first, stop):
            noted[variable, lane] = 0


@helper
def _compare_with_anchors(lane: int, scheduler: Scheduler) -> tuple[bool, bool]:
    """Note a recurrence for the period, and see whether a lap begins or ends.

    Return whether the run is on a cycle and a lap should begin, and whether to skip the rest.
    """
    job, space, anchors = scheduler.job, scheduler.space, scheduler.anchors
    status = scheduler.status[lane]
    # Before the window, a lap stands in for it. Only in those are the variables' sizes known.
    sizes_known = status.time > job.transient or status.mode == LAPPING
    seeks_period = sizes_known and status.lag == 0
    lap_ends = status.mode == LAPPING and status.time == status.lap_start + status.lap
    on_cycle, has_alarm = False, space.memory[at.ALARM, lane] > 0
    for anchor in range(at.ANCHORS):
        closes_lap = lap_ends and anchor == FIXED
        may_be_near = has_alarm and space.memory[at.REACH + anchor, lane] >= 0
        if not (may_be_near or closes_lap):
            continue
        lag = status.time - anchors.time[anchor, lane]
        found = recurrence.compare(anchors, anchor, space, scheduler.sizes, lane, status)
        if seeks_period and found.distance <= RECURS:
            status.lag = lag
            seeks_period = False
        elif seeks_period and found.distance <= NEARLY_RECURS:
            status.nearly = True

        is_back = skipping.state_is_back(job, found, anchors.size[anchor, lane], sizes_known)
        if closes_lap and is_back:
            skips_rest = _end_lap(lane, scheduler, found.gap == 0)
            return status.mode == LAPPING, skips_rest
        if closes_lap:  # It was no cycle after all.
            status.mode, status.anchor_moves_at = SEARCHING, status.time
        elif is_back and anchor == MOVING and not job.may_skip:
            # The first recurrence may have been on the way to this cycle. One such note will do.
            status.lag, anchors.time[anchor, lane] = lag, -1
        elif is_back and anchor == MOVING and status.mode == SEARCHING:
            trips = (job.shortest_lap + lag - 1) // lag
            status.lap = trips * lag
            on_cycle = True
    lap_begins_again = status.mode == LAPPING and status.time == laps.next_lap_at(status)
    rest_ends = status.mode == RESTING and status.time == status.lap_start
    return on_cycle or lap_begins_again or rest_ends, False


@helper
def _end_lap(lane: int, scheduler: Scheduler, exact: bool) -> bool:
    """After a lap that has brought the state back, return whether to skip the rest of the run."""
    if skipping.may_skip_rest(lane, scheduler, exact):
        return True
    status = scheduler.status[lane]
    if skipping.may_skip_to_warm_up(lane, scheduler, exact):
        whole_laps = (scheduler.job.warm_up_at - status.time) // status.lap
        status.time += whole_laps * status.lap
    elif status.lag > 0 and (exact or scheduler.laps.rates[lane, 0] < 0):
        alarms.rest_if_due(status)
    return False


@helper
def _begin_what_is_due(lane: int, scheduler: Scheduler, on_cycle: bool) -> None:
    """Begin whichever is due of the warm-up, the window and a lap."""
    job, space = scheduler.job, scheduler.space
    status = scheduler.status[lane]
    window_begins = status.time == job.transient
    # A lap before the warm-up gets tangent vectors that know only this cycle.
    early_cycle = on_cycle and status.mode == SEARCHING and status.time < job.warm_up_at
    all_anew = status.just_loaded or early_cycle or status.time == job.warm_up_at
    if all_anew:
        status.seeded_at = status.time
    if all_anew or window_begins:  # The window keeps the vectors that have not collapsed.
        tangents.seed(space, lane, status.classes, all_anew)
        if job.resumes and status.just_loaded:
            tangents.resume(space, lane, status.classes, scheduler.vectors[status.run])
        elif not all_anew:
            earlier = scheduler.sizes.earlier[:, lane]
            tangents.revive(space, lane, status.classes, job.least_part, earlier)
        status.directions = growth.begin(scheduler.growth, space, lane, status.classes)
        status.mode = SEARCHING

    if window_begins:  # No lap begins in it before its period is found.
        _begin_observing(lane, scheduler, _PRESENT_STATE)
        _seek_period_anew(lane, scheduler)
        status.anchor_moves_at = status.time
    elif on_cycle and status.lap <= len(scheduler.laps.factors):  # The lap must fit in the log.
        _begin_lap(lane, scheduler)


@helper
def _begin_lap(lane: int, scheduler: Scheduler) -> None:
    job, space, log = scheduler.job, scheduler.space, scheduler.laps
    status = scheduler.status[lane]
    follows_whole_lap = status.mode == LAPPING and status.time >= status.lap_start + status.lap
    if not follows_whole_lap:  # Then no end of a lap has noted the vectors and their rates.
        tangents.compare(space, lane, status.classes, status.lap, log.tangents[lane])
        log.rates[lane, 0] = math.nan
    # If the Jacobian within a class is triangular, a difference there needs no vector: it grows by
    # a diagonal entry, which repeats with the state. One that has met a 0 on this cycle will then
    # meet it again before the first mark, and need not be logged.
    is_triangular = space.layout.within_rows == 0
    is_early = status.time < job.warm_up_at
    if is_early and is_triangular and status.lap <= scheduler.marks[0]:
        status.directions = growth.drop_collapsed(scheduler.growth, space, lane, status.directions)
    if status.time < job.transient:
        _seek_period_anew(lane, scheduler)
    status.mode = LAPPING
    status.lap_start = status.time
    status.close_calls = 0
    recurrence.set_anchor(scheduler.anchors, FIXED, space, lane, lane + 1, status)


@helper
def _begin_observing(lane: int, scheduler: Scheduler, previous: int) -> None:
    """Begin the window's counts and statistics, after that phase of a lap or the present state."""
    observables.begin(scheduler.space, lane)
    if len(scheduler.pool_at_window) > 0:
        run = scheduler.status[lane].run
        copy_state(scheduler.space, lane, scheduler.packed, run, scheduler.pool_at_window)
    if scheduler.counter.counts:
        frames.begin(scheduler.counter, lane, scheduler.space, previous)


@helper
def _seek_period_anew(lane: int, scheduler: Scheduler) -> None:
    status = scheduler.status[lane]
    status.lag, status.nearly = 0, False
    sizes.begin(scheduler.sizes, lane, status.time == scheduler.job.transient)


@helper
def _finish(lane: int, scheduler: Scheduler) -> None:
    """Write the results of a run that has reached its end, or skips to it."""
    space, followed = scheduler.space, scheduler.growth
    status = scheduler.status[lane]
    run, count = status.run, status.directions
    outcome = scheduler.outcome[run]
    for variable in range(space.layout.variables):
        scheduler.sizes.scale[run, variable] = sizes.scale_of(scheduler.sizes, lane, variable)
    outcome.generic = _sees_every_direction(lane, scheduler)
    if status.time < scheduler.job.end:
        outcome.diverged = has_escaped(space, lane, status.classes)
        outcome.cycle_rate = _add_skipped_laps(lane, scheduler)
    else:
        outcome.grows, outcome.runs_away = sizes.steady_growth(scheduler.sizes, lane)
        tangents.keep(space, lane, status.classes, scheduler.vectors[run])
    observables.write_sums(space, lane, scheduler.sums[run])
    outcome.period = periods.proposed_period(lane, scheduler)
    outcome.proved = periods.is_proved(lane, scheduler)
    outcome.transverse = growth.transverse(followed, space, lane, count, status.classes)
    least = growth.write_leading(followed, lane, count, scheduler.exponents[run])
    if least < math.inf:
        outcome.rank_check = growth.vectors_in_doubt(followed, space, lane, count, least)


@helper
def _sees_every_direction(lane: int, scheduler: Scheduler) -> bool:
    """Whether any direction that grows at the run's end would show in its tangent vectors.

    Vectors that began on the cycle know nothing else. Older ones may have lost a direction on the
    way there, as at a flat part of the map.
    """
    space, status = scheduler.space, scheduler.status[lane]
    if status.time <= scheduler.job.warm_up_at:
        return True
    for index in range(status.directions):
        if growth.logarithm(scheduler.growth, space, lane, index) == -math.inf:
            return False
    return tangents.is_generic(space, lane, status.classes)


@helper
def _add_skipped_laps(lane: int, scheduler: Scheduler) -> float:
    """Read the rest of the window off the last lap's log. Return its largest growth per step."""
    job, space, log, marks = scheduler.job, scheduler.space, scheduler.laps, scheduler.marks
    status = scheduler.status[lane]
    lap, count = status.lap, status.directions
    # The window has had `done` steps, and goes on with the step `phase` of the lap.
    if status.time > job.transient:
        done = status.time - job.transient
        phase = np.int64(0)
    else:
        done = np.int64(0)
        phase = (job.transient - status.time) % lap
        _begin_observing(lane, scheduler, (phase + lap - 1) % lap)
    left = marks[-1] - done
    largest = laps.extend_growth(log, scheduler.growth, space, lane, count, lap, phase, done, marks)
    observables.add_laps(space, lane, log.observed[lane], lap, phase, left)
    if scheduler.counter.counts:
        frames.add_laps(scheduler.counter, lane, lap, phase, left)
    return largest / lap
