"""Runs made ready for the lanes: their constants, and their classes of like neurons.

Neurons that agree in every constant, in their start, and in the cue and the stored patterns stay
alike throughout a run, so that one can stand for all. They are found by a 64-bit hash of all those
values, which is the neuron's *key*.

The classes fix the order of the sums, and so the last digits of an orbit. The observables therefore
have no say in them. Where they tell a class's members apart, `onlookers.py` computes them.
"""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from adnn.compiler.llvm import memory_map as at
from adnn.compiler.llvm.kernel import Kernel, compiled
from adnn.compiler.llvm.memory_map import MemoryMap, Sizes
from adnn.compiler.llvm.products import in_panels
from adnn.compiler.tracing.equations import Equations
from adnn.compiler.tracing.rewrite import cyclic_shifts
from adnn.engine.graph_inputs import GraphInputs
from adnn.engine.jit import bits, call, helper, kernel
from adnn.engine.runs import Runs
from adnn.inputs.connections.forms import Dense, Sparse

FEWEST_LANES = 4
_MOST_NUMBERS = 2**19  # neurons times runs that are prepared at once
# What `_as_arrays` has given for each matrix, and for its transpose.
_ARRAYS: WeakKeyDictionary[Dense | Sparse, dict[bool, tuple[np.ndarray, ...]]] = WeakKeyDictionary()

_PACKED_RUN = np.dtype(
    [
        ("stored_set", np.int64),  # the index of its set of stored patterns
        ("target", np.int64),  # the stored pattern that its cue stands for, or -1
        ("classes", np.int64),
        ("pool_at", np.int64),  # where its numbers begin in the pool
        ("hides_observables", np.int64),  # 1 if they cannot be computed from its classes, else 0
        # These describe the state in the pool, which is the one in which the run last left a lane.
        ("time", np.int64),
        ("lap", np.int64),  # the steps of a lap, if the run is known to be on a cycle; else 0
        ("state_sum", np.float64),
    ]
)


class Packed(NamedTuple):
    """All that compiled code needs in order to load any of these runs into a lane."""

    runs: np.ndarray  # (run,) of _PACKED_RUN
    # Each run's numbers, in the order of a kernel's memory but with rows as long as it has classes:
    # its constants, then its state and any x, then the members of its classes. It has no gaps.
    pool: np.ndarray
    start_time: int  # net.time at the start; the runs' own clocks start at 0
    gives_output: bool  # whether x at the start is given, rather than the state's own
    matrices: np.ndarray  # (matrix, set, neuron, pattern)
    stored: np.ndarray  # (set, pattern, neuron)
    cue: np.ndarray  # (run, neuron)
    label: np.ndarray  # (run, neuron): its class
    leader: np.ndarray  # (run, class): its first neuron


class Prepared(NamedTuple):
    """Packed runs, with what Python needs in order to make a workspace for them."""

    equations: Equations
    observed: tuple[str, ...]  # the observables that the kernel computes
    kernel: Kernel  # for the fewest lanes
    packed: Packed
    settings: np.ndarray
    # Compiled code holds only the addresses of the following, so they are kept alive here.
    matrix_arrays: list[tuple[np.ndarray, ...]]  # each of `equations.matrices`, by `_as_arrays`
    table_addresses: np.ndarray  # of the series, which the equations hold
    kernels_in_use: list[Kernel]  # those of its workspaces

    @property
    def shared_entries(self) -> int:
        """Of all the dense and sparse matrices that its runs share."""
        return sum(arrays[0].size for arrays in self.matrix_arrays if arrays)

    def entries(self, classes: int) -> int:
        """Of the state of a run with that many classes."""
        after_state = self.kernel.layout.variable_places[self.kernel.layout.variables]
        return int(after_state["rows_before"] * classes + after_state["others_before"])

    def take(self, chosen: np.ndarray) -> "Prepared":
        """The runs with these indices. They share the pool, so their steps move the states here."""
        packed = self.packed
        names = "runs", "cue", "label", "leader"
        own = {name: getattr(packed, name).take(chosen, axis=0) for name in names}
        return self._replace(packed=packed._replace(**own))

    def copy(self) -> "Prepared":
        """The same runs with a pool of their own."""
        packed = self.packed
        runs = packed.runs.copy()
        lengths = _numbers_in_pool(self.kernel.layout, runs["classes"])
        runs["pool_at"] = np.cumsum(lengths) - lengths
        moved_by = np.repeat(packed.runs["pool_at"] - runs["pool_at"], lengths)
        pool = packed.pool[np.arange(lengths.sum()) + moved_by]
        return self._replace(packed=packed._replace(runs=runs, pool=pool))


class _Grouping(NamedTuple):
    """How neurons are put into classes."""

    wanted: bool  # If not, each neuron is a class, in their own order.
    rows: int  # how many of the rows of constants tell neurons apart; only observables read others
    apart: np.ndarray  # the neurons that get a class of their own
    # The neurons that the observables need in certain classes, and those classes.
    observed: np.ndarray
    observed_classes: np.ndarray


class _Scratch(NamedTuple):
    """What `_pack_runs` needs for one run at a time."""

    for_prepare: np.ndarray  # The kernel's `prepare` works here, and writes the next two.
    flat_constants: np.ndarray
    row_constants: np.ndarray  # (row, neuron)
    set_keys: np.ndarray  # (neuron,): a hash of what the stored set alone gives each neuron
    keys: np.ndarray  # (neuron,)
    table: np.ndarray  # a hash table from keys to classes, whose length is a power of two


def parts(runs: Runs, traced: Equations | None = None) -> Iterator[tuple[slice, GraphInputs]]:
    """Consecutive runs, few enough at a time for their states to fit in memory."""
    for outer in _even_slices(len(runs), _MOST_NUMBERS // runs.neurons):
        inputs = GraphInputs(runs.take(outer), traced)
        # Only tracing tells how long delays have made the state. Four variables count as one.
        equations = inputs.equations
        numbers = runs.neurons * math.ceil(len(equations.step) / 4) + equations.array_entries // 4
        for inner in _even_slices(len(inputs.runs), _MOST_NUMBERS // numbers):
            yield slice(outer.start + inner.start, outer.start + inner.stop), inputs.take(inner)


def _even_slices(count: int, most: int) -> list[slice]:
    """Cut range(count) into like slices of up to `most`, or up to 8 if that is more."""
    slices = math.ceil(count / max(8, most))
    size = math.ceil(count / slices)
    return [slice(first, min(count, first + size)) for first in range(0, count, size)]


def prepare(
    inputs: GraphInputs,
    exponents: int = 1,
    use_classes: bool = True,
    observes: Callable[[str], bool] = lambda name: False,
) -> Prepared:
    """Compile the model, and pack the runs at their start.

    `observes` says which of the model's observables the kernel is to compute.
    """
    equations = inputs.equations
    observed = tuple(filter(observes, equations.observables))
    matrix_arrays = [
        _as_arrays(inputs.shared_matrix(m.name), m.transposed) for m in equations.matrices
    ]
    is_sparse = [len(arrays) > 1 for arrays in matrix_arrays]
    sizes = Sizes(
        neurons=inputs.neurons,
        patterns=inputs.patterns,
        form=inputs.form,
        lanes=FEWEST_LANES,
        exponents=min(exponents, len(equations.step)),
        observed=observed,
        one_vector=exponents <= 1,
        in_units=inputs.units is not None,
        matrices=tuple(zip(equations.matrices, is_sparse, strict=True)),
        shifts=cyclic_shifts(equations.recording.arrays),
    )
    model = compiled(equations, sizes)
    grouping = _grouping(inputs, model, use_classes)

    picked = np.array(equations.recording.picked, np.int64)
    settings = np.append(np.zeros(sizes.first_pick, np.int64), picked)
    for index, arrays in enumerate(matrix_arrays):
        for entry, array in zip((at.VALUES, at.COLUMNS, at.ROW_ENDS), arrays, strict=False):
            settings[at.FIRST_MATRIX + at.PER_MATRIX * index + entry] = array.ctypes.data
    tables = np.array([table.ctypes.data for table in equations.recording.tables], np.int64)
    settings[at.TABLES] = tables.ctypes.data

    packed = _pack(inputs, model, settings, grouping)
    if grouping.wanted:
        settings[sizes.first_pick :] = _classes_if_unlike(picked, grouping.apart)
    return Prepared(equations, observed, model, packed, settings, matrix_arrays, tables, [])


def _grouping(inputs: GraphInputs, model: Kernel, use_classes: bool) -> _Grouping:
    equations, layout = inputs.equations, model.layout
    wanted = use_classes and model.has_classes
    picked = np.array(equations.recording.picked, np.int64)
    if inputs.runs.observers_split_classes:
        wanted = wanted and not model.observes_by_position
        return _Grouping(wanted, layout.row_constants, picked, picked[:0], picked[:0])
    apart = picked[equations.picked_by_step]
    if model.observes_by_position:
        observed = classes = np.arange(inputs.neurons)
    else:
        observed, classes = picked, _classes_if_unlike(picked, apart)
    return _Grouping(wanted, layout.row_constants - layout.observers_rows, apart, observed, classes)


def _classes_if_unlike(neurons: np.ndarray, apart: np.ndarray) -> np.ndarray:
    """The classes of these neurons if no two are alike: those `apart` first, then the others."""
    is_apart = neurons[:, None] == apart
    among_others = len(apart) + neurons - (apart < neurons[:, None]).sum(axis=1)
    return np.where(is_apart.any(axis=1), is_apart @ np.arange(len(apart)), among_others)


def _as_arrays(matrix: Dense | Sparse | None, transposed: bool) -> tuple[np.ndarray, ...]:
    """Its panels, or its values, columns and rows' ends. Low-rank weights need none."""
    if matrix is None:
        return ()
    known = _ARRAYS.setdefault(matrix, {})
    if transposed not in known:
        values: Any = matrix.values.T if transposed else matrix.values
        if isinstance(matrix, Dense):
            arrays: tuple[np.ndarray, ...] = (in_panels(values),)
        else:
            values = values.tocsr()
            indices = (np.ascontiguousarray(a, np.int32) for a in (values.indices, values.indptr))
            arrays = (np.ascontiguousarray(values.data, np.float64), *indices)
        known.setdefault(transposed, arrays)
    return known[transposed]


def _pack(inputs: GraphInputs, model: Kernel, settings: np.ndarray, grouping: _Grouping) -> Packed:
    layout, neurons = model.layout, inputs.neurons
    packed = _empty_packed(inputs, layout)
    constants = np.empty(layout.flat_constants + layout.row_constants * neurons)
    scratch = _Scratch(
        for_prepare=np.empty(model.scratch),
        flat_constants=constants[: layout.flat_constants],
        row_constants=constants[layout.flat_constants :].reshape(layout.row_constants, neurons),
        set_keys=np.empty(neurons, np.int64),
        keys=np.empty(neurons, np.int64),
        table=np.empty(2 << neurons.bit_length(), np.int32),
    )
    # For each run, `prepare` is given the address of each input's values, and then of its result.
    tables = [inputs.table(name) for name in model.inputs]
    addresses = np.empty((len(inputs.runs), len(tables) + 1), np.int64)
    for index, (values, rows) in enumerate(tables):
        addresses[:, index] = values.ctypes.data + values.strides[0] * rows.astype(np.int64)
    addresses[:, -1] = constants.ctypes.data

    starts = _starts(inputs)
    function = model.code.address("prepare")
    _pack_runs(
        packed, function, addresses, settings, starts, layout.variable_places, grouping, scratch
    )
    return packed


def _numbers_in_pool(layout: MemoryMap, classes: Any) -> Any:
    """For a run with that many classes. Its last row counts their members."""
    members = layout.variable_places[-1]
    rows = layout.row_constants + members["rows_before"] + 1
    return layout.flat_constants + rows * classes + members["others_before"]


def _empty_packed(inputs: GraphInputs, layout: MemoryMap) -> Packed:
    """With room for a class per neuron. `_pack_runs` fills in the pool and the classes."""
    runs, cues, neurons = inputs.runs, inputs.cues, inputs.neurons
    packed_runs = np.zeros(len(runs), _PACKED_RUN)
    packed_runs["stored_set"] = cues.stored_index
    packed_runs["target"] = cues.target
    matrices = np.empty((len(layout.matrices), len(cues.stored), neurons, inputs.patterns))
    for index, name in enumerate(layout.matrices):
        matrices[index] = inputs.matrix(name)
    return Packed(
        runs=packed_runs,
        pool=np.empty(len(runs) * _numbers_in_pool(layout, neurons)),
        start_time=int(runs.time),
        gives_output=layout.outputs > 0 and runs.start_output is not None,
        matrices=matrices,
        stored=np.array(cues.stored, np.uint8, order="C"),
        cue=np.array(cues.cue, np.uint8, order="C"),
        label=np.empty((len(runs), neurons), np.int32),
        leader=np.empty((len(runs), neurons), np.int32),
    )


def _starts(inputs: GraphInputs) -> np.ndarray:
    """(1 or run, entry): the state and then any x, with 0 for all that is not given."""
    runs, size = inputs.runs, inputs.equations.state.size
    output = np.zeros((1, runs.neurons)) if runs.start_output is None else runs.start_output
    if inputs.equations.output is None:
        output = output[:, :0]
    starts = np.zeros((max(len(runs.start), len(output)), size + output.shape[1]))
    starts[:, : runs.start.shape[1]] = runs.start
    starts[:, size:] = output
    return starts


def entry_places(variables: np.ndarray, firsts: np.ndarray, label: np.ndarray) -> np.ndarray:
    """(run, entry): where each entry of these variables lies, if they begin at (run, variable)."""
    within = [
        np.broadcast_to(np.arange(length), (len(label), length)) if length else label
        for length in variables["length"].tolist()
    ]
    return np.hstack([part + firsts[:, index, None] for index, part in enumerate(within)])


def states_of(prepared: Prepared) -> np.ndarray:
    """(run, entry): the states in the pool."""
    packed, layout = prepared.packed, prepared.kernel.layout
    variables = layout.variable_places[: layout.variables]
    rows_before = layout.row_constants + variables["rows_before"]
    first = packed.runs["pool_at"][:, None] + layout.flat_constants
    firsts = first + rows_before * packed.runs["classes"][:, None] + variables["others_before"]
    return packed.pool[entry_places(variables, firsts, packed.label)]


@kernel
def _pack_runs(
    packed: Packed,
    prepare: int,
    addresses: np.ndarray,
    settings: np.ndarray,
    starts: np.ndarray,
    variables: np.ndarray,
    grouping: _Grouping,
    scratch: _Scratch,
) -> None:
    """Work out each run's constants and classes, and write its numbers into the pool."""
    pool, constants = packed.pool, scratch.row_constants
    used = 0
    for run in range(len(packed.runs)):
        call(prepare, addresses[run], scratch.for_prepare, addresses, settings)
        start = starts[run % len(starts)]
        label = packed.label[run]
        leader = packed.leader[run]
        if grouping.wanted:
            _hash_neurons(packed, run, start, constants[: grouping.rows], scratch)
            classes = _group_neurons(scratch.keys, grouping.apart, scratch.table, label, leader)
            hides = _hides_observables(grouping, constants[grouping.rows :], label, leader)
            packed.runs[run].hides_observables = hides
        else:
            classes = len(label)
            for neuron in range(classes):
                label[neuron] = leader[neuron] = neuron
        packed.runs[run].classes = classes
        packed.runs[run].pool_at = used

        for value in scratch.flat_constants:
            pool[used] = value
            used += 1
        for values in constants:
            for c in range(classes):
                pool[used + c] = values[leader[c]]
            used += classes
        for variable in variables[:-1]:
            values = start[variable.rows_before * len(label) + variable.others_before :]
            for c in range(variable.length or classes):
                pool[used] = values[c if variable.length else leader[c]]
                used += 1
        # The last row counts each class's members.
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
def _hash_neurons(
    packed: Packed, run: int, start: np.ndarray, constants: np.ndarray, scratch: _Scratch
) -> None:
    """Fill `scratch.keys` from all that could tell two neurons of a run apart."""
    set_keys, keys = scratch.set_keys, scratch.keys
    stored_set = packed.runs[run].stored_set
    if run == 0 or stored_set != packed.runs[run - 1].stored_set:
        for i in range(len(keys)):
            set_keys[i] = 0
        for pattern in range(packed.stored.shape[1]):
            for i in range(len(keys)):
                set_keys[i] = _stir(set_keys[i], float(packed.stored[stored_set, pattern, i]))
            for matrix in range(len(packed.matrices)):
                for i in range(len(keys)):
                    entry = packed.matrices[matrix, stored_set, i, pattern]
                    set_keys[i] = _stir(set_keys[i], entry)
    for i in range(len(keys)):
        keys[i] = _stir(set_keys[i], float(packed.cue[run, i]))
    # A model that has classes has only variables with a value per neuron.
    for row in range(len(constants) + len(start) // len(keys)):
        variable = row - len(constants)
        values = constants[row] if variable < 0 else start[variable * len(keys) :]
        for i in range(len(keys)):
            keys[i] = _stir(keys[i], values[i])


@helper
def _group_neurons(
    keys: np.ndarray, picked: np.ndarray, table: np.ndarray, label: np.ndarray, leader: np.ndarray
) -> int:
    """Give neurons of equal keys one class, and return the number of classes.

    The neurons that the model has `picked` by index come first, each in a class of its own.
    """
    for slot in range(len(table)):
        table[slot] = -1
    for neuron in range(len(keys)):
        label[neuron] = -1
    classes = len(picked)
    for c in range(classes):
        label[picked[c]] = c
        leader[c] = picked[c]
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


@helper
def _hides_observables(
    grouping: _Grouping, constants: np.ndarray, label: np.ndarray, leader: np.ndarray
) -> bool:
    """Whether the observables miss a neuron in its place, or their `constants` split a class."""
    for index in range(len(grouping.observed)):
        if label[grouping.observed[index]] != grouping.observed_classes[index]:
            return True
    for row in range(len(constants)):
        for neuron in range(len(label)):
            if constants[row, neuron] != constants[row, leader[label[neuron]]]:
                return True
    return False
