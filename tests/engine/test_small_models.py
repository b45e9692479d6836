"""A small state has loops of its own, many lanes, and rests from laps. None changes a result."""

from functools import partial

import numpy as np
import pytest

import adnn
from adnn.engine import interpolation, maxima, window
from adnn.engine.jit import kernel
from adnn.study import simulate

from support.flows import Rossler
from support.maps import CircleMap, Henon, model


def lozi(self, net, x, y):
    return 1 - self.a * np.abs(x) + y, self.b * x


def three_neurons(self, net, x):
    return self.a * np.tanh(x) - self.b * np.tanh(x).sum() + 0.3


class Everything(adnn.Model):
    """Its state overflows the registers, so its lanes step a few at a time."""

    state = ("u", "v")
    initial = {"u": {"uniform": [-1, 1]}}
    a: float = 1
    b: float = 1

    def setup(self, net):
        return {"order": np.argsort(np.sin(20 * self.a * np.arange(1, 1 + net.neurons)))}

    def output(self, u, v):
        return np.tanh(u + v)

    def step(self, net, x, u, v):
        return self.a * x[self.order] - self.b * np.roll(x, 1), v / 2 - net.delayed(x, 1).mean()

    def observe(self, net, x, u, v):
        return {"largest": x.max()}


def plane(a, b):
    return {"a": np.linspace(*a, 9), "b": np.linspace(*b, 8)}


PLANES = {
    "henon": {"variant": Henon, **plane((0.3, 1.45), (0.1, 0.35))},
    "lozi": {"variant": model(lozi, {"a": 1, "b": 1}, x=0.1, y=0.1), **plane((1, 1.7), (0.1, 0.5))},
    "three neurons": {
        "variant": model(three_neurons, {"a": 1, "b": 1}, x={"uniform": [-1, 1]}),
        "neurons": 3,
        **plane((-3, 1), (0, 2)),
    },
    "everything": {"variant": Everything, "neurons": 3, **plane((-3, 3), (0, 3))},
    "spectra": {"variant": Everything, "neurons": 3, "exponents": 3, **plane((-3, 3), (0, 3))},
    "circle": {"variant": CircleMap, "omega": np.linspace(0, 1, 9), "k": np.linspace(0, 2, 8)},
    "flow": {"variant": Rossler, "c": np.linspace(2, 6, 40), "duration": 200},
}


@pytest.mark.slow
@pytest.mark.parametrize("name", PLANES)
def test_a_run_among_many_has_the_bits_that_it_has_among_few(name):
    keys = PLANES[name] | {"measures": "attractor", "threads": 1}
    whole = adnn.sweep(**keys).drop_vars("attractor")
    assert len(np.unique(whole.period)) > 1
    axes = [axis for axis, values in keys.items() if isinstance(values, np.ndarray)]
    for first in range(4):  # So few runs have the narrow kernel.
        two = [first, first + 4]
        some = {axis: keys[axis][two] for axis in axes}
        expected = whole.isel(dict.fromkeys(axes, two))
        assert adnn.sweep(**keys | some).drop_vars("attractor").equals(expected)


def test_lanes_that_step_a_few_at_a_time_record_and_differentiate_their_own_runs():
    keys = PLANES["everything"] | {"transient": 5, "steps": 20, "trajectories": True}
    runs = adnn.sweep(**keys)
    record = runs.isel(a=7, b=5, trial=0)
    orbit = adnn.replay(record, variant=Everything)
    assert np.array_equal(orbit.x, record.x) and np.array_equal(orbit.largest, record.largest_trace)
    system = adnn.system(record, variant=Everything)
    states = np.random.default_rng(0).normal(size=(40, system.size))
    assert np.array_equal(system.jacobian(states)[-1], system.jacobian(states[-1]))


@pytest.mark.parametrize("name", ["henon", "lozi"])
def test_runs_that_rest_from_laps_have_the_results_of_runs_that_take_every_step(name, monkeypatch):
    sweep = partial(adnn.sweep, **PLANES[name], threads=1)
    usual = sweep()
    monkeypatch.setattr(window, "FIRST_REST", 0)
    restless = sweep()
    assert not usual.lyapunov.equals(restless.lyapunov)  # So some have rested.
    monkeypatch.setattr(simulate, "measure", partial(simulate.measure, shortcuts=False))
    plain = sweep()
    for other in (restless, plain):
        assert usual[["period", "regime"]].equals(other[["period", "regime"]])
    np.testing.assert_allclose(usual.lyapunov, plain.lyapunov, atol=1e-6, rtol=0)


@kernel
def _least_slope_if_one_way(samples, polynomial):
    if not maxima._moves_one_way(samples):
        return np.nan
    interpolation.fit(samples, polynomial)
    least = np.inf
    for index in range(33):
        least = min(least, interpolation.evaluate(polynomial, 2 + index / 32)[1])
    return least


def test_no_maximum_hides_in_a_step_that_is_not_interpolated():
    steps = np.random.default_rng(0).choice([-0.1, 0.001, 1, 1.999, 2.5], (3000, 6))
    steps[:, 3] = 1
    slopes = np.array([_least_slope_if_one_way(row, np.empty(6)) for row in steps.cumsum(axis=1)])
    assert 100 < np.isfinite(slopes).sum() < 1000 and np.nanmin(slopes) > 0


def test_the_weights_of_six_samples_give_their_polynomial_between_them():
    polynomial = np.polynomial.Polynomial(np.random.default_rng(0).normal(size=6))
    positions = np.linspace(2, 3, 17)
    found = polynomial(np.arange(6)) @ interpolation.weights(positions)
    np.testing.assert_allclose(found, polynomial(positions), rtol=1e-11)
