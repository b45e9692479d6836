"""Writing and opening result files."""

import os
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from xarray.backends import NetCDF4DataStore

from adnn.base.disk import try_writing
from adnn.base.errors import InputError
from adnn.base.regions import block_shape
from adnn.study.store.handles import CHUNK_CACHE, ResultFile, check_can_lock, netCDF4
from adnn.study.store.locks import ADNN_LOCK, LIBRARY_LOCK
from adnn.study.store.migrations import upgrade
from adnn.study.store.schema import FORMAT_VERSION, Variable, file_attributes

CHUNK_ITEMS = 2**18
_COMPRESSION: dict[str, Any] = {"zlib": True, "complevel": 1, "shuffle": True}


def _coordinates_of(skeleton: xr.Dataset, dims: tuple[str, ...]) -> str:
    """CF readers link a coordinate to a variable only through this attribute of the variable."""
    return " ".join(
        str(name)
        for name, coordinate in skeleton.coords.items()
        if name not in skeleton.dims and set(coordinate.dims) <= set(dims)
    )


@contextmanager
def new_file(
    path: Path, skeleton: xr.Dataset, variables: dict[str, Variable]
) -> Iterator[dict[str, Any]]:
    """Create a file whose variables are then filled region by region."""
    with _writing(path):
        _write(skeleton, path)
    with _writing(path), netCDF4.Dataset(path, "a") as file:
        arrays = {}
        for name, (dims, dtype, attrs) in variables.items():
            shape = [skeleton.sizes[dim] for dim in dims]
            # An orbit is written alone, so it gets chunks of its own.
            items = min(CHUNK_ITEMS, shape[-2] * shape[-1]) if "time" in dims else CHUNK_ITEMS
            attrs = {"coordinates": _coordinates_of(skeleton, dims), **attrs}
            arrays[name] = file.createVariable(
                name,
                np.dtype(np.int8 if dtype is np.bool_ else dtype),
                dims,
                chunksizes=block_shape(shape, items),
                chunk_cache=CHUNK_CACHE,
                fill_value=attrs.pop("_FillValue", False),
                **_COMPRESSION,
            )
            # xarray reads the `dtype` attribute back as the type.
            arrays[name].setncatts(attrs | ({"dtype": "bool"} if dtype is np.bool_ else {}))
        yield arrays


def save(dataset: xr.Dataset, path: Path) -> None:
    """Write a Dataset that is in memory."""
    with _writing(path):
        _write(dataset.assign_attrs(file_attributes()), path)


def _write(dataset: xr.Dataset, path: Path) -> None:
    """Strings are stored as characters. With variable-length strings, plain xarray can crash."""
    encoding: dict[Hashable, dict[str, Any]] = {}
    for name, variable in dataset.variables.items():
        if variable.dtype.kind in "UOT" and any(isinstance(v, str) for v in variable.values.flat):
            encoding[name] = {"dtype": "S1", **_COMPRESSION}
        elif variable.ndim and name in dataset.data_vars:
            encoding[name] = _COMPRESSION
    dataset.drop_encoding().to_netcdf(path, engine="netcdf4", encoding=encoding)


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    """HDF5 says only "HDF error", so a failed write is repeated plainly to learn its cause."""
    try:
        with ADNN_LOCK:
            yield
    except (OSError, RuntimeError):
        try:
            try_writing(path.parent, CHUNK_CACHE, path.stat().st_size if path.exists() else 0)
        except OSError as error:
            raise OSError(error.errno, error.strerror, os.fspath(path)) from None
        check_can_lock(path)
        raise


def open_results(path: str | os.PathLike[str]) -> xr.Dataset:
    """Open a result file of any format version, in today's layout. No code in it is run.

    Values are read when they are first needed, and always from the file that was opened. If the
    workflow has replaced that file since and it can no longer be read, an InputError says so.
    Call `.load()` to keep a small file in memory. Any thread may open, read and close results.

    Args:
        path: A netCDF file that adnn wrote, or a slice of one that you saved.

    Returns:
        The Dataset, which can be used in a `with` statement.

    Examples:
        >>> adnn.sweep("adachi", k_r=[0.8, 0.9]).to_netcdf("runs.nc")
        >>> with adnn.open_results("runs.nc") as runs:
        ...     exponents = runs.lyapunov.sel(k_r=0.9).load()
    """
    file = ResultFile(Path(path).expanduser().absolute())
    try:
        with LIBRARY_LOCK:
            store = NetCDF4DataStore(file, mode="r", lock=LIBRARY_LOCK)
            opened = xr.open_dataset(store, cache=False)
    except (OSError, RuntimeError) as error:
        file.close()
        if (getattr(error, "errno", None) or 0) > 0:  # The library's own codes are negative.
            raise
        check_can_lock(file.path)
        cause = getattr(error, "strerror", error)
        raise InputError(f"{path} is damaged, or is no netCDF file ({cause})") from None
    version = opened.attrs.get("format_version")
    if not isinstance(version, Integral) or int(version) > FORMAT_VERSION:
        file.close()
        newer = isinstance(version, Integral)
        fault = "needs a newer adnn; upgrade it" if newer else "is not a result of adnn"
        raise InputError(f"{path} {fault}")
    dataset = upgrade(_with_numpy_strings(opened))
    # The encoding holds this file's longest string, and would cut a joined Dataset's on saving.
    # `drop_encoding` would read the whole file under xarray 2025.7.
    for variable in dataset.variables.values():
        variable.encoding = {}
    dataset.encoding = {"source": str(file.path)}
    dataset.set_close(file.close)
    return dataset


def _with_numpy_strings(dataset: xr.Dataset) -> xr.Dataset:
    """xarray decodes characters as Python objects, but a sweep in memory has NumPy's strings."""
    strings = {
        name: xr.Variable(variable.dims, variable.values.astype(str), variable.attrs)
        for name, variable in dataset.variables.items()
        if "_Encoding" in variable.encoding
    }
    coords = {name: strings.pop(name) for name in dataset.coords if name in strings}
    return dataset.assign_coords(coords).assign(strings)
