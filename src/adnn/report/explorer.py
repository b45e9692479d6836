"""The numbers behind a study's interactive chart: its rates over the grid, thinned to a budget."""

import json
import math
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from adnn.analysis import axes
from adnn.analysis.rates import measures_of, summarise
from adnn.analysis.records import grid_dims
from adnn.report.packing import packed
from adnn.report.wording import COLUMNS
from adnn.study.design import reference_index

MOST_CELLS = 400_000
_MOST_VALUES = 1000  # along one axis
_NAMED_STIMULI = 6
_LABELLED_CELLS = 8


def explorer(runs: xr.Dataset, path: str, budget: int) -> dict[str, Any]:
    """What explorer.js draws, in about `budget` bytes at most. `path` is where runs.nc lies."""
    kinds = len(set(runs["kind"].values))
    strides = _strides({dim: runs.sizes[dim] for dim in grid_dims(runs)}, MOST_CELLS // kinds)
    summary = summarise(runs.isel(_every(strides)))
    while True:
        columns = {str(name): _column(values.values) for name, values in summary.items()}
        excess = len(json.dumps(columns)) / budget
        sizes = {dim: summary.sizes[dim] for dim in strides}
        more = _strides(sizes, int(math.prod(sizes.values()) / max(1, excess)))
        if max(more.values(), default=1) == 1:
            break
        summary = summary.isel(_every(more))
        strides = {dim: strides[dim] * more[dim] for dim in strides}

    summary = summary.sortby([dim for dim in strides if summary[dim].dtype.kind in "iuf"])
    meanings = {name: text for name, text in COLUMNS.items() if name in summary}
    meanings |= {name: f"mean {axes.long_name(runs, name)}" for name in measures_of(runs)}
    return {
        "dims": [_dimension(runs, summary, str(dim)) for dim in summary["runs"].dims],
        "columns": {str(name): _column(values.values) for name, values in summary.items()},
        "variables": [
            {"name": name, "meaning": text, "isShare": text.startswith("share")}
            for name, text in meanings.items()
        ],
        "thinned": [
            f"{summary.sizes[dim]:,} of the {runs.sizes[dim]:,} values of {dim}"
            for dim, stride in strides.items()
            if stride > 1
        ],
        "replay": _replay(runs, summary, path),
    }


def _every(strides: dict[str, int]) -> dict[str, slice]:
    return {dim: slice(None, None, stride) for dim, stride in strides.items()}


def _strides(sizes: dict[str, int], points: int) -> dict[str, int]:
    """Thin the longest axis until the points fit. Every variant stays."""
    strides = {dim: -(-size // _MOST_VALUES) for dim, size in sizes.items()}
    while True:
        kept = {dim: -(-sizes[dim] // strides[dim]) for dim in sizes}
        spare = [dim for dim in sizes if dim != "variant" and kept[dim] > 1]
        if math.prod(kept.values()) <= points or not spare:
            return strides
        strides[max(spare, key=lambda dim: kept[dim])] += 1


def _column(values: np.ndarray) -> dict[str, str]:
    """Shares take few different values, and are then kept exactly, as a byte for each cell."""
    codes, levels = pd.factorize(values.ravel().astype(float), use_na_sentinel=False)
    if len(levels) > 256:
        return {"singles": packed(values.astype("<f4").tobytes())}
    return {
        "codes": packed(codes.astype(np.uint8).tobytes()),
        "levels": packed(levels.astype("<f8").tobytes()),
    }


def _is_geometric(values: np.ndarray) -> bool:
    if len(values) < 3 or values[0] <= 0 or values[-1] < 30 * values[0]:
        return False
    return bool(np.median(values) < np.sqrt(values[0] * values[-1]) * 3)


def _is_regular(values: np.ndarray) -> bool:
    """Whether a map's cells would be of like size, and so many that they need a plain scale."""
    steps = np.diff(np.log(values) if _is_geometric(values) else values)
    return len(values) > _LABELLED_CELLS and bool(steps.max() < 2 * steps.min())


def _dimension(runs: xr.Dataset, summary: xr.Dataset, dim: str) -> dict[str, Any]:
    values = summary[dim].values
    numeric = values.dtype.kind in "iuf"
    usual = None
    if dim != "kind":
        defaults = (axes.default(runs, variant, dim) for variant in axes.models(runs))
        usual = next((value for value in defaults if value is not None), None)
    swept = [name for name, size in summary.sizes.items() if size > 1]
    return {
        "name": dim,
        "symbol": dim if dim == "kind" else axes.symbol(runs, dim),
        "meaning": "kind of cue" if dim == "kind" else axes.long_name(runs, dim),
        "texts": [str(value) for value in values.tolist()],
        "literals": [repr(value) for value in values.tolist()],
        "numbers": values.tolist() if numeric else None,
        "log": numeric and _is_geometric(values),
        "regular": numeric and _is_regular(values),
        "start": reference_index(dim, values.tolist(), usual, swept),
    }


def _replay(runs: xr.Dataset, summary: xr.Dataset, path: str) -> dict[str, Any]:
    """The parts of the Python call that replays a cell's first run."""
    stimuli = {}
    for kind in summary["kind"].values.tolist():
        names = runs["stimulus"].values[runs["kind"].values == kind].tolist()
        stimuli[kind] = {"literals": list(map(repr, names[:_NAMED_STIMULI])), "count": len(names)}
    given = json.loads(runs.attrs["config"]).get("variant")
    files = {
        entry.rpartition(":")[2]: repr(entry)
        for entry in (given if isinstance(given, list) else [given])
        if isinstance(entry, str) and ":" in entry
    }
    return {
        "path": repr(path),
        "stimuli": stimuli,
        "trials": runs.sizes["trial"],
        "classes": [files.get(variant) for variant in axes.models(runs)],
    }
