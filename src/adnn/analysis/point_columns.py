"""The columns with which each row of a table begins, and which name its grid point."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from adnn.analysis.blocks import broadcast, count_along
from adnn.analysis.checking import WINDOW
from adnn.analysis.metadata import all_axes, has_earlier_labels


def point_labels(dataset: xr.Dataset, dims: Sequence[str]) -> list[str]:
    """What a table says of each grid point: its axes, and whatever else tells points apart."""
    named = [axis for axis in all_axes(dataset) if set(dataset[axis].dims) <= set(dims)]
    varying = [
        name
        for name in ("seed", *WINDOW)
        if name in dataset.coords and dataset[name].dims and set(dataset[name].dims) <= set(dims)
    ]
    # Every block of a table needs the same columns, so a rule that varies is given in all.
    rule = dataset.coords.get("regime_rule")
    if (
        rule is not None
        and set(rule.dims) <= set(dims)
        and (rule.dims or has_earlier_labels(dataset))
    ):
        varying.append("regime_rule")
    return list(dict.fromkeys([*named, *dims, *varying]))


def point_table(dataset: xr.Dataset, dims: Sequence[str], brief: bool = False) -> pd.DataFrame:
    """One row per grid point, in C order. A `brief` one has only the variant and what is swept."""
    names = point_labels(dataset, dims)
    if brief:
        unswept = {axis for axis in all_axes(dataset) if "point" not in dataset[axis].dims}
        unswept -= {*dims, "variant"}
        names = [name for name in names if name not in unswept]
    columns = {name: broadcast(dataset[name].variable, dataset, dims).ravel() for name in names}
    return pd.DataFrame(columns, index=range(count_along(dataset, dims)))


def at_points(points: pd.DataFrame, point: np.ndarray, columns: dict[str, Any]) -> pd.DataFrame:
    """A table of `columns`, whose row i begins with row `point[i]` of the table `points`."""
    return pd.concat([points.iloc[point].reset_index(drop=True), pd.DataFrame(columns)], axis=1)
