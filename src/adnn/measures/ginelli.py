"""The compiled loops of Ginelli's method, which covariant_vectors.py drives.

A *frame* is (copy, vector, component): a few orthonormal vectors, in copies that began differently.
A *factor* is (copy, vector, vector): the upper triangular R of a step, with J Q(t) = Q(t + 1) R.
"""

import math

import numpy as np

from adnn.engine.jit import helper, kernel


@helper
def _dot(one: np.ndarray, other: np.ndarray) -> float:
    total = 0.0
    for k in range(len(one)):
        total += one[k] * other[k]
    return total


@helper
def _normalise(vector: np.ndarray) -> float:
    """Scale it to the length 1, and return the length that it had."""
    length = math.sqrt(_dot(vector, vector))
    for k in range(len(vector)):
        vector[k] /= length
    return length


@helper
def _gram_schmidt(frame: np.ndarray, factor: np.ndarray) -> None:
    for copy in range(len(frame)):
        vectors = frame[copy]
        for j in range(len(vectors)):
            for _ in range(2):  # One pass leaves nearly parallel vectors far from orthogonal.
                for i in range(j):
                    overlap = _dot(vectors[i], vectors[j])
                    factor[copy, i, j] += overlap
                    for k in range(vectors.shape[1]):
                        vectors[j, k] -= overlap * vectors[i, k]
            factor[copy, j, j] = _normalise(vectors[j])


@kernel
def orthonormalise(frame: np.ndarray, factor: np.ndarray) -> None:
    """Turn the images of a frame into the next frame, and fill a factor of zeros."""
    _gram_schmidt(frame, factor)


@kernel
def go_forward(jacobians: np.ndarray, frames: np.ndarray, factors: np.ndarray) -> None:
    """From frames[0], fill a further frame and a factor of zeros for each Jacobian."""
    _, copies, count, size = frames.shape
    for t in range(len(jacobians)):
        for copy in range(copies):
            for j in range(count):
                for k in range(size):
                    frames[t + 1, copy, j, k] = _dot(jacobians[t, k], frames[t, copy, j])
        _gram_schmidt(frames[t + 1], factors[t])


@kernel
def go_backward(
    factors: np.ndarray, coefficients: np.ndarray, frames: np.ndarray, growth: np.ndarray
) -> None:
    """Turn each frame that has a factor into the covariant vectors, and fill in their growth.

    `coefficients[copy, j]` give vector j in the frame, from its first j + 1 vectors. They begin as
    those of the last frame, and have the length 1.
    """
    _, copies, count, size = frames.shape
    for t in range(len(factors) - 1, -1, -1):
        for copy in range(copies):
            factor, frame = factors[t, copy], frames[t, copy]
            for j in range(count - 1, -1, -1):  # Vector j overwrites what only later ones needed.
                own = coefficients[copy, j]
                for i in range(j, -1, -1):  # Solve R c(t) = c(t + 1).
                    for later in range(i + 1, j + 1):
                        own[i] -= factor[i, later] * own[later]
                    own[i] /= factor[i, i]
                growth[t, copy, j] = -math.log(_normalise(own))
                for k in range(size):
                    entry = 0.0
                    for i in range(j + 1):
                        entry += own[i] * frame[i, k]
                    frame[j, k] = entry
