"""The Dataset of a sweep, its seeding, and replay."""

import json

import netCDF4
import numpy as np
import pytest
import xarray as xr

import adnn
from adnn.api.config import make_study
from adnn.study import cost, simulate
from adnn.study.datasets import write_runs, write_trajectories
from adnn.study.memory.design import MemoryDesign
from adnn.study.store import merge
from adnn.study.store.placement import SimulatedBox
from adnn.study.trajectories import orbit_records

from support.maps import Henon, Logistic

VARIANTS = ["adnn", "m-adnn", "ideal-m-adnn", "gated-adnn"]
QUICK = {"transient": 200, "steps": 100}


def test_layout():
    runs = adnn.sweep(
        "adachi",
        variant=["adnn", "m-adnn"],
        k_r={"start": 0.1, "stop": 0.4, "step": 0.1},
        a=2,
        noise=[0.15],
        trials=2,
        exponents=2,
        **QUICK,
    )
    assert runs.lyapunov.dims == ("variant", "k_r", "noise", "stimulus", "trial", "exponent")
    assert runs.k_r.values.tolist() == [0.1, 0.2, 0.3, 0.4]
    assert runs.a.dims == () and runs.epsilon.values.tolist() == [0.015, 0.00015]
    assert runs.stimulus.values.tolist() == ["p1", "p2", "p3", "p4", "random", "rest"]
    assert runs.kind.values.tolist() == ["stored"] * 4 + ["untrained", "rest"]
    assert runs.cue.dims == ("noise", "stimulus", "trial", "neuron")
    assert runs.regime.flag_meanings.split() == [
        "periodic",
        "chaotic",
        "undecided",
        "diverged",
        "stable",
        "unstable",
        "quasiperiodic",
        "equilibrium",
    ]
    assert all("long_name" in variable.attrs for variable in runs.variables.values())
    assert json.loads(runs.attrs["config"])["trials"] == 2 and runs.format_version == 4
    roles = {"variant": "variant", "k_r": "parameter", "graph": "connection", "noise": "cue"}
    assert all(runs[axis].role == role for axis, role in roles.items())
    assert json.loads(runs.model.sel(variant="m-adnn").item())["label"] == "M-AdNN"
    assert "dimension" in runs and "dimension" not in adnn.sweep("adachi", **QUICK)


def test_noise_flips_exactly_that_many_pixels_evenly(published):
    cue = adnn.sweep("adachi", noise=[0, 0.154, 1], trials=400, transient=0, steps=1).cue
    flipped = cue.sel(stimulus="p2") != published[1]
    assert (flipped.sum("neuron") == xr.DataArray([0, 15, 100], dims="noise")).all()
    assert np.abs(flipped.sel(noise=0.154).mean("trial") - 0.15).max() < 0.07
    assert cue.sel(stimulus="random").mean() == pytest.approx(0.5, abs=0.01)
    assert not cue.sel(stimulus="rest").any()


@pytest.mark.slow
@pytest.mark.parametrize("stored", ["adachi", "table1", {"random": 12, "shape": [3, 7]}])
def test_a_run_does_not_depend_on_what_else_is_run(stored):
    keys = {"stored": stored, "variant": VARIANTS, "seed": 5, "transient": 600, "steps": 100}
    many = adnn.sweep(**keys, k_r=[0.95, 0.7, 1.5], noise=[0.3, 0, 0.1], trials=5, threads=2)
    few = adnn.sweep(**keys, k_r=0.95, noise=[0.1], trials=2, stimuli=["p3", "random"], threads=1)
    assert many.sel(k_r=0.95, noise=few.noise, trial=few.trial, stimulus=few.stimulus).equals(few)
    other_seed = adnn.sweep(**keys | {"seed": 6}, noise=[0.1], trials=2, stimuli=["p3", "random"])
    assert (other_seed.cue != few.cue).any("neuron").all()


@pytest.mark.slow
def test_results_do_not_depend_on_batch_or_region_size(monkeypatch):
    keys = {"stored": "table1", "variant": ["adnn", "m-adnn"], "global_neuron": [3, 9], **QUICK}
    keys |= {"weights": ["hebbian", "projection"], "noise": [0, 0.2], "trials": 7, "exponents": 3}
    expected = adnn.sweep(**keys)
    monkeypatch.setattr(MemoryDesign, "runs_per_batch", 5)
    monkeypatch.setattr(merge, "REGION_ITEMS", 3)
    assert adnn.sweep(**keys).identical(expected)


class Noisy(adnn.models.AdNN):
    sigma: float = 0.1

    def step(self, net, x, eta, xi):
        eta, xi = super().step(net, x, eta, xi)
        return eta, xi + self.sigma * net.noise()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"global_neuron": [1, 2, 3]}, 4 + 10 + 1),
        ({"degree": [4, 8], "start_width": [0.1, 1]}, 4 + 10 + 1),
        ({"noise": [0, 0.1]}, 4 + 40 + 20 + 1),
        ({"start": ["p1", "random"]}, 15 + 60),
        ({"start": "random", "start_width": 0}, 15),
        ({"graph": ["lattice", "random"], "rewire": [0, 0.5]}, 15 + 60),
        ({"variant": Noisy}, 60),
    ],
)
def test_runs_are_computed_once_only_if_all_that_the_model_reads_is_equal(
    monkeypatch, keys, expected
):
    computed, measure = [], simulate.measure

    def counting(runs, *others, **keywords):
        computed.append(len(runs))
        return measure(runs, *others, **keywords)

    monkeypatch.setattr(simulate, "measure", counting)
    monkeypatch.setattr(MemoryDesign, "runs_per_batch", 8)
    keys = {"variant": "adnn", "trials": 10, **QUICK, **keys}
    runs = adnn.sweep("adachi", threads=1, **keys)
    assert sum(computed) == expected
    study = make_study(stored="adachi", **keys)
    (design,) = study.designs
    assert sum(runs for *_, runs in cost._samples(design, study.box(design))) == expected
    table = runs.isel(exponent=0)[["run_id", "lyapunov"]].to_dataframe()
    points = [dim for dim in runs.period.dims if dim != "trial"]
    assert (table.groupby([*points, "run_id"]).lyapunov.nunique() == 1).all()


def test_ids_tell_runs_apart_across_seeds():
    keys = {"variant": ["adnn", "gated-adnn"], "noise": [0, 0.1], "trials": 2, **QUICK}
    both = xr.concat([adnn.sweep("adachi", seed=s, **keys) for s in (0, 1)], "seed", "all")

    def count(name, **at):
        return len(np.unique(both[name].sel(at)))

    assert count("set_id") == 1 and count("cue_id", stimulus="p1") == 1 + 4
    assert count("run_id", variant="adnn", stimulus="p1", noise=0) == 1
    assert count("run_id", variant="adnn", stimulus="p1", noise=0.1) == 4
    assert count("run_id", variant="gated-adnn", stimulus="p1", noise=0) == 4
    assert both.run_id.max() < 2**52


@pytest.mark.parametrize("listed", [True, False])
def test_gated_and_other_studies_concat(listed):
    names = ["gated-adnn", "ideal-m-adnn", "higher-order-adnn"]
    parts = [adnn.sweep("adachi", variant=[n] if listed else n, **QUICK) for n in names]
    joined = xr.concat(parts, "variant", "all", "different", "equals")
    together = adnn.sweep("adachi", variant=names, **QUICK)
    for name in ("lyapunov", "ideal", "tolerance", "gain", "order", "lock", "start", "model"):
        np.testing.assert_array_equal(joined[name], together[name])


@pytest.mark.slow
@pytest.mark.parametrize("stored", ["adachi", {"random": [2, 11], "shape": [[3, 4], [2, 2]]}])
def test_files_from_any_boxes_hold_what_a_sweep_returns(tmp_path, stored):
    keys = {"stored": stored, "variant": ["adnn", "gated-adnn"], "start": ["p2", "random"]}
    keys |= {"tolerance": 0.1, "measures": ["attractor", "transitions"], "transient": 300}
    keys |= {"k_r": [0.5, 0.2], "mix": [0, 0.3], "trials": 3, "steps": 8, "stimuli": ["p2", "rest"]}
    study = make_study(**keys, trajectories=True)
    wider = make_study(**keys | {"k_r": [0.2, 0.3, 0.5], "trials": 4, "stimuli": None})
    parts = [
        SimulatedBox(design, box, simulate.simulate(design, box, 1, int).__getitem__)
        for design in wider.designs
        for box in wider.box(design).split(4)
    ]
    write_runs(study, parts, tmp_path / "runs.nc")
    boxes = [(d, box) for d in study.designs for box in study.box(d).split(3)]
    orbits = [(design, box, orbit_records(design, box)) for design, box in boxes]
    write_trajectories(study, orbits, tmp_path / "trajectories.nc")
    expected = adnn.sweep(**keys, trajectories=True)
    for name, variable in (("runs.nc", "hits"), ("trajectories.nc", "xi")):
        with adnn.open_results(tmp_path / name) as found:
            xr.testing.assert_equal(found, expected[list(found)])
            assert all(found[n].dtype == expected[n].dtype for n in found)
        with netCDF4.Dataset(tmp_path / name) as file:
            assert {"seed", "kind", "epsilon"} <= set(file[variable].coordinates.split())


def test_trajectories_do_not_depend_on_the_size_of_their_records(monkeypatch):
    keys = {"variant": [Noisy, "m-adnn"], "measures": ["energy"], "trajectories": True, "trials": 2}
    runs = adnn.sweep("adachi", transient=20, steps=30, **keys)
    np.testing.assert_allclose(runs.energy_trace.mean("time"), runs.energy, rtol=1e-9)
    monkeypatch.setattr("adnn.engine.orbit._VALUES_AT_ONCE", 20_000)
    assert adnn.sweep("adachi", transient=20, steps=30, **keys).equals(runs)


@pytest.mark.slow
@pytest.mark.parametrize("start", ["zero", "cue", "random", "p2", "p6"])
def test_replay_and_trajectories_give_the_orbit_that_was_measured(start):
    keys = {"variant": VARIANTS, "k_r": [0.97], "noise": 0.2, "trials": 2, "start": start}
    runs = adnn.sweep(
        "adachi", untrained="adachi", trajectories=True, transient=900, steps=50, **keys
    )
    for variant in VARIANTS:
        for stimulus in ("p3", "p6", "rest"):
            record = runs.sel(variant=variant, stimulus=stimulus, trial=1)
            orbit = adnn.replay(record)
            assert orbit.time.values.tolist() == list(range(901, 951))
            for name in ("eta", "xi", "x"):
                np.testing.assert_array_equal(orbit[name], record[name].squeeze())
            found = ((orbit.x > 0.5) != runs.stored).sum("neuron")
            assert (record.closest == found.min("time")).all()
            assert (record.hits == (found == 0).sum("time")).all()


def test_replay_with_many_patterns_drawn_per_trial():
    runs = adnn.sweep({"random": 11}, trials=2, noise=0.1, trajectories=True, k_r=0.97, **QUICK)
    record = runs.sel(stimulus="p10", trial=1)
    orbit = adnn.replay(record, from_start=True)
    np.testing.assert_array_equal(orbit.x.sel(time=record.time), record.x)
    assert orbit.time[0] == 1 and orbit.stored.values.tolist() == record.stored.values.tolist()
    with pytest.raises(adnn.InputError, match="select one value of 'trial'"):
        adnn.replay(runs.sel(stimulus="p1"))


def test_a_run_continues_from_an_earlier_orbit():
    network = adnn.Network("adachi", global_neuron=85)
    second = network.run("p6", 300, start=network.run("p6", 200))
    assert second.equals(network.run("p6", 500).sel(time=slice(201, None)))


def test_arrays_serve_wherever_files_do(published):
    cue = published[3] ^ (np.arange(100) < 5)
    runs = adnn.sweep(2 * published.astype(int) - 1, cues={"p4": cue}, untrained=[1 - cue], **QUICK)
    assert runs.stimulus.values.tolist() == ["p1", "p2", "p3", "p4", "p5", "p6", "rest"]
    assert runs.target.sel(stimulus="p5") == "p4" and (runs.cue.sel(stimulus="p5") == cue).all()
    by_name = adnn.sweep("adachi", **QUICK).lyapunov
    assert runs.lyapunov[:4].equals(by_name[:4]) and "note" not in runs.attrs


def test_a_class_in_first_place_is_the_variant():
    keys = {"a": [1.0, 1.4], **QUICK}
    assert adnn.sweep(Henon, **keys).equals(adnn.sweep(variant=Henon, **keys))
    assert adnn.sweep([Henon, Logistic], **QUICK)["variant"].values.tolist() == [
        "Henon",
        "Logistic",
    ]
    diagram = adnn.bifurcation(Henon, "a", **keys)
    assert diagram.equals(adnn.bifurcation(along="a", variant=Henon, **keys))
    drawn = {"initial": {"x": {"uniform": [0, 0.1]}}, **QUICK}
    best = adnn.search(Henon, ranges={"a": [1, 1.4]}, budget=20, maximise="lyapunov", **drawn)
    assert best["variant"].item() == "Henon"
    with pytest.raises(adnn.InputError, match="first place too"):
        adnn.sweep(Henon, variant=Logistic)
    with pytest.raises(adnn.InputError, match=r"variant: .*Model"):
        adnn.sweep(dict)


def test_a_study_of_one_neuron_is_described_by_its_variables():
    assert make_study(variant=Henon).summary() == ["2 variables (x, y), and no stored patterns"]
    assert repr(adnn.Network(Henon)).startswith("<Network Henon of (x, y): a=1.4")
    assert make_study(variant=Henon, neurons=3).summary()[0].startswith("3 neurons")
