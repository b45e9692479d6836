"""The regimes of flows, against known values and SciPy."""

import numpy as np
import pytest
from scipy.special import ellipk

import adnn

from support.flows import Duffing, Lorenz, Rossler, VanDerPol, flow, labels, rising, solved


def test_van_der_pols_cycle_has_its_known_duration_in_any_unit_of_time():
    runs = adnn.sweep(variant=VanDerPol, mu=[-0.5, 1, 5], duration=200, exponents=2).squeeze()
    assert labels(runs) == ["equilibrium", "periodic", "periodic"]
    assert runs.period.values.tolist() == runs.dimension.values.tolist() == [0, 1, 1]
    np.testing.assert_allclose(runs.period_time, [np.nan, 6.6632869, 11.6122307], rtol=1e-6)
    scaled = flow(lambda self, net, x, v: (1e4 * v, 1e4 * ((1 - x * x) * v - x)), dt=1e-6)
    assert adnn.sweep(variant=scaled, duration=0.02).period_time == pytest.approx(6.6632869e-4)


def test_rosslers_doublings_have_scipys_durations():
    runs = adnn.sweep(variant=Rossler, c=[2.5, 3.5, 4, 5.2, 5.7], duration=1000, exponents=3)
    runs = runs.squeeze()
    assert runs.period.values.tolist() == [1, 2, 4, 3, 0] and labels(runs)[-1] == "chaotic"
    assert runs.dimension[-1] == pytest.approx(2.013, abs=0.003)
    maxima = solved(Rossler, [1, 1, 0], 400, rising(lambda t, s: s[1] + s[2]), c=4).t_events[0]
    assert runs.period_time.sel(c=4) == pytest.approx(maxima[-1] - maxima[-5], rel=1e-5)


def test_no_period_is_false_beside_a_doubling():
    """The multiplier is near -1 there, so that the state first returns after two trips."""
    c = np.linspace(2.7, 2.95, 126)
    runs = adnn.sweep(variant=Rossler, c=c, duration=1000).squeeze()
    period = runs.period.values
    assert set(period[c < 2.831]) == {0, 1} and set(period[c > 2.833]) == {0, 2}
    assert set(labels(runs)) == {"periodic", "undecided"} and (period == 0).mean() < 0.3


def test_a_driven_flow_has_multiples_of_its_drives_period():
    forces = [0, 0.2, 0.28, 0.29, 0.37, 0.5]
    runs = adnn.sweep(variant=Duffing, force=forces, duration=2000, exponents=2).squeeze()
    assert labels(runs) == ["equilibrium", *["periodic"] * 4, "chaotic"]
    multiples = runs.period_time * 1.2 / (2 * np.pi)
    np.testing.assert_allclose(multiples, [np.nan, 1, 2, 4, 5, np.nan], rtol=1e-7)
    assert runs.dimension[:5].values.tolist() == [0, 1, 1, 1, 1] and 2.2 < runs.dimension[5] < 2.4


@pytest.mark.parametrize("dt", [0.05, 0.01, 0.001])
def test_one_driven_variable_passes_a_value_many_times_in_a_cycle(dt):
    cls = flow(lambda self, net, x: np.sin(net.time) + 2 * np.sin(self.a * net.time) - x)
    runs = adnn.sweep(variant=cls, a=[2, 2.5, 2**0.5], dt=dt, duration=300).squeeze()
    assert labels(runs) == ["periodic", "periodic", "stable"]
    assert runs.period.values.tolist() == [2, 5, 0]
    np.testing.assert_allclose(runs.period_time, [2 * np.pi, 4 * np.pi, np.nan], rtol=1e-7)


def test_a_cycle_that_a_drive_ends_in_the_window_is_no_period():
    cls = flow(lambda self, net, x: np.sin(net.time) * adnn.sigmoid(self.a - net.time) - x)
    runs = adnn.sweep(variant=cls, a=[370, 900], duration=200).squeeze()
    assert runs.period.values.tolist() == [0, 1]


def test_a_pendulums_closed_orbits_are_cycles_but_a_slow_spiral_is_none():
    cls = flow(lambda self, net, x, v: (v, -np.sin(x) - self.a * v), dt=0.05)
    starts = np.array([0.1, 2, 3.1])
    runs = adnn.sweep(variant=cls, a=[0, 1e-4], initial={"x": starts, "v": 0}, duration=1000)
    exact = 4 * ellipk(np.sin(starts / 2) ** 2)
    np.testing.assert_allclose(runs.period_time.sel(a=0).squeeze(), exact, rtol=1e-3)
    assert labels(runs.sel(a=1e-4)) == ["undecided"] * 3


def test_a_spiral_that_has_nearly_died_is_no_cycle():
    cls = flow(lambda self, net, x, v: (v, 1000 - x - self.a * v), dt=0.05)
    runs = adnn.sweep(variant=cls, a=np.linspace(0.01, 0.2, 40), duration=400)
    assert set(labels(runs)) <= {"equilibrium", "stable", "undecided"} and not runs.period.any()


def test_a_torus_is_quasiperiodic_whether_or_not_it_attracts():
    def forced(self, net, x, v, y, w):
        return v, (1 - x * x) * v - x + 0.1 * y, w, (1 - y * y) * w - self.a * y

    runs = adnn.sweep(variant=flow(forced), a=[1, 2], duration=1000, exponents=4).squeeze()
    assert labels(runs) == ["periodic", "quasiperiodic"]
    assert runs.dimension.values.tolist() == [1, 2]
    free = flow(lambda self, net, x, v, y, w: (v, -x, w, -self.a * y), dt=0.05)
    assert labels(adnn.sweep(variant=free, a=2, duration=1000)) == ["quasiperiodic"]


def test_a_cycle_that_is_too_long_for_its_window_is_not_quasiperiodic():
    assert labels(adnn.sweep(variant=VanDerPol, duration=10, transient_time=50)) == ["undecided"]


def test_a_kink_gives_no_multiple_of_the_period():
    def chua(self, net, x, y, z):
        return self.a * (y - 2 / 7 * x + 3 / 14 * (abs(x + 1) - abs(x - 1))), x - y + z, -28 * y

    keys = {"variant": flow(chua), "initial": {"x": 0.7, "y": 0, "z": 0}, "duration": 300}
    for a, period in ((np.linspace(11, 13, 60), 1), (np.linspace(13.25, 13.55, 30), 2)):
        runs = adnn.sweep(a=a, **keys)
        assert set(labels(runs)) == {"periodic"} and (runs.period == period).all()


def test_a_cycle_or_an_equilibrium_that_only_a_symmetry_holds_is_unstable():
    cls = flow(lambda self, net, x, v: (v + self.a * (x.mean() - x), (1 - x * x) * v - x))
    runs = adnn.sweep(variant=cls, neurons=3, a=[-0.3, 0.3], duration=200).squeeze()
    assert labels(runs) == ["unstable", "periodic"] and (runs.period == 1).all()
    runs = adnn.sweep(variant=VanDerPol, initial={"x": 0}, duration=50)
    assert labels(runs) == ["unstable"] and runs.period == 0


def test_the_period_counts_the_maxima_of_the_first_entry_that_varies():
    def derivative(self, net, still, twice, x, v):
        return 1 - still, x * x - twice, v, (1 - x * x) * v - x

    assert adnn.sweep(variant=flow(derivative), duration=200).period == 2


def test_a_maximum_narrower_than_a_step_is_counted_in_every_phase():
    """sin(t) + a sin(2 t) gains a second maximum at a = 1/2. At 0.501 it is 0.07 wide."""

    def derivative(self, net, y, c, s):
        pull = 1 - c * c - s * s
        rate = c + 2 * self.a * (c * c - s * s)
        return rate + s + 2 * self.a * s * c - y, pull * c - s, pull * s + c

    starts = {"y": 0, "c": {"normal": [0, 1]}, "s": {"normal": [0, 1]}}
    keys = {"initial": starts, "trials": 20, "duration": 100, "measures": "attractor"}
    runs = adnn.sweep(variant=flow(derivative, dt=0.1), a=[0.499, 0.501], **keys)
    assert (runs.period == [[1], [2]]).all() and (runs.attractor == 0).all()


def test_chaos_that_ends_on_a_cycle_in_the_window_is_not_chaotic():
    def derivative(self, net, x, y, z, clock):
        rho = 100.5 + 20 * adnn.sigmoid(1000 * (clock - self.a))
        return 10 * (y - x), x * (rho - z) - y, x * y - 8 / 3 * z, -0.01 * clock

    ends = np.array([300, 340, 370])  # of the chaos, in a window from 200 to 400
    runs = adnn.sweep(variant=flow(derivative, dt=0.005), a=np.exp(-0.01 * ends), duration=200)
    assert (runs.lyapunov > 0.5).all() and "chaotic" not in labels(runs)


def test_runs_on_one_cycle_or_equilibrium_share_a_number():
    keys = {"dt": 0.005, "duration": 100, "trials": 20, "measures": "attractor"}
    runs = adnn.sweep(variant=Lorenz, rho=[10, 225, 350], trajectories=True, **keys)
    assert [len(np.unique(numbers)) for numbers in runs.attractor] == [2, 2, 1]
    assert (runs.attractor >= 0).all()
    side = np.sign(runs.x.mean(["time", "neuron"]))  # The pairs are mirror images.
    for rho in (10, 225):
        pairs = zip(runs.attractor.sel(rho=rho).values, side.sel(rho=rho).values, strict=True)
        assert len(set(pairs)) == 2


def test_no_result_depends_on_the_threads_or_the_other_runs():
    keys = {"variant": Rossler, "duration": 300, "measures": "attractor"}
    together = adnn.sweep(c=np.linspace(2, 6, 21), threads=2, **keys)
    for c in together.c.values[::4]:
        alone = adnn.sweep(c=[c], threads=1, **keys)
        for name in ("regime", "lyapunov", "period_time", "step_error", "attractor_signature"):
            np.testing.assert_array_equal(alone[name], together[name].sel(c=[c]))
