"""Where the runs of simulated boxes belong in a study's result."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from adnn.study.design import Design
from adnn.study.grid import Box
from adnn.study.spec import Study

Region = Sequence[slice]  # over the dimensions in Study.sizes


class SimulatedBox(NamedTuple):
    """The raw measures of one box, which may reach beyond the study."""

    design: Design
    box: Box
    read: Callable[[str], np.ndarray]


class Placement:
    """Maps between the places in a box and a study's dimensions."""

    def __init__(self, study: Study, design: Design, box: Box) -> None:
        self.sizes, self.box = study.sizes, box
        self._dims = {study.box_axis(dim): dim for dim in study.sizes}
        # Per dimension: the study's indices in order, and what each adds to a place in the box.
        self._pairs: dict[str, tuple[Any, Any]] = {}
        self._base = 0
        fixed = design.defaults | study.axes
        for axis, values in box.values.items():
            if (dim := self._dims.get(axis)) and values == study.codes[dim]:
                index = np.arange(len(values))  # The box has them all, and in the study's order.
                self._pairs[dim] = index, index * box.strides[axis]
            elif dim:
                known = study.positions[dim]
                found = sorted((at, i) for i, v in enumerate(values) for at in known.get(v, ()))
                index, source = np.array(found, np.int64).reshape(-1, 2).T
                self._pairs[dim] = index, source * box.strides[axis]
            else:
                self._base += values.index(study.code(axis, fixed[axis])) * box.strides[axis]
        for dim, value in ({"variant": design.variant.name} | design.size).items():
            if dim in study.sizes and dim in study.design_axes:
                self._pairs[dim] = np.array([study.codes[dim].index(value)]), np.zeros(1, np.int64)
        trials = range(box.trials.start, min(box.trials.stop, study.trials))
        self._pairs["trial"] = trials, range(len(trials))

    def within(self, region: Region) -> tuple[tuple[Any, ...], np.ndarray] | None:
        """An index into the region, and the places whose runs go there."""
        indices, offsets = [], []
        for dim, cut in zip(self.sizes, region, strict=True):
            # A variant that ignores an axis serves its every value.
            index, offset = self._pairs.get(dim, (range(self.sizes[dim]), None))
            inside = slice(bisect_left(index, cut.start), bisect_left(index, cut.stop))
            if inside.start == inside.stop:
                return None
            indices.append(_as_array(index[inside]) - cut.start)
            offsets.append(0 * indices[-1] if offset is None else _as_array(offset[inside]))
        places = np.asarray(sum(np.ix_(*offsets), self._base))
        if all(index[-1] - index[0] + 1 == len(index) for index in indices):
            return tuple(slice(index[0], index[-1] + 1) for index in indices), places
        return np.ix_(*indices), places

    def put(self, array: np.ndarray, rows: np.ndarray) -> None:
        """Write a row for each place into an array over all of the study's dimensions."""
        if found := self.within([slice(0, size) for size in self.sizes.values()]):
            array[(*found[0], *map(slice, rows.shape[1:]))] = rows[found[1]]

    def cells(self, place: int) -> Iterator[dict[str, int]]:
        """The indices of one run of a box that lies within the study."""
        options = {dim: self._pairs.get(dim, [range(size)])[0] for dim, size in self.sizes.items()}
        for axis in self.box.values.keys() & self._dims.keys():
            index, offset = self._pairs[self._dims[axis]]
            own = self.box.index(axis, place) * self.box.strides[axis]
            options[self._dims[axis]] = index[offset == own]
        options["trial"] = [self.box.trial(place)]
        return (dict(zip(options, map(int, at), strict=True)) for at in product(*options.values()))


def _as_array(indices: Any) -> np.ndarray:
    return np.arange(indices.start, indices.stop) if isinstance(indices, range) else indices
