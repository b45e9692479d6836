"""Figures 1 to 6: single neurons."""

from collections.abc import Iterator

import xarray as xr
from matplotlib.figure import Figure

from adnn.figures import style
from adnn.figures.style import NamedFigure
from adnn.figures.text import symbol
from adnn.paper.evidence import Data


def _sigmoid(data: xr.Dataset) -> Figure:
    figure, ((axes,),) = style.subplots(1, 1, (4.4, 2.6))
    for epsilon, dashes in zip(data["epsilon"].values, ("--", "-"), strict=True):
        axes.plot(data["y"], data["f"].sel(epsilon=epsilon), dashes, label=f"ε = {epsilon:g}")
    axes.set(xlabel="$y$", ylabel="$f(y)$")
    axes.legend()
    return figure


def _nagumo_sato(data: xr.Dataset) -> Figure:
    figure, ((orbits, rate),) = style.subplots(1, 2)
    style.dots(orbits, data["a"], data["y"], alpha=1)
    orbits.set(title="(a) periodic orbits", xlabel="$a$", ylabel="$y$")
    style.dots(rate, data["a"], data["firing_rate"], size=1.6, alpha=1)
    rate.set(title="(b) mean firing rate", xlabel="$a$", ylabel="firing rate")
    return figure


def _bifurcations(data: xr.Dataset) -> Figure:
    figure, (row,) = style.subplots(1, 3, (3, 2.6))
    for axes, letter, epsilon in zip(row, "abc", data["epsilon"].values, strict=True):
        style.dots(axes, data["a"], data["y"].sel(epsilon=epsilon), size=0.8)
        axes.set(title=f"({letter}) ε = {epsilon:g}", xlabel="$a$", ylabel="$y$")
    return figure


def _orbits(data: xr.Dataset) -> Figure:
    figure, (row,) = style.subplots(1, 2, sharey=True)
    for axes, letter, epsilon in zip(row, "ab", data["epsilon"].values, strict=True):
        axes.plot(data["time"], data["y"].sel(epsilon=epsilon), ".", markersize=3)
        axes.set(title=f"({letter}) ε = {epsilon:g}", xlabel="step")
    row[0].set_ylabel("$y$")
    return figure


def _exponents(data: xr.Dataset) -> Figure:
    figure, (row,) = style.subplots(1, 2)
    for axes in row:
        axes.plot(data["epsilon"], data["lyapunov"], linewidth=0.8)
        axes.set(xlabel="ε", ylabel="Lyapunov exponent")
        style.zero_line(axes)
    row[0].set_title("(a) the whole range")
    row[1].set(
        title="(b) zoom", xlim=(0, 0.04), ylim=(-1.5, 0.5), xticks=[0, 0.01, 0.02, 0.03, 0.04]
    )
    return figure


def _two_state(data: xr.Dataset) -> Figure:
    figure, (row,) = style.subplots(1, 2, sharey=True)
    for axes, axis, title in zip(row, ("a", "alpha"), ("(a) α = 10", "(b) $a$ = 2"), strict=True):
        axes.plot(data[axis], data[f"by_{axis}"], ".-", linewidth=0.7, markersize=3)
        axes.set(title=title, xlabel=symbol(axis))
        style.zero_line(axes)
    row[0].set_ylabel(style.EXPONENT)
    return figure


def neuron_figures(data: Data) -> Iterator[NamedFigure]:
    yield NamedFigure(
        "fig01",
        _sigmoid(data["sigmoid"]),
        "The sigmoid output function at two widths. The range of y is our choice.",
    )
    yield NamedFigure(
        "fig02",
        _nagumo_sato(data["nagumo_sato"]),
        "The Nagumo-Sato neuron with k = 0.5 and α = 1, for a from 0 to 1. Our choices: steps of "
        "0.001 in a, and 1,000 steps of transient.",
    )
    yield NamedFigure(
        "fig03",
        _bifurcations(data["bifurcations"]),
        "Bifurcation diagrams of the Aihara neuron with k = 0.5 and α = 1: a stable fixed point, "
        "one period doubling, and chaotic windows. Our choices: steps of 0.001 in a, and 150 "
        "points after the transient. At a = 0.5 the start y = 0 is the fixed point itself.",
    )
    yield NamedFigure(
        "fig04",
        _orbits(data["neuron_orbits"]),
        "Orbits of the Aihara neuron with k = 0.5, α = 1 and a = 0.31. Our choice: 300 steps after "
        "a transient of 5,000.",
    )
    yield NamedFigure(
        "fig05",
        _exponents(data["neuron_exponents"]),
        "The same neuron's exponent against ε. Our choices: ε up to 0.2, in steps of 0.0001 up to "
        "0.04 and of 0.001 beyond, with 20,000 steps each.",
    )
    yield NamedFigure(
        "fig06",
        _two_state(data["two_state"]),
        "The two-state neuron's largest exponent by Algorithm 1, in steps of 0.1 in a and 1 in α. "
        "Our choices: 2,000 steps after 500, and a separation of 1e-8, since the paper's 1e-12 "
        "is near rounding.",
    )
