"""Rates and exponents along one swept parameter, or at a single point."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from adnn.figures import style
from adnn.figures.slices import held_note, lay_out, slices
from adnn.figures.style import Drawing

_BASELINES: dict[str, tuple[str, dict[str, Any]]] = {
    "nearest_rule": ("nearest-pattern rule", {"color": style.INK, "linestyle": "--"}),
    "hopfield": ("Hopfield network", {"color": style.GREY, "linestyle": "-."}),
}


def curves(runs: xr.Dataset, axis: str | None, dynamics: bool) -> Iterator[Drawing]:
    """Recognition along an axis (or the variants), and with `dynamics` exponents and regimes."""
    parts = slices(runs, [axis] if axis else [])
    summaries = {part.variant: part.summary() for part in parts}
    suffix, along = (f"_{axis}", f" against {style.symbol(axis)}") if axis else ("", "")
    if axis is None:
        summaries = {name: summary.expand_dims("variant") for name, summary in summaries.items()}
    drawn = [
        (
            _recognition,
            "recognition",
            f"The share of ideal runs{along}, with 95% Wilson intervals, and by the paper's weaker "
            "test. A baseline is right if it names the cue's pattern or rejects an untrained cue.",
        ),
        (_exponents, "lyapunov", f"The mean of the largest Lyapunov exponent{along}."),
        (_regimes, "regime", f"The share of runs in each regime{along}."),
    ]
    for draw, name, caption in drawn if dynamics else drawn[:1]:
        figure = draw(summaries, axis or "variant")
        style.footnote(figure, held_note(parts), runs.attrs.get("note", ""))
        yield Drawing(name + suffix, figure, caption)


def _positions(axes: Axes, summaries: dict[str, xr.Dataset], variant: str, axis: str) -> np.ndarray:
    if axis != "variant":
        return lay_out(axes.xaxis, summaries[variant][axis])
    labels = [style.variant_label(name) for name in summaries]
    axes.set_xticks(range(len(labels)), labels, rotation=20, horizontalalignment="right")
    axes.set_xlim(-0.6, len(labels) - 0.4)
    return np.array([list(summaries).index(variant)], float)


def _by_kind(summaries: dict[str, xr.Dataset], axis: str) -> tuple[Figure, list[Any]]:
    """The figure, and for each line its axes, its variant, its positions and its values."""
    kinds = next(iter(summaries.values()))["kind"].values
    figure, (row,) = style.panels(1, len(kinds), (3.1, 2.9), sharey=True)
    lines = []
    for axes, kind in zip(row, kinds, strict=True):
        axes.set_title(style.KIND_TITLES[kind])
        for variant, summary in summaries.items():
            x = _positions(axes, summaries, variant, axis)
            lines.append((axes, variant, x, summary.sel(kind=kind)))
    return figure, lines


def _line_style(variant: str, points: int) -> dict[str, Any]:
    return {
        "color": style.variant_colour(variant),
        "marker": "o" * (points <= 25),
        "markersize": 3.5,
    }


def _legend(figure: Figure, variants: Any, *more: Line2D) -> None:
    own = [Line2D([], [], label=style.variant_label(v), **_line_style(v, 1)) for v in variants]
    columns = min(len(own) + len(more), int(figure.get_figwidth() / 2.2))
    figure.legend(handles=[*own, *more], loc="outside upper center", ncols=columns)


def _recognition(summaries: dict[str, xr.Dataset], axis: str) -> Figure:
    figure, lines = _by_kind(summaries, axis)
    for axes, variant, x, rates in lines:
        colour = style.variant_colour(variant)
        axes.plot(x, rates["ideal"], **_line_style(variant, len(x)))
        interval = rates["ideal_low"].values, rates["ideal_high"].values
        if len(x) > 1:
            axes.fill_between(x, *interval, color=colour, alpha=0.2, linewidth=0)
        else:  # A single point has no line, so its companions become short dashes.
            axes.vlines(x, *interval, color=colour)
            x = np.append(x - 0.35, x + 0.35)
        if rates["kind"].item() in ("stored", "cue"):
            axes.plot(x, np.resize(rates["recognised"], len(x)), ":", color=colour)
        if variant == list(summaries)[-1] or axis == "variant":
            for name, (_, look) in _BASELINES.items():
                axes.plot(x, np.resize(rates[name], len(x)), linewidth=1, **look)
    figure.axes[0].set(ylabel="share of ideal runs", ylim=(-0.03, 1.03))
    weaker = Line2D([], [], color=style.INK, linestyle=":", label="recognised (paper's test)")
    baselines = [Line2D([], [], label=label, **look) for label, look in _BASELINES.values()]
    _legend(figure, summaries, weaker, *baselines)
    return figure


def _exponents(summaries: dict[str, xr.Dataset], axis: str) -> Figure:
    figure, lines = _by_kind(summaries, axis)
    for axes, variant, x, rates in lines:
        axes.plot(x, rates["lyapunov"], **_line_style(variant, len(x)))
        style.zero_line(axes)
    figure.axes[0].set_ylabel(f"mean {style.EXPONENT}")
    _legend(figure, summaries)
    return figure


def _regimes(summaries: dict[str, xr.Dataset], axis: str) -> Figure:
    kinds = next(iter(summaries.values()))["kind"].values
    rows = 1 if axis == "variant" else len(summaries)
    figure, grid = style.panels(rows, len(kinds), (3.1, 2.1), sharex=True, sharey=True)
    for number, (variant, summary) in enumerate(summaries.items()):
        for axes, kind in zip(grid[number % rows], kinds, strict=True):
            title = style.KIND_TITLES[kind]
            if axis == "variant":
                edges = _positions(axes, summaries, variant, axis) + np.array([-0.4, 0.4])
            else:
                edges = lay_out(axes.xaxis, summary[axis], cells=True)
                title = f"{style.variant_label(variant)}, {title}"
            below = np.zeros(len(edges) - 1)
            for regime, colour in style.REGIME_COLOURS.items():
                above = below + summary[regime].sel(kind=kind).values
                axes.stairs(above, edges, baseline=below, fill=True, color=colour, linewidth=0)
                below = above
            axes.set(title=title, ylabel="share of runs", ylim=(0, 1))
            axes.label_outer()
    style.regime_legend(figure)
    return figure
