"""From the keys of a study with stored patterns to a MemoryStudy: read its files, and check it."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from adnn.base import limits
from adnn.base.errors import InputError, suggest, under_key
from adnn.base.limits import refuse_past
from adnn.base.parsing import expand, is_listed, parse
from adnn.inputs.patterns import sources
from adnn.inputs.patterns.pattern import Pattern, check_names, common_shape, remarks
from adnn.inputs.patterns.sources import load_patterns
from adnn.models.declarations import STARTS
from adnn.models.variants import Variant
from adnn.study.keys import read_shape
from adnn.study.memory.keys import MemoryKeys, RandomSets
from adnn.study.memory.spec import MemoryStudy
from adnn.study.memory.stimuli import KINDS, SET_AXES, Stimulus, pack
from adnn.study.resolve import as_text, read_variants, start_name, traced, with_keys

_OF_THE_SETS = (
    "belongs to the stored patterns; write stored: {random: [2, 4], shape: [10, 10], density: 0.5, "
    "correlation: 0}"
)
_AXIS_OF_KEY = {"random": "patterns", "density": "density", "correlation": "correlation"}


def resolve_memory(keys: MemoryKeys) -> MemoryStudy:
    """A study of associative memory, with its patterns read and its models traced."""
    study = _read_patterns(keys, *read_variants(keys))
    if "start" in keys.axes():
        with under_key("start"):
            study = _with_starts(study, expand(keys.axes()["start"], start_name))
    with under_key("stimuli"):
        study = replace(study, stimuli=_chosen(study.stimuli, keys.stimuli))
    misplaced = dict.fromkeys((*SET_AXES, *RandomSets.model_fields), _OF_THE_SETS)
    study = with_keys(study, keys, misplaced)
    _check(study)
    return traced(replace(study, config=_recorded_config(study, keys)), keys.exponents)


def _recorded_config(study: MemoryStudy, keys: MemoryKeys) -> dict[str, Any]:
    """The keys as results record them, with those of the patterns first."""
    given = {key: as_text(getattr(keys, key)) for key in ("stored", "untrained", "cues")}
    if study.family == "random":  # A config file gives their numbers as text.
        shapes = list(study.shapes.values())
        shape = shapes if "neurons" in study.sizes else shapes[0]
        numbers = study.axes | {"random": study.axes["patterns"], "shape": shape}
        given["stored"] = {key: numbers[key] for key in keys.stored}
    return given | {"noise": study.axes["noise"]} | study.config


def _check(study: MemoryStudy) -> None:
    """Refuse what the smallest set or the largest cannot serve, and a model with no output."""
    fewest = min(study.values("patterns"))
    known = {"", *study.patterns[:fewest]}
    for name, start in study.starts.items():
        if start.target not in known:
            raise InputError(f"start: a set of {fewest} has no {name}; name an earlier pattern")
    if not any(stimulus.target in known for stimulus in study.stimuli):
        raise InputError(f"stimuli: a set of {fewest} has none of them; add one that it has")
    if "transitions" in study.measures:
        fix = "store fewer, or drop that measure"
        refuse_past(
            len(study.patterns), limits.TRANSITION_PATTERNS, "patterns for transitions", fix
        )
    for name, variant in study.variants.items():
        if variant.cls.output is None:
            raise InputError(
                f"variant: {name} has no output to compare with the stored patterns; add "
                f"def output(self, {', '.join(variant.cls.state)}), or remove `stored`"
            )


def _with_starts(study: MemoryStudy, given: str | list[str]) -> MemoryStudy:
    """Add the axis `start`, and the patterns that it names."""
    named = {s.name: s for s in study.stimuli if s.bits or s.kind == "stored"}
    starts = given if isinstance(given, list) else [given]
    for start in starts:
        if start in STARTS and start in named:
            raise InputError(f"'{start}' is also a pattern's name; rename its file")
        if start not in STARTS and start not in named:
            raise InputError(f"unknown start '{start:.60}'; {suggest(start, [*STARTS, *named])}")
    patterns = {start: named[start] for start in starts if start in named}
    return replace(study, axes=study.axes | {"start": given}, starts=patterns)


class _Stored(NamedTuple):
    """What the key `stored` says."""

    family: str
    names: list[str]  # of the patterns in the largest set
    patterns: list[Pattern]  # empty if each trial draws its own
    shapes: list[tuple[int, int]]
    axes: dict[str, Any]  # of the sets that each trial draws


def _read_patterns(
    keys: MemoryKeys, variants: dict[str, Variant], variant_axis: str | list[str]
) -> MemoryStudy:
    """The study with its sizes and all of its stimuli, and nothing else yet."""
    free_names = sources.array_names()  # for the patterns that come without one
    with under_key("stored"):
        stored = _read_stored(keys.stored, free_names)
    cues = _read_cues(keys.cues, stored, free_names)
    with under_key("untrained"):
        files, with_random = _split_untrained(keys.untrained)
        untrained = load_patterns(files, "untrained", free_names, stored.shapes[0])
        if untrained and len(stored.shapes) > 1:
            raise InputError("a file fits only one of the shapes; use random, or give one shape")
    others = [pattern for pattern, _ in cues] + untrained
    _check_names(stored, others)
    shapes = _common_shapes(stored, others)

    stimuli = [Stimulus(name, "stored", target=name) for name in stored.names]
    stimuli += [Stimulus(cue.name, "cue", target, pack(cue.grid)) for cue, target in cues]
    stimuli += [Stimulus(one.name, "untrained", bits=pack(one.grid)) for one in untrained]
    if with_random:
        stimuli.append(Stimulus("random", "untrained"))
    stimuli.append(Stimulus("rest", "rest"))

    axes = {
        "variant": variant_axis,
        "noise": 0.0,
        "patterns": len(stored.names),
        "neurons": math.prod(shapes[0]),
    }
    notes = [pattern.note for pattern in stored.patterns + others if pattern.note]
    return MemoryStudy(
        variants=variants,
        family=stored.family,
        patterns=stored.names,
        shapes={math.prod(shape): list(shape) for shape in shapes},
        stored={pattern.name: pack(pattern.grid) for pattern in stored.patterns},
        axes=axes | stored.axes,
        stimuli=stimuli,
        note=" ".join(dict.fromkeys(notes)),
        pattern_remarks=remarks(stored.patterns, others),
    )


def _read_stored(source: Any, free_names: Iterator[str]) -> _Stored:
    axes: dict[str, Any]
    if isinstance(source, str) and source in sources.DRAWN:
        family, axes, shapes = source, {"patterns": 4}, [(10, 10)]  # as in the paper's Table 1
    elif isinstance(source, Mapping) and "file" not in source and "folder" not in source:
        family = "random"
        axes, shapes = _read_random_sets(source)
    else:
        return _read_fixed(source, free_names)
    most = max(axes["patterns"]) if is_listed(axes["patterns"]) else axes["patterns"]
    _check_size(most, max(map(math.prod, shapes)))
    names = [next(free_names) for _ in range(most)]
    return _Stored(family, names, patterns=[], shapes=shapes, axes=axes)


def _read_fixed(source: Any, free_names: Iterator[str]) -> _Stored:
    if isinstance(source, np.ndarray) and source.ndim > 1:
        # Reading it would take eight bytes for each pixel.
        _check_size(len(source), math.prod(source.shape[1:]))
    patterns = load_patterns(source, "stored", free_names)
    if not patterns:
        raise InputError("the list is empty; name at least one pattern")
    _check_size(len(patterns), patterns[0].grid.size)
    names = [pattern.name for pattern in patterns]
    return _Stored("fixed", names, patterns, shapes=[common_shape(patterns)], axes={})


def _read_random_sets(source: Mapping[str, Any]) -> tuple[dict[str, Any], list[tuple[int, int]]]:
    """The axes and the shapes of `stored: {random: ...}`."""
    for key in source:
        if key not in RandomSets.model_fields:
            known = [*RandomSets.model_fields, "file", "folder"]
            raise InputError(f"unknown key '{key}'; {suggest(key, known)}")
    if "random" not in source:
        raise InputError("give 'file', 'folder' or 'random', as in {random: 10, shape: [10, 10]}")
    sets = parse(RandomSets, source)
    axes = {}
    for key, axis in _AXIS_OF_KEY.items():
        with under_key(key):
            axes[axis] = SET_AXES[axis].read(getattr(sets, key))
    with under_key("shape"):
        several = is_listed(sets.shape) and any(map(is_listed, sets.shape))
        shapes = expand(sets.shape, read_shape) if several else [read_shape(sets.shape)]
        if len(set(map(math.prod, shapes))) < len(shapes):
            raise InputError("two shapes have the same number of pixels; run them as two studies")
    if several:
        axes["neurons"] = [math.prod(shape) for shape in shapes]
    sizes = len(shapes) * (len(axes["patterns"]) if is_listed(axes["patterns"]) else 1)
    if sizes > limits.SIZES:
        raise InputError(
            f"{sizes:,} sizes are over the limit of {limits.SIZES}; list fewer counts or shapes"
        )
    return axes, shapes


def _read_cues(given: Any, stored: _Stored, free_names: Iterator[str]) -> list[tuple[Pattern, str]]:
    """The user's distorted copies, each with the name of its stored pattern."""
    if isinstance(given, Mapping | list) and not given:
        return []
    if stored.family != "fixed":
        raise InputError("cues: each trial draws its own stored patterns, so use noise instead")
    return sources.load_cues(given, stored.names, free_names, stored.shapes[0])


def _check_names(stored: _Stored, others: list[Pattern]) -> None:
    if stored.patterns:
        check_names(stored.patterns + others)
    elif others:
        # Patterns that are yet to be drawn take up their names too. Any pixels can stand in.
        drawn = [Pattern(name, others[0].grid, stored.family) for name in stored.names]
        check_names(drawn + others)


def _common_shapes(stored: _Stored, others: list[Pattern]) -> list[tuple[int, int]]:
    """The shapes of the study's networks, which the cues and untrained patterns must fit."""
    if stored.patterns and all(1 in pattern.grid.shape for pattern in stored.patterns):
        # Patterns that came as flat rows take the shape of any picture among the others.
        return [common_shape(stored.patterns + others)]
    if len(stored.shapes) == 1:
        common_shape(others, stored.shapes[0])
    return stored.shapes


def _check_size(patterns: int, neurons: int) -> None:
    if (
        neurons > limits.NEURONS
        or patterns * neurons > limits.STORED_PIXELS
        or patterns > limits.PATTERNS
    ):
        raise InputError(
            f"{patterns:,} patterns of {neurons:,} pixels are over the limit of "
            f"{limits.PATTERNS:,} patterns, {limits.NEURONS:,} pixels each and "
            f"{limits.STORED_PIXELS:,} in all; use fewer or smaller ones"
        )


def _split_untrained(given: Any) -> tuple[Any, bool]:
    """The fixed untrained patterns' source, and whether a random one is wanted too."""
    if isinstance(given, str):
        given = [given]
    if not isinstance(given, list | tuple):
        return given, False
    files = [item for item in given if not (isinstance(item, str) and item == "random")]
    return files, len(files) < len(given)


def _chosen(stimuli: list[Stimulus], wanted: list[str] | None) -> list[Stimulus]:
    """The stimuli of these names or kinds."""
    if wanted is None:
        return stimuli
    known = dict.fromkeys([*(stimulus.name for stimulus in stimuli), *KINDS])
    for name in wanted:
        if name not in known:
            raise InputError(f"unknown stimulus '{name}'; {suggest(name, known)}")
    names = set(wanted)
    chosen = [stimulus for stimulus in stimuli if stimulus.name in names or stimulus.kind in names]
    if not chosen:
        raise InputError("this leaves nothing to run; name a stimulus, or remove the key")
    return chosen
