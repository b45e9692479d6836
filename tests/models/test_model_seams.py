"""Models as users write them, where the tracer, setup, the study and the engine meet."""

import numpy as np
import pytest
import scipy.special

import adnn

STORED = np.array([[[1, 1, 1], [0, 0, 0]], [[1, 1, 0], [0, 0, 1]]])
SQUARE = np.array([[[1, 1, 0]], [[0, 1, 1]], [[1, 0, 0]]])  # N equals p.
SHORT = {"threads": 1, "transient": 100, "steps": 100}


def model(step, **members):
    class Own(adnn.Model):
        state = ("y",)
        c: float = 0.6

        def output(self, y):
            return adnn.sigmoid(y)

    return type("Own", (Own,), {"step": step, **members})


def energy_at_rest(cls, stimuli=("rest",), **keys):
    runs = adnn.sweep(
        list(STORED), variant=cls, stimuli=list(stimuli), measures=["energy"], **SHORT, **keys
    )
    return runs["energy"].sel(stimulus="rest").item()


def test_energy_gets_the_studys_weights_though_step_reads_none():
    matrix = np.random.default_rng(0).normal(size=(6, 6))
    cls = model(
        lambda self, net, x, y: 1 + y / 2, energy=lambda self, net, x, y: (net.weights @ y).sum()
    )
    assert energy_at_rest(cls, weights=matrix) == pytest.approx(2 * matrix.sum())


def test_escaped_gets_the_studys_weights_though_step_reads_none():
    cls = model(
        lambda self, net, x, y: 1 + y / 2, escaped=lambda self, net, x, y: net.weight_bound > 50
    )
    for size, diverged in ((1, False), (100, True)):
        runs = adnn.sweep(list(STORED), variant=cls, weights=size * np.ones((6, 6)), **SHORT)
        assert ((runs["regime"] == 3) == diverged).all()


def test_a_network_has_the_weights_that_setup_reads_only_at_rest():
    cls = model(
        lambda self, net, x, y: self.g + y / 2,
        setup=lambda self, net: {"g": net.weights.sum(axis=1) if net.resting else 0},
    )
    assert adnn.Network(list(STORED), cls).weights.shape == (6, 6)


@pytest.mark.parametrize("stimuli", [["rest"], ["rest", "p1"]])
def test_a_number_stands_for_an_array_whichever_runs_share_the_batch(stimuli):
    cls = model(
        lambda self, net, x, y: np.sum(self.g) + y / 2,
        setup=lambda self, net: {"g": 1 if net.resting else net.cue},
        energy=lambda self, net, x, y: y[0],
    )
    assert energy_at_rest(cls, stimuli) == pytest.approx(12)


def test_setup_need_not_work_at_rest():
    cls = model(
        lambda self, net, x, y: self.g + 0 * y,
        setup=lambda self, net: {"g": np.flatnonzero(net.cue)[-1]},
    )
    assert (adnn.Network(list(STORED), cls).run("p1", 1)["y"] == 2).all()


@pytest.mark.parametrize("stored", [SQUARE, np.ones((1, 1, 1), int)])
def test_arrays_over_the_patterns_where_n_equals_p(stored):
    def step(self, net, x, y):
        weighted = self.c * np.linspace(0.1, 0.5, len(net.patterns)) * (net.patterns @ x)
        chosen = np.tanh(self.m * self.c) / self.m.sum() + np.ones_like(self.m) * x.mean()
        return (weighted + chosen) @ net.patterns + self.c * y - self.m[0] * (2 * net.cue)

    cls = model(step, setup=lambda self, net: {"m": net.patterns @ net.cue + 2})

    class Net:
        patterns = 2.0 * stored.reshape(len(stored), -1) - 1
        cue = 1.0 * stored[0].ravel()

    plain, y, x = cls(), 0 * Net.cue, 0 * Net.cue
    plain.m = plain.setup(Net)["m"]
    for _ in range(5):
        y = plain.step(Net, x, y)
        x = plain.output(y)
    orbit = adnn.Network(list(stored), cls).run("p1", 5)
    np.testing.assert_allclose(orbit["y"][-1], y, rtol=1e-12)


def test_everyday_numpy_spellings():
    def step(self, net, x, y):
        fresh = ~net.delayed(y > 0, 1) & net.cue.astype(bool)
        mean = x.mean(axis=0) + np.sum(y, axis=-1) / np.size(y) / np.shape(y)[0]
        return np.full_like(y, self.c) + scipy.special.expit(y) + fresh + mean

    y = x = before = np.zeros(6)
    for _ in range(4):
        fresh = (before <= 0) & (STORED[0].ravel() == 1)
        before, y = y, 0.6 + adnn.sigmoid(y) + fresh + x.mean() + y.sum() / 36
        x = adnn.sigmoid(y)
    orbit = adnn.Network(list(STORED), model(step)).run("p1", 4)
    np.testing.assert_allclose(orbit["y"][-1], y, rtol=1e-12)


def _add_in_place(self, net, x, y):
    total = np.zeros(net.neurons)
    total += x
    return total


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"setup": lambda self, net: {"g": np.random.default_rng().random(6)}}, "called again"),
        ({"setup": lambda self, net: {"step": 1}}, "cannot name a constant"),
        ({"setup": lambda self, net: {1: 1}}, "cannot name a constant"),
        ({"setup": lambda self, net: {"g": None}}, "g: NoneType is not a number"),
        ({"setup": lambda self, net: {"g": np.ones(2 if net.resting else 6)}}, "same names and"),
        ({"escaped": lambda self, net, x, y: y - 3}, "must return a comparison"),
        ({"energy": lambda self, net, x, y: net.noise().sum()}, "only step can draw"),
        ({"step": _add_in_place}, r"write a = a \+ b"),
        ({"step": lambda self, net, x, y: net.noise * y}, r"noise, without its \(\)"),
        ({"step": lambda self, net, x, y: {"y": y}}, "this dict is not a number"),
        ({"step": lambda self, net, x, y: x[x > 0]}, "by a comparison, use np.where"),
        ({"step": lambda self, net, x, y: net.weights.argmax(1)}, r"setup\(\) can compute it"),
    ],
)
def test_bad_models_are_refused_with_their_line(members, message):
    cls = model(**{"step": lambda self, net, x, y: y / 2, **members})
    with pytest.raises(adnn.InputError, match=rf"test_model_seams.py:\d+: .*{message}"):
        adnn.Network(list(STORED), cls)


@pytest.mark.parametrize("key", ["degree", "weight_scale"])
def test_a_default_of_the_class_is_not_taken_for_the_studys_value(key):
    cls = model(lambda self, net, x, y: net.weights @ x / getattr(self, key), **{key: 2})
    with pytest.raises(adnn.InputError, match=rf"seams.py:\d+: self.{key} would not follow"):
        adnn.sweep(list(STORED), variant=cls, graph="random", **{"degree": 3, key: 4}, **SHORT)


def test_a_property_can_take_an_inherited_parameters_place():
    class Timed(adnn.models.AdNN):
        tau: float = 2
        k_r = property(lambda self: 1 - 1 / self.tau)

    network = adnn.Network("adachi", Timed, tau=4)
    assert "k_r" not in network.parameters
    expected = adnn.Network("adachi", "adnn", k_r=0.75).run("p1", 5)
    np.testing.assert_allclose(network.run("p1", 5)["xi"], expected["xi"])
