"""All sets of four 100-pixel patterns with the inner products of the paper's Table 1."""

import math
from functools import cache
from itertools import combinations

import numpy as np

from adnn.base import streams

PIXELS = 100
INNER_PRODUCTS = np.array([[49, 27, 27, 26], [27, 50, 24, 26], [27, 24, 50, 28], [26, 26, 28, 50]])


@cache
def all_sets() -> np.ndarray:
    """(set, 16): how many pixels have each on/off combination, where bit s is pattern s.

    So entry 0b0101 counts the pixels that are on in patterns 0 and 2, and off in the others. The
    counts with three or four patterns on are free, and Table 1 then fixes the rest.
    """
    triples = [0b0111, 0b1011, 0b1101, 0b1110]
    pairs = list(combinations(range(4), 2))
    singles = [(s, s) for s in range(4)]
    found = []
    for all_four in range(int(INNER_PRODUCTS.min()) + 1):
        # No triple's count can exceed what is left of the largest overlap of two patterns.
        most = INNER_PRODUCTS[2, 3] - all_four
        free = np.indices((most + 1,) * len(triples), np.int16).reshape(len(triples), -1)
        counts = np.zeros((16, free.shape[1]), np.int16)  # (combination, candidate)
        counts[0b1111] = all_four
        counts[triples] = free
        for s, t in pairs + singles:
            # Their inner product counts the pixels of every combination in which both are on.
            on = 1 << s | 1 << t
            larger = [other for other in range(16) if other & on == on and other != on]
            counts[on] = INNER_PRODUCTS[s, t] - counts[larger].sum(axis=0, dtype=np.int16)
            counts = counts[:, counts[on] >= 0]
        counts[0] = PIXELS - counts.sum(axis=0)
        found.append(counts[:, counts[0] >= 0].T)
    return np.concatenate(found)


@cache
def _cumulative_chance(over_bitmaps: bool) -> np.ndarray:
    sets = all_sets()
    if over_bitmaps:  # A set has PIXELS! orders, divided by the factorials of its counts.
        factorials = np.array([float(math.factorial(count)) for count in range(PIXELS + 1)])
        weights = 1 / factorials[sets].prod(axis=1)
    else:
        weights = np.ones(len(sets))
    cumulative = np.cumsum(weights)
    return cumulative / cumulative[-1]


def draw_sets(keys: np.ndarray, over_bitmaps: bool) -> np.ndarray:
    """One set (4, PIXELS) per key, with its pixels in random order.

    Over bitmaps, a set's chance is in proportion to its number of distinct pixel orders.
    """
    draws = streams.uniform(keys, 1 + PIXELS)  # The first picks the set, and the others the order.
    counts = all_sets()[np.searchsorted(_cumulative_chance(over_bitmaps), draws[:, 0])]
    ordered = np.repeat(np.tile(np.arange(16, dtype=np.uint8), len(keys)), counts.ravel())
    order = np.argsort(draws[:, 1:], axis=1, kind="stable")
    pixels = np.take_along_axis(ordered.reshape(-1, PIXELS), order, axis=1)
    # Each pixel holds its combination, of which pattern s takes bit s.
    return (pixels[:, None] >> np.arange(4, dtype=np.uint8)[:, None]) & np.uint8(1)
