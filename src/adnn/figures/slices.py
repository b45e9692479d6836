"""Choosing the part of a study's grid that a figure shows, and laying out its axes."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from matplotlib.axis import Axis

from adnn.analysis.rates import grid_dims, summarise
from adnn.figures.style import plain_numbers, symbol, variant_label
from adnn.models.variants import VARIANTS
from adnn.study.spec import reference_index

_MOST_VALUES = 256  # Along one axis of a figure; finer grids are thinned.


class Slice(NamedTuple):
    variant: str
    runs: xr.Dataset
    held: str  # the values of the swept axes that are not shown

    def summary(self) -> xr.Dataset:
        summary = summarise(self.runs)
        summary = summary if "stable" in summary else summary.assign(stable=0 * summary["ideal"])
        return summary.sortby(grid_dims(self.runs)) if grid_dims(self.runs) else summary


def swept_axes(runs: xr.Dataset) -> list[str]:
    return [dim for dim in grid_dims(runs) if dim != "variant" and runs.sizes[dim] > 1]


def slices(runs: xr.Dataset, shown: Sequence[str]) -> list[Slice]:
    """One per variant, with the axes that are not shown held nearest the variant's default."""
    found = []
    for variant in np.atleast_1d(runs["variant"].values):
        own = runs.sel(variant=variant) if "variant" in runs.dims else runs
        defaults = VARIANTS[variant].parameters(runs.sizes["neuron"], runs.sizes["pattern"])
        defaults["noise"] = 0.0
        others = [dim for dim in grid_dims(own) if dim not in shown]
        own = own.isel(
            {d: reference_index(own[d].values.tolist(), defaults.get(d)) for d in others}
        )
        own = own.isel({d: slice(None, None, -(-own.sizes[d] // _MOST_VALUES)) for d in shown})
        held = (f"{symbol(d)} = {_text(own[d].item())}" for d in others if d in defaults)
        found.append(Slice(str(variant), own, ", ".join(held)))
    return found


def held_note(parts: Sequence[Slice]) -> str:
    if len({part.held for part in parts}) > 1:
        return " ".join(f"{variant_label(p.variant)} at {p.held}." for p in parts if p.held)
    return f"At {parts[0].held}." if parts[0].held else ""


def _text(value: Any) -> str:
    return value if isinstance(value, str) else f"{value:.4g}"


def _even(values: np.ndarray) -> bool:
    return bool(np.allclose(np.diff(values), np.diff(values).mean(), rtol=1e-3, atol=0))


def lay_out(axis: Axis, values: xr.DataArray, cells: bool = False) -> np.ndarray:
    """Scale and label an axis for sorted values. Return their positions, or their cells' edges."""
    axis.set_label_text(symbol(str(values.name)))
    given = values.values
    numeric = given.dtype.kind in "fi" and len(given) > 1
    ratio = given[-1] / given[0] if numeric and given[0] > 0 else 0
    log = ratio > 10 and not _even(given) and (_even(np.log(given)) or ratio > 100)
    if numeric and (not cells or len(given) > 8):
        positions = np.log(given) if log else given.astype(float)
        if log:
            axis.axes.set(**{f"{axis.axis_name}scale": "log"})  # type: ignore[attr-defined]
            plain_numbers(axis)
    else:
        positions, log = np.arange(len(given), dtype=float), False
        axis.set_ticks(positions, [_text(value) for value in given.tolist()])
    if cells:
        padded = np.pad(positions, 1, "reflect", reflect_type="odd")
        positions = (padded[1:] + padded[:-1]) / 2
    return np.exp(positions) if log else positions
