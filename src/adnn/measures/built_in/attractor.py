"""Telling cycles apart. The engine gives each a signature, and the merge numbers them.

Its variables are labels, which have no mean, so study/store/layout.py describes them.
"""

import numpy as np

from adnn.measures.record import Measure

MEASURE = Measure(name="attractor")
TOLERANCE = 1e-6


def number_attractors(
    system: np.ndarray,
    period: np.ndarray,
    signature: np.ndarray,
    tolerance: float = TOLERANCE,
    *,
    error: np.ndarray | None = None,
    of_flows: bool = False,
) -> np.ndarray:
    """Number each row's cycles from 0, in the order in which they appear; -1 without a signature.

    `system` and `period` are (row, run). `signature` has one more dimension, with the means of
    some projections and then their deviations, and so has its `error`. Two runs of a row share a
    number if their systems and periods are equal and no entry of their signatures parts them. The
    periods `of_flows` may differ, since a maximum that is just appearing is counted by chance.

    Each entry stands for an interval, which reaches to either side by its error and by half of
    `tolerance` times the projection's size. The entry parts the runs where these intervals leave a
    gap. This is single linkage, entry by entry, so the order of the runs does not matter. Where no
    error was recorded, a size below 1 counts as 1.
    """
    # A flow's equilibrium has a signature, but no period.
    row, run = np.nonzero((period > 0) | np.isfinite(signature[..., 0]))
    group = row  # Each row begins as one group, which every difference then splits.
    kind = np.minimum(period, 1) if of_flows else period
    for exact in (system[row, run], kind[row, run]):
        group = _split(group, exact, exact)
    values = signature[row, run]
    margin = tolerance / 2 * np.maximum(1, np.abs(values))
    if error is not None:
        mean, deviation = np.split(np.abs(values), 2, axis=1)
        known = tolerance / 2 * np.tile(mean + deviation, 2) + error[row, run]
        margin = np.where(np.isnan(known), margin, known)
    for low, high in zip((values - margin).T, (values + margin).T, strict=True):
        group = _split(group, low, high)
    # Rank all groups by their first runs, and then count from 0 again in each row.
    first = np.unique(group, return_index=True)[1]
    rank = np.argsort(np.argsort(first))
    groups_in_earlier_rows = np.searchsorted(np.sort(row[first]), row[first])
    numbers = np.full(period.shape, -1, np.int32)
    numbers[row, run] = (rank - groups_in_earlier_rows)[group]
    return numbers


def _split(group: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Finer groups, numbered from 0: those whose intervals from `low` to `high` are connected."""
    # With both ends sorted by themselves, a gap is a beginning beyond the end before it.
    order = np.lexsort((low, group))
    beginnings = low[order]
    ends = high[np.lexsort((high, group))]
    after_gap = beginnings[1:] > ends[:-1]
    in_next_group = np.diff(group[order]) != 0
    finer = np.zeros_like(group)
    finer[order[1:]] = np.cumsum(after_gap | in_next_group)
    return finer
