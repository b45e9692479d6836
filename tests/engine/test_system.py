"""A model opened as a System, by every route."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import adnn

from support.maps import Henon, Logistic

SERIES = np.sin(np.arange(300.0))


class Everything(adnn.Model):
    """A matrix, an output, two delays, noise, a series and constants that a trial draws."""

    state = ("h", "v")
    neurons = 5
    initial = {"h": {"normal": [0, 1]}, "v": 0.1}
    g: float = 1.5
    lag: int = 2

    def connect(self, net):
        return self.g * net.rng.normal(size=(net.neurons, net.neurons))

    def setup(self, net):
        return {"bias": net.rng.normal(size=net.neurons)}

    def output(self, h, v):
        return np.tanh(h + v)

    def step(self, net, x, h, v):
        driven = self.bias + net.series(SERIES) + 0.1 * net.noise()
        return net.weights @ x + driven, 0.5 * net.delayed(x, self.lag) - net.delayed(h * v, 1) / 9


def by_differences(system, state, **keys):
    shifts = 1e-6 * np.eye(system.size)
    return (system.step(state + shifts, **keys) - system.step(state - shifts, **keys)).T / 2e-6


def test_the_henon_map_and_its_jacobian_in_any_leading_dimensions():
    system = adnn.Network(Henon).system()
    states = np.random.default_rng(0).normal(size=(3, 70, 2))
    given = states.copy()
    x, y = np.moveaxis(states, -1, 0)
    np.testing.assert_allclose(system.step(states), np.stack([1 - 1.4 * x * x + y, 0.3 * x], -1))
    jacobian = system.jacobian(states)
    np.testing.assert_allclose(jacobian[..., 0, 0], -2.8 * x)
    assert (jacobian[..., 0, 1] == 1).all() and (jacobian[..., 1, :] == [0.3, 0]).all()
    assert system.step(states[0, 0]).shape == (2,) and system.jacobian(states[:0]).size == 0
    assert (system.step(states, 0) == states).all() and (states == given).all()


def test_a_step_has_the_bits_of_the_orbit_with_delays_noise_and_a_series():
    network = adnn.Network(Everything, trial=2)
    system, orbit = network.system(), network.run(steps=60, transient=7)
    states = system.pack(orbit)
    assert system.variables == ("h", "v", "x_lag1", "x_lag2", "delayed1_lag1")
    assert states.shape == (60, system.size) == (60, 25) and not system.autonomous
    assert (system.step(states[:-1], time=orbit.time[:-1]) == states[1:]).all()
    assert (system.step(states[0], steps=59, time=8) == states[-1]).all()
    assert (system.unpack(states)["x"] == orbit.x).all()


def test_the_jacobian_is_that_of_finite_differences():
    network = adnn.Network(Everything)
    system = network.system()
    state = system.pack(network.run(steps=9))[-1]
    vectors = np.random.default_rng(0).normal(size=(4, system.size))
    for steps in (1, 3):
        jacobian = system.jacobian(state, steps, time=9)
        np.testing.assert_allclose(
            jacobian, by_differences(system, state, steps=steps, time=9), atol=1e-6
        )
        for size in (1, 1e-200, 1e200):
            found = system.jvp(state, size * vectors, steps, time=9)
            np.testing.assert_allclose(found / size, vectors @ jacobian.T, atol=1e-12)


def test_like_neurons_agree_to_rounding():
    network = adnn.Network("adachi", "adnn", epsilon=2)
    system, orbit = network.system("p4"), network.run("p4", steps=20)
    states = system.pack(orbit)
    np.testing.assert_allclose(system.step(states[:-1]), states[1:], atol=1e-12)
    np.testing.assert_allclose(
        system.jacobian(states[3]), by_differences(system, states[3]), atol=1e-7
    )
    assert not np.allclose(network.system().step(states[0]), states[1])


@pytest.mark.slow
def test_a_large_matrix_gives_one_state_the_bits_that_it_has_among_many():
    system = adnn.Network(Everything, neurons=80).system()
    states, vectors = np.random.default_rng(0).normal(size=(2, 20, system.size))
    assert (system.step(states[7]) == system.step(states)[7]).all()
    assert (system.jvp(states[7], vectors[7]) == system.jvp(states, vectors)[7]).all()


def test_pack_takes_slices_dicts_and_what_unpack_gives():
    network = adnn.Network(Everything)
    system, orbit = network.system(), network.run(steps=20)
    states = system.pack(orbit)
    assert (system.pack(orbit.isel(time=4)) == states[4]).all()
    shuffled = orbit.isel(time=slice(3, None, 5), neuron=slice(None, None, -1))
    assert (system.pack(shuffled.transpose("neuron", ...)) == states[3::5]).all()
    assert (system.pack(system.unpack(states)) == states).all()
    assert system.pack({"h": np.arange(5), "v": 7}).tolist() == [0, 1, 2, 3, 4] + [7] * 5 + [0] * 15
    henon = adnn.Network(Henon)
    assert henon.system().pack(henon.run(steps=6).squeeze()).shape == (6, 2)
    assert henon.system().pack({"x": [1, 2, 3], "y": 0}).tolist() == [[1, 0], [2, 0], [3, 0]]


def test_a_followed_schedule_can_be_packed():
    class Delayed(adnn.models.AdNN):
        def step(self, net, x, eta, xi):
            return super().step(net, net.delayed(x, 2), eta, xi)

    network = adnn.Network("adachi", Delayed)
    system = network.system("p2")
    states = system.pack(network.follow([("p1", 5), ("p2", 5)]))
    assert (system.step(states[4:-1]) == states[5:]).all()


def test_replace_is_the_system_of_the_replaced_network():
    network = adnn.Network(Everything)
    for changes in ({"g": 0.7}, {"lag": 4}, {"weight_scale": 2}):
        one, other = network.system().replace(**changes), network.replace(**changes).system()
        state = np.linspace(0, 1, other.size)
        assert one.parameters == other.parameters and (one.step(state) == other.step(state)).all()


def test_any_run_of_a_sweep_opens():
    runs = adnn.sweep(variant=Everything, g=[1, 2], lag=[1, 3], trials=2, transient=20, steps=30)
    record = runs.sel(g=2, lag=3, trial=1)
    system, orbit = adnn.system(record, variant=Everything), adnn.replay(record, variant=Everything)
    states = system.pack(orbit)
    assert (system.step(states[0], 29, time=21) == states[-1]).all()
    assert system.replace(g=runs.g[0]).parameters["g"] == 1
    with pytest.raises(adnn.InputError, match="pass its class"):
        adnn.system(record)


def contraction(orbit, system):
    return np.log(np.abs(np.linalg.det(system.jacobian(system.pack(orbit))))).mean()


def slope_at_0(system):
    return system.jacobian([0.0]).item()


def test_a_measure_gets_its_runs_system():
    runs = adnn.sweep(variant=Henon, a=1, b=[0.1, 0.3], measures=[contraction], steps=50)
    np.testing.assert_allclose(runs.contraction.squeeze(), np.log([0.1, 0.3]))
    runs = adnn.sweep(variant=Logistic, r=[2, 3], measures=[slope_at_0], steps=5)
    assert runs.slope_at_0.squeeze().values.tolist() == [2, 3]


def test_a_measures_system_has_the_runs_draws_and_delays():
    def miss(orbit, system):
        states = system.pack(orbit)
        return np.abs(system.step(states[:-1], time=orbit.time[:-1]) - states[1:]).max()

    runs = adnn.sweep(variant=Everything, g=[1, 2], trials=3, transient=9, steps=9, measures=[miss])
    assert (runs.miss == 0).all()


def test_threads_may_share_a_system():
    system = adnn.Network(Henon).system()
    batches = np.random.default_rng(0).random((16, 5000, 2)) / 10
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda states: system.step(states, 20), batches))
    assert (np.array(found) == system.step(batches, 20)).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda system: system.step(np.zeros(3)), r"shape \(\.\.\., 25\)"),
        (lambda system: system.step(np.zeros(25, complex)), "real numbers"),
        (lambda system: system.step({"h": 0, "v": 0}), "system.pack"),
        (lambda system: system.step(np.zeros(25), -1), "steps: "),
        (lambda system: system.step(np.zeros(25), time=0.5), "time: "),
        (lambda system: system.step(np.zeros((4, 25)), time=[1, 2]), "time: "),
        (lambda system: system.step(np.zeros(25), 2, time=299), "a series lasts 300"),
        (lambda system: system.jvp(np.zeros((2, 25)), np.zeros((3, 25))), "do not broadcast"),
        (lambda system: system.jacobian(np.broadcast_to(0.0, (10**8, 25))), "fewer states"),
        (lambda system: system.pack({"h": 0}), "'v' is missing"),
        (lambda system: system.pack({"h": 0, "v": 0, "w": 0}), "unknown state variable 'w'"),
        (lambda system: system.pack({"h": [1, 2], "v": 0}), r"should have the shape \(5,\)"),
        (lambda system: system.replace(gg=1), "unknown parameter 'gg'"),
        (lambda system: system.replace(g=[1, 2]), "g: should be a finite number"),
        (lambda system: system.replace(graph="random"), "network.replace"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(adnn.InputError, match=message):
        call(adnn.Network(Everything).system())


def test_a_system_does_not_change():
    with pytest.raises(AttributeError, match=r"System\.replace"):
        adnn.Network(Henon).system().a = 1
