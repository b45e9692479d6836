"""Compiled kernels, held to the same class on NumPy and to finite differences."""

import math
import os
import pickle
import subprocess
import sys
from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse, special

import adnn
from adnn.compiler.llvm import machine
from adnn.compiler.tracing.shapes import Shape
from adnn.compiler.tracing.traits import describe
from adnn.engine.orbit import advance, outputs
from adnn.inputs.connections.forms import Dense, LowRank, Sparse
from adnn.measures.measuring import measure

from support.engine_runs import measured, runs_of
from support.plain import PlainRun, make_runs
from support.random_models import EVERY, SMOOTH, RandomModel


def random_runs(seed, operations, first, neurons, alike=False, units=(1, 1, 1)):
    rng = np.random.default_rng(seed)
    model = RandomModel(rng, operations, first, units)
    stored = rng.integers(0, 2, (1 if alike else rng.choice([1, 3, 11]), neurons))
    cue = rng.integers(0, 2, (5, neurons)) * np.array([[1], [0], [1], [1], [1]])
    matrix = rng.normal(size=(neurons, neurons)) / np.sqrt(neurons)
    basis = 2.0 * stored[None] - 1
    forms = [
        LowRank(basis),
        LowRank(basis, self_coupling=0.3),
        LowRank(basis * rng.uniform(0.5, 1, neurons)),  # a gain per neuron
        Dense(matrix),
        Sparse(sparse.csr_array(matrix * (rng.uniform(size=matrix.shape) < 0.3))),
    ]
    start = None if alike or seed % 2 else rng.normal(size=(5, len(model.state), neurons))
    start = None if start is None else start * np.array(model.units)[:, None]
    reals = {
        "c": rng.uniform(0.5, 1.5, 5),
        "odd": [1, 3, 5, 2, 3],
        "decay": rng.uniform(0, 0.6, 5),
    }
    return make_runs(model, stored, cue, forms[seed % (2 if alike else 5)], start, **reals)


BADLY_SCALED = (1e-12, 1e9, 1)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:overflow encountered in exp")
@pytest.mark.parametrize(("seed", "first"), list(enumerate(EVERY)))
def test_orbits_and_tangents(seed, first, monkeypatch):
    # The generic part that a given vector gains is no part of the derivative.
    monkeypatch.setattr("adnn.engine.tangents.ROUNDING", 0.0)
    units = BADLY_SCALED if seed % 3 == 0 else (1, 1, 1)
    runs = random_runs(seed, EVERY, first, [7, 13, 30, 70][seed % 4], units=units)
    stretch, declared = advance(runs, 5, observe=["spread", "quiet"]), len(runs.model.state)
    rows = len(runs), -1, runs.neurons
    unit = np.ones((stretch.end.shape[1] // runs.neurons, 1))
    unit[:declared, 0] = runs.model.units
    going_on = replace(runs, start=stretch.end, start_output=None, time=5)
    vector = np.random.default_rng(seed).normal(size=stretch.end.shape).reshape(rows) * unit
    moved = advance(going_on, 1, tangent=vector.reshape(len(runs), -1), observe=["spread", "quiet"])
    for run in range(len(runs)):
        plain = PlainRun(runs, run)
        orbit = plain.orbit(6)
        found = np.stack([values[run] for values in stretch.states.values()], axis=1)
        np.testing.assert_allclose(
            found[:, :-1] / unit[:declared], (orbit / unit)[:5, :declared], atol=1e-9
        )
        np.testing.assert_allclose(found[:, -1], [plain.output(s) for s in orbit[:5]], atol=1e-9)
        np.testing.assert_allclose(moved.end.reshape(rows)[run] / unit, orbit[5] / unit, atol=1e-9)
        for name, value in plain.observe(orbit[5], 6).items():
            assert moved.observed[name][run, 0] == pytest.approx(float(value), abs=1e-9)
        tangent = moved.tangent.reshape(rows)[run] * np.exp(moved.growth[run, 0])
        expected = plain.push_forward(orbit[4], 5, vector[run])
        np.testing.assert_allclose(tangent / unit, expected / unit, atol=1e-5, rtol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize(("seed", "first"), list(enumerate(SMOOTH)))
def test_spectra_of_neurons_in_classes(seed, first):
    # The first such model, and run, that reaches a short cycle.
    batches = (random_runs(seed + 100 * k, SMOOTH, first, 7, alike=True) for k in range(5))
    tried = ((runs, run, PlainRun(runs, run).cycle(200)) for runs in batches for run in range(5))
    runs, run, (period, expected) = next(entry for entry in tried if entry[2])
    for count in (1, len(expected)):
        found = measure(runs.take([run]), 3000, np.array([3000]), count)
        exponents, resolved = found.growth[0, -1] / 3000, expected[:count] > -3
        np.testing.assert_allclose(exponents[resolved], expected[:count][resolved], atol=0.002)
        assert (exponents[~resolved] < -2.99).all() and found.period == period


@pytest.mark.slow
def test_a_change_of_units_changes_no_measure():
    # Powers of two round nothing, so even a chaotic orbit stays the same.
    plain, scaled = (
        measure(random_runs(1, SMOOTH, "angles", 7, units=units), 2000, np.array([2000]), 1)
        for units in ((1, 1, 1), (2.0**-40, 2.0**30, 1))
    )
    np.testing.assert_array_equal(scaled.period, plain.period)
    np.testing.assert_allclose(scaled.growth / 2000, plain.growth / 2000, atol=0.03)


@pytest.mark.slow
def test_a_run_does_not_feel_its_neighbours():
    runs = random_runs(0, SMOOTH, "weights", neurons=40)
    runs = replace(runs, start=runs.start[:1] * 0)
    together = measure(runs, 50, np.array([10, 40]), 3, warm_up=20)
    for run in range(len(runs)):
        alone = measure(runs.take(slice(run, run + 1)), 50, np.array([10, 40]), 3, warm_up=20)
        np.testing.assert_array_equal(alone.growth[0], together.growth[run])


class Function:
    state, threshold = ("y",), 0.5

    def __init__(self, function):
        self.output = function

    def step(self, net, x, y):
        return (y,)


SPECIAL = [0, np.inf, -np.inf, np.nan, 1e-310, 1e308, -1e308, 1, -1, 709.7, -745]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("function", "exact", "reach", "tolerance"),
    [
        (adnn.sigmoid, lambda y: special.expit(y) * (y > -300), 400, 1e-15),
        (np.tanh, np.tanh, 30, 1e-15),
        (np.exp, np.exp, 700, 1e-15),
        (np.log, np.log, 1e6, 1e-15),
        (np.sqrt, np.sqrt, 1e6, 0),
        (lambda y: np.sin(np.clip(y, -1e12, 1e12)), None, 1e9, 1e-15),
        (lambda y: np.cos(np.clip(y, -1e12, 1e12)), None, 1e9, 1e-15),
        (lambda y: abs(y) ** 1.7, None, 1e3, 2e-14),
        (lambda y: np.minimum(y, 2) + np.maximum(-1, y) + np.sign(y), None, 5, 1e-15),
    ],
)
def test_functions_are_accurate_to_a_few_last_places(function, exact, reach, tolerance):
    rng = np.random.default_rng(0)
    y = np.append(
        reach * rng.uniform(-1, 1, 20_000) * 10 ** rng.uniform(-9, 1, 20_000).clip(max=0), SPECIAL
    )
    blank = np.zeros((1, len(y)), int)
    found = outputs(make_runs(Function(function), blank, blank, start=y[None, None]))[0]
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(found, (exact or function)(y), rtol=tolerance, atol=1e-320)


class Henon:
    state, threshold = ("u", "v"), 0

    def output(self, u, v):
        return u

    def step(self, net, x, u, v):
        return 1 - self.a * u**2 + v, 0.3 * u


def one_neuron(model, count=1, **reals):
    return make_runs(model, np.ones((1, 1)), np.zeros((count, 1)), **reals)


def test_the_henon_map_has_its_known_exponents():
    exponents = measure(one_neuron(Henon(), a=1.4), 1000, np.array([400_000]), 2).growth[0, 0] / 4e5
    assert exponents == pytest.approx([0.419, -1.623], abs=0.003)
    assert exponents.sum() == pytest.approx(math.log(0.3), abs=1e-9)


class Logarithm(Henon):
    def step(self, net, x, u, v):
        # It is not a number at one step only, and no later state shows that.
        return np.log(abs(net.time - 40) + self.a), 0 * net.time


@pytest.mark.parametrize(("model", "a"), [(Henon(), [1.4, 3, 0.2]), (Logarithm(), [1, -0.5, 2])])
def test_a_run_that_leaves_the_numbers_diverges_alone(model, a):
    found = measure(one_neuron(model, 3, a=a), 100, np.array([100]), 1)
    assert found.diverged.tolist() == [False, True, False]
    assert np.isnan(found.growth[:, 0, 0]).tolist() == [False, True, False]
    alone = measure(one_neuron(model, a=a[0]), 100, np.array([100]), 1)
    assert alone.growth[0] == found.growth[0]


def test_noise_is_standard_normal_and_fresh():
    class Noise(Henon):
        def step(self, net, x, u, v):
            return net.noise(), net.noise()

    blank = np.zeros((2, 50), int)
    states = advance(make_runs(Noise(), blank, blank), 2000).states
    drawn = np.stack([states["u"], states["v"]], axis=1)
    columns = drawn.swapaxes(2, 3).reshape(200, 2000)
    scores = np.corrcoef(columns)[np.triu_indices(200, 1)] * np.sqrt(2000)
    assert scores.std() == pytest.approx(1, abs=0.03) and np.abs(scores).max() < 6
    assert abs((columns[:, 1:] * columns[:, :-1]).mean()) < 0.005
    assert [(drawn**n).mean() for n in (1, 2, 4)] == pytest.approx([0, 1, 3], abs=0.04)


def test_equal_products_cancel_exactly():
    class Coupled(Henon):
        def step(self, net, x, u, v):
            return self.a * u - self.a * v, u * 0

    runs = replace(one_neuron(Coupled(), a=0.1), start=np.full((1, 2), 0.7), start_output=None)
    assert advance(runs, 1).end[0, 0] == 0


@pytest.mark.slow
def test_the_longest_lag():
    class Echo(Henon):
        def step(self, net, x, u, v):
            return 0.5 * net.delayed(u, 1000) + (net.time == 0), v

    orbit = advance(one_neuron(Echo()), 2100).states["u"][0, :, 0]
    assert {t + 1: orbit[t] for t in np.flatnonzero(orbit)} == {1: 1, 1002: 0.5, 2003: 0.25}


def with_step(step):
    return type("Bad", (Henon,), {"step": step, "a": 1.4})()


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (lambda self, net, x, u, v: (u if u > 0 else v, v), "np.where"),
        (lambda self, net, x, u, v: (u if self.a > 0 else v, v), "np.where"),
        (lambda self, net, x, u, v: (np.arcsinh(u), v), "np.arcsinh is not supported"),
        (lambda self, net, x, u, v: (np.cumsum(u), v), "np.cumsum is not supported"),
        (lambda self, net, x, u, v: (math.tanh(u[0]), v), "use tanh"),
        (lambda self, net, x, u, v: (u.argmax(), v), ".argmax is not supported"),
        (lambda self, net, x, u, v: (u, v, x), "returns 3 values; it must return 2, for u, v"),
        (lambda self, net, x, u, v: None, "returns 0 values"),
        (lambda self, net, x, u, v: (net.weigths @ u, v), "did you mean 'weights'"),
        (lambda self, net, x, u, v: (net.weights * u, v), r"shape \(5, 5\), for u"),
        (lambda self, net, x, u, v: (u + net.patterns @ v, v), "a value per pattern, .* stands"),
        (lambda self, net, x, u, v: (u[5], v), "use 0 to 4"),
        (lambda self, net, x, u, v: (u[1:] + v, v), r"\(4,\) and \(5,\) do not fit"),
        (lambda self, net, x, u, v: (net.delayed(u, 1001), v), "use 0 to 1000"),
        (lambda self, net, x, u, v: (net.delayed(u, self.a), v), "declared as int"),
        (lambda self, net, x, u, v: (u + np.random.default_rng().normal(), v), "net.noise"),
        (lambda self, net, x, u, v: (setattr(self, "last", u) or u, v), "self.last is assigned"),
    ],
)
def test_what_cannot_be_compiled_is_refused_with_its_line(step, message):
    with pytest.raises(adnn.InputError, match=message) as refusal:
        describe(with_step(step), ["a"], 5, np.ones((2, 5), np.uint8))
    assert f"test_compiler.py:{step.__code__.co_firstlineno}: " in str(refusal.value)


def test_models_that_differ_only_in_the_order_of_their_lines_can_share_kernels():
    def rate_first(self, net, u):
        rate, shift = self.a * 3.7, self.a * 0.01
        return rate * u * (1 - u) + shift

    def shift_first(self, net, u):
        shift, rate = self.a * 0.01, self.a * 3.7
        return rate * u * (1 - u) + shift

    # The second is packed by the first one's kernel, and stepped by one for other lanes.
    alone = measured(runs_of(rate_first, [0.3], a=0.9))
    among_many = measured(runs_of(shift_first, [0.3], a=np.full(9, 0.9)))
    assert alone["period"] == 2 and (among_many["period"] == 2).all()
    assert (among_many["exponent"] == alone["exponent"]).all()


def test_a_copy_of_a_shape_is_that_shape():
    assert pickle.loads(pickle.dumps(Shape.NEURON)) is deepcopy(Shape.NEURON) is Shape.NEURON
    assert Shape.ONE.dims == ()


def test_a_real_parameter_compiles_nothing(monkeypatch):
    advance(one_neuron(Henon(), a=1.4), 1)
    monkeypatch.setattr(machine.MachineCode, "__init__", None)
    assert advance(one_neuron(Henon(), a=0.5), 2).end[0, 0] == 0.5


@pytest.mark.skipif(not machine.binding.get_process_triple().startswith("x86"), reason="not x86")
def test_a_cpu_without_fma_is_refused_by_name(monkeypatch):
    monkeypatch.setattr(machine, "CPU_NAME", "sandybridge")
    monkeypatch.setattr(machine, "CPU_FEATURES", "+avx,-fma")
    with pytest.raises(adnn.InputError, match=r"sandybridge.*FMA"):
        machine._target.__wrapped__()


@pytest.mark.slow
@pytest.mark.skipif(not machine.binding.get_process_triple().startswith("x86"), reason="not x86")
@pytest.mark.parametrize("setting", ["NUMBA_CPU_NAME=generic", "NUMBA_CPU_FEATURES=+avx2"])
def test_a_setting_that_hides_fma_is_named_in_place_of_the_cpu(setting):
    name, value = setting.split("=")
    command = [sys.executable, "-c", "import adnn; adnn.Network('adachi').run('p1')"]
    done = subprocess.run(command, env=os.environ | {name: value}, capture_output=True, text=True)
    assert f"InputError: {name}" in done.stderr and "unset that variable" in done.stderr
