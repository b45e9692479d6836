"""Values computed independently with a plain dense implementation."""

import numpy as np
import pytest

import adnn
from adnn.inputs.patterns import table1
from adnn.measures.regimes import Regime

ADACHI = {"stored": "adachi", "cues": {"p4": "adachi"}, "untrained": "adachi"}


@pytest.mark.parametrize(
    ("epsilon", "exponent", "period"),
    [
        (0.00015, -0.6931, 5),
        (0.007, 0.295, 0),
        (0.008, 0.377, 0),
        (0.012, 0.378, 0),
        (0.015, 0.270, 0),
        (0.02, -0.0629, 16),
        (0.15, -0.0532, 2),
        (0.18, -0.2459, 1),
    ],
)
def test_aihara_neuron(epsilon, exponent, period):
    neuron = adnn.aihara_neuron(epsilon=epsilon, steps=20_000)
    assert neuron.period == period
    assert neuron.lyapunov == pytest.approx(exponent, abs=0.001 if period else 0.02)


def test_nagumo_sato_neuron_alternates_between_the_points_of_equation_18():
    neuron = adnn.nagumo_sato_neuron(a=0.4)
    assert (neuron.period, neuron.firing_rate) == (2, 0.5)
    assert sorted(neuron.y.values[:2]) == pytest.approx([(0.6 - 1) / 0.75, (0.6 - 0.5) / 0.75])
    assert neuron.lyapunov == pytest.approx(np.log(0.5))


def test_two_state_neuron():
    assert adnn.two_state_neuron().lyapunov(exponents="all").values == pytest.approx(
        [-0.0210, -1.6210], abs=0.001
    )
    assert adnn.sweep([[1]], variant="adnn", stimuli=["rest"]).period.item() == 26


@pytest.mark.parametrize(
    ("variant", "neuron", "cue", "hits", "echoes", "period", "exponent"),
    [
        ("ideal-m-adnn", 85, "p1", [212, 0, 0, 0], 212, 12, -0.105),
        ("ideal-m-adnn", 85, "p2", [0, 320, 0, 0], 320, 68, -0.021),
        ("ideal-m-adnn", 85, "p3", [0, 0, 343, 0], 343, 19, -0.105),
        ("ideal-m-adnn", 85, "p4", [0, 0, 0, 393], 393, 14, -0.112),
        ("ideal-m-adnn", 85, "p5", [0, 0, 0, 2], 0, 16, -0.0275),
        ("ideal-m-adnn", 85, "p4-noise33", [0, 0, 0, 76], 0, 19, -0.107),
        ("ideal-m-adnn", 85, "p6", [0, 0, 0, 0], 8, 138, -0.0175),
        ("ideal-m-adnn", 85, "rest", [0, 0, 0, 0], 0, 0, -0.0005),
        ("m-adnn", 99, "p4", [0, 0, 0, 27], 27, 38, -0.105),
        ("m-adnn", 99, "p6", [0, 0, 0, 0], 13, 39, -0.105),
        ("adnn", 99, "p4", [0, 0, 0, 324], 324, 20, -0.105),
    ],
)
def test_published_patterns(variant, neuron, cue, hits, echoes, period, exponent):
    keys = {**ADACHI, "variant": variant, "global_neuron": neuron, "stimuli": [cue]}
    opening = adnn.sweep(**keys, transient=0, steps=500).squeeze()
    assert (opening.hits.values.tolist(), opening.echoes) == (hits, echoes)
    settled = adnn.sweep(**keys).squeeze()
    assert settled.period == period
    assert settled.lyapunov == pytest.approx(exponent, abs=0.0015)


def test_the_published_patterns_have_the_inner_products_of_table_1():
    stored = adnn.Network("adachi").stored.values.astype(int)
    assert (stored @ stored.T == table1.INNER_PRODUCTS).all()
    assert ((2 * stored - 1) @ (2 * stored[0] - 1)).tolist() == [100, 10, 10, 6]


def test_the_papers_391_hits_are_those_of_498_steps():
    run = adnn.sweep("adachi", global_neuron=85, stimuli=["p4"], transient=0, steps=498)
    assert run.hits.sum() == 391


def test_rates_on_the_published_patterns():
    keys = {"stored": "adachi", "global_neuron": 85, "trials": 1000}
    noisy = adnn.sweep(**keys, stimuli=["stored"], noise=[0.15, 0.33])
    assert noisy.ideal.mean(["stimulus", "trial"]).values == pytest.approx([0.69, 0.27], abs=0.03)
    untrained = adnn.sweep(**keys, stimuli=["random"])
    assert (untrained.regime == Regime.CHAOTIC).mean() == pytest.approx(0.03, abs=0.02)


@pytest.mark.parametrize("start", ["p1", "p2", "p3", "p4", "random"])
def test_the_resting_adnn_wanders_through_all_four_patterns(start):
    keys = {"variant": "adnn", "stimuli": ["rest"], "start": start}
    run = adnn.sweep("adachi", **keys, transient=0, steps=5000).squeeze()
    assert (run.retrievals > 0).all()
    assert (run.period, run.regime) == (0, Regime.STABLE)
    assert run.lyapunov == pytest.approx(-0.05, abs=0.02)


def test_from_zero_the_resting_adnn_shows_only_blank_frames():
    run = adnn.sweep("adachi", variant="adnn", stimuli=["rest"], transient=0, steps=5000)
    assert run.blanks == 5000


def test_second_exponent_for_p4():
    exponents = adnn.Network("adachi", global_neuron=85).lyapunov("p4", exponents=2)
    assert exponents.values == pytest.approx([-0.112, -1.591], abs=0.001)


def test_rest_shows_blank_frames_and_reaches_period_26_late():
    run = adnn.sweep("adachi", global_neuron=85, stimuli=["rest"], transient=60_000).squeeze()
    assert (run.period, run.blanks, run.regime) == (26, 2000, Regime.PERIODIC)


def test_table1_has_66801_sets_and_every_draw_has_its_inner_products():
    assert len(np.unique(table1.all_sets(), axis=0)) == len(table1.all_sets()) == 66_801
    for family in ("table1", "table1-bitmaps"):
        stored = adnn.sweep(family, trials=50, transient=0, steps=1).stored.values.astype(int)
        assert (stored @ stored.swapaxes(1, 2) == table1.INNER_PRODUCTS).all()
        assert len(np.unique(stored, axis=0)) == 50


def test_rates_over_unselected_sets():
    runs = adnn.sweep("table1", noise=[0, 0.15, 0.33], trials=500)
    table = adnn.recognition_table(runs).set_index(["kind", "noise"])
    assert table.ideal["stored"].values == pytest.approx([0.81, 0.66, 0.25], abs=0.04)
    assert (table.periodic + table.stable)["untrained"].mean() == pytest.approx(0.96, abs=0.02)
    assert table.ideal["untrained"].mean() == pytest.approx(0.03, abs=0.015)
    bitmaps = adnn.sweep("table1-bitmaps", stimuli=["stored"], trials=500)
    assert bitmaps.ideal.mean() == pytest.approx(0.94, abs=0.04)
