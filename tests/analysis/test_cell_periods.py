"""The one period that tables, figures and the report give for a cell of several runs."""

import base64
import gzip

import numpy as np
import pytest

import adnn
from adnn import plot
from adnn.analysis.rates import summarise
from adnn.measures.regimes import Regime
from adnn.pipeline.report.explorer import explorer

from support.drawn import classes, lines
from support.logistic import Logistic

DIVERGED = -1
# The periods of each cell's runs, and the period of the cell.
CELLS = [
    ([0, 0, 0, 2, 3, 5, 5, 6], 5),  # No single period outvotes the runs that have none.
    ([0, 0, 7, 7, 4, 4, 5, 6], 4),
    ([0, 0, 0, 0, 3, 3, 3, 3], 0),
    ([0, 0, 0, 0, 0, 0, 0, 8], 0),
    ([DIVERGED] * 5 + [0, 2, 3], 2),
    ([DIVERGED] * 8, np.nan),
]
EXPECTED = [period for _, period in CELLS]


def with_periods(runs, periods):
    periods = runs.period.copy(data=np.reshape(periods, runs.period.shape))
    regime = np.select(
        [periods == DIVERGED, periods == 0], [Regime.DIVERGED, Regime.CHAOTIC], Regime.PERIODIC
    )
    return runs.assign(period=periods.clip(min=0), regime=runs.regime.copy(data=regime))


@pytest.fixture(scope="module")
def runs():
    swept = adnn.sweep(variant=Logistic, r=np.linspace(2, 3, 6), trials=8, steps=20, threads=1)
    return with_periods(swept, [periods for periods, _ in CELLS])


def test_the_mode_is_a_period_where_most_runs_have_one(runs):
    np.testing.assert_array_equal(summarise(runs, modes=["period"]).period_mode, EXPECTED)
    numbered = runs.assign(attractor=runs.period - 1).isel(r=slice(4))
    modes = summarise(numbered, modes=["attractor"]).attractor_mode
    assert modes.values.tolist() == [4, 3, -1, -1]


def test_infinite_values_can_be_the_most_common(runs):
    one = runs.isel(r=0)
    exponents = np.reshape([-np.inf] * 5 + [0.1, 0.1, 0.2], one.lyapunov.shape)
    one = one.assign(lyapunov=one.lyapunov.copy(data=exponents))
    assert summarise(one, modes=["lyapunov"]).lyapunov_mode == -np.inf


def test_the_mean_is_over_the_runs_that_have_a_period(runs):
    summary = summarise(runs, means=["period"], modes=["period"])
    np.testing.assert_allclose(summary.period, [4.2, 5.5, 3, 8, 2.5, np.nan])
    assert summary.period_runs.values.tolist() == [5, 6, 4, 1, 2, 0]
    np.testing.assert_array_equal(summary.period_mode, EXPECTED)

    dots, mean = (line.get_xdata() for line in plot.spread(runs.isel(r=0), "period").axes[0].lines)
    assert dots.tolist() == [2, 3, 5, 5, 6] and mean == pytest.approx(4.2)


def test_maps_and_curves_give_it(runs):
    drawn = classes(plot.map(runs, "period", x="r", y="variant").axes[0])[0].tolist()
    assert drawn == ["period 5", "period 4", "no period", "no period", "period 2", "diverged"]
    curve = plot.curve(runs, "period")
    assert lines(curve.axes[0])["Logistic"].tolist() == EXPECTED[:-1]
    assert "0 means" in curve.caption


def test_points_give_it_and_their_trend_averages_no_zeros():
    sample = {"number": 64, "ranges": {"r": [2, 3], "shift": [0, 0.1]}}
    swept = adnn.sweep(variant=Logistic, sample=sample, trials=8, steps=20, threads=1)
    runs = with_periods(swept, [CELLS[0][0], CELLS[2][0]] * 32)
    scatter = plot.scatter(runs, "period")
    assert scatter.axes[0].collections[0].get_offsets()[:, 1].tolist() == [5, 0] * 32
    trend = np.asarray(scatter.axes[1].lines[0].get_ydata())
    assert set(trend[~np.isnan(trend)]) == {5}
    assert "0 means" in scatter.caption and "0 means" in plot.pairs(runs, "period").caption


def test_the_reports_chart_gives_it(runs):
    column = explorer(runs, "study", {}, budget=10**6)["columns"]["period"]
    codes, levels = (gzip.decompress(base64.b64decode(column[n])) for n in ("codes", "levels"))
    np.testing.assert_array_equal(np.frombuffer(levels)[list(codes)], EXPECTED)
