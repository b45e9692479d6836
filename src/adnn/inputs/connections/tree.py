"""The spanning tree of the largest weights."""

import numpy as np

from adnn.base import streams
from adnn.inputs.connections.entries import entries
from adnn.inputs.connections.forms import LowRank, OneMatrix


def spanning_tree(weights: OneMatrix, neurons: int, key: np.uint64) -> np.ndarray:
    """The edges (N - 1, 2) of a spanning tree with the largest sum of |w|, by Prim's algorithm.

    An edge of an asymmetric matrix counts with the larger of its two weights. Each edge draws a
    number from the key, and of equal edges the one with the higher draw wins. The tree is then
    unique, and favours no neuron for its number. It takes N² steps, and memory for one row.
    """
    edges = np.empty((neurons - 1, 2), np.int64)
    newest = np.zeros(1, np.int64)  # The tree begins with neuron 0.
    # For each neuron outside it: the far end, the size and the draw of its best edge into the tree.
    outside = np.arange(1, neurons)
    partner = np.zeros(neurons - 1, np.int64)
    best_size = np.full(neurons - 1, -1.0)
    best_draw = np.zeros(neurons - 1, np.uint64)
    for edge in edges:
        # Only the edges to the newest neuron have not been looked at yet.
        size = np.abs(entries(weights, newest, outside))
        if not isinstance(weights, LowRank):  # Low-rank weights are symmetric.
            size = np.maximum(size, np.abs(entries(weights, outside, newest)))
        pair = np.minimum(newest, outside) * neurons + np.maximum(newest, outside)
        draw = streams.branch(key, pair)
        better = (size > best_size) | ((size == best_size) & (draw > best_draw))
        partner[better] = newest
        best_size[better] = size[better]
        best_draw[better] = draw[better]

        tied = np.flatnonzero(best_size == best_size.max())
        chosen = tied[best_draw[tied].argmax()]
        edge[:] = partner[chosen], outside[chosen]
        newest = edge[1:]
        outside = _without(outside, chosen)
        partner = _without(partner, chosen)
        best_size = _without(best_size, chosen)
        best_draw = _without(best_draw, chosen)
    return edges


def _without(values: np.ndarray, index: int) -> np.ndarray:
    """Drop an entry without a copy, by moving the last one into its place."""
    values[index] = values[-1]
    return values[:-1]
