"""When the rest of a run may be skipped, and why that is safe.

Once a run is on a stable cycle, every later lap adds to its measures what this lap added: the same
frames, the same values of its observables, and the same growth. So the engine logs one lap, and
multiplies it up to the end of the window. That is right only if all of the following hold.

1. The model allows it (`allows_skipping`). Neither its step nor its observables read the time or
   noise, so the same state has the same future.
2. The state comes back (`state_is_back`). It does so once to begin a lap, and again to end it.
3. The tangent vectors come back too (`_tangents_repeat`), so they go on growing as in this lap.
4. A lap before the window shows what the window would have shown (`_lap_stands_for_window`).
5. The exponents exist (`growth.any_undefined` finds no step without a derivative).
6. The cycle attracts (`_cycle_contracts`), so the orbit does not leave it later. A difference
   within a class may have a positive exponent all the same, but it is exactly 0 and stays so.
7. What remains of the orbit's way to the cycle changes no frame and no observable, and leads it
   nowhere else (`_orbit_is_captured`).

`may_skip_rest` tests 3 to 7 at the end of each lap. If one fails, the run just goes on with another
lap, or skips only the laps before its warm-up (`may_skip_to_warm_up`). A cycle too long for the log
is stepped through.

The state counts as back to within 1e-12 of its size. The unit vectors do so to within 1e-9 per
step, or to within 1e-7 if they have also grown as in the lap before. The counts and the period are
then those of a run that takes every step, and the exponents agree with that run's to within their
standard error or 1e-6.
`measure(..., shortcuts=False)` takes every step, and `tests/engine/test_shortcuts.py` compares.
"""

import math
from typing import Any

from adnn.compiler.tracing.equations import Equations
from adnn.engine import growth, laps, tangents
from adnn.engine.jit import helper
from adnn.engine.lanes import Scheduler
from adnn.engine.recurrence import NEVER, AnchorComparison

_ON_CYCLE = 1e-12  # of the whole state's size
# The log growth in a lap below which a cycle surely attracts. A state that is back is then within
# 25 times its gap of the cycle.
_CONTRACTING = -0.04


def allows_skipping(equations: Equations, observed: tuple[str, ...]) -> bool:
    return equations.autonomous and not equations.observed_time(observed)


def cycle_tolerance(equations: Equations) -> float:
    """By what share of its size a state may miss an earlier one and be on a cycle; or NEVER."""
    if not equations.autonomous:
        return NEVER
    if not equations.continuous:
        # An orbit can converge on a jump of the map, and cross it only with the last digit.
        return 0.0
    return _ON_CYCLE


def may_magnify(observed: tuple[str, ...]) -> bool:
    """Whether an observable may show a variable that has died away, as its logarithm does."""
    return any(name != "energy" for name in observed)


@helper
def state_is_back(job: Any, found: AnchorComparison, size: float, sizes_known: bool) -> bool:
    """Whether the state is as near to an anchor of that size as it must be on a cycle.

    A small variable could hide in the whole state's tolerance, so each must also be back by its
    own size. Those sizes are known in the window and in a lap, and so whenever a lap ends. A
    variable that has died away is excused, unless an observable `may_magnify` it.
    """
    if job.cycle_tolerance == NEVER or not found.gap <= job.cycle_tolerance * size:
        return False
    if not sizes_known:
        return True
    return found.settled and (found.sharp or not job.magnifies)


@helper
def may_skip_rest(lane: int, scheduler: Scheduler, exact: bool) -> bool:
    """Whether the lap after which the state has just come back tells all about the rest of the run.

    `exact` says that the state has come back bit for bit.
    """
    status = scheduler.status[lane]
    # This must come first. It notes the vectors for the next lap, and this lap's rates of growth.
    tangents_repeat = _tangents_repeat(lane, scheduler)
    rate = scheduler.laps.rates[lane, 0]
    return (
        tangents_repeat
        and _lap_stands_for_window(lane, scheduler)
        and not growth.any_undefined(scheduler.growth, scheduler.space, lane, status.directions)
        and _cycle_contracts(rate * status.lap)
        and _orbit_is_captured(exact, rate, status.close_calls)
    )


@helper
def may_skip_to_warm_up(lane: int, scheduler: Scheduler, exact: bool) -> bool:
    """Whether a run whose lap cannot stand for the window may at least skip laps until its warm-up.

    A state that is back bit for bit repeats for ever, whatever its exponents, and nothing is
    measured before the warm-up.
    """
    before_warm_up = scheduler.status[lane].time <= scheduler.job.warm_up_at
    return exact and before_warm_up and not _lap_stands_for_window(lane, scheduler)


@helper
def _tangents_repeat(lane: int, scheduler: Scheduler) -> bool:
    """Whether the unit vectors are as they were a lap ago, or near it and growing as they did."""
    space, log = scheduler.space, scheduler.laps
    status = scheduler.status[lane]
    change = tangents.compare(space, lane, status.classes, status.lap, log.tangents[lane])
    steady = laps.rates_repeat(log, scheduler.growth, space, lane, status.directions, status.lap)
    return change == tangents.SAME or (change == tangents.NEAR and steady)


@helper
def _lap_stands_for_window(lane: int, scheduler: Scheduler) -> bool:
    """Whether a run that took every step would find in its window what this lap has found."""
    job = scheduler.job
    status = scheduler.status[lane]
    if status.time > job.transient:
        return True
    collapsed = tangents.any_collapsed(scheduler.space, lane, status.classes)
    return (
        _period_is_alike_in_every_phase(job)
        and _warm_up_is_long_enough(job, status)
        and (not collapsed or _collapse_recurs_in_window(job, status))
    )


@helper
def _period_is_alike_in_every_phase(job: Any) -> bool:
    """Near a jump of the map, how soon the state nearly recurs depends on the window's phase.

    So a map with a jump, which is one with the tolerance 0, has its period found in the window.
    """
    return job.cycle_tolerance > 0


@helper
def _warm_up_is_long_enough(job: Any, status: Any) -> bool:
    """A run that finds its cycle before the warm-up gets its tangent vectors early.

    They must have settled in no more steps than the real warm-up would have given them.
    """
    seeded_early = status.time <= job.warm_up_at
    return not seeded_early or status.time - status.seeded_at <= job.transient - job.warm_up_at


@helper
def _collapse_recurs_in_window(job: Any, status: Any) -> bool:
    """The window begins by reviving each collapsed vector, so it must be sure to collapse again.

    One that was seeded early knows only this cycle, and does so if the window is as long as its
    life has been. One from the warm-up may have collapsed on the way to the cycle.
    """
    seeded_early = status.time <= job.warm_up_at
    return seeded_early and status.time - status.seeded_at <= job.end - job.transient


@helper
def _cycle_contracts(growth_in_lap: float) -> bool:
    """Whether the first tangent vector has clearly shrunk in this lap.

    A chaotic orbit can linger at an unstable cycle, and an orbit may be further from a slowly
    attracting one than it looks. Both must run on.
    """
    return growth_in_lap < _CONTRACTING


@helper
def _orbit_is_captured(exact: bool, rate: float, close_calls: float) -> bool:
    """An orbit that is not back bit for bit still moves a little from lap to lap.

    No output may then be near the threshold, nor any observable near a jump, or it might yet cross.
    And the rate must be finite: a vector that collapsed earlier says nothing about this cycle.
    """
    return exact or (rate > -math.inf and close_calls == 0)
