"""However runs are laid out in SIMD lanes and shared among threads, every bit stays the same."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

import adnn
from adnn.compiler.llvm import products
from adnn.engine import arrangement, assistants, workspace
from adnn.engine.orbit import advance
from adnn.inputs.connections.forms import Dense, LowRank, Sparse
from adnn.measures.measuring import measure

from support.arranged import arrange
from support.plain import make_runs
from support.random_models import EVERY, SMOOTH, RandomModel

FORMS = ["low rank", "diagonal", "dense", "sparse"]


def random_runs(seed, operations, first, form, neurons, patterns=11, alike=False):
    rng = np.random.default_rng(seed)
    model = RandomModel(rng, operations, first)
    stored, cue = rng.integers(0, 2, (patterns, neurons)), rng.integers(0, 2, (3, neurons))
    matrix = rng.normal(size=(neurons, neurons)) / np.sqrt(neurons)
    weights = {
        "low rank": LowRank((2.0 * stored[None] - 1) * rng.uniform(0.5, 1, neurons) ** (1 - alike)),
        "diagonal": LowRank(2.0 * stored[None] - 1, self_coupling=0.3),
        "dense": Dense(matrix),
        "sparse": Sparse(sparse.csr_array(matrix * (rng.uniform(size=matrix.shape) < 0.3))),
    }
    start = None if alike else rng.normal(size=(3, len(model.state), neurons))
    reals = {"c": rng.uniform(0.5, 1.5, 3), "odd": [1, 3, 2], "decay": rng.uniform(0, 0.6, 3)}
    return make_runs(model, stored, cue, weights[form], start, **reals)


def everything(runs, exponents, transient=20, steps=20, **options):
    found = measure(runs, transient, np.array([steps // 2, steps]), exponents, **options)
    return {**found._asdict(), **found.values, "values": 0}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("seed", "first", "form"),
    [
        (1, "weights", "low rank"),
        (2, "largest", "diagonal"),
        (11, "two products", "dense"),
        (14, "indices", "sparse"),
    ],
)
def test_any_model_has_the_same_bits_in_every_arrangement(seed, first, form, monkeypatch):
    runs = random_runs(seed, EVERY, first, form, neurons=37)
    arrange(monkeypatch)
    expected = {count: everything(runs, count) for count in (1, 19)}
    orbit = advance(runs, 9, tangent=True)
    assert np.isfinite(expected[19]["growth"]).all()

    arrange(monkeypatch, lanes=1, shared=True)
    np.testing.assert_equal(everything(runs, 1), expected[1])
    np.testing.assert_equal(advance(runs, 9, tangent=True)[2:], orbit[2:])
    arrange(monkeypatch, lanes=16, shared=seed > 1)
    np.testing.assert_equal(everything(runs, 1), expected[1])
    arrange(monkeypatch, lanes=1, block=8, shared=seed % 2 == 1)
    np.testing.assert_equal(everything(runs, 19, threads=3), expected[19])


def test_blocks_of_vectors_keep_classes_collapses_and_skipped_laps(monkeypatch):
    def spectra():
        keys = {"variant": ["adnn", "ideal-m-adnn"], "k_r": [0.3, 0.9], "noise": 0.1}
        return adnn.sweep("adachi", **keys, exponents="all", transient=300, steps=200, threads=1)

    arrange(monkeypatch)
    expected = spectra()
    assert np.isneginf(expected.lyapunov).any() and expected.period.any()
    assert not expected.period.all()
    arrange(monkeypatch, lanes=1, block=16)
    assert spectra().identical(expected)


@pytest.mark.slow
@pytest.mark.parametrize("form", ["low rank", "dense", "sparse"])
def test_threads_share_the_rows_of_a_product(form, monkeypatch):
    runs = random_runs(5, {"weights": SMOOTH["weights"]}, "weights", form, 203, patterns=90)
    arrange(monkeypatch)
    expected = everything(runs, 1, steps=200)
    monkeypatch.undo()
    monkeypatch.setattr(products, "_TASK_ENTRIES", 1)
    monkeypatch.setattr(products, "_TASK_SPARSE_ROWS", 16)
    helped, assist = [], assistants._assist
    monkeypatch.setattr(assistants, "_assist", lambda space: helped.append(assist(space)))
    np.testing.assert_equal(
        everything(runs.take(slice(1)), 1, steps=200, threads=3)["growth"], expected["growth"][:1]
    )
    assert helped


@pytest.mark.slow
def test_runs_share_their_patterns_only_with_those_that_have_the_same(monkeypatch):
    runs = random_runs(5, {"patterns": SMOOTH["patterns"]}, "patterns", "diagonal", 40, patterns=9)
    runs = runs.take(np.arange(12) % 3)
    stored = np.random.default_rng(0).integers(0, 2, (2, 9, 40), np.uint8)
    stored[:, :, 1] = stored[:, :, 0]
    cue, start = runs.cues.cue.copy(), runs.start.reshape(12, -1, 40).copy()
    cue[:4, 3], start[:4, :, 3], stored[:, :, 3] = cue[:4, 2], start[:4, :, 2], stored[:, :, 2]
    cues = runs.cues._replace(stored=stored, stored_index=np.arange(12) % 2, cue=cue)
    runs = replace(runs, cues=cues, start=start.reshape(12, -1), weights=LowRank(2.0 * stored - 1))
    expected = everything(runs, 1)
    monkeypatch.setattr(arrangement, "_SHARED_FROM", 1)
    seen = set()

    def noted(*given):
        seen.add(arrangement.choose_arrangement(*given).shared)
        return arrangement.choose_arrangement(*given)

    monkeypatch.setattr(workspace, "choose_arrangement", noted)
    np.testing.assert_equal(everything(runs, 1), expected)
    assert seen == {False, True}


@pytest.mark.parametrize("trials", [1, 3])
def test_a_sweep_gives_its_idle_threads_to_a_large_run(trials, monkeypatch):
    class Random(adnn.Model):
        state = ("h",)

        def connect(self, net):
            return net.rng.normal(size=(net.neurons, net.neurons)) / np.sqrt(net.neurons)

        def step(self, net, h):
            return (2 * (net.weights @ np.tanh(h)),)

    keys = {"variant": Random, "neurons": 70, "initial": {"h": {"normal": [0, 1]}}}
    keys |= {"exponents": "all", "trials": trials, "transient": 0, "steps": 300}
    helped, assist = [], assistants._assist
    monkeypatch.setattr(assistants, "_assist", lambda space: helped.append(assist(space)))
    alone = adnn.sweep(**keys, threads=1)
    assert np.isfinite(alone.lyapunov).all() and not helped
    assert adnn.sweep(**keys, threads=4).identical(alone)
    assert len(helped) == 4 - trials


@pytest.mark.slow
@pytest.mark.parametrize("gain", [2, 6])
def test_groups_of_vectors_give_the_exponents_of_single_ones_on_any_cpu(gain, monkeypatch):
    class Random(adnn.Model):
        state, neurons, initial = ("h",), 101, {"h": {"normal": [0, 1]}}

        def step(self, net, h):
            return gain * (net.weights @ np.tanh(h))

    def spectrum():
        weights = np.random.default_rng(0).normal(size=(101, 101)) / 10
        keys = {"weights": weights, "exponents": "all", "transient": 20, "steps": 100}
        return adnn.sweep(variant=Random, **keys).lyapunov.values.ravel()

    usual = spectrum()
    arrange(monkeypatch, lanes=1, block=8, in_groups=True)
    np.testing.assert_equal(spectrum(), usual)
    arrange(monkeypatch)
    single = spectrum()
    assert (single != usual).any() and np.isneginf(single).any() == (gain == 6)
    # A direction that shrinks nearly to a collapse has few digits left by either method.
    assert np.isclose(usual, single, rtol=0, atol=np.where(single > -15, 1e-6, 1e-4)).all()


@pytest.mark.parametrize(("neurons", "shifts"), [(3, (1, -1)), (37, (1, -1)), (37, (20, 3))])
def test_a_roll_is_numpys_in_every_arrangement(neurons, shifts, monkeypatch):
    class Ring(adnn.Model):
        state, initial = ("x",), {"x": {"uniform": [-1, 1]}}

        def step(self, net, x):
            squared = x * x
            return np.roll(x, shifts[0]) / 2 - np.roll(squared, shifts[1]) * squared.max()

    x = np.random.default_rng(0).uniform(-1, 1, (5, neurons))
    first, second = (np.roll(np.eye(neurons), shift, axis=0) for shift in shifts)
    largest = (x * x).max(axis=1, keepdims=True)
    by_largest = 2 * x * (x * x == largest)
    jacobians = first / 2 - second * (2 * x * largest)[:, None]
    jacobians -= ((x * x) @ second.T)[..., None] * by_largest[:, None]
    for lanes in (4, 8) if neurons == 3 else (1, 4, 8):
        arrange(monkeypatch, lanes=lanes)
        system = adnn.Network(Ring, neurons=neurons).system()
        np.testing.assert_allclose(
            system.step(x), [Ring().step(None, row) for row in x], atol=1e-15
        )
        np.testing.assert_allclose(system.jacobian(x), jacobians, atol=1e-14)
