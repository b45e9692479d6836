"""Laying the values of a swept axis along a side of a panel."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axis import Axis
from matplotlib.ticker import MaxNLocator

from adnn.figures import style
from adnn.figures.lettering import scripts, short, symbol

_FEW_CELLS = 8  # So few get one width and a tick each, however they are spaced.
_MOST_NAMES = 24
_LONGEST_LABEL = 30


def axis_symbol(values: xr.DataArray) -> str:
    return symbol(values.attrs.get("symbol") or str(values.name))


def axis_label(values: xr.DataArray) -> str:
    """Such as "refractory decay k_r" or "cue gain", or else the axis's name alone."""
    long_name, sign = values.attrs.get("long_name", ""), axis_symbol(values)
    if long_name in ("", values.name) or len(long_name) > _LONGEST_LABEL:
        return sign
    if sign.startswith("$"):
        return f"{scripts(long_name)} {sign}"
    return scripts(long_name) if sign in long_name else sign


def value_text(value: Any) -> str:
    """Short, but with the digits that tell 0.90001 from 0.90002."""
    return f"{value:.6g}".replace("-", "−", value < 0) if isinstance(value, float) else short(value)


def is_numeric(values: xr.DataArray) -> bool:
    return values.dtype.kind in "fiu" and values.size > 1


def _even(values: np.ndarray) -> bool:
    return bool(np.allclose(np.diff(values), np.diff(values).mean(), rtol=1e-3, atol=0))


def name_ticks(axis: Axis, names: list[str]) -> None:
    """Tick the positions 0, 1, ... with names, or as many of them as stay readable."""
    every = -(-len(names) // _MOST_NAMES)
    axis.set_ticks(range(0, len(names), every), names[::every])
    if axis.axis_name == "x" and sum(len(name) + 2 for name in names[::every]) > 42:  # type: ignore[attr-defined]
        axis.set_tick_params(labelrotation=90 if len(names) > 12 else 35)
        for label in axis.get_ticklabels() if len(names) <= 12 else ():
            label.set(horizontalalignment="right", rotation_mode="anchor")


def lay_out(axis: Axis, values: xr.DataArray, cells: bool = False) -> np.ndarray:
    """Scale and label an axis for sorted values. Return their positions, or their cells' edges."""
    if values.name not in ("variant", "kind"):  # Their values say what they are.
        axis.set_label_text(axis_label(values))
    given = values.values
    log = False
    if is_numeric(values) and (not cells or len(given) > _FEW_CELLS):
        ratio = given[-1] / given[0] if given[0] > 0 else 0
        log = ratio > 10 and not _even(given) and (_even(np.log(given)) or ratio > 100)
        positions = np.log(given) if log else given.astype(float)
        if log:
            axis.axes.set(**{f"{axis.axis_name}scale": "log"})  # type: ignore[attr-defined]
            style.plain_numbers(axis)
        else:
            whole = given.dtype.kind != "f"
            axis.set_major_locator(MaxNLocator(6, integer=whole, steps=[1, 2, 5, 10]))
    else:
        positions = np.arange(len(given), dtype=float)
        name_ticks(axis, [value_text(value) for value in given.tolist()])
    if cells and len(positions) == 1:
        positions = np.array([-0.5, 0.5])
    elif cells:
        padded = np.pad(positions, 1, "reflect", reflect_type="odd")
        positions = (padded[1:] + padded[:-1]) / 2
    return np.exp(positions) if log else positions
