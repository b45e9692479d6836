"""The error of a flow's step, from comparing one step with two half steps along an orbit.

The state's error alone would not do: with too large a step an orbit can rest on a false fixed
point, where both ways agree. The product of the Jacobian and a generic vector shows that.
"""

import math
from typing import NamedTuple

import numpy as np

from adnn.base import streams
from adnn.compiler.llvm import memory_map as at
from adnn.engine import workspace
from adnn.engine.graph_inputs import GraphInputs
from adnn.engine.jit import helper, kernel, larger
from adnn.engine.numba_internals import refer_to
from adnn.engine.packing import Packed, prepare
from adnn.engine.projections import Projector
from adnn.engine.sizes import ONLY_ROUNDING
from adnn.engine.stepping import in_calls
from adnn.engine.workspace import FIRST_RECORD, NO_EXTRAS, ONE_STEP, Workspace, new_workspace

# One step in so many is compared, within these limits on their number.
_SPACING, _FEWEST, _MOST = 64, 128, 2048
_GOLDEN = (5**0.5 - 1) / 2  # Its multiples scatter them, so that they keep in phase with no cycle.
_LEAST_PART = 1e-3  # A variable's part of the vector is at least this share of the largest one's.
_LEAST_SIZE = 1e-290  # Smaller numbers lose digits.


class StepErrors(NamedTuple):
    """For each run. Both are infinite if it has diverged."""

    state: np.ndarray  # the largest in any variable, as a share of that variable's largest size
    # The mean, as a share of the vector's length. At a kink it is large, but only for one step.
    tangent: np.ndarray

    @property
    def larger(self) -> np.ndarray:
        return np.maximum(self.state, self.tangent)


class _Sums(NamedTuple):
    """The lane comes last, and its loops are the innermost, for SIMD's sake."""

    size: np.ndarray  # (variable, lane): the largest so far
    error: np.ndarray  # the same, of the state
    part: np.ndarray  # the same: that of the present vector
    generic: np.ndarray  # (cell,): the vector, if all parts were 1
    tangent: np.ndarray  # (lane,): the sum of its errors, which is infinite after a divergence
    # (lane,) each, in the present step:
    largest_size: np.ndarray
    vector_error: np.ndarray
    vector_size: np.ndarray


def step_errors(inputs: GraphInputs, time: np.ndarray, before: int, steps: int) -> StepErrors:
    """Over the `steps` that follow `before` others, for runs that start at the step `time`."""
    every = np.arange(len(inputs.runs))
    # Each neuron is a class, so that the vector also has differences between like neurons.
    prepared, of_halves = (
        prepare(one, use_classes=False) for one in (inputs, inputs.with_finer_step(2))
    )
    prepared.packed.runs["time"] = time
    if before > 0:
        projector = Projector(prepared, every)
        for group in projector.groups(every, before):
            projector.pass_steps(group, before)
    whole, halves = (new_workspace(one, 1, every) for one in (prepared, of_halves))
    lanes, variables = whole.memory.shape[1], len(inputs.equations.step)
    size, error, part = np.empty((3, variables, lanes))
    sums = _Sums(size, error, part, _generic_vector(whole), *np.empty((4, lanes)))
    found = StepErrors(*np.empty((2, len(every))))

    gaps, packs = _gaps(steps), (prepared.packed, of_halves.packed)
    per_gap = int(gaps.max() + 3)  # steps
    at_once = max(1, whole.steps_per_call // per_gap)
    for runs in in_calls(whole, every, per_gap * len(gaps)):
        for first in range(0, len(gaps), at_once):
            own_gaps = gaps[first : first + at_once]
            _compare_runs(whole, halves, packs, runs, first == 0, own_gaps, sums, found)
    return found._replace(tangent=found.tangent / len(gaps))


def _generic_vector(space: Workspace) -> np.ndarray:
    """An entry for each cell of the state. None is near 0, and padding follows the first neuron."""
    variables = space.variables[: space.layout["variables"]]
    parts = []
    for index, variable in enumerate(variables):
        count = variable["length"] or space.layout["neurons"]
        uniform = streams.uniform(np.array([streams.stream(index, "step")]), count)[0] - 0.5
        entries = uniform + np.copysign(0.5, uniform)
        parts += [entries, np.full(variable["cells"] - count, entries[0])]
    return np.concatenate(parts)


def _gaps(steps: int) -> np.ndarray:
    """How many steps pass before each one that is compared. The last step is one of those."""
    count = min(steps, int(np.clip(steps // _SPACING, _FEWEST, _MOST)))
    ends = np.arange(count + 1) * steps // count
    scatter = np.arange(count)[::-1] * _GOLDEN % 1
    compared = ends[1:] - 1 - (scatter * np.diff(ends)).astype(np.int64)
    return np.diff(compared, prepend=-1) - 1


@kernel
def _compare_runs(
    one: Workspace,
    other: Workspace,
    packs: tuple[Packed, Packed],
    chosen: np.ndarray,
    begins: bool,
    gaps: np.ndarray,
    given: _Sums,
    found: StepErrors,
) -> None:
    """Unless this call `begins` them, the runs are still in their lanes."""
    whole, halves, sums = refer_to(one), refer_to(other), refer_to(given)
    of_whole, of_halves = refer_to(packs[0]), refer_to(packs[1])
    lanes = len(sums.tangent)
    for start in range(0, len(chosen), lanes):
        group = chosen[start : start + lanes]
        if begins:
            workspace.load_group(whole, of_whole, group)
            workspace.load_group(halves, of_halves, group)
            for lane in range(lanes):
                sums.tangent[lane] = 0.0 if lane < len(group) else math.inf
                for variable in range(whole.layout.variables):
                    sums.size[variable, lane] = sums.error[variable, lane] = 0.0
        _compare_steps(whole, halves, gaps, sums)
        for lane, run in enumerate(group):
            found.tangent[run] = sums.tangent[lane]
            found.state[run] = _of_state(sums, lane) if sums.tangent[lane] < math.inf else math.inf


@helper
def _of_state(sums: _Sums, lane: int) -> float:
    least, error = _LEAST_SIZE, 0.0
    for size in sums.size:
        least = larger(ONLY_ROUNDING * size[lane], least)
    for variable, size in enumerate(sums.size):
        error = larger(sums.error[variable, lane] / larger(size[lane], least), error)
    return error


@helper
def _compare_steps(whole: Workspace, halves: Workspace, gaps: np.ndarray, sums: _Sums) -> None:
    for gap in gaps:
        whole.settings[at.TANGENTS] = 0
        workspace.step(whole, gap, NO_EXTRAS, FIRST_RECORD)
        whole.settings[at.TANGENTS] = 1
        _note_sizes(whole, whole, sums)
        _set_out(whole, halves, sums)
        _take_steps(whole, ONE_STEP)
        _take_steps(halves, 2 * ONE_STEP)
        _note_sizes(whole, halves, sums)
        _compare(whole, halves, sums)
        any_left = False
        for lane in range(len(sums.tangent)):
            if workspace.has_diverged(whole, lane, whole.layout.neurons):
                sums.tangent[lane] = math.inf
            any_left |= sums.tangent[lane] < math.inf
        if not any_left:
            return


@helper
def _note_sizes(whole: Workspace, space: Workspace, sums: _Sums) -> None:
    state = space.memory[whole.layout.state_at :]
    for variable in range(whole.layout.variables):
        size = sums.size[variable]
        for cell in workspace.cells_of(whole, variable, whole.layout.neurons):
            for lane in range(len(size)):
                size[lane] = larger(abs(state[cell, lane]), size[lane])


@helper
def _set_out(whole: Workspace, halves: Workspace, sums: _Sums) -> None:
    """Give both the same state, and the same vector. Each variable's part follows its size."""
    lanes, largest = len(sums.tangent), sums.largest_size
    state = whole.memory[whole.layout.state_at :]
    same_state = halves.memory[whole.layout.state_at :]
    vector = whole.tangents[0, at.TANGENT_ROWS :]
    same_vector = halves.tangents[0, at.TANGENT_ROWS :]
    for lane in range(lanes):
        halves.memory[at.TIME, lane] = 2 * whole.memory[at.TIME, lane]
        largest[lane] = _LEAST_SIZE
    for size in sums.size:
        for lane in range(lanes):
            largest[lane] = larger(size[lane], largest[lane])
    for variable in range(whole.layout.variables):
        size, part = sums.size[variable], sums.part[variable]
        for lane in range(lanes):
            part[lane] = larger(size[lane] / largest[lane], _LEAST_PART)
        for cell in workspace.cells_of(whole, variable, whole.settings[at.WIDTH]):
            entry = sums.generic[cell]
            for lane in range(lanes):
                vector[cell, lane] = same_vector[cell, lane] = part[lane] * entry
            for lane in range(lanes):
                same_state[cell, lane] = state[cell, lane]


@helper
def _take_steps(space: Workspace, steps: int) -> None:
    workspace.refresh(space)
    workspace.step_unscaled(space, steps)


@helper
def _compare(whole: Workspace, halves: Workspace, sums: _Sums) -> None:
    """Note the state's errors, and add the vector's."""
    lanes, total = len(sums.tangent), sums.tangent
    vector_error, vector_size = sums.vector_error, sums.vector_size
    coarse, fine = whole.memory[whole.layout.state_at :], halves.memory[whole.layout.state_at :]
    vector = whole.tangents[0, at.TANGENT_ROWS :]
    fine_vector = halves.tangents[0, at.TANGENT_ROWS :]
    for lane in range(lanes):
        vector_error[lane], vector_size[lane] = 0.0, 1.0
    for variable in range(whole.layout.variables):
        error, part = sums.error[variable], sums.part[variable]
        for cell in workspace.cells_of(whole, variable, whole.layout.neurons):
            for lane in range(lanes):
                gap = abs(coarse[cell, lane] - fine[cell, lane])
                error[lane] = larger(gap, error[lane])
                total[lane] = total[lane] if gap < math.inf else math.inf
            for lane in range(lanes):
                entry = fine_vector[cell, lane] / part[lane]
                gap = abs(vector[cell, lane] / part[lane] - entry)
                exists = gap < math.inf  # Otherwise there is no derivative here.
                vector_error[lane] = larger(gap if exists else 0.0, vector_error[lane])
                vector_size[lane] = larger(abs(entry) if exists else 0.0, vector_size[lane])
    for lane in range(lanes):
        total[lane] += vector_error[lane] / vector_size[lane]
