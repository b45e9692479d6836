"""When a lane stops next: at a set time, or when the kernel finds its state near an anchor.

The lanes from `first` to `stop` are a cohort, for which the status of the first one stands.
"""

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
def move_anchors(first: int, stop: int, scheduler: Scheduler) -> None:
    """Set the FIXED anchor as the window begins, and move the other one when that is due."""
    job, space, anchors = scheduler.job, scheduler.space, scheduler.anchors
    status = scheduler.status[first]
    time = status.time
    # No anchor is set at the start: if that gives its own x, it is no state of the map.
    if time == max(job.transient, 1):
        recurrence.set_anchor(anchors, FIXED, space, first, stop, status)
    if time == 0:
        status.anchor_moves_at = _SHORTEST_SEARCH if job.warm_up_at >= _SHORTEST_SEARCH else 1
    elif status.mode == SEARCHING and time >= status.anchor_moves_at:
        recurrence.set_anchor(anchors, MOVING, space, first, stop, status)
        # It moves at growing intervals (Brent's method), and at shrinking ones towards the end.
        interval = min(time // 4, (job.end - time) // 2)
        status.anchor_moves_at = time + max(_SHORTEST_SEARCH, interval)
        if 2 * time <= job.end:  # The anchors of the run's first half sample its earlier sizes.
            sizes.raise_to(scheduler.sizes.earlier, anchors.sizes, first, stop)


@helper
def rest_if_due(status: Any) -> None:
    """After a lap that could not be skipped, of a run that cannot leave its cycle."""
    status.futile_laps += 1
    if status.rest > 0 and status.futile_laps >= _LAPS_BETWEEN_RESTS:
        status.mode, status.futile_laps = RESTING, 0
        status.lap_start = status.time + status.rest
        status.rest *= _LONGER_REST


@helper
def set_alarms(first: int, stop: int, scheduler: Scheduler) -> None:
    """Say how near each anchor a state must come to stop its lane, and when it stops anyway."""
    job, space = scheduler.job, scheduler.space
    status = scheduler.status[first]
    near_fixed = near_moving = NEVER
    # One near miss is noted, and after that only a recurrence is of interest.
    near_period = 2 * RECURS if status.nearly else NEARLY_RECURS
    if status.mode == LAPPING:
        if status.lag == 0:  # The period may be shorter than the lap.
            near_fixed = near_period
    elif status.mode == SEARCHING and scheduler.anchors.time[MOVING, first] >= 0:
        if status.time >= job.transient and status.lag == 0:  # The window seeks its period.
            near_fixed = near_moving = near_period
        elif job.may_skip or status.time >= job.transient:  # Only a whole cycle is of interest.
            near_moving = job.cycle_tolerance
    # A period is judged by the variables' scales, however small the state at the anchor was.
    anchors, log, by_scales = scheduler.anchors, scheduler.sizes, near_fixed != NEVER
    recurrence.watch(anchors, FIXED, space, log, first, stop, near_fixed, by_scales)
    recurrence.watch(anchors, MOVING, space, log, first, stop, near_moving, by_scales)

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
