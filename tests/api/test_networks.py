"""Single runs, continuing them, and what the built-in classes add to the paper's equations."""

import pickle
import runpy

import numpy as np
import pytest
import xarray as xr
from scipy.special import expit

import adnn
from adnn.measures.regimes import Regime

from support import CLONE

Controlled = runpy.run_path(str(CLONE / "examples/control/models.py"))["Controlled"]


class Restless(Controlled):
    def step(self, net, x, eta, xi):
        eta, xi = super().step(net, x, eta, xi)
        return eta + 0.1 * net.noise(), xi + np.sin(net.time) + 0.1 * net.delayed(xi.mean(), 3)


@pytest.mark.parametrize("variant", ["adnn", "ideal-m-adnn", Controlled, Restless])
def test_runs_in_turn_equal_one_long_run(variant, tmp_path):
    network = adnn.Network("adachi", variant)
    # Alike neurons are summed as one, so the rounding depends on where a run starts.
    whole = network.run("p5", 60, start="random")
    network.run("p5", 30, transient=10, start="random").to_netcdf(tmp_path / "first.nc")
    second = network.run("p5", 20, start=xr.load_dataset(tmp_path / "first.nc"))
    xr.testing.assert_allclose(second, whole.sel(time=slice(41, None)))
    followed = network.follow([("p5", 40), ("p5", 20)], start="random")
    np.testing.assert_allclose(followed.xi, whole.xi, atol=1e-8)


def test_an_edited_orbit_and_a_dict_start_from_a_consistent_state():
    network = adnn.Network("adachi", "adnn")
    orbit = network.run("p1", 20)
    orbit["xi"] = -orbit.xi
    eta, xi = orbit.eta.values[-1], orbit.xi.values[-1]
    x = expit((eta + xi) / 0.015)
    assert abs(x - orbit.x[-1]).max() > 0.9
    reversed_orbit = orbit.isel(time=slice(None, None, -1), neuron=slice(None, None, -1))
    for start in (orbit, reversed_orbit, {"eta": eta, "xi": xi.reshape(10, 10), "x": orbit.x[-1]}):
        after = network.run(None, 1, start=start)
        np.testing.assert_allclose(after.xi[0], 0.9 * xi - 10 * x + 2, atol=1e-12)
        assert after.time.item() == (1 if isinstance(start, dict) else 21)


@pytest.mark.parametrize(
    ("start", "message"),
    [
        ({"eta": 0}, "'xi' is missing"),
        ({"eta": 0, "xii": 0}, "did you mean 'xi'"),
        ({"eta": 0, "xi": np.zeros(99)}, r"of the shape \(100,\)"),
        ({"eta": np.nan, "xi": 0}, "not finite"),
        ({"eta": "zero", "xi": 0}, "should hold numbers"),
        ("randon", "did you mean 'random'"),
    ],
)
def test_a_bad_start_is_refused(start, message):
    with pytest.raises(adnn.InputError, match=f"^start: .*{message}"):
        adnn.Network("adachi").run(start=start)


def test_a_cue_may_be_one_pattern_of_many_in_a_file(tmp_path):
    network = adnn.Network("adachi")
    np.save(tmp_path / "all.npy", network.stored.values)
    orbit = network.run({"file": tmp_path / "all.npy", "take": [2]}, 20)
    np.testing.assert_array_equal(orbit.x, network.run("p3", 20).x)
    with pytest.raises(adnn.InputError, match="start: it belongs to a run"):
        adnn.Network("adachi", start="random")


def test_an_orbit_with_delays_cannot_go_on_from_an_earlier_step():
    network = adnn.Network("adachi", Controlled)
    earlier = network.run("p1", 20).sel(time=10)
    with pytest.raises(adnn.InputError, match="only for t = 20, not 10"):
        network.run(start=earlier)
    assert network.run(steps=1, start=earlier.drop_vars("delayed_state")).time == 11


@pytest.mark.slow
@pytest.mark.parametrize(
    "keys",
    [
        {"weight_scale": 0.5, "self_coupling": 0},
        {"graph": "random", "degree": 5, "trial": 3},
        {"weights": np.random.default_rng(0).normal(size=(100, 100)), "weight_scale": 2},
        {"variant": "l-adnn"},
    ],
)
def test_weights_are_the_matrix_in_use(keys):
    network = adnn.Network("adachi", **{"variant": "adnn", **keys})
    pixels = network.stored.values[1]
    np.testing.assert_allclose(
        network.run(None, 1, start="p2").eta[0], network.weights @ pixels, atol=1e-12
    )


def test_a_network_can_be_sent_to_another_process():
    network = adnn.Network("adachi", global_neuron=85)
    xr.testing.assert_identical(pickle.loads(pickle.dumps(network)).run("p4"), network.run("p4"))


def test_a_model_without_a_matrix_has_no_weights():
    assert adnn.Network("adachi", "gated-adnn").weights is None


def test_the_cue_passes_through_the_weights_before_they_are_scaled():
    network = adnn.Network("adachi", "adnn", cue_input="weights", weight_scale=0)
    sigma = 2.0 * network.stored.values - 1
    passed = sigma @ sigma[0] / 100 @ sigma
    np.testing.assert_allclose(network.run("p1", 1).xi[0], 2 + 6 * passed, atol=1e-12)
    assert (network.run(None, 1).xi == 2).all()


@pytest.mark.parametrize("variant", ["adnn", "ideal-m-adnn", "gated-adnn", "higher-order-adnn"])
def test_a_state_that_drifts_for_good_has_diverged(variant):
    keys = {"variant": variant, "stimuli": ["rest"], "transient": 500, "steps": 200, "alpha": 10}
    runs = adnn.sweep("adachi", k_r=[0.999, 1], a=[-3, 5, 12], **keys).squeeze()
    diverged = (runs.regime == Regime.DIVERGED).transpose("k_r", "a")
    assert diverged.values.tolist() == [[False] * 3, [True, False, True]]


@pytest.mark.parametrize("order", [1, 2, 5])
def test_the_higher_order_drive_is_as_documented(order):
    network = adnn.Network("adachi", "higher-order-adnn", order=order, tolerance=0.3, strength=2)
    first = network.run("p5", 1, start="zero")
    sigma = 2.0 * network.stored.values - 1
    overlaps = sigma @ (2.0 * first.cue.values - 1) / 100
    constant = 3.2 + 1.7 * np.linspace(-1, 1, 100)
    np.testing.assert_allclose(first.xi[0], constant + 20 / 0.4**order * overlaps**order @ sigma)
    np.testing.assert_allclose(network.run(None, 1, start="zero").xi[0], constant)


def test_the_higher_order_network_meets_the_benchmark():
    keys = {"variant": "higher-order-adnn", "seed": 77, "trials": 300, "stimuli": ["p1", "random"]}
    runs = adnn.sweep("table1", noise=[0, 0.33], transient=500, steps=500, **keys)
    assert (runs.ideal.mean("trial") >= 0.96).all()


def test_single_neurons_start_at_f_of_zero_and_keep_their_axes():
    k, a = np.array([[0.3], [0.5]]), np.array([0.2, 0.4, 0.6])
    keys = {"k": k.ravel(), "a": a, "transient": 0, "steps": 2}
    for found, f in (
        (adnn.aihara_neuron(epsilon=0.1, **keys), lambda y: expit(y / 0.1)),
        (adnn.nagumo_sato_neuron(**keys), lambda y: 1.0 * (y >= 0)),
    ):
        first = a - f(0) + 0 * k
        assert found.y.dims == ("time", "k", "a")
        np.testing.assert_allclose(found.y, [first, k * first - f(first) + a], atol=1e-14)
    with pytest.raises(adnn.InputError, match="epsilon: 0 is out of range"):
        adnn.aihara_neuron(epsilon=0)


def test_a_network_is_changed_by_replace_and_never_by_assignment():
    class Logistic(adnn.Model):
        state = ("x",)
        r: float = 4

        def step(self, net, x):
            return self.r * x * (1 - x)

    network = adnn.Network(Logistic, initial={"x": 0.5})
    for name in ("r", "seed", "weights"):
        with pytest.raises(AttributeError, match=rf"Network.replace.*replace\({name}=...\)"):
            setattr(network, name, 2.5)
    assert network.replace(r=2.5).run(steps=1).x.item() == 0.625
    assert network.run(steps=1).x.item() == 1
    with pytest.raises(adnn.InputError, match="did you mean 'r'"):
        network.replace(rr=2.5)

    drawn = adnn.Network("table1", "adnn", seed=3, trial=2, alpha=8)
    same = adnn.Network("table1", "adnn", seed=3, trial=2, alpha=8, k_r=0.8)
    assert drawn.replace(k_r=0.8).run("p1").identical(same.run("p1"))
