"""Figures show the values of their runs, at the point that they state, and nothing empty."""

import io
import json
import re
import subprocess
import sys
from pathlib import Path

import matplotlib as mpl
import numpy as np
import pytest
import xarray as xr
import yaml
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.text import Text
from PIL import Image

import adnn
from adnn import InputError, plot
from adnn.api.config import make_study
from adnn.figures import style
from adnn.figures.fonts import find_glyphs
from adnn.figures.from_files import draw_figures
from adnn.figures.keys import figure_names, optional_figures, planned_figures
from adnn.figures.text import plain, symbol, untypeset
from adnn.pipeline.settings import load_settings
from adnn.study.store.netcdf import save

from support import CLONE
from support.drawn import cells, classes, legend, lines, panel, stacked, stems

QUICK = {"transient": 300, "steps": 200, "threads": 1}
JOIN = {"data_vars": "all", "coords": "different", "compat": "equals"}
PLANE = {"a": [3, 1, 2], "k_r": [0.9, 0.6], "alpha": [5, 9.5], "trials": 3}


@pytest.fixture(scope="module")
def plane():
    return adnn.sweep("adachi", variant=["adnn", "ideal-m-adnn"], exponents=2, **PLANE, **QUICK)


@pytest.fixture(scope="module")
def orbit():
    runs = adnn.sweep("adachi", stimuli=["p4"], transient=0, steps=120, threads=1)
    return runs.squeeze(), adnn.replay(runs.squeeze())


@pytest.mark.slow
def test_a_map_shows_the_mean_of_distinct_runs_at_the_stated_point(plane):
    figure = plot.map(plane, "lyapunov", x="a", y="k_r")
    own = plane.sel(variant="adnn", alpha=9.5, exponent=0).sortby(["a", "k_r"]).lyapunov
    expected = own.sel(stimulus=["p1", "p2", "p3", "p4"], trial=0).mean("stimulus")
    axes = panel(figure, "AdNN, stored cues")
    np.testing.assert_allclose(cells(axes), expected.transpose("k_r", "a"))
    assert axes.collections[0].norm(0) == pytest.approx(0.5)
    assert "α = 9.5" in figure.caption and "$k_{r}$" in axes.get_ylabel()


@pytest.mark.parametrize(
    ("value", "at", "expected"),
    [
        ("period", {}, lambda runs: runs.period.where(runs.period > 0)),
        ("ideal", {}, lambda runs: runs.ideal),
        ("changes", {}, lambda runs: runs.changes),
        ("hits", {}, lambda runs: runs.hits.sum("pattern")),
        ("hits", {"pattern": "p4"}, lambda runs: runs.hits.sel(pattern="p4")),
        ("closest", {"pattern": ["p1", "p2"]}, lambda runs: runs.closest[..., :2].min("pattern")),
        ("lyapunov", {"exponent": 1}, lambda runs: runs.lyapunov.sel(exponent=1)),
    ],
)
def test_any_variable_is_mapped_at_the_slice_asked_for(plane, value, at, expected):
    point = {"variant": "adnn", "stimulus": "p4", "a": 1}
    figure = plot.map(plane, map=value, x="k_r", y="alpha", at=point | at, log=value == "period")
    wanted = expected(plane.sel(point).isel(trial=0)).sortby("k_r").transpose("alpha", "k_r")
    np.testing.assert_allclose(cells(panel(figure, "AdNN, cue p4")), wanted)


@pytest.mark.slow
@pytest.mark.parametrize(
    "cut",
    [
        lambda runs: runs.sortby(["a", "pattern", "stimulus"], ascending=False),
        lambda runs: runs.sel(variant="adnn", alpha=9.5),
        lambda runs: runs.sel(variant=["adnn"], alpha=[9.5]).squeeze(),
        lambda runs: runs.sel(stimulus="p4", trial=2),
        lambda runs: runs.isel(trial=slice(1, None)),
        lambda runs: runs.where(runs.trial > 0),
        lambda runs: xr.concat([runs.isel(a=[0]), runs.isel(a=[1, 2])], "a", **JOIN),
    ],
)
@pytest.mark.parametrize("value", ["ideal", "period"])
def test_slicing_and_joining_change_no_figure(plane, cut, value):
    arguments = {"x": "a", "y": "k_r", "at": {"stimulus": "p4", "variant": "adnn"}}
    whole, part = (plot.map(runs, value, **arguments) for runs in (plane, cut(plane)))
    np.testing.assert_array_equal(cells(part.axes[0]), cells(whole.axes[0]))
    assert "α = 9.5" in part.caption


@pytest.mark.slow
def test_joined_seeds_are_pooled_and_joined_studies_share_a_figure():
    keys = {"a": [1, 2], "stimuli": ["p1", "random"], "trials": 2, **QUICK}
    first, second = (adnn.sweep("adachi", seed=seed, **keys) for seed in (0, 1))
    for dim in ("trial", "seed"):
        joined = xr.concat([first, second], dim, **JOIN)
        counts = [axes.lines[0].get_ydata().tolist() for axes in plot.curve(joined, "runs").axes]
        assert counts == [[1, 1], [4, 4]]
        drawn = plot.curve(joined, "changes", at={"kind": "untrained"}).axes[0].lines[0]
        both = (first.changes + second.changes).sel(stimulus="random").mean("trial") / 2
        np.testing.assert_allclose(drawn.get_ydata(), both)
    gated = adnn.sweep("adachi", variant="gated-adnn", **keys)
    joined = xr.concat([first, gated], "variant", **JOIN)
    assert legend(plot.curve(joined, "lyapunov")) == ["Ideal-M-AdNN", "gated AdNN"]


def test_the_spread_shows_each_distinct_run(plane):
    figure = plot.spread(plane, "changes", at={"variant": "adnn", "kind": ["stored", "untrained"]})
    stored, _, untrained, mean = (line.get_xdata() for line in figure.axes[0].lines)
    changes = plane.changes.sel(variant="adnn", a=2, k_r=0.9, alpha=9.5)
    assert stored.tolist() == sorted(changes[:4, 0].values)
    assert untrained.tolist() == sorted(changes.sel(stimulus="random").values)
    assert mean == pytest.approx(untrained.mean())


def test_masked_cells_have_no_runs(plane):
    figure = plot.map(plane.where(plane.a != 2), "ideal", x="a", y="k_r")
    assert np.isnan(cells(figure.axes[0])).all(axis=0).tolist() == [False, True, False]
    assert legend(figure) == ["no runs"]


def test_a_curve_is_the_table(plane):
    table = adnn.recognition_table(plane.sel(variant="ideal-m-adnn", k_r=0.9)).sort_values("a")
    figure = plot.curve(plane, "ideal", x="a", by="alpha", at={"variant": "ideal-m-adnn"})
    drawn = lines(panel(figure, "Ideal-M-AdNN, stored cues"))
    for alpha in (5, 9.5):
        rows = table[(table.kind == "stored") & (table.alpha == alpha)]
        np.testing.assert_allclose(drawn[f"$α$ = {alpha}"], rows.ideal)
    np.testing.assert_allclose(drawn["Hopfield network"], rows.hopfield)


def test_one_deterministic_run_has_no_band(plane):
    figure = plot.curve(plane, x="a")
    bands = {
        axes.get_title(): any(
            isinstance(c, PolyCollection | LineCollection) for c in axes.collections
        )
        for axes in figure.axes
    }
    assert bands == {"stored cues": True, "untrained cues": True, "at rest": False}


def test_each_baseline_is_drawn_at_the_point_that_is_stated(plane):
    cue = plane.stored.values[3].copy()
    cue[::5] ^= 1
    runs = adnn.sweep(
        "adachi",
        cues={"p4": cue.reshape(10, 10)},
        variant=["gated-adnn", "ideal-m-adnn"],
        tolerance=[0.1, 0.34],
        noise=[0, 0.1, 0.2, 0.3],
        **QUICK,
    )
    for at, tolerance, rule in (({}, 0.34, [1, 1, 1, 1]), ({"tolerance": 0.1}, 0.1, [1, 1, 0, 0])):
        figure = plot.curve(runs, x="noise", at=at)
        assert f"tolerance = {tolerance}" in figure.caption
        assert lines(panel(figure, "stored cues"))["nearest-pattern rule"].tolist() == rule
        matrix = cells(panel(plot.confusion(runs, at=at), "nearest-pattern rule"))
        assert matrix[3, 3] == (tolerance > 0.2)


def test_right_answers_lie_on_the_diagonal_in_any_order_of_cues(plane):
    stored = plane.stored.values.copy()
    stored[:, :3] ^= 1
    cues = {name: stored[int(name[1]) - 1].reshape(10, 10) for name in ("p3", "p1", "p4", "p2")}
    runs = adnn.sweep("adachi", cues=cues, variant="gated-adnn", **QUICK)
    figure = plot.confusion(runs.sortby("pattern", ascending=False))
    np.testing.assert_array_equal(cells(panel(figure, "gated AdNN")), np.eye(5))
    first = figure.axes[0]
    assert [t.get_text() for t in first.get_xticklabels()] == ["p4", "p3", "p2", "p1", "(none)"]
    assert [t.get_text() for t in first.get_yticklabels()] == ["p4", "p3", "p2", "p1", "(none)"]


def test_nothing_empty_is_drawn():
    runs = adnn.sweep("adachi", noise=[0, 0.2], trials=2, **QUICK)
    figure = plot.curve(runs)
    assert [axes.get_title() for axes in figure.axes] == ["stored cues", "untrained cues"]
    assert "at rest" in figure.caption
    resting = adnn.sweep(
        "adachi", variant="adnn", stimuli=["rest"], start="p1", a=[1.9, 2], **QUICK
    )
    assert legend(plot.curve(resting)) == ["AdNN"]
    table = adnn.recognition_table(resting)
    shown = [r for r in style.REGIME_COLOURS if r in table and table[r].any()]
    assert legend(plot.curve(resting, "regime")) == shown and "stable" in shown


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"a": [2]}, "patterns recognition"),
        ({"noise": [0, 0.1], "stimuli": ["rest"]}, "patterns recognition"),
        ({"a": [1, 2]}, "patterns recognition_a lyapunov_a regime_a"),
        (
            {"a": [1, 2], "noise": [0, 0.1]},
            "patterns recognition_a lyapunov_a regime_a recognition_noise",
        ),
        (
            {"a": range(5), "k_f": [0, 0.1], "alpha": range(9), "figures": ["period_a_k_f"]},
            "period_a_k_f patterns lyapunov_a_alpha regime_a_alpha period_a_alpha ideal_a_alpha "
            "recognition_k_f",
        ),
        (
            {"exponents": 3, "transient_length": True, "trajectories": True},
            "patterns recognition spectrum raster distances dimension transient_length",
        ),
        (
            {"a": [1, 2], "figures": [{"name": "Regime_a", "curve": "stable"}]},
            "Regime_a patterns recognition_a lyapunov_a",
        ),
    ],
)
def test_default_figures(keys, expected):
    assert stems(make_study(stored="adachi", **keys)) == expected.split()


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"map": "perod"}, "did you mean 'period'"),
        ({"map": "dimension"}, "no 'dimension' to draw"),
        ({"map": "period", "x": "kr"}, "did you mean 'k_r'"),
        ({"map": "period", "x": "a", "y": "a"}, "same axis"),
        ({"map": "period", "x": "noise"}, "one value only"),
        ({"map": "period", "at": {"a": 1}}, "two swept axes"),
        ({"map": "period", "by": "a"}, "'by' does not go with 'map'"),
        ({"map": "period", "curve": "ideal"}, "exactly one"),
        ({}, "exactly one"),
        ({"name": "period_a_kr"}, "did you mean 'period_a_k_r'"),
        ({"curve": "ideal", "at": {"stimulus": "p9"}}, "there is no 'p9'"),
        ({"curve": "ideal", "at": {"k_r": 0.85}}, "nearest value is 0.[89]"),
        ({"curve": "ideal", "at": {"k_r": "high"}}, "expected a number"),
        ({"curve": "ideal", "x": "a", "at": {"k_r": [0.8, 0.9]}}, "give it one value"),
        ({"curve": "ideal", "at": {"a": {"start": 7}}}, "no value is in that range"),
        ({"curve": "ideal", "at": {"kind": "rest", "stimulus": "p1"}}, "no stimulus"),
        ({"curve": "ideal", "at": {"a": {"step": 0}}}, "above 0"),
        ({"raster": True}, "trajectories: true"),
        ({"spectrum": True}, "more than one exponent"),
        ({"basins": True}, r"measures: \[attractor\]"),
        ({"confusion": True, "at": {"stimulus": "p1"}}, "cue or untrained"),
        ({"curve": "ideal", "name": "../up"}, "not a plain file name"),
    ],
)
def test_a_figure_that_cannot_be_drawn_is_refused_before_any_job(entry, message):
    with pytest.raises(InputError, match=rf"figures\.0.*{message}"):
        make_study(stored="adachi", a=[1, 2], k_r=[0.8, 0.9], figures=[{"name": "f", **entry}])


def test_python_refuses_with_the_same_words(plane):
    with pytest.raises(InputError, match="did you mean 'period'"):
        plot.map(plane, "perod")
    with pytest.raises(InputError, match=r"trajectories\.nc"):
        plot.raster(plane)
    with pytest.raises(InputError, match="'a' is empty"):
        plot.curve(plane.isel(a=[]))
    with pytest.raises(InputError, match="whole patterns"):
        plot.patterns(plane.isel(neuron=slice(50)))


def test_naming_figures_imports_nothing_heavy():
    code = "import adnn.figures.keys, sys; print({'matplotlib', 'xarray'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.slow
def test_drawing_on_given_axes_leaves_matplotlib_as_it_was(plane, orbit):
    before = dict(mpl.rcParams)
    figure = Figure((13, 8), layout="constrained")
    grid = figure.subplots(2, 3).ravel()
    functions = plot.map, plot.curve, plot.spectrum, plot.patterns
    for function, axes in zip(functions, grid, strict=False):
        assert function(plane, ax=axes) is figure and axes.has_data()
    plot.raster(orbit[1], ax=grid[4])
    assert not grid[5].has_data() and grid[0].get_title() == "AdNN, stored cues"
    assert any(text.get_text() == "At $k_{r}$ = 0.9." for text in grid[0].texts)
    figure.savefig(io.BytesIO())
    assert dict(mpl.rcParams) == before


def test_the_spectrum(plane):
    at = {"stimulus": "p2", "a": 2, "alpha": 5}
    expected = plane.lyapunov.sel(variant="adnn", trial=0, **at).sortby("k_r")
    point = lines(plot.spectrum(plane, at=at).axes[0])["AdNN"]
    np.testing.assert_allclose(point, expected.sel(k_r=0.9))
    along = panel(plot.spectrum(plane, x="k_r", at=at), "AdNN, cue p2").lines[:2]
    np.testing.assert_allclose([line.get_ydata() for line in along], expected.T[::-1])


def test_a_raster_and_distances_show_the_orbit(orbit):
    record, run = orbit
    window = {"time": slice(11, 40)}
    np.testing.assert_array_equal(cells(plot.raster(run, at=window).axes[0]), run.x[10:40].T)
    odd = plot.raster(run, at={"time": slice(11, 40, 2)})
    np.testing.assert_array_equal(cells(odd.axes[0]), run.x[10:40:2].T)
    np.testing.assert_array_equal(cells(plot.raster(run, "xi").axes[0]), run.xi.T)
    marks = lines(plot.distances(run, at={"pattern": "p4"}).axes[0])["the pattern"]
    assert len(marks) == record.hits.sel(pattern="p4") > 0


def test_patterns_and_cues_are_drawn_as_they_were_read():
    stored = {"random": [2, 3], "shape": [[2, 5], [4, 6]]}
    runs = adnn.sweep(stored, occlusion=[0, 0.5], stimuli=["stored"], **QUICK)
    for patterns, shape in ((2, (2, 5)), (3, (4, 6))):
        point = {"patterns": patterns, "neurons": shape[0] * shape[1]}
        *drawn, cue = (image.get_array() for image in plot.patterns(runs, at=point).axes[0].images)
        pixels = runs.stored.sel(point).isel(trial=0)[:patterns, : point["neurons"]]
        np.testing.assert_array_equal(drawn, pixels.values.reshape(-1, *shape))
        assert (cue[: shape[0] // 2] == drawn[0][: shape[0] // 2]).all()
        assert not cue[shape[0] // 2 :].any()


@pytest.mark.slow
def test_capacity_has_both_baselines_for_each_size():
    stored = {"random": [2, 12], "shape": [[5, 5], [6, 6]]}
    runs = adnn.sweep(stored, stimuli=["stored"], trials=2, **QUICK)
    table = adnn.recognition_table(runs).query("neurons == 36")
    axes = panel(plot.capacity(runs), "$N$ = 36")
    np.testing.assert_allclose(axes.lines[0].get_xdata(), [2 / 36, 12 / 36])
    for label, column in (
        ("nearest-pattern rule", "nearest_rule"),
        ("Hopfield network", "hopfield"),
    ):
        np.testing.assert_allclose(lines(axes)[label], table[column])


class Latch(adnn.Model):
    """Each neuron has two fixed points while the bias is small, and one beyond."""

    label = "latch $1$"
    state = ("y",)
    start = "random"
    b_0: float = 0.0

    def output(self, y):
        return adnn.sigmoid(10 * y)

    def step(self, net, x, y):
        return (2 * x - 1 + self.b_0,)


def test_basins_along_an_axis_of_a_users_model():
    runs = adnn.sweep(
        np.array([[[1, 1]]]),
        variant=Latch,
        stimuli=["rest"],
        b_0=[-2, 0, 0.1, 2],
        trials=40,
        measures=["attractor"],
        **QUICK,
    )
    (axes,) = plot.basins(runs, x="b_0").axes
    shares = stacked(axes, range(4))
    np.testing.assert_allclose(shares.sum(axis=0), 1)
    assert (shares > 0).sum(axis=0).tolist() == [1, 4, 4, 1] and len(shares) == 4
    assert axes.get_title() == r"latch \$1\$, at rest" and "$b_{0}$" in axes.get_xlabel()
    counted = plot.curve(runs, "attractor").axes[0].lines[0].get_ydata()
    assert counted.tolist() == [1, 4, 4, 1]


def test_hysteresis_shows_both_directions():
    diagram = adnn.bifurcation(
        np.array([[[1, 1]]]),
        {"along": "b_0", "carry": "both", "observe": "x"},
        variant=Latch,
        stimuli=["rest"],
        b_0=[-2, 0, 2],
        transient=50,
        steps=2,
    )
    figure = plot.bifurcation(diagram)
    assert legend(figure) == ["carried upward", "carried downward"]
    up, down = (line.get_ydata()[line.get_xdata() == 0] for line in figure.axes[0].lines)
    assert (up < 0.01).all() and (down > 0.99).all()


def test_transitions_and_retrievals_are_the_counts():
    keys = {"variant": "adnn", "stimuli": ["rest"], "start": "random", "trials": 3, "threads": 1}
    runs = adnn.sweep("adachi", measures=["transitions"], transient=0, **keys)
    counts = runs.transitions.sum(["stimulus", "trial"]).values
    written = [text.get_text() for text in plot.transitions(runs).axes[0].texts]
    assert written == [str(count or "") for count in counts.ravel()] and counts.any()
    bars = plot.retrievals(runs).axes[0].patches
    heights = np.reshape([bar.get_height() for bar in bars], (2, 4))
    np.testing.assert_allclose(heights[0], runs.hits.mean(["stimulus", "trial"]))
    np.testing.assert_allclose(heights.sum(axis=0), runs.retrievals.mean(["stimulus", "trial"]))


def test_a_swept_schedule():
    schedule = [{"cue": "p1", "steps": 200}, {"cue": "rest", "steps": 3}]
    switching = adnn.switching("adachi", schedule, variant="gated-adnn", noise=[0.45, 0], trials=4)
    figure = plot.switching(switching, x="noise")
    assert lines(figure.axes[0])["gated AdNN"].tolist() == [1, 0]
    assert len(figure.axes) == 1 and "too short" in figure.caption
    plot.switching(switching).savefig(io.BytesIO())


def test_names_stay_text(tmp_path):
    names = ["=1+1", "$\\frac{$", "_<b>", "x_1 $a$"]
    for number, name in enumerate([*names, "cue"]):
        np.savetxt(tmp_path / f"{name}.txt", np.eye(5, k=number - 1))
    files = [tmp_path / f"{name}.txt" for name in names]
    runs = adnn.sweep(files, cues={"=1+1": tmp_path / "cue.txt"}, a=[1, 2], **QUICK)
    by_pattern = plot.curve(runs, "closest", by="pattern", at={"stimulus": names[1]})
    for figure in (plot.confusion(runs), plot.patterns(runs), by_pattern):
        with mpl.rc_context({"svg.fonttype": "none"}):
            figure.savefig(drawn := io.StringIO(), format="svg")
        texts = re.findall(r">\s*([^<>]+)</text>", drawn.getvalue())
        assert {name.replace("<", "&lt;").replace(">", "&gt;") for name in names} <= set(texts)


def test_letters_get_a_font_or_a_note():
    figure = style.new_figure(5, 2)
    bold_script, unassigned = "\U0001d4d0", "\U000e0fff"  # matplotlib's usual font has neither.
    text = figure.text(0, 0, f"{symbol('k_r')} 猫 {bold_script}")
    note = find_glyphs(figure)
    assert text.get_text().startswith("k_r") and (
        len(text.get_fontfamily()) > 1 or "U+732B" in note
    )
    figure.text(0, 0.5, unassigned)
    figure.savefig(io.BytesIO())
    assert any("U+E0FFF" in text.get_text() for text in figure.findobj(Text))
    assert untypeset(f"{symbol('k_r')} costs {plain('$5 or $6')}") == "k_r costs $5 or $6"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "functions"),
    [
        ("runs", [plot.overview, plot.curve, plot.patterns, plot.retrievals]),
        ("runs-drawn", [plot.overview, plot.curve, plot.patterns]),
        ("trajectories", [plot.raster, plot.distances]),
        ("switching", [plot.switching]),
        ("bifurcation", [plot.bifurcation]),
    ],
)
def test_version_1_files_are_drawn(file, functions):
    with adnn.open_results(CLONE / f"tests/data/{file}-v1.nc") as results:
        for function in functions:
            figure = function(results)
            assert figure.axes[0].has_data() and results.attrs.get("note", "") in figure.caption


@pytest.mark.slow
def test_a_study_gets_exactly_its_files_and_a_vector_pdf(tmp_path):
    keys = {"variant": "adnn", "stimuli": ["p4"], "a": [1, 2], "k_r": [0.5, 0.9], "steps": 30}
    keys |= {"transient": 0, "trajectories": True, "measures": ["energy"]}
    entry = {"name": "shrimps", "map": "period", "x": "k_r", "y": "a", "at": {"stimulus": "p4"}}
    study = make_study(stored="adachi", figures=[entry], **keys)
    results = adnn.sweep("adachi", threads=1, **keys)
    save(results, tmp_path / "runs.nc")
    save(results, tmp_path / "trajectories.nc")
    (folder := tmp_path / "figures").mkdir()
    draw_figures(study, tmp_path, {name: folder / name for name in figure_names(study)})
    assert sorted(path.name for path in folder.iterdir()) == sorted(figure_names(study))
    assert next(iter(json.loads((folder / "captions.json").read_text()))) == "shrimps"
    pdf = (folder / "shrimps.pdf").read_bytes()
    assert b"/FontFile2" in pdf and b"/Subtype /Image" not in pdf
    (clip,) = json.loads((folder / "frames.json").read_text())["panels"]
    assert clip["cue"] == clip["target"] == "".join(map(str, results.stored.values[3]))
    assert clip["title"] == "AdNN, cue p4" and len(clip["frames"]) == 30
    assert Image.open(folder / "frames.gif").n_frames == 30


@pytest.mark.slow
def test_few_figures_are_default_and_any_other_can_be_a_target(tmp_path):
    keys = {"variant": "adnn", "a": [1, 2], "k_r": [0.5, 0.9], "alpha": [5, 10], "exponents": 2}
    keys |= {"measures": ["energy", "first_hit", "transitions", "attractor"], "steps": 30}
    study = make_study(stored="adachi", transient=0, **keys)
    assert len(planned_figures(study)) == 10
    assert {"energy_a_k_r", "ideal_a_alpha", "spectrum_alpha"} < set(optional_figures(study))
    save(adnn.sweep("adachi", transient=0, threads=1, **keys), tmp_path / "runs.nc")
    drawn = []
    for processes in (1, 2):
        (folder := tmp_path / str(processes)).mkdir()
        out = {name: folder / name for name in ("ideal_a_alpha.png", "energy.pdf")}
        draw_figures(study, tmp_path, out, processes)
        drawn.append({path.name: path.read_bytes() for path in folder.iterdir()})
    assert drawn[0] == drawn[1] and drawn[0].keys() == out.keys()


def test_a_request_as_it_is_typed_in_a_config(tmp_path):
    (config := tmp_path / "config.yaml").write_text(
        "studies: {s: {stored: adachi, trials: 9, trajectories: true, figures: ["
        "{name: 1, raster: true, at: {trial: 3, time: {start: 5100, stop: 5200}}},"
        "{name: 2, raster: xi, at: {stimulus: p2, neuron: {stop: 9}}}]}}"
    )
    study = load_settings([config], {}).studies["s"]
    assert figure_names(study)[:4] == ["1.png", "1.pdf", "2.png", "2.pdf"]
    assert [figure.arguments.get("raster") for figure in planned_figures(study)[:2]] == [None, "xi"]


def test_the_example_has_a_figure_for_each_analysis():
    studies = load_settings([CLONE / "examples/adachi-1997/config.yaml"], {}).studies
    names = {Path(name).stem for study in studies.values() for name in figure_names(study)}
    assert names >= {"retrievals", "transitions", "energy_time", "response", "switching"}
    assert names >= {"spectrum_k_r", "dimension_k_r"}


def test_the_manuals_figures_can_be_asked_for():
    page = (CLONE / "docs/figures.md").read_text()
    keys = yaml.safe_load(re.search(r"```yaml\n(.*?)```", page, re.DOTALL)[1])
    study = make_study(stored="adachi", a=[1, 2], k_r=[0.7, 0.8, 0.9], **keys)
    assert stems(study)[:2] == ["shrimps", "recall"]


class Tanh(adnn.Model):
    state = ("y",)
    threshold = 0
    decay: float = 0.5
    gain: float = 0.1

    def output(self, y):
        return np.tanh(y)

    def step(self, net, x, y):
        return self.decay * y + self.gain * (2 * net.cue - 1)


def test_an_orbits_frames_use_its_models_threshold():
    orbit = adnn.Network("adachi", Tanh).run("p1", 10)
    assert orbit["x"].max() < 0.5
    assert legend(plot.distances(orbit)) == ["the pattern"]


def test_a_period_map_tells_divergence_from_chaos():
    runs = adnn.sweep("adachi", variant=Tanh, decay=[0.5, 9], gain=[1, 2], stimuli=["p1"], **QUICK)
    figure = plot.map(runs, "period", x="decay", y="gain")
    assert classes(figure.axes[0]).tolist() == [["period 1", "diverged"]] * 2
    assert sorted(legend(figure)) == ["diverged", "period 1"]
    every_run_diverges = runs.assign(regime=xr.full_like(runs["regime"], 3))
    assert legend(plot.map(every_run_diverges, "period", x="decay", y="gain")) == ["diverged"]


@pytest.mark.slow
def test_a_held_graph_or_start_lets_the_shown_axis_act():
    keys = {"graph": ["full", "lattice", "small-world"], "degree": [4, 8], "rewire": [0, 1]}
    keys |= {"start": ["zero", "random"], "start_width": [0.1, 1], "stimuli": ["p1"], **QUICK}
    runs = adnn.sweep("adachi", variant="adnn", **keys)
    held = {
        "degree": "graph = lattice",
        "rewire": "graph = small-world",
        "start_width": "start = random",
    }
    for axis, text in held.items():
        assert text in plot.curve(runs, "lyapunov", x=axis).caption
    assert "graph = full" in plot.curve(runs, "lyapunov", x="start_width").caption
    reordered = runs.sel(start=["random", "zero"])
    assert "start = zero" in plot.curve(reordered, "lyapunov", x="degree").caption
    assert "start = random" in plot.curve(runs.sel(start="random"), "lyapunov", x="degree").caption
    diagram = adnn.bifurcation("adachi", "rewire", variant="adnn", **keys)
    assert (diagram["graph"] == "small-world").all()


def test_only_the_axis_tolerance_stands_in_for_the_note_on_the_tolerance():
    class Lenient(Tanh):
        gain_tolerance: float = 0.0

    runs = adnn.sweep("adachi", variant=Lenient, gain_tolerance=[0, 1], stimuli=["p1"], **QUICK)
    caption = plot.overview(runs).caption
    assert "gain_tolerance = 0" in caption and "a tolerance of 0.34 of the pixels" in caption


def test_every_figure_of_the_nearest_pattern_rule_says_that_it_rejects():
    keys = {"stimuli": ["p1"], **QUICK}
    grid = adnn.sweep("adachi", noise=[0, 0.4], a=[1, 2], **keys)
    assert adnn.recognition_table(grid.sel(noise=0.4))["nearest_rule"].max() == 0
    points = adnn.sweep("adachi", points=[{"a": 1, "k_r": 0.8}, {"a": 2, "k_r": 0.9}], **keys)
    for figure in (
        plot.overview(grid),
        plot.curve(grid),
        plot.curve(grid, "nearest_rule"),
        plot.map(grid, "nearest_rule"),
        plot.scatter(points, "nearest_rule"),
        plot.pairs(points, "nearest_rule"),
        plot.capacity(adnn.sweep({"random": [2, 4]}, **keys)),
        plot.confusion(adnn.sweep("adachi", cues="adachi", **QUICK)),
    ):
        assert "even where the nearest one is right" in figure.notes
    assert "nearest" not in plot.curve(grid, "lyapunov").notes
