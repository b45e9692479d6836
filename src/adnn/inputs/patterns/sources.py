"""Turning what a user names (a built-in set, a folder, files or arrays) into patterns."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from adnn.base.errors import InputError, closest, suggest, under_key
from adnn.base.paths import shareable
from adnn.inputs.patterns.cue_names import named_apart, target_of
from adnn.inputs.patterns.folders import is_pattern_file, visible
from adnn.inputs.patterns.levels import to_bits
from adnn.inputs.patterns.options import (
    FileSource,
    FolderSource,
    Treatment,
    label_text,
    parse_source,
)
from adnn.inputs.patterns.pattern import TAKEN_NAMES, Pattern, Shape, in_words
from adnn.inputs.patterns.single_files import read_pattern
from adnn.inputs.patterns.stacks import read_stack
from adnn.inputs.reading.opening import shown, status_of

DATA = Path(__file__).parent / "data"
BUILT_IN = ("adachi", "numerals")  # Each has the folders stored/, cues/ and untrained/.
DRAWN = ("table1", "table1-bitmaps")
BUILT_IN_CUES_OF = "p4"
OWN_CUES_NOTE = (
    "The cues p5, p4-noise33 and p6 are not the paper's. They are first draws from a fixed seed, "
    "not selected for their outcome."
)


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
        return _load(source, role, names, shape, named_alone=role == "stored")
    patterns = []
    for item in source:
        patterns += _load(item, role, names, shape, named_alone=False)
    return patterns


def _is_list_of_sources(source: Any) -> bool:
    """Any other list holds numbers or arrays, and is read as one array."""
    return isinstance(source, list | tuple) and (
        not source or any(is_path(item) or isinstance(item, Pattern | Mapping) for item in source)
    )


def _load(
    source: Any, role: str, names: Iterator[str], shape: Shape | None, named_alone: bool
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
    return [_from_file(path, Treatment(), named_alone)]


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
            known = [*BUILT_IN, *DRAWN, *map(shown, path.parent.glob("*"))]
            if closest(source, known):
                hint = suggest(source, known)
            else:
                hint = f"paths start at {shown(Path.cwd())}"
            raise InputError(f"no such file, folder or built-in set; {hint}")
    return path.expanduser()


def _check_name(path: Path) -> None:
    if shown(path) != str(path):
        raise InputError(f"{shown(path)}: its name is not one line of UTF-8 text; rename it")


def _from_file(path: Path, treatment: Treatment, named_alone: bool = False) -> Pattern:
    _check_name(path)
    is_our_cue = path.parent in (DATA / "adachi/cues", DATA / "adachi/untrained")
    grid, from_grey = read_pattern(path, treatment, named_alone)
    return Pattern(
        path.stem,
        grid,
        origin=str(path),
        note=OWN_CUES_NOTE if is_our_cue else "",
        keeps_shape=bool(treatment.shape or treatment.resize),
        from_grey=from_grey,
    )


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
        remark = f"Not read as patterns in {shareable(shown(folder))}: {in_words(skipped)}."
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
    grids, labels, positions, keeps_shape, from_grey = read_stack(path, source, shape)
    uses = Counter(labels or ())
    patterns = []
    for index, grid in enumerate(grids):
        label = labels[index] if labels else ""
        place = positions[index] if positions else "average"
        if label and uses[label] == 1 and role != "cues":
            name = label
        elif label or role != "stored":
            name = f"{label or path.stem}-{place}"
        else:
            name = next(names)
        origin = f"{path}[{place}]"
        patterns.append(
            Pattern(
                name,
                grid,
                origin,
                label=label,
                keeps_shape=keeps_shape,
                stack_file=str(path),
                from_grey=from_grey,
            )
        )
    return patterns


def _from_array(source: Any, names: Iterator[str], shape: Shape | None) -> list[Pattern]:
    bits, from_grey = to_bits(source)
    if not 1 <= bits.ndim <= 3:
        raise InputError(f"the array has shape {bits.shape}; give one pattern per row")
    if bits.ndim == 3:
        grids = bits
    elif bits.shape == shape:  # one picture
        grids = bits[None]
    else:  # a flat pattern in each row
        grids = np.atleast_2d(bits)[:, None]
    return [
        Pattern(
            name,
            grid,
            f"array {name}",
            keeps_shape=bits.ndim == 3,
            from_array=True,
            from_grey=from_grey,
        )
        for grid, name in zip(grids, names, strict=False)
    ]


def load_cues(
    given: Any, pattern_names: Sequence[str], names: Iterator[str], shape: Shape | None = None
) -> list[tuple[Pattern, str]]:
    """Each cue, under a name of its own, with the stored pattern that it is a version of."""
    stored = dict.fromkeys(pattern_names)
    pairs = []
    if _is_by_stored_pattern(given, stored):
        for key, source in given.items():
            with under_key(f"cues.{key}"):
                target = key if key in stored else label_text(key)
                if target not in stored:
                    raise InputError(f"no stored pattern has this name; {suggest(key, stored)}")
                pairs += [(cue, target) for cue in load_patterns(source, "cues", names, shape)]
    else:
        with under_key("cues"):
            listed = given if _is_list_of_sources(given) else [given]
            for source in listed:
                cues = _load_labelled(source, names, shape)
                pairs += [(cue, target_of(cue, stored)) for cue in cues]
    cues = named_apart([cue for cue, _ in pairs], {*stored, *TAKEN_NAMES})
    return [(cue, target) for cue, (_, target) in zip(cues, pairs, strict=True)]


def _is_by_stored_pattern(given: Any, stored: Mapping[str, None]) -> bool:
    """Whether it is like {p1: ...}, and no source's keys. A stored pattern may be named "file"."""
    if not isinstance(given, Mapping):
        return False
    return not any(key in given and key not in stored for key in ("file", "folder"))


def _load_labelled(source: Any, names: Iterator[str], shape: Shape | None) -> list[Pattern]:
    """Cues that say themselves where they belong. A folder's subfolders are their labels."""
    if isinstance(source, str) and source in BUILT_IN:
        return _with_label(load_patterns(source, "cues", names), BUILT_IN_CUES_OF)
    if is_path(source) and _locate(source, "cues").is_dir():
        source = {"folder": source}
    if not isinstance(source, Mapping | Pattern) and not is_path(source):
        raise InputError("list arrays by stored pattern, as in {p1: array}")
    keys = parse_source(source) if isinstance(source, Mapping) else None
    if not isinstance(keys, FolderSource):
        return load_patterns(source, "cues", names, shape)
    folder = _locate(keys.folder, "cues")
    subfolders = [path for path in visible(folder) if path.is_dir()] if folder.is_dir() else []
    cues = _from_folder(folder, keys, may_be_empty=bool(subfolders))
    for path in subfolders:
        cues += _with_label(_from_folder(path, keys, may_be_empty=True), path.name)
    return cues or _from_folder(folder, keys)  # With no cue anywhere, this refuses the folder.


def _with_label(cues: list[Pattern], label: str) -> list[Pattern]:
    return [replace(cue, label=label) for cue in cues]
