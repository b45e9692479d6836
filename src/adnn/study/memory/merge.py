"""What stored patterns add to a merge: their order and padding, and the labels of recognition."""

from collections.abc import Callable, Iterable
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from adnn.base.regions import regions
from adnn.study.design import Design
from adnn.study.memory import draws
from adnn.study.memory.design import MemoryDesign
from adnn.study.memory.layout import MemoryLayout
from adnn.study.memory.recognition import judge
from adnn.study.memory.spec import MemoryStudy
from adnn.study.store.merge import REGION_ITEMS, Arrays, Merge, Orbits
from adnn.study.store.placement import Region

# The dimensions that are padded, each with the axis that says how far it is in use.
_PADDED = {"pattern": "patterns", "next_pattern": "patterns", "neuron": "neurons"}


class MemoryMerge(Merge):
    layout: MemoryLayout
    study: MemoryStudy

    derived = (*Merge.derived, "recognised", "ideal", "repeat", "stored", "set_id", "exists")

    def fill_runs(self, arrays: Arrays) -> None:
        super().fill_runs(arrays)
        for region in self.regions("repeat", whole=["trial"]):
            self.write(arrays, "repeat", region, draws.repeats(self.gather("cue_id", region)))
        self._fill_sets(arrays)

    def fill_trajectories(
        self, arrays: Arrays, orbits: Iterable[Orbits], progress: Callable[[int], object] = int
    ) -> None:
        self._fill_sets(arrays)
        super().fill_trajectories(arrays, orbits, progress)

    def remarks(self) -> list[str]:
        """A resting network whose neurons all stay alike shows nothing, as if by a fault."""
        study = self.study
        resting = [stimulus.kind == "rest" for stimulus in study.stimuli]
        if not any(resting) or study.neurons == 1:
            return super().remarks()
        defaults = {design.variant.name: design.defaults.get("start") for design in study.designs}
        axis = "start" if "start" in study.axes else "variant"
        starts = study.values("start") if axis == "start" else defaults.values()
        alike = [start in ("zero", "cue") for start in starts]

        def begun_alike(region: Region) -> np.ndarray:
            shape = [cut.stop - cut.start for cut in region]
            chosen = self.along("stimulus", resting, region) & self.along(axis, alike, region)
            return np.broadcast_to(chosen, shape)

        def blank(region: Region) -> np.ndarray:
            return begun_alike(region) & (self.gather("blanks", region) == study.steps)

        runs, blanks = (self.count_by_variant("blanks", test) for test in (begun_alike, blank))
        return super().remarks() + [
            f"At rest, {name} shows only blank frames in {blanks[name] / runs[name]:.0%} of the "
            f"runs that start all its neurons alike; start: {study.patterns[0]} sets them apart."
            for name in runs
            if 0 < runs[name] <= 2 * blanks[name]
        ]

    @property
    def widest_label_input(self) -> str:
        return "hits" if len(self.study.patterns) > self.study.exponents else "lyapunov"

    @cached_property
    def _targets(self) -> np.ndarray:
        position = {name: index for index, name in enumerate(self.study.patterns)}
        return np.array([position.get(stimulus.target, -1) for stimulus in self.study.stimuli])

    def labels(self, region: Region) -> dict[str, np.ndarray]:
        labels = super().labels(region)
        target = np.broadcast_to(
            self.along("stimulus", self._targets, region), labels["regime"].shape
        )
        hits, echoes = self.gather("hits", region), self.gather("echoes", region)
        recognised, ideal = judge(labels["regime"], hits, echoes, target)
        return labels | {"recognised": recognised, "ideal": ideal}

    def exists(self, region: Region) -> np.ndarray:
        patterns = self.along("patterns", self.study.values("patterns"), region)
        return self.along("stimulus", self._targets, region) < patterns

    def in_study_order(self, name: str, values: np.ndarray, design: Design) -> np.ndarray:
        assert isinstance(design, MemoryDesign)
        if name == "cue":
            return np.unpackbits(values, axis=-1, count=design.neurons)
        own = self.own_dims(name)
        if name not in ("nearest", "hopfield") and "pattern" not in own:
            return values
        order = design.sets.positions(self.study.patterns[: len(design.patterns)])
        if not own:  # A baseline answers with a pattern's place among the sorted names.
            return np.append(np.argsort(order)[design.sets.by_name], -1).astype(np.int32)[values]
        for axis in range(-len(own), 0):
            values = values.take(order, axis)
        return values

    def write(self, arrays: Arrays, name: str, region: Region, values: np.ndarray) -> None:
        dtype = self.layout.variables[name].dtype
        if np.dtype(dtype).kind == "f" and self.study.sizes.keys() & {"patterns", "neurons"}:
            values = np.where(self._unpadded(region, self.own_dims(name)), values, np.nan)
        super().write(arrays, name, region, values)

    def _unpadded(self, region: Region, own: list[str]) -> np.ndarray:
        spare = (..., *[None] * len(own))
        mask = self.exists(region)[spare]
        indices = np.indices([self.layout.sizes[dim] for dim in own], sparse=True)
        for dim, index in zip(own, indices, strict=True):
            if axis := _PADDED.get(dim):
                mask = mask & (index < self.along(axis, self.study.values(axis), region)[spare])
        return mask

    def _fill_sets(self, arrays: Arrays) -> None:
        study, dims = self.study, self.layout.set_dims
        levels = [
            list(
                enumerate(
                    study.values(name) if name in study.axes else [study.declared[name].default]
                )
            )
            for name in ("density", "correlation")
        ]
        at_once = REGION_ITEMS // (len(study.patterns) * study.neurons)
        one_variant = study.designs[: len(study.designs) // len(study.variants)]
        for design, density, correlation in product(one_variant, *levels):
            assert isinstance(design, MemoryDesign)
            order = design.sets.positions(study.patterns[: len(design.patterns)])
            index: dict[str, Any] = {
                axis: study.values(axis).index(n) for axis, n in design.size.items()
            }
            index |= {"density": density[0], "correlation": correlation[0]}
            for (cut,) in regions([study.trials if dims else 1], at_once):
                sets = design.sets.stored(
                    np.arange(cut.start, cut.stop), density[1], correlation[1]
                )
                ids, sets = design.sets.ids(sets), sets[:, order]
                if study.sizes.keys() & {"patterns", "neurons"}:
                    room = [
                        (0, 0),
                        (0, len(study.patterns) - len(order)),
                        (0, study.neurons - design.neurons),
                    ]
                    sets = np.pad(sets.astype(np.float32), room, constant_values=np.nan)
                where = tuple((index | {"trial": cut})[dim] for dim in dims) or ...
                arrays["stored"][where] = sets if dims else sets[0]
                arrays["set_id"][where] = ids if dims else ids[0]
            if "exists" in arrays:
                there = set(study.stimuli_of(design))
                arrays["exists"][index["patterns"]] = np.array([s in there for s in study.stimuli])
