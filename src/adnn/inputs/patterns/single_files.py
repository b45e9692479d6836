"""Files that hold one pattern each, and folders of them."""

import math
import re
from pathlib import Path

import numpy as np

from adnn.base.errors import InputError
from adnn.inputs.patterns.drawings import drawn_rows
from adnn.inputs.patterns.images import IMAGES, read_image
from adnn.inputs.patterns.levels import binarise, choose_threshold
from adnn.inputs.patterns.options import Treatment
from adnn.inputs.patterns.texts import (
    as_square,
    has_index,
    numeric_rows,
    one_grid,
    pixel_table,
    titled_blocks,
)
from adnn.inputs.reading.arrays import as_numbers, read_array
from adnn.inputs.reading.opening import ARRAYS, TEXT, is_text_file, read_text, reading, shown, sized
from adnn.inputs.reading.text_tables import is_word

READABLE = (*TEXT, *ARRAYS, *IMAGES)
UNREADABLE = "it is not a .txt, .csv, .dat, .npy, .npz, .mat or image file; convert it"
# To pass over these in a folder could lose a pattern unnoticed.
_OTHER_DATA = (
    *(".xlsx", ".xls", ".ods", ".numbers", ".pkl", ".pickle", ".pt", ".h5", ".hdf5", ".parquet"),
    *(".svg", ".eps", ".heic", ".avif", ".jp2", ".psd", ".xcf", ".xbm", ".xpm", ".ico", ".tga"),
)
_LEFT_BY_SYSTEMS = ("thumbs.db", "desktop.ini", "__macosx", "__pycache__")
_NOTES = ("readme", "license", "licence", "notes", "requirements", "changelog")


def visible(folder: Path) -> list[Path]:
    """A folder's entries in name order, without those that systems and editors leave behind."""
    try:
        entries = sorted(folder.iterdir())
    except OSError as error:
        raise InputError(f"{shown(folder)}: it cannot be listed ({error.strerror})") from None
    return [
        path
        for path in entries
        if not path.name.startswith((".", "~$"))
        and not path.name.endswith("~")
        and path.name.casefold() not in _LEFT_BY_SYSTEMS
    ]


def is_pattern_file(path: Path) -> bool:
    """Whether a file in a folder is meant as a pattern, and is not a script or notes."""
    suffix = path.suffix.casefold()
    if suffix not in TEXT:
        return suffix in (*READABLE, *_OTHER_DATA)
    if path.stem.casefold() in _NOTES:
        return False
    return suffix != ".txt" or not _is_prose(path)


def _is_prose(path: Path) -> bool:
    """Whether it has words, and no line like a row of pixels, not even of mistyped ones."""
    with reading(path), path.open(encoding="utf-8", errors="replace") as stream:
        text = stream.read(2**16)
    for words in (re.findall(r"[^\s,;]+", line) for line in text.splitlines()):
        marks = set("".join(words))
        is_drawn = len(marks) <= 2 and marks - set("-=_") and words != ["#"]
        if is_drawn or (len(words) > 1 and 2 * sum(map(is_word, words)) < len(words)):
            return False
    return "\0" not in text and len(set(filter(str.isalpha, text.casefold()))) > 3


def read_pattern(path: Path, treatment: Treatment | None = None, bare: bool = False) -> np.ndarray:
    """A file's one pattern as a grid of 0 and 1.

    `bare` says that nothing tells a grid of numbers from a row per pattern, which is refused.
    """
    treatment = treatment or Treatment()
    with reading(path):
        suffix, default = path.suffix.casefold(), None
        if suffix in IMAGES:
            picture = read_image(path)
            if len(picture.greys) > 1:
                raise InputError(f"it has several frames; write {_many(path)} for a pattern each")
            grid, default = picture.greys[0], picture.threshold
        elif is_text_file(path):
            grid = _from_text(path, bare)
        elif suffix in ARRAYS:
            grid = np.atleast_2d(np.squeeze(as_numbers(read_array(path))))
            _check_one_grid(path, grid.shape, bare)
        else:
            raise InputError(UNREADABLE)
        if treatment.shape is None and default is None:
            _check_no_index(grid, path)
        if treatment.shape is not None:
            grid = _reshaped(grid, treatment.shape)
        given = treatment.threshold is not None
        threshold = choose_threshold(grid, treatment) if given or default is None else default
        if treatment.resize and treatment.shape is None and 1 in grid.shape:
            grid = grid.reshape(as_square(grid.size) or grid.shape)
        return binarise(grid[None], threshold, treatment)[0]


def _from_text(path: Path, bare: bool) -> np.ndarray:
    text = read_text(path)
    drawn = drawn_rows(text, many=False)
    rows = drawn or numeric_rows(text)
    if bare:
        blocks = titled_blocks(drawn_rows(text, many=True) or rows)
        if (count := sum(len(block) > 2 for _, block in blocks)) > 1:
            raise InputError(
                f"blank lines part it into {count} grids; write [{shown(path)}] if that is one "
                f"pattern, or {_many(path)} if it is {count}"
            )
        table = pixel_table(rows)
        height, width = len(table.rows), table.width - has_index(table)
        # A drawing is one picture, unless it is very flat.
        _check_one_grid(path, (height, width), not drawn or width >= 8 * height)
    return one_grid(rows)


def _check_one_grid(path: Path, shape: tuple[int, ...], bare: bool) -> None:
    if len(shape) > 2:
        raise InputError(
            f"it is {sized(shape)}, more than one grid; write {_many(path)} for its patterns"
        )
    if bare and min(shape) > 1:
        rows, columns = shape
        square = as_square(columns) or (as_square(columns - 1) if columns > 16 else None)
        raise InputError(
            f"it has {rows} rows of {columns} values; write [{shown(path)}] if that is one "
            f"pattern, or {_many(path, square or (1, columns))} if it is {rows}"
        )


def _many(path: Path | str, shape: tuple[int, ...] | None = None) -> str:
    return f"{{file: {shown(path)}{f', shape: {list(shape)}' if shape else ''}}}"


def _check_no_index(grid: np.ndarray, path: Path) -> None:
    """pandas can put a lone 0 before a row or a column of pixels, which looks like one more."""
    square = as_square(grid.size - 1)
    if 1 in grid.shape and grid.size > 50 and square and grid.flat[0] == 0:
        raise InputError(
            f"it has {grid.size} values, and the first could be an index beside {sized(square)} "
            f"pixels; remove it, or write {_many(path, (1, grid.size))}"
        )


def _reshaped(grid: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    if grid.shape != shape and not (1 in grid.shape and grid.size == math.prod(shape)):
        raise InputError(
            f"it is {sized(grid.shape)}, not {sized(shape)}; correct 'shape', or scale it with "
            "'resize'"
        )
    return grid.reshape(shape)
