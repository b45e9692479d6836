"""What tracing tells about a model before any job, and what it refuses."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import adnn
from adnn.compiler.tracing.faults import call
from adnn.compiler.tracing.plain_net import PlainNet
from adnn.compiler.tracing.traits import describe

STORED = np.eye(2, 5, dtype=np.uint8)


def model(step=lambda self, net, x: x / 2, **members):
    """A model without an output, whose state variable is called x."""
    return type("Map", (), {"state": ("x",), "a": 0.5, "step": step, **members})()


def traits(*step, stored=None, **members):
    return describe(model(*step, **members), ["a"], 5, stored)[0]


def refusal(method, *step, **members):
    """The message, which must name the line of that method."""
    with pytest.raises(adnn.InputError) as raised:
        traits(*step, **members)
    assert f"test_traits.py:{method.__code__.co_firstlineno}: " in str(raised.value)
    return str(raised.value)


def test_a_model_needs_neither_patterns_nor_an_output():
    found = traits(lambda self, net, x: self.a * net.delayed(x, 1))
    assert tuple(found.state) == ("x", "x_lag1")
    assert not (found.couples or found.reads or found.observables)


@pytest.mark.parametrize("name", ["patterns", "cue", "resting"])
def test_reading_patterns_without_stored_is_refused(name):
    def step(self, net, x):
        return getattr(net, name)

    def setup(self, net):
        return {"b": getattr(net, name)}

    for members, method in (({"step": step}, step), ({"setup": setup}, setup)):
        line = method.__code__.co_firstlineno + 1
        with pytest.raises(adnn.InputError, match=rf"py:{line}: net.{name} .* has no `stored`"):
            traits(**members)


def test_a_plain_net_notes_what_is_read_and_refuses_what_it_lacks():
    net = PlainNet(5, stored=STORED, rng=lambda: np.random.default_rng(0))
    assert net.rng is net.rng and net.patterns.min() == -1
    for name in ("cue", "resting", "weights"):
        with pytest.raises(adnn.InputError, match=f"net.{name} cannot be read here"):
            call(getattr, net, name)
    assert net.read == {"rng", "patterns"}


def test_setup_may_draw():
    def sometimes(self, net):
        return {"b": net.rng.normal(size=5) if self.a > 1 else 0}

    assert "rng" in traits(setup=lambda self, net: {"b": net.rng.normal(size=5)}).reads
    assert "rng" in traits(setup=sometimes).reads
    assert "rng" not in traits(setup=lambda self, net: {"b": 1}).reads


@pytest.mark.parametrize(
    ("step", "couples"),
    [
        (lambda self, net, x: x * net.ramp.sum() + net.noise(), False),
        (lambda self, net, x: x - x.mean(), True),
        (lambda self, net, x: x - x[2], True),
        (lambda self, net, x: net.weights @ x, True),
    ],
)
def test_coupling(step, couples):
    assert traits(step).couples == couples


def test_observables_keep_their_order():
    found = traits(
        observe=lambda self, net, x: {"b": x.mean(), "a": x[0] > 0},
        energy=lambda self, net, x: x @ x,
    )
    assert found.observables == ("b", "a") and found.has_energy


@pytest.mark.parametrize(
    ("observe", "message"),
    [
        (lambda self, net, x: x.mean(), "by name"),
        (lambda self, net, x: {"m": x}, "'m' must be one number"),
        (lambda self, net, x: {"m": None}, "None is not a number"),
        (lambda self, net, x: {"a b": 1}, "cannot name an observable"),
        (lambda self, net, x: {"x": 1}, "taken by a variable"),
        (lambda self, net, x: {"energy": 1}, "taken by the method"),
        (lambda self, net, x: {"m_max": 1, "m": 1}, "a statistic of 'm'"),
        (lambda self, net, x: {"m": net.noise().sum()}, "only step"),
        (lambda self, net, x: {"m": net.rng.normal()}, "net.rng is for setup"),
    ],
)
def test_bad_observables_are_refused(observe, message):
    assert message in refusal(observe, observe=observe)


def digests():
    with_output = {"state": ("y",), "step": lambda self, net, x, y: x, "threshold": 0.5}
    kinds = [
        {},
        {"step": lambda self, net, x: x / 3},
        {"step": lambda self, net, x: x - x[0]},
        {"step": lambda self, net, x: x - x[1]},
        {"step": lambda self, net, x: x * np.arange(5)},
        {"step": lambda self, net, x: x * np.arange(1, 6)},
        {"energy": lambda self, net, x: x.sum()},
        {"escaped": lambda self, net, x: x > 9},
        {"observe": lambda self, net, x: {"m": x.sum()}},
        {"observe": lambda self, net, x: {"n": x.sum()}},
        with_output | {"output": lambda self, y: y},
        with_output | {"output": lambda self, y: -y},
        with_output | {"output": lambda self, y: y, "threshold": 0},
    ]
    return [traits(**members).digest for members in kinds]


def test_the_digest_tells_all_that_is_computed_apart_and_is_equal_in_other_processes():
    found = digests()
    assert len(set(found)) == len(found)
    command = [sys.executable, "-c", "import test_traits; print(*test_traits.digests())"]
    printed = subprocess.check_output(command, cwd=Path(__file__).parent, text=True)
    assert printed.split() == found
