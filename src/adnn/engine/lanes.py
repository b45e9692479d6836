"""What the scheduler keeps track of.

Every run goes through it twice. The first pass has no tangent vectors, and lasts until the run is
on a cycle or its warm-up begins. The second has them, and goes on from there to the end.
"""

from typing import Any, NamedTuple

import numpy as np

from adnn.engine.frames import FrameCounter
from adnn.engine.growth import Growth
from adnn.engine.laps import Laps
from adnn.engine.packing import Packed
from adnn.engine.recurrence import Anchors
from adnn.engine.sizes import SizeLog
from adnn.engine.workspace import Workspace

# The modes of a lane.
IDLE = 0  # It has no run.
SEARCHING = 1  # It steps, and watches for its state to recur.
LAPPING = 2  # Its state has recurred, so it logs a lap, off which the rest of the run may be read.
RESTING = 3  # It is on a cycle whose laps could not be skipped, and steps on before it tries again.
NO_STOP = 2**62  # in place of the clock at a lane's next stop

# How far the run in one lane has come. All times count the steps from the run's start.
STATUS = np.dtype(
    [
        ("mode", np.int64),
        ("run", np.int64),  # its index among the packed runs
        ("classes", np.int64),  # how many the run has
        ("directions", np.int64),  # how many are followed
        ("loaded_at", np.int64),  # the job's clock when the run got this lane
        ("time", np.int64),  # as it was when the scheduler last looked at this lane
        ("seen_at", np.int64),  # the job's clock at that moment
        ("next_stop", np.int64),  # when it stops, unless an alarm comes first
        ("anchor_moves_at", np.int64),  # when its MOVING anchor next moves
        ("mark", np.int64),  # the index of the next one
        ("block", np.int64),  # of the window, to which its next step belongs; -1 before the window
        ("seeded_at", np.int64),  # when all its tangent vectors last began anew
        ("extras", np.int64),  # what it needs of the kernel, besides stepping
        ("unread", np.int64),  # the first record on the tape that it has not read
        # The first recurrence in the window, or before the window in the present lap.
        ("lag", np.int64),  # the steps since the anchor, or 0 if the state has not recurred
        ("nearly", np.bool_),  # whether it nearly did so before that
        # The present lap.
        ("lap", np.int64),  # its steps, or 0 if no cycle has been found
        ("lap_start", np.int64),  # If it is resting, that of the next lap.
        ("futile_laps", np.int64),  # how many have brought it back since its last rest
        ("rest", np.int64),  # the steps of its next rest
        ("close_calls", np.float64),  # how many of its values came near a threshold or a jump
        ("just_loaded", np.bool_),  # whether the run has yet to have its first stop in this pass
    ],
    align=True,
)

# What holds for all lanes.
JOB = np.dtype(
    [
        ("warm_up_at", np.int64),  # when the warm-up begins
        ("transient", np.int64),  # when the window begins
        ("end", np.int64),  # when it ends
        ("window_extras", np.int64),  # what the frames and observables need of the kernel
        ("cycle_tolerance", np.float64),  # as `skipping.cycle_tolerance` gives it
        ("shortest_lap", np.int64),
        ("first_rest", np.int64),  # its steps, or 0 if runs take no rests
        ("may_skip", np.bool_),  # as `skipping.allows_skipping` gives it
        ("least_part", np.float64),  # of a tangent vector in any direction, as the window begins
        ("resumes", np.bool_),  # whether the runs go on with their `vectors`
        ("magnifies", np.bool_),  # whether an observable may show a variable however small
        ("autonomous", np.bool_),  # If not, a state that comes back may not do so again.
        ("taken", np.int64),  # how many runs of the queue have had a lane
        ("busy", np.int64),  # how many lanes hold a run
        ("clock", np.int64),  # the steps that the lanes have taken together
        ("waited", np.int64),  # those of idle lanes, summed since they were last filled
        ("next_record", np.int64),  # the first on the tape that has not been written
    ],
    align=True,
)

# What has been found for one run.
OUTCOME = np.dtype(
    [
        ("period", np.int64),  # as `periods.py` proposes it
        ("proved", np.bool_),  # whether that period needs no check
        # The largest log growth per step on the cycle, if laps were skipped. Otherwise it is NaN.
        ("cycle_rate", np.float64),
        ("generic", np.bool_),  # whether no direction can have grown unseen at the run's end
        ("grows", np.bool_),  # whether a variable grows exponentially through the window
        ("runs_away", np.bool_),  # whether it does so to far beyond the state's earlier sizes
        ("stepped", np.int64),  # the steps that were computed rather than skipped
        ("transverse", np.float64),  # the largest log growth of a difference within a class
        ("rank_check", np.int64),  # the tangent vectors that `rank_check.py` must follow, if any
        ("diverged", np.bool_),  # whether it is no longer finite, or has escaped by its model
    ],
    align=True,
)


class Due(NamedTuple):
    """What each lane asks of the next steps. All are read after any stop, so they lie close."""

    clock: np.ndarray  # the job's clock at its next stop
    extras: np.ndarray
    width: np.ndarray
    cohort: np.ndarray  # a number that those of one cohort share, as in `cohorts.py`


class Scheduler(NamedTuple):
    job: Any  # a JOB
    marks: np.ndarray  # counted from the window's start. The last one is its end.
    queue: np.ndarray  # runs, widest first, so that the workspace only ever narrows
    status: np.ndarray  # (lane,) of STATUS
    due: Due
    packed: Packed
    space: Workspace
    # The results.
    outcome: np.ndarray  # (run,) of OUTCOME
    exponents: np.ndarray  # (run, mark, exponent): log growth
    tallies: np.ndarray  # (run, cell): the counts of frames
    sums: np.ndarray  # (run, observable, cell): the statistics of the observables
    vectors: np.ndarray  # (run, ...): as `tangents.keep` has them at the window's end
    pool_at_window: np.ndarray  # gets the states at the window's start, unless it is empty
    # What is kept for each lane while its run goes on.
    anchors: Anchors
    sizes: SizeLog
    growth: Growth
    counter: FrameCounter
    laps: Laps
