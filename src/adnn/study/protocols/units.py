"""Cutting a study's schedule or bifurcation diagram into units of work, for cores and jobs.

A unit is plain JSON, and all that its computation sees: a design, a box and the protocol's own
settings. Its `key` is equal for units with equal results, and `seconds` is a rough cost.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from adnn.base.fingerprint import digest
from adnn.study.cost import box_seconds
from adnn.study.design import Design
from adnn.study.grid import Box
from adnn.study.memory.spec import MemoryStudy
from adnn.study.memory.stimuli import Stimulus
from adnn.study.protocols.checks import DIAGRAM_STEPS, trace_bytes
from adnn.study.spec import Study

Unit = dict[str, Any]

DIAGRAM_VALUES = 2000  # An axis with more is thinned, unless the state is carried along it.
_UNIT_SECONDS = 2.0
_MOST_UNITS = 500  # of one design, unless their size needs more
_UNIT_BYTES = 2**26
_KEEPING = 3  # Keeping and reading an orbit's states takes longer than computing them.


def units(study: Study, kind: str) -> list[Unit]:
    """The units of `kind`, which is switching or bifurcation."""
    if kind == "bifurcation":
        return list(_of_diagram(study))
    assert isinstance(study, MemoryStudy)
    return list(_of_schedule(study))


def scheduled(study: MemoryStudy) -> list[Stimulus]:
    """Each segment's stimulus."""
    named = {stimulus.name: stimulus for stimulus in study.stimuli}
    return [named[segment["cue"]] for segment in study.schedule]


def schedule_study(study: MemoryStudy) -> MemoryStudy:
    """The study with one run for each grid point and trial, which begins with the first cue."""
    axes = study.axes | {"variant": list(study.variants)}
    return replace(study, axes=axes, stimuli=scheduled(study)[:1])


def directions(study: Study) -> list[str]:
    """The ways in which a diagram's state is carried; none if each value starts afresh."""
    assert study.bifurcation
    carry = study.bifurcation["carry"]
    return {"none": [], "both": ["up", "down"]}.get(carry, [carry])


def diagram_studies(study: Study) -> list[Study]:
    """For each variant, the part of the study that its diagram shows.

    That is trial 0, the first listed point, and the first stimulus of each kind. Other swept axes
    are held nearest the variant's default, and the sizes at their largest.
    """
    assert study.bifurcation
    along = study.bifurcation["along"]
    values = study.values(along)
    if not directions(study):
        values = values[:: math.ceil(len(values) / DIAGRAM_VALUES)]
    shown = replace(study, points={}, trials=1, steps=min(study.steps, DIAGRAM_STEPS))
    if isinstance(shown, MemoryStudy):
        firsts = {stimulus.kind: stimulus for stimulus in reversed(shown.stimuli)}
        shown = replace(shown, stimuli=[s for s in shown.stimuli if s in firsts.values()])
    largest = {axis: max(study.values(axis)) for axis in study.design_axes[1:]}
    parts = []
    for design in (d for d in study.designs if largest.items() <= d.size.items()):
        held = {
            axis: study.values(axis)[study.held_index(axis, design.defaults.get(axis), [along])]
            for axis in study.axes
        }
        held |= {name: column[0] for name, column in study.points.items()}
        axes = held | largest | {"variant": [design.variant.name], along: values}
        parts.append(replace(shown, axes=axes))
    return parts


def _of_schedule(study: MemoryStudy) -> Iterator[Unit]:
    segments = [
        {"stimulus": stimulus.code, "steps": segment["steps"], "noise": segment["noise"]}
        for stimulus, segment in zip(scheduled(study), study.schedule, strict=True)
    ]
    steps, study = sum(segment["steps"] for segment in study.schedule), schedule_study(study)
    for design in study.designs:
        whole = study.box(design)
        design = replace(
            _orbits_only(design), transient=0, steps=steps, observables=[], measures=[]
        )
        traces = trace_bytes(steps, **design.size)
        size = whole.runs // study.trials * traces + whole.runs * 8 * (len(segments) + 32)
        # Priced as if every trial were a run of its own, since any segment can make it one.
        one_trial = replace(whole, trials=range(1))
        per_run = _KEEPING * box_seconds(design, one_trial) / one_trial.runs
        for box in whole.split(_parts(whole.runs * per_run, size)):
            yield _unit("switching", design, box, box.runs * per_run, segments=segments)


def _of_diagram(study: Study) -> Iterator[Unit]:
    assert study.bifurcation
    along, observed = study.bifurcation["along"], dict(study.bifurcation)
    del observed["carry"]
    if isinstance(study, MemoryStudy) and observed["observe"] == "overlap":
        observed["otherwise"] = study.patterns[0]
    for part in diagram_studies(study):
        for design in part.designs:
            measures = ["energy"] * (
                observed["observe"] == "energy" and "energy" in design.measures
            )
            whole, design = part.box(design), replace(_orbits_only(design), measures=measures)
            seconds = box_seconds(design, whole)
            for direction in directions(study):
                box = whole
                if along in whole.values:
                    visited = sorted(whole.values[along], reverse=direction == "down")
                    box = replace(whole, values=whole.values | {along: visited})
                yield _unit("bifurcation", design, box, seconds, direction=direction, **observed)
            if not directions(study):
                for box in whole.split(_parts(seconds, 8 * whole.runs * design.steps)):
                    share = seconds * box.runs / whole.runs
                    yield _unit("bifurcation", design, box, share, direction=None, **observed)


def _orbits_only(design: Design) -> Design:
    """Without what only the study's own runs measure, so that changing that keeps the units."""
    return replace(design, warm_up=0, exponents=1, user_measures=[])


def _parts(seconds: float, size: int) -> int:
    return math.ceil(max(min(seconds / _UNIT_SECONDS, _MOST_UNITS), size / _UNIT_BYTES))


def _unit(kind: str, design: Design, box: Box, seconds: float, **own: Any) -> Unit:
    unit = {"kind": kind, "box": box.to_json(), **own}
    key = digest(unit, design.digest)
    return unit | {"design": design.to_json(), "key": key, "seconds": seconds}
