"""The L-AdNN's weights: a few links, fitted to do the work of the full network."""

from collections.abc import Callable
from typing import Any

import numpy as np

from adnn.inputs.connections.entries import product
from adnn.inputs.connections.exact import ordered_sum
from adnn.inputs.connections.forms import Weights
from adnn.inputs.connections.graphs import row_blocks

# Given full weights, a transient and a number of steps: the outputs (step, neuron) of an orbit.
Orbit = Callable[[Weights, int, int], np.ndarray]

TRANSIENT, STEPS = 500, 1000
_MOST_ITERATIONS = 200
_CONVERGED = 1e-18  # The squared gradient, over the largest that the samples could give.


def fit_links(links: Any, full: Weights, stored: np.ndarray, orbit: Orbit) -> np.ndarray:
    """Weights for the entries of the CSR matrix `links` that minimise |links x - full x|².

    The sum is over the stored patterns (pattern, neuron), their negatives and an orbit. Each row
    is a least-squares problem of its own, so a link's two directions can differ. The search starts
    from the weights that `links` has, and keeps them in the directions that no sample tests.
    """
    samples = np.concatenate([stored, 1 - stored, orbit(full, TRANSIENT, STEPS)], dtype=np.float64)
    outputs = np.ascontiguousarray(samples.T)
    wanted = product(full, outputs)
    fitted, counts = links.data.copy(), np.diff(links.indptr)
    for count in np.unique(counts[counts > 0]):
        alike = np.flatnonzero(counts == count)
        for block in row_blocks(len(alike), count * len(samples)):
            rows = alike[block]
            places = links.indptr[rows, None] + np.arange(count)
            inputs = outputs[links.indices[places]]
            fitted[places] = _least_squares(inputs, wanted[rows], fitted[places])
    return fitted


def _least_squares(inputs: np.ndarray, wanted: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Conjugate gradients (CGLS) for each row of inputs (row, link, sample), all in step."""

    def forward(vector: np.ndarray) -> np.ndarray:
        return ordered_sum(inputs * vector[:, :, None], 1)

    def backward(error: np.ndarray) -> np.ndarray:
        return ordered_sum(inputs * error[:, None])

    def square(vector: np.ndarray) -> np.ndarray:
        return ordered_sum(vector * vector)[:, None]

    def ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
        return np.divide(above, below, out=np.zeros_like(above), where=searching & (below > 0))

    error = wanted - forward(weights)
    direction = backward(error)
    slope = square(direction)
    enough = _CONVERGED * inputs[0].size * (square(wanted) + square(error))
    searching = slope > enough
    for _ in range(_MOST_ITERATIONS):
        if not searching.any():
            break
        change = forward(direction)
        length = ratio(slope, square(change))
        weights, error = weights + length * direction, error - length * change
        gradient = backward(error)
        previous, slope = slope, square(gradient)
        direction = gradient + ratio(slope, previous) * direction
        searching &= slope > enough
    return weights
