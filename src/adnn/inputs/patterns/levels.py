"""From grey levels to bits: thresholds, resizing and inversion."""

import numpy as np
from numpy.typing import ArrayLike

from adnn.base import limits
from adnn.base.errors import InputError
from adnn.inputs.patterns.options import Treatment
from adnn.inputs.reading.opening import check_values, sized

_SAY_THRESHOLD = "mend that, or give a threshold, as in {file: ..., threshold: 0.5}"


def check_finite(values: np.ndarray) -> None:
    if values.size == 0:
        raise InputError("it is empty; it should hold a grid of numbers")
    if values.dtype.kind == "f" and not (finite := np.isfinite(values)).all():
        place = [int(index) for index in np.unravel_index(finite.argmin(), finite.shape)]
        raise InputError(f"it holds NaN or infinity at {place}; give every pixel a number")


def otsu(levels: np.ndarray, counts: np.ndarray) -> float:
    """The threshold that leaves the least variance within its two sides (Otsu, 1979)."""
    levels = levels.astype(float)
    if len(levels) == 1:
        return float(levels[0])
    size, mass = np.cumsum(counts, dtype=float), np.cumsum(counts * levels / np.abs(levels).max())
    low, high = size[:-1], size[-1] - size[:-1]
    best = np.argmax(low * high * (mass[:-1] / low - (mass[-1] - mass[:-1]) / high) ** 2)
    return float(levels[best] / 2 + levels[best + 1] / 2)


def default_threshold(values: np.ndarray) -> float:
    """Otsu's threshold for numbers, unless they look like two levels and a few mistakes."""
    levels, counts = np.unique(values, return_counts=True)
    listed = ", ".join(f"{level:g}" for level in levels[:6].tolist()) + ", ..." * (len(levels) > 6)
    if len(levels) == 1:
        if levels[0] not in (-1, 0, 1, 255):
            raise InputError(f"all its values are {listed}; {_SAY_THRESHOLD}")
        return 0.0
    if len(levels) > 2 and _has_strays(levels, counts):
        raise InputError(
            f"it has the values {listed}, which are neither two levels nor shades of grey; "
            + _SAY_THRESHOLD
        )
    return otsu(levels, counts)


def _has_strays(levels: np.ndarray, counts: np.ndarray) -> bool:
    if len(levels) <= 4:
        return True
    if len(levels) <= 128 and all(set(f"{level:.9g}") <= {"0", "1"} for level in levels.tolist()):
        return True  # Bits that ran together, as in "0110 1001".
    pair = np.sort(np.argsort(-counts, kind="stable")[:2])
    outside = counts[: pair[0]].sum() + counts[pair[1] + 1 :].sum()
    others = counts.sum() - counts[pair].sum()
    return bool(outside and others < min(counts[pair].min(), 0.1 * counts.sum()))


def binarise(grids: np.ndarray, threshold: float | str, treatment: Treatment) -> np.ndarray:
    """(pattern, row, column) of 0 and 1: resized, split above the threshold, and inverted."""
    shape = treatment.resize or grids.shape[1:]
    if shape[0] * shape[1] > limits.NEURONS:
        raise InputError(
            f"it has {shape[0] * shape[1]:,} pixels ({sized(shape)}), over the {limits.NEURONS:,} "
            "allowed; shrink it, as in {folder: ..., resize: [64, 64]}"
        )
    check_values((len(grids), *shape))
    if shape != grids.shape[1:]:
        grids = np.array([_resized(grid, shape) for grid in grids])
    if isinstance(threshold, str):
        average = np.median if threshold == "median" else np.mean
        bits = grids > average(grids.astype(float), axis=(1, 2), keepdims=True)
    else:
        bits = grids > np.float64(threshold)
    return (bits ^ treatment.invert).astype(np.uint8)


def _resized(grid: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Each new pixel is the mean of the old ones whose centres it covers."""
    from PIL import Image

    image = Image.fromarray(np.ascontiguousarray(grid, np.float32))
    return np.asarray(image.resize((shape[1], shape[0]), Image.Resampling.BOX))


def choose_threshold(values: np.ndarray, treatment: Treatment) -> float | str:
    """The user's threshold or the default, for all the values of a file together."""
    check_finite(values)
    if treatment.threshold is None:
        return default_threshold(values)
    if treatment.threshold == "otsu":
        return otsu(*np.unique(values, return_counts=True))
    return treatment.threshold


def to_bits(values: ArrayLike) -> np.ndarray:
    """An array from Python as 0 and 1, split at the default threshold."""
    try:
        array = np.asarray(values, dtype=float)
    except (TypeError, ValueError):
        raise InputError("it is not a regular array of numbers") from None
    check_finite(array)
    try:
        return (array > default_threshold(array)).astype(np.uint8)
    except InputError as error:
        fix = "give 0 and 1, as array > 0.5 does"
        raise InputError(str(error).replace(_SAY_THRESHOLD, fix)) from None
