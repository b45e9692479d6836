"""Models that fool a label which rests on a tolerance or on a fixed exponent per step."""

import numpy as np
import pytest

import adnn
from adnn.measures.regimes import Regime

from support.maps import (
    CircleMap,
    DelayedLogistic,
    DoubleWell,
    Henon,
    Logistic,
    Lorenz,
    Species,
    StandardMap,
    model,
)


def run(variant, **keys):
    return adnn.sweep(variant=variant, threads=1, **keys).squeeze()


def regimes(runs):
    return {Regime(flag).name.lower() for flag in np.unique(runs.regime)}


@pytest.mark.parametrize("neurons", [1, 12])
def test_a_slow_spiral_ends_on_a_fixed_point_and_not_on_a_cycle_of_one_turn(neurons):
    runs = run(DoubleWell, neurons=neurons, trials=200 // neurons, measures=["attractor"])
    assert set(np.unique(runs.period)) <= {0, 1} and regimes(runs) <= {"periodic", "stable"}
    assert (runs.period == 1).mean() > 0.9
    if neurons == 1:
        assert runs.attractor.max() == 1


@pytest.mark.parametrize("h", [0.5, 0.1])
def test_a_heteroclinic_cycle_is_neither_a_fixed_point_nor_chaos(h):
    runs = run(Species, h=h, trials=100)
    assert not runs.period.any() and "chaotic" not in regimes(runs)


def test_chaos_that_stays_near_a_long_cycle_has_no_period():
    found = run(Logistic, r=3.9778)
    assert (found.regime, found.period) == (Regime.CHAOTIC, 0)


def test_a_cycle_after_chaos_has_its_least_period_and_is_not_unstable():
    def step(self, net, a, b):
        s = adnn.sigmoid
        return -1.68067226891 - 16 * s(a) + 6 * s(b), 3 - 6 * s(a)

    found = run(model(step, a=0.1, b=0.1), transient=2000, steps=1000)
    assert found.period == 5 and found.regime in (Regime.PERIODIC, Regime.UNDECIDED)


def test_chaos_does_not_depend_on_the_unit_of_time():
    found = run(Lorenz, dt=0.005, steps=1_000_000)
    assert found.regime == Regime.CHAOTIC
    assert found.lyapunov / 0.005 == pytest.approx(0.906, abs=0.02)


def test_an_invariant_circle_is_quasiperiodic_with_the_dimension_1():
    runs = run(DelayedLogistic, r=[2.02, 2.05, 2.1, 2.13], exponents=2)
    assert regimes(runs) == {"quasiperiodic"} and (runs.dimension == 1).all()


@pytest.mark.parametrize("k", [0, 0.5, 0.9])
def test_so_is_the_circle_map_at_an_irrational_rotation(k):
    assert run(CircleMap, k=k, omega=(5**0.5 - 1) / 2).regime == Regime.QUASIPERIODIC


def test_a_rational_rotation_is_periodic_though_it_is_neutral():
    found = run(CircleMap, k=0, omega=3 / 7)
    assert (found.regime, found.period) == (Regime.PERIODIC, 7)


def test_the_circles_of_a_conservative_map_are_quasiperiodic_and_its_sea_is_chaotic():
    assert run(StandardMap, k=0.3, initial={"p": 2.4}).regime == Regime.QUASIPERIODIC
    assert run(StandardMap, k=5, initial={"p": 0.1}).regime == Regime.CHAOTIC


@pytest.mark.parametrize("r", [1.9995, 2])
def test_a_slow_spiral_is_not_quasiperiodic(r):
    assert regimes(run(DelayedLogistic, r=r)) <= {"stable", "undecided"}


@pytest.mark.parametrize(
    ("variant", "keys"),
    [
        (Logistic, {"r": [3.449354, 3.571208, 3.632183]}),
        (DelayedLogistic, {"r": [2.204615, 2.205505, 2.205657, 2.219718, 2.224824, 2.231757]}),
    ],
)
def test_nor_is_a_slow_approach_to_a_cycle(variant, keys):
    starts = {"initial": {"x": {"uniform": [0.3, 0.4]}}, "trials": 5}
    assert run(variant, **keys, **starts, transient=200_000).period.all()
    assert "quasiperiodic" not in regimes(run(variant, **keys, **starts))


def test_chaos_that_repeats_for_want_of_digits_has_no_period():
    starts = {"initial": {"x": {"uniform": [0.1, 0.9]}}, "trials": 4}
    runs = run(Logistic, r=[3.774714, 3.997587, 3.640507], **starts, transient=10**6, steps=10**6)
    assert regimes(runs) == {"chaotic"} and not runs.period.any()


@pytest.mark.slow
def test_a_circle_whose_extent_hardly_changes_in_a_long_window_is_no_fixed_point():
    runs = run(DelayedLogistic, r=np.linspace(2.02, 2.05, 600), transient=50_000, steps=350_000)
    assert not runs.period.any()


def test_a_rotation_that_returns_by_chance_has_no_period():
    def step(self, net, x):
        return (x + (9286 / 15025 + 3e-14)) % 1  # It misses by 5e-10 after 15,025 steps.

    assert run(model(step, x=0.1), steps=40_000).period == 0


def test_a_symmetry_holds_a_cycle_however_strongly_it_repels():
    def step(self, net, x, y):
        return 3.56 * x * (1 - x), np.sin(100 * y)

    found = run(model(step, x=0.3, y=0))
    assert (found.regime, found.period) == (Regime.UNSTABLE, 8)


def test_a_drift_is_neither_quasiperiodic_nor_a_fixed_point():
    for speed in (1, 1e-10):
        found = run(model(lambda self, net, x, speed=speed: x + speed, x=1))
        assert (found.regime, found.period) == (Regime.UNDECIDED, 0)


def test_a_driven_rotation_is_quasiperiodic():
    def step(self, net, x):
        return (x + 2**0.5 + 0.1 * np.sin(net.time)) % 1

    assert run(model(step, x=0.1)).regime == Regime.QUASIPERIODIC


def test_growth_is_divergence_only_if_it_goes_on():
    settles = run(model(lambda self, net, x: np.tanh(1.0015 * x), x=1e-6))
    assert settles.regime == Regime.STABLE and np.isfinite(settles.lyapunov)
    escapes = run(model(lambda self, net, x: 1.0015 * x, x=1e-6))
    assert escapes.regime == Regime.DIVERGED and np.isnan(escapes.lyapunov)


def test_growth_beside_a_larger_variable_is_no_chaos():
    found = run(model(lambda self, net, x, y: (0.5 * x + 1, np.tanh(1.01 * y)), x=1, y=1e-40))
    assert found.regime == Regime.STABLE


def test_a_run_that_escapes_after_its_window_keeps_its_exponent():
    found = run(model(lambda self, net, x: x + x * x + 1e-7, x=-0.1))
    assert found.regime == Regime.DIVERGED and np.isfinite(found.lyapunov)


def clipped(self, net, x):
    return np.clip(4.000001 * x * (1 - x), 0, 1)


@pytest.mark.parametrize("neurons", [1, 20])
def test_a_flat_part_on_the_way_to_a_repelling_point_does_not_make_it_stable(neurons):
    variant = model(clipped, x={"uniform": [0, 1]})
    runs = run(
        variant, neurons=neurons, trials=200 // neurons, transient=5000 if neurons == 1 else 11_000
    )
    assert "unstable" in regimes(runs) and not regimes(runs) & {"periodic", "stable"}


def test_nor_does_a_second_variable_that_keeps_the_vector_alive():
    def step(self, net, x, y):
        return clipped(self, net, x), 0.5 * y + 1

    runs = run(model(step, x={"uniform": [0, 1]}, y=0), trials=100)
    assert "periodic" not in regimes(runs)


@pytest.mark.parametrize("floor", [1e-4, 1e-40])
def test_a_decay_that_ends_in_a_jump_has_no_false_period(floor):
    found = run(model(lambda self, net, x: np.where(x < floor, 1, 0.999 * x), x=1))
    assert found.period == 0


def test_a_slow_decay_to_zero_is_a_fixed_point():
    found = run(model(lambda self, net, x: 0.999 * x, x=1))
    assert (found.regime, found.period) == (Regime.PERIODIC, 1)


@pytest.mark.parametrize("neurons", [1, 30])
@pytest.mark.parametrize(("gain", "regime"), [(0.9999, "periodic"), (1.0001, "unstable")])
def test_a_multiplier_near_1_decides_the_regime(neurons, gain, regime):
    variant = model(lambda self, net, x: np.tanh(gain * np.roll(x, 1)), x=0)
    assert regimes(run(variant, neurons=neurons)) == {regime}


def test_chaos_that_ends_late_in_the_window_is_undecided():
    def step(self, net, x, clock):
        r = np.where(clock < self.end, 3.9, 2.9)
        return r * x * (1 - x), np.minimum(clock + 1, self.end)

    runs = run(model(step, {"end": 0.0}, x=0.3, clock=0), end=[6700, 6800, 6900, 6950])
    assert regimes(runs) == {"undecided"} and (runs.lyapunov > 0.4).all()


def test_so_is_chaos_that_ends_some_blocks_earlier_on_a_weak_cycle():
    def step(self, net, x, clock):
        r = np.where(clock < self.end, 3.9, 3.4485)
        return r * x * (1 - x), np.minimum(clock + 1, self.end)

    runs = run(model(step, {"end": 0.0}, x=0.3, clock=0), end=np.arange(6200, 6600, 20))
    assert regimes(runs) == {"undecided"}


@pytest.mark.parametrize("r", [3.57, 3.828426])
def test_weak_and_intermittent_chaos_is_chaotic(r):
    runs = run(Logistic, r=r, initial={"x": {"uniform": [0.1, 0.9]}}, trials=100)
    assert regimes(runs) == {"chaotic"}


def test_a_label_depends_on_neither_the_threads_nor_the_neighbours():
    keys = {"variant": DelayedLogistic, "measures": ["attractor"], "exponents": 2}
    values = np.linspace(1.99, 2.27, 400).round(6)
    together = adnn.sweep(r=values, threads=2, **keys)
    assert len(regimes(together)) >= 5
    apart = adnn.sweep(r=values[::-7], threads=1, **keys)
    for name in ("regime", "period", "dimension", "attractor_signature"):
        np.testing.assert_array_equal(apart[name], together[name].sel(r=apart.r))


def test_running_on_changes_no_exponent():
    keys = {"r": 3.828426}
    assert run(Logistic, **keys).lyapunov == adnn.Network(Logistic, **keys).lyapunov().item()


def test_a_chaotic_attractor_keeps_its_dimension():
    assert run(Henon, exponents=2).dimension == pytest.approx(1.26, abs=0.01)
