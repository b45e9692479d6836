"""Turning what a user names (a built-in set, a folder, files or arrays) into patterns."""

import math
import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from adnn.base.errors import InputError, suggest, under_key
from adnn.base.paths import shareable
from adnn.inputs.patterns.levels import to_bits
from adnn.inputs.patterns.options import (
    FileSource,
    FolderSource,
    Treatment,
    label_text,
    parse_source,
)
from adnn.inputs.patterns.single_files import is_pattern_file, read_pattern, visible
from adnn.inputs.patterns.stacks import Shape, read_stack
from adnn.inputs.patterns.texts import as_square
from adnn.inputs.reading.opening import shown, sized, status_of

DATA = Path(__file__).parent / "data"
BUILT_IN = ("adachi", "numerals")  # Each has the folders stored/, cues/ and untrained/.
DRAWN = ("table1", "table1-bitmaps")
BUILT_IN_CUES_OF = "p4"
OWN_CUES_NOTE = (
    "The cues p5, p4-noise33 and p6 are not the paper's. They are first draws from a fixed seed, "
    "not selected for their outcome."
)
_TAKEN_NAMES = {"rest": "the run without a cue", "random": "the random untrained cue"}


@dataclass(frozen=True, eq=False)
class Pattern:
    name: str
    grid: np.ndarray
    origin: str  # for messages
    note: str = ""  # what must be said wherever results of it show
    remark: str = ""  # about how it was read
    label: str = ""  # from a file's labels or a subfolder: which stored pattern a cue belongs to
    keeps_shape: bool = False  # The user gave it, so a single row is not folded into a square.


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def array_names() -> Iterator[str]:
    return (f"p{number}" for number in count(1))


def load_patterns(
    source: Any, role: str, names: Iterator[str], shape: Shape | None = None
) -> list[Pattern]:
    """The patterns of a source in any of its forms.

    `role` is stored, cues or untrained, and picks that part of a built-in set. `names` is for
    patterns that have none. `shape` is the stored patterns', and settles how flat data is read.
    """
    if not _is_list_of_sources(source):
        return _load(source, role, names, shape, bare=role == "stored")
    return [pattern for item in source for pattern in _load(item, role, names, shape, bare=False)]


def _is_list_of_sources(source: Any) -> bool:
    return isinstance(source, list | tuple) and (
        not source or any(is_path(item) or isinstance(item, Pattern | Mapping) for item in source)
    )


def _load(
    source: Any, role: str, names: Iterator[str], shape: Shape | None, bare: bool
) -> list[Pattern]:
    if isinstance(source, Pattern):
        return [source]
    if isinstance(source, Mapping):
        keys = parse_source(source)
        if isinstance(keys, FileSource):
            return _from_stack(keys, role, names, shape)
        return _from_folder(_locate(keys.folder, role), keys)
    if _is_list_of_sources(source):
        return load_patterns(source, role, names, shape)
    if not is_path(source):
        return _from_array(source, names, shape)
    path = _locate(source, role)
    if path.is_dir():
        return _from_folder(path, Treatment())
    return [_from_file(path, Treatment(), bare)]


def _locate(source: str | os.PathLike[str], role: str) -> Path:
    if source == "":
        raise InputError("it is empty; name a built-in set, a folder or files")
    if source in BUILT_IN:
        if Path(source).is_dir():
            raise InputError(
                f"'{source}' is both a built-in set and a folder here; write ./{source} for the "
                "folder, or rename it"
            )
        return DATA / source / role
    with under_key(f"{shown(os.fspath(source)):.200}"):
        if status_of(path := Path(source)) is None:
            hint = suggest(source, [*BUILT_IN, *DRAWN, *map(shown, path.parent.glob("*"))])
            hint = hint if hint.endswith("?") else f"paths start at {shown(Path.cwd())}"
            raise InputError(f"no such file, folder or built-in set; {hint}")
    return path.expanduser()


def _check_name(path: Path) -> None:
    if shown(path) != str(path):
        raise InputError(f"{shown(path)}: its name is not one line of UTF-8 text; rename it")


def _from_file(path: Path, treatment: Treatment, bare: bool = False) -> Pattern:
    _check_name(path)
    ours = path.parent in (DATA / "adachi/cues", DATA / "adachi/untrained")
    grid, given = read_pattern(path, treatment, bare), bool(treatment.shape or treatment.resize)
    return Pattern(path.stem, grid, str(path), OWN_CUES_NOTE * ours, keeps_shape=given)


def _from_folder(folder: Path, treatment: Treatment, may_be_empty: bool = False) -> list[Pattern]:
    if not folder.is_dir():
        raise InputError(f"{shown(folder)}: it is not a folder; write {{file: ...}} for a file")
    entries = [path for path in visible(folder) if not path.is_dir()]
    files = [path for path in entries if is_pattern_file(path)]
    if not files:
        if may_be_empty:
            return []
        raise InputError(
            f"{shown(folder)}: the folder has no pattern files; add some, or name a subfolder"
        )
    patterns = [_from_file(files[index], treatment) for index in treatment.taken(len(files))]
    if skipped := sorted(shown(path.name) for path in set(entries) - set(files)):
        remark = f"Not read as patterns in {shareable(shown(folder))}: {_some(skipped)}."
        patterns[0] = replace(patterns[0], remark=remark)
    return patterns


def _from_stack(
    source: FileSource, role: str, names: Iterator[str], shape: Shape | None
) -> list[Pattern]:
    """A label of its own names a pattern. Others are told apart by their place in the file."""
    path = _locate(source.file, role)
    _check_name(path)
    if path.is_dir():
        raise InputError(f"{path}: it is a folder; write {{folder: {path}}}")
    grids, labels, positions, keeps_shape = read_stack(path, source, shape)
    uses, patterns = Counter(labels or ()), []
    for index, grid in enumerate(grids):
        label = labels[index] if labels else ""
        place = positions[index] if positions else "average"
        if label and uses[label] == 1 and role != "cues":
            name = label
        elif label or role != "stored":
            name = f"{label or path.stem}-{place}"
        else:
            name = next(names)
        patterns.append(
            Pattern(name, grid, f"{path}[{place}]", label=label, keeps_shape=keeps_shape)
        )
    return patterns


def _from_array(source: Any, names: Iterator[str], shape: Shape | None) -> list[Pattern]:
    bits = to_bits(source)
    if not 1 <= bits.ndim <= 3:
        raise InputError(f"the array has shape {bits.shape}; give one pattern per row")
    if bits.ndim == 3:
        grids = bits
    else:
        grids = bits[None] if bits.shape == shape else np.atleast_2d(bits)[:, None]
    return [
        Pattern(name, grid, _array_origin(name), keeps_shape=bits.ndim == 3)
        for grid, name in zip(grids, names, strict=False)
    ]


def _array_origin(name: str) -> str:
    return f"array {name}"


def load_cues(
    given: Any, pattern_names: Sequence[str], names: Iterator[str], shape: Shape | None = None
) -> list[tuple[Pattern, str]]:
    """Each cue, under a name of its own, with the stored pattern that it is a version of."""
    stored = dict.fromkeys(pattern_names)
    pairs = []
    if isinstance(given, Mapping) and not {"file", "folder"} & (given.keys() - stored.keys()):
        for key, source in given.items():
            with under_key(f"cues.{key}"):
                if (target := label_text(key) if key not in stored else key) not in stored:
                    raise InputError(f"no stored pattern has this name; {suggest(key, stored)}")
                pairs += [(cue, target) for cue in load_patterns(source, "cues", names, shape)]
    else:
        with under_key("cues"):
            for source in given if _is_list_of_sources(given) else [given]:
                cues = _load_labelled(source, names, shape)
                pairs += [(cue, _target(cue, stored)) for cue in cues]
    cues = _named_apart([cue for cue, _ in pairs], {*stored, *_TAKEN_NAMES})
    return [(cue, target) for cue, (_, target) in zip(cues, pairs, strict=True)]


def _load_labelled(source: Any, names: Iterator[str], shape: Shape | None) -> list[Pattern]:
    """Cues that say themselves where they belong. A folder's subfolders are their labels."""
    if isinstance(source, str) and source in BUILT_IN:
        return [replace(c, label=BUILT_IN_CUES_OF) for c in load_patterns(source, "cues", names)]
    if is_path(source) and _locate(source, "cues").is_dir():
        source = {"folder": source}
    if not isinstance(source, Mapping | Pattern) and not is_path(source):
        raise InputError("list arrays by stored pattern, as in {p1: array}")
    if not isinstance(source, Mapping) or not isinstance(
        keys := parse_source(source), FolderSource
    ):
        return load_patterns(source, "cues", names, shape)
    folder = _locate(keys.folder, "cues")
    subfolders = [path for path in visible(folder) if path.is_dir()] if folder.is_dir() else []
    cues = _from_folder(folder, keys, may_be_empty=bool(subfolders))
    for path in subfolders:
        cues += [replace(c, label=path.name) for c in _from_folder(path, keys, may_be_empty=True)]
    return cues or _from_folder(folder, keys)


def _target(cue: Pattern, stored: Mapping[str, None]) -> str:
    """The stored pattern of that label, or the longest name with which the cue's name starts."""
    if cue.label:
        if cue.label in stored:
            return cue.label
        fix = "rename it, or leave it out (in a file, with 'only')"
        if any(name.rpartition("-")[0] == cue.label for name in stored):
            fix = "store one pattern per label, with 'take' or 'average: true'"
        raise InputError(
            f"{cue.origin} belongs to '{cue.label}', but the stored patterns are "
            f"{_some(list(stored))}; {fix}"
        )
    if cue.origin.endswith("]"):
        raise InputError(
            f"{cue.origin.rpartition('[')[0]} has no labels; add 'labels', or give it under its "
            f"stored pattern, as in {{{next(iter(stored))}: {{file: ...}}}}"
        )
    ends = [len(cue.name), *reversed([mark.start() for mark in re.finditer("[-_. ]", cue.name)])]
    for end in ends:
        if cue.name[:end] in stored:
            return cue.name[:end]
    raise InputError(
        f"{cue.origin} is named after no stored pattern; put it in a subfolder of that name, or "
        f"list cues by stored pattern, as in {{{next(iter(stored))}: [{cue.origin}]}}"
    )


def _named_apart(cues: list[Pattern], taken: set[str]) -> list[Pattern]:
    """Where names clash, put the folders' names before them, as in noisy-0."""
    names = [cue.name for cue in cues]
    for depth in count(1):
        uses, changed = Counter(names), False
        for index, cue in enumerate(cues):
            if uses[names[index]] > 1 or names[index] in taken:
                folders = Path(cue.origin).absolute().parent.parts[1:]
                names[index] = "-".join([*folders[-depth:], cue.name])
                changed |= depth <= len(folders)
        if not changed:
            break
    uses = Counter(names)
    return [
        cue if name == cue.name or uses[name] > 1 else replace(cue, name=name)
        for cue, name in zip(cues, names, strict=True)
    ]


def common_shape(patterns: list[Pattern], shape: Shape | None = None) -> Shape:
    """The rows and columns that all patterns share. A single row fits any shape of its size.

    Unless a shape is given, here or with a pattern, single rows become a square if they can.
    """
    owner = "the stored patterns are"
    if shape is None:
        size = patterns[0].grid.size
        shaped = (p for p in patterns if p.keeps_shape or 1 not in p.grid.shape)
        first = next((pattern for pattern in shaped if pattern.grid.size == size), None)
        rows, columns = (first or patterns[0]).grid.shape
        shape = (rows, columns) if first else as_square(size) or (rows, columns)
        owner = f"{(first or patterns[0]).origin} is"
    pixels = math.prod(shape)
    for pattern in patterns:
        flat = 1 in pattern.grid.shape or 1 in shape
        if pattern.grid.size != pixels or not (flat or pattern.grid.shape == shape):
            fix = f"give all one size, or scale them with {{folder: ..., resize: {list(shape)}}}"
            if pattern.origin == _array_origin(pattern.name):
                fix = "give all one size; in a list of arrays, each is one pattern"
            elif pattern.grid.shape[1] in (pixels, pixels + 1) and len(pattern.grid) > 1:
                fix = (
                    f"in a list, as in [{pattern.origin}], a file is one pattern; write "
                    f"{{file: {pattern.origin}, shape: {list(shape)}}} for one a row"
                )
            raise InputError(
                f"{pattern.origin} is {sized(pattern.grid.shape)} but {owner} {sized(shape)}; {fix}"
            )
    return shape


def check_names(patterns: list[Pattern]) -> None:
    origins = dict(_TAKEN_NAMES)
    for name, origin in ((pattern.name, pattern.origin) for pattern in patterns):
        if name in origins:
            raise InputError(
                f"duplicate name '{name}': {origins[name]} and {origin}; rename or drop one"
            )
        origins[name] = origin


def remarks(stored: Sequence[Pattern], others: Sequence[Pattern] = ()) -> list[str]:
    """Sentences on likely mistakes: blank or identical stored patterns, and files left out."""
    said = []
    alike: dict[bytes, list[str]] = {}
    for pattern in stored:
        alike.setdefault(pattern.grid.astype(np.uint8).tobytes(), []).append(pattern.name)
    for colour, value in (("black", 0), ("white", 1)):
        if blank := [pattern.name for pattern in stored if np.all(pattern.grid == value)]:
            subject = f"patterns {_some(blank)} are" if blank[1:] else f"pattern {blank[0]} is"
            said.append(f"The stored {subject} blank: all {colour}.")
    twins = [group for group in alike.values() if len(group) > 1]
    said += [
        f"The stored patterns {_some(group)} are identical, so no cue can tell them apart."
        for group in twins[:3]
    ]
    if twins[3:]:
        said.append(f"Further groups of identical stored patterns: {len(twins) - 3:,}.")
    read = list(dict.fromkeys(pattern.remark for pattern in (*stored, *others) if pattern.remark))
    return said + read[:10]


def _some(names: list[str]) -> str:
    """A list in words, of bounded length."""
    names = names if len(names) <= 6 else [*names[:5], f"{len(names) - 5:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
