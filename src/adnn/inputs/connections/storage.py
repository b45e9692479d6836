"""Which form a matrix takes, and how large it may be. docs/connections.md lists the limits."""

from typing import Any

import numpy as np

from adnn.base import limits
from adnn.base.errors import InputError
from adnn.inputs.connections.forms import Dense, Sparse
from adnn.inputs.reading.opening import sized

DENSE_NEURONS = 4096
LINKS = 2**25
TREE_NEURONS = 128 * 128  # Also for fitted weights. Finding the tree takes N² steps.
_DENSE_SHARE = 0.3  # With more of its entries in use, a matrix is multiplied faster as dense.


def check_size(shape: tuple[int, ...], neurons: int | None, links: int | None = None) -> None:
    """Refuse a matrix of the wrong shape, or one that is too large.

    `neurons` is None if any size will do. `links` counts the entries of a sparse matrix, and is
    None for a dense one.
    """
    found = sized(shape) or "no matrix"
    if neurons is not None and tuple(shape) != (neurons, neurons):
        raise InputError(
            f"it is {found}, but the network has {neurons} neurons; give a {neurons} x {neurons} "
            "matrix"
        )
    if len(shape) != 2 or shape[0] != shape[1] or shape[0] == 0:
        raise InputError(f"it is {found}; give a square matrix, with a row and a column per neuron")
    if shape[0] > limits.NEURONS:
        raise InputError(
            f"{shape[0]:,} neurons are over the limit of {limits.NEURONS:,}; use fewer"
        )
    if links is None and shape[0] > DENSE_NEURONS:
        raise InputError(
            f"a dense matrix of {shape[0]:,} neurons is over the limit of {DENSE_NEURONS:,}; give "
            "it as a SciPy sparse matrix"
        )
    if links is not None and links > LINKS:
        raise InputError(f"{links:,} links are over the limit of {LINKS:,}; keep fewer")


def is_dense(links: int, neurons: int) -> bool:
    return neurons <= DENSE_NEURONS and links > _DENSE_SHARE * neurons**2


def compressed(values: np.ndarray, columns: np.ndarray, starts: np.ndarray) -> Any:
    """A square CSR matrix of these arrays, with the index type that the engine takes."""
    from scipy.sparse import csr_array  # Planning a study without a matrix needs no SciPy.

    neurons = len(starts) - 1
    indices = columns.astype(np.int32, copy=False), starts.astype(np.int32, copy=False)
    return csr_array((values, *indices), shape=(neurons, neurons))


def as_compressed(values: Any) -> Any:
    """A dense or CSR matrix as CSR. SciPy's own conversion takes four times as long."""
    if not isinstance(values, np.ndarray):
        return values
    kept = values != 0
    columns = np.broadcast_to(np.arange(len(values), dtype=np.int32), values.shape)
    return compressed(values[kept], columns[kept], np.append(0, np.cumsum(kept.sum(axis=1))))


def best_form(matrix: Any) -> Dense | Sparse:
    """The faster form for a CSR matrix, which may be changed in place.

    It follows from the values alone, so equal matrices give equal bits however they were saved.
    """
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    if is_dense(matrix.nnz, matrix.shape[0]):
        return Dense(matrix.toarray())
    return Sparse(compressed(matrix.data, matrix.indices, matrix.indptr))
