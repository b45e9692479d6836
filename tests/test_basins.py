"""The basins table, on networks whose attractors are known."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import adnn
from adnn.analysis import records
from adnn.analysis.basins import basins_table
from adnn.analysis.intervals import wilson

KEYS = {"stimuli": ["rest"], "measures": ["attractor"], "transient": 500, "steps": 50, "threads": 1}


class Wells(adnn.Model):
    """One neuron with fixed points of either sign, of which a strong tilt leaves one."""

    state = ("y",)
    tilt: float = 0.0

    def output(self, y):
        return adnn.sigmoid(y)

    def step(self, net, x, y):
        return np.tanh(3 * y + self.tilt)


@pytest.fixture(scope="module")
def wells():
    keys = {"start": "random", "start_width": 1, "trials": 40, **KEYS}
    return adnn.sweep([[1]], variant=Wells, tilt=[0.5, -3, 3, -0.5, 0], **keys)


def test_shares_are_those_of_the_wells(wells):
    table = basins_table(wells)
    assert table.groupby("tilt").size().to_dict() == {-3: 1, -0.5: 2, 0: 2, 0.5: 2, 3: 1}
    assert (table.starts == 40).all() and (table.period == 1).all()
    assert (table.pattern == "p1").all() and (table.lyapunov < 0).all()
    for row in table.itertuples():
        white = (wells.hits.sel(tilt=row.tilt) > 0).mean().item()
        assert row.share == pytest.approx(1 - white if row.negative else white)
        assert (row.share_low, row.share_high) == wilson(row.share, 40)


def test_each_well_is_one_branch_along_the_axis(wells, monkeypatch):
    table = basins_table(wells)
    assert set(table.matched_along) == {"tilt"}
    assert table.groupby("negative").branch.unique().map(list).to_dict() == {True: [0], False: [1]}
    monkeypatch.setattr(records, "BLOCK_ITEMS", 1000)
    pd.testing.assert_frame_equal(basins_table(wells), table)


def test_like_attractors_are_matched_by_distance_and_a_gap_ends_a_branch(wells):
    unmarked = wells.assign(hits=0 * wells.hits, retrievals=0 * wells.retrievals)
    expected = basins_table(wells).branch.tolist()
    assert basins_table(unmarked).branch.tolist() == expected
    gap = basins_table(wells.where((wells.tilt != 0) | (wells.hits.sum("pattern") > 0)))
    assert gap.query("negative").sort_values("tilt").branch.tolist() == [0, 0, 2]


def test_shares_are_over_runs_that_differ_only_in_their_start():
    keys = {**KEYS, "stimuli": ["p1"], "transient": 2000, "steps": 300, "trials": 5}
    runs = adnn.sweep(
        "adachi", variant="adnn", start=["zero", "p2", "random"], noise=[0, 0.2], **keys
    )
    table = basins_table(runs)
    starts = table.groupby(["noise", "trial"]).starts.first()
    assert starts[0].to_dict() == {0: 2 + 5} and starts[0.2].to_dict() == dict.fromkeys(range(5), 3)
    np.testing.assert_allclose(table.groupby(["noise", "trial"]).share.sum(), 1)
    wandering = table.query("attractor == -1")
    assert len(wandering) and (wandering.period == 0).all() and (wandering.branch == -1).all()
    assert wandering.query("noise == 0.2").runs.sum() == (runs.period.sel(noise=0.2) == 0).sum()


def test_attractors_numbered_under_two_seeds_are_not_mixed():
    keys = {"variant": Wells, "start": "random", "start_width": 1, "trials": 10, **KEYS}
    parts = [adnn.sweep([[1]], seed=seed, **keys) for seed in (0, 1)]
    joined = xr.concat(parts, "trial", data_vars="all", coords="different", compat="equals")
    expected = pd.concat([basins_table(part) for part in parts], ignore_index=True)
    pd.testing.assert_frame_equal(basins_table(joined).drop(columns="seed"), expected)


def test_basins_need_the_measure_and_a_swept_axis(wells):
    with pytest.raises(adnn.InputError, match="add it to the study's measures"):
        basins_table(wells.drop_vars("attractor"))
    with pytest.raises(adnn.InputError, match="'noise' is not a swept axis"):
        basins_table(wells, along="noise")
