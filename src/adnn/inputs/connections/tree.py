"""The spanning tree of the largest weights."""

import numpy as np

from adnn.base import streams
from adnn.inputs.connections.entries import entries
from adnn.inputs.connections.forms import LowRank, Weights


def spanning_tree(weights: Weights, neurons: int, key: np.uint64) -> np.ndarray:
    """The edges (N - 1, 2) of a spanning tree with the largest sum of |w|, by Prim's algorithm.

    An edge of an asymmetric matrix counts with the larger of its two weights. Each edge draws a
    lot from the key, and of equal edges the one with the higher lot wins. The tree is then unique,
    and favours no neuron for its number. It takes N² steps, and memory for one row.
    """
    edges = np.empty((neurons - 1, 2), np.int64)
    # For each neuron outside the tree: its best edge into the tree so far.
    outside = np.arange(1, neurons)
    partner = np.zeros(neurons - 1, np.int64)
    best, best_lot = np.full(neurons - 1, -1.0), np.zeros(neurons - 1, np.uint64)
    newest = np.zeros(1, np.int64)
    for edge in edges:
        size = np.abs(entries(weights, newest, outside))
        if not isinstance(weights, LowRank):
            size = np.maximum(size, np.abs(entries(weights, outside, newest)))
        pair = np.minimum(newest, outside) * neurons + np.maximum(newest, outside)
        lot = streams.branch(key, pair)
        better = (size > best) | ((size == best) & (lot > best_lot))
        partner[better], best[better], best_lot[better] = newest, size[better], lot[better]

        tied = np.flatnonzero(best == best.max())
        chosen = tied[best_lot[tied].argmax()]
        edge[:] = partner[chosen], outside[chosen]
        newest = edge[1:]
        for values in (outside, partner, best, best_lot):
            values[chosen] = values[-1]
        outside, partner, best, best_lot = outside[:-1], partner[:-1], best[:-1], best_lot[:-1]
    return edges
