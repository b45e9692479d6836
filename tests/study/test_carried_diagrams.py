"""The nudge of a carried state: what it must wake, and what it must leave alone."""

from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import adnn
from adnn.study.protocols import carrying

from support import logistic
from support.folder import Folder
from support.logistic import Logistic

RATES = [0.5, 0.8, 1.5, 2.5, 3.2]


def diagram(variant, along, carry="up", **keys):
    """The observed quantity, without the dimensions that have one value."""
    keys = {"transient": 2000, "steps": 8, "variant": variant} | keys
    (found,) = adnn.bifurcation(along=along, carry=carry, **keys).values()
    return found.squeeze(drop=True)


def test_the_logistic_map_comes_back_to_life():
    x = diagram(Logistic, "r", "both", r=RATES)
    cycle = (4.2 + np.array([-1, 1]) * np.sqrt(0.2 * 4.2)) / 6.4
    for ends, on_cycle in zip((x.min("time"), x.max("time")), cycle, strict=True):
        np.testing.assert_allclose(ends, [[0, 0, 1 / 3, 0.6, on_cycle]] * 2, atol=1e-9)


class Ricker(adnn.Model):
    state = ("x",)
    initial = {"x": 1}
    c: float = 0

    def step(self, net, x):
        return x * np.exp(-self.c - x)


def test_a_chain_downward_wakes_too_though_it_starts_on_a_whole_number():
    x = diagram(Ricker, "c", "down", c=[-1.5, -1, 1, 2])
    np.testing.assert_allclose(x.isel(time=-1), [1.5, 1, 0, 0], atol=1e-9)


class RandomNetwork(adnn.Model):
    state = ("h",)
    initial = {"h": {"normal": [0, 1]}}
    g: float = 1.5

    def connect(self, net):
        return net.rng.normal(size=(net.neurons, net.neurons)) / np.sqrt(net.neurons)

    def step(self, net, h):
        return (self.g * (net.weights @ np.tanh(h)),)

    def observe(self, net, h):
        return {"activity": (np.tanh(h) ** 2).mean()}


def test_a_random_network_is_as_active_on_the_way_up_as_afresh():
    keys = {"g": [0.5, 2.5, 3], "neurons": 50, "observe": "activity", "steps": 200}
    up, afresh = (diagram(RandomNetwork, "g", way, **keys).mean("time") for way in ("up", "none"))
    assert afresh[-1] > 0.5
    np.testing.assert_allclose(up, afresh, atol=0.05)


def test_a_map_with_a_delay_or_a_jump_wakes():
    class Delayed(Logistic):
        def step(self, net, x):
            return self.r * x * (1 - net.delayed(x, 1))

    class Tent(Logistic):
        def step(self, net, x):
            return self.r * np.where(x < 0.5, x, 1 - x)

    np.testing.assert_allclose(diagram(Delayed, "r", r=[0.5, 1.5]).sel(r=1.5), 1 / 3)
    tent = diagram(Tent, "r", r=[0, 0.5, 1.5]).sel(r=1.5)
    assert ((tent >= 0.375) & (tent <= 0.75)).all()


def test_a_start_that_gives_only_the_output_wakes():
    class Recall(adnn.Model):
        state = ("y",)
        g: float = 1

        def output(self, y):
            return np.tanh(y)

        def step(self, net, x, y):
            return self.g * x

    keys = {"stored": [[1, 0]], "start": "p1", "stimuli": ["rest"], "neuron": 0}
    y = diagram(Recall, "g", g=[0.5, 2], **keys).sel(g=2)
    np.testing.assert_allclose(y, 1.915, atol=1e-3)


class Allee(adnn.Model):
    """Extinction is stable up to a = 1, and a living population from a = 0.5 on."""

    state = ("x",)
    initial = {"x": 1}
    a: float = 1

    def step(self, net, x):
        return self.a * x * (1 + 3 * x) / (1 + x**3)


def test_a_dead_state_that_attracts_keeps_its_branch():
    alive = diagram(Allee, "a", "both", a=[0.2, 0.6, 0.9, 1.1]).min("time") > 0.1
    assert alive.sel(direction="up").values.tolist() == [False, False, False, True]
    assert alive.sel(direction="down").values.tolist() == [False, True, True, True]


def test_a_start_that_is_dead_or_symmetric_stays_so():
    class Coupled(Logistic):
        def step(self, net, x):
            return self.r * x * (1 - x) + 0.01 * (x.mean() - x)

    assert (diagram(Logistic, "r", r=RATES, initial={"x": 0}) == 0).all()
    keys = {"r": [0.5, 3.9], "neurons": 2, "initial": {"x": 0.3}}
    first, second = (diagram(Coupled, "r", neuron=neuron, **keys) for neuron in (0, 1))
    assert first.equals(second) and first.sel(r=3.9).std() > 0.1


class Spins(adnn.Model):
    """A majority of two, which a nudge would decide where they tie."""

    state = ("s",)
    initial = {"s": {"normal": [0, 1]}}
    neurons = 9
    h: float = 0

    def step(self, net, s):
        return np.where(np.roll(s, 1) + net.delayed(s, 2) >= np.floor(self.h), 1, -1) * np.sign(-s)


class Counter(adnn.Model):
    state = ("n",)
    initial = {"n": 1}
    a: float = 3

    def step(self, net, n):
        return (np.floor(self.a) * n) % 101


@pytest.mark.parametrize(("variant", "along"), [(Spins, "h"), (Counter, "a")])
def test_whole_numbers_are_carried_exactly(variant, along, monkeypatch):
    keys = {along: [0.1, 0.2, 0.3] if variant is Spins else [2, 3, 5], "transient": 7}
    found = diagram(variant, along, "both", **keys)
    monkeypatch.setattr(carrying, "NUDGE", 0)
    xr.testing.assert_equal(found, diagram(variant, along, "both", **keys))


def test_a_count_stays_whole_beside_a_variable_that_is_nudged():
    class Both(Logistic):
        state = ("x", "n")

        def step(self, net, x, n):
            return self.r * x * (1 - x), n + 1

    assert (diagram(Both, "r", r=RATES, observe="n") % 1 == 0).all()
    np.testing.assert_allclose(diagram(Both, "r", r=RATES).sel(r=2.5), 0.6)


def test_an_angle_stays_in_its_range_and_an_unwrapped_one_keeps_its_phase():
    class Circle(Logistic):
        def step(self, net, x):
            return (x + self.r / (2 * np.pi) * np.sin(2 * np.pi * x)) % 1

    class Rotor(Logistic):
        def step(self, net, x):
            return x + 1000.25

    np.testing.assert_allclose(diagram(Circle, "r", r=[-0.9, 0.9]).sel(r=0.9), 0.5)
    turned = diagram(Rotor, "r", r=[1, 2], initial={"x": 0.1}).sel(r=2)[0]
    assert abs(turned - (0.1 + 1000.25 * (2008 + 2001))) < 2e-6


def test_a_sum_that_the_model_conserves_is_kept():
    class Epidemic(adnn.Model):
        state = ("s", "i")
        initial = {"s": 90, "i": 10}
        b: float = 1

        def step(self, net, s, i):
            flow = self.b * s * i / 100 - 0.5 * i
            return s - flow, i + flow

    keys = {"b": [0.01, 1], "transient": 3000}
    np.testing.assert_allclose(diagram(Epidemic, "b", observe="potential", **keys), 100, rtol=1e-12)
    np.testing.assert_allclose(diagram(Epidemic, "b", observe="i", **keys).sel(b=1), 50)


def test_a_chain_goes_on_afresh_after_an_overflow():
    x = diagram(Logistic, "r", "down", r=[3.9, 5], initial={"x": 0.3})
    afresh = diagram(Logistic, "r", "none", r=[3.9, 5], initial={"x": 0.3})
    assert x.sel(r=5).isnull().all() and x.equals(afresh)


@pytest.mark.slow
def test_a_config_gives_the_same_diagram(tmp_path):
    keys = {"r": RATES, "bifurcation": {"along": "r", "carry": "both"}, "transient": 2000}
    study = keys | {"variant": "models.py:Logistic", "steps": 8}
    folder = Folder(tmp_path, {"studies": {"s": study}})
    (folder / "models.py").write_text(Path(logistic.__file__).read_text())
    folder.run()
    found = folder.dataset("s", "bifurcation").x.squeeze(drop=True)
    np.testing.assert_array_equal(found, diagram(Logistic, "r", "both", r=RATES))
