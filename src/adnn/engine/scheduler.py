"""The scheduler: all lanes step together until one of them must stop.

Each run has its own time. Runs that get their lanes together mostly stop together too, which is far
cheaper than stopping apart. So a lane whose run has ended may wait for others before it takes the
next. The lanes share the tape, of which each reads its own part when it stops or the tape is full.
"""

from adnn.compiler.llvm import extras
from adnn.compiler.llvm import memory_map as at
from adnn.engine import cohorts, frames, workspace
from adnn.engine.frames import FIRST_HIT, awaits_first_hit
from adnn.engine.growth import alive_within
from adnn.engine.jit import helper, kernel, lowest_bit
from adnn.engine.lanes import IDLE, LAPPING, NO_STOP, SEARCHING, Scheduler
from adnn.engine.laps import log_records
from adnn.engine.numba_internals import refer_to
from adnn.engine.recurrence import MOVING
from adnn.engine.sizes import FIRST_STEPS
from adnn.engine.stops import first_diverged, handle_stop


@kernel
def work_on(given: Scheduler) -> bool:
    """Work for a moment, and return whether there is more to do."""
    scheduler = refer_to(given)
    job = scheduler.job
    until = job.clock + scheduler.space.steps_per_call
    while job.clock < until:
        if _may_wait(scheduler) <= 0:
            _fill_lanes(scheduler)
        if job.busy == 0:
            return False
        _advance(scheduler)
        _attend(scheduler)
    return True


@helper
def _may_wait(scheduler: Scheduler) -> int:
    """For how many more steps the idle lanes may stay so."""
    job = scheduler.job
    idle = len(scheduler.status) - job.busy
    if idle == 0 or job.taken == len(scheduler.queue):
        return NO_STOP
    return 0 if job.busy == 0 else (scheduler.space.patience - job.waited) // idle


@helper
def _attend(scheduler: Scheduler) -> None:
    """Deal with the lanes that have stopped, and with a tape that is full."""
    job, space, due = scheduler.job, scheduler.space, scheduler.due
    if job.next_record == len(space.tape):
        for lane in range(len(due.extras)):
            if due.extras[lane] & extras.RECORDED:
                _catch_up(lane, scheduler)
                scheduler.status[lane].unread = 0
        job.next_record = 0

    on_time = alarmed = 0  # Each has a bit for every lane.
    for lane in range(len(due.clock)):
        on_time |= int(due.clock[lane] == job.clock) << lane
        alarmed |= int(space.memory[at.ALARM, lane] > 0) << lane
    waiting = on_time | alarmed
    while waiting:
        first = lowest_bit(waiting)
        stop = cohorts.end_of(first, on_time & ~alarmed, scheduler)
        _catch_up(first, scheduler)
        stop = first_diverged(first, stop, scheduler)
        if stop > first:
            _attend_to(first, stop, scheduler)
        else:
            scheduler.outcome[scheduler.status[first].run].diverged = True
            _free_lane(first, scheduler)
            stop = first + 1
        waiting = waiting >> stop << stop


@helper
def _attend_to(first: int, stop: int, scheduler: Scheduler) -> None:
    """Handle a cohort's stop, and then free its lanes or say what they ask of the next steps."""
    status, due = scheduler.status[first], scheduler.due
    if handle_stop(first, stop, scheduler):
        for lane in cohorts.one_by_one(first, stop, scheduler):
            _free_lane(lane, scheduler)
        return
    status.extras = needed = _extras_needed(first, scheduler)
    clock = scheduler.job.clock + status.next_stop - status.time
    for lane in range(first, stop):
        due.extras[lane], due.clock[lane] = needed, clock
    cohorts.share_status(first, stop, scheduler)
    cohorts.leave_if_due(first, scheduler)


@helper
def _catch_up(lane: int, scheduler: Scheduler) -> None:
    """Take in the steps that a lane has taken since it was last looked at."""
    job, status = scheduler.job, scheduler.status[lane]
    status.time += job.clock - status.seen_at
    status.seen_at = job.clock
    if status.extras & extras.RECORDED:
        _read_tape(lane, scheduler)
    status.unread = job.next_record


@helper
def _fill_lanes(scheduler: Scheduler) -> None:
    """Give each idle lane the next run of the queue, which begins with a stop."""
    job, space = scheduler.job, scheduler.space
    packed, counter = scheduler.packed, scheduler.counter
    is_second_pass = len(space.tangents) > 0
    job.waited = 0
    for lane in range(len(scheduler.status)):
        status = scheduler.status[lane]
        if status.mode != IDLE or job.taken == len(scheduler.queue):
            continue
        run = scheduler.queue[job.taken]
        job.taken += 1
        job.busy += 1

        packed_run = packed.runs[run]
        status.mode, status.run, status.classes = SEARCHING, run, packed_run.classes
        status.time = status.anchor_moves_at = packed_run.time
        status.lap = packed_run.lap
        status.just_loaded, status.nearly = True, False
        status.loaded_at = status.seen_at = scheduler.due.clock[lane] = job.clock
        status.mark = status.lag = status.extras = status.futile_laps = 0
        status.rest = job.first_rest
        status.block = -1
        scheduler.anchors.time[MOVING, lane] = -1
        cohorts.join(lane, scheduler)
        for variable in range(space.layout.variables):
            scheduler.sizes.earlier[variable, lane] = scheduler.sizes.of_past[run, variable]

        width = workspace.padded(space, packed_run.classes)
        scheduler.due.width[lane] = width
        space.settings[at.WIDTH] = max(space.settings[at.WIDTH], width)
        workspace.load(space, lane, packed, run)
        space.memory[at.ACTIVE, lane] = 1
        space.memory[at.STATE_SUM, lane] = packed_run.state_sum
        counter.tally[lane, FIRST_HIT] = scheduler.tallies[run, FIRST_HIT]
        if counter.counts and (is_second_pass or counter.wants_first_hit):
            frames.load_patterns(counter, lane, space, packed, run)

    # A start that gives its own x needs no other, unless tangent vectors need its slopes.
    if is_second_pass or not packed.gives_output:
        workspace.refresh(space)
        for lane in range(len(scheduler.status)):
            status = scheduler.status[lane]
            if status.mode != IDLE and status.loaded_at == job.clock:
                workspace.keep_given_outputs(space, lane, packed, status.run)


@helper
def _free_lane(lane: int, scheduler: Scheduler) -> None:
    """Take a run out of its lane, and keep its counts and all that it needs to go on later."""
    memory = scheduler.space.memory
    status = scheduler.status[lane]
    status.mode = IDLE
    scheduler.job.busy -= 1
    due = scheduler.due
    due.clock[lane], due.extras[lane], due.width[lane] = NO_STOP, 0, 0
    memory[at.ACTIVE, lane] = memory[at.ALARM, lane] = 0
    workspace.unload(scheduler.space, lane, scheduler.packed, status.run)
    packed_run = scheduler.packed.runs[status.run]
    packed_run.time, packed_run.lap = status.time, status.lap
    packed_run.state_sum = memory[at.STATE_SUM, lane]
    scheduler.outcome[status.run].stepped += scheduler.job.clock - status.loaded_at
    for variable in range(scheduler.space.layout.variables):
        scheduler.sizes.of_past[status.run, variable] = scheduler.sizes.earlier[variable, lane]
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
def _advance(scheduler: Scheduler) -> None:
    """Step until some lane must stop, the tape is full, or idle lanes have waited long enough."""
    job, space, due = scheduler.job, scheduler.space, scheduler.due
    next_stop, asked, width = NO_STOP, workspace.NO_EXTRAS, 0
    for lane in range(len(due.clock)):
        next_stop = min(next_stop, due.clock[lane])
        asked |= due.extras[lane]
        width = max(width, due.width[lane])
    space.settings[at.WIDTH] = width
    steps = min(next_stop - job.clock, space.steps_per_call, _may_wait(scheduler))
    if asked & extras.RECORDED:
        steps = min(steps, len(space.tape) - job.next_record)
    steps = workspace.step(space, steps, asked, job.next_record)
    if asked & extras.RECORDED:
        job.next_record += steps
    job.clock += steps
    job.waited += steps * (len(due.clock) - job.busy)


@helper
def _read_tape(lane: int, scheduler: Scheduler) -> None:
    """Count the frames of a lane's unread records, and add the records to the log of its lap."""
    counter, space = scheduler.counter, scheduler.space
    status = scheduler.status[lane]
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
