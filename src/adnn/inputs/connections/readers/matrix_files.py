"""Reading a matrix from a file. Its size is checked before its values, and nothing is unpickled."""

import csv
import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from adnn.base.errors import InputError
from adnn.inputs.connections import storage
from adnn.inputs.connections.readers import link_tables
from adnn.inputs.connections.readers.link_headers import END_NAMES, end_columns, find_link_header
from adnn.inputs.connections.readers.matrix_keys import MatrixFile
from adnn.inputs.connections.readers.matrix_market import read_matrix_market
from adnn.inputs.connections.readers.matrix_tables import Square, aligned, read_square
from adnn.inputs.reading.arrays import array_shapes, read_array
from adnn.inputs.reading.opening import ARRAYS, TEXT, read_text, reading
from adnn.inputs.reading.splitting import split_rows

_LISTS_OF_LINKS = (".edges", ".edgelist")
_WORD = re.compile(r"[^\W_]+")  # letters and digits: "pre_post" has two words
_SCIPY_ARRAYS = {"format", "shape", "data"}  # `scipy.sparse.save_npz` always writes these.
_FORMATS = "a .npy, .csv, .mtx or .mat file, or a SciPy sparse .npz"


class Found(NamedTuple):
    """What a file or a DataFrame holds."""

    values: Any  # an array or a SciPy sparse matrix
    nodes: Sequence[str] = ()  # their names, if they have any
    corner: str = ""  # the cell above the rows' names in a square table

    @property
    def says_from_to(self) -> bool:
        """Whether the corner cell states that the rows are the sources, as "from\\to" does."""
        return tuple(_WORD.findall(self.corner.casefold())) in END_NAMES

    @property
    def may_have_sources_as_rows(self) -> bool:
        """Whether the corner cell is a word such as "source", which may only be a heading."""
        return self.corner.strip().casefold() in [source for source, _ in END_NAMES]


def read_matrix(keys: MatrixFile, neurons: int | None) -> Found:
    path = Path(keys.file)
    with reading(path):
        path = path.expanduser()
        suffix = path.suffix.casefold()
        if keys.key is not None and suffix not in ARRAYS:
            raise InputError("key: only .npz and .mat files have named arrays; remove it")
        if suffix in (*TEXT, *_LISTS_OF_LINKS):
            return _from_text(read_text(path), keys, neurons, suffix in _LISTS_OF_LINKS)
        if suffix not in (*ARRAYS, ".mtx"):
            raise InputError(f"this kind of file is not read; save it as {_FORMATS}")
        if keys.keys_for_links:
            raise InputError(f"'{keys.keys_for_links[0]}' is for a list of links in text")
        if keys.missing:
            raise InputError("'missing' is for a table with named rows and columns; remove it")
        if suffix == ".mtx":
            return Found(read_matrix_market(path, neurons))
        if suffix == ".npz" and array_shapes(path).keys() >= _SCIPY_ARRAYS:
            return Found(_scipy_sparse(path, neurons))
        return Found(read_array(path, keys.key, storage.DENSE_NEURONS**2))


def read_frame(frame: Any, keys: MatrixFile, neurons: int | None) -> Found:
    """A pandas DataFrame, which is read as its CSV file would be."""
    ends = end_columns(frame.columns)
    # A square table may have nodes called pre and post, but then its rows are called so too.
    names_ends = ends is not None and not frame.columns[list(ends)].isin(frame.index).all()
    if names_ends or keys.keys_for_links:
        text = frame.to_csv(
            index=False, header=names_ends, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n"
        )
        return _from_text(text, keys, neurons, lists_links=False)
    values = frame.to_numpy()
    if values.dtype == object:  # as for pandas' own nullable types
        values = np.array(values.tolist())
    corner = "" if frame.index.name is None else str(frame.index.name)
    square = Square(values, list(map(str, frame.index)), list(map(str, frame.columns)), corner)
    return Found(*aligned(square, keys.missing == "zero"), corner)


def _from_text(text: str, keys: MatrixFile, neurons: int | None, lists_links: bool) -> Found:
    link_tables.refuse_networkx_data(text)
    rows = split_rows(text)
    header = find_link_header(rows, text)
    if header or keys.edges or lists_links:
        if keys.missing:
            raise InputError("'missing' is for a square table, but this lists links; remove it")
        return Found(*link_tables.read_links(header, rows, keys, neurons))
    if keys.keys_for_links:
        raise InputError(
            f"'{keys.keys_for_links[0]}' is for a list of links; add 'edges: true' for one"
        )
    return Found(*read_square(rows, keys.missing == "zero"))


def _scipy_sparse(path: Path, neurons: int | None) -> Any:
    from scipy.sparse import load_npz

    sizes = {name: math.prod(shape) for name, shape in array_shapes(path).items()}
    shape = tuple(read_array(path, "shape", most=8).tolist())
    storage.check_size(shape, neurons, links=max(sizes.values()))
    return load_npz(path)
