"""From grey levels to bits: thresholds, resizing and inversion."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from adnn.base import limits
from adnn.base.errors import InputError
from adnn.inputs.patterns.options import Treatment
from adnn.inputs.reading.opening import check_values, sized

_SAY_THRESHOLD = "mend that, or give a threshold, as in {file: ..., threshold: 0.5}"


class Bits(NamedTuple):
    values: np.ndarray  # of 0 and 1
    from_grey: bool  # They had more than two levels, which a default threshold has split.


def is_split_unasked(values: np.ndarray, treatment: Treatment) -> bool:
    """Whether the values have more than two levels, although the user gave no threshold."""
    if treatment.threshold is not None:
        return False
    return bool(((values != values.min()) & (values != values.max())).any())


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
    sizes = np.cumsum(counts, dtype=float)
    sums = np.cumsum(counts * levels / np.abs(levels).max())  # Scaled, so that nothing overflows.
    # For a threshold after each level but the last: the two sides' sizes and means.
    low_size = sizes[:-1]
    high_size = sizes[-1] - low_size
    low_mean = sums[:-1] / low_size
    high_mean = (sums[-1] - sums[:-1]) / high_size
    # The variance within the sides is least where that between them is greatest.
    best = np.argmax(low_size * high_size * (low_mean - high_mean) ** 2)
    return float(levels[best] / 2 + levels[best + 1] / 2)


def default_threshold(values: np.ndarray, fix: str = _SAY_THRESHOLD) -> float:
    """Otsu's threshold for numbers, unless they look like two levels and a few mistakes."""
    levels, counts = np.unique(values, return_counts=True)
    listed = ", ".join(f"{level:g}" for level in levels[:6].tolist())
    if len(levels) > 6:
        listed += ", ..."
    if len(levels) == 1:
        if levels[0] not in (-1, 0, 1, 255):
            raise InputError(f"all its values are {listed}; {fix}")
        return 0.0
    if len(levels) > 2 and _has_strays(levels, counts):
        raise InputError(
            f"it has the values {listed}, which are neither two levels nor shades of grey; {fix}"
        )
    return otsu(levels, counts)


def _has_strays(levels: np.ndarray, counts: np.ndarray) -> bool:
    """Whether more than two levels are probably two levels and some mistakes."""
    if len(levels) <= 4:
        return True
    if len(levels) <= 128 and all(set(f"{level:.9g}") <= {"0", "1"} for level in levels.tolist()):
        return True  # Bits that ran together, as in "0110 1001".
    commonest = np.sort(np.argsort(-counts, kind="stable")[:2])
    # Levels between those two may be the soft edges of a picture, but those beyond them are not.
    some_lie_beyond = commonest[0] > 0 or commonest[1] < len(levels) - 1
    others = counts.sum() - counts[commonest].sum()
    others_are_rare = others < min(counts[commonest].min(), 0.1 * counts.sum())
    return bool(some_lie_beyond and others_are_rare)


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


def choose_threshold(
    values: np.ndarray, treatment: Treatment, image_threshold: float | None
) -> float | str:
    """The user's threshold, an image's own or the default, for all of a file's values together."""
    if treatment.threshold is None and image_threshold is not None:
        return image_threshold
    check_finite(values)
    if treatment.threshold is None:
        return default_threshold(values)
    if treatment.threshold == "otsu":
        return otsu(*np.unique(values, return_counts=True))
    return treatment.threshold


def to_bits(values: ArrayLike) -> Bits:
    """An array from Python as 0 and 1, split at the default threshold."""
    try:
        array = np.asarray(values, dtype=float)
    except (TypeError, ValueError):
        raise InputError("it is not a regular array of numbers") from None
    check_finite(array)
    threshold = default_threshold(array, fix="give 0 and 1, as array > 0.5 does")
    return Bits((array > threshold).astype(np.uint8), is_split_unasked(array, Treatment()))
