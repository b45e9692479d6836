"""Cutting a box into batches for the engine, so that identical runs are computed only once.

1. `survey` hashes what each input stores and shows.
2. `_settings` divides the box by the axes that all runs of a batch must share.
3. `_distinct_inputs` finds the inputs that give identical runs under a setting. All trials do so
   if nothing is drawn at random.
4. `_groups` divides the distinct inputs into groups whose patterns and weights fit in one batch.
5. `_make_batch` combines each input of a group with each of some values of the per-run axes.

A batch records which of its runs gives the result for each place of the box.
"""

import json
import math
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
from adnn.study.cost import box_seconds, seconds_per_run
from adnn.study.design import Design, Values
from adnn.study.grid import Box
from adnn.study.threads import on_threads
from adnn.study.wiring import weights_for, wire

Arrays = dict[str, np.ndarray]

_BATCH_SECONDS = 3.0  # Short enough to show progress and to answer Ctrl-C.
_LANES = 16  # the most runs of a network that step side by side
_ARRAY_ENTRIES = 2**21  # of the matrices and further vectors in a batch's states and constants
_RESULTS_PER_BATCH = 2**22  # the most numbers that the engine returns at once
# Threads that take several batches each end at about the same time. But any batch holds Python's
# lock for a while, and ends with a few unclear runs that leave most lanes idle.
_MOST_PER_THREAD, _WORTH_ANOTHER = 8, 0.5  # batches, and seconds
_LOCKED_SECONDS = 0.004


class Batch(NamedTuple):
    """Distinct runs, and the places of a box that get their results.

    `results[batch.place] = measured[batch.source]` copies them there.
    """

    runs: Runs
    values: Values
    inputs: np.ndarray  # (run,): the place of each run's input
    place: np.ndarray  # There are more places than runs if some runs of the box are identical.
    source: np.ndarray  # for each of those places, the run that gives its result
    identity: Arrays  # (run,) each: run_id, system_id and drawn_network


def survey(design: Design, box: Box, threads: int = 1, baselines: bool = False) -> Arrays:
    """`Design.survey` for all of a box's inputs, in the order of their places."""

    def survey_part(place: np.ndarray) -> tuple[np.ndarray, Arrays]:
        return place, design.survey(box, place, baselines)

    size = design.runs_per_batch
    if design.sets_per_batch:
        size = min(size, box.count(design.stimulus_axes) * design.sets_per_batch)
    parts = np.split(_inputs_by_network(design, box), range(size, box.inputs, size))
    found: Arrays = {}
    for place, part in on_threads(survey_part, parts, threads):
        store_rows(found, box.inputs, place, part)
    return found


def store_rows(arrays: Arrays, rows: int, place: np.ndarray, part: Arrays) -> None:
    """Write a part's rows at these places, making each array when it first comes up."""
    for name, values in part.items():
        if name not in arrays:
            arrays[name] = np.empty((rows, *values.shape[1:]), values.dtype)
        arrays[name][place] = values


def _inputs_by_network(design: Design, box: Box) -> np.ndarray:
    """The inputs' places, in the order (stored set, trial, cue) and not (stored set, cue, trial).

    One stored set in one trial is one network, whose patterns and weights are then made once.
    """
    places = np.arange(box.inputs).reshape(-1, box.count(design.stimulus_axes), len(box.trials))
    return places.swapaxes(1, 2).ravel()


def batches(design: Design, box: Box) -> Iterator[Batch]:
    """Batches that cover a box."""
    return (recipe() for recipe in recipes(design, box, survey(design, box)))


def recipes(
    design: Design, box: Box, surveyed: Arrays, threads: int = 1
) -> Iterator[Callable[[], Batch]]:
    """For each batch a function that makes it, so that any thread can do that work."""
    places = _inputs_by_network(design, box)
    seconds = _seconds_per_batch(box_seconds(design, box), threads) if threads > 1 else math.inf
    for setting in _settings(design, box):
        inputs = _distinct_inputs(design, box, surveyed, setting.values, places)
        points = len(setting.point_offsets)
        size = _batch_size(design, setting.values, len(inputs.distinct), points, seconds)
        # A batch takes as many points as it can hold, and then as many inputs as still fit.
        point_parts = cut(setting.point_offsets, math.ceil(points / size))
        inputs_per_batch = max(1, size // len(point_parts[-1]))  # The last part is the longest.
        for group in _groups(design, box, setting, inputs, inputs_per_batch):
            for point_offsets in point_parts:
                yield partial(_make_batch, design, box, surveyed, group, point_offsets)


def trials_differ(design: Design, box: Box) -> bool:
    """Whether a trial draws anything but its inputs, anywhere in the box."""
    return any(
        design.draws_start(setting.values) or design.draws_system(setting.values)
        for setting in _settings(design, box)
    )


class _Setting(NamedTuple):
    """One value of each axis that is fixed within a batch, and where its runs lie in the box.

    Each axis adds an offset to a run's place. Take a box with `graph: [full, random]`,
    `degree: [5, 10]`, `a: [1, 2, 3]` and two trials. The degree has no effect on a full graph, so
    (full, 5) and (full, 10) are one setting, whose runs begin at the `offsets` 0 and 6. The values
    of `a` add the `point_offsets` 0, 2 and 4, and the trials add 0 or 1.
    """

    values: dict[str, Any]  # of its first run
    offsets: np.ndarray  # of each combination of the fixed axes that gives this setting
    point_offsets: np.ndarray  # of each combination of the per-run axes and listed points in it


def _settings(design: Design, box: Box) -> Iterator[_Setting]:
    """The different settings of a box. Each of its runs has exactly one of them."""

    def values_at(place: int) -> dict[str, Any]:
        return design.essential(box.at(place))

    varying = (*design.per_run_axes, *box.input_axes)
    fixed_axes = [axis for axis in box.values if axis in design.defaults and axis not in varying]
    stride = box.runs // box.count(fixed_axes)  # They are the box's first axes.
    # Listed points lie among the per-run axes, but some of their columns may have to be fixed.
    fixed_columns = [name for name in box.listed if name not in design.per_run_axes]
    for points in _split_by(box, np.arange(0, stride, box.inputs), fixed_columns):
        offsets_by_setting: dict[tuple[Any, ...], list[int]] = {}
        for offset in range(0, box.runs, stride):
            values = values_at(offset + points[0])
            key = tuple(values[axis] for axis in fixed_axes)
            offsets_by_setting.setdefault(key, []).append(offset)
        for offsets in offsets_by_setting.values():
            # A batch has one matrix, so any real parameter that `connect` reads is fixed too.
            values = values_at(offsets[0] + points[0])
            read = design.connect_reads(values) if design.uses_weights(values) else set()
            for alike in _split_by(box, points, sorted(read - {"rng"})):
                yield _Setting(values_at(offsets[0] + alike[0]), np.array(offsets), alike)


def _split_by(box: Box, places: np.ndarray, names: list[str]) -> list[np.ndarray]:
    """The places, in groups that agree in these quantities."""
    group = np.zeros(len(places), np.int64)
    for name in names:
        values, index = np.unique(box.column(name, places), return_inverse=True)
        _, group = np.unique(group * len(values) + index, return_inverse=True)
    order = np.argsort(group, kind="stable")
    return np.split(places[order], _changes(group[order]))


def _changes(labels: np.ndarray) -> np.ndarray:
    """The indices at which a label differs from the one before: 2 and 3 for [7, 7, 8, 9]."""
    return 1 + np.flatnonzero(np.diff(labels))


class _Inputs(NamedTuple):
    """A box's inputs under one setting. Input i gives the same runs as `distinct[source[i]]`.

    If the inputs are like A, B, A, C, then `distinct` is [0, 1, 3] and `source` is [0, 1, 0, 2].
    """

    places: np.ndarray  # of all of them, ordered by network
    distinct: np.ndarray  # indices into `places`, in rising order
    source: np.ndarray  # (input,): an index into `distinct`


def _distinct_inputs(
    design: Design, box: Box, surveyed: Arrays, values: Values, places: np.ndarray
) -> _Inputs:
    hashes = _hashes(design, values, surveyed, places, box.trial(places)).run
    _, first_with_hash, hash_index = np.unique(hashes, return_index=True, return_inverse=True)
    distinct = np.sort(first_with_hash)
    return _Inputs(places, distinct, np.searchsorted(distinct, first_with_hash)[hash_index])


class _Hashes(NamedTuple):
    """64 bits for each run, which compare the runs at one grid point across trials and seeds."""

    run: np.ndarray  # equal for identical runs
    system: np.ndarray  # leaves out the start, and so is equal for runs of one dynamical system


def _hashes(
    design: Design, values: Values, surveyed: Arrays, inputs: np.ndarray, trial: np.ndarray
) -> _Hashes:
    """The seed and the trial count only where something is drawn from them.

    Results hold these hashes as `run_id` and `system_id`, so the way to compute them must stay.
    """
    trial_keys = streams.trial_keys(design.seed, trial)
    system = surveyed["hash"][inputs]
    if design.draws_system(values):
        system = streams.mix(system + trial_keys)
    if design.initial is None:
        width = values["start_width"] if values["start"] == "random" else None
        start = streams.stream(0, values["start"], repr(width))
    else:
        start = streams.stream(0, "initial", json.dumps(design.initial, sort_keys=True))
    run = streams.branch(system + start, surveyed["tag"][inputs])
    for axis in design.initial_axes:
        run = streams.mix(run + np.array(values[axis], np.float64).view(np.uint64))
    if design.draws_start(values):
        run = streams.mix(run + trial_keys)
    return _Hashes(run, system)


def _seconds_per_batch(seconds: float, threads: int) -> float:
    """For threads that share so much work. Very little of it is done soonest by only a few."""
    each = min(max(1, int(seconds / threads / _WORTH_ANOTHER)), _MOST_PER_THREAD)
    # With n batches it takes at least seconds / n + n * _LOCKED_SECONDS, which is least here.
    most = max(1, int(math.sqrt(seconds / _LOCKED_SECONDS)))
    return seconds / (most if most < threads else threads * min(each, most // threads))


def _batch_size(design: Design, values: Values, inputs: int, points: int, seconds: float) -> int:
    """The most runs in a batch, for so many distinct inputs. Threads want it to take `seconds`."""
    results_per_run = ERROR_BLOCKS * design.exponents
    if "transitions" in design.measures:
        results_per_run += design.size["patterns"] ** 2
    by_results = max(8, _RESULTS_PER_BATCH // results_per_run)

    per_run = seconds_per_run(design, values)
    by_time = int(_BATCH_SECONDS / per_run)
    if design.exponents <= MANY_EXPONENTS and by_time < 4 * _LANES:
        by_time = _LANES  # A smaller batch would leave lanes idle.

    parts = max(1, round(inputs * points * per_run / seconds))
    if parts <= inputs:
        by_threads = math.ceil(inputs / parts) * points
    else:
        by_threads = math.ceil(points / math.ceil(parts / inputs))
    by_threads = max(4 * _LANES, by_threads)
    by_arrays = max(8, _ARRAY_ENTRIES // (1 + design.traits(values).array_entries))
    return max(1, min(design.runs_per_batch, by_arrays, by_results, by_time, by_threads))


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
    """Distinct inputs under one setting, which go into a batch together."""

    values: dict[str, Any]
    inputs: np.ndarray  # their places
    place: np.ndarray  # the places that get their results, before a point's offset is added
    source: np.ndarray  # for each of those places, an index into `inputs`
    weights: _SharedWeights | None  # None if each batch makes its own


def _groups(
    design: Design, box: Box, setting: _Setting, inputs: _Inputs, size: int
) -> Iterator[_Group]:
    """The distinct inputs, up to `size` at a time."""
    shares_a_matrix = design.shares_a_matrix(setting.values)
    # The inputs whose source is d are by_source[starts[d] : starts[d + 1]].
    by_source = np.argsort(inputs.source, kind="stable")
    starts = np.append(0, np.cumsum(np.bincount(inputs.source)))
    for block in _network_blocks(design, box, setting.values, inputs.distinct):
        weights = _SharedWeights() if shares_a_matrix else None
        for part in cut(block, math.ceil(len(block) / size)):
            served = by_source[starts[part.start] : starts[part.stop]]
            yield _Group(
                values=setting.values,
                inputs=inputs.places[inputs.distinct[part.start : part.stop]],
                place=(setting.offsets[:, None] + inputs.places[served]).ravel(),
                source=np.tile(inputs.source[served] - part.start, len(setting.offsets)),
                weights=weights,
            )


def _network_blocks(design: Design, box: Box, values: Values, distinct: np.ndarray) -> list[range]:
    """Ranges of indices into `distinct`, each with no more networks than a batch can hold."""
    if not (design.sets_per_batch or design.draws_weights(values)):
        return [range(len(distinct))]  # All trials have the same patterns and weights.
    network = distinct // box.count(design.stimulus_axes)
    networks_per_batch = 1 if design.shares_a_matrix(values) else design.sets_per_batch
    ends = [0, *_changes(network // networks_per_batch), len(distinct)]
    return [range(first, stop) for first, stop in pairwise(ends)]


def _make_batch(
    design: Design, box: Box, surveyed: Arrays, group: _Group, point_offsets: np.ndarray
) -> Batch:
    """A run for each of the group's inputs at each of these points."""
    cues = design.cues(box, group.inputs)
    weights = None
    if group.weights is not None:
        weights = group.weights.get(design, group.values, cues, box.trial(int(group.inputs[0])))

    # The runs of one input lie side by side, since the same neurons are alike in all of them.
    points = len(point_offsets)
    input_of_run = np.repeat(np.arange(len(group.inputs)), points)
    inputs = group.inputs[input_of_run]
    trial = box.trial(inputs)
    if cues is not None:
        cues = cues.take(input_of_run)
    values = group.values | {
        axis: np.tile(box.column(axis, point_offsets), len(group.inputs))
        for axis in design.per_run_axes
    }
    hashes = _hashes(design, values, surveyed, inputs, trial)
    return Batch(
        runs=wire(design, values, cues, trial, weights),
        values=values,
        inputs=inputs,
        place=(group.place[:, None] + point_offsets).ravel(),
        source=(group.source[:, None] * points + np.arange(points)).ravel(),
        identity={
            "run_id": streams.as_ids(hashes.run),
            "system_id": streams.as_ids(hashes.system),
            "drawn_network": np.full(len(inputs), design.draws_network(values)),
        },
    )
