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

    The counts with three or four patterns on are free, and Table 1 then fixes the rest.
    """
    triples, most = (7, 11, 13, 14), int(INNER_PRODUCTS.min())
    found = []
    for all_four in range(most + 1):
        free = np.indices((INNER_PRODUCTS[2, 3] - all_four + 1,) * 4, np.int16).reshape(4, -1)
        counts = np.zeros((16, free.shape[1]), np.int16)
        counts[15], counts[list(triples)] = all_four, free
        for s, t in [*combinations(range(4), 2), *((s, s) for s in range(4))]:
            on = 1 << s | 1 << t
            larger = [other for other in range(16) if other & on == on and other != on]
            counts[on] = INNER_PRODUCTS[s, t] - counts[larger].sum(axis=0, dtype=np.int16)
            counts = counts[:, counts[on] >= 0]
        counts[0] = PIXELS - counts.sum(axis=0)
        found.append(counts[:, counts[0] >= 0].T)
    return np.concatenate(found)


@cache
def _cumulative_chance(over_bitmaps: bool) -> np.ndarray:
    factorials = np.array([float(math.factorial(count)) for count in range(PIXELS + 1)])
    sets = all_sets()
    weight = np.cumsum(1 / factorials[sets].prod(axis=1) if over_bitmaps else np.ones(len(sets)))
    return weight / weight[-1]


def draw_sets(keys: np.ndarray, over_bitmaps: bool) -> np.ndarray:
    """One set (4, PIXELS) per key, with its pixels in random order.

    Over bitmaps, a set's chance is in proportion to its number of distinct pixel orders.
    """
    lots = streams.uniform(keys, 1 + PIXELS)
    counts = all_sets()[np.searchsorted(_cumulative_chance(over_bitmaps), lots[:, 0])]
    ordered = np.repeat(np.tile(np.arange(16, dtype=np.uint8), len(keys)), counts.ravel())
    order = np.argsort(lots[:, 1:], axis=1, kind="stable")
    pixels = np.take_along_axis(ordered.reshape(-1, PIXELS), order, axis=1)
    return (pixels[:, None] >> np.arange(4, dtype=np.uint8)[:, None]) & np.uint8(1)
