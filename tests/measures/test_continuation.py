"""Branches and curves of bifurcations, against formulas, and their figures."""

import numpy as np
import pytest
import xarray as xr

import adnn
from adnn.models import AiharaNeuron, NagumoSatoNeuron

from support.flows import flow
from support.maps import Henon, Logistic, model

RANGE = "end of the range"


def system_of(variant, **keys):
    return adnn.Network(variant, **keys).system()


def assert_bifurcations(branch, expected):
    special = branch.sel(point=branch.bifurcation != "")
    assert special.bifurcation.values.tolist() == [kind for kind, _ in expected]
    values = special[branch.attrs["parameters"]]
    np.testing.assert_allclose(values, [value for _, value in expected], atol=1e-8, rtol=0)


def first(branch, kind):
    return branch.where(branch.bifurcation == kind, drop=True).isel(point=0)


def ends(found):
    return found.first_end, found.last_end


@pytest.fixture(scope="module")
def henon():
    system = system_of(Henon)
    return system, adnn.continuation(system, [0.63, 0.19], a=(-0.5, 1.4))


@pytest.fixture(scope="module")
def flips(henon):
    system, branch = henon
    return adnn.bifurcation_curve(system, first(branch, "flip"), a=(0, 1.4), b=(0, 0.5))


def test_the_henon_maps_fixed_point_passes_its_fold_and_runs_off(henon):
    _, branch = henon
    assert_bifurcations(branch, [("fold", -0.49 / 4), ("flip", 3 * 0.49 / 4)])
    assert ends(branch) == ("unbounded", RANGE) and branch.a[-1] == 1.4
    x, ordinary = branch.state[:, 0, 0], branch.bifurcation == ""
    assert abs((1 - branch.a * x * x + 0.3 * x - x) / (1 + abs(x))).max() < 1e-7
    assert (branch.stable == (branch.multipliers[:, 0] < 1))[ordinary].all()
    assert (branch.stable == ((x > 0.9524) & (x < 2.8571)))[ordinary].all()


def test_its_curves_are_those_of_the_formulas(henon, flips):
    system, branch = henon
    folds = adnn.bifurcation_curve(system, first(branch, "fold"), a=(-0.5, 1), b=(0, 0.5))
    for curve, factor in ((flips, 0.75), (folds, -0.25)):
        assert abs(curve.a - factor * (1 - curve.b) ** 2).max() < 1e-10
        np.testing.assert_allclose(sorted(curve.b[[0, -1]]), [0, 0.5], atol=1e-12)
        assert ends(curve) == (RANGE, RANGE)


def test_a_doubled_cycle_ends_where_it_is_born_and_has_its_own_curve():
    network = adnn.Network(Henon, a=0.6, initial={"x": 0.1, "y": 0.1})
    system = network.system()
    cycles = adnn.periodic_orbits(system, [1, 2], seeds=network.run(steps=10, transient=500))
    branch = adnn.continuation(system, cycles.isel(cycle=[-1]), a=(0, 1.4))
    assert_bifurcations(branch, [("branch", 0.3675), ("flip", 0.9125)])
    assert ends(branch) == ("cycle of half the period", RANGE)
    curve = adnn.bifurcation_curve(system, first(branch, "flip"), a=(0, 2), b=(0, 0.5))
    assert abs(curve.a - (1 - curve.b) ** 2 - (1 + curve.b) ** 2 / 4).max() < 1e-10


@pytest.mark.slow
def test_a_very_unstable_cycle_is_followed_through_its_fold():
    network = adnn.Network(Henon, initial={"x": 0.1, "y": 0.1})
    seeds = network.run(steps=5000, transient=100)
    cycle = adnn.periodic_orbits(network.system(), 100, seeds=seeds, attempts=10).isel(cycle=0)
    branch = adnn.continuation(network.system(), cycle, a=(1.39, 1.41))
    x, y = branch.state.transpose("component", ...)
    assert abs(1 - branch.a * x * x + y - x.roll(phase=-1)).max() < 1e-9
    assert branch.multipliers.max() > 1e15 and RANGE in ends(branch)


def test_branches_cross_at_a_branch_point():
    system = system_of(Logistic, r=2.5)
    assert_bifurcations(adnn.continuation(system, [0.6], r=(0.5, 4)), [("branch", 1), ("flip", 3)])
    assert_bifurcations(adnn.continuation(system, [0], r=(0.5, 4)), [("branch", 1)])


@pytest.mark.parametrize(("alpha", "k"), [(1, 0.5), (3, 0.8)])
def test_the_flip_curve_of_aiharas_neuron_has_its_tip_where_the_paper_says(alpha, k):
    system = system_of(AiharaNeuron, initial={"y": 0}, a=0.3 * alpha, alpha=alpha, k=k, epsilon=1)
    cycles = adnn.periodic_orbits(system, seeds=[[0.1]])
    branch = adnn.continuation(system, cycles, epsilon=(0.03, 1))
    curve = adnn.bifurcation_curve(system, first(branch, "flip"), a=(0, alpha), epsilon=(0.03, 1))
    tip = curve.isel(point=curve.epsilon.argmax("point"))
    assert tip.epsilon == pytest.approx(alpha / (4 * (1 + k)), abs=1e-10)
    assert tip.a == pytest.approx(alpha / 2, abs=1e-7)


def test_a_steep_sigmoid_hides_no_flip():
    epsilon = 1.5e-4
    system = system_of(AiharaNeuron, initial={"y": 0}, a=0.5, epsilon=epsilon)
    x = (1 + np.array([-1, 1]) * np.sqrt(1 - 6 * epsilon)) / 2  # x (1 - x) / epsilon = 1 + k
    expected = [("flip", a) for a in 0.5 * epsilon * np.log(x / (1 - x)) + x]
    assert_bifurcations(adnn.continuation(system, [0], a=(-1, 2)), expected)


def test_a_neimark_sacker_curve_ends_where_its_pair_turns_real():
    system = system_of(Henon, a=1, b=-0.9)
    branch = adnn.continuation(system, [0.43, -0.39], b=(-1.5, -0.5))
    assert_bifurcations(branch, [("neimark-sacker", -1)])
    curve = adnn.bifurcation_curve(system, first(branch, "neimark-sacker"), a=(-2, 5), b=(-2, 0))
    assert abs(curve.b + 1).max() < 1e-10 and set(ends(curve)) == {"the complex pair turns real"}
    np.testing.assert_allclose(curve.a[[0, -1]], [-1, 3], atol=1e-7)


def test_a_conservative_map_has_no_bifurcation_on_the_unit_circle():
    branch = adnn.continuation(system_of(Henon, a=1, b=-1), [0.41, -0.41], a=(-2, 5))
    assert_bifurcations(branch, [("fold", -1), ("flip", 3)])


def test_like_neurons_flip_in_one_point():
    branch = adnn.continuation(system_of(Logistic, r=2.5, neurons=3), [0.6] * 3, r=(2, 4))
    assert_bifurcations(branch, [("flip", 3)])


def test_a_closed_curve_is_gone_round_once():
    ring = model(lambda s, net, x: x + 0.1 * (1 - x * x - s.p**2 - s.q**2), {"p": 0, "q": 0}, x=0)
    system = system_of(ring)
    branch = adnn.continuation(system, [1], p=(-2, 2))
    assert_bifurcations(branch, [("fold", 1), ("fold", -1)])
    curve = adnn.bifurcation_curve(system, first(branch, "fold"), p=(-2, 2), q=(-2, 2))
    assert set(ends(branch) + ends(curve)) == {"closed curve"}
    angles = np.unwrap(np.arctan2(curve.q, curve.p))
    assert np.ptp(angles) == pytest.approx(2 * np.pi) and np.allclose(np.hypot(curve.p, curve.q), 1)


def test_a_branch_ends_at_a_jump_or_where_the_map_is_undefined_and_passes_kinks():
    system = system_of(NagumoSatoNeuron, initial={"y": 0}, a=-0.5)
    branch = adnn.continuation(system, [-1], a=(-1, 2))
    assert ends(branch) == (RANGE, "jump of the map") and abs(branch.a[-1]) < 1e-8

    def tent(slope):
        kinked = model(lambda s, net, x: s.p + np.where(x < 0, x / 2, slope * x), {"p": -1}, x=0)
        return adnn.continuation(system_of(kinked), [-2], p=(-2, 2))

    root = model(lambda s, net, x: s.p - np.sqrt(x), {"p": 2}, x=1)
    assert ends(adnn.continuation(system_of(root), [1], p=(-1, 3))) == ("no convergence", RANGE)
    corner = tent(3)
    assert abs(corner.p.max()) < 1e-8 and corner.state[-1].item() == pytest.approx(1)
    branch = tent(-2)
    assert_bifurcations(branch, [])
    assert ends(branch) == (RANGE, RANGE) and (branch.stable == (branch.p < 0)).all()


@pytest.mark.parametrize("dt", [0.001, 0.02])
def test_a_flow_has_its_hopf_points_whatever_the_step(dt):
    def derivative(self, net, x, y, z):
        return self.a * (y - x), x * (self.rho - z) - y, x * y - 8 / 3 * z

    floats = {"a": float, "rho": float}
    system = system_of(flow(derivative, a=10.0, rho=28.0, __annotations__=floats), dt=dt)
    branch = adnn.continuation(system, [8.49, 8.49, 27], rho=(0, 40))
    assert_bifurcations(branch, [("hopf", 470 / 19), ("branch", 1), ("hopf", 470 / 19)])
    curve = adnn.bifurcation_curve(system, first(branch, "hopf"), rho=(0, 30), a=(1, 30))
    assert abs(curve.rho - curve.a * (curve.a + 17 / 3) / (curve.a - 11 / 3)).max() < 1e-9


def test_a_flows_fold_at_the_origin_is_followed():
    def derivative(self, net, x, y):
        return y, self.a + self.q * y + x * x + x * y

    system = system_of(flow(derivative, a=-0.1, q=-0.5, __annotations__={"a": float, "q": float}))
    branch = adnn.continuation(system, [-0.316, 0], a=(-1, 1))
    curve = adnn.bifurcation_curve(system, first(branch, "fold"), a=(-1, 1), q=(-1, 1))
    assert ends(curve) == (RANGE, RANGE) and abs(curve.a).max() < 1e-10


@pytest.mark.slow
def test_a_networks_fixed_point_is_followed_along_the_scale_of_its_weights():
    matrix = np.random.default_rng(3).normal(size=(30, 30)) / 30**0.5

    class Random(adnn.Model):
        state, neurons, initial = ("h",), 30, {"h": 0}

        def connect(self, net):
            return matrix

        def step(self, net, h):
            return net.weights @ np.tanh(h)

    branch = adnn.continuation(system_of(Random), np.zeros(30), weight_scale=(0.5, 1.5))
    values = np.linalg.eigvals(matrix)
    values = sorted(values[(values.imag >= 0) & (abs(values) > 1 / 1.5)], key=lambda v: -abs(v))
    kinds = ["neimark-sacker" if v.imag else "flip" if v.real < 0 else "branch" for v in values]
    assert_bifurcations(branch, list(zip(kinds, 1 / np.abs(values), strict=True)))


def test_a_saved_branch_serves_like_a_new_one(henon, flips, tmp_path):
    system, branch = henon
    for name, found in (("branch", branch), ("curve", flips)):
        found.to_netcdf(tmp_path / name)
        xr.testing.assert_identical(xr.load_dataset(tmp_path / name, engine="netcdf4"), found)
    point = first(xr.load_dataset(tmp_path / "branch", engine="netcdf4"), "flip")
    xr.testing.assert_equal(adnn.bifurcation_curve(system, point, a=(0, 1.4), b=(0, 0.5)), flips)


@pytest.mark.parametrize(
    ("cycle", "ranges", "message"),
    [
        ([0.63, 0.19], {}, "give one parameter"),
        ([0.63, 0.19], {"aa": (0, 2)}, "did you mean 'a'"),
        ([0.63, 0.19], {"a": 2}, "two ends of a range"),
        ([0.63, 0.19], {"a": (1.4, 1.4)}, "two ends of a range"),
        ([0.63, 0.19], {"a": (0, np.inf)}, "two ends of a range"),
        ([0.63, 0.19], {"a": (0, 1)}, "should hold the start, a = 1.4"),
        ([[0.63, 0.19]] * 2, {"a": (0, 2)}, "its period is 1"),
        ([5, 5], {"a": (0, 2)}, "no isolated cycle near it"),
        ([np.nan, 0], {"a": (0, 2)}, "finite"),
    ],
)
def test_a_branch_that_cannot_begin_is_refused(cycle, ranges, message):
    with pytest.raises(adnn.InputError, match=message):
        adnn.continuation(system_of(Henon), cycle, **ranges)


def test_a_parameter_must_be_real_free_of_the_results_names_and_within_its_bounds():
    for system, cycle, ranges, message in (
        (adnn.Network("adachi").system(), np.zeros(200), {"degree": (1, 30)}, "real-valued"),
        (system_of(AiharaNeuron, initial={"y": 0}), [0], {"epsilon": (0, 1)}, "epsilon: "),
        (
            system_of(model(lambda s, net, x: s.phase * x, {"phase": 0}, x=0)),
            [0],
            {"phase": (0, 1)},
            "rename",
        ),
    ):
        with pytest.raises(adnn.InputError, match=message):
            adnn.continuation(system, cycle, **ranges)


def test_a_curve_that_cannot_begin_is_refused(henon):
    system, branch = henon
    flip, ranges = first(branch, "flip"), {"a": (0, 1.4), "b": (0, 0.5)}
    for arguments, given, message in (
        ((system, branch), ranges, "choose one bifurcation"),
        ((system, branch.isel(point=0)), ranges, "no bifurcation at it"),
        ((system, flip.assign(bifurcation="branch")), ranges, "cannot be followed"),
        ((system.replace(b=0.2), flip), ranges, "no simple flip there"),
        ((system, flip), {"a": (0, 1.4)}, "two parameters"),
        ((adnn.Network(Henon), flip), ranges, "should be a System"),
    ):
        with pytest.raises(adnn.InputError, match=message):
            adnn.bifurcation_curve(*arguments, **given)


def test_a_branch_is_solid_exactly_between_its_fold_and_its_flip(henon):
    (axes,) = adnn.plot.branch(henon[1], "y").axes
    lines = [line for line in axes.lines if line.get_linestyle() != "None"]
    assert [line.get_linestyle() for line in lines] == ["--", "-", "--"]
    np.testing.assert_allclose(lines[1].get_xdata()[[0, -1]], [-0.1225, 0.3675])
    assert lines[2].get_ydata()[-1] == pytest.approx(0.3 * 0.6313544771)
    assert axes.get_ylim()[1] < 100  # though it runs off
    with pytest.raises(adnn.InputError, match="the state has no 'z'"):
        adnn.plot.branch(henon[1], "z")


@pytest.mark.parametrize("count", [3, 20])
def test_a_curve_lies_over_a_map_whichever_way_that_is_laid_out(flips, count):
    runs = adnn.sweep(variant=Henon, b=np.linspace(0, 0.5, count), a=np.linspace(0, 1, count))
    # A map of few values has its cells at 0, 1, 2 and so on.
    per_a, per_b = (2, 4) if count == 3 else (1, 1)
    for keys, expected in (
        ({}, (flips.a * per_a, flips.b * per_b)),
        ({"x": "b"}, (flips.b * per_b, flips.a * per_a)),
    ):
        axes = adnn.plot.map(runs, "period", curves=flips, **keys).axes[0]
        np.testing.assert_allclose(axes.lines[0].get_data(), expected, atol=1e-12)
    assert axes.get_xlim() == adnn.plot.map(runs, "period", x="b").axes[0].get_xlim()


def test_only_curves_over_the_same_plane_are_drawn_together(henon, flips):
    (axes,) = adnn.plot.branch(flips.isel(point=slice(5, 20)), "a").axes
    np.testing.assert_array_equal(axes.lines[0].get_ydata(), flips.a[5:20])
    runs = adnn.sweep(variant=Henon, a=[1, 1.2], initial={"x": [0, 0.1], "y": 0})
    for draw, message in (
        (lambda: adnn.plot.branch([henon[1], flips]), "different parameters"),
        (lambda: adnn.plot.branch(runs), "give what adnn.continuation"),
        (lambda: adnn.plot.branch(flips.isel(point=0)), "no line to draw"),
        (lambda: adnn.plot.map(runs, curves=henon[1]), "give what adnn.bifurcation_curve"),
        (lambda: adnn.plot.map(runs, x="a", y="initial_x", curves=flips), "lie over a and b"),
    ):
        with pytest.raises(adnn.InputError, match=message):
            draw()
