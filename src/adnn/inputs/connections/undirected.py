"""Undirected graphs with a mean of `degree` links per neuron, as an array (edge, 2) of their ends.

An edge's *code* is its lower end times N, plus its higher end.
"""

import numpy as np

from adnn.base import streams
from adnn.inputs.connections.graphs import lattice, other_neurons

_ENDLESS = 30  # attempts, after which an edge that has found no free partner stays as it was


def random_edges(neurons: int, degree: int, key: np.uint64) -> np.ndarray:
    """N degree / 2 pairs, rounded down, drawn evenly from all pairs (Erdős and Rényi's G(n, m))."""
    wanted, possible = neurons * degree // 2, neurons * (neurons - 1) // 2
    if 2 * wanted <= possible:
        return _ends(_different_codes(wanted, neurons, key), neurons)
    # The last free pairs would take long to hit, so those that are left out are drawn.
    every = _codes(*np.triu_indices(neurons, 1), neurons)
    left_out = _different_codes(possible - wanted, neurons, key)
    return _ends(np.setdiff1d(every, left_out, assume_unique=True), neurons)


def small_world(shape: tuple[int, int], degree: int, rewire: float, key: np.uint64) -> np.ndarray:
    """The lattice, with the share `rewire` of its edges cut (Watts and Strogatz, 1998).

    A cut edge keeps one of its ends, and draws the other from the neurons not yet joined to it.
    """
    neurons = shape[0] * shape[1]
    own = np.arange(neurons)[:, None]
    codes = np.unique(_codes(own, lattice(shape, degree), neurons))
    draws = streams.branch(streams.branch(key, np.array([0])), np.arange(len(codes)))
    cut = np.argsort(draws, kind="stable")[: round(rewire * len(codes))]
    kept_end = _ends(codes[cut], neurons)[
        np.arange(len(cut)), (draws[cut] % np.uint64(2)).astype(int)
    ]
    for attempt in range(1, _ENDLESS):
        if len(cut) == 0:
            break
        words = streams.branch(streams.branch(key, np.array([attempt])), cut)
        new = _codes(kept_end, other_neurons(kept_end, words, neurons), neurons)
        _, first = np.unique(new, return_index=True)
        moved = first[~np.isin(new[first], codes)]
        codes[cut[moved]] = new[moved]
        cut, kept_end = np.delete(cut, moved), np.delete(kept_end, moved)
    return _ends(codes, neurons)


def _different_codes(count: int, neurons: int, key: np.uint64) -> np.ndarray:
    codes, drawn = np.empty(0, np.int64), 0
    while missing := count - len(codes):
        words = streams.branch(np.array([key]), drawn + np.arange(2 * missing))
        one = (words[:missing] % np.uint64(neurons)).astype(np.int64)
        other = other_neurons(one, words[missing:], neurons)
        codes = np.union1d(codes, _codes(one, other, neurons))
        drawn += 2 * missing
    return codes


def _codes(one: np.ndarray, other: np.ndarray, neurons: int) -> np.ndarray:
    return np.minimum(one, other) * neurons + np.maximum(one, other)


def _ends(codes: np.ndarray, neurons: int) -> np.ndarray:
    return np.stack(np.divmod(codes, neurons), axis=1)
