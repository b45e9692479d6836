"""Many patterns in one file: `{file: ...}`."""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np

from adnn.base.errors import InputError, suggest
from adnn.inputs.patterns.columns import one_hot_labels
from adnn.inputs.patterns.images import IMAGES, read_image
from adnn.inputs.patterns.levels import binarise, check_finite, choose_threshold, is_split_unasked
from adnn.inputs.patterns.options import FileSource, label_text
from adnn.inputs.patterns.pattern import Shape
from adnn.inputs.patterns.single_files import UNREADABLE
from adnn.inputs.patterns.stack_shapes import as_grids
from adnn.inputs.patterns.texts import Contents, many_patterns
from adnn.inputs.reading.arrays import REAL_KINDS, array_shapes, as_numbers, read_array
from adnn.inputs.reading.opening import ARRAYS, is_text_file, read_text, reading


class Stack(NamedTuple):
    grids: np.ndarray  # (pattern, row, column) of 0 and 1
    labels: list[str] | None
    positions: list[int] | None  # in the file; none for averages
    keeps_shape: bool  # The keys or a 3-D array gave it.
    from_grey: bool


def read_stack(path: Path, source: FileSource, expected: Shape | None = None) -> Stack:
    """The patterns that `source` keeps. `expected` is the stored patterns' shape, if known."""
    with reading(path):
        suffix = path.suffix.casefold()
        labels = _outside_labels(path, source)
        # Any other value of the key `labels` names a column.
        column = source.labels if labels is None and not isinstance(source.labels, list) else None
        if source.resize:  # The file's own patterns may then have any shape.
            expected = None
        contents, image_threshold = _read(path, source, column, expected)
        check_finite(contents.values)
        grids = as_grids(contents, source, expected, matlab=suffix == ".mat")
        labels = labels or contents.labels
        if labels is not None and len(labels) != len(grids):
            raise InputError(
                f"labels: there are {len(labels):,} for {len(grids):,} patterns; give one for "
                "each in the file"
            )
        # From the whole file, so that `take` and `only` change no pattern's pixels.
        threshold = choose_threshold(grids, source, image_threshold)
        positions = _kept(source, len(grids), labels)
        bits = binarise(grids[positions], threshold, source)
        if labels:
            labels = [labels[position] for position in positions]
        # Several arrays of one pattern each also have three axes by now, but bring their labels.
        is_numpy = suffix in (".npy", ".npz")
        was_saved_in_3d = is_numpy and contents.values.ndim == 3 and not contents.labels
        keeps_shape = bool(source.shape or source.resize or was_saved_in_3d)
        from_grey = is_split_unasked(grids, source)
        if labels and source.average:
            averages, labels = _averaged(bits, labels)
            return Stack(averages, labels, None, keeps_shape, from_grey)
        return Stack(bits, labels, positions, keeps_shape, from_grey)


def _read(
    path: Path, source: FileSource, column: int | str | None, expected: Shape | None
) -> tuple[Contents, float | None]:
    """The file's values, and for an image its own default threshold."""
    suffix = path.suffix.casefold()
    if source.key and suffix not in ARRAYS:
        raise InputError("key: only .npz and .mat files have named arrays; remove it")
    if is_text_file(path):
        shape = source.shape or expected
        # With another `axis` than 0, a pattern's size says nothing about the length of a row.
        pixels = math.prod(shape) if shape and not source.axis else None
        return many_patterns(read_text(path), pixels, column), None
    if suffix not in (*ARRAYS, *IMAGES):
        raise InputError(UNREADABLE)
    if column is not None:
        raise InputError(f"labels: '{column}' is no file; name one, or list the names")
    if suffix in IMAGES:
        picture = read_image(path)
        return Contents(picture.greys, None, patterns_come_first=True), picture.threshold
    if source.key and len(source.key) > 1:
        arrays = [np.squeeze(as_numbers(read_array(path, key))) for key in source.key]
        if len({array.shape for array in arrays}) > 1 or arrays[0].ndim > 2:
            raise InputError("key: these arrays are not one pattern each, of one size; name one")
        return Contents(np.array(arrays), source.key, patterns_come_first=True), None
    array = read_array(path, source.key[0] if source.key else None)
    is_cell_array = array.dtype == object
    return Contents(as_numbers(array), None, patterns_come_first=is_cell_array), None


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
            lines = read_text(other).strip().splitlines()  # a label on each, or all on one
            cells = lines[0].replace(",", " ").split() if len(lines) == 1 else lines
            return [label_text(cell) for cell in cells]
    if arrays:
        raise InputError(f"labels: it has no array '{name}'; {suggest(name, arrays)}")
    return None


def _label_texts(array: np.ndarray) -> list[str]:
    array = np.atleast_1d(np.squeeze(array))
    if array.ndim == 2 and array.dtype.kind in REAL_KINDS:
        return one_hot_labels(array)
    # A MATLAB cell array holds each label in an array of its own.
    return [label_text(np.ravel(label)[0] if np.size(label) else "") for label in array.flat]


def _kept(source: FileSource, count: int, labels: list[str] | None) -> list[int]:
    positions = source.taken(count)
    if labels is None:
        if source.only or source.average:
            raise InputError("'only' and 'average' go by labels, and it has none; add 'labels'")
        return positions
    if source.only:
        present = dict.fromkeys(labels[position] for position in positions)
        if absent := [label for label in source.only if label not in present]:
            hint = suggest(absent[0], present)
            raise InputError(f"only: no pattern has the label '{absent[0]}'; {hint}")
        wanted = set(source.only)
        positions = [position for position in positions if labels[position] in wanted]
    if unlabelled := [position for position in positions if not labels[position]]:
        raise InputError(f"labels: pattern {unlabelled[0]} has none; name it")
    return positions


def _averaged(bits: np.ndarray, labels: list[str]) -> tuple[np.ndarray, list[str]]:
    """Each label's majority, in the order in which the labels first appear. A tie is 0."""
    members: dict[str, list[int]] = {}
    for index, label in enumerate(labels):
        members.setdefault(label, []).append(index)
    majorities = [bits[indices].mean(axis=0) > 0.5 for indices in members.values()]
    return np.array(majorities, np.uint8), list(members)
