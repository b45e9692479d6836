"""The Lyapunov spectrum, at one grid point or along an axis."""

import math

import numpy as np
import seaborn as sns
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from adnn.analysis.metadata import has_flows
from adnn.base.errors import InputError
from adnn.figures import arguments, style
from adnn.figures.curves import draw_panel, line_colours
from adnn.figures.marks import draw_band
from adnn.figures.panels import AxesLike, PanelGrid, facets
from adnn.figures.reduction import has_intervals, no_value, reduce_runs
from adnn.figures.scales import set_scale
from adnn.figures.selection import At, select
from adnn.figures.text import axis_symbol

_MOST_LINES = 200
_FEW_LINES = 20  # More are drawn thin, and without their intervals.
_LOWEST = -5  # A saturated neuron can give an exponent of -200, which would flatten the others.


def _draw_along(grid: PanelGrid, x: str, ranks: np.ndarray) -> None:
    """A line for each exponent, coloured by its rank. The largest is drawn last, and so on top."""
    every = math.ceil(len(ranks) / _MOST_LINES)
    colours = ListedColormap(sns.color_palette("viridis", min(len(ranks), 256)))
    scale = ScalarMappable(Normalize(ranks.min() - 0.5, ranks.max() + 0.5), colours)
    for axes, panel in grid:
        positions = set_scale(axes.xaxis, panel[x])
        drawn = panel["lyapunov"].transpose(x, "exponent")[:, ::every]
        axes.set_prop_cycle(color=scale.to_rgba(drawn["exponent"].values[::-1]))
        marks = ".-" if len(positions) <= 12 else "-"
        width = 1 if len(ranks) <= _FEW_LINES else 0.5
        axes.plot(positions, drawn[:, ::-1], marks, linewidth=width, ms=2)
        if has_intervals(panel, "lyapunov") and len(ranks) <= _FEW_LINES:
            for rank in ranks:
                low, high = (panel[f"lyapunov_{end}"].sel(exponent=rank) for end in ("low", "high"))
                draw_band(axes, positions, low.values, high.values, scale.to_rgba(rank))
    grid.colour_bar(scale, "rank, largest first", ticks=MaxNLocator(integer=True))


def _zoom_in(axes: Axes, values: np.ndarray) -> bool:
    """Limit the panel to the exponents above _LOWEST if others lie far below. Say if it did."""
    upper = values[values > _LOWEST]
    if axes.get_ylim()[0] >= 2 * _LOWEST or not len(upper):
        return False
    low = upper.min()
    high = max(0, upper.max())
    axes.set_ylim(low - 0.1 * (high - low) - 0.01, high + 0.05 * (high - low) + 0.01)
    return True


@style.styled()
def draw_spectrum(
    runs: xr.Dataset, *, x: str | None = None, at: At | None = None, ax: AxesLike = None
) -> Figure:
    """Draw the Lyapunov exponents against their rank, or with `x` each of them along that axis.

    Args:
        runs: A result with `exponents` above 1.
        x: An axis along which to draw each exponent.
        at: The slice to draw, as a dict from an axis to its values.
        ax: One or several Axes to draw on, in place of a new figure.

    Returns:
        The matplotlib Figure.

    Examples:
        >>> figure = adnn.plot.spectrum(adnn.sweep("adachi", variant="adnn", exponents=4))
    """
    # Along an axis each variant gets a panel. Otherwise they are lines in one, and so are shown.
    shown = ["exponent"] if x else ["exponent", "variant"]
    selection = select(runs, at, x=x, shown=shown)
    if runs.sizes.get("exponent", 1) < 2:
        raise InputError(arguments.ONE_EXPONENT)
    table, label, _method, notes = reduce_runs(selection, "lyapunov")
    panels, left_out = facets(table, "lyapunov", selection.shown)
    grid = PanelGrid(panels, ax, share="x")
    if x and panels:
        _draw_along(grid, x, table["exponent"].values)
    hidden = "Exponents of −∞ are not drawn." if np.isneginf(table["lyapunov"]).any() else ""
    for axes, panel in grid:
        if x is None:
            colours = line_colours(panel["variant"], selection)
            draw_panel(grid, axes, panel, "lyapunov", "exponent", "variant", colours)
        style.zero_line(axes)
        if not has_flows(runs) and _zoom_in(axes, panel["lyapunov"].values):
            hidden = f"Exponents below −{-_LOWEST} may lie outside the panels."
        axes.set_ylabel(label)
    along = f" along {axis_symbol(table[x])}" if x else ""
    caption = f"The Lyapunov spectrum{along}: each exponent's mean over the distinct runs."
    if has_intervals(table, "lyapunov") and (not x or table.sizes["exponent"] <= _FEW_LINES):
        caption += " Bands and bars are 95% intervals."
    return grid.finish(caption, hidden, left_out, *notes, empty=no_value("lyapunov"))
