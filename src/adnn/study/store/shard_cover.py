"""Which runs of a box no shard holds yet, as a few boxes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from adnn.study.grid import Box


class Cover:
    """Marks off a wanted box's runs as other boxes are found to hold them.

    A flag for each run would be too many. So the values of an axis that lie in the same offered
    boxes form one *group*, and there is a flag for each combination of groups. If k_r = [0.6, 0.7,
    0.8, 0.9] is wanted and a box with [0.7, 0.9] is offered, the groups are [0.6, 0.8] and [0.7,
    0.9]. Trials are grouped into ranges. The groups do not depend on the order in which boxes are
    taken.

    An offered box goes by its number, which is its index in `offered`.
    """

    def __init__(self, wanted: Box, offered: Sequence[Box]) -> None:
        self.wanted = wanted
        shared = _shared_values(wanted, offered)
        edges = {wanted.trials.start, wanted.trials.stop}
        for number in shared:
            edges.update(_shared_ends(offered[number].trials, wanted.trials))
        self._trial_edges = sorted(edges)  # A range of trials lies between each two.

        # The group of each value, by axis. An axis with one group needs no dimension of flags.
        self._groups: dict[str, np.ndarray] = {}
        for axis, values in wanted.values.items():
            groups = _group_values(len(values), [indices[axis] for indices in shared.values()])
            if groups.max() > 0:
                self._groups[axis] = groups
        shape = [groups.max() + 1 for groups in self._groups.values()]
        self._missing = np.ones([*shape, len(self._trial_edges) - 1], bool)

        # For each offered box that meets the wanted one, an index to the flags of its runs.
        self._flags_of: dict[int, tuple[np.ndarray, ...]] = {}
        for number, indices in shared.items():
            held = [np.unique(groups[indices[axis]]) for axis, groups in self._groups.items()]
            ends = _shared_ends(offered[number].trials, wanted.trials)
            first, stop = np.searchsorted(self._trial_edges, ends)
            self._flags_of[number] = np.ix_(*held, np.arange(first, stop))

    def gains_from(self, number: int) -> bool:
        """Whether an offered box holds a run that is still missing."""
        return number in self._flags_of and bool(self._missing[self._flags_of[number]].any())

    def take(self, number: int) -> None:
        """Mark off the runs of an offered box."""
        self._missing[self._flags_of[number]] = False

    def rest(self) -> Iterator[Box]:
        """Disjoint boxes that hold each missing run once."""
        for *chosen, (first, stop) in _rectangles(self._missing):
            values = dict(self.wanted.values)
            for (axis, groups), missing_groups in zip(self._groups.items(), chosen, strict=True):
                kept = np.flatnonzero(np.isin(groups, missing_groups))
                values[axis] = [values[axis][index] for index in kept]
            trials = range(self._trial_edges[first], self._trial_edges[stop])
            yield replace(self.wanted, values=values, trials=trials)


def _shared_values(wanted: Box, offered: Sequence[Box]) -> dict[int, dict[str, list[int]]]:
    """For each offered box that meets the wanted one, the indices of the wanted values it has."""
    positions = {
        axis: {value: index for index, value in enumerate(values)}
        for axis, values in wanted.values.items()
    }
    shared = {}
    for number, box in enumerate(offered):
        indices = {
            axis: [position[value] for value in box.values.get(axis, ()) if value in position]
            for axis, position in positions.items()
        }
        start, stop = _shared_ends(box.trials, wanted.trials)
        if start < stop and all(indices.values()):
            shared[number] = indices
    return shared


def _shared_ends(one: range, other: range) -> tuple[int, int]:
    """The start and the stop of what two ranges have in common."""
    return max(one.start, other.start), min(one.stop, other.stop)


def _group_values(size: int, subsets: Sequence[list[int]]) -> np.ndarray:
    """Number an axis's values from 0, so that two are equal if every subset has both or neither."""
    groups = np.zeros(size, int)
    first_unused = 1
    for subset in subsets:
        if len(subset) < size:  # Its values leave their groups, and form a new one for each.
            groups[subset] = first_unused + np.unique(groups[subset], return_inverse=True)[1]
            first_unused += len(subset)
    return np.unique(groups, return_inverse=True)[1]


def _rectangles(mask: np.ndarray) -> Iterator[tuple[Any, ...]]:
    """Tile a mask's true entries.

    A tile has a list of indices along each leading axis, and a (start, stop) along the last.
    """
    if mask.ndim == 1:
        changes = np.flatnonzero(np.diff(mask, prepend=False, append=False))
        for start, stop in changes.reshape(-1, 2):
            yield ((start, stop),)
        return
    # Indices along the first axis go into the same tiles if their slices of the mask are equal.
    alike: dict[bytes, list[int]] = {}
    for index in np.flatnonzero(mask.reshape(len(mask), -1).any(axis=1)):
        alike.setdefault(mask[index].tobytes(), []).append(int(index))
    for indices in alike.values():
        for inner in _rectangles(mask[indices[0]]):
            yield indices, *inner
