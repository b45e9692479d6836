"""When a lane stops next: at a set time, or when the kernel finds its state near an anchor."""

from typing import Any

from adnn.engine import laps, recurrence, sizes
from adnn.engine.jit import helper
from adnn.engine.lanes import LAPPING, RESTING, SEARCHING, Scheduler
from adnn.engine.recurrence import FIXED, MOVING, NEARLY_RECURS, NEVER, RECURS

_SHORTEST_SEARCH = 32  # steps for which the MOVING anchor stays in one place
# The stops of a lap take as long as hundreds of a small model's steps. So after a few laps that
# could not be skipped, such a run rests from them, each time for longer.
FIRST_REST = 48  # steps
_LAPS_BETWEEN_RESTS = 2  # One notes the rates of growth, and the next compares them.
_LONGER_REST = 3


@helper
def move_anchors(lane: int, scheduler: Scheduler) -> None:
    """Set the FIXED anchor as the window begins, and move the other one when that is due."""
    job, space, anchors = scheduler.job, scheduler.space, scheduler.anchors
    status = scheduler.status[lane]
    time = status.time
    # No anchor is set at the start: if that gives its own x, it is no state of the map.
    if time == max(job.transient, 1):
        recurrence.set_anchor(anchors, FIXED, space, lane, status.classes, time)
    if time == 0:
        status.anchor_moves_at = _SHORTEST_SEARCH if job.warm_up_at >= _SHORTEST_SEARCH else 1
    elif status.mode == SEARCHING and time >= status.anchor_moves_at:
        recurrence.set_anchor(anchors, MOVING, space, lane, status.classes, time)
        # It moves at growing intervals (Brent's method), and at shrinking ones towards the end.
        interval = min(time // 4, (job.end - time) // 2)
        status.anchor_moves_at = time + max(_SHORTEST_SEARCH, interval)
        if 2 * time <= job.end:  # The anchors of the run's first half sample its earlier sizes.
            earlier = scheduler.sizes.earlier[status.run]
            for variable in range(len(earlier)):
                earlier[variable] = max(earlier[variable], anchors.sizes[lane, variable])


@helper
def rest_if_due(status: Any) -> None:
    """After a lap that could not be skipped, of a run that cannot leave its cycle."""
    status.futile_laps += 1
    if status.rest > 0 and status.futile_laps >= _LAPS_BETWEEN_RESTS:
        status.mode, status.futile_laps = RESTING, 0
        status.lap_start = status.time + status.rest
        status.rest *= _LONGER_REST


@helper
def set_alarms(lane: int, scheduler: Scheduler) -> None:
    """Say how near each anchor the state must come to stop the lane, and when it stops anyway."""
    job, space = scheduler.job, scheduler.space
    status = scheduler.status[lane]
    near_fixed = near_moving = NEVER
    # One near miss is noted, and after that only a recurrence is of interest.
    near_period = 2 * RECURS if status.nearly else NEARLY_RECURS
    if status.mode == LAPPING:
        if status.lag == 0:  # The period may be shorter than the lap.
            near_fixed = near_period
    elif status.mode == SEARCHING and scheduler.anchors.notes[lane, MOVING].time >= 0:
        if status.time >= job.transient and status.lag == 0:  # The window seeks its period.
            near_fixed = near_moving = near_period
        elif job.may_skip or status.time >= job.transient:  # Only a whole cycle is of interest.
            near_moving = job.cycle_tolerance
    # A period is judged by the variables' scales, however small the state at the anchor was.
    size = 0.0
    if near_fixed != NEVER:
        for variable in range(space.layout.variables):
            size = max(size, sizes.scale_of(scheduler.sizes, lane, status.run, variable))
    recurrence.watch(scheduler.anchors, FIXED, space, lane, near_fixed, size)
    recurrence.watch(scheduler.anchors, MOVING, space, lane, near_moving, size)

    if status.time < job.warm_up_at:
        next_stop = job.warm_up_at
    elif status.time < job.transient:
        next_stop = job.transient
    else:  # Block b of the window ends after (b + 1) * steps // BLOCKS of its steps.
        steps = job.end - job.transient
        done = status.time - job.transient
        status.block = (sizes.BLOCKS * (done + 1) - 1) // steps
        block_end = (status.block + 1) * steps // sizes.BLOCKS
        next_stop = job.transient + min(block_end, scheduler.marks[status.mark])
    if status.mode == LAPPING:
        next_stop = min(next_stop, laps.next_lap_at(status))
    elif status.mode == RESTING:
        next_stop = min(next_stop, status.lap_start)
    else:
        next_stop = min(next_stop, status.anchor_moves_at)
    if status.time < sizes.FIRST_STEPS:
        next_stop = min(next_stop, sizes.FIRST_STEPS)
    status.next_stop = next_stop
