"""Computing observables that tell like neurons apart, as `x[5]` or `np.roll(x, 1)` may.

The run itself steps by classes, exactly as it would without them. After each step its state is
copied to an *onlooker*: a second workspace, in which each neuron is a class. The observables are
computed there.
"""

import numpy as np

from adnn.compiler.llvm import memory_map as at
from adnn.engine import observables, workspace
from adnn.engine.graph_inputs import GraphInputs
from adnn.engine.jit import call, helper, kernel
from adnn.engine.packing import Prepared, prepare
from adnn.engine.stepping import load_groups, pass_steps
from adnn.engine.workspace import FIRST_RECORD, NO_EXTRAS, ONE_STEP, Workspace, new_workspace


class Onlooker:
    """It has as many lanes as a workspace whose runs step `side_by_side`."""

    def __init__(self, inputs: GraphInputs, observed: tuple[str, ...]) -> None:
        self._prepared = prepare(inputs, use_classes=False, observes=observed.__contains__)
        every = np.arange(len(inputs.runs))
        self._space = new_workspace(self._prepared, 0, every, side_by_side=True)

    def loaded_with(self, group: np.ndarray) -> Workspace:
        """Its workspace, with these runs' constants."""
        next(load_groups(self._prepared, self._space, group))
        return self._space


def observed_sums(
    inputs: GraphInputs, prepared: Prepared, transient: int, steps: int
) -> np.ndarray:
    """The statistics (run, observable, cell) over the window, for runs taken from their start."""
    every = np.arange(len(inputs.runs))
    sums = np.empty((len(every), len(prepared.observed), at.STATISTICS_CELLS))
    space = new_workspace(prepared, 0, every, side_by_side=True)
    onlooker = Onlooker(inputs, prepared.observed)
    values = np.empty((1, len(prepared.observed)))
    for group in load_groups(prepared, space, every):
        beside, label = onlooker.loaded_with(group), prepared.packed.label[group]
        pass_steps(space, transient)
        for done in range(0, steps, beside.steps_per_call):
            stop = min(steps, done + beside.steps_per_call)
            _add_steps(space, beside, label, done, stop, values, sums[group[0] :])
    return sums


@helper
def look(beside: Workspace, space: Workspace, label: np.ndarray) -> None:
    """Write the observables of the first lanes of `space` into the first record of `beside`."""
    layout = beside.layout
    for row in range(layout.variables + layout.outputs):
        copy = layout.state_at + row * layout.row_length
        original = space.layout.state_at + row * space.layout.row_length
        for cell in range(beside.settings[at.WIDTH]):
            neuron = cell if cell < layout.neurons else 0  # The padding follows the first neuron.
            for lane in range(len(label)):
                beside.memory[copy + cell, lane] = space.memory[
                    original + label[lane, neuron], lane
                ]
    for lane in range(len(label)):
        beside.memory[at.TIME, lane] = space.memory[at.TIME, lane]
    call(beside.observe, beside.memory, beside.tangents, beside.tape, beside.settings)


@kernel
def _add_steps(
    space: Workspace,
    beside: Workspace,
    label: np.ndarray,
    first: int,
    stop: int,
    values: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Take the window's steps first .. stop - 1, and write each lane's sums so far."""
    for lane in range(len(label) if first == 0 else 0):
        observables.begin(beside, lane)
    for _ in range(first, stop):
        workspace.step(space, ONE_STEP, NO_EXTRAS, FIRST_RECORD)
        look(beside, space, label)
        for lane in range(len(label)):
            for index in range(values.shape[1]):
                values[0, index] = beside.tape[0, beside.layout.observed_at + index, lane]
            observables.add_laps(beside, lane, values, ONE_STEP, np.int64(0), ONE_STEP)
    for lane in range(len(label)):
        observables.write_sums(beside, lane, sums[lane])
