"""One run's way from its start to its end: what is done whenever its lane stops."""

import math
from typing import Any

import numpy as np

from adnn.compiler.llvm.memory_map import REACH, SIGNATURE, SIZES
from adnn.engine import frames, growth, laps, observables, recurrence, sizes, tangents
from adnn.engine.jit import helper
from adnn.engine.lanes import LAPPING, NEEDS_CHECK, NEEDS_FULL_CHECK, SEARCHING, Scheduler
from adnn.engine.recurrence import FIXED, MOVING, NEARLY_RECURS, RECURS
from adnn.engine.workspace import has_escaped

CONTRACTING = -0.005  # Per step. A slower cycle may be further off than it looks, and runs on.
_SHORTEST_SEARCH, _HEAD_START = 32, 24  # steps
_FIRST_ESCAPE_TEST = 1000  # Before this step, asking the model costs more than it can save.


@helper
def handle_stop(place: int, scheduler: Scheduler) -> bool:
    """Do whatever is due in one lane. Return whether its run has ended, or left for now."""
    job, space, lane = scheduler.job, scheduler.space, scheduler.lanes[place]
    outcome = scheduler.outcome[lane.run]
    moves = lane.state == SEARCHING and lane.time >= lane.move_at and not lane.arrived
    if not abs(space.memory[SIGNATURE, place]) < math.inf:
        outcome.diverged = True
    elif (moves and lane.time >= _FIRST_ESCAPE_TEST) or lane.time == job.end:
        outcome.diverged = has_escaped(space, place, lane.classes)
    if outcome.diverged:
        return True

    if lane.tasks & SIZES:
        sizes.collect(scheduler.sizes, space, place, lane.run, lane.time, lane.block)
    for variable in range(space.numbers.variables):
        space.memory[space.numbers.sizes + variable, place] = 0
    on_cycle, finished = lane.lap > 0, False
    if not lane.arrived:
        on_cycle, finished = _listen(place, scheduler)
    if len(space.tangents) == 0:
        if on_cycle or lane.time == job.warm_up_at:
            lane.lap = lane.lap if on_cycle else 0
            return True
    else:
        if lane.time == job.transient + scheduler.marks[lane.mark]:
            for index in range(lane.directions):
                so_far = growth.logarithm(scheduler.growth, space, place, index)
                scheduler.growth.history[place, lane.mark, index] = so_far
            lane.mark += 1
        if finished or lane.time == job.end:
            _finish(place, scheduler)
            return True
        _begin_next(place, on_cycle, scheduler)
    lane.arrived = False
    _move_anchors(place, scheduler)
    _set_alarms(place, scheduler)
    return False


@helper
def _listen(place: int, scheduler: Scheduler) -> tuple[bool, bool]:
    """Compare the state with the anchors. Return (a lap should begin, the last one settles it)."""
    job, space, lane = scheduler.job, scheduler.space, scheduler.lanes[place]
    # Before the window, a lap stands in for it. Only then are the variables' sizes known.
    measuring = lane.time > job.transient or lane.state == LAPPING
    seeks_period, on_cycle = measuring and lane.lag == 0, False
    lap_ends = lane.state == LAPPING and lane.time == lane.lap_start + lane.lap
    for anchor in range(2):
        closes = lap_ends and anchor == FIXED
        if space.memory[REACH + anchor, place] < 0 and not closes:
            continue
        about = scheduler.anchors.about[place, anchor]
        gap, distance, settled, sharp = recurrence.compare(
            scheduler.anchors, anchor, space, scheduler.sizes, place, lane
        )
        lag = lane.time - about.time
        if seeks_period and distance <= RECURS:
            lane.lag, lane.anchor, lane.distance, seeks_period = lag, anchor, distance, False
        elif seeks_period and distance <= NEARLY_RECURS:
            recurrence.note_miss(about, lag, distance)
        recurs = job.on_cycle >= 0 and gap <= job.on_cycle * about.size
        if measuring:
            recurs &= settled and (sharp or not job.magnifies)
        if lane.state == SEARCHING and anchor == MOVING and recurs:
            lane.lap, on_cycle = lag * -(-laps.SHORTEST_LAP // lag), True
        if closes and recurs:
            return True, _close_lap(place, gap == 0, scheduler)
        if closes:
            lane.state, lane.move_at = SEARCHING, lane.time
    return on_cycle or (lane.state == LAPPING and lane.time == _restart_at(lane)), False


@helper
def _restart_at(lane: Any) -> int:
    """A lap with new vectors cannot repeat, so a long one begins again after a head start."""
    fresh = lane.lap_start == lane.seeded_at and lane.lap > _HEAD_START
    return lane.lap_start + (_HEAD_START if fresh else lane.lap)


@helper
def _close_lap(place: int, exact: bool, scheduler: Scheduler) -> bool:
    """Whether a lap, after which the state is back, tells all about the rest of the run."""
    job, space, lane = scheduler.job, scheduler.space, scheduler.lanes[place]
    vectors = tangents.compare(space, place, lane.classes, lane.lap, scheduler.laps.tangents[place])
    rates = laps.rates_repeat(
        scheduler.laps, scheduler.growth, space, place, lane.directions, lane.lap
    )
    repeats = vectors == tangents.SAME or (vectors == tangents.FADING and rates)
    age, lost = lane.time - lane.seeded_at, tangents.any_collapsed(space, place, lane.classes)
    # Near a jump of the map, how soon the state nearly recurs depends on the window's phase.
    known = lane.time > job.transient or job.on_cycle > 0
    if lane.time <= job.warm_up_at:
        # The real warm-up and window must be long enough to bring the vectors as far.
        known &= age <= job.transient - job.warm_up_at
        known &= age <= job.end - job.transient or not lost
        if exact and not known:  # Whatever its exponents, the orbit itself is certain.
            lane.time += (job.warm_up_at - lane.time) // lane.lap * lane.lap
    elif lane.time <= job.transient:
        known &= not lost  # The window would revive a collapsed vector.
    # After a step without a derivative a vector looks collapsed, but its exponent is NaN.
    known &= not growth.any_undefined(scheduler.growth, space, place, lane.directions)
    rate = scheduler.laps.rates[place, 0]
    # A vector that collapsed earlier says nothing about this cycle.
    captured = exact or (rate > -math.inf and lane.close_calls == 0)
    return known and repeats and rate < CONTRACTING and captured


@helper
def _begin_next(place: int, on_cycle: bool, scheduler: Scheduler) -> None:
    """Begin whichever is due of the warm-up, the window and a lap."""
    job, space, lane = scheduler.job, scheduler.space, scheduler.lanes[place]
    # A lap before the warm-up gets tangent vectors that know only this cycle.
    new_cycle = on_cycle and lane.state == SEARCHING and lane.time < job.warm_up_at
    anew = lane.arrived or new_cycle or lane.time == job.warm_up_at
    if anew or lane.time == job.transient:
        tangents.seed(space, place, lane.classes, anew)
        lane.directions = growth.begin(scheduler.growth, space, place, lane.classes)
        lane.state, lane.seeded_at = SEARCHING, lane.time if anew else lane.seeded_at
    if lane.time == job.transient:  # No lap begins before the period is found.
        _open_window(place, scheduler, np.int64(-1))
        _seek_period_anew(place, scheduler)
        lane.move_at = lane.time
    elif on_cycle and lane.lap <= len(scheduler.laps.factors):
        if lane.state == SEARCHING or lane.time < lane.lap_start + lane.lap:
            scheduler.laps.rates[place, 0] = math.nan  # There is no lap before to agree with.
            tangents.compare(space, place, lane.classes, lane.lap, scheduler.laps.tangents[place])
        # What has collapsed on this cycle will do so again before the first mark.
        if (
            lane.time < job.warm_up_at
            and lane.lap <= scheduler.marks[0]
            and not space.numbers.within_rows
        ):
            lane.directions = growth.drop_collapsed(scheduler.growth, space, place, lane.directions)
        if lane.time < job.transient:
            _seek_period_anew(place, scheduler)
        lane.state, lane.lap_start, lane.close_calls = LAPPING, lane.time, 0
        recurrence.drop(scheduler.anchors, FIXED, space, place, lane.classes, lane.time)


@helper
def _open_window(place: int, scheduler: Scheduler, previous: int) -> None:
    """Begin to observe, after the step `previous` of a lap, or the present state if that is -1."""
    observables.begin(scheduler.space, place)
    if scheduler.counter.counts:
        frames.begin(scheduler.counter, place, scheduler.space, previous)


@helper
def _seek_period_anew(place: int, scheduler: Scheduler) -> None:
    lane = scheduler.lanes[place]
    lane.lag = scheduler.anchors.about[place, FIXED].misses = 0
    sizes.begin(scheduler.sizes, place, lane.time == scheduler.job.transient)


@helper
def _move_anchors(place: int, scheduler: Scheduler) -> None:
    job, space, lane = scheduler.job, scheduler.space, scheduler.lanes[place]
    anchors = scheduler.anchors
    # The start cannot recur: if it gives its own x, it is no state of the map.
    if lane.time == max(job.transient, 1):
        recurrence.drop(anchors, FIXED, space, place, lane.classes, lane.time)
    if lane.time == 0:
        lane.move_at = _SHORTEST_SEARCH if job.warm_up_at >= _SHORTEST_SEARCH else 1
    elif lane.state == SEARCHING and lane.time >= lane.move_at:
        # At growing intervals (Brent's method), and at shrinking ones towards the end.
        recurrence.drop(anchors, MOVING, space, place, lane.classes, lane.time)
        if lane.lag == 0:  # Otherwise the misses before the period was found are still needed.
            anchors.about[place, MOVING].misses = 0
        span = min(lane.time // 4, (job.end - lane.time) // 2)
        lane.move_at = lane.time + max(_SHORTEST_SEARCH, span)
        earlier = scheduler.sizes.earlier[lane.run]
        for variable in range(len(earlier) if 2 * lane.time <= job.end else 0):
            earlier[variable] = max(earlier[variable], anchors.sizes[place, variable])


@helper
def _set_alarms(place: int, scheduler: Scheduler) -> None:
    """Say which recurrences are to stop the lane, and when it stops in any case."""
    job, space, lane = scheduler.job, scheduler.space, scheduler.lanes[place]
    anchored = scheduler.anchors.about[place, MOVING].time >= 0
    fixed, moving, size = -1.0, -1.0, 0.0
    if lane.state == LAPPING:
        fixed = NEARLY_RECURS if lane.lag == 0 else -1.0
    elif anchored and lane.time >= job.transient and lane.lag == 0:
        fixed = moving = NEARLY_RECURS
    elif anchored:
        moving = job.on_cycle
    for variable in range(space.numbers.variables if fixed > 0 else 0):
        size = max(size, sizes.scale_of(scheduler.sizes, place, lane.run, variable))
    recurrence.listen(scheduler.anchors, FIXED, space, place, fixed, size)
    recurrence.listen(scheduler.anchors, MOVING, space, place, moving, size)

    if lane.time < job.transient:
        lane.due = job.warm_up_at if lane.time < job.warm_up_at else job.transient
    else:
        steps, done = job.end - job.transient, lane.time - job.transient
        lane.block = (sizes.BLOCKS * (done + 1) - 1) // steps
        block_end = (lane.block + 1) * steps // sizes.BLOCKS
        lane.due = job.transient + min(block_end, scheduler.marks[lane.mark])
    lane.due = min(lane.due, _restart_at(lane) if lane.state == LAPPING else lane.move_at)
    if lane.time < sizes.FIRST_STEPS:
        lane.due = min(lane.due, sizes.FIRST_STEPS)


@helper
def _finish(place: int, scheduler: Scheduler) -> None:
    job, space, lane = scheduler.job, scheduler.space, scheduler.lanes[place]
    outcome, summed = scheduler.outcome[lane.run], scheduler.growth
    for variable in range(space.numbers.variables):
        scale = sizes.scale_of(scheduler.sizes, place, lane.run, variable)
        scheduler.sizes.scale[lane.run, variable] = scale
    if lane.time < job.end:
        outcome.diverged = has_escaped(space, place, lane.classes)
        _skip_laps(place, scheduler)
    else:
        outcome.diverged = sizes.runs_away(scheduler.sizes, place, lane.run)
    observables.write_sums(space, place, scheduler.sums[lane.run])
    outcome.period = _period(place, scheduler)
    outcome.transverse = growth.transverse(summed, space, place, lane.directions, lane.classes)
    least = growth.write_leading(summed, place, lane.directions, scheduler.exponents[lane.run])
    if least < math.inf:
        outcome.rank_check = growth.vectors_in_doubt(summed, space, place, lane.directions, least)


@helper
def _skip_laps(place: int, scheduler: Scheduler) -> None:
    """Read the rest of the window off the log of the last lap."""
    job, space, lane = scheduler.job, scheduler.space, scheduler.lanes[place]
    done, lap, log = max(0, lane.time - job.transient), lane.lap, scheduler.laps
    phase = max(0, job.transient - lane.time) % lap
    if lane.time <= job.transient:
        _open_window(place, scheduler, (phase + lap - 1) % lap)
    count, marks = lane.directions, scheduler.marks
    laps.extend_growth(log, scheduler.growth, space, place, count, lap, phase, done, marks)
    observables.add_laps(space, place, log.observed[place], lap, phase, marks[-1] - done)
    if scheduler.counter.counts:
        frames.add_laps(scheduler.counter, place, lap, phase, marks[-1] - done)


@helper
def _period(place: int, scheduler: Scheduler) -> int:
    """The period of a run that has ended, 0 if it has none, or which check it needs."""
    job, lane = scheduler.job, scheduler.lanes[place]
    steps, leading = job.end - job.transient, scheduler.growth.history[place, -1, 0]
    if lane.lag == 0:
        return _period_without_vanishing(place, scheduler)
    if not job.autonomous:
        return NEEDS_CHECK
    if lane.time > job.transient and lane.distance > 0 and leading > -math.log(RECURS):
        # Such growth blows up any gap, so the orbit either only passes by an unstable cycle, or
        # is held on it by a symmetry. Then it was already near when the window began.
        near = lane.anchor == FIXED or scheduler.anchors.about[place, FIXED].misses > 0
        return NEEDS_FULL_CHECK if near else 0
    allowed = recurrence.allowed_miss(lane.lag, lane.distance, leading, steps)
    about = scheduler.anchors.about[place, lane.anchor]
    period = recurrence.least_period(about, lane.lag, allowed)
    return period if period <= steps else 0


@helper
def _period_without_vanishing(place: int, scheduler: Scheduler) -> int:
    """A variable that shrinks steadily toward zero counts as recurring, so the others decide.

    So does one that holds nothing but the others' rounding.
    """
    log, run = scheduler.sizes, scheduler.lanes[place].run
    all_vanish, was_in_the_way = True, False
    for variable in range(scheduler.space.numbers.declared):
        drifts = sizes.only_gathers_rounding(log, place, variable, scheduler.marks[-1])
        if drifts or sizes.vanishes(log, place, variable):
            left = log.blocks[place, -1, variable]
            was_in_the_way |= 2 * left > RECURS * log.scale[run, variable]
            log.scale[run, variable] = math.inf
        else:
            all_vanish = False
    if all_vanish:
        return 1
    return NEEDS_CHECK if was_in_the_way else 0
