"""Reading checked runs in pieces of bounded size, with each distinct run counted once.

Tables take a block of grid points at a time, and read each block as `Piece`s of plain arrays.
"""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from adnn.analysis.checking import REPLICATES, WINDOW, grid_dims, require, restored
from adnn.analysis.metadata import all_axes, has_patterns
from adnn.base import streams
from adnn.base.errors import InputError
from adnn.base.regions import regions

BLOCK_ITEMS = 2**21
_BLOCK_POINTS = 2**14


def stimulus_dim(runs: xr.Dataset) -> str:
    """Without patterns it names no dimension of the runs, and is read as one of size 1."""
    return "stimulus" if has_patterns(runs) else "_no_stimulus"


def run_dims(runs: xr.Dataset) -> list[str]:
    return [*grid_dims(runs), stimulus_dim(runs), "trial"]


def split(dataset: xr.Dataset, dims: Sequence[str], items: int) -> Iterator[xr.Dataset]:
    """Lazy parts with at most that many entries over `dims`, in C order."""
    for region in regions([dataset.sizes[dim] for dim in dims], max(1, items)):
        yield dataset.isel(dict(zip(dims, region, strict=True)))


def _runs_per_piece(runs: xr.Dataset, width: int | None) -> int:
    return max(1, BLOCK_ITEMS // (4 + (width or runs.sizes.get("pattern", 1))))


def point_blocks(
    runs: xr.Dataset, whole: Collection[str] = (), width: int | None = None
) -> Iterator[xr.Dataset]:
    """Lazy parts of the grid, never cut along `whole`. A run is read as `width` numbers."""
    along_whole = math.prod(runs.sizes.get(dim, 1) for dim in whole)
    per_point = math.prod(runs.sizes.get(dim, 1) for dim in (stimulus_dim(runs), *REPLICATES))
    points = min(_BLOCK_POINTS, _runs_per_piece(runs, width) // per_point) // along_whole
    return split(runs, [dim for dim in grid_dims(runs) if dim not in whole], points)


def spread(values: xr.Variable, dataset: xr.Dataset, dims: Sequence[str]) -> np.ndarray:
    """A read-only view of the values over all of `dims`, in that order."""
    return values.compute().set_dims({dim: dataset.sizes.get(dim, 1) for dim in dims}).values


def identities(runs: xr.Dataset, name: str) -> xr.Variable:
    """Ids that are equal only for one trial that is there twice, or for trials that draw nothing.

    The stored ones are also equal where two trials have drawn the same cue by chance. Counting
    such trials once would give rare cues the weight of common ones.
    """
    ids = runs[name].variable.compute()
    if "drawn_cue" not in runs or "trial" not in runs.coords:
        return ids
    seed, trial = (runs[label].variable.to_base_variable().fillna(0) for label in REPLICATES)
    salt = sum(
        (seed == value)
        * trial.copy(
            data=streams.as_ids(streams.trial_keys(int(value), trial.values.ravel())).reshape(
                trial.shape
            )
        )
        for value in np.unique(seed)
    )
    return (ids + (runs["drawn_cue"].variable == 1) * salt) % 2**52


def first_present(ids: np.ndarray, present: np.ndarray) -> np.ndarray:
    """Along the last axis, which entries are the first present one with their id."""
    # An id that was broadcast along an axis needs sorting only once.
    ids = ids[tuple(slice(None) if stride else slice(1) for stride in ids.strides[:-1])]
    order = np.argsort(ids, axis=-1, kind="stable")
    begins = np.diff(np.take_along_axis(ids, order, -1), prepend=np.nan) != 0
    if not present.all():
        order = np.broadcast_to(order, present.shape)
        here = np.take_along_axis(present, order, -1)
        seen = np.cumsum(here, axis=-1)
        begins = here & (seen - np.maximum.accumulate((seen - here) * begins, axis=-1) == 1)
    first = np.empty(order.shape, bool)
    np.put_along_axis(first, order, begins, -1)
    return np.broadcast_to(first, present.shape)


def _present(runs: xr.Dataset, dims: Sequence[str]) -> np.ndarray:
    regime = spread(runs["regime"].variable, runs, dims)
    if regime.dtype.kind == "f" and (regime % 1 > 0).any():
        raise InputError("'regime' has been averaged or interpolated; a table needs single runs")
    present = pd.notna(regime)
    if "exists" in runs.variables and has_patterns(
        runs
    ):  # It is NaN in a joined part that did not sweep `patterns`.
        present = present & (spread(runs["exists"].variable, runs, dims) != 0)
    return present


def _refuse_filled(runs: xr.Dataset, dims: Sequence[str], present: np.ndarray) -> None:
    """One number as a run's flag, hash and exponent comes from fillna, or from where's `other`."""
    regime, filled = spread(runs["regime"].variable, runs, dims), present
    for name in ("run_id", "lyapunov"):
        filled = filled & (spread(runs[name].variable, runs, dims) == regime)
        if not filled.any():
            return
    raise InputError("missing runs have been filled with a number; leave them NaN")


def distinct(runs: xr.Dataset) -> xr.DataArray:
    """Which runs count: those that exist, are not masked, and repeat no other trial or seed."""
    given, runs = runs, restored(runs, "regime")
    require(runs, ["run_id", "seed"])
    regime = given["regime"]
    others = [str(dim) for dim in regime.dims if dim not in REPLICATES]
    dims = [*others, *(dim for dim in REPLICATES if dim in regime.dims)]
    runs = runs.squeeze(
        [dim for dim in ("stimulus", "pattern") if dim in runs.dims and dim not in given.dims]
    )
    present = _present(runs, dims)
    shape = (*present.shape[: len(others)], -1)
    ids = spread(identities(runs, "run_id"), runs, dims)
    first = first_present(ids.reshape(shape), present.reshape(shape)).reshape(present.shape)
    return xr.DataArray(first.copy(), regime.coords, dims).transpose(*regime.dims)


@dataclass(frozen=True)
class Piece:
    """Some stimuli and trials of a block of grid points. Arrays are (point, stimulus, trial)."""

    runs: xr.Dataset
    stimuli: slice
    trials: slice
    counted: np.ndarray  # the distinct runs
    new_cue: np.ndarray  # the distinct draws of a stored set and a cue

    def read(self, values: str | xr.Variable, *own: str) -> np.ndarray:
        """A variable, with its own dimensions last."""
        variable = self.runs[values].variable if isinstance(values, str) else values
        array = spread(variable, self.runs, [*run_dims(self.runs), *own])
        if array.dtype == object:  # as `where` may leave booleans
            array = array.astype(float)
        return array.reshape(*self.counted.shape, *array.shape[array.ndim - len(own) :])

    def counts(self, name: str, *own: str) -> np.ndarray:
        """Like `read`, with 0 for what is masked or padded."""
        array = self.read(name, *own)
        return np.nan_to_num(array) if array.dtype.kind == "f" else array

    @cached_property
    def regime(self) -> np.ndarray:
        return self.read("regime")

    @cached_property
    def hits(self) -> np.ndarray:
        return self.counts("hits", "pattern")

    @cached_property
    def target(self) -> np.ndarray:
        """(stimulus, 1): the position along `pattern` of each stimulus's own pattern, or -1."""
        return self.runs.indexes["pattern"].get_indexer(self.runs["target"].values)[:, None]

    def position(self, index: np.ndarray) -> np.ndarray:
        """Where along `pattern` the patterns with these values of `pattern_index` lie; or -1."""
        labels = self.runs["pattern_index"].variable
        order = labels.fillna(np.inf).argsort(labels.get_axis_num("pattern"))
        known = np.where(index >= 0, index, 0).astype(int)
        found = np.take_along_axis(self._view(order), known[..., None], -1)[..., 0]
        return np.where(index >= 0, found, -1)

    def _view(self, per_pattern: xr.Variable) -> np.ndarray:
        if per_pattern.dims == ("pattern",):
            return per_pattern.values[None, None, None]
        return self.read(per_pattern, "pattern")


def pieces(block: xr.Dataset, width: int | None = None) -> Iterator[Piece]:
    """Cover a block of checked runs. Repeats are looked for over all trials of a stimulus."""
    dims = run_dims(block)
    points, trials = math.prod(block.sizes[dim] for dim in dims[:-2]), block.sizes["trial"]
    items = max(1, _runs_per_piece(block, width) // points)
    for (stimuli,) in regions([block.sizes.get(dims[-2], 1)], max(1, items // trials)):
        runs = block.isel({dims[-2]: stimuli}, missing_dims="ignore")
        present = _present(runs, dims)
        _refuse_filled(runs, dims, present)
        first = [
            first_present(spread(identities(runs, name), runs, dims), present).reshape(
                points, -1, trials
            )
            for name in ("run_id", *["cue_id"] * has_patterns(runs))
        ]
        for (cut,) in regions([trials], items):
            yield Piece(runs.isel(trial=cut), stimuli, cut, first[0][..., cut], first[-1][..., cut])


def point_labels(dataset: xr.Dataset, dims: Sequence[str]) -> list[str]:
    """What a table says of each grid point: its axes, and whatever else tells points apart."""
    named = [axis for axis in all_axes(dataset) if set(dataset[axis].dims) <= set(dims)]
    varying = [
        name
        for name in ("seed", *WINDOW)
        if name in dataset.coords and dataset[name].dims and set(dataset[name].dims) <= set(dims)
    ]
    return list(dict.fromkeys([*named, *dims, *varying]))


def point_table(dataset: xr.Dataset, dims: Sequence[str], brief: bool = False) -> pd.DataFrame:
    """One row per grid point, in C order. A `brief` one has only the variant and what is swept."""
    names = point_labels(dataset, dims)
    if brief:
        names = [
            n
            for n in names
            if n in dims
            or n == "variant"
            or n not in all_axes(dataset)
            or "point" in dataset[n].dims
        ]
    columns = {name: spread(dataset[name].variable, dataset, dims).ravel() for name in names}
    return pd.DataFrame(columns, index=range(math.prod(dataset.sizes[dim] for dim in dims)))


def at_points(points: pd.DataFrame, point: np.ndarray, columns: dict[str, Any]) -> pd.DataFrame:
    """Rows that are led by their grid point's columns."""
    return pd.concat([points.iloc[point].reset_index(drop=True), pd.DataFrame(columns)], axis=1)
