"""What a study stores and shows: its patterns read or named, and its stimuli."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from adnn import limits
from adnn.errors import InputError, suggest, under_key
from adnn.keys import as_number, expand, is_listed, parse
from adnn.patterns import sources
from adnn.patterns.sources import Pattern, load_patterns
from adnn.study.axes import declare
from adnn.study.config import RandomSets, StudyConfig
from adnn.study.design import KINDS, Stimulus, pack


class Material(NamedTuple):
    family: str
    patterns: list[str]
    shapes: dict[int, list[int]]
    stored: dict[str, str]
    axes: dict[str, Any]  # those of the sets
    stimuli: list[Stimulus]  # all of them, before any are chosen
    note: str
    remarks: list[str]


def read_material(config: StudyConfig) -> Material:
    names = sources.array_names()
    with under_key("stored"):
        family, axes, shapes = _drawn_sets(config.stored)
        if family == "fixed":
            stored = load_patterns(config.stored, "stored", names)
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
    if not (isinstance(config.cues, Mapping | list) and not config.cues):
        if family != "fixed":
            raise InputError("cues: each trial draws its own stored patterns, so use noise instead")
        cues = sources.load_cues(config.cues, patterns, names, shapes[0])
    with under_key("untrained"):
        files, random = _split_untrained(config.untrained)
        untrained = load_patterns(files, "untrained", names, shapes[0])
        if untrained and len(shapes) > 1:
            raise InputError("a file fits only one of the shapes; use random, or give one shape")
    extra = [pattern for pattern, _ in cues] + untrained
    named = stored or [Pattern(name, untrained[0].grid, family) for name in patterns if untrained]
    sources.check_names(named + extra)
    if len(shapes) == 1:
        shapes = [
            sources.common_shape(stored + extra) if flat else sources.common_shape(extra, shapes[0])
        ]
    return Material(
        family=family,
        patterns=patterns,
        shapes={math.prod(shape): list(shape) for shape in shapes},
        stored={pattern.name: pack(pattern.grid) for pattern in stored},
        axes={"patterns": len(patterns), "neurons": math.prod(shapes[0])} | axes,
        stimuli=[
            *(Stimulus(name, "stored", name) for name in patterns),
            *(Stimulus(cue.name, "cue", target, pack(cue.grid)) for cue, target in cues),
            *(Stimulus(pattern.name, "untrained", "", pack(pattern.grid)) for pattern in untrained),
            *[Stimulus("random", "untrained")] * random,
            Stimulus("rest", "rest"),
        ],
        note=" ".join(dict.fromkeys(pattern.note for pattern in stored + extra if pattern.note)),
        remarks=sources.remarks(stored, extra),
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
    sets, declared, axes = parse(RandomSets, source), declare([]), {}
    for key, axis in {
        "random": "patterns",
        "density": "density",
        "correlation": "correlation",
    }.items():
        with under_key(key):
            axes[axis] = checked_axis(getattr(sets, key), declared[axis].declared)
    with under_key("shape"):
        several = is_listed(sets.shape) and any(map(is_listed, sets.shape))
        shapes = expand(sets.shape, _shape) if several else [_shape(sets.shape)]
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


def checked_axis(given: Any, declared: Any, neurons: int = 1, patterns: int = 1) -> Any:
    """One value or a list of them, each within the bounds of a declared Parameter."""
    read = str if declared.kind == "choice" else as_number
    return expand(given, lambda value: declared.checked(read(value), neurons, patterns))


def _shape(given: Any) -> tuple[int, int]:
    if not is_listed(given) or len(given) != 2:
        raise InputError("give rows and columns, as in [10, 10], or a list of such pairs")
    side = declare([])["neurons"].declared
    rows, columns = (side.checked(as_number(value), 1, 1) for value in given)
    return rows, columns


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


def choose(stimuli: list[Stimulus], wanted: list[str] | None) -> list[Stimulus]:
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
