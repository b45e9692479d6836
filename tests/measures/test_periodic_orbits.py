"""The search for cycles, against published counts, formulas and plain NumPy loops."""

import numpy as np
import pytest
import xarray as xr

import adnn
from adnn.measures.bifurcations.periodic_orbits import _damped_steps
from adnn.measures.bifurcations.shooting import cyclic_matrix

from support.flows import Duffing, Lorenz, flow
from support.maps import Henon, Logistic, model

LINE = np.linspace(0, 1, 1001)[:, None]


def counts(cycles, longest):
    return np.bincount(cycles.period, minlength=longest + 1)[1:].tolist()


def states_of(cycles):
    return [one.dropna("phase").values for one in cycles.state]


@pytest.fixture(scope="module")
def henon():
    network = adnn.Network(Henon, initial={"x": 0.1, "y": 0.1})
    return network.system(), network.run(steps=5000, transient=100)


def assert_henon_cycle(cycle):
    x, y = cycle.T
    assert np.abs(np.roll(cycle, -1, 0) - np.c_[1 - 1.4 * x * x + y, 0.3 * x]).max() < 1e-9


def test_the_henon_attractor_has_its_published_cycles_and_a_fixed_point_lies_off_it(henon):
    system, orbit = henon
    cycles = adnn.periodic_orbits(system, range(1, 13), seeds=orbit)
    on_it = cycles.sel(cycle=cycles.distance < 0.1)
    assert counts(on_it, 12) == [1, 1, 0, 1, 0, 2, 4, 7, 6, 10, 14, 19]
    roots = (-0.7 + np.array([1, -1]) * np.sqrt(0.49 + 5.6)) / 2.8
    np.testing.assert_allclose(cycles.state[:2, 0, 0], roots, atol=1e-14)
    assert cycles.sizes["cycle"] == 66 and not cycles.stable.any()
    for cycle in states_of(cycles):
        assert_henon_cycle(cycle)
    every_x = np.sort(np.concatenate(states_of(cycles))[:, 0])
    assert np.diff(every_x).min() > 1e-9  # No state comes up twice.


def test_a_long_cycle_is_found_with_its_small_multiplier_too(henon):
    system, orbit = henon
    cycles = adnn.periodic_orbits(system, 200, seeds=orbit, attempts=10)
    assert cycles.sizes["cycle"] > 0 and (cycles.multipliers[:, 0] > 1e25).all()
    np.testing.assert_allclose(np.log(cycles.multipliers).sum("multiplier"), 200 * np.log(0.3))
    assert_henon_cycle(cycles.state.values[0])


@pytest.mark.parametrize(
    ("r", "expected"),
    [
        (4, [2, 1, 2, 3, 6, 9, 18, 30]),  # all that the full shift has
        (3.5, [2, 1, 0, 1, 0, 0, 0, 0]),
        (3.0001, [2, 1, 0, 0, 0, 0, 0, 0]),
        (3, [2, 0, 0, 0, 0, 0, 0, 0]),  # At a bifurcation a root is multiple, and still one cycle.
        (1, [1, 0, 0, 0, 0, 0, 0, 0]),
    ],
)
def test_each_cycle_of_the_logistic_map_appears_once(r, expected):
    cycles = adnn.periodic_orbits(adnn.Network(Logistic, r=r).system(), range(1, 9), seeds=LINE)
    assert counts(cycles, 8) == expected


def test_only_the_periods_that_were_asked_for_appear(tmp_path):
    system = adnn.Network(Logistic, r=3.2).system()
    two = adnn.periodic_orbits(system, [2, 4], seeds=LINE).squeeze("cycle")
    assert two.stable and two.multipliers.item() == pytest.approx(4 + 2 * 3.2 - 3.2**2)
    none = adnn.periodic_orbits(system, 3, seeds=LINE)
    assert none.sizes["cycle"] == 0
    for found in (two, none):
        found.to_netcdf(tmp_path / "cycles.nc")
        xr.testing.assert_equal(xr.load_dataset(tmp_path / "cycles.nc"), found)


@pytest.mark.parametrize("unit", [1e-9, 1e6])
def test_the_units_of_the_variables_do_not_matter(unit):
    def step(self, net, x, y):
        return 1 - 1.4 * x * x + y / unit, 0.3 * unit * x

    network = adnn.Network(model(step, x=0.1, y=0))
    cycles = adnn.periodic_orbits(network.system(), range(2, 9), seeds=network.run(steps=2000))
    assert counts(cycles, 8) == [0, 1, 0, 1, 0, 2, 4, 7]


def test_a_delay_is_part_of_the_state():
    network = adnn.Network(model(lambda s, net, x: 1 - 1.4 * x * x + 0.3 * net.delayed(x, 1), x=0))
    cycles = adnn.periodic_orbits(network.system(), [2, 4, 6], seeds=network.run(steps=1000))
    assert cycles.period.values.tolist() == [2, 4, 6, 6]
    assert cycles.component_name.values.tolist() == ["x", "x_lag1"]


@pytest.mark.slow
def test_an_unstable_cycle_of_the_chaotic_adnn_holds_in_a_plain_loop():
    network = adnn.Network("adachi", "adnn", epsilon=0.4, alpha=16, k_r=0.9)
    assert network.lyapunov().item() > 0.2
    system, orbit = network.system(), network.run(steps=3000, transient=1000)
    cycles = adnn.periodic_orbits(system, [2, 6], seeds=orbit)
    assert set(cycles.period.values) == {2, 6} and (cycles.multipliers[:, 0] > 2).all()

    patterns = 2.0 * orbit.stored.values - 1
    weights = patterns.T @ patterns / len(patterns)
    for cycle in states_of(cycles):
        parts = system.unpack(cycle)
        for phase, (eta, xi) in enumerate(zip(parts["eta"], parts["xi"], strict=True)):
            x = 1 / (1 + np.exp(-(eta + xi) / 0.4))
            following = np.append(0.2 * eta + weights @ x, 0.9 * xi - 16 * x + 2)
            assert np.abs(following - cycle[(phase + 1) % len(cycle)]).max() < 1e-9


def test_a_flow_has_its_equilibria_and_eigenvalues_whatever_the_step():
    for dt in (0.002, 0.02):
        network = adnn.Network(Lorenz, dt=dt)
        found = adnn.periodic_orbits(network.system(), seeds=network.run(duration=40))
        found = found.sortby(found.state[:, 0, 0])
        side = np.sqrt(8 / 3 * 27)
        expected = [[-side, -side, 27], [0, 0, 0], [side, side, 27]]
        np.testing.assert_allclose(found.state[:, 0], expected, atol=1e-12)
        root = np.sqrt(121 + 40 * 27)
        np.testing.assert_allclose(
            found.growth_rates[1], [(root - 11) / 2, -8 / 3, -(root + 11) / 2]
        )
        assert found.frequencies[0, 0] == pytest.approx(10.1945, abs=1e-4)


def test_a_variable_that_has_died_away_in_the_seeds_hides_no_equilibrium():
    network = adnn.Network(flow(lambda self, net, x, v: (v, 2 - x * x - v)))
    for transient_time in (30, 500):
        seeds = network.run(duration=0.1, transient_time=transient_time)
        (state,) = adnn.periodic_orbits(network.system(), seeds=seeds).state.values[:, 0]
        np.testing.assert_allclose(state, [np.sqrt(2), 0], atol=1e-12)


@pytest.mark.parametrize("phases", [1, 2, 3, 7])
def test_the_damped_step_is_that_of_the_dense_matrix(phases):
    random = np.random.default_rng(phases)
    blocks, defects = random.normal(size=(2, phases, 3, 3)), random.normal(size=(2, phases, 3))
    steps = _damped_steps(blocks, 1.0, defects, np.array([0.1, 0.2]))
    matrix = cyclic_matrix(blocks[1], 1.0).toarray()
    weights = np.linalg.solve(matrix @ matrix.T + 0.2 * np.eye(3 * phases), defects[1].ravel())
    np.testing.assert_allclose(steps[1].ravel(), -matrix.T @ weights, atol=1e-9)


@pytest.mark.parametrize(
    ("variant", "keys", "arguments", "message"),
    [
        (model(lambda self, net, x: x / 2 + net.noise(), x=0), {}, {}, "reads noise or time"),
        (Duffing, {}, {}, "reads noise or time"),
        (Lorenz, {"dt": 0.01}, {"periods": 2}, "only the equilibria"),
        (Logistic, {"neurons": 1025}, {}, "1,025 numbers in a state are over the limit of 1,024"),
        (Logistic, {"neurons": 200}, {"periods": 210}, "over the limit of 8,388,608"),
        (Logistic, {}, {"periods": range(1, 10**12)}, "over the limit of 10,000"),
        (Logistic, {}, {"periods": [0]}, "whole numbers"),
        (Logistic, {}, {"periods": "12"}, "whole numbers"),
        (Logistic, {}, {"periods": []}, "at least one"),
        (Logistic, {}, {"attempts": 0}, "attempts"),
        (Logistic, {}, {"seeds": [[np.nan]]}, "none of them is finite"),
        (Henon, {}, {}, r"seeds: .* shape \(..., 2\)"),
    ],
)
def test_what_cannot_be_searched_is_refused(variant, keys, arguments, message):
    system = adnn.Network(variant, **keys).system()
    with pytest.raises(adnn.InputError, match=message):
        adnn.periodic_orbits(system, **{"seeds": LINE} | arguments)
