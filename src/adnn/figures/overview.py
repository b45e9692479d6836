"""What happens at one grid point: its rates, regimes and exponents, or a variable in each run."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from adnn.analysis.metadata import is_exponent
from adnn.analysis.pieces import distinct
from adnn.base.errors import InputError
from adnn.figures import arguments, style
from adnn.figures.curves import COMPARISONS, OPEN_MARKER, TRAINED
from adnn.figures.marks import draw_stacks
from adnn.figures.panels import AxesLike, Panel, PanelGrid
from adnn.figures.reduction import (
    KIND,
    has_intervals,
    no_value,
    per_run,
    reduce_runs,
    stimulus_groups,
)
from adnn.figures.selection import At, Selection, outline_of, select
from adnn.figures.text import GROUP, percentage, title
from adnn.measures.regimes import Regime

_MOST_DOTS = 600  # per row
_GOLDEN = (5**0.5 - 1) / 2  # Its multiples scatter the dots evenly, and the same every time.


def _rates(grid: PanelGrid, axes: Axes, rows: pd.DataFrame) -> None:
    axes.hlines(rows.index, rows["ideal_low"], rows["ideal_high"], color=style.BLUE, linewidth=1.2)
    looks = {"ideal": ("ideal", {"color": style.BLUE, "marker": "o", "linestyle": ""})}
    for name, (label, colour, _, marker) in COMPARISONS.items():
        looks[name] = label, {**OPEN_MARKER, "color": colour, "marker": marker}
    rows = rows.assign(recognised=rows["recognised"].where(rows[KIND].isin(TRAINED)))
    for name, (label, look) in looks.items():
        if rows[name].notna().any():
            axes.plot(rows[name], rows.index, **look)
            grid.legend_line(label, **look)
    axes.set(xlim=(-0.07, 1.07), xlabel="share of runs")


def _regimes(grid: PanelGrid, axes: Axes, rows: pd.DataFrame) -> None:
    grid.legend_colours(draw_stacks(axes, rows, style.regime_colours(rows), "y", shrink=0.7))
    axes.set(xlim=(0, 1), xlabel="share of runs")


def _exponents(grid: PanelGrid, axes: Axes, rows: pd.DataFrame) -> None:
    axes.hlines(rows.index, rows["lyapunov_low"], rows["lyapunov_high"], style.INK, linewidth=1.2)
    axes.plot(rows["lyapunov"], rows.index, "D", color=style.INK, markersize=4)
    for y in rows.index[np.isneginf(rows["lyapunov"])]:
        axes.text(0.02, y, "−∞", transform=axes.get_yaxis_transform(), va="center")
    partly = rows[np.isfinite(rows["lyapunov"]) & (rows["lyapunov_minus_inf"] > 0)]
    for y, share in partly["lyapunov_minus_inf"].items():
        beside = f"without {percentage(share)} at −∞"
        axes.text(1.02, y, beside, transform=axes.get_yaxis_transform(), va="center", fontsize=7)
    axes.axvline(0, color=style.GREY, linewidth=0.6, zorder=0)
    axes.margins(x=0.15)
    axes.locator_params(axis="x", nbins=4)
    axes.set(xlabel=f"mean {style.EXPONENT}")


@style.styled()
def draw_overview(runs: xr.Dataset, *, at: At | None = None, ax: AxesLike = None) -> Figure:
    """Draw the rates, regimes and largest exponent of each variant and kind of cue at one point.

    Args:
        runs: A result of a sweep.
        at: The slice to draw, as a dict from an axis to its values.
        ax: One or several Axes to draw on, in place of a new figure.

    Returns:
        The matplotlib Figure.

    Examples:
        >>> figure = adnn.plot.overview(adnn.sweep("adachi", noise=0.15, trials=5))
    """
    selection = select(runs, at)
    rates = [name for name in ("ideal", *COMPARISONS) if name in selection.rates]
    reduced = reduce_runs(selection, "regime", also=[*rates, "lyapunov"])
    rows = reduced.table.to_dataframe([GROUP, "variant"]).query("runs > 0").reset_index()
    panels = [Panel("regimes", _regimes)]  # Each holds the function that draws it.
    if rates:
        panels.insert(0, Panel("recognition", _rates))
    if rows["lyapunov"].notna().any():
        panels.append(Panel("exponent", _exponents))
    grid = PanelGrid(panels if len(rows) else [], ax, (2.7, 0.6 + 0.27 * len(rows)), share="y")
    for axes, draw in grid:
        draw(grid, axes, rows)
        axes.set_yticks(rows.index, list(map(title, rows["variant"], rows[GROUP])))
        axes.set(ylim=(len(rows) - 0.4, -0.6), axisbelow=True)
        axes.grid(axis="y", color=style.PALE, linewidth=0.5)
    what = "Recognition, regimes" if rates else "The regimes"
    caption = f"{what} and the largest Lyapunov exponent, over the distinct runs."
    if any(has_intervals(reduced.table, name) for name in ("ideal", "lyapunov")):
        caption += " Bars are 95% intervals."
    return grid.finish(caption, *reduced.notes)


class _Strip(NamedTuple):
    """A row of dots, for one variant and group of stimuli."""

    name: str
    values: np.ndarray  # the finite ones, sorted
    colour: Any
    interval: list[float]  # of the mean; empty if there is none


def _strips(selection: Selection, value: str) -> Iterator[_Strip]:
    table = reduce_runs(selection, value, "mean").table
    ends = [f"{value}_low", f"{value}_high"] if has_intervals(table, value) else []
    for variant in selection.variants:
        for group, runs in stimulus_groups(selection, variant.data).items():
            values, _ = per_run(selection, runs, value)
            values, counted = xr.broadcast(values, distinct(runs))
            if value == "period":  # 0 says that there is none.
                values = values.where(values > 0)
            elif is_exponent(runs[value]):  # The mean is then that of the tables.
                values = values.where(runs["regime"] != Regime.DIVERGED)
            finite = np.sort(values.values[(counted & np.isfinite(values)).values].astype(float))
            if count := int(counted.sum()):
                name = f"{title(variant.label, group)}\n{len(finite):,} of {count:,} runs"
                cell = table.sel({"variant": variant.label, GROUP: group})
                yield _Strip(name, finite, variant.colour, [cell[end].item() for end in ends])


@style.styled()
def draw_spread(
    runs: xr.Dataset, spread: str = "lyapunov", *, at: At | None = None, ax: AxesLike = None
) -> Figure:
    """Draw a variable's value in each distinct run of one grid point, and their mean.

    Args:
        runs: A result of a sweep.
        spread: The variable.
        at: The slice to draw, as a dict from an axis to its values.
        ax: One or several Axes to draw on, in place of a new figure.

    Returns:
        The matplotlib Figure.

    Examples:
        >>> figure = adnn.plot.spread(adnn.sweep("adachi", noise=0.15, trials=5), "lyapunov")
    """
    arguments.check_value(outline_of(runs), "spread", spread)
    if spread == "regime" or spread not in runs:
        raise InputError(f"spread: '{spread}' is not one number per run; draw it as a curve")
    selection = select(runs, at)
    strips = list(_strips(selection, spread))
    _, label = per_run(selection, selection.first, spread)
    panels = [Panel("", None)] if any(len(strip.values) for strip in strips) else []
    grid = PanelGrid(panels, ax, (4.6, 0.55 + 0.36 * len(strips)))
    mean: dict[str, Any] = {"marker": "|", "markersize": 14, "color": style.INK, "linestyle": ""}
    for axes, _ in grid:
        for y, (_, values, colour, interval) in enumerate(strips):
            if len(values):
                # seaborn's stripplot would scatter them by NumPy's global random numbers.
                dots = values[:: math.ceil(len(values) / _MOST_DOTS)]
                heights = y + 0.5 * ((0.5 + _GOLDEN * np.arange(len(dots))) % 1 - 0.5)
                style.dots(axes, dots, heights, size=3.5, alpha=0.6, colour=colour)
                axes.plot(values.mean(), y, **mean)
                if interval:
                    axes.hlines(y, interval[0], interval[1], style.INK, linewidth=1.2, zorder=3)
        grid.legend_line("mean", **mean)
        axes.set_yticks(range(len(strips)), [strip.name for strip in strips])
        axes.set(ylim=(len(strips) - 0.5, -0.5), xlabel=label)
    caption = (
        f"The {label} in each distinct run that has a finite value. A row has at most "
        f"{_MOST_DOTS} dots, taken evenly from the sorted values."
    )
    if any(strip.interval for strip in strips):
        caption += " Bars are the means' 95% intervals."
    return grid.finish(caption, *selection.notes, empty=no_value(spread))
