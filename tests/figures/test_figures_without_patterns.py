"""Figures of maps and lattices, of basins, and of listed points."""

import io

import numpy as np
import pytest
from matplotlib.colors import to_hex
from PIL import Image

import adnn
from adnn import InputError, plot
from adnn.api.config import make_study
from adnn.figures.defaults import Catalogue
from adnn.figures.from_files import draw_figures
from adnn.study.store.netcdf import save

from support.drawn import cells, classes, legend, lines, stacked, stems

QUICK = {"transient": 400, "steps": 200}


class Logistic(adnn.Model):
    state = ("x",)
    initial = {"x": 0.4}
    r: float = 3.5
    shift: float = 0.0

    def step(self, net, x):
        return ((self.r + self.shift) * x * (1 - x),)

    def observe(self, net, x):
        return {"level": x.mean()}


class Wells(adnn.Model):
    """x ends at -1 or 1 by its sign, and y escapes from outside the unit interval."""

    state = ("x", "y")
    initial = {"x": 0.5, "y": 0.3}
    r: float = 2.0

    def step(self, net, x, y):
        return np.tanh(5 * x), self.r * y * (1 - y)


class Ring(adnn.Model):
    state = ("u",)
    initial = {"u": {"uniform": [0, 1]}}
    a: float = 1.7

    def step(self, net, u):
        return (1 - self.a * (0.9 * u + 0.1 * np.roll(u, 1)) ** 2,)


def peaks(orbit):
    values = orbit["x"].values.ravel()
    return {"high": values.max() > 0.8, "first": values[:3]}


@pytest.fixture(scope="module")
def logistic():
    keys = {"r": [2.5, 3.2, 3.5, 3.9, 5], "shift": [0, 0.01], **QUICK}
    return adnn.sweep(variant=Logistic, threads=1, **keys)


@pytest.fixture(scope="module")
def wells():
    initial = {"x": [-2, -1, 1], "y": [0.3, 0.6, 2]}
    keys = {"r": [2, 3.2, 3.9], "measures": ["attractor"], **QUICK}
    return adnn.sweep(variant=Wells, initial=initial, threads=1, **keys)


def test_the_period_map_and_the_regime_map(logistic):
    periods = classes(plot.map(logistic, "period", x="r", y="shift").axes[0])
    assert periods[0].tolist() == ["period 1", "period 2", "period 4", "no period", "diverged"]
    regimes = classes(plot.map(logistic, "regime", x="r", y="shift").axes[0])
    assert regimes[0].tolist() == [*["periodic"] * 3, "chaotic", "diverged"]


def looks(figure, places):
    """What the first panel shows in these cells: the legend's name for a colour, or a hatching."""
    axes, (drawn,) = figure.axes[0], figure.legends
    figure.savefig(file := io.BytesIO(), format="png")
    image = Image.open(file).convert("RGB")
    names = {
        to_hex(entry.get_facecolor()): label
        for label, entry in zip(legend(figure), drawn.legend_handles, strict=True)
    }
    found = []
    for x, y in axes.transData.transform(places):
        middle = image.crop((x - 6, image.height - y - 6, x + 6, image.height - y + 6))
        colours = [to_hex(np.divide(colour, 255)) for _, colour in middle.getcolors()]
        found.append("hatched" if len(colours) > 1 else names.get(colours[0], "other"))
    return found


@pytest.mark.parametrize(
    ("value", "options", "chaotic"),
    [
        ("lyapunov", {}, "other"),
        ("period", {"statistic": "mean"}, "no value"),
        ("period", {}, "no period"),
        ("regime", {}, "chaotic"),
    ],
)
def test_what_was_never_swept_looks_like_no_result(logistic, value, options, chaotic):
    further = adnn.sweep(variant=Logistic, r=[2.5, 3.2], shift=0.02, threads=1, **QUICK)
    joined = adnn.concat([logistic, further], "shift")
    figure = plot.map(joined, value, x="r", y="shift", **options)
    assert legend(figure)[-1] == "no runs"
    figure.axes[0].set_xlim(right=6)
    places = [(3, 0), (4, 0), (4, 2), (5.5, 0)]
    assert looks(figure, places) == [chaotic, "diverged", "hatched", "hatched"]


def test_masked_starts_are_hatched_among_the_basins(wells):
    figure = plot.map(wells.where(wells.initial_x != -1), "attractor", x="initial_x", y="initial_y")
    assert looks(figure, [(0, 2), (1, 2)]) == ["diverged", "hatched"]


def test_a_run_on_an_unstable_fixed_point_shows_as_such():
    runs = adnn.sweep(variant=Logistic, r=[2, 3], initial={"x": [0, 0.4]}, threads=1, **QUICK)
    assert classes(plot.map(runs, "regime", x="r").axes[0])[0].tolist() == ["unstable"] * 2
    for figure in (plot.curve(runs, "regime", x="r"), plot.overview(runs)):
        assert "unstable" in legend(figure) and "initial_x are pooled" in figure.caption
    assert lines(plot.curve(runs, "unstable", x="r").axes[0])["Logistic"].tolist() == [0.5, 0.5]


def test_a_curve_breaks_at_a_missing_point_and_mentions_it(logistic):
    runs = logistic.assign(level=logistic["level"].where(logistic.r != 3.2))
    figure = plot.curve(runs, "level", x="r")
    pieces = [line.get_xdata().tolist() for line in figure.axes[0].lines]
    assert pieces == [[2.5], [3.5, 3.9]]
    assert "At 1 of 5 points every run diverged. At 1 of 5 points no run has" in figure.caption
    assert lines(figure.axes[0])["Logistic"][0] == pytest.approx(0.6)


def test_the_mode_and_a_log_scale():
    starts = {"x": [0, 0.3, 0.4]}
    runs = adnn.sweep(variant=Logistic, r=[2.5, 3.5], shift=[0, 0.01], initial=starts, **QUICK)
    for statistic, expected in (("mode", [1, 4]), ("mean", [1, 3])):
        figure = plot.map(runs, "period", x="r", y="shift", statistic=statistic, log=True)
        assert cells(figure.axes[0])[0].tolist() == expected
        assert figure.axes[1].get_yscale() == "log"
    chaotic = adnn.sweep(variant=Logistic, r=[3.2, 3.9], threads=1, **QUICK)
    assert (
        "1 of 2 points no run has a period"
        in plot.curve(chaotic, "period", statistic="mean").caption
    )
    figure = plot.curve(runs, "level_min", x="r", at={"initial_x": 0}, log=True)
    assert "log scale cannot show the 2 values" in figure.caption


@pytest.mark.parametrize(
    "cut", [lambda runs: runs, lambda runs: runs.sel(r=2).squeeze().sortby("initial_x", False)]
)
def test_basins_on_a_plane_of_starts(wells, cut):
    drawn = classes(plot.map(cut(wells), "attractor", x="initial_x", y="initial_y").axes[0])
    left, right = drawn[0, 1:]
    assert left != right and left.startswith("period 1") and right.startswith("period 1")
    assert drawn.tolist() == [[left, left, right]] * 2 + [["diverged"] * 3]


def test_basins_along_a_parameter(wells):
    figure = plot.map(wells, "attractor", x="r", y="initial_y", at={"initial_x": 1})
    assert classes(figure.axes[0]).tolist()[1:] == [
        ["period 1", "period 2", "chaotic"],
        ["diverged"] * 3,
    ]
    shares = stacked(plot.basins(wells, x="r").axes[0], range(3))
    assert sorted(shares[:, 0])[-3:] == pytest.approx([2 / 9, 3 / 9, 4 / 9], abs=1e-3)
    assert lines(plot.curve(wells, "attractor", x="r").axes[0])["Wells"][[0, 2]].tolist() == [2, 2]


def test_a_space_time_picture_and_an_observable_in_time():
    orbit = adnn.Network(variant=Ring, neurons=12).run(steps=30)
    np.testing.assert_array_equal(cells(plot.raster(orbit).axes[0]), orbit["u"].T)
    (line,) = plot.raster(orbit.sel(neuron=3)).axes[0].lines
    np.testing.assert_array_equal(line.get_ydata(), orbit["u"][:, 3])
    runs = adnn.sweep(variant=Logistic, trajectories=True, transient=0, steps=2, threads=1)
    (line,) = plot.series(runs, "level").axes[0].lines
    np.testing.assert_allclose(line.get_ydata(), [0.84, 3.5 * 0.84 * 0.16])


def test_listed_points(logistic):
    listed = logistic.stack(point=["r", "shift"], create_index=False)
    listed = listed.assign_coords(point=range(10)).isel(point=[4, 0, 1, 6])
    expected = listed.sortby("point").squeeze()
    for axes, name in zip(plot.scatter(listed).axes, ("r", "shift"), strict=True):
        dots = axes.collections[0].get_offsets()
        np.testing.assert_allclose(dots, np.c_[expected[name], expected["lyapunov"]])
    dots = plot.pairs(listed, "level").axes[0].collections[0].get_offsets()
    np.testing.assert_allclose(
        dots, np.c_[expected["r"], expected["shift"]][expected.level.argsort()]
    )


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({}, "phase"),
        ({"initial": {"x": {"uniform": [0, 1]}}, "trials": 5}, "phase overview level"),
        ({"r": [3, 4], "bifurcation": "r"}, "lyapunov_r regime_r bifurcation_r level_r"),
        (
            {"r": range(5), "shift": range(5), "trajectories": True},
            "lyapunov_r_shift regime_r_shift period_r_shift raster level_time level_r_shift",
        ),
    ],
)
def test_default_figures_show_only_what_applies(keys, expected):
    assert stems(make_study(variant=Logistic, **keys)) == expected.split()


@pytest.mark.slow
def test_every_figure_that_a_study_names_can_be_drawn(tmp_path):
    keys = {"variant": Wells, "initial": {"x": [-1, 1], "y": [0.3, 2]}, "exponents": 2, **QUICK}
    keys |= {"measures": ["attractor", peaks], "trajectories": True}
    study = make_study(**keys)
    assert "attractor_initial_x_initial_y" in stems(study)
    runs = adnn.sweep(threads=1, **keys)
    for plan in Catalogue(study).named().values():
        if "initial_y" not in plan.name or "initial_x" in plan.name:
            assert getattr(plot, plan.function)(runs, **plan.arguments).axes[0].has_data(), plan
    save(runs, tmp_path / "runs.nc")
    draw_figures(study, tmp_path, {"basins.png": tmp_path / "basins.png"})
    assert (tmp_path / "basins.png").exists()


class Namesake(adnn.Model):
    """Its names mean something else in a study with patterns."""

    state = ("u", "x")
    initial = {"u": 1.0}
    kind: float = 0.5
    stimulus: float = 0.0

    def step(self, net, u, x):
        return self.kind * u + self.stimulus, 0.1 * x

    def observe(self, net, u, x):
        return {"ideal": u.mean()}


def test_names_that_patterns_would_reserve():
    keys = {"kind": [0.5, 0.75], "stimulus": [1, 2], "trajectories": True, **QUICK}
    runs = adnn.sweep(variant=Namesake, threads=1, **keys)
    drawn = lines(plot.curve(runs, "ideal", x="kind", by="stimulus").axes[0])
    np.testing.assert_allclose([drawn["stimulus = 1"], drawn["stimulus = 2"]], [[2, 4], [4, 8]])
    assert plot.raster(runs).axes[0].get_ylabel() == "$u$"
    with pytest.raises(InputError, match="a study with stored patterns"):
        plot.confusion(runs)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"curve": "ideal"}, "no 'ideal' to draw"),
        ({"curve": "level", "by": "kind"}, "'kind' is no axis"),
        ({"patterns": True}, "the study has none"),
        ({"scatter": "level"}, "a list or a sample"),
        ({"series": "levl"}, "did you mean 'level'"),
        ({"curve": "chaotic", "statistic": "mode"}, "is counted"),
        ({"curve": "level", "statistic": "median"}, "'mean' or 'mode'"),
        ({"curve": "regime", "log": True}, "no log scale"),
    ],
)
def test_a_figure_that_does_not_apply_is_refused(entry, message):
    with pytest.raises(InputError, match=message):
        make_study(variant=Logistic, r=[3, 4], trajectories=True, figures=[{"name": "f", **entry}])


class Watched(adnn.Model):
    state = ("u",)
    initial = {"u": 1.0}

    def step(self, net, u):
        return (0.5 * u,)

    def observe(self, net, u):
        return {"x": u.mean()}


@pytest.mark.parametrize("model", [Namesake, Watched])
def test_an_x_that_is_no_output_is_not_drawn_by_default(model):
    orbit = adnn.Network(variant=model).run(steps=5)
    runs = adnn.sweep(variant=model, trajectories=True, threads=1, **QUICK)
    for result in (orbit, runs):
        result["x"].attrs.clear()
        assert plot.series(result).axes[0].get_ylabel() == "$u$"


def test_a_measures_name_does_not_make_its_entries_patterns():
    def sizes(orbit):
        return {"pattern_sizes": orbit["x"].values.ravel()[:3]}

    runs = adnn.sweep(variant=Logistic, r=[3, 3.5], measures=[sizes], threads=1, **QUICK)
    assert "the sum of its entries" in plot.curve(runs, "pattern_sizes", x="r").caption


class Runaway(adnn.Model):
    """Its state overflows after about 30 steps, and is NaN from then on."""

    state = ("y",)
    initial = {"y": 1.0}

    def output(self, y):
        return adnn.sigmoid(y)

    def step(self, net, x, y):
        return (1e10 * y - np.roll(y, 1),)


def test_a_raster_tells_a_diverged_run_from_an_output_of_1():
    orbit = adnn.Network(variant=Runaway, neurons=3).run(steps=60)
    assert (orbit["x"].sel(time=10) == 1).all() and orbit["x"].sel(time=50).isnull().all()
    assert looks(plot.raster(orbit), [(10, 1), (50, 1)]) == ["other", "diverged or missing"]
    assert legend(plot.raster(orbit, at={"time": slice(1, 20)})) == []
