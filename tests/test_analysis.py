"""Tables, baselines and figures."""

import io
import os

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.stats import binomtest

import adnn
from adnn.analysis import rates
from adnn.analysis.confusion import answer_blocks, confusion
from adnn.analysis.csv import write_csv
from adnn.analysis.intervals import wilson
from adnn.analysis.ranking import best_points

QUICK = {"transient": 300, "steps": 200}


@pytest.fixture(scope="module")
def runs():
    keys = {"variant": ["adnn", "gated-adnn"], "k_r": [0.7, 0.9], "noise": [0, 0.2], "trials": 6}
    return adnn.sweep(
        "adachi", cues={"p4": "adachi"}, untrained=["adachi", "random"], **keys, **QUICK
    )


@pytest.mark.parametrize(("count", "total"), [(0, 10), (3, 7), (50, 50), (1, 1)])
def test_wilson(count, total):
    assert wilson(count / total, total) == pytest.approx(
        binomtest(count, total).proportion_ci(method="wilson")
    )


def test_identical_runs_count_once(runs):
    counts = (
        adnn.recognition_table(runs)
        .query("k_r == 0.9")
        .set_index(["variant", "noise", "kind"])
        .runs
    )
    assert counts["adnn", 0].to_dict() == {"stored": 4, "cue": 2, "untrained": 1 + 6, "rest": 1}
    assert counts["adnn", 0.2].to_dict() == {"stored": 24, "cue": 12, "untrained": 12, "rest": 1}
    assert counts["gated-adnn", 0].to_dict() == {
        "stored": 24,
        "cue": 12,
        "untrained": 12,
        "rest": 6,
    }


def test_shares_match_a_count_by_hand(runs):
    row = (
        adnn.recognition_table(runs)
        .query("variant == 'adnn' and k_r == 0.9 and noise == 0.2")
        .iloc[0]
    )
    cell = runs.sel(variant="adnn", k_r=0.9, noise=0.2, stimulus=runs.pattern.values)
    own = np.eye(4, dtype=bool)[:, None]
    assert row.kind == "stored" and row.epsilon == 0.015
    assert row.ideal == pytest.approx(cell.ideal.mean())
    assert row.target_seen == pytest.approx((cell.hits.values * own).any(axis=2).mean())
    assert row.other_seen == pytest.approx((cell.hits.values * ~own).any(axis=2).mean())
    assert row.lyapunov == pytest.approx(cell.lyapunov.mean())
    assert row.periodic + row.chaotic + row.undecided + row.diverged == pytest.approx(1)


def test_tables_do_not_depend_on_the_block_size(runs, monkeypatch):
    small = runs.sel(variant=["adnn"], stimulus=["p1", "p5", "random"], noise=[0.2])
    expected = adnn.recognition_table(small), best_points(small), confusion(small)
    monkeypatch.setattr(rates, "_BLOCK_ITEMS", 32)
    pd.testing.assert_frame_equal(adnn.recognition_table(small), expected[0])
    pd.testing.assert_frame_equal(best_points(small), expected[1])
    assert confusion(small).equals(expected[2])


def test_baselines_match_plain_implementations():
    runs = adnn.sweep({"random": 5, "shape": [6, 6]}, noise=0.2, trials=30, transient=0, steps=1)
    for trial in range(30):
        sigma = 2 * runs.stored[trial].values.astype(int) - 1
        weights = sigma.T @ sigma - 5 * np.eye(36)
        for run in (runs.isel(trial=trial, stimulus=s) for s in (0, 5)):
            state = 2 * run.cue.values.astype(int) - 1
            apart = (sigma != state).sum(axis=1)
            assert (run.nearest, run.nearest_distance) == (apart.argmin(), apart.min())
            for i in list(range(36)) * 20:
                state[i] = np.sign(weights[i] @ state) or state[i]
            recalled = (sigma == state).all(axis=1)
            assert run.hopfield == (recalled.argmax() if recalled.any() else -1)
    assert 0 < (runs.hopfield[0] == 0).mean() < 1


def test_the_best_point_is_chosen_on_the_first_half_and_judged_on_the_second():
    runs = adnn.sweep("table1", a=[1, 2, 3], trials=4, transient=0, steps=1)
    ideal = xr.zeros_like(runs.ideal)
    ideal.loc[{"a": 2, "trial": [0, 1, 2]}] = True
    ideal.loc[{"a": 3, "trial": [2, 3]}] = True
    ideal.loc[{"a": 1, "stimulus": ["p1", "p2", "p3", "p4", "rest"]}] = True
    best = best_points(runs.assign(ideal=ideal)).groupby("rank").first()
    assert best.a.tolist() == [2, 1, 3]
    assert best.search_worst.tolist() == [1, 0, 0] and best.held_out_worst.tolist() == [0.5, 0, 1]


def test_confusion_and_answers(runs):
    point = runs.sel(variant="gated-adnn", k_r=0.7, noise=0)
    counts = confusion(point).network
    assert counts.sel(truth="p4", answer="p4") == 12 == counts.sel(truth="(none)", answer="(none)")
    answers = next(answer_blocks(point)).set_index(["method", "kind"])
    assert answers.loc[("network", "cue"), ["accepted", "wrong", "rejected"]].tolist() == [1, 0, 0]
    assert answers.loc[("network", "untrained"), "rejected"] == 1


