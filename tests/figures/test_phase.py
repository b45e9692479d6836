"""Phase portraits and return maps, from Python and as a study's figure."""

import io
import json

import numpy as np
import pytest

import adnn
from adnn import InputError, plot
from adnn.api.config import make_study
from adnn.figures.from_files import draw_figures
from adnn.figures.keys import figure_names, optional_figures
from adnn.study.store.netcdf import save

from support import CLONE
from support.drawn import stems
from support.flows import Lorenz, VanDerPol
from support.folder import Folder
from support.maps import Henon, Logistic, model


class Pair(adnn.Model):
    state = ("u",)
    initial = {"u": {"uniform": [0, 1]}}

    def step(self, net, u):
        return 3.9 * u * (1 - u)

    def observe(self, net, u):
        return {"level": u.mean()}


def points(figure):
    return np.array(figure.axes[0].lines[0].get_data())


def labels(figure):
    return figure.axes[0].get_xlabel(), figure.axes[0].get_ylabel()


def test_two_names_give_their_plane_and_are_the_default():
    orbit = adnn.Network(Henon).run(steps=5000)
    expected = [orbit["x"].values[:, 0], orbit["y"].values[:, 0]]
    assert np.array_equal(points(plot.phase(orbit, "x", "y")), expected)
    assert np.array_equal(points(plot.phase(orbit)), expected)
    assert np.array_equal(points(plot.phase(orbit, "y", "x")), expected[::-1])
    assert points(plot.phase(orbit, at={"time": slice(101, 200)})).shape == (2, 100)
    assert plot.phase(orbit).axes[0].lines[0].get_linestyle() == "None"


def test_one_name_gives_the_return_map():
    orbit = adnn.Network(Logistic).run(steps=300)
    for figure in plot.phase(orbit, "x"), plot.phase(orbit):
        now, later = points(figure)
        assert len(now) == 299
        assert later == pytest.approx(3.9 * now * (1 - now))
        assert "return map" in figure.caption


def test_a_flow_is_a_line_and_its_return_map_is_that_of_its_maxima():
    orbit = adnn.Network(VanDerPol, dt=0.05).run(duration=100).sel(time=slice(50, None))
    assert plot.phase(orbit).axes[0].lines[0].get_linestyle() == "-"
    # The limit cycle's amplitude. The greatest steps alone would miss it by up to 6e-4.
    assert points(plot.phase(orbit, "x")) == pytest.approx(2.00862, abs=5e-5)
    chaos = points(plot.phase(adnn.Network(Lorenz, dt=0.01).run(duration=100), "z"))
    assert np.array_equal(chaos[0, 1:], chaos[1, :-1])


def test_entries_are_named_in_brackets_or_by_at():
    orbit = adnn.Network(Pair, neurons=3).run(steps=50)
    u = orbit["u"].values.T
    assert np.array_equal(points(plot.phase(orbit)), u[:2])
    assert labels(plot.phase(orbit)) == ("$u$[0]", "$u$[1]")
    assert np.array_equal(points(plot.phase(orbit, "u[2]", "level")), [u[2], orbit["level"]])
    assert np.array_equal(points(plot.phase(orbit, at={"neuron": [1, 2]})), u[1:])
    assert np.array_equal(points(plot.phase(orbit, "u", at={"neuron": 2}))[0], u[2, :-1])
    sliced = plot.phase(orbit.sel(neuron=[1, 2]))
    assert labels(sliced) == ("$u$[1]", "$u$[2]")
    assert np.array_equal(points(plot.phase(orbit.sel(neuron=2)))[0], u[2, :-1])
    with pytest.raises(InputError, match=r"y: there is no u\[3\]"):
        plot.phase(orbit, "u", "u[3]")
    with pytest.raises(InputError, match=r"x: there is no 'levl'.*level"):
        plot.phase(orbit, "levl")


def test_neither_an_observable_nor_the_output_is_taken_for_the_second_variable():
    assert "return map" in plot.phase(adnn.Network(Pair).run(steps=20)).caption
    runs = adnn.sweep(Pair, steps=20, trajectories=True)
    assert "return map" in plot.phase(runs).caption
    assert labels(plot.phase(adnn.Network("adachi").run("p1", steps=9))) == ("$η$[0]", "$ξ$[0]")


def test_a_sweep_and_a_replay_show_the_same_run():
    runs = adnn.sweep(Henon, a=[1.2, 1.4], steps=100, trajectories=True)
    replayed = adnn.replay(runs.sel(a=1.2, trial=0), variant=Henon)
    assert np.array_equal(points(plot.phase(runs, at={"a": 1.2})), points(plot.phase(replayed)))
    with pytest.raises(InputError, match="variables over time"):
        plot.phase(adnn.sweep(Henon, steps=100))


@pytest.mark.parametrize("draw", [plot.phase, plot.series, plot.raster])
def test_the_orbit_of_a_model_with_a_delay_can_be_drawn(draw):
    delayed = model(lambda self, net, x: 1.5 * x * (1 - net.delayed(x, 1)), x=0.4)
    orbit = adnn.Network(delayed).run(steps=50)
    assert np.array_equal(points(draw(orbit))[1, -49:], orbit["x"].values[1:, 0])


def test_a_fixed_point_is_one_large_dot():
    orbit = adnn.Network(Henon, a=0.3).run(steps=400).isel(time=slice(300, None))
    assert np.ptp(orbit["x"].values) > 0
    figure = plot.phase(orbit)
    assert not np.ptp(points(figure), axis=1).any()
    assert figure.axes[0].lines[0].get_markersize() == 5


def test_a_run_that_diverges_is_drawn_up_to_there():
    runs = adnn.sweep(Henon, a=3, transient=0, steps=50, trajectories=True)
    figure = plot.phase(runs)
    figure.savefig(io.BytesIO())
    assert "diverges" in figure.caption
    late = adnn.sweep(Henon, a=3, steps=50, trajectories=True)
    assert "nothing to draw: the run has diverged" in plot.phase(late).caption


def test_each_variant_shows_its_own_variables():
    other = model(lambda self, net, p, q: (q, -0.5 * p), p=1, q=0)
    runs = adnn.sweep([Henon, other], transient=0, steps=20, trajectories=True)
    assert [axes.get_xlabel() for axes in plot.phase(runs).axes] == ["$x$", "$p$"]


def test_a_study_of_one_point_draws_it_in_place_of_an_overview_of_one_run():
    single = make_study(variant=Henon)
    assert stems(single) == ["phase"]
    assert "overview" in optional_figures(single)
    assert stems(make_study(variant=Pair, trials=3))[:2] == ["phase", "overview"]
    assert "phase" not in stems(make_study(variant=Henon, a=[1, 1.4]))
    assert stems(make_study(variant=[Henon, Logistic])) == ["overview"]
    assert "phase" in optional_figures(make_study(variant=Henon, a=[1, 1.4], trajectories=True))


def test_such_a_study_needs_no_trajectories(tmp_path, monkeypatch):
    keys = {"variant": Pair, "neurons": 2, "trials": 2, "steps": 40}
    study = make_study(**keys, figures=[{"name": "own", "phase": True, "x": "u[1]"}])
    save(adnn.sweep(**keys), tmp_path / "runs.nc")
    drawn, draw = [], plot.phase

    def noted(*arguments, **options):
        figure = draw(*arguments, **options)
        drawn.append(points(figure))
        return figure

    monkeypatch.setattr(plot, "phase", noted)
    draw_figures(study, tmp_path, {name: tmp_path / name for name in figure_names(study)})
    u = adnn.sweep(**keys, trajectories=True)["u"].sel(trial=0).transpose("neuron", "time").values
    assert np.array_equal(drawn[0], [u[1, :-1], u[1, 1:]])
    assert np.array_equal(drawn[1], u)
    assert "return map" in json.loads((tmp_path / "captions.json").read_text())["own"]


def test_a_variable_may_have_a_name_that_trajectories_would_refuse(tmp_path):
    variant = model(lambda self, net, seed, rows: (rows, -seed), seed=1, rows=0)
    study = make_study(variant=variant, steps=10)
    draw_figures(study, tmp_path, {name: tmp_path / name for name in figure_names(study)})
    assert "plane of two" in json.loads((tmp_path / "captions.json").read_text())["phase"]


@pytest.mark.slow
def test_the_workflow_draws_it_for_a_class_in_a_file(tmp_path):
    study = {"variant": f"{CLONE}/examples/flows/models.py:Lorenz", "dt": 0.01, "duration": 20}
    study["figures"] = [{"name": "maxima", "phase": True, "x": "z"}]
    Folder(tmp_path, {"studies": {"one": study}}).run("results/one/figures/phase.png")
    captions = json.loads((tmp_path / "results/one/figures/captions.json").read_text())
    assert list(captions) == ["maxima", "phase"]
    assert "each maximum" in captions["maxima"]


@pytest.mark.parametrize(
    ("keys", "entry", "said"),
    [
        ({"a": [1, 1.4]}, {}, "add 'trajectories: true'"),
        ({"trials": 2}, {"at": {"trial": 1}}, "add 'trajectories: true'"),
        ({}, {"x": "z"}, "x: there is no 'z'"),
        ({}, {"x": "x", "y": "y[1]"}, r"y: there is no y\[1\]"),
    ],
)
def test_a_config_is_checked_before_any_job(keys, entry, said):
    with pytest.raises(InputError, match=said):
        make_study(variant=Henon, **keys, figures=[{"name": "own", "phase": True, **entry}])
