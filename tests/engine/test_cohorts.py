"""Lanes are handled together, and steps are cut into calls. Neither changes a result."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import adnn
from adnn.engine import window, workspace
from adnn.engine.returns import find_returns
from adnn.measures.labels import limit_cycles
from adnn.measures.regimes import Regime

from support.flows import Rossler


class Leaky(adnn.Model):
    """Hénon's map with a slow variable, by which some runs escape while all else goes on."""

    state = ("x", "y", "z")
    initial = {"x": 0.1, "y": 0.1, "z": 0}
    a: float = 1.4
    drift: float = 0

    def step(self, net, x, y, z):
        return 1 - self.a * x * x + y, 0.3 * x, np.where(self.drift > 0, z + self.drift, z / 2)

    def escaped(self, net, x, y, z):
        return z > 1

    def observe(self, net, x, y, z):
        return {"sum": (x + y).sum()}


def assert_same(one, other):
    xr.testing.assert_equal(one.drop_attrs(), other.drop_attrs())


@pytest.mark.parametrize(("exponents", "transient"), [(1, 2000), (3, 2000), (1, 0)])
def test_a_run_in_a_cohort_has_the_results_that_it_has_alone(exponents, transient, monkeypatch):
    rng = np.random.default_rng(0)
    drift = rng.choice([0, 0, 0, 4e-4, 9e-4], 90)
    points = pd.DataFrame({"a": rng.uniform(0.9, 1.45, 90), "drift": drift})
    keys = {"points": points, "exponents": exponents, "transient": transient, "steps": 1500}
    together = adnn.sweep(Leaky, threads=1, **keys)
    assert {Regime.PERIODIC, Regime.CHAOTIC, Regime.DIVERGED} <= set(together.regime.values.flat)

    work_through = window.Window._work_through

    def run_by_run(self, queue, exponents):
        for run in np.split(queue, len(queue)):
            work_through(self, run, exponents)

    monkeypatch.setattr(window.Window, "_work_through", run_by_run)
    assert_same(adnn.sweep(Leaky, threads=1, **keys), together)


def test_a_flow_is_checked_alike_in_one_call_and_in_many(monkeypatch):
    keys = {"c": np.linspace(2.5, 6, 40), "duration": 200, "threads": 1}
    in_one = adnn.sweep(Rossler, **keys)
    assert {1, 2} <= set(in_one.period.values.flat) and (in_one.step_error > 0).all()
    monkeypatch.setattr(workspace, "_WORK_PER_CALL", 1e5)
    assert_same(adnn.sweep(Rossler, **keys), in_one)


def test_the_returns_of_a_chaotic_run_do_not_depend_on_a_cycle_beside_it(monkeypatch):
    made = []

    def noting(*arguments):
        found = find_returns(*arguments)
        made.append(found.made)
        return found

    monkeypatch.setattr(limit_cycles, "find_returns", noting)
    chaotic = np.linspace(5.5, 5.9, 300)
    with_cycles = np.c_[chaotic, chaotic - 3].ravel()
    adnn.sweep(Rossler, c=with_cycles, duration=200, threads=1)
    beside_cycles = made[0][::2]
    assert beside_cycles.any() and not beside_cycles.all()
    for index in np.flatnonzero(beside_cycles == 1)[:20]:
        made.clear()
        adnn.sweep(Rossler, c=chaotic[index], duration=200)
        assert made[0] == 1
