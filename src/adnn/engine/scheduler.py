"""The scheduler: all lanes step together until one of them must stop.

Each lane keeps its own clock, and takes the next run as soon as its own has ended. The lanes share
the tape, of which each reads its own part when it stops, or when the tape is full.
"""

from adnn.compiler.llvm import extras
from adnn.compiler.llvm import memory_map as at
from adnn.engine import frames, workspace
from adnn.engine.frames import FIRST_HIT, awaits_first_hit
from adnn.engine.growth import alive_within
from adnn.engine.jit import helper, kernel
from adnn.engine.lanes import IDLE, LAPPING, SEARCHING, Scheduler
from adnn.engine.laps import log_records
from adnn.engine.numba_internals import refer_to
from adnn.engine.recurrence import MOVING
from adnn.engine.sizes import FIRST_STEPS
from adnn.engine.stops import handle_stop


@kernel
def work_on(given: Scheduler) -> bool:
    """Work for a moment, and return whether there is more to do."""
    scheduler = refer_to(given)
    job = scheduler.job
    spent = 0
    while spent < scheduler.space.steps_per_call:
        _fill_lanes(scheduler)
        tape_is_full = job.next_record == len(scheduler.space.tape)
        lane_was_freed = False
        for lane in range(len(scheduler.status)):
            status = scheduler.status[lane]
            if status.mode != IDLE and (status.stopped or tape_is_full):
                _read_tape(lane, scheduler)
                status.unread = 0 if tape_is_full else job.next_record
                if status.stopped and handle_stop(lane, scheduler):
                    _free_lane(lane, scheduler)
                    lane_was_freed = True
                else:
                    status.extras = _extras_needed(lane, scheduler)
                status.stopped = False
        if tape_is_full:
            job.next_record = 0
        if lane_was_freed and job.taken < len(scheduler.queue):
            continue  # The next run gets that lane before any more steps are taken.
        steps = _advance(scheduler)
        if steps == 0:
            return False
        spent += steps
    return True


@helper
def _fill_lanes(scheduler: Scheduler) -> None:
    """Give each idle lane the next run of the queue, which begins with a stop."""
    job, space = scheduler.job, scheduler.space
    packed, counter = scheduler.packed, scheduler.counter
    is_second_pass = len(space.tangents) > 0
    any_loaded = False
    for lane in range(len(scheduler.status)):
        status = scheduler.status[lane]
        if status.mode != IDLE or job.taken == len(scheduler.queue):
            continue
        run = scheduler.queue[job.taken]
        job.taken += 1
        any_loaded = True

        packed_run = packed.runs[run]
        status.mode, status.run, status.classes = SEARCHING, run, packed_run.classes
        status.time = status.anchor_moves_at = packed_run.time
        status.lap = packed_run.lap
        status.just_loaded = status.stopped = True
        status.mark = status.lag = status.extras = 0
        status.block = -1
        scheduler.anchors.notes[lane, MOVING].time = -1

        width = workspace.padded(space, packed_run.classes)
        space.settings[at.WIDTH] = max(space.settings[at.WIDTH], width)
        workspace.load(space, lane, packed, run)
        space.memory[at.ACTIVE, lane] = 1
        space.memory[at.STATE_SUM, lane] = packed_run.state_sum
        counter.tally[lane, FIRST_HIT] = scheduler.tallies[run, FIRST_HIT]
        if counter.counts and (is_second_pass or counter.wants_first_hit):
            frames.load_patterns(counter, lane, space, packed, run)

    # A start that gives its own x needs no other, unless tangent vectors need its slopes.
    if any_loaded and (is_second_pass or not packed.gives_output):
        workspace.refresh(space)
        for lane in range(len(scheduler.status)):
            status = scheduler.status[lane]
            if status.mode != IDLE and status.time == 0:
                workspace.keep_given_outputs(space, lane, packed, status.run)


@helper
def _free_lane(lane: int, scheduler: Scheduler) -> None:
    """Take a run out of its lane, and keep its counts and all that it needs to go on later."""
    memory = scheduler.space.memory
    status = scheduler.status[lane]
    status.mode = IDLE
    memory[at.ACTIVE, lane] = 0
    workspace.unload(scheduler.space, lane, scheduler.packed, status.run)
    packed_run = scheduler.packed.runs[status.run]
    packed_run.time, packed_run.lap = status.time, status.lap
    packed_run.state_sum = memory[at.STATE_SUM, lane]
    for cell in range(scheduler.counter.tally.shape[1]):
        scheduler.tallies[status.run, cell] = scheduler.counter.tally[lane, cell]


@helper
def _extras_needed(lane: int, scheduler: Scheduler) -> int:
    """What the kernel must do for a lane until its next stop, besides stepping."""
    space = scheduler.space
    status = scheduler.status[lane]
    in_window = status.time >= scheduler.job.transient
    lapping = status.mode == LAPPING

    needed = 0
    if in_window or lapping:
        needed = scheduler.job.window_extras | extras.SIZES
    elif awaits_first_hit(scheduler.counter, lane):
        needed = extras.FRAME
    if lapping:
        needed |= extras.LAP
    if status.time < FIRST_STEPS:
        needed |= extras.SIZES

    # Before the window, the differences within classes are followed for a lap's log, or to warm up
    # their vectors. If there are any, they come last among the directions.
    if in_window:
        if alive_within(scheduler.growth, space, lane, status.directions):
            needed |= extras.WITHIN
    elif status.directions > 0 and (lapping or space.layout.within_rows > 0):
        last = scheduler.growth.directions[lane, status.directions - 1]
        if not last.is_vector:
            needed |= extras.WITHIN
    return needed


@helper
def _advance(scheduler: Scheduler) -> int:
    """Step until some lane must stop or the tape is full. Return the steps: 0 if all are idle."""
    job, space = scheduler.job, scheduler.space
    steps = space.steps_per_call
    asked = workspace.NO_EXTRAS
    width = 0
    for lane in range(len(scheduler.status)):
        status = scheduler.status[lane]
        if status.mode != IDLE:
            steps = min(steps, status.next_stop - status.time)
            asked |= status.extras
            width = max(width, workspace.padded(space, status.classes))
    if width == 0:
        return 0
    space.settings[at.WIDTH] = width
    if asked & extras.RECORDED:
        steps = min(steps, len(space.tape) - job.next_record)
    steps = workspace.step(space, steps, asked, job.next_record)
    if asked & extras.RECORDED:
        job.next_record += steps
    for lane in range(len(scheduler.status)):
        status = scheduler.status[lane]
        if status.mode != IDLE:
            status.time += steps
            status.stopped = status.time == status.next_stop or space.memory[at.ALARM, lane] > 0
            scheduler.outcome[status.run].stepped += steps
    return steps


@helper
def _read_tape(lane: int, scheduler: Scheduler) -> None:
    """Count the frames of a lane's unread records, and add the records to the log of its lap."""
    counter, space = scheduler.counter, scheduler.space
    status = scheduler.status[lane]
    if not status.extras & extras.RECORDED:
        return
    records = space.tape[status.unread : scheduler.job.next_record]
    since = status.time - len(records)  # the time before the first of them
    in_window = since >= scheduler.job.transient
    lapping = status.mode == LAPPING
    first = since - status.lap_start if lapping else 0  # where they go among the kept frames
    frames.copy_frames(counter, lane, records, first)
    if counter.counts and (in_window or awaits_first_hit(counter, lane)):
        frames.count(counter, lane, first, first + len(records), since, in_window)
    if lapping:
        for step in range(len(records)):
            status.close_calls += records[step, at.CLOSE_CALLS, lane]
        count = status.directions
        log_records(scheduler.laps, scheduler.growth, space, lane, count, records, first)
