"""The points that a search tried: its progress, and its score over the parameters."""

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from adnn.analysis.scores import goal, search_keys, search_table
from adnn.base.errors import InputError, suggest
from adnn.figures import style
from adnn.figures.panels import AxesLike, Panel, PanelGrid
from adnn.figures.points import dots, pairs_grid, scatter_grid
from adnn.figures.text import with_subscripts

_VIEWS = ("progress", "scatter", "pairs")
_CHOSEN = "These scores chose the winners, so the best of them are too good."


@style.styled()
def draw_search(runs: xr.Dataset, view: str = "progress", *, ax: AxesLike = None) -> Figure:
    """Draw the score of every point that a search tried.

    Args:
        runs: The result of a search.
        view: "progress" for the order in which the points were tried, "scatter" for the score
            against each parameter, or "pairs" for the score over each pair of parameters.
        ax: One or several Axes to draw on, in place of a new figure.

    Returns:
        The matplotlib Figure.

    Examples:
        >>> best = adnn.search("adachi", ranges={"k_r": [0.5, 0.9]}, maximise="ideal", budget=20)
        >>> figure = adnn.plot.search(best, "scatter")
    """
    if view not in _VIEWS:
        raise InputError(f"view: unknown name '{view}'; {suggest(view, _VIEWS)}")
    keys, tried = search_keys(runs), search_table(runs)
    name, sign = goal(keys)
    several = not tried["score"].equals(tried["mean"])
    label = with_subscripts(name) + " in the worst cell" * several
    about = f"The score, {label}, of each of the {len(tried):,} points that the search tried"
    lacking = tried["score"].isna().sum()
    note = f"{lacking:,} points have no score." if lacking else ""
    score = xr.DataArray(tried["score"].to_numpy(), name=name)
    parameters = [
        xr.DataArray(tried[own].to_numpy(), name=own, attrs=runs[own].attrs).assign_attrs(
            log=own in keys["log"]
        )
        for own in keys["ranges"]
    ]
    if view == "scatter":
        grid = scatter_grid([("", score)], parameters, label, ax, trend=False)
        return grid.finish(f"{about}, against each parameter. {_CHOSEN}", note)
    if view == "pairs":
        grid, cut = pairs_grid(score, parameters, label, ax, on_top=sign)
        caption = f"{about}, over each pair of parameters. {_CHOSEN}"
        return grid.finish(caption, cut, note, empty="only one parameter was searched")
    grid = _progress(tried, sign, label, several, ax)
    return grid.finish(f"{about}, in their order. {_CHOSEN}", note)


def _progress(tried: pd.DataFrame, sign: int, label: str, several: bool, ax: AxesLike) -> PanelGrid:
    grid, count = PanelGrid([Panel("", None)], ax, (4.2, 2.6)), np.arange(1, len(tried) + 1)
    (axes, _), *_ = grid
    axes.scatter(count, tried["score"], color=style.BLUE, alpha=0.5, **dots(len(tried)))
    grid.legend_line("a point", color=style.BLUE, marker="o", markersize=3, linestyle="")
    lines = {"best so far": (sign * np.fmax.accumulate(sign * tried["score"].values), style.RED)}
    if several:  # While every score is zero, only this shows that the search is on a slope.
        means = tried.groupby("generation")["mean"].transform("mean")
        lines["mean of all cells in a generation"] = means.to_numpy(), style.GREY
    for name, (values, colour) in lines.items():
        axes.step(count, values, where="post", color=colour)
        grid.legend_line(name, color=colour)
    axes.set(xlabel="points tried", ylabel=label)
    return grid
