"""Stepping given states, with the Jacobian times given vectors. `System` is its public face.

It runs the same compiled programs as a measurement. A vector is kept at the scale 1, so that what
the kernel leaves of it is the plain product.
"""

from threading import Lock

import numpy as np

from adnn.compiler.llvm import memory_map as at
from adnn.engine import workspace
from adnn.engine.graph_inputs import GraphInputs
from adnn.engine.jit import helper, kernel
from adnn.engine.numba_internals import refer_to
from adnn.engine.packing import Packed, prepare
from adnn.engine.workspace import FIRST_RECORD, NO_EXTRAS, Workspace, new_workspace

_MANY = 16  # states, which fill the lanes of any kernel
_NUMBERS_AT_ONCE = 2**18
_NOTHING = np.empty((0, 0))


class Stepper:
    """The maps of some runs. A *state* is a row of `size` numbers: variable after variable.

    Each method takes, for each state, the index of its run, its time and its number of steps.
    """

    def __init__(self, inputs: GraphInputs) -> None:
        self._prepared = prepare(inputs, use_classes=False)
        self.size = inputs.equations.state.size
        self._spaces: dict[tuple[bool, bool], Workspace] = {}
        self._in_use = Lock()

    def step(
        self,
        runs: np.ndarray,
        times: np.ndarray,
        steps: np.ndarray,
        states: np.ndarray,
        vectors: np.ndarray = _NOTHING,
        outputs: np.ndarray = _NOTHING,
    ) -> None:
        """Advance the states and any vectors in place, and fill any `outputs` with the new x."""
        if len(states) == 0:
            return
        with self._in_use:
            space = self._space(len(vectors) > 0, len(states) > 1)
            longest = int(steps.max())
            # Each call is short enough for Python to see Ctrl-C after it.
            at_once = min(max(1, longest), space.steps_per_call)
            size = space.memory.shape[1] * (space.steps_per_call // at_once)
            for done in range(0, max(1, longest), at_once):
                now = steps if longest <= at_once else np.clip(steps - done, 0, at_once)
                for first in range(0, len(states), size):
                    part = slice(first, first + size)
                    given = runs[part], times[part] + done, now[part]
                    found = states[part], vectors[part], outputs[part]
                    _step(space, self._prepared.packed, *given, *found)

    def jacobians(
        self, runs: np.ndarray, times: np.ndarray, steps: np.ndarray, states: np.ndarray
    ) -> np.ndarray:
        """(state, new entry, old entry): the derivatives of that many steps."""
        size = self.size
        columns = np.zeros((len(states) * size, size))
        at_once = max(1, _NUMBERS_AT_ONCE // size)
        for first in range(0, len(columns), at_once):
            vectors = columns[first : first + at_once]
            rows = np.arange(len(vectors))
            state, entry = np.divmod(first + rows, size)
            vectors[rows, entry] = 1
            self.step(runs[state], times[state], steps[state], states[state], vectors)
        return columns.reshape(-1, size, size).swapaxes(1, 2)

    def _space(self, with_vectors: bool, many: bool) -> Workspace:
        if (with_vectors, many) not in self._spaces:
            every = np.arange(len(self._prepared.packed.runs))
            chosen = np.resize(every, max(len(every), _MANY)) if many else every
            space = new_workspace(self._prepared, int(with_vectors), chosen)
            self._spaces[with_vectors, many] = space
        return self._spaces[with_vectors, many]


@helper
def write_entries(space: Workspace, rows: np.ndarray, lane: int, values: np.ndarray) -> None:
    """Put a state or a vector into a lane. The padding follows the first neuron."""
    neurons = space.layout.neurons
    for variable in range(space.layout.variables):
        first = workspace.entries_before(space, variable, neurons)
        cell = space.variables[variable].at
        count = workspace.entries(space, variable, neurons)
        for c in range(workspace.cells_in_use(space, variable)):
            rows[cell + c, lane] = values[first + c if c < count else first]


@helper
def _read(space: Workspace, rows: np.ndarray, lane: int, values: np.ndarray) -> None:
    neurons = space.layout.neurons
    for variable in range(space.layout.variables):
        first = workspace.entries_before(space, variable, neurons)
        cell = space.variables[variable].at
        for c in range(workspace.entries(space, variable, neurons)):
            values[first + c] = rows[cell + c, lane]


@kernel
def _step(
    given: Workspace,
    given_packed: Packed,
    runs: np.ndarray,
    times: np.ndarray,
    steps: np.ndarray,
    states: np.ndarray,
    vectors: np.ndarray,
    outputs: np.ndarray,
) -> None:
    space, packed = refer_to(given), refer_to(given_packed)
    layout, lanes = space.layout, space.memory.shape[1]
    with_vectors = len(vectors) > 0
    state_rows = space.memory[layout.state_at :]
    vector_rows = space.tangents[0, at.TANGENT_ROWS :] if with_vectors else state_rows
    space.settings[at.WIDTH] = workspace.padded(space, layout.neurons)
    for first in range(0, len(states), lanes):
        count = min(lanes, len(states) - first)
        for lane in range(count):
            item = first + lane
            if first == 0 or runs[item] != runs[item - lanes]:
                workspace.load(space, lane, packed, runs[item])
            space.memory[at.TIME, lane] = times[item]
            write_entries(space, state_rows, lane, states[item])
            if with_vectors:
                write_entries(space, vector_rows, lane, vectors[item])
        workspace.refresh(space)

        done = 0
        while True:
            ahead = 0  # the steps until the next lane has taken all of its own
            for lane in range(count):
                item = first + lane
                if steps[item] > done:
                    ahead = steps[item] - done if ahead == 0 else min(ahead, steps[item] - done)
                elif steps[item] == done:
                    _read(space, state_rows, lane, states[item])
                    if with_vectors:
                        _read(space, vector_rows, lane, vectors[item])
                    if len(outputs) > 0:
                        for neuron in range(layout.neurons):
                            outputs[item, neuron] = space.memory[layout.output_at + neuron, lane]
            if ahead == 0:
                break
            if with_vectors:
                workspace.step_unscaled(space, ahead)
            else:
                workspace.step(space, ahead, NO_EXTRAS, FIRST_RECORD)
            done += ahead
