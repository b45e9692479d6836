"""Axes of sets, cues, starts and connections, each against a study that fixes it."""

import itertools

import numpy as np
import pytest
import xarray as xr

import adnn
from adnn.api.config import make_study
from adnn.study.store import merge

QUICK = {"transient": 100, "steps": 40, "threads": 1}


def assert_same(cell, alone):
    for name, expected in alone.items():
        np.testing.assert_array_equal(cell[name].transpose(*expected.dims), expected, str(name))


@pytest.mark.slow
def test_a_study_over_sets_is_its_cells_padded_and_masked(monkeypatch):
    keys = {"variant": ["ideal-m-adnn", "gated-adnn"], "noise": 0.1, "trials": 2, **QUICK}
    keys |= {"measures": ["transitions"], "exponents": 2}
    shapes = {20: [4, 5], 12: [3, 4]}
    stored = {"random": [11, 2], "shape": list(shapes.values()), "density": [0.3, 0.5]}
    runs = adnn.sweep(stored, **keys)
    assert runs.global_neuron.sel(variant="ideal-m-adnn").values.tolist() == [19, 11]
    assert runs.default_tolerance.dims == ("patterns", "neurons")
    assert runs.columns.values.tolist() == [5, 4]
    for patterns, neurons in itertools.product([11, 2], shapes):
        alone = adnn.sweep({"random": patterns, "shape": shapes[neurons], "density": 0.3}, **keys)
        cell = runs.sel(patterns=patterns, neurons=neurons, density=0.3)
        assert cell.stimulus[cell.exists].values.tolist() == alone.stimulus.values.tolist()
        real = {dim: alone[dim].values for dim in ("stimulus", "pattern", "next_pattern", "neuron")}
        assert_same(cell.sel(real), alone)
        assert all(cell[name].count() == alone[name].count() for name in alone)
    monkeypatch.setattr(merge, "REGION_ITEMS", 40)
    assert adnn.sweep(stored, **keys).equals(runs)


def test_drawn_sets_have_their_density_and_correlation():
    stored = {"random": 2, "density": [0.2, 0.5], "correlation": [0, 0.4]}
    runs = adnn.sweep(stored, trials=150, transient=0, steps=1, threads=1)
    over = ["trial", "neuron"]
    assert abs(runs.stored.mean(over) - runs.density).max() < 0.02
    assert abs(runs.cue.sel(stimulus="random").mean(over) - 0.5).max() < 0.02
    first, second = (runs.stored.isel(pattern=i, drop=True) for i in (0, 1))
    assert abs(xr.corr(first, second, over) - runs.correlation).max() < 0.03


def test_the_gate_rejects_random_cues_at_any_density():
    keys = {"variant": "gated-adnn", "stimuli": "random", "trials": 400, **QUICK}
    runs = adnn.sweep({"random": 4, "density": 0.2}, **keys)
    assert runs.hits.any("pattern").mean() < 0.02


def test_cues_are_shifted_mixed_and_occluded_in_the_listed_order(tmp_path):
    pixels = np.random.default_rng(0).integers(0, 2, (3, 4, 5))
    files = [tmp_path / f"{name}.txt" for name in "bca"]
    for file, grid in zip(files, pixels, strict=True):
        np.savetxt(file, grid, "%d")
    runs = adnn.sweep(files, shift=[0, 2], mix=[0, 1], occlusion=[0, 0.25], **QUICK).isel(trial=0)

    def shown(shift=0, mix=0, occlusion=0):
        return runs.cue.sel(shift=shift, mix=mix, occlusion=occlusion).values.reshape(-1, 4, 5)

    assert (shown(shift=2)[:3] == np.pad(pixels, [(0, 0), (0, 0), (2, 0)])[..., :5]).all()
    assert (shown(mix=1)[:3] == np.roll(pixels, -1, axis=0)).all()
    assert (shown(mix=1)[3] == shown()[3]).all()
    assert (shown(occlusion=0.25)[:3] == pixels * (np.arange(4) < 3)[:, None]).all()
    assert not runs.cue.sel(stimulus="rest").any()
    assert runs.nearest.sel(shift=0, mix=1, occlusion=0).values[:3].tolist() == [1, 2, 0]
    # Without a mix the order changes no run, so both orders share their shards.
    digests = [make_study(stored=order).designs[0].digest for order in (files, files[::-1])]
    assert digests[0] == digests[1]
    assert_same(
        runs.sel(shift=0, mix=0, occlusion=0),
        adnn.sweep(files[::-1], **QUICK)
        .isel(trial=0)
        .sel(stimulus=runs.stimulus.values, pattern=runs.pattern.values)
        .drop_vars(["nearest", "hopfield"]),
    )


@pytest.mark.slow
@pytest.mark.parametrize("stored", ["adachi", "table1"])
def test_starts_and_connections_as_axes_give_what_they_give_alone(stored):
    matrix = np.random.default_rng(1).normal(size=(100, 100))
    axes = {
        "weights": ["hebbian", matrix],
        "graph": ["full", "small-world"],
        "rewire": [0, 0.5],
        "start": ["p2", "random"],
        "start_width": [0.1, 2],
    }
    keys = {"variant": "adnn", "trials": 3, "stimuli": ["p1", "rest"], "k_r": [0.5, 0.9], **QUICK}
    runs = adnn.sweep(stored, **axes, **keys | {"threads": 2})
    assert runs.weights.values.tolist() == ["hebbian", "matrix1"]
    for index in np.random.default_rng(2).integers(0, 2, (5, len(axes))):
        at = dict(zip(axes, index, strict=True))
        alone = adnn.sweep(stored, **{axis: axes[axis][i] for axis, i in at.items()}, **keys)
        assert_same(runs.isel(at), alone)


class Lagged(adnn.Model):
    state = ("y",)
    lag: int = 1

    def output(self, y):
        return y

    def step(self, net, x, y):
        return 0.25 * net.delayed(y, self.lag) + 0.1


def test_all_exponents_are_as_many_as_each_model_has():
    keys = {"variant": [Lagged, "adnn"], "stimuli": "rest", "transient": 2000, "steps": 600}
    runs = adnn.sweep([[1]], lag=[1, 2], exponents="all", **keys).squeeze()
    assert runs.lyapunov.count("exponent").values.tolist() == [[2, 3], [2, 2]]
    found = runs.lyapunov.sel(variant="Lagged")
    assert abs(found - np.log(0.25) / (runs.lag + 1)).max() < 0.01
    assert (runs.dimension.sel(variant="Lagged") == 0).all()
