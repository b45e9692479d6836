"""The scheduler: all lanes step together until one of them must stop.

Each lane keeps its own clock, and takes the next run as soon as its own has ended.
"""

import numpy as np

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
    job, spent = scheduler.job, 0
    while spent < scheduler.space.steps_per_call:
        _fill_lanes(scheduler)
        full, vacant = job.record == len(scheduler.space.tape), False
        for place in range(len(scheduler.lanes)):
            lane = scheduler.lanes[place]
            if lane.state != IDLE and (lane.stopped or full):
                _read_tape(place, scheduler)
                if lane.stopped and handle_stop(place, scheduler):
                    _hand_back(place, scheduler)
                    vacant = True
                lane.stopped, lane.record = False, 0 if full else job.record
                lane.tasks = _needs(place, scheduler) if lane.state != IDLE else 0
        if full:
            job.record = 0
        if vacant and job.taken < len(scheduler.queue):
            continue
        steps = _advance(scheduler)
        if steps == 0:
            return False
        spent += steps
    return True


@helper
def _fill_lanes(scheduler: Scheduler) -> None:
    """Give each idle lane a run."""
    job, space, packed, fresh = scheduler.job, scheduler.space, scheduler.packed, False
    counter = scheduler.counter
    for place in range(len(scheduler.lanes)):
        lane = scheduler.lanes[place]
        if lane.state != IDLE or job.taken == len(scheduler.queue):
            continue
        lane.state, lane.run, fresh = SEARCHING, scheduler.queue[job.taken], True
        lane.arrived = lane.stopped = True
        run = packed.runs[lane.run]
        lane.classes, lane.lap, lane.time, lane.move_at = run.classes, run.lap, run.time, run.time
        lane.mark = lane.lag = lane.tasks = 0
        lane.block = scheduler.anchors.about[place, MOVING].time = -1
        job.taken += 1
        space.settings[at.WIDTH] = max(
            space.settings[at.WIDTH], workspace.padded(space, run.classes)
        )
        workspace.load(space, place, packed, lane.run)
        space.memory[at.ACTIVE, place], space.memory[at.SIGNATURE, place] = 1, run.signature
        counter.tally[place, FIRST_HIT] = scheduler.tallies[lane.run, FIRST_HIT]
        if counter.counts and (len(space.tangents) or counter.wants_first_hit):
            frames.load_patterns(counter, place, space, packed, lane.run)
    if fresh and (len(space.tangents) or not packed.gives_output):
        workspace.refresh(space)
        for place in range(len(scheduler.lanes)):
            if scheduler.lanes[place].state != IDLE and scheduler.lanes[place].time == 0:
                workspace.keep_given_outputs(space, place, packed, scheduler.lanes[place].run)


@helper
def _hand_back(place: int, scheduler: Scheduler) -> None:
    lane, memory = scheduler.lanes[place], scheduler.space.memory
    lane.state, memory[at.ACTIVE, place] = IDLE, 0
    workspace.unload(scheduler.space, place, scheduler.packed, lane.run)
    run = scheduler.packed.runs[lane.run]
    run.time, run.lap, run.signature = lane.time, lane.lap, memory[at.SIGNATURE, place]
    for cell in range(scheduler.counter.tally.shape[1]):
        scheduler.tallies[lane.run, cell] = scheduler.counter.tally[place, cell]


@helper
def _needs(place: int, scheduler: Scheduler) -> int:
    """What the kernel must do for a lane, besides stepping."""
    lane, numbers, needs = scheduler.lanes[place], scheduler.space.numbers, 0
    in_window, lapping = lane.time >= scheduler.job.transient, lane.state == LAPPING
    if in_window or lapping:
        needs = scheduler.job.tasks | (at.LAP if lapping else 0)
    elif awaits_first_hit(scheduler.counter, place):
        needs = at.FRAME
    if in_window:
        within = alive_within(scheduler.growth, scheduler.space, place, lane.directions)
    else:
        listed = (
            lane.directions > 0
            and scheduler.growth.directions[place, lane.directions - 1].mantissa >= 0
        )
        within = listed and (lapping or numbers.within_rows > 0)
    needs |= at.SIZES if in_window or lapping or lane.time < FIRST_STEPS else 0
    return needs | (at.WITHIN if within else 0)


@helper
def _advance(scheduler: Scheduler) -> int:
    """Step until some lane must stop or the tape is full. Return the steps: 0 if all idle."""
    job, space, steps = scheduler.job, scheduler.space, scheduler.space.steps_per_call
    tasks, width = np.int64(0), 0
    for place in range(len(scheduler.lanes)):
        lane = scheduler.lanes[place]
        if lane.state != IDLE:
            steps, tasks = min(steps, lane.due - lane.time), tasks | lane.tasks
            width = max(width, workspace.padded(space, lane.classes))
    if width == 0:
        return 0
    space.settings[at.WIDTH] = width
    if tasks & at.RECORDED:
        steps = min(steps, len(space.tape) - job.record)
    steps = workspace.step(space, steps, tasks, job.record)
    if tasks & at.RECORDED:
        job.record += steps
    for place in range(len(scheduler.lanes)):
        lane = scheduler.lanes[place]
        if lane.state != IDLE:
            lane.time += steps
            lane.stopped = lane.time == lane.due or space.memory[at.ALARM, place] > 0
            scheduler.outcome[lane.run].stepped += steps
    return steps


@helper
def _read_tape(place: int, scheduler: Scheduler) -> None:
    """Take in the records that have come since the lane last looked."""
    lane, counter, space = scheduler.lanes[place], scheduler.counter, scheduler.space
    if not lane.tasks & at.RECORDED:
        return
    tape = space.tape[lane.record : scheduler.job.record]
    since, lapping = lane.time - len(tape), lane.state == LAPPING
    first, in_window = since - lane.lap_start if lapping else 0, since >= scheduler.job.transient
    frames.copy_frames(counter, place, tape, first)
    if counter.counts and (in_window or awaits_first_hit(counter, place)):
        frames.count(counter, place, first, first + len(tape), since, in_window)
    if lapping:
        for step in range(len(tape)):
            lane.close_calls += tape[step, at.CLOSE_CALLS_CELL, place]
        log_records(scheduler.laps, scheduler.growth, space, place, lane.directions, tape, first)
