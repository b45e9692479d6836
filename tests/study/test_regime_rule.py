"""Stored results keep their labels and say by which rule, and no table pools two rules."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import adnn
from adnn.analysis.basins import basins_table
from adnn.analysis.switches import switching_table
from adnn.measures.regimes import RULE, Regime
from adnn.study.store.migrations import upgrade

from support import DATA

EARLIER = sorted(path.name for path in DATA.glob("*-v[123].nc"))
JOIN = {"data_vars": "all", "coords": "different", "compat": "equals", "join": "outer"}
MIXED = "'regime_rule' differs between runs that would be pooled"


def as_version_3(runs):
    """The same runs, as plain xarray would open them if adnn 0.3.0 had written them."""
    texts = runs.model.str.replace(f', "regime_rule": {RULE}', "")
    old = runs.assign_coords(model=texts).drop_vars("regime_rule").assign_attrs(format_version=3)
    del old.attrs["regime_rule"]
    if "regime" in old:
        old["regime"].attrs = xr.load_dataset(DATA / "runs-v3.nc").regime.attrs
    return old


def sweep(**keys):
    usual = {"variant": "adnn", "stimuli": ["p1"], "noise": 0.1, "trials": 2, "steps": 20}
    return adnn.sweep("adachi", transient=0, measures=["attractor"], **usual | keys)


@pytest.fixture(scope="module")
def old():
    return as_version_3(sweep(seed=1))


@pytest.fixture(scope="module")
def new():
    return sweep()


def test_new_results_name_todays_rule_and_their_tables_need_not(new):
    assert new.regime_rule.dims == () and new.regime_rule.item() == RULE
    assert upgrade(new).identical(new) and "comment" not in new.regime.attrs
    assert "regime_rule" not in adnn.recognition_table(new)


@pytest.mark.parametrize("name", EARLIER)
def test_earlier_files_name_the_first_rule(name):
    with adnn.open_results(DATA / name) as opened:
        assert opened.regime_rule.item() == 1 and upgrade(opened) is opened
        if "regime" in opened:
            assert "0.005 per step" in opened.regime.comment
            flags = opened.regime.flag_values.tolist()
            assert flags == list(range(6))
            assert opened.regime.flag_meanings.split() == [Regime(f).name.lower() for f in flags]
            table = adnn.summary_table(opened)
            assert (table.regime_rule == 1).all() and not table.quasiperiodic.any()


@pytest.mark.parametrize("name", ["runs-v3.nc", "runs-map-v3.nc"])
def test_version_3_keeps_all_that_it_holds(name):
    stored = xr.load_dataset(DATA / name)
    assert upgrade(stored).drop_vars("regime_rule").equals(stored)
    assert "comment" not in stored.regime.attrs  # The caller's Dataset is left alone.


@pytest.mark.parametrize("name", ["runs-v1.nc", "runs-cycles-v2.nc"])
def test_what_an_earlier_release_upgraded_and_saved_gets_only_the_last_step(name, tmp_path):
    opened = adnn.open_results(DATA / name).load()
    saved = opened.drop_vars("regime_rule").assign_attrs(upgraded_to=3)
    del saved["regime"].attrs["comment"]
    saved.to_netcdf(tmp_path / name)
    for again in (adnn.open_results(tmp_path / name), upgrade(xr.load_dataset(tmp_path / name))):
        assert again.equals(opened) and again.upgraded_to == 4 and again.regime.comment


def test_an_earlier_measure_does_not_hide_the_share_of_its_name():
    stored = xr.load_dataset(DATA / "runs-map-v3.nc").rename(radius="quasiperiodic")
    table = adnn.summary_table(stored)
    assert table.quasiperiodic[1] == 0
    assert table.quasiperiodic_v3[1] == pytest.approx(0.64269, abs=1e-5)


@pytest.mark.parametrize("order", [1, -1])
def test_a_join_keeps_each_runs_rule_and_all_flags(old, new, order, tmp_path):
    joined = adnn.concat([old, new][::order], pd.Index(["a", "b"], name="release"))
    joined.to_netcdf(tmp_path / "joined.nc")
    with adnn.open_results(tmp_path / "joined.nc") as runs:
        assert adnn.recognition_table(runs).regime_rule.tolist() == [1, RULE][::order]
        assert basins_table(runs).regime_rule.unique().tolist() == [1, RULE][::order]
        assert runs.regime.flag_meanings == new.regime.flag_meanings and runs.regime.comment
        assert "labels of adnn 0.3.0" in adnn.plot.curve(runs, "regime", x="release").notes


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("dim", ["trial", "seed"])
def test_replicates_of_two_rules_are_pooled_only_on_request(old, new, dim, order):
    joined = adnn.concat([old, new][::order], dim)
    for reduce in (adnn.recognition_table, basins_table, adnn.plot.overview):
        with pytest.raises(adnn.InputError, match=MIXED):
            reduce(joined)
    assert adnn.recognition_table(joined.drop_vars("regime_rule")).runs.item() == 4


def test_starts_of_two_rules_are_not_pooled():
    old = adnn.open_results(DATA / "runs-map-v3.nc")
    rules = np.arange(old.sizes["initial_x"]) % 2 + 1
    texts = old.model.str.replace("}$", ', "regime_rule": 2}')
    joined = old.assign_coords(regime_rule=("initial_x", rules), model=texts)
    with pytest.raises(adnn.InputError, match=MIXED):
        adnn.summary_table(joined)
    assert adnn.summary_table(joined.isel(initial_x=[0])).regime_rule.tolist() == [1, 1, 1]


def test_schedules_of_two_rules_are_not_pooled():
    schedule = [{"cue": "p1", "steps": 100}]
    old, new = (adnn.switching("adachi", schedule, variant="adnn", seed=seed) for seed in (0, 1))
    with pytest.raises(adnn.InputError, match=MIXED):
        switching_table(adnn.concat([as_version_3(old), new], "trial"))


@pytest.mark.parametrize("order", [1, -1])
def test_plain_xarray_cannot_lend_todays_rule_to_earlier_runs(old, new, order):
    with pytest.raises(adnn.InputError, match=r"join with adnn\.concat"):
        adnn.recognition_table(xr.concat([old, new][::order], "trial", **JOIN))
