"""What a study's `schedule` and `bifurcation` must agree with, checked before any job."""

import math
from dataclasses import replace

from adnn.base.errors import InputError, suggest, under_key
from adnn.base.limits import refuse_past
from adnn.study.checks import corner_designs, first_values
from adnn.study.memory.spec import MemoryStudy
from adnn.study.protocols.keys import Bifurcation, Schedule
from adnn.study.spec import Study

# docs/protocols.md lists these.
SCHEDULE_ENTRIES = 2**24  # a schedule's steps times neurons
SWITCHING_BYTES = 2**30  # of switching.nc, before compression
CARRIED_VALUES = 10_000  # of an axis along which a diagram carries the state

# A lock is confirmed by going on under its cue, with a study's default window.
CONFIRMING_TRANSIENT, CONFIRMING_STEPS = 5000, 2000
DIAGRAM_STEPS = 200  # Shown for each value.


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
    diagram = diagram.model_copy(update={"observe": diagram.observe or _observed_by_default(study)})
    with under_key("bifurcation"):
        _check_axis(study, diagram.along, diagram.carry)
        _check_observed(study, diagram)
    given = {"bifurcation": diagram.model_dump(exclude_none=True)}
    return replace(study, bifurcation=diagram.model_dump(), config=study.config | given)


def _observed_by_default(study: Study) -> str:
    """The first state variable of a model without an output, or else the potential."""
    for variant in study.variants.values():
        if variant.cls.output is None or not variant.per_neuron:
            return variant.cls.state[0]
    return "potential"


def trace_bytes(steps: int, neurons: int, patterns: int) -> int:
    """What the traces `output`, `distance` and `exponent` take at one grid point."""
    return steps * (neurons + 4 * patterns + 8)


def _check_duration(study: Study, steps: int) -> None:
    for design in corner_designs(study):
        design.check_duration(first_values(study, design), steps)


def _check_schedule(study: MemoryStudy) -> None:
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


def _check_axis(study: Study, along: str, carry: str) -> None:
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
    _check_duration(study, len(values) * (study.transient + min(study.steps, DIAGRAM_STEPS)))


def _check_observed(study: Study, diagram: Bifurcation) -> None:
    observe, pattern, neuron = diagram.observe, diagram.pattern, diagram.neuron
    for design in corner_designs(study):
        known = [*design.orbit_variables, *design.observed]
        if design.variant.per_neuron:
            known.append("potential")
        if study.patterns:
            known.append("overlap")
        if observe not in known:
            name = design.variant.name
            raise InputError(f"{name} has no '{observe}' to observe; {suggest(observe, known)}")
        if neuron is not None and observe not in (*design.orbit_variables, "potential"):
            raise InputError(f"{observe} is over all neurons; remove 'neuron', or observe x")
        dims = design.variant.dimensions.get(observe, ("neuron",))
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
