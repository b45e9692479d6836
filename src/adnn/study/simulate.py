"""Simulating a box of runs. Its raw measures are what a shard holds."""

from collections.abc import Callable

import numpy as np

from adnn.base.errors import InputError
from adnn.engine.runs import Measured, Runs, statistics_of, statistics_of_event
from adnn.measures.built_in.dimension import dimensions
from adnn.measures.events import measure_events
from adnn.measures.exponent_error import ERROR_BLOCKS, even_marks, standard_error
from adnn.measures.measuring import measure
from adnn.study.batches import Arrays, Batch, recipes, store_rows, survey
from adnn.study.cost import threads_that_fit
from adnn.study.design import Design
from adnn.study.grid import Box
from adnn.study.orbits import measure_orbits
from adnn.study.threads import on_threads, with_spare_threads


def simulate(design: Design, box: Box, threads: int, progress: Callable[[int], object]) -> Arrays:
    """Each measure with a row per run, and what the survey found with a row per input.

    What compares runs, as `attractor` does, is left to the merge. `progress` is told how many more
    runs are done.
    """

    def work(task: tuple[Callable[[], Batch], int]) -> tuple[np.ndarray, Arrays]:
        make_batch, own_threads = task
        batch = make_batch()
        found = measure_batch(design, batch, threads=own_threads)
        return batch.place, {name: values[batch.source] for name, values in found.items()}

    at_once = threads_that_fit(design, box, threads)
    surveyed = survey(design, box, at_once, baselines=True)
    results = {name: values for name, values in surveyed.items() if name not in ("hash", "tag")}
    tasks = with_spare_threads(recipes(design, box, surveyed, at_once), at_once, threads)
    for place, found in on_threads(work, tasks, at_once):
        store_rows(results, box.runs, place, found)
        progress(len(place))
    return results


def measure_batch(design: Design, batch: Batch, shortcuts: bool = True, threads: int = 1) -> Arrays:
    """The raw measures of a batch's distinct runs."""
    runs = batch.runs
    marks = even_marks(design.steps, ERROR_BLOCKS)
    # A shorter delay gives a smaller map, which may have fewer exponents than were asked for.
    count = min(design.exponents, design.state_size(batch.values))
    try:
        measured = measure(
            runs,
            design.transient,
            marks,
            count,
            warm_up=design.warm_up,
            optional=design.measures,
            shortcuts=shortcuts,
            threads=threads,
            equations=design.traced_equations(batch.values),
        )
    except InputError:
        run = _first_refused(runs)
        with design.at_point(batch.values, run, runs.trial[run]):
            raise
    lyapunov = np.full((len(runs), design.exponents), np.nan)
    lyapunov[:, :count] = measured.growth[:, -1] / (design.steps * runs.dt)
    # An observable or an event stays NaN if a parameter's value has switched it off.
    observed = [variable for name in design.observables for variable in statistics_of(name)]
    observed += [variable for name in design.events for variable in statistics_of_event(name)]
    found = {
        **dict.fromkeys(observed, np.full(len(runs), np.nan)),
        "lyapunov": lyapunov,
        "lyapunov_error": standard_error(measured.growth[:, :, 0], marks) / runs.dt,
        "period": measured.period.astype(np.int32),
        "regime": measured.regime,
        "diverged": measured.diverged.astype(bool),
        **batch.identity,
        **measured.values,
        **_events(design, batch, measured),
    }
    if "attractor" not in design.measures:
        del found["system_id"]
    if design.exponents > 1:
        found["dimension"] = dimensions(measured, marks, design.traits(batch.values))
    return found | measure_orbits(design, batch, found)


def _events(design: Design, batch: Batch, measured: Measured) -> Arrays:
    """A diverged run has NaN."""
    traits, kept = design.traits(batch.values), np.flatnonzero(~measured.diverged)
    if not traits.events or len(kept) == 0:
        return {}
    if traits.is_flow:
        trip = measured.values["period_time"] / batch.runs.dt
    else:
        trip = np.where(measured.period > 0, measured.period, np.nan)
    runs, window = batch.runs.take(kept), (design.transient, design.steps)
    found = measure_events(runs, traits.events, *window, trip[kept], traits.is_flow)
    every = {name: np.full(len(batch.runs), np.nan) for name in found}
    for name, values in found.items():
        every[name][kept] = values
    return every


def _first_refused(runs: Runs) -> int:
    """The first run whose `setup` fails, found by bisection with runs of one step."""
    first, stop = 0, len(runs)
    while stop - first > 1:
        middle = (first + stop) // 2
        try:
            measure(runs.take(slice(first, middle)), 0, np.array([1]), 1, labels=False)
            first = middle
        except InputError:
            stop = middle
    return first
