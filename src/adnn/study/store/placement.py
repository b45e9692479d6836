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


def shape_of(region: Region) -> list[int]:
    return [cut.stop - cut.start for cut in region]


class SimulatedBox(NamedTuple):
    """The raw measures of one box, which may reach beyond the study."""

    design: Design
    box: Box
    read: Callable[[str], np.ndarray]  # gives a measure by its name, with a row for each place


class Intersection(NamedTuple):
    """The runs of a box that lie in a region."""

    cells: tuple[Any, ...]  # an index into an array that has the region's shape
    places: np.ndarray  # for each of those cells, the place of its run in the box


class _Match(NamedTuple):
    """The values along one of the study's dimensions that a box has too."""

    indices: np.ndarray | range  # where they lie in the study, in ascending order
    offsets: np.ndarray | range  # what each adds to a run's place in the box


class Placement:
    """Maps between the places in a box and the cells of a study.

    A place is a sum with one offset for each axis. Take a box with k_r = [0.9, 0.7, 0.8] and two
    trials, and a study with k_r = [0.7, 0.8]. The study's two values have the offsets 2 and 4, and
    the trials 0 and 1. So the run with k_r = 0.8 in trial 1 has the place 5.
    """

    def __init__(self, study: Study, design: Design, box: Box) -> None:
        self.sizes, self.box = study.sizes, box
        self._dim_of_axis = {study.box_axis(dim): dim for dim in study.sizes}
        # A dimension that the variant ignores has no match, and the box serves its every value.
        self._matches: dict[str, _Match] = {}
        self._fixed_offset = 0  # of the box's axes that the study holds at one value
        fixed = design.defaults | study.axes
        for axis, values in box.values.items():
            if dim := self._dim_of_axis.get(axis):
                self._matches[dim] = _match(study, dim, values, box.strides[axis])
            else:
                index = values.index(study.code(axis, fixed[axis]))
                self._fixed_offset += index * box.strides[axis]
        for dim, value in ({"variant": design.variant.name} | design.size).items():
            if dim in study.sizes and dim in study.design_axes:  # The whole box has this value.
                index = study.codes[dim].index(value)
                self._matches[dim] = _Match(np.array([index]), np.zeros(1, np.int64))
        trials = range(box.trials.start, min(box.trials.stop, study.trials))
        self._matches["trial"] = _Match(trials, range(len(trials)))

    def within(self, region: Region) -> Intersection | None:
        """The box's runs in a region, or None if it has none there."""
        indices, offsets = [], []
        for dim, cut in zip(self.sizes, region, strict=True):
            served = self._served(dim)
            inside = slice(bisect_left(served, cut.start), bisect_left(served, cut.stop))
            if inside.start == inside.stop:
                return None
            indices.append(_as_array(served[inside]) - cut.start)
            if dim in self._matches:
                offsets.append(_as_array(self._matches[dim].offsets[inside]))
            else:
                offsets.append(np.zeros_like(indices[-1]))
        places = np.asarray(sum(np.ix_(*offsets), self._fixed_offset))
        has_no_gaps = all(index[-1] - index[0] + 1 == len(index) for index in indices)
        if has_no_gaps:  # NumPy assigns to slices much faster than to lists of indices.
            return Intersection(tuple(slice(index[0], index[-1] + 1) for index in indices), places)
        return Intersection(np.ix_(*indices), places)

    def put(self, array: np.ndarray, rows: np.ndarray) -> None:
        """Write a row for each place into an array over all of the study's dimensions.

        Where the array's own dimensions are longer than the rows', the rest is left as it is.
        """
        if found := self.within([slice(0, size) for size in self.sizes.values()]):
            own = [slice(size) for size in rows.shape[1:]]
            array[(*found.cells, *own)] = rows[found.places]

    def cells(self, place: int) -> Iterator[dict[str, int]]:
        """The cells that one run fills, each by dimension. The box must lie within the study."""
        options: dict[str, Any] = {dim: self._served(dim) for dim in self.sizes}
        for axis in self.box.values.keys() & self._dim_of_axis.keys():
            dim = self._dim_of_axis[axis]
            match = self._matches[dim]
            offset = self.box.index(axis, place) * self.box.strides[axis]
            options[dim] = match.indices[match.offsets == offset]
        options["trial"] = [self.box.trial(place)]
        for indices in product(*options.values()):
            yield dict(zip(options, map(int, indices), strict=True))

    def _served(self, dim: str) -> np.ndarray | range:
        """The indices along one of the study's dimensions for which the box has runs."""
        return self._matches[dim].indices if dim in self._matches else range(self.sizes[dim])


def _match(study: Study, dim: str, values: list[Any], stride: int) -> _Match:
    """Find a box's values, whose places lie `stride` apart, along one of the study's dimensions."""
    if values == study.codes[dim]:  # The box has them all, and in the study's order.
        indices = np.arange(len(values))
        return _Match(indices, indices * stride)
    positions = study.positions[dim]
    pairs = sorted(
        (study_index, box_index)
        for box_index, value in enumerate(values)
        for study_index in positions.get(value, ())
    )
    in_study, in_box = np.array(pairs, np.int64).reshape(-1, 2).T
    return _Match(in_study, in_box * stride)


def _as_array(indices: np.ndarray | range) -> np.ndarray:
    return np.arange(indices.start, indices.stop) if isinstance(indices, range) else indices
