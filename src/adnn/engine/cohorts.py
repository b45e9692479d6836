"""Neighbouring lanes whose stops are handled as one, which is several times as fast.

Until something happens to a run, its status follows from its time alone. So runs that get their
lanes together stay a *cohort*: the status of the first stands for all, and only their numbers are
worked on, side by side. A lane that raises an alarm is handled alone in that stop, and a run whose
state has come back leaves its cohort for good.
"""

from adnn.engine.jit import helper, lowest_bit
from adnn.engine.lanes import Scheduler

_ALONE = -1  # in place of a cohort's number, which is the clock at which its lanes were filled


@helper
def join(lane: int, scheduler: Scheduler) -> None:
    """For a run that has just been loaded. Like neurons or frames give it a course of its own."""
    status = scheduler.status[lane]
    is_plain = status.classes == scheduler.space.layout.neurons and not scheduler.counter.counts
    scheduler.due.cohort[lane] = status.loaded_at if is_plain else _ALONE
    leave_if_due(lane, scheduler)


@helper
def leave_if_due(lane: int, scheduler: Scheduler) -> None:
    status = scheduler.status[lane]
    if status.lap > 0 or status.lag > 0 or status.nearly:
        scheduler.due.cohort[lane] = _ALONE


@helper
def end_of(first: int, without_alarm: int, scheduler: Scheduler) -> int:
    """The lane after those that go with this one. Each that stops `without_alarm` has a bit."""
    cohort = scheduler.due.cohort
    if cohort[first] == _ALONE or not without_alarm >> first & 1:
        return first + 1
    members = 0
    for lane in range(len(cohort)):
        members |= int(cohort[lane] == cohort[first]) << lane
    return first + lowest_bit(~((members & without_alarm) >> first))


@helper
def share_status(first: int, stop: int, scheduler: Scheduler) -> None:
    """Give the others the status of the first."""
    status = scheduler.status
    for lane in range(first + 1, stop):
        run = status[lane].run
        status[lane] = status[first]
        status[lane].run = run


@helper
def one_by_one(first: int, stop: int, scheduler: Scheduler) -> range:
    """Its lanes, ready to be dealt with singly."""
    share_status(first, stop, scheduler)
    return range(first, stop)
