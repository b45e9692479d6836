"""What a model's graph refers to by name, as arrays for some runs."""

from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from adnn.base import streams
from adnn.base.errors import InputError
from adnn.compiler.tracing.equations import Equations
from adnn.compiler.tracing.faults import place_of
from adnn.compiler.tracing.flows import DT
from adnn.compiler.tracing.graph import SharedMatrix
from adnn.compiler.tracing.matrices import matrix_name, matrix_shapes
from adnn.compiler.tracing.plain_net import PlainNet, ramp
from adnn.compiler.tracing.rewrite import Form
from adnn.compiler.tracing.setup import run_setup, stacked, with_attributes
from adnn.compiler.tracing.trace import trace
from adnn.engine.runs import Cues, Runs
from adnn.inputs.connections.entries import entries
from adnn.inputs.connections.forms import Dense, LowRank, Several, Sparse, scaled_matrix


class GraphInputs:
    """Some runs' equations, and the value of each of their inputs."""

    def __init__(self, runs: Runs, equations: Equations | None = None) -> None:
        """The model is traced, unless its `equations` are given."""
        self.runs = runs
        self.cues = runs.cues or _no_cues(runs)
        _, self.patterns, self.neurons = self.cues.stored.shape
        self.units: np.ndarray | None = None  # (run, variable): as `in_units` sets them
        self._constants = _setups(runs)
        first = {name: values[0] for name, values in self._constants.items()}
        shapes = matrix_shapes(runs.weights)
        self.equations = equations or trace(
            runs.model, runs.reals, first, self.neurons, self.patterns, lambda: shapes
        )
        # `prepare` packs each of these objects once, however often it is called.
        arrays = self.equations.recording.arrays
        self._plain_matrices = {name: Dense(one) for name, one in arrays.items() if one.ndim == 2}

    def take(self, chosen: np.ndarray | slice) -> "GraphInputs":
        """Those of some runs, with no new tracing or setup."""
        part = copy(self)
        part.runs = self.runs.take(chosen)
        part.cues = self.cues.take(chosen)
        part._constants = {name: values[chosen] for name, values in self._constants.items()}
        part.units = None if self.units is None else self.units[chosen]
        return part

    def in_units(self, units: np.ndarray) -> "GraphInputs":
        """The same runs, with tangent vectors that count each variable in its unit."""
        scaled = copy(self)
        scaled.units = units
        return scaled

    def restarted(self, states: np.ndarray) -> "GraphInputs":
        """The same runs from other states (run, entry), with their clocks at 0."""
        moved = copy(self)
        moved.runs = self.runs.continued(states, 0)
        return moved

    def with_finer_step(self, parts: int) -> "GraphInputs":
        """The same runs of a flow, with each step cut into so many."""
        finer = copy(self)
        finer.runs = replace(self.runs.with_dt(self.runs.dt / parts), time=self.runs.time * parts)
        return finer

    @property
    def form(self) -> Form:
        weights = self.runs.weights
        if isinstance(weights, Dense | Several):
            return Form.DENSE
        if isinstance(weights, Sparse):
            return Form.SPARSE
        if weights is None or weights.self_coupling == 1:
            return Form.LOW_RANK
        return Form.LOW_RANK_AND_DIAGONAL

    def table(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """An input's values as rows, and the row that each run takes."""
        runs = self.runs
        own = np.arange(len(runs))  # Each run has a row of its own,
        same = np.zeros(len(runs), np.int64)  # or all take the only one.
        values: Any
        if name.startswith("self."):
            values, rows = {**runs.reals, **self._constants}[name.removeprefix("self.")], own
        elif self.units is not None and name.startswith("unit."):
            values, rows = self.units[:, int(name.removeprefix("unit."))], own
        elif name in ("cue", "resting"):
            values, rows = getattr(self.cues, name), own
        elif name == "weight_scale":
            values, rows = runs.weight_scale, own
        elif name == "noise_key":  # As floats between 1 and 2, which no copying can change.
            keys = streams.words(runs.noise_key, self.neurons)
            exponent_of_one = np.uint64(1023 << 52)
            values, rows = (keys >> np.uint64(12) | exponent_of_one).view(np.float64), own
        elif name == DT:
            values, rows = [runs.dt], same
        elif name == "ramp":
            values, rows = [ramp(self.neurons)], same
        elif name == "rank":
            values, rows = [self._low_rank.basis.shape[1]], same
        elif name in ("net.patterns", "net.basis"):
            values, rows = self.matrix(name.removeprefix("net.")), self.cues.stored_index
        elif name == "patterns":
            values, rows = 2.0 * self.cues.stored - 1, self.cues.stored_index
        elif name in ("diagonal", "weight_bound"):
            values = self._diagonal() if name == "diagonal" else self._weight_bound()
            rows = self.cues.stored_index if len(values) > 1 else same
        elif SharedMatrix(name).is_weights:
            values, rows = self._dense_weights(name)
        else:
            values, rows = [self.equations.recording.arrays[name]], same
        return np.ascontiguousarray(values, np.float64), rows

    def shared_matrix(self, name: str) -> Dense | Sparse | None:
        """The matrix of that name in the graph, or None for low-rank weights."""
        weights = self.runs.weights
        if name in self._plain_matrices:
            return self._plain_matrices[name]
        if isinstance(weights, Several):
            return {matrix_name(key): part for key, part in weights.parts.items()}[name]
        return weights if isinstance(weights, Dense | Sparse) else None

    def _dense_weights(self, name: str) -> tuple[Any, np.ndarray]:
        """As `table`. Low-rank weights are formed for each set of patterns that is in use."""
        if matrix := self.shared_matrix(name):
            values = matrix.values if isinstance(matrix, Dense) else matrix.values.toarray()
            return [values], np.zeros(len(self.runs), np.int64)
        sets, rows = np.unique(self.cues.stored_index, return_inverse=True)
        places = np.indices((self.neurons, self.neurons), sparse=True)
        each = (replace(self._low_rank, basis=self._low_rank.basis[[index]]) for index in sets)
        return [entries(weights, *places) for weights in each], rows

    def matrix(self, name: str) -> np.ndarray:
        """(set, neuron, pattern): the patterns as +-1, or the basis of low-rank weights."""
        rows = 2.0 * self.cues.stored - 1 if name == "patterns" else self._low_rank.basis
        columns = np.zeros((len(rows), self.neurons, self.patterns))
        columns[..., : rows.shape[1]] = rows.swapaxes(1, 2)
        return columns

    @cached_property
    def _low_rank(self) -> LowRank:
        """A model that reads no weights may come without any."""
        weights = self.runs.weights
        return weights if isinstance(weights, LowRank) else LowRank(2.0 * self.cues.stored - 1)

    def _basis_rows(self) -> Iterator[np.ndarray]:
        """One by one, so that sums over them are in a fixed order, and equal for like neurons."""
        return iter(self._low_rank.basis.swapaxes(0, 1))

    def _diagonal(self) -> Any:
        """(set, neuron): what `self_coupling` adds to the diagonal of the basis's outer product."""
        return (self._low_rank.self_coupling - 1) * sum(row * row for row in self._basis_rows())

    def _weight_bound(self) -> Any:
        """(1 or set, neuron): at least the sum of the absolute weights into each neuron."""
        weights = self.runs.weights
        if isinstance(weights, Dense):
            return [[np.abs(row).sum() for row in weights.values]]
        if isinstance(weights, Sparse):
            values, ends = weights.values.data, weights.values.indptr
            largest = max(values.max(initial=0), -values.min(initial=0))
            return [np.diff(ends) * largest]
        sizes = (np.abs(row) for row in self._basis_rows())
        total = sum(size * size.sum(axis=1, keepdims=True) for size in sizes)
        return total * max(1, abs(self._low_rank.self_coupling)) / self._low_rank.basis.shape[1]


def _no_cues(runs: Runs) -> Cues:
    """One set of no patterns, and every run at rest."""
    return Cues(
        stored=np.zeros((1, 0, runs.neurons), np.uint8),
        stored_index=np.zeros(len(runs), np.int64),
        cue=np.zeros((len(runs), runs.neurons), np.uint8),
        resting=np.ones(len(runs), bool),
        target=np.full(len(runs), -1, np.int64),
    )


def _setups(runs: Runs) -> dict[str, np.ndarray]:
    """The constants that the model's `setup` gives, with the run as their first dimension."""
    if getattr(runs.model, "setup", None) is None:
        return {}
    found = [run_setup(*_plain(runs, run)) for run in range(len(runs))]
    model, net = _plain(runs, 0)
    # A constant's shape may depend on whether there is a cue, so `stacked` must see both cases.
    both_cases = runs.cues and runs.cues.resting.any() and not runs.cues.resting.all()
    return stacked(model, found, None if both_cases else net.opposite())


def _plain(runs: Runs, run: int) -> tuple[Any, PlainNet]:
    """One run's model and network, on plain numbers."""
    model = with_attributes(runs.model, {name: v[run] for name, v in runs.reals.items()})
    cues, shown = runs.cues, {}
    index = cues.stored_index[run] if cues else 0
    if cues:
        shown = {"stored": cues.stored[index], "cue": cues.cue[run], "resting": cues.resting[run]}

    def weights() -> Any:
        given: Any = runs.weights
        if given is None and cues is not None:
            given = LowRank(2.0 * cues.stored - 1)
        return scaled_matrix(given, runs.weight_scale[run], index)

    def rng() -> "np.random.Generator":
        if not runs.setup_draws:
            raise InputError(
                f"{place_of(model.setup)}: setup reads net.rng for some parameters or cues only, "
                "so its trials were taken to be alike; read net.rng in every call"
            )
        return streams.generator(runs.seed, "setup", runs.trial[run])

    has_weights = runs.weights or cues
    return model, PlainNet(runs.neurons, weights=weights if has_weights else None, rng=rng, **shown)
