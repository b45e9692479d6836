"""Filling a study's variables region by region, whether they are in memory or in a file."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from adnn.base.regions import regions
from adnn.engine.runs import statistics_of
from adnn.measures import regimes
from adnn.measures.built_in.attractor import number_attractors
from adnn.measures.built_in.dimension import kaplan_yorke
from adnn.study.design import Design
from adnn.study.grid import Box
from adnn.study.store.layout import Layout
from adnn.study.store.placement import Placement, Region, SimulatedBox

Arrays = Mapping[str, Any]  # NumPy arrays or netCDF variables
Orbits = tuple[Design, Box, Iterable[Mapping[str, np.ndarray]]]

REGION_ITEMS = 2**18
NO_DERIVATIVE = "the derivative of its equations does not exist"


class Merge:
    """Places the parts' raw measures, and derives the labels from them. It simulates nothing.

    `memory.merge` adds to it for studies with patterns.
    """

    derived: tuple[str, ...] = ("regime", "dimension", "attractor")  # No part has these.

    def __init__(self, layout: Layout, parts: Sequence[SimulatedBox] = ()) -> None:
        self.layout, self.study, self.parts = layout, layout.study, parts
        self.placements = [Placement(self.study, part.design, part.box) for part in parts]

    def fill_runs(self, arrays: Arrays) -> None:
        variables = self.layout.variables
        for name in (name for name in variables if name not in self.derived):
            for region in self.regions(name):
                self.write(arrays, name, region, self.gather(name, region))
        for region in self.regions(self.widest_label_input):
            for name, values in self.labels(region).items():
                self.write(arrays, name, region, values)
        if "attractor" in variables:
            for region in self.regions("attractor", whole=[*self.study.start_dims, "trial"]):
                self.write(arrays, "attractor", region, self._attractors(region))

    def fill_trajectories(
        self, arrays: Arrays, orbits: Iterable[Orbits], progress: Callable[[int], object] = int
    ) -> None:
        """Place the records of boxes that tile the study. What no run has is left as it is."""
        variables = self.layout.trajectory_variables
        for design, box, records in orbits:
            placement = Placement(self.study, design, box)
            for record in records:
                first = int(record["_first_step"])
                stop = first + record[design.orbit_variables[0]].shape[1]
                own = {"time": slice(first, stop), "neuron": slice(0, design.neurons)}
                for place, run in zip(record["_place"], record["_source"], strict=True):
                    for cell in placement.cells(place):
                        for name in variables.keys() & record.keys():
                            index = tuple((cell | own)[dim] for dim in variables[name].dims)
                            arrays[name][index] = record[name][run]
                progress(len(record["_place"]) * (stop == self.study.steps))

    def remarks(self) -> list[str]:
        """What the results show that may surprise the user, in plain sentences."""

        def undefined(region: Region) -> np.ndarray:
            lacking = np.isnan(self.gather("lyapunov", region)[..., 0]) & self.exists(region)
            return lacking & ~self.gather("diverged", region).astype(bool)

        return [
            f"{count:,} runs of {name} have no Lyapunov exponent, because {NO_DERIVATIVE} or is "
            "infinite somewhere on their orbits."
            for name, count in self.count_by_variant("lyapunov", undefined).items()
            if count
        ]

    def count_by_variant(self, widest: str, test: Callable[[Region], np.ndarray]) -> dict[str, int]:
        """How many runs pass a test that reads no variable wider than that one."""
        names = list(self.study.variants)
        counts = np.zeros(len(names), int)
        for region in self.regions(widest):
            variant = self.along("variant", np.arange(len(names)), region)
            passed, variant = np.broadcast_arrays(test(region), variant)
            counts += np.bincount(variant[passed], minlength=len(names))
        return dict(zip(names, counts.tolist(), strict=True))

    @property
    def widest_label_input(self) -> str:
        return "lyapunov"

    def labels(self, region: Region) -> dict[str, np.ndarray]:
        lyapunov, period = (self.gather(name, region) for name in ("lyapunov", "period"))
        diverged, late = (self.gather(name, region) > 0 for name in ("diverged", "_settled_late"))
        labels = {"regime": regimes.classify(lyapunov[..., 0], period, diverged, late)}
        if "dimension" in self.layout.variables:
            labels["dimension"] = kaplan_yorke(lyapunov, self._state_sizes(region))
        return labels

    def _state_sizes(self, region: Region) -> np.ndarray:
        """How many numbers a state has, delayed values included. It is as many as its exponents."""
        study = self.study
        depths = self.along("variant", [study.depths[name] for name in study.variants], region)
        neurons = study.values("neurons") if "neurons" in study.sizes else study.neurons
        return depths * self.along("neurons", np.atleast_1d(neurons), region)

    def _attractors(self, region: Region) -> np.ndarray:
        """Numbered in the order of the trials, so that more trials change no number."""
        dims = list(self.study.sizes)
        last = [dims.index(dim) for dim in ("trial", *self.study.start_dims)]
        order = [axis for axis in range(len(dims)) if axis not in last] + last
        system, period = (self.gather(n, region).transpose(order) for n in ("system_id", "period"))
        starts = math.prod(period.shape[-len(last) :])
        signature, error = (
            self.gather(name, region)
            .transpose(*order, -1)
            .reshape(-1, starts, self.layout.sizes["signature"])
            for name in ("attractor_signature", "attractor_error")
        )
        system, tolerance = system.reshape(-1, starts), self.study.attractor_tolerance
        numbers = number_attractors(
            system, period.reshape(-1, starts), signature, tolerance, error=error
        )
        return numbers.reshape(period.shape).transpose(np.argsort(order))

    # Reading and writing regions.

    def own_dims(self, name: str) -> list[str]:
        variable = self.layout.variables.get(name)
        return [dim for dim in variable.dims if dim not in self.study.sizes] if variable else []

    def regions(self, name: str, whole: Sequence[str] = ()) -> Iterator[Region]:
        """Cover a variable. Along a dimension that it lacks, any one value will do."""
        dims = self.layout.variables[name].dims
        sizes = {dim: size if dim in dims else 1 for dim, size in self.study.sizes.items()}
        together = math.prod(self.layout.sizes[dim] for dim in (*whole, *self.own_dims(name)))
        shape = [1 if dim in whole else size for dim, size in sizes.items()]
        for region in regions(shape, REGION_ITEMS // together):
            pairs = zip(sizes.items(), region, strict=True)
            yield [slice(0, size) if dim in whole else cut for (dim, size), cut in pairs]

    def along(self, dim: str, values: Any, region: Region) -> np.ndarray:
        """Values over one of the study's dimensions, shaped to broadcast over the region."""
        cuts = dict(zip(self.study.sizes, region, strict=True))
        chosen = np.asarray(values)[cuts.get(dim, slice(None))]
        return chosen.reshape([-1 if other == dim else 1 for other in cuts])

    def exists(self, region: Region) -> Any:
        """Which cells stand for runs."""
        return True

    def gather(self, name: str, region: Region) -> np.ndarray:
        """A raw measure in the study's order. What a design lacks is NaN or 0."""
        shape, own = [cut.stop - cut.start for cut in region], self.own_dims(name)
        whole = [*shape, *(self.layout.sizes[dim] for dim in own)]
        filled, values = np.zeros(shape, bool), None
        for part, placement in zip(self.parts, self.placements, strict=True):
            if not (found := placement.within(region)):
                continue
            filled[found[0]] = True
            if self._lacks(part.design, name):
                continue
            rows = part.read(name)
            # The inputs are a box's last axes, so their rows repeat with that period.
            taken = self.in_study_order(name, rows[found[1] % len(rows)], part.design)
            if values is None:
                values = np.full(whole, np.nan if taken.dtype.kind == "f" else 0, taken.dtype)
            values[(*found[0], *map(slice, taken.shape[len(shape) :]))] = taken
        if (self.exists(region) & ~filled).any():
            raise RuntimeError(f"the simulated parts leave a gap in {name}")
        if values is None:
            return np.full(whole, np.nan if name in self.layout.users_variables else 0)
        return values

    def _lacks(self, design: Design, name: str) -> bool:
        """Whether it is an observable of other variants only."""
        others = set(self.study.observables) - set(design.observables)
        return any(name in statistics_of(observable) for observable in others)

    def in_study_order(self, name: str, values: np.ndarray, design: Design) -> np.ndarray:
        return values

    def write(self, arrays: Arrays, name: str, region: Region, values: np.ndarray) -> None:
        variable = self.layout.variables[name]
        cuts = [c for dim, c in zip(self.study.sizes, region, strict=True) if dim in variable.dims]
        shape = [*(cut.stop - cut.start for cut in cuts), *values.shape[len(region) :]]
        arrays[name][tuple(cuts)] = values.astype(variable.dtype, copy=False).reshape(shape)
