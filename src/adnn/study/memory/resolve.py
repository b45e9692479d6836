"""From the keys of a study with stored patterns to a MemoryStudy: read its files, and check it."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from adnn.base import limits
from adnn.base.errors import InputError, suggest, under_key
from adnn.base.limits import refuse_past
from adnn.base.parsing import expand, is_listed, parse
from adnn.inputs.patterns import sources
from adnn.inputs.patterns.sources import Pattern, load_patterns
from adnn.models.declarations import STARTS
from adnn.study.keys import read_shape
from adnn.study.memory.keys import MemoryKeys, RandomSets
from adnn.study.memory.spec import MemoryStudy
from adnn.study.memory.stimuli import KINDS, SET_AXES, Stimulus, pack
from adnn.study.resolve import as_text, read_variants, start_name, traced, with_keys

_OF_THE_SETS = (
    "belongs to the stored patterns; write stored: {random: [2, 4], shape: [10, 10], density: 0.5, "
    "correlation: 0}"
)


def resolve_memory(keys: MemoryKeys) -> MemoryStudy:
    """A study of associative memory, with its patterns read and its models traced."""
    study = _read_patterns(keys, *read_variants(keys))
    if "start" in keys.axes():
        with under_key("start"):
            study = _with_starts(study, expand(keys.axes()["start"], start_name))
    with under_key("stimuli"):
        study = replace(study, stimuli=_chosen(study.stimuli, keys.stimuli))
    study = with_keys(
        study, keys, dict.fromkeys((*SET_AXES, *RandomSets.model_fields), _OF_THE_SETS)
    )
    given = {key: as_text(getattr(keys, key)) for key in ("stored", "untrained", "cues")}
    if study.family == "random":  # A config file gives their numbers as text.
        shapes = list(study.shapes.values())
        shape = shapes if "neurons" in study.sizes else shapes[0]
        numbers = study.axes | {"random": study.axes["patterns"], "shape": shape}
        given["stored"] = {key: numbers[key] for key in keys.stored}
    config = given | {"noise": study.axes["noise"]} | study.config
    _check(study)
    return traced(replace(study, config=config), keys.exponents)


def _check(study: MemoryStudy) -> None:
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
    named = {s.name: s for s in study.stimuli if s.bits or s.kind == "stored"}
    starts = given if isinstance(given, list) else [given]
    for start in starts:
        if start in STARTS and start in named:
            raise InputError(f"'{start}' is also a pattern's name; rename its file")
        if start not in STARTS and start not in named:
            raise InputError(f"unknown start '{start:.60}'; {suggest(start, [*STARTS, *named])}")
    patterns = {start: named[start] for start in starts if start in named}
    return replace(study, axes=study.axes | {"start": given}, starts=patterns)


def _read_patterns(keys: MemoryKeys, variants: dict[str, Any], variant_axis: Any) -> MemoryStudy:
    """The study with its sizes and all of its stimuli, and nothing else yet."""
    names = sources.array_names()
    with under_key("stored"):
        family, axes, shapes = _drawn_sets(keys.stored)
        if family == "fixed":
            if isinstance(keys.stored, np.ndarray) and keys.stored.ndim > 1:
                # Reading it would take eight bytes for each pixel.
                _check_size(len(keys.stored), math.prod(keys.stored.shape[1:]))
            stored = load_patterns(keys.stored, "stored", names)
            if not stored:
                raise InputError("the list is empty; name at least one pattern")
            _check_size(len(stored), stored[0].grid.size)
            shapes, patterns = [sources.common_shape(stored)], [p.name for p in stored]
        else:
            most = max(axes["patterns"]) if is_listed(axes["patterns"]) else axes["patterns"]
            _check_size(most, max(map(math.prod, shapes)))
            stored, patterns = [], [next(names) for _ in range(most)]
    # Patterns that came as flat rows take the shape of any picture among the others.
    flat = family == "fixed" and all(1 in pattern.grid.shape for pattern in stored)
    cues = []
    if not (isinstance(keys.cues, Mapping | list) and not keys.cues):
        if family != "fixed":
            raise InputError("cues: each trial draws its own stored patterns, so use noise instead")
        cues = sources.load_cues(keys.cues, patterns, names, shapes[0])
    with under_key("untrained"):
        files, random = _split_untrained(keys.untrained)
        untrained = load_patterns(files, "untrained", names, shapes[0])
        if untrained and len(shapes) > 1:
            raise InputError("a file fits only one of the shapes; use random, or give one shape")
    extra = [pattern for pattern, _ in cues] + untrained
    named = stored or [Pattern(name, untrained[0].grid, family) for name in patterns if untrained]
    sources.check_names(named + extra)
    if flat:
        shapes = [sources.common_shape(stored + extra)]
    elif len(shapes) == 1:
        sources.common_shape(extra, shapes[0])
    sizes = {"patterns": len(patterns), "neurons": math.prod(shapes[0])} | axes
    return MemoryStudy(
        variants=variants,
        family=family,
        patterns=patterns,
        shapes={math.prod(shape): list(shape) for shape in shapes},
        stored={pattern.name: pack(pattern.grid) for pattern in stored},
        axes={"variant": variant_axis, "noise": 0.0} | sizes,
        stimuli=[
            *(Stimulus(name, "stored", name) for name in patterns),
            *(Stimulus(cue.name, "cue", target, pack(cue.grid)) for cue, target in cues),
            *(Stimulus(pattern.name, "untrained", "", pack(pattern.grid)) for pattern in untrained),
            *[Stimulus("random", "untrained")] * random,
            Stimulus("rest", "rest"),
        ],
        note=" ".join(dict.fromkeys(pattern.note for pattern in stored + extra if pattern.note)),
        pattern_remarks=sources.remarks(stored, extra),
    )


def _drawn_sets(source: Any) -> tuple[str, dict[str, Any], list[tuple[int, int]]]:
    """The family, and for sets that each trial draws their axes and shapes."""
    if isinstance(source, str) and source in sources.DRAWN:
        return source, {"patterns": 4}, [(10, 10)]
    if not isinstance(source, Mapping) or {"file", "folder"} & source.keys():
        return "fixed", {}, []
    for key in source.keys() - RandomSets.model_fields.keys():
        known = [*RandomSets.model_fields, "file", "folder"]
        raise InputError(f"unknown key '{key}'; {suggest(key, known)}")
    if "random" not in source:
        raise InputError("give 'file', 'folder' or 'random', as in {random: 10, shape: [10, 10]}")
    sets, axes = parse(RandomSets, source), {}
    for key, axis in {
        "random": "patterns",
        "density": "density",
        "correlation": "correlation",
    }.items():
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
    return "random", axes, shapes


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
