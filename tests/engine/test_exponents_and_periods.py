"""Faults that exponent and period code is known for."""

import json

import numpy as np
import pytest

import adnn
from adnn.measures.regimes import Regime
from adnn.study.memory.recognition import judge

from support.reference import dense_network, states_of


def one_neuron(**keys):
    return adnn.sweep([[1]], variant="adnn", stimuli=["rest"], **keys).squeeze(
        ["stimulus", "trial"]
    )


def test_tangents_are_warmed_up_so_a_short_window_is_exact():
    exponents = adnn.two_state_neuron(alpha=0).lyapunov(steps=3, transient=200, exponents="all")
    assert exponents.values == pytest.approx(np.log([0.9, 0.2]), abs=1e-12)


def test_long_products_do_not_underflow():
    exponents = adnn.two_state_neuron(a=0.3).lyapunov(steps=500_000, exponents="all")
    assert np.isfinite(exponents).all() and exponents[1] < -1


def test_two_orbit_method_is_accurate_at_its_default_separation_but_not_the_papers():
    network = adnn.Network("adachi", global_neuron=85)
    true = network.lyapunov("p5").item()
    assert network.lyapunov("p5", method="two-orbit").item() == pytest.approx(true, abs=1e-5)
    assert network.lyapunov("p5", method="two-orbit", d0=1e-12).item() != pytest.approx(
        true, abs=1e-5
    )


def test_exponents_past_the_jacobians_rank_are_minus_infinity_not_noise():
    for start in ("zero", "random"):
        network = adnn.Network(np.eye(3, 12), epsilon=3)
        exponents = network.lyapunov("p1", 300, transient=100, exponents="all", start=start).values
        assert np.isneginf(exponents[13:]).all()
        assert (exponents[np.isfinite(exponents)] > -25).all() and np.isfinite(exponents[:3]).all()


@pytest.mark.slow
def test_a_collapsed_tangent_gives_no_nan():
    runs = adnn.sweep(
        "adachi", variant=["adnn", "m-adnn"], k_r=0, k_f=[0, 0.2], epsilon=1e-4, exponents=3
    )
    assert not runs.lyapunov.isnull().any() and not runs.lyapunov_error.isnull().any()
    p4 = runs.lyapunov.sel(variant="adnn", stimulus="p4", trial=0, exponent=0)
    assert p4.values == pytest.approx([-np.inf, np.log(0.2)])


def test_a_steep_sigmoid_does_not_overflow():
    orbit = adnn.Network("adachi", epsilon=1e-12).run("p4")
    assert np.isfinite(states_of(orbit)).all()


def test_one_diverging_point_leaves_the_others_alone():
    keys = {"stored": "adachi", "variant": ["adnn", "ideal-m-adnn"], "noise": 0.1}
    runs = adnn.sweep(k_r=[3, 0.9], **keys)
    assert runs.sel(k_r=0.9).lyapunov.equals(adnn.sweep(k_r=0.9, **keys).lyapunov)
    diverged = runs.sel(k_r=3)
    assert (diverged.regime == Regime.DIVERGED).all() and not diverged.ideal.any()
    # This is still within range after 7,000 steps, and its positive exponent is no chaos.
    assert one_neuron(k_r=1.05, a=20).regime == Regime.DIVERGED


def test_output_can_repeat_while_the_state_is_chaotic():
    run = one_neuron(k_f=0, k_r=0.7, alpha=1, a=0.12, epsilon=0.04, weight_scale=0)
    assert (run.changes, run.period, run.regime) == (0, 0, Regime.CHAOTIC)


def test_output_can_alternate_while_the_state_converges_to_a_fixed_point():
    # The fixed point y = 0 has the multiplier -1 / (4 epsilon) = -0.999.
    keys = {"k_f": 0, "k_r": 0, "alpha": 2, "a": 0.5, "epsilon": 1 / 3.996}
    runs = [one_neuron(transient=t, steps=200, **keys) for t in (2000, 14_000, 30_000)]
    assert [run.changes for run in runs[:2]] == [200, 200]
    # In the second it recurs to 1e-9 after two steps, but not yet after one.
    assert [run.period for run in runs] == [0, 1, 1]


def test_a_symmetric_cycle_that_is_unstable_within_a_class_is_not_periodic():
    # Together the two neurons' feedback cancels their refractoriness; a difference feels only that.
    keys = {"variant": "adnn", "k_f": 0, "k_r": 0, "alpha": 2, "a": 0.01, "epsilon": 0.1}
    run = adnn.sweep([[1, 1]], stimuli=["rest"], **keys).squeeze()
    dense = dense_network(np.ones((1, 2)), np.zeros(2), **keys)
    expected = dense.exponents(dense.orbit(np.zeros((3, 2)), 300), 100, 1)
    assert (run.period, run.regime) == (1, Regime.UNSTABLE)
    assert run.lyapunov == pytest.approx(expected[0], abs=1e-6)


def test_a_cycle_reached_within_the_window_is_found():
    keys = {"global_neuron": 85, "stimuli": ["p4"], "transient": 0}
    assert adnn.sweep("adachi", steps=500, **keys).period == 14


def test_a_start_that_gives_its_own_output_is_no_fixed_point():
    assert adnn.sweep("adachi", variant="m-adnn", transient=0, stimuli=["rest"]).period == 100


def test_a_state_that_decays_to_zero_has_stopped():
    class Decay(adnn.Model):
        state = ("y",)
        start = "random"

        def output(self, y):
            return y

        def step(self, net, x, y):
            return 0.97 * y

    assert adnn.sweep([[1]], variant=Decay, stimuli=["rest"]).period == 1


def test_a_period_as_long_as_the_window_is_found_and_a_longer_one_is_not():
    assert [one_neuron(steps=steps).period for steps in (26, 25)] == [26, 0]


def test_history_converges_to_the_exponent():
    network = adnn.Network("adachi", global_neuron=85)
    for method in ("qr", "two-orbit"):
        history = network.lyapunov("p4", history=True, method=method)
        assert history.time[-1] == 7000 and history.sizes["time"] == 200
        assert history[-1].item() == pytest.approx(network.lyapunov("p4").item(), abs=1e-5)
        assert abs(history[0] - history[-1]) > abs(history[-2] - history[-1])


def test_the_error_is_that_of_block_means():
    run = adnn.sweep("adachi", global_neuron=85, stimuli=["p2"]).squeeze()
    history = adnn.Network("adachi", global_neuron=85).lyapunov("p2", history=True).squeeze()
    blocks = np.diff((history * (history.time - 5000)).values[19::20], prepend=0) / 200
    assert run.lyapunov_error == pytest.approx(blocks.std(ddof=1) / np.sqrt(10))


@pytest.mark.parametrize(
    ("regime", "hits", "echoes", "target", "recognised", "ideal"),
    [
        (Regime.PERIODIC, [9, 0], 0, 0, True, True),
        (Regime.PERIODIC, [9, 1], 0, 0, False, False),
        (Regime.PERIODIC, [0, 0], 0, 0, False, False),
        (Regime.CHAOTIC, [9, 0], 0, 0, True, False),
        (Regime.CHAOTIC, [1, 0], 0, 0, False, False),
        (Regime.CHAOTIC, [0, 0], 0, -1, False, True),
        (Regime.CHAOTIC, [0, 0], 1, -1, False, False),
        (Regime.CHAOTIC, [0, 3], 0, -1, False, False),
        (Regime.PERIODIC, [0, 0], 0, -1, False, False),
    ],
)
def test_recognised_and_ideal(regime, hits, echoes, target, recognised, ideal):
    found = judge(*(np.array([value]) for value in (regime, hits, echoes, target)))
    assert found == (recognised, ideal)


def test_only_a_record_of_format_2_may_lack_a_period_that_replay_finds():
    record = one_neuron()
    record = record.assign(period=0 * record.period)
    with pytest.raises(adnn.InputError, match="period is 26, not 0"):
        adnn.replay(record)
    model = json.loads(record.model.item())
    del model["initial"]  # Format 3 began to record it.
    assert adnn.replay(record.assign_coords(model=json.dumps(model))).matches_record
