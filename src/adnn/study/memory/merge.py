"""What stored patterns add to a merge: their order and padding, and the labels of recognition."""

from collections.abc import Iterable
from functools import cached_property
from itertools import product

import numpy as np

from adnn.base.regions import regions
from adnn.study.design import Design
from adnn.study.memory import draws
from adnn.study.memory.design import MemoryDesign
from adnn.study.memory.layout import MemoryLayout
from adnn.study.memory.recognition import judge
from adnn.study.memory.spec import MemoryStudy
from adnn.study.store.merge import REGION_ITEMS, Arrays, Merge, Orbits
from adnn.study.store.placement import Region, shape_of

# The dimensions that are padded, each with the axis that says how far it is in use.
_PADDED = {"pattern": "patterns", "next_pattern": "patterns", "neuron": "neurons"}


class MemoryMerge(Merge):
    layout: MemoryLayout
    study: MemoryStudy

    derived = (*Merge.derived, "recognised", "ideal", "repeat", "stored", "set_id", "exists")

    def fill_runs(self, arrays: Arrays) -> None:
        super().fill_runs(arrays)
        for region in self.regions("hits"):
            self._fill_recognition(arrays, region)
        for region in self.regions("repeat", whole=["trial"]):
            self.write(arrays, "repeat", region, draws.repeats(self.gather("cue_id", region)))
        self._fill_sets(arrays)

    def fill_trajectories(self, arrays: Arrays, orbits: Iterable[Orbits]) -> None:
        self._fill_sets(arrays)
        super().fill_trajectories(arrays, orbits)

    def remarks(self) -> list[str]:
        return super().remarks() + self._remarks_on_blank_rest()

    def _remarks_on_blank_rest(self) -> list[str]:
        """A resting network whose neurons all stay alike shows nothing, as if by a fault."""
        study = self.study
        resting = [stimulus.kind == "rest" for stimulus in study.stimuli]
        if not any(resting) or study.neurons == 1:
            return []
        if "start" in study.axes:
            start_dim, starts = "start", study.values("start")
        else:
            defaults = {d.variant.name: d.defaults.get("start") for d in study.designs}
            start_dim, starts = "variant", list(defaults.values())
        alike = [start in ("zero", "cue") for start in starts]  # At rest the cue is all 0.

        def begins_alike(region: Region) -> np.ndarray:
            chosen = self.along("stimulus", resting, region) & self.along(start_dim, alike, region)
            return np.broadcast_to(chosen, shape_of(region))

        def stays_blank(region: Region) -> np.ndarray:
            return begins_alike(region) & (self.gather("blanks", region) == study.steps)

        runs = self.count_by_variant("blanks", begins_alike)
        blanks = self.count_by_variant("blanks", stays_blank)
        return [
            f"At rest, {name} shows only blank frames in {blanks[name] / runs[name]:.0%} of the "
            f"runs that start all its neurons alike; start: {study.patterns[0]} sets them apart."
            for name in runs
            if runs[name] > 0 and blanks[name] >= runs[name] / 2
        ]

    @cached_property
    def _targets(self) -> np.ndarray:
        """For each stimulus, the index of the stored pattern that it stands for, or -1."""
        position = {name: index for index, name in enumerate(self.study.patterns)}
        return np.array([position.get(stimulus.target, -1) for stimulus in self.study.stimuli])

    def _fill_recognition(self, arrays: Arrays, region: Region) -> None:
        regime, hits, echoes = (self.gather(name, region) for name in ("regime", "hits", "echoes"))
        target = np.broadcast_to(self.along("stimulus", self._targets, region), regime.shape)
        recognised, ideal = judge(regime, hits, echoes, target)
        self.write(arrays, "recognised", region, recognised)
        self.write(arrays, "ideal", region, ideal)

    def exists(self, region: Region) -> np.ndarray:
        """Which cells stand for runs. A set of four has no run with a fifth pattern as its cue."""
        patterns = self.along("patterns", self.study.values("patterns"), region)
        return self.along("stimulus", self._targets, region) < patterns

    def in_study_order(self, name: str, values: np.ndarray, design: Design) -> np.ndarray:
        """A part packs the cue's bits, and may have the patterns in another order."""
        assert isinstance(design, MemoryDesign)
        if name == "cue":
            return np.unpackbits(values, axis=-1, count=design.neurons)
        if name in ("nearest", "hopfield"):
            # A baseline answers with an index into the sorted names, or with -1 for none.
            study_index = np.argsort(self._pattern_order(design))[design.sets.by_name]
            return np.append(study_index, -1).astype(np.int32)[values]
        own = self.own_dims(name)
        # An orbit has the patterns in the study's order, and so has what is measured on it.
        is_of_orbit = any(name in measure.variables for measure in design.orbit_measures)
        if "pattern" in own and not is_of_orbit:  # It is alone, or followed by `next_pattern`.
            order = self._pattern_order(design)
            for axis in range(-len(own), 0):
                values = values.take(order, axis)
        return values

    def _pattern_order(self, design: MemoryDesign) -> np.ndarray:
        """For each of the study's patterns that a design stores, its index in the design."""
        return design.sets.positions(self.study.patterns[: len(design.patterns)])

    def write(self, arrays: Arrays, name: str, region: Region, values: np.ndarray) -> None:
        holds_nan = np.dtype(self.layout.variables[name].dtype).kind == "f"
        if self.layout.is_padded and holds_nan:
            values = np.where(self._in_use(region, self.own_dims(name)), values, np.nan)
        super().write(arrays, name, region, values)

    def _in_use(self, region: Region, own: list[str]) -> np.ndarray:
        """Which values are no padding, over the region and a variable's own dimensions."""
        own_axes = tuple(range(-len(own), 0))
        mask = np.expand_dims(self.exists(region), own_axes)
        indices = np.indices([self.layout.sizes[dim] for dim in own], sparse=True)
        for dim, index in zip(own, indices, strict=True):
            if axis := _PADDED.get(dim):
                length = self.along(axis, self.study.values(axis), region)
                mask = mask & (index < np.expand_dims(length, own_axes))
        return mask

    def _fill_sets(self, arrays: Arrays) -> None:
        """Write `stored`, `set_id` and `exists`. No part has them, so the sets are made again."""
        study = self.study
        # The sets do not depend on the variant, and the first variant's designs come first.
        for design in study.designs[: len(study.designs) // len(study.variants)]:
            assert isinstance(design, MemoryDesign)
            cell = {axis: study.values(axis).index(size) for axis, size in design.size.items()}
            levels = product(self._numbered("density"), self._numbered("correlation"))
            for (density_index, density), (correlation_index, correlation) in levels:
                cell |= {"density": density_index, "correlation": correlation_index}
                self._write_sets(arrays, design, cell, density, correlation)
            if "exists" in arrays:
                shown = set(study.stimuli_of(design))
                arrays["exists"][cell["patterns"]] = np.array([s in shown for s in study.stimuli])

    def _numbered(self, axis: str) -> list[tuple[int, float]]:
        """An axis's values with their indices. One that the study leaves out has its default."""
        study = self.study
        values = study.values(axis) if axis in study.axes else [study.declared[axis].default]
        return list(enumerate(values))

    def _write_sets(
        self,
        arrays: Arrays,
        design: MemoryDesign,
        cell: dict[str, int],
        density: float,
        correlation: float,
    ) -> None:
        """Write each trial's stored patterns and their id, at one cell of the sets' axes."""
        study, dims = self.study, self.layout.set_dims
        order = self._pattern_order(design)
        trials = study.trials if dims else 1
        at_once = REGION_ITEMS // (len(study.patterns) * study.neurons)
        for (cut,) in regions([trials], at_once):
            sets = design.sets.stored(np.arange(cut.start, cut.stop), density, correlation)
            ids = design.sets.ids(sets)
            sets = sets[:, order]
            if self.layout.is_padded:
                lacking_patterns = len(study.patterns) - len(order)
                lacking_neurons = study.neurons - design.neurons
                padding = [(0, 0), (0, lacking_patterns), (0, lacking_neurons)]
                sets = np.pad(sets.astype(np.float32), padding, constant_values=np.nan)
            if dims:
                where = tuple(cut if dim == "trial" else cell[dim] for dim in dims)
                arrays["stored"][where] = sets
                arrays["set_id"][where] = ids
            else:  # The patterns are fixed, so the whole study has one set.
                arrays["stored"][...] = sets[0]
                arrays["set_id"][...] = ids[0]
