"""Studies of models that store no patterns: their size, their start, their names and tables."""

import json
import subprocess
import sys
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import adnn
from adnn.analysis.basins import basins_table
from adnn.measures.regimes import Regime

SHORT = {"transient": 200, "steps": 100, "threads": 1}
FIRST_STEP = {"transient": 0, "steps": 1, "trajectories": True, "threads": 1}


class Henon(adnn.Model):
    state = ("x", "y")
    initial: ClassVar = {"x": 0.1, "y": 0.1}
    a: float = 1.4
    b: float = 0.3

    def step(self, net, x, y):
        return 1 - self.a * x**2 + y, self.b * x


class Still(adnn.Model):
    """Its first step shows where it began."""

    state = ("u", "v")

    def step(self, net, u, v):
        return u, v


class Mixing(adnn.Model):
    state = ("u",)
    initial: ClassVar = {"u": {"uniform": [0, 1]}}

    def step(self, net, u):
        return 0.5 * (u + u.mean())


def variation(base, name="Changed", **members):
    floats = {key: float for key, value in members.items() if isinstance(value, float)}
    return type(name, (base,), {**members, "__annotations__": floats})


def test_runs_have_only_what_applies():
    runs = adnn.sweep(variant=Henon, a=[1.0, 1.4], exponents=2, **SHORT)
    assert runs.regime.dims == ("a", "trial")
    assert set(runs) == {
        *("lyapunov", "lyapunov_error", "period", "regime", "dimension", "run_id", "drawn_network")
    }
    axes = {name for name in runs.coords if "role" in runs[name].attrs}
    assert axes == {"variant", "neurons", "a", "b", "initial_x", "initial_y"}
    np.testing.assert_allclose(runs.lyapunov.sum("exponent"), np.log(0.3))
    with pytest.raises(adnn.InputError, match="summary_table"):
        adnn.recognition_table(runs)


@pytest.mark.slow
def test_the_core_runs_and_saves_a_map_without_the_memory_layer(tmp_path):
    code = """
import sys
from pathlib import Path
import xarray as xr
from adnn.base.parsing import parse
from adnn.models import Model
from adnn.study.store.layout import Layout
from adnn.study.store.merge import Merge
from adnn.study.store.netcdf import new_file, open_results
from adnn.study.store.placement import SimulatedBox
from adnn.study.keys import PlainKeys
from adnn.study.resolve import resolve_plain
from adnn.study.simulate import simulate

class Logistic(Model):
    state = ("x",)
    def step(self, net, x):
        return 3.5 * x * (1 - x)

study = resolve_plain(parse(PlainKeys, {"variant": Logistic, "initial": {"x": 0.4}}), {})
layout, (design,) = Layout(study), study.designs
box = study.box(design)
part = SimulatedBox(design, box, simulate(design, box, 1, int).__getitem__)
skeleton = xr.Dataset(coords=layout.coordinates(layout.variables), attrs=layout.attributes())
with new_file(Path("runs.nc"), skeleton, layout.variables) as arrays:
    Merge(layout, [part]).fill_runs(arrays)
print(open_results("runs.nc").period.item(), [m for m in sys.modules if "adnn.study.memory" in m])
"""
    said = subprocess.check_output([sys.executable, "-c", code], text=True, cwd=tmp_path)
    assert said.strip() == "4 []"


def test_an_orbit_is_the_plain_loop_by_every_route():
    x, y, expected = 0.3, 0.1, []
    for _ in range(20):
        x, y = 1 - 1.2 * x**2 + y, 0.3 * x
        expected.append(x)
    keys = {"variant": Henon, "initial": {"x": 0.3}}
    runs = adnn.sweep(**keys, a=[1.2], transient=0, steps=20, trajectories=True)
    network = adnn.Network(**keys, a=1.2)
    first = network.run(steps=8)
    routes = [
        runs.x,
        adnn.replay(runs, variant=Henon).x,
        adnn.bifurcation(along="a", **keys, a=[1.2], transient=0, steps=20).x,
        xr.concat([first.x, network.run(steps=12, start=first).x], "time"),
        adnn.Network(variant=Henon, a=1.2).run(steps=20, start={"x": 0.3, "y": 0.1}).x,
    ]
    for found in routes:
        np.testing.assert_allclose(found.values.ravel(), expected, atol=1e-9)
    assert network.stored is None and network.weights is None
    assert dict(network.parameters) == {"a": 1.2, "b": 0.3}
    with pytest.raises(adnn.InputError, match=r"run\(steps=500\)"):
        network.run(500)


@pytest.mark.parametrize(
    ("keys", "shape"),
    [
        ({"neurons": 6}, (1, 6)),
        ({"shape": [2, 3]}, (2, 3)),
        ({"variant": variation(Mixing, neurons=7)}, (1, 7)),
        ({"variant": variation(Mixing, neurons=7), "neurons": 3}, (1, 3)),
        ({"weights": np.eye(5)}, (1, 5)),
        ({"variant": Henon}, (1, 1)),
    ],
)
def test_where_the_size_comes_from(keys, shape):
    runs = adnn.sweep(**{"variant": Mixing} | keys, **FIRST_STEP)
    assert (runs.rows, runs.columns) == shape and runs.sizes["neuron"] == np.prod(shape)


def test_neurons_is_an_axis():
    runs = adnn.sweep(variant=Mixing, neurons=[2, 5], exponents="all", trials=2, **SHORT)
    np.testing.assert_allclose(runs.lyapunov.sel(neurons=5)[0], np.log([1, *[0.5] * 4]), atol=1e-9)
    assert runs.lyapunov.sel(neurons=2).count() == 2 * 2
    assert adnn.replay(runs.sel(neurons=2, trial=1), variant=Mixing).sizes["neuron"] == 2
    assert adnn.summary_table(runs).neurons.tolist() == [2, 5]


def test_initial_takes_numbers_axes_and_distributions():
    both = variation(Still, initial={"u": 3, "v": {"normal": [10, 2]}})
    runs = adnn.sweep(variant=both, neurons=2000, initial={"u": [1, 2]}, trials=2, **FIRST_STEP)
    assert (runs.u == runs.initial_u).all()
    assert runs.v.mean() == pytest.approx(10, abs=0.1) and runs.v.std() == pytest.approx(2, abs=0.1)
    assert runs.v.sel(initial_u=1).equals(runs.v.sel(initial_u=2).assign_coords(initial_u=1))
    assert (runs.v.sel(trial=0) != runs.v.sel(trial=1)).all()

    runs = adnn.sweep(variant=Still, neurons=2000, initial={"u": {"uniform": [4, 6]}}, **FIRST_STEP)
    assert 4 < runs.u.min() < 4.01 and 5.99 < runs.u.max() < 6 and (runs.v == 0).all()


class Ramped(Still):
    slope: float = 1

    def initial(self, net):
        return self.slope * net.ramp, net.rng.random(net.neurons)


def test_initial_as_a_method_reads_parameters_and_draws_by_trial():
    keys = {"variant": Ramped, "neurons": 3, "slope": [1, 2], "trials": 3, **FIRST_STEP}
    runs = adnn.sweep(**keys)
    assert runs.u.sel(slope=2, trial=0).values.ravel().tolist() == [-2, 0, 2]
    assert len(np.unique(runs.v)) == 3 * 3 and adnn.summary_table(runs).runs.tolist() == [3, 3]
    record = runs.sel(slope=2, trial=2)
    assert (adnn.replay(record, variant=Ramped).v == record.v).all()

    overridden = adnn.sweep(**keys, initial={"v": 5})
    assert (overridden.u == runs.u).all() and (overridden.v == 5).all()
    assert (adnn.sweep(**keys, start="zero").u == 0).all()


def test_initial_serves_a_study_with_patterns_too():
    keys = {"variant": "adnn", "stimuli": ["rest"], **FIRST_STEP}
    runs = adnn.sweep("adachi", initial={"xi": [-1, 1]}, **keys)
    np.testing.assert_allclose(runs.xi.isel(neuron=0).values.ravel(), [-0.9 + 2, 0.9 - 10 + 2])
    assert adnn.replay(runs.sel(initial_xi=1)).matches_record


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"variant": None}, "'stored' is missing, and ideal-m-adnn needs"),
        ({"variant": Still}, r"no initial state.*initial: \{u: 0.1, v: 0.1\}"),
        ({"variant": Mixing}, "couples its neurons; say how many"),
        ({"variant": variation(adnn.models.AdNN), "start": "zero"}, "no `stored`"),
        ({"stored": "adachi"}, "Henon has no output"),
        ({"start": "random", "initial": {"x": 0}}, "excludes start"),
        ({"start": "p1"}, "zero or random"),
        ({"variant": variation(Henon, gain=2), "gain": 3}, "write `gain: float = 2` in the class"),
        ({"initial": {"z": 0}}, "unknown state variable 'z'"),
        ({"initial": {"x": {"uniform": [1, 0]}}}, "x: high must be above low"),
        ({"initial": {"x": {"gauss": [0, 1]}}}, r"\{normal: \[mean, deviation\]\}"),
        ({"initial_x": [0, 1]}, r"write initial: \{x: \.\.\.\}"),
        ({"noise": 0.1}, "'noise' needs stored patterns"),
        ({"neurons": 4, "shape": [2, 2]}, "remove `neurons`"),
        ({"neurons": 4, "weights": np.eye(3)}, "3 x 3"),
        ({"weights": "hebbian"}, "made from patterns"),
        ({"measures": "first_hit"}, "counts stored patterns"),
        ({"variant": variation(Henon, initial=0.3)}, "'initial' is reserved.*rename"),
        ({"variant": variation(Henon, initial=(0, 1))}, "rename it"),
        ({"variant": variation(Henon, connect=lambda self, a, b: a)}, "rename it"),
        ({"variant": variation(Henon, initial=lambda self, net: [0, np.nan])}, "y is not finite"),
        ({"variant": variation(Henon, initial=lambda self, net: 0)}, "array for x and y"),
        *(
            ({"variant": variation(Henon, **{name: 1.0})}, f"'{name}' is reserved.*rename")
            for name in ("points", "sample", "search", "observe", "steps", "period", "runs", "time")
        ),
    ],
)
def test_refusals(keys, message):
    with pytest.raises(adnn.InputError, match=message):
        adnn.sweep(**{"variant": Henon} | keys)


def test_names_that_only_studies_with_patterns_use_are_free():
    names = ["stimulus", "noise", "kind", "pattern", "degree", "shift", "density", "hits", "ideal"]
    names += ["tolerance", "target", "cues", "patterns", "exists", "switch"]

    def step(self, net, x, y):
        return 0.5 * x + sum(getattr(self, name) for name in names), y

    named = variation(Henon, step=step, **dict.fromkeys(names, 0.0))
    keys = {"stimulus": [1, 2], "pattern": [0, 1], "kind": 2, "degree": 3, "noise": 4}
    runs = adnn.sweep(variant=named, **keys, measures="attractor", trials=2, **SHORT)
    record = runs.sel(stimulus=2, pattern=1, trial=0)
    assert adnn.replay(record, variant=named).x[-1].item() == pytest.approx(2 * 12)
    table = adnn.summary_table(runs)
    assert table[["stimulus", "pattern", "runs"]].values.tolist() == [
        *([1, 0, 1], [1, 1, 1], [2, 0, 1], [2, 1, 1])
    ]
    assert len(basins_table(runs)) == 4 and len(adnn.summary_table(record)) == 1


def test_arrays_along_one_dimension_are_no_grid():
    a, b = xr.DataArray([1.0, 1.2], dims="case"), xr.DataArray([0.2, 0.3], dims="case")
    table = pd.DataFrame({"a": a, "b": b})
    for keys in ({"a": a, "b": b}, dict(table), {"a": a, "initial": {"x": b}}):
        with pytest.raises(adnn.InputError, match="points="):
            adnn.sweep(variant=Henon, **keys)
    assert adnn.sweep(variant=Henon, a=a, b=b.rename(case="other"), **SHORT).regime.size == 4


@pytest.fixture(scope="module")
def plane():
    starts = {"x": {"start": -2, "stop": 2, "num": 12}, "y": {"start": -1, "stop": 1, "num": 12}}
    return adnn.sweep(
        variant=Henon, a=1.0, b=[0.3, 0.48], initial=starts, measures="attractor", trials=2
    )


def test_the_summary_pools_a_grid_of_starts_and_gives_it_no_interval(plane):
    row = adnn.summary_table(plane).set_index("b").loc[0.48]
    one = plane.sel(b=0.48, trial=0)
    assert row.runs == 144 and np.isnan(row.chaotic_low)
    assert "equilibrium" not in row
    for regime in set(Regime) - {Regime.EQUILIBRIUM}:
        assert row[regime.name.lower()] == (one.regime == regime).mean()
    assert row.lyapunov == pytest.approx(one.lyapunov.mean().item())
    masked = adnn.summary_table(plane.where(plane.initial_x > 0).sel(b=0.48))
    assert masked.runs.item() == 72


def test_a_random_start_says_that_it_replaces_the_classes_own():
    with pytest.warns(UserWarning, match="replaces the `initial` of Henon: it draws only y"):
        adnn.sweep(variant=Henon, start="random", **SHORT)


def test_drawn_starts_get_an_interval():
    starts = {"x": {"uniform": [-2, 2]}}
    row = adnn.summary_table(adnn.sweep(variant=Henon, initial=starts, trials=50, **SHORT)).iloc[0]
    assert row.runs == 50 and 0 < row.diverged_low < row.diverged < row.diverged_high < 1


def test_basins_part_escapes_from_chaos(plane):
    table = basins_table(plane).query("b == 0.48").set_index("regime")
    one = plane.sel(b=0.48, trial=0)
    assert table.runs.to_dict() == {
        name: (one.regime == Regime[name.upper()]).sum()
        for name in ("chaotic", "diverged", "periodic")
    }
    assert table.period.to_dict() == {"chaotic": 0, "diverged": 0, "periodic": 8}
    assert np.isnan(table.lyapunov["diverged"]) and table.share_low.isna().all()


def test_an_exponent_that_does_not_exist_is_not_left_unsaid():
    rooted = variation(Henon, step=lambda self, net, x, y: (np.sqrt(x), y), initial={"x": 0})
    with pytest.warns(UserWarning, match="1 runs of Changed have no Lyapunov exponent"):
        runs = adnn.sweep(variant=rooted, initial={"x": [0, 0.5]}, **SHORT)
    assert "derivative" in json.loads(runs.remarks)[0]
    with pytest.warns(UserWarning, match="derivative"):
        assert adnn.Network(variant=rooted).lyapunov().isnull().all()


def test_chaos_that_ends_on_a_stable_cycle_is_not_called_an_unstable_cycle():
    point = {"a": np.linspace(1, 1.5, 400)[293], "b": np.linspace(0.1, 0.3, 400)[264]}
    early, late = (
        adnn.sweep(variant=Henon, **point, transient=transient, steps=2000).squeeze()
        for transient in (5000, 20000)
    )
    assert early.period == late.period == 11
    assert early.lyapunov > 0.1 and early.regime == Regime.UNDECIDED
    assert late.lyapunov < -0.1 and late.regime == Regime.PERIODIC
