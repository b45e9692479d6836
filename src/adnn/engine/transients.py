"""The measure `transient_length`: runs whose period is known are stepped again from their start.

Steps count from 1. So a run whose last mismatch is between the steps t and t + period has the
length t + 1.
"""

import math

import numpy as np

from adnn.compiler.llvm import extras
from adnn.compiler.llvm import memory_map as at
from adnn.engine import workspace
from adnn.engine.jit import bits, kernel
from adnn.engine.packing import Prepared
from adnn.engine.projections import Projector
from adnn.engine.recurrence import NEARLY_RECURS
from adnn.engine.stepping import load_groups
from adnn.engine.workspace import FIRST_RECORD, Workspace, new_workspace

_STEPS_AT_ONCE = 2**14


def state_transients(
    prepared: Prepared, period: np.ndarray, horizon: int, scale: np.ndarray
) -> np.ndarray:
    """The first step from which the state nearly repeats, by each variable's `scale`."""
    projector = Projector(prepared, np.arange(len(period)))
    lengths = np.ones(len(period))
    for lag in np.unique(period):
        at_once = min(horizon, max(lag, _STEPS_AT_ONCE))
        for group in projector.groups(np.flatnonzero(period == lag), at_once):
            near = NEARLY_RECURS * scale[group][:, None, projector.variables]
            values = projector.record(group, lag)[:, 1:]
            for done in range(lag, horizon, at_once):
                following = projector.record(group, min(at_once, horizon - done))[:, 1:]
                values = np.concatenate([values[:, -lag:], following], axis=1)
                # unlike[run, i] compares the step first + i with the one a period later.
                first = done - lag + 1
                unlike = (np.abs(values[:, lag:] - values[:, :-lag]) > near).any(axis=2)
                last_unlike = first + unlike.shape[1] - 1 - unlike[:, ::-1].argmax(axis=1)
                lengths[group] = np.where(unlike.any(axis=1), last_unlike + 1, lengths[group])
    return lengths


def output_transients(prepared: Prepared, period: np.ndarray, horizon: int) -> np.ndarray:
    """The first step from which the frames repeat."""
    every = np.arange(len(period))
    space = new_workspace(prepared, 0, every)
    lengths = np.ones(len(period))
    for group in load_groups(prepared, space, every):
        words = math.ceil(space.settings[at.WIDTH] / 64)
        past = np.empty((len(group), period[group].max(), words), np.int64)
        for done in range(0, horizon, space.steps_per_call):
            stop = min(horizon, done + space.steps_per_call)
            _compare_frames(space, group, period, done, stop, past, lengths)
    return lengths


@kernel
def _compare_frames(
    space: Workspace,
    group: np.ndarray,
    period: np.ndarray,
    time: int,
    stop: int,
    past: np.ndarray,
    lengths: np.ndarray,
) -> None:
    """Compare each frame with the one a period earlier, which `past` keeps in a ring."""
    while time < stop:
        most = min(len(space.tape), stop - time)
        steps = workspace.step(space, most, np.int64(extras.FRAME), FIRST_RECORD)
        for lane in range(len(group)):
            run = group[lane]
            for step in range(steps):
                earlier = time + step + 1 - period[run]
                slot = (time + step) % period[run]
                for word in range(past.shape[2]):
                    frame = bits(space.tape[step, at.FRAME_WORDS + word, lane])
                    if earlier >= 1 and frame != past[lane, slot, word]:
                        lengths[run] = earlier + 1
                    past[lane, slot, word] = frame
        time += steps
