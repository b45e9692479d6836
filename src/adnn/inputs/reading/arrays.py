"""Arrays in .npy, .npz and .mat files. Sizes are checked first, and nothing is unpickled."""

import math
import zipfile
from pathlib import Path
from typing import IO, Any

import numpy as np

from adnn.base.errors import InputError, suggest
from adnn.inputs.reading.opening import FILE_BYTES, FILE_VALUES, check_values, sized

REAL_KINDS = "biuf"  # NumPy's codes for truth values, signed and unsigned integers, and floats


def array_shapes(path: Path) -> dict[str, tuple[int, ...]]:
    """The names and shapes of the arrays in an .npz or .mat file, without loading them."""
    if path.suffix.casefold() == ".mat":
        from scipy.io import whosmat

        try:
            return {name: shape for name, shape, _ in whosmat(path)}
        except NotImplementedError:
            raise InputError("it is in MATLAB's format 7.3; save it with the option -v7") from None
    shapes = {}
    with zipfile.ZipFile(path) as archive:
        for member in archive.namelist():
            if member.endswith(".npy"):
                with archive.open(member) as stream:
                    shapes[member.removesuffix(".npy")], _ = _header(stream)
    return shapes


def read_array(path: Path, key: str | None = None, most: int = FILE_VALUES) -> Any:
    """The array of that name, or else the file's only one that is more than a vector.

    It may have `most` values. A .mat file may give a SciPy sparse matrix, or a cell array as an
    array of objects.
    """
    suffix = path.suffix.casefold()
    if suffix == ".npy":
        if key is not None:
            raise InputError(f"an .npy file has one array, and none named '{key}'")
        with path.open("rb") as stream:
            return _load_npy(stream, path.stat().st_size, most)
    shapes = array_shapes(path)
    key = _only_array(shapes) if key is None else key
    if key not in shapes:
        raise InputError(f"it has no array '{key}'; {suggest(key, shapes)}")
    if suffix == ".npz":
        with zipfile.ZipFile(path) as archive, archive.open(f"{key}.npy") as member:
            return _load_npy(member, archive.getinfo(f"{key}.npy").file_size, most)
    from scipy.io import loadmat, whosmat

    # A sparse matrix takes no room for its zeros, and the header calls one of truth values logical.
    may_be_sparse = any(
        name == key and shape == shapes[key] and kind in ("sparse", "logical")
        for name, shape, kind in whosmat(path)
    )
    if not may_be_sparse:
        check_values(shapes[key], most)
    return loadmat(path, variable_names=[key])[key]


def _only_array(shapes: dict[str, tuple[int, ...]]) -> str:
    if not shapes:
        raise InputError("it holds no array; save it again")
    grids = [name for name, shape in shapes.items() if sum(size > 1 for size in shape) > 1]
    candidates = grids or list(shapes)
    if len(candidates) > 1:
        listed = ", ".join(f"{name} ({sized(shapes[name])})" for name in candidates[:8])
        raise InputError(
            f"it holds the arrays {listed}; name one, as in {{file: ..., key: {candidates[0]}}}"
        )
    return candidates[0]


def _header(stream: IO[bytes]) -> tuple[tuple[int, ...], np.dtype]:
    if np.lib.format.read_magic(stream) == (1, 0):
        shape, _, dtype = np.lib.format.read_array_header_1_0(stream)
    else:
        shape, _, dtype = np.lib.format.read_array_header_2_0(stream)
    return shape, dtype


def _load_npy(stream: IO[bytes], size: int, most: int) -> np.ndarray:
    shape, dtype = _header(stream)
    if dtype.hasobject:
        raise InputError(
            "it holds Python objects, which are never unpickled; save plain numbers or strings"
        )
    if math.prod(shape) * dtype.itemsize > size:
        raise InputError(
            f"its header claims {sized(shape)} values, more than it holds; save it again"
        )
    check_values(shape, most)
    if size > 2 * FILE_BYTES:
        raise InputError(f"it unpacks to {size >> 20:,} MiB; split it")
    stream.seek(0)
    return np.lib.format.read_array(stream, allow_pickle=False)


def as_numbers(array: Any) -> np.ndarray:
    """A dense array of real numbers. The cells of a MATLAB cell array are stacked."""
    if hasattr(array, "toarray"):
        check_values(array.shape)
        array = array.toarray()
    check_values(array.shape)
    if array.dtype == object and array.size:
        if len({np.shape(cell) for cell in array.flat}) > 1:
            raise InputError("its cells differ in size; save each pattern in a file of its own")
        array = np.stack(list(array.flat))
    if array.dtype.kind not in REAL_KINDS:
        raise InputError(f"it holds {array.dtype.name[:20]} values; save an array of real numbers")
    return array
