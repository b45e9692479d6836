"""Where the runs of simulated boxes belong in a study's result."""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from adnn.study.design import Design, name_order
from adnn.study.grid import Box
from adnn.study.spec import Study

Region = Sequence[slice]  # over the dimensions in Study.sizes


class Part(NamedTuple):
    """The raw measures of one box, which may reach beyond the study."""

    design: Design
    box: Box
    read: Callable[[str], np.ndarray]


def positions_of(study: Study) -> dict[str, dict[Any, int]]:
    """For each dimension but `trial`, the index of each of its values, as boxes hold them."""
    dims = [dim for dim in study.sizes if dim != "trial"]
    return {dim: {code: index for index, code in enumerate(study.codes(dim))} for dim in dims}


class Placement:
    """Maps between a box's flat indices and a study's dimensions."""

    def __init__(
        self, study: Study, design: Design, box: Box, positions: dict[str, dict[Any, int]]
    ) -> None:
        self.sizes = study.sizes
        self.pattern_order = name_order(study.patterns[: len(design.patterns)])
        # Per dimension: the study's indices in order, and the offsets into the flattened box.
        self.pairs: dict[str, tuple[Any, Any]] = {}
        self.strides = {axis: math.prod(box.shape[i + 1 :]) for i, axis in enumerate(box.values)}
        self.base = 0
        fixed = study.defaults(design) | study.axes
        for axis, values in box.values.items():
            if axis in study.sizes:
                known = positions[axis]
                found = sorted((known[v], i) for i, v in enumerate(values) if v in known)
                index, source = np.array(found, np.int64).reshape(-1, 2).T
                self.pairs[axis] = index, source * self.strides[axis]
            else:
                self.base += values.index(study.code(axis, fixed[axis])) * self.strides[axis]
        size = {"variant": design.variant.name, "patterns": len(design.patterns)}
        for dim, value in (size | {"neurons": design.neurons}).items():
            if dim in study.sizes:
                self.pairs[dim] = np.array([positions[dim][value]]), np.zeros(1, np.int64)
        trials = range(box.trials.start, min(box.trials.stop, study.trials))
        self.pairs["trial"] = trials, range(len(trials))

    def within(self, region: Region) -> tuple[tuple[Any, ...], np.ndarray] | None:
        """An index into the region, and the box's flat indices that go there."""
        places, offsets = [], []
        for dim, cut in zip(self.sizes, region, strict=True):
            # A variant that ignores an axis serves its every value.
            index, offset = self.pairs.get(dim, (range(self.sizes[dim]), None))
            inside = slice(bisect_left(index, cut.start), bisect_left(index, cut.stop))
            if inside.start == inside.stop:
                return None
            places.append(_as_array(index[inside]) - cut.start)
            offsets.append(0 * places[-1] if offset is None else _as_array(offset[inside]))
        flat = np.asarray(sum(np.ix_(*offsets), self.base))
        if all(place[-1] - place[0] + 1 == len(place) for place in places):
            return tuple(slice(place[0], place[-1] + 1) for place in places), flat
        return np.ix_(*places), flat

    def cells(self, box: Box, place: int) -> Iterator[tuple[int, ...]]:
        """The indices of one run of a box that lies within the study."""
        options: list[Any] = []
        for dim, size in self.sizes.items():
            if dim == "trial":
                options.append([box.trials[place % len(box.trials)]])
            elif dim in box.values:
                index, offset = self.pairs[dim]
                stride = self.strides[dim]
                options.append(index[offset == place // stride % len(box.values[dim]) * stride])
            else:
                options.append(self.pairs[dim][0] if dim in self.pairs else range(size))
        return product(*([int(index) for index in indices] for indices in options))


def _as_array(indices: Any) -> np.ndarray:
    return np.arange(indices.start, indices.stop) if isinstance(indices, range) else indices
