"""Reading a matrix from a file. Its size is checked before its values, and nothing is unpickled."""

import math
import re
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, ConfigDict, Field

from adnn.connections import storage
from adnn.connections.matrix_tables import Links, is_link_header, read_links, read_square
from adnn.errors import InputError
from adnn.keys import Strict
from adnn.paths import shareable
from adnn.reading.arrays import array_shapes, read_array
from adnn.reading.files import ARRAYS, TEXT, path_as_text, read_text, reading, shown
from adnn.reading.tables import counts_up, split_rows

_LISTS_OF_LINKS = (".edges", ".edgelist")
_MARKET_NUMBER = r"[+-]?(\d+(\.\d*)?|\.\d+)(E[+-]?\d+)?"
_FORMATS = "a .npy, .csv, .mtx or .mat file, or a SciPy sparse .npz"


class MatrixFile(Strict):
    """A file of weights, and how to read it."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    file: Annotated[str, BeforeValidator(path_as_text)] = Field(description="The path of the file")
    key: str | None = Field(default=None, description="The array, in a file that has several")
    transpose: bool = Field(default=False, description="The file's rows are the sources")
    edges: bool = Field(
        default=False, description="The file lists links: source, target and an optional weight"
    )
    directed: bool = Field(
        default=True,
        description="If false, each listed link has its reverse too. A self-loop is not doubled, "
        "and a pair that is listed both ways is refused",
    )
    first: int = Field(default=0, ge=0, le=1, description="The id of neuron 0 in a list of links")

    @property
    def label(self) -> str:
        """The matrix's name along the axis `weights`, such as "brain.mat:CIJ transposed"."""
        file = shareable(self.file)
        words = [shown(file if self.key is None else f"{file}:{self.key}")]
        if self.transpose:
            words.append("transposed")
        if not self.directed:
            words.append("undirected")
        if self.first:
            words.append("from 1")
        return " ".join(words)


def read_matrix(source: MatrixFile, neurons: int | None) -> tuple[Any, list[str]]:
    """An array or a SciPy sparse matrix, and its nodes' names if the file has them."""
    path = Path(source.file)
    with reading(path):
        path = path.expanduser()
        suffix = path.suffix.casefold()
        if source.key is not None and suffix not in ARRAYS:
            raise InputError("key: only .npz and .mat files have named arrays; remove it")
        if suffix in (*TEXT, *_LISTS_OF_LINKS):
            return _from_text(read_text(path), source, neurons)
        if suffix not in (*ARRAYS, ".mtx"):
            raise InputError(f"this kind of file is not read; save it as {_FORMATS}")
        if source.edges or source.first or not source.directed:
            raise InputError("'edges', 'directed' and 'first' are for a list of links in text")
        if suffix == ".mtx":
            return _matrix_market(path, neurons), []
        if suffix == ".npz" and {"format", "shape", "data"} <= array_shapes(path).keys():
            return _scipy_sparse(path, neurons), []
        return read_array(path, source.key, storage.DENSE_NEURONS**2), []


def _from_text(text: str, source: MatrixFile, neurons: int | None) -> tuple[Any, list[str]]:
    rows = split_rows(text)
    indexed = rows[0].cells[0] == "" and counts_up([row.cells[0] for row in rows[1:20]])
    if indexed and is_link_header(rows[0].cells[1:]):  # pandas and R number the links.
        rows = [row._replace(joined=row.joined.partition("\0")[2]) for row in rows]
    header = next((row for row in rows[:20] if is_link_header(row.cells)), None)
    commented_header = is_link_header(re.findall(r"\w+", text[:100]))  # as NumPy writes it
    if header or commented_header or source.edges:
        links = [row for row in rows if not header or row.line > header.line]
        return read_links(header, links, neurons, source.first, source.directed)
    if source.first or not source.directed:
        raise InputError(
            "'directed' and 'first' are for a list of links; add 'edges: true' for one"
        )
    return read_square(rows)


def _scipy_sparse(path: Path, neurons: int | None) -> Any:
    from scipy.sparse import load_npz

    sizes = {name: math.prod(shape) for name, shape in array_shapes(path).items()}
    shape = tuple(read_array(path, "shape", most=8).tolist())
    storage.check_size(shape, neurons, max(sizes.values()))
    return load_npz(path)


def _matrix_market(path: Path, neurons: int | None) -> Any:
    """SciPy reads only the header here, since it takes a faulty entry for another number."""
    from scipy.io import mminfo

    size, columns, count, layout, field, symmetry = mminfo(path)
    storage.check_size((size, columns), neurons, count if layout == "coordinate" else None)
    if field == "complex":
        raise InputError("it holds complex numbers; weights must be real numbers")
    text = path.read_text("latin-1").upper().replace("D", "E")  # Fortran writes 1.5D-03.
    lines = [line.partition("%")[0] for line in text.split("\n")]
    places = np.flatnonzero([bool(line.strip()) for line in lines])[1:]  # The first is the size.
    sign = -1 if symmetry == "skew-symmetric" else 1
    if layout == "array":  # Column by column, and of a symmetric matrix the lower triangle.
        cells = np.triu_indices(size, -size if symmetry == "general" else int(sign < 0))
        count = len(cells[0])
    if len(places) != count:
        last = f"line {places[-1] + 1}" if len(places) else "its header"
        raise InputError(
            f"it ends at {last} with {len(places):,} entries, but should have {count:,}"
        )
    width = 1 if layout == "array" else 2 if field == "pattern" else 3
    entries = _market_entries(lines, places.tolist(), width)
    if layout == "array":
        links = Links(cells[1], cells[0], entries[:, 0], places + 1)
    else:
        weights = entries[:, 2] if width == 3 else np.ones(count)
        links = Links(entries[:, 0], entries[:, 1], weights, places + 1).counted_from(1, size)
    if symmetry != "general":
        links = links.mirrored(f"keep one triangle, or write 'general' for '{symmetry}'", sign)
    return links.matrix(size)


def _market_entries(lines: list[str], places: list[int], width: int) -> np.ndarray:
    entry = re.compile(r"\s+".join([_MARKET_NUMBER] * width))
    for place in (place for place in places if not entry.fullmatch(lines[place].strip())):
        raise InputError(
            f"line {place + 1} is no entry; write {width} number{'s' * (width > 1)} there, with "
            "a point for decimals"
        )
    return np.loadtxt([lines[place] for place in places]).reshape(-1, width)
