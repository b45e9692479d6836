"""Reading a Dataset that dask holds in the same way as one that `open_results` has opened.

Tables, figures and replay cut a small part out of a Dataset, and then treat it as NumPy's arrays.
Dask's arrays refuse some of that, such as `item` and indexing by another array of dask's.
"""

from typing import Any

import numpy as np
import xarray as xr
from xarray.backends import BackendArray
from xarray.core import indexing


class _ComputedOnDemand(BackendArray):
    """A chunked array in the role of a file, as in xarray's guide "How to add a new backend"."""

    def __init__(self, chunked: Any) -> None:
        self.chunked = chunked
        self.shape, self.dtype = chunked.shape, chunked.dtype

    def __getitem__(self, key: indexing.ExplicitIndexer) -> np.ndarray:
        # Dask passes plain slices on to the file. For a list of indices it reads whole chunks.
        return indexing.explicit_indexing_adapter(
            key, self.shape, indexing.IndexingSupport.BASIC, self._compute
        )

    def _compute(self, slices: tuple[Any, ...]) -> np.ndarray:
        return np.asarray(self.chunked[slices])


def unchunked(dataset: xr.Dataset) -> xr.Dataset:
    """The same Dataset, with its coordinates in memory and its variables computed slice by slice.

    A Dataset without chunks is returned as it is.
    """
    chunked = [name for name, values in dataset.variables.items() if values.chunks is not None]
    if not chunked:
        return dataset
    coordinates = {name: dataset.variables[name] for name in chunked if name in dataset.coords}
    variables = {
        name: _on_demand(dataset.variables[name]) for name in chunked if name in dataset.data_vars
    }
    # Each call to dask has a cost, so the coordinates are computed together.
    computed = xr.Dataset(coords=coordinates).compute()
    return dataset.assign_coords(computed.variables).assign(variables)


def _on_demand(variable: xr.Variable) -> xr.Variable:
    values = indexing.LazilyIndexedArray(_ComputedOnDemand(variable.data))
    return xr.Variable(variable.dims, values, variable.attrs, variable.encoding)
