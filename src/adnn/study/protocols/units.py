"""Cutting a study's schedule or bifurcation diagram into units of work, for cores and jobs.

A unit is plain JSON, and all that its computation sees: a design, a box and the protocol's own
settings. Its `key` is equal for units with equal results, and `seconds` is a rough cost.
"""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from adnn.base.fingerprint import digest
from adnn.study.cost import box_seconds
from adnn.study.design import Design
from adnn.study.grid import Box
from adnn.study.memory.spec import MemoryStudy
from adnn.study.protocols import substudies
from adnn.study.protocols.checks import trace_bytes
from adnn.study.spec import Study

Unit = dict[str, Any]
Results = Iterable[tuple[Unit, Mapping[str, np.ndarray]]]  # each unit, with the part that it gave

# A design's runs are cut into units of about this time and at most this size.
_UNIT_SECONDS = 2.0
_UNIT_BYTES = 2**26
_MOST_UNITS = 500  # of one design, unless their size needs more
_KEEPING_FACTOR = 3  # Keeping and reading an orbit's states takes longer than computing them.


def units(study: Study, kind: str) -> list[Unit]:
    """The units of `kind`, which is switching or bifurcation."""
    if kind == "bifurcation":
        return list(_of_diagram(study))
    assert isinstance(study, MemoryStudy)
    return list(_of_schedule(study))


def _of_schedule(study: MemoryStudy) -> Iterator[Unit]:
    segments = [
        {"stimulus": stimulus.code, "steps": segment["steps"], "noise": segment["noise"]}
        for stimulus, segment in zip(substudies.segment_stimuli(study), study.schedule, strict=True)
    ]
    steps = sum(segment["steps"] for segment in study.schedule)
    study = substudies.schedule_study(study)
    for design in study.designs:
        whole = study.box(design)
        design = replace(
            _orbits_only(design), transient=0, steps=steps, observables=[], measures=[]
        )
        points = whole.runs // study.trials
        bytes_per_run = 8 * (len(segments) + 32)  # a number per segment, and room for the rest
        size = points * trace_bytes(steps, **design.size) + whole.runs * bytes_per_run
        # Priced as if every trial were a run of its own, since any segment can make it one.
        one_trial = replace(whole, trials=range(1))
        seconds_per_run = _KEEPING_FACTOR * box_seconds(design, one_trial) / one_trial.runs
        for box in whole.split(_unit_count(whole.runs * seconds_per_run, size)):
            yield _unit("switching", design, box, box.runs * seconds_per_run, segments=segments)


def _of_diagram(study: Study) -> Iterator[Unit]:
    assert study.bifurcation
    settings = {key: value for key, value in study.bifurcation.items() if key != "carry"}
    if settings["observe"] == "overlap":
        settings["first_pattern"] = study.patterns[0]  # for a cue that stands for no pattern
    directions = substudies.directions(study)
    for shown in substudies.diagram_studies(study):
        for design in shown.designs:
            whole = shown.box(design)
            needs_energy = settings["observe"] == "energy" and "energy" in design.measures
            design = replace(_orbits_only(design), measures=["energy"] if needs_energy else [])
            seconds = box_seconds(design, whole)
            if directions:  # A chain cannot be cut, so each direction is one unit.
                for direction in directions:
                    box = _in_visiting_order(whole, settings["along"], direction)
                    yield _unit(
                        "bifurcation", design, box, seconds, direction=direction, **settings
                    )
            else:
                for box in whole.split(_unit_count(seconds, 8 * whole.runs * settings["keep"])):
                    share = seconds * box.runs / whole.runs
                    yield _unit("bifurcation", design, box, share, direction=None, **settings)


def _in_visiting_order(box: Box, along: str, direction: str) -> Box:
    if along not in box.values:  # The variant ignores that axis.
        return box
    visited = sorted(box.values[along], reverse=direction == "down")
    return replace(box, values=box.values | {along: visited})


def _orbits_only(design: Design) -> Design:
    """The design without what only runs.nc needs, so that changing that keeps the units' keys."""
    return replace(design, warm_up=0, exponents=1, events=[], user_measures=[])


def _unit_count(seconds: float, size: int) -> int:
    by_time = min(seconds / _UNIT_SECONDS, _MOST_UNITS)
    by_size = size / _UNIT_BYTES
    return math.ceil(max(by_time, by_size))


def _unit(kind: str, design: Design, box: Box, seconds: float, **settings: Any) -> Unit:
    unit = {"kind": kind, "box": box.to_json(), **settings}
    key = digest(unit, design.digest)
    return unit | {"design": design.to_json(), "key": key, "seconds": seconds}
