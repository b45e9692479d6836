"""The period that the scheduler proposes for a run that has ended.

One recurrence proves no period: it may come at a multiple of the period, or as the orbit passes a
saddle. `adnn.measures.labels.cycles` checks each proposal that `is_proved` does not vouch for.
"""

from adnn.engine import sizes
from adnn.engine.jit import helper
from adnn.engine.lanes import SEARCHING, Scheduler
from adnn.engine.recurrence import RECURS

# In place of a period that `period_check.py` must find, by stepping through the window again.
NEEDS_CHECK = -1


@helper
def proposed_period(lane: int, scheduler: Scheduler) -> int:
    """A multiple of the period that the run seems to have, 0 if it has none, or NEEDS_CHECK."""
    job = scheduler.job
    status = scheduler.status[lane]
    if status.mode != SEARCHING and status.time > job.transient:
        return status.lap  # The window's first recurrence may have been on the way to this cycle.
    if status.lag == 0:
        return _period_without_vanishing(lane, scheduler)
    return status.lag if job.autonomous else NEEDS_CHECK


@helper
def is_proved(lane: int, scheduler: Scheduler) -> bool:
    """Whether the period is that of a lap that is skipped, in which no divisor came near."""
    status = scheduler.status[lane]
    return status.time <= scheduler.job.transient and not status.nearly


@helper
def _period_without_vanishing(lane: int, scheduler: Scheduler) -> int:
    """For a state that never recurred: whether it would have, but for variables that vanish.

    A variable that shrinks steadily toward zero counts as recurring, and so does one that holds
    nothing but the others' rounding. It is noted, so that the checks can excuse it.
    """
    log = scheduler.sizes
    run = scheduler.status[lane].run
    all_vanish = True
    may_have_hidden_a_period = False
    for variable in range(scheduler.space.layout.declared):
        drifts = sizes.only_gathers_rounding(log, lane, variable, scheduler.marks[-1])
        if drifts or sizes.vanishes(log, lane, variable):
            # Two of its values differ by at most twice its size.
            if 2 * log.blocks[-1, variable, lane] > RECURS * log.scale[run, variable]:
                may_have_hidden_a_period = True
            log.vanishing[run, variable] = True
        else:
            all_vanish = False
    if all_vanish:
        return 1
    return NEEDS_CHECK if may_have_hidden_a_period else 0
