"""Simulating a box of runs, in batches of bounded size."""

import math
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from typing import NamedTuple

import numpy as np

from adnn.dynamics import tally
from adnn.dynamics.measure import measure
from adnn.dynamics.orbit import transient_lengths
from adnn.dynamics.runs import Runs
from adnn.dynamics.simd import LANES
from adnn.measures import outcomes
from adnn.models.variants import CHOICES, VARIANTS
from adnn.models.wiring import wire
from adnn.study import draws
from adnn.study.cost import seconds_per_run
from adnn.study.grid import Box
from adnn.study.spec import Study

_BATCH_SECONDS = 3.0  # Short enough to show progress and to answer Ctrl-C.


class Batch(NamedTuple):
    runs: Runs  # the distinct ones
    place: np.ndarray  # (record,): flat indices into the box
    source: np.ndarray  # (record,): the run that gives each its result
    target: np.ndarray  # (record,)
    resting: np.ndarray  # (record,)


def batch_ranges(study: Study, box: Box, threads: int = 1) -> Iterator[tuple[range, range]]:
    """Ranges of parameter points and of inputs that together cover a box."""
    inputs = math.prod(box.shape[-3:])
    size = min(
        draws.inputs_per_batch(study),
        2**22 // (outcomes.ERROR_BLOCKS * study.exponents),
        int(_BATCH_SECONDS / seconds_per_run(study, box)),
        box.runs // (16 * threads) if threads > 1 else box.runs,
    )
    size = max(size, LANES)
    # The named parameters lead the axes, and are the same throughout a batch.
    named = math.prod(len(box.values[axis]) for axis in CHOICES if axis in box.values)
    points = box.runs // inputs // named
    step = max(1, size // inputs)
    for choice, first, shown in product(
        range(named), range(0, points, step), range(0, inputs, size)
    ):
        base = choice * points
        yield (
            range(base + first, base + min(first + step, points)),
            range(shown, min(shown + size, inputs)),
        )


def make_batch(study: Study, box: Box, points: range, shown: range) -> Batch:
    *point_shape, levels, kinds, trials = box.shape
    # Trial by trial, so that a batch draws few sets and holds a trial's identical runs together.
    trial, level, which = np.unravel_index(
        np.arange(shown.start, shown.stop), (trials, levels, kinds)
    )
    place = np.ravel_multi_index((level, which, trial), (levels, kinds, trials))
    trial = trial + box.trials.start
    stimuli = [study.by_key[key] for key in box.values["stimulus"]]
    inputs = draws.draw_inputs(study, stimuli, which, np.array(box.values["noise"])[level], trial)

    start = study.start_of(box.variant)
    hashes = draws.input_hashes(study, inputs, trial, by_trial=start == "random")
    _, distinct, source = np.unique(hashes, return_index=True, return_inverse=True)
    point = np.arange(points.start, points.stop)
    parameters = {}
    for axis, index in zip(box.values, np.unravel_index(point, point_shape), strict=False):
        values = np.array(box.values[axis])[index]
        parameters[axis] = values[0] if axis in CHOICES else np.repeat(values, len(distinct))
    chosen = np.tile(distinct, len(point))
    shown_inputs = inputs.take(chosen)
    states = draws.start_states(study, start, parameters["epsilon"], shown_inputs, trial[chosen])
    return Batch(
        runs=wire(VARIANTS[box.variant], parameters, shown_inputs, states),
        place=(point[:, None] * (levels * kinds * trials) + place).ravel(),
        source=(np.arange(len(point))[:, None] * len(distinct) + source).ravel(),
        target=np.tile(draws.target_indices(study, stimuli)[which], len(point)),
        resting=np.tile(inputs.resting, len(point)),
    )


def measure_batch(study: Study, batch: Batch, skip_cycles: bool = True) -> dict[str, np.ndarray]:
    """Every measure of runs.nc for a batch's records."""
    marks = outcomes.even_marks(study.steps, outcomes.ERROR_BLOCKS)
    measured = measure(batch.runs, study.transient, marks, study.exponents, skip_cycles)
    equal, opposite, closest = measured.counts.astype(np.int32).swapaxes(0, 1)
    lyapunov = measured.growth[:, -1] / study.steps
    patterns = slice(tally.FIRST_PATTERN, None)
    distinct = {
        "lyapunov": lyapunov,
        "lyapunov_error": outcomes.standard_error(measured.growth[:, :, 0], marks),
        "period": measured.period.astype(np.int32),
        "regime": outcomes.classify(lyapunov[:, 0], measured.period, measured.diverged),
        "hits": equal[:, patterns],
        "closest": closest[:, patterns],
        "retrievals": (equal + opposite)[:, patterns],
        "echoes": equal[:, tally.CUE],
        "blanks": (equal + opposite)[:, tally.BLACK],
        "changes": (study.steps - equal[:, tally.PREVIOUS]) * ~measured.diverged,
    }
    if study.transient_length:
        horizon = study.transient + study.steps
        distinct["transient_length"] = transient_lengths(batch.runs, measured.period, horizon)
    records = {name: values[batch.source] for name, values in distinct.items()}
    records["echoes"] *= ~batch.resting
    records["recognised"], records["ideal"] = outcomes.judge(
        records["regime"], records["hits"], records["echoes"], batch.target
    )
    return records


def simulate(
    study: Study, box: Box, threads: int, progress: Callable[[int], object]
) -> dict[str, np.ndarray]:
    """Each measure as an array of the box's shape, with its own dimension (if any) last."""

    def work(ranges: tuple[range, range]) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        batch = make_batch(study, box, *ranges)
        return batch.place, measure_batch(study, batch)

    results: dict[str, np.ndarray] = {}
    pool = ThreadPoolExecutor(threads)
    try:
        each = pool.map if threads > 1 else map  # The main thread is the one that sees Ctrl-C.
        for place, records in each(work, batch_ranges(study, box, threads)):
            for name, values in records.items():
                if name not in results:
                    results[name] = np.empty((box.runs, *values.shape[1:]), values.dtype)
                results[name][place] = values
            progress(len(place))
    finally:
        pool.shutdown(cancel_futures=True)
    return {name: flat.reshape(*box.shape, *flat.shape[1:]) for name, flat in results.items()}
