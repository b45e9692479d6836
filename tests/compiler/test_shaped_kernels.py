"""Kernels with variables of every shape, held to the same class on NumPy."""

import numpy as np
import pytest

import adnn

from support.arranged import arrange
from support.shaped_models import on_numpy, shaped_model

pytestmark = pytest.mark.slow

# Neurons, patterns and others. Lengths of 1 and equal lengths make shapes ambiguous.
SIZES = [
    (7, 2, 3),
    (19, 11, 9),
    (5, 5, 5),
    (16, 3, 1),
    (3, 1, 17),
    (9, 4, 4),
    (6, 2, 6),
    (33, 3, 2),
]


def network_for(seed):
    neurons, patterns, others = SIZES[seed]
    stored = np.tri(patterns, neurons, dtype=int) ^ (np.arange(neurons) % 3 == 1)
    cls = shaped_model(seed)
    return cls, adnn.Network(stored, cls, others=others, weight_scale=0.7), stored


@pytest.mark.parametrize("seed", range(len(SIZES)))
def test_orbits_observables_and_derivatives(seed):
    cls, network, stored = network_for(seed)
    step, observe = on_numpy(cls, network, stored[0])
    system, orbit = network.system(stored[0]), network.run(stored[0], 6)
    states = system.pack(orbit)
    np.testing.assert_allclose([step(state) for state in states[:-1]], states[1:], atol=1e-12)
    np.testing.assert_allclose([observe(state) for state in states], orbit.asymmetry, atol=1e-12)
    np.testing.assert_array_equal(system.step(states[0], 5), states[5])

    vectors, h = np.random.default_rng(seed).normal(size=states.shape), 1e-6
    pairs = zip(states, vectors, strict=True)
    expected = [(step(s + h * v) - step(s - h * v)) / (2 * h) for s, v in pairs]
    np.testing.assert_allclose(system.jvp(states, vectors), expected, atol=1e-6, rtol=1e-6)


@pytest.mark.parametrize("seed", [0, 4])
def test_the_whole_spectrum_sums_to_the_mean_log_determinant(seed):
    _, network, stored = network_for(seed)
    network = network.replace(decay=0.9)
    system = network.system(stored[0])
    found = network.lyapunov(stored[0], 30, transient=10, exponents="all")
    states = system.pack(network.run(stored[0], 30, transient=9))
    assert found.size == system.size
    expected = np.linalg.slogdet(system.jacobian(states)).logabsdet.mean()
    assert found.sum() == pytest.approx(expected, rel=1e-8)


@pytest.mark.parametrize("seed", [1, 6, 7])
def test_every_arrangement_has_the_same_bits(seed, monkeypatch):
    cls, _, stored = network_for(seed)

    def exponents(count, **sizes):
        arrange(monkeypatch, **sizes)
        keys = {"transient": 20, "steps": 20, "exponents": count, "decay": [0.2, 0.5]}
        runs = adnn.sweep(stored, variant=cls, others=SIZES[seed][2], stimuli=["rest"], **keys)
        return np.append(runs.lyapunov, runs.asymmetry)

    one, many = exponents(1), exponents(11)
    assert np.isfinite(many).all()
    np.testing.assert_array_equal(exponents(1, lanes=1), one)
    np.testing.assert_array_equal(exponents(1, lanes=16), one)
    np.testing.assert_array_equal(exponents(11, lanes=1, block=8), many)
