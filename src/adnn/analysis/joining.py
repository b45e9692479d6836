"""Joining the results of studies that have different models or sweep different axes."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from adnn.analysis.checking import REPLICATES
from adnn.analysis.metadata import all_axes, has_flows, has_patterns, is_unset, label_coords
from adnn.base.errors import InputError
from adnn.study.store.chunked import with_computed_coordinates
from adnn.study.store.migrations import upgrade


def concat(results: Iterable[xr.Dataset], dim: Any) -> xr.Dataset:
    """Join results along `dim`, as `xarray.concat` does, after giving them the same axes.

    An axis that one result sweeps becomes a dimension of all. Another's runs then lie at their own
    value, or at every value if their model ignores the axis, as in a single study. Cells that no
    result has are NaN, and enter no table. Of a search, only the best points are kept. Each run
    keeps its `regime_rule`, and no table pools runs that differ in it.

    Args:
        results: Datasets, as `sweep` and `open_results` return them.
        dim: The name of a dimension, or a pandas Index for a new one.

    Returns:
        One Dataset, which tables and figures take like any other.

    Examples:
        >>> first, second = (adnn.sweep("adachi", noise=0.1, trials=5, seed=s) for s in (0, 1))
        >>> adnn.concat([first, second], "trial").sizes["trial"]
        10
    """
    parts = list(results)
    if not parts or not all(isinstance(part, xr.Dataset) for part in parts):
        raise InputError("concat takes a list of Datasets, as sweep and open_results return them")
    parts = [upgrade(with_computed_coordinates(part)) for part in parts]
    along = getattr(dim, "name", dim)
    if len(set(map(has_patterns, parts))) > 1:
        raise InputError(
            "some of these results have stored patterns and some have none; join one kind"
        )
    if len(set(map(has_flows, parts))) > 1:
        raise InputError("flows and maps differ in their unit of time; join one kind")
    parts = _with_all_coordinates([part.drop_dims("search", errors="ignore") for part in parts])
    for axis in dict.fromkeys(name for part in parts for name in all_axes(part)):
        swept = [part[axis].values for part in parts if axis in part.dims]
        if swept and axis != along:
            values = pd.unique(np.concatenate(swept))
            parts = [new for part in parts for new in _swept_along(part, axis, values, along)]
    if along != "point":
        _refuse_other_points(parts)
    if along in (*REPLICATES, "stimulus"):
        _refuse_other_labels(parts)
    try:
        joined = xr.concat(
            parts, dim, data_vars="all", coords="different", compat="equals", join="outer"
        )
    except ValueError as error:
        raise InputError(f"these results cannot be joined along '{along}': {error}") from None
    if "regime" in joined:
        joined["regime"].attrs = _regime_attributes(parts)
    if along == "point":
        joined = joined.assign_coords(point=np.arange(joined.sizes["point"]))
    return joined


def _regime_attributes(parts: list[xr.Dataset]) -> dict[str, Any]:
    """xarray keeps the first part's, but a later rule adds flags, and an earlier one a comment."""
    found = [part["regime"].attrs for part in parts if "regime" in part]
    most_flags_last = sorted(found, key=lambda attrs: len(attrs.get("flag_values", ())))
    return {key: value for attrs in most_flags_last for key, value in attrs.items()}


def _refuse_other_points(parts: list[xr.Dataset]) -> None:
    """A point's number means nothing outside its own list."""
    listed = [part for part in parts if "point" in part.dims]
    for one, other in pairwise(listed):
        one, other = xr.align(one[["point"]], other[["point"]], join="inner")
        along_point = {name for name in one.coords if one[name].dims == ("point",)}
        for axis in along_point - set(label_coords(one)):
            if axis not in other.coords or (one[axis].variable != other[axis].variable).any():
                raise InputError("these results list different points; join them along 'point'")


def _refuse_other_labels(parts: list[xr.Dataset]) -> None:
    """A table pools these runs in one row, which has room for one label."""
    for name in {name for part in parts for name in label_coords(part)}:
        labelled = [part[name] for part in parts if not is_unset(part[name].values).all()]
        for pair in pairwise(labelled):
            one, other = xr.align(*pair, join="inner")
            if (one.variable != other.variable).any():
                raise InputError(
                    f"these results give a point different labels; remove one's by "
                    f".drop_vars('{name}')"
                )


def _with_all_coordinates(parts: list[xr.Dataset]) -> list[xr.Dataset]:
    """A model's own parameters are unset in the other results; a matrix is carried by all."""
    missing: dict[Any, Any] = {}
    for part in parts:
        for axis in all_axes(part):
            unset = np.nan if part[axis].dtype.kind in "biuf" else ""
            missing[axis] = xr.Variable((), unset, part[axis].attrs)
        missing |= {n: c.variable for n, c in part.coords.items() if str(n).startswith("matrix_")}
    return [
        part.assign_coords({name: v for name, v in missing.items() if name not in part.coords})
        for part in parts
    ]


def _swept_along(
    part: xr.Dataset, axis: str, values: np.ndarray, along: str
) -> Iterator[xr.Dataset]:
    """The result with `axis` as a dimension; cut up, if its value changes `along` the join."""
    if axis in part.dims:
        yield part
        return
    own = pd.unique(part[axis].values.ravel())
    if len(own) == 1:
        labels = values if is_unset(own).all() else own  # A model that ignores it has every value.
        expanded = part.drop_vars(axis).expand_dims({axis: len(labels)})
        yield expanded.assign_coords({axis: (axis, labels, part[axis].attrs)})
    elif part[axis].dims == (along,):
        for index in range(part.sizes[along]):
            yield from _swept_along(part.isel({along: [index]}), axis, values, along)
    else:
        other = next(dim for dim in part[axis].dims if dim != along)
        raise InputError(
            f"'{axis}' is swept in one result, and changes along '{other}' in another; select one "
            f"value of '{other}' there"
        )
