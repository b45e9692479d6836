"""Schedules and bifurcation diagrams, against runs chained by hand and plain loops."""

import json
import re
from typing import Literal

import numpy as np
import pytest
import xarray as xr
import yaml

import adnn
from adnn.analysis.switches import switching_table
from adnn.api.config import make_study
from adnn.study.protocols import carrying, units
from adnn.study.protocols.assembling import join
from adnn.study.protocols.compute import compute
from adnn.study.protocols.judging import steps_to_lock, steps_to_release

from support import CLONE

STORED = np.array([[1, 1, 1, 0, 0, 0], [1, 0, 1, 0, 1, 0]])
SCHEDULE = [
    {"cue": "p2", "steps": 120},
    {"cue": "p1", "steps": 3},
    {"cue": "rest", "steps": 110},
]


class Bistable(adnn.Model):
    """It has two stable states for |h| below 0.533, and remembers which it is in."""

    state = ("y",)
    h: float = 0
    leak: float = 0
    lag: int = 1

    def output(self, y):
        return adnn.sigmoid(y)

    def step(self, net, x, y):
        return self.leak * y + 2 * np.tanh(net.delayed(y, self.lag)) + self.h


class Echo(adnn.Model):
    """Its frames show the cue at once, whatever else moves its state."""

    state = ("y",)
    forcing: Literal["none", "time", "noise"] = "none"
    decay: float = 0.5

    def output(self, y):
        return adnn.sigmoid(y)

    def step(self, net, x, y):
        pushed = self.decay * y + 2 * net.cue - 1
        if self.forcing == "none":
            return pushed
        return pushed + 0.01 * (np.sin(net.time) if self.forcing == "time" else net.noise())


def same(left, right, names=("switch_steps", "distance", "exponent", "output", "repeat")):
    for name in names:
        np.testing.assert_array_equal(left[name].squeeze(), right[name].squeeze(), err_msg=name)


def test_steps_to_lock_and_release():
    output = np.tile([[True], [False]], (50, 1))
    output[:9] = False
    shown, falling = np.hstack([output, np.zeros_like(output)]), np.full(100, -1.0)
    assert steps_to_lock(output, shown, 0, falling) == 11
    assert np.isnan(steps_to_lock(output, shown, 1, falling))
    assert np.isnan(steps_to_lock(output, shown, 0, -falling))
    in_turn = np.hstack([output, ~output])
    assert np.isnan(steps_to_lock(output, in_turn, 1, falling))
    unwanted, moving = np.arange(100) < 7, np.arange(100.0) - 3
    assert steps_to_release(unwanted, -falling, moving) == 8
    assert steps_to_release(unwanted, -falling, moving - 20) == 25
    assert np.isnan(steps_to_release(unwanted, falling, moving))
    assert np.isnan(steps_to_release(~unwanted, -falling, moving))


def test_only_the_gated_network_makes_every_switch():
    cues = [{"cue": cue} for cue in ("rest", "p4", "p6", "p1", "p2")]
    cues[1]["noise"] = 0.3
    variants = ["ideal-m-adnn", "gated-adnn"]
    found = adnn.switching("adachi", cues, untrained="adachi", variant=variants, trials=12)
    whole = switching_table(found).query("segment == 'all'").set_index("variant")
    assert whole.within_200.to_dict() == {"ideal-m-adnn": 0, "gated-adnn": 1}
    assert found.distance.sel(variant="gated-adnn", time=[1999, 2000], pattern="p2").min() == 0


@pytest.mark.parametrize("variant", ["adnn", "gated-adnn", "l-adnn"])
def test_a_schedule_is_runs_that_continue_one_another(variant, monkeypatch):
    monkeypatch.setattr("adnn.engine.orbit._VALUES_AT_ONCE", 7 * 300)
    found = adnn.switching("adachi", SCHEDULE, variant=variant, start="random").squeeze("variant")
    cues = [("p2", 120), ("p1", 3), (None, 110)]
    orbit = adnn.Network("adachi", variant).follow(cues, start="random")
    frames = orbit.x > 0.5
    np.testing.assert_array_equal(found.output, frames)
    distance = (frames != orbit.stored).sum("neuron").transpose("time", "pattern")
    np.testing.assert_array_equal(found.distance, distance)
    np.testing.assert_allclose(found.exponent, orbit.growth.rolling(time=50).mean(), atol=1e-9)
    assert found.too_short.values.tolist() == [False, True, False]
    assert found.begins.values.tolist() == [0, 120, 123]
    assert found.switch_steps.isel(segment=1).isnull().all()


def test_a_lock_needs_a_true_period():
    keys = {"variant": Echo, "forcing": ["none", "time", "noise"], "decay": [0.5, 0.97]}
    found = adnn.switching(STORED, [{"cue": "p1", "steps": 100}], trials=2, **keys).squeeze()
    assert (found.distance.sel(pattern="p1") == 0).all()
    assert (found.switch_steps.sel(forcing="none") == 1).all()
    assert found.switch_steps.sel(forcing=["time", "noise"]).isnull().all()
    assert found.repeat.sel(trial=1, decay=0.5).values.tolist() == [True, True, False]


@pytest.mark.slow
@pytest.mark.parametrize(
    "axes",
    [
        {"variant": ["gated-adnn", "adnn"], "gain": [7, 2], "k_r": [0.9, 0.7]},
        {"noise": [0.2, 0], "shift": [0, 1], "start": ["p2", "random"]},
        {"graph": ["full", "random"], "degree": [9, 4], "weights": ["projection", "hebbian"]},
    ],
    ids=lambda axes: "-".join(axes),
)
def test_a_swept_schedule_equals_its_points_alone(axes, monkeypatch):
    stored, keys = {"random": 3, "shape": [4, 5]}, {"trials": 3, "variant": "adnn"}
    with monkeypatch.context() as patched:
        patched.setattr(units, "_UNIT_SECONDS", 2e-3)
        swept = adnn.switching(stored, SCHEDULE, **keys | axes)
    for index in ([0, 1, 1], [1, 0, 1], [1, 1, 0]):
        point = {axis: values[i] for (axis, values), i in zip(axes.items(), index, strict=True)}
        if point.get("variant") == "gated-adnn":
            alone = adnn.switching(stored, SCHEDULE, **keys | point | {"gain": None})
        else:
            alone = adnn.switching(stored, SCHEDULE, **keys | point)
        same(swept.sel({a.replace("noise", "study_noise"): v for a, v in point.items()}), alone)


def test_a_schedule_over_sizes_is_padded_and_masked():
    stored = {"random": [11, 2], "shape": [[3, 3], [4, 4]], "density": [0.3, 0.5]}
    swept = adnn.switching(stored, SCHEDULE, variant="adnn", graph="lattice", degree=4)
    for count, side in ((11, 3), (2, 4)):
        one = {"random": count, "shape": [side, side], "density": 0.5}
        alone = adnn.switching(one, SCHEDULE, variant="adnn", graph="lattice", degree=4)
        point = swept.sel(patterns=count, neurons=side**2, density=0.5)
        same(point.dropna("pattern", how="all").dropna("neuron", how="all"), alone)


def test_patterns_keep_the_users_order():
    stored = {"random": 11, "shape": [6, 6]}
    found = adnn.switching(stored, [{"cue": "p10", "steps": 100}], variant=Echo).squeeze()
    assert found.distance.isel(time=-1).idxmin() == "p10"


def test_the_studys_noise_reaches_segments_that_give_none():
    def output(*noises, **keys):
        cues = [{"cue": "p1", "steps": 20} | ({} if n is None else {"noise": n}) for n in noises]
        found = adnn.switching("adachi", [*cues, {"cue": "rest", "steps": 1}], variant=Echo, **keys)
        return found.distance.sel(pattern="p1", time=[20, 40]).values.ravel().tolist(), found

    distances, found = output(None, 0, noise=0.2)
    assert distances == output(0.2, None)[0] == [20, 0]
    assert found.noise.values.tolist() == [0.2, 0, 0]
    distances, found = output(None, 0.1, noise=[0, 0.3])
    assert distances == [0, 10, 30, 10]
    assert found.noise.values.tolist() == [[0, 0.1, 0], [0.3, 0.1, 0]]


def test_trials_count_as_one_only_if_every_segment_is_the_same():
    def repeats(*cues):
        return adnn.switching("adachi", list(cues), trials=3).repeat.values.ravel().tolist()

    clean, noisy = {"cue": "p1", "steps": 2}, {"cue": "p1", "steps": 2, "noise": 0.1}
    assert repeats(clean, clean) == [False, True, True]
    assert repeats(clean, noisy) == repeats(noisy, noisy) == [False] * 3


def test_a_diagram_follows_each_value_of_the_axis():
    keys = {"variant": ["adnn", "gated-adnn"], "a": [1, 2.1], "k_r": [0.5, 0.9], "steps": 30}
    diagram = adnn.bifurcation("adachi", "k_r", **keys)
    assert diagram.potential.dims == ("variant", "k_r", "stimulus", "time")
    assert diagram.a.values.tolist() == [2.1, 1]
    orbit = adnn.Network("adachi", "adnn", k_r=0.5, a=2.1).run("p1", 30, transient=5000)
    found = diagram.potential.sel(variant="adnn", k_r=0.5, stimulus="p1")
    np.testing.assert_allclose(found, (orbit.eta + orbit.xi).mean("neuron"))


def test_a_carried_diagram_is_runs_that_continue_one_another(monkeypatch):
    monkeypatch.setattr(carrying, "NUDGE", 0)  # Chaos would amplify it.
    keys = {"variant": "adnn", "k_r": [0.9, 0.7, 0.8], "transient": 20, "steps": 30, "start": "p2"}
    state = adnn.bifurcation("adachi", "k_r", carry="both", observe="xi", neuron=7, **keys)
    overlap = adnn.bifurcation(
        "adachi", {"along": "k_r", "carry": "both"}, observe="overlap", pattern="p3", **keys
    )
    assert state.xi.dims == ("variant", "direction", "k_r", "stimulus", "time")
    for direction, values in (("up", [0.7, 0.8, 0.9]), ("down", [0.9, 0.8, 0.7])):
        orbit = "p2"
        for k_r in values:
            orbit = adnn.Network("adachi", "adnn", k_r=k_r).run("p1", 30, transient=20, start=orbit)
            point = {"variant": "adnn", "direction": direction, "k_r": k_r, "stimulus": "p1"}
            np.testing.assert_array_equal(state.xi.sel(point), orbit.xi.sel(neuron=7))
            agree = ((orbit.x > 0.5) == orbit.stored.sel(pattern="p3")).mean("neuron")
            np.testing.assert_allclose(overlap.overlap.sel(point), 2 * agree - 1, atol=1e-12)


def test_a_bistable_neuron_jumps_at_its_folds():
    keys = {"variant": Bistable, "h": {"start": -1, "stop": 1, "num": 41}, "transient": 600}
    found = adnn.bifurcation(STORED, "h", carry="both", observe="y", steps=1, **keys)
    y = found.y.sel(stimulus="rest").squeeze()
    fold = np.sqrt(2) - np.arctanh(np.sqrt(0.5))
    assert ((y.sel(direction="up") > 0) == (y.h > fold)).all()
    assert ((y.sel(direction="down") > 0) == (y.h > -fold)).all()
    afresh = adnn.bifurcation(STORED, "h", observe="y", steps=1, **keys).y
    assert "direction" not in afresh.dims and ((afresh > 0) == (afresh.h > 0)).all()


def test_a_state_is_carried_along_a_lag_and_past_an_overflow():
    keys = {"variant": Bistable, "h": 0.1, "steps": 1, "observe": "y", "stimuli": ["rest"]}
    lags = adnn.bifurcation(STORED, "lag", carry="both", lag=[1, 3], transient=200, **keys).y
    np.testing.assert_allclose(lags, 2 * np.tanh(lags) + 0.1)
    leaks = adnn.bifurcation(STORED, "leak", carry="down", leak=[0, 3], transient=900, **keys).y
    assert leaks.sel(leak=3).isnull().all()
    np.testing.assert_allclose(leaks.sel(leak=0).item(), lags.values.flat[0])


@pytest.mark.parametrize("carry", ["none", "up"])
@pytest.mark.parametrize(("along", "values"), [("noise", [0.3, 0.1]), ("degree", [3, 9])])
def test_a_diagram_runs_along_cues_and_connections(carry, along, values):
    keys = {"variant": [Echo, "adnn"], "graph": "random", "transient": 40, "steps": 5}
    found = adnn.bifurcation(
        "adachi", along, carry=carry, observe="overlap", **keys, **{along: values}
    )
    echo = found.overlap.sel(variant="Echo", stimulus="p1")
    np.testing.assert_allclose(*xr.broadcast(echo, 1 - 2 * found.noise))
    assert found.overlap_with.values.tolist() == ["p1"] * 3


def test_a_diagram_along_the_number_of_patterns_lacks_what_a_set_lacks():
    stored = {"random": [2, 4], "shape": [5, 5]}
    keys = {"stimuli": ["p3", "rest"], "variant": Echo, "steps": 2, "observe": "overlap"}
    found = adnn.bifurcation(stored, "patterns", **keys).overlap.sel(stimulus="p3")
    assert found.sel(patterns=2).isnull().all() and (found.sel(patterns=4) == 1).all()


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["switching", "bifurcation"])
def test_units_are_plain_and_their_cut_changes_no_result(kind, monkeypatch, tmp_path):
    keys = {"k_r": [0.7, 0.8, 0.9], "noise": [0, 0.2], "trials": 5, "transient": 50, "steps": 9}
    study = make_study(stored="adachi", schedule=SCHEDULE, bifurcation="k_r", **keys)
    whole = join(study, kind, [compute(unit, 2) for unit in units.units(study, kind)])
    monkeypatch.setattr(units, "_UNIT_SECONDS", 1e-9)
    work = json.loads(json.dumps(units.units(study, kind)))
    assert len({unit["key"] for unit in work}) == len(work) > 8
    xr.testing.assert_equal(join(study, kind, [compute(unit, 1) for unit in work]), whole)
    whole.to_netcdf(tmp_path / "whole.nc")
    xr.testing.assert_equal(adnn.open_results(tmp_path / "whole.nc").load(), whole)


def test_a_chain_is_one_unit_and_changes_only_with_what_it_reads():
    def keys(carry="both", **changed):
        given = {"stored": "adachi", "k_r": [0.7, 0.8], "variant": ["adnn", "m-adnn"]} | changed
        study = make_study(bifurcation={"along": "k_r", "carry": carry}, **given)
        return {unit["key"] for unit in units.units(study, "bifurcation")}

    assert len(keys()) == 4
    assert keys() == keys(k_r=[0.8, 0.7], trials=9, exponents=3, measures=["first_hit"])
    assert keys("up") < keys() > keys(variant="adnn")
    assert keys().isdisjoint(keys(k_r=[0.7, 0.8, 0.9]))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"bifurcation": "a"}, "'a' is not swept"),
        ({"bifurcation": "k-r"}, "did you mean 'k_r'"),
        ({"bifurcation": "trial"}, "unknown axis"),
        ({"bifurcation": ["k_r"]}, "a swept axis's name"),
        ({"bifurcation": "start", "start": ["zero", "p1"]}, "takes names"),
        ({"bifurcation": {"along": "k_r", "carry": "upward"}}, "carry"),
        ({"bifurcation": {"along": "k_r", "observe": "etta"}}, "did you mean 'eta'"),
        ({"bifurcation": {"along": "k_r", "pattern": "p1"}}, "goes with"),
        ({"bifurcation": {"along": "k_r", "observe": "overlap", "pattern": "p9"}}, "not stored"),
        ({"bifurcation": {"along": "k_r", "neuron": 100}}, "0 to 99"),
        (
            {"bifurcation": {"along": "patterns", "carry": "up"}, "stored": {"random": [2, 3]}},
            "cannot be carried",
        ),
        ({"schedule": [{"cue": "p7"}]}, "unknown cue 'p7'"),
        ({"schedule": [{"cue": "p1", "steps": 0}]}, "steps"),
        ({"schedule": [{"cue": "p3"}], "stored": {"random": [2, 3]}}, "set of 2 has no pattern"),
        ({"schedule": [{"cue": "p1", "steps": 10**6}]}, "shorten the schedule"),
        ({"schedule": [{"cue": "p1"}], "a": list(range(20_000))}, "sweep fewer values"),
    ],
)
def test_bad_protocols_are_refused(keys, message):
    with pytest.raises(adnn.InputError, match=message):
        make_study(**{"stored": "adachi", "k_r": [0.8, 0.9]} | keys)


def test_the_manuals_examples():
    page = (CLONE / "docs/protocols.md").read_text()
    studies = yaml.safe_load(re.search("```yaml\n(.*?)```", page, re.S)[1])["studies"]
    pulses = adnn.switching(**studies["pulses"])
    assert pulses.too_short.values.tolist() == [False, True, False, False]
    keys = studies["hysteresis"]
    held = (adnn.bifurcation(along=keys.pop("bifurcation"), **keys).overlap == 1).all("time")
    assert (held.sel(direction="up") == (held.alpha <= 1.1)).all()
    assert not held.sel(direction="down").any()
