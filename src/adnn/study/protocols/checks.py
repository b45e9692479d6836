"""What a study's `schedule` and `bifurcation` must agree with, checked before any job."""

import math
from dataclasses import replace

from adnn.base.errors import InputError, suggest, under_key
from adnn.base.limits import refuse_past
from adnn.measures.usual_quantity import usual_quantity
from adnn.study.checks import corner_designs, first_values
from adnn.study.design import Design
from adnn.study.memory.spec import MemoryStudy
from adnn.study.protocols.keys import Bifurcation, Schedule
from adnn.study.spec import Study

# docs/protocols.md lists these.
SCHEDULE_ENTRIES = 2**24  # a schedule's steps times neurons
SWITCHING_BYTES = 2**30  # of switching.nc, before compression
CARRIED_VALUES = 10_000  # of an axis along which a diagram carries the state

# A lock is confirmed by going on under its cue, with a study's default window.
CONFIRMING_TRANSIENT, CONFIRMING_STEPS = 5000, 2000


def with_schedule(study: MemoryStudy, schedule: Schedule) -> MemoryStudy:
    """The study with that schedule, once it is checked."""
    segments = [segment.model_dump() for segment in schedule]
    given = [segment.model_dump(exclude_none=True) for segment in schedule]
    study = replace(study, schedule=segments, config=study.config | {"schedule": given})
    if schedule:
        with under_key("schedule"):
            _check_schedule(study)
    return study


def with_diagram(study: Study, diagram: Bifurcation) -> Study:
    """The study with that bifurcation diagram, once it is checked."""
    defaults = {
        "observe": diagram.observe or usual_quantity(study.variants.values()),
        "at": diagram.at or ("maxima" if study.is_flow else None),
    }
    diagram = diagram.model_copy(update=defaults)
    with under_key("bifurcation"):
        _check_axis(study, diagram)
        _check_moments(study, diagram.at)
        _check_observed(study, diagram)
    given = {"bifurcation": diagram.model_dump(exclude_none=True)}
    return replace(study, bifurcation=diagram.model_dump(), config=study.config | given)


def shows_interval(design: Design, observe: str) -> bool:
    """A variable or an observable of that name comes first."""
    return observe == "interval" and observe not in (*design.orbit_variables, *design.observed)


def trace_bytes(steps: int, neurons: int, patterns: int) -> int:
    """What the traces `output`, `distance` and `exponent` take at one grid point."""
    return steps * (neurons + 4 * patterns + 8)


def _check_duration(study: Study, steps: int) -> None:
    for design in corner_designs(study):
        design.check_duration(first_values(study, design), steps)


def _check_schedule(study: MemoryStudy) -> None:
    if study.is_flow:
        raise InputError("it is judged step by step, and so is for maps; try Network.follow")
    targets = {stimulus.name: stimulus.target for stimulus in study.stimuli}
    for segment in study.schedule:
        cue = segment["cue"]
        if cue not in targets:
            raise InputError(f"unknown cue '{cue}'; {suggest(cue, targets)}")
        _check_in_every_set(study, targets[cue])
    steps = sum(segment["steps"] for segment in study.schedule)
    refuse_past(
        steps * study.neurons, SCHEDULE_ENTRIES, "steps times neurons", "shorten the schedule"
    )
    _check_duration(study, steps + CONFIRMING_TRANSIENT + CONFIRMING_STEPS)
    points = math.prod(
        size for dim, size in study.sizes.items() if dim not in ("stimulus", "trial")
    )
    traces = trace_bytes(steps, study.neurons, len(study.patterns))
    if study.sizes.keys() & {"patterns", "neurons"}:
        traces *= 4  # Smaller sets are padded with NaN, so the traces are floats.
    bytes_per_run = 8 * len(study.schedule) + 19  # `switch_steps`, and the ids and flags
    size = points * (traces + study.trials * bytes_per_run)
    fix = "sweep fewer values, or use fewer trials or steps"
    refuse_past(size, SWITCHING_BYTES, "bytes of results", fix)


def _check_in_every_set(study: MemoryStudy, pattern: str) -> None:
    fewest = min(study.values("patterns"))
    if pattern in study.patterns[fewest:]:
        raise InputError(f"the set of {fewest} has no pattern '{pattern}'; name an earlier one")


def diagram_steps(study: Study, at: str | None, keep: int) -> int:
    """Those of the window that a diagram takes."""
    return study.steps if at else min(study.steps, keep)


def _check_moments(study: Study, at: str | None) -> None:
    for name, events in study.events.items():
        if at is not None and at not in (known := ["maxima", *events]):
            raise InputError(f"at: {name} has no event '{at}'; {suggest(at, known)}")


def _check_axis(study: Study, diagram: Bifurcation) -> None:
    along, carry = diagram.along, diagram.carry
    if along not in study.sizes or along not in study.axes:
        if along not in study.declared:
            raise InputError(f"unknown axis '{along}'; {suggest(along, study.declared)}")
        raise InputError(f"'{along}' is not swept; name an axis with a list or range")
    values = study.values(along)
    if isinstance(values[0], str):
        raise InputError(f"'{along}' takes names; name an axis of numbers")
    if carry == "none":
        return
    # Along these the state of one value means nothing at the next.
    is_length = any(along in variant.length_parameters for variant in study.variants.values())
    if along in study.design_axes or study.role(along) == "start" or is_length:
        raise InputError(f"a state cannot be carried along '{along}'; remove 'carry'")
    refuse_past(len(values), CARRIED_VALUES, "values", "carry the state along fewer")
    steps = study.transient + diagram_steps(study, diagram.at, diagram.keep)
    _check_duration(study, len(values) * steps)


def _check_observed(study: Study, diagram: Bifurcation) -> None:
    observe, pattern, neuron = diagram.observe or "", diagram.pattern, diagram.neuron
    for design in corner_designs(study):
        known = [*design.orbit_variables, *design.observed]
        if design.variant.per_neuron:
            known.append("potential")
        if study.patterns:
            known.append("overlap")
        if observe == "interval" and observe not in known and not diagram.at:
            raise InputError("an interval lies between events; add at: maxima, or an event's name")
        if diagram.at:
            known.append("interval")
        if observe not in known:
            name = design.variant.name
            raise InputError(f"{name} has no '{observe}' to observe; {suggest(observe, known)}")
        is_per_neuron = observe in (*design.orbit_variables, "potential")
        if neuron is not None and not (is_per_neuron or shows_interval(design, observe)):
            raise InputError(f"{observe} is over all neurons; remove 'neuron', or observe x")
        shown = usual_quantity([design.variant]) if shows_interval(design, observe) else observe
        dims = design.variant.dimensions.get(shown, ("neuron",))
        if neuron is not None and dims != ("neuron",):
            raise InputError(
                f"{observe} has no value per neuron; remove 'neuron' for its mean, or return one "
                "of its entries from the method observe"
            )
    if pattern is not None:
        if observe != "overlap" or not isinstance(study, MemoryStudy):
            raise InputError("'pattern' goes with 'observe: overlap'; add that, or remove it")
        if pattern not in study.patterns:
            raise InputError(f"'{pattern}' is not stored; {suggest(pattern, study.patterns)}")
        _check_in_every_set(study, pattern)
    if neuron is not None and neuron >= (fewest := min(study.values("neurons"))):
        raise InputError(f"neuron {neuron} is out of range; use 0 to {fewest - 1}")
