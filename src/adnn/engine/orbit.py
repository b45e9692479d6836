"""Orbits step by step. They use the measuring kernel's arithmetic, so the two agree bit for bit."""

import math
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from adnn.compiler.llvm import extras
from adnn.compiler.llvm import memory_map as at
from adnn.compiler.tracing.equations import Equations
from adnn.compiler.tracing.graph import ancestors
from adnn.compiler.tracing.setup import with_attributes
from adnn.compiler.tracing.state import StateShapes
from adnn.engine import tangents, workspace
from adnn.engine.graph_inputs import GraphInputs
from adnn.engine.jit import helper, kernel
from adnn.engine.onlookers import Onlooker, look
from adnn.engine.packing import Prepared, parts, prepare
from adnn.engine.runs import Runs, Stretch
from adnn.engine.sizes import FADED, FIRST_STEPS
from adnn.engine.stepper import write_entries
from adnn.engine.stepping import load_groups, pass_steps, state_places, take_steps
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
    delayed: bool = False,
    states: bool = True,
) -> Iterator[Stretch]:
    """Take `transient` steps, and yield the next `steps` in stretches of bounded size.

    The runs come in consecutive groups, and each group's steps in order. `tangent` is True to
    follow a tangent vector, or is one (run, entry) to go on with. `observe` names observables of
    the model, among which its `energy` counts. `delayed` asks for the variables that delays add.
    Without `states`, only the observables are recorded.
    """
    follows = tangent is not None and tangent is not False
    for cut, part in parts(runs):
        count = len(part.runs)
        # A tangent vector may part like neurons, so with one each neuron is a class.
        prepared = prepare(part, use_classes=not follows, observes=observe.__contains__)
        hidden = bool(prepared.observed and prepared.packed.runs["hides_observables"].any())
        space = new_workspace(prepared, int(follows), np.arange(count), side_by_side=hidden)
        onlooker = Onlooker(part, prepared.observed) if hidden else None
        vectors = tangent[cut] if isinstance(tangent, np.ndarray) else None
        lanes = space.memory.shape[1]
        delays = len(prepared.equations.step) - len(prepared.equations.declared) if delayed else 0
        shown = _shown(prepared) if states else StateShapes({})
        cells = state_places(space, prepared.packed.label)
        follower = _Follower(prepared, space, onlooker, vectors, delays, shown, cells)
        values_per_run = max(shown.size, len(prepared.observed)) + delays * runs.neurons
        values_per_step = min(lanes, count) * values_per_run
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
                for piece in _follow(follower, group, transient, steps, longest)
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
    delayed: bool = False,
) -> Stretch:
    """What `stretches` yields, as one Stretch."""
    pieces = stretches(
        runs, steps, transient=transient, tangent=tangent, observe=observe, delayed=delayed
    )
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
        for name, values in piece.states.items():
            whole.states[name][own, piece.steps] = values
        whole.delayed[own, :, piece.steps] = piece.delayed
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
    _, delays, _, neurons = piece.delayed.shape
    state = piece.end.shape[1:]
    return Stretch(
        runs,
        slice(0, steps),
        states={
            name: np.empty((count, steps, *one.shape[2:])) for name, one in piece.states.items()
        },
        delayed=np.empty((count, delays, steps, neurons)),
        observed={name: np.empty((count, steps)) for name in piece.observed},
        growth=np.empty((count, steps)) if follows else None,
        end=np.empty((count, *state)),
        tangent=np.empty((count, *state)) if follows else None,
    )


class _Follower(NamedTuple):
    """What all groups of a part's runs are followed with."""

    prepared: Prepared
    space: Workspace
    onlooker: Onlooker | None  # if any run hides its observables
    vectors: np.ndarray | None  # the tangent vectors to go on with
    delays: int  # how many delayed variables are recorded
    shown: StateShapes  # as `_shown` gives them
    cells: np.ndarray  # (run, entry): where its state lies in a lane


def _follow(
    follower: _Follower, group: np.ndarray, transient: int, steps: int, longest: int
) -> Iterator[Stretch]:
    """The stretches of the runs that are in the lanes. Without steps, there is one empty one."""
    prepared, space, onlooker, vectors, delays, shown, _ = follower
    label = prepared.packed.label[group]
    follows = len(space.tangents) > 0
    per_call = space.steps_per_call
    cells = follower.cells[group], np.arange(len(group))[:, None]
    memory = space.memory[space.layout["state_at"] :]
    if vectors is not None:
        sizes = np.ascontiguousarray(prepared.equations.state.largest(np.abs(memory[cells])))
        given = np.ascontiguousarray(vectors[group], np.float64)
        _set_tangents(space, given, sizes, tangents.ROUNDING)
    hidden = np.zeros(len(group), bool)
    beside = space  # It serves only if some run hides its observables.
    if onlooker is not None:
        hidden = prepared.packed.runs["hides_observables"][group] > 0
        beside = onlooker.loaded_with(group)
    pass_steps(space, transient)
    for first in range(0, max(steps, 1), longest):
        length = min(longest, steps - first)
        states = np.empty((len(group), length * shown.size))
        observed = np.empty((len(prepared.observed), len(group), length))
        growth = np.empty((len(group), length))
        delayed = np.empty((len(group), delays, length, label.shape[1]))
        record = _Record(states, delayed, observed, growth)
        for done in range(0, length, per_call):
            _record(space, beside, hidden, label, done, min(length, done + per_call), record)
        tangent = None
        if follows:
            scale = space.tangents[0, at.SCALE, : len(group), None]
            tangent = space.tangents[0, at.TANGENT_ROWS :][cells] * scale
        yield Stretch(
            runs=slice(int(group[0]), int(group[-1]) + 1),
            steps=slice(first, first + length),
            states=shown.split_series(states, length),
            delayed=delayed,
            observed=dict(zip(prepared.observed, observed, strict=True)),
            growth=growth if follows else None,
            end=memory[cells],
            tangent=tangent,
        )


def outputs(runs: Runs) -> np.ndarray:
    """(run, neuron): x at the start."""
    if getattr(runs.model, "setup", None) is not None:
        equations = GraphInputs(runs.take(slice(1))).equations
        if not _output_needs_setup(runs, equations):
            runs = _with_output_alone(runs, equations)  # This spares each run its costly setup.
    found = []
    for _, part in parts(runs):
        every = np.arange(len(part.runs))
        prepared = prepare(part, use_classes=False)
        space = new_workspace(prepared, 0, every)
        x = space.memory[space.layout["output_at"] :][: runs.neurons]
        for group in load_groups(prepared, space, every):
            found.append(x[:, : len(group)].T.copy())
    return np.concatenate(found)


def _output_needs_setup(runs: Runs, equations: Equations) -> bool:
    """Whether the model's `output` reads an attribute other than its real parameters."""
    output: Any = equations.output
    reads = {node.value for node in ancestors([output])}
    attributes = {name for name in reads if str(name).startswith("self.")}
    return not attributes <= {f"self.{name}" for name in runs.reals}


def _with_output_alone(runs: Runs, equations: Equations) -> Runs:
    """The same starts, of a model whose step does nothing and which has no other method."""
    methods = {
        "step": lambda net, x, *state: state,
        "setup": None,
        "energy": None,
        "escaped": None,
        "observe": None,
        "events": None,
    }
    model = with_attributes(runs.model, methods)
    declared = equations.state.first(len(model.state))
    return replace(runs, model=model, start=runs.start[:, : declared.size])


def two_orbit_growth(runs: Runs, transient: int, marks: np.ndarray, d0: float) -> np.ndarray:
    """Qin and Oommen's Algorithm 1 for the first run: log separation summed up to each mark.

    A neighbour steps beside the orbit, and is pulled back after every step. Its distance is `d0`
    for a state of ordinary size, from 1 to 1,000, and in proportion for a smaller or larger one.
    """
    runs = runs.take(np.zeros(2, int))  # The first run twice: the orbit, and its neighbour.
    total_steps = transient + marks[-1]
    early_state = advance(runs, 0, transient=min(FIRST_STEPS, total_steps)).end[0]

    prepared = prepare(GraphInputs(runs), use_classes=False)
    state = prepared.equations.state
    earlier = state.largest(np.abs(early_state))  # each variable's largest size so far
    space = new_workspace(prepared, 0, np.arange(2), side_by_side=True)
    next(load_groups(prepared, space, np.arange(2)))
    memory = space.memory[space.layout["state_at"] :]
    cells = _state_cells(space, prepared.packed.label)
    orbit, _ = memory[cells]

    logarithms = np.empty(len(marks))
    total, mark = 0.0, 0
    with np.errstate(all="ignore"):
        # The first direction is random, in each variable's own unit.
        first_sizes = np.where(earlier > 0, earlier, earlier.max() or 1.0)
        units = state.per_entry(_unit(first_sizes))
        direction = np.random.default_rng(0).normal(size=orbit.shape) * units
        length = np.linalg.norm(direction)
        for time in range(total_steps):
            if time % _RESCALE_EVERY == 0:
                sizes = state.largest(np.abs(orbit)) if time > 0 else earlier
                earlier = np.maximum(earlier, sizes)
                shares = np.sqrt(np.add.reduceat((direction / length) ** 2, state.starts))
                separation = d0 * _unit_along(shares, sizes, earlier)
            neighbour = orbit + direction * (separation / length)
            # A start may give its own x, which the neighbour then shares.
            _step_beside(space, neighbour, time > 0 or runs.start_output is None)
            orbit, neighbour = memory[cells]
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


@kernel
def _step_beside(space: Workspace, neighbour: np.ndarray, refresh: bool) -> None:
    """Put this state into the second lane, and take a step."""
    write_entries(space, space.memory[space.layout.state_at :], np.int64(1), neighbour)
    take_steps(space, ONE_STEP, refresh)


def _unit(size: Any) -> Any:
    """The factor by which a size lies outside 1 to 1,000."""
    return size / np.clip(size, 1, 1000)


def _unit_along(shares: np.ndarray, sizes: np.ndarray, earlier: np.ndarray) -> float:
    """The unit of the state's size, in which each variable counts by its share of the direction.

    It stays above the rounding that the variables' `earlier` sizes have left.
    """
    size, least = np.hypot.reduce(shares * [sizes, FADED * earlier], axis=1)
    return max(_unit(size), least) or 1.0


def _shown(prepared: Prepared) -> StateShapes:
    """A stretch shows the declared variables and any x, but not the variables that delays add."""
    equations = prepared.equations
    shapes = dict(equations.state.first(len(equations.declared)))
    if equations.output is not None:
        shapes["x"] = (equations.recording.lengths.neurons,)
    return StateShapes(shapes)


def _state_cells(space: Workspace, label: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The index that turns a state or a tangent vector from (cell, lane) into (run, entry)."""
    return state_places(space, label), np.arange(len(label))[:, None]


@kernel
def _set_tangents(space: Workspace, vectors: np.ndarray, sizes: np.ndarray, part: float) -> None:
    """Put unit vectors (run, entry) into the lanes. One of zeros has collapsed.

    A vector goes on where the cue changes, and so gains a generic `part`, by which it can turn to
    any direction.
    """
    for lane in range(len(vectors)):
        write_entries(space, space.tangents[0, at.TANGENT_ROWS :], lane, vectors[lane])
        space.tangents[0, at.SCALE, lane] = 0
        for entry in vectors[lane]:
            if entry != 0:
                space.tangents[0, at.SCALE, lane] = 1
        tangents.revive(space, lane, space.layout.neurons, part, sizes[lane])


class _Record(NamedTuple):
    """The arrays of a Stretch that `_record` fills."""

    states: np.ndarray  # (run, entry): each variable that is shown, as (time, its own entries)
    delayed: np.ndarray
    observed: np.ndarray  # (observable, run, time)
    growth: np.ndarray


@kernel
def _record(
    space: Workspace,
    beside: Workspace,
    hidden: np.ndarray,
    label: np.ndarray,
    first: int,
    stop: int,
    record: _Record,
) -> None:
    """Take the steps first .. stop - 1 of a stretch, and copy each into the record.

    The lanes whose observables are `hidden` have them computed in the workspace `beside`.
    """
    layout = space.layout
    follows = len(space.tangents) > 0
    asked = extras.OBSERVE if len(record.observed) > 0 else NO_EXTRAS
    any_hidden = False
    for lane in range(len(label)):
        any_hidden |= hidden[lane]
    for step in range(first, stop):
        if follows:  # A vector that has collapsed, or has yet to begin, is seeded.
            for lane in range(len(label)):
                tangents.seed(space, lane, layout.neurons, np.False_)
        workspace.step(space, ONE_STEP, asked, FIRST_RECORD)
        if any_hidden:
            look(beside, space, label)
        for lane in range(len(label)):
            tape = beside.tape if hidden[lane] else space.tape
            for index in range(len(record.observed)):
                record.observed[index, lane, step] = tape[0, layout.observed_at + index, lane]
            if follows:
                record.growth[lane, step] = math.log(space.tape[0, layout.lengths_at, lane])
            for index in range(record.delayed.shape[1]):
                first_cell = workspace.first_cell(space, layout.declared + index)
                for neuron in range(layout.neurons):
                    cell = first_cell + label[lane, neuron]
                    record.delayed[lane, index, step, neuron] = space.memory[cell, lane]
        if record.states.shape[1] > 0:
            _copy_shown(space, label, step, record)


@helper
def _copy_shown(space: Workspace, label: np.ndarray, step: int, record: _Record) -> None:
    """Copy the declared variables and any x of all lanes into that step of the record."""
    layout, steps = space.layout, record.growth.shape[1]
    begins = 0
    for shown in range(layout.declared + layout.outputs):
        variable = shown if shown < layout.declared else layout.variables  # which is x
        first, count = workspace.first_cell(space, variable), space.variables[variable].length
        is_row = count == 0
        count = layout.neurons if is_row else count
        for lane in range(len(label)):
            for entry in range(count):
                cell = first + (label[lane, entry] if is_row else entry)
                place = begins + step * count + entry
                record.states[lane, place] = space.memory[cell, lane]
        begins += count * steps
