"""Values computed independently with a plain dense implementation."""

import numpy as np
import pytest

import adnn
from adnn.measures.outcomes import Regime
from adnn.patterns import table1

STAND_IN = {"stored": "adachi", "cues": {"p4": "adachi"}, "untrained": "adachi"}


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
        ("ideal-m-adnn", 85, "p1", [132, 0, 0, 0], 132, 12, -0.106),
        ("ideal-m-adnn", 85, "p3", [0, 0, 309, 0], 309, 26, -0.156),
        ("ideal-m-adnn", 85, "p4", [0, 0, 0, 391], 391, 14, -0.112),
        ("ideal-m-adnn", 85, "p5", [0, 0, 0, 176], 0, 14, -0.105),
        ("ideal-m-adnn", 85, "p4-noise33", [0, 0, 0, 40], 0, 12, -0.105),
        ("ideal-m-adnn", 85, "p6", [0, 0, 0, 0], 0, 0, 0.076),
        ("ideal-m-adnn", 85, "rest", [0, 0, 0, 0], 0, 0, -0.0006),
        ("m-adnn", 99, "p4", [0, 0, 0, 26], 26, 20, -0.105),
        ("m-adnn", 99, "p6", [0, 0, 0, 0], 13, 39, -0.105),
        ("adnn", 99, "p4", [0, 0, 0, 324], 324, 20, -0.105),
    ],
)
def test_stand_in(variant, neuron, cue, hits, echoes, period, exponent):
    keys = {**STAND_IN, "variant": variant, "global_neuron": neuron, "stimuli": [cue]}
    opening = adnn.sweep(**keys, transient=0, steps=500).squeeze()
    assert (opening.hits.values.tolist(), opening.echoes) == (hits, echoes)
    settled = adnn.sweep(**keys, steps=2000 if exponent < 0 else 20_000).squeeze()
    assert settled.period == period
    assert settled.lyapunov == pytest.approx(exponent, abs=0.0015 if exponent < 0 else 0.01)


def test_p2_is_recognised_but_chaotic_and_so_not_ideal():
    run = adnn.sweep("adachi", global_neuron=85, steps=20_000).sel(stimulus="p2").squeeze()
    assert run.lyapunov == pytest.approx(0.056, abs=0.01)
    assert (run.regime, run.recognised, run.ideal) == (Regime.CHAOTIC, True, False)


def test_second_exponent_for_p4():
    exponents = adnn.Network("adachi", global_neuron=85).lyapunov("p4", exponents=2)
    assert exponents.values == pytest.approx([-0.112, -1.588], abs=0.001)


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
    assert table.periodic["untrained"].mean() == pytest.approx(0.96, abs=0.02)
    assert table.ideal["untrained"].mean() == pytest.approx(0.03, abs=0.015)
    bitmaps = adnn.sweep("table1-bitmaps", stimuli=["stored"], trials=500)
    assert bitmaps.ideal.mean() == pytest.approx(0.94, abs=0.04)
