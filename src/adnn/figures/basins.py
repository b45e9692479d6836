"""Each attractor's share of the starts, and where on a plane of starts its basin lies."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from adnn.analysis.basins import SEVERAL, basins_table, with_common_numbers
from adnn.analysis.checking import checked
from adnn.figures import arguments, style
from adnn.figures.marks import draw_stacks
from adnn.figures.panels import AxesLike, Panel, PanelGrid
from adnn.figures.scales import set_scale
from adnn.figures.selection import At, Selection, first_trial, outline_of, select
from adnn.figures.text import axis_symbol, short
from adnn.measures.regimes import APERIODIC, Regime

# For the attractors with the largest basins. They all differ from the colours of _UNASSIGNED.
_COLOURS = [style.PALETTE[index] for index in (0, 1, 2, 4, 9, 5, 6)] + ["#332288", "#999933"]
_OTHERS = "#8f8f8f"
_UNASSIGNED = {
    "quasiperiodic, unassigned": style.REGIME_COLOURS["quasiperiodic"],
    "stable": style.REGIME_COLOURS["stable"],
    "undecided": style.REGIME_COLOURS["undecided"],
    "chaotic, unassigned": "#e6e6e6",
    "diverged": style.INK,
}


def _name(row: Any) -> str:
    """What a row of basins.csv is called: by its period and pattern, or else by its regime."""
    is_aperiodic = Regime[row["regime"].upper()] in APERIODIC
    if row["attractor"] < 0:
        return f"{row['regime']}, unassigned" if is_aperiodic else row["regime"]
    if is_aperiodic and not row["period"]:
        return row["regime"]
    words = [f"period {row['period']}" if row["period"] else "equilibrium"]
    if row["regime"] == "unstable":
        words.append("unstable")
    if pattern := row.get("pattern"):
        shows = "several patterns" if pattern == SEVERAL else short(pattern)
        words.append(f"negative of {shows}" if row["negative"] else shows)
    return ", ".join(words)


def _names(table: pd.DataFrame) -> tuple[pd.Series, dict[str, Any]]:
    """The name of each row of basins.csv, and the colours of the names.

    The attractors with the largest basins each have a name and a colour, and the others share one.
    """
    names = table.apply(_name, axis=1)
    assigned = table["attractor"] >= 0
    # Different attractors with one name are told apart by their number.
    ambiguous = assigned & (table.groupby(names)["branch"].transform("nunique") > 1)
    names = names.mask(ambiguous, names + " (no. " + table["branch"].astype(str) + ")")
    sizes = table[assigned].groupby(names, sort=False)["share"].sum()
    largest = sizes.index[sizes.rank(method="first", ascending=False) <= len(_COLOURS)]
    others = f"other attractors ({len(sizes) - len(largest):,})"
    colours = dict(zip(largest, _COLOURS, strict=False)) | {others: _OTHERS} | _UNASSIGNED
    return names.mask(assigned & ~names.isin(largest), others), colours


def _cells(runs: xr.Dataset, table: pd.DataFrame, x: str, y: str, names: list[str]) -> xr.Dataset:
    """For each cell of the plane, the position in `names` of the attractor on which its run ends.

    `table` is basins.csv for these runs, with that position as its column `colour number`.
    """
    # Unassigned runs all have the number -1. Here each regime gets a negative one of its own.
    regimes = table["regime"].map(lambda regime: Regime[regime.upper()])
    table = table.assign(attractor=table["attractor"].where(table["attractor"] >= 0, -1 - regimes))
    numbers = runs["attractor"].where(runs["attractor"] >= 0, -1 - runs["regime"])
    numbers = numbers.squeeze(set(numbers.dims) - {x, y}).transpose(y, x)
    # Attractors are numbered anew at each value of a parameter, and so that is part of the key.
    keys = ["attractor", *(axis for axis in (x, y) if axis in table)]
    cells = numbers.to_dataframe("attractor").reset_index()[keys]
    cells = cells.merge(table, how="left", on=keys)
    colours = numbers.copy(data=cells["colour number"].to_numpy().reshape(numbers.shape))
    has_run = runs["regime"].notnull().any(set(runs["regime"].dims) - {x, y})
    colours = colours.fillna(names.index("no value")).where(has_run, names.index("no runs"))
    return colours.astype(int).to_dataset(name="attractor")


def attractor_planes(selection: Selection, x: str, y: str) -> tuple[list[Panel], dict[str, Any]]:
    """Panels that hold each cell's position among the colours, and the colours.

    Where `x` or `y` is a parameter, attractors are matched along it.
    """
    panels = [
        Panel(name, with_common_numbers(checked(first_trial(runs))).sortby([x, y]), row)
        for name, runs, row in selection.by_stimulus()
    ]
    along = [axis for axis in (x, y) if axis not in outline_of(selection.first).starts]
    # One table for all panels, so that a name has the same colour in each.
    table = pd.concat(
        [basins_table(panel.data, *along) for panel in panels], keys=range(len(panels))
    )
    names, colours = _names(table)
    colours |= style.GAP_COLOURS
    table["colour number"] = names.map(list(colours).index)
    planes = [
        panel._replace(data=_cells(panel.data, table.loc[number], x, y, list(colours)))
        for number, panel in enumerate(panels)
    ]
    return planes, colours


def _tables(selection: Selection, x: str | None) -> Iterator[Panel]:
    for name, runs, row in selection.by_stimulus():
        table = basins_table(runs, along=x)
        # Where each trial has its own network or cue, the shares are those of the first trial.
        for replicate in ("seed", "trial"):
            if replicate in table:
                table = table[table[replicate] == table[replicate].min()]
        if len(table):
            yield Panel(name, table, row)


def _bars(axes: Axes, table: pd.DataFrame) -> None:
    names, colours = _names(table)
    rows = table.groupby(names)[["share", "share_low", "share_high"]].sum(min_count=1)
    # A bar that sums several attractors has no interval.
    rows.loc[names[names.duplicated()].unique(), ["share_low", "share_high"]] = np.nan
    rows = rows.sort_values("share", ascending=False)
    look = {"hue": rows.index, "palette": colours, "saturation": 1, "width": 0.7, "errorbar": None}
    sns.barplot(x=rows["share"], y=rows.index, ax=axes, **look)
    axes.hlines(range(len(rows)), rows["share_low"], rows["share_high"], style.GREY, linewidth=1.2)
    starts = int(table["starts"].iloc[0])
    noun = "starts" if starts > 1 else "start"
    axes.set(xlabel=f"share of {starts:,} {noun}", xlim=(0, None), ylabel="")
    axes.set_ylim(max(len(rows), 4) - 0.4, -0.6)


def _stacks(axes: Axes, table: pd.DataFrame, values: xr.DataArray) -> None:
    names, colours = _names(table)
    shares = table.pivot_table("share", index=str(values.name), columns=names, aggfunc="sum")
    shares = shares.reindex(index=values.values, columns=list(colours))
    positions = set_scale(axes.xaxis, values, cells=True)
    shown = draw_stacks(axes, shares.set_index(positions), colours)
    handles = [Patch(color=colour, label=name) for name, colour in reversed(shown.items())]
    axes.legend(handles=handles, loc="upper left", bbox_to_anchor=(1, 1), fontsize=7)
    axes.set(ylim=(0, 1), ylabel="share of the starts")


@style.styled()
def draw_basins(
    runs: xr.Dataset, *, x: str | None = None, at: At | None = None, ax: AxesLike = None
) -> Figure:
    """Draw each attractor's share of the starts, for the first stimulus of each kind.

    Along `x`, attractors that `basins_table` matches between neighbouring values keep one colour.

    Args:
        runs: A result with the measure `attractor`.
        x: An axis along which to draw the shares.
        at: The slice to draw, as a dict from an axis to its values.
        ax: One or several Axes to draw on, in place of a new figure.

    Returns:
        The matplotlib Figure.

    Examples:
        >>> runs = adnn.sweep("adachi", start="random", trials=9, measures=["attractor"])
        >>> figure = adnn.plot.basins(runs)
    """
    arguments.check_basins(outline_of(runs, "attractor"), x, at or {})
    selection = select(runs, at, x=x, shown=["start"])
    panels = list(_tables(selection, x))
    if x:
        grid = PanelGrid(panels, ax, (6.0, 2.1), share="x", columns=1)
        for axes, table in grid:
            _stacks(axes, table, selection.first[x].sortby(x))
        caption = (
            f"Each attractor's share of the starts along {axis_symbol(runs[x])}. A colour follows "
            "one attractor as far as it can be matched between neighbouring values."
        )
    else:
        rows = min(len(_COLOURS) + 3, max([4, *(len(panel.data) for panel in panels)]))
        grid = PanelGrid(panels, ax, (3.8, 0.7 + 0.19 * rows), share="")
        for axes, table in grid:
            _bars(axes, table)
        caption = "Each attractor's share of the starts, with a 95% interval if they were drawn."
    caption += " Where trials differ in more than their start, the first is drawn."
    return grid.finish(caption, *selection.notes)
