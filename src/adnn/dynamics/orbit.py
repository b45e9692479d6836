"""Orbits step by step. They use the measuring kernel's arithmetic, so the two agree bit for bit."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from adnn.dynamics.block import Block, load_run, new_block, seed_tangents, take_growth
from adnn.dynamics.classes import Classes, find_classes
from adnn.dynamics.jit import helper, kernel
from adnn.dynamics.runs import ETA, XI, Runs, X
from adnn.dynamics.simd import LANES
from adnn.dynamics.step import step_orbit, step_tangents

_PIECE = 2**19  # Neuron steps per run between returns to Python.
_NO_STATES, _NO_GROWTH = np.zeros((0, 3, 0, 0)), np.zeros((0, 0))


class Piece(NamedTuple):
    first_run: int
    first_step: int
    states: np.ndarray  # (run, ETA .. X, time, neuron)


def orbit_pieces(runs: Runs, transient: int, steps: int) -> Iterator[Piece]:
    """The states at t = transient + 1 .. transient + steps, in pieces of bounded size."""
    classes = find_classes(runs)
    block = new_block(runs, classes, 0)
    neurons = runs.cue.shape[1]
    length = max(1, _PIECE // neurons)
    for first in range(0, len(runs.cue), LANES):
        count = _load(block, runs, classes, first)
        label = classes.label[first : first + count]
        for done in range(0, transient, length):
            _record(block, label, min(length, transient - done), _NO_STATES, _NO_GROWTH)
        for done in range(0, steps, length):
            states = np.empty((count, 3, min(length, steps - done), neurons))
            _record(block, label, states.shape[2], states, _NO_GROWTH)
            yield Piece(first, done, states)


def follow(
    segments: Sequence[Runs], lengths: Sequence[int]
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Take runs through several inputs in turn, with no reset; only the first one's start counts.

    Yields, for a few runs at a time, the states (run, ETA .. X, time, neuron) and the logarithm
    of a tangent vector's growth at each step (run, time).
    """
    classes = find_classes(segments[0], reduce=False)
    total, neurons = segments[0].cue.shape
    for first in range(0, total, LANES):
        label = classes.label[first : first + LANES]
        states, growth, previous = [], [], None
        for runs, length in zip(segments, lengths, strict=True):
            block = new_block(runs, classes, 1)
            _load(block, runs, classes, first)
            if previous is not None:
                for carried in ("eta", "xi", "x", "slope", "scale"):
                    getattr(block, carried)[:] = getattr(previous, carried)
            states.append(np.empty((len(label), 3, length, neurons)))
            growth.append(np.empty((len(label), length)))
            _record(block, label, length, states[-1], growth[-1])
            previous = block
        yield np.concatenate(states, axis=2), np.concatenate(growth, axis=1)


def two_orbit_growth(runs: Runs, transient: int, marks: np.ndarray, d0: float) -> np.ndarray:
    """The paper's Algorithm 1 for the first run: log separation summed up to each mark.

    A neighbour at distance d0 steps beside the orbit, and is pulled back to d0 after every step.
    """
    classes = find_classes(runs, reduce=False)
    orbit, neighbour = new_block(runs, classes, 0), new_block(runs, classes, 0)
    _load(orbit, runs, classes, 0)
    _load(neighbour, runs, classes, 0)
    push = np.random.default_rng(0).normal(size=(2, len(orbit.members)))
    push *= d0 / np.linalg.norm(push)
    _separate(orbit, neighbour, push, d0, runs.epsilon[0], transient)
    lengths = np.diff(marks, prepend=0)
    return np.cumsum([_separate(orbit, neighbour, push, d0, runs.epsilon[0], n) for n in lengths])


def transient_lengths(runs: Runs, period: np.ndarray, horizon: int) -> np.ndarray:
    """The first step from which the output repeats with the state's period; NaN without one."""
    classes = find_classes(runs)
    ahead, behind = new_block(runs, classes, 0), new_block(runs, classes, 0)
    lengths = np.full(len(period), np.nan)
    settled = np.flatnonzero(period)
    for first in range(0, len(settled), LANES):
        chosen = settled[first : first + LANES]
        some = runs.take(chosen)
        their_classes = Classes(classes.label[chosen], classes.sizes[chosen])
        _load(ahead, some, their_classes, 0)
        last_mismatch = np.zeros(len(chosen), np.int64)
        _compare_shifted(ahead, behind, some, their_classes, period[chosen], horizon, last_mismatch)
        lengths[chosen] = last_mismatch + 1
    return lengths


@kernel
def _load(block: Block, runs: Runs, classes: Classes, first: int) -> int:
    """Fill the lanes with consecutive runs, and return how many there were."""
    count = min(LANES, len(runs.cue) - first)
    for lane in range(count):
        load_run(block, lane, runs, classes, first + lane)
    return count


@helper
def _step(block: Block) -> None:
    step_orbit(block, len(block.members))


@kernel
def _record(
    block: Block, label: np.ndarray, steps: int, states: np.ndarray, growth: np.ndarray
) -> None:
    for t in range(steps):
        for lane in range(len(growth)):
            seed_tangents(block, lane, len(block.members))
            take_growth(block, np.int64(0), lane)
        step_tangents(block, len(block.members))
        _step(block)
        for lane in range(len(growth)):
            growth[lane, t] = take_growth(block, np.int64(0), lane)
        for lane in range(len(states)):
            for i in range(label.shape[1]):
                c = label[lane, i]
                states[lane, ETA, t, i] = block.eta[0, c, lane]
                states[lane, XI, t, i] = block.xi[0, c, lane]
                states[lane, X, t, i] = block.x[0, c, lane]


@kernel
def _separate(
    orbit: Block, neighbour: Block, push: np.ndarray, d0: float, epsilon: float, steps: int
) -> float:
    total = 0.0
    for _ in range(steps):
        for c in range(len(orbit.members)):
            eta, xi = orbit.eta[0, c, 0], orbit.xi[0, c, 0]
            neighbour.eta[0, c, 0], neighbour.xi[0, c, 0] = eta + push[0, c], xi + push[1, c]
            neighbour.x[0, c, 0] = 1 / (1 + np.exp(-(eta + xi + push[0, c] + push[1, c]) / epsilon))
            if orbit.x[0, c, 0] == 0 or orbit.x[0, c, 0] == 1:  # A start need not have x = f(y).
                neighbour.x[0, c, 0] = orbit.x[0, c, 0]
        _step(orbit)
        _step(neighbour)
        square = 0.0
        for c in range(len(orbit.members)):
            square += (neighbour.eta[0, c, 0] - orbit.eta[0, c, 0]) ** 2
            square += (neighbour.xi[0, c, 0] - orbit.xi[0, c, 0]) ** 2
        shrink = d0 / np.sqrt(square)
        total -= np.log(shrink)
        if square > 0:  # Otherwise the orbits have merged, and the last push serves again.
            for c in range(len(orbit.members)):
                push[0, c] = shrink * (neighbour.eta[0, c, 0] - orbit.eta[0, c, 0])
                push[1, c] = shrink * (neighbour.xi[0, c, 0] - orbit.xi[0, c, 0])
    return total


@kernel
def _compare_shifted(
    ahead: Block,
    behind: Block,
    runs: Runs,
    classes: Classes,
    period: np.ndarray,
    horizon: int,
    last_mismatch: np.ndarray,
) -> None:
    """Run each orbit beside a copy that starts one period later."""
    for t in range(1, horizon + 1):
        _step(ahead)
        _step(behind)
        for lane in range(len(period)):
            if t == period[lane]:
                load_run(behind, lane, runs, classes, lane)
            elif t > period[lane]:
                differs = False
                for c in range(classes.sizes[lane]):
                    differs |= (ahead.x[0, c, lane] > 0.5) != (behind.x[0, c, lane] > 0.5)
                if differs:
                    last_mismatch[lane] = t - period[lane]
