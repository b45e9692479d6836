"""Turning what a user names (a built-in set, a folder, files or arrays) into patterns."""

import math
import os
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from adnn.errors import InputError, suggest
from adnn.patterns.files import pattern_files, read_pattern, to_bits

DATA = Path(__file__).parent / "data"
BUILT_IN = ("adachi", "numerals")  # Each has the folders stored/, cues/ and untrained/.
DRAWN = ("table1", "table1-bitmaps")
BUILT_IN_CUES_OF = "p4"
STAND_IN_NOTE = "The adachi patterns are a stand-in, selected to show the paper's behaviour."


@dataclass(frozen=True, eq=False)
class Pattern:
    name: str
    grid: np.ndarray
    origin: str  # for messages


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def array_names() -> Iterator[str]:
    return (f"p{number}" for number in count(1))


def load_patterns(source: Any, role: str, names: Iterator[str]) -> list[Pattern]:
    """`role` picks a built-in set's stored, cues or untrained part; `names` is for arrays."""
    if isinstance(source, Pattern):
        return [source]
    if isinstance(source, list | tuple) and (
        not source or any(is_path(item) or isinstance(item, Pattern) for item in source)
    ):
        return [pattern for item in source for pattern in load_patterns(item, role, names)]
    if not is_path(source):
        return _from_array(source, names)
    if source == "":
        raise InputError("it is empty; name a built-in set, a folder or files")
    path = Path(source).expanduser()
    if source in BUILT_IN:
        if path.is_dir():
            raise InputError(
                f"'{source}' is both a built-in set and a folder here; write ./{source} for the "
                "folder, or rename it"
            )
        path = DATA / source / role
    if not path.exists():
        nearby = [str(other) for other in path.parent.glob("*")]
        hint = suggest(source, [*BUILT_IN, *DRAWN, *nearby])
        hint = hint if hint.endswith("?") else f"paths start at {Path.cwd()}"
        raise InputError(f"{source}: no such file, folder or built-in set; {hint}")
    files = pattern_files(path) if path.is_dir() else [path]
    if not files:
        raise InputError(f"{source}: the folder has no pattern files; add some")
    return [Pattern(file.stem, read_pattern(file), str(file)) for file in files]


def _from_array(source: Any, names: Iterator[str]) -> list[Pattern]:
    bits = to_bits(source)
    if not 1 <= bits.ndim <= 3:
        raise InputError(f"the array has shape {bits.shape}; give one pattern per row")
    grids = bits if bits.ndim == 3 else np.atleast_2d(bits)[:, None]
    return [Pattern(name, grid, f"array {name}") for grid, name in zip(grids, names, strict=False)]


def common_shape(patterns: list[Pattern], shape: tuple[int, int] | None = None) -> tuple[int, int]:
    """The rows and columns that all patterns share. A single row fits any shape of its size."""
    first = next((pattern for pattern in patterns if 1 not in pattern.grid.shape), None)
    owner = "the stored patterns are"
    if shape is None:
        first = first or patterns[0]
        shape, owner = (first.grid.shape[0], first.grid.shape[1]), f"{first.origin} is"
    pixels = math.prod(shape)
    for pattern in patterns:
        flat = 1 in pattern.grid.shape or 1 in shape
        if pattern.grid.size != pixels or not (flat or pattern.grid.shape == shape):
            raise InputError(
                f"{pattern.origin} is {' x '.join(map(str, pattern.grid.shape))} but {owner} "
                f"{shape[0]} x {shape[1]}; give all patterns the same size"
            )
    side = math.isqrt(pixels)
    return (side, side) if 1 in shape and side * side == pixels else shape


def check_names(patterns: list[Pattern]) -> None:
    origins = {"rest": "the run without a cue", "random": "the random untrained cue"}
    for name, origin in ((pattern.name, pattern.origin) for pattern in patterns):
        if name in origins:
            raise InputError(
                f"duplicate name '{name}': {origins[name]} and {origin}; rename a file"
            )
        origins[name] = origin
