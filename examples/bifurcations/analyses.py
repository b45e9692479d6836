"""Each function with a figure's name draws it: python analyses.py FIGURE OUTPUT [RESULTS]"""

import sys

import numpy as np
from matplotlib.figure import Figure
from models import Henon, Logistic, Neuron, TwoNeurons

import adnn


def first(branch, kind):
    """A branch's first bifurcation of this kind."""
    return branch.sel(point=branch.bifurcation == kind).isel(point=0)


def stable_cycle(network, period):
    seeds = network.run(steps=100, transient=5000)
    cycles = adnn.periodic_orbits(network.system(), period, seeds=seeds, attempts=1)
    return cycles.isel(cycle=0)


def cascade(doublings):
    """The logistic map's branches of the periods 1, 2, 4 and so on, and where each one flips."""
    branches, flips, r = [], [], 2.9
    for doubling in range(doublings):
        network = adnn.Network(Logistic, r=r)
        cycle = stable_cycle(network, 2**doubling)
        branches.append(adnn.continuation(network.system(), cycle, r=(2.9, 3.6)))
        flips.append(first(branches[-1], "flip").r.item())
        # The next cycle is stable a little beyond this flip.
        r = flips[-1] + (flips[-1] - r) / 8
    return branches, np.array(flips)


def doublings(diagram):
    branches, flips = cascade(7)
    gaps = np.diff(flips)
    figure = Figure((6.5, 4), layout="constrained")
    axes = figure.subplots()
    adnn.plot.bifurcation(diagram.sel(r=slice(flips[3], None)), ax=axes)
    adnn.plot.branch(branches[:4], ax=axes)
    axes.set_title(
        f"The gaps between the flips of periods 16 to 64 shrink by {gaps[-2] / gaps[-1]:.3f}"
    )
    return figure


def henon_bifurcations():
    """The curves on which the fixed point is born and flips, and on which the next two flip."""
    curves = []
    for period, a, kinds in ((1, 0.2, ["fold", "flip"]), (2, 0.6, ["flip"]), (4, 1.0, ["flip"])):
        network = adnn.Network(Henon, a=a)
        system = network.system()
        branch = adnn.continuation(system, stable_cycle(network, period), a=(-0.4, 1.4))
        for kind in kinds:
            point = first(branch, kind)
            curves.append(adnn.bifurcation_curve(system, point, a=(-0.4, 1.4), b=(0, 0.5)))
    return curves


def henon_curves(runs):
    return adnn.plot.map(runs, "period", curves=henon_bifurcations())


def neuron_flips():
    network = adnn.Network(Neuron, a=0.3, epsilon=0.2)
    system = network.system()
    branch = adnn.continuation(system, stable_cycle(network, 1), epsilon=(0.005, 0.2))
    return adnn.bifurcation_curve(
        system, first(branch, "flip"), a=(-0.1, 1.1), epsilon=(0.005, 0.2)
    )


def neuron_curve(runs):
    return adnn.plot.map(runs, "period", curves=neuron_flips())


def network_bifurcations():
    """The curves through the fixed point's bifurcations on two lines across the plane."""
    curves, ranges = [], {"bias": (-8, 12), "self_weight": (-16, 0)}
    for self_weight, kind, count in ((-14, "flip", 1), (-2, "neimark-sacker", None)):
        network = adnn.Network(TwoNeurons, self_weight=self_weight)
        system = network.system()
        cycles = adnn.periodic_orbits(system, seeds=network.run(steps=100))
        branch = adnn.continuation(system, cycles.isel(cycle=0), bias=ranges["bias"])
        for index in np.flatnonzero(branch.bifurcation == kind)[:count]:
            curves.append(adnn.bifurcation_curve(system, branch.isel(point=index), **ranges))
    return curves


def network_curves(runs):
    return adnn.plot.map(runs, "regime", curves=network_bifurcations())


def henon_cycles():
    network = adnn.Network(Henon)
    orbit = network.run(steps=5000, transient=100)
    cycles = adnn.periodic_orbits(network.system(), range(1, 13), seeds=orbit)
    figure = Figure((6.5, 4), layout="constrained")
    axes = figure.subplots()
    axes.plot(orbit.x, orbit.y, ".", color="0.7", markersize=1)
    x, y = cycles.state.transpose("component", ...)
    dots = axes.scatter(x, y, 8, cycles.period.broadcast_like(x), zorder=2)
    figure.colorbar(dots, label="period")
    axes.set(xlabel="$x$", ylabel="$y$", title=f"The {len(x)} cycles up to the period 12")
    return figure


def chaotic_network():
    return adnn.Network("adachi", "adnn", epsilon=0.4, alpha=16, k_r=0.9)


def network_cycle():
    network = chaotic_network()
    system = network.system()
    states = system.pack(network.run(steps=3000, transient=1000))
    cycle = adnn.periodic_orbits(system, 6, seeds=states).isel(cycle=0)
    distances = np.linalg.norm(states[:, None] - cycle.state.values, axis=2).min(axis=1)
    figure = Figure((6.5, 3), layout="constrained")
    axes = figure.subplots()
    axes.plot(distances, linewidth=0.5)
    title = f"A cycle of period 6, with the multiplier {cycle.multipliers.max().item():.3g}"
    axes.set(xlabel="step", ylabel="distance of the chaotic orbit", ylim=(0, None), title=title)
    return figure


def henon_vectors():
    network = adnn.Network(Henon)
    orbit = network.run(steps=5000, transient=100)
    found = adnn.covariant_vectors(network.system(), orbit, count=2)
    cosines = abs(found.vectors.prod("vector").sum("component"))
    states = orbit.sel(time=found.time)
    figure = Figure((6.5, 4), layout="constrained")
    axes = figure.subplots()
    dots = axes.scatter(states.x, states.y, 3, np.degrees(np.arccos(cosines)), vmin=0, vmax=90)
    figure.colorbar(dots, label="angle between the covariant vectors, in degrees")
    axes.set(xlabel="$x$", ylabel="$y$")
    return figure


if __name__ == "__main__":
    name, output, *results = sys.argv[1:]
    globals()[name](*map(adnn.open_results, results)).savefig(output, dpi=150)
