"""The fast kernel, held to the plain equations on runs that do not hang on rounding."""

from dataclasses import replace

import numpy as np
import pytest
import xarray as xr
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy.special import expit

import adnn

from support.reference import PUBLISHED, dense_network, distances, states_of


@st.composite
def cases(draw, most_neurons=40):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    # Each size is a kernel to compile, so there are only a few.
    sizes = [(2, 1), (5, 2), (9, 3), (13, 9), (70, 4), (141, 9)]
    neurons, patterns = rng.choice([size for size in sizes if size[0] < most_neurons])
    keys = {
        "variant": draw(st.sampled_from(list(PUBLISHED))),
        "global_neuron": int(rng.integers(neurons)),
        "epsilon": round(10 ** rng.uniform(-2.5, 0.3), 4),
        "a": round(rng.uniform(-1, 6), 3),
        "alpha": round(rng.uniform(1, 12), 3),
        "k_r": round(rng.uniform(0.3, 0.92), 3),
        "k_f": round(rng.uniform(0.05, 0.6), 3),
        "gain": round(rng.uniform(0, 7), 3),
    }
    extras = [{}, {"spread": 0.3}, {"cue_input": "weights"}, {"weight_scale": 0.3}]
    if keys["variant"] != "m-adnn":
        extras.append({"weights": "projection"})
    keys |= draw(st.sampled_from(extras))
    return rng.integers(0, 2, (patterns, neurons)), rng.integers(0, 2, neurons), keys


def steady_orbit(dense, start, steps):
    """The dense orbit, if rounding-sized changes leave it, and its thresholded output, alone."""
    orbit = dense.orbit(start, steps)
    nudge = 1e-13 * np.random.default_rng(0).normal(size=len(dense.drive))
    assume(
        np.abs(replace(dense, drive=dense.drive + nudge).orbit(start, steps) - orbit).max() < 1e-7
    )
    assume(np.abs(orbit[1:, 2] - 0.5).min() > 1e-6)
    return orbit


@pytest.mark.slow
@given(cases(most_neurons=150), st.sampled_from(["zero", "cue", "p1", "state"]))
@settings(max_examples=150)
def test_orbits(case, start):
    stored, cue, keys = case
    state = np.zeros((3, len(cue)))
    state[2] = {"cue": cue, "p1": stored[0]}.get(start, 0)
    if start == "state":
        state = np.random.default_rng(1).uniform(size=state.shape)
        state[2] = expit((state[0] + state[1]) / keys["epsilon"])
        start = xr.Dataset(
            {n: ("neuron", v) for n, v in zip(["eta", "xi", "x"], state, strict=True)}
        )
    expected = steady_orbit(dense_network(stored, cue, **keys), state, 60)
    orbit = adnn.Network(stored, **keys).run(cue, 60, start=start)
    np.testing.assert_allclose(states_of(orbit), expected[1:], atol=1e-6)


@pytest.mark.slow
@given(cases(most_neurons=150))
@settings(max_examples=100)
def test_counts_and_periods(case):
    stored, cue, keys = case
    orbit = steady_orbit(dense_network(stored, cue, **keys), np.zeros((3, len(cue))), 1000)
    run = adnn.sweep(stored, untrained=cue, transient=700, steps=300, transient_length=True, **keys)
    run = run.isel(stimulus=len(stored), trial=0)
    x = orbit[:, 2]
    found = distances(x[701:], stored)
    assert run.hits.values.tolist() == (found == 0).sum(axis=0).tolist()
    assert run.closest.values.tolist() == found.min(axis=0).tolist()
    assert run.retrievals.values.tolist() == (found % len(cue) == 0).sum(axis=0).tolist()
    assert run.echoes == (distances(x[701:], [cue]) == 0).sum()
    assert run.blanks == (distances(x[701:], [0 * cue]) % len(cue) == 0).sum()
    assert run.changes == np.diff(x[700:] > 0.5, axis=0).any(axis=1).sum()

    gaps = np.abs(orbit[701:, :2] - orbit[700, :2]).max(axis=(1, 2)) / np.abs(orbit[700, :2]).max()
    period = 1 + np.argmax(gaps < 1e-5)
    if gaps[period - 1] < 1e-10:
        assert run.period == period
        irregular = ((x[1 + period :] > 0.5) != (x[1:-period] > 0.5)).any(axis=1)
        assert run.transient_length == np.flatnonzero(irregular).max(initial=-1) + 2
    elif np.abs(orbit[700:-1, :2] - orbit[-1, :2]).max(axis=(1, 2)).min() > 1e-4:
        assert run.period == 0


@pytest.mark.slow
@given(cases(most_neurons=14))
@settings(max_examples=60)
def test_whole_spectra(case):
    stored, cue, keys = case
    dense = dense_network(stored, cue, **keys)
    orbit = steady_orbit(dense, np.zeros((3, len(cue))), 1500)
    expected = dense.exponents(orbit, 500, 2 * len(cue))
    network = adnn.Network(stored, **keys)
    found = network.lyapunov(cue, 1000, transient=500, exponents="all").values
    resolved = expected > -4
    np.testing.assert_allclose(found[resolved], expected[resolved], atol=0.015)
    assert (found[~resolved] < -3.9).all()
    for count in (1, 3):
        leading = network.lyapunov(cue, 1000, transient=500, exponents=count).values
        kept = resolved[:count]
        np.testing.assert_allclose(leading[kept], expected[:count][kept], atol=0.015)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("variant", "more"), [("adnn", {"a": 10, "k_r": 0.97}), ("ideal-m-adnn", {"a": 5})]
)
def test_chaotic_exponents_along_the_kernels_own_orbit(published, variant, more):
    keys = {"variant": variant, "global_neuron": 85, **more}
    network, cue = adnn.Network(published, **keys), published[3]
    orbit = np.concatenate([np.zeros((1, 3, 100)), states_of(network.run(cue, 1500))])
    expected = dense_network(published, cue, **keys).exponents(orbit, 500, 2)
    assert expected[0] > 0.02
    found = network.lyapunov(cue, 1000, transient=500, exponents=2)
    np.testing.assert_allclose(found, expected, atol=0.01)


@given(cases(most_neurons=10))
@settings(max_examples=40)
def test_jacobian_matches_finite_differences(case):
    stored, cue, keys = case
    dense = dense_network(stored, cue, **keys)

    def whole(point):
        eta, xi = point.reshape(2, -1)
        return np.array([eta, xi, expit((eta + xi) / dense.epsilon)])

    point = dense.epsilon * np.random.default_rng(0).normal(size=2 * len(cue))
    h = 1e-5 * dense.epsilon
    columns = [
        (dense.step(whole(point + push)) - dense.step(whole(point - push)))[:2].ravel() / (2 * h)
        for push in h * np.eye(len(point))
    ]
    jacobian = dense.jacobian(whole(point))
    np.testing.assert_allclose(jacobian, np.transpose(columns), rtol=1e-5, atol=1e-5)


def test_sigmoid_is_accurate_to_a_few_last_places():
    keys = {"a": 0, "spread": 299, "epsilon": 1}
    orbit = adnn.Network(np.ones((1, 50_000)), "adnn", **keys).run(steps=1)
    np.testing.assert_allclose(orbit.x, expit(orbit.xi), rtol=1e-15)
