"""Runs made ready for the lanes: their constants, and their classes of like neurons.

Neurons that agree in every constant, in their start, and in the cue and the stored patterns stay
alike throughout a run, so that one can stand for all.
"""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from adnn.compiler.llvm import memory_map as at
from adnn.compiler.llvm.kernel import Kernel, compiled
from adnn.compiler.llvm.memory_map import Sizes
from adnn.compiler.llvm.products import in_panels
from adnn.compiler.tracing.equations import Equations
from adnn.engine.graph_inputs import GraphInputs
from adnn.engine.jit import bits, call, helper, kernel
from adnn.engine.runs import Runs
from adnn.inputs.connections.forms import Dense, Sparse

FEWEST_LANES = 4
_MOST_NUMBERS = 2**19  # neurons times runs that are prepared at once
_PANELS: WeakKeyDictionary[Dense, np.ndarray] = WeakKeyDictionary()
_COUNTS = ("set", "target", "classes", "first", "time", "lap")
_RUN = np.dtype([*((name, np.int64) for name in _COUNTS), ("signature", np.float64)])


class Packed(NamedTuple):
    runs: np.ndarray  # (run,) records: `time` is that of its state; `lap` its cycle's length, or 0
    # Each run's numbers, from its `first` on, in the order of a kernel's memory but with rows as
    # long as it has classes: constants, then the state and any x as it was last left, then members.
    pool: np.ndarray
    start_time: int  # net.time at the start; the runs' own clocks start at 0
    gives_output: bool  # whether x at the start is given, rather than the state's own
    matrices: np.ndarray  # (matrix, set, neuron, pattern)
    stored: np.ndarray
    cue: np.ndarray
    label: np.ndarray  # (run, neuron): its class. Picked neurons come first, each alone.
    leader: np.ndarray  # (run, class): its first neuron


class Prepared(NamedTuple):
    equations: Equations
    observed: tuple[str, ...]
    kernel: Kernel  # for the fewest lanes
    packed: Packed
    settings: np.ndarray
    held: tuple[np.ndarray, ...]  # The arrays whose addresses are in the settings.
    kept: list[Kernel]  # Those of its workspaces, which hold only their addresses.


class _Scratch(NamedTuple):
    spare: (
        np.ndarray
    )  # for the kernel's `prepare`, which writes one run's constants to the next two
    flat: np.ndarray
    rows: np.ndarray
    keys: np.ndarray  # (2, neuron): hashes of the stored set, and of all that the run has
    table: np.ndarray  # classes by their hash


def parts(runs: Runs) -> Iterator[tuple[slice, GraphInputs]]:
    """Consecutive runs, few enough at a time for their states to fit in memory."""
    for outer in _even_slices(len(runs), _MOST_NUMBERS // runs.neurons):
        inputs = GraphInputs(runs.take(outer))
        rows = -(-len(inputs.equations.step) // 4)  # Delays make the state longer.
        for inner in _even_slices(len(inputs.runs), _MOST_NUMBERS // (runs.neurons * rows)):
            yield slice(outer.start + inner.start, outer.start + inner.stop), inputs.take(inner)


def _even_slices(count: int, most: int) -> list[slice]:
    size = math.ceil(count / math.ceil(count / max(8, most)))
    return [slice(first, min(count, first + size)) for first in range(0, count, size)]


def prepare(
    inputs: GraphInputs,
    exponents: int = 1,
    use_classes: bool = True,
    observes: Callable[[str], bool] = lambda name: False,
) -> Prepared:
    """`observes` says which of the model's observables the kernel is to compute."""
    runs = inputs.runs
    equations, count, neurons = inputs.equations, len(runs), inputs.neurons
    variables, observed = len(equations.step), tuple(filter(observes, equations.observables))
    sizes = Sizes(
        neurons, inputs.patterns, inputs.form, FEWEST_LANES, min(exponents, variables), observed
    )
    model = compiled(equations, sizes)
    numbers, cues = model.layout.numbers, inputs.cues
    outputs = int(numbers["outputs"])

    matrices = np.empty((len(model.layout.matrices), len(cues.stored), neurons, inputs.patterns))
    for index, name in enumerate(model.layout.matrices):
        matrices[index] = inputs.matrix(name)
    flat, rows = numbers["flat_constants"], numbers["row_constants"]
    packed = Packed(
        runs=np.zeros(count, _RUN),
        pool=np.empty(count * (flat + (rows + variables + outputs + 1) * neurons)),
        start_time=int(runs.time),
        gives_output=outputs > 0 and runs.start_output is not None,
        matrices=matrices,
        stored=np.array(cues.stored, np.uint8, order="C"),
        cue=np.array(cues.cue, np.uint8, order="C"),
        label=np.empty((count, neurons), np.int32),
        leader=np.empty((count, neurons), np.int32),
    )
    packed.runs["set"], packed.runs["target"] = cues.stored_index, cues.target
    given_output = np.zeros((1, neurons)) if runs.start_output is None else runs.start_output
    start = np.zeros((max(len(runs.start), len(given_output)), variables + outputs, neurons))
    start[:, : runs.start.shape[1]], start[:, variables:] = runs.start, given_output[:, None]

    held, picked = _matrix_arrays(runs), np.array(equations.recording.picked, np.int64)
    settings = np.append(np.zeros(at.FIRST_PICK, np.int64), picked)
    settings[at.VALUES : at.VALUES + len(held)] = [array.ctypes.data for array in held]
    settings[at.TABLES] = equations.table_addresses.ctypes.data
    constants = np.empty((1, flat + rows * neurons))
    tables = [*map(inputs.table, model.inputs), (constants, np.zeros(count, np.int64))]
    addresses = np.stack([v.ctypes.data + v.strides[0] * r.astype(np.int64) for v, r in tables], 1)
    use_classes &= model.has_classes
    scratch = _Scratch(
        np.empty(model.scratch),
        constants[0, :flat],
        constants[0, flat:].reshape(rows, neurons),
        np.empty((2, neurons), np.int64),
        np.empty(2 << neurons.bit_length(), np.int32),
    )
    _fill(packed, model.code.address("prepare"), addresses, settings, start, use_classes, scratch)
    if use_classes:
        settings[at.FIRST_PICK :] = range(len(picked))
    return Prepared(equations, observed, model, packed, settings, held, [])


def _matrix_arrays(runs: Runs) -> tuple[np.ndarray, ...]:
    if isinstance(runs.weights, Dense):
        if runs.weights not in _PANELS:
            _PANELS[runs.weights] = in_panels(runs.weights.values)
        return (_PANELS[runs.weights],)
    if isinstance(runs.weights, Sparse):
        matrix = runs.weights.values
        indices = (np.ascontiguousarray(a, np.int32) for a in (matrix.indices, matrix.indptr))
        return (np.ascontiguousarray(matrix.data, np.float64), *indices)
    return ()


@kernel
def _fill(
    packed: Packed,
    prepare: int,
    addresses: np.ndarray,
    settings: np.ndarray,
    starts: np.ndarray,
    use_classes: bool,
    scratch: _Scratch,
) -> None:
    pool, used = packed.pool, 0
    for run in range(len(packed.runs)):
        call(prepare, addresses[run], scratch.spare, addresses, settings)
        start, label, leader = starts[run % len(starts)], packed.label[run], packed.leader[run]
        classes = len(label)
        if use_classes:
            _hash_neurons(packed, run, start, scratch)
            classes = _group(
                scratch.keys[1], settings[at.FIRST_PICK :], scratch.table, label, leader
            )
        else:
            for neuron in range(classes):
                label[neuron] = leader[neuron] = neuron
        packed.runs[run].classes, packed.runs[run].first = classes, used

        for value in scratch.flat:
            pool[used], used = value, used + 1
        for row in range(len(scratch.rows) + len(start)):
            values = (
                scratch.rows[row] if row < len(scratch.rows) else start[row - len(scratch.rows)]
            )
            for c in range(classes):
                pool[used + c] = values[leader[c]]
            used += classes
        for c in range(classes):
            pool[used + c] = 0
        for c in label:
            pool[used + c] += 1
        used += classes


@helper
def _stir(key: int, value: float) -> int:
    """Mix a value into a 64-bit hash. Adding 0 makes -0 equal to 0."""
    word = bits(value + 0.0)
    mixed = (key ^ word ^ ((word >> 32) & 0xFFFFFFFF)) * 0x2545F4914F6CDD1D + 0x14057B7EF767814F
    return mixed ^ ((mixed >> 29) & 0x7FFFFFFFF)


@helper
def _hash_neurons(packed: Packed, run: int, start: np.ndarray, scratch: _Scratch) -> None:
    """Hash all that could tell two neurons of a run apart."""
    index, of_set, keys = packed.runs[run].set, scratch.keys[0], scratch.keys[1]
    if run == 0 or index != packed.runs[run - 1].set:
        for i in range(len(keys)):
            of_set[i] = 0
        for pattern in range(packed.stored.shape[1]):
            for i in range(len(keys)):
                of_set[i] = _stir(of_set[i], float(packed.stored[index, pattern, i]))
            for matrix in range(len(packed.matrices)):
                for i in range(len(keys)):
                    of_set[i] = _stir(of_set[i], packed.matrices[matrix, index, i, pattern])
    for i in range(len(keys)):
        keys[i] = _stir(of_set[i], float(packed.cue[run, i]))
    for row in range(len(scratch.rows) + len(start)):
        values = scratch.rows[row] if row < len(scratch.rows) else start[row - len(scratch.rows)]
        for i in range(len(keys)):
            keys[i] = _stir(keys[i], values[i])


@helper
def _group(
    keys: np.ndarray, picked: np.ndarray, table: np.ndarray, label: np.ndarray, leader: np.ndarray
) -> int:
    """Give neurons of equal keys one class, and return the number of classes."""
    for slot in range(len(table)):
        table[slot] = -1
    for neuron in range(len(keys)):
        label[neuron] = -1
    classes = len(picked)
    for c in range(classes):
        label[picked[c]], leader[c] = c, picked[c]
    for neuron in range(len(keys)):
        if label[neuron] < 0:
            slot = keys[neuron] & (len(table) - 1)
            while table[slot] >= 0 and keys[leader[table[slot]]] != keys[neuron]:
                slot = (slot + 1) & (len(table) - 1)
            if table[slot] < 0:
                table[slot], leader[classes] = classes, neuron
                classes += 1
            label[neuron] = table[slot]
    return classes
