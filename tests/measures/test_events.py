"""Events and maxima: their statistics and their diagrams, for flows and maps."""

import tracemalloc
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import adnn
from adnn import InputError
from adnn.engine.events import EventFinder

from support.flows import Rossler, VanDerPol, flow
from support.maps import Henon


class Rulkov(adnn.Model):
    state = ("x", "y")
    initial = {"x": -1, "y": -2.9}
    alpha: float = 4.3

    def step(self, net, x, y):
        return self.alpha / (1 + x * x) + y, y - 0.001 * (x + 1)

    def events(self, net, x, y):
        return {"spike": x[0], "burst": y[0] > -2.82}


def found_in(series, cuts, maxima, interpolates):
    finder = EventFinder(1, maxima, interpolates, keep=len(series))
    pieces = [piece[None] for piece in np.split(series, sorted(cuts)) if len(piece)]
    for piece in pieces:
        finder.add(slice(1), piece, piece, piece is pieces[-1])
    return finder


@given(st.lists(st.integers(-2, 2), min_size=1, max_size=40), st.sets(st.integers(1, 39)))
def test_the_finder_equals_a_plain_loop_however_the_series_is_cut(values, cuts):
    series = np.array(values, float)
    rises = [i for i in range(1, len(values)) if values[i - 1] < 0 <= values[i]]
    changes = [(i, values[i + 1] - values[i]) for i in range(len(values) - 1)]
    changes = [change for change in changes if change[1]]
    tops = [i for (_, up), (i, down) in pairwise(changes) if up > 0 > down]
    for maxima, expected in ((False, rises), (True, tops)):
        finder = found_in(series, cuts, maxima, interpolates=False)
        assert finder.kept.time[0, : finder.tally["count"][0]].tolist() == expected
        whole, cut = (found_in(series, one, maxima, interpolates=True) for one in ((), cuts))
        np.testing.assert_array_equal(whole.kept, cut.kept)
        assert np.abs(cut.kept.time[0, : len(expected)] - expected).max(initial=0) <= 1 + 1e-6


def test_a_maps_statistics_are_those_of_its_orbit():
    runs = adnn.sweep(variant=Rulkov, alpha=[1.5, 4.3], steps=20000).squeeze()
    orbit = adnn.Network(Rulkov).run(steps=20001, transient=4999).squeeze()
    for name, number in (("spike", orbit.x.values), ("burst", (orbit.y.values > -2.82) - 0.5)):
        times = np.flatnonzero((number[:-1] < 0) & (number[1:] >= 0))
        intervals = np.diff(times)
        expected = len(times) / 20000, intervals.mean(), intervals.std() / intervals.mean()
        found = [runs[f"{name}_{end}"].values for end in ("rate", "interval", "cv")]
        np.testing.assert_allclose(found, np.column_stack([[0, np.nan, np.nan], expected]))
        assert len(times) > 20


def test_events_change_no_other_result_and_count_in_a_maps_cycle():
    class Logistic(adnn.Model):
        state = ("x",)
        initial = {"x": 0.3}
        neurons = 3
        r: float = 3.5

        def step(self, net, x):
            return self.r * x * (1 - x)

    class Watched(Logistic):
        def events(self, net, x):
            return {"high": x[2] - 0.6}

    runs = adnn.sweep(variant=[Logistic, Watched], r=[3.5, 3.9, 4.5]).squeeze()
    np.testing.assert_array_equal(*runs.lyapunov)
    assert runs.high_rate[0].isnull().all() and runs.high_rate[1, 0] == 0.5
    np.testing.assert_array_equal(runs.high_per_cycle[1], [2, np.nan, np.nan])
    assert np.isnan(runs.high_rate[1, 2])


def test_a_flows_events_and_maxima_are_as_accurate_as_its_method():
    errors = []
    for dt in (0.1, 0.05):
        runs = adnn.sweep(variant=VanDerPol, dt=dt, duration=200).squeeze()
        assert runs.up_per_cycle == 1 and runs.up_cv < 1e-6
        assert runs.up_rate == pytest.approx(1 / 6.6632869, abs=1 / 200)
        diagram = adnn.bifurcation(along="mu", variant=VanDerPol, mu=[1], dt=dt, duration=200)
        assert diagram.x.count() in (30, 31)
        errors.append([abs(runs.up_interval - 6.66328686), abs(diagram.x - 2.00861986).max()])
    coarse, fine = np.array(errors)
    assert (fine < [1e-5, 1e-6]).all()  # The highest sample is up to 6e-4 too low.
    assert coarse[0] / fine[0] == pytest.approx(16, rel=0.15)


def test_a_diagram_shows_any_quantity_at_an_event():
    keys = {"along": "mu", "variant": VanDerPol, "mu": [-1, 1], "duration": 100}
    speed = adnn.bifurcation(at="up", observe="v", **keys).v.sel(mu=1)
    assert speed.count() == 15 and abs(speed - 2.17271369).max() < 1e-7
    for at in ("up", "maxima"):
        intervals = adnn.bifurcation(at=at, observe="interval", **keys).interval.sel(mu=1)
        assert intervals.count() == 14 and abs(intervals - 6.66328686).max() < 1e-6
    assert adnn.bifurcation(observe="square", **keys).square.sel(mu=1).count() == 30


def test_a_diagram_shows_rest_but_no_drift_and_can_carry_its_state():
    cls = flow(lambda self, net, x: self.a + x - x**3, dt=0.05)
    diagram = adnn.bifurcation(along="a", variant=cls, a=[-1, 0, 1], carry="both", duration=40)
    assert diagram.x.sel(a=0).max("event").values.ravel() == pytest.approx([-1, 1])
    drifting = flow(lambda self, net, x: self.a)
    diagram = adnn.bifurcation(along="a", variant=drifting, a=[0, 1], duration=5)
    assert diagram.x.count("event").values.ravel().tolist() == [1, 0]


@pytest.mark.parametrize("keep", [32, 50, 64])
def test_thinning_covers_the_window_and_hides_no_doubling(keep):
    diagram = adnn.bifurcation(along="c", variant=Rossler, c=[4], duration=3000, keep=keep)
    assert diagram.x.count() == keep and len(np.unique(diagram.x.round(3))) == 4
    growing = flow(lambda self, net, x, v: (v, self.a * v - x), dt=0.1)
    keys = {"a": [1e-3], "duration": 5000, "transient_time": 0, "keep": keep}
    times = 2000 * np.log(adnn.bifurcation(along="a", variant=growing, **keys).x / 2**0.5).squeeze()
    assert (np.diff(times) > 0).all() and times[0] < 800 and times[-1] > 4200


@pytest.mark.slow
def test_memory_does_not_grow_with_the_window():
    def peak(duration):
        keys = {"variant": VanDerPol, "mu": [1], "duration": duration, "transient_time": 10}
        tracemalloc.start()
        adnn.sweep(**keys)
        adnn.bifurcation(along="mu", at="up", **keys)
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    assert peak(500_000) < 1.2 * peak(125_000)


def test_a_diagram_of_a_map_says_how_much_it_shows():
    def caption(**keys):
        diagram = adnn.bifurcation(along="a", variant=Henon, a=[0.9, 1.4], **keys)
        return diagram, adnn.plot.bifurcation(diagram).caption

    diagram, text = caption(keep=50)
    assert diagram.sizes["time"] == 50 and "only 50 consecutive steps of the 2,000" in text
    assert "only 50" in adnn.plot.bifurcation(diagram).get_supxlabel()  # It stays with the image.
    assert "only" not in caption(steps=100)[1]
    diagram, text = caption(at="maxima")
    assert "at the maxima" in text and len(np.unique(diagram.x.sel(a=0.9).round(9))) == 1


@pytest.mark.parametrize(
    ("events", "message"),
    [
        (lambda self, net, x, y: x[0], "events must return single numbers by name"),
        (lambda self, net, x, y: {"maxima": x[0]}, "cannot name an event"),
        (lambda self, net, x, y: {"all": np.concatenate([x, y])}, "'all'"),
        (lambda self, x: x, r"write def events\(self, net, x, y\); if you mean something else"),
    ],
)
def test_faulty_events_are_refused(events, message):
    with pytest.raises(InputError, match=message):
        adnn.sweep(variant=type("Faulty", (Henon,), {"events": events}))


def test_names_that_do_not_fit_are_refused():
    clashing = type(
        "Clashing", (Rulkov,), {"spike_rate": 1, "__annotations__": {"spike_rate": int}}
    )
    with pytest.raises(InputError, match="'spike_rate' is reserved for a parameter"):
        adnn.sweep(variant=clashing)
    keys = {"along": "alpha", "variant": Rulkov, "alpha": [4, 5]}
    with pytest.raises(InputError, match="no event 'spikes'; did you mean 'spike'"):
        adnn.bifurcation(at="spikes", **keys)
    with pytest.raises(InputError, match="add at: maxima"):
        adnn.bifurcation(observe="interval", **keys)
