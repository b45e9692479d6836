"""Filling a study's variables region by region, whether they are in memory or in a file."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from adnn.base.regions import regions
from adnn.engine.runs import statistics_of, statistics_of_event
from adnn.measures.built_in.attractor import number_attractors
from adnn.study.design import Design
from adnn.study.grid import Box
from adnn.study.store.layout import Layout
from adnn.study.store.placement import Placement, Region, SimulatedBox, shape_of
from adnn.study.timing import coarse_remark

Arrays = Mapping[str, Any]  # the NumPy arrays or netCDF variables that are filled, by name
Orbits = tuple[Design, Box, Iterable[Mapping[str, np.ndarray]]]  # with the box's `orbit_records`

REGION_ITEMS = 2**18  # about the most values of a variable that are in memory at once
NO_DERIVATIVE = "the derivative of its equations does not exist"


class Merge:
    """Puts the parts' raw measures in the study's order, and numbers their attractors.

    It simulates nothing. `memory.merge` adds to it for studies with patterns.
    """

    derived: tuple[str, ...] = ("attractor",)  # No part has these variables.

    def __init__(self, layout: Layout, parts: Sequence[SimulatedBox] = ()) -> None:
        self.layout, self.study, self.parts = layout, layout.study, parts
        self.placements = [Placement(self.study, part.design, part.box) for part in parts]

    def fill_runs(self, arrays: Arrays) -> None:
        variables = self.layout.variables
        for name in variables:
            if name not in self.derived:
                for region in self.regions(name):
                    self.write(arrays, name, region, self.gather(name, region))
        if "attractor" in variables:
            for region in self.regions("attractor", whole=[*self.study.start_dims, "trial"]):
                self.write(arrays, "attractor", region, self._attractors(region))

    def fill_trajectories(self, arrays: Arrays, orbits: Iterable[Orbits]) -> None:
        """Place the records of boxes that tile the study. What no run has is left as it is."""
        variables = self.layout.trajectory_variables
        for design, box, records in orbits:
            placement = Placement(self.study, design, box)
            for record in records:
                names = variables.keys() & record.keys()
                first = int(record["_first_step"])
                steps = record[design.orbit_variables[0]].shape[1]
                own = {"time": slice(first, first + steps), "neuron": slice(0, design.neurons)}
                for name, dims in design.variant.dimensions.items():
                    own |= dict(zip(dims, map(slice, record[name].shape[2:]), strict=True))
                for place, run in zip(record["_place"], record["_source"], strict=True):
                    for cell in placement.cells(place):
                        where = cell | own
                        for name in names:
                            index = tuple(where[dim] for dim in variables[name].dims)
                            arrays[name][index] = record[name][run]

    def remarks(self) -> list[str]:
        """What the results show that may surprise the user, in plain sentences."""
        return self.doubts

    @cached_property
    def doubts(self) -> list[str]:
        """Those of the remarks that Python also gives as warnings."""

        def lacks_exponent(region: Region) -> np.ndarray:
            is_nan = np.isnan(self.gather("lyapunov", region)[..., 0])
            diverged = self.gather("diverged", region).astype(bool)
            return is_nan & self.exists(region) & ~diverged

        return self._remarks_on_step() + [
            f"{count:,} runs of {name} have no Lyapunov exponent, because {NO_DERIVATIVE} or is "
            "infinite somewhere on their orbits."
            for name, count in self.count_by_variant("lyapunov", lacks_exponent).items()
            if count
        ]

    def _remarks_on_step(self) -> list[str]:
        if self.study.dt is None:
            return []
        found = (self.gather("sufficient_dt", region) for region in self.regions("regime"))
        fate = "the regime is undecided, and there are no exponents"
        return coarse_remark(" or ".join(self.study.variants), self.study.dt, found, fate)

    def count_by_variant(self, widest: str, test: Callable[[Region], np.ndarray]) -> dict[str, int]:
        """How many runs of each variant pass a test.

        Of the variables that the test reads, `widest` has the most values for each run. It sets the
        size of the regions.
        """
        names = list(self.study.variants)
        counts = np.zeros(len(names), int)
        for region in self.regions(widest):
            variant = self.along("variant", np.arange(len(names)), region)
            passed, variant = np.broadcast_arrays(test(region), variant)
            counts += np.bincount(variant[passed], minlength=len(names))
        return dict(zip(names, counts.tolist(), strict=True))

    # The derived variables.

    def _attractors(self, region: Region) -> np.ndarray:
        """Number the attractors among the trials and starts of each grid point.

        They are numbered in the order of the trials, so that more trials change no cycle's number.
        """
        dims = list(self.study.sizes)
        compared = [dims.index(dim) for dim in ("trial", *self.study.start_dims)]
        order = [axis for axis in range(len(dims)) if axis not in compared] + compared
        shape = shape_of(region)
        runs_per_point = math.prod(shape[axis] for axis in compared)

        def by_point(name: str) -> np.ndarray:
            """A variable over (grid point, run), and then its own dimensions."""
            values = np.moveaxis(self.gather(name, region), order, range(len(dims)))
            return values.reshape(-1, runs_per_point, *values.shape[len(dims) :])

        numbers = number_attractors(
            by_point("system_id"),
            by_point("period"),
            by_point("attractor_signature"),
            self.study.attractor_tolerance,
            error=by_point("attractor_error"),
            regime=by_point("regime"),
            of_flows=self.study.is_flow,
        )
        numbers = numbers.reshape([shape[axis] for axis in order])
        return np.moveaxis(numbers, range(len(dims)), order)

    # Reading and writing regions.

    def own_dims(self, name: str) -> list[str]:
        """A variable's dimensions after the study's. A measure that no file stores has none."""
        variable = self.layout.variables.get(name)
        return [dim for dim in variable.dims if dim not in self.study.sizes] if variable else []

    def regions(self, name: str, whole: Sequence[str] = ()) -> Iterator[Region]:
        """Regions that cover a variable, and cut none of the dimensions in `whole`.

        Along a dimension that the variable lacks, they have only the first index.
        """
        dims = self.layout.variables[name].dims
        sizes = {dim: size if dim in dims else 1 for dim, size in self.study.sizes.items()}
        uncut_items = math.prod(self.layout.sizes[dim] for dim in (*whole, *self.own_dims(name)))
        shape_to_cut = [1 if dim in whole else size for dim, size in sizes.items()]
        for cuts in regions(shape_to_cut, REGION_ITEMS // uncut_items):
            yield [
                slice(0, sizes[dim]) if dim in whole else cut
                for dim, cut in zip(sizes, cuts, strict=True)
            ]

    def along(self, dim: str, values: Any, region: Region) -> np.ndarray:
        """The values along a dimension that lie in a region, shaped to broadcast over it.

        If the study does not have that dimension, there must be just one value.
        """
        cuts = dict(zip(self.study.sizes, region, strict=True))
        chosen = np.asarray(values)[cuts.get(dim, slice(None))]
        return chosen.reshape([-1 if other == dim else 1 for other in cuts])

    def exists(self, region: Region) -> Any:
        """Which cells stand for runs. Without patterns, all do."""
        return True

    def gather(self, name: str, region: Region) -> np.ndarray:
        """Collect a raw measure over a region from the parts. What a design lacks is NaN or 0."""
        shape = shape_of(region)
        full_shape = [*shape, *(self.layout.sizes[dim] for dim in self.own_dims(name))]
        covered = np.zeros(shape, bool)
        values = None  # The first part that has the measure decides its type.
        for part, placement in zip(self.parts, self.placements, strict=True):
            found = placement.within(region)
            if found is None:
                continue
            covered[found.cells] = True
            if self._lacks(part.design, name):
                continue
            rows = part.read(name)
            # A measure of the inputs alone, such as the cue, has only a row for each input. The
            # inputs are a box's last axes, so those rows repeat along the places.
            taken = self.in_study_order(name, rows[found.places % len(rows)], part.design)
            if values is None:
                values = np.full(full_shape, np.nan if taken.dtype.kind == "f" else 0, taken.dtype)
            # A smaller design fills only the beginning of the variable's own dimensions.
            own = [slice(size) for size in taken.shape[len(shape) :]]
            values[(*found.cells, *own)] = taken
        if (self.exists(region) & ~covered).any():
            raise RuntimeError(f"the simulated parts leave a gap in {name}")
        if values is None:
            return np.full(full_shape, np.nan if name in self.layout.users_variables else 0)
        return values

    def _lacks(self, design: Design, name: str) -> bool:
        """Whether the variable belongs to an observable or event that only other variants have."""
        observables = set(self.study.observables) - set(design.observables)
        events = set(self.study.event_names) - set(design.events)
        others = [*map(statistics_of, observables), *map(statistics_of_event, events)]
        return any(name in names for names in others)

    def in_study_order(self, name: str, values: np.ndarray, design: Design) -> np.ndarray:
        """A part's values as the file holds them. They differ only in studies with patterns."""
        return values

    def write(self, arrays: Arrays, name: str, region: Region, values: np.ndarray) -> None:
        """Store values over a region, without the study's dimensions that the variable lacks."""
        variable = self.layout.variables[name]
        cuts = [
            cut for dim, cut in zip(self.study.sizes, region, strict=True) if dim in variable.dims
        ]
        shape = [*shape_of(cuts), *values.shape[len(region) :]]
        arrays[name][tuple(cuts)] = values.astype(variable.dtype, copy=False).reshape(shape)
