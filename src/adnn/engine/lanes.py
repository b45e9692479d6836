"""The scheduler: all lanes step together until one needs attention.

Each lane keeps its own clock, and takes the next run as soon as its own has ended. A batch goes
through twice. First without tangent vectors, until each run is on a cycle or the warm-up begins.
Then with them, to the end. A lane is in one of three states:

- IDLE: it has no run.
- SEARCHING: it steps, and listens for its state to recur.
- LAPPING: the state has recurred, so it logs one lap. If the state and the tangent vectors come
  back, and the cycle cannot be left, the rest of the run is read off that log.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from adnn.compiler import layout as at
from adnn.engine import block as blocks
from adnn.engine import growth as growing
from adnn.engine import observers, recurrence, tangents
from adnn.engine.batch import Batch
from adnn.engine.block import Block
from adnn.engine.growth import Growth
from adnn.engine.jit import helper, kernel
from adnn.engine.references import refer_to
from adnn.engine.laps import SHORTEST_LAP, Laps, extend_growth, extend_tally, rates_repeat
from adnn.engine.observers import FIRST_HIT, Watch
from adnn.engine.recurrence import FIXED, MOVING, RECURS, SMALLEST_SIZE, Anchors

IDLE, SEARCHING, LAPPING = range(3)
CONTRACTING = -0.005  # Per step. A slower cycle may be further off than it looks, and runs on.
_SHORTEST_SEARCH = 32
_FIRST_ESCAPE_TEST = 500  # Before this step, asking the model costs more than it can save.

LANE = np.dtype(
    [
        *((name, np.int64) for name in ("state", "run", "classes", "directions")),
        ("calls", np.bool_),  # for attention, which it gets once at most per step
        # What it needs on the tape, and the first record there that it has not read.
        *(("watch", np.int64), ("record", np.int64)),
        # Its clock, when it next needs attention, and when its MOVING anchor next moves.
        *((name, np.int64) for name in ("time", "due", "move_at", "mark", "seeded_at")),
        # The first recurrence in the window: after how many steps, to which anchor, how nearly.
        *(("lag", np.int64), ("anchor", np.int64), ("distance", np.float64)),
        # The lap: its length and start, the period within it, and its outputs near the threshold.
        *((name, np.int64) for name in ("lap", "lap_start", "lap_period")),
        ("close_calls", np.float64),
    ],
    align=True,
)
JOB = np.dtype(
    [
        *((name, np.int64) for name in ("start_time", "warm_up_at", "transient", "end")),
        *((name, np.int64) for name in ("taken", "steps_per_call", "watch", "record")),
        ("autonomous", np.bool_),  # Otherwise there are no periods.
        ("on_cycle", np.float64),  # the distance that starts a lap; negative for no shortcuts
    ],
    align=True,
)
OUTCOME = np.dtype([("period", np.int64), ("diverged", np.bool_), ("stepped", np.int64)])


class Work(NamedTuple):
    job: Any
    marks: np.ndarray
    queue: np.ndarray  # runs, widest first, so that the block only ever narrows
    lanes: np.ndarray
    outcome: np.ndarray  # (run,)
    exponents: np.ndarray  # (run, mark, exponent): log growth
    tallies: np.ndarray  # (run, cell)
    batch: Batch
    block: Block
    anchors: Anchors
    growth: Growth
    watch: Watch
    laps: Laps


@kernel
def work_on(given: Work) -> bool:
    """Work for a moment, and return whether there is more to do."""
    work = refer_to(given)
    job, spent = work.job, 0
    while spent < job.steps_per_call:
        _fill_lanes(work)
        full = job.record == len(work.block.tape)
        for place in range(len(work.lanes)):
            lane = work.lanes[place]
            if lane.state != IDLE and (lane.calls or full):
                _read_tape(place, work)
                if lane.calls and _attend(place, work):
                    _hand_back(place, work)
                lane.calls, lane.record = False, 0 if full else job.record
                lane.watch = _needs(place, work)
        job.record = 0 if full else job.record
        if job.taken < len(work.queue) and _has_idle_lane(work):
            continue
        steps = _advance(work)
        if steps == 0:
            return False
        spent += steps
    return True


@helper
def _has_idle_lane(work: Work) -> bool:
    idle = False
    for place in range(len(work.lanes)):
        idle |= work.lanes[place].state == IDLE
    return idle


@helper
def _alarmed(place: int, work: Work) -> bool:
    signature = work.block.memory[at.SIGNATURE, place]
    alarm = not abs(signature) < math.inf
    for anchor in range(2):
        gap = abs(signature - work.block.memory[at.SOUGHT + anchor, place])
        alarm |= gap <= work.block.memory[at.REACH + anchor, place]
    return alarm


@helper
def _fill_lanes(work: Work) -> None:
    """Give each idle lane a run."""
    job, fresh, widest = work.job, 0, np.int64(0)
    for place in range(len(work.lanes)):
        lane = work.lanes[place]
        if lane.state == IDLE and job.taken < len(work.queue):
            lane.state, lane.run, lane.calls = SEARCHING, work.queue[job.taken], True
            run = work.batch.runs[lane.run]
            lane.classes, lane.time, lane.move_at = run.classes, run.time, run.time
            lane.watch = 0
            lane.lap, lane.mark, lane.lag, lane.seeded_at = run.lap, 0, 0, -1
            job.taken += 1
            fresh |= 1 << place
        widest = max(widest, lane.classes if lane.state != IDLE else 0)
    work.block.settings[at.WIDTH] = blocks.padded(work.block, widest)
    if fresh == 0:
        return
    for place in range(len(work.lanes)):
        lane = work.lanes[place]
        if fresh >> place & 1:
            blocks.load(work.block, place, work.batch, lane.run, job.start_time + lane.time)
            work.block.memory[at.ACTIVE, place], work.block.memory[at.SIGNATURE, place] = 1, 0
            work.watch.tally[place, FIRST_HIT] = work.tallies[lane.run, FIRST_HIT]
            if len(work.block.tangents) or work.watch.wants_first_hit:
                observers.learn_frames(work.watch, place, work.block, work.batch, lane.run)
    if len(work.block.tangents) or not work.batch.has_output:
        blocks.refresh(work.block)
    for place in range(len(work.lanes)):
        if work.lanes[place].state != IDLE and work.lanes[place].time == 0:
            blocks.keep_given_outputs(work.block, place, work.batch, work.lanes[place].run)


@helper
def _hand_back(place: int, work: Work) -> None:
    lane = work.lanes[place]
    lane.state, work.block.memory[at.ACTIVE, place] = IDLE, 0
    blocks.unload(work.block, place, work.batch, lane.run)
    work.batch.runs[lane.run].time, work.batch.runs[lane.run].lap = lane.time, lane.lap
    for cell in range(work.watch.tally.shape[1]):
        work.tallies[lane.run, cell] = work.watch.tally[place, cell]


@helper
def _needs(place: int, work: Work) -> int:
    """What the kernel must do for a lane, besides stepping."""
    lane, needs = work.lanes[place], 0
    counted = lane.time >= work.job.transient or lane.state == LAPPING
    if counted:
        needs = work.job.watch | (at.LAP if lane.state == LAPPING else 0)
    elif work.watch.wants_first_hit and work.watch.tally[place, FIRST_HIT] == 0:
        needs = at.FRAME
    if lane.time < work.job.transient:
        needs_within = lane.classes < work.block.numbers.neurons
        needs_within &= counted or work.block.numbers.within_rows > 0
    else:
        needs_within = growing.alive_within(work.growth, work.block, place, lane.directions)
    return needs | (at.WITHIN if needs_within else 0)


@helper
def _advance(work: Work) -> int:
    """Step until some lane needs attention or the tape is full. Return the steps: 0 if all idle."""
    job, steps = work.job, work.job.steps_per_call
    flags = widest = np.int64(0)
    for place in range(len(work.lanes)):
        lane = work.lanes[place]
        if lane.state != IDLE:
            steps, widest = min(steps, lane.due - lane.time), max(widest, lane.classes)
            flags |= lane.watch
    if widest == 0:
        return 0
    work.block.settings[at.WIDTH] = blocks.padded(work.block, widest)
    if flags & at.FRAME:
        steps = min(steps, len(work.block.tape) - job.record)
    steps = blocks.step(work.block, steps, flags, job.record)
    job.record += steps if flags & at.FRAME else 0
    for place in range(len(work.lanes)):
        lane = work.lanes[place]
        if lane.state != IDLE:
            lane.time += steps
            lane.calls = lane.time == lane.due or _alarmed(place, work)
            work.outcome[lane.run].stepped += steps
    return steps


@helper
def _read_tape(place: int, work: Work) -> None:
    """Take in the records that have come since the lane last looked."""
    lane = work.lanes[place]
    if not lane.watch & at.FRAME:
        return
    tape = work.block.tape[lane.record : work.job.record]
    since, lapping = lane.time - len(tape), lane.state == LAPPING
    first, in_window = since - lane.lap_start if lapping else 0, since >= work.job.transient
    observers.read_tape(work.watch, place, tape, first)
    if in_window or (work.watch.wants_first_hit and work.watch.tally[place, FIRST_HIT] == 0):
        observers.observe(work.watch, place, first, first + len(tape), since, in_window)
    directions = work.growth.directions[place]
    for step in range(len(tape) if lapping else 0):
        record, log = tape[step, :, place], work.laps.factors[first + step, place]
        lane.close_calls += record[at.CLOSE_CALLS_CELL]
        for index in range(lane.directions):
            log[index] = record[np.uint64(directions[index].factor)]


@helper
def _attend(place: int, work: Work) -> bool:
    """Do whatever is due in one lane. Return whether its run has ended, or left for now."""
    job, lane = work.job, work.lanes[place]
    outcome, settling = work.outcome[lane.run], len(work.block.tangents) == 0
    moves = lane.time >= lane.move_at and lane.state == SEARCHING
    if not abs(work.block.memory[at.SIGNATURE, place]) < math.inf:
        outcome.diverged = True
    elif (moves and lane.time >= _FIRST_ESCAPE_TEST) or lane.time == job.end:
        outcome.diverged = blocks.has_escaped(work.block, place, lane.classes)
    if outcome.diverged:
        return True

    arrived = lane.seeded_at < 0
    on_cycle, finished = arrived and lane.lap > 0, False
    if not arrived:
        on_cycle, finished = _listen(place, work)
    if settling:
        lane.seeded_at = 0
        if on_cycle or lane.time == job.warm_up_at:
            lane.lap = lane.lap if on_cycle else 0
            return True
    else:
        if lane.time == job.transient + work.marks[lane.mark]:
            for index in range(lane.directions):
                total = growing.logarithm(work.growth, work.block, place, index)
                work.growth.history[place, lane.mark, index] = total
            lane.mark += 1
        if finished or lane.time == job.end:
            _finish(place, work)
            return True
        # A lap that begins before the warm-up has tangent vectors that know only this cycle.
        new_cycle = on_cycle and lane.state == SEARCHING and lane.time < job.warm_up_at
        anew = arrived or new_cycle or lane.time == job.warm_up_at
        if anew or lane.time == job.transient:
            tangents.seed(work.block, place, lane.classes, anew)
            lane.directions = growing.begin(work.growth, work.block, place, lane.classes)
            lane.seeded_at, lane.state = lane.time if anew else lane.seeded_at, SEARCHING
        if lane.time == job.transient:
            observers.open_window(work.watch, place, work.block, np.int64(-1))
            on_cycle, moves = False, True  # The period is to be found first.
        if on_cycle and lane.lap <= work.watch.seen.shape[2]:
            if lane.state == SEARCHING:
                work.laps.rates[place, 0] = math.nan
                tangents.repeat(
                    work.block, place, lane.classes, lane.lap, work.laps.tangents[place]
                )
            lane.state, lane.lap_start, lane.lap_period, lane.close_calls = LAPPING, lane.time, 0, 0
            recurrence.drop(work.anchors, FIXED, work.block, place, lane.classes, lane.time)
    _set_alarms(place, moves, work)
    return False


@helper
def _listen(place: int, work: Work) -> tuple[bool, bool]:
    """Compare the state with the anchors. Return (a lap should begin, the last one settles it)."""
    job, lane = work.job, work.lanes[place]
    in_window, on_cycle = lane.time > job.transient, False
    for anchor in range(2):
        about = work.anchors.about[place, anchor]
        closes = (
            anchor == FIXED and lane.state == LAPPING and lane.time == lane.lap_start + lane.lap
        )
        if work.block.memory[at.REACH + anchor, place] < 0 and not closes:
            continue
        gap, lag = (
            recurrence.gap(work.anchors, anchor, work.block, place, lane.classes),
            lane.time - about.time,
        )
        distance = gap / max(about.size, SMALLEST_SIZE)
        if in_window and lane.lag == 0 and distance <= RECURS:
            lane.lag, lane.anchor, lane.distance = lag, anchor, distance
        elif in_window and lane.lag == 0 and distance < math.inf:
            recurrence.note_miss(about, lag, distance)
        recurs = job.on_cycle >= 0 and gap <= job.on_cycle * about.size
        if lane.state == SEARCHING and anchor == MOVING and recurs:
            lane.lap, on_cycle = lag * -(-SHORTEST_LAP // lag), True
        if lane.state == LAPPING and lane.lap_period == 0 and distance <= RECURS:
            lane.lap_period = lag
        if closes and recurs:
            return True, _close_lap(place, gap == 0, work)
        if closes:
            lane.state, lane.move_at = SEARCHING, lane.time
    return on_cycle, False


@helper
def _close_lap(place: int, exact: bool, work: Work) -> bool:
    """Whether a lap, after which the state is back, tells all about the rest of the run."""
    job, lane = work.job, work.lanes[place]
    repeats = tangents.repeat(work.block, place, lane.classes, lane.lap, work.laps.tangents[place])
    repeats &= rates_repeat(work.laps, work.growth, work.block, place, lane.directions, lane.lap)
    age, lost = lane.time - lane.seeded_at, tangents.any_collapsed(work.block, place, lane.classes)
    if lane.time <= job.warm_up_at:
        # The real warm-up and window must be long enough to bring the vectors as far.
        known = age <= job.transient - job.warm_up_at and not (
            lost and age > job.end - job.transient
        )
        if exact and not (known and job.on_cycle > 0):
            lane.time += (job.warm_up_at - lane.time) // lane.lap * lane.lap
    else:
        known = lane.time > job.transient or not lost  # The window would revive a collapsed one.
    # Near a jump of the map, how soon the state nearly recurs depends on the window's phase.
    known &= lane.time > job.transient or job.on_cycle > 0
    if not (known and repeats):
        return False
    # A vector that collapsed earlier says nothing about this cycle.
    rate = work.laps.rates[place, 0]
    return rate < CONTRACTING and (exact or (rate > -math.inf and lane.close_calls == 0))


@helper
def _set_alarms(place: int, moves: bool, work: Work) -> None:
    """Move the anchors that are due, and work out when the lane next needs attention."""
    job, lane = work.job, work.lanes[place]
    # A start that gives its own x is no state of the map, and so cannot recur.
    first = 1 if work.batch.has_output else 0
    anchored = lane.time >= first and job.autonomous
    if lane.time == max(job.transient, first):
        recurrence.drop(work.anchors, FIXED, work.block, place, lane.classes, lane.time)
        work.anchors.about[place, FIXED].misses = 0
    if lane.state == SEARCHING and (moves or lane.time >= lane.move_at):
        # At growing intervals (Brent's method), and at shrinking ones towards the end.
        recurrence.drop(work.anchors, MOVING, work.block, place, lane.classes, lane.time)
        if lane.lag == 0:  # Otherwise the misses before the period was found are still needed.
            work.anchors.about[place, MOVING].misses = 0
        span = max(_SHORTEST_SEARCH, min(lane.time // 4, (job.end - lane.time) // 2))
        lane.move_at = lane.time + span if lane.time >= first else first

    fixed = moving = -1.0
    if lane.state == LAPPING:
        fixed = RECURS if lane.lap_period == 0 and lane.time < job.transient else -1.0
    elif anchored and lane.time >= job.transient and lane.lag == 0:
        fixed = moving = recurrence.NEARLY_RECURS
    elif anchored:
        moving = job.on_cycle
    recurrence.listen(work.anchors, FIXED, work.block, place, fixed)
    recurrence.listen(work.anchors, MOVING, work.block, place, moving)

    lane.due = job.transient + work.marks[lane.mark]
    for event in (job.transient, job.warm_up_at):
        lane.due = event if lane.time < event else lane.due
    lane.due = min(lane.due, lane.lap_start + lane.lap if lane.state == LAPPING else lane.move_at)


@helper
def _finish(place: int, work: Work) -> None:
    job, lane = work.job, work.lanes[place]
    outcome, steps = work.outcome[lane.run], job.end - job.transient
    if lane.time < job.end:
        outcome.diverged = blocks.has_escaped(work.block, place, lane.classes)
        done = max(0, lane.time - job.transient)
        phase = max(0, job.transient - lane.time) % lane.lap
        if lane.time <= job.transient:
            observers.open_window(work.watch, place, work.block, (phase + lane.lap - 1) % lane.lap)
            lane.directions = growing.begin(work.growth, work.block, place, lane.classes)
            outcome.period = lane.lap_period if lane.lap_period <= steps else 0
        extend_growth(
            work.laps,
            work.growth,
            work.block,
            place,
            lane.directions,
            lane.lap,
            phase,
            done,
            work.marks,
        )
        extend_tally(work.laps, work.watch, place, lane.lap, phase, steps - done)
    if lane.lag:
        about, leading = work.anchors.about[place, lane.anchor], work.growth.history[place, -1, 0]
        outcome.period = recurrence.least_period(about, lane.lag, lane.distance, leading, steps)
    growing.write_leading(work.growth, place, lane.directions, work.exponents[lane.run])
