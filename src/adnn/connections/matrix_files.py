"""Reading a matrix from a file. Its size is checked before its values, and nothing is unpickled."""

import math
from pathlib import Path
from typing import Any

from adnn.connections import storage
from adnn.connections.rules import WEIGHT_RULES
from adnn.errors import InputError, suggest
from adnn.patterns.arrays import array_shapes, read_array
from adnn.patterns.matrices import read_matrix
from adnn.patterns.reading import ARRAYS, TEXT, reading, shown, sized

_FORMATS = "an N by N .npy, .csv, .mtx or .mat file, or a SciPy sparse .npz"


def check_size(shape: tuple[int, ...], neurons: int, links: int | None = None) -> None:
    """`links` is the number of entries of a sparse matrix, and None for a dense one."""
    if tuple(shape) != (neurons, neurons):
        raise InputError(
            f"it is {sized(shape) or 'no matrix'}, but the patterns have {neurons} pixels; "
            f"give a {neurons} x {neurons} matrix"
        )
    if links is None and neurons > storage.DENSE_NEURONS:
        raise InputError(
            f"a dense matrix of {neurons:,} neurons is over the limit of "
            f"{storage.DENSE_NEURONS:,}; give it as a SciPy sparse matrix"
        )
    if links is not None and links > storage.LINKS:
        raise InputError(f"{links:,} links are over the limit of {storage.LINKS:,}; keep fewer")


def read_weights(typed: str, neurons: int) -> Any:
    """An array or a SciPy sparse matrix. Every fault starts with the file's name."""
    path = _find(typed)
    suffix = path.suffix.casefold()
    with reading(path):
        if suffix == ".mtx":
            return _matrix_market(path, neurons)
        if suffix == ".npz" and {"format", "shape", "data"} <= array_shapes(path).keys():
            return _scipy_sparse(path, neurons)
        if suffix not in (*ARRAYS, *TEXT):
            raise InputError(f"this kind of file is not read; save it as {_FORMATS}")
        if suffix != ".mat":  # That may be sparse.
            check_size((neurons, neurons), neurons)
    return read_matrix(path, storage.DENSE_NEURONS**2)


def _find(typed: str) -> Path:
    try:
        path = Path(typed).expanduser()
        if path.is_file():
            return path
        if path.suffix or path.exists():
            raise InputError(f"{shown(typed)}: there is no such file; name {_FORMATS}")
    except InputError:
        raise
    except (OSError, RuntimeError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise InputError(f"{shown(typed):.200}: it cannot be opened ({cause})") from None
    raise InputError(f"unknown name '{shown(typed)}'; {suggest(typed, WEIGHT_RULES)}")


def _scipy_sparse(path: Path, neurons: int) -> Any:
    from scipy.sparse import load_npz

    sizes = {name: math.prod(shape) for name, shape in array_shapes(path).items()}
    shape = tuple(read_array(path, "shape", most=8).tolist())
    check_size(shape, neurons, max(sizes.values()))
    return load_npz(path)


def _matrix_market(path: Path, neurons: int) -> Any:
    from scipy.io import mminfo, mmread

    rows, columns, links, layout, *_ = mminfo(path)
    check_size((rows, columns), neurons, links if layout == "coordinate" else None)
    return mmread(path)
