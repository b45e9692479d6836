"""Cutting runs into blocks of grid points, so that a table's memory does not grow with its grid."""

import math
from collections.abc import Collection, Iterator, Sequence

import numpy as np
import xarray as xr

from adnn.analysis.checking import REPLICATES, grid_dims
from adnn.analysis.metadata import has_patterns
from adnn.base.regions import regions

BLOCK_ITEMS = 2**21  # about how many numbers are read at once
_BLOCK_POINTS = 2**14  # the most grid points in a block, since each becomes a wide row of a table
_SCALARS_PER_RUN = 4  # such as its regime and its exponent


def stimulus_dim(runs: xr.Dataset) -> str:
    """Without patterns it is a name that the runs lack, and so is read as a dimension of size 1."""
    return "stimulus" if has_patterns(runs) else "_no_stimulus"


def run_dims(runs: xr.Dataset) -> list[str]:
    return [*grid_dims(runs), stimulus_dim(runs), "trial"]


def count_along(dataset: xr.Dataset, dims: Collection[str]) -> int:
    """The number of entries over these dimensions. One that the Dataset lacks has the size 1."""
    return math.prod(dataset.sizes.get(dim, 1) for dim in dims)


def numbered(dataset: xr.Dataset, dims: Sequence[str]) -> xr.Variable:
    """The entries over these dimensions, counted from 0 in C order."""
    shape = [dataset.sizes[dim] for dim in dims]
    return xr.Variable(dims, np.arange(math.prod(shape)).reshape(shape))


def broadcast(values: xr.Variable, dataset: xr.Dataset, dims: Sequence[str]) -> np.ndarray:
    """A read-only view of the values over all of `dims`, in that order."""
    return values.compute().set_dims({dim: dataset.sizes.get(dim, 1) for dim in dims}).values


def split(dataset: xr.Dataset, dims: Sequence[str], items: int) -> Iterator[xr.Dataset]:
    """Lazy parts with at most that many entries over `dims`, in C order."""
    for region in regions([dataset.sizes[dim] for dim in dims], max(1, items)):
        yield dataset.isel(dict(zip(dims, region, strict=True)))


def runs_at_once(runs: xr.Dataset, width: int | None) -> int:
    """How many runs may be read together.

    `width` is how many numbers a table reads of one run along its own dimensions. By default that
    is one for each stored pattern.
    """
    width = width or runs.sizes.get("pattern", 1)
    return max(1, BLOCK_ITEMS // (_SCALARS_PER_RUN + width))


def point_blocks(
    runs: xr.Dataset, whole: Collection[str] = (), width: int | None = None
) -> Iterator[xr.Dataset]:
    """Lazy parts of the grid, in C order, that are never cut along the dimensions `whole`."""
    runs_per_point = count_along(runs, [stimulus_dim(runs), *REPLICATES])
    points = min(_BLOCK_POINTS, runs_at_once(runs, width) // runs_per_point)
    cut_along = [dim for dim in grid_dims(runs) if dim not in whole]
    return split(runs, cut_along, points // count_along(runs, whole))
