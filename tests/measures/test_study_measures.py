"""What a study makes of the measures: attractors' numbers, and users' own functions."""

import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import adnn
from adnn.api.config import make_study
from adnn.measures.built_in.attractor import number_attractors
from adnn.study import cost, orbits
from adnn.study.store import merge

QUICK = {"transient": 50, "steps": 30}


@given(st.integers(0, 2**32), st.integers(1, 4), st.integers(1, 30))
def test_attractors_are_numbered_by_first_appearance(seed, rows, runs):
    rng = np.random.default_rng(seed)
    system, period, cycle = rng.integers(0, 3, (3, rows, runs))
    centres = np.array([[0, 500], [0, 501], [1e-4, 500]])
    signature = centres[cycle] + rng.uniform(-4e-7, 4e-7, (rows, runs, 2)) * [1, 500]
    settled = (period > 0) | (rng.random((rows, runs)) < 0.5)  # An equilibrium has no period.
    signature[~settled] = np.nan
    found = number_attractors(system, period, signature)
    for row in range(rows):
        seen = {}
        keys = zip(system[row], period[row], cycle[row], settled[row], strict=True)
        assert found[row].tolist() == [seen.setdefault(k, len(seen)) if k[3] else -1 for k in keys]


class Switches(adnn.Model):
    """Each neuron ends on the sign that it starts with, or alternates from it."""

    state = ("y",)
    slope: float = 2

    def output(self, y):
        return adnn.sigmoid(y)

    def step(self, net, x, y):
        return np.tanh(self.slope * y)


def test_runs_share_a_number_exactly_when_they_end_on_the_same_cycle(monkeypatch):
    keys = {"variant": Switches, "slope": [0.5, 2, -2], "start": ["random"], "stimuli": ["rest"]}
    keys |= {"start_width": [0.1, 1], "measures": ["attractor"], "transient": 300, "steps": 20}
    runs = adnn.sweep([[1, 0]], trials=30, trajectories=True, **keys).squeeze()
    assert (runs.attractor.max(["start_width", "trial"]) + 1).values.tolist() == [1, 4, 2]
    for slope in (2, -2):
        signs = np.sign(runs.y.sel(slope=slope).isel(time=-1).values.reshape(-1, 2))
        if slope < 0:  # Both phases are one cycle.
            signs = signs * signs[:, :1]
        number = runs.attractor.sel(slope=slope).values.ravel()
        assert ((number[:, None] == number) == (signs[:, None] == signs).all(axis=2)).all()
    monkeypatch.setattr(merge, "REGION_ITEMS", 3)
    fewer = adnn.sweep([[1, 0]], trials=7, **keys).squeeze()
    assert fewer.attractor.equals(runs.attractor.isel(trial=slice(7)))
    coarse = adnn.sweep([[1, 0]], trials=30, attractor_tolerance=10, **keys)
    assert (coarse.attractor == 0).all()


def likeness(orbit):
    return (orbit.x * orbit.stored.isel(pattern=1)).mean() + orbit.cue.sum() + orbit.time[0]


def spoiler(orbit):
    orbit["x"][:] = 0
    return orbit.attrs["k_r"]


def test_a_users_measure_is_its_value_on_the_replayed_orbit(monkeypatch):
    monkeypatch.setattr(orbits, "_VALUES_AT_ONCE", 10_000)
    keys = {"variant": ["adnn", "gated-adnn"], "k_r": [0.5, 0.9], "noise": 0.1, "trials": 2}
    runs = adnn.sweep({"random": 11}, measures=[spoiler, likeness], threads=2, **keys, **QUICK)
    assert runs.likeness.dims == runs.period.dims and runs.likeness.role == "measure"
    assert (runs.spoiler == runs.k_r).all()
    for index in np.random.default_rng(0).integers(runs.period.shape, size=(6, 4)):
        record = runs.isel(dict(zip(runs.period.dims, index, strict=True)))
        assert record.likeness.item() == likeness(adnn.replay(record)).item()


def test_a_users_measure_is_given_what_replay_returns():
    seen = []

    class Keeper:
        __name__ = "kept"

        def __call__(self, orbit, system):
            seen.append(orbit)
            return 0

    class Delayed(adnn.models.AdNN):
        def step(self, net, x, eta, xi):
            return super().step(net, net.delayed(x, 2), eta, xi)

    runs = adnn.sweep("adachi", variant=Delayed, measures=Keeper(), stimuli="p2", **QUICK)
    replayed = adnn.replay(runs, variant=Delayed)
    xr.testing.assert_identical(seen[0].assign_attrs(matches_record=1), replayed)


def test_a_diverged_run_is_not_measured():
    runs = adnn.sweep("adachi", k_r=[0.5, 1e9], measures=likeness, **QUICK)
    assert (runs.likeness.isnull() == (runs.k_r > 1)).all()


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("return orbit.y.mean()", r"mine.py:3: AttributeError: .*'y'.*mend the measure own"),
        ("return orbit.x.values[0]", r"mine.py:1: the measure own returned shape \(100,\)"),
        ("pass", "mine.py:1: the measure own returned None; return one number"),
        ("return (", "mine.py:3: .*syntax error"),
    ],
)
def test_an_error_in_a_users_measure_names_the_line(tmp_path, monkeypatch, body, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(f"def own(orbit):\n    # Line 3 follows.\n    {body}\n")
    with pytest.raises(adnn.InputError, match=message) as error:
        adnn.sweep("adachi", measures=["mine.py:own"], threads=2, **QUICK)
    assert "\n" not in str(error.value)


def test_the_plan_counts_a_users_measure():
    def seconds(**keys):
        study = make_study(stored="adachi", **keys)
        return cost.box_seconds(study.designs[0], study.box(study.designs[0]))

    assert seconds(measures=[likeness]) > 2 * seconds()
