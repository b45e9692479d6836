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

from adnn.analysis.metadata import is_count, is_exponent, spans_decades
from adnn.figures import arguments, style
from adnn.figures.basins import attractor_planes
from adnn.figures.branches import Branches, curves_over, draw_curves
from adnn.figures.entries import DECADES, faintest, in_bands, without_faint_end
from adnn.figures.panels import AxesLike, Panel, PanelGrid, facets
from adnn.figures.reduction import no_value, reduce_runs
from adnn.figures.scales import set_scale
from adnn.figures.selection import MOST_PER_AXIS, At, outline_of, select
from adnn.figures.text import axis_symbol

_LINEAR = 0.1  # The exponents' colour scale is linear this near zero, and logarithmic beyond.
_USUAL_STEPS = 2000  # That suits the errors of a map's window of so many steps.
_MOST_CELLS = 2_000_000  # in all panels together
_AGREEING = "share of the most common regime"
_HATCHING: dict[str, Any] = {"hatch": "////", "edgecolor": style.GREY}
_ColourScale = tuple[dict[str, Any], dict[str, Any]]


def _exponent_unit(values: xr.DataArray, reach: float) -> float:
    """The exponent of a flow that is coloured like a map's 1, since its unit of time is arbitrary.

    It is the least power of ten with which the scale holds `reach`, and a short window's errors
    stay pale.
    """
    if "duration" not in values.attrs:
        return 1.0
    least = _USUAL_STEPS / values.attrs["duration"] / 10
    return float(10 ** np.ceil(np.log10(max(reach / 3, least))))


def _exponent_scale(values: xr.DataArray, finite: np.ndarray) -> _ColourScale:
    """Blue below 0 and red above it, as far as all but the 1% most extreme values reach."""
    reach = np.quantile(np.abs(finite), 0.99) if len(finite) else 0
    unit = _exponent_unit(values, reach)
    end = float(np.clip(reach / unit, 0.1, 3))
    marks = (0.05, 0.1, 0.2) if end < 0.3 else (0.1, 0.3, 1, 3)
    ticks = [0, *(sign * mark * unit for mark in marks if mark <= end for sign in (-1, 1))]
    limit = end * unit
    # The bar ends in an arrow on each side where values lie beyond it.
    if (values < -limit).any():
        extend = "both" if (values > limit).any() else "min"
    else:
        extend = "max" if (values > limit).any() else "neither"
    norm = SymLogNorm(_LINEAR * unit, linscale=0.8, vmin=-limit, vmax=limit)
    return {"cmap": "RdBu_r", "norm": norm}, {"ticks": ticks, "extend": extend, "format": "{x:g}"}


def colour_scale(values: xr.DataArray, log: bool) -> _ColourScale:
    """The colour map and norm for these values, and the options of their colour bar."""
    finite = values.values[np.isfinite(values.values)]
    if is_exponent(values) and not log:
        return _exponent_scale(values, finite)
    ends = (finite.min(), finite.max()) if len(finite) else (0, 1)
    if log:
        return {"cmap": "viridis", "norm": LogNorm(*ends)}, style.log_ticks(*ends)
    if values.attrs.get("rate"):
        ends = (0, 1)
    return {"cmap": "viridis", "norm": Normalize(*ends)}, {}


def _mesh(grid: PanelGrid, axes: Axes, plane: xr.DataArray, **options: Any) -> Any:
    """Draw values over (y, x), each in a cell around its place on the axes."""
    y, x = plane.dims
    log_axes = []
    for dim, axis, scale in ((x, axes.xaxis, "xscale"), (y, axes.yaxis, "yscale")):
        plane = plane.assign_coords({dim: set_scale(axis, plane[dim], cells=True)})
        if plane.sizes[dim] == 1:  # xarray needs two values to give a cell its width.
            plane = plane.isel({dim: [0, 0]}).assign_coords({dim: [-0.25, 0.25]})
        if axis.get_scale() == "log":
            options[scale] = "log"
            log_axes.append(axis)
    if plane.size * len(grid.axes) > style.MOST_SHAPES:
        options["rasterized"] = True
    else:
        # An outline in the cell's own colour hides the seams that PDF viewers draw between cells.
        options |= {"edgecolors": "face", "linewidth": 0.35}
    mesh = plane.plot.pcolormesh(ax=axes, add_colorbar=False, add_labels=False, **options)
    for axis in log_axes:  # xarray has set their scale again, and so their labels.
        style.plain_numbers(axis)
    axes.spines[:].set_visible(True)
    return mesh


def _hatch(grid: PanelGrid, panels: list[Axes]) -> None:
    """Mark the cells without runs in these panels. Any plain colour could be read as a result."""
    for axes in panels:
        axes.patch.set(linewidth=0, **_HATCHING)
    if panels:
        grid.legend["no runs"] = Patch(facecolor="none", linewidth=0.4, **_HATCHING)


def _draw_classes(grid: PanelGrid, value: str, colours: Mapping[str, Any]) -> None:
    """Each cell holds the position of its class in `colours`, and is paler if fewer runs agree."""
    names = np.array(list(colours))
    palette = to_rgba_array(list(colours.values()))
    seen, hatched = set(), []
    for axes, plane in grid:
        mesh = _mesh(grid, axes, plane[value])
        classes = plane[value].values
        agreement = plane[_AGREEING].values[..., None] if _AGREEING in plane else 1
        faded = 1 - agreement * (1 - palette[classes])  # toward white, which is 1
        mesh.set_array(np.broadcast_to(faded, (*mesh.get_array().shape, 4)))
        here = set(names[np.unique(classes)])
        seen |= here
        if "no runs" in here:
            hatched.append(axes)
    grid.legend_colours({name: colour for name, colour in colours.items() if name in seen})
    _hatch(grid, hatched)


def _classified(table: xr.Dataset, value: str) -> tuple[xr.Dataset, dict[str, Any]]:
    """The table with each cell's class of regime, period or count, and the classes' colours."""
    exists = table["runs"] > 0
    if value == "regime":
        regimes = style.regime_colours(table.data_vars)
        colours = regimes | style.GAP_COLOURS
        shares = table[list(regimes)].to_dataarray().fillna(0)
        table[_AGREEING] = shares.max("variable").where(exists, 1)
        classes = shares.argmax("variable")
    else:
        named = dict(style.PERIOD_CLASSES.values())
        if value != "period":  # It is another count.
            named = dict(zip(style.COUNT_NAMES, named.values(), strict=True))
        colours = named | style.GAP_COLOURS
        classes = table[value].copy(data=np.digitize(table[value], [*style.PERIOD_CLASSES]) - 1)
        classes = classes.where(table[value].notnull(), list(colours).index("no value"))
        classes = classes.where(table["diverged"] != 1, list(colours).index("diverged"))
    return table.assign({value: classes.where(exists, list(colours).index("no runs"))}), colours


def _draw_gaps(grid: PanelGrid, axes: Axes, plane: xr.Dataset, value: str) -> None:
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


def _draw_numbers(
    grid: PanelGrid, values: xr.DataArray, label: str, log: bool, floor: float
) -> None:
    """With a `floor` above 0, the scale is logarithmic, and lesser values get its lowest colour."""
    least = floor or -1e300
    colours, bar = colour_scale(values.clip(least) if floor else values, log or floor > 0)
    if floor and (values < floor).any():
        bar["extend"] = "min"
    for axes, plane in grid:
        # An infinite value would be drawn as missing, and not in the colour of the scale's end.
        mesh = _mesh(grid, axes, plane[values.name].clip(least, 1e300), **colours)
        _draw_gaps(grid, axes, plane, str(values.name))
    _hatch(grid, [axes for axes, plane in grid if not (plane["runs"] > 0).all()])
    grid.colour_bar(mesh, label, **bar).minorticks_off()


def _grid_for(panels: list[Panel], ax: AxesLike) -> PanelGrid:
    """One fine map is drawn larger, so that each of its cells has a pixel."""
    fine = len(panels) == 1 and max(panels[0].data.sizes.values()) > 100
    return PanelGrid(panels, ax, (4.2, 3.8) if fine else (3.1, 2.7))


def _most_per_axis(outline: arguments.Outline, at: At) -> int:
    """So many values of x and of y keep all panels together within _MOST_CELLS."""
    if "stimulus" in at:
        groups = np.size(at["stimulus"])
    else:
        groups = len(set(outline.others.get("kind", [""])))
    panels = len(outline.axes["variant"]) * groups
    return min(MOST_PER_AXIS, math.isqrt(_MOST_CELLS // panels))


@style.styled()
def draw_map(
    runs: xr.Dataset,
    map: str = "lyapunov",
    *,
    x: str | None = None,
    y: str | None = None,
    at: At | None = None,
    statistic: str | None = None,
    log: bool | None = None,
    curves: Branches | None = None,
    ax: AxesLike = None,
) -> Figure:
    """Map a variable or a rate over two axes, with a panel per variant and kind of cue.

    A cell shows the rate among its distinct runs, the most common `regime` or `period`, or the mean
    of any other variable. Over initial states, `attractor` draws the basins, and over other axes it
    counts the attractors. A measure with a dimension of its own, such as `power`, is drawn over the
    first swept axis and that dimension.

    Args:
        runs: A result of a sweep.
        map: The variable or rate.
        x: The horizontal axis; by default the first swept one.
        y: The vertical axis; by default a measure's own dimension, or the next swept axis.
        at: The slice to draw, as a dict from an axis to its values.
        statistic: "mean", or "mode" for the most common value, which is the default for `period`.
        log: Whether the scale of the value is logarithmic; by default only that of `power` is.
        curves: What `adnn.bifurcation_curve` returns, or a list of such, to draw over the map.
        ax: One or several Axes to draw on, in place of a new figure.

    Returns:
        The matplotlib Figure.

    Examples:
        >>> runs = adnn.sweep("adachi", stimuli=["p4"], a=[1, 2, 3], k_r=[0.7, 0.8, 0.9])
        >>> figure = adnn.plot.map(runs, "period", x="a", y="k_r")
    """
    outline = outline_of(runs)
    at = at or {}
    laid_over, x, y = curves_over(curves, x, y)
    x, y = arguments.map_axes(outline, map, x, y, at)
    basins = map == "attractor" and (x in outline.starts or y in outline.starts)
    selection = select(
        runs, at, shown=[x, y], most_per_axis=_most_per_axis(outline, at), pool_starts=not basins
    )
    over = f"over {axis_symbol(runs[x])} and {axis_symbol(runs[y])}"
    if basins:
        panels, colours = attractor_planes(selection, x, y)
        grid = _grid_for(panels, ax)
        _draw_classes(grid, map, colours)
        caption = f"Basins of attraction: where the run from each cell ends, {over}."
        trial = "The first trial is drawn." if selection.first.sizes.get("trial", 1) > 1 else ""
        return grid.finish(caption, trial, *selection.notes)

    in_decades = log is not False and map in runs.data_vars and spans_decades(runs[map])
    log = bool(log) and not in_decades  # That scale has a colour for 0 too.
    reduced = reduce_runs(selection, map, statistic, log)
    table, fitting_notes = reduced.table, []
    for dim in (dim for dim in (x, y) if dim in arguments.own_dims(outline, map)):
        if in_decades:
            table, note = without_faint_end(table, map, dim)
            fitting_notes.append(note)
        table, note = in_bands(table, map, dim)
        fitting_notes.append(note)
    counts = map == "period" or (map != "regime" and is_count(table[map]))
    in_classes = map == "regime" or (counts and statistic != "mean" and not log)
    if in_classes:
        table, colours = _classified(table, map)
    # Where every run diverges, a map of the exponent or the period still has that to show.
    known = table["runs"] > 0 if in_classes or map == "lyapunov" else table[map].notnull()
    # `facets` leaves out a panel in which this is NaN throughout.
    table["is known"] = known.where(known).broadcast_like(table[map])
    dims = reduced.dim(y), reduced.dim(x)
    panels, left_out = facets(table.transpose(..., *dims), "is known", dims)
    grid = _grid_for(panels, ax)
    if in_classes:
        _draw_classes(grid, map, colours)
    elif panels:
        _draw_numbers(grid, table[map], reduced.label, log, faintest(table[map]) * in_decades)
    draw_curves(grid, laid_over, table[dims[1]], table[dims[0]])
    what = "most common regime" if map == "regime" else reduced.label
    caption = f"The {what} {over}. {reduced.method}"
    paler = "Paler where fewer runs agree." if map == "regime" and (table["runs"] > 1).any() else ""
    # The legend of such a count has only numbers.
    key = f"Colour: {reduced.label}." if in_classes and map not in ("regime", "period") else ""
    if in_decades:
        caption += f" The colours span at most {DECADES} decades, and the lowest includes 0."
    notes = key, paler, left_out, *fitting_notes, *reduced.notes
    return grid.finish(caption, *notes, empty=no_value(map))
