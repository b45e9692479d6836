"""Taking runs through a stretch of steps in bounded memory, and on into other settings."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from adnn.engine.orbit import advance
from adnn.engine.runs import Runs, Stretch

_VALUES_AT_ONCE = 2**22


def stretches(
    runs: Runs, steps: int, transient: int = 0, tangent: np.ndarray | bool | None = None
) -> Iterator[Stretch]:
    """Consecutive stretches that cover the steps after the transient."""
    per_step = runs.cue.size * (len(runs.model.state) + 1)
    length = max(1, _VALUES_AT_ONCE // per_step)
    for done in range(0, steps, length):
        count = min(length, steps - done)
        stretch = advance(runs, count, transient=transient, tangent=tangent)
        yield stretch
        runs = going_on(runs, stretch.end, runs.time + transient + count)
        transient, tangent = 0, stretch.tangent


def going_on(runs: Runs, state: np.ndarray, time: int) -> Runs:
    """The runs, started from the state that others reached at that time."""
    return replace(runs, start=state, start_output=None, time=time)


def frames_of(runs: Runs, states: np.ndarray) -> np.ndarray:
    """The thresholded outputs (run, time, neuron)."""
    return states[:, -1] > runs.model.threshold


def overlaps(frames: np.ndarray, patterns: np.ndarray) -> np.ndarray:
    """(run, time, pattern): the pixels that agree less those that differ. Whole, and so exact."""
    signs = 2 * patterns.astype(np.float32) - 1
    return (2 * frames.astype(np.float32) - 1) @ signs.swapaxes(1, 2)
