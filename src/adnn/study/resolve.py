"""From a study's keys to a Study: read the patterns, and check what types alone cannot."""

import json
import math
import os
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from adnn import limits
from adnn.errors import InputError, suggest, under_key
from adnn.models.variants import AXES, CHOICES, VARIANTS
from adnn.patterns import sources
from adnn.patterns.sources import Pattern, load_patterns
from adnn.study.config import RandomSets, StudyConfig, parse
from adnn.study.spec import KINDS, Stimulus, Study, pack

STARTS = ("zero", "cue", "random")


def make_study(**keys: Any) -> Study:
    """A Study from Python keywords, where None means that a key is left out."""
    return resolve(parse(StudyConfig, {k: v for k, v in keys.items() if v is not None}))


def resolve(config: StudyConfig) -> Study:
    names = sources.array_names()
    with under_key("stored"):
        family, stored, shape = _load_stored(config.stored, names)
    patterns = [pattern.name for pattern in stored]
    cues = _load_cues(config.cues, patterns, family, names)
    with under_key("untrained"):
        untrained, random = _load_untrained(config.untrained, names)
    extra = [pattern for pattern, _ in cues] + untrained
    sources.check_names(stored + extra)
    shape = sources.common_shape(extra, shape) if shape else sources.common_shape(stored + extra)

    stimuli = [
        *(Stimulus(name, "stored", name) for name in patterns),
        *(Stimulus(cue.name, "cue", target, pack(cue.grid)) for cue, target in cues),
        *(Stimulus(pattern.name, "untrained", "", pack(pattern.grid)) for pattern in untrained),
        *[Stimulus("random", "untrained")] * random,
        Stimulus("rest", "rest"),
    ]
    start_bits = _start_bits(config.start, stimuli)
    with under_key("stimuli"):
        stimuli = _choose(stimuli, config.stimuli)
    stand_in = any(
        pattern.origin.startswith(str(sources.DATA / "adachi")) for pattern in stored + extra
    )
    keys = config.model_dump(exclude_none=True, exclude={"stored", "cues", "untrained"})
    keys |= {"stored": config.stored, "untrained": config.untrained}
    keys["cues"] = {str(target): source for target, source in config.cues.items()}
    study = Study(
        axes=config.axes(),
        shape=list(shape),
        patterns=patterns,
        family=family,
        stored={pattern.name: pack(pattern.grid) for pattern in stored if family == "fixed"},
        stimuli=stimuli,
        trials=config.trials,
        seed=config.seed,
        transient=config.transient,
        steps=config.steps,
        exponents=2 * math.prod(shape) if config.exponents == "all" else config.exponents,
        start=config.start,
        start_bits=start_bits,
        trajectories=config.trajectories,
        transient_length=config.transient_length,
        bifurcation=config.bifurcation,
        schedule=[segment.model_dump() for segment in config.schedule],
        note=sources.STAND_IN_NOTE * stand_in,
        config=json.loads(json.dumps(keys, default=_describe)),
    )
    _check_settings(study)
    _check_limits(study)
    return study


def _describe(value: Any) -> str:
    if isinstance(value, Pattern):
        return value.origin
    return os.fspath(value) if sources.is_path(value) else f"array of shape {np.shape(value)}"


def _load_stored(
    source: Any, names: Iterator[str]
) -> tuple[str, list[Pattern], tuple[int, int] | None]:
    """The family, the patterns (only their names if each trial draws them) and a drawn shape."""
    if isinstance(source, Mapping):
        sets = parse(RandomSets, source)
        family, count, shape = "random", sets.random, sets.shape
    elif isinstance(source, str) and source in sources.DRAWN:
        family, count, shape = source, 4, (10, 10)
    else:
        patterns = load_patterns(source, "stored", names)
        if not patterns:
            raise InputError("the list is empty; name at least one pattern")
        _check_stored_size(len(patterns), patterns[0].grid.size)
        return "fixed", patterns, None
    _check_stored_size(count, math.prod(shape))
    return family, [Pattern(next(names), np.zeros(0), family) for _ in range(count)], shape


def _check_stored_size(patterns: int, neurons: int) -> None:
    if neurons > limits.NEURONS or patterns * neurons > limits.STORED_PIXELS:
        raise InputError(
            f"{patterns:,} patterns of {neurons:,} pixels are over the limit of {limits.NEURONS:,} "
            f"pixels each and {limits.STORED_PIXELS:,} in all; use fewer or smaller ones"
        )


def _load_cues(
    given: Any, patterns: list[str], family: str, names: Iterator[str]
) -> list[tuple[Pattern, str]]:
    if not isinstance(given, Mapping):
        raise InputError("cues: list them by stored pattern, as in {p4: [scans/a.png]}")
    if given and family != "fixed":
        raise InputError("cues: each trial draws its own stored patterns, so use noise instead")
    cues = []
    for target, source in given.items():
        with under_key(f"cues.{target}"):
            if str(target) not in patterns:
                raise InputError(f"no stored pattern has this name; {suggest(target, patterns)}")
            cues += [(cue, str(target)) for cue in load_patterns(source, "cues", names)]
    return cues


def _load_untrained(given: Any, names: Iterator[str]) -> tuple[list[Pattern], bool]:
    """The fixed untrained patterns, and whether a random one is wanted too."""
    if isinstance(given, str):
        given = [given]
    random = False
    if isinstance(given, list | tuple):
        files = [item for item in given if not (isinstance(item, str) and item == "random")]
        given, random = files, len(files) < len(given)
    return load_patterns(given, "untrained", names), random


def _start_bits(start: str | None, stimuli: list[Stimulus]) -> str:
    named = {s.name: s.bits for s in stimuli if s.bits or s.kind == "stored"}
    if start in STARTS and start in named:
        raise InputError(f"start: '{start}' is also a pattern's name; rename its file")
    if start is not None and start not in (*STARTS, *named):
        raise InputError(f"start: unknown start '{start}'; {suggest(start, [*STARTS, *named])}")
    return named.get(start or "", "")


def _choose(stimuli: list[Stimulus], wanted: list[str] | None) -> list[Stimulus]:
    if wanted is None:
        return stimuli
    known = dict.fromkeys([*(stimulus.name for stimulus in stimuli), *KINDS])
    for name in wanted:
        if name not in known:
            raise InputError(f"unknown stimulus '{name}'; {suggest(name, known)}")
    chosen = [stimulus for stimulus in stimuli if {stimulus.name, stimulus.kind} & set(wanted)]
    if not chosen:
        raise InputError("this leaves nothing to run; name a stimulus, or remove the key")
    return chosen


def _check_settings(study: Study) -> None:
    neurons = study.neurons
    if "global_neuron" in study.axes and (last := max(study.values("global_neuron"))) >= neurons:
        raise InputError(f"global_neuron: {last} is out of range; use 0 to {neurons - 1}")
    if study.exponents > 2 * neurons:
        raise InputError(f"exponents: this network has only {2 * neurons}; ask for fewer, or all")
    gated = any(VARIANTS[name].gated for name in study.values("variant"))
    if gated and "weights" in study.axes and "unipolar" in study.values("weights"):
        raise InputError("weights: the gate has no unipolar form; use hebbian or projection")
    numeric = study.sizes.keys() & AXES.keys() - {"variant", *CHOICES}
    if study.bifurcation is not None and study.bifurcation not in numeric:
        raise InputError(
            f"bifurcation: '{study.bifurcation}' is not swept; name an axis with a list or range"
        )
    known = [stimulus.name for stimulus in study.stimuli]
    for cue in (segment["cue"] for segment in study.schedule):
        if cue not in known:
            raise InputError(f"schedule: unknown cue '{cue}'; {suggest(cue, known)}")
    if study.schedule and (swept := set(study.sizes) - {"variant", "stimulus", "trial"}):
        raise InputError(
            f"schedule: only variant can be swept beside it, not {min(swept)}; give that one value"
        )


def _check_limits(study: Study) -> None:
    schedule_steps = sum(segment["steps"] for segment in study.schedule)
    for size, limit, what, fix in (
        (study.runs, limits.RUNS, "runs", "use fewer values or trials"),
        (study.result_bytes, limits.FILE_BYTES, "bytes of results", "use fewer runs or exponents"),
        (
            study.trajectory_bytes,
            limits.FILE_BYTES,
            "bytes of trajectories",
            "use fewer runs or steps, or set trajectories: false and replay single runs",
        ),
        (
            study.exponents * study.neurons,
            limits.TANGENT_ENTRIES,
            "exponents times neurons",
            "ask for fewer exponents",
        ),
        (
            schedule_steps * study.neurons,
            limits.SCHEDULE_ENTRIES,
            "schedule steps times neurons",
            "shorten the schedule",
        ),
    ):
        if size > limit:
            raise InputError(f"{size:,} {what} are over the limit of {limit:,}; {fix}")
