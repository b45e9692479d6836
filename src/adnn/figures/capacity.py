"""Recall against the number of stored patterns, for each size of network."""

import numpy as np
import seaborn as sns
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from adnn.base.errors import InputError
from adnn.figures import style
from adnn.figures.curves import BASELINES, draw_comparisons, draw_panel, line_colours
from adnn.figures.marks import LINE, POSITION, draw_intervals
from adnn.figures.panels import AxesLike, Panel, PanelGrid
from adnn.figures.reduction import reduce_runs
from adnn.figures.selection import At, outline_of, select
from adnn.figures.text import GROUP

HOPFIELD_LIMIT = 0.138  # Patterns per neuron, for large N (Amit, Gutfreund and Sompolinsky, 1985).
_MOST_SIZES = 7
_WIDE = 30  # Loads that span more than this factor get a log axis.


def _draw_overlaps(axes: Axes, table: xr.Dataset) -> None:
    """The Hopfield network's final overlap, which is the same beside every variant."""
    overlaps = table.isel(variant=0).to_dataframe().reset_index()
    overlaps["$N$"] = overlaps[LINE] = overlaps["neurons"].astype(str)
    overlaps[POSITION] = overlaps["load"]
    sizes = overlaps[LINE].unique()
    colours = dict(zip(sizes, sns.color_palette("plasma", len(sizes)), strict=True))
    look = {"palette": colours, "marker": "o", "errorbar": None}
    sns.lineplot(overlaps, x="load", y="hopfield_overlap", hue="$N$", ax=axes, **look)
    draw_intervals(axes, overlaps, "hopfield_overlap", colours)
    axes.set_ylabel("final overlap with the cue's pattern")


@style.styled()
def draw_capacity(runs: xr.Dataset, *, at: At | None = None, ax: AxesLike = None) -> Figure:
    """Draw the ideal rate of stored cues and both baselines against p / N, with a panel per N.

    The last panel is the Hopfield network's overlap, which collapses near p = 0.138 N.

    Args:
        runs: A result with several numbers of stored patterns.
        at: The slice to draw, as a dict from an axis to its values.
        ax: One or several Axes to draw on, in place of a new figure.

    Returns:
        The matplotlib Figure.

    Examples:
        >>> figure = adnn.plot.capacity(adnn.sweep({"random": [2, 4, 8]}, stimuli=["p1"], trials=3))
    """
    outline = outline_of(runs, "ideal")
    if "patterns" not in outline.swept or "stored" not in outline.others["kind"]:
        raise InputError(
            "capacity needs stored cues and sets of several sizes, as {random: [2, 8]}"
        )
    selection = select(
        runs, {**(at or {}), "kind": "stored"}, shown=["patterns", "neurons", "kind"]
    )
    reduced = reduce_runs(selection, "ideal", also=[*BASELINES, "hopfield_overlap"])
    table = reduced.table.isel({GROUP: 0})
    if "neurons" not in table.dims:
        table = table.expand_dims(neurons=[selection.first["neurons"].item()])
    count = table.sizes["neurons"]
    table = table.isel(neurons=np.linspace(0, count - 1, min(count, _MOST_SIZES)).astype(int))
    table = table.assign_coords(load=table["patterns"] / table["neurons"])

    sizes = {f"$N$ = {size:,}": table.sel(neurons=size) for size in table["neurons"].values}
    panels = [Panel(name, one.swap_dims(patterns="load")) for name, one in sizes.items()]
    grid = PanelGrid([*panels, Panel("Hopfield network", None)], ax, (2.9, 2.6), share="")
    colours = line_colours(table["variant"], selection)
    for axes, of_size in grid:
        if of_size is None:
            _draw_overlaps(axes, table)
        else:
            points = draw_panel(grid, axes, of_size, "ideal", "load", "variant", colours)
            draw_comparisons(grid, axes, points, BASELINES, colours)
            axes.set_ylabel("share of ideal or right answers")
        wide = table["load"].max() > _WIDE * table["load"].min()
        axes.set_xscale("log" if wide else "linear")
        if wide:
            style.plain_numbers(axes.xaxis, subs=[1, 3])
        if axes.get_xlim()[0] < HOPFIELD_LIMIT < axes.get_xlim()[1]:
            axes.axvline(HOPFIELD_LIMIT, zorder=0, color=style.RED, linewidth=0.7)
            grid.legend_line(f"$p$ = {HOPFIELD_LIMIT} $N$", color=style.RED, linewidth=0.7)
        axes.set(xlabel="load $p$ / $N$", ylim=(min(-0.03, axes.get_ylim()[0]), 1.03))
    caption = (
        "Capacity: the share of ideal runs on stored cues against the patterns per neuron, with "
        "95% intervals, beside the shares that the baselines get right. A Hopfield network is "
        "right only if it ends exactly on the pattern; the last panel gives its mean overlap."
    )
    thinned = f"{len(sizes)} of {count} sizes are drawn." if count > len(sizes) else ""
    return grid.finish(caption, thinned, *reduced.notes)
