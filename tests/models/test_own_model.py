"""A user's model gets all that a built-in one does, and its manual is true."""

import re
from contextlib import suppress

import numpy as np
import pytest
import xarray as xr

import adnn
from adnn.analysis.basins import basins_table
from adnn.analysis.confusion import answer_blocks, confusion_blocks
from adnn.analysis.ranking import best_points
from adnn.analysis.retrievals import retrievals_table, transitions_table
from adnn.analysis.switches import switching_table
from adnn.api.config import make_study
from adnn.measures.regimes import Regime

from support import CLONE

PAGE = "".join((CLONE / f"docs/{name}.md").read_text() for name in ("own-model", "model-class"))
SHORT = {"transient": 200, "steps": 100, "threads": 1}


@pytest.fixture(scope="module")
def page():
    made = {"np": np}
    exec("\n".join(re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)), made)
    return made


def test_the_page_has_the_equations_of_the_example(page):
    variants = page["Controlled"], f"{CLONE}/examples/control/models.py:Controlled"
    shown, swept = (adnn.Network("adachi", one).run(steps=12, start="p1").eta for one in variants)
    np.testing.assert_allclose(shown, swept, atol=1e-6)


def test_the_pages_classes_equal_the_adnn_where_their_new_terms_vanish(page):
    variants = ["adnn", page["Controlled"], page["Driven"], page["Nearest"]]
    keys = {"k_r": 0.8, "amplitude": [0, 1], "k_c": [0, 1], "stimuli": ["rest"], "start": "p1"}
    runs = adnn.sweep("adachi", variant=variants, transient=0, steps=12, trajectories=True, **keys)
    apart = abs(runs.xi - runs.xi.sel(variant="adnn")).max(["time", "neuron"]).squeeze()
    assert (apart.sel(amplitude=0, k_c=0) < 1e-6).all()
    assert (apart.sel(amplitude=1, k_c=1) > 0.01).values.tolist() == [False, True, True, False]


def test_delayed_feedback_calms_the_chaotic_adnn(page):
    keys = {"stimuli": ["rest"], "start": "random", "epsilon": 0.1, "a": 1.5, "trials": 4}
    runs = adnn.sweep("adachi", variant=page["Controlled"], lag=9, k_c=[0, 9], **keys)
    assert (runs.regime.sel(k_c=0) == Regime.CHAOTIC).all()
    assert (runs.regime.sel(k_c=9) == Regime.PERIODIC).all()


@pytest.mark.slow
def test_every_name_in_a_studys_files_and_tables_is_refused_as_a_parameter(page):
    measures = ["transitions", "first_hit", "attractor", "transient_length", "energy"]
    keys = {"stored": "adachi", "measures": measures, "exponents": 2, "trials": 2, **SHORT}
    keys |= {"cues": {"p4": "adachi"}, "trajectories": True, "noise": [0, 0.1], "k_r": [0.8, 0.9]}
    keys |= {"schedule": [{"cue": "p1"}], "bifurcation": {"along": "k_r", "carry": "both"}}
    runs, switching = adnn.sweep(**keys), adnn.switching(**keys)
    tables = [adnn.recognition_table(runs), basins_table(runs), switching_table(switching)]
    tables += [best_points(runs), transitions_table(runs), retrievals_table(runs)]
    tables += [next(confusion_blocks(runs)), next(answer_blocks(runs))]
    names = {name for table in tables for name in table}
    for dataset in (runs, switching, adnn.bifurcation(along=keys.pop("bifurcation"), **keys)):
        names |= {*dataset.variables, *dataset.dims}
    del keys["threads"]
    accepted = []
    keys["bifurcation"] = {"along": "k_r", "carry": "both"}
    for name in names - {n for n in runs.coords if runs[n].attrs.get("role") == "parameter"}:
        body = {name: 1.0, "__annotations__": {name: float}}
        with suppress(adnn.InputError):
            make_study(**keys, variant=type("Named", (adnn.models.AdNN,), body))
            accepted.append(name)
    assert not accepted


class Henon(adnn.Model):
    """One neuron without weights, with other names for its state, and its own frames."""

    state = ("u", "v")
    threshold = 0.0
    connection_axes = ()
    a: float = 1.4
    b: float = 0.3

    def output(self, u, v):
        return u

    def step(self, net, x, u, v):
        return 1 - self.a * u**2 + v, self.b * u


def test_a_model_unlike_the_adnn_runs_replays_and_continues():
    runs = adnn.sweep([[1]], variant=Henon, a=[0.2, 1.4, 3], stimuli=["rest"], **SHORT).squeeze()
    assert runs.regime.values.tolist() == [Regime.PERIODIC, Regime.CHAOTIC, Regime.DIVERGED]
    orbit = adnn.replay(runs.sel(a=1.4), variant=Henon)
    assert (orbit.u > 0).sum() == runs.hits.sel(a=1.4)
    network = adnn.Network([[1]], Henon)
    later = network.run(None, 50, start=orbit.sel(time=250))
    xr.testing.assert_equal(later.v, orbit.v.sel(time=later.time))
    assert network.weights is None and network.parameters == {"a": 1.4, "b": 0.3}
    assert adnn.replay(runs.sel(a=3), variant=Henon).matches_record
