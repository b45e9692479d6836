"""The gated AdNN, its locking condition, and schedules."""

import numpy as np
import pytest
from reference import distances, states_of
from scipy.stats import binom

import adnn
from adnn.analysis.switches import switching_table
from adnn.dynamics.dense import DenseNetwork
from adnn.measures.outcomes import Regime
from adnn.models.gate import critical_gain, default_tolerance
from adnn.protocols.switching import steps_to_lock, steps_to_release

GATED = {"variant": "gated-adnn", "transient": 300, "steps": 300}


@pytest.mark.parametrize(("neurons", "patterns"), [(100, 4), (100, 10), (1024, 100), (64, 5)])
def test_default_tolerance_is_the_largest_that_random_cues_rarely_pass(neurons, patterns):
    flips = round(default_tolerance(neurons, patterns) * neurons)
    assert patterns * binom.cdf(flips, neurons, 0.5) <= 0.005
    assert patterns * binom.cdf(flips + 1, neurons, 0.5) > 0.005


@pytest.mark.parametrize("lock", ["oscillating", "steady"])
def test_orbit_matches_the_documented_equations(stand_in, lock):
    network = adnn.Network(stand_in, "gated-adnn", lock=lock, strength=1.5, epsilon=0.2)
    value, pattern = network.parameters, stand_in[2] * 1.0
    gain = 1.5 * critical_gain(lock, *(value[n] for n in ("k_f", "k_r", "alpha", "a", "spread")))
    dense = DenseNetwork(
        -2 * gain * np.outer(pattern, pattern) / pattern.sum() * (lock == "oscillating"),
        np.arange(100),
        value["a"] + value["spread"] * np.linspace(-1, 1, 100),
        *(value[n] for n in ("k_f", "k_r", "alpha", "epsilon")),
        bias=gain * (2 * pattern - 1),
    )
    orbit = network.run(stand_in[2] ^ (np.arange(100) < 20), 40, start="zero")
    np.testing.assert_allclose(states_of(orbit), dense.orbit(np.zeros((3, 100)), 40)[1:], atol=1e-8)


@pytest.mark.parametrize("weights", ["hebbian", "projection"])
def test_it_meets_the_benchmark(weights):
    runs = adnn.sweep("table1", noise=[0, 0.2], weights=weights, trials=40, **GATED)
    stored, rest = runs.sel(stimulus=runs.kind == "stored"), runs.sel(stimulus="rest")
    assert stored.ideal.all() and (stored.period == 2).all() and (stored.blanks == 150).all()
    assert rest.ideal.all() and (rest.changes > 290).all()
    assert runs.ideal.sel(stimulus="random").mean() > 0.95


def test_it_switches_exactly_at_the_tolerance():
    runs = adnn.sweep(
        "table1", tolerance=[0.1, 0.25], noise=[0.1, 0.11, 0.25, 0.26], trials=5, **GATED
    )
    runs = runs.sel(stimulus=runs.kind == "stored")
    assert (runs.ideal == (runs.noise <= runs.tolerance)).all()
    assert (runs.regime.where(runs.noise > runs.tolerance, Regime.CHAOTIC) == Regime.CHAOTIC).all()


@pytest.mark.parametrize(("lock", "period"), [("oscillating", 2), ("steady", 1)])
@pytest.mark.parametrize(
    "keys", [{}, {"a": 0.4, "k_r": 0.5}, {"k_f": 0.5, "a": 0.05, "spread": 0.02}]
)
def test_the_locked_state_exists_just_above_the_critical_gain_and_not_below(
    stand_in, lock, period, keys
):
    def stays_locked(strength):
        common = {"lock": lock, "epsilon": 1e-5, **keys}
        orbit = adnn.Network(stand_in, "gated-adnn", **common).run("p1", 100)
        # Lowered gently, so that the state keeps up with the cycle for as long as there is one.
        for step in np.geomspace(4, strength, 60):
            orbit = adnn.Network(stand_in, "gated-adnn", strength=step, **common).run(
                "p1", 60, start=orbit
            )
        return (distances(orbit.x, stand_in[:1]) == 0).sum() == 60 // period

    assert stays_locked(1.02) and not stays_locked(0.98)


def test_schedule_equals_runs_that_continue_one_another():
    network = adnn.Network("adachi", "gated-adnn")
    followed = network.follow([(None, 300), ("p5", 200), ("p6", 300)])
    second = network.run("p5", 200, start=network.run(None, 300))
    np.testing.assert_array_equal(followed.x.sel(time=second.time), second.x)
    exponents = followed.growth.groupby("segment").mean().values
    assert exponents[0] > 0.1 and exponents[1] < -0.1 and exponents[2] > 0.1


def test_only_the_gated_network_makes_every_switch():
    cues = [
        {"cue": "rest"},
        {"cue": "p4", "noise": 0.3},
        {"cue": "p6"},
        {"cue": "p1"},
        {"cue": "p2"},
    ]
    variants = ["ideal-m-adnn", "gated-adnn"]
    found = adnn.switching("adachi", cues, untrained="adachi", variant=variants, trials=12)
    whole = switching_table(found).query("segment == 'all'").set_index("variant")
    assert whole.within_200.to_dict() == {"ideal-m-adnn": 0, "gated-adnn": 1}
    assert found.distance.sel(variant="gated-adnn", time=[1999, 2000], pattern="p2").min() == 0


def test_steps_to_lock_and_release():
    output = np.tile([[True], [False]], (50, 1))
    output[:9] = False
    shown, falling = np.hstack([output, np.zeros_like(output)]), np.full(100, -1.0)
    assert steps_to_lock(output, shown, 0, falling) == 11
    assert np.isnan(steps_to_lock(output, shown, 1, falling))
    assert np.isnan(steps_to_lock(output, shown, 0, -falling))
    unwanted, moving = np.arange(100) < 7, np.arange(100.0) - 3
    assert steps_to_release(unwanted, -falling, moving) == 8
    assert steps_to_release(unwanted, -falling, moving - 20) == 25
    assert np.isnan(steps_to_release(unwanted, falling, moving))
    assert np.isnan(steps_to_release(~unwanted, -falling, moving))
