"""Listed and sampled points, held to the same runs on a grid."""

from typing import Literal

import numpy as np
import pandas as pd
import pytest

import adnn
from adnn.api.config import make_study
from adnn.study.store.shard_cover import Cover

SHORT = {"transient": 60, "steps": 40, "threads": 1}
MEASURES = ["lyapunov", "period", "regime"]


class Ring(adnn.Model):
    state = ("u",)
    neurons = 5
    initial = {"u": {"uniform": [0, 1]}}
    r: float = adnn.parameter(3.9, "growth", ge=0, le=4)
    reach: int = adnn.parameter(1, "distance to the neighbour", ge=0, le=4)
    coupling: Literal["near", "mean"] = "near"

    def step(self, net, u):
        other = np.roll(u, self.reach) if self.coupling == "near" else u.mean()
        mixed = 0.9 * u + 0.1 * other
        return self.r * mixed * (1 - mixed)

    def observe(self, net, u):
        return {"level": u.mean()}


class Disordered(adnn.Model):
    state = ("h",)
    neurons = 6
    initial = {"h": 0.3}
    g: float = 2
    bias: float = 0

    def connect(self, net):
        return self.bias + net.rng.normal(size=(net.neurons, net.neurons))

    def step(self, net, h):
        return self.g * (net.weights @ np.tanh(h))


def on_a_grid(rows, **keys):
    """The grid that holds all the rows."""
    axes = {name: list(dict.fromkeys(row[name] for row in rows)) for name in rows[0]}
    if "initial_u" in axes:
        axes["initial"] = {"u": axes.pop("initial_u")}
    return keys | axes


def assert_same_runs(listed, grid, rows, names):
    for number, row in enumerate(rows):
        for name in names:
            own, other = listed[name].isel(point=number), grid[name].sel(row)
            np.testing.assert_array_equal(own.transpose(*other.dims), other, err_msg=name)


CASES = {
    "real": ({"variant": Ring}, [{"r": 3.9}, {"r": 3.2}, {"r": 3.9}]),
    "whole and named": (
        {"variant": Ring, "r": [3.7, 4]},
        [
            {"reach": 2, "coupling": "near"},
            {"reach": 1, "coupling": "mean"},
            {"reach": 1, "coupling": "near"},
        ],
    ),
    "initial": ({"variant": Ring}, [{"initial_u": 0.2, "r": 4}, {"initial_u": 0.7, "r": 3.8}]),
    "read by connect": (
        {"variant": Disordered},
        [{"g": 2, "bias": 0}, {"g": 3, "bias": 0.2}, {"g": 1, "bias": 0}],
    ),
    "patterns": (
        {"stored": "table1", "noise": [0, 0.2], "stimuli": ["p1", "rest"]},
        [{"k_r": 0.8, "weight_scale": 0.5}, {"k_r": 0.9, "weight_scale": 1}],
    ),
    "one variant ignores a column": (
        {"stored": "adachi", "variant": ["adnn", "m-adnn"], "stimuli": ["p1"]},
        [{"global_neuron": 3, "a": 1}, {"global_neuron": 50, "a": 2}],
    ),
    "connections": (
        {"stored": "adachi", "variant": "adnn", "stimuli": ["p1"], "rewire": [0, 0.5]},
        [
            {"graph": "small-world", "degree": 4},
            {"graph": "full", "degree": 4},
            {"graph": "small-world", "degree": 8},
        ],
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize(("keys", "rows"), CASES.values(), ids=CASES)
def test_a_point_gives_the_bits_that_it_gives_on_a_grid(keys, rows):
    keys = keys | SHORT | {"trials": 3}
    listed, grid = adnn.sweep(points=rows, **keys), adnn.sweep(**on_a_grid(rows, **keys))
    assert_same_runs(listed, grid, rows, [*MEASURES, *["hits"] * ("stored" in keys)])
    table, whole = adnn.summary_table(listed), adnn.summary_table(grid)
    if "initial_u" not in rows[0]:  # A grid's table pools its starts.
        assert len(table.drop(columns="point").merge(whole)) == len(table)


@pytest.mark.slow
@pytest.mark.parametrize(("keys", "rows"), CASES.values(), ids=CASES)
def test_every_point_replays_and_has_the_trajectory_of_the_grid(keys, rows):
    keys = keys | SHORT | {"trajectories": True}
    listed, grid = adnn.sweep(points=rows, **keys), adnn.sweep(**on_a_grid(rows, **keys))
    own = None if "stored" in keys else keys["variant"]
    state = own.state[0] if own else "xi"
    assert_same_runs(listed, grid, rows, [state])
    for point in range(len(rows)):
        run = listed.isel(dict.fromkeys(listed.regime.dims, -1) | {"point": point})
        np.testing.assert_array_equal(adnn.replay(run, variant=own)[state], run[state])


def test_a_schedule_takes_points():
    rows = [{"k_r": 0.8, "gain": 5}, {"k_r": 0.7, "gain": 9}]
    keys = SHORT | {"variant": "gated-adnn", "trials": 2}
    schedule = [{"cue": "p1", "noise": 0.1, "steps": 80}, {"cue": "rest", "steps": 80}]
    listed = adnn.switching("adachi", schedule, points=rows, **keys)
    grid = adnn.switching("adachi", schedule, **on_a_grid(rows, **keys))
    assert_same_runs(listed, grid, rows, [n for n in listed if "point" in listed[n].dims])
    assert "point" in listed.switch_steps.dims


def test_a_diagram_holds_the_first_point():
    keys = SHORT | {"variant": Ring, "r": [3.5, 3.9], "along": "r"}
    listed = adnn.bifurcation(points=[{"reach": 2}, {"reach": 3}], **keys)
    np.testing.assert_array_equal(listed.u, adnn.bifurcation(reach=2, **keys).u)


def test_a_file_a_frame_and_a_list_are_the_same_points(tmp_path):
    rows = [{"r": 3.5, "reach": 1, "coupling": "near"}, {"r": 3.9, "reach": 2, "coupling": "mean"}]
    (tmp_path / "p.csv").write_text("# mine\nr;reach;coupling\n3,5;1;near\n3,9;2;mean\n")
    for given in (rows, pd.DataFrame(rows), tmp_path / "p.csv"):
        assert make_study(variant=Ring, points=given).points == pd.DataFrame(rows).to_dict("list")


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("r,rech\n3,1\n", "line 2: 'rech' is no parameter.*did you mean 'reach'"),
        ("r,reach\n3,1\n\n3.5,\n", "line 4: reach: the cell is empty"),
        ("r,reach\n3,1\n4.5,1\n", "line 3: r: 4.5 is out of range; use 0 to 4"),
        ("r,reach\n3,1.5\n", "line 2: reach: should be a whole number"),
        ("r,reach\n3,1\nhigh,1\n", "line 3: r: should be a finite number"),
        ("r,coupling\n3,far\n", "line 2: coupling: unknown name 'far'"),
        ("r,reach\n3,1\n3,1,2\n", "line 3"),
        ("r,r\n3,1\n", "line 1 must give each column a name of its own"),
        ("r,reach\n", "no points|no rows"),
    ],
)
def test_a_fault_in_a_file_is_refused_by_its_line(tmp_path, text, fault):
    (tmp_path / "p.csv").write_text(text)
    with pytest.raises(adnn.InputError, match=f"points: .*{fault}"):
        make_study(variant=Ring, points=tmp_path / "p.csv")


@pytest.mark.parametrize(
    ("keys", "fault"),
    [
        ({"points": [{"r": 3}, {"reach": 1}]}, "point 1: only some points have"),
        ({"points": [{"r": [3, 4]}]}, "one value of each"),
        ({"points": pd.DataFrame({"r": [3, pd.NA]}, dtype="Float64")}, "point 1: r: .* empty"),
        ({"points": [{"r": 3}], "r": 2}, "sets r by another key"),
        ({"points": [{"initial_u": 0.1}], "start": "random"}, "sets initial_u by another key"),
        ({"points": [{"neurons": 3}]}, "'neurons' cannot change from point to point"),
        ({"points": [{"r": 3}], "sample": {"number": 4, "ranges": {"r": [1, 2]}}}, "excludes"),
        ({"sample": {"number": 4, "ranges": {"r": [2, 1]}}}, "ranges.r: write"),
        ({"sample": {"number": 4, "ranges": {"r": [1, 5]}}}, "ranges.r: 5 is out of range"),
        ({"sample": {"number": 4, "ranges": {"r": [0, 1]}, "log": "r"}}, "must be positive"),
        ({"sample": {"number": 4, "ranges": {"r": [1, 2]}, "log": "g"}}, "'g' has no range"),
        ({"sample": {"number": 10**6, "ranges": {"r": [1, 2]}}}, "sample.number"),
    ],
)
def test_other_faults_name_their_cause(keys, fault):
    with pytest.raises(adnn.InputError, match=fault):
        make_study(variant=Ring, **keys)


def sampled(number, **keys):
    ranges = {"r": [0.004, 4], "reach": [1, 4], "initial_u": [0.2, 0.6]}
    return make_study(variant=Ring, sample={"number": number, "ranges": ranges, "log": "r"}, **keys)


def test_a_sample_is_even_and_fixed_by_its_seed():
    points = pd.DataFrame(sampled(64).points)
    assert points.reach.value_counts().to_dict() == dict.fromkeys([1, 2, 3, 4], 16)
    assert set(np.histogram(points.r, np.geomspace(0.004, 4, 9))[0]) == {8}
    assert set(np.histogram(points.initial_u, np.linspace(0.2, 0.6, 9))[0]) == {8}
    assert sampled(64).points == points.to_dict("list") != sampled(64, seed=1).points


def missing_runs(new, old):
    """The boxes of `new` that the shards of `old` lack."""
    assert new.designs[0].digest == old.designs[0].digest
    cover = Cover(new.box(new.designs[0]), [old.box(old.designs[0])])
    cover.take(0)
    return list(cover.rest())


def test_raising_the_number_keeps_the_earlier_points():
    few, more = sampled(5), sampled(37)
    assert few.points == {name: column[:5] for name, column in more.points.items()}
    assert sum(box.runs for box in missing_runs(more, few)) == 32


def test_adding_a_row_leaves_only_that_row_to_compute():
    old = make_study(variant=Ring, points=[{"r": 3, "reach": 1}, {"r": 4, "reach": 2}])
    rows = [{"reach": 2, "r": 4}, {"reach": 2, "r": 3}, {"reach": 1, "r": 3}]
    (box,) = missing_runs(make_study(variant=Ring, points=rows), old)
    assert (box.runs, box.at(0)["r"], box.at(0)["reach"]) == (1, 3, 2)


def test_sliced_and_joined_points_give_the_same_table():
    rows = [{"r": r, "reach": reach} for r, reach in [(3.2, 1), (3.9, 2), (3.7, 1), (4, 3)]]

    def run(rows, **keys):
        return adnn.sweep(variant=Ring, points=rows, trials=3, **SHORT, **keys)

    whole = run(rows)
    table = adnn.summary_table(whole)
    joined = adnn.concat([run(rows[:1]), run(rows[1:])], "point")
    pd.testing.assert_frame_equal(adnn.summary_table(joined), table)
    for part, kept in (
        (whole.isel(point=[3, 1]), [3, 1]),
        (whole.isel(point=2), [2]),
        (whole.where(whole.reach == 1), [0, 2]),
        (whole.sortby("r"), [0, 2, 1, 3]),
    ):
        found = adnn.summary_table(part)
        for column in ("r", "reach", "runs", "level"):
            assert found[column].tolist() == table[column][kept].tolist()
    assert adnn.summary_table(adnn.concat([whole, run(rows, seed=1)], "trial")).runs.min() == 6
    with pytest.raises(adnn.InputError, match="different points"):
        adnn.concat([whole, run(rows[::-1], seed=1)], "trial")


def test_lists_with_other_columns_join_along_point():
    one = adnn.sweep(variant=Ring, points=[{"r": 3.2}, {"r": 3.3}], **SHORT)
    other = adnn.sweep(variant=Ring, points=[{"reach": 2}], **SHORT)
    joined = adnn.concat([one, other], "point")
    assert (joined.r.values.tolist(), joined.reach.values.tolist()) == ([3.2, 3.3, 3.9], [1, 1, 2])
    again = [adnn.replay(runs.isel(point=-1), variant=Ring).u for runs in (joined, other)]
    np.testing.assert_array_equal(*again)
