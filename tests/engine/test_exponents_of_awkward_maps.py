"""Exponents that the tangent vectors' floor, the units or an observable once made wrong."""

import numpy as np
import pytest

import adnn

from support.maps import model


@pytest.mark.parametrize("neurons", [1, 3])
def test_a_direction_that_begins_to_grow_as_the_window_opens_is_found(neurons):
    def step(self, net, x, y):
        return np.where(net.time < 5000, 2.5, 3.9) * x * (1 - x), 0.99 * y + 0.01 * x

    network = adnn.Network(model(step, x=0.3, y=0), neurons=neurons)
    spectrum = network.lyapunov(exponents="all").values
    np.testing.assert_allclose(spectrum, np.repeat([0.5, -0.01], neurons), atol=0.03)
    assert network.lyapunov().item() == pytest.approx(0.5, abs=0.03)


def test_so_is_one_that_begins_to_grow_when_the_cue_changes():
    class Switched(adnn.Model):
        state = ("u", "y")
        initial = {"u": 0.3, "y": 0}

        def output(self, u, y):
            return u

        def step(self, net, x, u, y):
            return np.where(net.resting, 2.5, 3.9) * u * (1 - u), 0.99 * y + 0.01 * u

    orbit = adnn.Network([[1]], Switched).follow([(None, 1000), ("p1", 2000)])
    assert orbit.growth[1000:].mean() == pytest.approx(0.5, abs=0.03)


def test_a_network_without_loops_has_no_finite_exponent():
    weights = np.tril(np.random.default_rng(0).normal(size=(40, 40)), -1)
    variant = model(lambda self, net, h: net.weights @ np.tanh(h), h={"normal": [0, 1]})
    runs = adnn.sweep(variant=variant, weights=weights, exponents=2)
    assert np.isneginf(runs.lyapunov).all() and (runs.regime == 0).all()


@pytest.mark.parametrize("unit", [1e-10, 1e-30, 1e14])
def test_a_spectrum_does_not_depend_on_a_variables_unit(unit):
    def step(self, net, x, y):
        return 1 - 1.4 * x * x + y / unit, 0.3 * unit * x

    runs = adnn.sweep(variant=model(step, x=0.1, y=0), exponents=2, steps=20_000).squeeze()
    np.testing.assert_allclose(runs.lyapunov, [0.419, -1.623], atol=0.01)
    assert runs.dimension == pytest.approx(1.26, abs=0.01)


class FourMaps(adnn.Model):
    state = ("x",)
    neurons = 4
    initial = {"x": 0.3}

    def step(self, net, x):
        f = np.array([3.9, 3.9, 3.2, 3.2]) * x * (1 - x)
        return 0.999 * f + 0.001 * f.mean()


OBSERVABLES = {
    "the first": lambda x: x[0],
    "a later one": lambda x: x[3],
    "a template": lambda x: (x * np.array([1, 2, 3, 4])).sum(),
    "neighbours": lambda x: (x * np.roll(x, 1)).sum(),
}


@pytest.mark.parametrize("start", [0.3, {"uniform": [0.1, 0.9]}])
@pytest.mark.parametrize("kind", OBSERVABLES)
def test_no_observable_changes_another_measure(kind, start):
    seen = OBSERVABLES[kind]

    class Observed(FourMaps):
        def observe(self, net, x):
            return {"seen": seen(x)}

    keys = {"measures": ["transverse"], "initial": {"x": start}, "trials": 5}
    plain, observed = (adnn.sweep(variant=variant, **keys) for variant in (FourMaps, Observed))
    for name in plain:
        np.testing.assert_array_equal(observed[name], plain[name], name)
    if start == 0.3:
        assert plain.transverse[0] == pytest.approx(0.505, abs=0.01)

    record = observed.sel(trial=4)
    orbit = adnn.replay(record, variant=Observed)
    assert (orbit.x == adnn.replay(plain.sel(trial=4), variant=FourMaps).x).all()
    expected = np.array([seen(x) for x in orbit.x.values])
    np.testing.assert_allclose(orbit.seen, expected)
    found = [record[f"seen{end}"] for end in ("", "_std", "_min", "_max")]
    np.testing.assert_allclose(found, [f(expected) for f in (np.mean, np.std, np.min, np.max)])
