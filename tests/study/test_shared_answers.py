"""A study and its copies trace its model again only if that could show something else."""

import pickle
from dataclasses import replace
from typing import Literal

import numpy as np
import pytest

import adnn
from adnn.api.config import make_study
from adnn.study.checks import first_values


def traits(study):
    (design,) = study.designs
    return design.traits(first_values(study, design))


def test_only_copies_with_the_same_model_and_inputs_share_what_tracing_has_shown():
    study = make_study(stored="adachi")
    known = traits(study)
    assert traits(replace(study, steps=7, exponents=2)) is known
    assert traits(replace(study, seed=1)) is not known


def test_a_sweep_traces_its_model_only_to_check_it(monkeypatch):
    calls = []

    class Counted(adnn.Model):
        state = ("u",)
        a: float = 0.5

        def step(self, net, u):
            calls.append(u)
            return self.a * u + 1

    monkeypatch.setattr("adnn.study.batches._batch_size", lambda *_: 2)
    runs = adnn.sweep(Counted, neurons=1, initial={"u": 1}, a=[0.2, 0.3, 0.4, 0.5])
    assert runs.lyapunov.values.ravel() == pytest.approx(np.log(runs.a.values))
    assert len(calls) == 2


def test_each_form_and_each_rule_has_its_own_equations():
    class ByName(adnn.Model):
        state = ("u",)
        share: Literal["half", "third"] = "half"

        def output(self, u):
            return u

        def step(self, net, x, u):
            factor = {"half": 2, "third": 3}[self.share] * (5 if self.weights == "unipolar" else 1)
            return u / factor + 1

    axes = {"share": ["half", "third"], "weights": ["hebbian", "unipolar"]}
    runs = adnn.sweep("adachi", variant=ByName, stimuli=["rest"], **axes)
    exponents = runs.lyapunov.squeeze().transpose("share", "weights").values
    assert exponents == pytest.approx(-np.log([[2, 10], [3, 15]]))


def test_a_design_is_pickled_without_its_equations():
    study = make_study(stored="adachi")
    (design,) = study.designs
    values = first_values(study, design)
    assert design.traced_equations(values) is not None
    assert pickle.loads(pickle.dumps(design)).traced_equations(values) is None
