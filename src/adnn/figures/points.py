"""Listed or sampled points: a value against each of their parameters, and over each pair."""

from itertools import product

import numpy as np
import pandas as pd
import seaborn as sns
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure

from adnn.analysis.exponents import mean_exponent
from adnn.analysis.metadata import is_exponent, point_axes
from adnn.figures import arguments, style
from adnn.figures.maps import colour_scale
from adnn.figures.marks import draw_band
from adnn.figures.panels import AxesLike, Panel, PanelGrid, facets
from adnn.figures.reduction import Reduction, has_intervals, no_value, reduce_runs, zero_period_note
from adnn.figures.scales import is_numeric, set_scale
from adnn.figures.selection import At, outline_of, select
from adnn.figures.text import GROUP

_MOST_POINTS = 20_000
_MOST_BARS = 100  # More points get no intervals, which would hide them.
_BINS = 10
_MOST_PAIRED = 8  # parameters, which make 28 pairs


def _reduced(
    runs: xr.Dataset, key: str, value: str | None, at: At | None, statistic: str | None, log: bool
) -> tuple[Reduction, str, list[xr.DataArray]]:
    """The value at each point, its name, and the parameters that differ between the points."""
    outline = outline_of(runs)
    value = value or outline.default_value
    arguments.check_points(outline, key, value, at or {})
    selection = select(runs, at, shown=["point"], most_per_axis=_MOST_POINTS)
    points = selection.first.coords.to_dataset().sortby("point")
    along = [points[name] for name in point_axes(points)]
    varied = [parameter for parameter in along if len(np.unique(parameter)) > 1]
    reduced = reduce_runs(selection, value, statistic, log)
    reduced.notes.insert(0, zero_period_note(reduced.table[value]))
    return reduced, value, varied


def _positions(axes: Axes, side: str, parameter: xr.DataArray) -> np.ndarray:
    """Scale one side of a panel for a parameter, and return where each point lies along it."""
    values, index = np.unique(parameter, return_inverse=True)
    ordered = xr.DataArray(values, name=parameter.name, attrs=parameter.attrs)
    if not is_numeric(ordered):
        axes.set(**{f"{side}margin": 0.2})
    return set_scale(getattr(axes, f"{side}axis"), ordered)[index]


def dot_look(points: int) -> dict:
    """The more points there are, the smaller their dots."""
    size = float(np.clip(4000 / points, 2, 22))
    return {"s": size, "linewidth": 0, "rasterized": points > style.MOST_SHAPES}


def _draw_trend(grid: PanelGrid, axes: Axes, x: np.ndarray, values: xr.DataArray) -> None:
    meaning = "mean of each tenth of the points"
    if values.name == "period":
        values = values.where(values > 0)
        meaning += ", less those at 0"
    tenths = pd.qcut(x, _BINS, labels=False, duplicates="drop")
    bins = pd.DataFrame({"x": x, "y": values.values}).groupby(tenths)
    means = bins["y"].agg(lambda ys: float(mean_exponent(ys)) if is_exponent(values) else ys.mean())
    axes.plot(bins["x"].median(), means, color=style.RED)
    grid.legend_line(meaning, color=style.RED)


def scatter_grid(
    rows: list[tuple[str, xr.DataArray]],
    parameters: list[xr.DataArray],
    label: str,
    ax: AxesLike,
    log: bool = False,
    trend: bool = True,
) -> PanelGrid:
    """For each title with its values a row of panels, with one for each parameter."""
    panels = [
        Panel(name if column == 0 else "", (parameter, values))
        for name, values in rows
        for column, parameter in enumerate(parameters)
    ]
    columns = len(parameters) if len(rows) > 1 else None  # A single row may wrap.
    grid = PanelGrid(panels, ax, (2.5, 2.0), share="y", columns=columns)
    for axes, (parameter, values) in grid:
        x = _positions(axes, "x", parameter)
        look = dot_look(len(x))
        sns.scatterplot(x=x, y=values.values, color=style.BLUE, alpha=0.5, ax=axes, **look)
        if trend and is_numeric(parameter) and len(x) >= 5 * _BINS:
            _draw_trend(grid, axes, x, values)
        axes.set(ylabel=label, yscale="log" if log else "linear")
        if is_exponent(values) and not log:
            style.zero_line(axes)
    return grid


def pairs_grid(
    values: xr.DataArray,
    parameters: list[xr.DataArray],
    label: str,
    ax: AxesLike,
    log: bool = False,
    on_top: int = 1,
) -> tuple[PanelGrid, str]:
    """A panel for each pair of parameters, and a note if some are left out.

    The greatest values are drawn last, over the others, or with `on_top` -1 the least.
    """
    shown = parameters[:_MOST_PAIRED] if values.notnull().any() else []
    # The panels above the diagonal would repeat those below it. A new figure leaves them blank, and
    # the caller's axes are not spent on them.
    corner = [
        Panel("", (x, y) if column <= row else None)
        for row, y in enumerate(shown[1:])
        for column, x in enumerate(shown[:-1])
        if ax is None or column <= row
    ]
    size = (1.9, 1.8) if len(shown) > 2 else (3.4, 2.9)
    grid = PanelGrid(corner, ax, size, share="", columns=max(1, len(shown) - 1))
    colours, bar = colour_scale(values, log)
    order = np.argsort((on_top * values).fillna(-np.inf).values)
    look = dot_look(len(order)) | {
        "hue": values.clip(-1e300, 1e300).values[order],  # Infinite values get a colour too.
        "palette": colours["cmap"],
        "hue_norm": colours["norm"],
        "linewidth": 0.2,
        "edgecolor": style.GREY,
    }
    for axes, pair in grid:
        if pair is None:
            axes.set_axis_off()
            continue
        along_x, along_y = pair
        x = _positions(axes, "x", along_x)[order]
        y = _positions(axes, "y", along_y)[order]
        sns.scatterplot(x=x, y=y, ax=axes, legend=False, **look)
        if grid.owns_figure:
            axes.label_outer()
    if corner:
        grid.colour_bar(ScalarMappable(**colours), label, shrink=0.7, **bar)
    if len(parameters) > _MOST_PAIRED:
        return grid, f"The first {_MOST_PAIRED} parameters are drawn."
    return grid, ""


@style.styled()
def draw_scatter(
    runs: xr.Dataset,
    scatter: str | None = None,
    *,
    at: At | None = None,
    statistic: str | None = None,
    log: bool = False,
    ax: AxesLike = None,
) -> Figure:
    """Draw a variable or a rate at each `point` against each of the points' parameters.

    Each variant and kind of cue has a row of panels.

    Args:
        runs: A result with listed or sampled points.
        scatter: A variable or a rate; by default `ideal`, or `lyapunov` without patterns.
        at: The slice to draw, as a dict from an axis to its values.
        statistic: "mean", or "mode" for the most common value, which is the default for `period`.
        log: Whether the scale of the value is logarithmic.
        ax: One or several Axes to draw on, in place of a new figure.

    Returns:
        The matplotlib Figure.

    Examples:
        >>> sample = {"number": 16, "ranges": {"k_r": [0.5, 0.9], "alpha": [2, 20]}}
        >>> runs = adnn.sweep("adachi", stimuli=["p4"], sample=sample)
        >>> figure = adnn.plot.scatter(runs, "lyapunov")
    """
    reduced, value, parameters = _reduced(runs, "scatter", scatter, at, statistic, log)
    groups, left_out = facets(reduced.table, value, ["point"])
    rows = [(name, group[value]) for name, group, _ in groups]
    grid = scatter_grid(rows, parameters, reduced.label, ax, log)
    caption = f"The {reduced.label} at each point, against each parameter. {reduced.method}"
    if has_intervals(reduced.table, value) and reduced.table.sizes["point"] <= _MOST_BARS:
        caption += " Bars are 95% intervals."
        for axes, (group, parameter) in zip(grid.axes, product(groups, parameters), strict=False):
            low, high = (group.data[f"{value}_{end}"].values for end in ("low", "high"))
            x = _positions(axes, "x", parameter)
            draw_band(axes, x, low, high, (*style.BLUE, 0.4), joined=False)
    return grid.finish(caption, left_out, *reduced.notes, empty=no_value(value))


@style.styled()
def draw_pairs(
    runs: xr.Dataset,
    pairs: str | None = None,
    *,
    at: At | None = None,
    statistic: str | None = None,
    log: bool = False,
    ax: AxesLike = None,
) -> Figure:
    """Draw each `point` over each pair of its parameters, coloured by a variable or a rate.

    Of several variants or kinds of cue the least value is shown, unless `at` picks one.

    Args:
        runs: A result with listed or sampled points.
        pairs: A variable or a rate; by default `ideal`, or `lyapunov` without patterns.
        at: The slice to draw, as a dict from an axis to its values.
        statistic: "mean", or "mode" for the most common value, which is the default for `period`.
        log: Whether the scale of the value is logarithmic.
        ax: One or several Axes to draw on, in place of a new figure.

    Returns:
        The matplotlib Figure.

    Examples:
        >>> sample = {"number": 16, "ranges": {"k_r": [0.5, 0.9], "alpha": [2, 20]}}
        >>> runs = adnn.sweep("adachi", stimuli=["p4"], sample=sample)
        >>> figure = adnn.plot.pairs(runs, "lyapunov")
    """
    reduced, value, parameters = _reduced(runs, "pairs", pairs, at, statistic, log)
    values = reduced.table[value].min(["variant", GROUP])
    several = reduced.table[value].size > values.size
    label = f"{reduced.label}, least of the variants and cues" if several else reduced.label
    grid, cut = pairs_grid(values, parameters, label, ax, log)
    caption = f"The {label} at each point, over each pair of parameters. {reduced.method}"
    empty = no_value(value) if len(parameters) > 1 else "the points differ in one parameter only"
    return grid.finish(caption, cut, *reduced.notes, empty=empty)
