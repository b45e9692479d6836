"""Covariant vectors, and the measure of their angle, against theory and the exponents."""

import numpy as np
import pytest
import xarray as xr

import adnn
from adnn.base import limits
from adnn.measures import covariant_vectors as module

from support.flows import Duffing, Lorenz
from support.maps import Henon, Logistic, StandardMap, model
from support.shaped_models import shaped_model


def linear(matrix):
    """Its orbit is the origin, and its covariant vectors are the eigenvectors."""

    def step(self, net, x, y, z):
        return tuple(a * x + b * y + c * z for a, b, c in matrix)

    return model(step, x=0, y=0, z=0)


def delayed(self, net, x):
    return 1 - 1.4 * x * x + 0.3 * net.delayed(x, 1)


def noisy(self, net, x, y):
    return np.sin(3 * x + y + net.noise()), 0.3 * x + 0.1 * np.cos(net.time * y % 1)


class RandomNetwork(adnn.Model):
    """It is chaotic."""

    state = ("h",)
    initial = {"h": {"normal": [0, 1]}}

    def connect(self, net):
        return net.rng.normal(size=(net.neurons, net.neurons)) / np.sqrt(net.neurons)

    def step(self, net, h):
        return 4 * (net.weights @ np.tanh(h))


def vectors_of(variant, steps=500, count=2, **keys):
    network = adnn.Network(variant=variant, **keys)
    return adnn.covariant_vectors(network.system(), network.run(steps=steps), count)


@pytest.fixture(scope="module")
def henon():
    network = adnn.Network(variant=Henon)
    return network.system(), network.run(steps=600, transient=100)


slow = pytest.mark.slow


@pytest.mark.parametrize(
    ("keys", "steps", "count"),
    [
        ({"variant": Henon}, 1000, 2),
        ({"variant": Henon}, 1000, 1),
        ({"variant": model(delayed, x=0.1)}, 1000, 2),
        ({"variant": model(noisy, x=0.1, y=0.2)}, 1000, 2),
        pytest.param({"variant": Lorenz, "dt": 0.01}, 20_000, 3, marks=slow),
        pytest.param({"variant": Duffing}, 10_000, 2, marks=slow),
        pytest.param({"variant": RandomNetwork, "neurons": 100}, 10_000, 2, marks=slow),
    ],
)
def test_the_jacobian_maps_them_onto_each_other_and_they_grow_by_the_exponents(keys, steps, count):
    network = adnn.Network(**keys)
    system, orbit = network.system(), network.run(steps=steps, transient=100)
    found = adnn.covariant_vectors(system, orbit, count)
    vectors, growth, times = found.vectors.values, found.growth.values, found.time.values

    np.testing.assert_allclose(np.linalg.norm(vectors, axis=-1), 1, atol=1e-12)
    jacobians = system.jacobian(system.pack(orbit.sel(time=times[:999])), time=times[:999])
    images = vectors[:999] @ jacobians.swapaxes(1, 2)
    following = (np.exp(growth[:-1, :, None]) * vectors[1:])[: len(images)]
    np.testing.assert_allclose(images[: len(following)], following, atol=1e-10)

    # Over the same steps, the sums differ only by the logarithms of two angles, one at each end.
    dt = system.dt or 1
    before = round(times[0] / dt)
    exponents = network.lyapunov(
        steps=len(times), transient=before, exponents=count, warm_up=before
    )
    np.testing.assert_allclose(growth.sum(axis=0), exponents * dt * len(times), atol=5)


@slow
def test_a_state_may_have_any_shapes():
    network = adnn.Network({"random": 2, "shape": [2, 2]}, shaped_model(0))
    system, orbit = network.system(), network.run(steps=4000)
    found = adnn.covariant_vectors(system, orbit, 1).isel(vector=0)
    images = system.jvp(system.pack(orbit.sel(time=found.time)), found.vectors, time=found.time)
    following = np.exp(found.growth.values[:-1, None]) * found.vectors.values[1:]
    np.testing.assert_allclose(images[:-1], following, atol=1e-10)


def test_at_a_fixed_point_they_are_the_eigenvectors():
    basis = np.array([[1, 0, 0], [3, 4, 0], [2, 2, 1]]) / np.array([[1], [5], [3]])
    matrix = basis.T @ np.diag([0.9, -0.5, 0.1]) @ np.linalg.inv(basis.T)
    found = vectors_of(linear(matrix.tolist()), count=3)
    assert np.abs(np.abs(found.vectors) - basis).max() < 1e-5
    assert np.abs(found.growth - np.log([0.9, 0.5, 0.1])).max() < 1e-5


def test_the_ends_that_are_left_out_follow_from_the_gap():
    for gap in (0.1, 1):
        found = vectors_of(linear(np.diag(np.exp([-1, -1 - gap, -5])).tolist()))
        ends = np.array([found.time[0], 500 - found.time[-1]])
        np.testing.assert_allclose(ends * gap, np.log(1e6), atol=4)


def test_what_is_kept_does_not_depend_on_where_the_orbit_ends(henon):
    system, orbit = henon
    part = adnn.covariant_vectors(system, orbit.isel(time=slice(200, 300)))
    whole = adnn.covariant_vectors(system, orbit).sel(time=part.time)
    assert 60 < part.sizes["time"] < 95
    np.testing.assert_allclose(np.abs(part.vectors), np.abs(whole.vectors), atol=1e-4)


def test_a_large_state_gives_the_same_without_any_matrix(henon, monkeypatch):
    monkeypatch.setattr(module, "_NUMBERS_AT_ONCE", 100)
    with_matrices = adnn.covariant_vectors(*henon)
    monkeypatch.setattr(module, "_MOST_FOR_MATRICES", 0)
    monkeypatch.delattr(adnn.System, "jacobian")
    xr.testing.assert_allclose(adnn.covariant_vectors(*henon), with_matrices, atol=1e-10)


def test_the_dataset_is_saved_as_it_is(henon, tmp_path):
    found = adnn.covariant_vectors(*henon)
    assert found.vectors.dims == ("time", "vector", "component") and "component" not in found.coords
    found.to_netcdf(tmp_path / "vectors.nc")
    xr.testing.assert_identical(xr.load_dataset(tmp_path / "vectors.nc"), found)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda orbit: orbit.thin(time=2), "goes from 101 to 103"),
        (lambda orbit: orbit.drop_sel(time=200), "goes from 199 to 201"),
        (lambda orbit: orbit.isel(time=slice(None, None, -1)), "goes from 700 to 699"),
        (lambda orbit: orbit.isel(time=0), "many steps"),
        (lambda orbit: orbit.x.values, "should be a Dataset"),
        (lambda orbit: orbit.isel(time=slice(8)), "does not converge in these 8 steps"),
        (lambda orbit: orbit.expand_dims(trial=2), "select one run"),
        (lambda orbit: orbit.drop_vars("y"), "'y' is missing"),
        (lambda _: adnn.Network(variant=Henon, a=1.3999).run(), "does not map its state"),
        (lambda _: adnn.Network(variant=Henon, a=3).run(), "diverged"),
    ],
)
def test_an_orbit_that_does_not_serve_is_refused(henon, change, message):
    system, orbit = henon
    with pytest.raises(adnn.InputError, match=message):
        adnn.covariant_vectors(system, change(orbit))


def test_the_count_and_the_memory_are_checked(henon, monkeypatch):
    for count, message in ((3, "the size 2"), (0, "whole number"), (1.0, "whole number")):
        with pytest.raises(adnn.InputError, match=message):
            adnn.covariant_vectors(*henon, count)
    monkeypatch.setattr(limits, "MEMORY_BYTES", 50_000)
    with pytest.raises(adnn.InputError, match="give a shorter orbit"):
        adnn.covariant_vectors(*henon)


@pytest.mark.parametrize(
    ("variant", "keys", "message"),
    [
        (linear([[0.9, 0, 0], [0, 0.3, -0.4], [0, 0.4, 0.3]]), {}, "vector 1 does not.*count=1"),
        (linear([[0.5, 0, 0], [0, 0.5, 0], [0, 0, 0.1]]), {}, "vector 0 does not converge"),
        (StandardMap, {"steps": 20_000}, "vector 1 does not converge"),
        (Henon, {"b": 0}, "direction 1 collapses at time = 1,.*count=1"),
        (model(lambda self, net, x: np.sqrt(x), x=0), {"count": 1}, "derivative is not finite"),
    ],
)
def test_vectors_that_do_not_exist_are_refused(variant, keys, message):
    with pytest.raises(adnn.InputError, match=message):
        vectors_of(variant, **keys)


def test_the_measure_has_the_angle_of_eigenvectors_and_of_the_replayed_orbit():
    # A fixed point, a cycle with complex multipliers, chaos, and an escape.
    runs = adnn.sweep(variant=Henon, a=[0.2, 0.6, 1.4, 3], measures=["covariant_angle"]).squeeze()
    x = (-0.7 + np.sqrt(0.49 + 0.8)) / 0.4
    first, second = np.linalg.eig([[-0.4 * x, 1], [0.3, 0]]).eigenvectors.T
    at_rest = np.arccos(abs(first @ second))

    orbit = adnn.replay(runs.sel(a=1.4), variant=Henon)
    vectors = adnn.covariant_vectors(adnn.system(runs.sel(a=1.4), variant=Henon), orbit).vectors
    angles = np.arccos(np.abs(vectors.prod("vector").sum("component")))
    for name, in_chaos in (("", angles.mean()), ("_min", angles.min())):
        expected = [at_rest, np.nan, in_chaos, np.nan]
        np.testing.assert_allclose(runs[f"covariant_angle{name}"], expected, atol=1e-5)
    assert angles.min() < 0.01  # The Hénon attractor has tangencies.


@slow
def test_the_measure_takes_a_network_with_patterns():
    keys = {"stimuli": ["rest"], "start": "random", "steps": 10_000}
    record = adnn.sweep("adachi", measures=["covariant_angle"], **keys).squeeze()
    vectors = adnn.covariant_vectors(adnn.system(record), adnn.replay(record)).vectors
    angles = np.arccos(np.abs(vectors.prod("vector").sum("component")))
    assert record.covariant_angle == pytest.approx(angles.mean().item())


def test_the_measure_needs_vectors_in_a_tenth_of_the_steps():
    slow_to_part = linear([[0.9, 0, 0], [0, 0.89, 0], [0, 0, 0.1]])
    ends = 5000 - vectors_of(slow_to_part, steps=5000).sizes["time"]
    for share, has_angle in ((0.07, False), (0.13, True)):
        steps = round(ends / (1 - share))
        assert vectors_of(slow_to_part, steps=steps).sizes["time"] > 0
        runs = adnn.sweep(variant=slow_to_part, steps=steps, measures=["covariant_angle"])
        assert runs.covariant_angle.notnull().item() == has_angle


def test_the_measure_refuses_before_any_run():
    with pytest.raises(adnn.InputError, match="needs two directions"):
        adnn.sweep(variant=Logistic, measures=["covariant_angle"])
    with pytest.raises(adnn.InputError, match="needs the whole state at each step"):
        adnn.sweep(variant=model(delayed, x=0.1), steps=10**7, measures=["covariant_angle"])
