"""Averaging exponents, of which a single -inf would hide all the others.

An exponent is -inf where a perturbation vanishes outright, as in a saturated or clipped state. A
mean leaves such values out, and is -inf only if there are no others.
"""

import numpy as np
from numpy.typing import ArrayLike

MOST_EXPONENTS = 10  # in a table


def mean_from_sums(total: ArrayLike, others: ArrayLike, minus_inf: ArrayLike) -> np.ndarray:
    """The mean, from the `total` of so many `others` and the number of values that are -inf."""
    others = np.asarray(others)
    without_others = np.where(np.asarray(minus_inf) > 0, -np.inf, np.nan)
    return np.where(others > 0, np.asarray(total) / np.maximum(others, 1), without_others)


def mean_exponent(values: ArrayLike) -> np.ndarray:
    """The mean along the last axis. NaN is no value."""
    values = np.asarray(values)
    others = values > -np.inf
    total = np.where(others, values, 0).sum(axis=-1)
    return mean_from_sums(total, others.sum(axis=-1), np.isneginf(values).sum(axis=-1))
