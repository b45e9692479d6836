"""Labels and coordinates that once held only for the built-in networks."""

import numpy as np
import pytest

import adnn
from adnn.analysis.switches import switching_table
from adnn.measures.regimes import Regime

SHORT = {"transient": 300, "steps": 200, "threads": 1}


class Balanced(adnn.Model):
    """At rest it sits on the fixed point 0, which any perturbation would leave."""

    state = ("y",)

    def output(self, y):
        return adnn.sigmoid(20 * y)

    def step(self, net, x, y):
        return np.where(net.resting, np.tanh(2 * y), 0.5 * (2 * net.cue - 1))


def test_an_unstable_fixed_point_is_neither_chaotic_nor_ideal():
    runs = adnn.sweep("adachi", variant=Balanced, stimuli=["rest"], **SHORT).squeeze()
    assert runs.lyapunov == pytest.approx(np.log(2)) and runs.period == 1
    assert runs.regime == Regime.UNSTABLE == 5 and not runs.ideal
    row = adnn.recognition_table(runs).iloc[0]
    assert (row.unstable, row.chaotic, row.ideal) == (1, 0, 0)


def test_nor_is_it_a_release():
    found = adnn.switching("adachi", [{"cue": "rest"}, {"cue": "p1"}], variant=Balanced)
    assert found.exponent.isel(time=399).item() == pytest.approx(np.log(2))
    assert switching_table(found).switched.tolist() == [0, 1, 0]


class Shaken(adnn.models.IdealMAdNN):
    sigma: float = 0
    amplitude: float = 0

    def step(self, net, x, eta, xi):
        eta, xi = super().step(net, x, eta, xi)
        return eta + self.sigma * net.noise(), xi + self.amplitude * np.sin(net.time / 7)


def test_noise_of_strength_0_hides_no_rate():
    runs = adnn.sweep("adachi", variant=Shaken, sigma=[0, 0.01], stimuli=["stored"], trials=2)
    table = adnn.recognition_table(runs).set_index("sigma")
    assert table.ideal[0] == 1 and not table.note[0]
    assert np.isnan(table.ideal[0.01]) and "noise" in table.note[0.01]


def test_a_model_has_no_value_for_a_parameter_that_it_lacks():
    runs = adnn.sweep("adachi", variant=["adnn", "m-adnn"], **SHORT)
    np.testing.assert_array_equal(runs.global_neuron, [np.nan, 99])
    assert "global_neuron" not in adnn.recognition_table(runs.sel(variant="adnn"))
    assert adnn.replay(runs.sel(variant="m-adnn", stimulus="p1")).global_neuron == 99


def test_a_shape_that_is_given_is_kept():
    stored = {"random": 2, "shape": [1, 100]}
    runs = adnn.sweep(stored, variant="adnn", **SHORT)
    assert (runs.rows, runs.columns) == (1, 100)
    ring = adnn.Network(stored, "adnn", weights=np.ones((100, 100)), graph="lattice", degree=2)
    expected = sum(np.roll(np.eye(100), step, axis=1) for step in (-1, 0, 1))
    assert (ring.weights.toarray() == expected).all()


def test_a_users_model_has_the_patterns_in_the_order_of_the_results():
    class Second(Balanced):
        def setup(self, net):
            return {"second": net.patterns[1]}

        def step(self, net, x, y):
            return self.second

    stored = np.random.default_rng(0).integers(0, 2, (12, 36))
    for source in (stored, {"random": 12}):
        runs = adnn.sweep(source, variant=["adnn", Second], stimuli=["p11"], **SHORT).squeeze()
        assert runs.hits.sel(variant="Second").idxmax("pattern") == "p2"
        assert runs.pattern[runs.nearest] == "p11"
