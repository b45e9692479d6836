"""Variables of other shapes than a value per neuron, and several matrices, by every route."""

import numpy as np
import pytest
import xarray as xr
from scipy import sparse

import adnn
from adnn.api.config import make_study

from support import CLONE
from support.folder import Folder

SHORT = {"transient": 50, "steps": 20}


class Plastic(adnn.Model):
    state = ("h", "w", "gain")
    shapes = {"w": ("neurons", "neurons"), "gain": ()}
    initial = {"h": {"normal": [0, 1]}, "gain": 1}
    rate: float = 0.1

    def connect(self, net):
        return net.rng.normal(size=(net.neurons, net.neurons)) / np.sqrt(net.neurons)

    def step(self, net, h, w, gain):
        x = np.tanh(h)
        return (
            gain * (net.weights @ x + w @ x),
            0.9 * w + self.rate * np.outer(x, x) / net.neurons,
            gain + 0.01 * (0.3 - (x * x).mean()),
        )


class TwoPopulations(adnn.Model):
    state = ("e", "i")
    shapes = {"i": ("inhibitory",)}
    initial = {"e": 0.1, "i": {"uniform": [0, 1]}}
    inhibitory: int = 3

    def connect(self, net):
        return {
            "ie": net.rng.random((self.inhibitory, net.neurons)),
            "ei": net.rng.random((net.neurons, self.inhibitory)),
        }

    def step(self, net, e, i):
        return np.tanh(e - net.weights["ei"] @ i), np.tanh(net.weights["ie"] @ e)


class Mixed(adnn.Model):
    """A logistic map, a slow number and a linear matrix, whose exponents are all known."""

    state = ("m", "u", "slow")
    shapes = {"m": (2, 3), "slow": ()}
    initial = {"u": {"uniform": [0.2, 0.4]}}
    neurons = 2
    r: float = 3.2

    def step(self, net, m, u, slow):
        return 0.5 * m + u[:, None] * slow, self.r * u * (1 - u), 0.9 * slow + u.mean()

    def observe(self, net, m, u, slow):
        return {"corner": m[1, 2]}


class Hidden(adnn.Model):
    state = ("y", "v")
    shapes = {"v": ("patterns",)}
    start = "random"

    def output(self, y, v):
        return adnn.sigmoid(y)

    def step(self, net, x, y, v):
        return 9 * (v**3 @ net.patterns), 0.5 * v + net.patterns @ (2 * net.cue - 1) / net.neurons


def like(cls, **members):
    return type(cls.__name__, (cls,), members)


def test_a_spectrum_has_an_exponent_for_each_number_of_the_state():
    runs = adnn.sweep(variant=Mixed, exponents="all").squeeze()
    expected = [np.log(0.9), *[np.log(0.5)] * 6, *[np.log(0.16) / 2] * 2]
    np.testing.assert_allclose(runs.lyapunov, expected, atol=2e-3)
    assert (runs.period, runs.regime, runs.dimension) == (2, 0, 0)
    assert adnn.Network(Plastic, neurons=12).system().size == 12 + 144 + 1


def test_labels_periods_and_attractors():
    keys = {"r": [2.8, 3.5, 3.9, 4.5], "measures": ["attractor", "transient_length"], "trials": 9}
    runs = adnn.sweep(variant=Mixed, **keys)
    assert (runs.regime == xr.DataArray([0, 0, 1, 3], dims="r")).all()
    assert (runs.period == xr.DataArray([1, 4, 0, 0], dims="r")).all()
    assert (runs.attractor.sel(r=2.8) == 0).all()
    # The slow number's steps, of 0.1 * 0.9**t of its size, must fall below 1e-5.
    assert runs.transient_length.sel(r=2.8).values == pytest.approx(
        np.log(1e-4) / np.log(0.9), abs=2
    )
    assert runs.corner.sel(r=2.8).values == pytest.approx(20 * (1 - 1 / 2.8) ** 2)
    unstable = adnn.sweep(variant=Mixed, r=4, initial={"u": 0.75})
    assert (unstable.regime, unstable.period) == (5, 1)


def test_a_rotation_of_a_short_vector_is_quasiperiodic():
    class Rotation(adnn.Model):
        state = ("v",)
        shapes = {"v": (2,)}
        initial = {"v": 1}

        def step(self, net, v):
            return np.array([[np.cos(1), -np.sin(1)], [np.sin(1), np.cos(1)]]) @ v

    assert adnn.sweep(variant=Rotation).regime == 6


def test_an_orbit_has_each_variables_dimensions_and_goes_on_from_any_slice():
    network = adnn.Network(Plastic, neurons=5)
    orbit = network.run(steps=20)
    assert [orbit[name].dims for name in Plastic.state] == [
        ("time", "neuron"),
        ("time", "neuron", "neuron_2"),
        ("time",),
    ]
    shuffled = orbit.isel(neuron=[4, 2, 0, 1, 3], neuron_2=[1, 0, 3, 2, 4]).transpose(
        "neuron_2", ...
    )
    later = network.run(steps=10, start=shuffled.sel(time=10))
    xr.testing.assert_equal(later, orbit.isel(time=slice(10, None)))
    system = network.system()
    states = system.pack(shuffled)
    np.testing.assert_array_equal(system.step(states[:-1]), states[1:])
    np.testing.assert_array_equal(system.unpack(states)["w"], orbit.w)
    assert system.pack({"h": 1, "w": np.eye(5), "gain": [2, 3]}).sum(axis=1).tolist() == [12, 13]


def test_both_methods_and_a_followed_vector_give_one_exponent():
    network = adnn.Network(Mixed, r=3.9)
    keys = {"steps": 3000, "transient": 1000}
    by_qr = network.lyapunov(**keys).item()
    assert network.lyapunov(**keys, method="two-orbit").item() == pytest.approx(by_qr, abs=1e-3)
    growth = network.follow([(None, 1000), (None, 3000)]).growth
    assert growth[1000:].mean() == pytest.approx(by_qr, abs=1e-3)


def test_initial_takes_numbers_draws_and_arrays():
    still = like(Mixed, step=lambda self, net, m, u, slow: (m, u, slow))
    drawn = adnn.Network(still, initial={"m": {"normal": [0, 1]}, "slow": 2}).run(steps=1)
    assert len(np.unique(drawn.m)) == 6 and drawn.slow == 2
    given = like(still, initial=lambda self, net: {"m": np.arange(6).reshape(2, 3), "slow": 7})
    assert adnn.Network(given).run(steps=1).m.values.ravel().tolist() == list(range(6))
    with pytest.raises(adnn.InputError, match=r"m has the shape \(3, 2\).* shape \(2, 3\)"):
        adnn.Network(like(still, initial=lambda self, net: {"m": np.ones((3, 2))}))
    random = adnn.Network(still).run(steps=1, start="random")
    assert random.u.all() and not random.m.any() and not random.slow.any()


def test_a_swept_length_is_padded_and_each_record_replays():
    keys = {"neurons": [4, 6], "inhibitory": [2, 5], "exponents": "all", "trajectories": True}
    runs = adnn.sweep(variant=TwoPopulations, **keys, **SHORT).isel(trial=0)
    assert runs.lyapunov.notnull().sum("exponent").values.tolist() == [[6, 9], [8, 11]]
    record = runs.sel(neurons=4, inhibitory=2)
    orbit = adnn.replay(record, variant=TwoPopulations)
    np.testing.assert_array_equal(orbit.i, record.i.dropna("inhibitory_index"))
    assert adnn.system(record, variant=TwoPopulations).replace(inhibitory=7).size == 11


@pytest.mark.slow
def test_the_workflow_writes_what_python_returns(tmp_path):
    variant = f"{CLONE}/examples/populations/models.py:Balanced"
    keys = {"variant": variant, "neurons": 6, "inhibitory": [2, 4], "trajectories": True, **SHORT}
    figures = [{"name": "inhibition", "raster": "i", "at": {"inhibitory_index": [0, 1]}}]
    folder = Folder(tmp_path, {"studies": {"two": keys | {"figures": figures}}})
    folder.run()
    expected = adnn.sweep(**keys)
    np.testing.assert_array_equal(folder.dataset("two").lyapunov, expected.lyapunov)
    np.testing.assert_array_equal(folder.dataset("two", "trajectories").i, expected.i)
    assert (folder / "results/two/figures/inhibition.png").exists()


def test_a_value_per_pattern_has_the_patterns_names(tmp_path):
    stored = [tmp_path / "z.txt", tmp_path / "a.txt"]
    stored[0].write_text("##.\n.#.\n")
    stored[1].write_text("#.#\n..#\n")
    runs = adnn.sweep(stored, variant=Hidden, stimuli=["stored"], trajectories=True, **SHORT)
    assert runs.ideal.all()
    record = runs.sortby("pattern").sel(stimulus="z", trial=0)
    assert record.v.sel(pattern="z").values == pytest.approx(2)
    orbit = adnn.replay(record, variant=Hidden)
    np.testing.assert_array_equal(orbit.v, record.v)
    assert adnn.system(record, variant=Hidden).pack(orbit)[-1, -2] == pytest.approx(2)


def test_a_measure_may_keep_a_variables_dimensions():
    def learnt(orbit):
        return orbit.w.mean("time")

    runs = adnn.sweep(variant=Plastic, neurons=4, measures=[learnt], trajectories=True, **SHORT)
    xr.testing.assert_allclose(runs.learnt, runs.w.mean("time"))


@pytest.mark.parametrize("carry", ["none", "up"])
def test_a_diagram_shows_a_variables_mean(carry):
    keys = {"variant": Mixed, "r": [2, 2.8], "along": "r", "carry": carry}
    fixed = 1 - 1 / np.array([2, 2.8])
    for name, expected in [("slow", 10 * fixed), ("m", 20 * fixed**2), ("potential", fixed)]:
        found = adnn.bifurcation(observe=name, **keys)[name]
        np.testing.assert_allclose(found.isel(time=-1).squeeze(), expected)
    with pytest.raises(adnn.InputError, match="m has no value per neuron"):
        adnn.bifurcation(observe="m", neuron=1, **keys)


def test_a_state_is_not_carried_along_one_of_its_lengths():
    keys = {"variant": TwoPopulations, "neurons": 3, "inhibitory": [2, 3]}
    with pytest.raises(adnn.InputError, match="cannot be carried along 'inhibitory'"):
        adnn.bifurcation(along="inhibitory", carry="up", **keys)


def test_every_variable_can_be_drawn():
    runs = adnn.sweep(variant=Mixed, r=[3.2, 3.9], trajectories=True, **SHORT)
    raster = adnn.plot.raster(runs, "m", at={"r": 3.9}).axes[0]
    assert raster.collections[0].get_array().shape == (6, 20)
    (line,) = adnn.plot.series(runs, "m", at={"r": 3.9, "m_index": 1, "m_index_2": 2}).axes[0].lines
    np.testing.assert_array_equal(line.get_ydata(), runs.corner_trace.sel(r=3.9, trial=0))
    assert len(adnn.plot.raster(runs, "slow", at={"r": 3.9}).axes[0].lines) == 1


def test_weight_scale_multiplies_every_matrix():
    one, half = (adnn.Network(TwoPopulations, neurons=4, weight_scale=s) for s in (1, 0.5))
    np.testing.assert_equal(half.weights, {key: w / 2 for key, w in one.weights.items()})
    state = {"e": 0.2, "i": 0.3}
    after = half.run(steps=1, start=state)
    np.testing.assert_allclose(after.i[0], np.tanh(0.2 * half.weights["ie"].sum(axis=1)))


@pytest.mark.parametrize("weights", ["hebbian", "dense", "sparse"])
def test_the_one_matrix_serves_in_any_expression(weights):
    class Uses(adnn.models.AdNN):
        def step(self, net, x, eta, xi):
            return xi @ net.weights, (net.weights * np.outer(eta, xi)).sum(0) + net.weights.T[2]

    rng = np.random.default_rng(0)
    matrix = rng.normal(size=(100, 100))
    given = {"dense": matrix, "sparse": sparse.csr_array(matrix * (matrix > 1))}
    network = adnn.Network("adachi", Uses, weights=given.get(weights, weights), weight_scale=0.7)
    w, (eta, xi) = sparse.csr_array(network.weights).toarray(), rng.normal(size=(2, 100))
    after = network.run(steps=1, start={"eta": eta, "xi": xi})
    np.testing.assert_allclose(after.eta[0], xi @ w, atol=1e-12)
    np.testing.assert_allclose(after.xi[0], (eta @ w) * xi + w[:, 2], atol=1e-12)


def test_one_number_for_several_neurons_needs_a_shape_or_to_be_spread():
    undeclared = like(Plastic, shapes={"w": ("neurons", "neurons")})
    undeclared.step = lambda self, net, h, w, gain: (h, w, h.mean())
    fixes = r"test_shapes.py:\d+: .*shapes = \{'gain': \(\)\}.*np.full_like\(gain"
    with pytest.raises(adnn.InputError, match=fixes):
        adnn.Network(undeclared, neurons=4)
    assert adnn.Network(undeclared, neurons=1).system().size == 3
    undeclared.step = lambda self, net, h, w, gain: (h, w, np.full_like(gain, h.mean()))
    assert adnn.Network(undeclared, neurons=4).system().size == 24


def changed_through_a_view(self, net, e, i):
    part = e[1:]
    part += 1
    return e, i


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"step": lambda self, net, e, i: (e + i, i)}, r"\(5,\) and \(3,\) do not fit"),
        ({"step": lambda self, net, e, i: (e, e)}, r"\(5,\), for i, which has the shape \(3,\)"),
        ({"step": lambda self, net, e, i: (net.weights["ei"] @ e, i)}, r"\(5, 3\) and \(5,\)"),
        ({"step": lambda self, net, e, i: (net.weights["ee"] @ e, i)}, "no matrix 'ee'"),
        ({"step": lambda self, net, e, i: (e[:, None, None], i)}, "one or two dimensions"),
        ({"step": lambda self, net, e, i: (e[9:], i)}, "at least one entry"),
        ({"step": lambda self, net, e, i: (e.sum(axis=1), i)}, "no axis 1"),
        ({"step": lambda self, net, e, i: (e, net.delayed(i, 1))}, "cannot be delayed"),
        ({"step": lambda self, net, e, i: (np.concatenate([e, i[0]]), i)}, r"write \[a\]"),
        ({"step": changed_through_a_view}, "changed in place under another name"),
        ({"step": lambda self, net, e, i: (net.weights @ e, i)}, r"as in net.weights\['ie'\]"),
        ({"connect": lambda self, net: {"ie": np.ones(3)}}, "ie: it is .* rows and columns"),
        ({"shapes": {"j": ()}}, "unknown state variable 'j'"),
        ({"shapes": {"i": "inhibitory"}}, "needs a tuple"),
        ({"shapes": {"i": (2, 2, 2)}}, "up to two lengths"),
        ({"shapes": {"i": (2.5,)}}, "2.5 is no length"),
        ({"shapes": {"i": ("inhibitor",)}}, "a parameter declared as int"),
        ({"shapes": {"i": ("patterns",)}}, "needs stored patterns"),
        ({"shapes": {"i": (5000, 5000)}}, "25,000,005 numbers is over the limit"),
    ],
)
def test_what_does_not_fit_is_refused_with_its_line(members, message):
    with pytest.raises(adnn.InputError, match=rf"test_shapes.py:\d+: .*{message}"):
        make_study(variant=like(TwoPopulations, **members), neurons=5)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"graph": "random", "degree": 2}, "graph: it is for one matrix"),
        ({"self_coupling": [1, 0]}, "self_coupling: it is for one matrix"),
        ({"weights": np.eye(5)}, "give the study no `weights`"),
        ({"weights": ["connect", np.eye(5)]}, "weights: it is for one matrix"),
        ({"inhibitory": [0, 1]}, "inhibitory is a length of i"),
        ({"neurons": None}, "say how many"),
    ],
)
def test_keys_that_do_not_fit_several_matrices_are_refused(keys, message):
    with pytest.raises(adnn.InputError, match=message):
        make_study(variant=TwoPopulations, **{"neurons": 5} | keys)


def test_connect_must_give_the_same_shapes_in_every_trial():
    def connect(self, net):
        return TwoPopulations.connect(self, net) | {"spare": np.ones((net.rng.integers(1, 99), 2))}

    with pytest.raises(adnn.InputError, match="connect must give the same names and shapes"):
        adnn.sweep(variant=like(TwoPopulations, connect=connect), neurons=5, trials=4, **SHORT)


def test_variants_that_share_trajectories_must_agree_on_a_variables_shape():
    other = type("Other", (Mixed,), {"shapes": {"m": ("neurons", 3), "slow": ()}})
    with pytest.raises(adnn.InputError, match="trajectories: m has another shape in Other"):
        make_study(variant=[Mixed, other], trajectories=True, **SHORT)


def test_a_huge_state_or_array_is_refused_before_its_weights_are_made():
    with pytest.raises(adnn.InputError, match="over the limit of 16,777,216"):
        make_study(variant=Plastic, neurons=200_000)
    outer = like(Mixed, step=lambda self, net, m, u, slow: (m, np.outer(u, u).sum(0), slow))
    with pytest.raises(adnn.InputError, match=r"\(200000, 200000\) is over the limit"):
        make_study(variant=outer, neurons=200_000)


def test_a_parameter_may_be_named_shapes_or_symmetric():
    class Own(adnn.Model):
        state = ("u",)
        initial = {"u": 1}
        shapes: int = 2
        symmetric: float = 0.5

        def step(self, net, u):
            return self.symmetric * u + self.shapes

    assert adnn.Network(Own, shapes=3, symmetric=0.25).run(steps=1).u == 3.25
