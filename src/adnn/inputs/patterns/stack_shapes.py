"""Where the patterns lie in an array of many, and which shape each has.

The array is *oriented* once it is certain that its first axis counts the patterns.
"""

import math

import numpy as np

from adnn.base.errors import InputError
from adnn.inputs.patterns.options import FileSource
from adnn.inputs.patterns.pattern import Shape, as_square
from adnn.inputs.patterns.texts import Contents
from adnn.inputs.reading.opening import sized


def as_grids(
    contents: Contents, source: FileSource, expected: Shape | None, matlab: bool
) -> np.ndarray:
    """The values as (pattern, row, column). `expected` is the stored patterns' shape, if known."""
    values, axis = contents.values, source.axis
    if axis is not None:
        if not -values.ndim <= axis < values.ndim:
            raise InputError(
                f"axis: the array is {sized(values.shape)}; use 0 to {values.ndim - 1}"
            )
        values = np.moveaxis(values, axis, 0)
    oriented = axis is not None or contents.patterns_come_first
    if values.ndim > 3:  # A colour channel of one is no part of the picture.
        values = values.reshape(len(values), *(size for size in values.shape[1:] if size > 1))
    if values.ndim > 3:
        raise InputError(
            f"it is {sized(values.shape)}; save it in grey, by pattern, row and column"
        )
    if values.ndim == 3:
        grids = values if oriented else _orient(values, source.shape or expected, matlab)
        if source.shape is None or source.shape == grids.shape[1:]:
            return grids
        if 1 not in grids.shape[1:]:
            raise InputError(
                f"its patterns are {sized(grids.shape[1:])}, not {sized(source.shape)}; correct "
                "'shape', or scale them with 'resize'"
            )
        values = grids.reshape(len(grids), -1)
        oriented = True
    values = np.atleast_2d(values)
    if source.shape:
        shape = source.shape
    elif expected and (math.prod(expected) in values.shape or expected == values.shape):
        shape = expected  # Its rows, its columns or the whole of it have that size.
    else:
        shape = _shape_of_a_row(values, oriented)
    return _unflattened(values, shape, source.order, oriented)


def _orient(values: np.ndarray, shape: Shape | None, matlab: bool) -> np.ndarray:
    """NumPy counts patterns along the first axis, and MATLAB along the last."""
    first, middle, last = values.shape
    if shape in ((middle, last), (first, middle)):
        along_first = shape == (middle, last)
        along_last = shape == (first, middle) and (matlab or not along_first)
    elif matlab:  # The patterns are taken to be square.
        along_first = middle == last
        along_last = first == middle
    else:  # Only a few large squares, such as 10 x 10 x 3, put NumPy's order in doubt.
        along_first = True
        along_last = first == middle and first >= max(8, 2 * last)
    if along_first == along_last:
        raise InputError(
            f"it is {sized(values.shape)}; add 'axis: 0' for {first} patterns of {middle} x "
            f"{last}, or 'axis: 2' for {last} of {first} x {middle}"
        )
    return values if along_first else np.moveaxis(values, 2, 0)


def _shape_of_a_row(values: np.ndarray, oriented: bool) -> Shape:
    """The shape of a row's pattern, unless the table could as well be read another way."""
    height, width = values.shape
    row_square = as_square(width)
    column_square = as_square(height)
    if not oriented and height > 1:
        # A square is a likely pattern from 4 x 4 on.
        rows_are_likely = width >= 16 and row_square is not None
        columns_are_likely = height >= 16 and column_square is not None
        may_be_in_columns = columns_are_likely and height > width and not rows_are_likely
        may_be_one_pattern = width == 1 or height == width <= 64
        if may_be_in_columns or may_be_one_pattern:
            readings = [f"'shape: [{height}, {width}]' for one pattern"]
            if may_be_in_columns and column_square:
                readings.append(f"'shape: {list(column_square)}' for a pattern in each column")
            raise InputError(
                f"it is {height} x {width}; add {', '.join(readings)}, or "
                f"'shape: {list(row_square or (1, width))}' for one in each row"
            )
    return row_square or (1, width)


def _unflattened(values: np.ndarray, shape: Shape, order: str, oriented: bool) -> np.ndarray:
    """A table's patterns of that shape: in its rows, in its columns, or one below another."""
    height, width = values.shape
    rows, columns = shape
    pixels = rows * columns
    if width != pixels and not oriented:
        one_below_another = width == columns and height % rows == 0
        one_in_each_column = height == pixels
        if one_below_another and one_in_each_column and rows > 1:
            raise InputError(
                f"it is {height} x {width}; add 'axis: 1' if each column is a pattern, or part its "
                f"grids of {sized(shape)} by blank lines"
            )
        if one_below_another:
            return values.reshape(-1, rows, columns)
        if one_in_each_column:
            values = values.T
            width = pixels
    # A line may hold several patterns, unless the lines may be the rows of grids side by side.
    may_be_side_by_side = height == rows and rows > 1
    if width != pixels and (width % pixels or may_be_side_by_side):
        raise InputError(
            f"its rows have {width} values, but {sized(shape)} is {pixels} pixels; correct "
            "'shape', or say with 'labels: first' or 'labels: last' where the others are"
        )
    if order == "columns":
        return values.reshape(-1, columns, rows).swapaxes(1, 2)
    return values.reshape(-1, rows, columns)
