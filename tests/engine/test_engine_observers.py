"""The engine without patterns: its driver, observables and the transverse exponent."""

from dataclasses import replace

import numpy as np
import pytest

import adnn
from adnn.base import streams
from adnn.engine import orbit
from adnn.engine.orbit import advance, stretches
from adnn.engine.runs import statistics_of

from support.engine_runs import measured, runs_of


def henon(self, net, u, v):
    return 1 - self.a * u**2 + v, 0.3 * u


def observed(self, net, u, v):
    return {"far": 1e9 + u.mean(), "height": v.mean()}


def test_stretches_cover_the_orbit_whatever_their_size(monkeypatch):
    runs = runs_of(henon, [0.1, 0.1], observed, a=np.linspace(0.2, 1.4, 19))
    options = {"transient": 3, "tangent": True, "observe": ["height"]}
    whole = advance(runs, 30, **options)
    state, a = np.full((2, 19), 0.1), runs.reals["a"]
    for time in range(-3, 30):
        state = np.array([1 - a * state[0] ** 2 + state[1], 0.3 * state[0]])
        assert time < 0 or np.array(
            [whole.states[name][:, time, 0] for name in "uv"]
        ) == pytest.approx(state, abs=1e-8)
    assert (whole.observed["height"] == whole.states["v"][..., 0]).all()
    for most in (100, 1100):
        monkeypatch.setattr(orbit, "_VALUES_AT_ONCE", most)
        pieces = list(stretches(runs, 30, **options))
        assert len(pieces) > 1 and max(2 * piece.states["u"].size for piece in pieces) <= most
        np.testing.assert_equal(advance(runs, 30, **options)[2:], whole[2:])
    first = advance(runs, 10, transient=3)
    rest = advance(runs.continued(first.end, 13), 20)
    for name in "uv":
        assert (rest.states[name] == whole.states[name][:, 10:]).all()


@pytest.mark.parametrize(("transient", "steps"), [(5000, 2003), (0, 1500), (700, 3)])
def test_observables_survive_skipped_laps(transient, steps):
    runs = runs_of(henon, [0.1, 0.1], observed, a=[0.2, 0.5, 1.0, 1.4, 3])
    found = measured(runs, transient, steps)
    assert (found["stepped"][[0, 2]] < transient + steps).all()
    series = advance(runs.take(slice(4)), steps, transient=transient, observe=["far", "height"])
    for name, values in series.observed.items():
        about = values - values[:, :1]
        expected = values.mean(axis=1), about.std(axis=1), values.min(axis=1), values.max(axis=1)
        for statistic, value in zip(statistics_of(name), expected, strict=True):
            assert found[statistic][:4] == pytest.approx(value, rel=1e-12, abs=1e-10), statistic
            assert np.isnan(found[statistic][4])


def test_an_observable_that_reads_time_stops_the_skipping():
    clock = lambda self, net, u, v: {"late": net.time > 6000}  # noqa: E731
    found = measured(runs_of(henon, [0.1, 0.1], clock, a=0.5))
    assert (found["late"], found["late_std"], found["period"]) == (0.5, 0.5, 2)


def test_observables_that_jump_or_magnify_survive_skipped_laps():
    def settling(self, net, u, v):
        return 0.9 * u + 0.1, self.k * v

    def jumps(self, net, u, v):
        return {"inside": ((u > 0.5) & (u < self.top)).mean(), "level": np.floor(u * self.top)[0]}

    def depth(self, net, u, v):
        return {"depth": np.log(v).mean()}

    # With top = 1 the orbit converges on both jumps, and with -0.97 it crosses one at each step.
    crossing = lambda self, net, u, v: (self.k * (u - 1) + 1, v)  # noqa: E731
    for step, observe, reals, skips in [
        (settling, jumps, {"k": 0, "top": 1.7}, True),
        (crossing, jumps, {"k": [0.5, 0.97, -0.97], "top": 1}, False),
        (settling, depth, {"k": 0.7}, False),
    ]:
        runs = runs_of(step, [0, 1], observe, **reals)
        early, full = (measured(runs, 1000, 800, shortcuts=s) for s in (True, False))
        assert not skips or early["stepped"] < 400
        for name in early.keys() - {"stepped"}:
            assert early[name] == pytest.approx(full[name], abs=1e-9), name


def kaneko(self, net, u):
    mapped = 1 - self.a * u**2
    return (1 - self.coupling) * mapped + self.coupling * mapped.mean()


def test_transverse_is_the_synchronous_exponent_plus_the_log_of_what_coupling_leaves():
    a, coupling = np.array([1.9, 1.9, 1.3, 0.5]), np.array([0.1, 0.6, 0.2, 0.3])
    runs = runs_of(kaneko, np.full((1, 1, 6), 0.3), a=a, coupling=coupling)
    u = advance(runs, 2000, transient=4999).states["u"][..., 0]
    expected = np.log(abs(2 * a[:, None] * u)).mean(axis=1) + np.log(1 - coupling)
    assert measured(runs, optional=["transverse"])["transverse"] == pytest.approx(expected)
    unlike = replace(runs, start=np.linspace(0.1, 0.6, 6).reshape(1, 6))
    assert np.isnan(measured(unlike, optional=["transverse"])["transverse"]).all()


def test_setup_draws_by_seed_and_trial_unless_planning_saw_no_draw():
    runs = runs_of(lambda self, net, u: 0 * u + self.drawn, np.zeros((2, 1, 3)))
    type(runs.model).setup = lambda self, net: {"drawn": net.rng.normal(size=net.neurons)}
    expected = [streams.generator(0, "setup", trial).normal(size=3) for trial in (0, 1)]
    assert (advance(runs, 1).end == expected).all()
    with pytest.raises(adnn.InputError, match=r"read net\.rng in every call"):
        advance(replace(runs, setup_draws=False), 1)
