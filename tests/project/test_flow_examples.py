"""The studies of examples/flows, on fewer runs, against known values and SciPy."""

from contextlib import chdir

import numpy as np
import pytest
import yaml
from scipy.integrate import solve_ivp

import adnn

from support import CLONE
from support.flows import HindmarshRose, Hopfield, RateNetwork, rates_of, rising, solved

FOLDER = CLONE / "examples/flows"
STUDIES = yaml.safe_load((FOLDER / "config.yaml").read_text())["studies"]


def run(function, study, **changes):
    keys = STUDIES[study] | {"figures": None} | changes
    diagram = keys.pop("bifurcation", None)
    with chdir(FOLDER):
        found = (
            function(along=diagram, **keys) if function is adnn.bifurcation else function(**keys)
        )
    return found.squeeze()


def assert_same_points(found, expected, tolerance):
    found = found.values[np.isfinite(found.values)]
    gaps = np.abs(found[:, None] - expected)
    assert max(gaps.min(axis=0).max(), gaps.min(axis=1).max()) < tolerance


@pytest.mark.parametrize("study", ["lorenz", "lorenz-finer"])
def test_the_lorenz_system_has_its_known_exponents_and_dimension(study):
    runs = run(adnn.sweep, study, trials=8).mean("trial")
    assert runs.lyapunov.values == pytest.approx([0.906, 0, -14.572], abs=2e-3)
    assert runs.dimension == pytest.approx(2.062, abs=5e-4)


def spike_intervals(**parameters):
    spike = rising(lambda time, state: state[0] - 1)
    return np.diff(solved(HindmarshRose, [-1, 0, 3], 1800, spike, **parameters).t_events[0])


@pytest.mark.slow
def test_the_intervals_between_spikes_are_scipys():
    diagram = run(adnn.bifurcation, "bursts", current=[2.2, 3.2])
    assert_same_points(diagram.interval.sel(current=2.2), spike_intervals(current=2.2)[-3:], 1e-3)
    assert len(np.unique(diagram.interval.sel(current=3.2).dropna("event").round(2))) > 100


@pytest.mark.slow
def test_the_spikes_per_cycle_are_scipys():
    runs = run(adnn.sweep, "spikes", current=[1.5, 2.4], r=[0.005, 0.014])
    for record in runs.stack(point=["current", "r"]).transpose("point", ...).spike_per_cycle:
        intervals = spike_intervals(current=record.current.item(), r=record.r.item())
        count = next(n for n in range(1, 9) if abs(intervals[-1] - intervals[-1 - n]) < 0.01)
        assert record == count
    assert len(np.unique(runs.spike_per_cycle)) >= 3
    figure = adnn.plot.map(runs, "spike_per_cycle", x="current", y="r")
    assert "spike events per cycle" in figure.get_supxlabel()
    legend = figure.legends[0]
    expected = [f"{count:g}" for count in np.unique(runs.spike_per_cycle)]
    assert [text.get_text() for text in legend.get_texts()] == expected


def test_the_circuits_maxima_are_scipys():
    rates = rates_of(Hopfield, w=1.995)
    tops = solved(Hopfield, [0.1, 0, 0], 500, rising(lambda t, s: -rates(t, s)[0]), w=1.995)
    diagram = run(adnn.bifurcation, "circuit", w=[1.995])
    assert_same_points(diagram.x, tops.y_events[0][-3:, 0], 1e-4)


@pytest.mark.slow
def test_the_circuits_basins_are_scipys():
    x, y = [-1.5, 0.3, 1.2], [-1.1, 0.9]
    runs = run(adnn.sweep, "basins", initial={"x": x, "y": y}).transpose("initial_x", ...)
    late = np.linspace(200, 300, 1000)
    sides = [
        solved(Hopfield, [a, b, 0], 300, w=1.995).sol(late)[0].mean() > 0 for a in x for b in y
    ]
    assert set(zip(runs.attractor.values.ravel(), sides, strict=True)) in (
        {(0, False), (1, True)},
        {(0, True), (1, False)},
    )


def test_the_rate_network_follows_scipy_and_rests_at_the_rate_of_its_leading_eigenvalue():
    network = adnn.Network(RateNetwork, neurons=64, g=0.5)
    leading = np.linalg.eigvals(network.weights).real.max()
    assert network.lyapunov(duration=2000).item() == pytest.approx(0.5 * leading - 1, abs=2e-3)
    orbit = network.replace(g=2).run(duration=10)
    exact = solve_ivp(
        lambda time, h: 2 * network.weights @ np.tanh(h) - h, (0.2, 10), orbit.h[0], rtol=1e-9
    )
    assert orbit.h[-1].values == pytest.approx(exact.y[:, -1], abs=2e-3)


@pytest.mark.slow
def test_a_larger_rate_network_turns_chaotic_nearer_to_a_gain_of_one():
    runs = run(adnn.sweep, "onset", neurons=[32, 512], g=[0.9, 1.6], trials=4, duration=500)
    table = adnn.summary_table(runs).set_index(["g", "neurons"])
    assert (
        table.equilibrium[0.9].min() == 1
        and table.chaotic[1.6, 32] < 0.5 <= table.chaotic[1.6, 512]
    )
