"""The points that a search tried: its progress, and its score over the parameters."""

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from adnn.analysis.metadata import window_attributes
from adnn.analysis.scores import goal, mean_of, search_keys, search_table
from adnn.base.errors import InputError, suggest
from adnn.figures import style
from adnn.figures.panels import AxesLike, Panel, PanelGrid
from adnn.figures.points import dot_look, pairs_grid, scatter_grid
from adnn.figures.text import with_subscripts

_VIEWS = ("progress", "scatter", "pairs")
_WARNING = "These scores chose the winners, so the best of them are too good."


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
    keys = search_keys(runs)
    tried = search_table(runs)
    name, sign = goal(keys)  # The sign is 1 if the search maximised, and -1 if it minimised.
    # A point can have several cells, such as one for each kind of cue, and then the worst counts.
    several_cells = not tried["score"].equals(tried["mean"])
    label = with_subscripts(name)
    if several_cells:
        label += " in the worst cell"
    about = f"The score, {label}, of each of the {len(tried):,} points that the search tried"
    lacking = tried["score"].isna().sum()
    note = f"{lacking:,} points have no score." if lacking else ""
    score = xr.DataArray(tried["score"].to_numpy(), name=name, attrs=window_attributes(runs))
    parameters = [
        xr.DataArray(
            tried[axis].to_numpy(),
            name=axis,
            attrs={**runs[axis].attrs, "log": axis in keys["log"]},
        )
        for axis in keys["ranges"]
    ]
    if view == "scatter":
        grid = scatter_grid([("", score)], parameters, label, ax, trend=False)
        return grid.finish(f"{about}, against each parameter. {_WARNING}", note)
    if view == "pairs":
        grid, cut = pairs_grid(score, parameters, label, ax, on_top=sign)
        caption = f"{about}, over each pair of parameters. {_WARNING}"
        return grid.finish(caption, cut, note, empty="only one parameter was searched")
    grid = _progress(tried, name, sign, label, several_cells, ax)
    return grid.finish(f"{about}, in their order. {_WARNING}", note)


def _progress(
    tried: pd.DataFrame, name: str, sign: int, label: str, several_cells: bool, ax: AxesLike
) -> PanelGrid:
    grid = PanelGrid([Panel("", None)], ax, (4.2, 2.6))
    order = np.arange(1, len(tried) + 1)
    best = sign * np.fmax.accumulate(sign * tried["score"].values)
    lines = {"best so far": (best, style.RED)}
    if several_cells:  # While every score is zero, only this shows that the search is on a slope.
        generations = tried.groupby("generation")["mean"]
        means = generations.transform(lambda own: mean_of(own.to_numpy()[None], name).item())
        lines["mean of all cells in a generation"] = means.to_numpy(), style.GREY
    for axes, _ in grid:
        axes.scatter(order, tried["score"], color=style.BLUE, alpha=0.5, **dot_look(len(tried)))
        grid.legend_line("a point", color=style.BLUE, marker="o", markersize=3, linestyle="")
        for meaning, (values, colour) in lines.items():
            axes.step(order, values, where="post", color=colour)
            grid.legend_line(meaning, color=colour)
        axes.set(xlabel="points tried", ylabel=label)
    return grid
