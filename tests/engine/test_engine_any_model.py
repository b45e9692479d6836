"""Periods, exponents and attractors of maps that are badly scaled, driven or slow."""

from dataclasses import replace

import numpy as np
import pytest

import adnn
from adnn.engine.orbit import advance, two_orbit_growth
from adnn.measures.built_in.attractor import number_attractors
from adnn.measures.regimes import Regime

from support.engine_runs import measured, runs_of

SCALES = [1, 1e-12, 1e-40, 1e12]


def scaled_logistic(self, net, u, v):
    return 0.5 * u + 1, self.r * v * (1 - v / self.scale)


def beside_a_constant(r, step=scaled_logistic, **reals):
    return runs_of(step, [[0, 0.4 * s] for s in SCALES], r=r, scale=SCALES, **reals)


@pytest.mark.parametrize("shortcuts", [True, False])
@pytest.mark.parametrize(
    ("r", "period", "exponent"), [(3.9, 0, 0.496), (3.5, 4, -0.6931), (3.83, 3, -0.3697)]
)
def test_each_variable_recurs_by_its_own_size(r, period, exponent, shortcuts):
    found = measured(beside_a_constant(r), shortcuts=shortcuts)
    assert (found["period"] == period).all()
    assert found["exponent"] == pytest.approx(exponent, abs=0.002 if period else 0.03)


@pytest.mark.parametrize("k", [0, 0.5, -0.97, 0.99, -0.997, 0.999, 0.9999])
def test_a_variable_that_shrinks_toward_zero_recurs(k):
    def step(self, net, u, v):
        return self.r * u * (1 - u), self.k * v

    found = measured(runs_of(step, [0.4, 1], r=[2.5, 3.5, 3.9, 0], k=k))
    assert found["period"].tolist() == [1, 4, 0, 1]


def spiral(self, net, u, v):
    factor = self.gain - self.cubic * (u * u + v * v)
    cos, sin = factor * np.cos(self.angle), factor * np.sin(self.angle)
    return cos * u - sin * v, sin * u + cos * v


def test_a_spiral_that_shrinks_toward_a_circle_has_no_period():
    found = measured(runs_of(spiral, [1, 0], gain=[0.998, 1.0002], cubic=[0, 0.01], angle=1.0), 500)
    assert found["period"].tolist() == [1, 0]


def test_rounding_in_a_variable_that_has_died_away_is_no_cycle():
    def with_difference(self, net, u, v):
        following = self.r * u * (1 - u)
        return following, following - u

    runs = runs_of(with_difference, [0.4, 0], r=np.linspace(2.1, 2.95, 60))
    assert advance(runs, 1, transient=5000).end[:, 1].any()  # Some last digits do alternate.
    for shortcuts in (True, False):
        assert (measured(runs, shortcuts=shortcuts)["period"] == 1).all()


def test_a_small_variable_that_still_alternates_doubles_no_period():
    def step(self, net, u, v):
        return 1 + self.k * (u - 1), u - 1 + 2e-4

    assert (measured(runs_of(step, [2, 0], k=np.linspace(-0.99, -0.8, 40)))["period"] == 1).all()


def test_an_exact_rotation_has_its_period():
    q = np.arange(1, 201)
    found = measured(runs_of(spiral, [1, 0], gain=1, cubic=0, angle=2 * np.pi / q))
    assert (found["period"] == q).all() and (found["regime"] == Regime.PERIODIC).all()


def test_a_cycle_through_zero_has_its_least_period():
    def through_zero(self, net, u, v):  # Both variables pass zero together, but for rounding.
        u, v = spiral(self, net, u + 1, v)
        return u - 1, v

    q = np.array([4, 5, 8, 10, 25, 40, 100, 1000])
    found = measured(runs_of(through_zero, [0, 0], gain=1, cubic=0, angle=2 * np.pi / q))
    assert (found["period"] == q).all()


@pytest.mark.parametrize(("transient", "steps"), [(5000, 2000), (0, 2000), (1000, 200)])
def test_exponential_growth_is_divergence_and_drift_is_not(transient, steps):
    def step(self, net, u, v):
        return self.k * u + self.drive, 0.5 * v + 1

    k, drive = [1.05, -1.05, 1.01, 1.05, 1, 0.9999], [1, 1, 1, 1e-12, 1, 1]
    regime = measured(runs_of(step, [0, 0], k=k, drive=drive), transient, steps)["regime"]
    assert (regime == Regime.DIVERGED).tolist() == [True] * 4 + [False] * 2
    growing = runs_of(spiral, [1, 0], gain=1.02, cubic=0, angle=1.0)
    assert measured(growing, transient, steps)["regime"] == Regime.DIVERGED


def test_bursts_and_a_late_drift_are_not_divergence():
    def on_off(self, net, u, v):
        return 3.99 * u * (1 - u), self.gain * u * v / (1 + v * v)

    def late_drift(self, net, u):
        return u + (net.time > self.begin)

    bursts = runs_of(on_off, [0.3, 1e-6], gain=np.linspace(2.5, 4, 200))
    drifts = runs_of(late_drift, [1e-3], begin=np.linspace(3000, 6500, 15))
    for runs in (bursts, drifts):
        assert not (measured(runs)["regime"] == Regime.DIVERGED).any()


def test_a_run_that_rests_on_an_unstable_cycle_has_its_period():
    def skew(self, net, u, v):  # v = 0 is invariant, and repels.
        return self.r * u * (1 - u), 1.5 * v

    r = np.array([2.5, 2.7, 2.9, 2.996, 3.2, 3.5, 3.83, 3.9])
    found = measured(runs_of(skew, [0.4, 0], r=r))
    assert found["period"].tolist() == [1, 1, 1, 1, 2, 4, 3, 0]
    assert found["regime"].tolist() == [Regime.UNSTABLE] * 7 + [Regime.CHAOTIC]


def test_a_drive_of_strength_zero_hides_no_period():
    def plain(self, net, u):
        return self.r * u * (1 - u)

    def driven(self, net, u):
        return plain(self, net, u) + self.zero * (np.sin(net.time) + net.noise())

    r, measures = np.linspace(2.6, 4, 141), ["attractor", "transient_length"]
    for transient in (5000, 0):
        expected = measured(runs_of(plain, [0.4], r=r), transient, optional=measures)
        found = measured(runs_of(driven, [0.4], r=r, zero=0), transient, optional=measures)
        assert (found["period"] == expected["period"]).all() and found["period"].max() >= 8
        np.testing.assert_array_equal(found["transient_length"], expected["transient_length"])
        assert (found["stepped"] == transient + 2000).all()
    assert not measured(runs_of(driven, [0.4], r=r, zero=1e-6))["period"].any()


def test_a_driven_state_has_a_period_only_if_it_repeats_to_the_end():
    def pulsed(self, net, u):
        return 0.3 * u + 1 + (np.cos(2 * np.pi * net.time / self.every) > 1 - 1e-9)

    def switched(self, net, u):
        return 0.3 * u + 1 + (net.time > self.on) * (net.time < self.off) * np.sin(net.time)

    every = [2, 7, 500, 999, 1600]
    assert measured(runs_of(pulsed, [0], every=every))["period"].tolist() == [2, 7, 500, 999, 0]
    found = measured(runs_of(switched, [0], on=[6990, 0, 7001, 0], off=[8000, 6500, 8000, 8000]))
    assert found["period"].tolist() == [0, 1, 1, 0]


def test_transient_length_without_an_output_is_that_of_the_state():
    runs = runs_of(lambda self, net, u: self.r * u * (1 - u), [0.4], r=[2.8, 3.5, 3.83])
    found, orbits = measured(runs, optional=["transient_length"]), advance(runs, 7000).states
    for orbit, period, length in zip(
        orbits["u"][..., 0], *map(found.get, ("period", "transient_length")), strict=True
    ):
        unlike = abs(orbit[period:] - orbit[:-period]) > 1e-5 * orbit[5000:].max()
        assert length == pytest.approx(np.flatnonzero(unlike)[-1] + 2, abs=int(period))


def attractors_of(runs, transient=5000):
    found = measured(runs, transient, optional=["attractor"])
    period, signature, error = (
        found[name][None] for name in ("period", "attractor_signature", "attractor_error")
    )
    return number_attractors(0 * period, period, signature, error=error)[0].tolist()


def test_runs_that_are_still_converging_invent_no_attractors():
    starts = [[0.1], [0.5], [1.2], [1.5], [1.9]]
    slow = runs_of(lambda self, net, u: 1 + 0.9999 * (u - 1), starts)
    assert attractors_of(slow, 120_000) == [0] * 5
    for k in (0.5, -0.97, 0.999):
        assert attractors_of(runs_of(lambda self, net, u: self.k * u, starts, k=k)) == [0] * 5
    damped = runs_of(
        lambda self, net, u, v: (u + 0.1 * v, 0.9 * v + 0.1 * (0.7 - u)), [[s, 0] for s in range(5)]
    )
    assert attractors_of(damped) == [0] * 5


@pytest.mark.parametrize("scale", SCALES)
def test_attractors_of_any_size_are_told_apart(scale):
    def bistable(self, net, u, v):
        return 0.5 * u + self.level, self.scale * np.tanh(2 * v / self.scale)

    starts = [[u, v * scale] for u, v in zip([0, 1, 2, 3], [0.1, -0.5, 2, -3], strict=True)]
    for level in (0, 1):
        assert attractors_of(runs_of(bistable, starts, scale=scale, level=level)) == [0, 1, 0, 1]


@pytest.mark.parametrize("scale", [1e-9, 1e-30, 1, 1e12])
def test_the_two_orbit_method_holds_at_any_size(scale):
    def exponent(runs):
        return two_orbit_growth(runs, 500, np.array([1000]), 1e-8)[0] / 1000

    def cubic(self, net, u):
        return 0.9 * u - 50 * self.scale * np.tanh(u / self.scale - 1) ** 3 + 0.1 * self.scale

    runs = runs_of(cubic, [1.01 * scale], scale=scale)
    assert exponent(runs) == pytest.approx(np.log(0.9), abs=1e-5)
    runs = runs_of(scaled_logistic, [0, 0.4 * scale], r=3.9, scale=scale)
    assert exponent(runs) == pytest.approx(measured(runs, 500, 1000)["exponent"][0], abs=1e-3)
    runs = runs_of(
        lambda self, net, u: 0.9 * (u + self.scale) - 0.9 * self.scale, [scale], scale=scale
    )
    assert exponent(runs) == pytest.approx(np.log(0.9), abs=1e-3)


def test_no_finite_exponent_takes_the_rank_of_an_unresolved_one():
    def step(self, net, u, v):
        # The mean of v shrinks by 1e-14 in every other step, and a difference by `within`.
        rate = np.where(np.cos(np.pi * net.time) > 0, 1e-14, 0.25)
        return 0.9 * u.mean() + 0.5 * (u - u.mean()), rate * v.mean() + self.within * (v - v.mean())

    runs = runs_of(step, np.zeros((1, 2, 2)), within=[1e-3, 1e-12])
    unresolved = np.log(1e-14 * 0.25) / 2  # -16.8
    found = measured(runs, 200, 200, exponents=4)["spectrum"]
    assert found[0] == pytest.approx([*np.log([0.9, 0.5, 1e-3]), -np.inf])
    assert np.log(1e-12) < unresolved and found[1] == pytest.approx(
        [*np.log([0.9, 0.5]), -np.inf, -np.inf]
    )
    # Without classes, the vectors themselves must not close ranks.
    apart = replace(runs, start=np.arange(4.0)[None])
    for spectrum, within in zip(
        measured(apart, 200, 200, 4)["spectrum"], (1e-3, 1e-12), strict=True
    ):
        true = -np.sort(-np.array([*np.log([0.9, 0.5, within]), unresolved]))
        assert spectrum[np.isfinite(spectrum)] == pytest.approx(
            true[np.isfinite(spectrum)], abs=0.1
        )


def test_a_direction_that_vanishes_at_every_step_leaves_the_others_their_ranks():
    def step(self, net, u, v):
        return 0.9 * u.mean() + 1e-4 * (u - u.mean()), 0.3 * u.mean() + 0 * v

    found = measured(runs_of(step, np.zeros((1, 2, 3))), 200, 200, exponents=6)["spectrum"]
    assert found[0] == pytest.approx([*np.log([0.9, 1e-4, 1e-4]), *[-np.inf] * 3])


@pytest.mark.parametrize("neurons", [1, 3])
@pytest.mark.parametrize("transient", [0, 20, 5000])
def test_a_derivative_that_does_not_exist_on_the_cycle_is_no_collapse(neurons, transient):
    runs = runs_of(lambda self, net, u, v: (np.sqrt(u), 0.5 * v), np.zeros((1, 2, neurons)))
    for exponents in (1, 2):
        found = measured(runs, transient, exponents=exponents)
        assert np.isnan(found["exponent"]) and found["regime"] != Regime.DIVERGED


def test_subclasses_of_the_adnn_get_its_labels():
    class Driven(adnn.models.AdNN):
        amplitude: float = 0
        escaped = None

        def step(self, net, x, eta, xi):
            eta, xi = super().step(net, x, eta, xi)
            return eta, xi + self.amplitude * np.sin(net.time)

    keys = {"stored": "table1", "k_r": [0.6, 0.9, 1.02, 1.1], "noise": 0.1}
    plain, driven = (adnn.sweep(variant=variant, **keys) for variant in ("adnn", Driven))
    assert {*plain.regime.values.flat} >= {Regime.PERIODIC, Regime.DIVERGED}
    for name in ("period", "ideal"):
        np.testing.assert_array_equal(driven[name], plain[name], name)
    # A model that reads the time is not run on, so an unclear run without a period stays undecided.
    stays_unclear = (driven.regime == Regime.UNDECIDED) & (driven.period == 0)
    assert stays_unclear.sum() <= 2 and ((driven.regime == plain.regime) | stays_unclear).all()


def test_results_depend_neither_on_the_units_nor_on_the_shortcuts():
    def henon(self, net, u, v):  # Powers of two scale an orbit without changing its digits.
        x, y = u / self.one, v / self.other
        return (1 - self.a * x * x + y) * self.one, self.b * x * self.other

    rng = np.random.default_rng(0)
    reals = {"a": rng.uniform(0, 1.6, 600), "b": rng.uniform(-0.5, 0.5, 600)}
    plain = measured(runs_of(henon, [0.1, 0.1], one=1, other=1, **reals), shortcuts=False)
    one, other = 2.0 ** rng.integers(-100, 100, (2, 600))
    found = measured(runs_of(henon, 0.1 * np.c_[one, other], one=one, other=other, **reals))
    assert len({*plain["period"]}) > 6 and len({*plain["regime"]}) > 2
    np.testing.assert_array_equal(found["period"], plain["period"])
    np.testing.assert_allclose(found["exponent"], plain["exponent"], atol=0.05)
