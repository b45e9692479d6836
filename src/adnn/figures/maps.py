"""Maps over two swept parameters: a row per variant, a column per kind of cue."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import seaborn as sns
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import SymLogNorm, to_rgb
from matplotlib.figure import Figure

from adnn.figures import style
from adnn.figures.slices import held_note, lay_out, slices
from adnn.figures.style import Drawing

_LINEAR = 0.03  # The colour scale is linear this near zero, and logarithmic beyond.


def maps(runs: xr.Dataset, x: str, y: str) -> Iterator[Drawing]:
    parts = slices(runs, [x, y])
    summaries = {part.variant: part.summary().transpose("kind", y, x) for part in parts}
    notes = held_note(parts), runs.attrs.get("note", "")
    over = f"over {style.symbol(x)} and {style.symbol(y)}"

    figure = _lyapunov_map(summaries, x, y)
    style.footnote(figure, *notes)
    caption = f"The largest Lyapunov exponent {over}, averaged over each kind's distinct runs."
    yield Drawing(f"lyapunov_{x}_{y}", figure, f"{caption} Black is where every run diverged.")

    figure = _regime_map(summaries, x, y)
    style.footnote(figure, "Paler where fewer runs agree.", *notes)
    yield Drawing(f"regime_{x}_{y}", figure, f"The most common regime {over}.")


def _grid(summaries: dict[str, xr.Dataset], x: str, y: str) -> tuple[Figure, list[Any]]:
    """The figure, and for each panel its axes, its cells' edges and its part of a summary."""
    kinds = next(iter(summaries.values()))["kind"].values
    figure, grid = style.panels(len(summaries), len(kinds), (3.1, 2.6), sharex=True, sharey=True)
    cells = []
    for row, (variant, summary) in zip(grid, summaries.items(), strict=True):
        axes: Axes
        for axes, kind in zip(row, kinds, strict=True):
            edges = lay_out(axes.xaxis, summary[x], True), lay_out(axes.yaxis, summary[y], True)
            axes.set_title(f"{style.variant_label(variant)}, {style.KIND_TITLES[kind]}")
            axes.label_outer()
            cells.append((axes, edges, summary.sel(kind=kind)))
    return figure, cells


def _lyapunov_map(summaries: dict[str, xr.Dataset], x: str, y: str) -> Figure:
    figure, cells = _grid(summaries, x, y)
    sizes = np.abs([summary["lyapunov"].values for summary in summaries.values()])
    limit = float(np.clip(sizes[np.isfinite(sizes)].max(initial=0), 0.1, 3))
    norm = SymLogNorm(_LINEAR, linscale=0.5, vmin=-limit, vmax=limit)
    colours = sns.color_palette("vlag", as_cmap=True).with_extremes(bad=style.INK)
    for axes, edges, summary in cells:
        values = summary["lyapunov"].clip(-limit, limit)
        mesh = axes.pcolormesh(*edges, values, cmap=colours, norm=norm, rasterized=True)
    ticks = [sign * tick for tick in (_LINEAR, 0.1, 0.3, 1, 3) if tick <= limit for sign in (-1, 1)]
    bar = figure.colorbar(mesh, ax=figure.axes, ticks=[0, *ticks], aspect=18 * len(summaries))
    bar.set_label(f"mean {style.EXPONENT}")
    bar.minorticks_off()
    style.plain_numbers(bar.ax.yaxis)
    return figure


def _regime_map(summaries: dict[str, xr.Dataset], x: str, y: str) -> Figure:
    figure, cells = _grid(summaries, x, y)
    colours = np.array([to_rgb(colour) for colour in style.REGIME_COLOURS.values()])
    for axes, edges, summary in cells:
        shares = summary[list(style.REGIME_COLOURS)].to_dataarray().values
        strength = shares.max(axis=0)[..., None]
        axes.pcolormesh(
            *edges, 1 - strength * (1 - colours[shares.argmax(axis=0)]), rasterized=True
        )
    style.regime_legend(figure)
    return figure
