"""A pattern with its name and origin, and the checks on a study's patterns as a whole."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from adnn.base.errors import InputError
from adnn.inputs.reading.opening import sized

Shape = tuple[int, int]  # rows and columns

TAKEN_NAMES = {"rest": "the run without a cue", "random": "the random untrained cue"}


@dataclass(frozen=True, eq=False)
class Pattern:
    name: str
    grid: np.ndarray
    origin: str  # for messages
    note: str = ""  # what must be said wherever results of it show
    remark: str = ""  # about how it was read
    label: str = ""  # from a file's labels or a subfolder: which stored pattern a cue belongs to
    keeps_shape: bool = False  # The user gave it, so a single row is not folded into a square.
    from_array: bool = False  # It was given in Python, and has no file.
    from_grey: bool = False  # Its source had more than two levels, and no threshold was given.
    stack_file: str = ""  # the file of many patterns that it is one of, if any


def as_square(pixels: int) -> Shape | None:
    side = math.isqrt(pixels)
    return (side, side) if side * side == pixels else None


def common_shape(patterns: list[Pattern], shape: Shape | None = None) -> Shape:
    """The rows and columns that all patterns share. A single row fits any shape of its size.

    Unless a shape is given, here or with a pattern, single rows become a square if they can.
    """
    owner = "the stored patterns are"
    if shape is None:
        shape, origin = _leading_shape(patterns)
        owner = f"{origin} is"
    pixels = math.prod(shape)
    for pattern in patterns:
        one_is_flat = 1 in pattern.grid.shape or 1 in shape
        fits = pattern.grid.size == pixels if one_is_flat else pattern.grid.shape == shape
        if not fits:
            raise InputError(
                f"{pattern.origin} is {sized(pattern.grid.shape)} but {owner} {sized(shape)}; "
                + _fix_for_shape(pattern, shape)
            )
    return shape


def _leading_shape(patterns: list[Pattern]) -> tuple[Shape, str]:
    """The shape that goes with the first pattern's size, and the origin of one that has it."""
    first = patterns[0]
    for pattern in patterns:
        has_own_shape = pattern.keeps_shape or 1 not in pattern.grid.shape
        if has_own_shape and pattern.grid.size == first.grid.size:
            return pattern.grid.shape, pattern.origin
    return as_square(first.grid.size) or first.grid.shape, first.origin


def _fix_for_shape(pattern: Pattern, shape: Shape) -> str:
    if pattern.from_array:
        return "give all one size; in a list of arrays, each is one pattern"
    pixels = math.prod(shape)
    height, width = pattern.grid.shape
    if height > 1 and width in (pixels, pixels + 1):  # Each row is a pattern, perhaps with a label.
        return (
            f"in a list, as in [{pattern.origin}], a file is one pattern; write "
            f"{{file: {pattern.origin}, shape: {list(shape)}}} for one a row"
        )
    return f"give all one size, or scale them with {{folder: ..., resize: {list(shape)}}}"


def check_names(patterns: list[Pattern]) -> None:
    origins = dict(TAKEN_NAMES)
    for pattern in patterns:
        if pattern.name in origins:
            raise InputError(
                f"duplicate name '{pattern.name}': {origins[pattern.name]} and {pattern.origin}; "
                "rename or drop one"
            )
        origins[pattern.name] = pattern.origin


def remarks(stored: Sequence[Pattern], others: Sequence[Pattern] = ()) -> list[str]:
    """Sentences on likely mistakes: grey, blank or identical patterns, and files left out."""
    on_reading = dict.fromkeys(pattern.remark for pattern in (*stored, *others) if pattern.remark)
    on_grey = _on_grey_levels([*stored, *others])
    return on_grey + _on_blanks(stored) + _on_twins(stored) + list(on_reading)[:10]


def _on_grey_levels(patterns: Sequence[Pattern]) -> list[str]:
    names = [pattern.name for pattern in patterns if pattern.from_grey]
    if not names:
        return []
    return [
        f"The values of {in_words(names)} had more than two levels, and were made black and white "
        "at a default threshold. To choose it, give a file's `threshold`, or an array of 0 and 1."
    ]


def _on_blanks(stored: Sequence[Pattern]) -> list[str]:
    said = []
    for colour, value in (("black", 0), ("white", 1)):
        blank = [pattern.name for pattern in stored if np.all(pattern.grid == value)]
        if len(blank) == 1:
            said.append(f"The stored pattern {blank[0]} is blank: all {colour}.")
        elif blank:
            said.append(f"The stored patterns {in_words(blank)} are blank: all {colour}.")
    return said


def _on_twins(stored: Sequence[Pattern]) -> list[str]:
    alike: dict[bytes, list[str]] = {}
    for pattern in stored:
        alike.setdefault(pattern.grid.astype(np.uint8).tobytes(), []).append(pattern.name)
    twins = [group for group in alike.values() if len(group) > 1]
    said = [
        f"The stored patterns {in_words(group)} are identical, so no cue can tell them apart."
        for group in twins[:3]
    ]
    if len(twins) > 3:
        said.append(f"Further groups of identical stored patterns: {len(twins) - 3:,}.")
    return said


def in_words(names: list[str]) -> str:
    """A list such as "a, b and c", of bounded length."""
    if len(names) > 6:
        names = [*names[:5], f"{len(names) - 5:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
