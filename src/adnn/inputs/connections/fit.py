"""The L-AdNN's weights: a few links, fitted to do the work of the full network."""

from collections.abc import Callable
from typing import Any

import numpy as np

from adnn.inputs.connections.entries import product
from adnn.inputs.connections.exact import ordered_sum
from adnn.inputs.connections.forms import OneMatrix
from adnn.inputs.connections.graphs import row_blocks

# Given full weights, a transient and a number of steps: the outputs (step, neuron) of an orbit.
Orbit = Callable[[OneMatrix, int, int], np.ndarray]

TRANSIENT, STEPS = 500, 1000
_MOST_ITERATIONS = 200
_CONVERGED = 1e-18  # The squared gradient, over the largest that the samples could give.


def fit_links(links: Any, full: OneMatrix, stored: np.ndarray, orbit: Orbit) -> np.ndarray:
    """Weights for the entries of the CSR matrix `links` that minimise |links x - full x|².

    The sum is over the stored patterns (pattern, neuron), their negatives and an orbit. Each row
    is a least-squares problem of its own, so a link's two directions can differ. The search starts
    from the weights that `links` has, and keeps them in the directions that no sample tests.
    """
    samples = np.concatenate([stored, 1 - stored, orbit(full, TRANSIENT, STEPS)], dtype=np.float64)
    outputs = np.ascontiguousarray(samples.T)
    wanted = product(full, outputs)
    fitted = links.data.copy()
    counts = np.diff(links.indptr)  # the links of each row
    # Rows with equally many links fit into one array, and are solved together.
    for count in np.unique(counts[counts > 0]):
        alike = np.flatnonzero(counts == count)
        for block in row_blocks(len(alike), count * len(samples)):
            rows = alike[block]
            places = links.indptr[rows, None] + np.arange(count)  # (row, link) in `links.data`
            inputs = outputs[links.indices[places]]
            fitted[places] = _least_squares(inputs, wanted[rows], fitted[places])
    return fitted


def _least_squares(inputs: np.ndarray, wanted: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Conjugate gradients (CGLS) for each row of inputs (row, link, sample), all in step.

    It moves `weights` (row, link) so that the weighted inputs come close to `wanted` (row, sample).
    """

    def weighted_inputs(vector: np.ndarray) -> np.ndarray:
        return ordered_sum(inputs * vector[:, :, None], 1)

    def descent(error: np.ndarray) -> np.ndarray:
        """The direction in which the squared error falls fastest."""
        return ordered_sum(inputs * error[:, None])

    def square(vector: np.ndarray) -> np.ndarray:
        return ordered_sum(vector * vector)[:, None]

    def ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
        """It is 0 for a row that has converged, whose weights therefore stay as they are."""
        return np.divide(above, below, out=np.zeros_like(above), where=searching & (below > 0))

    error = wanted - weighted_inputs(weights)
    direction = descent(error)
    steepness = square(direction)
    flat_enough = _CONVERGED * inputs[0].size * (square(wanted) + square(error))
    searching = steepness > flat_enough
    for _ in range(_MOST_ITERATIONS):
        if not searching.any():
            break
        change = weighted_inputs(direction)
        length = ratio(steepness, square(change))
        weights = weights + length * direction
        error = error - length * change
        downhill = descent(error)
        previous_steepness = steepness
        steepness = square(downhill)
        direction = downhill + ratio(steepness, previous_steepness) * direction
        searching &= steepness > flat_enough
    return weights
