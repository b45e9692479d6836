"""Which form a matrix takes, and how large it may be. docs/connections.md lists the limits."""

from typing import Any

import numpy as np

from adnn.connections.forms import Dense, Sparse

DENSE_NEURONS = 4096
LINKS = 2**25
TREE_NEURONS = 128 * 128  # Also for fitted weights. Finding the tree takes N² steps.
_DENSE_SHARE = 0.3  # With more of its entries in use, a matrix is multiplied faster as dense.


def is_dense(links: int, neurons: int) -> bool:
    return neurons <= DENSE_NEURONS and links > _DENSE_SHARE * neurons**2


def compressed(values: np.ndarray, columns: np.ndarray, starts: np.ndarray) -> Any:
    """A square CSR matrix of these arrays, with the index type that the engine takes."""
    from scipy.sparse import csr_array  # Planning a study without a matrix needs no SciPy.

    neurons = len(starts) - 1
    indices = columns.astype(np.int32, copy=False), starts.astype(np.int32, copy=False)
    return csr_array((values, *indices), shape=(neurons, neurons))


def best_form(matrix: Any) -> Dense | Sparse:
    """The faster form for a CSR matrix, which may be changed in place.

    It follows from the values alone, so equal matrices give equal bits however they were saved.
    """
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    if is_dense(matrix.nnz, matrix.shape[0]):
        return Dense(matrix.toarray())
    return Sparse(compressed(matrix.data, matrix.indices, matrix.indptr))
