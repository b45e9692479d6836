"""Weight rules, graphs, the tree and its fit, against plain references."""

import hashlib
import tracemalloc
from fractions import Fraction

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree

from adnn import InputError
from adnn.api.config import make_study
from adnn.base import streams
from adnn.inputs.connections import graphs, weight_rules
from adnn.inputs.connections.build import connect, depends_on_trial, effective_settings
from adnn.inputs.connections.exact import ordered_sum
from adnn.inputs.connections.forms import Dense, LowRank, Sparse
from adnn.inputs.connections.matrices import load_matrix

KEY = np.uint64(7)


def patterns(count, neurons, seed=0):
    return streams.fair_bits(streams.words(np.array([seed], np.uint64), count)[0], neurons)[None]


def dense(weights):
    matrix = weights.matrix()
    return matrix.toarray() if sparse.issparse(matrix) else matrix


def bits(array):
    return hashlib.sha256(np.ascontiguousarray(array + 0.0, "<f8")).hexdigest()[:12]


def made_up_orbit(full, transient, steps):
    neurons = len(dense(full))
    return streams.uniform(np.arange(steps, dtype=np.uint64) << np.uint64(20), neurons)


@pytest.mark.parametrize("length", [1, 2, 3, 7, 100])
def test_ordered_sum_is_the_sum(length):
    terms = np.random.default_rng(length).integers(-9, 9, (3, length, 2)).astype(float)
    assert (ordered_sum(terms.copy(), 1) == terms.sum(1)).all()


@pytest.mark.parametrize(("count", "neurons"), [(1, 5), (4, 100), (50, 100), (20, 16), (64, 64)])
def test_projection_is_the_pseudo_inverse_rule(count, neurons):
    stored = np.concatenate([patterns(count, neurons, seed) for seed in range(3)])
    stored[1, -1] = 1 - stored[1, 0]
    basis = weight_rules.projection(stored)
    for s, sigma in enumerate(2.0 * stored - 1):
        expected = neurons / count * np.linalg.pinv(sigma) @ sigma
        np.testing.assert_allclose(LowRank(basis).matrix(s), expected, atol=1e-9)
        assert basis[s].any(axis=1).sum() == np.linalg.matrix_rank(sigma)
        assert (basis[s] == weight_rules.projection(stored[s : s + 1])[0]).all()


def test_projection_gives_equal_columns_to_equal_bits_and_is_hebbian_when_orthogonal():
    stored = patterns(3, 101)
    columns = np.vstack([stored[0], weight_rules.projection(stored)[0]])
    assert np.unique(columns, axis=1).shape[1] == np.unique(stored[0], axis=1).shape[1]
    orthogonal = np.array([[[1, 1, 1, 1], [1, 0, 1, 0], [1, 1, 0, 0]]], np.uint8)
    assert (weight_rules.projection(orthogonal) == weight_rules.hebbian(orthogonal)).all()


def test_projection_uses_only_exactly_rounded_operations():
    """The same steps in exact fractions, each rounded once, give the same bits."""

    def rounded(value):
        return Fraction(float(value))

    def dot(left, right):
        terms = [rounded(a * b) for a, b in zip(left, right, strict=True)]
        while (half := len(terms) // 2) > 0:  # 16 terms, so there is never an odd one.
            terms = [rounded(a + b) for a, b in zip(terms[:half], terms[half:], strict=True)]
        return terms[0]

    stored = patterns(5, 16)
    rows, expected = [[Fraction(2 * int(bit) - 1) for bit in row] for row in stored[0]], []
    while rows:
        row = rows.pop(0)
        square = dot(row, row)
        for later in rows:
            along = rounded(dot(later, row) / square)
            later[:] = [rounded(a - rounded(along * b)) for a, b in zip(later, row, strict=True)]
        expected.append([float(b * Fraction(np.sqrt(float(16 / square)))) for b in row])
    assert weight_rules.projection(stored)[0].tolist() == expected


@pytest.mark.parametrize("shape", [(1, 9), (4, 6), (7, 5), (10, 10)])
def test_lattice_takes_the_nearest_pixels_on_the_torus(shape):
    places = np.indices(shape).reshape(2, -1).T
    apart = np.abs(places[:, None] - places)
    square = (np.minimum(apart, shape - apart) ** 2).sum(axis=2)
    for degree in range(1, len(places)):
        inputs = graphs.lattice(shape, degree)
        found = np.sort(np.take_along_axis(square, inputs, 1), axis=1)
        assert (found == np.sort(square, axis=1)[:, 1 : degree + 1]).all()
        assert all(len(set(row)) == degree for row in inputs)


@pytest.mark.parametrize("degree", [2, 4, 6, 8, 16, 20])
def test_lattice_of_even_degree_is_symmetric(degree):
    matrix = dense(
        connect({"graph": "lattice", "degree": degree}, patterns(3, 100), (10, 10), 0, 0)
    )
    assert (matrix == matrix.T).all()


@pytest.mark.parametrize("degree", [1, 4, 5, 20, 35])
def test_drawn_inputs_differ_and_are_even(degree):
    counts = np.zeros((36, 36))
    for key in streams.words(np.array([KEY]), 300)[0]:
        inputs = graphs.random_inputs(36, degree, key)
        assert (np.diff(inputs, axis=1) > 0).all()
        counts[np.arange(36)[:, None], inputs] += 1
    assert not counts.diagonal().any()
    chance, others = degree / 35, counts[~np.eye(36, dtype=bool)]
    assert others.var() == pytest.approx(300 * chance * (1 - chance), rel=0.15)


@pytest.mark.parametrize(("degree", "rewire"), [(8, 0), (8, 0.03), (8, 0.5), (400, 0.2)])
def test_small_world_moves_that_share_of_the_links(degree, rewire):
    regular, inputs = (
        graphs.lattice((40, 40), degree),
        graphs.small_world((40, 40), degree, rewire, KEY),
    )
    assert (np.diff(inputs, axis=1) > 0).all()
    assert (inputs != np.arange(1600)[:, None]).all()
    away = np.mean([np.isin(a, b, invert=True) for a, b in zip(inputs, regular, strict=True)])
    returns = rewire * degree / (1599 - degree * (1 - rewire))
    assert away <= rewire
    assert away == pytest.approx(rewire * (1 - returns), rel=0.02)


def test_small_world_runs_from_the_lattice_to_the_random_graph():
    def matrix(**settings):
        return dense(connect({"degree": 8, **settings}, patterns(3, 100), (10, 10), 1, 2))

    assert (matrix(graph="small-world", rewire=0) == matrix(graph="lattice")).all()
    assert (matrix(graph="small-world", rewire=1) == matrix(graph="random")).all()


def sources(neurons):
    values = np.random.default_rng(0).normal(size=(neurons, neurons))
    thin = values * (np.abs(values) > 1.3) + np.eye(neurons)
    return [*weight_rules.WEIGHT_RULES, load_matrix(values, neurons), load_matrix(thin, neurons)]


@pytest.mark.parametrize("weights", sources(30), ids=range(5))
@pytest.mark.parametrize("self_coupling", [1, 0, -0.5])
def test_a_graph_keeps_weights_and_the_diagonal_without_rescaling(weights, self_coupling):
    stored, given = patterns(3, 30), {"weights": weights, "self_coupling": self_coupling}
    full = dense(connect({"weights": weights}, stored, (5, 6), 0, 0)).copy()
    full[np.diag_indices(30)] *= self_coupling
    np.testing.assert_allclose(dense(connect(given, stored, (5, 6), 0, 0)), full)
    ones = load_matrix(np.ones((30, 30)), 30)
    for graph in ("lattice", "random", "small-world"):
        for degree in (3, 29):
            given |= {"graph": graph, "degree": degree}
            mask = dense(
                connect({"weights": ones, "graph": graph, "degree": degree}, stored, (5, 6), 0, 0)
            )
            assert (mask.sum(axis=1) == degree + 1).all()
            found = dense(connect(given, stored, (5, 6), 0, 0))
            np.testing.assert_allclose(found, full * mask, atol=1e-14)


def test_the_form_follows_from_the_links():
    def form(**settings):
        return type(connect(settings, patterns(3, 100), (10, 10), 0, 0))

    assert form() is form(self_coupling=0) is LowRank
    assert form(graph="random", degree=5) is form(graph="tree") is Sparse
    assert form(graph="random", degree=90) is Dense
    assert form(weights=load_matrix(np.eye(100), 100)) is Sparse
    assert form(weights=load_matrix(sparse.csr_array(np.ones((100, 100))), 100)) is Dense


@pytest.mark.parametrize("graph", ["full", "lattice", "random", "small-world", "tree"])
@pytest.mark.parametrize("rewire", [0, 0.2])
def test_trials_and_seeds_differ_exactly_where_that_is_declared(graph, rewire):
    given = {"graph": graph, "rewire": rewire, "degree": 7}

    def matrix(settings, seed, trial):
        return dense(connect(settings, patterns(3, 100), (10, 10), seed, trial))

    first = matrix(given, 0, 0)
    assert (first == matrix(effective_settings(given), 0, 0)).all()
    assert (first != matrix(given, 0, 1)).any() == depends_on_trial(given)
    assert (first != matrix(given, 1, 0)).any() == depends_on_trial(given)


@pytest.mark.parametrize("weights", sources(30), ids=range(5))
def test_tree_spans_with_the_largest_weights(weights):
    stored = patterns(5, 30)
    full = dense(connect({"weights": weights}, stored, (5, 6), 0, 0))
    tree = dense(connect({"weights": weights, "graph": "tree"}, stored, (5, 6), 0, 0))
    np.testing.assert_allclose(tree[tree != 0], full[tree != 0])
    np.testing.assert_allclose(tree.diagonal(), full.diagonal())
    size, kept = (np.triu(np.maximum(abs(m), abs(m.T)), 1) for m in (full, tree))
    assert kept.sum() == pytest.approx(-minimum_spanning_tree(-size).sum())
    assert np.count_nonzero(kept) == 30 - connected_components(size)[0]


def test_tree_breaks_ties_without_favouring_a_neuron():
    trees = (connect({"graph": "tree"}, patterns(1, 12), (3, 4), 0, t) for t in range(200))
    degrees = np.mean([np.count_nonzero(dense(tree), axis=1) - 1 for tree in trees], axis=0)
    np.testing.assert_allclose(degrees, 22 / 12, atol=0.2)


@pytest.mark.parametrize("weights", sources(30), ids=range(5))
@pytest.mark.parametrize("self_coupling", [1, 0])
def test_fit_reaches_the_least_squares_error(weights, self_coupling):
    stored, given = patterns(5, 30), {"weights": weights, "self_coupling": self_coupling}
    full = connect(given, stored, (5, 6), 0, 0)
    tree = dense(connect(given | {"graph": "tree"}, stored, (5, 6), 0, 0))
    fitted = dense(connect(given | {"graph": "tree"}, stored, (5, 6), 0, 0, made_up_orbit))
    samples = np.vstack([stored[0], 1 - stored[0], made_up_orbit(full, 0, 1000)])
    for i, row in enumerate(fitted):
        kept = np.flatnonzero(row)
        best = np.linalg.lstsq(samples[:, kept], samples @ dense(full)[i])[0]
        np.testing.assert_allclose(row[kept], best, atol=1e-6)
    assert (fitted[tree != 0] != 0).all()
    assert np.count_nonzero(fitted) <= 2 * 29 + 30 * self_coupling


def test_fit_survives_neurons_that_no_sample_tells_apart():
    def frozen(full, transient, steps):
        return np.tile(stored[0, 0], (steps, 1))

    stored = patterns(2, 30)
    fitted = dense(connect({"graph": "tree"}, stored, (5, 6), 0, 0, frozen))
    assert np.abs(fitted).max() < 30


def test_weights_have_the_same_bits_on_every_machine():
    stored = patterns(6, 100)
    found = [bits(weight_rules.projection(stored))]
    for graph, degree in (("random", 5), ("small-world", 5), ("small-world", 50), ("tree", 1)):
        given = {"weights": "projection", "graph": graph, "degree": degree}
        found.append(bits(dense(connect(given, stored, (10, 10), 3, 4))))
    found.append(bits(dense(connect(given, stored, (10, 10), 3, 4, made_up_orbit))))
    assert " ".join(found) == (
        "1cf92a1889f5 839cb8cef2ff 8d7f2c2fcb47 5425df67db1c 6ab872e73439 71fc31de8109"
    )


@pytest.mark.parametrize("graph", ["lattice", "random", "small-world"])
def test_memory_grows_with_the_links(graph):
    stored = patterns(3, 256 * 256)
    tracemalloc.start()
    weights = connect({"graph": graph, "degree": 30}, stored, (256, 256), 0, 0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert weights.values.nnz == 31 * 256 * 256
    assert weights.values.indices.dtype == np.int32
    assert peak < 25 * weights.values.nnz


@pytest.mark.parametrize(
    ("settings", "shape", "message"),
    [
        ({"graph": "random", "degree": 100}, (10, 10), "degree: 100 is out of range.*99 others"),
        ({"graph": "lattice", "degree": 200}, (512, 512), "over the limit.*127 or less"),
        ({"graph": "lattice", "degree": 2.5}, (10, 10), "whole number"),
        ({"graph": "smallworld"}, (10, 10), "did you mean 'small-world'"),
        ({"graph": "small-world", "rewire": 10}, (10, 10), "write 0.15 for 15%"),
        ({"graph": "tree"}, (512, 512), "over the limit of 16,384"),
        ({"weights": "hebian"}, (10, 10), "did you mean 'hebbian'"),
    ],
)
def test_impossible_settings_are_refused(settings, shape, message):
    with pytest.raises(InputError, match=message):
        make_study(stored={"random": 1, "shape": shape}, **settings)
