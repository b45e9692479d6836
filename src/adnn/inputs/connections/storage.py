"""What a matrix may hold, and which form it takes. docs/connections.md lists the limits."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from adnn.base import limits
from adnn.base.errors import InputError, under_key
from adnn.inputs.connections.forms import Dense, Several, Sparse
from adnn.inputs.reading.arrays import REAL_KINDS
from adnn.inputs.reading.opening import sized

DENSE_NEURONS = 4096
LINKS = 2**25
TREE_NEURONS = 128 * 128  # Also for fitted weights. Finding the tree takes N² steps.
_DENSE_SHARE = 0.3  # With more of its entries in use, a matrix is multiplied faster as dense.
_LARGEST = 1e12  # As for any parameter. A fit's squares then stay finite.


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


def _check_part(shape: tuple[int, ...], links: int | None) -> None:
    """As `check_size`, for one of several matrices, which may have any shape."""
    if len(shape) != 2 or 0 in shape:
        raise InputError(f"it is {sized(shape) or 'no matrix'}; give a matrix of rows and columns")
    limits.refuse_past(max(shape), limits.NEURONS, "rows or columns", "use fewer")
    if links is None:
        fix = "give it as a SciPy sparse matrix"
        limits.refuse_past(math.prod(shape), DENSE_NEURONS**2, "entries of a dense matrix", fix)
    limits.refuse_past(links or 0, LINKS, "links", "keep fewer")


def is_dense(links: int, entries: int) -> bool:
    return entries <= DENSE_NEURONS**2 and links > _DENSE_SHARE * entries


def compressed(values: np.ndarray, columns: np.ndarray, starts: np.ndarray, width: int = 0) -> Any:
    """A matrix in compressed sparse rows (CSR), with the index type that the engine takes.

    Row i has the `values` and `columns` from `starts[i]` up to `starts[i + 1]`. Without a
    `width` the matrix is square.
    """
    from scipy.sparse import csr_array  # Planning a study without a matrix needs no SciPy.

    rows = len(starts) - 1
    indices = columns.astype(np.int32, copy=False), starts.astype(np.int32, copy=False)
    return csr_array((values, *indices), shape=(rows, width or rows))


def as_compressed(values: Any) -> Any:
    """A dense or CSR matrix as CSR. SciPy's own conversion takes four times as long."""
    if not isinstance(values, np.ndarray):
        return values
    kept = values != 0
    columns = np.broadcast_to(np.arange(len(values), dtype=np.int32), values.shape)
    starts = np.append(0, np.cumsum(kept.sum(axis=1)))
    return compressed(values[kept], columns[kept], starts)


def best_form(matrix: Any) -> Dense | Sparse:
    """The faster form for a CSR matrix, which may be changed in place.

    It follows from the values alone, so equal matrices give equal bits however they were saved.
    """
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    if is_dense(matrix.nnz, math.prod(matrix.shape)):
        return Dense(matrix.toarray())
    return Sparse(compressed(matrix.data, matrix.indices, matrix.indptr, matrix.shape[1]))


def as_several(matrices: Mapping[Any, Any]) -> Several:
    """As `as_weights`, for a dict of matrices of any shapes."""
    if not matrices or not all(isinstance(key, str) for key in matrices):
        raise InputError("name each matrix by text, as in {'ei': matrix}")
    parts = {}
    for key, values in matrices.items():
        with under_key(key):
            parts[key] = as_weights(values, None, square=False)
    return Several(parts)


def as_weights(values: Any, neurons: int | None, square: bool = True) -> Dense | Sparse:
    """A checked copy of an array or a SciPy sparse matrix, in the form that multiplies faster.

    It must hold finite real numbers. A `square` one must have `neurons` rows, unless that is None.
    """
    from scipy import sparse

    is_sparse = sparse.issparse(values)
    if not is_sparse:
        if np.ma.is_masked(values):
            raise InputError("some of its weights are masked; fill them with 0")
        try:
            values = np.asarray(values)
        except ValueError:
            raise InputError("its rows differ in length; give an N by N matrix") from None
    links = values.nnz if is_sparse else None
    if square:
        check_size(values.shape, neurons, links)
    else:
        _check_part(values.shape, links)
    if values.dtype.kind not in REAL_KINDS:
        what = "complex numbers" if values.dtype.kind == "c" else "text or other objects"
        raise InputError(f"it holds {what}; weights must be real numbers")
    if hasattr(values, "check_format"):  # SciPy trusts the indices when it converts a matrix.
        try:
            values.check_format()
        except ValueError as error:
            raise InputError(f"the sparse matrix is damaged ({error}); save it again") from None

    weights: Dense | Sparse
    if not is_sparse and is_dense(int(np.count_nonzero(values)), values.size):
        # Adding zero makes a copy without -0.0, which a sparse file of the same matrix lacks too.
        weights = Dense(np.add(values, 0.0, dtype=np.float64, order="C"))
    else:
        weights = best_form(sparse.csr_array(values.astype(np.float64)))
    _check_magnitudes(weights)
    return weights


def _check_magnitudes(weights: Dense | Sparse) -> None:
    from scipy.sparse import coo_array

    numbers = weights.values if isinstance(weights, Dense) else weights.values.data
    if numbers.min(initial=0) >= -_LARGEST and numbers.max(initial=0) <= _LARGEST:
        return
    entries = coo_array(weights.values)
    bad = np.argmin(np.abs(entries.data) <= _LARGEST)  # the first that is too large, or NaN
    raise InputError(
        f"row {entries.row[bad]}, column {entries.col[bad]} (counted from 0) is "
        f"{entries.data[bad]}; give every weight a number within ±{_LARGEST:g}, and 0 for no link"
    )
