"""The numbers behind a study's interactive chart: its rates over the grid, thinned to a budget."""

import json
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from adnn.analysis import metadata
from adnn.analysis.checking import checked, grid_dims
from adnn.analysis.main_table import pooled_dims
from adnn.analysis.modes import NO_CYCLE
from adnn.analysis.rates import summarise, usual_columns
from adnn.measures.exponent_error import CLEAR_GROWTH
from adnn.pipeline.report.classes import attractor_classes, regime_classes
from adnn.pipeline.report.embedding import packed
from adnn.pipeline.report.explanations import NEAREST_RULE
from adnn.pipeline.report.winners import FRESH_SCORE, fresh_scores

MOST_CELLS = 400_000
_MOST_VALUES = 10_000  # along one axis, whose menu lists them all
_LABELLED_CELLS = 8  # Up to so many cells along an axis of a map each get a label.
_COLOURED_CLASSES = 12  # as many as chart.js has colours
_LISTED_FIRST = (FRESH_SCORE, "ideal", "recognised", "regime", *NO_CYCLE, "lyapunov")
_LINEAR_EXPONENTS = 0.03  # A map's exponents have a linear colour scale up to this size.


def explorer(runs: xr.Dataset, study: str, keys: Mapping[str, Any], budget: int) -> dict[str, Any]:
    """What explorer.js draws, in about `budget` bytes at most. `keys` are the study's config."""
    kinds = len(set(runs["kind"].values)) if metadata.has_patterns(runs) else 1
    strides = _strides({dim: runs.sizes[dim] for dim in grid_dims(runs)}, MOST_CELLS // kinds)
    summary = _summary(runs.isel(_every(strides)))
    variables = _variables(checked(runs), summary)
    while True:  # The packed size is known only now, and may call for more thinning.
        grid = _grid(runs, summary, variables)
        excess = len(json.dumps(grid)) / budget
        sizes = {dim: summary.sizes[dim] for dim in strides}
        more = _strides(sizes, int(math.prod(sizes.values()) / max(1, excess)))
        if all(stride == 1 for stride in more.values()):
            break
        summary = summary.isel(_every(more))
        strides = {dim: strides[dim] * more[dim] for dim in strides}

    kept = {dim: summary.sizes[dim] for dim, stride in strides.items() if stride > 1}
    return grid | {
        "study": study,
        "variables": variables,
        "opening": _opening_view(runs, grid["axes"], [one["name"] for one in variables]),
        "thinned": _thinning_notice(runs, study, kept) if kept else None,
        "replay": {"path": repr(f"results/{study}/runs.nc"), "classes": _model_classes(runs, keys)},
    }


def _grid(runs: xr.Dataset, summary: xr.Dataset, variables: list[dict[str, Any]]) -> dict[str, Any]:
    """The axes and the columns, which are what grows with a study."""
    dims = [str(dim) for dim in summary["runs"].dims]
    summary = summary.sortby([dim for dim in dims if summary[dim].dtype.kind in "iuf"])
    return {
        "axes": [_axis(runs, summary, name) for name in (*dims, *metadata.point_axes(runs))],
        "columns": _columns(summary, variables),
    }


def _thinning_notice(runs: xr.Dataset, study: str, kept: Mapping[str, int]) -> str:
    counts = (f"{count:,} of the {runs.sizes[d]:,} values of {d}" for d, count in kept.items())
    if pooled_dims(runs):  # The main table has no row for a single start.
        whole = "runs.nc"
    else:
        whole = "recognition.csv" if metadata.has_patterns(runs) else "summary.csv"
    return (
        f"The chart, and what is saved from it, is thinned to {' and '.join(counts)}. "
        f"results/{study}/{whole} has them all."
    )


def _summary(runs: xr.Dataset) -> xr.Dataset:
    """The columns of each cell. Those with a `long_name` are offered to the reader."""
    summary = summarise(runs, modes=[name for name in NO_CYCLE if name in runs])
    summary["lyapunov"].attrs["long_name"] = "largest Lyapunov exponent"
    summary["period"] = summary["period_mode"].assign_attrs(
        long_name="most common period, where most runs have one"
    )
    summary["regime"] = regime_classes(summary, metadata.has_flows(runs))
    if "search" in runs.dims:
        summary[FRESH_SCORE] = fresh_scores(runs).broadcast_like(summary["runs"])
    # Each cue and each drawn network numbers its own attractors, so their numbers are not pooled.
    if "attractor" in runs and summary["runs"].max() == 1:
        summary["attractor"] = attractor_classes(summary)
    if not summary["runs"].dims:  # A chart needs at least one axis.
        summary = summary.expand_dims("variant")
    return summary


def _variables(runs: xr.Dataset, summary: xr.Dataset) -> list[dict[str, Any]]:
    """What a reader can choose to see of checked runs."""
    usual = usual_columns(runs)
    exponents = [name for name in usual.means if metadata.is_exponent(runs[name])]
    shares = [*usual.shares, *usual.rates, *(f"{name}_minus_inf" for name in exponents)]
    offered = [str(name) for name, column in summary.items() if "long_name" in column.attrs]
    further = [name for name in exponents if "rank" in runs[name].attrs]
    first = [name for name in (*_LISTED_FIRST, *further) if name in offered]
    # Ten exponents would otherwise add nine lines of zeros to the readout.
    rare = [f"{name}_minus_inf" for name in further]
    offered = [name for name in offered if name not in rare or (summary[name] > 0).any()]
    variables = []
    for name in dict.fromkeys([*first, *offered]):
        variable = {"name": name, "isShare": name in shares, "isExponent": name in exponents}
        meaning = metadata.long_name(summary, name)
        if name in usual.rates:  # a user's yes or no
            meaning = f"share of runs in which {name} is true"
        elif name in usual.means:  # An observable is already a mean, over the steps.
            meaning = f"mean {meaning.removeprefix('mean ')}"
            variable |= _scale(runs, name, is_exponent=name in exponents)
        elif name == "period" or "names" in summary[name].attrs:
            variable |= _classes(summary[name])
        elif name == FRESH_SCORE:
            variable["label"] = summary[name].attrs["label"]
        elif name == "nearest_rule":
            variable["note"] = NEAREST_RULE
        variables.append(variable | {"meaning": meaning})
    return variables


def _scale(runs: xr.Dataset, name: str, is_exponent: bool) -> dict[str, Any]:
    """A mean's label with units, and for an exponent the size below which its colour is pale."""
    if not is_exponent:
        units = metadata.drawing_attributes(runs[name]).get("units")
        return {"label": f"{name} ({units})"} if units else {}
    if not metadata.has_flows(runs):
        return {"label": f"{name} (per step)", "linearUpTo": _LINEAR_EXPONENTS}
    # A flow's unit of time is arbitrary, so the least exponent that is clear sets the scale.
    least_clear = CLEAR_GROWTH / metadata.window_attributes(runs)["duration"]
    return {"label": f"{name} (per unit of time)", "linearUpTo": float(f"{least_clear:.1g}")}


def _classes(column: xr.DataArray) -> dict[str, Any]:
    """How a map colours periods, regimes or attractors. The most common get a colour each.

    A period is a number. The others' numbers mean nothing to the reader, and each has a name.
    """
    is_named = "names" in column.attrs
    names = column.attrs.get("names", {NO_CYCLE["period"]: "none"})
    uncoloured = sorted(value for value in names if value < 0 or not is_named)
    values = pd.Series(column.values.ravel())
    commonest = values[~values.isin(uncoloured)].value_counts().index[:_COLOURED_CLASSES]
    classes = sorted(commonest.tolist())
    return {
        "classes": classes,
        "uncoloured": uncoloured,
        "names": names,
        "isNamed": is_named,
        "colours": column.attrs.get("colours", {}),
    }


def _columns(summary: xr.Dataset, variables: list[dict[str, Any]]) -> dict[str, dict[str, str]]:
    names = (one["name"] + end for one in variables for end in ("", "_low", "_high"))
    columns = summary.data_vars  # A user's parameter may be named like an interval's end.
    return {name: _column(columns[name].values) for name in ("runs", *names) if name in columns}


def _opening_view(
    runs: xr.Dataset, chart_axes: list[dict[str, Any]], variables: list[str]
) -> dict[str, str | None]:
    """A map over the two longest numeric axes if there are such, and otherwise curves.

    A search opens with its winners' scores.
    """
    if "search" in runs.dims:
        return {"x": "point", "y": None, "show": FRESH_SCORE}
    swept = [axis for axis in chart_axes if len(axis["texts"]) > 1 and axis["name"] != "point"]
    swept.sort(key=lambda axis: -len(axis["texts"]))
    numeric = [axis for axis in swept if axis["numbers"]]
    named = [axis for axis in swept if axis["name"] not in ("kind", "variant")]
    across = (numeric or named or [chart_axes[-1]])[0]
    up = next((axis["name"] for axis in numeric[1:] if len(axis["texts"]) > 2), None)
    preferred = ("attractor", "lyapunov") if up else ("ideal", "lyapunov")
    return {"x": across["name"], "y": up, "show": next(n for n in preferred if n in variables)}


def _every(strides: dict[str, int]) -> dict[str, slice]:
    return {dim: slice(None, None, stride) for dim, stride in strides.items()}


def _strides(sizes: dict[str, int], points: int) -> dict[str, int]:
    """Thin the longest axis until the points fit. Every variant stays."""
    strides = {dim: math.ceil(size / _MOST_VALUES) for dim, size in sizes.items()}
    while True:
        kept = {dim: math.ceil(sizes[dim] / strides[dim]) for dim in sizes}
        spare = [dim for dim in sizes if dim != "variant" and kept[dim] > 1]
        if math.prod(kept.values()) <= points or not spare:
            return strides
        strides[max(spare, key=lambda dim: kept[dim])] += 1


def _column(values: np.ndarray) -> dict[str, str]:
    """What `unpackColumn` in explorer.js takes.

    Shares take few different values, and are then kept exactly, as a byte for each cell. Any other
    column is kept in single precision.
    """
    codes, levels = pd.factorize(values.ravel().astype(float), use_na_sentinel=False)
    if len(levels) > 256:
        return {"singles": packed(values.astype("<f4").tobytes())}
    return {
        "codes": packed(codes.astype(np.uint8).tobytes()),
        "levels": packed(levels.astype("<f8").tobytes()),
    }


def _is_geometric(values: np.ndarray) -> bool:
    """Whether ascending values span a wide range and crowd at its low end, as on a log scale."""
    if len(values) < 3 or values[0] <= 0 or values[-1] < 30 * values[0]:
        return False
    return bool(np.median(values) < np.sqrt(values[0] * values[-1]) * 3)


def _is_regular(values: np.ndarray) -> bool:
    """Whether a map's cells would be of like size, and so many that they need a plain scale."""
    steps = np.diff(np.log(values) if _is_geometric(values) else values)
    return len(values) > _LABELLED_CELLS and bool(steps.max() < 2 * steps.min())


def _axis(runs: xr.Dataset, summary: xr.Dataset, name: str) -> dict[str, Any]:
    """An axis of the chart: a dimension of the summary, or a parameter that lies along `point`."""
    (dim,) = summary[name].dims
    values = summary[name].values
    numeric = values.dtype.kind in "iuf"
    ordered = np.unique(values)
    axis = {
        "name": name,
        "dim": summary["runs"].dims.index(dim),
        "symbol": metadata.symbol(runs, name),
        "meaning": metadata.long_name(runs, name),
        "texts": [str(value) for value in values.tolist()],
        "numbers": values.tolist() if numeric else None,
        "log": numeric and _is_geometric(ordered),
        "regular": numeric and _is_regular(ordered),
        "scattered": dim == "point",
    }
    if name != dim:
        return axis
    defaults = (metadata.default(runs, variant, name) for variant in metadata.models(runs))
    usual = next((value for value in defaults if value is not None), None)
    swept = [other for other, size in summary.sizes.items() if size > 1]
    return axis | {
        "start": metadata.held_index(summary, name, usual, swept),
        "selections": [_selection(runs, name, value) for value in values.tolist()],
    }


def _selection(runs: xr.Dataset, dim: str, value: Any) -> str:
    """An entry of the mapping that `sel` takes. As a keyword, `tolerance` would be sel's own."""
    if dim == "kind" and metadata.has_patterns(runs):
        of_that_kind = runs["stimulus"].values[runs["kind"].values == value].tolist()
        return f"'stimulus': {of_that_kind[0]!r}"
    return f"{dim!r}: {value!r}" if dim in runs.dims else ""


def _model_classes(runs: xr.Dataset, keys: Mapping[str, Any]) -> list[str | None]:
    """For each variant of the user's own, how a replay names its class."""
    given = keys.get("variant", [])
    entries = given if isinstance(given, list) else [given]
    files = {entry.rpartition(":")[2]: repr(entry) for entry in entries if ":" in entry}
    return [files.get(variant) for variant in metadata.models(runs)]
