"""When a lane stops next: at a set time, or when the kernel finds its state near an anchor."""

from adnn.engine import laps, recurrence, sizes
from adnn.engine.jit import helper
from adnn.engine.lanes import LAPPING, SEARCHING, Scheduler
from adnn.engine.recurrence import FIXED, MOVING, NEARLY_RECURS, NEVER

_SHORTEST_SEARCH = 32  # steps for which the MOVING anchor stays in one place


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
def set_alarms(lane: int, scheduler: Scheduler) -> None:
    """Say how near each anchor the state must come to stop the lane, and when it stops anyway."""
    job, space = scheduler.job, scheduler.space
    status = scheduler.status[lane]
    near_fixed = near_moving = NEVER
    if status.mode == LAPPING:
        if status.lag == 0:  # The period may be shorter than the lap.
            near_fixed = NEARLY_RECURS
    elif scheduler.anchors.notes[lane, MOVING].time >= 0:
        if status.time >= job.transient and status.lag == 0:  # The window seeks its period.
            near_fixed = near_moving = NEARLY_RECURS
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
    else:
        next_stop = min(next_stop, status.anchor_moves_at)
    if status.time < sizes.FIRST_STEPS:
        next_stop = min(next_stop, sizes.FIRST_STEPS)
    status.next_stop = next_stop
