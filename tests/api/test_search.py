"""Searches, on models whose best points are known."""

import json

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.stats import rankdata

import adnn
from adnn.analysis.scores import losses, winners_table
from adnn.compiler.tracing import traits

ONE_STEP = {"transient": 0, "steps": 1, "threads": 1}
SQUARE = {"a": [-1, 1], "b": [-1, 1]}
pytestmark = pytest.mark.filterwarnings("ignore:Nothing is drawn")


class Bowl(adnn.Model):
    state = ("u",)
    initial = {"u": 0.0}
    a: float = 0
    b: float = 0
    centre: float = 0.3
    count: int = 3

    def step(self, net, u):
        return u / np.where(self.a < -0.8, 0.0, 1.0)  # The runs diverge there.

    def observe(self, net, u):
        height = (self.a - self.centre) ** 2 + (self.b + 0.5) ** 2 + (self.count - 3) ** 2
        return {"height": (height + u).mean()}


def search(**keys):
    return adnn.search(
        **{"variant": Bowl, "ranges": SQUARE, "minimise": "height"} | ONE_STEP | keys
    )


def test_it_finds_the_least_value_and_lists_every_point():
    best = search(budget=300)
    np.testing.assert_allclose([best.a[0], best.b[0]], [0.3, -0.5], atol=0.005)
    tried = adnn.search_table(best)
    assert len(tried) == 300
    bounded = tried[tried.a >= -0.8]
    np.testing.assert_allclose(bounded.score, (bounded.a - 0.3) ** 2 + (bounded.b + 0.5) ** 2)
    assert tried.score.isna().sum() == len(tried) - len(bounded) > 0
    np.testing.assert_array_equal(best.height[:, 0], tried.score.nsmallest(5))


def test_it_scores_the_worst_cell_and_reaches_a_bound():
    best = search(budget=300, centre=[0, 0.1, 0.8], ranges={"a": [-1, 1], "b": [0.01, 1]}, log="b")
    np.testing.assert_allclose([best.a[0], best.b[0]], [0.4, 0.01], atol=0.005)
    highest = search(budget=60, minimise=None, maximise="height", ranges={"b": [-1, 1]})
    assert highest.b[0] == 1


def test_it_searches_whole_numbers_and_returns_each_point_once():
    best = search(budget=40, ranges={"count": [2, 4]})
    assert best["count"].values.tolist()[0] == 3 and best.sizes["point"] == 3
    assert winners_table(best).search_worst.tolist() == best.height.values.ravel().tolist()


class Window(adnn.Model):
    """Each cell contracts only near 0.7 in its own parameter, so all do in 1 part in 60,000."""

    state = ("u",)
    initial = {"u": {"uniform": [0, 1]}}
    a: float = 0
    b: float = 0
    c: float = 0
    d: float = 0
    e: float = 0
    cell: float = 0

    def step(self, net, u):
        values = (self.a, self.b, self.c, self.d, self.e)
        off = sum(np.where(self.cell == k, np.abs(v - 0.7), 0.0) for k, v in enumerate(values))
        return np.where(off < 0.055, 0.5, 2.0) * u


def test_it_finds_a_slope_where_the_worst_rate_is_zero_almost_everywhere():
    ranges = dict.fromkeys("abcde", (0, 1))
    best = search(
        variant=Window, ranges=ranges, cell=range(5), minimise="chaotic", budget=1000, steps=4
    )
    tried = adnn.search_table(best)
    assert (tried.score[:200] == 1).all()
    assert (adnn.summary_table(best.isel(point=0)).chaotic == 0).all()


def test_rates_are_ranked_by_their_worst_and_then_by_their_balance():
    rates = np.array([[1, 1, 0, 0], [0.3, 0.3, 0.3, 0], [0.1] * 4, [1, 1, 1, np.nan], [0, 0, 1, 1]])
    for sign, values in ((1, rates), (-1, 1 - rates)):
        assert rankdata(losses(values, sign, of_rates=True), "min").tolist() == [3, 2, 1, 5, 3]


def test_a_cell_that_never_has_a_value_is_left_out():
    keys = {"stimuli": ["p1", "rest"], "measures": ["first_hit"], "transient": 0, "steps": 40}
    best = adnn.search("adachi", ranges={"gain": [4, 9]}, minimise="first_hit", budget=8, **keys)
    assert best.first_hit.sel(stimulus="rest").isnull().all()
    assert adnn.search_table(best).score.min() == best.first_hit.sel(stimulus="p1")[0].item()


class Picky(Bowl):
    def setup(self, net):
        if abs(self.a - 0.3) < 0.003:
            raise ValueError("too good")
        return {}


def test_a_fault_in_a_later_generation_stays_an_input_error():
    with pytest.raises(adnn.InputError, match=r"too good.*Picky at a = 0"):
        search(variant=Picky, ranges={"a": [0, 1]}, budget=100)


NOISY = {"initial": {"u": {"normal": [0, 1]}}, "trials": 3, "budget": 60}


def test_the_winners_are_run_again_on_other_trials():
    best = search(**NOISY, fresh_trials=7, seed=4)
    points = best[["a", "b"]].reset_coords()[["a", "b"]].to_dataframe()
    keys = ONE_STEP | {"variant": Bowl, "points": points, "initial": NOISY["initial"]}
    pasted = adnn.sweep(trials=7, seed=4, **keys)
    xr.testing.assert_equal(best.height, pasted.height)

    tried, table = adnn.search_table(best), winners_table(best)
    chosen_by = adnn.sweep(trials=3, seed=int(tried.seed[0]), **keys)
    assert not np.isin(best.run_id, chosen_by.run_id).any()
    np.testing.assert_allclose(table.search_worst, chosen_by.height.mean("trial"))
    np.testing.assert_allclose(table.held_out_worst, best.height.mean("trial"))
    assert (table.note == "").all() and not json.loads(best.remarks)


def test_a_search_is_fixed_by_its_seed_on_any_threads():
    first, again, other = (
        adnn.search_table(search(**NOISY, **keys)) for keys in ({}, {"threads": 2}, {"seed": 1})
    )
    pd.testing.assert_frame_equal(first, again)
    assert not first.a.isin(other.a).all()


def test_it_says_where_there_were_no_fresh_trials():
    with pytest.warns(UserWarning, match="no fresh trials"):
        best = search(budget=8, trials=2)
    assert "no fresh trials" in best.remarks
    assert winners_table(best).note.str.startswith("no fresh trials").all()

    keys = {"stimuli": ["p1"], "noise": [0, 0.2], "transient": 50, "steps": 50, "threads": 1}
    best = adnn.search("adachi", ranges={"k_r": [0.5, 0.9]}, maximise="ideal", budget=8, **keys)
    table = winners_table(best)
    assert "Some cues draw nothing" in best.remarks
    assert ((table.note == "") == (table.noise > 0)).all()


def test_a_model_is_checked_as_often_in_a_long_search_as_in_a_short_one(monkeypatch):
    calls = []
    monkeypatch.setattr(
        traits, "Traits", lambda own=traits.Traits, **k: calls.append(1) or own(**k)
    )
    search(budget=8)
    short = len(calls)
    search(budget=64)
    assert len(calls) == 2 * short > 0


def test_its_result_is_sliced_joined_and_replayed_like_any_other():
    best, other = search(**NOISY), search(**NOISY | {"budget": 16})
    assert len(adnn.search_table(best.where(best.height < 0).isel(point=[0]))) == 60
    assert len(adnn.summary_table(adnn.concat([best, other], "point"))) == 10
    orbit = adnn.replay(best.isel(point=0, trial=1), variant=Bowl)
    assert orbit.height.item() == best.height[0, 1]


@pytest.mark.parametrize(
    ("keys", "fault"),
    [
        ({"maximise": "height"}, "either maximise or minimise"),
        ({"minimise": None}, "either maximise or minimise"),
        ({"minimise": "hight"}, "minimise: 'hight' is no rate .* did you mean 'height'"),
        ({"minimise": "ideal"}, "'ideal' is no rate"),
        ({"minimise": "regime"}, "'regime' is no rate"),
        ({"budget": 10**6}, "search.budget"),
        ({"a": 0.5}, "sets a by another key"),
        ({"points": [{"count": 1}]}, "search: it excludes points"),
        ({"trajectories": True}, "search: it excludes trajectories"),
        ({"ranges": {"a": [-1, -0.9]}}, "no point has a value of height"),
    ],
)
def test_faults_name_their_cause(keys, fault):
    with pytest.raises(adnn.InputError, match=fault):
        search(**{"budget": 8} | keys)


def test_the_figures_show_every_point_that_was_tried():
    best = search(budget=40, ranges={"a": [0, 1], "b": [0.1, 0.9]}, log="b")
    tried = adnn.search_table(best)
    progress, scatter, pairs = (adnn.plot.search(best, v) for v in ("progress", "scatter", "pairs"))
    np.testing.assert_array_equal(progress.axes[0].lines[0].get_ydata(), tried.score.cummin())
    np.testing.assert_allclose(scatter.axes[1].collections[0].get_offsets(), tried[["b", "score"]])
    assert [axes.get_xscale() for axes in scatter.axes] == ["linear", "log"]
    on_top = pairs.axes[0].collections[0].get_offsets()[-1]
    np.testing.assert_allclose(on_top, [best.a[0], best.b[0]])
    with pytest.raises(adnn.InputError, match="needs the result of a search"):
        adnn.plot.search(adnn.sweep(variant=Bowl, **ONE_STEP))


def low_enough(orbit):
    return bool(orbit.height[-1] < 0.05)


SHORT = {"transient": 40, "steps": 40, "ranges": {"k_r": [0.5, 0.9]}, "maximise": "ideal"}
STUDIES = {
    "a user's rate": {"measures": [low_enough], "minimise": None, "maximise": "low_enough"},
    "starts are pooled": {"initial": {"u": [0, 0.1]}, "centre": [0, 0.2]},
    "a start is searched": {"ranges": {"initial_u": [0, 1]}},
    "variants and sizes": SHORT
    | {"stored": {"random": [2, 3], "shape": [4, 4]}, "variant": ["adnn", "m-adnn"], "trials": 2},
    "a graph": SHORT
    | {"stored": "adachi", "variant": "adnn", "graph": "small-world", "stimuli": ["p1"]}
    | {"ranges": {"rewire": [0, 1]}, "maximise": "changes"},
}


@pytest.mark.slow
@pytest.mark.parametrize("keys", STUDIES.values(), ids=STUDIES)
def test_the_scores_are_the_worst_rows_of_the_main_table(keys):
    keys = keys | {"minimise": None} if "stored" in keys else keys
    best = search(budget=8, **keys)
    table, name = winners_table(best), keys.get("maximise") or "height"
    values = table[name] if name in table else best[name].values.ravel()
    worst = table.assign(value=values).groupby("point").value
    worst = worst.transform("min" if keys.get("maximise") else "max")
    np.testing.assert_allclose(table.held_out_worst, worst)
    if "stored" not in keys:  # Nothing is drawn, so the search saw the same runs.
        np.testing.assert_allclose(table.search_worst, worst)
    assert (table.note == "").all() == ("stored" in keys)


class Logistic(adnn.Model):
    state = ("x",)
    initial = {"x": 0.3}
    r: float = 4

    def step(self, net, x):
        return self.r * x * (1 - x)


def test_a_run_without_a_period_has_no_value_for_it():
    """From r = 3.5 to 3.9 the shortest cycle is the one of period 3, and past 4 runs diverge."""
    best = adnn.search(variant=Logistic, ranges={"r": [3.5, 4.1]}, minimise="period", budget=200)
    assert best.period[0].item() == 3 and 3.828 < best.r[0] < 3.842
    tried = adnn.search_table(best)
    assert tried.score.min() == 3 and tried.score[tried.r > 3.99].isna().all()


def test_a_diverged_run_has_no_value_for_a_count():
    class Flipping(adnn.Model):
        state = ("y",)
        initial = {"y": 1}
        g: float = 1

        def output(self, y):
            return y

        def step(self, net, x, y):
            return -y / np.where(self.g > 1, 0.0, 1.0)

    keys = {"variant": Flipping, "stimuli": ["rest"], "transient": 0, "steps": 20}
    assert adnn.sweep("adachi", g=2, **keys).changes.item() == 0
    best = adnn.search("adachi", ranges={"g": [0, 2]}, minimise="changes", budget=16, **keys)
    assert (best.g <= 1).all() and (best.changes >= 19).all()


def test_a_parameter_named_schedule_is_not_taken_for_a_schedule():
    class Cooled(Bowl):
        schedule: float = 0

    assert search(variant=Cooled, schedule=0.5, budget=8).schedule == 0.5
