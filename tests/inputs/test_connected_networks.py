"""Connections through the public interface: sweeps, single networks and replay."""

import numpy as np
import pytest
import xarray as xr
from scipy import sparse

import adnn

QUICK = {"variant": "adnn", "transient": 20, "steps": 30, "threads": 1}
STORED = np.random.default_rng(3).integers(0, 2, (3, 30))


def plain(matrix):
    return matrix.toarray() if sparse.issparse(matrix) else np.asarray(matrix)


def asymmetric(share, seed=0):
    random = np.random.default_rng(seed)
    return random.normal(size=(30, 30)) * (random.random((30, 30)) < share)


@pytest.mark.slow
@pytest.mark.parametrize(
    "keys",
    [
        {"self_coupling": 0},
        {"weights": "projection", "self_coupling": 0.5, "weight_scale": 2},
        {"weights": asymmetric(1)},
        {"weights": sparse.coo_array(asymmetric(0.1)), "weight_scale": -1},
        {"weights": asymmetric(1), "graph": "lattice", "degree": 4, "self_coupling": 0},
        {"graph": "small-world", "degree": 4, "rewire": 0.3},
        {"graph": "random", "degree": 25},
        {"graph": "tree"},
        {"variant": "l-adnn"},
    ],
    ids=range(9),
)
def test_every_step_uses_the_matrix_that_the_network_shows(keys):
    network = adnn.Network(STORED, **{"variant": "adnn"} | keys)
    orbit = network.run("p1", 40, start="random")
    eta, x = orbit.eta.values, orbit.x.values
    expected = 0.2 * eta[:-1] + x[:-1] @ plain(network.weights).T
    np.testing.assert_allclose(eta[1:], expected, atol=1e-12)


def test_the_hebbian_matrix_as_a_file_gives_the_built_in_results(tmp_path):
    hebbian = adnn.Network("adachi").weights
    np.savetxt(tmp_path / "w.csv", hebbian, delimiter=",")
    keys = {"stimuli": ["stored"], "global_neuron": 85, "threads": 1}
    both = adnn.sweep("adachi", weights=["hebbian", tmp_path / "w.csv"], **keys)
    rule, file = (both.isel(weights=index, drop=True) for index in (0, 1))
    assert rule.period.values.ravel().tolist() == [12, 68, 19, 14]
    xr.testing.assert_equal(file[["hits", "period", "regime"]], rule[["hits", "period", "regime"]])
    np.testing.assert_allclose(file.lyapunov, rule.lyapunov, atol=1e-4)


def test_a_matrix_travels_with_the_results(tmp_path):
    sparse.save_npz(tmp_path / "w.npz", sparse.csr_array(asymmetric(0.2, seed=1)))
    runs = adnn.sweep(STORED, weights=[tmp_path / "w.npz", asymmetric(1)], **QUICK)
    runs.to_netcdf(tmp_path / "runs.nc")
    (tmp_path / "w.npz").unlink()
    opened = adnn.open_results(tmp_path / "runs.nc")
    for index, matrix in enumerate((asymmetric(0.2, seed=1), asymmetric(1))):
        record = opened.where(opened.period >= 0).isel(weights=index, stimulus=0, trial=0)
        expected = adnn.Network(STORED, "adnn", weights=matrix).run("p1", 30, transient=20)
        np.testing.assert_array_equal(adnn.replay(record).x, expected.x)


@pytest.mark.parametrize(
    ("keys", "distinct"),
    [
        ({"graph": "lattice"}, 1),
        ({"graph": "small-world", "rewire": 0}, 1),
        ({"graph": "small-world"}, 3),
        ({"graph": "random"}, 3),
        ({"variant": "l-adnn"}, 3),
    ],
)
def test_trials_with_drawn_graphs_are_distinct_runs_that_replay(keys, distinct):
    runs = adnn.sweep(STORED, stimuli=["p1"], trials=3, seed=5, epsilon=0.3, **QUICK | keys)
    assert adnn.recognition_table(runs).runs.tolist() == [distinct]
    assert len(np.unique(runs.lyapunov)) == distinct
    assert adnn.replay(runs.isel(stimulus=0, trial=2)).attrs["matches_record"]


def test_the_l_adnn_comes_nearer_to_the_full_network_than_its_tree():
    full = adnn.Network("adachi", "adnn")
    unseen = full.run(None, 2000, transient=1000, start="p1").x.values

    def error(network):
        return np.linalg.norm(unseen @ (plain(network.weights) - full.weights).T)

    fitted, tree = adnn.Network("adachi", "l-adnn"), adnn.Network("adachi", "adnn", graph="tree")
    assert ((plain(fitted.weights) != 0) == (plain(tree.weights) != 0)).all()
    assert error(fitted) < error(tree)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"graph": "random", "degree": [4, 30]}, "degree: 30 is out of range"),
        ({"weights": np.ones((29, 29))}, "weights.*29 x 29"),
        ({"weights": asymmetric(1) + np.nan}, "weights.*is nan"),
        ({"weights": "hebian"}, "did you mean 'hebbian'"),
    ],
)
def test_bad_connections_are_refused_before_any_run(keys, message):
    with pytest.raises(adnn.InputError, match=message):
        adnn.sweep(STORED, **QUICK | keys)
