"""What a study's `schedule` and `bifurcation` must agree with, checked before any job."""

import math

from adnn.errors import InputError, suggest, under_key
from adnn.study.spec import Study

# docs/protocols.md lists these.
SCHEDULE_ENTRIES = 2**24  # a schedule's steps times neurons
SWITCHING_BYTES = 2**30
CARRIED_VALUES = 10_000

# Along these the state of one value means nothing at the next.
_NEVER_CARRIED = ("patterns", "neurons", "start_width")


def check(study: Study) -> None:
    if study.schedule:
        with under_key("schedule"):
            _check_schedule(study)
    if study.bifurcation:
        with under_key("bifurcation"):
            _check_axis(study, study.bifurcation["along"], study.bifurcation["carry"])
            _check_observed(
                study, *(study.bifurcation[k] for k in ("observe", "pattern", "neuron"))
            )


def trace_bytes(steps: int, neurons: int, patterns: int) -> int:
    """What the traces of trial 0 take at one grid point."""
    return steps * (neurons + 4 * patterns + 8)


def _check_schedule(study: Study) -> None:
    targets = {stimulus.name: stimulus.target for stimulus in study.stimuli}
    for cue in (segment["cue"] for segment in study.schedule):
        if cue not in targets:
            raise InputError(f"unknown cue '{cue}'; {suggest(cue, targets)}")
        _check_in_every_set(study, targets[cue])
    steps = sum(segment["steps"] for segment in study.schedule)
    if steps * study.neurons > SCHEDULE_ENTRIES:
        raise InputError(
            f"{steps * study.neurons:,} steps times neurons are over the limit of "
            f"{SCHEDULE_ENTRIES:,}; shorten the schedule"
        )
    points = math.prod(
        size for dim, size in study.sizes.items() if dim not in ("stimulus", "trial")
    )
    traces = trace_bytes(steps, study.neurons, len(study.patterns))
    if study.sizes.keys() & {"patterns", "neurons"}:
        traces *= 4  # They are masked, and so floats.
    size = points * (traces + study.trials * (8 * len(study.schedule) + 17))
    if size > SWITCHING_BYTES:
        raise InputError(
            f"{size:,} bytes of results are over the limit of {SWITCHING_BYTES:,}; "
            "sweep fewer values, or use fewer trials or steps"
        )


def _check_in_every_set(study: Study, pattern: str) -> None:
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
    if carry != "none" and along in _NEVER_CARRIED:
        raise InputError(f"a state cannot be carried along '{along}'; remove 'carry'")
    if carry != "none" and len(values) > CARRIED_VALUES:
        raise InputError(
            f"{len(values):,} values are over the limit of {CARRIED_VALUES:,} for a carried "
            "state; use fewer"
        )


def _check_observed(study: Study, observe: str, pattern: str | None, neuron: int | None) -> None:
    for name, variant in study.variants.items():
        known = ("potential", "overlap", "x", *variant.cls.state)
        if observe not in known:
            raise InputError(f"{name} has no '{observe}' to observe; {suggest(observe, known)}")
    if pattern is not None:
        if observe != "overlap":
            raise InputError("'pattern' goes with 'observe: overlap'; add that, or remove it")
        if pattern not in study.patterns:
            raise InputError(f"'{pattern}' is not stored; {suggest(pattern, study.patterns)}")
        _check_in_every_set(study, pattern)
    if neuron is not None:
        if observe == "overlap":
            raise InputError("an overlap is over all neurons; remove 'neuron', or observe x")
        if neuron >= (fewest := min(study.values("neurons"))):
            raise InputError(f"neuron {neuron} is out of range; use 0 to {fewest - 1}")
