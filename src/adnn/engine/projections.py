"""Following runs by a few numbers per step: generic projections of each state variable.

A projection is a sum over a variable's entries with fixed, random weights of length 1. Two states
with equal projections are equal, except by a coincidence that is as rare as the tolerance is small.
"""

from collections.abc import Iterator

import numpy as np

from adnn.base import streams
from adnn.engine import workspace
from adnn.engine.jit import helper, kernel
from adnn.engine.packing import Packed, Prepared
from adnn.engine.workspace import FIRST_RECORD, NO_EXTRAS, ONE_STEP, Workspace, new_workspace

FEWEST_PROJECTIONS = 4  # A model with fewer variables has several projections of each.
_VALUES_AT_ONCE = 2**20


class Projector:
    """Steps the chosen runs on from their packed states, and leaves the new states there."""

    def __init__(self, prepared: Prepared, chosen: np.ndarray) -> None:
        self.packed = prepared.packed
        self.space = new_workspace(prepared, 0, chosen)
        declared = len(prepared.equations.declared)
        projections = max(FEWEST_PROJECTIONS, declared)
        self.variables = np.arange(projections) % declared  # that of each projection
        sizes = prepared.equations.state.sizes[self.variables]
        longest = int(sizes.max())
        keys = np.array([streams.stream(0, "attractor")])
        uniform = streams.uniform(keys, longest * projections).reshape(longest, projections)
        # None is near 0, so that no entry goes unseen.
        self.weights = (uniform - 0.5 + np.sign(uniform - 0.5) * 0.75) / np.sqrt(sizes)
        # (lane, projection, class): the sum of the weights of each class's members
        self._class_weights = np.empty((self.space.memory.shape[1], projections, longest))

    def groups(self, chosen: np.ndarray, steps: int) -> Iterator[np.ndarray]:
        """As many runs at a time as can take that many steps in bounded time and memory."""
        lanes = self.space.memory.shape[1]
        most = min(self.space.steps_per_call, _VALUES_AT_ONCE // (lanes * len(self.variables)))
        size = lanes * max(1, most // (steps + 1))
        return (chosen[first : first + size] for first in range(0, len(chosen), size))

    def pass_steps(self, group: np.ndarray, steps: int) -> None:
        """Take that many steps, and record nothing."""
        self._take(group, steps, np.empty((len(group), 0, len(self.variables))))

    def record(self, group: np.ndarray, steps: int) -> np.ndarray:
        """(run, time, projection), of the present state and the next `steps`."""
        values = np.empty((len(group), steps + 1, len(self.variables)))
        self._take(group, steps, values)
        return values

    def _take(self, group: np.ndarray, steps: int, values: np.ndarray) -> None:
        for done in range(0, steps, self.space.steps_per_call):
            stop = min(steps, done + self.space.steps_per_call)
            arrays = self.weights, self._class_weights, values
            _project(self.space, self.packed, group, done, stop, *arrays)


@kernel
def _project(
    space: Workspace,
    packed: Packed,
    chosen: np.ndarray,
    first: int,
    stop: int,
    weights: np.ndarray,
    class_weights: np.ndarray,
    values: np.ndarray,
) -> None:
    """Step from the time `first` to `stop`, and fill `values` at both and between, if not empty."""
    lanes = len(class_weights)
    for start in range(0, len(chosen), lanes):
        group = chosen[start : start + lanes]
        workspace.load_group(space, packed, group)
        for lane in range(len(group)):
            classes = packed.runs[group[lane]].classes
            sum_class_weights(space, packed, group[lane], classes, weights, class_weights[lane])
        if values.shape[1] == 0:
            workspace.step(space, stop - first, NO_EXTRAS, FIRST_RECORD)
        else:
            for time in range(first, stop + 1):
                if time > first:
                    workspace.step(space, ONE_STEP, NO_EXTRAS, FIRST_RECORD)
                for lane in range(len(group)):
                    classes = packed.runs[group[lane]].classes
                    found = values[start + lane, time]
                    _sum_projections(space, lane, classes, class_weights[lane], found)
        for lane in range(len(group)):
            workspace.unload(space, lane, packed, group[lane])
            packed.runs[group[lane]].time += stop - first


@helper
def sum_class_weights(
    space: Workspace, packed: Packed, run: int, width: int, weights: np.ndarray, summed: np.ndarray
) -> None:
    """Fill `summed` (projection, class) with the weights of the classes, and 0 up to `width`."""
    label = packed.label[run]
    for projection in range(weights.shape[1]):
        variable = projection % space.layout.declared
        length = space.variables[variable].length
        for c in range(workspace.entries(space, variable, width)):
            summed[projection, c] = 0
        for entry in range(length or len(label)):
            summed[projection, entry if length else label[entry]] += weights[entry, projection]


@helper
def _sum_projections(
    space: Workspace, lane: int, classes: int, weights: np.ndarray, found: np.ndarray
) -> None:
    declared, one = space.layout.declared, 0
    while one < len(found):  # In pairs of one length, so that no sum waits for itself.
        count = workspace.entries(space, one % declared, classes)
        other = min(one + 1, len(found) - 1)
        if workspace.entries(space, other % declared, classes) != count:
            other = one
        one_row = space.memory[workspace.first_cell(space, one % declared) :, lane]
        other_row = space.memory[workspace.first_cell(space, other % declared) :, lane]
        one_sum = other_sum = 0.0
        for c in range(count):
            one_sum += weights[one, c] * one_row[c]
            other_sum += weights[other, c] * other_row[c]
        found[one], found[other] = one_sum, other_sum
        one = other + 1
