"""Runs made ready for the lanes: their constants, and their classes of like neurons.

Neurons that agree in every constant, in their start, and in the cue and the stored patterns stay
alike throughout a run, so that one can stand for all.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from adnn.compiler import layout as at
from adnn.compiler.kernel import Kernel, compiled
from adnn.compiler.layout import Sizes
from adnn.compiler.machine import NATIVE_LANES
from adnn.compiler.rewrite import Form
from adnn.compiler.trace import Equations
from adnn.connections.forms import Dense, Sparse
from adnn.engine.inputs import Inputs
from adnn.engine.jit import bits, call, helper, kernel
from adnn.engine.runs import Runs

_MOST_NUMBERS = 2**19  # neurons times runs that are prepared at once
_RUN = np.dtype([(name, np.int64) for name in ("set", "target", "classes", "time", "lap")])


class Batch(NamedTuple):
    runs: np.ndarray  # (run,) records: `time` is that of `state`; `lap` its cycle's length, or 0
    # (run, variable and then x, class): the start, and then wherever the run was last left.
    state: np.ndarray
    has_output: bool  # whether x at the start is given, rather than the state's own
    constants: np.ndarray  # (run, number), with a row per neuron
    matrices: np.ndarray  # (matrix, set, neuron, pattern)
    stored: np.ndarray
    cue: np.ndarray
    label: np.ndarray  # (run, neuron): its class. Picked neurons come first, each alone.
    leader: np.ndarray  # (run, class): its first neuron
    members: np.ndarray  # (run, class)


class Prepared(NamedTuple):
    equations: Equations
    kernel: Kernel
    batch: Batch
    settings: np.ndarray
    held: tuple[np.ndarray, ...]  # The arrays whose addresses are in the settings.


def parts(runs: Runs) -> Iterator[tuple[slice, Runs]]:
    """Consecutive runs, few enough at a time for their states to fit in memory."""
    neurons = runs.stored.shape[2]
    variables = len(Inputs(runs.take(slice(1))).equations.step) if len(runs) > 8 else 1
    size = max(8, _MOST_NUMBERS // (neurons * -(-variables // 4)))
    size = -(-len(runs) // -(-len(runs) // size))
    for first in range(0, len(runs), size):
        yield slice(first, first + size), runs.take(slice(first, first + size))


def prepare(runs: Runs, exponents: int = 1, use_classes: bool = True) -> Prepared:
    inputs = Inputs(runs)
    equations, count, neurons = inputs.equations, len(runs), inputs.neurons
    variables = len(equations.step)
    # A matrix is read once for all lanes, so more of them pay.
    lanes = 8 if inputs.form in (Form.DENSE, Form.SPARSE) and count > 4 else NATIVE_LANES
    sizes = Sizes(neurons, inputs.patterns, inputs.form, lanes, min(exponents, variables))
    model = compiled(equations, sizes)
    numbers = model.layout.numbers

    state = np.zeros((count, variables + 1, neurons))
    state[:, : runs.start.shape[1]] = runs.start
    if runs.start_output is not None:
        state[:, -1] = runs.start_output
    matrices = np.empty((len(model.layout.matrices), len(runs.stored), neurons, inputs.patterns))
    for index, name in enumerate(model.layout.matrices):
        matrices[index] = inputs.matrix(name)
    label, leader, members = np.empty((3, count, neurons), np.int32)
    batch = Batch(
        runs=np.zeros(count, _RUN),
        state=state,
        has_output=runs.start_output is not None,
        constants=np.empty((count, numbers["flat_constants"] + numbers["row_constants"] * neurons)),
        matrices=matrices,
        stored=np.array(runs.stored, np.uint8, order="C"),
        cue=np.array(runs.cue, np.uint8, order="C"),
        label=label,
        leader=leader,
        members=members,
    )
    batch.runs["set"], batch.runs["target"] = runs.stored_index, runs.target

    held, picked = _matrix_arrays(runs), np.array(equations.recording.picked, np.int64)
    settings = np.append(np.zeros(at.FIRST_PICK, np.int64), picked)
    settings[at.VALUES : at.VALUES + len(held)] = [array.ctypes.data for array in held]
    tables = [*map(inputs.table, model.inputs), (batch.constants, np.arange(count))]
    addresses = np.stack([v.ctypes.data + v.strides[0] * r.astype(np.int64) for v, r in tables], 1)
    _work_out(model.code.address("prepare"), addresses, np.empty(model.scratch), settings)

    if use_classes and model.has_classes:
        table = np.empty(4 << neurons.bit_length(), np.int32)
        _find_classes(
            batch, numbers["flat_constants"], picked, np.empty((2, neurons), np.int64), table
        )
        settings[at.FIRST_PICK :] = range(len(picked))
    else:
        label[:], leader[:], members[:] = np.arange(neurons), np.arange(neurons), 1
        batch.runs["classes"] = neurons
    return Prepared(equations, model, batch, settings, held)


def _matrix_arrays(runs: Runs) -> tuple[np.ndarray, ...]:
    if isinstance(runs.weights, Dense):
        return (np.ascontiguousarray(runs.weights.values, np.float64),)
    if isinstance(runs.weights, Sparse):
        matrix = runs.weights.values
        indices = (np.ascontiguousarray(a, np.int32) for a in (matrix.indices, matrix.indptr))
        return (np.ascontiguousarray(matrix.data, np.float64), *indices)
    return ()


@kernel
def _work_out(
    prepare: int, addresses: np.ndarray, scratch: np.ndarray, settings: np.ndarray
) -> None:
    for run in range(len(addresses)):
        call(prepare, addresses[run], scratch, addresses, settings)


@helper
def _stir(key: int, value: float) -> int:
    """Mix a value into a 64-bit hash. Adding 0 makes -0 equal to 0."""
    word = bits(value + 0.0)
    mixed = (key ^ word ^ ((word >> 32) & 0xFFFFFFFF)) * 0x2545F4914F6CDD1D + 0x14057B7EF767814F
    return mixed ^ ((mixed >> 29) & 0x7FFFFFFFF)


@kernel
def _find_classes(
    batch: Batch, flat: int, picked: np.ndarray, keys: np.ndarray, table: np.ndarray
) -> None:
    """Group each run's neurons by a hash of all that could tell them apart."""
    neurons, last_set = batch.cue.shape[1], -1
    for run in range(len(batch.runs)):
        index = batch.runs[run].set
        if index != last_set:
            last_set = index
            for i in range(neurons):
                key = 0
                for pattern in range(batch.stored.shape[1]):
                    key = _stir(key + 0, float(batch.stored[index, pattern, i]))
                    for matrix in range(len(batch.matrices)):
                        key = _stir(key + 0, batch.matrices[matrix, index, i, pattern])
                keys[0, i] = key
        for i in range(neurons):
            keys[1, i] = _stir(keys[0, i], float(batch.cue[run, i]))
        for first in range(flat, batch.constants.shape[1], neurons):
            for i in range(neurons):
                keys[1, i] = _stir(keys[1, i], batch.constants[run, first + i])
        for row in range(batch.state.shape[1]):
            for i in range(neurons):
                keys[1, i] = _stir(keys[1, i], batch.state[run, row, i])

        for slot in range(len(table)):
            table[slot] = -1
        for i in range(neurons):
            batch.label[run, i] = -1
        classes = len(picked)
        for c in range(classes):
            batch.label[run, picked[c]], batch.leader[run, c], batch.members[run, c] = (
                c,
                picked[c],
                1,
            )
        for i in range(neurons):
            if batch.label[run, i] < 0:
                slot = keys[1, i] & (len(table) - 1)
                while table[slot] >= 0 and keys[1, batch.leader[run, table[slot]]] != keys[1, i]:
                    slot = (slot + 1) & (len(table) - 1)
                if table[slot] < 0:
                    table[slot], batch.leader[run, classes] = classes, i
                    batch.members[run, classes] = 0
                    classes += 1
                batch.label[run, i] = table[slot]
                batch.members[run, table[slot]] += 1
        batch.runs[run].classes = classes

        # The state goes from neurons to classes. Its bits wait in the keys, which have served.
        spare = keys[1].view(np.float64)
        for row in range(batch.state.shape[1]):
            for c in range(classes):
                spare[c] = batch.state[run, row, batch.leader[run, c]]
            for c in range(classes):
                batch.state[run, row, c] = spare[c]
