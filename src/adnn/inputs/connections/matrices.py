"""A user's own matrix: checked, hashed, and carried to jobs and into result files."""

import hashlib
import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import count
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from adnn.base.errors import InputError, suggest, under_key
from adnn.base.parsing import expand, is_listed, parse
from adnn.base.paths import ELSEWHERE
from adnn.inputs.connections import storage
from adnn.inputs.connections.forms import Dense, Sparse
from adnn.inputs.connections.readers.matrix_files import Found, read_frame, read_matrix
from adnn.inputs.connections.readers.matrix_keys import MatrixFile
from adnn.inputs.connections.weight_rules import WEIGHT_RULES
from adnn.inputs.reading.opening import shown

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
    source: MatrixFile | None  # None for an array
    nodes: tuple[str, ...] = field(default=(), repr=False)  # the neurons' names, if they have any
    held: Dense | Sparse | None = field(default=None, compare=False, repr=False)
    remark: str = field(default="", compare=False, repr=False)  # on how it was read

    @property
    def weights(self) -> Dense | Sparse:
        return self.held or _IN_USE.get(self.digest) or _read_again(self)

    @property
    def values(self) -> Any:
        return self.weights.values

    def to_json(self, nodes: bool = True) -> dict[str, Any]:
        """Without `nodes` it is short, and still holds all that a simulation needs."""
        fields = {key: getattr(self, key) for key in ("name", "digest", "neurons", "links")}
        source = self.source and self.source.model_dump(exclude_defaults=True)
        described = {"nodes": list(self.nodes), "remark": self.remark} if nodes else {"nodes": []}
        return fields | {"source": source} | described

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Matrix":
        """Reads nothing: the file is opened when its values are first needed."""
        source = fields["source"] and MatrixFile(**fields["source"])
        fields = fields | {"source": source, "nodes": tuple(fields["nodes"])}
        return cls(**fields, held=_IN_USE.get(fields["digest"]))


def is_rule(value: Any) -> bool:
    return isinstance(value, str) and value in WEIGHT_RULES


def read_weights_key(given: Any, neurons: int | None) -> tuple[str | list[str], dict[str, Matrix]]:
    """The labels of a study's `weights`, and the matrices among them by their labels.

    `given` is a rule's name, "connect", a file, the keys of a `MatrixFile` or an array, and gives
    one label. A list of those gives a list of labels. If `neurons` is None, the matrices set the
    size, and must agree on it.
    """
    if hasattr(given, "__array__") and np.ndim(given) in (1, 3):
        given = list(given)
    several = isinstance(given, list | tuple) and not _is_list_of_rows(given)
    array_names = (f"matrix{number}" if several else "matrix" for number in count(1))
    matrices: dict[str, Matrix] = {}

    def label(source: Any) -> str:
        if isinstance(source, str) and (is_rule(source) or source == "connect"):
            return str(source)
        in_memory = _is_in_memory(source.get("file", "") if _has_keys(source) else source)
        matrix = load_matrix(source, neurons, next(array_names) if in_memory else None)
        # Files of one name in several folders outside the study's have the same label.
        shared, numbers = matrix.name, count(2)
        while shared.startswith(ELSEWHERE) and matrices.get(matrix.name, matrix) != matrix:
            matrix = replace(matrix, name=f"{shared} ({next(numbers)})")
        matrices[matrix.name] = matrix
        return matrix.name

    labels = expand(given, label) if several else label(given)
    if len(sizes := {matrix.neurons: name for name, matrix in matrices.items()}) > 1:
        found = " but ".join(f"{name} has {size:,}" for size, name in list(sizes.items())[:2])
        raise InputError(f"{found} neurons; give matrices of one size, or make a study of each")
    return labels, matrices


def _is_list_of_rows(given: list[Any] | tuple[Any, ...]) -> bool:
    """A list of lists of numbers is one matrix, and a list of anything else is an axis."""
    return bool(given) and all(
        is_listed(row) and np.ndim(np.asarray(row, object)) == 1 for row in given
    )


def load_matrix(source: Any, neurons: int | None, name: str | None = None) -> Matrix:
    """The matrix in a file, an array, a DataFrame or a SciPy sparse matrix.

    Any of them may also stand under `file` in a mapping, beside the other keys of a `MatrixFile`.
    """
    if isinstance(source, Matrix):
        storage.check_size((source.neurons, source.neurons), neurons, source.links)
        return source
    if isinstance(source, str) and "." not in source:
        hint = suggest(source, WEIGHT_RULES)
        raise InputError(f"unknown name '{source}'; {hint}{', or a file' * ('?' not in hint)}")
    given = dict(source) if _has_keys(source) else {"file": source}
    if not _is_in_memory(given.get("file", "")):
        keys = parse(MatrixFile, given)
        found = read_matrix(keys, neurons)
        with under_key(shown(keys.file)):
            return replace(_as_matrix(found, keys, neurons, name or keys.label), source=keys)
    data, keys = given["file"], parse(MatrixFile, given | {"file": ""})
    if hasattr(data, "columns"):
        found = read_frame(data, keys, neurons)
    elif others := given.keys() - {"file", "transpose"}:
        raise InputError(f"'{min(others)}' is for a file or a DataFrame; remove it")
    else:
        found = Found(data)
    return _as_matrix(found, keys, neurons, name or "matrix")


def _has_keys(source: Any) -> bool:
    return isinstance(source, Mapping) and not hasattr(source, "shape")  # SciPy's DOK is a dict.


def _is_in_memory(source: Any) -> bool:
    """Whether it is no path. A missing one is left for the check of the keys to name."""
    return not isinstance(source, str | os.PathLike | None)


def _as_matrix(found: Found, keys: MatrixFile, neurons: int | None, name: str) -> Matrix:
    weights = as_weights(found.values, neurons)
    if found.says_from_to if keys.transpose is None else keys.transpose:
        weights = as_weights(weights.values.T, neurons)
    matrix = _hashed(weights, name, found.nodes)
    if found.may_have_sources_as_rows and keys.transpose is None:
        remark = (
            f"{name} has the corner cell '{found.corner:.40}', but each row is read as a neuron's "
            "inputs. If its rows are the sources, write {file: ..., transpose: true}."
        )
        return replace(matrix, remark=remark)
    return matrix


@lru_cache(maxsize=1)
def _read_again(matrix: Matrix) -> Dense | Sparse:
    if matrix.source is None:
        raise InputError(f"weights: the array '{matrix.name}' is not here; save it as a file")
    found = load_matrix(matrix.source.model_dump(exclude_none=True), matrix.neurons)
    if found.digest != matrix.digest:
        raise InputError(
            f"weights: {matrix.source.file} has changed since this run began; run it again"
        )
    return found.weights


def as_weights(values: Any, neurons: int | None) -> Dense | Sparse:
    """A checked copy of an array or a SciPy sparse matrix, in the form that multiplies faster.

    It must be square, of `neurons` rows unless that is None, and hold finite real numbers.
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
    storage.check_size(values.shape, neurons, values.nnz if is_sparse else None)
    if values.dtype.kind not in "biuf":
        what = "complex numbers" if values.dtype.kind == "c" else "text or other objects"
        raise InputError(f"it holds {what}; weights must be real numbers")
    if hasattr(values, "check_format"):  # SciPy trusts the indices when it converts a matrix.
        try:
            values.check_format()
        except ValueError as error:
            raise InputError(f"the sparse matrix is damaged ({error}); save it again") from None

    weights: Dense | Sparse
    if is_sparse:
        weights = storage.best_form(sparse.csr_array(values.astype(np.float64)))
    elif storage.is_dense(int(np.count_nonzero(values)), len(values)):
        # Adding zero makes a copy without -0.0, which a sparse file of the same matrix lacks too.
        weights = Dense(np.add(values, 0.0, dtype=np.float64, order="C"))
    else:
        weights = storage.best_form(sparse.csr_array(values.astype(np.float64)))
    _check_magnitudes(weights)
    return weights


def _check_magnitudes(weights: Dense | Sparse) -> None:
    from scipy.sparse import coo_array

    numbers = weights.values if isinstance(weights, Dense) else weights.values.data
    if numbers.min(initial=0) >= -_LARGEST and numbers.max(initial=0) <= _LARGEST:
        return
    entries = coo_array(weights.values)
    bad = np.argmin(np.abs(entries.data) <= _LARGEST)
    raise InputError(
        f"row {entries.row[bad]}, column {entries.col[bad]} (counted from 0) is "
        f"{entries.data[bad]}; give every weight a number within ±{_LARGEST:g}, and 0 for no link"
    )


def _hashed(weights: Dense | Sparse, name: str, nodes: Iterable[str]) -> Matrix:
    rows, content = storage.as_compressed(weights.values), hashlib.sha256()
    for part, dtype in ((rows.indptr, "<i4"), (rows.indices, "<i4"), (rows.data, "<f8")):
        content.update(np.ascontiguousarray(part, dtype).data)
    digest = content.hexdigest()[:20]
    held = _IN_USE.setdefault(digest, weights)
    return Matrix(name, digest, rows.shape[0], rows.nnz, None, tuple(nodes), held)


def to_variables(matrices: Iterable[Matrix]) -> dict[str, tuple[Any, ...]]:
    """Each matrix in compressed rows, and its nodes' names, as (dims, values, attrs) by name.

    Add them as coordinates: `where` and `concat` then leave them alone. Their names hold a hash of
    their content, so that files with different matrices can be joined.
    """
    variables: dict[str, tuple[Any, ...]] = {}

    def add(matrix: Matrix, name: str, dim: str, values: Any, long_name: str) -> None:
        # Two files may hold the same matrix, and then share its variables.
        others = [variables[name][2]["matrix"]] if name in variables else []
        attrs = {"long_name": long_name, "matrix": "\n".join([*others, matrix.name])}
        variables[name] = (dim,), values, attrs

    for matrix in matrices:
        rows, stem = storage.as_compressed(matrix.values), f"matrix_{matrix.digest}"
        for part, dim, values, long_name in (
            ("values", "link", rows.data, "weights that are not 0, row by row"),
            ("columns", "link", rows.indices, "column of each weight"),
            ("starts", "row", rows.indptr, "place of each row's first weight"),
        ):
            add(matrix, f"{stem}_{part}", f"{stem}_{dim}", values, long_name)
        if matrix.nodes:  # Equal weights can come with different names.
            content = json.dumps([matrix.digest, matrix.nodes]).encode()
            stem = f"matrix_{hashlib.sha256(content).hexdigest()[:20]}"
            names = np.array(matrix.nodes, object)
            add(matrix, f"{stem}_nodes", f"{stem}_node", names, "name of each neuron")
    return variables


def from_variables(dataset: Any, name: str) -> Matrix:
    """The matrix that a Dataset carries for this value of `weights`."""
    own = [
        str(key)
        for key, variable in dataset.variables.items()
        if name in variable.attrs.get("matrix", "").split("\n")
    ]
    stems = [key.removesuffix("_values") for key in own if key.endswith("_values")]
    if len(stems) != 1:
        fault = "several different matrices" if stems else "no matrix"
        raise InputError(
            f"weights: this Dataset holds {fault} named '{name}'; take the record from its own file"
        )
    parts = [dataset[f"{stems[0]}_{part}"].values for part in ("values", "columns", "starts")]
    nodes: list[str] = next(
        (dataset[key].values.tolist() for key in own if key.endswith("_nodes")), []
    )
    return _hashed(as_weights(storage.compressed(*parts), None), name, nodes)
