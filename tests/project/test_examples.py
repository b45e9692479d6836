"""The examples' own models and configs, on fewer runs, against theory or plain NumPy loops."""

import runpy
from contextlib import chdir
from pathlib import Path

import numpy as np
import pytest
import yaml
from scipy.optimize import brentq
from scipy.special import expit

import adnn
from adnn.api.config import make_study

from support import CLONE

EXAMPLES = CLONE / "examples"


def keys_of(example, study):
    """A study's keys, once it is known to resolve as it is written."""
    with chdir(EXAMPLES / example):
        keys = yaml.safe_load(Path("config.yaml").read_text())["studies"][study]
        make_study(**keys)
    return keys


def sweep(example, study, **changes):
    keys = keys_of(example, study) | {"figures": None, "bifurcation": None} | changes
    with chdir(EXAMPLES / example):
        return adnn.sweep(**keys)


def network(example, name, **keys):
    return adnn.Network(variant=f"{EXAMPLES / example}/models.py:{name}", **keys)


def test_the_logistic_map_has_its_known_cycle():
    run = sweep("maps", "logistic", r=3.5).squeeze()
    assert run.period == 4 and run.lyapunov == pytest.approx(-0.8725, abs=1e-4)
    with chdir(EXAMPLES / "maps"):
        diagram = adnn.bifurcation(along="r", variant="models.py:Logistic", r=[2.8, 3.2])
    assert np.allclose(diagram.x.sel(r=2.8), 1 - 1 / 2.8)
    two_cycle = (4.2 + np.array([-1, 1]) * np.sqrt(0.2 * 4.2)) / 6.4
    assert np.unique(diagram.x.sel(r=3.2).round(9)) == pytest.approx(two_cycle)


def test_the_henon_map_has_its_known_exponents():
    exponents = sweep("maps", "henon").lyapunov.values.ravel()
    assert exponents == pytest.approx([0.419, -1.623], abs=1e-3)
    assert exponents.sum() == pytest.approx(np.log(0.3))


def henon_periods(a, b, x, y):
    """The least period up to 64 after a long transient; 0 for none and -1 for an escape."""
    with np.errstate(all="ignore"):
        xs = []
        for _ in range(7000):
            x, y = 1 - a * x**2 + y, b * x
            xs.append(x)
        periods = np.where(np.isfinite(x), 0, -1)
        for period in range(64, 0, -1):
            periods[np.abs(np.subtract(xs[-2:], xs[-2 - period : -period])).max(0) < 1e-9] = period
    return periods


def periods_of(runs, *dims):
    return runs.period.where(runs.regime != 3, -1).squeeze().transpose(*dims).values


def test_the_henon_maps_periods_equal_a_plain_loops():
    a, b = np.linspace(1, 1.5, 21), np.linspace(0.1, 0.3, 11)
    runs = sweep("maps", "shrimps", a=a, b=b)
    expected = henon_periods(a[:, None], b, np.full((21, 11), 0.1), 0.1)
    assert {-1, 0, 2, 4, 8} <= set(expected.ravel())
    # Where a cycle coexists with chaos, rounding in a chaotic transient decides between them.
    found = periods_of(runs, "a", "b")
    assert (found != expected).sum() <= 2 and not (found * expected)[found != expected].any()


def test_the_henon_maps_basins_equal_a_plain_loops():
    x, y = np.linspace(-2, 2, 17), np.linspace(-1, 1, 17)
    runs = sweep("maps", "basins", initial={"x": x, "y": y})
    expected = henon_periods(1.0, 0.48, *np.meshgrid(x, y, indexing="ij"))
    assert set(expected.ravel()) == {-1, 0, 8}
    assert (periods_of(runs, "initial_x", "initial_y") == expected).all()
    assert ((runs.attractor == 0) == (runs.period == 8)).all()


def test_the_globally_coupled_map_is_turbulent_ordered_or_coherent():
    clusters = sweep("maps", "phases", a=1.8, coupling=[0.02, 0.25, 0.5]).clusters
    assert (clusters.sel(coupling=0.02) == 100).all() and (clusters.sel(coupling=0.5) == 1).all()
    assert clusters.sel(coupling=0.25).isin(range(2, 11)).all()


def test_the_transverse_exponent_is_the_orbits_own_plus_log_of_one_less_the_coupling():
    runs = sweep("maps", "synchrony", a=[1.6, 1.9], coupling=[0.1, 0.5], trajectories=True)
    alone = np.log(abs(2 * runs.a * runs.x.isel(neuron=0))).mean("time")
    # The trajectory is one step ahead of the states at which the slopes are taken.
    assert abs(runs.transverse - alone - np.log(1 - runs.coupling)).max() < 3e-3
    assert abs(runs.transverse - runs.lyapunov - np.log(1 - runs.coupling)).max() < 1e-9


def mean_field(g, sigma):
    """The variance and the largest exponent of an infinite random network (Molgedey et al.)."""
    z, weights = np.polynomial.hermite_e.hermegauss(150)
    weights /= weights.sum()
    variance = brentq(lambda q: g**2 * weights @ np.tanh(q**0.5 * z) ** 2 + sigma**2 - q, 1e-6, 99)
    return variance, np.log(g**2 * weights @ np.cosh(variance**0.5 * z) ** -4.0) / 2


def test_a_large_random_network_follows_mean_field_theory():
    runs = sweep("random-network", "noise", g=[1.5, 2.4], sigma=[0, 1], trials=3).mean("trial")
    for g, sigma in [(2.4, 0), (2.4, 1), (1.5, 1)]:
        variance, exponent = mean_field(g, sigma)
        assert runs.variance.sel(g=g, sigma=sigma) == pytest.approx(variance, rel=0.05)
        assert runs.lyapunov.sel(g=g, sigma=sigma).item() == pytest.approx(exponent, abs=0.03)
    assert runs.lyapunov.sel(g=1.5, sigma=1) < 0 < runs.lyapunov.sel(g=1.5, sigma=0)


def test_a_larger_random_network_turns_chaotic_nearer_to_a_gain_of_one():
    runs = sweep("random-network", "onset", neurons=[32, 256], g=[0.9, 1.5], trials=8)
    chaotic = adnn.summary_table(runs).set_index(["g", "neurons"]).chaotic
    assert chaotic[0.9].max() == 0 and chaotic[1.5, 32] < 0.5 < chaotic[1.5, 256]


@pytest.mark.slow
def test_a_random_networks_dimension_is_in_proportion_to_its_size():
    runs = sweep("random-network", "dimension", neurons=[50, 100], trials=3, steps=200)
    small, large = runs.dimension.mean("trial").values
    assert large / small == pytest.approx(2, rel=0.2)


@pytest.fixture(scope="module")
def annealing():
    return runpy.run_path(str(EXAMPLES / "annealing/models.py"))


@pytest.mark.slow
def test_annealing_steps_as_its_equations_say(annealing):
    orbit = network("annealing", "Annealing", beta=0.01, w2=0.7).run(steps=400)
    y, z = (orbit[name].values.reshape(-1, 10, 10) for name in ("y", "z"))
    x = expit(250 * y)
    rivals = x.sum(1, keepdims=True) + x.sum(2, keepdims=True) - 2 * x
    legs = annealing["DISTANCE"] @ (np.roll(x, 1, 2) + np.roll(x, -1, 2))
    following = 0.9 * y + 0.015 * (1 - rivals - 0.7 * legs) - z * (x - 0.65)
    assert y[1:] == pytest.approx(following[:-1], abs=1e-12)
    assert z[:, 0, 0] == pytest.approx(0.08 * 0.99**orbit.time.values)


@pytest.mark.slow
def test_annealing_counts_the_shortest_tours(annealing):
    distance = annealing["DISTANCE"]
    # Held and Karp's recursion: the shortest path from city 0 through a set, by its last city.
    path = {(1, 0): 0.0}
    for seen in range(3, 1024, 2):
        for last in (city for city in range(1, 10) if seen >> city & 1):
            rest = seen ^ 1 << last
            path[seen, last] = min(
                path.get((rest, k), np.inf) + distance[k, last] for k in range(10)
            )
    shortest = min(path[1023, last] + distance[last, 0] for last in range(1, 10))
    assert annealing["SHORTEST"] == pytest.approx(shortest)

    keys = {"beta": [0.01, 0.2], "w2": 0.4, "trials": 20, "transient": 1000, "trajectories": True}
    runs = sweep("annealing", "cooling", **keys)
    on = runs.x.isel(time=-1).values.reshape(2, 20, 10, 10) > 0.5
    assert (on.sum(-1) == 1).all() and (on.sum(-2) == 1).all() and runs.valid.all()
    length = (on * (distance @ np.roll(on, 1, -1))).sum((-1, -2))
    assert runs.excess.values == pytest.approx(length / shortest - 1, abs=1e-12)
    table = adnn.summary_table(runs)
    assert table.optimal.tolist() == np.isclose(length, shortest).mean(1).tolist()
    assert table.optimal_low[0] < table.optimal[0] < table.optimal_high[0]
    assert table.excess[0] < table.excess[1]


def test_the_lattices_uniform_fixed_point_has_the_spectrum_of_its_waves():
    runs = sweep("lattice", "spectrum", a=0.5, coupling=0.3, neurons=8, steps=10_000)
    slope = np.sqrt(1 + 4 * 0.5) - 1
    waves = np.log(slope * (0.7 + 0.3 * np.cos(2 * np.pi * np.arange(8) / 8)))
    assert runs.lyapunov.values.ravel() == pytest.approx(np.sort(waves)[::-1], abs=1e-6)


def test_the_chaotic_lattices_orbit_and_spectrum_equal_a_plain_loops():
    run = sweep("lattice", "space-time", neurons=12, exponents="all", steps=4000).squeeze()
    x, ring = run.x.values, np.roll(np.eye(12), 1, 0)
    coupling = 0.9 * np.eye(12) + 0.05 * (ring + ring.T)
    assert x[1:] == pytest.approx((1 - 1.88 * x[:-1] ** 2) @ coupling, abs=1e-14)
    tangents, growth = np.eye(12), np.zeros(12)
    for state in x:
        tangents, r = np.linalg.qr(coupling * (-2 * 1.88 * state) @ tangents)
        growth += np.log(np.abs(r.diagonal())) / len(x)
    assert run.lyapunov[0] > 0.1
    assert run.lyapunov.values == pytest.approx(np.sort(growth)[::-1], abs=5e-3)


def test_a_lattice_that_expands_every_volume_has_the_dimension_of_its_state():
    keys = {"a": 2, "coupling": 0.01, "neurons": [4, 6]}
    assert sweep("lattice", "spectrum", **keys).dimension.values.ravel().tolist() == [4, 6]
    partial = sweep("lattice", "spectrum", **keys, exponents=4).dimension.squeeze()
    assert partial.sel(neurons=4) == 4 and partial.sel(neurons=6).isnull()


def test_the_sequence_memory_shows_each_pattern_and_then_the_next():
    transitions = sweep("sequence", "recall").transitions.squeeze().values
    assert ((transitions > 0) == np.eye(12) + np.roll(np.eye(12), 1, axis=1)).all()


def test_the_sequence_memory_needs_a_push_and_then_holds_each_pattern_for_its_delay():
    runs = sweep("sequence", "push", push=[0.2, 4], lag=[3, 7], trials=3)
    weak, strong = runs.sel(push=0.2), runs.sel(push=4)
    assert not weak.in_order.any() and (weak.period == 1).all()
    assert strong.in_order.all() and (strong.period == 12 * (strong.lag + 1)).all()


def test_an_undriven_reservoir_has_the_logarithm_of_its_spectral_radius_as_its_exponent():
    runs = sweep("reservoir", "echo", radius=[0.5, 0.9], drive=0, trials=3)
    assert abs(runs.lyapunov - np.log(runs.radius)).max() < 2e-3


def test_a_driven_reservoirs_conditional_exponent_equals_a_plain_loops():
    run = sweep("reservoir", "echo", radius=1.5, drive=2, trials=1, trajectories=True).squeeze()
    weights = 1.5 * network("reservoir", "Reservoir").weights
    series = np.loadtxt(EXAMPLES / "reservoir/series.txt")
    # What the recurrence leaves unexplained is the series times one weight per neuron.
    x = run.x.values
    inputs = np.arctanh(x[1:]) - x[:-1] @ weights.T
    input_weights = series[501:] @ inputs / (series[501:] @ series[501:])
    assert 1.8 < np.abs(input_weights).max() <= 2

    state, tangent, growth = np.zeros(100), np.ones(100), []
    for value in series:
        state = np.tanh(weights @ state + input_weights * value)
        tangent = (1 - state**2) * (weights @ tangent) / np.linalg.norm(tangent)
        growth.append(np.log(np.linalg.norm(tangent)))
    assert state == pytest.approx(x[-1], abs=1e-8)  # It has forgotten its start.
    assert run.lyapunov == pytest.approx(np.mean(growth[500:]), abs=1e-4)


def plastic_exponent(weights, h, w, g, rate, steps):
    """A plain loop with the derivative by hand. It returns the states too."""
    dw, dh = np.ones_like(w), np.ones_like(h)
    states, growth = [], []
    for _ in range(steps):
        x = np.tanh(h)
        dx = (1 - x * x) * dh
        h, dh = (g * weights + w) @ x, (g * weights + w) @ dx + dw @ x
        w = 0.9 * w + rate * np.outer(x, x) / len(h)
        dw = 0.9 * dw + rate * (np.outer(dx, x) + np.outer(x, dx)) / len(h)
        length = np.hypot(np.linalg.norm(dh), np.linalg.norm(dw))
        dh, dw = dh / length, dw / length
        states.append(h)
        growth.append(np.log(length))
    return np.array(states), np.mean(growth[steps // 2 :])


@pytest.mark.parametrize(("g", "rate"), [(0.5, 0.1), (3, -0.1), (3, 0.1), (1.5, 1)])
def test_the_plastic_network_equals_a_plain_loop(g, rate):
    plastic = network("plasticity", "Plastic", neurons=64, g=g, rate=rate)
    # In a chaotic transient, rounding could lead the two to different attractors.
    start = plastic.run(steps=1, transient=20_000).isel(time=0)
    states, expected = plastic_exponent(
        plastic.weights, start.h.values, start.w.values, g, rate, 8000
    )
    np.testing.assert_allclose(plastic.run(steps=20, start=start).h, states[:20], atol=1e-10)
    found = plastic.lyapunov(steps=4000, transient=4000, start=start).item()
    assert found == pytest.approx(expected, abs=0.01)


def test_two_balanced_populations_leave_rest_where_their_spectral_radius_is_one():
    runs = sweep("populations", "onset", g=[0.2, 1.1], trials=1).squeeze()
    for inhibitory in runs.inhibitory.values:
        w = network("populations", "Balanced", neurons=400, inhibitory=inhibitory).weights
        whole = np.block([[w["ee"], -w["ei"]], [w["ie"], -w["ii"]]])
        radius = np.abs(np.linalg.eigvals(whole)).max()
        assert radius == pytest.approx(np.sqrt(1 + 400 / inhibitory), rel=0.12)
        at_rest = runs.lyapunov.sel(inhibitory=inhibitory, g=0.2)
        assert at_rest == pytest.approx(np.log(0.2 * radius), abs=2e-3)
    assert (runs.regime.sel(g=1.1) == 1).all()


def test_the_hidden_layer_equals_a_plain_loop():
    hidden = adnn.Network("adachi", f"{EXAMPLES}/hidden-layer/models.py:HiddenLayer")
    patterns, cue = 2.0 * hidden.stored.values - 1, hidden.stored.values[2].copy()
    cue[:20] ^= 1
    xi, v = np.random.default_rng(0).normal(size=100), np.zeros(4)
    orbit, eta = hidden.run(cue, 12, start={"eta": 0, "xi": xi, "v": v}), np.zeros(100)
    for time in range(12):
        x, h = expit((eta + xi) / 0.25), expit(v / 0.002)
        eta = 0.02 * patterns.T @ patterns @ x / 4
        xi = 3.2 + 1.7 * np.linspace(-1, 1, 100) + 0.8 * xi - 10 * x + 20 * h @ patterns
        v = 0.7 * v + 0.3 * (patterns @ (2.0 * cue - 1) / 100 - 0.31 - 0.1 * (h.sum() - h))
        np.testing.assert_allclose(orbit.xi[time], xi, atol=1e-6)
        np.testing.assert_allclose(orbit.v[time], v, atol=1e-12)
    assert ((orbit.x[-1] > 0.5) == hidden.stored[2]).all()


def test_the_hidden_layer_accepts_cues_up_to_its_tolerance():
    known = sweep("hidden-layer", "stored", noise=[0, 0.3, 0.4], stimuli=["p1"], trials=10)
    assert known.ideal.sel(noise=[0, 0.3]).all() and not known.recognised.sel(noise=0.4).any()
    assert (sweep("hidden-layer", "unknown", stimuli=["rest"], trials=10).regime == 1).all()
