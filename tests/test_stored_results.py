"""Files of every released format version stay readable. Never regenerate those in data/."""

from pathlib import Path

import netCDF4
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import adnn
from adnn.analysis import axes
from adnn.analysis.switches import switching_table
from adnn.measures.outcomes import Regime, classify, judge

DATA = Path(__file__).parent / "data"
RELABELLED = ("regime", "ideal", "recognised")
JOIN = {"data_vars": "all", "coords": "different", "compat": "equals", "join": "outer"}


@pytest.mark.parametrize("kind", ["runs", "runs-drawn", "trajectories", "switching", "bifurcation"])
def test_version_1_opens_whole_and_saves_again(kind, tmp_path):
    stored = xr.load_dataset(DATA / f"{kind}-v1.nc")
    opened = adnn.open_results(DATA / f"{kind}-v1.nc")
    assert opened.attrs.items() >= stored.attrs.items()
    for name, values in stored.variables.items():
        assert opened[f"{name}_v1" if name in RELABELLED else name].variable.equals(values)
    assert axes.label(opened, "ideal-m-adnn") == "Ideal-M-AdNN"
    assert axes.default(opened, "ideal-m-adnn", "k_r") == 0.9
    opened.to_netcdf(tmp_path / "again.nc")
    assert adnn.open_results(tmp_path / "again.nc").equals(opened)


def test_version_1_keeps_its_measurements_and_its_note():
    runs = adnn.open_results(DATA / "runs-v1.nc")
    assert runs.format_version == 1 and "stand-in" in runs.note
    record = runs.sel(variant="ideal-m-adnn", noise=0, stimulus="p4", trial=0)
    assert record.hits.values.tolist() == [0, 0, 0, 391] and record.ideal.item() is True
    assert record.nearest == record.hopfield == 3
    orbit = adnn.replay(record)
    assert ((orbit.x > 0.5) == orbit.stored.sel(pattern="p4")).all("neuron").sum() == 391
    assert adnn.recognition_table(runs).runs.tolist()[:3] == [4, 2, 1]


@pytest.mark.parametrize("kind", ["runs", "runs-drawn"])
def test_version_1_is_judged_by_the_new_definitions(kind):
    runs = adnn.open_results(DATA / f"{kind}-v1.nc").load()
    regime = classify(runs.lyapunov.values[..., 0], runs.period.values, runs.regime_v1.values == 3)
    target = runs.indexes["pattern"].get_indexer(runs.target.values)[:, None]
    recognised, ideal = judge(regime, runs.hits.values, runs.echoes.values, target)
    for name, expected in zip(RELABELLED, (regime, ideal, recognised), strict=True):
        np.testing.assert_array_equal(runs[name], expected)
    assert (runs.regime == Regime.STABLE).any() and (runs.ideal_v1 & ~runs.ideal).any()
    assert runs.regime.flag_meanings.endswith("stable")
    assert "stable" not in runs.regime_v1.flag_meanings
    counted = (~runs["repeat"] | (runs.start == "random")).broadcast_like(runs.regime)
    assert adnn.recognition_table(runs).runs.sum() == counted.sum()


def test_one_hit_no_longer_makes_a_run_without_a_period_recognised():
    stored = xr.load_dataset(DATA / "runs-v1.nc").sel(variant="ideal-m-adnn", noise=0, trial=[0])
    stored["period"][:] = 0
    stored["hits"].loc[{"stimulus": "p4", "pattern": "p4"}] = 1
    assert adnn.recognition_table(stored.sel(stimulus="p4")).recognised.item() == 0
    assert adnn.recognition_table(stored.sel(stimulus="p3")).recognised.item() == 1


@pytest.mark.parametrize("kind", ["runs", "runs-drawn"])
@pytest.mark.parametrize(
    "cut",
    [
        lambda runs: runs,
        lambda runs: runs.isel(trial=slice(1, None)),
        lambda runs: runs.sortby(["stimulus", "trial"], ascending=False),
        lambda runs: runs.sel(variant="ideal-m-adnn", noise=0.15, stimulus="p2", trial=1),
        lambda runs: runs.where(runs.trial > 0),
        lambda runs: runs.where(runs.period > 0),
        lambda runs: xr.concat([runs.isel(trial=[1]), runs.isel(trial=[0])], "trial", **JOIN),
    ],
)
def test_version_1_opened_with_plain_xarray_gives_the_same_table(kind, cut):
    path = DATA / f"{kind}-v1.nc"
    expected = adnn.recognition_table(cut(adnn.open_results(path)))
    pd.testing.assert_frame_equal(adnn.recognition_table(cut(xr.open_dataset(path))), expected)


@pytest.mark.parametrize(
    ("cut", "cause"),
    [
        (lambda runs: runs.sortby("pattern", ascending=False), "not in the file's order"),
        (lambda runs: runs.isel(pattern=[0, 1], stimulus=[0]), "2 of the 4 patterns"),
        (lambda runs: runs.isel(neuron=slice(50)), "lacks some of the 100 neurons"),
        (lambda runs: xr.concat([runs, runs], "trial", **JOIN), "several seeds"),
    ],
)
def test_what_plain_xarray_loses_of_version_1_is_named(cut, cause):
    with pytest.raises(adnn.InputError, match=f"{cause}.*open_results"):
        adnn.recognition_table(cut(xr.open_dataset(DATA / "runs-v1.nc")))


def test_version_1_baselines_survive_sorting():
    runs = adnn.open_results(DATA / "runs-v1.nc")
    table = adnn.recognition_table(runs.sortby("pattern", ascending=False))
    pd.testing.assert_frame_equal(table, adnn.recognition_table(runs))
    assert (table.query("kind == 'stored'")[["nearest_rule", "hopfield"]] == 1).all(axis=None)


def test_version_1_trajectories():
    orbits = adnn.open_results(DATA / "trajectories-v1.nc")
    rest = orbits.sel(stimulus="rest", trial=0, neuron=0)
    assert rest.time.values.tolist() == [1, 2, 3]
    np.testing.assert_allclose(rest.xi[:2], [2, 0.9 * 2 - 10 + 2])


def test_version_1_schedules_and_diagrams():
    table = switching_table(adnn.open_results(DATA / "switching-v1.nc"))
    lock = table.query("variant == 'gated-adnn' and switch == 'lock'").iloc[0]
    assert (lock.noise, lock.length, lock.runs, lock.switched, lock.most_steps) == (
        0.15,
        120,
        3,
        1,
        2,
    )
    diagram = adnn.open_results(DATA / "bifurcation-v1.nc")
    assert axes.swept(diagram) == ["variant", "k_r"] and diagram.observed == "potential"


@pytest.mark.parametrize(
    ("attrs", "fault"),
    [
        ({"format_version": 99}, "needs a newer adnn"),
        ({"format_version": "CF-1.8"}, "is not a result of adnn"),
        ({}, "is not a result of adnn"),
    ],
)
def test_other_netcdf_files_are_refused(attrs, fault, tmp_path):
    with netCDF4.Dataset(tmp_path / "runs.nc", "w") as file:
        file.setncatts(attrs)
    with pytest.raises(adnn.InputError, match=fault):
        adnn.open_results(tmp_path / "runs.nc")


@pytest.mark.parametrize("kept", [0, 100, 20_000])
def test_a_file_that_was_cut_short_is_named_as_damaged(kept, tmp_path):
    (tmp_path / "runs.nc").write_bytes((DATA / "runs-v1.nc").read_bytes()[:kept])
    with pytest.raises(adnn.InputError, match="is damaged"):
        adnn.open_results(tmp_path / "runs.nc")
