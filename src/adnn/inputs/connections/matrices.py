"""A user's own matrix: loaded, hashed, and carried to jobs and into result files."""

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

from adnn.base.errors import InputError, closest, suggest, under_key
from adnn.base.parsing import expand, is_listed, parse
from adnn.base.paths import ELSEWHERE
from adnn.inputs.connections import storage
from adnn.inputs.connections.forms import Dense, Sparse
from adnn.inputs.connections.readers.matrix_files import Found, read_frame, read_matrix
from adnn.inputs.connections.readers.matrix_keys import MatrixFile
from adnn.inputs.connections.storage import as_weights
from adnn.inputs.connections.weight_rules import WEIGHT_RULES
from adnn.inputs.reading.opening import shown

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
    # The values, unless they are yet to be found by the digest or read from the file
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
        fields: dict[str, Any] = {
            "name": self.name,
            "digest": self.digest,
            "neurons": self.neurons,
            "links": self.links,
            "source": self.source and self.source.model_dump(exclude_defaults=True),
            "nodes": [],
        }
        if nodes:
            fields["nodes"] = list(self.nodes)
            fields["remark"] = self.remark
        return fields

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
    if hasattr(given, "__array__") and np.ndim(given) in (1, 3):  # names, or a stack of matrices
        given = list(given)
    several = isinstance(given, list | tuple) and not _is_list_of_rows(given)
    array_names = (f"matrix{number}" if several else "matrix" for number in count(1))
    matrices: dict[str, Matrix] = {}

    def label(source: Any) -> str:
        if isinstance(source, str) and (is_rule(source) or source == "connect"):
            return str(source)
        in_memory = _is_in_memory(source.get("file", "") if _has_keys(source) else source)
        matrix = load_matrix(source, neurons, next(array_names) if in_memory else None)
        if matrix.name.startswith(ELSEWHERE):
            matrix = _named_apart(matrix, matrices)
        matrices[matrix.name] = matrix
        return matrix.name

    labels = expand(given, label) if several else label(given)
    sizes = {matrix.neurons: name for name, matrix in matrices.items()}
    if len(sizes) > 1:
        found = " but ".join(f"{name} has {size:,}" for size, name in list(sizes.items())[:2])
        raise InputError(f"{found} neurons; give matrices of one size, or make a study of each")
    return labels, matrices


def _named_apart(matrix: Matrix, others: dict[str, Matrix]) -> Matrix:
    """Files of one name in several folders outside the study's get "(2)", "(3)" and so on."""
    shared_name = matrix.name
    number = 2
    while matrix.name in others and others[matrix.name] != matrix:
        matrix = replace(matrix, name=f"{shared_name} ({number})")
        number += 1
    return matrix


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
        if not closest(source, WEIGHT_RULES):  # The hint then lists all the rules.
            hint += ", or a file"
        raise InputError(f"unknown name '{source}'; {hint}")
    given = dict(source) if _has_keys(source) else {"file": source}
    if not _is_in_memory(given.get("file", "")):
        keys = parse(MatrixFile, given)
        found = read_matrix(keys, neurons)
        with under_key(shown(keys.file)):
            return replace(_as_matrix(found, keys, neurons, name or keys.label), source=keys)
    data = given["file"]
    keys = parse(MatrixFile, given | {"file": ""})
    if hasattr(data, "columns"):  # a DataFrame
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
    rows_are_sources = found.says_from_to if keys.transpose is None else keys.transpose
    if rows_are_sources:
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


def _hashed(weights: Dense | Sparse, name: str, nodes: Iterable[str]) -> Matrix:
    """The digest is that of the compressed rows, so it does not depend on the matrix's form."""
    rows = storage.as_compressed(weights.values)
    content = hashlib.sha256()
    for part, dtype in ((rows.indptr, "<i4"), (rows.indices, "<i4"), (rows.data, "<f8")):
        content.update(np.ascontiguousarray(part, dtype).data)
    digest = content.hexdigest()[:20]
    held = _IN_USE.setdefault(digest, weights)
    return Matrix(
        name, digest, rows.shape[0], links=rows.nnz, source=None, nodes=tuple(nodes), held=held
    )


def to_variables(matrices: Iterable[Matrix]) -> dict[str, tuple[Any, ...]]:
    """Each matrix in compressed rows, and its nodes' names, as (dims, values, attrs) by name.

    Add them as coordinates: `where` and `concat` then leave them alone. Their names hold a hash of
    their content, so that files with different matrices can be joined.
    """
    variables: dict[str, tuple[Any, ...]] = {}
    owners: dict[str, list[str]] = {}

    def add(matrix: Matrix, name: str, dim: str, values: Any, long_name: str) -> None:
        # Two files may hold the same matrix, and then share its variables.
        owners.setdefault(name, []).append(matrix.name)
        attrs = {"long_name": long_name, "matrix": "\n".join(owners[name])}
        variables[name] = (dim,), values, attrs

    for matrix in matrices:
        rows = storage.as_compressed(matrix.values)
        stem = f"matrix_{matrix.digest}"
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
    node_keys = [key for key in own if key.endswith("_nodes")]
    nodes = dataset[node_keys[0]].values.tolist() if node_keys else []
    return _hashed(as_weights(storage.compressed(*parts), None), name, nodes)
