"""The statistics of a model's events, for which its runs are stepped through the window again."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np

from adnn.compiler.tracing.equations import EVENT
from adnn.engine.events import EventFinder
from adnn.engine.orbit import stretches
from adnn.engine.runs import Runs, Stretch, statistics_of_event


def window_stretches(
    runs: Runs, transient: int, steps: int, observe: Collection[str], states: bool
) -> Iterator[tuple[Stretch, bool]]:
    """The window's steps, each stretch with whether it is its runs' last.

    They begin with the transient's last state, if there is one, so that the first step counts too.
    """
    earlier = min(transient, 1)
    for stretch in stretches(
        runs, steps + earlier, transient=transient - earlier, observe=observe, states=states
    ):
        yield stretch, stretch.steps.stop == steps + earlier


def measure_events(
    runs: Runs, events: Sequence[str], transient: int, steps: int, trip: np.ndarray, is_flow: bool
) -> dict[str, np.ndarray]:
    """Their variables of runs.nc, by name. `trip` has the steps of each run's cycle, or NaN."""
    covered = steps - 1 + min(transient, 1)  # the steps from the first state to the last
    # Whole trips are counted in the window's second half, or in one trip if that is longer.
    trips = np.maximum(covered / 2 // trip, 1)
    finders = {name: EventFinder(len(runs), False, interpolates=is_flow) for name in events}
    for finder in finders.values():
        finder.tally["late_from"] = covered - trips * trip
    observe = [EVENT + name for name in events]
    for stretch, is_last in window_stretches(runs, transient, steps, observe, states=False):
        for name, finder in finders.items():
            series = stretch.observed[EVENT + name]
            finder.add(stretch.runs, series, series, is_last)

    found: dict[str, np.ndarray] = {}
    for name, finder in finders.items():
        interval, deviation = finder.intervals()
        statistics = (
            finder.tally["count"] / (max(covered, 1) * runs.dt),
            interval * runs.dt,
            deviation / interval,
            np.round(finder.tally["late"] / trips),
        )
        found |= zip(statistics_of_event(name), statistics, strict=True)
    return found
