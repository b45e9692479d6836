"""Many patterns in one file: `{file: ...}`."""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np

from adnn.base.errors import InputError, suggest
from adnn.inputs.patterns.images import IMAGES, read_image
from adnn.inputs.patterns.levels import binarise, check_finite, choose_threshold
from adnn.inputs.patterns.options import FileSource, label_text
from adnn.inputs.patterns.single_files import UNREADABLE
from adnn.inputs.patterns.texts import Contents, as_square, many_patterns, one_hot_labels
from adnn.inputs.reading.arrays import array_shapes, as_numbers, read_array
from adnn.inputs.reading.opening import ARRAYS, is_text_file, read_text, reading, sized

Shape = tuple[int, int]


class Stack(NamedTuple):
    grids: np.ndarray  # (pattern, row, column) of 0 and 1
    labels: list[str] | None
    positions: list[int] | None  # in the file; none for averages
    keeps_shape: bool  # The keys or a 3-D array gave it.


def read_stack(path: Path, source: FileSource, expected: Shape | None = None) -> Stack:
    """The patterns that `source` keeps. `expected` is the stored patterns' shape, if known."""
    with reading(path):
        labels = _outside_labels(path, source)
        column = source.labels if labels is None and not isinstance(source.labels, list) else None
        expected = None if source.resize else expected
        contents, default = _read(path, source, column, expected)
        check_finite(contents.values)
        grids = _as_grids(contents, source, expected, matlab=path.suffix.casefold() == ".mat")
        labels = labels or contents.labels
        if labels is not None and len(labels) != len(grids):
            raise InputError(
                f"labels: there are {len(labels):,} for {len(grids):,} patterns; give one for "
                "each in the file"
            )
        # From the whole file, so that `take` and `only` change no pattern's pixels.
        given = source.threshold is not None
        threshold = choose_threshold(grids, source) if given or default is None else default
        positions = _kept(source, len(grids), labels)
        bits = binarise(grids[positions], threshold, source)
        labels = labels and [labels[position] for position in positions]
        is_stack = contents.values.ndim == 3 and path.suffix.casefold() in (".npy", ".npz")
        keeps_shape = bool(source.shape or source.resize or (is_stack and not contents.labels))
        if labels and source.average:
            return Stack(*_averaged(bits, labels), None, keeps_shape)
        return Stack(bits, labels, positions, keeps_shape)


def _read(
    path: Path, source: FileSource, column: int | str | None, expected: Shape | None
) -> tuple[Contents, float | None]:
    """The file's values, and its own default threshold if it has one."""
    suffix = path.suffix.casefold()
    if source.key and suffix not in ARRAYS:
        raise InputError("key: only .npz and .mat files have named arrays; remove it")
    if is_text_file(path):
        shape = None if source.axis else source.shape or expected
        return many_patterns(read_text(path), shape and math.prod(shape), column), None
    if suffix not in (*ARRAYS, *IMAGES):
        raise InputError(UNREADABLE)
    if column is not None:
        raise InputError(f"labels: '{column}' is no file; name one, or list the names")
    if suffix in IMAGES:
        picture = read_image(path)
        return Contents(picture.greys, None, True), picture.threshold
    if source.key and len(source.key) > 1:
        arrays = [np.squeeze(as_numbers(read_array(path, key))) for key in source.key]
        if len({array.shape for array in arrays}) > 1 or arrays[0].ndim > 2:
            raise InputError("key: these arrays are not one pattern each, of one size; name one")
        return Contents(np.array(arrays), source.key, True), None
    array = read_array(path, source.key[0] if source.key else None)
    return Contents(as_numbers(array), None, array.dtype == object), None


def _outside_labels(path: Path, source: FileSource) -> list[str] | None:
    """Labels that are listed, or lie in another array or another file."""
    name = source.labels
    if not isinstance(name, str):
        return name if isinstance(name, list) else None
    other = Path(name).expanduser()
    arrays = array_shapes(path) if path.suffix.casefold() in (".npz", ".mat") else {}
    if name in arrays:
        return _label_texts(read_array(path, name))
    if other.suffix and other.is_file():
        with reading(other):
            if other.suffix.casefold() in ARRAYS:
                return _label_texts(read_array(other))
            lines = read_text(other).strip().splitlines()
            cells = lines[0].replace(",", " ").split() if len(lines) == 1 else lines
            return [label_text(cell) for cell in cells]
    if arrays:
        raise InputError(f"labels: it has no array '{name}'; {suggest(name, arrays)}")
    return None


def _label_texts(array: np.ndarray) -> list[str]:
    array = np.atleast_1d(np.squeeze(array))
    if array.ndim == 2 and array.dtype.kind in "biuf":
        return one_hot_labels(array)
    # A MATLAB cell array holds each label in an array of its own.
    return [label_text(np.ravel(label)[0] if np.size(label) else "") for label in array.flat]


def _as_grids(
    contents: Contents, source: FileSource, expected: Shape | None, matlab: bool
) -> np.ndarray:
    values, axis = contents.values, source.axis
    if axis is not None:
        if not -values.ndim <= axis < values.ndim:
            raise InputError(
                f"axis: the array is {sized(values.shape)}; use 0 to {values.ndim - 1}"
            )
        values = np.moveaxis(values, axis, 0)
    settled = axis is not None or contents.rows_are_patterns
    if values.ndim > 3:  # A colour channel of one is no part of the picture.
        values = values.reshape(len(values), *(size for size in values.shape[1:] if size > 1))
    if values.ndim > 3:
        raise InputError(
            f"it is {sized(values.shape)}; save it in grey, by pattern, row and column"
        )
    if values.ndim == 3:
        grids = values if settled else _stack_first(values, source.shape or expected, matlab)
        if source.shape is None or source.shape == grids.shape[1:]:
            return grids
        if 1 not in grids.shape[1:]:
            raise InputError(
                f"its patterns are {sized(grids.shape[1:])}, not {sized(source.shape)}; correct "
                "'shape', or scale them with 'resize'"
            )
        values, settled = grids.reshape(len(grids), -1), True
    values = np.atleast_2d(values)
    fits = expected and (math.prod(expected) in values.shape or expected == values.shape)
    shape = source.shape or (expected if fits else None) or _plain_shape(values, settled)
    return _unflattened(values, shape, source.order, settled)


def _stack_first(values: np.ndarray, shape: Shape | None, matlab: bool) -> np.ndarray:
    """NumPy counts patterns along the first axis, and MATLAB along the last."""
    first, middle, last = values.shape
    if shape and shape in (values.shape[1:], values.shape[:2]):
        leading, trailing = shape == values.shape[1:], shape == values.shape[:2]
        trailing &= matlab or not leading
    elif matlab:
        leading, trailing = middle == last, first == middle
    else:
        leading, trailing = True, first == middle >= 2 * last and first >= 8
    if leading == trailing:
        raise InputError(
            f"it is {sized(values.shape)}; add 'axis: 0' for {first} patterns of {middle} x "
            f"{last}, or 'axis: 2' for {last} of {first} x {middle}"
        )
    return values if leading else np.moveaxis(values, 2, 0)


def _plain_shape(values: np.ndarray, settled: bool) -> Shape:
    """The shape of a row's pattern, unless the table could as well be read another way."""
    count, width = values.shape
    square, upright = as_square(width), as_square(count)
    in_columns = upright and count > max(width, 15) and (width < 16 or not square)
    if not settled and count > 1 and (in_columns or width == 1 or count == width <= 64):
        readings = [f"'shape: [{count}, {width}]' for one pattern"]
        if upright and in_columns:
            readings.append(f"'shape: {list(upright)}' for a pattern in each column")
        raise InputError(
            f"it is {count} x {width}; add {', '.join(readings)}, or "
            f"'shape: {list(square or (1, width))}' for one in each row"
        )
    return square or (1, width)


def _unflattened(values: np.ndarray, shape: Shape, order: str, settled: bool) -> np.ndarray:
    count, width = values.shape
    pixels = math.prod(shape)
    if width != pixels and not settled:
        one_below_another = width == shape[1] and count % shape[0] == 0
        if one_below_another and count == pixels and shape[0] > 1:
            raise InputError(
                f"it is {count} x {width}; add 'axis: 1' if each column is a pattern, or part its "
                f"grids of {sized(shape)} by blank lines"
            )
        if one_below_another:
            return values.reshape(-1, *shape)
        if count == pixels:
            values, width = values.T, pixels
    # A line may hold several patterns, unless the lines may be the rows of grids side by side.
    if width != pixels and (width % pixels or count == shape[0] > 1):
        raise InputError(
            f"its rows have {width} values, but {sized(shape)} is {pixels} pixels; correct "
            "'shape', or say with 'labels: first' or 'labels: last' where the others are"
        )
    if order == "columns":
        return values.reshape(-1, *shape[::-1]).swapaxes(1, 2)
    return values.reshape(-1, *shape)


def _kept(source: FileSource, count: int, labels: list[str] | None) -> list[int]:
    positions = source.taken(count)
    if labels is None:
        if source.only or source.average:
            raise InputError("'only' and 'average' go by labels, and it has none; add 'labels'")
        return positions
    if source.only:
        present, wanted = dict.fromkeys(labels[index] for index in positions), set(source.only)
        for label in (label for label in source.only if label not in present):
            raise InputError(f"only: no pattern has the label '{label}'; {suggest(label, present)}")
        positions = [position for position in positions if labels[position] in wanted]
    for position in (position for position in positions if not labels[position]):
        raise InputError(f"labels: pattern {position} has none; name it")
    return positions


def _averaged(bits: np.ndarray, labels: list[str]) -> tuple[np.ndarray, list[str]]:
    """Each label's majority, in the order in which the labels first appear. A tie is 0."""
    members: dict[str, list[int]] = {}
    for index, label in enumerate(labels):
        members.setdefault(label, []).append(index)
    majorities = [bits[indices].mean(axis=0) > 0.5 for indices in members.values()]
    return np.array(majorities, np.uint8), list(members)
