"""Matrix Market files. SciPy reads only their header, since it takes 0,75 for another number.

In the layout "coordinate", each line has a row and a column, counted from 1, and a weight. If the
field is "pattern", it has no weight. In the layout "array", each line has only a weight.
"""

import re
from pathlib import Path
from typing import Any

import numpy as np

from adnn.base.errors import InputError
from adnn.inputs.connections import storage
from adnn.inputs.connections.readers.links import Links

_NUMBER = r"[+-]?(\d+(\.\d*)?|\.\d+)(E[+-]?\d+)?"  # such as 2, -2., .5 or 1.5E-03


def read_matrix_market(path: Path, neurons: int | None) -> Any:
    """The file's matrix, as a SciPy sparse one."""
    from scipy.io import mminfo

    size, columns, count, layout, field, symmetry = mminfo(path)
    storage.check_size((size, columns), neurons, count if layout == "coordinate" else None)
    if field == "complex":
        raise InputError("it holds complex numbers; weights must be real numbers")
    if layout == "array":
        targets, sources = _listed_cells(size, symmetry)
        entries, lines = _read_entries(path, len(targets), width=1)
        links = Links(targets, sources, entries[:, 0], lines)
    else:
        has_weights = field != "pattern"
        entries, lines = _read_entries(path, count, width=3 if has_weights else 2)
        targets, sources = entries[:, :2].T
        weights = entries[:, 2] if has_weights else np.ones(count)
        links = Links(targets, sources, weights, lines).counted_from(1, size)
    if symmetry != "general":
        sign = -1 if symmetry == "skew-symmetric" else 1
        links = links.mirrored(f"keep one triangle, or write 'general' for '{symmetry}'", sign)
    return links.matrix(size)


def _listed_cells(size: int, symmetry: str) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns of the weights in the layout "array", which goes column by column."""
    if symmetry == "general":
        first_diagonal = -size  # all cells
    elif symmetry == "skew-symmetric":
        first_diagonal = 1  # the lower triangle, without the diagonal
    else:
        first_diagonal = 0  # the lower triangle
    # An upper triangle row by row is, transposed, a lower one column by column.
    columns, rows = np.triu_indices(size, first_diagonal)
    return rows, columns


def _read_entries(path: Path, count: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    """The `count` entries of `width` numbers each, and the number of each one's line."""
    text = path.read_text("latin-1").upper().replace("D", "E")  # Fortran writes 1.5D-03.
    lines = [line.partition("%")[0] for line in text.split("\n")]
    filled = np.flatnonzero([bool(line.strip()) for line in lines])
    places = filled[1:].tolist()  # The first line that is no comment gives the size.
    if len(places) != count:
        last = f"line {places[-1] + 1}" if places else "its header"
        raise InputError(
            f"it ends at {last} with {len(places):,} entries, but should have {count:,}"
        )
    entry = re.compile(r"\s+".join([_NUMBER] * width))  # so many numbers, parted by white space
    for place in places:
        if not entry.fullmatch(lines[place].strip()):
            numbers = "1 number" if width == 1 else f"{width} numbers"
            raise InputError(
                f"line {place + 1} is no entry; write {numbers} there, with a point for decimals"
            )
    entries = np.loadtxt([lines[place] for place in places]).reshape(-1, width)
    return entries, filled[1:] + 1
