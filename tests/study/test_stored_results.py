"""Files of every released format version stay readable. Never regenerate those in data/."""

import netCDF4
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import adnn
from adnn.analysis import metadata
from adnn.analysis.basins import basins_table
from adnn.analysis.confusion import answer_blocks, confusion_blocks
from adnn.analysis.ranking import best_points
from adnn.analysis.retrievals import retrievals_table, transitions_table
from adnn.analysis.switches import switching_table
from adnn.measures.regimes import Regime
from adnn.study.memory.recognition import judge

from support import DATA

RELABELLED = ("regime", "ideal", "recognised")
JOIN = {"data_vars": "all", "coords": "different", "compat": "equals", "join": "outer"}


def by_rule_1(runs, diverged):
    """The labels that adnn 0.3.0 gives."""
    exponent, has_period = runs.lyapunov.values[..., 0], runs.period.values > 0
    cases = {
        Regime.DIVERGED: diverged,
        Regime.UNSTABLE: has_period & (exponent > 0.005),
        Regime.PERIODIC: has_period,
        Regime.STABLE: exponent < -0.005,
        Regime.CHAOTIC: exponent > 0.005,
    }
    return np.select(list(cases.values()), list(cases), Regime.UNDECIDED)


@pytest.mark.parametrize("kind", ["runs", "runs-drawn", "trajectories", "switching", "bifurcation"])
def test_version_1_opens_whole_and_saves_again(kind, tmp_path):
    stored = xr.load_dataset(DATA / f"{kind}-v1.nc")
    opened = adnn.open_results(DATA / f"{kind}-v1.nc")
    assert opened.attrs.items() >= stored.attrs.items()
    for name, values in stored.variables.items():
        assert opened[f"{name}_v1" if name in RELABELLED else name].variable.equals(values)
    assert metadata.label(opened, "ideal-m-adnn") == "Ideal-M-AdNN"
    assert metadata.default(opened, "ideal-m-adnn", "k_r") == 0.9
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
def test_version_1_is_judged_as_version_3_is(kind):
    runs = adnn.open_results(DATA / f"{kind}-v1.nc").load()
    regime = by_rule_1(runs, diverged=runs.regime_v1.values == 3)
    target = runs.indexes["pattern"].get_indexer(runs.target.values)[:, None]
    recognised, ideal = judge(regime, runs.hits.values, runs.echoes.values, target)
    for name, expected in zip(RELABELLED, (regime, ideal, recognised), strict=True):
        np.testing.assert_array_equal(runs[name], expected)
    assert (runs.regime == Regime.STABLE).any() and (runs.ideal_v1 & ~runs.ideal).any()
    assert runs.regime.flag_meanings.endswith("stable unstable")
    assert "stable" not in runs.regime_v1.flag_meanings
    counted = (~runs["repeat"] | (runs.start == "random") | runs.drawn_cue).broadcast_like(
        runs.regime
    )
    assert adnn.recognition_table(runs).runs.sum() == counted.sum()


def test_one_hit_no_longer_makes_a_run_without_a_period_recognised():
    stored = xr.load_dataset(DATA / "runs-v1.nc").sel(variant="ideal-m-adnn", noise=0, trial=[0])
    stored["period"][:] = 0
    stored["hits"].loc[{"stimulus": "p4", "pattern": "p4"}] = 1
    assert adnn.recognition_table(stored.sel(stimulus="p4")).recognised.item() == 0
    assert adnn.recognition_table(stored.sel(stimulus="p3")).recognised.item() == 1


@pytest.mark.slow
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
        (lambda runs: runs.where(runs.trial > 0).isel(pattern=[0, 1]), "2 of the 4 patterns"),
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


def test_version_1_joins_files_of_other_networks_and_of_today():
    gated = adnn.open_results(DATA / "runs-v1.nc").sel(variant=["gated-adnn"])
    drawn = adnn.open_results(DATA / "runs-drawn-v1.nc").sel(variant=["adnn"])
    today = adnn.sweep("adachi", variant=["m-adnn"], noise=[0, 0.15], transient=0, steps=50)
    parts = [gated, drawn, today]
    columns = ["variant", "noise", "kind", "runs", "ideal", "ideal_low", "nearest_rule", "hopfield"]
    expected = pd.concat([adnn.recognition_table(part) for part in parts], ignore_index=True)
    joined = adnn.recognition_table(xr.concat(parts, "variant", **JOIN))
    pd.testing.assert_frame_equal(joined[columns], expected[columns])
    assert joined.steps.unique().tolist() == [500, 50]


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
    assert metadata.swept(diagram) == ["variant", "k_r"] and diagram.observed == "potential"


def test_version_2_is_tabulated_without_its_model_file():
    runs = adnn.open_results(DATA / "runs-v2.nc")
    assert runs.format_version == 2 and "class Leaky" in metadata.model_of(runs, "Leaky")["source"]
    assert metadata.swept(runs) == ["variant", "start", "noise"]
    point = {"variant": "ideal-m-adnn", "start": "zero", "noise": 0}
    assert runs.hits.sel(**point, stimulus="p4", trial=0).values.tolist() == [0, 0, 0, 393]
    tables = [adnn.recognition_table, best_points, basins_table, transitions_table]
    tables += [retrievals_table, lambda runs: next(confusion_blocks(runs))]
    rates, *others = (make(runs) for make in [*tables, lambda runs: next(answer_blocks(runs))])
    assert len(rates) == 36 and {"dimension", "first_hit", "whiteness"} <= set(rates)
    assert basins_table(runs).iloc[0][["period", "pattern", "starts"]].tolist() == [14, "p4", 3]
    assert all(len(table) for table in others)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["runs", "runs-sets", "trajectories", "switching", "bifurcation"])
def test_version_2_opens_whole_and_saves_again(kind, tmp_path):
    stored = xr.load_dataset(DATA / f"{kind}-v2.nc")
    opened = adnn.open_results(DATA / f"{kind}-v2.nc")
    assert opened.attrs.items() >= stored.attrs.items()
    for name, values in stored.variables.items():
        assert opened[f"{name}_v2" if name in RELABELLED else name].variable.equals(values)
    opened.to_netcdf(tmp_path / "again.nc")
    assert adnn.open_results(tmp_path / "again.nc").equals(opened)


def test_version_2_is_judged_as_version_3_is():
    runs = adnn.open_results(DATA / "runs-cycles-v2.nc").load()
    regime = by_rule_1(runs, diverged=runs.regime_v2.values == 3)
    target = runs.indexes["pattern"].get_indexer(runs.target.values)[:, None]
    recognised, ideal = judge(regime, runs.hits.values, runs.echoes.values, target)
    for name, expected in zip(RELABELLED, (regime, ideal, recognised), strict=True):
        np.testing.assert_array_equal(runs[name], expected)
    assert ((runs.regime == Regime.UNSTABLE) & runs.ideal_v2).any()
    assert ((runs.regime_v2 == Regime.UNDECIDED) & runs.ideal).any()
    plain = adnn.recognition_table(xr.load_dataset(DATA / "runs-cycles-v2.nc"))
    pd.testing.assert_frame_equal(plain, adnn.recognition_table(runs))


def test_version_2_counts_draws_that_coincide_and_pools_with_today():
    old = adnn.open_results(DATA / "runs-cycles-v2.nc").sel(variant="m-adnn", stimulus=["p1"])
    assert len(np.unique(old.run_id.sel(mix=0.01))) < 12
    assert adnn.recognition_table(old).runs.tolist() == [1, 12]
    keys = {
        "variant": "m-adnn",
        "stimuli": ["p1"],
        "mix": [0, 0.01],
        "transient": 600,
        "steps": 200,
    }
    today = adnn.sweep(old.stored.values, trials=15, **keys)
    joined = adnn.concat([old, today], "trial").drop_vars("regime_rule")
    assert adnn.recognition_table(joined).runs.tolist() == [1, 15]


def test_version_2_records_of_a_users_model_replay_in_their_old_order_of_patterns(tmp_path):
    runs = adnn.open_results(DATA / "runs-sequence-v2.nc")
    (tmp_path / "models.py").write_text(metadata.model_of(runs)["source"])
    variant = f"{tmp_path / 'models.py'}:Sequence"
    for coupling in runs.coupling.values:
        assert adnn.replay(runs.sel(coupling=coupling), variant=variant).matches_record
    assert runs.regime.values.ravel().tolist() == [Regime.PERIODIC, Regime.CHAOTIC]
    orbit = adnn.replay(runs.isel(coupling=0), variant=variant, from_start=True).isel(time=[0, 1])
    shown = ((orbit.x > 0.5) == orbit.stored).all("neuron").idxmax("pattern")
    assert shown.values.tolist() == ["p10", "p11"]


def test_version_2_with_padded_sets():
    runs = adnn.open_results(DATA / "runs-sets-v2.nc")
    stored = adnn.recognition_table(runs).query("kind == 'stored'")
    assert stored[["patterns", "neurons"]].values.tolist() == [[2, 9], [2, 16], [3, 9], [3, 16]]
    assert stored.runs.tolist() == [4, 4, 6, 6]
    assert not len(basins_table(runs).query("patterns == 2 and stimulus == 'p3'"))


def test_version_2_trajectories_schedules_and_diagrams():
    orbits = adnn.open_results(DATA / "trajectories-v2.nc")
    rest = orbits.sel(k_r=0.9, stimulus="rest", trial=0, neuron=0)
    np.testing.assert_allclose(rest.xi[:2], [2, 0.9 * 2 - 10 + 2])
    table = switching_table(adnn.open_results(DATA / "switching-v2.nc"))
    assert table.query("switch == 'lock'").most_steps.tolist() == [18, 69]
    diagram = adnn.open_results(DATA / "bifurcation-v2.nc")
    assert diagram.observed == "overlap" and diagram.direction.values.tolist() == ["up", "down"]


def test_version_3_with_patterns():
    runs = adnn.open_results(DATA / "runs-v3.nc")
    record = runs.sel(variant="ideal-m-adnn", noise=0, stimulus="p4", trial=0)
    assert record.hits.values.tolist() == [0, 0, 0, 1400] and adnn.replay(record).matches_record
    assert adnn.recognition_table(runs).ideal.tolist() == [1, 0, 0, 0, 1, 0, 0.5, 0]


def test_version_3_without_patterns_is_tabulated_without_its_model_file(tmp_path):
    runs = adnn.open_results(DATA / "runs-map-v3.nc")
    assert runs["last"].sizes["last_index"] == 2
    table = adnn.summary_table(runs)
    assert table.a.tolist() == [1, 1.4, 2] and table.runs.tolist() == [2, 2, 2]
    shares = table[["periodic", "chaotic", "diverged"]]
    np.testing.assert_array_equal(shares, np.eye(3))
    assert table.radius[1] == pytest.approx(0.64269, abs=1e-5)
    (tmp_path / "models.py").write_text(metadata.model_of(runs)["source"])
    record = runs.isel(point=1, initial_x=1, trial=0)
    assert adnn.replay(record, variant=f"{tmp_path / 'models.py'}:Henon").matches_record


def test_version_3_replays_a_run_whose_observable_told_like_neurons_apart(tmp_path):
    record = adnn.open_results(DATA / "runs-observed-v3.nc").sel(r=3.9).squeeze()
    (tmp_path / "models.py").write_text(metadata.model_of(record)["source"])
    orbit = adnn.replay(record, variant=f"{tmp_path / 'models.py'}:Coupled")
    assert orbit.matches_record and orbit["first"].mean() == pytest.approx(0.59618817, abs=1e-8)


def test_version_3_replays_a_run_whose_one_number_was_copied_to_every_neuron(tmp_path):
    record = adnn.open_results(DATA / "runs-copied-v3.nc").squeeze()
    (tmp_path / "models.py").write_text(metadata.model_of(record)["source"])
    variant = f"{tmp_path / 'models.py'}:Regulated"
    orbit = adnn.replay(record, variant=variant)
    assert orbit.matches_record and orbit.gain.dims == ("time", "neuron")
    assert adnn.system(record, variant=variant).size == 8
    with pytest.raises(adnn.InputError, match="step returns one number for gain"):
        adnn.sweep(variant=variant, neurons=4)


def test_version_4_with_patterns():
    runs = adnn.open_results(DATA / "runs-v4.nc")
    record = runs.sel(variant="ideal-m-adnn", noise=0, stimulus="p4", trial=0)
    assert record.hits.values.tolist() == [0, 0, 0, 1400] and adnn.replay(record).matches_record
    assert adnn.recognition_table(runs).ideal.tolist() == [1, 0, 0, 0, 1, 0, 0.5, 0]


def test_version_4_without_patterns():
    runs = adnn.open_results(DATA / "runs-map-v4.nc")
    assert runs.regime_rule == 2 and runs.ends.end.values.tolist() == ["least", "largest"]
    shares = adnn.summary_table(runs)[["periodic", "quasiperiodic", "chaotic", "diverged"]]
    np.testing.assert_array_equal(shares, np.eye(4))


@pytest.mark.parametrize("path", sorted(DATA.glob("*-v4.nc")), ids=lambda path: path.name)
def test_version_4_opens_whole(path):
    stored, opened = xr.load_dataset(path), adnn.open_results(path)
    assert stored.attrs["format_version"] == 4
    for name, values in stored.variables.items():
        assert opened[name].variable.equals(values)


def test_version_4_of_a_flow(tmp_path):
    runs = adnn.open_results(DATA / "runs-flow-v4.nc")
    table = adnn.summary_table(runs)
    assert table.chaotic.tolist() == [0, 0, 1] and table.turn_per_cycle[:2].tolist() == [1, 2]
    assert table.period_time[0] == pytest.approx(5.749, abs=1e-3)
    assert table.lyapunov_3[2] == pytest.approx(-5.389, abs=1e-3)
    (tmp_path / "models.py").write_text(metadata.model_of(runs)["source"])
    variant = f"{tmp_path / 'models.py'}:Roessler"
    assert adnn.replay(runs.sel(c=5.7, trial=0), variant=variant).matches_record
    maxima = adnn.open_results(DATA / "bifurcation-v4.nc").x.sel(c=3.5)
    assert set(maxima.round(3).values.ravel()) == {4.973, 7.068}


def test_version_4_with_other_shapes_and_a_schedule():
    orbits = adnn.open_results(DATA / "trajectories-v4.nc")
    assert orbits.w.dims == ("trial", "time", "neuron", "neuron_2")
    np.testing.assert_allclose(orbits.gain.sel(trial=1), 2 - 0.9**orbits.time)
    table = switching_table(adnn.open_results(DATA / "switching-v4.nc"))
    assert table.most_steps.tolist() == [2, 25, 25]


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
