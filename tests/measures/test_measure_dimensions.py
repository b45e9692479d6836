"""A DataArray that a user's measure returns keeps its dimensions and their coordinates."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import adnn
from adnn.api.config import make_study
from adnn.base import limits
from adnn.figures.defaults import Catalogue
from adnn.study import cost
from adnn.study.spec import Study

from support import CLONE, logistic
from support.folder import Folder, edit
from support.logistic import Logistic

KEYS = {"variant": Logistic, "r": [2.5, 3.2, 5], "neurons": 3, "transient": 500, "steps": 8}


def sweep(*measures, **keys):
    return adnn.sweep(measures=list(measures), **KEYS | keys)


def over(dim, labels, values=None):
    values = np.ones(len(labels)) if values is None else values
    return xr.DataArray(values, {dim: labels}, [dim])


def spectrum(orbit):
    power = np.abs(np.fft.rfft(orbit.x.values[:, 0])) ** 2
    frequency = "frequency", np.fft.rfftfreq(orbit.sizes["time"]), {"units": "1/step"}
    about = {"units": "seconds", "long_name": "power of x", "role": "parameter"}
    return xr.DataArray(power, {"frequency": frequency}, ["frequency"], attrs=about)


def several(orbit):
    x = orbit.x
    ends = xr.concat([x.min("time"), x.max("time")], pd.Index(["low", "high"], name="end"))
    return xr.Dataset(
        {
            "ends": ends,
            "width": ends.max("neuron"),
            "profile": x.mean("time"),
            "field": x.mean("neuron"),
            "multiplier": np.exp(orbit.lyapunov),
            "level": x.mean(),
        }
    )


@pytest.fixture(scope="module")
def runs():
    return sweep(spectrum, several, exponents=2, trials=2)


def test_the_variables_have_their_dimensions_labels_and_attributes(runs):
    assert runs.spectrum.dims == ("r", "trial", "frequency")
    assert runs.ends.dims == ("r", "trial", "end", "neuron")
    assert runs.level.dims == ("r", "trial")
    assert runs.frequency.values.tolist() == [0, 0.125, 0.25, 0.375, 0.5]
    assert runs.end.values.tolist() == ["low", "high"]
    assert runs.frequency.units == "1/step"
    assert runs.spectrum.attrs == {"long_name": "power of x", "units": "seconds", "role": "measure"}
    np.testing.assert_allclose(runs.width.sel(r=3.2, trial=0), [0.513045, 0.799455], atol=1e-6)
    assert runs.ends.sel(r=5).isnull().all() and runs.spectrum.sel(r=5).isnull().all()


def test_a_record_replays_to_the_same_arrays(runs):
    record = runs.sel(r=3.2, trial=1)
    orbit = adnn.replay(record, variant=Logistic)
    again = several(orbit).assign(spectrum=spectrum(orbit)).drop_vars("multiplier")
    for name, values in again.items():
        xr.testing.assert_equal(record[name].reset_coords(drop=True), values)


def test_they_are_saved_joined_and_left_out_of_tables(runs, tmp_path):
    runs.to_netcdf(tmp_path / "runs.nc")
    with adnn.open_results(tmp_path / "runs.nc") as opened:
        xr.testing.assert_identical(opened.spectrum, runs.spectrum)
        joined = adnn.concat([opened, sweep(spectrum, several, r=[3.5], steps=4)], "r")
    assert joined.spectrum.sel(r=3.5, trial=0).notnull().values.tolist() == [1, 0, 1, 0, 1]
    columns = set(adnn.summary_table(joined))
    assert columns & {"spectrum", "ends", "profile", "field", "multiplier", "level"} == {"level"}


@pytest.mark.slow
@pytest.mark.parametrize("name", ["spectrum", "ends", "width", "profile", "field", "multiplier"])
def test_each_has_a_figure_along_its_own_dimensions(runs, name):
    plan = Catalogue(make_study(measures=[spectrum, several], **KEYS)).named()[name]
    axes = getattr(adnn.plot, plan.function)(runs, **plan.arguments).axes[0]
    assert axes.has_data() and "Lyapunov" not in axes.get_ylabel()


def test_a_figure_can_be_asked_for_at_a_label():
    def ask(**at):
        figure = {"name": "mine", "curve": "ends", "x": "r", "at": at}
        return make_study(measures=[several], figures=[figure], **KEYS)

    ask(end="high", neuron=2)
    with pytest.raises(adnn.InputError, match="there is no 'top'"):
        ask(end="top")


def test_the_orbits_own_dimensions_are_filled_by_label():
    def parts(orbit):
        x = orbit.x
        return {
            "backward": x.isel(time=-1, neuron=slice(None, None, -1)),
            "change": x.diff("time").transpose("neuron", "time"),
            "unlabelled": xr.DataArray(x.values[-1], dims="neuron"),
            "like": x.isel(time=-1).rename(neuron="other") * x.isel(time=-1),
        }

    # The trial run has a shorter transient, and so other times.
    found = sweep(parts, neurons=[3, 1, 4, 2], transient=10_001, trajectories=True, r=3.9)
    last = found.x.isel(time=-1, drop=True)
    xr.testing.assert_equal(found.backward, last)
    xr.testing.assert_equal(found.unlabelled, last)
    xr.testing.assert_equal(found.change, (found.x - found.x.shift(time=1)).transpose(..., "time"))
    np.testing.assert_array_equal(found.like, last.values[..., None] * last.values[..., None, :])
    assert adnn.plot.series(found).axes[0].get_ylabel() == "$x$"


@pytest.mark.parametrize(
    "stored",
    [
        [CLONE / f"src/adnn/inputs/patterns/data/numerals/stored/p{n}.txt" for n in (3, 1, 2)],
        {"random": [11, 2], "shape": [3, 3]},
    ],
)
def test_values_stay_with_their_patterns(stored):
    def pixels(orbit):
        return {"black": orbit.stored.sum("neuron"), "copy": orbit.stored.sortby("pattern").T}

    found = adnn.sweep(stored, measures=pixels, stimuli=["rest"], transient=1, steps=2)
    found = found.squeeze("stimulus").squeeze("trial")
    np.testing.assert_array_equal(found.black.squeeze(), found.stored.sum("neuron", min_count=1))
    np.testing.assert_array_equal(found["copy"].squeeze().transpose(..., "neuron"), found.stored)


def test_the_mean_of_a_single_neuron_is_still_a_number():
    def level(orbit):
        return orbit.x.mean("time")

    assert "level" in adnn.summary_table(sweep(level, neurons=1))
    for neurons in ([1, 2], [2, 1]):
        found = sweep(level, neurons=neurons).level.sel(r=2.5, neurons=1, trial=0)
        np.testing.assert_allclose(found, [0.6, np.nan])


def test_a_run_may_give_some_of_the_labels_in_any_order():
    def some(orbit):
        first = orbit.r < 3
        labels = ["a", "b", "c"] if first else ["c", "a"]
        grid = over("part", labels, [ord(label) for label in labels]) * over("sign", [1], [1])
        return {"grid": grid if first else grid.T, "plain": [1, 2] if first else [3]}

    found = sweep(some).sel(r=3.2, trial=0)
    np.testing.assert_array_equal(found.grid.sel(sign=1), [97, np.nan, 99])
    np.testing.assert_array_equal(found.plain, [3, np.nan])
    assert found.plain.dims == ("plain_index",)


@pytest.mark.parametrize("nothing", [np.nan, xr.DataArray([], dims="frequency")])
@pytest.mark.parametrize("rates", [[2.5, 3.2], [3.2, 2.5], [5, 2.5, 3.2]])
def test_nan_stands_for_the_array_in_any_run(rates, nothing):
    def of_cycles(orbit):
        return spectrum(orbit) if orbit.period > 1 else nothing

    found = sweep(of_cycles, r=rates).of_cycles
    assert found.sizes["frequency"] == 5 and (found.notnull() == (found.r == 3.2)).all()


@pytest.mark.parametrize(
    ("later", "message"),
    [
        (over("bin", [0.1, 0.3]), r"at bin = 0.3, which its trial run did not have.*r = 3.2"),
        (over("bin", ["0.1", "0.2"]), "at bin = '0.1', which"),
        (xr.DataArray([1, 2], dims="bin"), "at bin = 0, which"),
        (over("edge", [0.1, 0.2]), "over edge after an array over bin"),
        (1.0, r"with the shape \(\) after an array over bin"),
    ],
)
def test_other_labels_in_a_later_run_are_refused(later, message):
    def counts(orbit):
        return over("bin", [0.1, 0.2]) if orbit.r < 3 else later

    with pytest.raises(adnn.InputError, match=message):
        sweep(counts)


@pytest.mark.parametrize(
    ("returned", "message"),
    [
        *(
            (over(dim, [1, 2]), f"the dimension '{dim}', which is the name of .*; rename the dim")
            for dim in ("r", "shift", "x", "trial", "period", "seed", "mine", "kind", "signature")
        ),
        ({"a": over("b", [1, 2]), "b": 1}, "the dimension 'b', which is the name of another"),
        ({"a": [1, 2], "a_index": 1}, "the dimension 'a_index', which is the name of another"),
        ({"a": over("k", [1, 2]), "b": over("k", [2, 1])}, "along which 'a' has other labels"),
        (over("frequency", [0, 0.5]), "along which 'spectrum' has other labels"),
        (over("time", [0, 1]), "at time = 0, which the orbit does not have; rename"),
        (xr.DataArray([1, 2], dims="neuron"), "2 entries along 'neuron', of which the orbit has 3"),
        (over("k", [1, 1]), "a label twice"),
        (over("k", [1, np.nan]), "neither finite numbers nor text"),
        (over("k", pd.interval_range(0, 2)), "neither finite numbers nor text"),
        (over("my bins", [1, 2]), "a plain Python name"),
        (over("k", [1, 2], [1j, 2j]), "an array of complex128"),
        ({"a": np.ones((2, 2))}, r"shape \(2, 2\); return .* a DataArray"),
    ],
)
def test_what_cannot_be_stored_is_refused_before_any_job(returned, message):
    def mine(orbit):
        return returned

    with pytest.raises(adnn.InputError, match=message):
        make_study(measures=[spectrum, mine], **KEYS)


def test_a_pattern_is_the_users_own_dimension_where_none_is_stored():
    def shapes(orbit):
        return over("pattern", ["wave", "spot"], [1, 2])

    found = sweep(shapes)
    assert found.shapes.sel(r=2.5, pattern="spot") == 2 and len(adnn.summary_table(found)) == 3


def test_the_sizes_count_every_entry(monkeypatch):
    def whole(orbit):
        return orbit.x

    keys = KEYS | {"measures": [whole], "steps": 1000}
    study = make_study(**keys)
    assert cost.box_bytes(study.designs[0], study.box(study.designs[0])) > 3 * 3000 * 8
    for steps, is_drawn in ((1000, True), (400_000, False)):
        plans = Catalogue(make_study(**keys | {"steps": steps})).defaults()
        assert any(plan.name == "whole" for plan in plans) == is_drawn
    monkeypatch.setattr(limits, "FILE_BYTES", 3 * 3000 * 8)
    with pytest.raises(adnn.InputError, match="bytes of results are over the limit"):
        make_study(**keys)


def test_jobs_get_the_same_variables():
    study = make_study(measures=[spectrum, several], **KEYS)
    again = Study.from_json(json.loads(json.dumps(study.to_json(), sort_keys=True)))
    assert [own.variables for own in again.user_measures] == [
        own.variables for own in study.user_measures
    ]
    assert again.designs[0].digest == study.designs[0].digest


MINE = """
import numpy as np
import xarray as xr

def mine(orbit):
    x = orbit.x
    frequency = np.fft.rfftfreq(x.sizes["time"])
    power = np.abs(np.fft.rfft(x.values[:, 0])) * float(open("scale.txt").read())
    ends = [x.min("time"), x.max("time")]
    return {
        "power": xr.DataArray(power, {"frequency": frequency}, attrs={"units": "days"}),
        "ends": xr.DataArray(ends, {"end": ["low", "high"], "neuron": x.neuron}),
        "field": x.mean("neuron"),
    }
"""


@pytest.mark.slow
def test_the_workflow_stores_draws_and_follows_them(tmp_path, monkeypatch):
    keys = KEYS | {"variant": "models.py:Logistic", "measures": ["mine.py:mine"], "steps": 2100}
    folder = Folder(tmp_path, {"studies": {"s": keys | {"trajectories": True}}})
    (folder / "models.py").write_text(Path(logistic.__file__).read_text())
    (folder / "mine.py").write_text(MINE)
    (folder / "scale.txt").write_text("1")
    folder.run()
    monkeypatch.chdir(tmp_path)

    def stored():
        with adnn.open_results("results/s/runs.nc") as runs:
            return runs[["power", "ends", "field"]].load()

    first = stored()
    xr.testing.assert_equal(first, adnn.sweep(**keys)[list(first)])
    assert all((folder / f"results/s/figures/{name}.png").exists() for name in first)
    assert not set(first) & set(pd.read_csv("results/s/summary.csv"))
    assert "The power (days) over r and frequency" in (folder / "results/report.html").read_text()
    assert not folder.due()

    edit(folder / "mine.py", '"low", "high"', '"least", "most"')
    edit(folder / "models.py", "    r: float", "    # The rate of growth.\n    r: float")
    folder.run()
    assert stored().end.values.tolist() == ["least", "most"]
    edit(folder / "models.py", "The rate of growth", "The rate")
    folder.run()
    np.testing.assert_array_equal(stored().field, first.field)
    (folder / "scale.txt").write_text("2")
    assert folder.due()["simulate"]
