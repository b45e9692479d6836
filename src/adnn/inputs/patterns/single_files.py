"""Files that hold one pattern each."""

import math
from pathlib import Path

import numpy as np

from adnn.base.errors import InputError
from adnn.inputs.patterns.columns import has_index
from adnn.inputs.patterns.drawings import drawn_rows
from adnn.inputs.patterns.images import IMAGES, read_image
from adnn.inputs.patterns.levels import Bits, binarise, choose_threshold, is_split_unasked
from adnn.inputs.patterns.options import Treatment
from adnn.inputs.patterns.pattern import as_square
from adnn.inputs.patterns.texts import numeric_rows, one_grid, pixel_table, titled_blocks
from adnn.inputs.reading.arrays import as_numbers, read_array
from adnn.inputs.reading.opening import ARRAYS, is_text_file, read_text, reading, shown, sized

UNREADABLE = "it is not a .txt, .csv, .dat, .npy, .npz, .mat or image file; convert it"


def read_pattern(path: Path, treatment: Treatment | None = None, named_alone: bool = False) -> Bits:
    """A file's one pattern as a grid of 0 and 1.

    A file that is `named_alone`, as in `stored: a.csv`, may as well be meant to hold a pattern in
    each row. It is refused if nothing tells which.
    """
    treatment = treatment or Treatment()
    with reading(path):
        grid, image_threshold = _read_grid(path, named_alone)
        if treatment.shape is not None:
            grid = _reshaped(grid, treatment.shape)
        elif image_threshold is None:
            _check_no_index(grid, path)
        threshold = choose_threshold(grid, treatment, image_threshold)
        if treatment.resize and treatment.shape is None and 1 in grid.shape:
            grid = grid.reshape(as_square(grid.size) or grid.shape)  # Scale it as a picture.
        bits = binarise(grid[None], threshold, treatment)[0]
        return Bits(bits, is_split_unasked(grid, treatment))


def _read_grid(path: Path, named_alone: bool) -> tuple[np.ndarray, float | None]:
    """The file's values, and for an image its own default threshold."""
    suffix = path.suffix.casefold()
    if suffix in IMAGES:
        picture = read_image(path)
        if len(picture.greys) > 1:
            raise InputError(f"it has several frames; write {_as_stack(path)} for a pattern each")
        return picture.greys[0], picture.threshold
    if is_text_file(path):
        return _from_text(path, named_alone), None
    if suffix in ARRAYS:
        grid = np.atleast_2d(np.squeeze(as_numbers(read_array(path))))
        _check_one_grid(path, grid.shape, rows_may_be_patterns=named_alone)
        return grid, None
    raise InputError(UNREADABLE)


def _from_text(path: Path, named_alone: bool) -> np.ndarray:
    text = read_text(path)
    drawn = drawn_rows(text, many=False)
    rows = drawn or numeric_rows(text)
    if named_alone:
        blocks = titled_blocks(drawn_rows(text, many=True) or rows)
        count = sum(len(block.rows) > 2 for block in blocks)
        if count > 1:
            raise InputError(
                f"blank lines part it into {count} grids; write [{shown(path)}] if that is one "
                f"pattern, or {_as_stack(path)} if it is {count}"
            )
        table = pixel_table(rows)
        height = len(table.rows)
        width = table.width - 1 if has_index(table) else table.width
        is_picture = bool(drawn) and width < 8 * height  # A drawing is one, unless it is very flat.
        _check_one_grid(path, (height, width), rows_may_be_patterns=not is_picture)
    return one_grid(rows)


def _check_one_grid(path: Path, shape: tuple[int, ...], rows_may_be_patterns: bool) -> None:
    if len(shape) > 2:
        raise InputError(
            f"it is {sized(shape)}, more than one grid; write {_as_stack(path)} for its patterns"
        )
    if rows_may_be_patterns and min(shape) > 1:
        rows, columns = shape
        square = as_square(columns)
        if square is None and columns > 16:  # One column may hold labels.
            square = as_square(columns - 1)
        raise InputError(
            f"it has {rows} rows of {columns} values; write [{shown(path)}] if that is one "
            f"pattern, or {_as_stack(path, square or (1, columns))} if it is {rows}"
        )


def _as_stack(path: Path, shape: tuple[int, ...] | None = None) -> str:
    """What to write in the config so that the file is read as many patterns."""
    if shape:
        return f"{{file: {shown(path)}, shape: {list(shape)}}}"
    return f"{{file: {shown(path)}}}"


def _check_no_index(grid: np.ndarray, path: Path) -> None:
    """pandas can put a lone 0 before a row or a column of pixels, which looks like one more."""
    square = as_square(grid.size - 1)
    if 1 in grid.shape and grid.size > 50 and square and grid.flat[0] == 0:
        raise InputError(
            f"it has {grid.size} values, and the first could be an index beside {sized(square)} "
            f"pixels; remove it, or write {_as_stack(path, (1, grid.size))}"
        )


def _reshaped(grid: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    is_flattened = 1 in grid.shape and grid.size == math.prod(shape)
    if grid.shape != shape and not is_flattened:
        raise InputError(
            f"it is {sized(grid.shape)}, not {sized(shape)}; correct 'shape', or scale it with "
            "'resize'"
        )
    return grid.reshape(shape)
