"""The Dataset of a sweep, its seeding, and replay."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
import xarray as xr
from reference import distances, states_of

import adnn
from adnn.models.variants import VARIANTS
from adnn.study import assemble, draws, simulate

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
    assert runs.regime.flag_meanings.split() == ["periodic", "chaotic", "undecided", "diverged"]
    assert all("long_name" in variable.attrs for variable in runs.variables.values())
    assert json.loads(runs.attrs["config"])["trials"] == 2 and "stand-in" in runs.note


def test_noise_flips_exactly_that_many_pixels_evenly(stand_in):
    cue = adnn.sweep("adachi", noise=[0, 0.154, 1], trials=400, transient=0, steps=1).cue
    flipped = cue.sel(stimulus="p2") != stand_in[1]
    assert (flipped.sum("neuron") == xr.DataArray([0, 15, 100], dims="noise")).all()
    assert np.abs(flipped.sel(noise=0.154).mean("trial") - 0.15).max() < 0.07
    assert cue.sel(stimulus="random").mean() == pytest.approx(0.5, abs=0.01)
    assert not cue.sel(stimulus="rest").any()


@pytest.mark.parametrize("stored", ["adachi", "table1", {"random": 12, "shape": [3, 7]}])
def test_a_run_does_not_depend_on_what_else_is_run(stored):
    keys = {"stored": stored, "variant": list(VARIANTS), "seed": 5, "transient": 600, "steps": 100}
    many = adnn.sweep(**keys, k_r=[0.95, 0.7, 1.5], noise=[0.3, 0, 0.1], trials=5, threads=2)
    few = adnn.sweep(**keys, k_r=0.95, noise=[0.1], trials=2, stimuli=["p3", "random"], threads=1)
    assert many.sel(k_r=0.95, noise=few.noise, trial=few.trial, stimulus=few.stimulus).equals(few)
    other_seed = adnn.sweep(**keys | {"seed": 6}, noise=[0.1], trials=2, stimuli=["p3", "random"])
    assert (other_seed.cue != few.cue).any("neuron").all()


def test_results_do_not_depend_on_batch_or_region_size(monkeypatch):
    keys = {"stored": "table1", "variant": ["adnn", "m-adnn"], "global_neuron": [3, 9], **QUICK}
    keys |= {"weights": ["hebbian", "projection"], "noise": [0, 0.2], "trials": 7, "exponents": 3}
    expected = adnn.sweep(**keys)
    monkeypatch.setattr(draws, "inputs_per_batch", lambda study: 5)
    monkeypatch.setattr(assemble, "CHUNK_ITEMS", 3)
    assert adnn.sweep(**keys).identical(expected)


def test_an_ignored_axis_and_identical_runs_cost_no_simulation(monkeypatch):
    computed, measure = [], simulate.measure
    monkeypatch.setattr(
        simulate, "measure", lambda r, *a: computed.append(len(r.cue)) or measure(r, *a)
    )
    runs = adnn.sweep(
        "adachi", variant="adnn", global_neuron=[1, 2, 3], trials=10, threads=1, **QUICK
    )
    assert sum(computed) == 4 + 10 + 1
    assert (runs.lyapunov == runs.lyapunov.isel(global_neuron=0)).all()


@pytest.mark.parametrize("start", ["zero", "cue", "random", "p2", "p6"])
def test_replay_and_trajectories_give_the_orbit_that_was_measured(start):
    keys = {"variant": list(VARIANTS), "k_r": [0.97], "noise": 0.2, "trials": 2, "start": start}
    runs = adnn.sweep(
        "adachi", untrained="adachi", trajectories=True, transient=900, steps=50, **keys
    )
    for variant in VARIANTS:
        for stimulus in ("p3", "p6", "rest"):
            record = runs.sel(variant=variant, stimulus=stimulus, trial=1)
            orbit = adnn.replay(record)
            assert orbit.time.values.tolist() == list(range(901, 951))
            np.testing.assert_array_equal(states_of(orbit), states_of(record.squeeze()))
            found = distances(orbit.x, runs.stored)
            assert (record.closest == found.min(axis=0)).all()
            assert (record.hits == (found == 0).sum(axis=0)).all()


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


def test_arrays_serve_wherever_files_do(stand_in):
    cue = stand_in[3] ^ (np.arange(100) < 5)
    runs = adnn.sweep(2 * stand_in.astype(int) - 1, cues={"p4": cue}, untrained=[1 - cue], **QUICK)
    assert runs.stimulus.values.tolist() == ["p1", "p2", "p3", "p4", "p5", "p6", "rest"]
    assert runs.target.sel(stimulus="p5") == "p4" and (runs.cue.sel(stimulus="p5") == cue).all()
    by_name = adnn.sweep("adachi", **QUICK).lyapunov
    assert runs.lyapunov[:4].equals(by_name[:4]) and "note" not in runs.attrs


def test_bifurcation_follows_each_value_of_the_axis():
    keys = {"variant": ["adnn", "gated-adnn"], "a": [1, 2.1], "k_r": [0.5, 0.9], "steps": 30}
    diagram = adnn.bifurcation("adachi", "k_r", **keys)
    orbit = adnn.Network("adachi", "adnn", k_r=0.5, a=2.1).run("p1", 30, transient=5000)
    found = diagram.potential.sel(variant="adnn", k_r=0.5, stimulus="p1")
    np.testing.assert_allclose(found, (orbit.eta + orbit.xi).mean("neuron"))


def test_another_cpu_gets_its_own_kernel_cache_and_the_same_bits():
    if "x86" not in os.uname().machine:
        pytest.skip("it compiles for a plain x86-64 CPU")
    code = (
        "import adnn; from adnn.dynamics.jit import CACHE_FOLDER; print(CACHE_FOLDER.name);"
        "orbit = adnn.Network('adachi', global_neuron=85).run('p6', 3000);"
        "print(orbit.xi.values[-1].tobytes().hex())"
    )
    here, plain = (
        subprocess.check_output(
            [sys.executable, "-c", code], env=os.environ | cpu, text=True
        ).split()
        for cpu in ({}, {"NUMBA_CPU_NAME": "x86-64", "NUMBA_CPU_FEATURES": ""})
    )
    assert here[0] != plain[0] and here[1] == plain[1]
