"""Fitting a measure's own dimension, which may have very many entries, into a figure."""

import math

import numpy as np
import xarray as xr

from adnn.figures.text import axis_symbol, value_text

DECADES = 8  # below its greatest value, over which a quantity such as power is drawn
_MOST_ENTRIES = 500  # along a side of a map. More would lack a pixel each, and hide peaks.


def faintest(values: xr.DataArray) -> float:
    """The least value that the scale `decades` tells from 0. It is 0 if no value is above 0."""
    numbers = values.values
    return float(numbers.max(initial=0, where=np.isfinite(numbers))) / 10**DECADES


def without_faint_end(table: xr.Dataset, value: str, dim: str) -> tuple[xr.Dataset, str]:
    """The table up to where `decades` shows anything. A flow's power is all at low frequencies."""
    values = table[value]
    shows = (values > faintest(values)).any([other for other in values.dims if other != dim])
    if not shows.any():
        return table, ""
    kept = math.ceil(1.1 * np.flatnonzero(shows.values)[-1]) + 2  # with a margin
    if kept >= table.sizes[dim]:
        return table, ""
    table = table.isel({dim: slice(kept)})
    last = f"{axis_symbol(table[dim])} = {value_text(table[dim].values[-1].item())}"
    return table, f"Beyond {last}, all is over {DECADES} decades below the greatest value."


def in_bands(table: xr.Dataset, value: str, dim: str) -> tuple[xr.Dataset, str]:
    """The table with the means of neighbouring entries, if there are too many for a map."""
    width = math.ceil(table.sizes[dim] / _MOST_ENTRIES)
    if width == 1 or table[dim].dtype.kind not in "fiu":
        return table, ""
    labels = table[dim]
    others = [name for name in table.data_vars if name != value and dim in table[name].dims]
    bands = table.drop_vars(others).coarsen({dim: width}, boundary="pad").mean(keep_attrs=True)
    bands[dim].attrs = labels.attrs
    return bands, f"A cell is the mean over {width} values of {axis_symbol(labels)}."
