"""Users' `setup`, `connect` and `initial` give each run its own values, or are refused."""

import copy
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import adnn
from adnn.api.config import make_study
from adnn.pipeline.parts import parts_of
from adnn.study import probes
from adnn.study.grid import Box

from support.folder import Folder, jobs_in

QUICK = {"transient": 0, "steps": 1, "trajectories": True}
GAINS = [0.25, 0.5, 2.0]
BUFFER = np.zeros(3)


class Base(adnn.Model):
    state = ("y",)
    neurons = 3
    initial = {"y": 1}
    g: float = 1


def first_step(variant, **keys):
    return adnn.sweep(variant=variant, **QUICK | keys).y.isel(time=0, neuron=0, trial=0).values


@pytest.mark.parametrize("threads", [1, 4])
def test_a_setup_that_fills_one_array_gives_each_run_its_own_values(threads):
    class Filling(Base):
        def setup(self, net):
            BUFFER[:] = self.g
            np.linalg.eigvals(np.eye(30))  # It lets other threads run.
            return {"k": BUFFER}

        def step(self, net, y):
            return (self.k * y,)

    gains = np.arange(1, 400) / 400
    runs = adnn.sweep(variant=Filling, g=gains, transient=0, steps=1, threads=threads)
    np.testing.assert_allclose(runs.lyapunov.squeeze(), np.log(gains), rtol=1e-12)


def make(g, **_):
    return g * np.eye(3)


def through_a_helper(model):
    return make(**model.__dict__)


@pytest.mark.parametrize(
    "connect",
    [
        lambda self, net: make(**vars(self)),
        lambda self, net: through_a_helper(self),
        lambda self, net: make(**vars(copy.copy(self))),
        lambda self, net: make(**self.__getstate__()[0]),
    ],
)
def test_a_connect_that_reads_all_parameters_at_once_runs_for_each_value(connect):
    members = {"connect": connect, "step": lambda self, net, y: (net.weights @ y,)}
    assert first_step(type("Whole", (Base,), members), g=GAINS).tolist() == GAINS


def test_a_setup_that_changes_its_weights_leaves_the_studys_matrix_alone():
    class Zeroing(Base):
        def setup(self, net):
            weights = net.weights
            weights *= 0
            return {"k": 1}

        def step(self, net, y):
            return (self.k * (net.weights @ y),)

    assert first_step(Zeroing, weights=np.full((3, 3), 2.0)) == 6


def test_a_plain_method_may_run_a_sweep_of_its_own():
    class Nested(Base):
        def setup(self, net):
            inner = adnn.sweep(
                "adachi", variant="gated-adnn", lock=["oscillating", "steady"], **inner_keys
            )
            return {"k": inner.period.size}

        def step(self, net, y):
            return (self.k * y,)

    inner_keys = {"transient": 0, "steps": 1, "stimuli": ["rest"], "threads": 2}
    assert first_step(Nested) == 2


MODEL = """
import glob, importlib, os, sqlite3
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
import numpy as np
import adnn

SEEDED, SCALED, DRAWN = np.random.default_rng(0), np.ones(3), np.random.random()

def scaled(g):
    SCALED[:] *= g
    return SCALED[0]

def pruned(g):
    SCALED[: int(g)] = 0
    return SCALED.sum()

class Mine(adnn.Model):
    state = ("y",)
    neurons = 3
    g: float = 1
    h: float = 1
    {begin}

    def number(self):
        return ({number}) if {where} else 1.0

    {members}
"""
METHODS = {
    "setup": "def setup(self, net): return {'k': self.number()}\n"
    "    def step(self, net, y): return (self.k * y,)",
    "connect": "def connect(self, net): return self.number() * np.eye(3)\n"
    "    def step(self, net, y): return (net.weights @ y,)",
    "initial": "def initial(self, net): return self.number()\n"
    "    def step(self, net, y): return (y,)",
}
MINE = "models.py:Mine"


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def write_model(method, number, where="self.g > 1"):
    begin = "" if method == "initial" else "initial = {'y': 1}"
    text = MODEL.format(begin=begin, number=number, where=where, members=METHODS[method])
    Path("models.py").write_text(text)


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "number", ["np.random.random()", "SEEDED.random()", "scaled(self.g)", "pruned(self.g)"]
)
def test_a_method_that_cannot_be_repeated_is_refused_at_any_value(method, number, here):
    write_model(method, number)
    assert first_step(MINE, g=[0.5, 1]).tolist() == [1, 1]
    with pytest.raises(adnn.InputError, match=rf"models.py:\d+: {method} gives other.*net.rng"):
        adnn.sweep(variant=MINE, g=[0.5, 1.5, 2.5])


@pytest.mark.slow
def test_every_route_refuses_it(here):
    write_model("connect", "SEEDED.random()", where="1.2 < self.g < 1.45")
    for call in (
        lambda: adnn.Network(variant=MINE, g=1.3),
        lambda: adnn.sweep(variant=MINE, points=[{"g": 1}, {"g": 1.3}]),
        lambda: adnn.bifurcation(along="g", variant=MINE, g=[1, 1.3]),
        lambda: adnn.search(variant=MINE, ranges={"g": [0, 2]}, maximise="lyapunov", budget=32),
    ):
        with pytest.raises(adnn.InputError, match="connect gives other values"):
            call()
    folder = Folder(here, {"studies": {"s": {"variant": MINE, "g": [1, 1.3]}}})
    assert "studies.s: models.py:28: connect gives other" in folder.run(succeeds=False)


@pytest.mark.slow
def test_a_model_that_differs_at_each_loading_for_one_value_is_refused_by_the_workflow(here):
    write_model("setup", "DRAWN")
    folder = Folder(here, {"studies": {"s": {"variant": MINE, "g": [1, 2]}}})
    assert "Mine is another model each time" in folder.run("results/s/runs.nc", succeeds=False)


def store(value, monkeypatch):
    """Put a number wherever one of the READERS looks for it."""
    Path("k.txt").write_text(str(value))
    Path("helper.py").write_text(f"K = {value}")
    Path(f"{value}.mark").touch()
    monkeypatch.setenv("ADNN_TEST_NUMBER", str(value))
    with closing(sqlite3.connect("k.db")) as database:
        database.execute(f"pragma user_version = {value}")


READERS = {
    "a thread": "float(ThreadPoolExecutor().submit(np.loadtxt, 'k.txt').result())",
    "importlib": "importlib.import_module('hel' + 'per').K",
    "a glob": "1 + len(glob.glob('*.mark'))",
    "exists": "2 + Path('3.mark').exists()",
    "the environment": "float(os.environ['ADNN_TEST_NUMBER'])",
    "SQLite": "sqlite3.connect('k.db').execute('pragma user_version').fetchone()[0]",
}


def labels(kind="merge", **keys):
    return [part.label for part in parts_of(make_study(variant=MINE, **keys), kind, f"{kind}/s")]


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("reader", READERS)
def test_what_a_method_reads_for_one_value_only_changes_the_label(
    method, reader, here, monkeypatch
):
    write_model(method, READERS[reader], where="self.g == 2")
    store(2, monkeypatch)
    before = labels(g=[0.5, 2, 3])
    assert first_step(MINE, g=[0.5, 2]).tolist() == [1, 2] and labels(g=[0.5, 2, 3]) == before
    store(3, monkeypatch)
    assert labels(g=[0.5, 2, 3]) != before


@pytest.mark.parametrize(
    ("where", "keys"),
    [
        ("(self.g, self.h) == (2, 5)", {"g": [2, 3], "h": [4, 5]}),
        ("self.g == 77 and self.h > 1", {"g": range(200), "h": [2, 3]}),
        ("self.h == 5", {"points": [{"g": 1, "h": 4}, {"g": 1, "h": 5}, {"g": 2, "h": 6}]}),
        ("self.g == 2", {"kind": "bifurcation", "g": [1, 2], "bifurcation": "g"}),
        ("self.g == 2", {"kind": "trajectories", "g": [1, 2], "trajectories": True}),
    ],
)
def test_the_probes_reach_combinations_long_axes_points_and_other_datasets(
    where, keys, here, monkeypatch
):
    write_model("setup", READERS["the environment"], where)
    store(2, monkeypatch)
    before = labels(**keys)
    store(3, monkeypatch)
    assert labels(**keys) != before


def test_the_diagonal_has_every_value_of_every_axis():
    box = Box({"a": [1, 2, 3], "b": [*range(7)], "c": [0], "d": [4, 5]}, range(1))
    places = probes.diagonal(box)
    assert len(places) == 7
    assert all(set(box.column(axis, places)) == set(box.values[axis]) for axis in box.values)


def test_connect_is_probed_only_at_the_values_that_it_reads():
    calls = []

    class Counting(Base):
        h: float = 0

        def connect(self, net):
            calls.append(self.h)
            return self.h * np.eye(3)

        def step(self, net, y):
            return (self.g * (net.weights @ y),)

    make_study(variant=Counting, g=range(500), h=[1, 2])
    assert set(calls) == {1, 2} and len(calls) < 10


@pytest.mark.slow
def test_the_workflow_reruns_after_a_hidden_change_but_not_for_a_new_value(here, monkeypatch):
    write_model("setup", READERS["SQLite"])
    study = {"variant": MINE, "g": [0.5, 2], "transient": 0, "steps": 1}
    folder = Folder(here, {"studies": {"s": study}})

    def simulated(*options):
        before = folder.shards()
        folder.run("results/s/runs.nc", *options)
        xr.testing.assert_identical(folder.dataset("s"), adnn.sweep(**study))
        return folder.runs_in(folder.shards().keys() - before.keys())

    store(2, monkeypatch)
    assert simulated() == 2
    study["g"] = [0.25, 0.5, 2, 3]
    assert simulated() == 2
    assert simulated("--forcerun", "merge") == 0
    store(3, monkeypatch)
    assert simulated() == 4
    store(2, monkeypatch)
    assert simulated() == 0
    assert jobs_in(folder.run("results/s/runs.nc")) == {}


def test_importlib_finds_each_files_own_helper(here):
    write_model("setup", "importlib.import_module('helper').K")
    for name, value in (("v1", 4), ("v2", 5)):
        Path(name).mkdir()
        Path(name, "helper.py").write_text(f"K = {value}")
        Path(name, "models.py").write_text(Path("models.py").read_text())
    found = [first_step(f"{name}/{MINE}", g=2) for name in ("v1", "v2", "v1")]
    assert found == [4, 5, 4]
