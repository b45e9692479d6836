"""Lines with intervals, and stacked shares. seaborn draws both from tidy tables.

The intervals are our own, since seaborn's bootstrap would count repeated runs.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba

# The columns that say where a row of a table is drawn.
POSITION = "position on x"
LINE = "name of line"
_MARKERS = "osD^vP<>Xh"
_MOST_MARKERS = 30  # along one line
_MOST_OUTLINED = 100  # points of a band. The outline of more would hide the line.


def line_markers(colours: Mapping[str, Any]) -> dict[str, str]:
    return {name: _MARKERS[number % len(_MARKERS)] for number, name in enumerate(colours)}


def draw_lines(
    axes: Axes, table: pd.DataFrame, value: str, colours: Mapping[str, Any], **look: Any
) -> None:
    """Draw the column `value` against POSITION, for each LINE in its colour and marker.

    The rows of a line are consecutive and sorted. It is broken where a value is not finite.
    """
    finite = np.isfinite(table[value])
    piece = (~finite).cumsum()[finite]  # Rows with no gap between them get the same number.
    table = table[finite]
    if table.empty:
        return
    look = {"markersize": 3.5, "markeredgewidth": 0, "markeredgecolor": "auto"} | look
    before = len(axes.lines)
    sns.lineplot(
        table,
        x=table[POSITION].to_numpy(),  # Unnamed, or seaborn would label the axes with them.
        y=table[value].to_numpy(),
        hue=LINE,
        style=LINE,
        units=piece.to_numpy(),
        palette=dict(colours),
        markers=False if "marker" in look else line_markers(colours),
        dashes=False,
        estimator=None,
        legend=False,
        ax=axes,
        **look,
    )
    for line in axes.lines[before:]:
        if np.size(line.get_xdata()) == 1:  # A point without neighbours shows only by a marker.
            line.set_marker(line.get_marker() or "_")
        elif look.get("linestyle") != "" and table[POSITION].nunique() > _MOST_MARKERS:
            line.set_marker("")


def draw_intervals(
    axes: Axes, table: pd.DataFrame, value: str, colours: Mapping[str, Any], bands: bool = True
) -> None:
    """Draw `<value>_low` to `<value>_high` of each line, as bars or, where it can be, as a band."""
    if f"{value}_low" not in table:
        return
    for name, line in table.groupby(LINE, sort=False):
        x, low, high = line[[POSITION, f"{value}_low", f"{value}_high"]].to_numpy(float).T
        draw_band(axes, x, low, high, colours[name], bands)


def draw_band(
    axes: Axes, x: np.ndarray, low: np.ndarray, high: np.ndarray, colour: Any, joined: bool = True
) -> None:
    """One line's intervals. Those that are not `joined`, or have no neighbour, are bars."""
    known = np.isfinite(low)
    has_neighbour = np.append(known[1:], False) | np.append(False, known[:-1])
    in_band = known & has_neighbour & joined
    if in_band.any():  # The outline keeps it apart from the bands that it overlaps.
        fill, edge = to_rgba(colour, 0.1), to_rgba(colour, 0.5)
        width = 0.4 if len(x) <= _MOST_OUTLINED else 0
        axes.fill_between(x, low, high, in_band, fc=fill, ec=edge, linewidth=width)
    if (bars := known & ~in_band).any():
        axes.vlines(x[bars], low[bars], high[bars], color=colour, linewidth=1)


def _edges_around(centres: np.ndarray) -> np.ndarray:
    """The edges of a cell around each centre: 0, 1 and 3 give -0.5, 0.5, 2 and 4."""
    if len(centres) == 1:
        return centres[0] + np.array([-0.5, 0.5])
    extended = np.pad(centres, 1, "reflect", reflect_type="odd")
    return (extended[1:] + extended[:-1]) / 2


def draw_stacks(
    axes: Axes, heights: pd.DataFrame, colours: Mapping[str, Any], along: str = "x", **look: Any
) -> dict[str, Any]:
    """Stack the columns that `colours` names, from the first, at the positions in the index.

    With `shrink` they are separate bars, and otherwise an area. Return the colours that show.
    """
    shown = {name: colour for name, colour in colours.items() if heights[name].any()}
    if not shown:
        return {}
    table = heights[list(shown)].fillna(0).melt(var_name="layer", ignore_index=False)
    scale = getattr(axes, f"{along}axis").get_transform()
    edges = _edges_around(scale.transform(heights.index))
    # seaborn stacks only histograms, so each position is a bin, and its height is a weight.
    sns.histplot(
        **{along: table.index.to_numpy()},
        weights=table["value"].to_numpy(),
        hue=table["layer"].to_numpy(),
        hue_order=list(shown)[::-1],
        palette=shown,
        bins=edges.tolist(),
        multiple="stack",
        element="bars" if "shrink" in look else "step",
        alpha=1,
        linewidth=0,
        legend=False,
        ax=axes,
        **look,
    )
    axes.set(**{f"{along}lim": scale.inverted().transform(edges[[0, -1]])})
    return shown
