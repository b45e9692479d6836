"""Reading a matrix from a file. Its size is checked before its values, and nothing is unpickled."""

import math
import zipfile
from pathlib import Path
from typing import IO, Any

import numpy as np

from adnn.connections import storage
from adnn.connections.rules import WEIGHT_RULES
from adnn.errors import InputError, suggest

_FORMATS = "an N by N .npy, .csv, .mtx or .mat file, or a SciPy sparse .npz"


def check_size(shape: tuple[int, ...], neurons: int, links: int | None = None) -> None:
    """`links` is the number of entries of a sparse matrix, and None for a dense one."""
    if tuple(shape) != (neurons, neurons):
        size = " by ".join(map(str, shape)) if len(shape) > 1 else f"of shape {tuple(shape)}"
        raise InputError(
            f"the matrix is {size}, but the patterns have {neurons} pixels; "
            f"give a {neurons} by {neurons} matrix"
        )
    if links is None and neurons > storage.DENSE_NEURONS:
        raise InputError(
            f"a dense matrix of {neurons:,} neurons is over the limit of "
            f"{storage.DENSE_NEURONS:,}; give it as a SciPy sparse matrix"
        )
    if links is not None and links > storage.LINKS:
        raise InputError(f"{links:,} links are over the limit of {storage.LINKS:,}; keep fewer")


def read_matrix(typed: str, neurons: int) -> Any:
    """An array or a SciPy sparse matrix."""
    try:
        path = Path(typed).expanduser()
        if not path.is_file():
            if path.suffix or path.exists():
                raise InputError(f"there is no such file; name {_FORMATS}")
            raise InputError(f"this is neither a rule nor a file; {suggest(typed, WEIGHT_RULES)}")
    except (OSError, RuntimeError) as error:
        raise InputError(f"cannot be opened ({getattr(error, 'strerror', error)})") from None
    suffix = path.suffix.lower()
    if suffix not in _READERS:
        raise InputError(f"this kind of file is not read; save it as {_FORMATS}")
    try:
        return _READERS[suffix](path, neurons)
    except InputError:
        raise
    except Exception as error:  # The libraries raise a dozen kinds for a damaged file.
        reason = " ".join(str(error).split())[:80]
        raise InputError(f"cannot be read as {suffix} ({reason}); save it again") from None


def _header(file: IO[bytes]) -> tuple[int, ...]:
    """The shape that an .npy file claims."""
    formats = np.lib.format
    first = formats.read_magic(file) == (1, 0)
    shape, _, dtype = (formats.read_array_header_1_0 if first else formats.read_array_header_2_0)(
        file
    )
    if dtype.hasobject:
        raise InputError(
            "it holds Python objects, and would have to be unpickled; save an array of numbers "
            "with numpy.save, or a sparse matrix with scipy.sparse.save_npz"
        )
    return shape


def _npy(path: Path, neurons: int) -> Any:
    with path.open("rb") as file:
        check_size(_header(file), neurons)
    return np.load(path, allow_pickle=False)


def _npz(path: Path, neurons: int) -> Any:
    from scipy.sparse import load_npz

    shapes = {}
    with zipfile.ZipFile(path) as archive:
        for member in archive.namelist():
            with archive.open(member) as file:
                shapes[member.removesuffix(".npy")] = _header(file)
    with np.load(path, allow_pickle=False) as arrays:
        if not {"format", "shape", "data"} <= shapes.keys():
            name = _only_matrix(shapes, neurons)
            check_size(shapes[name], neurons)
            return arrays[name]
        check_size(tuple(arrays["shape"].tolist()), neurons, max(map(math.prod, shapes.values())))
    matrix = load_npz(path)
    if hasattr(matrix, "check_format"):  # Converting a matrix with bad indices would crash.
        matrix.check_format()
    return matrix


def _mat(path: Path, neurons: int) -> Any:
    from scipy.io import loadmat, whosmat

    try:
        listed = whosmat(path)
    except NotImplementedError:
        raise InputError("MATLAB's format 7.3 is not read; save it with the option -v7") from None
    name = _only_matrix({name: shape for name, shape, _ in listed}, neurons)
    _, shape, kind = next(entry for entry in listed if entry[0] == name)
    check_size(shape, neurons, 0 if kind == "sparse" else None)
    return loadmat(path, variable_names=[name])[name]


def _only_matrix(shapes: dict[str, tuple[int, ...]], neurons: int) -> str:
    fitting = [name for name, shape in shapes.items() if shape == (neurons, neurons)]
    if len(fitting) > 1:
        raise InputError(f"it holds the matrices {', '.join(fitting[:5])}; save only one of them")
    if not fitting and len(shapes) != 1:
        raise InputError(f"none of its {len(shapes)} arrays is {neurons} by {neurons}")
    return (fitting or list(shapes))[0]


def _mtx(path: Path, neurons: int) -> Any:
    from scipy.io import mminfo, mmread

    rows, columns, links, layout, *_ = mminfo(path)
    check_size((rows, columns), neurons, links if layout == "coordinate" else None)
    return mmread(path)


def _text(path: Path, neurons: int) -> Any:
    check_size((neurons, neurons), neurons)
    return np.loadtxt(path, delimiter=",", ndmin=2)


_READERS = {".npy": _npy, ".npz": _npz, ".mat": _mat, ".mtx": _mtx}
_READERS |= dict.fromkeys((".csv", ".tsv", ".txt", ".dat"), _text)
