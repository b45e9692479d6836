"""Reading a Dataset that dask holds in the same way as one that `open_results` has opened.

Tables, figures and replay cut a small part out of a Dataset, and then treat it as NumPy's arrays.
Dask's arrays refuse some of that, such as `item` and indexing by another array of dask's.
"""

from collections.abc import Hashable
from typing import Any

import numpy as np
import xarray as xr
from xarray.backends import BackendArray
from xarray.core import indexing


class _ComputedOnDemand(BackendArray):
    """A chunked array in the role of a file, through xarray's interface for backends."""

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
    dataset = with_computed_coordinates(dataset)
    if chunked := _chunked(dataset):
        return dataset.assign({name: _on_demand(values) for name, values in chunked.items()})
    return dataset


def with_computed_coordinates(dataset: xr.Dataset) -> xr.Dataset:
    """The same Dataset, in which dask holds no coordinate. They are small, and often read."""
    chunked = {name: values for name, values in _chunked(dataset).items() if name in dataset.coords}
    if chunked:
        return dataset.assign_coords(xr.Dataset(coords=chunked).compute().variables)
    return dataset


def _chunked(dataset: xr.Dataset) -> dict[Hashable, xr.Variable]:
    return {name: values for name, values in dataset.variables.items() if values.chunks is not None}


def _on_demand(variable: xr.Variable) -> xr.Variable:
    values = indexing.LazilyIndexedArray(_ComputedOnDemand(variable.data))
    return xr.Variable(variable.dims, values, variable.attrs, variable.encoding)
