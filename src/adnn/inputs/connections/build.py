"""From a run's connection settings to the weights that the engine takes."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from adnn.base import streams
from adnn.base.axes import Axis, in_effect
from adnn.base.errors import InputError
from adnn.inputs.connections import graphs, storage, undirected
from adnn.inputs.connections.entries import entries
from adnn.inputs.connections.fit import Orbit, fit_links
from adnn.inputs.connections.forms import Dense, LowRank, OneMatrix, Sparse
from adnn.inputs.connections.matrices import Matrix, is_rule
from adnn.inputs.connections.tree import spanning_tree
from adnn.inputs.connections.weight_rules import WEIGHT_RULES

# By the names in AXES. `weights` is a rule's name, a Matrix, CONNECT or ONES.
Settings = Mapping[str, Any]


GRAPHS = ("full", "random", "small-world", "lattice", "tree")
WITH_DEGREE = ("random", "small-world", "lattice")
CONNECT = "connect"  # The value of `weights` for a matrix that the model's own method returns.
ONES = "ones"  # That for a graph alone: each link has the weight 1, and there is no diagonal.
_axis = partial(Axis, role="connection")
AXES = {
    "weights": _axis("hebbian", "weights", "weights", kind="choice", choices=tuple(WEIGHT_RULES)),
    "self_coupling": _axis(1.0, "factor on the weights' diagonal", "self-coupling"),
    "graph": _axis("full", "links that are kept", "graph", kind="choice", choices=GRAPHS),
    "degree": _axis(
        20, "inputs per neuron", "degree", ge=1, kind="whole", acts_under={"graph": WITH_DEGREE}
    ),
    "rewire": _axis(
        0.1,
        "share of the links rewired",
        "rewire",
        ge=0,
        le=1,
        acts_under={"graph": ["small-world"]},
    ),
    "weight_scale": _axis(1.0, "factor on the weights", "weight scale"),
}


def effective_settings(settings: Settings) -> dict[str, Any]:
    """Every setting, with those that the graph ignores at their defaults.

    Runs whose effective settings are equal have the same weights.
    """
    return in_effect(AXES, {name: settings.get(name, axis.default) for name, axis in AXES.items()})


def depends_on_trial(settings: Settings, fitted: bool = False) -> bool:
    """Whether each trial draws its own graph, or its own orbit to fit the weights to."""
    settings = effective_settings(settings)
    graph = settings["graph"]
    if graph == "full":
        return False
    regular = graph == "lattice" or (graph == "small-world" and not settings["rewire"])
    return fitted or not regular


def is_shared_matrix(settings: Settings) -> bool:
    """Whether the weights are one dense or sparse matrix, and so serve only one stored set."""
    settings = effective_settings(settings)
    return settings["graph"] != "full" or not is_rule(settings["weights"])


def links(settings: Settings, neurons: int, patterns: int) -> int:
    """The multiply-adds of one product with the weights, at most."""
    settings = effective_settings(settings)
    if settings["graph"] == "tree":
        count = 3 * neurons - 2  # N - 1 edges, each both ways, and the diagonal
    elif settings["graph"] != "full":
        count = neurons * (int(settings["degree"]) + 1)
    elif isinstance(settings["weights"], Matrix):
        count = settings["weights"].links
    elif settings["weights"] in (CONNECT, ONES):
        count = min(neurons**2, storage.LINKS)
    else:
        return 2 * patterns * neurons  # A rule's B'B takes one product with B and one with B'.
    return neurons**2 if storage.is_dense(count, neurons**2) else count


def check(settings: Settings, shape: tuple[int, int], fitted: bool = False) -> None:
    """Refuse settings that a network of this shape cannot have."""
    settings = effective_settings(settings)
    neurons = shape[0] * shape[1]
    graph = settings["graph"]
    degree = settings["degree"]
    if graph in WITH_DEGREE:
        if degree >= neurons:
            raise InputError(
                f"degree: {degree:g} is out of range; each neuron has {neurons - 1} others, so "
                "give a whole number from 1 to that"
            )
        if (count := neurons * (int(degree) + 1)) > storage.LINKS:
            raise InputError(
                f"degree: {count:,} links are over the limit of {storage.LINKS:,}; "
                f"use {storage.LINKS // neurons - 1} or less"
            )
    if graph == "full" and settings["weights"] == ONES and neurons > storage.DENSE_NEURONS:
        raise InputError(
            f"graph: {neurons:,} neurons are over the limit of {storage.DENSE_NEURONS:,} for a "
            "full graph; write v.sum() - v in place of net.weights @ v"
        )
    is_tree_or_fitted = graph == "tree" or (fitted and graph != "full")
    if is_tree_or_fitted and neurons > storage.TREE_NEURONS:
        raise InputError(
            f"graph: {neurons:,} neurons are over the limit of {storage.TREE_NEURONS:,} for a tree "
            "and for fitted weights; use fewer neurons"
        )


def connect(
    settings: Settings,
    stored: np.ndarray | None,
    shape: tuple[int, int],
    seed: int,
    trial: int,
    orbit: Orbit | None = None,
    symmetric: bool = False,
) -> OneMatrix:
    """The weights before `weight_scale`. A rule needs `stored`, as (set, pattern, neuron).

    Here `weights` may also be a Dense or Sparse matrix. A graph keeps some of the weights, and the
    diagonal, and rescales none. With an `orbit` the kept ones are then fitted to the full network.
    A graph needs `stored` to hold one set. A `symmetric` one has each of its links both ways.
    """
    settings = effective_settings(settings)
    source = settings["weights"]
    self_coupling = float(settings["self_coupling"])
    neurons = shape[0] * shape[1]
    full: OneMatrix
    if is_rule(source):
        assert stored is not None
        full = LowRank(WEIGHT_RULES[source](stored), self_coupling)
    elif source == ONES:
        if settings["graph"] == "full":
            check(settings, shape)
            return storage.as_weights(1 - np.eye(neurons), neurons)
        full, self_coupling = LowRank(np.ones((1, 1, neurons))), 0
    else:
        own = source.weights if isinstance(source, Matrix) else source
        full = _with_scaled_diagonal(own, self_coupling)
    if settings["graph"] == "full":
        return full
    key = streams.branch(streams.stream(seed, "graph"), np.array([trial]))[0]
    diagonal = self_coupling != 0
    if settings["graph"] == "tree":
        kept = _on_edges(full, spanning_tree(full, neurons, key), neurons, diagonal)
    elif symmetric:
        kept = _on_edges(full, _edges(settings, shape, key), neurons, diagonal)
    else:
        kept = _on_inputs(full, _inputs(settings, shape, key), diagonal)
    if orbit is not None:
        assert stored is not None
        kept.data = fit_links(kept, full, stored[0], orbit)
    return storage.best_form(kept)


def _with_scaled_diagonal(weights: Dense | Sparse, factor: float) -> Dense | Sparse:
    if factor == 1:
        return weights
    values: Any = weights.values.copy()
    if isinstance(weights, Dense):
        values[np.diag_indices_from(values)] *= factor
        return Dense(values)
    rows = np.repeat(np.arange(values.shape[0], dtype=np.int32), np.diff(values.indptr))
    values.data[rows == values.indices] *= factor
    values.eliminate_zeros()
    return Sparse(values)


def _inputs(settings: Settings, shape: tuple[int, int], key: np.uint64) -> np.ndarray:
    degree = int(settings["degree"])
    if settings["graph"] == "lattice":
        return graphs.lattice(shape, degree)
    if settings["graph"] == "random":
        return graphs.random_inputs(shape[0] * shape[1], degree, key)
    return graphs.small_world(shape, degree, settings["rewire"], key)


def _edges(settings: Settings, shape: tuple[int, int], key: np.uint64) -> np.ndarray:
    degree = int(settings["degree"])
    if settings["graph"] == "random":
        return undirected.random_edges(shape[0] * shape[1], degree, key)
    rewire = settings["rewire"] if settings["graph"] == "small-world" else 0
    return undirected.small_world(shape, degree, rewire, key)


def _on_inputs(full: OneMatrix, inputs: np.ndarray, diagonal: bool) -> Any:
    """A CSR matrix with the weights from each neuron's `inputs`, and perhaps the diagonal."""
    neurons, degree = inputs.shape
    width = degree + 1 if diagonal else degree
    columns = np.empty((neurons, width), np.int32)
    values = np.empty((neurons, width))
    for block in graphs.row_blocks(neurons, width):
        own = np.arange(block.start, block.stop)[:, None]
        sources = np.hstack([inputs[block], own]) if diagonal else inputs[block]
        sources = np.sort(sources, axis=1)
        columns[block] = sources
        values[block] = entries(full, own, sources)
    starts = width * np.arange(neurons + 1)
    return storage.compressed(values.ravel(), columns.ravel(), starts)


def _on_edges(full: OneMatrix, edges: np.ndarray, neurons: int, diagonal: bool) -> Any:
    """A CSR matrix with the weights both ways along these edges, and perhaps the diagonal."""
    pairs = [edges, edges[:, ::-1]]
    if diagonal:
        pairs.append(np.arange(neurons).repeat(2).reshape(-1, 2))  # (0, 0), (1, 1), ...
    rows, columns = np.divmod(np.sort(np.concatenate(pairs) @ [neurons, 1]), neurons)
    starts = np.searchsorted(rows, np.arange(neurons + 1))
    return storage.compressed(entries(full, rows, columns), columns, starts)
