"""Writing and opening result files."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

import netCDF4
import numpy as np
import xarray as xr

from adnn.errors import InputError
from adnn.store.schema import FORMAT_VERSION, Variable, file_attributes
from adnn.study.grid import block_shape

CHUNK_ITEMS = 2**18
_COMPRESSION: dict[str, Any] = {"zlib": True, "complevel": 1, "shuffle": True}
_CHUNK_CACHE = 8 * 2**20  # Per variable. The library's default adds up to most of a gigabyte.


@contextmanager
def new_file(
    path: Path, skeleton: xr.Dataset, variables: dict[str, Variable]
) -> Iterator[dict[str, Any]]:
    """Create a file whose variables are then filled region by region."""
    skeleton.to_netcdf(path, engine="netcdf4")
    with netCDF4.Dataset(path, "a") as file:
        arrays = {}
        for name, (dims, dtype, attrs) in variables.items():
            shape = [skeleton.sizes[dim] for dim in dims]
            # An orbit is written alone, so it gets chunks of its own.
            items = min(CHUNK_ITEMS, shape[-2] * shape[-1]) if "time" in dims else CHUNK_ITEMS
            arrays[name] = file.createVariable(
                name,
                np.dtype(np.int8 if dtype is np.bool_ else dtype),
                dims,
                chunksizes=block_shape(shape, items),
                chunk_cache=_CHUNK_CACHE,
                fill_value=False,
                **_COMPRESSION,
            )
            # xarray reads the `dtype` attribute back as the type.
            arrays[name].setncatts(attrs | ({"dtype": "bool"} if dtype is np.bool_ else {}))
        yield arrays


def save(dataset: xr.Dataset, path: Path) -> None:
    """Write a Dataset that is in memory."""
    numeric = [name for name, array in dataset.items() if array.ndim and array.dtype.kind in "biuf"]
    dataset = dataset.drop_encoding().assign_attrs(file_attributes())
    dataset.to_netcdf(path, engine="netcdf4", encoding=dict.fromkeys(numeric, _COMPRESSION))


def open_results(path: str | PathLike[str]) -> xr.Dataset:
    """Open a result file lazily. It is `xarray.open_dataset` with a check of the format version."""
    netCDF4.set_chunk_cache(_CHUNK_CACHE)
    dataset = xr.open_dataset(path, engine="netcdf4", cache=False)
    version = dataset.attrs.get("format_version")
    if version is None or version > FORMAT_VERSION:
        dataset.close()
        fault = "is not a result of adnn" if version is None else "needs a newer adnn; upgrade it"
        raise InputError(f"{path} {fault}")
    return dataset
