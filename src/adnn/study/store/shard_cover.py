"""Which runs of a box no shard holds yet, as a few boxes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from adnn.study.grid import Box


class Cover:
    """Marks off a wanted box's runs as other boxes are found to hold them.

    Values of an axis that lie in the same offered boxes form one cell, so the map of what is
    missing is small, and it does not depend on the order in which boxes are taken.
    """

    def __init__(self, wanted: Box, offered: Sequence[Box]) -> None:
        self.wanted = wanted
        shared = self._shared_values(offered)
        ends = {end for number in shared for end in _ends(offered[number].trials, wanted.trials)}
        self.edges = sorted(ends | {wanted.trials.start, wanted.trials.stop})
        self.cells = [
            _cells(len(values), [indices[axis] for indices in shared.values()])
            for axis, values in enumerate(wanted.values.values())
        ]
        self.shape = [*(cells.max() + 1 for cells in self.cells), len(self.edges) - 1]
        self.long = [axis for axis, size in enumerate(self.shape[:-1]) if size > 1]
        self.missing = np.ones([*(self.shape[axis] for axis in self.long), self.shape[-1]], bool)
        self.places = {}
        for number, indices in shared.items():
            trials = np.searchsorted(self.edges, _ends(offered[number].trials, wanted.trials))
            cells = [np.unique(self.cells[axis][indices[axis]]) for axis in self.long]
            self.places[number] = np.ix_(*cells, np.arange(*trials))

    def _shared_values(self, offered: Sequence[Box]) -> dict[int, list[list[int]]]:
        """For each box that meets the wanted one, the indices of its values along each axis."""
        axes = {
            axis: {value: index for index, value in enumerate(values)}
            for axis, values in self.wanted.values.items()
        }
        shared = {}
        for number, box in enumerate(offered):
            indices = [
                [known[value] for value in box.values.get(axis, ()) if value in known]
                for axis, known in axes.items()
            ]
            start, stop = _ends(box.trials, self.wanted.trials)
            if start < stop and all(indices):
                shared[number] = indices
        return shared

    def gains_from(self, number: int) -> bool:
        return number in self.places and bool(self.missing[self.places[number]].any())

    def take(self, number: int) -> None:
        self.missing[self.places[number]] = False

    def rest(self) -> Iterator[Box]:
        """Disjoint boxes that hold each missing run once."""
        names = list(self.wanted.values)
        for *chosen, (first, last) in _rectangles(self.missing):
            values = dict(self.wanted.values)
            for axis, cells in zip(self.long, chosen, strict=True):
                kept = np.flatnonzero(np.isin(self.cells[axis], cells))
                values[names[axis]] = [values[names[axis]][index] for index in kept]
            trials = range(self.edges[first], self.edges[last])
            yield replace(self.wanted, values=values, trials=trials)


def _ends(one: range, other: range) -> tuple[int, int]:
    return max(one.start, other.start), min(one.stop, other.stop)


def _cells(size: int, subsets: Sequence[list[int]]) -> np.ndarray:
    """Number an axis's values so that two are equal if every subset has both or neither."""
    labels, unused = np.zeros(size, int), 1
    for subset in subsets:
        if len(subset) < size:
            labels[subset] = unused + np.unique(labels[subset], return_inverse=True)[1]
            unused += len(subset)
    return np.unique(labels, return_inverse=True)[1]


def _rectangles(mask: np.ndarray) -> Iterator[tuple[Any, ...]]:
    """Tile the true cells: any indices along the leading axes, and a stretch of the last."""
    if mask.ndim == 1:
        changes = np.flatnonzero(np.diff(mask, prepend=False, append=False))
        yield from (((first, last),) for first, last in changes.reshape(-1, 2))
        return
    alike: dict[bytes, list[int]] = {}
    for index in np.flatnonzero(mask.reshape(len(mask), -1).any(axis=1)):
        alike.setdefault(mask[index].tobytes(), []).append(int(index))
    for indices in alike.values():
        for inner in _rectangles(mask[indices[0]]):
            yield indices, *inner
