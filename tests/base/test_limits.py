"""A size is held against its limit before anything of that size is allocated."""

import resource
import subprocess
import sys
import tracemalloc
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest

import adnn
from adnn.pipeline.plan import make_plan
from adnn.pipeline.settings import load_settings

from support.folder import Folder

MANY = 10**8  # An array of so many numbers takes 800 MB.


class Logistic(adnn.Model):
    state = ("u",)
    initial = {"u": 0.1}
    r: float = 3.9

    def step(self, net, u):
        return self.r * u * (1 - u)


class Observed(Logistic):
    def observe(self, net, u):
        return {f"power{n}": (u**n).mean() for n in range(1, 10)}


class Delayed(Logistic):
    def step(self, net, u):
        return self.r * u * (1 - net.delayed(u, 60))


@contextmanager
def little_memory():
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < 60e6
    finally:
        tracemalloc.stop()


REFUSED = {
    "trajectories": lambda: adnn.sweep("adachi", steps=MANY, trajectories=True),
    "trials": lambda: adnn.sweep(variant=Logistic, trials=MANY, trajectories=True),
    "sizes": lambda: adnn.sweep(variant=Logistic, neurons=range(1, 100_000)),
    "points": lambda: adnn.sweep(variant=Logistic, points=pd.DataFrame({"r": np.ones(10**6)})),
    "stored": lambda: adnn.sweep(np.broadcast_to(np.uint8(1), (10**4, 10**4))),
    "schedule": lambda: adnn.switching("adachi", [{"cue": "p1", "steps": MANY}]),
    "neuron": lambda: adnn.aihara_neuron(a=np.linspace(0, 1, 10), steps=MANY),
    "run": lambda: adnn.Network("adachi").run("p1", steps=MANY),
    "follow": lambda: adnn.Network("adachi").follow([("p1", MANY)]),
    "observables": lambda: adnn.Network(variant=Observed).run(steps=MANY),
    "time in a run": lambda: adnn.Network(variant=Logistic).run(steps=6 * MANY),
    "time in a sweep": lambda: adnn.sweep(variant=Logistic, steps=6 * MANY, trajectories=True),
}


@pytest.mark.slow
@pytest.mark.parametrize("case", REFUSED)
def test_python_refuses_before_it_allocates(case):
    with little_memory(), pytest.raises(adnn.InputError, match="over the limit"):
        REFUSED[case]()


def test_a_replay_is_refused_before_it_allocates():
    record = adnn.sweep("adachi", stimuli="p1").assign_coords(transient=MANY)
    with little_memory(), pytest.raises(adnn.InputError, match="over the limit"):
        adnn.replay(record, from_start=True)


def test_delayed_values_count_toward_the_limit_on_exponents():
    network = adnn.Network(variant=Delayed, neurons=5000)
    with pytest.raises(adnn.InputError, match=r"exponents: .* from 1 to 55,"):
        network.lyapunov(exponents=56, steps=1, transient=0)
    with pytest.raises(adnn.InputError, match="over the limit"):
        adnn.sweep(variant=Delayed, neurons=5000, exponents=56)


@pytest.mark.parametrize(
    "keys",
    [
        {"steps": MANY, "transient": MANY, "warm_up": MANY},
        {"steps": MANY, "k_r": [0.8, 0.9], "bifurcation": "k_r", "schedule": [{"cue": "p1"}]},
        {"trials": MANY, "stimuli": "p1"},
    ],
)
def test_planning_a_long_study_within_the_limits_takes_little_memory(keys):
    with little_memory():
        plan = make_plan(load_settings([], {"studies": {"s": {"stored": "adachi"} | keys}}))
    assert "merge/s" in plan.jobs


@pytest.mark.slow
def test_the_commands_refuse_a_billion_stored_steps_within_little_memory(tmp_path):
    def limit_memory():
        resource.setrlimit(resource.RLIMIT_AS, (4 * 10**9, 4 * 10**9))

    study = {"stored": "adachi", "steps": 10**9, "trajectories": True}
    folder = Folder(tmp_path, {"studies": {"s": study}})
    refusal = "bytes of trajectories are over the limit"
    assert refusal in folder.run(succeeds=False, preexec_fn=limit_memory)
    command = [sys.executable, "-m", "adnn", "plan"]
    how = {"text": True, "capture_output": True, "preexec_fn": limit_memory}
    assert refusal in subprocess.run(command, **how, **folder.how).stderr
