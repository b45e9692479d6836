"""A variable or a rate over a plane of two axes."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, LogNorm, Normalize, SymLogNorm, to_rgba_array
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import LogLocator

from adnn.analysis.metadata import is_exponent
from adnn.figures import arguments, style
from adnn.figures.basins import attractor_planes
from adnn.figures.panels import AxesLike, Panel, PanelGrid, facets
from adnn.figures.reduction import no_value, reduce_runs
from adnn.figures.scales import set_scale
from adnn.figures.selection import MOST_PER_AXIS, At, outline_of, select
from adnn.figures.text import axis_symbol

_LINEAR = 0.1  # The exponents' colour scale is linear this near zero, and logarithmic beyond.
_MOST_CELLS = 2_000_000  # in all panels together
_AGREEING = "share of the most common regime"
_HATCHING: dict[str, Any] = {"hatch": "////", "edgecolor": style.GREY}


def colour_scale(values: xr.DataArray, log: bool) -> tuple[dict[str, Any], dict[str, Any]]:
    """The colour map and norm for these values, and the options of their colour bar."""
    finite = values.values[np.isfinite(values.values)]
    if is_exponent(values) and not log:
        limit = float(np.clip(np.quantile(np.abs(finite), 0.99) if len(finite) else 0, 0.1, 3))
        marks = (0.05, 0.1, 0.2) if limit < 0.3 else (0.1, 0.3, 1, 3)
        ticks = [0, *(sign * mark for mark in marks if mark <= limit for sign in (-1, 1))]
        below, above = bool((values < -limit).any()), bool((values > limit).any())
        extend = ("neither", "min", "max", "both")[below + 2 * above]
        norm = SymLogNorm(_LINEAR, linscale=0.8, vmin=-limit, vmax=limit)
        bar: dict[str, Any] = {"ticks": ticks, "extend": extend, "format": "{x:g}"}
        return {"cmap": "RdBu_r", "norm": norm}, bar
    bar = {"ticks": LogLocator(subs=[1, 2, 5]), "format": "{x:g}"} if log else {}
    is_share = values.attrs.get("rate")
    ends = (0, 1) if (is_share and not log) or not len(finite) else (finite.min(), finite.max())
    return {"cmap": "viridis", "norm": (LogNorm if log else Normalize)(*ends)}, bar


def _mesh(grid: PanelGrid, axes: Axes, plane: xr.DataArray, **options: Any) -> Any:
    """Draw values over (y, x), each in a cell around its place on the axes."""
    y, x = plane.dims
    places = {x: set_scale(axes.xaxis, plane[x], True), y: set_scale(axes.yaxis, plane[y], True)}
    plane = plane.assign_coords(places)
    for dim in (dim for dim in places if plane.sizes[dim] == 1):  # xarray needs two for a width.
        plane = plane.isel({dim: [0, 0]}).assign_coords({dim: [-0.25, 0.25]})
    many = plane.size * len(grid.axes) > style.MOST_SHAPES
    # An outline in the cell's own colour hides the seams that PDF viewers draw between cells.
    options |= {"rasterized": True} if many else {"edgecolors": "face", "linewidth": 0.35}
    logs = {
        side: axis
        for side, axis in (("x", axes.xaxis), ("y", axes.yaxis))
        if axis.get_scale() == "log"
    }
    options |= {f"{side}scale": "log" for side in logs}
    mesh = plane.plot.pcolormesh(ax=axes, add_colorbar=False, add_labels=False, **options)
    for axis in logs.values():
        style.plain_numbers(axis)
    axes.spines[:].set_visible(True)
    return mesh


def _hatch(grid: PanelGrid, panels: list[Axes]) -> None:
    """Mark the cells without runs in these panels. Any plain colour could be read as a result."""
    for axes in panels:
        axes.patch.set(linewidth=0, **_HATCHING)
    if panels:
        grid.legend["no runs"] = Patch(facecolor="none", linewidth=0.4, **_HATCHING)


def _classes(grid: PanelGrid, value: str, colours: Mapping[str, Any]) -> None:
    """Each cell holds the position of its class in `colours`, and is paler if fewer runs agree."""
    names, palette = np.array(list(colours)), to_rgba_array(list(colours.values()))
    seen, hatched = set(), []
    for axes, plane in grid:
        mesh = _mesh(grid, axes, plane[value])
        shape, classes = mesh.get_array().shape, plane[value].values
        agreement = plane[_AGREEING].values[..., None] if _AGREEING in plane else 1
        mesh.set_array(np.broadcast_to(1 - agreement * (1 - palette[classes]), (*shape, 4)))
        here = set(names[np.unique(classes)])
        seen |= here
        if "no runs" in here:
            hatched.append(axes)
    grid.legend_colours({name: colour for name, colour in colours.items() if name in seen})
    _hatch(grid, hatched)


def _classified(table: xr.Dataset, value: str) -> tuple[xr.Dataset, dict[str, Any]]:
    """The table with each cell's class of regime or period, and the colours of the classes."""
    exists = table["runs"] > 0
    if value == "regime":
        colours = style.REGIME_COLOURS | style.GAP_COLOURS
        shares = table[list(style.REGIME_COLOURS)].to_dataarray().fillna(0)
        table[_AGREEING] = shares.max("variable").where(exists, 1)
        classes = shares.argmax("variable")
    else:
        colours = dict(style.PERIOD_CLASSES.values()) | style.GAP_COLOURS
        classes = table[value].copy(data=np.digitize(table[value], [*style.PERIOD_CLASSES]) - 1)
        classes = classes.where(table[value].notnull(), list(colours).index("diverged"))
    return table.assign({value: classes.where(exists, list(colours).index("no runs"))}), colours


def _gaps(grid: PanelGrid, axes: Axes, plane: xr.Dataset, value: str) -> None:
    """Colour the cells that have runs but no value, by whether all of their runs diverged."""
    lacking = plane[value].isnull() & (plane["runs"] > 0)
    diverged = plane.get("diverged", 0) == 1
    for gap, cells in (
        ("diverged", lacking & diverged),
        ("no value", lacking & np.logical_not(diverged)),
    ):
        if cells.any():
            colour = style.GAP_COLOURS[gap]
            _mesh(grid, axes, cells.where(cells), cmap=ListedColormap([colour]), vmin=0, vmax=1)
            grid.legend_colours({gap: colour})


def _numbers(grid: PanelGrid, values: xr.DataArray, label: str, log: bool) -> None:
    colours, bar = colour_scale(values, log)
    for axes, plane in grid:
        mesh = _mesh(grid, axes, plane[values.name].clip(-1e300, 1e300), **colours)
        _gaps(grid, axes, plane, str(values.name))
    _hatch(grid, [axes for axes, plane in grid if not (plane["runs"] > 0).all()])
    grid.colour_bar(mesh, label, **bar).minorticks_off()


def _grid_for(panels: list[Panel], ax: AxesLike) -> PanelGrid:
    """One fine map is drawn larger, so that each of its cells has a pixel."""
    fine = len(panels) == 1 and max(panels[0].data.sizes.values()) > 100
    return PanelGrid(panels, ax, (4.2, 3.8) if fine else (3.1, 2.7))


@style.styled()
def draw_map(
    runs: xr.Dataset,
    map: str = "lyapunov",
    *,
    x: str | None = None,
    y: str | None = None,
    at: At | None = None,
    statistic: str | None = None,
    log: bool = False,
    ax: AxesLike = None,
) -> Figure:
    """Map a variable or a rate over two axes, with a panel per variant and kind of cue.

    A cell shows the rate among its distinct runs, the most common `regime` or `period`, or the mean
    of any other variable. Over initial states, `attractor` draws the basins, and over other axes it
    counts the attractors.

    Args:
        runs: A result of a sweep.
        map: The variable or rate.
        x: The horizontal axis; by default the first swept one.
        y: The vertical axis; by default the next swept one.
        at: The slice to draw, as a dict from an axis to its values.
        statistic: "mean", or "mode" for the most common value, which is the default for `period`.
        log: Whether the scale of the value is logarithmic.
        ax: One or several Axes to draw on, in place of a new figure.

    Returns:
        The matplotlib Figure.

    Examples:
        >>> runs = adnn.sweep("adachi", stimuli=["p4"], a=[1, 2, 3], k_r=[0.7, 0.8, 0.9])
        >>> figure = adnn.plot.map(runs, "period", x="a", y="k_r")
    """
    outline, at = outline_of(runs), at or {}
    x, y = arguments.map_axes(outline, map, x, y, at)
    kinds = set(outline.others.get("kind", [""]))
    groups = np.size(at["stimulus"]) if "stimulus" in at else len(kinds)
    most = min(MOST_PER_AXIS, math.isqrt(_MOST_CELLS // (len(outline.axes["variant"]) * groups)))
    basins = map == "attractor" and bool({x, y} & set(outline.starts))
    selection = select(runs, at, shown=[x, y], most_per_axis=most, pool_starts=not basins)
    over = f"over {axis_symbol(runs[x])} and {axis_symbol(runs[y])}"
    if basins:
        panels, colours = attractor_planes(selection, x, y)
        trial = "The first trial is drawn." * (selection.first.sizes.get("trial", 1) > 1)
        _classes(grid := _grid_for(panels, ax), map, colours)
        caption = f"Basins of attraction: where the run from each cell ends, {over}."
        return grid.finish(caption, trial, *selection.notes)

    table, label, method, notes = reduced = reduce_runs(selection, map, statistic, log)
    in_classes = map == "regime" or (map == "period" and statistic != "mean" and not log)
    if in_classes:
        table, colours = _classified(table, map)
    # Where every run diverges, a map of the exponent or the period still has that to show.
    known = table["runs"] > 0 if in_classes or map == "lyapunov" else table[map].notnull()
    table["is known"] = known.where(known).broadcast_like(table[map])
    dims = reduced.dim(y), reduced.dim(x)
    panels, left_out = facets(table.transpose(..., *dims), "is known", dims)
    grid = _grid_for(panels, ax)
    if in_classes:
        _classes(grid, map, colours)
    elif panels:
        _numbers(grid, table[map], label, log)
    what = "most common regime" if map == "regime" else label
    paler = "Paler where fewer runs agree." * bool(map == "regime" and (table["runs"] > 1).any())
    return grid.finish(f"The {what} {over}. {method}", paler, left_out, *notes, empty=no_value(map))
