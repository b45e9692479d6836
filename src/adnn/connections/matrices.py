"""A user's own matrix: checked, hashed, and carried to jobs and into result files."""

import hashlib
import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from adnn.connections import storage
from adnn.connections.forms import Dense, Sparse
from adnn.connections.matrix_files import check_size, read_weights
from adnn.connections.rules import WEIGHT_RULES
from adnn.errors import InputError, under_key
from adnn.patterns.reading import shown

_LARGEST = 1e12  # As for any parameter. A fit's squares then stay finite.

# Every matrix that is in use in this process, by its digest, so that each is held once.
_IN_USE: WeakValueDictionary[str, Dense | Sparse] = WeakValueDictionary()


@dataclass(frozen=True)
class Matrix:
    """Row i holds the inputs of neuron i. Two are equal if their names and values are."""

    name: str
    digest: str
    neurons: int
    links: int  # the entries that are not 0
    path: str  # as the user typed it; empty for an array
    held: Dense | Sparse | None = field(default=None, compare=False, repr=False)

    @property
    def weights(self) -> Dense | Sparse:
        return self.held or _IN_USE.get(self.digest) or _read_again(self)

    @property
    def values(self) -> Any:
        return self.weights.values

    def to_json(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in ("name", "digest", "neurons", "links", "path")}

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Matrix":
        """Reads nothing: the file is opened when its values are first needed."""
        return cls(**fields, held=_IN_USE.get(fields["digest"]))


def is_rule(value: Any) -> bool:
    return isinstance(value, str) and value in WEIGHT_RULES


def load_matrix(source: Any, neurons: int, name: str | None = None) -> Matrix:
    """The N by N matrix in a file, an array, a table or a SciPy sparse matrix."""
    if isinstance(source, Matrix):
        check_size((source.neurons, source.neurons), neurons)
        return source
    if not isinstance(source, str | os.PathLike):
        return _checked(source, neurons, name or "matrix", "")
    path = os.fsdecode(source)
    values = read_weights(path, neurons)
    with under_key(shown(path)):
        return _checked(values, neurons, name or shown(path), path)


@lru_cache(maxsize=1)
def _read_again(matrix: Matrix) -> Dense | Sparse:
    if not matrix.path:
        raise InputError(f"weights: the array '{matrix.name}' is not here; save it as a file")
    found = load_matrix(matrix.path, matrix.neurons)
    if found.digest != matrix.digest:
        raise InputError(f"weights: {matrix.path} has changed since this run began; run it again")
    return found.weights


def _checked(given: Any, neurons: int, name: str, path: str) -> Matrix:
    from scipy import sparse

    is_sparse = sparse.issparse(given)
    if not is_sparse:
        if np.ma.is_masked(given):
            raise InputError("some of its weights are masked; fill them with 0")
        try:
            given = np.asarray(given)
        except ValueError:
            raise InputError("its rows differ in length; give an N by N matrix") from None
    check_size(given.shape, neurons, given.nnz if is_sparse else None)
    if given.dtype.kind not in "biuf":
        what = "complex numbers" if given.dtype.kind == "c" else "text or other objects"
        raise InputError(f"it holds {what}; weights must be real numbers")
    if hasattr(given, "check_format"):  # SciPy trusts the indices when it converts a matrix.
        try:
            given.check_format()
        except ValueError as error:
            raise InputError(f"the sparse matrix is damaged ({error}); save it again") from None
    rows = sparse.csr_array(given.astype(np.float64))
    rows.sum_duplicates()
    rows.eliminate_zeros()
    if len(bad := np.flatnonzero(~(np.abs(rows.data) <= _LARGEST))):
        row = np.searchsorted(rows.indptr, bad[0], "right") - 1
        raise InputError(
            f"row {row}, column {rows.indices[bad[0]]} (counted from 0) is {rows.data[bad[0]]}; "
            f"give every weight a number within ±{_LARGEST:g}, and 0 for no link"
        )
    content = hashlib.sha256()
    for part, dtype in ((rows.indptr, "<i4"), (rows.indices, "<i4"), (rows.data, "<f8")):
        content.update(np.ascontiguousarray(part, dtype).data)
    digest = content.hexdigest()[:20]
    held = _IN_USE.setdefault(digest, storage.best_form(rows))
    return Matrix(name, digest, neurons, rows.nnz, path, held)


def to_variables(matrices: Iterable[Matrix]) -> dict[str, tuple[Any, ...]]:
    """Each matrix in compressed rows, as (dims, values, attrs) by a variable's name.

    Add them as coordinates: `where` and `concat` then leave them alone. Their names hold the
    digest, so that files with different matrices can be joined.
    """
    from scipy.sparse import csr_array

    variables: dict[str, tuple[Any, ...]] = {}
    for matrix in matrices:
        rows, stem = csr_array(matrix.values), f"matrix_{matrix.digest}"
        own = variables.get(f"{stem}_values", ((), (), {"matrix": ""}))[2]["matrix"]
        names = f"{own}\n{matrix.name}".lstrip("\n")  # Two files may hold the same matrix.
        for part, dim, values, text in (
            ("values", "link", rows.data, "weights that are not 0, row by row"),
            ("columns", "link", rows.indices, "column of each weight"),
            ("starts", "row", rows.indptr, "place of each row's first weight"),
        ):
            attrs = {"long_name": text, "matrix": names}
            variables[f"{stem}_{part}"] = (f"{stem}_{dim}",), values, attrs
    return variables


def from_variables(dataset: Any, name: str) -> Matrix:
    """The matrix that a Dataset carries for this value of `weights`."""
    stems = [
        str(key).removesuffix("_values")
        for key, variable in dataset.variables.items()
        if str(key).endswith("_values") and name in variable.attrs.get("matrix", "").split("\n")
    ]
    if len(stems) != 1:
        fault = "several different matrices" if stems else "no matrix"
        raise InputError(
            f"weights: this Dataset holds {fault} named '{name}'; take the record from its own file"
        )
    parts = [dataset[f"{stems[0]}_{part}"].values for part in ("values", "columns", "starts")]
    return _checked(storage.compressed(*parts), len(parts[2]) - 1, name, "")
