"""Weight rules. Each maps patterns (set, pattern, neuron) to a basis B with w = B'B / p."""

import numpy as np

from adnn.inputs.connections.exact import ordered_sum

# A pattern depends on the earlier ones if less than this share of its squared length is new.
_DEPENDENT = 1e-14


def hebbian(stored: np.ndarray) -> np.ndarray:
    """The paper's eq. 15."""
    return 2.0 * stored - 1


def unipolar(stored: np.ndarray) -> np.ndarray:
    """The paper's eq. 10."""
    return stored.astype(np.float64)


def projection(stored: np.ndarray) -> np.ndarray:
    """The pseudo-inverse rule: w is N / p times the projection onto the patterns' span.

    That scale makes it the Hebbian rule on orthogonal patterns. Neurons with equal bits get
    exactly equal columns, and a pattern that depends on earlier ones gets a row of zeros.
    """
    return _orthogonalise(hebbian(stored))


def _orthogonalise(rows: np.ndarray) -> np.ndarray:
    """Modified Gram-Schmidt in place, to rows of squared length N or 0."""
    neurons = rows.shape[2]
    for s in range(rows.shape[1]):
        row = rows[:, s]
        later = rows[:, s + 1 :]
        square = ordered_sum(row * row)[:, None]
        is_new = square > _DEPENDENT * neurons
        square = np.where(is_new, square, np.inf)  # Dividing by it turns a dependent row into 0.
        if is_new.any():
            along = ordered_sum(later * row[:, None]) / square
            later -= along[:, :, None] * row[:, None]
        row *= np.sqrt(neurons / square)
    return rows


WEIGHT_RULES = {"hebbian": hebbian, "unipolar": unipolar, "projection": projection}
