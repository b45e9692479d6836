"""The forms in which the engine takes weights. Row i holds the inputs of neuron i."""

from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class LowRank:
    """w = B'B / rank, with its diagonal multiplied by `self_coupling`."""

    basis: np.ndarray  # (set, rank, neuron) float64: one B for each set of stored patterns
    self_coupling: float = 1.0

    def matrix(self, stored_index: int = 0) -> np.ndarray:
        basis = self.basis[stored_index]
        matrix = basis.T @ basis / len(basis)
        matrix[np.diag_indices_from(matrix)] *= self.self_coupling
        return matrix


@dataclass(frozen=True, eq=False)
class Dense:
    """One matrix for all runs of a batch."""

    values: np.ndarray  # (row, column) float64

    def matrix(self, stored_index: int = 0) -> np.ndarray:
        return self.values


@dataclass(frozen=True, eq=False)
class Sparse:
    """One matrix for all runs of a batch, in compressed rows with sorted columns."""

    values: Any  # scipy.sparse.csr_array of float64, with int32 indices

    def matrix(self, stored_index: int = 0) -> Any:
        return self.values


@dataclass(frozen=True, eq=False)
class Several:
    """Matrices of any shapes, by the keys under which a model's `connect` returns them."""

    parts: dict[str, Dense | Sparse]


OneMatrix = LowRank | Dense | Sparse
Weights = OneMatrix | Several


def scaled_matrix(weights: Weights, scale: float = 1.0, stored_index: int = 0) -> Any:
    """What a plain method sees as net.weights. It is a copy, since the method may change it."""
    if isinstance(weights, Several):
        return {key: scale * part.matrix() for key, part in weights.parts.items()}
    return scale * weights.matrix(stored_index)
