"""Replay gives the recorded orbit after anything that xarray users do, or says why it cannot."""

import json
import linecache

import numpy as np
import pytest
import xarray as xr

import adnn

from support import CLONE, DATA

EXAMPLE = (CLONE / "examples/control/models.py").read_text()
SHORT = {"transient": 100, "steps": 80, "trials": 3, "threads": 1, "trajectories": True}
POINT = {"variant": "gated-adnn", "noise": 0.4, "stimulus": "p2", "trial": 2}


def study(**keys):
    keys = {"variant": ["adnn", "gated-adnn"], "noise": [0, 0.4], **SHORT, **keys}
    return adnn.sweep({"random": 11}, stimuli=["p2", "rest"], **keys)


@pytest.fixture(scope="module")
def runs():
    return study()


def assert_replays(record, x, **keys):
    orbit = adnn.replay(record.drop_dims("time"), **keys)
    assert orbit.matches_record == 1
    np.testing.assert_array_equal(orbit.x, x)


@pytest.mark.slow
@pytest.mark.parametrize(
    "treat",
    [
        lambda runs: runs,
        lambda runs: runs.sortby("pattern", ascending=False),
        lambda runs: runs.sortby(["neuron", "trial", "noise"], ascending=False),
        lambda runs: runs.isel(trial=slice(2, None)),
        lambda runs: runs.where(runs.trial > 0),
        lambda runs: runs.where(runs.period >= 0, drop=True),
        lambda runs: runs.transpose("neuron", "pattern", ...),
        lambda runs: runs.squeeze(),
        lambda runs: runs.drop_attrs(),
    ],
)
def test_replay_survives_slicing(runs, treat):
    assert_replays(treat(runs).sel(POINT), runs.x.sel(POINT))
    assert_replays(treat(runs).sel({k: [v] for k, v in POINT.items()}), runs.x.sel(POINT))


def test_each_of_two_joined_seeds_replays_its_own_orbit(runs):
    other = study(seed=1)
    joined = xr.concat([runs, other], "seed", data_vars="all", coords="different", compat="equals")
    assert_replays(joined.sel(seed=1, **POINT), other.x.sel(POINT))
    assert_replays(joined.sel(seed=0, **POINT), runs.x.sel(POINT))


@pytest.mark.parametrize(
    ("treat", "message"),
    [
        (lambda record: record.isel(pattern=[0, 3]), "2 of its 11 patterns"),
        (lambda record: record.sel(pattern="p2"), "1 of its 11 patterns"),
        (lambda record: record.isel(neuron=slice(50)), "50 of its 100 neurons"),
        (lambda record: record.where(record.trial == 0), "masked"),
        (lambda record: record.where(record.pattern != "p1"), "pattern"),
        (lambda record: record.drop_vars("k_r"), "lost its 'k_r'"),
        (lambda record: record.drop_vars("trial"), "lost its 'trial'"),
        (lambda record: record[["lyapunov"]], "has no 'period'"),
        (lambda record: record.period, "not a DataArray"),
        (lambda record: record.assign_coords(a=0.17), "does not match its record"),
        (lambda record: record.assign_coords(seed=5), "does not match its record"),
    ],
)
def test_what_cannot_be_replayed_names_the_cause(runs, treat, message):
    with pytest.raises(adnn.InputError, match=message):
        adnn.replay(treat(runs.drop_dims("time").sel(POINT)))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("stored", "keys"),
    [
        ("adachi", {"untrained": "adachi", "start": ["p6", "p2", "cue"], "exponents": 3}),
        ("adachi", {"start": "random", "start_width": [0.5, 2], "self_coupling": 0}),
        ("adachi", {"variant": "adnn", "graph": ["full", "small-world"], "degree": 8}),
        ("adachi", {"weights": ["projection", np.random.default_rng(0).normal(size=(100, 100))]}),
        ("adachi", {"variant": ["l-adnn", "higher-order-adnn"], "shift": 1, "occlusion": 0.2}),
        ({"random": [2, 12], "shape": [[4, 5], [6, 6]]}, {"mix": 0.3}),
        ([[1]], {"variant": "adnn"}),
    ],
)
def test_every_kind_of_axis_replays_from_a_file(stored, keys, tmp_path):
    runs = adnn.sweep(stored, stimuli=["p1"], **SHORT | keys).isel(trial=[2])
    runs.to_netcdf(tmp_path / "runs.nc")
    runs = adnn.open_results(tmp_path / "runs.nc")
    for index in np.ndindex(runs.period.shape):
        record = runs.isel(dict(zip(runs.period.dims, index, strict=True)))
        assert_replays(record.squeeze(), record.x.dropna("neuron"))


def test_a_record_cut_to_its_largest_exponent_still_matches():
    keys = SHORT | {"transient": 3, "steps": 1, "exponents": 3, "start": "random"}
    runs = adnn.sweep("adachi", stimuli=["p1", "rest"], **keys).isel(exponent=0)
    for stimulus, trial in np.ndindex(runs.period.shape):
        record = runs.isel(stimulus=stimulus, trial=trial)
        assert_replays(record, record.x)


def typed(text):
    """The class, as a notebook's cell defines it."""
    scope, cell = {"__name__": "__main__"}, f"<cell {hash(text)}>"
    linecache.cache[cell] = (0, None, text.splitlines(True), cell)
    exec(compile(text, cell, "exec"), scope)
    return scope["Controlled"]


def test_a_users_model_is_replayed_only_with_the_same_class(tmp_path):
    file, mark = tmp_path / "models.py", tmp_path / "was-run"
    file.write_text(f"{EXAMPLE}\nopen({str(mark)!r}, 'w').close()\n")
    record = adnn.sweep("adachi", variant=f"{file}:Controlled", lag=3, **SHORT)
    record = record.sel(stimulus="p1", trial=0)
    mark.unlink()
    with pytest.raises(adnn.InputError, match=r"replay\(record, variant=Controlled\)"):
        adnn.replay(record)
    described = json.loads(record.model.item())
    assert "class Controlled" in described["source"] and "was-run" not in described["source"]
    elsewhere = record.assign_coords(
        model=json.dumps(described | {"graph": [{}, ""], "digest": ""})
    )
    for kept in (record, elsewhere):
        assert_replays(kept, record.x, variant=typed(EXAMPLE.replace("delayed feed", "other ")))
        for other in (typed(EXAMPLE.replace("- x)", "+ x)")), "adnn"):
            with pytest.raises(adnn.InputError, match="not the same as the record's Controlled"):
                adnn.replay(kept, variant=other)
    assert not mark.exists()


@pytest.mark.slow
def test_a_class_without_source_or_in_other_words_is_known_by_its_equations():
    def console(text):
        scope = {"__name__": "__main__"}
        exec(text, scope)
        return scope["Controlled"]

    runs = adnn.sweep("adachi", variant=console(EXAMPLE), **SHORT)
    record = runs.sel(stimulus="p1", trial=0)
    assert_replays(record, record.x, variant=typed(EXAMPLE.replace("control", "feedback")))
    other = console(EXAMPLE.replace("- x)", "+ x)"))
    with pytest.raises(adnn.InputError, match="not the same as the record's Controlled"):
        adnn.replay(record, variant=other)
    joined = adnn.concat([runs, adnn.sweep("adachi", variant=other, seed=1, **SHORT)], "seed")
    assert len(set(np.ravel(joined.model))) == 2


def test_a_class_that_fills_a_cache_is_still_the_same():
    made = {}

    class Cached(adnn.models.AdNN):
        def drive(self, net):
            return made.setdefault(net.neurons, np.linspace(0, 4, net.neurons))

    record = adnn.sweep("adachi", variant=Cached, **SHORT).sel(stimulus="p1", trial=0)
    assert_replays(record, record.x, variant=Cached)


def test_a_record_of_another_engine_that_cannot_be_matched_gets_a_warning(runs):
    record = runs.drop_dims("time").sel(POINT).assign_coords(engine=1)
    with pytest.warns(UserWarning, match="does not match its record: the largest exponent"):
        orbit = adnn.replay(record.assign(lyapunov=record.lyapunov + 0.01))
    assert orbit.matches_record == 0


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:this orbit does not match")
@pytest.mark.parametrize("opener", [adnn.open_results, xr.open_dataset])
def test_version_1_records_replay(opener):
    runs = opener(DATA / "runs-v1.nc")
    matched = []
    for index in list(np.ndindex(runs.period.shape))[::3]:
        record = runs.isel(dict(zip(runs.period.dims, index, strict=True)))
        orbit = adnn.replay(record)
        hits = ((orbit.x > 0.5) == orbit.stored).all("neuron").sum("time")
        assert not orbit.matches_record or (hits == record.hits).all()
        matched += [orbit.matches_record] * bool(record.period)
    assert np.mean(matched) > 0.7  # The rest reach their cycle through a chaotic transient.


def test_a_measure_named_stored_is_not_taken_for_patterns():
    class Logistic(adnn.Model):
        state = ("x",)

        def step(self, net, x):
            return 3.9 * x * (1 - x)

    def stored(orbit):
        return orbit.x.sum()

    runs = adnn.sweep(variant=Logistic, initial={"x": 0.3}, measures=[stored], **SHORT)
    record = runs.sel(trial=0)
    assert_replays(record, record.x, variant=Logistic)
