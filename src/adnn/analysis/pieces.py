"""Reading a block of runs in pieces of bounded size, with its distinct runs marked."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import xarray as xr

from adnn.analysis.blocks import broadcast, count_along, run_dims, runs_at_once, stimulus_dim
from adnn.analysis.checking import REPLICATES, grid_dims, require, restored
from adnn.analysis.metadata import has_patterns
from adnn.analysis.repeats import first_present, identities, present_runs
from adnn.base.errors import InputError
from adnn.base.regions import regions


@dataclass(frozen=True)
class Piece:
    """Some stimuli and trials of a block of grid points.

    Its arrays are (point, stimulus, trial), where `point` counts the block's points in C order.
    """

    runs: xr.Dataset
    stimuli: slice  # which of the block's
    trials: slice
    counted: np.ndarray  # the distinct runs
    new_cue: np.ndarray  # the distinct draws of a stored set and a cue

    def read(self, values: str | xr.Variable, *own: str) -> np.ndarray:
        """A variable, with its own dimensions last."""
        variable = self.runs[values].variable if isinstance(values, str) else values
        array = broadcast(variable, self.runs, [*run_dims(self.runs), *own])
        if array.dtype == object:  # as `where` may leave booleans
            array = array.astype(float)
        own_shape = array.shape[array.ndim - len(own) :]
        return array.reshape(*self.counted.shape, *own_shape)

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
        """Where along `pattern` the patterns with these values of `pattern_index` lie; or -1.

        A pattern's index and its position differ once the Dataset has been sorted or joined.
        """
        indices = self.runs["pattern_index"].variable
        order = indices.fillna(np.inf).argsort(indices.get_axis_num("pattern"))
        if order.dims == ("pattern",):
            positions = order.values[None, None, None]
        else:  # Each part of a join has its own order.
            positions = self.read(order, "pattern")
        known = np.where(index >= 0, index, 0).astype(int)
        found = np.take_along_axis(positions, known[..., None], -1)[..., 0]
        return np.where(index >= 0, found, -1)


def pieces(block: xr.Dataset, width: int | None = None) -> Iterator[Piece]:
    """Cover a block of checked runs. `width` is as for `runs_at_once`.

    Repeats are looked for over all trials of a stimulus, before those are cut into pieces.
    """
    dims = run_dims(block)
    points = count_along(block, grid_dims(block))
    trials = block.sizes["trial"]
    runs_per_point = max(1, runs_at_once(block, width) // points)
    stimuli_at_once = max(1, runs_per_point // trials)
    for (stimuli,) in regions([count_along(block, [stimulus_dim(block)])], stimuli_at_once):
        runs = block.isel({stimulus_dim(block): stimuli}, missing_dims="ignore")
        present = present_runs(runs, dims)
        _refuse_filled(runs, dims, present)
        counted = _first_by("run_id", runs, dims, present)
        new_cue = _first_by("cue_id", runs, dims, present) if has_patterns(runs) else counted
        for (cut,) in regions([trials], runs_per_point):
            yield Piece(runs.isel(trial=cut), stimuli, cut, counted[..., cut], new_cue[..., cut])


def _first_by(name: str, runs: xr.Dataset, dims: list[str], present: np.ndarray) -> np.ndarray:
    """(point, stimulus, trial): the first present trial with each value of the id `name`."""
    ids = broadcast(identities(runs, name), runs, dims)
    return first_present(ids, present).reshape(-1, *present.shape[-2:])


def _refuse_filled(runs: xr.Dataset, dims: Sequence[str], present: np.ndarray) -> None:
    """Refuse runs that `fillna`, or the `other` of `where`, has made up.

    Only such a run has one and the same number as its regime, its id and its exponent.
    """
    regime = broadcast(runs["regime"].variable, runs, dims)
    filled = present & (broadcast(runs["run_id"].variable, runs, dims) == regime)
    if not filled.any():  # The exponents then need not be read.
        return
    if (filled & (broadcast(runs["lyapunov"].variable, runs, dims) == regime)).any():
        raise InputError("missing runs have been filled with a number; leave them NaN")


def distinct(runs: xr.Dataset) -> xr.DataArray:
    """Which runs count: those that exist, are not masked, and repeat no other trial or seed.

    This is `Piece.counted` for a whole Dataset, over the dimensions of its `regime`.
    """
    usable = restored(runs, "regime")
    require(usable, ["run_id", "seed"])
    added = [dim for dim in ("stimulus", "pattern") if dim in usable.dims and dim not in runs.dims]
    usable = usable.squeeze(added)

    regime = runs["regime"]
    others = [str(dim) for dim in regime.dims if dim not in REPLICATES]
    dims = [*others, *(dim for dim in REPLICATES if dim in regime.dims)]
    present = present_runs(usable, dims)
    ids = broadcast(identities(usable, "run_id"), usable, dims)
    rows = (*present.shape[: len(others)], -1)  # Seeds and trials share the last axis.
    first = first_present(ids.reshape(rows), present.reshape(rows)).reshape(present.shape)
    return xr.DataArray(first.copy(), regime.coords, dims).transpose(*regime.dims)
