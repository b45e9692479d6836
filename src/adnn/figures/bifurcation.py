"""Bifurcation diagrams, with both directions where the state was carried along."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from adnn.base.errors import InputError
from adnn.figures import style
from adnn.figures.panels import AxesLike, PanelGrid
from adnn.figures.scales import set_scale
from adnn.figures.selection import At, select
from adnn.figures.text import axis_symbol, plain, with_subscripts

_MOST_PER_AXIS = 4000
# Each one's label, colour and size of dot. The second is smaller, so both show where they agree.
_DIRECTIONS = {
    "up": ("carried upward", style.BLUE, 2.6),
    "down": ("carried downward", style.RED, 1.1),
}


def _draw_dots(grid: PanelGrid, axes: Axes, values: xr.DataArray, along: str, scale: float) -> None:
    x = set_scale(axes.xaxis, values[along])
    values = values.transpose(..., along)
    if "direction" not in values.coords:
        style.dots(axes, x, values, size=1.2 * scale, alpha=0.35 * scale**0.5)
        return
    for direction, (label, colour, size) in _DIRECTIONS.items():
        if direction in values["direction"].values:
            one = values.sel(direction=direction) if "direction" in values.dims else values
            style.dots(axes, x, one, size=size * scale, alpha=0.8, colour=colour)
            grid.legend_line(label, marker="o", linestyle="", color=colour)


def _moments(diagram: xr.Dataset) -> str:
    """The end of the caption, which says when the points were taken."""
    if at := diagram.attrs.get("at"):
        moments = "maxima" if at == "maxima" else f"{plain(at)} events"
        return (
            f"at the {moments} in the window of trial 0. A value that has more than "
            f"{diagram.sizes.get('event', 1):,} shows a random sample of them."
        )
    return f"at {diagram.sizes.get('time', 1):,} steps after the transient of trial 0."


def _steps_left_out(diagram: xr.Dataset) -> str:
    shown, measured = diagram.sizes.get("time", 1), diagram.attrs.get("measured_steps", 0)
    if "at" in diagram.attrs or shown >= measured:
        return ""
    return f"Each value shows only {shown:,} consecutive steps of the {measured:,} measured."


@style.styled()
def draw_bifurcation(diagram: xr.Dataset, *, at: At | None = None, ax: AxesLike = None) -> Figure:
    """Draw a bifurcation diagram, with a colour for each direction in which it was carried.

    Args:
        diagram: What `adnn.bifurcation` returns, or bifurcation.nc.
        at: The slice to draw, as a dict from an axis to its values.
        ax: One or several Axes to draw on, in place of a new figure.

    Returns:
        The matplotlib Figure.

    Examples:
        >>> figure = adnn.plot.bifurcation(adnn.bifurcation("adachi", "k_r", k_r=[0.7, 0.8, 0.9]))
    """
    attrs = getattr(diagram, "attrs", {})  # `select` refuses what is no Dataset.
    observed = attrs.get("observed", "potential")
    along = attrs.get("along")
    selection = select(
        diagram, at, observed, shown=[along], most_per_axis=_MOST_PER_AXIS, pool_starts=False
    )
    if along not in diagram.dims:
        raise InputError(f"a bifurcation diagram needs several values of '{along}'")
    panels = [
        one._replace(data=one.data[observed].sortby(along)) for one in selection.by_stimulus()
    ]
    panels = [panel for panel in panels if panel.data.notnull().any()]
    grid = PanelGrid(panels, ax, (3.4, 2.6) if len(panels) > 1 else (5.0, 3.2), share="x")
    label = with_subscripts(selection.first[observed].attrs.get("long_name", observed))
    label = label.replace("eta + xi", "$η$ + $ξ$")
    scale = float(np.clip((60 / diagram.sizes[along]) ** 0.5, 0.8, 2.5))  # Few values, larger dots.
    for number, (axes, values) in enumerate(grid):
        _draw_dots(grid, axes, values, str(along), scale)
        if not grid.owns_figure or number % grid.columns == 0:
            axes.set_ylabel(label, wrap=True)
    # The legend names the directions that were drawn.
    carried = ", with the state carried from each value to the next" if grid.legend else ""
    caption = (
        f"Bifurcation diagram along {axis_symbol(diagram[along])}{carried}: {label}, "
        f"{_moments(diagram)}"
    )
    coarse = plain(attrs.get("step_remark", ""))
    empty = "every run diverged or had no event" if "at" in attrs else "every run diverged"
    if coarse:
        empty = "the step dt is too coarse"
    return grid.finish(caption, coarse, _steps_left_out(diagram), *selection.notes, empty=empty)
