"""Telling cycles apart by their signatures."""

import numpy as np

TOLERANCE = 1e-6


def number_attractors(
    system: np.ndarray, period: np.ndarray, signature: np.ndarray, tolerance: float = TOLERANCE
) -> np.ndarray:
    """Number each row's cycles from 0, in the order in which they appear; -1 without a period.

    `system` and `period` are (row, run), and `signature` has one more dimension. Two runs of a row
    share a number if their systems and periods are equal and no entry of their signatures parts
    them. An entry parts them where its sorted values have a gap above `tolerance`, taken relative
    to the values if they exceed 1. This is single linkage, entry by entry, so the order of the
    runs does not matter, and runs within the tolerance of each other are never parted.
    """
    row, run = np.nonzero(period > 0)
    group = row
    for exact in (system[row, run], period[row, run]):
        group = _split(group, exact, 0)
    for entry in range(signature.shape[-1]):
        group = _split(group, signature[row, run, entry], tolerance)
    first = np.unique(group, return_index=True)[1]
    rank = np.argsort(np.argsort(first))
    earlier_rows = np.searchsorted(np.sort(row[first]), row[first])
    numbers = np.full(period.shape, -1, np.int32)
    numbers[row, run] = (rank - earlier_rows)[group]
    return numbers


def _split(group: np.ndarray, values: np.ndarray, tolerance: float) -> np.ndarray:
    """Finer groups, numbered from 0."""
    order = np.lexsort((values, group))
    ordered = values[order]
    gap = np.diff(ordered) > tolerance * np.maximum(1, np.abs(ordered[1:]))
    finer = np.zeros_like(group)
    finer[order[1:]] = np.cumsum(gap | (np.diff(group[order]) != 0))
    return finer
