"""Whether a run has recognised its cue."""

import numpy as np

from adnn.measures.regimes import SETTLED, Regime


def own_hits(hits: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Each run's hits (..., pattern) of the pattern at index `target`; 0 where that is -1."""
    target = np.broadcast_to(target, hits.shape[:-1])
    return np.where(target >= 0, np.take_along_axis(hits, target[..., None], -1)[..., 0], 0)


def judge(
    regime: np.ndarray, hits: np.ndarray, echoes: np.ndarray, target: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Whether each run is `recognised` and `ideal`, by Qin and Oommen's test and benchmark.

    Both need that no other stored pattern is shown. A run is then recognised if the cue's own
    pattern recurs. It is ideal if it is periodic and shows that pattern or, for a cue that has no
    pattern, if it is chaotic and never shows the cue. A flow at rest counts as periodic.

    `hits` (..., pattern) counts the frames that equal each pattern, and `echoes` those that equal
    the cue. A target of -1 is an untrained cue or rest.
    """
    own = own_hits(hits, target)
    no_other = hits.sum(axis=-1) == own
    locked = np.isin(regime, SETTLED) & (own > 0)
    unmoved = (regime == Regime.CHAOTIC) & (echoes == 0)
    recognised = no_other & (locked | (own > 1))
    ideal = no_other & np.where(target >= 0, locked, unmoved)
    return recognised, ideal


def overlaps(frames: np.ndarray, patterns: np.ndarray) -> np.ndarray:
    """(run, time, pattern): the pixels that agree less those that differ. Whole, and so exact."""
    signs = 2 * patterns.astype(np.float32) - 1
    return (2 * frames.astype(np.float32) - 1) @ signs.swapaxes(1, 2)
