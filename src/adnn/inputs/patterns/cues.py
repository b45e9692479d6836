"""Distorting cues: shifted, mixed, occluded and then given their noise."""

import numpy as np
from numpy.typing import ArrayLike

from adnn.base import streams


def distort(
    cue: np.ndarray,
    keys: np.ndarray,
    columns: int,
    *,
    shift: ArrayLike = 0,
    mix: ArrayLike = 0.0,
    occlusion: ArrayLike = 0.0,
    noise: ArrayLike = 0.0,
    following: np.ndarray | None = None,
) -> np.ndarray:
    """Distorted copies of cues (run, neuron). Each amount is one number, or one per run.

    In this order: the picture moves `shift` columns to the right, and black comes in; round(mix N)
    random pixels are taken from `following` (run, neuron); the last round(occlusion N) pixels turn
    black; and round(noise N) random pixels flip. A run's result depends on its own key alone.
    Give a run without a stored pattern no mix, and rest no noise either.
    """
    runs, neurons = cue.shape

    def pixels(share: ArrayLike) -> np.ndarray:
        return np.broadcast_to(np.round(np.multiply(share, neurons)).astype(np.int64), runs)

    cue = cue.copy()
    if np.any(shift):
        cue = _shifted(cue, columns, np.broadcast_to(shift, runs).astype(np.int64))
    if (mixed := pixels(mix)).any():
        assert following is not None, "a mix needs the following patterns"
        cue = np.where(_scattered(streams.fork(keys, "mix"), mixed, neurons), following, cue)
    if (hidden := pixels(occlusion)).any():
        cue[np.arange(neurons) >= neurons - hidden[:, None]] = 0
    return cue ^ _scattered(keys, pixels(noise), neurons)


def _shifted(cue: np.ndarray, columns: int, shift: np.ndarray) -> np.ndarray:
    # (run, 1, column): the column from which each pixel comes, which may lie outside the picture
    source = (np.arange(columns) - shift[:, None])[:, None]
    inside = (source >= 0) & (source < columns)
    grids = cue.reshape(len(cue), -1, columns)
    moved = np.take_along_axis(grids, np.clip(source, 0, columns - 1), axis=2)
    return (moved * inside).reshape(cue.shape)


def _scattered(keys: np.ndarray, counts: np.ndarray, neurons: int) -> np.ndarray:
    """Masks with that many ones, drawn afresh for each count."""
    masks = np.zeros((len(keys), neurons), np.uint8)
    some = counts > 0
    masks[some] = streams.flip_masks(streams.branch(keys, counts)[some], counts[some], neurons)
    return masks
