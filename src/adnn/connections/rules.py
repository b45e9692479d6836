"""Weight rules. Each maps patterns (set, pattern, neuron) to a basis B with w = B'B / p."""

import numpy as np


def hebbian(stored: np.ndarray) -> np.ndarray:
    """The paper's eq. 15."""
    return 2.0 * stored - 1


def unipolar(stored: np.ndarray) -> np.ndarray:
    """The paper's eq. 10."""
    return stored.astype(np.float64)


def inverse_overlaps(stored: np.ndarray, power: float) -> np.ndarray:
    """A power of the pseudo-inverse of the patterns' overlap matrix."""
    sigma = hebbian(stored)
    values, vectors = np.linalg.eigh(sigma @ sigma.swapaxes(1, 2) / sigma.shape[2])
    independent = values > 1e-10 * values.max(axis=1, keepdims=True)
    inverse = independent / np.where(independent, values, 1) ** power
    return (vectors * inverse[:, None]) @ vectors.swapaxes(1, 2)


def projection(stored: np.ndarray) -> np.ndarray:
    """The pseudo-inverse rule, scaled to equal the Hebbian one on orthogonal patterns."""
    sigma, mixing = hebbian(stored), inverse_overlaps(stored, 0.5)
    basis = np.zeros_like(sigma)
    # Term by term, so that neurons with equal bits get exactly equal columns.
    for s in range(sigma.shape[1]):
        basis += mixing[:, :, s, None] * sigma[:, None, s]
    return basis


WEIGHT_RULES = {"hebbian": hebbian, "unipolar": unipolar, "projection": projection}
