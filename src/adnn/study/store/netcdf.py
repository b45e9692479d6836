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
    """A variable's attribute `coordinates`, by which the CF conventions link it to them."""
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
        yield {
            name: _create_variable(file, name, variable, skeleton)
            for name, variable in variables.items()
        }


def _create_variable(
    file: netCDF4.Dataset, name: str, variable: Variable, skeleton: xr.Dataset
) -> Any:
    dims, dtype, attrs = variable
    attrs = {"coordinates": _coordinates_of(skeleton, dims), **attrs}
    fill_value = attrs.pop("_FillValue", False)
    if dtype is np.bool_:  # netCDF has no such type, but xarray restores it from this attribute.
        dtype = np.int8
        attrs["dtype"] = "bool"
    shape = [skeleton.sizes[dim] for dim in dims]
    chunk_items = CHUNK_ITEMS
    if "time" in dims:  # An orbit is written alone, so it gets chunks of its own.
        chunk_items = min(CHUNK_ITEMS, shape[-2] * shape[-1])
    array = file.createVariable(
        name,
        np.dtype(dtype),
        dims,
        chunksizes=block_shape(shape, chunk_items),
        chunk_cache=CHUNK_CACHE,
        fill_value=fill_value,
        **_COMPRESSION,
    )
    array.setncatts(attrs)
    return array


def save(dataset: xr.Dataset, path: Path) -> None:
    """Write a Dataset that is in memory."""
    with _writing(path):
        _write(dataset.assign_attrs(file_attributes()), path)


def _write(dataset: xr.Dataset, path: Path) -> None:
    """Strings are stored as characters. With variable-length strings, plain xarray can crash."""
    encoding: dict[Hashable, dict[str, Any]] = {}
    for name, variable in dataset.variables.items():
        may_be_text = variable.dtype.kind in "UOT"  # fixed-width text, objects or StringDType
        if may_be_text and any(isinstance(v, str) for v in variable.values.flat):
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
            # A measure's values stay numbers, even if its `units` are those of a time.
            opened = xr.open_dataset(store, cache=False, decode_times=False, decode_timedelta=False)
    except (OSError, RuntimeError) as error:
        file.close()
        if (getattr(error, "errno", None) or 0) > 0:  # The library's own codes are negative.
            raise
        check_can_lock(file.path)
        cause = getattr(error, "strerror", error)
        raise InputError(f"{path} is damaged, or is no netCDF file ({cause})") from None
    version = opened.attrs.get("format_version")
    if not isinstance(version, Integral):
        file.close()
        raise InputError(f"{path} is not a result of adnn")
    if int(version) > FORMAT_VERSION:
        file.close()
        raise InputError(f"{path} needs a newer adnn; upgrade it")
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
