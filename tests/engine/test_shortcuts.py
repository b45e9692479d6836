"""Reading the rest of a run off one lap of its cycle may not change an answer."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import expit

import adnn
from adnn.api.config import make_study
from adnn.measures.measuring import measure
from adnn.measures.regimes import Regime
from adnn.study.batches import batches
from adnn.study.simulate import measure_batch

from support.maps import DelayedLogistic


class Delayed(adnn.models.AdNN):
    k_c: float = 0.5
    lag: int = 2

    def step(self, net, x, eta, xi):
        eta, xi = super().step(net, x, eta, xi)
        return eta + self.k_c * (net.delayed(x, self.lag) - x), xi


class Tanh(adnn.Model):
    """At a low gain, neurons without a cue come to rest exactly on the threshold."""

    state = ("y",)
    threshold = 0
    decay: float = 0.5
    feedback: float = 0.01

    def output(self, y):
        return np.tanh(y)

    def step(self, net, x, y):
        return self.decay * y + self.feedback * (net.weights @ x) + 0.2 * net.cue


class Stepped(adnn.Model):
    """At round parameters, its orbits converge on the jump."""

    state = ("y",)
    a: float = 0.5

    def output(self, y):
        return np.where(y >= 0, 1.0, 0.0)

    def step(self, net, x, y):
        return 0.5 * y - x + self.a + 0.25 * net.cue


class Learning(adnn.Model):
    """A matrix, a second population and one number, all of which must recur."""

    state = ("h", "w", "i", "gain")
    shapes = {"w": ("neurons", "neurons"), "i": (3,), "gain": ()}
    initial = {"h": {"normal": [0, 1]}}
    g: float = 1

    def connect(self, net):
        return net.rng.normal(size=(net.neurons, net.neurons)) / np.sqrt(net.neurons)

    def step(self, net, h, w, i, gain):
        x = np.tanh(h)
        h = (self.g + gain) * (net.weights @ x) + w @ x - i.mean() + 0.1
        return h, 0.8 * w - 0.02 * np.outer(x, x), np.tanh(x[:3] - 0.5 * i), 0.1 * (x * x).mean()

    def observe(self, net, h, w, i, gain):
        return {"strength": (w * w).sum()}


PAPERS = ["adnn", "m-adnn", "ideal-m-adnn"]
NOISY = {"stored": "table1", "noise": [0.1, 0.3]}
SMALL = {"stored": {"random": 2, "shape": [3, 4]}, "start": ["zero", "random"]}
COUNTED = {"measures": ["transitions", "energy", "first_hit", "attractor"]}
CASES = {
    "varied": {**NOISY, "variant": PAPERS, "k_r": [0.6, 0.9], "a": [1, 2, 5], "trials": 28},
    "with every measure": {**NOISY, **COUNTED, "variant": PAPERS, "trials": 20},
    "smooth": {**NOISY, "epsilon": [0.1, 0.5, 2], "trials": 60},
    "slow convergence": {**NOISY, "variant": PAPERS, "k_r": 0.99, "trials": 15},
    "slow tangent": {**NOISY, "k_r": 0.8, "k_f": [0.79, 0.799, -0.8], "trials": 10},
    "short warm-up": {**NOISY, "warm_up": 30, "trials": 15},
    "window shorter than the period": {**NOISY, **COUNTED, "steps": 9, "trials": 40},
    "cycle reached in the window": {
        **NOISY,
        **COUNTED,
        "variant": PAPERS,
        "transient": 0,
        "trials": 15,
    },
    "several exponents": {**NOISY, "exponents": 4, "trials": 15},
    "gated": {**NOISY, "variant": "gated-adnn", "lock": ["oscillating", "steady"], "trials": 5},
    "unstable within a class": {
        "stored": np.ones((1, 2)),
        "variant": "adnn",
        "k_r": [0, 0.1, 0.3],
        "alpha": {"start": 1.5, "stop": 2.5, "num": 21},
        "a": {"start": -0.3, "stop": 0.3, "num": 13},
        "epsilon": 0.1,
    },
    "delayed": {**SMALL, **COUNTED, "variant": Delayed, "k_c": [0.5, -2], "k_r": 0.7, "trials": 40},
    "on the threshold": {
        **SMALL,
        "variant": Tanh,
        "decay": [0.5, -0.8],
        "feedback": [0, 0.01, 0.3],
        "trials": 15,
    },
    "several shapes": {
        "variant": Learning,
        "neurons": [6, 50],
        "g": np.linspace(0.3, 3, 20),
        "exponents": 2,
        "measures": ["attractor"],
        "trials": 2,
    },
    "on a jump": {**SMALL, "variant": Stepped, "a": np.arange(13) / 12, "trials": 5},
}


def all_batches(keys):
    study = make_study(**keys)
    for design in study.designs:
        yield from ((design, batch) for batch in batches(design, study.box(design)))


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_same_answers(case):
    for design, batch in all_batches(CASES[case]):
        early, full = (measure_batch(design, batch, shortcuts) for shortcuts in (True, False))
        for name, values in early.items():
            if name == "lyapunov":
                error = np.maximum(full["lyapunov_error"], 1e-6)[:, None]
                assert np.isclose(values, full[name], rtol=0, atol=error).all()
                assert np.isclose(values, full[name], rtol=0, atol=1e-6).mean() > 0.97
            elif name == "regime":
                # A run that skips a cycle longer than its window is run on from another phase.
                unclear = (values == Regime.UNDECIDED) | (full[name] == Regime.UNDECIDED)
                excused = unclear & (design.steps < 30) & (full["period"] == 0)
                np.testing.assert_array_equal(values[~excused], full[name][~excused])
            elif name == "lyapunov_error":
                np.testing.assert_allclose(values, full[name], rtol=0.5, atol=1e-3)
            elif name == "attractor_error":
                assert np.nanmax(values[full["period"] > 0], initial=0) < 1e-3
            elif name.startswith(("energy", "strength", "attractor_signature", "dimension")):
                np.testing.assert_allclose(values, full[name], rtol=0, atol=1e-6, err_msg=name)
            else:
                np.testing.assert_array_equal(values, full[name], err_msg=name)


@pytest.mark.slow
def test_the_cases_cover_ten_thousand_runs():
    assert sum(len(b.runs) for keys in CASES.values() for _, b in all_batches(keys)) > 10_000


def test_a_chaotic_orbit_that_lingers_at_an_unstable_cycle_is_not_cut_short():
    # It starts within rounding of the unstable fixed point of a chaotic neuron.
    keys = {"k_f": 0, "k_r": 0.7, "alpha": 1, "a": 0.07, "epsilon": 0.01, "weight_scale": 0}
    _, batch = next(all_batches({"stored": [[1]], "variant": "adnn", "stimuli": ["rest"], **keys}))
    xi = brentq(lambda y: 0.7 * y - expit(y / 0.01) + 0.07 - y, -1, 1, xtol=1e-18)
    runs = replace(batch.runs, start=np.array([[0, xi + 1e-16]]), start_output=None)
    for transient in (0, 3000):
        early, full = (measure(runs, transient, [3000], 1, shortcuts=s) for s in (True, False))
        assert early.stepped == transient + 3000 and early.growth[0, 0, 0] > 0.1 * 3000
        assert early.growth == full.growth and early.period == full.period == 0


def test_a_vector_that_has_nearly_settled_does_not_bias_the_skipped_laps():
    """In these windows of periods the two directions are nearly parallel."""
    keys = {"variant": DelayedLogistic, "r": np.linspace(2.19, 2.24, 1000)}
    for design, batch in all_batches(keys):
        early, full = (measure_batch(design, batch, shortcuts) for shortcuts in (True, False))
        on_cycle = full["period"] > 0
        assert on_cycle.sum() > 200
        assert np.abs(early["lyapunov"] - full["lyapunov"])[on_cycle].max() < 1e-6


def test_settled_runs_do_skip_most_steps():
    _, batch = next(all_batches({**NOISY, "trials": 20, "stimuli": ["stored"]}))
    assert np.median(measure(batch.runs, 5000, [2000], 1).stepped) < 500


def test_the_warm_up_biases_nothing():
    keys = {**NOISY, "variant": ["adnn", "ideal-m-adnn"], "k_r": [0.9, 0.97], "trials": 12}
    usual, long = (adnn.sweep(**keys, warm_up=steps, threads=1) for steps in (None, 4500))
    difference = (usual.lyapunov - long.lyapunov).isel(exponent=0)
    assert (abs(difference) <= np.maximum(long.lyapunov_error, 1e-6)).mean() > 0.99
    assert abs(difference.mean()) < 1e-5
