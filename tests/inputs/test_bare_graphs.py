"""Graphs whose links have the weight 1, and undirected graphs."""

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.csgraph import connected_components

import adnn


class Diffusion(adnn.Model):
    state = ("u",)
    initial = {"u": {"normal": [0, 1]}}

    def step(self, net, u):
        return 0.1 * (net.weights @ u)


def links(neurons=60, **keys):
    return sparse.csr_array(adnn.Network(Diffusion, neurons=neurons, **keys).weights).toarray()


@pytest.mark.parametrize("graph", ["random", "small-world", "lattice"])
def test_a_graph_alone_has_links_of_weight_one_and_no_diagonal(graph):
    found = links(graph=graph, degree=6)
    assert set(found.ravel()) == {0, 1} and not found.diagonal().any()
    assert (found.sum(axis=1) == 6).all()
    assert (found == found.T).all() == (graph == "lattice")


def test_the_full_graph_and_the_tree():
    np.testing.assert_array_equal(links(graph="full", weight_scale=2), 2 - 2 * np.eye(60))
    tree = links(graph="tree")
    assert tree.sum() == 2 * 59 and connected_components(tree)[0] == 1


@pytest.mark.parametrize("degree", [2, 6, 40, 58])
@pytest.mark.parametrize("graph", ["random", "small-world", "lattice"])
def test_an_undirected_graph_has_that_mean_degree(graph, degree):
    found = links(graph=graph, degree=degree, rewire=0.3, symmetric=True)
    assert set(found.ravel()) == {0, 1} and not found.diagonal().any()
    assert (found == found.T).all() and found.sum() == 60 * degree


def test_an_undirected_small_world_has_that_share_rewired():
    ring = links(1000, graph="lattice", degree=10)
    world = links(1000, graph="small-world", degree=10, rewire=0.2, symmetric=True)
    assert (world * ring).sum() / ring.sum() == pytest.approx(0.8, abs=0.003)


def test_an_undirected_random_graph_favours_no_neuron():
    degrees = links(2000, graph="random", degree=8, symmetric=True).sum(axis=1)
    assert degrees.var() == pytest.approx(8, rel=0.1)  # They are all but Poisson's.
    assert degrees[:1000].mean() == pytest.approx(8, abs=0.3)


def test_symmetric_keeps_the_hebbian_weights_both_ways():
    full = adnn.Network("adachi").weights
    kept = adnn.Network("adachi", graph="random", degree=10, symmetric=True).weights.toarray()
    assert (kept == kept.T).all() and (kept == full * (kept != 0)).all()


def test_each_trial_draws_its_own_graph_and_replays():
    keys = {"neurons": 30, "graph": "random", "degree": 4, "symmetric": True}
    runs = adnn.sweep(variant=Diffusion, trials=2, transient=300, steps=200, **keys)
    for trial in range(2):
        radius = np.linalg.eigvalsh(links(trial=trial, **keys)).max()
        assert runs.lyapunov.sel(trial=trial) == pytest.approx(np.log(0.1 * radius), abs=1e-6)
        assert adnn.replay(runs.sel(trial=trial), variant=Diffusion).matches_record
    assert runs.lyapunov[0] != runs.lyapunov[1]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({}, "`weights`, `graph` or `stored`"),
        ({"graph": "random", "symmetric": [True, False]}, "give true or false"),
        ({"graph": "full", "neurons": 5000}, r"write v.sum\(\) - v"),
    ],
)
def test_refusals(keys, message):
    with pytest.raises(adnn.InputError, match=message):
        adnn.sweep(variant=Diffusion, **{"neurons": 30} | keys)


@pytest.mark.parametrize(("graph", "is_idle"), [("full", True), ("random", False)])
def test_a_remark_says_where_symmetric_changes_nothing(graph, is_idle):
    runs = adnn.sweep("adachi", graph=graph, symmetric=True, transient=0, steps=5)
    assert ("symmetric changes nothing here" in runs.attrs["remarks"]) == is_idle
