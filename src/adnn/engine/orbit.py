"""Orbits step by step. They use the measuring kernel's arithmetic, so the two agree bit for bit."""

import math
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from adnn.compiler.llvm import memory_map as at
from adnn.compiler.tracing.graph import ancestors
from adnn.compiler.tracing.setup import with_attributes
from adnn.engine import tangents, workspace
from adnn.engine.graph_inputs import GraphInputs
from adnn.engine.jit import kernel
from adnn.engine.packing import Packed, Prepared, parts, prepare
from adnn.engine.runs import Runs, Stretch
from adnn.engine.sizes import FADED, FIRST_STEPS
from adnn.engine.workspace import Workspace, new_workspace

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
        prepared = prepare(part, use_classes=not follows, observes=observe.__contains__)
        space = new_workspace(prepared, int(follows), np.arange(len(part.runs)))
        vectors = tangent[cut] if isinstance(tangent, np.ndarray) else None
        lanes, rows = space.memory.shape[1], space.numbers["declared"] + space.numbers["outputs"]
        longest = max(1, _VALUES_AT_ONCE // int(min(lanes, len(part.runs)) * rows * runs.neurons))
        # Short orbits are yielded many at a time, which spares the caller's time.
        together = lanes * max(1, longest // (steps + int(space.numbers["variables"])))
        for first in range(0, len(part.runs), together):
            chosen = np.arange(first, min(len(part.runs), first + together))
            pieces: Iterable[Stretch] = (
                piece
                for group in groups(prepared, space, chosen)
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
        count, follows = runs.stop - runs.start, piece.growth is not None
        if whole is None:
            (_, rows, _, neurons), state = piece.states.shape, piece.end.shape[1:]
            whole = Stretch(
                runs,
                slice(0, steps),
                states=np.empty((count, rows, steps, neurons)),
                observed={name: np.empty((count, steps)) for name in piece.observed},
                growth=np.empty((count, steps)) if follows else None,
                end=np.empty((count, *state)),
                tangent=np.empty((count, *state)) if follows else None,
            )
        own = _shifted(piece.runs, -runs.start)
        whole.states[own, :, piece.steps], whole.end[own] = piece.states, piece.end
        for name, values in piece.observed.items():
            whole.observed[name][own, piece.steps] = values
        if follows:
            whole.growth[own, piece.steps], whole.tangent[own] = piece.growth, piece.tangent
    return whole


def _follow(
    prepared: Prepared,
    space: Workspace,
    group: np.ndarray,
    vectors: np.ndarray | None,
    transient: int,
    steps: int,
    longest: int,
) -> Iterator[Stretch]:
    """The stretches of the runs that are in the lanes."""
    label, follows = prepared.packed.label[group], len(space.tangents) > 0
    rows = space.numbers["declared"] + space.numbers["outputs"]
    per_call = space.steps_per_call
    if vectors is not None:
        _set_tangents(space, vectors[group])
    skip(space, transient)
    for first in range(0, max(steps, 1), longest):
        length = min(longest, steps - first)
        states = np.empty((len(group), rows, length, label.shape[1]))
        observed = np.empty((len(prepared.observed), len(group), length))
        growth, tangent = np.empty((len(group), length)), None
        for done in range(0, length, per_call):
            _record(space, label, done, min(length, done + per_call), states, observed, growth)
        if follows:
            tangent = _per_neuron(_tangent_rows(space) * space.tangents[0, at.SCALE], label)
        yield Stretch(
            runs=slice(int(group[0]), int(group[-1]) + 1),
            steps=slice(first, first + length),
            states=states,
            observed=dict(zip(prepared.observed, observed, strict=True)),
            growth=growth if follows else None,
            end=_per_neuron(_state_rows(space)[: space.numbers["variables"]], label),
            tangent=tangent,
        )


def outputs(runs: Runs) -> np.ndarray:
    """(run, neuron): x at the start."""
    if getattr(runs.model, "setup", None) is not None:
        output: Any = GraphInputs(runs.take(slice(1))).equations.output
        reads = {node.value for node in ancestors([output])}
        own = {name for name in reads if str(name).startswith("self.")}
        if own <= {f"self.{name}" for name in runs.reals}:  # Then no run needs its costly setup.
            still = {"step": lambda net, x, *state: state, "setup": None}
            model = with_attributes(
                runs.model, still | dict.fromkeys(["energy", "escaped", "observe"])
            )
            runs = replace(runs, model=model, start=runs.start[:, : len(model.state)])
    found = []
    for _, part in parts(runs):
        every = np.arange(len(part.runs))
        prepared = prepare(part, use_classes=False)
        space = new_workspace(prepared, 0, every)
        last = _state_rows(space)[-1:]
        for group in groups(prepared, space, every):
            found.append(_per_neuron(last, prepared.packed.label[group])[:, 0])
    return np.concatenate(found)


def two_orbit_growth(runs: Runs, transient: int, marks: np.ndarray, d0: float) -> np.ndarray:
    """Qin and Oommen's Algorithm 1 for the first run: log separation summed up to each mark.

    A neighbour steps beside the orbit, and is pulled back after every step. Its distance is `d0`
    for a state of ordinary size, from 1 to 1,000, and in proportion for a smaller or larger one.
    """
    runs, total_steps = runs.take(np.zeros(2, int)), transient + marks[-1]
    early = advance(runs, 0, transient=min(FIRST_STEPS, total_steps)).end[0]
    earlier = np.abs(early).max(axis=1)
    prepared = prepare(GraphInputs(runs), use_classes=False)
    space = new_workspace(prepared, 0, np.arange(2), side_by_side=True)
    next(groups(prepared, space, np.arange(2)))
    rows, (variables, neurons) = _state_rows(space), early.shape
    orbit, neighbour = rows[:variables, :neurons, 0], rows[:variables, :neurons, 1]
    apart = np.random.default_rng(0).normal(size=orbit.shape)
    logarithms = np.empty(len(marks))
    total, mark = 0.0, 0
    with np.errstate(all="ignore"):
        apart *= _unit(np.where(earlier > 0, earlier, earlier.max() or 1.0))[:, None]
        direction, length = apart, np.linalg.norm(apart)
        for time in range(total_steps):
            if time % _RESCALE_EVERY == 0:
                sizes = np.abs(orbit).max(axis=1) if time else earlier
                earlier = np.maximum(earlier, sizes)
                # Each variable's size counts as far as the neighbour differs in it.
                shares = np.linalg.norm(direction / length, axis=1)
                size, least = np.hypot.reduce(shares * [sizes, FADED * earlier], axis=1)
                separation = d0 * (max(_unit(size), least) or 1.0)
            neighbour[:] = orbit + direction * (separation / length)
            rows[:, neurons:, 1] = rows[:, :1, 1]  # The padding follows the first neuron.
            # A start may give its own x, which the neighbour then shares.
            take_steps(space, 1, time > 0 or runs.start_output is None)
            apart = neighbour - orbit
            distance = np.sqrt(np.vdot(apart, apart))
            if 0 < distance < np.inf:  # If the orbits have merged, the last direction serves again.
                direction, length = apart, distance
            if time >= transient:
                total += np.log(distance / separation)
            if time + 1 == transient + marks[mark]:
                logarithms[mark], mark = total, mark + 1
    return logarithms


def _unit(size: Any) -> Any:
    """The factor by which a size lies outside 1 to 1,000."""
    return size / np.clip(size, 1, 1000)


def groups(prepared: Prepared, space: Workspace, chosen: np.ndarray) -> Iterator[np.ndarray]:
    """Put the chosen runs into the lanes, as many at a time as there are lanes."""
    lanes = space.memory.shape[1]
    for first in range(0, len(chosen), lanes):
        _load(space, prepared.packed, chosen[first : first + lanes])
        yield chosen[first : first + lanes]


def _state_rows(space: Workspace) -> np.ndarray:
    """A view of (variable and then any x, class, lane)."""
    first, stop, row = (space.numbers[name] for name in ("state", "members", "row"))
    return space.memory[first:stop].reshape(-1, row, space.memory.shape[1])


def _tangent_rows(space: Workspace) -> np.ndarray:
    return space.tangents[0, at.TANGENT_ROWS :].reshape(-1, *_state_rows(space).shape[1:])


def _per_neuron(rows: np.ndarray, label: np.ndarray) -> np.ndarray:
    """From (variable, class, lane) to (run, variable, neuron)."""
    return rows[:, label, np.arange(len(label))[:, None]].swapaxes(0, 1)


def _set_tangents(space: Workspace, vectors: np.ndarray) -> None:
    count, _, neurons = vectors.shape
    rows = _tangent_rows(space)
    rows[:, :neurons, :count] = vectors.transpose(1, 2, 0)
    rows[:, neurons:] = rows[:, :1]
    space.tangents[0, at.SCALE, :count] = np.any(vectors, axis=(1, 2))


def skip(space: Workspace, steps: int) -> None:
    length = space.steps_per_call
    for done in range(0, steps, length):
        take_steps(space, min(length, steps - done), False)


@kernel
def _load(space: Workspace, packed: Packed, group: np.ndarray) -> None:
    workspace.load_group(space, packed, group)


@kernel
def take_steps(space: Workspace, steps: int, refresh: bool) -> None:
    if refresh:
        workspace.refresh(space)
    workspace.step(space, steps, np.int64(0), np.int64(0))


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
    numbers, follows = space.numbers, len(space.tangents) > 0
    for step in range(first, stop):
        for lane in range(len(label) if follows else 0):
            tangents.seed(space, lane, numbers.neurons, not follows)
        workspace.step(space, np.int64(1), at.OBSERVE if len(observed) else 0, np.int64(0))
        for lane in range(len(label)):
            for index in range(len(observed)):
                observed[index, lane, step] = space.tape[0, numbers.observed + index, lane]
            growth[lane, step] = math.log(space.tape[0, numbers.lengths, lane]) if follows else 0
            for shown in range(states.shape[1]):
                row = shown if shown < numbers.declared else numbers.variables
                for neuron in range(label.shape[1]):
                    cell = numbers.state + row * numbers.row + label[lane, neuron]
                    states[lane, shown, step, neuron] = space.memory[cell, lane]
