"""Weight rules. Each maps patterns (set, pattern, neuron) to a basis B with w = B'B / p."""

import numpy as np

from adnn.connections.exact import ordered_sum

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
    return _orthogonalise(hebbian(stored), stored.shape[2])


def independent(stored: np.ndarray) -> np.ndarray:
    """(set, pattern): whether each pattern, as ±1, is linearly independent of those before it."""
    return np.count_nonzero(projection(stored), axis=2) > 0


def inverse_overlaps(stored: np.ndarray) -> np.ndarray:
    """(set, pattern, pattern): the inverse of the overlaps sigma sigma' / N.

    A pattern that depends on earlier ones is left out, and gets a row and a column of zeros.
    """
    sets, patterns, neurons = stored.shape
    identity = np.broadcast_to(np.eye(patterns), (sets, patterns, patterns))
    rows = np.concatenate([hebbian(stored), identity], axis=2)
    # With B = T sigma and B B' = N, the inverse is T'T.
    mixing = _orthogonalise(rows, neurons)[:, :, neurons:]
    inverse = np.zeros((sets, patterns, patterns))
    for s in range(patterns):
        inverse += mixing[:, s, :, None] * mixing[:, s, None, :]
    return inverse


def _orthogonalise(rows: np.ndarray, neurons: int) -> np.ndarray:
    """Modified Gram-Schmidt in place, to rows of squared length N or 0.

    Only the first N columns are measured. Any others undergo the same operations.
    """
    for s in range(rows.shape[1]):
        row, later = rows[:, s], rows[:, s + 1 :]
        square = ordered_sum(row[:, :neurons] * row[:, :neurons])[:, None]
        is_new = square > _DEPENDENT * neurons
        square = np.where(is_new, square, np.inf)
        if is_new.any():
            along = ordered_sum(later[:, :, :neurons] * row[:, None, :neurons]) / square
            later -= along[:, :, None] * row[:, None]
        row *= np.sqrt(neurons / square)
    return rows


WEIGHT_RULES = {"hebbian": hebbian, "unipolar": unipolar, "projection": projection}
