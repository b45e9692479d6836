"""A flow's step that is too coarse is noticed by every route, and the remedy works."""

import re

import numpy as np
import pytest

import adnn

from support.flows import Lorenz, VanDerPol, flow, labels


def coarse(**keys):
    """The runs, and the step that the remark gives."""
    with pytest.warns(UserWarning, match="too coarse") as warned:
        runs = adnn.sweep(**keys)
    assert str(warned[0].message) in runs.remarks
    return runs, float(re.search(r"dt: (\S+) would do", runs.remarks)[1])


@pytest.mark.parametrize("dt", [0.1, 0.12, 0.15])
def test_the_lorenz_system_is_undecided_at_a_coarse_step(dt):
    keys = {"variant": Lorenz, "duration": 300, "exponents": 3, "trials": 4}
    runs, finer = coarse(dt=dt, measures="attractor", **keys)
    assert set(labels(runs)) == {"undecided"} and (runs.step_error > 1e-3).all()
    assert runs.lyapunov.isnull().all() and runs.dimension.isnull().all()
    assert not runs.period.any() and (runs.attractor == -1).all()
    assert "derivative of its equations" not in runs.remarks
    assert finer > 0.01 and set(labels(adnn.sweep(dt=finer, **keys))) == {"chaotic"}


def test_the_lorenz_system_passes_at_two_hundredths():
    runs = adnn.sweep(variant=Lorenz, dt=0.02, duration=300, trials=4)
    assert set(labels(runs)) == {"chaotic"} and (runs.step_error < 2e-4).all()


@pytest.mark.parametrize("start", [0, 1])
def test_the_error_is_the_known_one_of_a_linear_decay(start):
    """From 0 only the tangent shows it."""
    cls = flow(lambda self, net, x: -self.a * x)
    runs = adnn.sweep(variant=cls, a=30, initial={"x": start}, duration=10, transient_time=0)

    def factor(z):
        return 1 + z + z**2 / 2 + z**3 / 6 + z**4 / 24

    exact = abs(factor(-0.3) - factor(-0.15) ** 2)
    assert 0.5 * exact <= runs.step_error.item() <= 1.0001 * exact


@pytest.mark.parametrize("rate", [282, 1000, 1e4])
def test_a_stiff_equation_only_seems_to_diverge(rate):
    keys = {"variant": flow(lambda self, net, x, y: (self.a * (np.cos(y) - x), 2 - y)), "a": rate}
    runs, finer = coarse(duration=30, **keys)
    assert labels(runs) == ["undecided"] and np.isnan(runs.lyapunov.item())
    assert labels(adnn.sweep(duration=30, dt=finer, **keys)) == ["equilibrium"]


def test_stiffness_that_comes_later_or_only_between_like_neurons_is_noticed():
    runs, _ = coarse(variant=VanDerPol, mu=[1, 100], duration=300)
    assert labels(runs) == ["periodic", "undecided"] and "for 1 run of" in runs.remarks
    assert np.isnan(runs.square.sel(mu=100)) and np.isnan(runs.up_rate.sel(mu=100))
    pulled = flow(lambda self, net, x: 400 * (x.mean() - x) - x, neurons=3)
    assert labels(coarse(variant=pulled, duration=5)[0]) == ["undecided"]


def test_a_true_blow_up_has_diverged():
    runs = adnn.sweep(variant=flow(lambda self, net, x: self.a * x * x), a=[0.2, 1, 5], duration=10)
    assert set(labels(runs)) == {"diverged"} and runs.step_error.isnull().all()
    runs = adnn.sweep(variant=flow(lambda self, net, x: self.a * x), a=[0.2, 10], duration=100)
    assert set(labels(runs)) == {"diverged"} and runs.remarks == "[]"


def test_an_escape_after_chaos_has_diverged():
    def derivative(self, net, x, y, z, fuse):
        return 10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z, (x * fuse) ** 2 / 6000

    cls = flow(derivative, initial={"x": {"normal": [0, 5]}, "y": 1, "z": 20, "fuse": 1})
    assert set(labels(adnn.sweep(variant=cls, duration=100, trials=16))) == {"diverged"}


def test_a_model_that_says_that_it_has_escaped_is_believed_only_if_its_step_is_fine():
    cls = flow(lambda self, net, x: self.a * x, escaped=lambda self, net, x: abs(x) > 1e3)
    runs, _ = coarse(variant=cls, a=[1, -300], duration=50)
    assert labels(runs) == ["diverged", "undecided"]


def test_a_network_and_a_diagram_warn_too():
    network = adnn.Network(Lorenz, dt=0.12)
    for method in ("qr", "two-orbit"):
        with pytest.warns(UserWarning, match="too coarse.*no exponents.*would do"):
            assert np.isnan(network.lyapunov(duration=50, method=method).item())
    with pytest.warns(UserWarning, match="orbit may be wrong"):
        network.run(duration=50)
    with pytest.warns(UserWarning, match="no points there"):
        diagram = adnn.bifurcation(along="mu", variant=VanDerPol, mu=[1, 9], dt=0.1, duration=50)
    assert diagram.x.notnull().any("event").values.ravel().tolist() == [True, False]


@pytest.mark.parametrize("transient_time", [0, 0.05, 3, 20])
def test_the_step_is_checked_from_the_state_and_time_at_which_the_window_begins(transient_time):
    """With u = t, x decays at the rate a t^2. The vector's error goes with its fifth power."""
    cls = flow(lambda self, net, x, u: (-self.a * u * net.time * x, 1 + 0 * u))
    end = transient_time + 2
    keys = {"initial": {"x": 1, "u": 0}, "duration": 2, "transient_time": transient_time}
    runs = adnn.sweep(variant=cls, a=30 / end**2, **keys)
    mean_fifth_power = np.mean((np.linspace(transient_time, end, 200) / end) ** 10)
    exact = 0.3**5 / 120 * (1 - 1 / 16) * mean_fifth_power
    assert 0.5 * exact <= runs.step_error.item() <= exact  # The vector's entry is from 0.5 to 1.
