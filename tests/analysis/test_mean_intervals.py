"""The intervals of means, and the exponents after the largest, in tables and figures."""

import numpy as np
import pytest
from scipy import stats

import adnn
from adnn import plot
from adnn.analysis import blocks
from adnn.analysis.rates import summarise

from support.maps import Henon, Logistic

DRAWN = {"initial": {"x": {"uniform": [0.1, 0.2]}}, "transient": 100, "steps": 200}


def student(values):
    return stats.t.interval(0.95, len(values) - 1, np.mean(values), stats.sem(values))


def bounds(table, name="lyapunov"):
    return np.array([table[f"{name}_low"], table[f"{name}_high"]])


@pytest.fixture(scope="module")
def henon():
    return adnn.sweep(Henon, a=np.linspace(1.32, 1.4, 6), trials=7, exponents=2, **DRAWN)


def test_a_mean_over_trials_has_students_interval(henon):
    table = adnn.summary_table(henon)
    for name, exponent in ("lyapunov", 0), ("lyapunov_2", 1):
        expected = [student(row) for row in henon["lyapunov"].sel(exponent=exponent).values]
        assert pytest.approx(np.array(expected), rel=1e-9) == bounds(table, name).T


def test_pieces_and_a_large_mean_change_no_interval(henon, monkeypatch):
    values = henon["lyapunov"].isel(exponent=0, drop=True)
    runs = henon.assign(far=values + 1e6)
    monkeypatch.setattr(blocks, "BLOCK_ITEMS", 15)
    low, high = bounds(summarise(runs, means=["far"]), "far")
    assert high - low == pytest.approx([np.ptp(student(row)) for row in values.values], rel=1e-6)


def test_repeats_masked_runs_and_minus_infinity_do_not_count(henon):
    runs = henon.isel(a=0).copy(deep=True)
    runs["lyapunov"][{"trial": 0}] = -np.inf
    twice = adnn.concat([runs, runs], "trial")
    table = adnn.summary_table(twice.where(twice["trial"] < 6))
    assert bounds(table)[:, 0] == pytest.approx(student(runs["lyapunov"].values[1:6, 0]))


@pytest.mark.parametrize("keys", [{"trials": 5}, {"initial": {"x": [0.1, 0.2, 0.3]}}])
def test_one_distinct_run_or_a_grid_of_starts_has_no_interval(keys):
    assert np.isnan(bounds(adnn.summary_table(adnn.sweep(Logistic, steps=100, **keys)))).all()


def test_the_cues_of_a_drawn_set_count_as_one_sample():
    runs = adnn.sweep("table1", variant="adnn", trials=6, transient=50, steps=50)
    table = adnn.recognition_table(runs).set_index("kind")
    stored = runs["lyapunov"].isel(exponent=0, stimulus=runs["kind"] == "stored")
    assert bounds(table.loc["stored"]) == pytest.approx(student(stored.mean("stimulus").values))


def test_an_array_has_an_interval_for_each_entry():
    def ends(orbit):
        return {"ends": orbit["x"].values[[0, -1], 0]}

    for stored, name in (None, Logistic), ("table1", "adnn"):
        keys = DRAWN if stored is None else {"stimuli": ["p1"], "transient": 3, "steps": 5}
        runs = adnn.sweep(stored, variant=name, trials=4, measures=[ends], **keys)
        values = runs["ends"].squeeze().transpose(..., "trial").values
        found = bounds(summarise(runs, means=["ends"]).squeeze(), "ends")
        assert pytest.approx(np.array([student(row) for row in values])) == found.T


def test_tables_give_up_to_ten_exponents(henon):
    single = adnn.summary_table(adnn.sweep(Henon, exponents="all", steps=100_000)).iloc[0]
    assert (single["lyapunov"], single["lyapunov_2"]) == pytest.approx((0.419, -1.623), abs=5e-3)
    runs = adnn.sweep("adachi", variant="adnn", exponents=12, transient=20, steps=20)
    table = adnn.recognition_table(runs.isel(exponent=[11, 9, 2, 0]))
    assert list(table.filter(regex=r"^lyapunov(_\d+)?$")) == [
        "lyapunov",
        "lyapunov_3",
        "lyapunov_10",
    ]
    assert "lyapunov_2" not in adnn.summary_table(henon.sel(exponent=0))


def test_a_name_of_the_users_keeps_its_meaning():
    def own(orbit):
        return {"band": orbit["x"].values.mean(), "band_low": -7.0}

    runs = adnn.sweep(Henon, a=[1.3, 1.4], trials=3, exponents=2, measures=[own], **DRAWN)
    runs["lyapunov_2"] = runs["band_low"].copy(data=runs["band_low"] + 12)  # as in an earlier file
    table = adnn.summary_table(runs)
    assert (table["band_low"] == -7).all()
    assert (table["lyapunov_2"] == 5).all()
    assert "band_high" not in table
    assert "95% intervals" in plot.curve(runs, "band").caption


def test_figures_draw_the_tables_intervals(henon):
    table = adnn.summary_table(henon)
    curve = plot.curve(henon, "lyapunov").axes[0]
    band = curve.collections[-1].get_paths()[0].vertices[:, 1]
    assert np.isin(bounds(table), band).all()
    assert curve.get_ylim()[1] < 0.9  # It is no share, whose scale would reach 1.
    bands = plot.spectrum(henon, x="a").axes[0].collections
    assert np.isin(bounds(table, "lyapunov_2"), bands[1].get_paths()[0].vertices[:, 1]).all()
    for axes in plot.spread(henon).axes[0], plot.overview(henon).axes[-1]:
        (bar,) = axes.collections[0].get_segments()
        assert bar[:, 0] == pytest.approx(bounds(table)[:, -1])


def test_listed_points_have_bars():
    runs = adnn.sweep(Logistic, points=[{"r": 3.9}, {"r": 3.7}], trials=4, **DRAWN)
    bars = plot.scatter(runs, "lyapunov").axes[0].collections[-1].get_segments()
    assert np.array(bars)[:, :, 1] == pytest.approx(bounds(adnn.summary_table(runs)).T)


def test_an_infinite_or_huge_measure_has_no_finite_interval(henon):
    values = henon["lyapunov"].isel(exponent=0, drop=True)
    runs = henon.assign(far=values.where(values["trial"] > 0, np.inf), huge=values * 1e300)
    table = summarise(runs, means=["far", "huge"])
    assert not np.isfinite([bounds(table, "far"), bounds(table, "huge")]).any()
