"""Shares of outcomes per grid point and kind of cue, counting each distinct run once."""

import math
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
import xarray as xr

from adnn.analysis.intervals import wilson
from adnn.errors import InputError
from adnn.measures.outcomes import Regime
from adnn.models.gate import default_tolerance
from adnn.models.variants import AXES
from adnn.study.grid import regions
from adnn.study.spec import KINDS

SHARES = [
    *("ideal", "ideal_low", "ideal_high", "recognised"),
    *("periodic", "chaotic", "undecided", "diverged"),
    *("target_seen", "other_seen", "echoed", "nearest_rule", "hopfield"),
]
_BLOCK_ITEMS = 2**21
_BLOCK_POINTS = 2**15
_NEEDED = [
    *("lyapunov", "regime", "hits", "echoes", "recognised", "ideal"),
    *("repeat", "nearest", "nearest_distance", "hopfield"),
]


def grid_dims(runs: xr.Dataset) -> list[str]:
    return [axis for axis in AXES if axis in runs["regime"].dims]


def _split(runs: xr.Dataset, dims: list[str], items: int) -> Iterator[xr.Dataset]:
    for region in regions([runs.sizes[dim] for dim in dims], items):
        yield runs.isel(dict(zip(dims, region, strict=True)))


def _runs_per_block(runs: xr.Dataset) -> int:
    return _BLOCK_ITEMS // (4 + runs.sizes["pattern"])


def point_blocks(runs: xr.Dataset, whole: str | None = None) -> Iterator[xr.Dataset]:
    """Lazy parts of the grid that are small enough to summarise, never cut along `whole`."""
    along_whole = runs.sizes.get(whole, 1)
    per_point = runs.sizes["stimulus"] * runs.sizes["trial"]
    points = min(_BLOCK_POINTS, _runs_per_block(runs) // per_point) // along_whole
    return _split(runs, [dim for dim in grid_dims(runs) if dim != whole], points)


def distinct(runs: xr.Dataset) -> xr.DataArray:
    """Whether a run differs from those of all earlier trials."""
    return ~runs["repeat"] | (runs["start"] == "random")


def target_index(runs: xr.Dataset) -> xr.DataArray:
    """Each stimulus's stored pattern as an index along `pattern`, or -1."""
    index = runs.indexes["pattern"].get_indexer(runs["target"].values)
    return xr.DataArray(index, dims="stimulus")


def nearest_rule(runs: xr.Dataset) -> xr.DataArray:
    """The baseline's answer: the nearest pattern's index, or -1 past the gate's tolerance."""
    neurons = runs.attrs["rows"] * runs.attrs["columns"]
    default = default_tolerance(int(neurons), runs.sizes["pattern"])
    tolerance = runs["tolerance"].fillna(default) if "tolerance" in runs.coords else default
    return runs["nearest"].where(runs["nearest_distance"] <= np.round(tolerance * neurons), -1)


def totals(
    runs: xr.Dataset, count: Callable[[xr.Dataset], dict[str, xr.DataArray]], group: xr.DataArray
) -> xr.Dataset:
    """Sum over the distinct runs of each grid point, and over the stimuli with one label."""
    labels = list(dict.fromkeys(group.values.tolist()))
    sums: dict[str, xr.Variable] = {}
    needed = runs[_NEEDED].isel(exponent=0).assign_coords(group=("stimulus", group.values))
    items = _runs_per_block(runs) // math.prod(runs.sizes[dim] for dim in grid_dims(runs))
    for block in _split(needed, ["stimulus", "trial"], items):
        block = block.load()
        counted = distinct(block).variable.set_dims(block["regime"].sizes)
        members = [np.flatnonzero(block["group"].values == label) for label in labels]
        for name, values in count(block).items():
            each = xr.where(counted, values.variable, False).sum("trial", skipna=False)
            grouped = [each.isel(stimulus=rows).sum("stimulus", skipna=False) for rows in members]
            part = xr.Variable.concat(grouped, str(group.name))
            sums[name] = sums[name] + part if name in sums else part
    coords = {axis: runs[axis].variable for axis in AXES if axis in runs.coords}
    return xr.Dataset(sums, {**coords, group.name: labels})


def _outcomes(runs: xr.Dataset) -> dict[str, xr.DataArray]:
    target = target_index(runs)
    own = runs["hits"].isel(pattern=target).variable * (target >= 0).variable
    finite = runs["regime"] != Regime.DIVERGED
    return {
        "runs": xr.ones_like(runs["ideal"]),
        "ideal": runs["ideal"],
        "recognised": runs["recognised"],
        **{regime.name.lower(): runs["regime"] == regime for regime in Regime},
        "target_seen": xr.DataArray(own > 0),
        "other_seen": xr.DataArray(runs["hits"].variable.sum("pattern") > own),
        "echoed": runs["echoes"] > 0,
        "nearest_rule": nearest_rule(runs) == target,
        "hopfield": runs["hopfield"] == target,
        "lyapunov": runs["lyapunov"].where(finite, 0),
    }


def summarise(runs: xr.Dataset) -> xr.Dataset:
    """The shares, and the mean largest exponent, over the grid's dimensions and `kind`."""
    sums = totals(runs, _outcomes, runs["kind"])
    sums = sums.sel(kind=[kind for kind in KINDS if kind in sums["kind"]])
    count = sums["runs"].where(sums["runs"] > 0)
    summary = (sums / count).assign(runs=sums["runs"])
    summary["lyapunov"] = sums["lyapunov"] / (count - sums["diverged"]).where(lambda n: n > 0)
    summary["ideal_low"], summary["ideal_high"] = wilson(summary["ideal"], count)
    for baseline in ("nearest_rule", "hopfield"):  # Neither has a state of rest.
        summary[baseline] = summary[baseline].where(summary["kind"] != "rest")
    return summary.transpose(*grid_dims(runs), "kind")


def to_table(summary: xr.Dataset, columns: list[str]) -> pd.DataFrame:
    """One row per entry, led by the axes and the other dimensions."""
    dims = list(summary[columns[0]].dims)
    table = summary.to_dataframe(dim_order=dims).reset_index()
    axes = [axis for axis in AXES if axis in table]
    return table[[*axes, *(dim for dim in dims if dim not in axes), *columns]]


def recognition_blocks(runs: xr.Dataset) -> Iterator[pd.DataFrame]:
    for block in point_blocks(runs):
        yield to_table(summarise(block), ["runs", *SHARES, "lyapunov"])


def recognition_table(runs: xr.Dataset) -> pd.DataFrame:
    """What recognition.csv holds: one row per grid point and kind of cue."""
    for dim in {"stimulus", "trial"} - set(runs.dims):
        raise InputError(f"the table sums over '{dim}'; select it with a list, not one value")
    return pd.concat(recognition_blocks(runs), ignore_index=True)
