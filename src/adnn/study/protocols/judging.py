"""When a segment of a schedule has locked onto its cue, or let go of the one before."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

NEUTRAL = 0.005  # An exponent per step this close to zero shows neither a lock nor a release.
WINDOW = 50  # Steps of the moving exponent.
SHORTEST = 2 * WINDOW  # A shorter segment's second half is too short to judge.


def moving_exponent(growth: np.ndarray) -> np.ndarray:
    """The mean growth over the WINDOW steps up to each step; NaN until there are that many."""
    padding = np.full((*growth.shape[:-1], WINDOW - 1), np.nan)
    padded = np.concatenate([padding, growth], axis=-1)
    return sliding_window_view(padded, WINDOW, axis=-1).mean(axis=-1)


def _after_last(flags: ArrayLike) -> int:
    """The first step, counted from 1, after the last one flagged."""
    return int(np.flatnonzero(flags).max(initial=-1)) + 2


def steps_to_lock(frames: np.ndarray, shown: np.ndarray, target: int, growth: np.ndarray) -> float:
    """The step at which the target shows, and after which the frames repeat with no other pattern.

    `frames` is (time, neuron), packed or not. `shown` (time, pattern) says which pattern a frame
    equals, and `growth` is the tangent vector's log growth at each step. NaN unless the segment's
    second half contracts and its frames repeat. Whether the state has a period too is for the
    caller to confirm.
    """
    half = len(frames) // 2
    if not growth[half:].mean() < -NEUTRAL:
        return np.nan
    period = _period_from(frames, half)
    if period is None:
        return np.nan
    irregular = (frames[period:] != frames[:-period]).any(axis=1)
    shows_other = np.delete(shown, target, axis=1).any(axis=1)
    settled = max(_after_last(irregular), _after_last(shows_other))
    hits = np.flatnonzero(shown[settled - 1 :, target])
    if len(hits) == 0 or settled > half + 1:
        return np.nan
    return settled + hits[0]


def _period_from(frames: np.ndarray, half: int) -> int | None:
    """The least period of the frames from the index `half` on, if it fits into them twice."""
    longest = half // 2
    recurs = (frames[half + 1 : half + longest + 1] == frames[half]).all(axis=1)
    for period in 1 + np.flatnonzero(recurs):
        if (frames[half + period :] == frames[half:-period]).all():
            return int(period)
    return None


def steps_to_release(unwanted: np.ndarray, growth: np.ndarray, moving: np.ndarray) -> float:
    """The step after which nothing unwanted shows, and by which the moving exponent is positive.

    `unwanted` flags the steps that show a stored pattern or the cue. NaN unless the segment's
    second half expands and shows nothing unwanted. Whether it rests on an unstable cycle is for the
    caller to rule out.
    """
    half = len(growth) // 2
    expands = growth[half:].mean() > NEUTRAL
    is_positive = moving > NEUTRAL
    if not expands or unwanted[half:].any() or not is_positive.any():
        return np.nan
    first_positive = 1 + int(np.argmax(is_positive))
    return max(_after_last(unwanted), first_positive)
