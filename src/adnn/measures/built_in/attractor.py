"""Telling attractors apart. The engine gives each run a signature, and the merge numbers them.

Its variables are labels, which have no mean, so study/store/layout.py describes them.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from adnn.measures.record import Measure
from adnn.measures.regimes import APERIODIC

MEASURE = Measure(name="attractor")
TOLERANCE = 1e-6

# For runs without a period.
_LINKED, _NEAR = 3, 10  # how many errors a run reaches, to be linked to others and to be near them
_RARE = 0.01  # Up to this share of some runs, or a single one, may be outliers.
_WIDE = 3  # An outlier's error is over so many times that of the other runs.
_FEW_STARTS = 8  # Among up to so many, one run alone can stand for an attractor.

Intervals = Iterable[tuple[np.ndarray, np.ndarray]]  # for each entry, the runs' low and high ends


class _Signatures(NamedTuple):
    """Those of all runs. They are read entry by entry, since copies would double the memory."""

    values: np.ndarray  # (run, entry)
    error: np.ndarray
    tolerance: float

    def margins(self, runs: np.ndarray, errors: float) -> Iterator[np.ndarray]:
        """For each entry, how far the runs reach with that many of their errors."""
        projections = self.values.shape[1] // 2
        for entry in range(self.values.shape[1]):
            mean = entry % projections
            size = np.abs(self.values[runs, mean]) + np.abs(self.values[runs, projections + mean])
            margin = self.tolerance / 2 * size + errors * self.error[runs, entry]
            unknown = np.isnan(margin)
            size = np.maximum(1, np.abs(self.values[runs[unknown], entry]))
            margin[unknown] = self.tolerance / 2 * size
            yield margin

    def intervals(self, runs: np.ndarray, errors: float) -> Intervals:
        for entry, margin in enumerate(self.margins(runs, errors)):
            values = self.values[runs, entry]
            yield values - margin, values + margin


def number_attractors(
    system: np.ndarray,
    period: np.ndarray,
    signature: np.ndarray,
    tolerance: float = TOLERANCE,
    *,
    error: np.ndarray | None = None,
    regime: np.ndarray | None = None,
    of_flows: bool = False,
) -> np.ndarray:
    """Number each row's attractors from 0; a run that cannot be assigned gets -1.

    The cycles come first, and each kind in the order in which they appear. `system`, `period` and
    `regime` are (row, run). `signature` has one more dimension, with the means of some projections
    and then their deviations, and so has its `error`. Two runs of a row share a number if their
    systems and periods are equal and no entry of their signatures parts them. The periods
    `of_flows` may differ, since a maximum that is just appearing is counted by chance.

    Each entry stands for an interval, which reaches to either side by its error and by half of
    `tolerance` times the projection's size. The entry parts the runs where these intervals leave a
    gap. This is single linkage, entry by entry, so no pairs are compared. Where no error was
    recorded, a size below 1 counts as 1.

    Chaotic runs are linked only with each other, and so are quasiperiodic ones. Their errors are
    statistical, so they reach three times as far, and their outliers are left unassigned.
    """
    rows, runs_per_row = period.shape
    values = signature.reshape(period.size, -1)
    error = np.broadcast_to(np.nan, values.shape) if error is None else error.reshape(values.shape)
    signatures = _Signatures(values, error, tolerance)
    system, period = system.ravel(), period.ravel()
    regime = np.full(len(period), -1) if regime is None else regime.ravel()
    is_aperiodic = np.isin(regime, APERIODIC) & (period == 0)
    of_system = _split(np.arange(rows).repeat(runs_per_row), system, system)
    group = np.full(len(period), -1)

    # A flow's equilibrium has a signature, but no period.
    cycles = np.flatnonzero(~is_aperiodic & ((period > 0) | np.isfinite(values[:, 0])))
    kind = np.minimum(period[cycles], 1) if of_flows else period[cycles]
    group[cycles] = _linked(_split(of_system[cycles], kind, kind), signatures.intervals(cycles, 1))

    is_known = np.isfinite(values).all(axis=1) & np.isfinite(error).all(axis=1)
    others = np.flatnonzero(is_aperiodic & is_known)
    if len(others) > 0:
        alike = _split(of_system[others], regime[others], regime[others])
        starts = np.bincount(of_system)[of_system[others]]
        found = _aperiodic_groups(signatures, others, alike, starts)
        group[others] = np.where(found >= 0, found + group.max() + 1, -1)
    return _numbered_in_rows(group, is_aperiodic, runs_per_row).reshape(rows, runs_per_row)


def _aperiodic_groups(
    signatures: _Signatures, runs: np.ndarray, alike: np.ndarray, starts: np.ndarray
) -> np.ndarray:
    """Split the groups of `alike` runs into attractors, with -1 for the outliers.

    `starts` is how many runs each one's system has, of any regime.
    """
    # Runs with one and the same orbit are no evidence for each other, so one stands for them all.
    entries = (entry[runs] for entry in signatures.values.T)
    equal = _linked(alike, ((entry, entry) for entry in entries))
    _, first, orbit, copies = np.unique(
        equal, return_index=True, return_inverse=True, return_counts=True
    )
    runs, alike, is_of_few = runs[first], alike[first], copies * _FEW_STARTS >= starts[first]

    group = _linked(alike, signatures.intervals(runs, _LINKED))
    kept = np.flatnonzero(~_is_wide(signatures, runs, group))
    if len(kept) < len(runs):  # Those may have bridged two attractors.
        runs = runs[kept]
        group = _linked(group[kept], signatures.intervals(runs, _LINKED))

    members = np.bincount(group)
    near = _neighbourhoods(signatures, runs, alike[kept], group)
    most_members = np.zeros_like(members)
    np.maximum.at(most_members, near, members)
    # A few runs beside many are the tail of their attractor, and not another one.
    is_tail = (members < most_members[near]) & (
        members <= np.maximum(1, _RARE * most_members[near])
    )
    has_neighbours = np.bincount(near)[near] > 1
    is_lone = (members[group] == 1) & (has_neighbours[group] | ~is_of_few[kept])

    found = np.full(len(first), -1)
    found[kept] = np.where(is_tail[group] | is_lone, -1, group)
    return found[orbit]


def _is_wide(signatures: _Signatures, runs: np.ndarray, group: np.ndarray) -> np.ndarray:
    """The rare runs whose errors far exceed those of their group, as if they changed on the way."""
    members = np.bincount(group)
    width = np.zeros(len(runs))  # in the entry where it is largest, relative to the group's mean
    for margin in signatures.margins(runs, _LINKED):
        mean = (np.bincount(group, margin) / members)[group]
        width = np.maximum(width, margin / np.where(mean > 0, mean, 1))
    rare = np.where(members > 2, np.maximum(1, (_RARE * members).astype(int)), 0)
    widest_of_the_rest = width[_order(group, width)[np.cumsum(members) - 1 - rare]]
    return width > _WIDE * widest_of_the_rest[group]


def _neighbourhoods(
    signatures: _Signatures, runs: np.ndarray, alike: np.ndarray, group: np.ndarray
) -> np.ndarray:
    """For each group a number, which it shares with those that a longer reach would link to it."""
    _, first = np.unique(group, return_index=True)
    spans = []
    for low, high in signatures.intervals(runs, _NEAR):
        least, greatest = low[first], high[first]
        np.minimum.at(least, group, low)
        np.maximum.at(greatest, group, high)
        spans.append((least, greatest))
    return _linked(alike[first], spans)


def _numbered_in_rows(group: np.ndarray, comes_last: np.ndarray, runs_per_row: int) -> np.ndarray:
    """Rank all groups by their first runs, and then count from 0 again in each row."""
    runs = np.flatnonzero(group >= 0)
    _, first, group = np.unique(group[runs], return_index=True, return_inverse=True)
    first = runs[first]
    row = first // runs_per_row
    rank = np.argsort(np.lexsort((first, comes_last[first], row)))
    groups_in_earlier_rows = np.searchsorted(np.sort(row), row)
    numbers = np.full(len(comes_last), -1, np.int32)
    numbers[runs] = (rank - groups_in_earlier_rows)[group]
    return numbers


def _linked(group: np.ndarray, intervals: Intervals) -> np.ndarray:
    """Finer groups, numbered from 0, in which no entry leaves a gap."""
    for low, high in intervals:
        group = _split(group, low, high)
    return group


def _split(group: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Finer groups, numbered from 0: those whose intervals from `low` to `high` are connected."""
    # With both ends sorted by themselves, a gap is a beginning beyond the end before it.
    order = _order(group, low)
    beginnings = low[order]
    ends = beginnings if high is low else high[_order(group, high)]
    after_gap = beginnings[1:] > ends[:-1]
    in_next_group = np.diff(group[order]) != 0
    finer = np.zeros_like(group)
    finer[order[1:]] = np.cumsum(after_gap | in_next_group)
    return finer


def _order(group: np.ndarray, values: np.ndarray) -> np.ndarray:
    """By group and then by value. Ties may fall either way, which is faster than `np.lexsort`."""
    by_value = np.argsort(values)
    return by_value[np.argsort(group[by_value], kind="stable")]
