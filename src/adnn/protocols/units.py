"""Cutting a study's schedule or bifurcation diagram into units of work, for cores and jobs.

A unit is plain JSON, and all that its computation sees: a design, a box and the protocol's own
settings. Its `key` is equal for units with equal results, and `seconds` is a rough cost.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from adnn.fingerprint import digest
from adnn.protocols.checks import trace_bytes
from adnn.study.cost import box_seconds
from adnn.study.design import Design, Stimulus
from adnn.study.grid import Box, whole_box
from adnn.study.spec import Study, reference_index

Unit = dict[str, Any]

DIAGRAM_STEPS = 200  # Shown for each value.
DIAGRAM_VALUES = 2000  # An axis with more is thinned, unless the state is carried along it.

_UNIT_SECONDS = 2.0
_MOST_UNITS = 500  # of one design, unless their size needs more
_UNIT_BYTES = 2**26
_KEEPING = 3  # Keeping and reading an orbit's states takes longer than computing them.


def units(study: Study, kind: str) -> list[Unit]:
    """The units of `kind`, which is switching or bifurcation."""
    return list(_of_schedule(study) if kind == "switching" else _of_diagram(study))


def scheduled(study: Study) -> list[Stimulus]:
    """Each segment's stimulus."""
    named = {stimulus.name: stimulus for stimulus in study.stimuli}
    return [named[segment["cue"]] for segment in study.schedule]


def directions(study: Study) -> list[str]:
    """The ways in which a diagram's state is carried; none if each value starts afresh."""
    assert study.bifurcation
    carry = study.bifurcation["carry"]
    return {"none": [], "both": ["up", "down"]}.get(carry, [carry])


def diagram_studies(study: Study) -> list[Study]:
    """For each variant, the part of the study that its diagram shows.

    That is the first stimulus of each kind in trial 0. Other swept axes are held nearest the
    variant's default, and the patterns at their largest number and size.
    """
    assert study.bifurcation
    along = study.bifurcation["along"]
    values = study.values(along)
    if not directions(study):
        values = values[:: math.ceil(len(values) / DIAGRAM_VALUES)]
    firsts = {stimulus.kind: stimulus for stimulus in reversed(study.stimuli)}
    stimuli = [stimulus for stimulus in study.stimuli if stimulus in firsts.values()]
    shown = replace(study, stimuli=stimuli, trials=1, steps=min(study.steps, DIAGRAM_STEPS))
    largest = {"patterns": len(study.patterns), "neurons": study.neurons}
    parts = []
    for name, variant in study.variants.items():
        design = next(design for design in study.designs if design.variant is variant)
        defaults = study.defaults(replace(design, shape=study.shape, patterns=study.patterns))
        held = {
            axis: given[reference_index(axis, given, defaults.get(axis), shown=[along])]
            for axis, given in zip(study.axes, map(study.values, study.axes), strict=True)
        }
        axes = held | largest | {"variant": [name], along: values}
        parts.append(replace(shown, variants={name: variant}, axes=axes))
    return parts


def _of_schedule(study: Study) -> Iterator[Unit]:
    stimuli = scheduled(study)
    segments = [
        {"stimulus": stimulus.code, "steps": segment["steps"], "noise": segment["noise"]}
        for stimulus, segment in zip(stimuli, study.schedule, strict=True)
    ]
    steps = sum(segment["steps"] for segment in segments)
    for design in study.designs:
        whole = whole_box(study, design)
        whole = replace(whole, values=whole.values | {"stimulus": [stimuli[0].code]})
        design = replace(_orbits_only(design), transient=0, steps=steps)
        traces = trace_bytes(steps, design.neurons, len(design.patterns))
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
    if observed["observe"] == "overlap":
        observed["otherwise"] = study.patterns[0]
    for part in diagram_studies(study):
        for design in part.designs:
            whole, design = whole_box(part, design), _orbits_only(design)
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
    return replace(design, warm_up=0, exponents=1, measures=[], user_measures=[])


def _parts(seconds: float, size: int) -> int:
    return math.ceil(max(min(seconds / _UNIT_SECONDS, _MOST_UNITS), size / _UNIT_BYTES))


def _unit(kind: str, design: Design, box: Box, seconds: float, **own: Any) -> Unit:
    unit = {"kind": kind, "box": box.to_json(), **own}
    key = digest(unit, design.digest)
    return unit | {"design": design.to_json(), "key": key, "seconds": seconds}
