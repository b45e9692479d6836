"""The gated AdNN: its equations, its locking condition, and its promise."""

import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import binom

import adnn
from adnn.measures.regimes import Regime
from adnn.models.gate import critical_gain
from adnn.models.tolerance import default_tolerance
from adnn.models.variants import load_variant

GATED = {"variant": "gated-adnn", "transient": 300, "steps": 300}


@pytest.mark.parametrize(("neurons", "patterns"), [(100, 4), (100, 10), (1024, 100), (64, 5)])
def test_default_tolerance_is_the_largest_that_random_cues_rarely_pass(neurons, patterns):
    flips = round(default_tolerance(neurons, patterns) * neurons)
    assert patterns * binom.cdf(flips, neurons, 0.5) <= 0.005
    assert patterns * binom.cdf(flips + 1, neurons, 0.5) > 0.005


@pytest.mark.parametrize("lock", ["oscillating", "steady"])
def test_orbit_matches_the_documented_equations(published, lock):
    network = adnn.Network(published, "gated-adnn", lock=lock, strength=1.5, epsilon=0.2)
    white, drive = published[2] * 1.0, 0.16 + 0.1 * np.linspace(-1, 1, 100)
    gain = 1.5 * critical_gain(lock, k_f=0.2, k_r=0.7, alpha=1, a=0.16, spread=0.1)
    orbit = network.run(published[2] ^ (np.arange(100) < 20), 40, start="zero")
    eta, xi, x = np.zeros((3, 100))
    for step in range(40):
        inhibition = 2 * white * (white @ x) / white.sum() * (lock == "oscillating")
        eta, xi = 0.2 * eta + gain * (2 * white - 1 - inhibition), 0.7 * xi - x + drive
        x = expit((eta + xi) / 0.2)
        found = [orbit[name][step] for name in ("eta", "xi", "x")]
        np.testing.assert_allclose(found, [eta, xi, x], atol=1e-8)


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


@pytest.mark.slow
@pytest.mark.parametrize(("lock", "period"), [("oscillating", 2), ("steady", 1)])
@pytest.mark.parametrize(
    "keys", [{}, {"a": 0.4, "k_r": 0.5}, {"k_f": 0.5, "a": 0.05, "spread": 0.02}]
)
def test_the_locked_state_exists_just_above_the_critical_gain_and_not_below(
    published, lock, period, keys
):
    def stays_locked(strength):
        common = {"lock": lock, "epsilon": 1e-5, **keys}
        orbit = adnn.Network(published, "gated-adnn", **common).run("p1", 100)
        # Lowered gently, so that the state keeps up with the cycle for as long as there is one.
        for step in np.geomspace(4, strength, 60):
            orbit = adnn.Network(published, "gated-adnn", strength=step, **common).run(
                "p1", 60, start=orbit
            )
        return ((orbit.x.values > 0.5) == published[0]).all(axis=1).sum() == 60 // period

    assert stays_locked(1.02) and not stays_locked(0.98)


def test_schedule_equals_runs_that_continue_one_another():
    network = adnn.Network("adachi", "gated-adnn")
    followed = network.follow([(None, 300), ("p5", 200), ("p6", 300)])
    second = network.run("p5", 200, start=network.run(None, 300))
    np.testing.assert_array_equal(followed.x.sel(time=second.time), second.x)
    exponents = followed.growth.groupby("segment").mean().values
    assert exponents[0] > 0.1 and exponents[1] < -0.1 and exponents[2] > 0.1


def awkward_sets():
    random = np.random.default_rng(1)
    one = random.integers(0, 2, 100)
    return {
        "many": random.integers(0, 2, (50, 100)),
        "a pixel apart": np.array([one, one ^ (np.arange(100) == 7)]),
        "more patterns than pixels": np.unique(random.integers(0, 2, (20, 16)), axis=0),
        "a negative": np.array([one, 1 - one, np.roll(one, 1)]),
    }


@pytest.mark.slow
@pytest.mark.parametrize("weights", ["hebbian", "projection"])
@pytest.mark.parametrize("stored", awkward_sets().values(), ids=awkward_sets())
def test_any_set_lets_one_random_cue_in_200_through_and_every_clean_one(stored, weights):
    variant, patterns = load_variant("gated-adnn"), 2.0 * stored - 1
    gate = variant.instance(variant.defaults(*stored.shape[::-1]) | {"weights": weights})
    cues = np.random.default_rng(2).choice([-1.0, 1.0], (8000, stored.shape[1]))
    accepted = sum(gate.recognise(patterns, cue) is not None for cue in cues)
    assert accepted <= binom.ppf(0.999, len(cues), 1 / 200)
    assert adnn.sweep(stored, stimuli=["stored"], weights=weights, **GATED).ideal.all()


def test_a_set_too_small_for_the_promise_is_refused_unless_a_tolerance_is_given():
    with pytest.raises(adnn.InputError, match=r"3 patterns of only 9 pixels.*set tolerance"):
        adnn.sweep(np.eye(3, 9), **GATED)
    assert adnn.sweep(np.eye(3, 9), tolerance=0, stimuli=["stored"], **GATED).ideal.all()


@pytest.mark.parametrize("weights", ["unipolar", np.eye(100)])
def test_the_gate_takes_no_other_weights(weights):
    with pytest.raises(adnn.InputError, match="use hebbian or projection"):
        adnn.Network("adachi", "gated-adnn", weights=weights)


def test_the_promise_holds_for_sparse_and_correlated_drawn_sets():
    sets = {"random": 4, "density": [0.2, 0.5], "correlation": [0, 0.5]}
    runs = adnn.sweep(sets, stimuli=["random"], trials=100, **GATED)
    assert (runs.ideal.mean("trial") >= 0.97).all()


def test_projection_is_refused_past_its_limit():
    with pytest.raises(adnn.InputError, match="limit of 2,000 for projection"):
        adnn.sweep({"random": 2001}, weights="projection", **GATED)
