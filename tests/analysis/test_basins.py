"""The basins table, on networks whose attractors are known."""

import numpy as np
import pandas as pd
import pytest

import adnn
from adnn.analysis import blocks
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
    monkeypatch.setattr(blocks, "BLOCK_ITEMS", 1000)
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


@pytest.mark.parametrize("dim", ["trial", "seed"])
def test_seeds_are_pooled_though_each_numbered_its_attractors_alone(dim):
    keys = {"variant": Wells, "start": "random", "start_width": 1, "trials": 10, **KEYS}
    parts = [adnn.sweep([[1]], seed=seed, **keys) for seed in range(4)]
    assert len({part.hits[0, 0].item() > 0 for part in parts}) == 2  # So number 0 is either well.
    table = basins_table(adnn.concat(parts, dim)).set_index("negative")
    white = sum((part.hits > 0).sum().item() for part in parts)
    assert table.runs.to_dict() == {False: white, True: 40 - white} and (table.starts == 40).all()


def test_starts_that_were_swept_apart_give_the_basins_of_one_sweep():
    keys = {"variant": "adnn", "a": 0, "alpha": [0, 0.1], **KEYS}
    whole = adnn.sweep("adachi", start=["p1", "p2", "p3"], **keys)
    parts = [adnn.sweep("adachi", start=start, **keys) for start in (["p1"], ["p2", "p3"])]
    table = basins_table(whole)
    assert table.pattern.tolist() == ["p1", "p2", "p3"] * 2
    pd.testing.assert_frame_equal(basins_table(adnn.concat(parts, "start")), table)
    assert basins_table(whole.sel(start=["p3", "p2"])).attractor.tolist() == [1, 2] * 2


def test_basins_need_the_measure_and_a_swept_axis(wells):
    with pytest.raises(adnn.InputError, match="add it to the study's measures"):
        basins_table(wells.drop_vars("attractor"))
    with pytest.raises(adnn.InputError, match="'noise' is not a swept axis"):
        basins_table(wells, along="noise")
