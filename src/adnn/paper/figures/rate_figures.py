"""Figures that the paper lacks: how typical its examples are, and the evidence for the verdicts."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from adnn.figures import style
from adnn.figures.marks import LINE, POSITION, draw_intervals, draw_lines
from adnn.figures.style import NamedFigure
from adnn.inputs.patterns.sources import BUILT_IN
from adnn.measures.regimes import Regime
from adnn.paper import designs
from adnn.paper.bitmaps import STORED
from adnn.paper.contents import PUBLISHED, SETS
from adnn.paper.evidence import (
    Data,
    Evidence,
    Quantity,
    Rate,
    Test,
    by_start,
    label,
    largest_exponent,
    recalled,
    recognised_under_masks,
    variable,
)

_COLOURS = dict(zip(SETS, style.PALETTE, strict=False))
_CLAIMED_LINE: dict[str, Any] = {"color": style.INK, "linestyle": "--", "linewidth": 0.9}
_SHARE_AXIS = {"ylim": (-0.03, 1.05)}


def rate_figures(data: Data) -> Iterator[NamedFigure]:
    yield NamedFigure(
        "rates",
        _rates(data),
        "The Ideal-M-AdNN at the paper's parameters, on unselected cues, with 95% intervals. The "
        "paper claims that stored cues are ideal up to 33% noise, and that every untrained cue is "
        "chaotic and shows no stored pattern. Untrained cues are random. A clean cue of a fixed "
        "set is one run, so it has no interval.",
    )
    yield NamedFigure(
        "global_neuron",
        _global_neuron(data),
        "How the choice of global neuron changes the Ideal-M-AdNN's response: to each "
        "clean stored cue above, and to unselected noisy ones below.",
    )
    yield NamedFigure(
        "exponents",
        _exponents(data),
        "(a, b) The largest exponents for random cues. (c) Those of the resting AdNN after 50,000 "
        "steps, from random starts, and dotted from zero or P1 to P4. (d) Its whole spectrum over "
        "steps 1,001 to 1,500: the median at each rank, from the starts P1 to P4.",
    )
    yield NamedFigure(
        "forerunners",
        _forerunners(data),
        "(a, b) The share of runs that have reached their cycle by each step. A curve ends below 1 "
        "by the share without a period. (c) The share that shows all four stored patterns, or "
        "their negatives, in 5,000 steps. The M-AdNN has random cues. The AdNN starts at random, "
        "or from the fixed starts zero and P1 to P4, which are dotted in (b).",
    )
    yield NamedFigure(
        "occlusion",
        _occlusion(data),
        f"The AdNN shown occluded stored patterns. (a) With a random {designs.OCCLUSION:.0%} of "
        "the pixels black, and 95% intervals. (b) With the lowest rows black: one run per pattern.",
    )


def _legend(figure: Figure, data: Data, paper: bool = False) -> None:
    lines = [Line2D([], [], color=_COLOURS[name], label=label(data, name)) for name in SETS]
    if paper:
        lines.append(Line2D([], [], label="the paper's value", **_CLAIMED_LINE))
    figure.legend(handles=lines, loc="outside upper center", ncols=len(lines))


def _rate_table(groups: Mapping[Any, Mapping[str, Rate]]) -> pd.DataFrame:
    """A row for each set and group. A rate for which nothing was drawn has no interval."""
    rows = []
    for name in SETS:
        for group, rates in groups.items():
            rate = rates[name]
            low, high = (np.nan, np.nan) if rate.exact else (rate.low, rate.high)
            rows.append((name, group, rate.share, low, high))
    return pd.DataFrame(rows, columns=[LINE, POSITION, "share", "share_low", "share_high"])


def _curves(axes: Axes, levels: Mapping[Any, Mapping[str, Rate]]) -> None:
    table = _rate_table(levels)
    draw_lines(axes, table, "share", _COLOURS)
    draw_intervals(axes, table, "share", _COLOURS)
    axes.set(**_SHARE_AXIS)


def _bars(axes: Axes, groups: Mapping[str, Mapping[str, Rate]]) -> None:
    table = _rate_table(groups)
    look = {"palette": _COLOURS, "saturation": 1, "gap": 0.05, "errorbar": None, "legend": False}
    sns.barplot(table, x=POSITION, y="share", hue=LINE, ax=axes, **look)
    centres = [bar.get_center()[0] for bars in axes.containers for bar in bars]
    axes.vlines(centres, table["share_low"], table["share_high"], style.INK, linewidth=0.8)
    axes.set(xlabel="", ylabel="", **_SHARE_AXIS)


def _cumulative(axes: Axes, evidence: Evidence, value: Quantity, line: str = "-") -> None:
    """The share of all distinct runs with a value up to x, where NaN is never reached."""
    for name in SETS:
        values = np.sort(evidence.values(value, name))
        runs = len(evidence.values(variable("regime"), name))
        shares = np.arange(1, len(values) + 1) / runs
        axes.plot(values, shares, line, drawstyle="steps-post", color=_COLOURS[name])
    axes.set(**_SHARE_AXIS)


def _rates(data: Data) -> Figure:
    figure, ((recognised, ideal, untrained),) = style.subplots(1, 3, (2.9, 2.6))
    evidence = Evidence.of(data, "recognition")
    stored = evidence.sel(stimulus=list(STORED))
    for axes, letter, measure in ((recognised, "a", "recognised"), (ideal, "b", "ideal")):
        test = variable(measure)
        _curves(axes, {level: stored.sel(noise=level).rates(test) for level in designs.NOISE})
        axes.set(title=f"({letter}) stored cues: {measure}", xlabel="noise")
    recognised.set_ylabel("share of runs")

    outcomes: dict[str, Test] = {
        "chaotic": lambda runs: runs["regime"] == Regime.CHAOTIC,
        "unstable": lambda runs: runs["regime"] == Regime.UNSTABLE,
        "periodic": lambda runs: runs["regime"] == Regime.PERIODIC,
        "no hits": lambda runs: runs["hits"].sum("pattern") == 0,
    }
    random = evidence.sel(stimulus=["random"], noise=0)
    _bars(untrained, {text: random.rates(test) for text, test in outcomes.items()})
    untrained.set(title="(c) untrained cues")
    _legend(figure, data)
    return figure


def _global_neuron(data: Data) -> Figure:
    figure, grid = style.subplots(3, 1, (6.6, 1.5))
    *clean, noisy = grid[:, 0]
    colours: dict[str, Any] = {
        "not recognised": style.RED,
        "recognised, not ideal": style.YELLOW,
        "ideal": style.BLUE,
    }
    for axes, name in zip(clean, BUILT_IN, strict=True):
        runs = data[f"global_neuron_{name}"].isel(trial=0)
        # The number of tests that a run passes picks one of the three colours.
        grade = (runs["recognised"].astype(int) + runs["ideal"]).transpose("stimulus", ...)
        palette = ListedColormap(list(colours.values()))
        axes.imshow(grade, palette, vmin=0, vmax=2, aspect="auto", interpolation="none")
        axes.set_yticks(range(len(STORED)), [name.upper() for name in STORED])
        axes.set(title=label(data, name), xlabel="global neuron, counted from 0")
    for name, runs in Evidence.of(data, "global_neuron_noisy").runs.items():
        shares = runs["recognised"].mean("global_neuron").values.ravel()
        look = {"element": "step", "fill": False, "color": _COLOURS[name], "stat": "probability"}
        sns.histplot(x=shares, bins=20, binrange=(0, 1), label=label(data, name), ax=noisy, **look)
    noisy.set(
        title="cues with 15% noise",
        xlabel="share of the global neurons with which a cue is recognised",
        ylabel="share of cues",
    )
    noisy.legend(loc="upper left")
    patches = [Patch(color=colour, label=text) for text, colour in colours.items()]
    figure.legend(handles=patches, loc="outside upper center", ncols=3)
    return figure


def _exponents(data: Data) -> Figure:
    figure, grid = style.subplots(2, 2, (3.4, 2.3))
    (ideal, m_adnn), (adnn, spectrum) = grid
    spectra = Evidence.of(data, "adnn_spectrum")
    runs = spectra.runs[PUBLISHED]
    log_n = np.log(runs.sizes["neuron"])
    log_k_f, log_k_r = np.log([runs["k_f"], runs["k_r"]])
    ideal_runs = Evidence.of(data, "recognition").sel(noise=0, stimulus=["random"])
    m_adnn_runs = Evidence.of(data, "m_adnn").sel(stimulus=["random"])
    resting, fixed = by_start(Evidence.of(data, "adnn_rest"))
    _cumulative(adnn, fixed, largest_exponent, ":")
    for axes, title, evidence, claimed in (
        (ideal, "(a) Ideal-M-AdNN", ideal_runs, log_n + log_k_r),
        (m_adnn, "(b) M-AdNN", m_adnn_runs, log_n / 2 + log_k_r),
        (adnn, "(c) AdNN at rest", resting, log_k_r),
    ):
        _cumulative(axes, evidence, largest_exponent)
        axes.axvline(claimed, **_CLAIMED_LINE)
        axes.set(title=title, xlabel=style.EXPONENT, ylabel="share of runs below")
    for axes in (ideal, m_adnn):  # Linear near zero, where all the runs are.
        axes.set_xscale("symlog", linthresh=0.2)
        axes.set_xticks([-1, -0.1, 0, 0.1, 1, 5])
        style.plain_numbers(axes.xaxis)
    adnn.locator_params("x", nbins=4)

    for name, runs in spectra.runs.items():
        middle = runs["lyapunov"].median(runs["regime"].dims)
        spectrum.plot(runs["exponent"] + 1, middle, color=_COLOURS[name])
    for claimed in (log_k_f, log_k_r):
        spectrum.axhline(claimed, **_CLAIMED_LINE)
    spectrum.set(title="(d) AdNN at rest", xlabel="rank", ylabel="exponent")
    _legend(figure, data, paper=True)
    return figure


def _forerunners(data: Data) -> Figure:
    figure, ((short, long, memory),) = style.subplots(1, 3, (2.9, 2.6))
    resting, fixed = by_start(Evidence.of(data, "adnn_rest"))
    _cumulative(long, fixed, variable("transient_length"), ":")
    for axes, title, evidence, claimed in (
        (short, "(a) M-AdNN", Evidence.of(data, "m_adnn").sel(stimulus=["random"]), 30),
        (long, "(b) AdNN at rest", resting, 21_000),
    ):
        _cumulative(axes, evidence, variable("transient_length"))
        axes.axvline(claimed, **_CLAIMED_LINE)
        axes.set(title=title, xlabel="step", xscale="log")
        style.plain_numbers(axes.xaxis)
    short.set_ylabel("share of runs on their cycle")
    long.set_xticks([1, 100, 10_000])

    at_random, fixed = by_start(Evidence.of(data, "memory"))
    groups = {
        f"$a$ = {a}\n{start}": evidence.sel(a=a).rates(lambda runs: recalled(runs) == len(STORED))
        for start, evidence in (("random", at_random), ("fixed", fixed))
        for a in (2, 7)
    }
    _bars(memory, groups)
    memory.set(title="(c) AdNN at rest", xlabel="start", ylabel="share that shows all four")
    _legend(figure, data, paper=True)
    return figure


def _occlusion(data: Data) -> Figure:
    figure, ((masks, rows),) = style.subplots(1, 2, (3.7, 2.7))
    found = recognised_under_masks(data)
    by_alpha = {
        alpha: {name: Rate.of(found[name].sel(alpha=alpha)) for name in SETS}
        for alpha in designs.ALPHAS
    }
    _curves(masks, by_alpha)
    masks.set(title="(a) random masks", xlabel="α", ylabel="share recognised")

    count: xr.DataArray = data["occluded_rows"]["recognised"].sum(["stimulus", "trial"])
    shades = ListedColormap(sns.color_palette("Greys", len(STORED) + 1))
    bar = {"ticks": range(len(STORED) + 1), "label": "patterns recognised"}
    count.plot.pcolormesh(
        x="alpha",
        ax=rows,
        cmap=shades,
        vmin=-0.5,
        vmax=len(STORED) + 0.5,
        center=False,
        cbar_kwargs=bar,
    )
    rows.set(title=f"(b) {label(data, PUBLISHED)}", xlabel="α", ylabel="occlusion")
    _legend(figure, data)
    return figure
