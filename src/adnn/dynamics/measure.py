"""Measuring a batch of runs: exponents, periods and hits, with no trajectory kept.

All lanes step together until one needs attention. Each keeps its own clock, skips whole laps of
a confirmed cycle, and takes the next run as soon as its own has ended.
"""

from typing import Any, NamedTuple

import numpy as np

from adnn.dynamics import recurrence
from adnn.dynamics.block import Block, load_run, new_block, seed_tangents, shake_tangents
from adnn.dynamics.classes import Classes, find_classes
from adnn.dynamics.jit import helper, inline, kernel
from adnn.dynamics.laps import Laps, close_lap, new_laps, skip_laps, start_lap
from adnn.dynamics.recurrence import FIXED, LAP, MOVING, Anchors, distance_to, drop_anchor
from adnn.dynamics.runs import Runs
from adnn.dynamics.simd import LANES, lane_zeros, store
from adnn.dynamics.spectrum import collect_growth, escapes, write_leading
from adnn.dynamics.step import step_orbit, step_tangents, step_within_classes
from adnn.dynamics.tally import CLOSEST, Tally, count_output, new_tally, start_tally

IDLE, SEARCHING, LAPPING, CYCLING = range(4)
_SHORTEST_LAP, _SHORTEST_SEARCH = 8, 32
_LONGEST_CALL = 10**8  # Work between returns to Python, which can then see Ctrl-C: about 0.5 s.

_COUNTERS = "run classes depth mode time due move_at lap mark lag anchor"
_LANE = np.dtype([*((name, np.int64) for name in _COUNTERS.split()), ("distance", np.float64)])


class Measured(NamedTuple):
    growth: np.ndarray  # (run, mark, exponent): log growth from the window's start to each mark
    counts: np.ndarray  # (run, EQUAL .. CLOSEST, frame); see adnn.dynamics.tally
    period: np.ndarray
    diverged: np.ndarray
    stepped: np.ndarray  # the steps that were computed rather than skipped


class _Work(NamedTuple):
    transient: int
    marks: np.ndarray
    skip_cycles: bool
    budget: int  # class steps per call
    queue: np.ndarray  # runs, widest first, so that the block only ever narrows
    taken: np.ndarray  # (1,): how many of them have had a lane
    lanes: np.ndarray
    signature: np.ndarray  # (1, lane)
    growth: np.ndarray  # (lane, row): since the window's start
    history: np.ndarray  # (lane, mark, row)
    scratch: np.ndarray


def measure(
    runs: Runs, transient: int, marks: np.ndarray, exponents: int, skip_cycles: bool = True
) -> Measured:
    """Measure each run over the steps after `transient`.

    `marks` are increasing step counts within the window, at which the growth so far is noted; the
    last one is the window's length.
    """
    classes = find_classes(runs)
    count = len(runs.cue)
    block = new_block(runs, classes, min(exponents, 2 * int(classes.sizes.max())))
    tally = new_tally(runs, block)
    rows = len(block.mantissa) + 1
    out = Measured(
        growth=np.full((count, len(marks), exponents), np.nan),
        counts=np.zeros((count, 3, len(tally.frames)), np.int64),
        period=np.zeros(count, np.int64),
        diverged=np.zeros(count, np.bool_),
        stepped=np.zeros(count, np.int64),
    )
    work = _Work(
        transient=int(transient),
        marks=np.array(marks, np.int64),
        skip_cycles=skip_cycles,
        budget=1 + _LONGEST_CALL // (len(block.eta) * (len(block.eta) + len(block.basis) - 1)),
        queue=np.argsort(-classes.sizes, kind="stable"),
        taken=np.zeros(1, np.int64),
        lanes=np.zeros(LANES, _LANE),
        signature=lane_zeros(1),
        growth=np.zeros((LANES, rows)),
        history=np.zeros((LANES, len(marks), rows)),
        scratch=np.zeros(rows, np.int64),
    )
    anchors, laps = recurrence.new_anchors(block), new_laps(block, tally)
    while _work_on(runs, classes, work, block, tally, anchors, laps, out):
        pass
    return out


@inline
def _look_for_period(lane: Any, at: int, block: Block, anchors: Anchors) -> None:
    for anchor in range(MOVING + 1):
        if lane.lag == 0:
            distance = distance_to(anchors, anchor, block, at, lane.classes)
            lag = lane.time - anchors.time[at, anchor]
            if distance <= recurrence.RECURS:
                lane.lag, lane.distance, lane.anchor = lag, distance, anchor
            elif distance < np.inf:
                recurrence.note_miss(anchors, anchor, at, lag, distance)


@inline
def _follow_cycle(
    lane: Any, at: int, work: _Work, block: Block, tally: Tally, anchors: Anchors, laps: Laps
) -> bool:
    """Move between searching, lapping and cycling. Return whether a new lap should start."""
    if lane.mode == SEARCHING:
        lag = lane.time - anchors.time[at, MOVING]
        distance = distance_to(anchors, np.int64(MOVING), block, at, lane.classes)
        if lag > 0 and distance <= recurrence.ON_CYCLE:
            lane.lap = lag * -(-_SHORTEST_LAP // lag)
            if lane.time < work.transient:
                shake_tangents(block, at, lane.classes)
            return True
    elif lane.mode == LAPPING and lane.time == anchors.time[at, LAP] + lane.lap:
        collect_growth(block, at, lane.classes, work.growth[at], laps.growth[at])
        if distance_to(anchors, np.int64(LAP), block, at, lane.classes) > recurrence.ON_CYCLE:
            lane.mode = SEARCHING
        elif close_lap(laps, block, tally, at, lane.classes, lane.lap):
            lane.mode = CYCLING
        else:
            return True
    return False


@inline
def _finish(
    lane: Any, at: int, work: _Work, block: Block, tally: Tally, anchors: Anchors, out: Measured
) -> None:
    run, lane.mode = lane.run, IDLE
    anchors.alarm[FIXED, at] = anchors.alarm[MOVING, at] = -1
    if escapes(block, at, lane.classes):
        out.diverged[run] = True
        out.counts[run, CLOSEST, :] = tally.neurons
        return
    history = work.history[at]
    write_leading(block, at, lane.classes, history, work.marks, work.scratch, out.growth[run])
    for count in range(3):
        for frame in range(len(tally.frames)):
            out.counts[run, count, frame] = tally.counts[count, frame, at]
    if lane.lag:
        out.period[run] = recurrence.least_period(
            anchors, lane.anchor, at, lane.lag, lane.distance, history[-1, 0], work.marks[-1]
        )


@inline
def _move_anchor(lane: Any, at: int, work: _Work, block: Block, anchors: Anchors) -> None:
    """Re-anchor at growing intervals (Brent's method), and at shrinking ones towards the end."""
    missed = anchors.misses[at, MOVING]
    drop_anchor(anchors, np.int64(MOVING), block, at, lane.classes, lane.time)
    if lane.lag:  # The misses before the period was found are still needed.
        anchors.misses[at, MOVING] = missed
    remaining = work.transient + work.marks[-1] - lane.time
    lane.move_at = lane.time + max(_SHORTEST_SEARCH, min(lane.time // 4, remaining // 2))


@inline
def _set_alarms(lane: Any, at: int, work: _Work, anchors: Anchors, neurons: int) -> None:
    fixed = moving = -1.0
    if lane.time >= work.transient and lane.lag == 0:
        fixed = moving = recurrence.NEARLY_RECURS
    elif work.skip_cycles and lane.mode == SEARCHING:
        moving = recurrence.ON_CYCLE
    for anchor, tolerance in ((FIXED, fixed), (MOVING, moving)):
        reach = tolerance * neurons * anchors.size[at, anchor]
        anchors.alarm[anchor, at] = reach if tolerance > 0 else -1


@helper
def _attend(
    at: int,
    runs: Runs,
    work: _Work,
    block: Block,
    tally: Tally,
    anchors: Anchors,
    laps: Laps,
    out: Measured,
) -> None:
    """Do whatever is due in one lane, and work out when it next needs attention."""
    lane, growth = work.lanes[at], work.growth[at]
    if lane.time > work.transient:
        _look_for_period(lane, at, block, anchors)
    new_lap = False
    if work.skip_cycles and lane.time > 0:
        new_lap = _follow_cycle(lane, at, work, block, tally, anchors, laps)

    at_mark = lane.time == work.transient + work.marks[lane.mark]
    if new_lap or at_mark or lane.time == work.transient:
        # A confirmed lap's sums are kept; the last row of the scratch history takes the rest.
        lap = work.history[at, -1] if lane.mode == CYCLING else laps.growth[at]
        collect_growth(block, at, lane.classes, growth, lap)
    if lane.time == work.transient:
        growth[:] = 0
        seed_tangents(block, at, lane.classes)
        lane.depth = start_tally(tally, block, at, runs, lane.run, lane.classes)
        drop_anchor(anchors, np.int64(FIXED), block, at, lane.classes, lane.time)
        lane.move_at = lane.time
        new_lap = new_lap or lane.mode != SEARCHING
    if at_mark:
        for row in range(len(growth)):
            work.history[at, lane.mark, row] = growth[row]
        lane.mark += 1
        if lane.mark == len(work.marks):
            _finish(lane, at, work, block, tally, anchors, out)
            return
    if new_lap:
        lane.mode = LAPPING
        drop_anchor(anchors, np.int64(LAP), block, at, lane.classes, lane.time)
        start_lap(laps, block, tally, at, lane.classes)

    in_window = lane.time >= work.transient
    lane.due = work.transient + (work.marks[lane.mark] if in_window else 0)
    if lane.mode == CYCLING:
        skipped = (lane.due - lane.time - 1) // lane.lap
        if skipped:
            skip_laps(laps, tally, growth, at, skipped)
            lane.time += skipped * lane.lap
    else:
        if lane.time == lane.move_at:
            if escapes(block, at, lane.classes):
                _finish(lane, at, work, block, tally, anchors, out)
                return
            if lane.mode == SEARCHING and 2 * lane.time < work.transient:
                shake_tangents(block, at, lane.classes)
            elif lane.mode == SEARCHING and not in_window:
                seed_tangents(block, at, lane.classes)
            _move_anchor(lane, at, work, block, anchors)
        lane.due = min(lane.due, lane.move_at)
        if lane.mode == LAPPING:
            lane.due = min(lane.due, anchors.time[at, LAP] + lane.lap)
    _set_alarms(lane, at, work, anchors, tally.neurons)


@inline
def _needs_attention(at: int, work: _Work, anchors: Anchors) -> bool:
    needed = work.lanes[at].time == work.lanes[at].due
    for anchor in range(MOVING + 1):
        gap = abs(work.signature[0, at] - anchors.signature[anchor, at])
        needed |= gap <= anchors.alarm[anchor, at]
    return needed


@inline
def _advance(work: _Work, block: Block, tally: Tally, anchors: Anchors, out: Measured) -> int:
    """Step until some lane needs attention. Return the class steps done: 0 if all are idle."""
    width, depth, due, watch_classes = 0, 0, work.budget, False
    for lane in work.lanes:
        if lane.mode != IDLE:
            width, due = max(width, lane.classes), min(due, lane.due - lane.time)
            depth = max(depth, lane.depth)
            watched = lane.depth > 0 or lane.mode == LAPPING
            watch_classes |= watched and lane.classes < tally.neurons
    if width == 0:
        return 0
    due, done = min(due, 1 + work.budget // width), 0
    while done < due:
        if watch_classes:
            step_within_classes(block, width)
        step_tangents(block, width)
        signature = step_orbit(block, width)
        store(work.signature, 0, signature)
        if depth:
            count_output(tally, block, width, depth)
        done += 1
        if recurrence.alarmed(anchors, signature):
            break
    for lane in work.lanes:
        if lane.mode != IDLE:
            lane.time += done
            out.stepped[lane.run] += done
    return done * width


@kernel
def _work_on(
    runs: Runs,
    classes: Classes,
    work: _Work,
    block: Block,
    tally: Tally,
    anchors: Anchors,
    laps: Laps,
    out: Measured,
) -> bool:
    """Work for a moment, and return whether there is more to do."""
    spent = 0
    while spent < work.budget:
        for at in range(LANES):
            lane = work.lanes[at]
            while lane.mode == IDLE and work.taken[0] < len(work.queue):
                lane.run = work.queue[work.taken[0]]
                work.taken[0] += 1
                lane.classes, lane.mode = classes.sizes[lane.run], SEARCHING
                lane.time = lane.move_at = lane.mark = lane.lag = lane.depth = 0
                load_run(block, at, runs, classes, lane.run)
                _attend(at, runs, work, block, tally, anchors, laps, out)
            if lane.mode == IDLE:
                anchors.alarm[FIXED, at] = anchors.alarm[MOVING, at] = -1
        done = _advance(work, block, tally, anchors, out)
        if done == 0:
            return False
        spent += done
        for at in range(LANES):
            if work.lanes[at].mode != IDLE and _needs_attention(at, work, anchors):
                _attend(at, runs, work, block, tally, anchors, laps, out)
    return True
