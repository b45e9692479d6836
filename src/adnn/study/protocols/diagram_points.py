"""Which moments of a run a bifurcation diagram shows: its first steps, its maxima or its events."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from adnn.compiler.tracing.equations import EVENT
from adnn.engine.events import EventFinder
from adnn.engine.orbit import stretches
from adnn.engine.runs import Runs, Stretch
from adnn.measures.events import window_stretches
from adnn.study.design import Design
from adnn.study.protocols.checks import shows_interval

# A run is at rest if, at its last speed, it would move by this share of its size in a window.
_AT_REST = 1e-3


class AtSteps:
    """A diagram's points, one at each step."""

    def __init__(self, design: Design, runs: Runs) -> None:
        self.design, self.runs = design, runs
        self.observed = np.full((len(runs), design.steps), np.nan)

    def stretches(self, observe: list[str]) -> Iterator[tuple[Stretch, bool]]:
        steps, transient = self.design.steps, self.design.transient
        for stretch in stretches(self.runs, steps, transient=transient, observe=observe):
            yield stretch, stretch.steps.stop == steps

    def add(self, stretch: Stretch, values: np.ndarray, is_last: bool) -> None:
        self.observed[stretch.runs, stretch.steps] = values

    def result(self) -> np.ndarray:
        return self.observed


class AtEvents:
    """A diagram's points at maxima or at events, of which a random sample is kept."""

    def __init__(self, design: Design, runs: Runs, diagram: Mapping[str, Any]) -> None:
        self.design, self.runs, self.at = design, runs, diagram["at"]
        self.of_intervals = shows_interval(design, diagram["observe"])
        interpolates = design.variant.is_flow and diagram["observe"] != "overlap"
        self.finder = EventFinder(len(runs), self.at == "maxima", interpolates, diagram["keep"])
        self.largest, self.last, self.last_change = np.zeros((3, len(runs)))

    def stretches(self, observe: list[str]) -> Iterator[tuple[Stretch, bool]]:
        window = self.design.transient, self.design.steps
        return window_stretches(self.runs, *window, observe, states=True)

    def add(self, stretch: Stretch, values: np.ndarray, is_last: bool) -> None:
        own, trigger = stretch.runs, values
        if self.at != "maxima":  # A parameter's value may have switched the event off.
            number = stretch.observed.get(EVENT + self.at, np.nan)
            trigger = np.where(np.isnan(values), np.nan, number)
        self.finder.add(own, trigger, values, is_last)
        previous = values[:, -2] if values.shape[1] > 1 else self.last[own]
        self.last_change[own] = np.abs(values[:, -1] - previous)
        self.last[own] = values[:, -1]
        self.largest[own] = np.maximum(self.largest[own], np.abs(values).max(axis=1))

    def result(self) -> np.ndarray:
        """In the order of time. A run that has come to rest without a maximum shows its value."""
        kept = self.finder.kept
        points = kept.interval * self.runs.dt if self.of_intervals else kept.value
        points = np.take_along_axis(points, np.argsort(kept.time, axis=1), axis=1)
        rests = self.last_change * self.design.steps <= _AT_REST * self.largest
        if self.at == "maxima" and self.of_intervals:
            points[rests] = np.nan  # Its maxima may be those of rounding.
        elif self.at == "maxima":
            alone = rests & (self.finder.tally["count"] == 0)
            points[alone, 0] = self.last[alone]
        return points
