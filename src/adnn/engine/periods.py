"""The period of a run that has ended, from the first recurrence that was noted for it."""

import math

from adnn.engine import recurrence, sizes
from adnn.engine.jit import helper
from adnn.engine.lanes import Scheduler
from adnn.engine.recurrence import FIXED, RECURS

# In place of a period that `period_check.py` must settle, by stepping through the window again.
NEEDS_CHECK = -1
NEEDS_FULL_CHECK = -2  # The period must then hold through the whole window.


@helper
def final_period(lane: int, scheduler: Scheduler) -> int:
    """The period of a run that has ended, 0 if it has none, or which check it needs."""
    job = scheduler.job
    status = scheduler.status[lane]
    if status.lag == 0:
        return _period_without_vanishing(lane, scheduler)
    if not job.autonomous:
        return NEEDS_CHECK
    steps = job.end - job.transient
    leading = scheduler.growth.history[lane, -1, 0]  # the first vector's log growth in the window
    if status.time > job.transient and status.distance > 0 and leading > -math.log(RECURS):
        # Such growth blows up any gap, so the orbit either only passes by an unstable cycle, or
        # is held on it by a symmetry. Then it was already near when the window began.
        was_near = status.anchor == FIXED or scheduler.anchors.notes[lane, FIXED].misses > 0
        return NEEDS_FULL_CHECK if was_near else 0
    allowed = recurrence.allowed_miss(status.lag, status.distance, leading, steps)
    notes = scheduler.anchors.notes[lane, status.anchor]
    period = recurrence.least_period(notes, status.lag, allowed)
    return period if period <= steps else 0


@helper
def _period_without_vanishing(lane: int, scheduler: Scheduler) -> int:
    """For a state that never recurred: whether it would have, but for variables that vanish.

    A variable that shrinks steadily toward zero counts as recurring, and so does one that holds
    nothing but the others' rounding. Its scale becomes infinite, so that the check ignores it.
    """
    log = scheduler.sizes
    run = scheduler.status[lane].run
    all_vanish = True
    may_have_hidden_a_period = False
    for variable in range(scheduler.space.layout.declared):
        drifts = sizes.only_gathers_rounding(log, lane, variable, scheduler.marks[-1])
        if drifts or sizes.vanishes(log, lane, variable):
            # Two of its values differ by at most twice its size.
            if 2 * log.blocks[lane, -1, variable] > RECURS * log.scale[run, variable]:
                may_have_hidden_a_period = True
            log.scale[run, variable] = math.inf
        else:
            all_vanish = False
    if all_vanish:
        return 1
    return NEEDS_CHECK if may_have_hidden_a_period else 0
