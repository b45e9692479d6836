"""Skipping the laps of a confirmed cycle may not change an answer."""

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import expit

from adnn.dynamics.measure import measure
from adnn.study.grid import whole_box
from adnn.study.resolve import make_study
from adnn.study.simulate import batch_ranges, make_batch, measure_batch

PAPERS = ["adnn", "m-adnn", "ideal-m-adnn"]
NOISY = {"stored": "table1", "noise": [0.1, 0.3]}
CASES = {
    "varied": {**NOISY, "variant": PAPERS, "k_r": [0.6, 0.9], "a": [1, 2, 5], "trials": 36},
    "smooth": {**NOISY, "epsilon": [0.1, 0.5, 2], "trials": 80},
    "slow convergence": {**NOISY, "variant": PAPERS, "k_r": 0.99, "trials": 15},
    "window shorter than the period": {**NOISY, "transient": 1000, "steps": 9, "trials": 50},
    "cycle reached in the window": {**NOISY, "variant": PAPERS, "transient": 0, "trials": 20},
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
}


def batches(study):
    for variant in study.values("variant"):
        box = whole_box(study, variant)
        yield from (make_batch(study, box, *ranges) for ranges in batch_ranges(study, box))


def assert_same_answers(study):
    for batch in batches(study):
        early, full = (measure_batch(study, batch, skip) for skip in (True, False))
        # Nearly equal exponents part slowly, so the two tangent vectors can differ a little.
        error = 1e-4 + np.maximum(early.pop("lyapunov_error"), full.pop("lyapunov_error"))
        exponents = early.pop("lyapunov"), full.pop("lyapunov")
        assert np.isclose(*exponents, rtol=0, atol=error[:, None]).all()
        assert np.isclose(*exponents, rtol=0, atol=1e-5).mean() > 0.98
        for name, values in early.items():
            np.testing.assert_array_equal(values, full[name], err_msg=name)


@pytest.mark.parametrize("case", CASES)
def test_same_answers(case):
    assert_same_answers(make_study(**CASES[case]))


def test_the_cases_cover_ten_thousand_runs():
    assert (
        sum(len(b.runs.cue) for keys in CASES.values() for b in batches(make_study(**keys)))
        > 10_000
    )


def test_a_chaotic_orbit_that_lingers_at_an_unstable_cycle_is_not_cut_short():
    # It starts within rounding of the unstable fixed point of a chaotic neuron.
    keys = {"k_f": 0, "k_r": 0.7, "alpha": 1, "a": 0.07, "epsilon": 0.01, "weight_scale": 0}
    study = make_study(stored=[[1]], variant="adnn", stimuli=["rest"], **keys)
    runs = next(batches(study)).runs

    xi = brentq(lambda y: 0.7 * y - expit(y / 0.01) + 0.07 - y, -1, 1, xtol=1e-18)
    runs = runs._replace(start=np.array([[[0], [xi + 1e-16], [expit(xi / 0.01)]]]))
    early, full = (measure(runs, 0, np.array([3000]), 1, skip) for skip in (True, False))
    assert early.stepped == 3000 and early.growth[0, 0, 0] > 0.1 * 3000
    np.testing.assert_allclose(early.growth, full.growth)
    assert early.period == full.period == 0


def test_settled_runs_do_skip_most_steps():
    runs = next(batches(make_study(**NOISY, trials=20, stimuli=["stored"]))).runs
    assert np.median(measure(runs, 5000, np.array([2000]), 1).stepped) < 1000
