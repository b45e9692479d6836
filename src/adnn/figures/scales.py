"""Laying the values of a swept axis along a side of a panel."""

import math

import numpy as np
import xarray as xr
from matplotlib.axis import Axis
from matplotlib.ticker import MaxNLocator

from adnn.figures import style
from adnn.figures.arguments import FEW_VALUES
from adnn.figures.text import GROUP, axis_label, value_text

_FEW_CELLS = 8  # So few get one width and a tick each, however they are spaced.
_MOST_NAMES = 24
_MOST_SLANTED = 12  # More names than this are turned upright if they crowd each other.


def is_numeric(values: xr.DataArray) -> bool:
    """Whether the values span a scale. A single number is placed as a name would be."""
    return values.dtype.kind in "fiu" and values.size > 1


def _even(values: np.ndarray) -> bool:
    return bool(np.allclose(np.diff(values), np.diff(values).mean(), rtol=1e-3, atol=0))


def is_logarithmic(values: np.ndarray) -> bool:
    """Whether sorted numbers are spread more evenly on a log scale."""
    if values[0] <= 0 or values[-1] <= 10 * values[0] or _even(values):
        return False
    skewed = values[-1] > 100 * values[0] and np.median(values) < 0.3 * values[-1]
    return bool(_even(np.log(values)) or skewed)


def name_ticks(axis: Axis, names: list[str], offset: float = 0) -> None:
    """Tick the positions 0, 1, ... with names, or as many of them as stay readable."""
    every = math.ceil(len(names) / _MOST_NAMES)
    axis.set_ticks(offset + np.arange(0, len(names), every), names[::every])
    crowded = sum(len(name) + 2 for name in names[::every]) > 42
    if axis.axis_name != "x" or not crowded:  # type: ignore[attr-defined]
        return
    if len(names) > _MOST_SLANTED:
        axis.set_tick_params(labelrotation=90)
    else:
        axis.set_tick_params(labelrotation=35)
        for label in axis.get_ticklabels():
            label.set(horizontalalignment="right", rotation_mode="anchor")


def _has_few_cells(values: xr.DataArray) -> bool:
    return values.size <= _FEW_CELLS


def cell_positions(values: xr.DataArray, numbers: np.ndarray) -> np.ndarray:
    """Where any numbers lie along a side of a map that has these sorted values."""
    if not _has_few_cells(values):
        return numbers
    return np.interp(numbers, values.values, np.arange(values.size), left=np.nan, right=np.nan)


def set_scale(axis: Axis, values: xr.DataArray, cells: bool = False) -> np.ndarray:
    """Scale and label a side of a panel for these sorted values, and return their positions.

    `cells` says that each value will be drawn as an area, as in a map, and not as a point.
    """
    if values.name not in ("variant", GROUP):  # Their values say what they are.
        axis.set_label_text(axis_label(values))
    if not is_numeric(values) or (cells and _has_few_cells(values)):
        name_ticks(axis, [value_text(value) for value in values.values.tolist()])
        return np.arange(values.size, dtype=float)
    if values.attrs.get("log", is_logarithmic(values.values)):
        axis.axes.set(**{f"{axis.axis_name}scale": "log"})  # type: ignore[attr-defined]
        style.plain_numbers(axis)
    else:
        whole = values.dtype.kind != "f"
        axis.set_major_locator(MaxNLocator(6, integer=whole, steps=[1, 2, 5, 10]))
    if values.size <= FEW_VALUES:
        axis.set_ticks(values.values, [value_text(value) for value in values.values.tolist()])
    return values.values.astype(float)
