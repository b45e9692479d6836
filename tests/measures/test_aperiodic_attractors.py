"""Chaotic and quasiperiodic attractors get numbers, and none is split."""

import numpy as np
import pytest

import adnn
from adnn.analysis.basins import basins_table
from adnn.engine import measurement
from adnn.measures.built_in.attractor import number_attractors
from adnn.measures.regimes import Regime

from support.drawn import classes
from support.flows import Duffing, Lorenz, flow
from support.maps import CircleMap, Cubic, DelayedLogistic, Henon, Logistic, StandardMap, model

KEYS = {"measures": "attractor", "transient": 500, "steps": 1000, "threads": 1}
STARTS = np.linspace(-1.45, 1.45, 30)


def uniform(low, high):
    return {"uniform": [low, high]}


def rows(runs, *columns):
    return basins_table(runs)[["attractor", "regime", "runs", *columns]].values.tolist()


@pytest.fixture(scope="module")
def cubic():
    return adnn.sweep(variant=Cubic, a=[2.4, 2.45, 2.5, 2.62], initial={"x": STARTS}, **KEYS)


def test_the_cubic_map_has_an_attractor_on_each_side_until_they_merge(cubic):
    numbers = cubic.attractor.squeeze("trial").transpose("a", ...).values
    assert (numbers[:3] == (STARTS > 0)).all() and (numbers[3] == 0).all()
    table = basins_table(cubic)
    assert table.share.tolist() == [0.5] * 6 + [1] and set(table.regime) == {"chaotic"}
    assert table.branch.tolist()[:6] == [0, 1] * 3


def test_a_signature_is_that_of_a_plain_loop_within_its_error(cubic):
    x, orbit = 0.7, []
    for _ in range(100_000):
        orbit.append(x := 2.45 * x - x**3)
    runs = cubic.sel(a=2.45, initial_x=slice(0, 2), trial=0)
    mean, deviation = runs.attractor_signature[:, 0], runs.attractor_signature[:, 4]
    # The projection's weight is unknown, and cancels in this ratio.
    assert abs(mean / deviation).mean() == pytest.approx(np.mean(orbit) / np.std(orbit), rel=0.01)
    assert 0.8 < runs.attractor_error[:, 0].mean() / mean.std() < 3


def test_branches_follow_the_attractors_and_not_their_numbers(cubic):
    swapped = cubic.assign(attractor=cubic.attractor.where(cubic.a != 2.45, 1 - cubic.attractor))
    assert basins_table(swapped).branch.tolist()[:6] == [0, 1, 1, 0, 0, 1]


@pytest.mark.parametrize(
    ("keys", "regime"),
    [
        ({"variant": Logistic, "r": [3.575, 3.6, 3.8283, 3.9]}, "chaotic"),  # bands, intermittency
        ({"variant": Henon, "a": [1.15, 1.4], "initial": {"x": uniform(0, 0.3)}}, "chaotic"),
        ({"variant": DelayedLogistic, "r": [2.05, 2.1]}, "quasiperiodic"),
        ({"variant": CircleMap, "omega": [0.3, 0.618]}, "quasiperiodic"),
    ],
)
def test_one_attractor_is_not_split(keys, regime):
    keys = {"initial": {"x": uniform(0.2, 0.5)}, "trials": 200, "seed": 11} | KEYS | keys
    table = basins_table(adnn.sweep(**keys)).query("regime == @regime")
    assert table.attractor.max() == 0 and (table.query("attractor == 0").share > 0.95).all()
    assert set(table.branch) <= {0, -1}


def test_a_variable_that_still_decays_splits_nothing():
    slow = model(lambda self, net, x, y: (3.9 * x * (1 - x), 0.9999 * y), x=0.3, y=0)
    runs = adnn.sweep(variant=slow, initial={"x": [0.2, 0.3, 0.4], "y": [-1, 1, 5]}, **KEYS)
    assert rows(runs) == [[0, "chaotic", 9]]


@pytest.mark.slow
def test_flows():
    keys = {"measures": "attractor", "trials": 24, "duration": 200}
    lorenz = adnn.sweep(variant=Lorenz, dt=0.01, initial={"x": uniform(-10, 10)}, **keys)
    assert rows(lorenz) == [[0, "chaotic", 24]]

    def beside_a_switch(self, net, x, y, z, u):
        return 10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z, u - u**3

    starts = {"x": [1, 2, 3, 4, 5], "u": [-0.5, 0.5]}
    two = adnn.sweep(variant=flow(beside_a_switch), initial=starts, **keys | {"trials": 1})
    assert (two.attractor == (two.initial_u > 0)).all()

    keys["duration"] = 1000
    driven = adnn.sweep(variant=Duffing, initial={"x": uniform(-1, 1)}, **keys)
    assert set(driven.attractor.values[driven.regime.values == Regime.CHAOTIC]) == {0}


def test_a_driven_model_is_judged_by_its_window():
    def merges_later(self, net, x):
        return np.where(net.time > 1500, 2.9, 2.45) * x - x**3

    runs = adnn.sweep(variant=model(merges_later, x=0.1), initial={"x": STARTS}, **KEYS)
    assert (runs.attractor.squeeze() == (STARTS > 0)).all()


def test_noise_leaves_the_two_attractors_apart():
    noisy = model(lambda self, net, x: 2.45 * x - x**3 + 1e-3 * net.noise(), x=0.1)
    runs = adnn.sweep(variant=noisy, initial={"x": STARTS}, **KEYS)
    assert (runs.attractor.squeeze() == (STARTS > 0)).all()


def test_chaos_that_ends_after_the_window_is_no_attractor():
    keys = KEYS | {"initial": {"x": uniform(0, 1)}, "transient": 20, "steps": 100, "trials": 500}
    runs = adnn.sweep(variant=Logistic, r=3.83, **keys)
    assert (runs.regime == Regime.CHAOTIC).sum() > 5
    assert (runs.attractor == np.where(runs.period == 3, 0, -1)).all()


def test_the_tori_of_a_conservative_map_stay_unassigned():
    runs = adnn.sweep(variant=StandardMap, initial={"p": np.linspace(0.1, 1.2, 12)}, **KEYS)
    assert (runs.regime == Regime.QUASIPERIODIC).sum() > 8 and (runs.attractor == -1).all()


def test_a_signature_depends_on_no_other_run(monkeypatch):
    def coupled(self, net, u):
        mapped = 3.9 * u * (1 - u)
        return (0.95 * mapped + 0.05 * mapped.mean(),)

    keys = KEYS | {"variant": model(coupled, u=uniform(0, 1)), "neurons": 5}
    many = adnn.sweep(trials=70, **keys | {"threads": 2})
    monkeypatch.setattr(measurement, "_RUNS_AT_ONCE", 2)
    few = adnn.sweep(trials=3, **keys)
    for name in ("attractor_signature", "attractor_error"):
        assert np.isfinite(few[name]).all() and few[name].equals(many[name].isel(trial=slice(3)))


def numbered(means, errors, regime=Regime.CHAOTIC):
    signature = np.column_stack([means, np.ones(len(means))])[None]
    error = np.broadcast_to(np.reshape(errors, (-1, 1)), signature.shape)
    none = np.zeros(signature.shape[:2], int)
    return number_attractors(none, none, signature, error=error, regime=none + regime)[0].tolist()


def test_outliers_neither_bridge_nor_found_an_attractor():
    two = [*np.linspace(0, 0.01, 10), *np.linspace(1, 1.01, 10)]
    usual, expected = [0.01] * 20, [0] * 10 + [1] * 10
    assert numbered([*two, 0.5], [*usual, 0.3]) == [*expected, -1]
    assert numbered([*two, 5], 0.01) == [*expected, -1]
    assert numbered([*two, 5, 5], 0.01) == [*expected, -1, -1]  # one orbit twice
    assert numbered([*two, 5, 5.01], 0.01) == [*expected, 2, 2]
    # Several runs that pass from one to the other show that they are one attractor.
    assert numbered([*two, 0.4, 0.6], [*usual, 0.3, 0.3]) == [0] * 22
    assert numbered([*np.linspace(0, 0.01, 300), 0.1, 0.101], 0.01) == [0] * 300 + [-1, -1]
    assert numbered([0, 1], 0.01) == [0, 1] and numbered([0], 0.01) == [0]


def test_cycles_come_first_and_are_never_joined_with_chaos():
    regime = np.array([[Regime.CHAOTIC, Regime.QUASIPERIODIC, Regime.EQUILIBRIUM, Regime.CHAOTIC]])
    signature, none = np.ones((1, 4, 2)), np.zeros((1, 4), int)
    found = number_attractors(none, none, signature, error=signature, regime=regime)
    assert found.tolist() == [[1, 2, 0, 1]]


def test_slices_keep_their_numbers_and_joins_get_common_ones(cubic):
    one = cubic.sel(a=2.45)
    assert rows(one.isel(initial_x=slice(14, None))) == [[0, "chaotic", 1], [1, "chaotic", 15]]
    assert rows(one.where(one.initial_x > 0)) == [[1, "chaotic", 15]]

    def joined(*parts):
        sweeps = [adnn.sweep(variant=Cubic, initial={"x": part}, **KEYS) for part in parts]
        assert all((part.attractor == 0).all() for part in sweeps)
        return adnn.concat(sweeps, "initial_x")

    assert rows(joined(STARTS[:15], STARTS[15:])) == [[0, "chaotic", 15], [1, "chaotic", 15]]
    assert rows(joined(STARTS[:15], STARTS[-1:])) == [[-1, "chaotic", 1], [0, "chaotic", 15]]


def test_runs_that_were_stored_without_a_signature_stay_unassigned(cubic):
    lost = {name: cubic[name] * np.nan for name in ("attractor_signature", "attractor_error")}
    earlier = cubic.assign(attractor=0 * cubic.attractor - 1, **lost)
    assert rows(earlier) == [[-1, "chaotic", 30]] * 4


def test_the_figure_tells_them_apart(cubic):
    figure = adnn.plot.map(cubic.isel(a=slice(3)), "attractor", x="a", y="initial_x")
    expected = np.where(STARTS > 0, "chaotic (no. 1)", "chaotic (no. 0)")
    assert (classes(figure.axes[0]) == expected[:, None]).all()


def test_the_chaotic_adnn_has_one_attractor():
    keys = {"variant": "adnn", "k_r": 0.98, "start": "random", "stimuli": ["rest"], "trials": 30}
    runs = adnn.sweep("adachi", **KEYS | keys | {"transient": 2000})
    assert rows(runs, "pattern") == [[0, "chaotic", 30, ""]]
