"""Single weights and products of any form of weights, in a fixed order of operations.

Low-rank weights have a matrix for each set of stored patterns. Here only the first set's is used.
"""

import numpy as np

from adnn.inputs.connections.exact import ordered_sum
from adnn.inputs.connections.forms import Dense, LowRank, OneMatrix


def entries(weights: OneMatrix, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """w[rows, columns], for indices that broadcast, without forming w."""
    if isinstance(weights, LowRank):
        basis = weights.basis[0]
        total = basis[0][rows] * basis[0][columns]
        for vector in basis[1:]:
            total += vector[rows] * vector[columns]
        total /= len(basis)
        if weights.self_coupling != 1:
            total[rows == columns] *= weights.self_coupling
        return total
    if isinstance(weights, Dense):
        return weights.values[rows, columns]
    rows, columns = np.broadcast_arrays(rows, columns)
    return np.reshape(weights.values[rows.ravel(), columns.ravel()], rows.shape)


def product(weights: OneMatrix, outputs: np.ndarray) -> np.ndarray:
    """w @ outputs, for outputs (neuron, sample)."""
    result = np.zeros_like(outputs)
    if isinstance(weights, LowRank):
        basis = weights.basis[0][:, :, None]
        for vector in basis:
            result += vector * ordered_sum(vector * outputs, 0)
        diagonal = ordered_sum(basis * basis, 0)
        return (result + (weights.self_coupling - 1) * diagonal * outputs) / len(basis)
    if isinstance(weights, Dense):
        return np.array([ordered_sum(row[:, None] * outputs, 0) for row in weights.values])
    matrix = weights.values
    for i in np.flatnonzero(np.diff(matrix.indptr)):
        row = slice(matrix.indptr[i], matrix.indptr[i + 1])
        result[i] = ordered_sum(matrix.data[row, None] * outputs[matrix.indices[row]], 0)
    return result
