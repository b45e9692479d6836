"""Declaring a model: its parameters, its digest and source, and what is refused."""

import json
import linecache
import subprocess
import sys
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import pytest
from pydantic import Field

import adnn
from adnn.api.config import make_study
from adnn.models.variants import BUILT_IN, load_variant, load_variants

from support import CLONE

EXAMPLE = (CLONE / "examples/control/models.py").read_text()
STORED = np.random.default_rng(0).integers(0, 2, (3, 16), np.uint8)


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def from_text(text, name="Controlled"):
        Path("models.py").write_bytes(text if isinstance(text, bytes) else text.encode())
        variant = load_variant(f"models.py:{name}")
        make_study(stored=STORED, variant=variant)
        return variant

    return from_text


def edited(old, new, text=EXAMPLE):
    assert old in text
    return text.replace(old, new)


class Declared(adnn.models.AdNN):
    k_r = 0.5
    fraction: float = adnn.parameter(lambda neurons, patterns: patterns / neurons, ge=0, lt=1)
    width: Annotated[float, Field(gt=0)] = 1
    count: int = Field(2, le=5)
    mode: Literal["on", "off"] = "on"
    epsilon: float = 0.1
    constant = 3


def test_parameters_follow_from_the_annotations():
    variant = load_variant(Declared)
    defaults = variant.defaults(16, 4)
    assert variant.name == variant.label == "Declared" and "constant" not in defaults
    names = ("k_r", "k_f", "fraction", "width", "count", "mode")
    assert [defaults[name] for name in names] == [0.5, 0.2, 0.25, 1, 2, "on"]
    assert type(defaults["width"]) is float and type(defaults["count"]) is int
    assert Declared().alpha == Declared.alpha == 10
    assert variant.parameters["epsilon"].symbol == "ε"


@pytest.mark.parametrize(
    ("axes", "message"),
    [
        ({"fraction": [0.5, 1]}, "fraction: 1 is out of range; it must be at least 0 and below 1"),
        ({"width": 0}, "width: 0 is out of range; it must be above 0"),
        ({"count": 6}, "count: 6 is out of range"),
        ({"count": 1.5}, "count: should be a whole number"),
        ({"mode": "of"}, "mode: unknown name 'of'; did you mean 'off'"),
        ({"epsilon": 0}, "epsilon: 0 is out of range"),
        ({"a": "two"}, "a: should be a finite number, not 'two'"),
        ({"a": np.nan}, "a: should be a finite number"),
    ],
)
def test_values_are_held_to_the_declaration(axes, message):
    with pytest.raises(adnn.InputError, match=message):
        make_study(stored=STORED, variant=Declared, **axes)


def test_built_in_classes_are_their_variants():
    assert [load_variant(cls).name for cls in BUILT_IN.values()] == list(BUILT_IN)
    assert load_variant("m-adnn").defaults(64, 2)["global_neuron"] == 63
    for name in ("gated-adnn", "higher-order-adnn"):
        assert not {"gain", "cue_input"} & load_variant(name).parameters.keys()


def test_a_subclass_with_other_equations_loses_the_proof_of_escape():
    class Leaky(adnn.models.AdNN):
        def drive(self, net):
            return np.sin(net.time)

    assert Declared.escaped is adnn.models.AdNN.escaped
    assert Leaky.escaped is None and Leaky.energy is adnn.models.AdNN.energy


@pytest.mark.parametrize(
    ("old", "new", "line", "message"),
    [
        ("control = self", "if x > 0.5: pass\n        control = self", 21, "np.where"),
        ("- x)", "- __import__('numpy').arcsinh(x))", 21, "arcsinh is not supported"),
        ("            self.k_f * eta + net.weights @ x + control,\n", "", 22, "must return 2"),
        ("self.k_c *", "self.k_cc *", 21, "did you mean 'k_c'"),
        ("net.cue", "net.cues", 24, "did you mean 'cue'"),
        ("lag: int = 2", "lag: int = 5000", 21, "1000"),
        ("lag: int = 2", "lag: int = 2.5", 15, "whole number"),
        ("lag: int = 2", "lag: int", 15, "no default"),
        ("lag: int = 2", "lag: bool = True", 15, "float, int, or a Literal"),
        ("lag: int = 2", "lag: int = lambda n: n", 15, r"takes \(neurons, patterns\)"),
        ("gain: float", "noise: float", 12, "'noise' is reserved for a key of this study; rename"),
        ("gain: float", "period: float = 1; gain: float", 12, "reserved for a variable"),
        ("gain: float", "threshold: float", 12, "with no annotation"),
        ("gain: float", "gain: float | int", 12, "float, int, or a Literal"),
        ("gain: float = 6", "treshold = 0.2", 12, "did you mean 'threshold'"),
        ("gain: float = 6", "def escape(self, net, x, eta, xi): pass", 12, "mean 'escaped'"),
        ("gain: float = 6", "start = 'randon'", 12, "did you mean 'random'"),
        ("gain: float = 6", "weights = 'hebian'", 12, "did you mean 'hebbian'"),
        ("gain: float = 6", "def __init__(self): pass", 12, "setup"),
        ('("eta", "xi")', '("eta")', 7, "tuple"),
        ('("eta", "xi")', '("eta", "x")', 7, "'x' is reserved"),
        ('("eta", "xi")', '("eta", "a")', 7, "used twice"),
        ("net, x, eta, xi", "net, eta, xi", 20, r"write def step\(self, net, x, eta, xi\)"),
        ("net, x, eta, xi", "net, x, xi, eta", 20, "another order"),
        ("def output(", "def outpt(", 20, "or add def output"),
        ("xi):\n        control", "xi)\n        control", 20, "syntax error"),
        ("import adnn", "import adnn, nonsense", 1, "No module named 'nonsense'"),
        ("import adnn", "raise SystemExit", 1, "SystemExit"),
    ],
)
def test_a_bad_model_is_refused_with_its_line(load, old, new, line, message):
    with pytest.raises(adnn.InputError, match=f"^models.py:{line}: .*{message}") as refusal:
        load(edited(old, new))
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("model.py:Controlled", "did you mean 'models.py'"),
        ("models.py:Controled", "did you mean 'Controlled'"),
        ("models.py", "models.py:Mine"),
        ("models.py:adnn", "is no model"),
        ("gated", "did you mean 'gated-adnn'"),
        (Declared(), "not an instance"),
        (3, "no model"),
    ],
)
def test_a_bad_reference_is_refused(load, given, message):
    load(EXAMPLE)
    with pytest.raises(adnn.InputError, match=message):
        load_variant(given)


def test_variants_of_one_study_must_fit_together(load):
    load(EXAMPLE)
    Path("other.py").write_text(edited("gain: float", "cue_input: float"))
    with pytest.raises(adnn.InputError, match=r"other.py:4: two variants are named 'Controlled'"):
        load_variants(["models.py:Controlled", "other.py:Controlled"])
    with pytest.raises(adnn.InputError, match=r"other.py:12: 'cue_input' is a name in adnn"):
        load_variants(["other.py:Controlled", "adnn"])


@pytest.mark.parametrize(
    "saved",
    [
        edited('"""The AdNN with delayed feedback."""', "# Über\n    label = 'mine'"),
        edited("xi):\n", 'xi):\n        """Documented."""\n\n        # Commented.\n'),
        "from __future__ import annotations\n" + EXAMPLE,
        EXAMPLE + "\n\nclass Other(Controlled):\n    a = 3\n\n\nUNUSED = 1\n",
        EXAMPLE.replace("\n", "\r\n").encode("utf-8-sig"),
        ("# coding: latin-1\n# Über\n" + EXAMPLE).replace("    ", "\t").encode("latin-1"),
    ],
)
def test_what_changes_no_equation_changes_no_digest(load, saved):
    plain, variant = load(EXAMPLE), load(saved)
    assert variant.digest == plain.digest and variant.parameters == plain.parameters


def test_a_job_runs_the_text_that_was_planned_and_loads_nothing_heavy(load):
    variant = load(EXAMPLE)
    Path("models.py").write_text("half an edit (")
    program = (
        "import json, sys; from adnn.models.variants import *; import adnn.study.wiring;"
        "print(Variant.from_json(json.load(sys.stdin)).digest, load_variant('gated-adnn').digest,"
        "*{'numba', 'llvmlite', 'xarray'} & set(sys.modules))"
    )
    said = subprocess.check_output(
        [sys.executable, "-c", program], input=json.dumps(variant.to_json()), text=True
    )
    assert said.split() == [variant.digest, load_variant("gated-adnn").digest]


def test_a_class_from_a_notebook_has_its_source_and_the_files_digest(load, monkeypatch):
    cell, scope = "<cell 3>", {"__name__": "__main__"}
    exec(compile(EXAMPLE, cell, "exec"), scope)
    assert "kept no source" in load_variant(scope["Controlled"]).source
    monkeypatch.setitem(linecache.cache, cell, (0, None, EXAMPLE.splitlines(True), cell))
    variant = load_variant(scope["Controlled"])
    assert variant.source == EXAMPLE and variant.digest == load(EXAMPLE).digest
