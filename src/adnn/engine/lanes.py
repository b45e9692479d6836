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
from adnn.engine.laps import SHORTEST_LAP, Laps, extend_growth, extend_tally, lap_growth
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
        *((name, np.int64) for name in ("taken", "steps_per_call", "watch")),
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


@kernel
def work_on(
    work: Work,
    batch: Batch,
    block: Block,
    anchors: Anchors,
    growth: Growth,
    watch: Watch,
    laps: Laps,
) -> bool:
    """Work for a moment, and return whether there is more to do."""
    job, spent = work.job, 0
    while spent < job.steps_per_call:
        _fill_lanes(work, batch, block, growth, watch)
        for place in range(len(work.lanes)):
            lane = work.lanes[place]
            if lane.state != IDLE and lane.calls:
                lane.calls = False
                if _attend(place, work, batch, block, anchors, growth, watch, laps):
                    _hand_back(place, work, batch, block, watch)
        if job.taken < len(work.queue) and _has_idle_lane(work):
            continue
        steps = _advance(work, block, growth, watch, laps)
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
def _alarmed(block: Block, place: int) -> bool:
    signature = block.memory[at.SIGNATURE, place]
    alarm = not abs(signature) < math.inf
    for anchor in range(2):
        gap = abs(signature - block.memory[at.SOUGHT + anchor, place])
        alarm |= gap <= block.memory[at.REACH + anchor, place]
    return alarm


@helper
def _fill_lanes(work: Work, batch: Batch, block: Block, growth: Growth, watch: Watch) -> None:
    """Give each idle lane a run."""
    job, fresh, widest = work.job, 0, 0
    for place in range(len(work.lanes)):
        lane = work.lanes[place]
        if lane.state == IDLE and job.taken < len(work.queue):
            lane.state, lane.run, lane.calls = SEARCHING, work.queue[job.taken], True
            run = batch.runs[lane.run]
            lane.classes, lane.time, lane.move_at = run.classes, run.time, run.time
            lane.lap, lane.mark, lane.lag, lane.seeded_at = run.lap, 0, 0, -1
            job.taken += 1
            fresh |= 1 << place
        widest = max(widest, lane.classes if lane.state != IDLE else 0)
    block.settings[at.WIDTH] = blocks.padded(block, widest)
    if fresh == 0:
        return
    for place in range(len(work.lanes)):
        lane = work.lanes[place]
        if fresh >> place & 1:
            blocks.load(block, place, batch, lane.run, job.start_time + lane.time)
            block.memory[at.ACTIVE, place], block.memory[at.SIGNATURE, place] = 1, 0
            lane.directions = growing.begin(growth, block, place, lane.classes)
            watch.tally[place, FIRST_HIT] = work.tallies[lane.run, FIRST_HIT]
            if len(block.tangents) or watch.wants_first_hit:
                observers.learn_frames(watch, place, batch, lane.run)
    blocks.refresh(block)
    for place in range(len(work.lanes)):
        if work.lanes[place].state != IDLE and work.lanes[place].time == 0:
            blocks.keep_given_outputs(block, place, batch, work.lanes[place].run)


@helper
def _hand_back(place: int, work: Work, batch: Batch, block: Block, watch: Watch) -> None:
    lane = work.lanes[place]
    lane.state, block.memory[at.ACTIVE, place] = IDLE, 0
    blocks.unload(block, place, batch, lane.run)
    batch.runs[lane.run].time, batch.runs[lane.run].lap = lane.time, lane.lap
    for cell in range(watch.tally.shape[1]):
        work.tallies[lane.run, cell] = watch.tally[place, cell]


@helper
def _advance(work: Work, block: Block, growth: Growth, watch: Watch, laps: Laps) -> int:
    """Step until some lane needs attention, and read the tape. Return the steps: 0 if all idle."""
    job, steps, flags, widest = work.job, work.job.steps_per_call, 0, 0
    for place in range(len(work.lanes)):
        lane = work.lanes[place]
        if lane.state == IDLE:
            continue
        steps, widest = min(steps, lane.due - lane.time), max(widest, lane.classes)
        counted = lane.time >= job.transient or lane.state == LAPPING
        if counted:
            flags |= job.watch | (at.CLOSE_CALLS if lane.state == LAPPING else 0)
        elif watch.wants_first_hit and watch.tally[place, FIRST_HIT] == 0:
            flags |= at.FRAME
        # The differences within classes come last among the directions.
        for index in range(lane.directions - 1, -1, -1):
            direction = growth.directions[place, index]
            if direction.cell >= block.numbers.lengths:
                break
            if direction.total > -math.inf and (counted or block.numbers.within_rows > 0):
                flags |= at.WITHIN
                break
    if widest == 0:
        return 0
    block.settings[at.WIDTH] = blocks.padded(block, widest)
    steps = blocks.step(block, min(steps, len(block.tape)) if flags & at.FRAME else steps, flags)

    for place in range(len(work.lanes)):
        lane = work.lanes[place]
        if lane.state != IDLE:
            if flags & at.FRAME:
                _read_tape(place, steps, work, block, growth, watch, laps)
            lane.time += steps
            lane.calls = lane.time == lane.due or _alarmed(block, place)
            work.outcome[lane.run].stepped += steps
    return steps


@helper
def _read_tape(
    place: int, steps: int, work: Work, block: Block, growth: Growth, watch: Watch, laps: Laps
) -> None:
    lane = work.lanes[place]
    in_window, lapping = lane.time >= work.job.transient, lane.state == LAPPING
    seeking = watch.wants_first_hit and watch.tally[place, FIRST_HIT] == 0
    first = lane.time - lane.lap_start if lapping else 0
    if in_window or lapping or seeking:
        observers.read_tape(watch, place, block, steps, first)
    if in_window or seeking:
        observers.observe(watch, place, first, first + steps, lane.time, in_window)
    for index in range(lane.directions if in_window or lapping else 0):
        direction = growth.directions[place, index]
        if direction.total > -math.inf:
            factors = block.tape[:steps, direction.cell, place]
            for step in range(steps if lapping else 0):
                laps.factors[place, first + step, index] = factors[step]
            if in_window:
                growing.multiply(direction, factors)
    for step in range(steps if lapping else 0):
        lane.close_calls += block.tape[step, at.CLOSE_CALLS_CELL, place]


@helper
def _attend(
    place: int,
    work: Work,
    batch: Batch,
    block: Block,
    anchors: Anchors,
    growth: Growth,
    watch: Watch,
    laps: Laps,
) -> bool:
    """Do whatever is due in one lane. Return whether its run has ended, or left for now."""
    job, lane = work.job, work.lanes[place]
    outcome, settling = work.outcome[lane.run], len(block.tangents) == 0
    moves = lane.time >= lane.move_at and lane.state == SEARCHING
    if not abs(block.memory[at.SIGNATURE, place]) < math.inf:
        outcome.diverged = True
    elif (moves and lane.time >= _FIRST_ESCAPE_TEST) or lane.time == job.end:
        outcome.diverged = blocks.has_escaped(block, place, lane.classes)
    if outcome.diverged:
        return True

    arrived = lane.seeded_at < 0
    on_cycle, finished = arrived and lane.lap > 0, False
    if not arrived:
        on_cycle, finished = _listen(place, work, block, anchors, growth, laps)
    if settling:
        lane.seeded_at = 0
        if on_cycle or lane.time == job.warm_up_at:
            lane.lap = lane.lap if on_cycle else 0
            return True
    else:
        if lane.time == job.transient + work.marks[lane.mark]:
            for index in range(lane.directions):
                total = growing.logarithm(growth.directions[place, index])
                growth.history[place, lane.mark, index] = total
            lane.mark += 1
        if finished or lane.time == job.end:
            _finish(place, work, block, anchors, growth, watch, laps)
            return True
        # A lap that begins before the warm-up has tangent vectors that know only this cycle.
        new_cycle = on_cycle and lane.state == SEARCHING and lane.time < job.warm_up_at
        anew = arrived or new_cycle or lane.time == job.warm_up_at
        if anew or lane.time == job.transient:
            tangents.seed(block, place, lane.classes, anew)
            lane.seeded_at, lane.state = lane.time if anew else lane.seeded_at, SEARCHING
        if lane.time == job.transient:
            observers.open_window(watch, place, block, np.int64(-1))
            on_cycle, moves = False, True  # The period is to be found first.
        if on_cycle and lane.lap <= watch.seen.shape[2]:
            if lane.state == SEARCHING:
                tangents.repeat(block, place, lane.classes, lane.lap, laps.tangents[place])
            lane.state, lane.lap_start, lane.lap_period, lane.close_calls = LAPPING, lane.time, 0, 0
            recurrence.drop(anchors, FIXED, block, place, lane.classes, lane.time)
    _set_alarms(place, moves, work, batch, block, anchors)
    return False


@helper
def _listen(
    place: int, work: Work, block: Block, anchors: Anchors, growth: Growth, laps: Laps
) -> tuple[bool, bool]:
    """Compare the state with the anchors. Return (a lap should begin, the last one settles it)."""
    job, lane = work.job, work.lanes[place]
    in_window, on_cycle = lane.time > job.transient, False
    for anchor in range(2):
        about = anchors.about[place, anchor]
        closes = (
            anchor == FIXED and lane.state == LAPPING and lane.time == lane.lap_start + lane.lap
        )
        if block.memory[at.REACH + anchor, place] < 0 and not closes:
            continue
        gap, lag = (
            recurrence.gap(anchors, anchor, block, place, lane.classes),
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
            return True, _close_lap(place, gap == 0, work, block, growth, laps)
        if closes:
            lane.state, lane.move_at = SEARCHING, lane.time
    return on_cycle, False


@helper
def _close_lap(
    place: int, exact: bool, work: Work, block: Block, growth: Growth, laps: Laps
) -> bool:
    """Whether a lap, after which the state is back, tells all about the rest of the run."""
    job, lane = work.job, work.lanes[place]
    repeats = tangents.repeat(block, place, lane.classes, lane.lap, laps.tangents[place])
    age, lost = lane.time - lane.seeded_at, tangents.any_collapsed(block, place, lane.classes)
    if lane.time <= job.warm_up_at:
        # The real warm-up and window must be long enough to bring the vectors as far.
        known = age <= job.transient - job.warm_up_at and not (
            lost and age > job.end - job.transient
        )
        if exact and not known:
            lane.time += (job.warm_up_at - lane.time) // lane.lap * lane.lap
    else:
        known = lane.time > job.transient or not lost  # The window would revive a collapsed one.
    if not (known and repeats):
        return False
    if exact:
        return True
    leading = growth.directions[place, 0].total > -math.inf
    rate = lap_growth(laps, place, np.int64(0), np.int64(0), lane.lap, lane.lap) / lane.lap
    return leading and rate < CONTRACTING and lane.close_calls == 0


@helper
def _set_alarms(
    place: int, moves: bool, work: Work, batch: Batch, block: Block, anchors: Anchors
) -> None:
    """Move the anchors that are due, and work out when the lane next needs attention."""
    job, lane = work.job, work.lanes[place]
    # A start that gives its own x is no state of the map, and so cannot recur.
    first = 1 if batch.has_output else 0
    anchored = lane.time >= first and job.autonomous
    if lane.time == max(job.transient, first):
        recurrence.drop(anchors, FIXED, block, place, lane.classes, lane.time)
        anchors.about[place, FIXED].misses = 0
    if lane.state == SEARCHING and (moves or lane.time >= lane.move_at):
        # At growing intervals (Brent's method), and at shrinking ones towards the end.
        recurrence.drop(anchors, MOVING, block, place, lane.classes, lane.time)
        if lane.lag == 0:  # Otherwise the misses before the period was found are still needed.
            anchors.about[place, MOVING].misses = 0
        span = max(_SHORTEST_SEARCH, min(lane.time // 4, (job.end - lane.time) // 2))
        lane.move_at = lane.time + span if lane.time >= first else first

    fixed = moving = -1.0
    if lane.state == LAPPING:
        fixed = RECURS if lane.lap_period == 0 and lane.time < job.transient else -1.0
    elif anchored and lane.time >= job.transient and lane.lag == 0:
        fixed = moving = recurrence.NEARLY_RECURS
    elif anchored:
        moving = job.on_cycle
    recurrence.listen(anchors, FIXED, block, place, fixed)
    recurrence.listen(anchors, MOVING, block, place, moving)

    lane.due = job.transient + work.marks[lane.mark]
    for event in (job.transient, job.warm_up_at):
        lane.due = event if lane.time < event else lane.due
    lane.due = min(lane.due, lane.lap_start + lane.lap if lane.state == LAPPING else lane.move_at)


@helper
def _finish(
    place: int, work: Work, block: Block, anchors: Anchors, growth: Growth, watch: Watch, laps: Laps
) -> None:
    job, lane = work.job, work.lanes[place]
    outcome, steps = work.outcome[lane.run], job.end - job.transient
    if lane.time < job.end:
        outcome.diverged = blocks.has_escaped(block, place, lane.classes)
        done = max(0, lane.time - job.transient)
        phase = max(0, job.transient - lane.time) % lane.lap
        if lane.time <= job.transient:
            observers.open_window(watch, place, block, (phase + lane.lap - 1) % lane.lap)
            outcome.period = lane.lap_period if lane.lap_period <= steps else 0
        extend_growth(laps, growth, place, lane.directions, lane.lap, phase, done, work.marks)
        extend_tally(laps, watch, place, lane.lap, phase, steps - done)
    if lane.lag:
        about, leading = anchors.about[place, lane.anchor], growth.history[place, -1, 0]
        outcome.period = recurrence.least_period(about, lane.lag, lane.distance, leading, steps)
    growing.write_leading(growth, place, lane.directions, work.exponents[lane.run])
