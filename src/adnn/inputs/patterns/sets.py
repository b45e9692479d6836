"""Drawing sets of random patterns."""

import math

import numpy as np

from adnn.base import streams

_PIXELS_AT_ONCE = 2**20


def draw_random(
    keys: np.ndarray, patterns: int, neurons: int, density: float = 0.5, correlation: float = 0.0
) -> np.ndarray:
    """(key, pattern, neuron): a set for each key, whose pixels are 1 with the chance `density`.

    Each pixel copies its set's hidden parent pattern with the chance sqrt(correlation) and is
    otherwise drawn afresh, so two patterns' pixels have that correlation coefficient. One key's
    sets are nested: more patterns extend the set, and a higher density only turns pixels on.
    """
    pixels = streams.fair_bits(keys, patterns * neurons)
    if density != 0.5 or correlation != 0:
        parent = streams.uniform(streams.fork(keys, "parent"), neurons) < density
        step = max(1, _PIXELS_AT_ONCE // max(1, len(keys)))
        for first in range(0, patterns * neurons, step):
            places = np.arange(first, min(first + step, patterns * neurons))
            # A pixel is 1 if its draw is below the density. Its fair bit chooses the half in which
            # that draw lies, so a density of a half gives the bit back.
            draws = (1 - pixels[:, places] + _uniform(keys, "density", places)) / 2
            copied = _uniform(keys, "copy", places) < math.sqrt(correlation)
            pixels[:, places] = np.where(copied, parent[:, places % neurons], draws < density)
    return pixels.reshape(len(keys), patterns, neurons)


def _uniform(keys: np.ndarray, purpose: str, places: np.ndarray) -> np.ndarray:
    """(key, place): numbers from 0 to below 1, coarse enough that adding 1 rounds nothing."""
    words = streams.branch(streams.fork(keys, purpose)[:, None], places)
    return (words >> np.uint64(12)) / 2.0**52
