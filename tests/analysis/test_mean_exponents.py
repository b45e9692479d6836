"""Runs with an exponent of -inf are counted beside the mean of the others."""

import numpy as np
import pytest

import adnn
from adnn.analysis.basins import basins_table
from adnn.analysis.rates import summarise
from adnn.analysis.scores import cell_values, losses, mean_of
from adnn.measures.regimes import Regime
from adnn.pipeline.report.explorer import explorer

from support.drawn import cells
from support.logistic import Logistic

INF = np.inf
EXPONENTS = [[0.6, 0.4, -INF, -INF], [-INF, -INF, -INF, 9], [0.1, 0.2, 0.3, 0.6], [9, 9, 9, 9]]
MEANS = [0.5, -INF, 0.3, np.nan]
SHARES = [0.5, 0.75, 0, 0]


class Clipped(adnn.Model):
    """A start above `edge` is sent to 0, where the slope is 0. Any other is halved for ever."""

    state = ("x",)
    initial = {"x": {"uniform": [0, 1]}}
    edge: float = 0.5
    slope: float = 0.5

    def step(self, net, x):
        return np.where((x > self.edge) | (x == 0), 0.0, self.slope * x)


@pytest.fixture(scope="module")
def runs():
    """Those with an exponent of 9 escaped after their measured steps."""
    keys = {"r": [3.9, 3.91, 3.92, 3.93], "measures": ["attractor"], "exponents": 1}
    runs = adnn.sweep(variant=Logistic, trials=4, transient=10, steps=200, **keys)
    runs["lyapunov"][:] = np.reshape(EXPONENTS, runs.lyapunov.shape)
    runs["regime"][:] = np.where(runs.lyapunov[..., 0] == 9, Regime.DIVERGED, Regime.CHAOTIC)
    largest = runs.lyapunov.isel(exponent=0, drop=True)
    return runs.assign(transverse=largest.drop_attrs(deep=False).assign_attrs(role="measure"))


@pytest.mark.parametrize("name", ["lyapunov", "transverse"])
def test_the_table_has_the_share_beside_the_mean(runs, name):
    table = adnn.summary_table(runs)
    np.testing.assert_allclose(table[name], MEANS)
    assert table.iloc[:, table.columns.get_loc(name) + 1].tolist() == SHARES
    assert summarise(runs)[f"{name}_minus_inf"].values.ravel().tolist() == SHARES
    assert table.transverse_runs.tolist() == [4, 3, 4, 0]


def test_each_row_of_basins_has_its_own_share(runs):
    table = basins_table(runs)
    assert table.regime.tolist() == ["chaotic", "chaotic", "diverged", "chaotic", "diverged"]
    np.testing.assert_allclose(table.lyapunov, [0.5, -INF, np.nan, 0.3, np.nan])
    assert table.lyapunov_minus_inf.tolist() == [0.5, 1, 0, 0, 0]


def test_a_map_whose_slope_vanishes_from_some_starts():
    runs = adnn.sweep(variant=Clipped, edge=[0, 0.5, 1], trials=20, transient=0, steps=20)
    table = adnn.summary_table(runs)
    np.testing.assert_allclose(table.lyapunov, [-INF, np.log(0.5), np.log(0.5)])
    share = np.isneginf(runs.lyapunov.sel(edge=0.5)).mean().item()
    assert 0 < share < 1 and table.lyapunov_minus_inf.tolist() == [1, share, 0]


def test_with_patterns_the_share_is_of_each_kind_of_cue():
    runs = adnn.sweep("adachi", variant="adnn", transient=0, steps=20, exponents=2)
    runs["lyapunov"].loc[{"stimulus": "p1"}] = -INF
    stored = adnn.recognition_table(runs).set_index("kind").loc["stored"]
    others = runs.lyapunov.sel(stimulus=["p2", "p3", "p4"], exponent=0)
    assert (stored.lyapunov, stored.lyapunov_minus_inf) == pytest.approx(
        (others.values.mean(), 0.25)
    )
    assert "leaves out runs with −∞" in adnn.plot.spectrum(runs).notes


def test_another_measure_keeps_an_infinite_mean(runs):
    table = adnn.summary_table(runs.rename(transverse="own"))
    assert table.own[0] == -INF and "own_minus_inf" not in table


@pytest.mark.parametrize("name", ["lyapunov", "transverse"])
def test_figures_draw_the_mean_and_say_what_it_leaves_out(runs, name):
    figure = adnn.plot.map(runs, name, x="r", y="variant")
    np.testing.assert_allclose(cells(figure.axes[0])[0], [0.5, -1e300, 0.3, np.nan])
    assert "At 1 of 4 points the mean leaves out runs with −∞, which are up to 50%" in figure.notes


def test_the_overview_gives_the_share(runs):
    axes = adnn.plot.overview(runs, at={"r": 3.9}).axes[-1]
    assert axes.lines[0].get_xdata().tolist() == [0.5]
    assert [text.get_text() for text in axes.texts] == ["without 50% at −∞"]


def test_the_reports_chart_offers_the_share(runs):
    variables = {one["name"]: one for one in explorer(runs, "study", {}, 10**6)["variables"]}
    for name in ("lyapunov", "transverse"):
        assert variables[name]["isExponent"] and variables[f"{name}_minus_inf"]["isShare"]


@pytest.mark.parametrize("name", ["lyapunov", "transverse"])
@pytest.mark.parametrize(("sign", "best_first"), [(1, [0, 2, 1, 3]), (-1, [1, 2, 0, 3])])
def test_a_search_ranks_by_the_tables_mean(runs, name, sign, best_first):
    values = cell_values(runs.swap_dims(r="point"), name)
    np.testing.assert_allclose(values.ravel(), MEANS)
    assert np.argsort(losses(values, sign, of_rates=False)).tolist() == best_first


def test_the_mean_of_a_points_cells():
    values = np.array([[0.5, -INF, 0.3], [-INF, np.nan, -INF], [np.nan] * 3])
    np.testing.assert_allclose(mean_of(values, "lyapunov"), [0.4, -INF, np.nan])
    np.testing.assert_allclose(mean_of(values, "own"), [-INF, -INF, np.nan])


def test_a_search_finds_the_greatest_exponent_beside_runs_with_minus_inf():
    keys = {"ranges": {"slope": [0.1, 0.9]}, "budget": 40, "transient": 0, "steps": 20}
    best = adnn.search(variant=Clipped, maximise="lyapunov", trials=20, **keys)
    tried = adnn.search_table(best)
    np.testing.assert_allclose(tried.score, np.log(tried.slope))
    assert best.slope[0] == tried.slope.max() and np.isneginf(best.lyapunov).any()


def test_the_columns_name_is_reserved():
    def lyapunov_minus_inf(orbit):
        return 0.0

    with pytest.raises(adnn.InputError, match="a column of this study's tables"):
        adnn.sweep(variant=Logistic, measures=[lyapunov_minus_inf])
