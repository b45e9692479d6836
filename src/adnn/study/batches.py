"""Cutting a box into batches for the engine, in which identical runs stand once."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from threading import Lock
from typing import Any, NamedTuple

import numpy as np

from adnn.base import streams
from adnn.base.regions import cut
from adnn.engine.runs import MANY_EXPONENTS, Cues, Runs
from adnn.inputs.connections.forms import Weights
from adnn.measures.exponent_error import ERROR_BLOCKS
from adnn.study.cost import seconds_per_run
from adnn.study.design import Design, Values
from adnn.study.grid import Box
from adnn.study.threads import on_threads
from adnn.study.wiring import weights_for, wire

Arrays = dict[str, np.ndarray]

_BATCH_SECONDS = 3.0  # Short enough to show progress and to answer Ctrl-C.
_LANES = 16  # the most runs that step side by side


class Batch(NamedTuple):
    """Distinct runs, and the places of a box that they serve."""

    runs: Runs
    values: Values
    inputs: np.ndarray  # (run,): the place of each run's input
    place: np.ndarray  # (record,)
    source: np.ndarray  # (record,): the run that gives each place its result
    identity: Arrays  # (run,) each: run_id, system_id and drawn_network


def survey(design: Design, box: Box, threads: int = 1, baselines: bool = False) -> Arrays:
    """`Design.survey` for all of a box's inputs, in the order of their places."""
    size = design.runs_per_batch
    if design.sets_per_batch:
        size = min(size, box.count(design.stimulus_axes) * design.sets_per_batch)
    parts = np.split(_by_network(design, box), range(size, box.inputs, size))
    found: Arrays = {}
    for place, part in on_threads(lambda p: (p, design.survey(box, p, baselines)), parts, threads):
        store_rows(found, box.inputs, place, part)
    return found


def store_rows(arrays: Arrays, rows: int, place: np.ndarray, part: Arrays) -> None:
    """Write a part's rows at these places, making each array when it first comes up."""
    for name, values in part.items():
        if name not in arrays:
            arrays[name] = np.empty((rows, *values.shape[1:]), values.dtype)
        arrays[name][place] = values


def _by_network(design: Design, box: Box) -> np.ndarray:
    """The inputs' places, ordered so that those of one stored set and trial lie together."""
    places = np.arange(box.inputs).reshape(-1, box.count(design.stimulus_axes), len(box.trials))
    return places.swapaxes(1, 2).ravel()


def batches(design: Design, box: Box) -> Iterator[Batch]:
    """Batches that cover a box."""
    return (recipe() for recipe in recipes(design, box, survey(design, box)))


def recipes(
    design: Design, box: Box, surveyed: Arrays, threads: int = 1
) -> Iterator[Callable[[], Batch]]:
    """For each batch a function that makes it, on any thread."""
    inputs = _by_network(design, box)
    for setting in _settings(design, box):
        hashes, _ = _hashes(design, setting.values, surveyed, inputs, box.trial(inputs))
        _, first, source = np.unique(hashes, return_index=True, return_inverse=True)
        distinct = np.sort(first)
        source = np.searchsorted(distinct, first)[source]
        size = _batch_size(design, setting.values, len(distinct) * len(setting.points), threads)
        spans = cut(setting.points, -(-len(setting.points) // size))
        per_batch = max(1, size // len(spans[-1]))
        for group in _groups(design, box, setting, inputs, distinct, source, per_batch):
            for points in spans:
                yield partial(_make_batch, design, box, surveyed, group, points)


def trials_differ(design: Design, box: Box) -> bool:
    """Whether a trial draws anything but its inputs, anywhere in the box."""
    settings = (setting.values for setting in _settings(design, box))
    return any(design.draws_start(values) or design.draws_system(values) for values in settings)


class _Setting(NamedTuple):
    """One value of each axis that is fixed within a batch.

    A run's place is the sum of one of the `copies`, one of the `points`, and its input's place.
    """

    values: dict[str, Any]  # of its first run
    copies: np.ndarray  # the settings that differ from it only in what has no effect
    points: np.ndarray  # the combinations of the per-run axes that it has


def _settings(design: Design, box: Box) -> Iterator[_Setting]:
    # Listed points count among the per-run axes, even if some of their columns are fixed.
    per_batch = [a for a in box.values if a in design.defaults and a not in design.per_run_axes]
    per_batch = [axis for axis in per_batch if axis not in box.input_axes]
    stride = box.runs // box.count(per_batch)
    listed = [
        n for n, (axis, _) in box.columns.items() if axis != n and n not in design.per_run_axes
    ]
    for points in _alike(box, np.arange(0, stride, box.inputs), listed):
        served: dict[tuple[Any, ...], list[int]] = {}
        for offset in range(0, box.runs, stride):
            values = design.essential(box.at(offset + points[0]))
            served.setdefault(tuple(values[axis] for axis in per_batch), []).append(offset)
        for copies in served.values():
            values = design.essential(box.at(copies[0] + points[0]))
            read = design.connect_reads(values) if design.uses_weights(values) else set()
            for own in _alike(box, points, sorted(read - {"rng"})):
                yield _Setting(design.essential(box.at(copies[0] + own[0])), np.array(copies), own)


def _alike(box: Box, places: np.ndarray, names: list[str]) -> list[np.ndarray]:
    """The places, in groups that agree in these quantities."""
    group = np.zeros(len(places), np.int64)
    for name in names:
        values, index = np.unique(box.column(name, places), return_inverse=True)
        group = np.unique(group * len(values) + index, return_inverse=True)[1]
    order = np.argsort(group, kind="stable")
    return np.split(places[order], 1 + np.flatnonzero(np.diff(group[order])))


def _hashes(
    design: Design, values: Values, surveyed: Arrays, inputs: np.ndarray, trial: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """64 bits that are equal for identical runs at one point, across trials and seeds.

    The second result leaves out the start, and so is equal for runs of one dynamical system.
    """
    drawn, system = streams.trial_keys(design.seed, trial), surveyed["hash"][inputs]
    if design.draws_system(values):
        system = streams.mix(system + drawn)
    if design.initial is None:
        width = values["start_width"] if values["start"] == "random" else None
        start = streams.stream(0, values["start"], repr(width))
    else:
        start = streams.stream(0, "initial", json.dumps(design.initial, sort_keys=True))
    run = streams.branch(system + start, surveyed["tag"][inputs])
    for axis in design.initial_axes:
        run = streams.mix(run + np.array(values[axis], np.float64).view(np.uint64))
    return streams.mix(run + drawn) if design.draws_start(values) else run, system


def _batch_size(design: Design, values: Values, runs: int, threads: int) -> int:
    transitions = design.size["patterns"] ** 2 * ("transitions" in design.measures)
    timely = int(_BATCH_SECONDS / seconds_per_run(design, values))
    if design.exponents <= MANY_EXPONENTS and timely < 4 * _LANES:
        timely = _LANES  # A smaller batch would leave lanes idle.
    size = min(
        design.runs_per_batch,
        max(8, 2**22 // (ERROR_BLOCKS * design.exponents + transitions)),
        timely,
        max(4 * _LANES, runs // (8 * threads)) if threads > 1 else runs,
    )
    return max(1, size)


@dataclass
class _SharedWeights:
    """A matrix that several batches need, made by the first thread that gets to one."""

    lock: Any = field(default_factory=Lock)
    made: Weights | None = None

    def get(self, design: Design, values: Values, cues: Cues | None, trial: int) -> Weights | None:
        with self.lock:
            self.made = self.made or weights_for(design, values, cues, trial)
            return self.made


class _Group(NamedTuple):
    """Distinct inputs under one setting, and the places that they serve at its first point."""

    values: dict[str, Any]
    inputs: np.ndarray
    place: np.ndarray
    source: np.ndarray
    weights: _SharedWeights | None


def _groups(
    design: Design,
    box: Box,
    setting: _Setting,
    inputs: np.ndarray,
    distinct: np.ndarray,
    source: np.ndarray,
    size: int,
) -> Iterator[_Group]:
    """Up to `size` inputs at a time. Input i is the same as input `distinct[source[i]]`."""
    shared, ends = design.shares_a_matrix(setting.values), [0, len(distinct)]
    if design.sets_per_batch or design.draws_weights(setting.values):
        network = distinct // box.count(design.stimulus_axes)
        block = network // (1 if shared else design.sets_per_batch)
        ends = [0, *(1 + np.flatnonzero(np.diff(block))), len(distinct)]
    records = np.argsort(source, kind="stable")
    starts = np.append(0, np.cumsum(np.bincount(source)))
    for first, last in pairwise(ends):
        weights = _SharedWeights() if shared else None
        for span in cut(range(first, last), -(-(last - first) // size)):
            own = records[starts[span.start] : starts[span.stop]]
            yield _Group(
                setting.values,
                inputs[distinct[span.start : span.stop]],
                (setting.copies[:, None] + inputs[own]).ravel(),
                np.tile(source[own] - span.start, len(setting.copies)),
                weights,
            )


def _make_batch(
    design: Design, box: Box, surveyed: Arrays, group: _Group, points: np.ndarray
) -> Batch:
    cues, first_trial = design.cues(box, group.inputs), box.trial(int(group.inputs[0]))
    weights = group.weights.get(design, group.values, cues, first_trial) if group.weights else None
    # One input's points lie side by side, since their neurons fall into the same classes.
    chosen = np.repeat(np.arange(len(group.inputs)), len(points))
    inputs = group.inputs[chosen]
    values = group.values | {
        axis: np.tile(box.column(axis, points), len(group.inputs)) for axis in design.per_run_axes
    }
    run, system = _hashes(design, values, surveyed, inputs, box.trial(inputs))
    return Batch(
        wire(design, values, cues and cues.take(chosen), box.trial(inputs), weights),
        values,
        inputs,
        (group.place[:, None] + points).ravel(),
        (group.source[:, None] * len(points) + np.arange(len(points))).ravel(),
        {
            "run_id": streams.as_ids(run),
            "system_id": streams.as_ids(system),
            "drawn_network": np.full(len(inputs), design.draws_network(values)),
        },
    )
