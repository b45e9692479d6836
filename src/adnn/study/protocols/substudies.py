"""The runs that a protocol makes, each described as a smaller study."""

import math
from dataclasses import replace
from typing import Any

from adnn.study.design import Design
from adnn.study.memory.spec import MemoryStudy
from adnn.study.memory.stimuli import Stimulus
from adnn.study.protocols.checks import diagram_steps
from adnn.study.spec import Study

DIAGRAM_VALUES = 2000  # An axis with more is thinned, unless the state is carried along it.
_DIRECTIONS = {"none": [], "up": ["up"], "down": ["down"], "both": ["up", "down"]}


def segment_stimuli(study: MemoryStudy) -> list[Stimulus]:
    """What each segment of the schedule shows."""
    named = {stimulus.name: stimulus for stimulus in study.stimuli}
    return [named[segment["cue"]] for segment in study.schedule]


def schedule_study(study: MemoryStudy) -> MemoryStudy:
    """The study with one run for each grid point and trial, which begins with the first cue."""
    axes = study.axes | {"variant": list(study.variants)}  # As a list, it is always a dimension.
    return replace(study, axes=axes, stimuli=segment_stimuli(study)[:1])


def directions(study: Study) -> list[str]:
    """The ways in which a diagram's state is carried; none if each value starts afresh."""
    assert study.bifurcation
    return list(_DIRECTIONS[study.bifurcation["carry"]])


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
    steps = diagram_steps(study, study.bifurcation["at"], study.bifurcation["keep"])
    shown = replace(study, points={}, trials=1, steps=steps)
    if isinstance(shown, MemoryStudy):
        shown = replace(shown, stimuli=_first_of_each_kind(shown.stimuli))
    largest = study.largest_size
    studies = []
    for design in study.designs:
        if all(design.size[axis] == size for axis, size in largest.items()):
            swept = {"variant": [design.variant.name], along: values}
            studies.append(replace(shown, axes=_held(study, design, along) | largest | swept))
    return studies


def _first_of_each_kind(stimuli: list[Stimulus]) -> list[Stimulus]:
    firsts: dict[str, Stimulus] = {}
    for stimulus in stimuli:
        firsts.setdefault(stimulus.kind, stimulus)
    return list(firsts.values())


def _held(study: Study, design: Design, along: str) -> dict[str, Any]:
    """One value of each axis: the one nearest the design's default, or the first listed point's."""
    held = {}
    for axis in study.axes:
        index = study.held_index(axis, design.defaults.get(axis), shown=[along])
        held[axis] = study.values(axis)[index]
    return held | {name: column[0] for name, column in study.points.items()}
