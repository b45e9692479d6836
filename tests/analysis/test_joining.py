"""Joined and masked results give the tables of their parts, or name what is wrong."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import adnn
from adnn.analysis.basins import basins_table
from adnn.analysis.retrievals import transitions_table
from adnn.analysis.switches import switching_table

from support.unlike_studies import MATRIX, STUDIES, Pushed, sweep

JOIN = {"data_vars": "all", "coords": "different", "compat": "equals", "join": "outer"}
COUNTS = ["runs", "ideal", "recognised", "stable", "nearest_rule", "hopfield", "lyapunov"]


@pytest.fixture(scope="module")
def studies():
    return {name: sweep(**keys) for name, keys in STUDIES.items()}


@pytest.mark.slow
@pytest.mark.parametrize(
    "names", ["gated plain", "two gated", "own plain", "plain own matrix", "matrix two"]
)
def test_any_studies_join_along_variant(studies, names, tmp_path):
    parts = [studies[name] for name in names.split()]
    adnn.concat(parts, "variant").to_netcdf(tmp_path / "joined.nc")
    with adnn.open_results(tmp_path / "joined.nc") as joined:
        table = adnn.recognition_table(joined)
        for part in parts:
            for variant, own in adnn.recognition_table(part).groupby("variant"):
                axes = ("kind", "noise", "k_r", "start", "side", "tolerance")
                keys = [name for name in axes if name in own and own[name].notna().all()]
                found = table[table.variant == variant].merge(
                    own, "outer", keys, suffixes=("", "_")
                )
                # The nearest-pattern rule follows the row's tolerance, whichever study swept it.
                for name in (n for n in COUNTS if n != "nearest_rule" or "tolerance" in keys):
                    np.testing.assert_allclose(found[name], found[f"{name}_"])
            record = part.isel(dict.fromkeys(part.period.dims, 0))
            there = {dim: record[dim].item() for dim in joined.period.dims if dim in record.coords}
            there = {dim: value for dim, value in there.items() if value in joined[dim].values}
            again = joined.sel(there)
            again = again.isel(dict.fromkeys(again.period.dims, 0))
            variant = Pushed if record.variant == "Pushed" else None
            orbits = [adnn.replay(one, variant=variant) for one in (record, again)]
            np.testing.assert_array_equal(orbits[0].x, orbits[1].x)


def test_studies_with_nothing_in_common_join_along_a_new_name_and_are_saved(tmp_path):
    parts = [
        sweep(variant=["adnn"], stimuli=["p1", "rest"]),
        sweep({"random": 6, "shape": [8, 8]}, variant=["m-adnn"], trials=2),
    ]
    adnn.concat(parts, pd.Index(["a", "b"], name="study")).to_netcdf(tmp_path / "joined.nc")
    with adnn.open_results(tmp_path / "joined.nc") as joined:
        table = adnn.recognition_table(joined).sort_values("study", kind="stable")
        assert adnn.replay(joined.sel(study="b", variant="m-adnn", stimulus="p6", trial=1)).x.size
    expected = pd.concat(map(adnn.recognition_table, parts))
    np.testing.assert_allclose(table[COUNTS], expected[COUNTS])


@pytest.mark.slow
@pytest.mark.parametrize(("dim", "variant"), [("patterns", "adnn"), ("variant", "m-adnn")])
def test_a_fixed_number_of_patterns_joins_a_swept_one(dim, variant):
    parts = [sweep({"random": [2, 3]}, variant="adnn"), sweep({"random": 5}, variant=variant)]
    columns = ["patterns", *COUNTS]
    expected = pd.concat(map(adnn.recognition_table, parts))[columns]
    np.testing.assert_allclose(adnn.recognition_table(adnn.concat(parts, dim))[columns], expected)


@pytest.mark.parametrize("table", [basins_table, transitions_table])
def test_runs_that_lack_a_measure_stay_out_of_its_table(table):
    keys = {"variant": "adnn", "a": 0, "alpha": 0, "start": "random", "transient": 500}
    measured = sweep(**keys, measures=["attractor", "transitions"])
    found, expected = (
        table(adnn.concat([measured, sweep(**keys, seed=1)], "trial")),
        table(measured),
    )
    assert len(expected)
    pd.testing.assert_frame_equal(found[expected.columns], expected, check_dtype=False)


def test_a_model_without_a_parameter_leaves_its_column_empty():
    table = adnn.recognition_table(adnn.concat([sweep(variant=Pushed), sweep()], "variant"))
    assert table.push.notna().tolist() == (table.variant == "Pushed").tolist()


@pytest.mark.slow
@pytest.mark.parametrize("keys", [{"variant": Pushed}, {"variant": "adnn", "weights": MATRIX}])
def test_plain_xarray_joins_a_result_that_has_coordinates_of_its_own(studies, keys, tmp_path):
    sweep(seed=1, **keys).to_netcdf(tmp_path / "own.nc")
    with adnn.open_results(tmp_path / "own.nc") as own:
        joined = xr.concat([own, studies["plain"]], "variant", **JOIN)
        assert joined.seed.values.tolist() == [1, 0] and joined.model.dims == ("variant",)


def test_what_cannot_be_joined_is_named(studies):
    with pytest.raises(adnn.InputError, match=r"'k_r' is swept in one .* along 'variant'"):
        adnn.concat([studies["gated"], studies["two"]], "study")
    with pytest.raises(adnn.InputError, match="a list of Datasets"):
        adnn.concat(studies["plain"], "trial")


def test_a_join_that_mislabels_or_pools_networks_is_refused(studies):
    parts = [studies["plain"], sweep(variant="gated-adnn")]
    joined = xr.concat(parts, "variant", data_vars="all", coords="minimal", compat="override")
    with pytest.raises(adnn.InputError, match=r"join with adnn\.concat"):
        adnn.recognition_table(joined)
    parts = [sweep(variant="adnn", weights=matrix) for matrix in (MATRIX, -MATRIX)]
    with pytest.raises(adnn.InputError, match="different matrices are named 'matrix'"):
        adnn.recognition_table(adnn.concat(parts, "trial"))
    assert len(adnn.recognition_table(adnn.concat(parts, pd.Index([1, -1], name="sign")))) == 6


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda runs: runs.where(runs.trial > 0, 0), "filled with a number"),
        (lambda runs: runs.where(runs.trial > 0).fillna(0), "filled with a number"),
        (lambda runs: runs.drop_attrs(), "lost their attributes"),
    ],
)
def test_invented_runs_and_lost_axes_are_refused(studies, change, cause):
    with pytest.raises(adnn.InputError, match=cause):
        adnn.recognition_table(change(studies["plain"]))


def test_transitions_of_one_set_need_none_of_the_padding():
    runs = sweep({"random": [2, 3]}, variant="adnn", measures=["transitions"]).sel(patterns=2)
    table = transitions_table(runs)
    assert len(table)
    pd.testing.assert_frame_equal(transitions_table(runs.sel(pattern=["p1", "p2"])), table)
    with pytest.raises(adnn.InputError, match="'next_pattern' lacks some"):
        transitions_table(runs.sel(pattern=["p1", "p2"], next_pattern=["p1", "p3"]))


def switching(cue="p1", **keys):
    schedule = [{"cue": cue, "steps": 200}, {"cue": "rest", "steps": 200}]
    return adnn.switching("adachi", schedule, variant="gated-adnn", trials=4, threads=1, **keys)


def test_a_masked_segment_is_not_a_failed_switch():
    switches = switching()
    whole = switching_table(switches)
    for kept in (0, 1):
        table = switching_table(switches.where(switches.segment == kept))
        pd.testing.assert_frame_equal(table, whole.iloc[[kept]].reset_index(drop=True))
    masked = switches.where((switches.segment == 1) | (switches.trial > 0))
    assert switching_table(masked).runs.tolist() == [3, 4, 3]


@pytest.mark.parametrize(("keys", "name"), [({"k_r": 0.5}, "k_r"), ({"cue": "p2"}, "stimulus")])
def test_only_like_schedules_are_pooled(keys, name):
    first = switching()
    assert set(switching_table(adnn.concat([first, switching(seed=1)], "trial")).runs) == {8}
    with pytest.raises(adnn.InputError, match=f"'{name}' changes along 'trial'"):
        switching_table(adnn.concat([first, switching(seed=1, **keys)], "trial"))
