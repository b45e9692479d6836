"""Orbits step by step. They use the measuring kernel's arithmetic, so the two agree bit for bit."""

import math
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from adnn.compiler.llvm import extras
from adnn.compiler.llvm import memory_map as at
from adnn.compiler.tracing.graph import ancestors
from adnn.compiler.tracing.setup import with_attributes
from adnn.engine import tangents, workspace
from adnn.engine.graph_inputs import GraphInputs
from adnn.engine.jit import kernel
from adnn.engine.packing import Prepared, parts, prepare
from adnn.engine.runs import Runs, Stretch
from adnn.engine.sizes import FADED, FIRST_STEPS
from adnn.engine.stepping import load_groups, pass_steps, take_steps
from adnn.engine.workspace import FIRST_RECORD, NO_EXTRAS, ONE_STEP, Workspace, new_workspace

_VALUES_AT_ONCE = 2**22  # in the states of one stretch
_RESCALE_EVERY = 10  # steps, for the distance of a neighbouring orbit


def stretches(
    runs: Runs,
    steps: int,
    *,
    transient: int = 0,
    tangent: np.ndarray | bool | None = None,
    observe: Collection[str] = (),
) -> Iterator[Stretch]:
    """Take `transient` steps, and yield the next `steps` in stretches of bounded size.

    The runs come in consecutive groups, and each group's steps in order. `tangent` is True to
    follow a tangent vector, or is one (run, variable, neuron) to go on with. `observe` names
    observables of the model, among which its `energy` counts.
    """
    follows = tangent is not None and tangent is not False
    for cut, part in parts(runs):
        count = len(part.runs)
        # A tangent vector may part like neurons, so with one each neuron is a class.
        prepared = prepare(part, use_classes=not follows, observes=observe.__contains__)
        space = new_workspace(prepared, int(follows), np.arange(count))
        vectors = tangent[cut] if isinstance(tangent, np.ndarray) else None
        lanes = space.memory.shape[1]
        values_per_step = min(lanes, count) * _rows_shown(space) * runs.neurons
        longest = max(1, _VALUES_AT_ONCE // values_per_step)  # steps of one stretch
        # Short orbits are yielded several groups at a time, which spares the caller's time. An
        # orbit's end takes about as much room as one more step for each variable.
        groups_at_once = max(1, longest // (steps + int(space.layout["variables"])))
        runs_at_once = lanes * groups_at_once
        for first in range(0, count, runs_at_once):
            chosen = np.arange(first, min(count, first + runs_at_once))
            pieces: Iterable[Stretch] = (
                piece
                for group in load_groups(prepared, space, chosen)
                for piece in _follow(prepared, space, group, vectors, transient, steps, longest)
            )
            if len(chosen) > lanes:
                pieces = [_joined(pieces, slice(first, first + len(chosen)), steps)]
            for piece in pieces:
                yield piece._replace(runs=_shifted(piece.runs, cut.start))


def advance(
    runs: Runs,
    steps: int,
    *,
    transient: int = 0,
    tangent: np.ndarray | bool | None = None,
    observe: Collection[str] = (),
) -> Stretch:
    """What `stretches` yields, as one Stretch."""
    pieces = stretches(runs, steps, transient=transient, tangent=tangent, observe=observe)
    return _joined(pieces, slice(0, len(runs)), steps)


def _shifted(cut: slice, by: int) -> slice:
    return slice(cut.start + by, cut.stop + by)


def _joined(pieces: Iterable[Stretch], runs: slice, steps: int) -> Stretch:
    """The stretch that these pieces cover. They are dropped as soon as they are copied."""
    whole: Any = None
    for piece in pieces:
        if (piece.runs, piece.steps) == (runs, slice(0, steps)):
            return piece
        if whole is None:
            whole = _empty_like(piece, runs, steps)
        own = _shifted(piece.runs, -runs.start)
        whole.states[own, :, piece.steps] = piece.states
        whole.end[own] = piece.end
        for name, values in piece.observed.items():
            whole.observed[name][own, piece.steps] = values
        if piece.growth is not None:
            whole.growth[own, piece.steps] = piece.growth
            whole.tangent[own] = piece.tangent
    return whole


def _empty_like(piece: Stretch, runs: slice, steps: int) -> Stretch:
    """Room for all that this piece holds, for more runs and steps."""
    count = runs.stop - runs.start
    follows = piece.growth is not None
    _, rows, _, neurons = piece.states.shape
    state = piece.end.shape[1:]
    return Stretch(
        runs,
        slice(0, steps),
        states=np.empty((count, rows, steps, neurons)),
        observed={name: np.empty((count, steps)) for name in piece.observed},
        growth=np.empty((count, steps)) if follows else None,
        end=np.empty((count, *state)),
        tangent=np.empty((count, *state)) if follows else None,
    )


def _follow(
    prepared: Prepared,
    space: Workspace,
    group: np.ndarray,
    vectors: np.ndarray | None,
    transient: int,
    steps: int,
    longest: int,
) -> Iterator[Stretch]:
    """The stretches of the runs that are in the lanes. Without steps, there is one empty one."""
    label = prepared.packed.label[group]
    follows = len(space.tangents) > 0
    per_call = space.steps_per_call
    if vectors is not None:
        _set_tangents(space, vectors[group])
    pass_steps(space, transient)
    for first in range(0, max(steps, 1), longest):
        length = min(longest, steps - first)
        states = np.empty((len(group), _rows_shown(space), length, label.shape[1]))
        observed = np.empty((len(prepared.observed), len(group), length))
        growth = np.empty((len(group), length))
        for done in range(0, length, per_call):
            _record(space, label, done, min(length, done + per_call), states, observed, growth)
        tangent = None
        if follows:
            tangent = _per_neuron(_tangent_rows(space) * space.tangents[0, at.SCALE], label)
        yield Stretch(
            runs=slice(int(group[0]), int(group[-1]) + 1),
            steps=slice(first, first + length),
            states=states,
            observed=dict(zip(prepared.observed, observed, strict=True)),
            growth=growth if follows else None,
            end=_per_neuron(_state_rows(space)[: space.layout["variables"]], label),
            tangent=tangent,
        )


def outputs(runs: Runs) -> np.ndarray:
    """(run, neuron): x at the start."""
    if getattr(runs.model, "setup", None) is not None and not _output_needs_setup(runs):
        runs = _with_output_alone(runs)  # This spares each run its costly setup.
    found = []
    for _, part in parts(runs):
        every = np.arange(len(part.runs))
        prepared = prepare(part, use_classes=False)
        space = new_workspace(prepared, 0, every)
        last_row = _state_rows(space)[-1:]
        for group in load_groups(prepared, space, every):
            found.append(_per_neuron(last_row, prepared.packed.label[group])[:, 0])
    return np.concatenate(found)


def _output_needs_setup(runs: Runs) -> bool:
    """Whether the model's `output` reads an attribute other than its real parameters."""
    output: Any = GraphInputs(runs.take(slice(1))).equations.output
    reads = {node.value for node in ancestors([output])}
    attributes = {name for name in reads if str(name).startswith("self.")}
    return not attributes <= {f"self.{name}" for name in runs.reals}


def _with_output_alone(runs: Runs) -> Runs:
    """The same starts, of a model whose step does nothing and which has no other method."""
    methods = {
        "step": lambda net, x, *state: state,
        "setup": None,
        "energy": None,
        "escaped": None,
        "observe": None,
    }
    model = with_attributes(runs.model, methods)
    return replace(runs, model=model, start=runs.start[:, : len(model.state)])


def two_orbit_growth(runs: Runs, transient: int, marks: np.ndarray, d0: float) -> np.ndarray:
    """Qin and Oommen's Algorithm 1 for the first run: log separation summed up to each mark.

    A neighbour steps beside the orbit, and is pulled back after every step. Its distance is `d0`
    for a state of ordinary size, from 1 to 1,000, and in proportion for a smaller or larger one.
    """
    runs = runs.take(np.zeros(2, int))  # The first run twice: the orbit, and its neighbour.
    total_steps = transient + marks[-1]
    early_state = advance(runs, 0, transient=min(FIRST_STEPS, total_steps)).end[0]
    variables, neurons = early_state.shape
    earlier = np.abs(early_state).max(axis=1)  # each variable's largest size so far

    prepared = prepare(GraphInputs(runs), use_classes=False)
    space = new_workspace(prepared, 0, np.arange(2), side_by_side=True)
    next(load_groups(prepared, space, np.arange(2)))
    rows = _state_rows(space)
    orbit = rows[:variables, :neurons, 0]
    neighbour = rows[:variables, :neurons, 1]
    its_padding = rows[:, neurons:, 1]
    its_first_neuron = rows[:, :1, 1]

    logarithms = np.empty(len(marks))
    total, mark = 0.0, 0
    with np.errstate(all="ignore"):
        # The first direction is random, in each variable's own unit.
        first_sizes = np.where(earlier > 0, earlier, earlier.max() or 1.0)
        direction = np.random.default_rng(0).normal(size=orbit.shape) * _unit(first_sizes)[:, None]
        length = np.linalg.norm(direction)
        for time in range(total_steps):
            if time % _RESCALE_EVERY == 0:
                sizes = np.abs(orbit).max(axis=1) if time > 0 else earlier
                earlier = np.maximum(earlier, sizes)
                separation = d0 * _unit_along(direction / length, sizes, earlier)
            neighbour[:] = orbit + direction * (separation / length)
            its_padding[:] = its_first_neuron
            # A start may give its own x, which the neighbour then shares.
            take_steps(space, 1, time > 0 or runs.start_output is None)
            apart = neighbour - orbit
            distance = np.sqrt(np.vdot(apart, apart))
            if 0 < distance < np.inf:  # If the orbits have merged, the last direction serves again.
                direction, length = apart, distance
            if time >= transient:
                total += np.log(distance / separation)
            if time + 1 == transient + marks[mark]:
                logarithms[mark] = total
                mark += 1
    return logarithms


def _unit(size: Any) -> Any:
    """The factor by which a size lies outside 1 to 1,000."""
    return size / np.clip(size, 1, 1000)


def _unit_along(direction: np.ndarray, sizes: np.ndarray, earlier: np.ndarray) -> float:
    """The unit of the state's size, in which each variable counts as far as the direction has it.

    It stays above the rounding that the variables' `earlier` sizes have left.
    """
    shares = np.linalg.norm(direction, axis=1)
    size, least = np.hypot.reduce(shares * [sizes, FADED * earlier], axis=1)
    return max(_unit(size), least) or 1.0


def _rows_shown(space: Workspace) -> int:
    """A stretch shows the declared variables and any x, but not the variables that delays add."""
    return int(space.layout["declared"] + space.layout["outputs"])


def _state_rows(space: Workspace) -> np.ndarray:
    """A view of (variable and then any x, class, lane)."""
    cells = space.memory[space.layout["state_at"] : space.layout["members_at"]]
    return cells.reshape(-1, space.layout["row_length"], space.memory.shape[1])


def _tangent_rows(space: Workspace) -> np.ndarray:
    """A view of the first tangent vector as (variable, class, lane)."""
    return space.tangents[0, at.TANGENT_ROWS :].reshape(-1, *_state_rows(space).shape[1:])


def _per_neuron(rows: np.ndarray, label: np.ndarray) -> np.ndarray:
    """From (variable, class, lane) to (run, variable, neuron)."""
    lanes = np.arange(len(label))[:, None]
    return rows[:, label, lanes].swapaxes(0, 1)


def _set_tangents(space: Workspace, vectors: np.ndarray) -> None:
    """Put unit vectors (run, variable, neuron) into the lanes. One of zeros has collapsed."""
    count, _, neurons = vectors.shape
    rows = _tangent_rows(space)
    rows[:, :neurons, :count] = vectors.transpose(1, 2, 0)
    rows[:, neurons:] = rows[:, :1]  # The padding follows the first neuron.
    space.tangents[0, at.SCALE, :count] = np.any(vectors, axis=(1, 2))


@kernel
def _record(
    space: Workspace,
    label: np.ndarray,
    first: int,
    stop: int,
    states: np.ndarray,
    observed: np.ndarray,
    growth: np.ndarray,
) -> None:
    """Take the steps first .. stop - 1 of a stretch, and copy each into the last three arrays."""
    layout = space.layout
    follows = len(space.tangents) > 0
    asked = extras.OBSERVE if len(observed) > 0 else NO_EXTRAS
    for step in range(first, stop):
        if follows:  # A vector that has collapsed, or has yet to begin, is seeded.
            for lane in range(len(label)):
                tangents.seed(space, lane, layout.neurons, np.False_)
        workspace.step(space, ONE_STEP, asked, FIRST_RECORD)
        for lane in range(len(label)):
            for index in range(len(observed)):
                observed[index, lane, step] = space.tape[0, layout.observed_at + index, lane]
            if follows:
                growth[lane, step] = math.log(space.tape[0, layout.lengths_at, lane])
            for shown in range(states.shape[1]):
                row = shown if shown < layout.declared else layout.variables  # which is x
                for neuron in range(label.shape[1]):
                    cell = layout.state_at + row * layout.row_length + label[lane, neuron]
                    states[lane, shown, step, neuron] = space.memory[cell, lane]
